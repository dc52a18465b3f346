//! Writes the kernels of the seeds that `WAVELAUNCH_RANDOM_SEEDS` names.

mod generator;
#[path = "src/rng.rs"]
mod rng;

use std::ops::Range;
use std::path::PathBuf;
use std::{env, fs, io};

const VARIABLE: &str = "WAVELAUNCH_RANDOM_SEEDS";
const QUICK_BATCH: Range<u64> = 0..34;
const QUICK_LOOPS: Range<u64> = generator::FIRST_OF_LOOPS..generator::FIRST_OF_LOOPS + 8;
const QUICK_CHAINS: Range<u64> = generator::FIRST_OF_CHAINS..generator::FIRST_OF_CHAINS + 8;
/// These join the quick batch. They need the workarounds for NVIDIA's compilers, lavapipe and PoCL.
const FINDS: [u64; 9] = [43, 70, 71, 145, 228, 432, 480, 732, 2031];

fn seeds() -> Vec<u64> {
    let Ok(text) = env::var(VARIABLE) else {
        return QUICK_BATCH
            .chain(FINDS)
            .chain(QUICK_LOOPS)
            .chain(QUICK_CHAINS)
            .collect();
    };
    let ends = text.split_once("..");
    let seeds: Option<Range<u64>> =
        ends.and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?));
    (seeds.filter(|seeds| !seeds.is_empty()))
        .unwrap_or_else(|| panic!("{VARIABLE} is {text:?}; set it to a range such as `100..200`"))
        .collect()
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-env-changed={VARIABLE}");
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it"));
    let (mut batch, mut list) = (generator::common_types(), String::new());
    for seed in seeds() {
        let kernel = generator::kernel(seed);
        fs::write(folder.join(format!("device_{seed}.rs")), kernel.device)?;
        fs::write(folder.join(format!("plain_{seed}.rs")), kernel.plain)?;
        batch += &kernel.module;
        list += &format!("seed_{seed}::ENTRY, ");
    }
    batch += &format!("pub const BATCH: &[(&Kernel, Case)] = &[{list}];\n");
    fs::write(folder.join("batch.rs"), batch)
}
