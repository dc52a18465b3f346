//! Turns a variant of a kernel into code that is ready to run, through the disk cache.

use std::hash::Hash;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use smallvec::SmallVec;
use wavelaunch_backend::{self as backend, Compiler, Engine, Hardware, Info, Module, Usage, lock};
use wavelaunch_ir::passes::{self, Variant};
use wavelaunch_ir::{Kernel, Program};

use crate::cache::{Key, Kind};
use crate::compile_times::Compiles;
use crate::signature::Signature;
use crate::{Error, Result, Settings, exit};

/// Loads the code that is cached for `subject`, or else compiles, loads and caches it. So `load` is
/// only given bytes that `compile` made for an equal subject, with this driver: the entry's checksum
/// ties them to its key.
pub(crate) fn load_or_compile(
    settings: &Settings,
    info: &Info,
    (name, subject): (&str, &impl Hash),
    compile: impl FnOnce() -> backend::Result<Vec<u8>>,
    load: impl Fn(&[u8]) -> backend::Result<Box<dyn Module>>,
) -> backend::Result<Box<dyn Module>> {
    let began = Instant::now();
    let entry = (settings.cache.as_ref()).map(|cache| (cache, Key::new(Kind::Code, info, subject)));
    let (module, verb) = match entry.and_then(|(cache, key)| load(&cache.load(&key)?).ok()) {
        Some(module) => (module, "loaded"),
        None => {
            let binary = compile()?;
            let module = load(&binary)?;
            entry.inspect(|(cache, key)| cache.store(key, name, info, &binary));
            (module, "compiled")
        }
    };
    exit::add_handler();
    let took = began.elapsed();
    Compiles::note(info, took);
    settings.log(name, || {
        format!("{verb} `{name}` for {} in {took:.1?}", info.name)
    });
    Ok(module)
}

pub(crate) fn no_source() -> Error {
    let text = "the CPU runs a kernel's own Rust, so there is no generated source";
    backend::Error::Unsupported(text.into()).into()
}

/// A kernel, and the hardware that it is compiled for.
pub(crate) struct Target {
    pub kernel: Arc<Kernel>,
    pub hardware: Arc<dyn Hardware>,
    pub settings: Settings,
}

impl Target {
    /// The program of a variant, and its source text.
    pub fn write(&self, variant: &Variant) -> Result<(Program, String)> {
        let compiler = self.compiler()?;
        let program = passes::compile(&self.kernel, variant)?;
        let info = self.hardware.info();
        let params = u64::from(program.params_size) + 8 * program.buffers.len() as u64;
        if params > info.limits.max_params.into() {
            return Err(Error::Backend(backend::Error::Unsupported(format!(
                "its arguments take {params} bytes, more than the {} that {} allows; \
                 pass large values in an array, or merge arrays",
                info.limits.max_params, info.name
            ))));
        }
        let source = compiler.write(&program)?;
        Ok((program, source))
    }

    fn compiler(&self) -> Result<&dyn Compiler> {
        match self.hardware.engine() {
            Engine::Compiled(compiler) => Ok(compiler),
            Engine::Native(_) => Err(no_source()),
        }
    }

    pub fn compile(&self, variant: &Variant) -> Result<Compiled> {
        let (program, source) = self.write(variant)?;
        let compiler = self.compiler()?;
        let module = load_or_compile(
            &self.settings,
            self.hardware.info(),
            (&self.kernel.name, &(&program, &source)),
            || compiler.compile(&program, &source),
            // SAFETY: it was compiled from this program.
            |binary| unsafe { compiler.load(&program, binary) },
        )?;
        let mut compiled = Compiled {
            usage: module.usage(),
            module,
            variant: Arc::new(variant.clone()),
            signature: Signature::of(&self.kernel, &program),
            shared_bytes: program.shared_bytes(),
            has_room: true,
            resident: Mutex::default(),
        };
        if variant.schedule.cooperates() {
            compiled.has_room = compiled.resident_groups(variant.schedule.threads() as u32)? > 0;
        }
        Ok(compiled)
    }
}

/// A variant that is ready to run.
pub(crate) struct Compiled {
    pub module: Box<dyn Module>,
    pub variant: Arc<Variant>,
    pub signature: Signature,
    pub usage: Usage,
    pub shared_bytes: u64,
    /// False if its schedule fixes a group that no multiprocessor can hold.
    has_room: bool,
    /// The occupancy query's answers so far.
    resident: Mutex<SmallVec<[(u32, u32); 8]>>,
}

impl Compiled {
    pub fn takes(&self, threads: [u32; 3]) -> bool {
        self.has_room && threads.into_iter().fold(1, u32::saturating_mul) <= self.usage.max_threads
    }

    /// How many groups of `threads` a multiprocessor holds. The driver is asked once for each size.
    pub fn resident_groups(&self, threads: u32) -> Result<u32> {
        if threads > self.usage.max_threads {
            return Ok(0);
        }
        let mut answers = lock(&self.resident);
        if let Some(&(_, groups)) = answers.iter().find(|answer| answer.0 == threads) {
            return Ok(groups);
        }
        let groups = self.module.resident_groups(threads)?;
        answers.push((threads, groups));
        Ok(groups)
    }
}
