//! cudarc's slices as arrays.
//!
//! cudarc orders streams by two events in each slice, for its last read and its last write. A view
//! counts as one use by the device's stream: that waits for the events when the view is made, and
//! records one when it is dropped.
//!
//! A slice is freed on the stream that it belongs to. Were that another one, only the event would hold
//! the free back, and `mem::forget` on the view would skip it. So such a slice is refused.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use cudarc::driver::{CudaStream, CudaView, CudaViewMut, DeviceSlice, SyncOnDrop};

use super::stream::{failed, stream_of};
use crate::host::array::check_len;
use crate::host::interop::cuda;
use crate::{ArrayRef, Device, Element, Error, IntoShape, Result, View, ViewMut};

/// A slice of cudarc's as an array, from [`view`]. It dereferences to [`ArrayRef`].
pub struct Borrowed<'a, T, const N: usize = 1> {
    view: View<'a, T, N>,
    _record: SyncOnDrop<'a>,
}

/// A slice of cudarc's as an array that can be written, from [`view_mut`]. It dereferences to
/// [`ArrayRef`].
pub struct BorrowedMut<'a, T, const N: usize = 1> {
    view: ViewMut<'a, T, N>,
    _record: SyncOnDrop<'a>,
}

/// A `CudaSlice`'s `as_view()` or `slice(..)`, as a row-major array with as many elements.
///
/// The slice must have been allocated on the stream that [`device`](super::device) was given. Other
/// streams may use it before the view is made and after it is dropped: cudarc then orders them as if
/// the view's launches were one of its own.
///
/// cudarc's events remember only a slice's last reader, so a later write waits for that one alone.
pub fn view<'a, T: Element, const N: usize>(
    device: &'a Device,
    slice: CudaView<'a, T>,
    shape: impl IntoShape<N>,
) -> Result<Borrowed<'a, T, N>> {
    let shape = shape.extents();
    let stream = stream_for(device, &slice, shape)?;
    let (pointer, _record) = slice.view_ptr(stream);
    stream.context().check_err().map_err(failed)?;
    // SAFETY: the slice has that many elements, stays borrowed, and is freed on this stream. The
    // stream has waited for the last write, and the next one will wait for `_record`.
    let view = unsafe { cuda::view(device, pointer, shape) }?;
    Ok(Borrowed { view, _record })
}

/// As [`view`], for writing, of a `CudaSlice`'s `as_view_mut()` or `slice_mut(..)`.
pub fn view_mut<'a, T: Element, const N: usize>(
    device: &'a Device,
    slice: CudaViewMut<'a, T>,
    shape: impl IntoShape<N>,
) -> Result<BorrowedMut<'a, T, N>> {
    let shape = shape.extents();
    let stream = stream_for(device, &slice, shape)?;
    let (pointer, _record) = slice.view_ptr_mut(stream);
    stream.context().check_err().map_err(failed)?;
    // SAFETY: as in `view`, for reads too. CUDA maps memory in pages, so the aligned 4 bytes around
    // any element can be written.
    let view = unsafe { cuda::view_mut(device, pointer, shape) }?;
    Ok(BorrowedMut { view, _record })
}

/// The device's stream, if the slice belongs to it and fits the shape.
fn stream_for<'a, T, const N: usize>(
    device: &'a Device,
    slice: &impl DeviceSlice<T>,
    shape: [usize; N],
) -> Result<&'a CudaStream> {
    let (ours, theirs) = (stream_of(device)?, slice.stream());
    // Two `CudaContext`s of one GPU are equal, but each decides by itself whether to record events.
    if ours != theirs || !Arc::ptr_eq(ours.context(), theirs.context()) {
        return Err(Error::invalid(format!(
            "the slice belongs to another stream or `CudaContext` than {device}; allocate it on the \
             device's stream, or view it on a device from `cudarc_19::device(slice.stream())`"
        )));
    }
    check_len(shape, slice.len())?;
    Ok(ours)
}

macro_rules! views {
    ($($view:ident)*) => {$(
        impl<T, const N: usize> Deref for $view<'_, T, N> {
            type Target = ArrayRef<T, N>;

            fn deref(&self) -> &ArrayRef<T, N> {
                &self.view
            }
        }

        impl<T, const N: usize> fmt::Debug for $view<'_, T, N> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(&self.view, f)
            }
        }

        impl<T: Element + fmt::Display, const N: usize> fmt::Display for $view<'_, T, N> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(&self.view, f)
            }
        }
    )*};
}

views!(Borrowed BorrowedMut);

impl<T, const N: usize> DerefMut for BorrowedMut<'_, T, N> {
    fn deref_mut(&mut self) -> &mut ArrayRef<T, N> {
        &mut self.view
    }
}
