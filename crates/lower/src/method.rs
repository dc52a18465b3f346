//! The built-in methods that take or give more than plain values: closures, iterators, slices and
//! references. As for a primitive built-in, each has a native twin in `core`.
//!
//! Their holes hold no type of an argument or result, since such a type may borrow from the kernel,
//! and could then not be described. Lowering needs none: a value's shape shows in its tree.

#![allow(missing_docs)]

use crate::syntax::Receiver;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Adapter(Adapter),
    Consumer(Consumer),
    List(ListMethod),
    Option(OptionMethod),
}

/// Makes an iterator of another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Adapter {
    /// `into_iter`, `copied` and `cloned`. `copy_items` finishes the last two.
    Same,
    Map,
    Filter,
    FilterMap,
    FlatMap,
    Flatten,
    Scan,
    MapWhile,
    TakeWhile,
    SkipWhile,
    Enumerate,
    Zip,
    Chain,
    Cycle,
    Clone,
    Rev,
    Skip,
    Take,
    StepBy,
}

/// Runs an iterator.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Consumer {
    ForEach,
    Fold,
    /// `sum` and `product`. The holes are the start, the operator, and the type of the result.
    Total,
    Count,
    Any,
    All,
    /// `next`, and with an argument, `nth`.
    Nth,
    Find,
    FindMap,
    Position,
    Last,
    Reduce,
    Min,
    Max,
    MinBy,
    MaxBy,
    MinByKey,
    MaxByKey,
}

/// Of fixed arrays, slices, rows and ranges.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ListMethod {
    /// The hole is the array's type.
    FromFn,
    Map,
    Len,
    IsEmpty,
    Get,
    GetMut,
    First,
    Last,
    Iter,
    IterMut,
    Windows,
    Chunks,
    ChunksMut,
    ChunksExact,
    ChunksExactMut,
    SplitFirst,
    SplitLast,
    SplitAt,
    SplitAtMut,
    /// One that takes a closure, and is written in the kernel language. The hole is that function.
    Reading,
    /// The same, where it changes the list.
    Changing,
    Row,
    RangeContains,
}

/// Of options, and of the `bool`s that make them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OptionMethod {
    Then,
    ThenSome,
    IsSome,
    IsNone,
    IsSomeAnd,
    IsNoneOr,
    Unwrap,
    UnwrapOr,
    UnwrapOrElse,
    Map,
    MapOr,
    MapOrElse,
    AndThen,
    Filter,
    Or,
    OrElse,
    Zip,
    /// `copied`, and the option that a macro takes apart.
    Copied,
    GetOrInsert,
    GetOrInsertWith,
}

impl Method {
    pub(crate) fn receiver(self) -> Receiver {
        use ListMethod as L;
        match self {
            Self::List(
                L::IterMut
                | L::GetMut
                | L::ChunksMut
                | L::ChunksExactMut
                | L::SplitAtMut
                | L::Changing,
            )
            | Self::Option(OptionMethod::GetOrInsert | OptionMethod::GetOrInsertWith) => {
                Receiver::Mutable
            }
            Self::List(L::Map) => Receiver::Value,
            Self::List(_) => Receiver::Shared,
            _ => Receiver::Value,
        }
    }
}
