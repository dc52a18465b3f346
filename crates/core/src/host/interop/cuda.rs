//! Raw CUDA streams and pointers, for cudarc, the CUDA runtime, cuBLAS and the like.
//!
//! Wavelaunch uses each GPU's primary context, as they do. Work on one stream runs in order, so
//! sharing a stream needs no waiting. A fault still comes only from [`Device::sync`] or a read.
//!
//! ```
//! use wavelaunch::interop::cuda;
//! use wavelaunch::prelude::*;
//!
//! let Ok(device) = Device::open("cuda") else { return Ok(()) };
//! let array = Array::from_slice(&device, 4, &[1, 2, 3, 4])?;
//! // What another library would be given.
//! let (pointer, _stream) = (cuda::pointer(&array)?, cuda::stream(&device)?);
//!
//! // SAFETY: the array outlives the view, and nothing writes it.
//! let square = unsafe { cuda::view::<i32, 2>(&device, pointer, [2, 2]) }?;
//! assert_eq!(square.slice((.., 1..)).to_vec()?, [2, 4]);
//! # Ok::<(), wavelaunch::Error>(())
//! ```

use std::any::Any;
use std::ffi::c_void;

use wavelaunch_cuda::{Allocation, Gpu, GpuQueue};

use super::sharing::{borrowed, lent, other_backend};
use crate::host::array::Storage;
use crate::host::backends::BACKENDS;
use crate::{Array, ArrayRef, Device, Element, Error, ErrorKind, IntoShape, Result, View, ViewMut};

/// A device that queues all its work on `stream`, a `CUstream` or `cudaStream_t` of the GPU that
/// CUDA numbers `ordinal`. Null is the legacy default stream. It is an error if the stream is not
/// of that GPU's primary context, or is the per-thread default stream.
///
/// # Safety
/// The stream is valid until the device, its clones, its arrays and their `Pending` reads have all been
/// dropped. It is not being captured into a graph while they are used.
pub unsafe fn device(ordinal: usize, stream: *mut c_void) -> Result<Device> {
    let open = || {
        let found = BACKENDS[0].hardware().map_err(Error::backend)?;
        for (index, hardware) in found.iter().enumerate() {
            let gpu = (&**hardware as &dyn Any).downcast_ref::<Gpu>();
            if let Some(gpu) = gpu.filter(|gpu| gpu.ordinal() == ordinal) {
                // SAFETY: the caller's promise.
                let queue = unsafe { wavelaunch_cuda::queue_on(gpu, stream) };
                let queue = Box::new(queue.map_err(Error::backend)?);
                return Ok(Device::with_queue(hardware, index, queue));
            }
        }
        let text = "there is no such GPU; `wavelaunch devices` lists those that can be used";
        Err(Error::new(ErrorKind::Unavailable, text))
    };
    open().map_err(|error| error.about(format_args!("cannot use a stream of CUDA's GPU {ordinal}")))
}

/// The `CUstream` that a CUDA device queues its work on. It is valid for as long as the device is.
///
/// From now on each launch is on the stream when it returns, so the device sends no loop as a graph.
pub fn stream(device: &Device) -> Result<*mut c_void> {
    let lent = queue(device)?.lend();
    Ok(lent.map_err(|error| device.failed(error))?.0)
}

/// The `CUdeviceptr` of an array's first element. It is an error for a view with gaps, or with its
/// axes in another order.
///
/// Use it on the device's [`stream`], or after a [`Device::sync`], and only while the array lives.
/// Write through it only when you could borrow the array mutably, and write only valid elements.
/// Launches that use the array are no longer held for a graph.
/// For another process to open it, make the array with [`shareable_zeros`].
pub fn pointer<T, const N: usize>(array: &ArrayRef<T, N>) -> Result<u64> {
    queue(array.device())?;
    let (buffer, offset) = lent(array)?;
    let memory = (buffer as &dyn Any).downcast_ref::<Allocation>();
    let memory = memory.ok_or_else(|| other_backend(array.device(), "cuda"))?;
    let start = memory.lend().map_err(|error| array.device().failed(error));
    Ok(start? + offset)
}

/// As [`Array::zeros`], in memory that other processes can open, as a CUDA-aware MPI does with a
/// [`pointer()`]. Other arrays come from a pool, which `cuIpcGetMemHandle` refuses. Dropping this one
/// waits for the device, so make it once and keep it.
pub fn shareable_zeros<T: Element, const N: usize>(
    device: &Device,
    shape: impl IntoShape<N>,
) -> Result<Array<T, N>> {
    let queue = queue(device)?;
    Array::zeros_in(device, shape.extents(), |bytes| {
        Ok(Box::new(queue.allocate_unpooled(bytes)?))
    })
}

/// The memory at `pointer`, as a row-major array. It is an error if that is null or misaligned.
///
/// # Safety
/// The device can address that many valid elements there, and nothing writes them, from now until
/// the view has been dropped and the work queued on it has run. Work on the device's own stream
/// counts as coming before or after.
pub unsafe fn view<'a, T: Element, const N: usize>(
    device: &Device,
    pointer: u64,
    shape: impl IntoShape<N>,
) -> Result<View<'a, T, N>> {
    // SAFETY: the caller's promise.
    unsafe { storage::<T, N>(device, pointer, shape.extents()) }.map(View::of)
}

/// As [`view`], for writing.
///
/// # Safety
/// As for [`view`], and nothing else reads the elements either. An atomic on an 8- or 16-bit element
/// rewrites the aligned 4 bytes around it, unchanged, so the device must be able to write those too.
pub unsafe fn view_mut<'a, T: Element, const N: usize>(
    device: &Device,
    pointer: u64,
    shape: impl IntoShape<N>,
) -> Result<ViewMut<'a, T, N>> {
    // SAFETY: the caller's promise.
    unsafe { storage::<T, N>(device, pointer, shape.extents()) }.map(ViewMut::of)
}

pub(crate) fn queue(device: &Device) -> Result<&GpuQueue> {
    let queue = (device.queue() as &dyn Any).downcast_ref();
    // HIP's queues have the same type.
    (queue.filter(|_| device.info().backend == "cuda")).ok_or_else(|| other_backend(device, "cuda"))
}

/// # Safety
/// As for [`view`].
unsafe fn storage<T: Element, const N: usize>(
    device: &Device,
    pointer: u64,
    shape: [usize; N],
) -> Result<Storage> {
    let (queue, align) = (queue(device)?, align_of::<T>() as u64);
    if !shape.contains(&0) && (pointer == 0 || !pointer.is_multiple_of(align)) {
        return Err(Error::invalid(format!(
            "a pointer to `{}` must be a multiple of {align} and not null, but is {pointer:#x}",
            std::any::type_name::<T>()
        )));
    }
    borrowed::<T, N>(device, shape, |_| {
        // SAFETY: the caller's promise.
        Ok(Box::new(unsafe { queue.borrow(pointer) }))
    })
}
