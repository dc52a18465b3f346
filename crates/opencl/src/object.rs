//! The driver's objects and error codes.

use std::ffi::c_void;

use opencl3::error_codes::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, error_text};
use opencl3::types::cl_int;
use wavelaunch_backend::Error;

/// What one of the driver's calls gives: a value, or an error's code.
pub(crate) type ClResult<T> = Result<T, cl_int>;

type Release = unsafe fn(*mut c_void) -> ClResult<()>;

/// Our reference to one of the driver's objects. Queued work holds its own.
pub(crate) struct Object {
    pub raw: *mut c_void,
    release: Release,
}

// SAFETY: every call is thread-safe from OpenCL 1.1 on, but for setting a kernel's arguments, which
// we do under a lock.
unsafe impl Send for Object {}
// SAFETY: as above.
unsafe impl Sync for Object {}

impl Object {
    /// # Safety
    /// We hold a reference to `raw`, and `release` is the call that gives it up.
    pub unsafe fn new(raw: *mut c_void, release: Release) -> Self {
        Self { raw, release }
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: the promise made to `new`. A failure leaves nothing to be done.
        let _ = unsafe { (self.release)(self.raw) };
    }
}

/// Makes an error of a call's code. `task` goes after "could not".
pub(crate) fn failed(task: &'static str) -> impl Fn(cl_int) -> Error {
    move |code| {
        let text = format!("OpenCL could not {task}: {} ({code})", error_text(code));
        match code {
            CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY => Error::OutOfMemory(text),
            _ => Error::Driver(text),
        }
    }
}
