//! A device with the CPU's memory, which runs no source but acts as the source says.
//!
//! A launch takes `x` microseconds, and loses the device if `crash` is 1. A queue has 4 MiB.

use std::any::Any;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use wavelaunch_backend::{
    Buffer, Dispatch, Engine, Error, Event, Hardware, Info, Language, Module, Queue, Result,
    SourceCompiler, SourceDispatch, Unit, Usage,
};
use wavelaunch_driver::Toolchain;

const MEMORY: u64 = 4 << 20;

/// The entry point of each compile so far, mangled if a real compiler made it.
pub static COMPILED: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Scripted {
    cpu: Arc<dyn Hardware>,
    language: Language,
    toolchain: Option<Box<dyn Toolchain>>,
}

/// With a toolchain, source must really compile.
pub fn hardware(
    language: Language,
    toolchain: Option<Box<dyn Toolchain>>,
) -> Result<Vec<Arc<dyn Hardware>>> {
    Ok(vec![Arc::new(Scripted {
        cpu: wavelaunch_cpu::hardware(),
        language,
        toolchain,
    })])
}

impl Hardware for Scripted {
    fn info(&self) -> &Info {
        self.cpu.info()
    }

    fn open(&self) -> Result<Box<dyn Queue>> {
        let (clock, used, lost) = Default::default();
        Ok(Box::new(ScriptedQueue {
            cpu: self.cpu.open()?,
            clock,
            used,
            lost,
        }))
    }

    fn engine(&self) -> Engine<'_> {
        self.cpu.engine()
    }

    fn source_compiler(&self) -> Option<&dyn SourceCompiler> {
        Some(self)
    }
}

impl SourceCompiler for Scripted {
    fn language(&self) -> Language {
        self.language
    }

    fn compile_unit(&self, unit: &Unit<'_>) -> Result<Vec<u8>> {
        let options: Vec<&str> = unit.options.iter().map(String::as_str).collect();
        let name = match &self.toolchain {
            Some(toolchain) => {
                toolchain
                    .compile_entry(unit.source, unit.entry, &options)?
                    .1
            }
            None if unit.source.contains("#define broken 1") => {
                return Err(Error::Compile("broken".into()));
            }
            None => unit.entry.to_owned(),
        };
        COMPILED.lock().unwrap().push(name);
        Ok(Vec::new())
    }

    unsafe fn load_unit(&self, unit: &Unit<'_>, _: &[u8]) -> Result<Box<dyn Module>> {
        let x = unit
            .source
            .lines()
            .find_map(|line| line.strip_prefix("#define x ")?.parse().ok());
        Ok(Box::new(Script {
            micros: x.unwrap_or(1),
            crashes: unit.source.contains("#define crash 1"),
        }))
    }
}

struct Script {
    micros: u64,
    crashes: bool,
}

impl Module for Script {
    fn usage(&self) -> Usage {
        Usage {
            max_threads: 1024,
            suggested_threads: None,
            registers: None,
            spilled_bytes: None,
        }
    }

    fn resident_groups(&self, threads: u32) -> Result<u32> {
        Ok(1024 / threads)
    }
}

struct ScriptedQueue {
    cpu: Box<dyn Queue>,
    clock: AtomicU64,
    used: AtomicU64,
    lost: AtomicBool,
}

struct Moment(u64);

impl Event for Moment {}

fn own<T: Any>(object: &dyn Any) -> &T {
    object.downcast_ref().unwrap()
}

impl Queue for ScriptedQueue {
    fn allocate(&self, size: u64) -> Result<Box<dyn Buffer>> {
        let take = |used: u64| Some(used + size).filter(|&used| used <= MEMORY);
        let taken = self
            .used
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, take);
        taken.map_err(|_| Error::OutOfMemory("full".into()))?;
        self.cpu.allocate(size)
    }

    unsafe fn write(&self, to: &dyn Buffer, offset: u64, data: &[MaybeUninit<u8>]) -> Result<()> {
        // SAFETY: the caller keeps the same contract.
        unsafe { self.cpu.write(to, offset, data) }
    }

    unsafe fn read(
        &self,
        from: &dyn Buffer,
        offset: u64,
        data: &mut [MaybeUninit<u8>],
    ) -> Result<()> {
        // SAFETY: the caller keeps the same contract.
        unsafe { self.cpu.read(from, offset, data) }
    }

    unsafe fn copy(
        &self,
        from: &dyn Buffer,
        start: u64,
        to: &dyn Buffer,
        offset: u64,
        size: u64,
    ) -> Result<()> {
        // SAFETY: the caller keeps the same contract.
        unsafe { self.cpu.copy(from, start, to, offset, size) }
    }

    unsafe fn dispatch(&self, _: &Dispatch<'_>) -> Result<()> {
        unreachable!("a `#[kernel]` runs natively here")
    }

    unsafe fn dispatch_source(&self, dispatch: &SourceDispatch<'_>) -> Result<()> {
        let script: &Script = own(dispatch.module);
        self.clock.fetch_add(script.micros, Ordering::Relaxed);
        self.lost.fetch_or(script.crashes, Ordering::Relaxed);
        Ok(())
    }

    fn flush(&self) -> Result<()> {
        Ok(())
    }

    fn sync(&self) -> Result<()> {
        match self.lost.load(Ordering::Relaxed) {
            true => Err(Error::Driver("illegal address".into())),
            false => Ok(()),
        }
    }

    fn is_timer_trusted(&self) -> bool {
        true
    }

    fn record_event(&self) -> Result<Box<dyn Event>> {
        Ok(Box::new(Moment(self.clock.load(Ordering::Relaxed))))
    }

    fn elapsed(&self, start: &dyn Event, end: &dyn Event) -> Result<Option<Duration>> {
        Ok(Some(Duration::from_micros(
            own::<Moment>(end).0 - own::<Moment>(start).0,
        )))
    }
}
