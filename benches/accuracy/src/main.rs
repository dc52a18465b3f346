//! Measures the error of each maths function on each device. `docs/accuracy.md` has the worst of each
//! family of functions on each backend.
//!
//! ```text
//! cargo run --release -p wavelaunch-accuracy -- [--only=WORD,..] [DEVICE..]
//! ```
//!
//! `--only` keeps the rows whose type or function is one of the words, as in `--only=f64,erf`.
//!
//! Each function gets 59 edge values, or every pair of them, and seeded samples: 100,000 for `f32`, 4,000
//! for `f64` and 20,000 for `f16`. A third are of any size. The rest are small, near 1, near multiples of
//! π/2, or within the range of `exp`. The true values come from `dashu-float` at 96 bits for `f64`, and
//! from `f64` for the others. For `/` and `sqrt` the error is from Rust's correctly rounded result. The
//! table leaves out cases with a subnormal or infinite value, and lists each kind of disagreement among those.
//!
//! The special functions get as many samples again, spread evenly within 4, 12, 40 and 180 of zero, and
//! their true values have 160 bits. Complex operands have any angle, and norms from 1/32 to 32. They, and
//! `ln_gamma` below -3, count only where the function is well conditioned: where it magnifies a small
//! relative change of its operands at most 4 times.

mod complex;
mod exact;
mod functions;
mod inputs;
mod special;

use std::collections::BTreeMap;
use std::fmt::Debug;

use rayon::prelude::*;
use wavelaunch::prelude::*;
use wavelaunch::{ErrorKind, Result};

use exact::{Exact, Reference, error};
use functions::{Basic, Special, Transcendental};

/// The reference for an `f64` takes far longer, so that has fewer.
const SAMPLES: usize = 100_000;
const F64_SAMPLES: usize = 4000;

/// A result that is further off than this is wrong, and not just imprecise.
const WRONG: f64 = 16.0;

/// The most that a well-conditioned function magnifies a small relative change of its operands.
const WELL_CONDITIONED: f64 = 4.0;

/// What the command line asks for.
struct Table {
    devices: Vec<Device>,
    /// The types and functions to measure, or none for all.
    only: Vec<String>,
}

impl Table {
    fn has_row(&self, ty: &str, function: impl Debug) -> bool {
        let function = format!("{function:?}");
        self.only.is_empty() || self.only.iter().any(|word| word == ty || *word == function)
    }
}

fn print_cell(error: f64) {
    match error {
        ..1e4 => print!(" {} |", (error * 10.0).round() / 10.0),
        _ => print!(" {error:.0e} |"),
    }
}

/// What one device makes of one function.
#[derive(Default)]
struct Findings {
    /// The greatest error where no operand or result is subnormal or not finite.
    worst: f64,
    /// How many results differ from Rust's in each way, and the first of them.
    differences: BTreeMap<&'static str, (usize, String)>,
}

impl Findings {
    fn note<T: Float>(
        &mut self,
        function: impl Reference,
        x: [T; 3],
        got: T,
        rust: T,
        exact: Exact,
    ) {
        let wide = Number::cast::<f64>;
        let (error, x, got, rust) = (error(got, exact), x.map(wide), wide(got), wide(rust));
        if function.is_near_root(x, exact[0]) && got.is_finite() {
            return;
        }
        let operands = &x[..function.arity()];
        let (least, greatest) = (wide(T::MIN_POSITIVE), wide(T::MAX));
        let computed = [exact[0], function.intermediate(x, rust)];
        let mut sizes = operands.iter().chain(&computed).map(|x| x.abs());
        let is_subnormal = sizes.clone().any(|size| 0.0 < size && size < least);
        if !is_subnormal && sizes.all(|size| size <= greatest) {
            self.worst = self.worst.max(error);
        }
        let is_flushed = got == 0.0 && rust != 0.0 && error > 1.0;
        let kind = if is_subnormal && (error > WRONG || is_flushed) {
            "subnormal"
        } else if error > WRONG {
            "wrong"
        } else if got == 0.0 && rust == 0.0 && got.to_bits() != rust.to_bits() {
            "sign of zero"
        } else {
            return;
        };
        let example = || {
            format!(
                "{operands:?} gives {got:?}; exact {:?}, Rust {rust:?}",
                exact[0]
            )
        };
        self.differences
            .entry(kind)
            .or_insert_with(|| (0, example()))
            .0 += 1;
    }
}

