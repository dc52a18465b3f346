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
    /// `into_iter`, `copied` and `cloned`. A shared item is its value already.
    Same,
    Map,
    Filter,
    FilterMap,
    FlatMap,
    TakeWhile,
    SkipWhile,
    Enumerate,
    Zip,
    Chain,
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
    First,
    Last,
    Iter,
    IterMut,
    Windows,
    ChunksExact,
    /// The hole is the function that sorts.
    SortBy,
    Row,
    RangeContains,
    RangeClone,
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
    Copied,
}

impl Method {
    pub(crate) fn receiver(self) -> Receiver {
        match self {
            Self::List(ListMethod::IterMut | ListMethod::SortBy) => Receiver::Mutable,
            Self::List(ListMethod::Map) => Receiver::Value,
            Self::List(_) => Receiver::Shared,
            _ => Receiver::Value,
        }
    }
}
