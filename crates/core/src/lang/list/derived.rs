//! The methods of slices that are written in the kernel language.

use std::cmp::Ordering;
use std::marker::PhantomData;

use wavelaunch_lower::{Hole, ListMethod, Method};
use wavelaunch_macros::{derived, device};

use crate::lang::describe::{Describe, describer_of, never};
use crate::lang::int::Int;
use crate::lang::ops;
use crate::lang::row::Row;
use crate::lang::value::Value;
use crate::{Array, Element};

#[derived]
pub trait DerivedSlice<T: Value> {
    fn swap(&mut self, a: usize, b: usize);
    fn fill(&mut self, value: T);
    fn reverse(&mut self);
    fn rotate_left(&mut self, by: usize);
    fn rotate_right(&mut self, by: usize);
    fn copy_from_slice(&mut self, from: &[T]);
    fn try_into<const N: usize>(&self) -> Result<[T; N], ()>;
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

    fn rotate_left(&mut self, by: usize) {
        self[..by].reverse();
        self[by..].reverse();
        self.reverse();
    }

    fn rotate_right(&mut self, by: usize) {
        let len = self.len();
        self.rotate_left(len - by);
    }

    fn try_into<const N: usize>(&self) -> Result<[T; N], ()> {
        if self.len() == N {
            Ok(std::array::from_fn(|k| self[k]))
        } else {
            Err(())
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
    fn starts_with(&self, start: &[T]) -> bool;
}

#[derived]
impl<T: Value + ops::PartialEq> DerivedContains<T> for [T] {
    fn contains(&self, wanted: &T) -> bool {
        self.iter().any(|element| *element == *wanted)
    }

    fn starts_with(&self, start: &[T]) -> bool {
        start.len() <= self.len() && self.iter().zip(start).all(|(a, b)| *a == *b)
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

#[device]
fn sort_by_key<T: Value, K: Int>(all: &mut [T], mut key: impl FnMut(&T) -> K) {
    sort(all, |a, b| key(a).cmp(&key(b)));
}

/// The first index of `0..len` that does not come before, by bisection.
#[device]
fn first_not(len: usize, mut is_before: impl FnMut(usize) -> bool) -> usize {
    let (mut low, mut high) = (0, len);
    while low < high {
        let middle = low + (high - low) / 2;
        if is_before(middle) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low
}

#[device]
fn partition<T: Value>(all: &[T], mut is_before: impl FnMut(&T) -> bool) -> usize {
    first_not(all.len(), |k| is_before(&all[k]))
}

#[device]
fn partition_row<T: Element, const N: usize>(
    all: &Row<'_, T, N>,
    mut is_before: impl FnMut(&T) -> bool,
) -> usize {
    first_not(all.len(), |k| is_before(&all[k]))
}

#[device]
fn partition_array<T: Element>(all: &Array<T>, mut is_before: impl FnMut(&T) -> bool) -> usize {
    first_not(all.len(), |k| is_before(&all[k]))
}

/// Describes a function of a list and a closure, with a pointer for the closure.
macro_rules! describers {
    ($($name:ident[$($generics:tt)*][$($names:tt)*] $holds:ty = $kind:ident $function:ident($pointer:ty);)*) => {$(
        #[derive(Clone, Copy)]
        pub struct $name<$($generics)*>(PhantomData<$holds>);

        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Describe for $name<$($names)*> {
            fn describe() -> Hole {
                let body = describer_of(|| $function::device::<$($names)*>(never(), never::<$pointer>()));
                Hole::Method(Method::List(ListMethod::$kind), vec![body])
            }
        }
    )*};
}

describers! {
    SortBy[T: Value][T] T = Changing sort(fn(&T, &T) -> Ordering);
    SortByKey[T: Value, K: Int][T, K] (T, K) = Changing sort_by_key(fn(&T) -> K);
    Partition[T: Value][T] T = Reading partition(fn(&T) -> bool);
    PartitionRow[T: Element, const N: usize][T, N] T = Reading partition_row(fn(&T) -> bool);
    PartitionArray[T: Element][T] T = Reading partition_array(fn(&T) -> bool);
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

    #[inline(always)]
    fn device_sort_by_key<K: Int>(&mut self, key: impl FnMut(&T) -> K) -> ((), SortByKey<T, K>) {
        (sort_by_key(self.as_mut(), key), SortByKey(PhantomData))
    }
}

impl<T: Value> SortTwins<T> for [T] {}

pub trait PartitionTwin<T> {
    type Describer;

    fn device_partition_point(&self, is_before: impl FnMut(&T) -> bool)
    -> (usize, Self::Describer);
}

macro_rules! partition_twins {
    ($([$($generics:tt)*] $list:ty = $function:ident, $describer:ident<$($names:ident),*>;)*) => {$(
        impl<$($generics)*> PartitionTwin<T> for $list {
            type Describer = $describer<$($names),*>;

            #[inline(always)]
            fn device_partition_point(&self, is_before: impl FnMut(&T) -> bool) -> (usize, Self::Describer) {
                ($function(self, is_before), $describer(PhantomData))
            }
        }
    )*};
}

partition_twins! {
    [T: Value] [T] = partition, Partition<T>;
    [T: Element, const N: usize] Row<'_, T, N> = partition_row, PartitionRow<T, N>;
    [T: Element] Array<T> = partition_array, PartitionArray<T>;
}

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
