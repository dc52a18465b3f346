//! Prints the tables of `docs/performance.md` that set whole algorithms and programs beside their peers.

mod algorithms;
#[cfg(feature = "cuda")]
mod cg;
#[cfg(feature = "cuda")]
mod graph;
#[cfg(feature = "cuda")]
mod library;
#[cfg(feature = "cuda")]
mod loops;
#[cfg(feature = "cuda")]
mod lorenz;
#[cfg(feature = "cuda")]
mod memory;
mod profile;
mod sorting;
#[cfg(feature = "cuda")]
mod transfers;
#[cfg(feature = "cuda")]
mod values;

use std::env;
use std::process::ExitCode;
use std::time::Instant;

use wavelaunch::prelude::*;
use wavelaunch_benches::Result;
use wavelaunch_benches::timing::median;

const USAGE: &str = "\
usage: peers PART..

  cpu         sum and dot beside rayon
  cpu-sort    sort beside rayon
  profile     a profile's total beside `Device::time`, and the lines that it blames, on the best
              device or WAVELAUNCH_DEVICE
  cub         sum, reduce and scan beside CUB
  cub-sort    sort, sort_by_key and select beside CUB
  values      dot, sums along axes and a wide product, beside cuBLAS and `sum`
  cg          a step of conjugate gradients beside hand-fused CUDA
  loops       loops of small launches beside a hand-made graph, and beside no replay
  lorenz      the ODE ensemble beside hand-written CUDA
  frameworks  the same, and beside JAX (diffrax) and PyTorch (torchdiffeq) in `python3`
  memory      temporary arrays
  transfers   copies to, from and between devices, beside cudarc

All but the first three need CUDA. `cub`, `cub-sort`, `lorenz` and `frameworks` compile peers.cu with
`nvcc`, unless PEERS_LIBRARY names the shared library.";

fn main() -> ExitCode {
    let mut parts: Vec<String> = env::args().skip(1).collect();
    if parts.is_empty() {
        parts.push(String::new());
    }
    match parts.iter().try_for_each(|part| run(part)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn run(part: &str) -> Result<()> {
    match part {
        "cpu" => algorithms::beside_rayon(),
        #[cfg(feature = "cuda")]
        "cub" => algorithms::beside_cub(),
        "cpu-sort" => sorting::beside_rayon(),
        "profile" => profile::print(),
        #[cfg(feature = "cuda")]
        "cub-sort" => sorting::beside_cub(),
        #[cfg(feature = "cuda")]
        "lorenz" | "frameworks" => lorenz::print(part == "frameworks"),
        #[cfg(feature = "cuda")]
        "memory" => memory::print(),
        #[cfg(feature = "cuda")]
        "transfers" => transfers::print(),
        #[cfg(feature = "cuda")]
        "values" => values::print(),
        #[cfg(feature = "cuda")]
        "cg" => cg::print(),
        #[cfg(feature = "cuda")]
        "loops" => loops::print(),
        _ => Err(USAGE.into()),
    }
}

/// Opens a device, and starts a table for it.
fn open(name: &str) -> Result<Device> {
    let device = Device::open(name)?;
    let info = device.info();
    println!(
        "\n{device}: {}, {} multiprocessors\n",
        info.driver, info.multiprocessors
    );
    println!(
        "| Case | Ours, ms | Peer | Peer, ms | Ratio |\n|{}",
        " --- |".repeat(5)
    );
    Ok(device)
}

fn row(case: &str, ours: f64, peer: &str, theirs: f64) {
    let (ours, theirs) = (ours * 1e3, theirs * 1e3);
    println!(
        "| {case} | {ours:.3} | {peer} | {theirs:.3} | {:.4} |",
        ours / theirs
    );
}

/// Repeats some work for long enough that refinement can settle on its schedules.
#[cfg(feature = "cuda")]
fn settle(device: &Device, mut work: impl FnMut() -> Result<()>) -> Result<()> {
    let began = Instant::now();
    while began.elapsed().as_secs_f64() < 3.0 {
        (0..10).try_for_each(|_| work())?;
        device.sync()?;
    }
    Ok(())
}

/// Each side's median time on the host's clock, until the device has finished. The sides take
/// turns, after a round that is not counted.
fn race<const N: usize>(
    device: &Device,
    rounds: usize,
    sides: [&mut dyn FnMut() -> Result<()>; N],
) -> Result<[f64; N]> {
    let mut times = [const { Vec::new() }; N];
    device.sync()?;
    for round in 0..=rounds {
        for side in (0..N).map(|turn| (turn + round) % N) {
            let began = Instant::now();
            sides[side]()?;
            device.sync()?;
            if round > 0 {
                times[side].push(began.elapsed().as_secs_f64());
            }
        }
    }
    Ok(times.map(median))
}
