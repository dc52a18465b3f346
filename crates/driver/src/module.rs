//! Compiled code that is loaded on a device.

use std::ffi::{CString, c_int};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use wavelaunch_backend::{Error, Module, Result, Usage};

use crate::api::{FUNCTION_LOCAL_BYTES, FUNCTION_MAX_THREADS, FUNCTION_REGISTERS, Handle, Status};
use crate::code::Code;
use crate::context::Context;
use crate::stream::Stream;

/// A module of the driver's, with one entry point.
pub struct Function {
    pub(crate) code: Arc<Code>,
    /// Whether the driver has accepted a launch of it. The first may need memory that is not there.
    pub(crate) has_run: AtomicBool,
    usage: Usage,
}

impl Function {
    /// # Safety
    /// `binary` is whole, and from the vendor's compiler.
    pub(crate) unsafe fn load(
        context: &Arc<Context>,
        binary: &[u8],
        entry: &str,
        shared: u32,
    ) -> Result<Self> {
        let name = CString::new(entry)
            .map_err(|_| Error::Compile("the entry point's name has a NUL character".into()))?;
        let api = context.bind()?;
        // Drivers read an image's headers in place, so it must be aligned.
        let mut image = vec![0u64; binary.len() / 8 + 1];
        let (mut module, mut handle) = (Handle::NULL, Handle::NULL);
        // SAFETY: `image` has room for the binary, which the caller vouches for, and for the NUL that
        // must follow PTX.
        let status = unsafe {
            (image.as_mut_ptr().cast::<u8>()).copy_from(binary.as_ptr(), binary.len());
            api.module_load(&mut module, image.as_ptr().cast())
        };
        api.check(status, "load compiled code")?;
        let mut code = Code {
            context: context.clone(),
            module,
            function: Handle::NULL,
            shared,
            _image: image,
        };
        // SAFETY: the module is loaded, and the function is used only once it has been found.
        let usage = unsafe {
            let status = api.module_function(&mut handle, module, name.as_ptr());
            api.check(status, &format!("find `{entry}` in compiled code"))?;
            if shared > 0 {
                let status = api.allow_shared(handle, shared.try_into().unwrap_or(c_int::MAX));
                api.check(status, "reserve shared memory")?;
            }
            let attribute = |which| {
                let mut value = 0;
                let status = api.function_attribute(&mut value, which, handle);
                api.check(status, "describe compiled code")
                    .map(|()| value as u32)
            };
            let (mut groups, mut threads) = (0, 0);
            let status =
                api.suggested_threads(&mut groups, &mut threads, handle, shared as usize, 0);
            Usage {
                max_threads: attribute(FUNCTION_MAX_THREADS)?,
                suggested_threads: (status == Status::SUCCESS && threads > 0)
                    .then_some(threads as u32),
                registers: attribute(FUNCTION_REGISTERS).ok(),
                spilled_bytes: attribute(FUNCTION_LOCAL_BYTES).ok(),
            }
        };
        code.function = handle;
        Ok(Self {
            code: Arc::new(code),
            has_run: AtomicBool::new(false),
            usage,
        })
    }

    /// Sets the start of one of the module's variables, before the function is first launched.
    pub(crate) fn set_constant(&self, name: &str, bytes: &[u8], stream: &Stream) -> Result<()> {
        let symbol = CString::new(name).unwrap_or_default();
        let api = self.code.context.bind()?;
        let (mut address, mut size) = (0, 0);
        // SAFETY: the module is loaded, and the call only writes those variables.
        let status = unsafe {
            api.module_global(&mut address, &mut size, self.code.module, symbol.as_ptr())
        };
        if status != Status::SUCCESS {
            return Err(Error::Compile(format!(
                "it has no `__constant__` variable `{name}` outside any namespace ({})",
                api.describe(status)
            )));
        }
        if bytes.len() > size {
            return Err(Error::Unsupported(format!(
                "{} bytes are more than the {size} that the constant `{name}` holds",
                bytes.len()
            )));
        }
        let handle = stream.ordered()?;
        // SAFETY: the variable has room, and `bytes` stays borrowed until the copy is over.
        let status = unsafe { api.upload(address, bytes.as_ptr().cast(), bytes.len(), handle) };
        stream.finish_copy(status, "copy to constant memory")
    }

    /// The driver's `CUfunction` or `hipFunction_t`.
    pub fn handle(&self) -> Handle {
        self.code.function
    }
}

impl Module for Function {
    fn usage(&self) -> Usage {
        self.usage
    }

    fn resident_groups(&self, threads: u32) -> Result<u32> {
        if threads == 0 || threads > self.usage.max_threads {
            return Ok(0);
        }
        let api = self.code.context.bind()?;
        let (mut groups, shared) = (0, self.code.shared as usize);
        // SAFETY: the function's module is loaded.
        let status = unsafe {
            api.resident_groups(&mut groups, self.code.function, threads as c_int, shared)
        };
        api.check(status, "work out occupancy")?;
        // HIP can answer 0 for a group that its compiler has made room for. Only dynamic shared
        // memory can keep such a group from running.
        Ok(groups.max((shared == 0).into()) as u32)
    }
}
