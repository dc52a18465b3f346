//! Users' own CUDA and HIP.

use std::ffi::c_void;

use smallvec::SmallVec;
use wavelaunch_backend::{
    Error, Language, Module, Operand, Result, SourceCompiler, SourceDispatch, Unit,
};
use wavelaunch_codegen::c::Dialect;

use crate::queue::{address, ours};
use crate::{Address, Gpu, GpuQueue};

impl SourceCompiler for Gpu {
    fn language(&self) -> Language {
        match self.toolchain.dialect() {
            Dialect::Hip => Language::Hip,
            _ => Language::Cuda,
        }
    }

    /// The entry point's mangled name comes first, up to a NUL.
    fn compile_unit(&self, unit: &Unit<'_>) -> Result<Vec<u8>> {
        let options: Vec<&str> = unit.options.iter().map(String::as_str).collect();
        let (compiled, name) = (self.toolchain).compile_entry(unit.source, unit.entry, &options)?;
        Ok([name.as_bytes(), &[0], &compiled.binary].concat())
    }

    unsafe fn load_unit(&self, unit: &Unit<'_>, binary: &[u8]) -> Result<Box<dyn Module>> {
        let end = binary.iter().position(|&byte| byte == 0);
        let end = end.ok_or_else(|| Error::Driver("the compiled code is cut short".into()))?;
        let name = String::from_utf8_lossy(&binary[..end]);
        // SAFETY: the caller got `binary` from `compile_unit`.
        let function = unsafe { self.function(&binary[end + 1..], &name, unit.shared)? };
        for (symbol, bytes) in unit.constants {
            function.set_constant(symbol, bytes, &self.queue()?)?;
        }
        Ok(Box::new(function))
    }
}

impl GpuQueue {
    /// # Safety
    /// As for [`Queue::dispatch_source`](wavelaunch_backend::Queue::dispatch_source).
    pub(crate) unsafe fn launch_source(&self, dispatch: &SourceDispatch<'_>) -> Result<()> {
        let mut addresses = SmallVec::<[Address; 16]>::new();
        for operand in dispatch.operands {
            addresses.push(match *operand {
                Operand::Array { buffer, offset, .. } => address(buffer, offset)?,
                Operand::Value(_) => 0,
            });
        }
        let mut arguments = SmallVec::<[*mut c_void; 16]>::new();
        for (operand, address) in dispatch.operands.iter().zip(&addresses) {
            arguments.push(match operand {
                Operand::Array { .. } => std::ptr::from_ref(address).cast_mut().cast(),
                Operand::Value(bytes) => bytes.as_ptr().cast_mut().cast(),
            });
        }
        let function = ours(dispatch.module)?;
        // SAFETY: the caller vouches for the kernel. The driver only reads through these pointers.
        unsafe { self.launch(function, dispatch.groups, dispatch.threads, &mut arguments) }
    }
}
