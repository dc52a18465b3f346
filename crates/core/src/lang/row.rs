//! A run of an array's elements: `x.iter()`, `x.row(i)` or `x[a..b]`.

use std::ops::Index;

use super::describe::never;
use super::index::{At, KernelIndex, ListIndex, Scratch, lend};
use super::list::Bounds;
use super::method::{adapter, consumer, list, methods};
use super::number::inlined;
use super::value::zero;
use crate::cpu::fault::{self, Name};
use crate::host::range::unflatten;
use crate::{Array, Element};

/// It is its own iterator, whose items are values: another item may be writing the array.
pub struct Row<'a, T, const N: usize> {
    array: &'a Array<T, N>,
    /// The index of its row. With none, it goes through all the axes in row-major order.
    outer: Option<[usize; N]>,
    start: usize,
    end: usize,
}

#[diagnostic::on_unimplemented(
    message = "a row or slice keeps no place to go on from",
    note = "index it, or call `iter()` first"
)]
pub trait Advances {}

impl<T, const N: usize> Clone for Row<'_, T, N> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const N: usize> Copy for Row<'_, T, N> {}

impl<'a, T: Element, const N: usize> Row<'a, T, N> {
    #[inline(always)]
    pub(super) fn all(array: &'a Array<T, N>) -> Self {
        let (outer, end) = ((N == 1).then_some([0; N]), array.device_len().0);
        Self {
            array,
            outer,
            start: 0,
            end,
        }
    }

    /// After a fault it is empty.
    #[inline(always)]
    #[track_caller]
    fn at<const M: usize>(array: &'a Array<T, N>, outer: [usize; M]) -> Self {
        let header = &array.header;
        let is_inside = fault::check_index(
            header.name,
            outer,
            std::array::from_fn(|axis| header.shape[axis]),
        );
        Self {
            array,
            outer: Some(std::array::from_fn(
                |axis| if axis < M { outer[axis] } else { 0 },
            )),
            start: 0,
            end: if is_inside { header.shape[N - 1] } else { 0 },
        }
    }

    #[inline(always)]
    fn index_of(&self, position: usize) -> [usize; N] {
        match self.outer {
            Some(mut index) => {
                index[N - 1] = position;
                index
            }
            None => unflatten(position, self.array.header.shape),
        }
    }

    #[inline(always)]
    fn read(&self, position: usize) -> T {
        *At::new(self.index_of(position), "", false, &mut Scratch::new()).read(self.array)
    }

    methods! {
        pub fn device_iter[](&self) -> Elements<'a, T, N> as list::Iter = Elements(*self);
        pub fn device_into_iter[](self) -> Elements<'a, T, N> as adapter::Same = Elements(self);
        pub fn device_next[](self) -> Option<T> as consumer::Nth where [Self: Advances] = never();
        pub fn device_nth[](self, _: usize) -> Option<T> as consumer::Nth where [Self: Advances] = never();
        pub fn device_len[](&self) -> usize as list::Len = self.end - self.start;
        pub fn device_is_empty[](&self) -> bool as list::IsEmpty = self.end == self.start;
        pub fn device_get[](&self, index: usize) -> Option<T> as list::Get = { *self }.nth(index);
        pub fn device_first[](&self) -> Option<T> as list::First = { *self }.next();
    }

    #[inline(always)]
    #[track_caller]
    pub fn kernels_slice_only_lists(&self, bounds: Bounds) -> Self {
        let part = bounds.within(self.end - self.start);
        let (start, end) = (self.start + part.start, self.start + part.end);
        Self {
            start,
            end,
            ..*self
        }
    }
}

impl<T: Element, const N: usize> Iterator for Row<'_, T, N> {
    type Item = T;

    #[inline(always)]
    fn next(&mut self) -> Option<T> {
        (self.start < self.end).then(|| {
            self.start += 1;
            self.read(self.start - 1)
        })
    }

    #[inline(always)]
    fn nth(&mut self, skipped: usize) -> Option<T> {
        self.start += skipped.min(self.end - self.start);
        self.next()
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.end - self.start, Some(self.end - self.start))
    }
}

