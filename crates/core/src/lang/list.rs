//! The twins of the methods of fixed arrays and slices.

use std::cmp::Ordering;
use std::marker::PhantomData;
use std::ops::Range;
use std::slice::{ChunksExact, Iter, IterMut, Windows};

use wavelaunch_lower::{Hole, ListMethod, Method, faults};
use wavelaunch_macros::{derived, device};

use super::describe::{Describe, describer_of, never};
use super::int::Int;
use super::method::{list as is, methods};
use super::ops;
use super::value::Value;
use crate::cpu::fault::require;

/// What stands between the brackets of `a[start..end]`.
pub struct Bounds {
    pub start: usize,
    pub end: Option<usize>,
    pub inclusive: bool,
}

impl Bounds {
    /// Faults unless it is within a list of that length. After a fault it is empty.
    #[inline(always)]
    #[track_caller]
    pub(super) fn within(self, len: usize) -> Range<usize> {
        let end = self
            .end
            .unwrap_or(len)
            .saturating_add(self.inclusive.into());
        match require(self.start <= end && end <= len, faults::SLICE) {
            true => self.start..end,
            false => 0..0,
        }
    }
}

#[inline(always)]
#[track_caller]
fn nonzero(size: usize) -> usize {
    require(size != 0, faults::SIZE_ZERO);
    size.max(1)
}

/// Declares a trait of twins, and implements it for one type.
macro_rules! twins_of {
    ($trait:ident[$($params:tt)*] for [$($generics:tt)*] $ty:ty; $(
        $(#[$attribute:meta])*
        fn $name:ident[$($own:tt)*]($($inputs:tt)*) -> $result:ty as $describer:path = $body:expr;
    )*) => {
        pub trait $trait<$($generics)*> {
            $(fn $name<$($own)*>($($inputs)*) -> ($result, $describer);)*
        }

        impl<$($generics)*> $trait<$($params)*> for $ty {
            methods! { $($(#[$attribute])* fn $name[$($own)*]($($inputs)*) -> $result as $describer = $body;)* }
        }
    };
}

twins_of! {
    ArrayTwins[T, N] for [T, const N: usize] [T; N];
    fn device_map[U, F: FnMut(T) -> U](self, change: F) -> [U; N] as is::Map = self.map(change);
}

twins_of! {
    SliceTwins[T] for [T] [T];
    fn device_len[](&self) -> usize as is::Len = self.len();
    fn device_is_empty[](&self) -> bool as is::IsEmpty = self.is_empty();
    fn device_get[](&self, index: usize) -> Option<&T> as is::Get = self.get(index);
    fn device_first[](&self) -> Option<&T> as is::First = self.first();
    fn device_last[](&self) -> Option<&T> as is::Last = self.last();
    fn device_iter[](&self) -> Iter<'_, T> as is::Iter = self.iter();
    fn device_iter_mut[](&mut self) -> IterMut<'_, T> as is::IterMut = self.iter_mut();
    #[track_caller]
    fn device_windows[](&self, size: usize) -> Windows<'_, T> as is::Windows = self.windows(nonzero(size));
    #[track_caller]
    fn device_chunks_exact[](&self, size: usize) -> ChunksExact<'_, T> as is::ChunksExact = self.chunks_exact(nonzero(size));
}

/// `a[start..end]`. The methods are named for the error that other types get.
pub trait Slicing {
    fn kernels_slice_only_lists(&self, bounds: Bounds) -> &Self;
    fn kernels_change_slices_only_of_fixed_arrays(&mut self, bounds: Bounds) -> &mut Self;
}

impl<T> Slicing for [T] {
    #[inline(always)]
    #[track_caller]
    fn kernels_slice_only_lists(&self, bounds: Bounds) -> &Self {
        &self[bounds.within(self.len())]
    }

    #[inline(always)]
    #[track_caller]
    fn kernels_change_slices_only_of_fixed_arrays(&mut self, bounds: Bounds) -> &mut Self {
        let part = bounds.within(self.len());
        &mut self[part]
    }
}

#[derived]
pub trait DerivedSlice<T: Value> {
    fn swap(&mut self, a: usize, b: usize);
    fn fill(&mut self, value: T);
    fn reverse(&mut self);
    fn copy_from_slice(&mut self, from: &[T]);
}

#[derived]
impl<T: Value> DerivedSlice<T> for [T] {
    fn swap(&mut self, a: usize, b: usize) {
        (self[b], self[a]) = (self[a], self[b]);
    }

    fn fill(&mut self, value: T) {
        for element in self {
            *element = value;
        }
    }

    fn reverse(&mut self) {
        let len = self.len();
        for front in 0..len / 2 {
            self.swap(front, len - 1 - front);
        }
    }

    fn copy_from_slice(&mut self, from: &[T]) {
        assert!(
            self.len() == from.len(),
            "`copy_from_slice` was given a slice of another length"
        );
        for (to, from) in self.iter_mut().zip(from) {
            *to = *from;
        }
    }
}

#[derived]
pub trait DerivedContains<T> {
    fn contains(&self, wanted: &T) -> bool;
}

#[derived]
impl<T: Value + ops::PartialEq> DerivedContains<T> for [T] {
    fn contains(&self, wanted: &T) -> bool {
        self.iter().any(|element| *element == *wanted)
    }
}

/// An insertion sort: it is stable, needs no memory, and is quick on the few elements that an item has.
#[device]
fn sort<T: Value>(all: &mut [T], mut order: impl FnMut(&T, &T) -> Ordering) {
    for sorted in 1..all.len() {
        for at in (0..sorted).rev() {
            let (left, right) = (all[at], all[at + 1]);
            if order(&right, &left) != Ordering::Less {
                break;
            }
            (all[at], all[at + 1]) = (right, left);
        }
    }
}

/// Describes `sort_by` for any closure.
#[derive(Clone, Copy)]
pub struct SortBy<T>(PhantomData<T>);

#[diagnostic::do_not_recommend]
impl<T: Value> Describe for SortBy<T> {
    fn describe() -> Hole {
        let sort = describer_of(|| sort::device::<T>(never(), never::<fn(&T, &T) -> Ordering>()));
        Hole::Method(Method::List(ListMethod::SortBy), vec![sort])
    }
}

pub trait SortTwins<T: Value>: AsMut<[T]> {
    #[inline(always)]
    fn device_sort_by(&mut self, order: impl FnMut(&T, &T) -> Ordering) -> ((), SortBy<T>) {
        (sort(self.as_mut(), order), SortBy(PhantomData))
    }

    #[inline(always)]
    fn device_sort_unstable_by(
        &mut self,
        order: impl FnMut(&T, &T) -> Ordering,
    ) -> ((), SortBy<T>) {
        self.device_sort_by(order)
    }
}

impl<T: Value> SortTwins<T> for [T] {}

#[derived]
pub trait DerivedSort<T> {
    fn sort(&mut self);
    fn sort_unstable(&mut self);
}

#[derived]
impl<T: Int> DerivedSort<T> for [T] {
    fn sort(&mut self) {
        self.sort_by(|a, b| a.cmp(b));
    }

    fn sort_unstable(&mut self) {
        self.sort();
    }
}
