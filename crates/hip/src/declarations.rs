//! Describes our foreign declarations by size, so that a test can hold them to AMD's headers.

use std::ffi::{c_char, c_int, c_uint, c_void};

use wavelaunch_driver::{Address, Handle, Status};

/// A type that crosses to C.
pub(crate) trait Foreign: Sized {
    /// Its size; or `*` and the size of what it points at, if the callee writes there.
    fn describe() -> String {
        size_of::<Self>().to_string()
    }
}

macro_rules! foreign {
    (values: $($value:ty),*; outputs: $($output:ty),*;) => {
        $(impl Foreign for $value {})*
        $(impl Foreign for *mut $output {
            fn describe() -> String {
                format!("*{}", size_of::<$output>())
            }
        })*
    };
}

foreign! {
    values: u8, c_int, c_uint, usize, Address, Handle, Status,
        *mut c_void, *const c_void, *const c_char;
    outputs: c_char, c_int, f32, usize, Address, Handle, *mut c_void;
}
