//! Queues on streams that other code made.

use std::ffi::c_void;

use wavelaunch_backend::{Error, Result};
use wavelaunch_driver::{Gpu, GpuQueue, Handle};

use crate::api::Cuda;

/// `CU_STREAM_PER_THREAD`.
const PER_THREAD: usize = 2;

/// A queue on a stream of the GPU's primary context.
///
/// # Safety
/// The GPU is CUDA's, and the stream outlives the queue and its buffers.
pub unsafe fn queue_on(gpu: &Gpu, stream: *mut c_void) -> Result<GpuQueue> {
    if stream.addr() == PER_THREAD {
        return Err(Error::Unsupported(
            "the per-thread default stream is another stream on each thread, and a device may be \
             used from any; create a stream"
                .to_owned(),
        ));
    }
    let (cuda, stream) = (Cuda::load()?, Handle(stream));
    // SAFETY: the stream is alive. The queue has made the primary context current, and is dropped
    // unused if the stream is not of that.
    unsafe {
        let queue = gpu.queue_on(stream)?;
        if cuda.is_current(stream) {
            return Ok(queue);
        }
    }
    Err(Error::Unsupported(
        "the stream is not of that GPU's primary context; check the number, and get the context \
         from `cuDevicePrimaryCtxRetain` rather than `cuCtxCreate`"
            .to_owned(),
    ))
}
