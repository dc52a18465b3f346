//! The runtime's calls.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};

use libloading::Library;
use wavelaunch_backend::{Error, Result};
use wavelaunch_driver::{
    Address, Api, Attribute, Handle, Place, Status, common_calls, error_name, symbol,
};

use crate::declarations::Foreign;
use crate::library::{self, unavailable};
use crate::numbers::ATTRIBUTES;

/// Several times the size of any release's `hipDeviceProp_t`, and aligned for it.
#[repr(align(16))]
struct Properties([u8; 8192]);

/// Declares the table of functions, and implements [`Api`] with it. A `common` or `forwarded` method
/// passes its arguments on as they are. The `own` functions are for the methods that are written out.
macro_rules! calls {
    (
        common { $($method:ident($($name:ident: $ty:ty),*) = $cuda:ident, $function:ident;)* }
        forwarded { $($forwarded:tt)* }
        $($more:tt)*
    ) => {
        calls!(forwarded { $($forwarded)* $($method($($name: $ty),*) = $function;)* } $($more)*);
    };
    (
        forwarded { $($method:ident($($name:ident: $ty:ty),*) = $function:ident;)* }
        own { $($own:ident($($own_ty:ty),*) -> $result:ty = $own_function:literal;)* }
        $($item:item)*
    ) => {
        /// AMD's runtime, initialised, and with every call that we make.
        pub(crate) struct Hip {
            $($own: unsafe extern "C" fn($($own_ty),*) -> $result,)*
            $($method: unsafe extern "C" fn($($ty),*) -> Status,)*
        }

        impl Hip {
            /// # Safety
            /// `library` is HIP's runtime.
            unsafe fn find(library: &'static Library) -> std::result::Result<Self, String> {
                // SAFETY: the types are those in `hip_runtime_api.h`.
                unsafe {
                    Ok(Self {
                        $($own: symbol(library, $own_function)?,)*
                        $($method: symbol(library, stringify!($function))?,)*
                    })
                }
            }
        }

        /// Each function's name, and the sizes of its result and arguments as we declare them.
        /// A pointer that the callee writes through is `*` and the size of what it points at.
        pub fn signatures() -> Vec<(&'static str, String)> {
            vec![
                $(($own_function, [<$result>::describe(), $(<$own_ty>::describe()),*].join(" ")),)*
                $((stringify!($function), [Status::describe(), $(<$ty>::describe()),*].join(" ")),)*
            ]
        }

        impl Api for Hip {
            $($item)*

            $(unsafe fn $method(&self, $($name: $ty),*) -> Status {
                // SAFETY: the method has the function's contract.
                unsafe { (self.$method)($($name),*) }
            })*
        }
    };
}

