//! An adapter as [`Hardware`].

use std::sync::Arc;

use once_cell::sync::OnceCell;
use wavelaunch_backend::{
    self as backend, Compiler, Engine, Error, Hardware, Info, Language, Result, SourceCompiler,
    Unit,
};
use wavelaunch_codegen::wgsl::{self, Lacks};
use wavelaunch_ir::{BufferSource, Program};

use crate::context::Context;
use crate::facts::{Facts, Features};
use crate::module::Module;
use crate::queue::Queue;
use crate::source::SourceModule;

pub(crate) struct Adapter {
    /// `None` if the device came open.
    raw: Option<wgpu::Adapter>,
    facts: Arc<Facts>,
    context: OnceCell<Arc<Context>>,
}

impl Adapter {
    pub(crate) fn new(raw: wgpu::Adapter, features: Features) -> Self {
        Self {
            facts: Arc::new(Facts::of(&raw, features)),
            raw: Some(raw),
            context: OnceCell::new(),
        }
    }

    pub(crate) fn opened(context: Context) -> Self {
        Self {
            raw: None,
            facts: context.facts.clone(),
            context: OnceCell::with_value(Arc::new(context)),
        }
    }

    fn context(&self) -> Result<Arc<Context>> {
        let open = || {
            let raw = self.raw.as_ref().expect("it has an adapter or a context");
            Context::open(raw, self.facts.clone()).map(Arc::new)
        };
        self.context.get_or_try_init(open).cloned()
    }

    fn check_bindings(&self, program: &Program) -> Result<()> {
        let limits = &self.facts.limits;
        let bindings = limits.max_storage_buffers_per_shader_stage.min(
            // Parameters may need one, and Metal counts all kinds of buffer together.
            (limits.max_buffers_and_acceleration_structures_per_shader_stage).saturating_sub(1),
        ) as usize;
        if program.buffers.len() <= bindings {
            return Ok(());
        }
        let sources = program.buffers.iter().map(|buffer| buffer.source);
        let own = sources.filter(|&one| one == BufferSource::Records).count();
        Err(Error::Unsupported(format!(
            "{} arrays are more than the {} that {} can bind to it through wgpu; merge arrays, \
             or split the kernel",
            program.buffers.len() - own,
            bindings.saturating_sub(own),
            self.facts.info.name,
        )))
    }
}

impl Hardware for Adapter {
    fn info(&self) -> &Info {
        &self.facts.info
    }

    fn open(&self) -> Result<Box<dyn backend::Queue>> {
        Ok(Box::new(Queue::new(self.context()?)))
    }

    fn engine(&self) -> Engine<'_> {
        Engine::Compiled(self)
    }

    fn source_compiler(&self) -> Option<&dyn SourceCompiler> {
        Some(self)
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

    unsafe fn load_unit(&self, unit: &Unit<'_>, _: &[u8]) -> Result<Box<dyn backend::Module>> {
        Ok(Box::new(SourceModule::new(self.context()?, unit)?))
    }
}

impl Compiler for Adapter {
    fn write(&self, program: &Program) -> Result<String> {
        self.check_bindings(program)?;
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

    unsafe fn load(&self, program: &Program, binary: &[u8]) -> Result<Box<dyn backend::Module>> {
        let source = String::from_utf8_lossy(binary).into_owned();
        // SAFETY: the caller promises that this is the writer's source for `program`.
        let module = unsafe { Module::new(self.context()?, program, source) };
        Ok(Box::new(module?))
    }

    fn compiles_each_group_size(&self) -> bool {
        true
    }
}
