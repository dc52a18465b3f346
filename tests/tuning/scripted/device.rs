//! A fake device with the CPU's memory, which runs no source but acts as the source says.
//!
//! A launch takes `x` microseconds, and loses the device if `crash` is 1. A queue has 4 MiB.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use wavelaunch_backend::{Error, Hardware, Language, Result, Unit};
use wavelaunch_driver::Toolchain;
use wavelaunch_tests_fake::{Call, Clock, Fake, Script, Work};

const MEMORY: u64 = 4 << 20;

/// The entry point of each compile so far, mangled if a real compiler made it.
pub static COMPILED: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// With a toolchain, source must really compile.
pub fn hardware(
    language: Language,
    toolchain: Option<Box<dyn Toolchain>>,
) -> Result<Vec<Arc<dyn Hardware>>> {
    let mut fake = Fake::around(wavelaunch_cpu::hardware());
    fake.language = Some(language);
    fake.clock = Clock::Scripted;
    Ok(vec![fake.following(DeviceScript(toolchain))])
}

struct DeviceScript(Option<Box<dyn Toolchain>>);

impl Script for DeviceScript {
    fn for_queue(&self) -> Option<Arc<dyn Script>> {
        Some(Arc::new(QueueScript::default()))
    }

    fn compile_unit(&self, unit: &Unit<'_>) -> Result<()> {
        let options: Vec<&str> = unit.options.iter().map(String::as_str).collect();
        let name = match &self.0 {
            Some(toolchain) => {
                let (_, name) = toolchain.compile_entry(unit.source, unit.entry, &options)?;
                name
            }
            None if unit.source.contains("#define broken 1") => {
                return Err(Error::Compile("broken".into()));
            }
            None => unit.entry.to_owned(),
        };
        COMPILED.lock().unwrap().push(name);
        Ok(())
    }
}

#[derive(Default)]
struct QueueScript {
    used: AtomicU64,
    lost: AtomicBool,
}

impl Script for QueueScript {
    fn begin(&self, call: Call, _: usize) -> Result<()> {
        match call == Call::Sync && self.lost.load(Relaxed) {
            true => Err(Error::Driver("illegal address".into())),
            false => Ok(()),
        }
    }

    fn allocate(&self, size: u64) -> Result<()> {
        let take = |used: u64| Some(used + size).filter(|&used| used <= MEMORY);
        let taken = self.used.fetch_update(Relaxed, Relaxed, take);
        taken
            .map(drop)
            .map_err(|_| Error::OutOfMemory("full".into()))
    }

    fn dispatch(&self, work: &Work<'_>) -> Duration {
        let crashes = work.source.contains("#define crash 1");
        self.lost.fetch_or(crashes, Relaxed);
        let mut lines = work.source.lines();
        let x = lines.find_map(|line| line.strip_prefix("#define x ")?.parse().ok());
        Duration::from_micros(x.unwrap_or(1))
    }
}
