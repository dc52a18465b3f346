//! Arrays as cudarc's slices.
//!
//! An array is written and freed on its device's stream, so a use on any other stream must come after
//! what is queued there, and before what is queued next.
//!
//! | Use on another stream | Is ordered by |
//! | --- | --- |
//! | A copy or a call of cuBLAS, through `DevicePtr` | Waiting for that stream on the host, as the call returns. Safe code can do this, so it must not rest on a loan being dropped |
//! | A launch, which does not tell an argument its stream | The events of a `CudaSlice` around the array's memory, which our stream waits for when the loan is dropped |

use std::mem::ManuallyDrop;
use std::sync::Arc;

use cudarc::driver::sys::CUdeviceptr;
use cudarc::driver::{
    CudaSlice, CudaStream, DevicePtr, DevicePtrMut, DeviceSlice, LaunchArgs, PushKernelArg,
    SyncOnDrop,
};

use super::stream::{failed, stream_of};
use crate::host::interop::cuda;
use crate::{ArrayRef, Element, Result};

/// An array that cudarc may read, from [`lend`]. It goes where a `&CudaSlice` does.
#[derive(Debug)]
pub struct Lent<'a, T>(Loan<'a, T>);

/// An array that cudarc may write, from [`lend_mut`]. It goes where a `&mut CudaSlice` does.
#[derive(Debug)]
pub struct LentMut<'a, T>(Loan<'a, T>);

/// An array's elements in row-major order, for cudarc's copies, launches and libraries. It is an error
/// for a view with gaps, or if the array's device is not from [`device`](super::device).
///
/// On the device's own stream, the host waits for nothing. On any other, the work comes after the
/// launches so far, and before those that follow the result's drop. A copy or a library's call there
/// returns only once that stream is done. cudarc orders neither a copy to another GPU nor a launch on
/// the default stream of a second `CudaContext`, for its own slices or for these: synchronise that
/// stream before the drop.
pub fn lend<T: Element, const N: usize>(array: &ArrayRef<T, N>) -> Result<Lent<'_, T>> {
    Loan::of(array).map(Lent)
}

/// As [`lend`], for writing. Drop the result before you use the array again:
///
/// ```compile_fail,E0502
/// # use wavelaunch::{interop::cudarc_19::lend_mut, prelude::*};
/// fn too_soon(x: &mut Array<f32>) -> wavelaunch::Result<Vec<f32>> {
///     let lent = lend_mut(x)?;
///     x.to_vec()
/// }
/// ```
pub fn lend_mut<T: Element, const N: usize>(array: &mut ArrayRef<T, N>) -> Result<LentMut<'_, T>> {
    Loan::of(array).map(LentMut)
}

/// An array's memory as a slice that never frees it. Users must not get the slice itself, which they
/// could swap for another and keep.
#[derive(Debug)]
struct Loan<'a, T> {
    slice: ManuallyDrop<CudaSlice<T>>,
    /// It is borrowed from the array, which therefore outlasts our `drop`.
    stream: &'a Arc<CudaStream>,
}

impl<'array, T> Loan<'array, T> {
    fn of<const N: usize>(array: &'array ArrayRef<T, N>) -> Result<Self> {
        let stream = stream_of(array.device())?;
        let pointer = cuda::pointer(array)?;
        // cudarc panics below if it cannot make an event, as after a kernel has crashed.
        stream.context().new_event(None).map_err(failed)?;
        // SAFETY: there are that many valid elements, and the array stays borrowed.
        let slice = ManuallyDrop::new(unsafe { stream.upgrade_device_ptr(pointer, array.len()) });
        let mut loan = Self { slice, stream };
        // The launches so far count as the slice's last write. The guard alone would record that only
        // if this `CudaContext` has other streams, though another on the same GPU may have some.
        if let (_, SyncOnDrop::Record(Some((event, _)))) = &loan.slice.device_ptr_mut(stream) {
            event.record(stream).map_err(failed)?;
        }
        stream.context().check_err().map_err(failed)?;
        Ok(loan)
    }

    /// Has our stream wait for every use so far, and gives the address. Each use starts with this,
    /// since a slice remembers only its last reader.
    fn catch_up(&self) -> CUdeviceptr {
        let (pointer, read) = self.slice.device_ptr(self.stream);
        wait_for_event_of(&read);
        pointer
    }

    /// Orders a use on a stream that is not ours. It comes after [`catch_up`](Self::catch_up).
    fn hand_to<'a>(&self, other: &'a CudaStream) -> SyncOnDrop<'a> {
        other.context().record_err(other.join(self.stream));
        SyncOnDrop::sync_stream(other)
    }
}

/// Waits for what the event holds now, before `guard` records it again. cudarc would not wait once its
/// other streams have been dropped, though their work may still be running.
fn wait_for_event_of(guard: &SyncOnDrop<'_>) {
    if let SyncOnDrop::Record(Some((event, stream))) = guard {
        stream.context().record_err(stream.wait(event));
    }
}

impl<T> Drop for Loan<'_, T> {
    fn drop(&mut self) {
        self.catch_up();
        wait_for_event_of(&self.slice.device_ptr_mut(self.stream).1);
        // SAFETY: the field is not used again.
        unsafe { ManuallyDrop::take(&mut self.slice) }.leak();
    }
}

macro_rules! readable {
    ($($lent:ident)*) => {$(
        impl<T> DeviceSlice<T> for $lent<'_, T> {
            fn len(&self) -> usize {
                self.0.slice.len()
            }

            fn stream(&self) -> &Arc<CudaStream> {
                self.0.stream
            }
        }

        impl<T> DevicePtr<T> for $lent<'_, T> {
            fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>) {
                let pointer = self.0.catch_up();
                match *stream == **self.0.stream {
                    true => (pointer, SyncOnDrop::Sync(None)),
                    false => (pointer, self.0.hand_to(stream)),
                }
            }
        }

        // SAFETY: cudarc pushes the argument, as it does for any slice.
        unsafe impl<'a, 'b: 'a, T> PushKernelArg<&'b $lent<'_, T>> for LaunchArgs<'a> {
            fn arg(&mut self, lent: &'b $lent<'_, T>) -> &mut Self {
                lent.0.catch_up();
                self.arg(&*lent.0.slice)
            }
        }
    )*};
}

readable!(Lent LentMut);

impl<T> DevicePtrMut<T> for LentMut<'_, T> {
    fn device_ptr_mut<'a>(&'a mut self, stream: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>) {
        let pointer = self.0.catch_up();
        match *stream == **self.0.stream {
            true => self.0.slice.device_ptr_mut(self.0.stream),
            false => (pointer, self.0.hand_to(stream)),
        }
    }
}

// SAFETY: cudarc pushes the argument, as it does for any slice.
unsafe impl<'a, 'b: 'a, T> PushKernelArg<&'b mut LentMut<'_, T>> for LaunchArgs<'a> {
    fn arg(&mut self, lent: &'b mut LentMut<'_, T>) -> &mut Self {
        lent.0.catch_up();
        self.arg(&mut *lent.0.slice)
    }
}
