//! The first byte picks a launch, and the rest stands in its cache entry, under a checksum that is right.
//! Whatever the entry says, the launch must succeed and cover its range.

#![no_main]

#[allow(dead_code)]
#[path = "../../crates/launcher/tests/launcher/kernels.rs"]
mod kernels;
#[allow(dead_code)]
#[path = "../../crates/launcher/tests/launcher/rig.rs"]
mod rig;

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use kernels::{long_loop, moved, scale};
use libfuzzer_sys::fuzz_target;
use rig::{Rig, h100, over};
use sha2::{Digest, Sha256};
use wavelaunch_fuzz::folder;
use wavelaunch_ir::Kernel;
use wavelaunch_launcher::Tuning;
use wavelaunch_launcher::cache::Cache;

/// A launch whose choice has been saved.
struct Case {
    kernel: Kernel,
    extents: &'static [usize],
    cache: Cache,
    path: PathBuf,
    magic: Vec<u8>,
    key: Vec<u8>,
}

static CASES: LazyLock<[Case; 5]> = LazyLock::new(|| {
    [
        Case::new(scale(1), &[10_000_019]),
        Case::new(long_loop(), &[1 << 20]),
        Case::new(moved(&[1, 0], &[0, 1], 1.0), &[4099, 4099]),
        Case::new(scale(3), &[70_001, 3, 65]),
        Case::new(scale(6), &[9, 1, 70, 5, 33, 40]),
    ]
});

impl Case {
    fn new(kernel: Kernel, extents: &'static [usize]) -> Case {
        let cache = Cache::at(folder().join(format!("{}-{}", kernel.name, kernel.rank)));
        let rig = Rig::on(h100(), kernel.clone(), Tuning::Refine, Some(cache.clone()));
        rig.script(|_| 1e-3);
        rig.settle(|_| over(extents));
        let listing = fs::read_dir(cache.folder()).unwrap();
        let mut paths = listing.map(|entry| entry.unwrap().path());
        let path = paths.find(|path| path.extension().is_some_and(|end| end == "choice"));
        let path = path.expect("the choice was saved");
        let digits = path.file_stem().unwrap().to_str().unwrap();
        let byte = |at: usize| u8::from_str_radix(&digits[2 * at..][..2], 16).unwrap();
        let whole = fs::read(&path).unwrap();
        let case = Case {
            kernel,
            extents,
            cache,
            magic: whole[..8].to_vec(),
            key: (0..32).map(byte).collect(),
            path,
        };
        assert_eq!(case.entry(&whole[40..]), whole, "the format has changed");
        case
    }

    fn entry(&self, body: &[u8]) -> Vec<u8> {
        let checksum = Sha256::new_with_prefix(&self.key).chain_update(body);
        [&self.magic, &checksum.finalize()[..], body].concat()
    }
}

fuzz_target!(|bytes: &[u8]| {
    let Some((&pick, body)) = bytes.split_first() else {
        return;
    };
    let case = &CASES[usize::from(pick) % CASES.len()];
    // Each variant would add its code to the folder.
    case.cache.clear().unwrap();
    fs::write(&case.path, case.entry(body)).unwrap();
    assert!(!case.cache.list().unwrap().is_empty());

    let cache = Some(case.cache.clone());
    let rig = Rig::on(h100(), case.kernel.clone(), Tuning::Refine, cache);
    let launch = over(case.extents);
    let plan = rig.plan(launch);
    assert!(!plan.to_string().is_empty());
    let mut threads = 1;
    for (axis, &extent) in case.extents.iter().enumerate() {
        let step = plan.schedule.group[axis] * plan.schedule.items[axis];
        assert_eq!(plan.group_count[axis], extent.div_ceil(step), "{plan}");
        threads *= plan.group_count[axis] * plan.schedule.group[axis];
    }
    let dispatches = rig.dispatches(launch);
    let launched: usize = dispatches.iter().map(|seen| seen.all_threads()).sum();
    assert_eq!(launched, threads, "{plan}");
});
