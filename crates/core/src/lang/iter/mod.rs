//! Iterators on the CPU. They are the standard library's, so they have Rust's meanings.
//!
//! A kernel can make only those that are a [`Sequence`], which lowering knows too.

mod sources;
mod total;
mod zip;

use std::cmp::Ordering;
use std::iter::{
    Chain, Cycle, Enumerate, Filter, FilterMap, FlatMap, Map, MapWhile, Rev, Scan, Skip, SkipWhile,
    StepBy, Take, TakeWhile,
};

use super::borrow::Operand;
use super::method::{adapter, consumer, methods};
use super::number::Primitive;
use super::ranked::Ranked;
use super::value::Value;
use crate::cpu::fault::step;
pub use sources::{IntoSequence, RangeLenTwins, RangeTwins, open_range, sequence};
#[cfg(any(feature = "glam", feature = "num-complex"))]
pub use total::Total;
use total::{Totalled, Totals};
use zip::Zip;

/// What `copied` gives. An `Array`'s items are values already, and stay so.
type Copied<S, T> = Map<S, fn(<S as Iterator>::Item) -> T>;

type Flatten<S> = FlatMap<S, Inner<S>, fn(<S as Iterator>::Item) -> Inner<S>>;
type Inner<S> = <<S as Iterator>::Item as IntoSequence>::Sequence;

/// An iterator that kernels can use.
pub trait Sequence: Iterator + Sized {
    /// Whether its length is known before it runs.
    const IS_COUNTED: bool;

    methods! {
        fn device_map[U, F: FnMut(Self::Item) -> U](self, change: F) -> Map<Self, F> as adapter::Map = self.map(change);
        fn device_filter[F: FnMut(&Self::Item) -> bool](self, test: F) -> Filter<Self, F> as adapter::Filter = self.filter(test);
        fn device_filter_map[U, F: FnMut(Self::Item) -> Option<U>](self, change: F) -> FilterMap<Self, F> as adapter::FilterMap =
            self.filter_map(change);
        fn device_flat_map[U: IntoSequence, F: FnMut(Self::Item) -> U](self, change: F) -> Flatten<Map<Self, F>> as adapter::FlatMap =
            self.map(change).flat_map(sequence as _);
        fn device_flatten[](self) -> Flatten<Self> as adapter::Flatten where [Self::Item: IntoSequence] = self.flat_map(sequence as _);
        fn device_scan[S: Value, U, F: FnMut(&mut S, Self::Item) -> Option<U>](self, state: S, next: F) -> Scan<Self, S, F> as adapter::Scan =
            self.scan(state, next);
        fn device_map_while[U, F: FnMut(Self::Item) -> Option<U>](self, change: F) -> MapWhile<Self, F> as adapter::MapWhile = self.map_while(change);
        fn device_cycle[](self) -> Cycle<Self> as adapter::Cycle where [Self: Clone] = self.cycle();
        fn device_clone[](&self) -> Self as adapter::Clone where [Self: Clone] = self.clone();
        fn device_take_while[F: FnMut(&Self::Item) -> bool](self, test: F) -> TakeWhile<Self, F> as adapter::TakeWhile =
            self.take_while(test);
        fn device_skip_while[F: FnMut(&Self::Item) -> bool](self, test: F) -> SkipWhile<Self, F> as adapter::SkipWhile =
            self.skip_while(test);
        fn device_copied[T](self) -> Copied<Self, T> as adapter::Same where [Self::Item: Operand<T>] = self.map(Operand::value as _);
        // A user's `clone` may do more than copy.
        fn device_cloned[T: Primitive](self) -> Copied<Self, T> as adapter::Same where [Self::Item: Operand<T>] = self.device_copied().0;
        fn device_enumerate[](self) -> Enumerate<Self> as adapter::Enumerate = self.enumerate();
        fn device_zip[U: IntoSequence](self, other: U) -> Zip<Self, U::Sequence> as adapter::Zip = Zip(self, sequence(other));
        fn device_chain[U: IntoSequence<Item = Self::Item>](self, other: U) -> Chain<Self, U::Sequence> as adapter::Chain =
            self.chain(sequence(other));
        fn device_rev[](self) -> Rev<Self> as adapter::Rev where [Self: DoubleEndedIterator] = self.rev();
        fn device_skip[](self, count: usize) -> Skip<Self> as adapter::Skip = self.skip(count);
        fn device_take[](self, count: usize) -> Take<Self> as adapter::Take = self.take(count);
        #[track_caller]
        fn device_step_by[](self, size: usize) -> StepBy<Self> as adapter::StepBy = self.step_by(step(size));
    }

