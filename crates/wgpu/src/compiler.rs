//! Writes WGSL, and makes modules of it.

use wavelaunch_backend::{Compiler, Error, Language, Module, Result, SourceCompiler, Unit};
use wavelaunch_codegen::wgsl::{self, Lacks};
use wavelaunch_ir::Program;

use crate::device::Adapter;
use crate::module::WgpuModule;
use crate::source::SourceModule;

impl Compiler for Adapter {
    fn write(&self, program: &Program) -> Result<String> {
        crate::sizes::check(program, &self.facts)?;
        wgsl::write(program, &self.facts.target).map_err(|Lacks(what)| {
            Error::Unsupported(format!(
                "it needs {what}, which {} lacks through wgpu; use a 32-bit type, or another \
                 backend",
                self.facts.info.name
            ))
        })
    }

    /// wgpu gives out no compiled code. Drivers keep their own caches of it.
    fn compile(&self, _: &Program, source: &str) -> Result<Vec<u8>> {
        Ok(source.as_bytes().to_vec())
    }

    unsafe fn load(&self, program: &Program, binary: &[u8]) -> Result<Box<dyn Module>> {
        let source = String::from_utf8_lossy(binary).into_owned();
        // SAFETY: the caller promises that this is the writer's source for `program`.
        let module = unsafe { WgpuModule::new(self.context()?, program, source) };
        Ok(Box::new(module?))
    }

    fn compiles_each_group_size(&self) -> bool {
        true
    }
}

impl SourceCompiler for Adapter {
    fn language(&self) -> Language {
        Language::Wgsl
    }

    /// wgpu gives out no compiled code, so all the work is in loading.
    fn compile_unit(&self, _: &Unit<'_>) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    unsafe fn load_unit(&self, unit: &Unit<'_>, _: &[u8]) -> Result<Box<dyn Module>> {
        Ok(Box::new(SourceModule::new(self.context()?, unit)?))
    }
}
