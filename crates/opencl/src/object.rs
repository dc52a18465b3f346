//! The driver's objects and error codes.

use std::ffi::c_void;

use opencl3::error_codes::{
    CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES, error_text,
};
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

/// Makes an error of the code of a call that creates a buffer, or is the first to use it. There,
/// `CL_OUT_OF_RESOURCES` is one more way to say that the device is full.
pub(crate) fn not_allocated(code: cl_int) -> Error {
    match failed("allocate memory")(code) {
        Error::Driver(text) if code == CL_OUT_OF_RESOURCES => Error::OutOfMemory(text),
        error => error,
    }
}

#[cfg(test)]
mod tests {
    use opencl3::error_codes::CL_INVALID_CONTEXT;

    use super::*;

    #[test]
    fn a_lack_of_resources_is_one_of_memory_only_for_a_new_buffer() {
        let is_full = |error| matches!(error, Error::OutOfMemory(_));
        assert!(is_full(not_allocated(CL_OUT_OF_RESOURCES)));
        assert!(is_full(not_allocated(CL_MEM_OBJECT_ALLOCATION_FAILURE)));
        assert!(!is_full(not_allocated(CL_INVALID_CONTEXT)));
        assert!(!is_full(failed("launch a kernel")(CL_OUT_OF_RESOURCES)));
    }
}
