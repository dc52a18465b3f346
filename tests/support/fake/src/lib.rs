//! A fake device, for any test that needs a device to behave in some particular way.
//!
//! [`Fake::h100`] stands alone. It has that GPU's limits, runs nothing, and its buffers take no
//! memory and read as zeros. [`Fake::around`] passes each call on to a real device, so that results
//! are real. Either asks a [`Script`] what should happen, and counts its calls in a [`Tally`].
//!
//! This device takes a millisecond for each dispatch, and fails its third allocation:
//!
//! ```text
//! struct Cramped;
//!
//! impl Script for Cramped {
//!     fn begin(&self, call: Call, number: usize) -> Result<()> {
//!         match (call, number) {
//!             (Call::Allocate, 2) => Err(Error::OutOfMemory("full".into())),
//!             _ => Ok(()),
//!         }
//!     }
//!
//!     fn dispatch(&self, _: &Work<'_>) -> Duration {
//!         Duration::from_millis(1)
//!     }
//! }
//!
//! replace_backend("cuda", || Ok(vec![Fake::h100().following(Cramped)]));
//! ```

mod compiler;
mod module;
mod queue;
mod script;
mod tally;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use wavelaunch_backend::{
    DeviceKind, Engine, Hardware, Info, Language, Limits, Module, Queue, Result, SourceCompiler,
};

pub use script::{Script, Work};
pub use tally::{Call, Object, Tally};

/// A fake device. A test sets the fields that matter to it.
#[derive(Clone)]
pub struct Fake {
    /// What it says it is. A real device's modules are held to these limits too.
    pub info: Info,
    /// The registers that each thread of a module takes, unless a real device compiled it. If there
    /// is no number, the driver does not tell and they limit nothing.
    pub registers: Option<u32>,
    /// The language of the users' source that it takes.
    pub language: Option<Language>,
    /// Whether each group size needs a compile of its own, as on wgpu.
    pub compiles_each_group_size: bool,
    /// What its events note.
    pub clock: Clock,
    /// How it behaves.
    pub script: Arc<dyn Script>,
    /// What it has been asked to do.
    pub tally: Arc<Tally>,
    real: Option<Arc<Real>>,
}

/// Where a fake device's times come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    /// Each queue has a clock that only [`Script::dispatch`] and [`Script::delay`] advance. The launcher trusts it.
    Scripted,
    /// The host's clock, read once the work ahead of an event has ended.
    Host,
    /// The host's clock, read without waiting for that work.
    HostEarly,
}

/// The device behind a fake one and all of its clones.
struct Real {
    hardware: Arc<dyn Hardware>,
    /// The modules that it has compiled. A test may have thousands of clones, and each of
    /// those asks for the same few kernels.
    modules: Mutex<HashMap<Vec<u8>, Arc<dyn Module>>>,
}

/// The script of a device that behaves itself.
struct Unscripted;

impl Script for Unscripted {}

impl Fake {
    /// A device with an H100's limits, and nothing behind it.
    pub fn h100() -> Self {
        let limits = Limits {
            multiprocessors: 132,
            resident_threads: 2048,
            subgroup: 32,
            shuffles: true,
            max_threads: 1024,
            max_group: [1024, 1024, 64],
            max_grid: [i32::MAX as u32, 65_535, 65_535],
            max_grid_threads: u64::MAX,
            max_shared: 227 << 10,
            usual_shared: 48 << 10,
            max_params: 4096,
        };
        let info = Info {
            backend: "fake",
            name: "Fake".into(),
            driver: "1".into(),
            kind: DeviceKind::DiscreteGpu,
            pci: None,
            platform: None,
            memory: Some(80 << 30),
            f64: true,
            atomics64: true,
            limits,
        };
        Self {
            info,
            registers: None,
            language: None,
            compiles_each_group_size: false,
            clock: Clock::Scripted,
            script: Arc::new(Unscripted),
            tally: Arc::default(),
            real: None,
        }
    }

    /// A device that passes its calls on to `hardware`, and is timed by the host.
    ///
    /// If `hardware` compiles no source and a [`language`](Self::language) is set, source kernels
    /// go no further than the script.
    pub fn around(hardware: Arc<dyn Hardware>) -> Self {
        Self {
            info: hardware.info().clone(),
            language: hardware.source_compiler().map(SourceCompiler::language),
            compiles_each_group_size: match hardware.engine() {
                Engine::Compiled(compiler) => compiler.compiles_each_group_size(),
                Engine::Native(_) => false,
            },
            clock: Clock::Host,
            real: Some(Arc::new(Real {
                hardware,
                modules: Mutex::default(),
            })),
            ..Self::h100()
        }
    }

    /// Sets its script, and gives it in the form that a backend lists.
    pub fn following(self, script: impl Script + 'static) -> Arc<dyn Hardware> {
        let script = Arc::new(script);
        Arc::new(Self { script, ..self })
    }

    fn real(&self) -> Option<&dyn Hardware> {
        Some(&*self.real.as_ref()?.hardware)
    }

    /// Counts a call, and lets the script fail it.
    fn begin(&self, call: Call) -> Result<()> {
        self.script.begin(call, self.tally.count_call(call))
    }
}

impl Hardware for Fake {
    fn info(&self) -> &Info {
        &self.info
    }

    fn open(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(queue::FakeQueue::open(self)?))
    }

    fn engine(&self) -> Engine<'_> {
        match self.real().map(Hardware::engine) {
            Some(Engine::Native(runner)) => Engine::Native(runner),
            _ => Engine::Compiled(self),
        }
    }

    fn source_compiler(&self) -> Option<&dyn SourceCompiler> {
        self.language.is_some().then_some(self)
    }
}
