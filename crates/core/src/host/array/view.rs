//! Parts of arrays.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use super::{ArrayRef, Storage};
use crate::host::range::{Bounds, RangeAxes, dense_strides, padded};
use crate::{Error, IntoShape, IntoSlice, Result};

/// A borrowed part of an array, indexed from 0. It dereferences to [`ArrayRef`].
#[derive(Clone)]
pub struct View<'a, T, const N: usize = 1>(Storage, PhantomData<&'a [T]>);

/// A mutably borrowed part of an array, indexed from 0. It dereferences to [`ArrayRef`].
///
/// A view of it borrows it in turn. So to keep the end of a chain, give each link a variable.
pub struct ViewMut<'a, T, const N: usize = 1>(Storage, PhantomData<&'a mut [T]>);

impl<T, const N: usize> ArrayRef<T, N> {
    /// The elements in a range. The view keeps every axis.
    ///
    /// # Panics
    /// If the range runs backwards or past the array.
    #[track_caller]
    pub fn slice(&self, range: impl IntoSlice<N>) -> View<'_, T, N> {
        View::of(self.part(range.axes()))
    }

    /// As [`slice`](Self::slice), for writing.
    #[track_caller]
    pub fn slice_mut(&mut self, range: impl IntoSlice<N>) -> ViewMut<'_, T, N> {
        ViewMut::of(self.part(range.axes()))
    }

    /// The elements before index `at` of `axis`, and the rest. One launch can take both.
    ///
    /// # Panics
    /// If there is no such axis, or `at` is past its end.
    #[track_caller]
    pub fn split_at_mut(
        &mut self,
        axis: usize,
        at: usize,
    ) -> (ViewMut<'_, T, N>, ViewMut<'_, T, N>) {
        assert!(
            axis < N,
            "cannot split axis {axis} of an array of shape {:?}",
            self.shape()
        );
        let [mut before, mut after]: [[Bounds; N]; 2] = [(..).axes(); 2];
        (before[axis].end, after[axis].start) = (Some(at), at);
        let (before, after) = (self.part(before), self.part(after));
        (ViewMut::of(before), ViewMut::of(after))
    }

    /// The same elements, in the same order, with another shape. It is an error if the lengths
    /// differ, or if this is a view with gaps or with its axes in another order.
    pub fn reshape<const M: usize>(&self, shape: impl IntoShape<M>) -> Result<View<'_, T, M>> {
        self.reshaped(shape.extents()).map(View::of)
    }

    /// As [`reshape`](Self::reshape), for writing.
    pub fn reshape_mut<const M: usize>(
        &mut self,
        shape: impl IntoShape<M>,
    ) -> Result<ViewMut<'_, T, M>> {
        self.reshaped(shape.extents()).map(ViewMut::of)
    }

    #[track_caller]
    fn part(&self, range: [Bounds; N]) -> Storage {
        let (shape, mut part) = (self.shape(), self.storage.clone());
        for (axis, Bounds { start, end }) in range.into_iter().enumerate() {
            let end = end.unwrap_or(shape[axis]);
            assert!(
                start <= end && end <= shape[axis],
                "{start}..{end} is out of range for axis {axis} of an array of shape {shape:?}"
            );
            part.array.shape[axis] = end - start;
            part.array.offset = part
                .array
                .offset
                .wrapping_add(start * part.array.strides[axis]);
        }
        if part.array.shape[..N].contains(&0) {
            // The sum may be past the buffer's end.
            part.array.offset = 0;
        }
        part
    }

    fn reshaped<const M: usize>(&self, shape: [usize; M]) -> Result<Storage> {
        let refuse = |why| {
            Err(Error::invalid(format!(
                "cannot reshape {:?} to {shape:?}: {why}",
                self.shape()
            )))
        };
        let strides =
            dense_strides(shape).filter(|_| shape.iter().product::<usize>() == self.len());
        let Some(strides) = strides else {
            return refuse("their numbers of elements differ");
        };
        if !self.is_dense() {
            return refuse(
                "the view has gaps, or its axes are in another order; copy it with `try_clone` first",
            );
        }
        let mut reshaped = self.storage.clone();
        (reshaped.array.shape, reshaped.array.strides) = (padded(shape), padded(strides));
        Ok(reshaped)
    }
}

/// These views borrow the array and not this view, so a chain of them can be kept in a variable.
impl<'a, T, const N: usize> View<'a, T, N> {
    /// As [`ArrayRef::slice`].
    #[track_caller]
    pub fn slice(&self, range: impl IntoSlice<N>) -> View<'a, T, N> {
        View::of(self.part(range.axes()))
    }

    /// As [`ArrayRef::reshape`].
    pub fn reshape<const M: usize>(&self, shape: impl IntoShape<M>) -> Result<View<'a, T, M>> {
        self.reshaped(shape.extents()).map(View::of)
    }
}

macro_rules! views {
    ($($view:ident)*) => {$(
        impl<T, const N: usize> $view<'_, T, N> {
            pub(crate) fn of(storage: Storage) -> Self {
                Self(storage, PhantomData)
            }
        }

        impl<T, const N: usize> Deref for $view<'_, T, N> {
            type Target = ArrayRef<T, N>;

            fn deref(&self) -> &ArrayRef<T, N> {
                ArrayRef::new(&self.0)
            }
        }

        impl<T, const N: usize> fmt::Debug for $view<'_, T, N> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                (**self).fmt(f)
            }
        }
    )*};
}

views!(View ViewMut);

impl<T, const N: usize> DerefMut for ViewMut<'_, T, N> {
    fn deref_mut(&mut self) -> &mut ArrayRef<T, N> {
        ArrayRef::new_mut(&mut self.0)
    }
}
