//! A real device behind a [`Script`]. A call that fails does not reach the driver.
//!
//! Its limits are small, so that a few items are enough to be merged, refined and split. Its clock
//! is scripted, so that a scenario makes much the same calls each time.

use std::any::Any;
use std::collections::BTreeMap;
use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use wavelaunch_backend::{
    Buffer, Compiler, Dispatch, Engine, Event, Hardware, Info, Language, Limits, Module, Operand,
    Queue, Result, SourceCompiler, SourceDispatch, Unit, Usage,
};
use wavelaunch_ir::Program;

use crate::script::{Call, Counted, Object, Script, Trouble};

/// What the real device has compiled, by source. A binary here is just its source.
static MODULES: Mutex<BTreeMap<Vec<u8>, Arc<dyn Module>>> = Mutex::new(BTreeMap::new());

/// Hardware whose kernels, plans and script are its own.
pub struct Flaky {
    real: Arc<dyn Hardware>,
    info: Info,
    script: Script,
}

impl Flaky {
    pub fn new(real: Arc<dyn Hardware>, script: Script) -> Self {
        let mut info = real.info().clone();
        info.limits = Limits {
            multiprocessors: 1,
            resident_threads: 64,
            subgroup: 8,
            shuffles: false,
            max_threads: 32,
            max_group: [32; 3],
            max_grid: [1024, 2, 2],
            ..info.limits
        };
        Self { real, info, script }
    }

    fn compiler(&self) -> &dyn Compiler {
        match self.real.engine() {
            Engine::Compiled(compiler) => compiler,
            Engine::Native(_) => panic!("the device has no compiler"),
        }
    }

    fn sources(&self) -> &dyn SourceCompiler {
        self.real.source_compiler().expect("it compiles source")
    }

    fn module(
        &self,
        source: &[u8],
        build: impl FnOnce() -> Result<Box<dyn Module>>,
    ) -> Result<Box<dyn Module>> {
        self.script.pass(Call::Load)?;
        let mut modules = MODULES.lock().unwrap();
        if !modules.contains_key(source) {
            modules.insert(source.into(), build()?.into());
        }
        let counted = self.script.count(Object::Module);
        Ok(Box::new(FlakyModule(modules[source].clone(), counted)))
    }
}

impl Hardware for Flaky {
    fn info(&self) -> &Info {
        &self.info
    }

    fn open(&self) -> Result<Box<dyn Queue>> {
        self.script.pass(Call::Open)?;
        Ok(Box::new(FlakyQueue {
            real: self.real.open()?,
            script: self.script.clone(),
            _counted: self.script.count(Object::Queue),
        }))
    }

    fn engine(&self) -> Engine<'_> {
        Engine::Compiled(self)
    }

    fn source_compiler(&self) -> Option<&dyn SourceCompiler> {
        Some(self)
    }
}

impl Compiler for Flaky {
    fn write(&self, program: &Program) -> Result<String> {
        self.compiler().write(program)
    }

    fn compile(&self, _: &Program, source: &str) -> Result<Vec<u8>> {
        self.script.pass(Call::Compile).map(|()| source.into())
    }

    unsafe fn load(&self, program: &Program, source: &[u8]) -> Result<Box<dyn Module>> {
        self.module(source, || {
            let binary = (self.compiler()).compile(program, str::from_utf8(source).unwrap())?;
            // SAFETY: it was just compiled from this program.
            unsafe { self.compiler().load(program, &binary) }
        })
    }
}

impl SourceCompiler for Flaky {
    fn language(&self) -> Language {
        self.sources().language()
    }

    fn compile_unit(&self, unit: &Unit<'_>) -> Result<Vec<u8>> {
        self.script.pass(Call::Compile).map(|()| unit.source.into())
    }

    unsafe fn load_unit(&self, unit: &Unit<'_>, source: &[u8]) -> Result<Box<dyn Module>> {
        self.module(source, || {
            let binary = self.sources().compile_unit(unit)?;
            // SAFETY: it was just compiled from this unit.
            unsafe { self.sources().load_unit(unit, &binary) }
        })
    }
}

struct FlakyModule(Arc<dyn Module>, Counted);

impl Module for FlakyModule {
    fn usage(&self) -> Usage {
        let usage = self.0.usage();
        Usage {
            max_threads: usage.max_threads.min(32),
            ..usage
        }
    }

    fn resident_groups(&self, threads: u32) -> Result<u32> {
        self.1.0.pass(Call::Occupancy)?;
        Ok(self.0.resident_groups(threads)?.min(64 / threads))
    }
}

