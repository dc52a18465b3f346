//! Devices on cudarc's streams.

use std::sync::Arc;

use cudarc::driver::sys::CUstreamCaptureStatus;
use cudarc::driver::{CudaStream, DriverError};

use crate::host::interop::cuda;
use crate::{Device, Error, ErrorKind, Result};

/// A device that queues all its work on `stream`, which it and its arrays keep alive. Make it once
/// and clone it: each call gives another device, and a launch cannot mix the arrays of two.
///
/// It is an error if the stream is not of a primary context, which `CudaContext::new` gives, or is the
/// per-thread default stream. Do not capture the stream into a graph while the device is used.
pub fn device(stream: &Arc<CudaStream>) -> Result<Device> {
    // The handle does not show this, since that of any context's default stream is null.
    if !stream.context().is_primary() {
        let text = "the stream is not of a GPU's primary context; get one from `CudaContext::new`";
        return Err(Error::new(ErrorKind::Unsupported, text));
    }
    check(stream)?;
    // SAFETY: the queue keeps the stream from the next line on, and it is not being captured.
    let device = unsafe { cuda::device(stream.context().ordinal(), stream.cu_stream().cast()) }?;
    cuda::queue(&device)?.set_owner(Box::new(stream.clone()));
    Ok(device)
}

/// The stream that [`device`] was given.
///
/// A stream of our own is not wrapped in a `CudaStream`, as a clone of that could outlive it.
pub(super) fn stream_of(device: &Device) -> Result<&Arc<CudaStream>> {
    let owner = cuda::queue(device).ok().and_then(|queue| queue.owner());
    let stream: &Arc<CudaStream> = owner.and_then(|owner| owner.downcast_ref()).ok_or_else(
        || {
            Error::invalid(format!(
                "this needs a device on a stream of cudarc's, but {device} was opened another way; \
             make it with `cudarc_19::device(&stream)`"
            ))
        },
    )?;
    check(stream).map(|()| stream)
}

/// Refuses a stream that is being captured. As any call of cudarc's, it also gives an error that
/// cudarc had put off.
fn check(stream: &CudaStream) -> Result<()> {
    match stream.capture_status().map_err(failed)? {
        CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE => Ok(()),
        _ => Err(Error::new(
            ErrorKind::Unsupported,
            "the stream is being captured into a graph, which is not supported; end the capture first",
        )),
    }
}

pub(super) fn failed(error: DriverError) -> Error {
    Error::new(ErrorKind::Driver, format!("cudarc failed: {error}"))
}
