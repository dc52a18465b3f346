//! Sixteen of PolyBench's kernels, each beside the least time that the device could take for it.
//!
//! PolyBench/C 4.2 is by Louis-Noël Pouchet and Tomofumi Yuki. These are written from its kernels'
//! mathematical definitions, as a scientist first would: an item is an element of the output, and a
//! sum is kept in the output array wherever PolyBench keeps it there.
//!
//! They are a held-out test. The model is not fitted to them, and no snapshot holds their plans.

mod bench;
mod floor;
mod products;
mod sample;
mod statistics;
mod stencils;
mod vectors;

use std::env;
use std::process::ExitCode;
use std::time::Duration;

use bench::{Bench, Measured};
use floor::Ceilings;
use wavelaunch::prelude::*;
use wavelaunch_benches::outcome::{Bits, PATIENCE};
use wavelaunch_benches::{Result, geometric_mean, head, shape_text, start_cold};

const USAGE: &str = "\
usage: polybench [--on DEVICE] [--patience SECONDS] [--check] [FILTER..]

A filter keeps the cases whose names contain it. The floors are measured through CUDA. `--check` needs
no CUDA: it only checks the outputs, at small sizes.";

const KEY: &str = "\
Times are the device's, in µs, and ratios are over the floor. That is the larger of the least bytes over the speed of
a copy, and the operations over cuBLAS's rate. It has each input read once and each result written once, even where
several kernels share the work. Bits are compared with the plain schedule's, and a sample with plain Rust.";

const COLUMNS: &str = "Case,Sizes,Kernels,Plain,First,Settled,Floor,Bound by,Plain ratio,First ratio,Settled ratio,Runs to settle,Bits";

/// A name, the sizes, and what measures it at those.
type Case = (
    &'static str,
    &'static [usize],
    fn(&Bench, &[usize]) -> Result<Measured>,
);

/// The sizes are odd, and each case's arrays are larger than an H100's cache.
const CASES: [Case; 20] = [
    ("gemm f32", &[2501, 2701, 2303], products::gemm::<f32>),
    (
        "2mm f32",
        &[2001, 2201, 2101, 2301],
        products::two_mm::<f32>,
    ),
    ("syrk f32", &[3301, 2101], products::syrk::<f32>),
    ("syr2k f32", &[2801, 1901], products::syr2k::<f32>),
    ("trmm f32", &[3001, 3301], products::trmm::<f32>),
    ("doitgen f32", &[401, 403, 161], products::doitgen::<f32>),
    ("atax f32", &[12_001, 13_001], vectors::atax::<f32>),
    ("bicg f32", &[13_001, 12_001], vectors::bicg::<f32>),
    ("mvt f32", &[12_001], vectors::mvt::<f32>),
    ("gesummv f32", &[10_001], vectors::gesummv::<f32>),
    ("gemver f32", &[11_001], vectors::gemver::<f32>),
    (
        "covariance f32",
        &[5001, 2601],
        statistics::covariance::<f32>,
    ),
    (
        "correlation f32",
        &[5001, 2601],
        statistics::correlation::<f32>,
    ),
    ("jacobi-2d f32", &[10_001], stencils::jacobi_2d::<f32>),
    ("heat-3d f32", &[451], stencils::heat_3d::<f32>),
    ("fdtd-2d f32", &[7001, 8001], stencils::fdtd_2d::<f32>),
    ("gemm f64", &[2001, 2301, 1903], products::gemm::<f64>),
    ("atax f64", &[9001, 11_001], vectors::atax::<f64>),
    ("gesummv f64", &[9001], vectors::gesummv::<f64>),
    ("jacobi-2d f64", &[8001], stencils::jacobi_2d::<f64>),
];

fn main() -> ExitCode {
    // SAFETY: no other thread has started.
    unsafe { start_cold() };
    match run(env::args().skip(1)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn run(mut arguments: impl Iterator<Item = String>) -> Result<()> {
    let (mut device, mut patience, mut only_checks, mut filters) =
        (None, PATIENCE, false, Vec::new());
    while let Some(argument) = arguments.next() {
        let mut value = || arguments.next().ok_or(USAGE);
        match argument.as_str() {
            "--on" => device = Some(Device::open(&value()?)?),
            "--patience" => patience = Duration::try_from_secs_f64(value()?.parse()?)?,
            "--check" => only_checks = true,
            other if other.starts_with("--") => return Err(USAGE.into()),
            _ => filters.push(argument),
        }
    }
    let mut cases = CASES.to_vec();
    cases.retain(|case| filters.is_empty() || filters.iter().any(|filter| case.0.contains(filter)));
    if cases.is_empty() {
        return Err(format!("no case's name contains any of {filters:?}").into());
    }
    let device = device.map_or_else(Device::best, Ok)?;
    println!("{device}: {}", device.info().driver);
    match only_checks {
        true => check(
            &cases,
            &Bench {
                device,
                patience: Duration::ZERO,
            },
        ),
        false => print(&cases, &Bench { device, patience }),
    }
}

fn measure(&(name, _, measure): &Case, sizes: &[usize], bench: &Bench) -> Result<Measured> {
    let measured = measure(bench, sizes).map_err(|error| format!("{name}: {error}"))?;
    match measured.outcome.bits {
        Bits::Same => Ok(measured),
        _ => Err(format!("{name}: the output is not the plain schedule's").into()),
    }
}

fn check(cases: &[Case], bench: &Bench) -> Result<()> {
    for case in cases {
        let sizes: Vec<_> = case.1.iter().map(|size| (size / 32) | 1).collect();
        measure(case, &sizes, bench)?;
        println!("{} is right at {}", case.0, shape_text(&sizes));
    }
    Ok(())
}

fn print(cases: &[Case], bench: &Bench) -> Result<()> {
    let ceilings = Ceilings::measure()?;
    println!("{ceilings}\n{KEY}\n");
    head(&COLUMNS.split(',').collect::<Vec<_>>());
    let mut all = Vec::new();
    for case in cases {
        let Measured { outcome, cost } = match measure(case, case.1, bench) {
            Ok(measured) => measured,
            Err(error) => {
                println!("| FAILED: {error} |");
                continue;
            }
        };
        let (floor, bound) = ceilings.floor(&cost);
        let times = [
            outcome.plain,
            outcome.first.seconds,
            outcome.settled.seconds,
        ];
        let ratios = times.map(|seconds| seconds / floor);
        let cells = [
            format!(
                "{} | {} | {}",
                case.0,
                shape_text(case.1),
                outcome.first.plans.len()
            ),
            times
                .map(|seconds| format!("{:.0}", seconds * 1e6))
                .join(" | "),
            format!("{:.0} | {bound}", floor * 1e6),
            ratios.map(|ratio| format!("{ratio:.2}")).join(" | "),
            format!("{} | {}", outcome.runs_text(), outcome.bits),
        ];
        println!("| {} |", cells.join(" | "));
        all.push(ratios);
    }
    if all.len() < cases.len() {
        return Err("some cases failed, so there are no means".into());
    }
    let [plain, first, settled] =
        [0, 1, 2].map(|column| geometric_mean(all.iter().map(|ratios| ratios[column])));
    println!(
        "| **Geometric mean** | | | | | | | | **{plain:.2}** | **{first:.2}** | **{settled:.2}** | | |"
    );
    Ok(())
}
