//! What the system says of its processor, and the limits that we give it.

use std::io::{BufRead, BufReader};
use std::num::NonZero;

use wavelaunch_backend::{DeviceKind, Info, Limits};

pub(crate) fn query() -> Info {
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
    let total = system_fact("/proc/meminfo", "MemTotal");
    let kilobytes = total.and_then(|total| total.strip_suffix(" kB")?.parse::<u64>().ok());
    Info {
        backend: "cpu",
        name: system_fact("/proc/cpuinfo", "model name").unwrap_or_else(|| "CPU".to_owned()),
        driver: std::env::consts::ARCH.to_owned(),
        kind: DeviceKind::Cpu,
        pci: None,
        platform: None,
        memory: kilobytes.and_then(|total| total.checked_mul(1024)),
        f64: true,
        atomics64: true,
        limits,
    }
}

/// The first `key: value` line of one of Linux's status files.
fn system_fact(file: &str, key: &str) -> Option<String> {
    let lines = BufReader::new(std::fs::File::open(file).ok()?).lines();
    let line = (lines.map_while(Result::ok)).find(|line| line.starts_with(key))?;
    Some(line.split_once(':')?.1.trim().to_owned())
}
