//! Where iterators start: ranges, fixed arrays, slices and arrays.

use std::ops::{Range, RangeInclusive};
use std::{array, option, slice};

use super::Sequence;
use crate::cpu::fault::faulted;
use crate::lang::int::Int;
use crate::lang::method::{adapter, list, methods};
use crate::lang::number::Number;
use crate::lang::row::{Elements, Row};
use crate::{Array, Element};

macro_rules! sources {
    ($([$($generics:tt)*] $ty:ty;)*) => {$(
        impl<$($generics)*> Sequence for $ty where Self: Iterator {
            const IS_COUNTED: bool = true;
        }
    )*};
}

sources! {
    [T: Int] Range<T>;
    [T: Int] RangeInclusive<T>;
    [T: Int] OpenRange<T>;
    [T, const N: usize] array::IntoIter<T, N>;
    [T] slice::Iter<'_, T>;
    [T] slice::IterMut<'_, T>;
    [T] slice::Windows<'_, T>;
    [T] slice::ChunksExact<'_, T>;
    [T] slice::ChunksExactMut<'_, T>;
    [T] slice::Chunks<'_, T>;
    [T] slice::ChunksMut<'_, T>;
    [T] option::IntoIter<T>;
    [T, const N: usize] Row<'_, T, N>;
    [T, const N: usize] Elements<'_, T, N>;
}

/// What a kernel can loop over.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot iterate over a `{Self}`",
    note = "it can over ranges of integers, fixed arrays, slices, `x.iter()` and `x.row(i)`, and what adapters make of those"
)]
pub trait IntoSequence: Sized {
    type Item;
    type Sequence: Sequence<Item = Self::Item>;

    fn into_sequence(self) -> Self::Sequence;

    methods! { fn device_into_iter[](self) -> Self::Sequence as adapter::Same = self.into_sequence(); }
}

#[inline(always)]
pub fn sequence<S: IntoSequence>(source: S) -> S::Sequence {
    source.into_sequence()
}

macro_rules! into_sequences {
    ($([$($generics:tt)*] $ty:ty => $sequence:ty, |$it:ident| $value:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> IntoSequence for $ty {
            type Item = <$sequence as Iterator>::Item;
            type Sequence = $sequence;

            #[inline(always)]
            fn into_sequence(self) -> $sequence {
                let $it = self;
                $value
            }
        }
    )*};
}

into_sequences! {
    [S: Sequence] S => S, |it| it;
    [T] Option<T> => option::IntoIter<T>, |it| it.into_iter();
    [T, const N: usize] [T; N] => array::IntoIter<T, N>, |it| it.into_iter();
    ['a, T, const N: usize] &'a [T; N] => slice::Iter<'a, T>, |it| it.iter();
    ['a, T, const N: usize] &'a mut [T; N] => slice::IterMut<'a, T>, |it| it.iter_mut();
    ['a, T] &'a [T] => slice::Iter<'a, T>, |it| it.iter();
    ['a, T] &'a mut [T] => slice::IterMut<'a, T>, |it| it.iter_mut();
    ['a, T: Element, const N: usize] &'a Array<T, N> => Elements<'a, T, N>, |it| Elements(Row::all(it));
    ['a, T: Element, const N: usize] &&'a Array<T, N> => Elements<'a, T, N>, |it| Elements(Row::all(it));
    ['a, T: Element, const N: usize] &Row<'a, T, N> => Elements<'a, T, N>, |it| Elements(*it);
}

/// `start..`, which ends at its type's greatest value, or where an item goes on after a fault.
pub struct OpenRange<T>(Range<T>);

#[inline(always)]
pub fn open_range<T: Int>(start: T) -> OpenRange<T> {
    const {
        assert!(
            T::BITS >= 32,
            "this type would soon overflow; give the range an end"
        )
    };
    OpenRange(start..T::MAX)
}

impl<T> Iterator for OpenRange<T>
where
    Range<T>: Iterator<Item = T>,
{
    type Item = T;

    #[inline(always)]
    fn next(&mut self) -> Option<T> {
        self.0.next().filter(|_| !faulted())
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

pub trait RangeTwins<T> {
    fn device_contains(&self, value: &T) -> (bool, list::RangeContains);
}

macro_rules! range_twins {
    ($($range:ident)*) => {$(
        impl<T: Number> RangeTwins<T> for $range<T> {
            methods! {
                fn device_contains[](&self, value: &T) -> bool as list::RangeContains = self.contains(value);
            }
        }
    )*};
}

range_twins!(Range RangeInclusive);

pub trait RangeLenTwins: ExactSizeIterator {
    methods! {
        fn device_len[](&self) -> usize as list::Len = self.len();
        fn device_is_empty[](&self) -> bool as list::IsEmpty = self.len() == 0;
    }
}

impl<T: Int> RangeLenTwins for Range<T> where Self: ExactSizeIterator {}