/// What `device` gives for each of `inputs`, or `None` if it lacks the function.
fn results<T: Float>(
    device: &Device,
    function: impl Reference,
    inputs: &[[T; 3]],
) -> Result<Option<Vec<T>>> {
    let x = Array::from_slice(device, inputs.len(), inputs)?;
    let mut y = Array::zeros(device, inputs.len())?;
    // One size for all, so that the kernel is compiled once.
    match function.kernel(&x, &mut y).group_size(64).launch(..) {
        Err(error) if error.kind() == ErrorKind::Unsupported => Ok(None),
        launched => launched.and_then(|()| y.to_vec()).map(Some),
    }
}

/// Prints a row for each function, and adds the differences from Rust to `notes`.
fn measure<T: Float, F: Reference>(
    ty: &str,
    table: &Table,
    samples: &[[T; 3]],
    notes: &mut Vec<String>,
) -> Result<()> {
    for &function in F::ALL.iter().filter(|function| table.has_row(ty, function)) {
        let inputs = [&inputs::edges(function.arity() > 1), samples].concat();
        let references = |x: &[T; 3]| (function.on_host(*x), function.exact(*x));
        let references: Vec<_> = inputs.par_iter().map(references).collect();
        print!("| {ty} | {function:?} |");
        for device in &table.devices {
            let Some(results) = results(device, function, &inputs)? else {
                print!(" - |");
                continue;
            };
            let mut findings = Findings::default();
            for ((x, got), (rust, exact)) in inputs.iter().zip(results).zip(&references) {
                findings.note(function, *x, got, *rust, *exact);
            }
            print_cell(findings.worst);
            notes.extend(findings.differences.iter().map(|(kind, (count, example))| {
                format!(
                    "{} {ty} {function:?}: {kind} ({count}): {example}",
                    device.info().id
                )
            }));
        }
        println!();
    }
    Ok(())
}

fn measure_all<T: Float>(
    ty: &str,
    table: &Table,
    count: usize,
    notes: &mut Vec<String>,
) -> Result<()> {
    let samples = inputs::samples::<T>(count);
    measure::<T, Basic>(ty, table, &samples, notes)?;
    measure::<T, Transcendental>(ty, table, &samples, notes)?;
    let samples = [samples, inputs::special_samples(count)].concat();
    measure::<T, Special>(ty, table, &samples, notes)
}

fn main() -> Result<()> {
    let (mut devices, mut only) = (Vec::new(), Vec::new());
    for argument in std::env::args().skip(1) {
        match argument.strip_prefix("--only=") {
            Some(words) => only.extend(words.split(',').map(str::to_owned)),
            None => devices.push(Device::open(&argument)?),
        }
    }
    if devices.is_empty() {
        devices = Device::all();
    }
    let names = devices
        .iter()
        .map(|device| format!(" {} ({}) |", device.info().id, device.info().name));
    println!("| Type | Function |{}", names.collect::<String>());
    println!("| --- | --- |{}", " --- |".repeat(devices.len()));
    let (table, mut notes) = (Table { devices, only }, Vec::new());
    measure_all::<f32>("f32", &table, SAMPLES, &mut notes)?;
    measure_all::<f64>("f64", &table, F64_SAMPLES, &mut notes)?;
    measure_all::<f16>("f16", &table, SAMPLES / 5, &mut notes)?;
    complex::measure::<f32>("Complex32", &table, SAMPLES)?;
    complex::measure::<f64>("Complex64", &table, F64_SAMPLES)?;
    notes.sort();
    println!("\n{}", notes.join("\n"));
    Ok(())
}
