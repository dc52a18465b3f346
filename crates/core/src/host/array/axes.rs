//! Views that reorder, thin or drop an array's axes.

use super::{ArrayRef, Storage, View, ViewMut};
use crate::host::range::padded;

/// Says that `[(); N]` has one more element than `[(); M]`, so that `M` is inferred from `N`.
#[diagnostic::on_unimplemented(
    message = "`index_axis` takes an array of 2 to 6 axes, and gives a view with one less",
    note = "for one element of an array of one axis, use `slice(at..at + 1)`"
)]
pub trait OneMoreThan<const M: usize> {}

impl OneMoreThan<1> for [(); 2] {}
impl OneMoreThan<2> for [(); 3] {}
impl OneMoreThan<3> for [(); 4] {}
impl OneMoreThan<4> for [(); 5] {}
impl OneMoreThan<5> for [(); 6] {}

impl<T, const N: usize> ArrayRef<T, N> {
    /// The transpose: a view with the axes in reverse order. Nothing is copied.
    ///
    /// ```
    /// # use wavelaunch::prelude::*;
    /// let a = Array::from_slice(&Device::best()?, [2, 3], &[1, 2, 3, 4, 5, 6])?;
    /// assert_eq!(a.t().shape(), [3, 2]);
    /// let lower = a.t().slice((1.., ..));
    /// assert_eq!(lower.to_vec()?, [2, 5, 3, 6]);
    /// # Ok::<(), wavelaunch::Error>(())
    /// ```
    pub fn t(&self) -> View<'_, T, N> {
        View::of(self.transposed())
    }

    /// As [`t`](Self::t), for writing.
    pub fn t_mut(&mut self) -> ViewMut<'_, T, N> {
        ViewMut::of(self.transposed())
    }

    /// A view whose axis `k` is this array's axis `axes[k]`, as in NumPy's `transpose`.
    ///
    /// ```
    /// # use wavelaunch::prelude::*;
    /// // Two pixels in one row, of three channels each.
    /// let pixels = Array::from_slice(&Device::best()?, [1, 2, 3], &[1, 2, 3, 4, 5, 6])?;
    /// let planes = pixels.permuted([2, 0, 1]);
    /// assert_eq!(planes.shape(), [3, 1, 2]);
    /// assert_eq!(planes.to_vec()?, [1, 4, 2, 5, 3, 6]);
    /// # Ok::<(), wavelaunch::Error>(())
    /// ```
    ///
    /// # Panics
    /// Unless `axes` names each axis once.
    #[track_caller]
    pub fn permuted(&self, axes: [usize; N]) -> View<'_, T, N> {
        View::of(self.reordered(axes))
    }

    /// As [`permuted`](Self::permuted), for writing.
    #[track_caller]
    pub fn permuted_mut(&mut self, axes: [usize; N]) -> ViewMut<'_, T, N> {
        ViewMut::of(self.reordered(axes))
    }

    /// The elements at indices 0, `step`, `2 * step` and so on of `axis`. To start at another index,
    /// [`slice`](Self::slice) first.
    ///
    /// ```
    /// # use wavelaunch::prelude::*;
    /// let mut x = Array::from_slice(&Device::best()?, 5, &[1, 2, 3, 4, 5])?;
    /// assert_eq!(x.step_by(0, 2).to_vec()?, [1, 3, 5]);
    /// x.slice_mut(1..).step_by_mut(0, 2).fill(0)?;
    /// assert_eq!(x.to_vec()?, [1, 0, 3, 0, 5]);
    /// # Ok::<(), wavelaunch::Error>(())
    /// ```
    ///
    /// # Panics
    /// If there is no such axis, or `step` is 0.
    #[track_caller]
    pub fn step_by(&self, axis: usize, step: usize) -> View<'_, T, N> {
        View::of(self.stepped(axis, step))
    }

    /// As [`step_by`](Self::step_by), for writing.
    #[track_caller]
    pub fn step_by_mut(&mut self, axis: usize, step: usize) -> ViewMut<'_, T, N> {
        ViewMut::of(self.stepped(axis, step))
    }

    /// The elements at index `at` of `axis`, as a view without that axis. `M` is `N - 1`, and is
    /// inferred.
    ///
    /// ```
    /// # use wavelaunch::prelude::*;
    /// let a = Array::from_slice(&Device::best()?, [2, 3], &[1, 2, 3, 4, 5, 6])?;
    /// let (row, column) = (a.index_axis(0, 1), a.index_axis(1, 2));
    /// assert_eq!(row.to_vec()?, [4, 5, 6]);
    /// assert_eq!(column.to_vec()?, [3, 6]);
    /// # Ok::<(), wavelaunch::Error>(())
    /// ```
    ///
    /// # Panics
    /// If there is no such axis, or no such index along it.
    #[track_caller]
    pub fn index_axis<const M: usize>(&self, axis: usize, at: usize) -> View<'_, T, M>
    where
        [(); N]: OneMoreThan<M>,
    {
        View::of(self.without_axis(axis, at))
    }

    /// As [`index_axis`](Self::index_axis), for writing.
    #[track_caller]
    pub fn index_axis_mut<const M: usize>(&mut self, axis: usize, at: usize) -> ViewMut<'_, T, M>
    where
        [(); N]: OneMoreThan<M>,
    {
        ViewMut::of(self.without_axis(axis, at))
    }

    fn transposed(&self) -> Storage {
        self.reordered(std::array::from_fn(|axis| N - 1 - axis))
    }

    #[track_caller]
    fn reordered(&self, axes: [usize; N]) -> Storage {
        let (shape, mut view) = (self.shape(), self.storage.clone());
        assert!(
            (0..N).all(|axis| axes.contains(&axis)),
            "cannot permute an array of shape {shape:?} by {axes:?}, which must name each axis from 0 to {} once",
            N - 1
        );
        view.array.shape = padded(axes.map(|axis| shape[axis]));
        view.array.strides = padded(axes.map(|axis| self.storage.array.strides[axis]));
        view
    }

    #[track_caller]
    fn stepped(&self, axis: usize, step: usize) -> Storage {
        let (shape, mut view) = (self.shape(), self.storage.clone());
        assert!(
            axis < N,
            "cannot step along axis {axis} of an array of shape {shape:?}"
        );
        assert!(
            step > 0,
            "cannot step by 0 along axis {axis} of an array of shape {shape:?}"
        );
        view.array.shape[axis] = shape[axis].div_ceil(step);
        // A longer step is never taken, and its stride could overflow.
        if step < shape[axis] {
            view.array.strides[axis] *= step;
        }
        view
    }

    #[track_caller]
    fn without_axis(&self, axis: usize, at: usize) -> Storage {
        let (shape, mut view) = (self.shape(), self.storage.clone());
        assert!(
            axis < N,
            "cannot index axis {axis} of an array of shape {shape:?}"
        );
        assert!(
            at < shape[axis],
            "index {at} is out of range for axis {axis} of an array of shape {shape:?}"
        );
        // An empty array has no element there, and the sum may be past the buffer's end.
        if !self.is_empty() {
            view.array.offset += at * view.array.strides[axis];
        }
        for sizes in [&mut view.array.shape, &mut view.array.strides] {
            sizes.copy_within(axis + 1..N, axis);
            sizes[N - 1] = 0;
        }
        view
    }
}

/// These views borrow the array and not this view, so a chain of them can be kept in a variable.
impl<'a, T, const N: usize> View<'a, T, N> {
    /// As [`ArrayRef::t`].
    pub fn t(&self) -> View<'a, T, N> {
        View::of(self.transposed())
    }

    /// As [`ArrayRef::permuted`].
    #[track_caller]
    pub fn permuted(&self, axes: [usize; N]) -> View<'a, T, N> {
        View::of(self.reordered(axes))
    }

    /// As [`ArrayRef::step_by`].
    #[track_caller]
    pub fn step_by(&self, axis: usize, step: usize) -> View<'a, T, N> {
        View::of(self.stepped(axis, step))
    }

    /// As [`ArrayRef::index_axis`].
    #[track_caller]
    pub fn index_axis<const M: usize>(&self, axis: usize, at: usize) -> View<'a, T, M>
    where
        [(); N]: OneMoreThan<M>,
    {
        View::of(self.without_axis(axis, at))
    }
}