common_calls!(calls {
    forwarded {
        suggested_threads(groups: *mut c_int, threads: *mut c_int, function: Handle, shared: usize,
                          limit: c_int) = hipModuleOccupancyMaxPotentialBlockSize;
    }

    own {
        init(c_uint) -> Status = "hipInit";
        runtime_version(*mut c_int) -> Status = "hipRuntimeGetVersion";
        error_name(Status) -> *const c_char = "hipGetErrorName";
        device_attribute(*mut c_int, c_int, c_int) -> Status = "hipDeviceGetAttribute";
        device_properties(*mut c_void, c_int) -> Status = "hipGetDeviceProperties";
        set_device(c_int) -> Status = "hipSetDevice";
        enable_peer(c_int, c_uint) -> Status = "hipDeviceEnablePeerAccess";
        copy_between(Address, c_int, Address, c_int, usize, Handle) -> Status = "hipMemcpyPeerAsync";
    }

    fn backend(&self) -> &'static str {
        "hip"
    }

    fn version(&self) -> String {
        let mut version = 0;
        // SAFETY: the call only writes the version.
        let _ = unsafe { (self.runtime_version)(&mut version) };
        let (major, minor, patch) = (version / 10_000_000, version / 100_000 % 100, version % 100_000);
        format!("HIP {major}.{minor}.{patch}")
    }

    fn max_grid_threads(&self) -> u64 {
        u32::MAX.into()
    }

    /// HIP leaves it undefined which of two outstanding records an event stands for.
    fn reuses_events(&self) -> bool {
        false
    }

    fn describe(&self, status: Status) -> String {
        // SAFETY: the call takes any code, and gives a static string or null.
        unsafe { error_name((self.error_name)(status), status.0) }
    }

    fn architecture(&self, device: c_int) -> Result<String> {
        let mut properties = Properties([0; _]);
        // SAFETY: there is room for the struct.
        let status = unsafe { (self.device_properties)((&raw mut properties).cast(), device) };
        <dyn Api>::check(self, status, "describe a device")?;
        architecture_in(&properties.0).ok_or_else(|| unavailable("HIP names no AMD architecture"))
    }

    fn attribute(&self, value: &mut c_int, attribute: Attribute, device: c_int) -> Status {
        match ATTRIBUTES.iter().find(|entry| entry.0 == attribute) {
            // SAFETY: the call only writes the value.
            Some(entry) => unsafe { (self.device_attribute)(value, entry.2, device) },
            None => Status::NOT_SUPPORTED,
        }
    }

    fn retain(&self, _: &mut Handle, _: c_int) -> Status {
        // HIP opens a device when it is first used, and knows it by its number.
        Status::SUCCESS
    }

    unsafe fn bind(&self, _: Handle, device: c_int) -> Status {
        // SAFETY: the call takes any number.
        unsafe { (self.set_device)(device) }
    }

    unsafe fn enable_peer(&self, _: Handle, device: c_int) -> Status {
        // SAFETY: the call takes any number, and flags, which must be 0.
        unsafe { (self.enable_peer)(device, 0) }
    }

    unsafe fn copy_between(&self, to: Place, from: Place, size: usize, stream: Handle) -> Status {
        // SAFETY: the method has the function's contract.
        unsafe { (self.copy_between)(to.address, to.device, from.address, from.device, size, stream) }
    }

    unsafe fn allow_shared(&self, _: Handle, _: c_int) -> Status {
        // All that a group can have comes without asking.
        Status::SUCCESS
    }
});

impl Hip {
    /// Opens the runtime, or says why it cannot be used.
    pub fn load() -> Result<Self> {
        let library = library::open("libamdhip64")?;
        // SAFETY: that is HIP's runtime.
        let hip = unsafe { Self::find(library) }
            .map_err(|reason| unavailable(&format!("HIP's runtime is too old: {reason}")))?;
        // SAFETY: the call takes flags, which must be 0.
        match unsafe { (hip.init)(0) } {
            Status::SUCCESS => Ok(hip),
            status => Err(Error::Unavailable(format!(
                "HIP finds no GPU ({}); it needs an AMD GPU, the amdgpu driver, and access to /dev/kfd",
                hip.describe(status),
            ))),
        }
    }
}

/// The architecture in a `hipDeviceProp_t`, such as `gfx90a:sramecc+:xnack-`. No attribute gives
/// it, and its offset changes between releases. But it is the first text after the device's name.
fn architecture_in(properties: &[u8]) -> Option<String> {
    const NAME_SIZE: usize = 256;
    let fields = properties.get(NAME_SIZE..)?;
    let start = (fields.windows(4)).position(|w| w.starts_with(b"gfx") && w[3].is_ascii_digit())?;
    let text = CStr::from_bytes_until_nul(&fields[start..]).ok()?;
    Some(text.to_str().ok()?.to_owned())
}

#[cfg(test)]
mod tests {
    use super::architecture_in;

    #[test]
    fn the_architecture_is_found_wherever_a_release_puts_it() {
        for offset in [396, 1160] {
            let mut properties = [0; 2048];
            properties[..11].copy_from_slice(b"AMD gfx1030");
            properties[256..offset].fill(0xff);
            properties[offset..][..13].copy_from_slice(b"gfx90a:xnack-");
            assert_eq!(
                architecture_in(&properties).as_deref(),
                Some("gfx90a:xnack-")
            );
        }
        assert_eq!(architecture_in(&[0; 2048]), None);
    }
}
