//! Opens vendors' libraries at run time.

use std::error::Error as _;
use std::ffi::{CStr, c_char, c_int};
use std::path::Path;

use libloading::Library;

/// Opens a vendor's library, which stays loaded: they leave threads and exit handlers behind.
/// A bare file name is looked for on the system's search path. An error is the loader's reason.
///
/// # Safety
/// The file is a vendor's library, or one that the user gave for it. Its initialisers run.
pub unsafe fn load_library(path: &Path) -> Result<&'static Library, String> {
    // SAFETY: the caller's promise.
    match unsafe { Library::new(path.as_os_str()) } {
        Ok(library) => Ok(Box::leak(Box::new(library))),
        Err(error) => Err(error.source().unwrap_or(&error).to_string()),
    }
}

/// A library's function. An error says which is missing.
///
/// # Safety
/// `F` is the function's pointer type.
pub unsafe fn symbol<F: Copy>(library: &'static Library, name: &str) -> Result<F, String> {
    // SAFETY: the caller's promise; and the library is never unloaded.
    let found = unsafe { library.get::<F>(name) };
    found.map(|f| *f).map_err(|_| format!("it has no `{name}`"))
}

/// The name that a library gave for an error's `code`, or else the number.
///
/// # Safety
/// `name` is null, or a string that ends in a NUL.
pub unsafe fn error_name(name: *const c_char, code: c_int) -> String {
    if name.is_null() {
        return format!("error {code}");
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(name) }
        .to_string_lossy()
        .into_owned()
}