impl<T: Element, const N: usize> DoubleEndedIterator for Row<'_, T, N> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<T> {
        (self.start < self.end).then(|| {
            self.end -= 1;
            self.read(self.end)
        })
    }
}

impl<T: Element, const N: usize> ExactSizeIterator for Row<'_, T, N> {}

impl<T: Element, I: ListIndex, const N: usize> Index<At<'_, I, T>> for Row<'_, T, N> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, at: At<'_, I, T>) -> &T {
        let index = at.index.axes();
        match fault::check_index(Name::Local(at.name), index, [self.end - self.start]) {
            true => {
                At::new(self.index_of(self.start + index[0]), "", false, at.cell).read(self.array)
            }
            // SAFETY: only the macros make an `At`.
            false => unsafe { lend(at.cell, zero()) },
        }
    }
}

/// What `iter` gives. Unlike a row it is not `Copy`, so that using it again after `next` or `find` is
/// an error, and does not silently start again.
pub struct Elements<'a, T, const N: usize>(pub(super) Row<'a, T, N>);

impl<T, const N: usize> Clone for Elements<'_, T, N> {
    fn clone(&self) -> Self {
        Self(self.0)
    }
}

impl<T: Element, const N: usize> Iterator for Elements<'_, T, N> {
    type Item = T;

    inlined! {
        fn next(&mut self) -> Option<T> = self.0.next();
        fn nth(&mut self, skipped: usize) -> Option<T> = self.0.nth(skipped);
        fn size_hint(&self) -> (usize, Option<usize>) = self.0.size_hint();
    }
}

impl<T: Element, const N: usize> DoubleEndedIterator for Elements<'_, T, N> {
    inlined! { fn next_back(&mut self) -> Option<T> = self.0.next_back(); }
}

impl<T: Element, const N: usize> ExactSizeIterator for Elements<'_, T, N> {}

/// The index of a row in an array of rank `N`.
#[diagnostic::on_unimplemented(
    message = "a row of an array of rank {N} cannot be picked by a `{Self}`",
    note = "give each axis but the last, as in `matrix.row(i)` or `volume.row([i, j])`"
)]
pub trait RowIndex<const N: usize> {
    #[track_caller]
    fn row_of<T: Element>(self, array: &Array<T, N>) -> Row<'_, T, N>;
}

macro_rules! row_indices {
    ($($ty:ty: $rank:literal, |$it:ident| $outer:expr;)*) => {$(
        impl RowIndex<$rank> for $ty {
            #[inline(always)]
            fn row_of<T: Element>(self, array: &Array<T, $rank>) -> Row<'_, T, $rank> {
                let $it = self;
                Row::at(array, $outer)
            }
        }
    )*};
}

row_indices! {
    usize: 2, |it| [it];
    [usize; 1]: 2, |it| it;
    [usize; 2]: 3, |it| it;
    [usize; 3]: 4, |it| it;
    [usize; 4]: 5, |it| it;
    [usize; 5]: 6, |it| it;
}

/// These are not `Array`'s own, which would silently hide a user's trait method of the same name.
pub trait RowTwins<T, const N: usize> {
    fn device_iter(&self) -> (Elements<'_, T, N>, list::Iter);
    #[track_caller]
    fn device_row(&self, index: impl RowIndex<N>) -> (Row<'_, T, N>, list::Row);
}

impl<T: Element, const N: usize> RowTwins<T, N> for Array<T, N> {
    methods! {
        fn device_iter[](&self) -> Elements<'_, T, N> as list::Iter = Elements(Row::all(self));
        fn device_row[](&self, index: impl RowIndex<N>) -> Row<'_, T, N> as list::Row = index.row_of(self);
    }
}

#[doc(hidden)]
impl<T: Element> Array<T, 1> {
    #[inline(always)]
    #[track_caller]
    pub fn kernels_slice_only_lists(&self, bounds: Bounds) -> Row<'_, T, 1> {
        Row::all(self).kernels_slice_only_lists(bounds)
    }
}
