//! What the tests' stand-ins for a driver share.

mod compiler;
pub mod facts;

use wavelaunch_driver::Status;

pub use compiler::NoCompiler;

/// # Safety
/// `place` can be written.
pub unsafe fn answer<T>(place: *mut T, value: T) -> Status {
    // SAFETY: the caller's promise.
    unsafe { place.write(value) };
    Status::SUCCESS
}

/// Calls that do nothing but succeed, and for some, be noted.
macro_rules! succeed {
    ($($method:ident($($ty:ty),*) $($noted:literal)?;)*) => {
        $(unsafe fn $method(&self, $(_: $ty),*) -> Status {
            $(drop(self.note($noted));)?
            Status::SUCCESS
        })*
    };
}
pub(crate) use succeed;

/// The methods that describe a driver with one device.
macro_rules! one_device {
    () => {
        crate::stand_in::facts::facts!();

        unsafe fn device_count(&self, count: *mut c_int) -> Status {
            // SAFETY: the call's contract.
            unsafe { answer(count, 1) }
        }
    };
}
pub(crate) use one_device;
