//! The describers of the built-ins that are a [`Method`].

use wavelaunch_lower::{Adapter, Consumer, Hole, ListMethod, Method, OptionMethod};

use super::describe::Describe;

/// Makes a module of describers for each kind of method. One that is missing fails a `match`, and one
/// that no twin returns is dead code. Those in brackets have holes, and so describers of their own.
macro_rules! describers {
    ($($module:ident = $kind:ident($all:ident): $($name:ident)* [$($other:ident)*];)*) => {$(
        #[forbid(dead_code)]
        pub mod $module {
            $(
                #[derive(Clone, Copy)]
                pub struct $name;

                #[diagnostic::do_not_recommend]
                impl super::Describe for $name {
                    fn describe() -> super::Hole {
                        super::Hole::Method(super::Method::$kind(super::$all::$name), Vec::new())
                    }
                }
            )*
        }
        const _: fn($all) = |method| match method {
            $($all::$name)|* $(| $all::$other)* => {}
        };
    )*};
}

describers! {
    adapter = Adapter(Adapter):
        Same Map Filter FilterMap FlatMap Flatten Scan MapWhile Cycle Clone
        TakeWhile SkipWhile Enumerate Zip Chain Rev Skip Take StepBy [];
    consumer = Consumer(Consumer):
        ForEach Fold Count Any All Nth Find FindMap Position Last Reduce Min Max MinBy MaxBy MinByKey
        MaxByKey [Total];
    list = List(ListMethod):
        Map Len IsEmpty Get GetMut First Last Iter IterMut Windows Chunks ChunksMut ChunksExact
        ChunksExactMut SplitFirst SplitLast SplitAt SplitAtMut Row RangeContains
        [FromFn Reading Changing];
    option = Option(OptionMethod):
        Then ThenSome IsSome IsNone IsSomeAnd IsNoneOr Unwrap UnwrapOr UnwrapOrElse Map MapOr
        MapOrElse AndThen Filter Or OrElse Zip Copied GetOrInsert GetOrInsertWith [];
}

/// Defines the twins of methods from one line each.
macro_rules! methods {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis fn $name:ident[$($generics:tt)*]($($params:tt)*) -> $result:ty
        as $describer:path $(where [$($bounds:tt)*])? = $body:expr;
    )*) => {$(
        $(#[$attribute])*
        #[inline(always)]
        $visibility fn $name<$($generics)*>($($params)*) -> ($result, $describer) $(where $($bounds)*)? {
            ($body, $describer)
        }
    )*};
}

pub(super) use methods;