    // Those that stop early take `self` too, since a kernel cannot go on with the rest.
    methods! {
        fn device_for_each[](self, body: impl FnMut(Self::Item)) -> () as consumer::ForEach = self.for_each(body);
        fn device_fold[U, F: FnMut(U, Self::Item) -> U](self, start: U, next: F) -> U as consumer::Fold = self.fold(start, next);
        fn device_count[](self) -> usize as consumer::Count = self.count();
        fn device_any[](mut self, test: impl FnMut(Self::Item) -> bool) -> bool as consumer::Any = self.any(test);
        fn device_all[](mut self, test: impl FnMut(Self::Item) -> bool) -> bool as consumer::All = self.all(test);
        fn device_next[](mut self) -> Option<Self::Item> as consumer::Nth = self.next();
        fn device_nth[](mut self, skipped: usize) -> Option<Self::Item> as consumer::Nth = self.nth(skipped);
        fn device_find[](mut self, test: impl FnMut(&Self::Item) -> bool) -> Option<Self::Item> as consumer::Find = self.find(test);
        fn device_find_map[U](mut self, test: impl FnMut(Self::Item) -> Option<U>) -> Option<U> as consumer::FindMap = self.find_map(test);
        fn device_position[](mut self, test: impl FnMut(Self::Item) -> bool) -> Option<usize> as consumer::Position = self.position(test);
        fn device_last[](self) -> Option<Self::Item> as consumer::Last = self.last();
        fn device_reduce[](self, next: impl FnMut(Self::Item, Self::Item) -> Self::Item) -> Option<Self::Item> as consumer::Reduce =
            self.reduce(next);
        fn device_min[](self) -> Option<Self::Item> as consumer::Min where [Self::Item: Ranked] = self.min();
        fn device_max[](self) -> Option<Self::Item> as consumer::Max where [Self::Item: Ranked] = self.max();
        fn device_min_by[](self, order: impl FnMut(&Self::Item, &Self::Item) -> Ordering) -> Option<Self::Item> as consumer::MinBy =
            self.min_by(order);
        fn device_max_by[](self, order: impl FnMut(&Self::Item, &Self::Item) -> Ordering) -> Option<Self::Item> as consumer::MaxBy =
            self.max_by(order);
        fn device_min_by_key[K: Ranked](self, key: impl FnMut(&Self::Item) -> K) -> Option<Self::Item> as consumer::MinByKey =
            self.min_by_key(key);
        fn device_max_by_key[K: Ranked](self, key: impl FnMut(&Self::Item) -> K) -> Option<Self::Item> as consumer::MaxByKey =
            self.max_by_key(key);
    }

    #[inline(always)]
    fn device_sum<T: Totals>(self) -> (T, Totalled<T, false>)
    where
        Self::Item: Operand<T>,
    {
        (T::of::<false>(self.map(Operand::value)), Totalled::NEW)
    }

    #[inline(always)]
    fn device_product<T: Totals>(self) -> (T, Totalled<T, true>)
    where
        Self::Item: Operand<T>,
    {
        (T::of::<true>(self.map(Operand::value)), Totalled::NEW)
    }
}

macro_rules! sequences {
    ($([$($generics:tt)*] $ty:ty = $is_counted:expr;)*) => {$(
        impl<S: Sequence, $($generics)*> Sequence for $ty where Self: Iterator {
            const IS_COUNTED: bool = $is_counted;
        }
    )*};
}

sequences! {
    [F] Map<S, F> = S::IS_COUNTED;
    [] Enumerate<S> = S::IS_COUNTED;
    [] Rev<S> = S::IS_COUNTED;
    [] Skip<S> = S::IS_COUNTED;
    [] Take<S> = S::IS_COUNTED;
    [] StepBy<S> = S::IS_COUNTED;
    [U: Sequence] Chain<S, U> = S::IS_COUNTED && U::IS_COUNTED;
    [U: Sequence] Zip<S, U> = S::IS_COUNTED && U::IS_COUNTED;
    [F] Filter<S, F> = false;
    [F] FilterMap<S, F> = false;
    [F] TakeWhile<S, F> = false;
    [F] SkipWhile<S, F> = false;
    [U: Sequence, F] FlatMap<S, U, F> = false;
    [U, F] Scan<S, U, F> = false;
    [F] MapWhile<S, F> = false;
    [] Cycle<S> = S::IS_COUNTED;
}
