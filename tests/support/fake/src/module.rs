//! A compiled program. With no real one behind it, its occupancy is worked out as an H100's is.

use std::sync::{Arc, Mutex};

use wavelaunch_backend::{Module, Result, Usage};
use wavelaunch_ir::Program;

use crate::Fake;
use crate::tally::{Call, Counted, Object};

// What one multiprocessor of an H100 holds.
const THREADS: u32 = 2048;
const GROUPS: u32 = 32;
const REGISTERS: u32 = 65_536;
const SHARED_BYTES: u32 = 228 << 10;
/// The shared memory that the driver takes for each group.
const RESERVED_BYTES: u32 = 1024;
/// A thread spills what does not fit in this many registers.
const THREAD_REGISTERS: u32 = 255;

pub(crate) struct FakeModule {
    device: Fake,
    pub program: Option<Program>,
    pub source: String,
    pub real: Option<Arc<dyn Module>>,
    prepared: Mutex<Vec<[u32; 3]>>,
    _counted: Counted,
}

impl FakeModule {
    pub fn new(
        device: &Fake,
        program: Option<&Program>,
        source: &str,
        real: Option<Arc<dyn Module>>,
    ) -> Self {
        Self {
            device: device.clone(),
            program: program.cloned(),
            source: source.into(),
            real,
            prepared: Mutex::default(),
            _counted: device.tally.count_object(Object::Module),
        }
    }

    /// The threads that a multiprocessor has registers for.
    fn resident_threads(&self) -> u32 {
        let registers = self.device.registers;
        registers.map_or(THREADS, |registers| THREADS.min(REGISTERS / registers))
    }
}

impl Module for FakeModule {
    fn usage(&self) -> Usage {
        let registers = self.device.registers;
        let mut usage = match &self.real {
            Some(real) => real.usage(),
            None => Usage {
                max_threads: self.resident_threads() / 32 * 32,
                suggested_threads: None,
                registers,
                spilled_bytes: registers.map(|count| count.saturating_sub(THREAD_REGISTERS) * 4),
            },
        };
        usage.max_threads = usage.max_threads.min(self.device.info.limits.max_threads);
        usage
    }

    fn resident_groups(&self, threads: u32) -> Result<u32> {
        self.device.begin(Call::Occupancy)?;
        if let Some(real) = &self.real {
            let most = self.device.info.limits.resident_threads / threads;
            return Ok(real.resident_groups(threads)?.min(most));
        }
        let shared = self.program.as_ref().map_or(0, Program::shared_bytes) as u32;
        let by_threads = self.resident_threads() / threads.next_multiple_of(32);
        let by_shared = SHARED_BYTES / (shared + RESERVED_BYTES);
        Ok(by_threads.min(by_shared).min(GROUPS))
    }

    fn is_prepared(&self, threads: [u32; 3]) -> bool {
        !self.device.compiles_each_group_size || self.prepared.lock().unwrap().contains(&threads)
    }

    fn prepare(&self, threads: [u32; 3]) -> Result<()> {
        if !self.is_prepared(threads) {
            self.device.begin(Call::Prepare)?;
            (self.real.iter()).try_for_each(|real| real.prepare(threads))?;
            self.prepared.lock().unwrap().push(threads);
        }
        Ok(())
    }

    fn declared_threads(&self) -> Option<[u32; 3]> {
        self.real.as_ref()?.declared_threads()
    }
}
