//! `x.row(i)` and `x[a..b]`, which are slices whose iterators give values.

use std::ops::{Index, Range, RangeFrom, RangeInclusive, RangeTo};
use std::slice;

use super::Array;

/// Some neighbouring elements of an array.
#[repr(transparent)]
pub struct Run<T>([T]);

/// An iterator over a [`Run`].
pub struct Row<'a, T>(slice::Iter<'a, T>);

impl<T: Copy> Run<T> {
    pub(super) fn new(elements: &[T]) -> &Self {
        // SAFETY: it is transparent.
        unsafe { &*(elements as *const [T] as *const Self) }
    }

    /// As in a kernel.
    pub fn iter(&self) -> Row<'_, T> {
        Row(self.0.iter())
    }

    /// As in a kernel.
    pub fn get(&self, index: usize) -> Option<T> {
        self.0.get(index).copied()
    }
}

impl<T: Copy> Iterator for Row<'_, T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        self.0.next().copied()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl<T: Copy> DoubleEndedIterator for Row<'_, T> {
    fn next_back(&mut self) -> Option<T> {
        self.0.next_back().copied()
    }
}

impl<T: Copy> ExactSizeIterator for Row<'_, T> {}

macro_rules! slices {
    ($($range:ident)*) => {$(
        impl<T: Copy> Index<$range<usize>> for Run<T> {
            type Output = Self;

            #[track_caller]
            fn index(&self, range: $range<usize>) -> &Self {
                Self::new(&self.0[range])
            }
        }

        impl<T: Copy> Index<$range<usize>> for Array<T, 1> {
            type Output = Run<T>;

            #[track_caller]
            fn index(&self, range: $range<usize>) -> &Run<T> {
                &self.run([0])[range]
            }
        }
    )*};
}

slices!(Range RangeFrom RangeInclusive RangeTo);
