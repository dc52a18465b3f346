//! Prints the tables of `docs/performance.md` on group sizes, the cost of a launch and the CPU.

mod cpu;
#[cfg(feature = "cuda")]
mod groups;
#[cfg(feature = "cuda")]
mod overhead;
mod refinement;
mod sweeps;
#[cfg(feature = "cuda")]
mod table;

use std::env;
use std::process::ExitCode;

use wavelaunch::prelude::*;
use wavelaunch_benches::cases::{self, Case};
use wavelaunch_benches::{Result, head, held_out};

const USAGE: &str = "\
usage: figures [PART] [FILTER..]

  table       the twenty cases beside hand-written CUDA (the default)
  backends    the same, with OpenCL and Vulkan columns
  groups      kernels with shared memory beside hand-written CUDA
  overhead    the host's cost of a launch
  refinement  what refinement costs, and how soon it settles
  held-out    eight more kernels beside a full sweep
  sweep       the twenty cases' fastest tilings
  source      their plans and generated source
  cpu         the CPU backend beside rayon and PoCL
  cpu-loops   its loops, barriers and atomics beside plain loops in their best order
  cpu-engines its two engines, and the `check` device
  cpu-seconds the times of that part's cases
  cpu-builds  those of another build of this program, which is named next, over its own

A filter keeps the cases whose names contain it. The first four parts need CUDA.";

fn main() -> ExitCode {
    // Figures start from a cold cache, unless one is named.
    if env::var_os("WAVELAUNCH_CACHE").is_none() {
        // SAFETY: no other thread has started.
        unsafe { env::set_var("WAVELAUNCH_CACHE", "off") };
    }
    let arguments: Vec<String> = env::args().skip(1).collect();
    let (part, filters) = arguments
        .split_first()
        .map_or(("table", &[][..]), |(part, rest)| (part, rest));
    match run(part, filters) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn run(part: &str, filters: &[String]) -> Result<()> {
    let keep = |mut cases: Vec<Case>| -> Result<Vec<Case>> {
        cases.retain(|case| filters.is_empty() || filters.iter().any(|f| case.name().contains(f)));
        match cases.is_empty() {
            true => Err(format!("no case's name contains any of {filters:?}").into()),
            false => Ok(cases),
        }
    };
    match part {
        #[cfg(feature = "cuda")]
        "table" => table::print(&keep(cases::all())?, &[]),
        #[cfg(feature = "cuda")]
        "backends" => table::print(&keep(cases::all())?, &["opencl", "wgpu"]),
        #[cfg(feature = "cuda")]
        "groups" => groups::print(),
        #[cfg(feature = "cuda")]
        "overhead" => overhead::print(),
        "refinement" => refinement::print(&keep(cases::all())?),
        "held-out" => sweeps::print_choices(&keep(held_out::all())?),
        "sweep" => sweeps::print_fastest(&keep(cases::all())?),
        "source" => keep(cases::all())?.iter().try_for_each(|case| {
            println!("{}", case.open(&Device::best()?)?.explain()?);
            Ok(())
        }),
        "cpu" => cpu::pocl::print(),
        "cpu-loops" => cpu::loops::print(filters),
        "cpu-engines" => cpu::engines::print(filters),
        "cpu-seconds" => cpu::builds::print_seconds(filters),
        "cpu-builds" => cpu::builds::print(filters),
        _ => Err(USAGE.into()),
    }
}

/// Names a device, above a table.
fn introduce(device: &Device) {
    let info = device.info();
    println!("{}: {} ({})\n", info.id, info.name, info.driver);
}