struct FlakyBuffer {
    real: Box<dyn Buffer>,
    _counted: Counted,
}

impl Buffer for FlakyBuffer {}

struct Moment {
    time: Duration,
    _counted: Counted,
}

impl Event for Moment {}

fn ours<T: Any>(object: &dyn Any) -> &T {
    object.downcast_ref().expect("it is this backend's")
}

fn real(buffer: &dyn Buffer) -> &dyn Buffer {
    &*ours::<FlakyBuffer>(buffer).real
}

struct FlakyQueue {
    real: Box<dyn Queue>,
    script: Script,
    _counted: Counted,
}

impl FlakyQueue {
    /// Groups of 16 are the fastest.
    fn begin_dispatch(&self, threads: [u32; 3]) -> Result<()> {
        self.script.pass(Call::Dispatch)?;
        let steps = threads.iter().product::<u32>().ilog2().abs_diff(4);
        let state = &mut *self.script.state();
        state.clock += state.pace + state.pace * steps / 4;
        Ok(())
    }
}

impl Queue for FlakyQueue {
    fn allocate(&self, size: u64) -> Result<Box<dyn Buffer>> {
        self.script.pass(Call::Allocate)?;
        Ok(Box::new(FlakyBuffer {
            real: self.real.allocate(size)?,
            _counted: self.script.count(Object::Buffer),
        }))
    }

    unsafe fn write(&self, to: &dyn Buffer, offset: u64, data: &[MaybeUninit<u8>]) -> Result<()> {
        self.script.pass(Call::Write)?;
        // SAFETY: the caller's promise.
        unsafe { self.real.write(real(to), offset, data) }
    }

    unsafe fn read(&self, from: &dyn Buffer, at: u64, data: &mut [MaybeUninit<u8>]) -> Result<()> {
        self.script.pass(Call::Read)?;
        // SAFETY: the caller's promise.
        unsafe { self.real.read(real(from), at, data) }
    }

    unsafe fn copy(
        &self,
        from: &dyn Buffer,
        from_offset: u64,
        to: &dyn Buffer,
        to_offset: u64,
        size: u64,
    ) -> Result<()> {
        self.script.pass(Call::Copy)?;
        // SAFETY: the caller's promise.
        unsafe { (self.real).copy(real(from), from_offset, real(to), to_offset, size) }
    }

    unsafe fn dispatch(&self, dispatch: &Dispatch<'_>) -> Result<()> {
        self.begin_dispatch(dispatch.threads)?;
        let buffers: Vec<_> = dispatch.buffers.iter().map(|&one| real(one)).collect();
        let dispatch = Dispatch {
            module: &*ours::<FlakyModule>(dispatch.module).0,
            buffers: &buffers,
            ..*dispatch
        };
        // SAFETY: the caller's promise.
        unsafe { self.real.dispatch(&dispatch) }
    }

    unsafe fn dispatch_source(&self, dispatch: &SourceDispatch<'_>) -> Result<()> {
        self.begin_dispatch(dispatch.threads)?;
        let mut operands = dispatch.operands.to_vec();
        for operand in &mut operands {
            if let Operand::Array { buffer, .. } = operand {
                *buffer = real(*buffer);
            }
        }
        let dispatch = SourceDispatch {
            module: &*ours::<FlakyModule>(dispatch.module).0,
            operands: &operands,
            ..*dispatch
        };
        // SAFETY: the caller's promise.
        unsafe { self.real.dispatch_source(&dispatch) }
    }

    fn flush(&self) -> Result<()> {
        (self.script.pass(Call::Flush)).and_then(|()| self.real.flush())
    }

    fn sync(&self) -> Result<()> {
        (self.script.pass(Call::Sync)).and_then(|()| self.real.sync())
    }

    fn is_timer_trusted(&self) -> bool {
        true
    }

    fn record_event(&self) -> Result<Box<dyn Event>> {
        self.script.pass(Call::Event)?;
        let time = self.script.state().clock;
        let _counted = self.script.count(Object::Event);
        Ok(Box::new(Moment { time, _counted }))
    }

    fn elapsed(&self, start: &dyn Event, end: &dyn Event) -> Result<Option<Duration>> {
        match self.script.trouble(Call::Elapsed) {
            None => Ok(Some(ours::<Moment>(end).time - ours::<Moment>(start).time)),
            Some(Trouble::Time(time)) => Ok(time),
            Some(trouble) => Err(trouble.error()),
        }
    }
}
