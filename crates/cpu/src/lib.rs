//! The CPU backend. It compiles nothing: a kernel is native Rust, which it spreads over rayon's
//! threads. Work is done by the time that a call returns.

mod queue;
mod runner;
mod sharing;

use std::num::NonZero;
use std::sync::Arc;

use wavelaunch_backend::{DeviceKind, Engine, Hardware, Info, Limits, Queue, Result};

pub use sharing::{is_in_pool, share};

/// The host's processor, which is always there.
pub fn hardware() -> Arc<dyn Hardware> {
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    let limits = Limits {
        multiprocessors: cores as u32,
        resident_threads: 1,
        subgroup: 1,
        shuffles: false,
        // A GPU's usual limits, so that what runs here is likely to run there.
        max_threads: 1024,
        max_group: [1024; 3],
        max_grid: [u32::MAX; 3],
        max_grid_threads: u64::MAX,
        max_shared: 1 << 20,
        usual_shared: 48 << 10,
        max_params: u32::MAX,
    };
    let memory = system_fact("/proc/meminfo", "MemTotal").and_then(|total| {
        total
            .strip_suffix(" kB")?
            .parse::<u64>()
            .ok()?
            .checked_mul(1024)
    });
    Arc::new(Cpu(Info {
        backend: "cpu",
        name: system_fact("/proc/cpuinfo", "model name").unwrap_or_else(|| "CPU".to_owned()),
        driver: std::env::consts::ARCH.to_owned(),
        kind: DeviceKind::Cpu,
        pci: None,
        memory,
        f64: true,
        atomics64: true,
        limits,
    }))
}

/// The first `key: value` line of one of Linux's status files.
fn system_fact(file: &str, key: &str) -> Option<String> {
    use std::io::{BufRead, BufReader};
    let mut lines = BufReader::new(std::fs::File::open(file).ok()?)
        .lines()
        .map_while(|line| line.ok());
    let line = lines.find(|line| line.starts_with(key))?;
    Some(line.split_once(':')?.1.trim().to_owned())
}

struct Cpu(Info);

impl Hardware for Cpu {
    fn info(&self) -> &Info {
        &self.0
    }

    fn open(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(queue::CpuQueue))
    }

    fn engine(&self) -> Engine<'_> {
        Engine::Native(&runner::Runner)
    }
}
