//! Reading an array near its edges: `get`, `wrapped` and `clamped`.

use super::builtin::{Twin, builtin, is};
use super::index::ArrayIndex;
use super::value::{Element, zero};
use crate::Array;
use crate::cpu::fault::{self, each_axis};
use crate::cpu::header::Mode;

/// A signed distance along `N` axes.
#[diagnostic::on_unimplemented(
    message = "an offset in an array of rank {N} cannot be a `{Self}`",
    note = "an offset is an `isize` for each axis, as in `x.wrapped(i, -1)` or `image.clamped([i, j], [0, 1])`; convert other integers with `as isize`"
)]
pub trait ArrayOffset<const N: usize> {
    fn axes(self) -> [isize; N];
}

impl ArrayOffset<1> for isize {
    #[inline(always)]
    fn axes(self) -> [isize; 1] {
        [self]
    }
}

impl<const N: usize> ArrayOffset<N> for [isize; N] {
    #[inline(always)]
    fn axes(self) -> [isize; N] {
        self
    }
}

/// These are not `Array`'s own, which would silently hide a user's trait method of the same name.
pub trait EdgeTwins<T, const N: usize> {
    fn device_get(&self, index: impl ArrayIndex<N>) -> Twin<Option<T>, is::Get>;
    fn device_wrapped(
        &self,
        index: impl ArrayIndex<N>,
        offset: impl ArrayOffset<N>,
    ) -> Twin<T, is::Wrapped>;
    fn device_clamped(
        &self,
        index: impl ArrayIndex<N>,
        offset: impl ArrayOffset<N>,
    ) -> Twin<T, is::Clamped>;
}

impl<T: Element, const N: usize> EdgeTwins<T, N> for Array<T, N> {
    #[inline(always)]
    #[track_caller]
    fn device_get(&self, index: impl ArrayIndex<N>) -> Twin<Option<T>, is::Get> {
        let (index, mut inside) = (index.axes(), true);
        each_axis!(axis < N, {
            inside &= index[axis] < self.header.shape[axis];
        });
        builtin(if inside {
            Some(read(self, index))
        } else {
            None
        })
    }

    #[inline(always)]
    #[track_caller]
    fn device_wrapped(
        &self,
        index: impl ArrayIndex<N>,
        offset: impl ArrayOffset<N>,
    ) -> Twin<T, is::Wrapped> {
        builtin(neighbour(self, index.axes(), offset.axes(), wrap))
    }

    #[inline(always)]
    #[track_caller]
    fn device_clamped(
        &self,
        index: impl ArrayIndex<N>,
        offset: impl ArrayOffset<N>,
    ) -> Twin<T, is::Clamped> {
        builtin(neighbour(self, index.axes(), offset.axes(), clamp))
    }
}

/// The element that `step` leads to along each axis, from an `index` that must be in range.
#[inline(always)]
#[track_caller]
fn neighbour<T: Element, const N: usize>(
    array: &Array<T, N>,
    mut index: [usize; N],
    offset: [isize; N],
    step: impl Fn(usize, isize, usize) -> usize,
) -> T {
    let shape = array.header.shape;
    if !fault::check_index(array.header.name, index, shape) {
        return zero();
    }
    each_axis!(axis < N, {
        index[axis] = step(index[axis], offset[axis], shape[axis]);
    });
    read(array, index)
}

#[inline(always)]
fn wrap(index: usize, offset: isize, extent: usize) -> usize {
    let mut size = offset.unsigned_abs();
    if size > extent {
        size %= extent;
    }
    let ahead = if offset < 0 { extent - size } else { size };
    match index.checked_sub(extent - ahead) {
        Some(wrapped) => wrapped,
        None => index + ahead,
    }
}

#[inline(always)]
fn clamp(index: usize, offset: isize, extent: usize) -> usize {
    index.saturating_add_signed(offset).min(extent - 1)
}

#[inline(always)]
#[track_caller]
fn read<T: Element, const N: usize>(array: &Array<T, N>, index: [usize; N]) -> T {
    // SAFETY: `locate` gives a valid element. It is read plainly only if nothing else writes it,
    // and otherwise all access is atomic.
    unsafe {
        match (array.header.locate::<T>(index), array.header.mode) {
            (Some(element), Mode::ReadOnly | Mode::Own) => element.read(),
            (Some(element), _) => T::load(element),
            (None, _) => zero(),
        }
    }
}
