//! Tunes a vector add's 192 configurations from Rust, from Python and with Kernel Tuner, on a CUDA GPU.
//!
//! `cargo bench -p wavelaunch -- PYTHON [ROUNDS]`, where that Python has our package, Kernel Tuner and CuPy.
//!
//! Each search is a new process with empty caches. It is timed from when the data is ready on the host,
//! so opening the device counts and Python's imports do not.

use std::error::Error;
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use wavelaunch::prelude::*;

type Outcome<T> = Result<T, Box<dyn Error>>;

const KERNEL: &str = include_str!("vector_add.cu");
const SIZE: usize = 10_000_000;

fn source() -> Source {
    Source::cuda(KERNEL, "vector_add")
        .param("block_size_x", (32..=1024).step_by(32))
        .param("elements", [1, 2, 3, 4, 6, 8])
        .per_item(["elements"])
}

fn inputs() -> [Vec<f32>; 2] {
    [(1013, 7.0), (997, 3.0)]
        .map(|(period, scale)| (0..SIZE).map(|i| (i % period) as f32 / scale).collect())
}

/// Opens the device, and gives `work` the kernel's three arrays.
fn on_device<T>(
    [a, b]: &[Vec<f32>; 2],
    work: impl FnOnce(&mut Array<f32>, &Array<f32>, &Array<f32>) -> Outcome<T>,
) -> Outcome<T> {
    let device = Device::open("cuda")?;
    let (a, b) = (
        Array::from_slice(&device, SIZE, a)?,
        Array::from_slice(&device, SIZE, b)?,
    );
    work(&mut Array::zeros(&device, SIZE)?, &a, &b)
}

/// Our search. It verifies every configuration, which Kernel Tuner is spared.
fn search() -> Outcome<()> {
    let (inputs, mut opened) = (inputs(), 0.0);
    let began = Instant::now();
    let report = on_device(&inputs, |c, a, b| {
        opened = began.elapsed().as_secs_f64();
        // SAFETY: the kernel takes these arguments, and checks its index.
        let kernel = unsafe { source().bind((c, a, b, SIZE as i32)) };
        Ok(Tuner::new().strategy("brute_force").run(kernel, SIZE)?)
    })?;
    let seconds = began.elapsed().as_secs_f64();
    let best = report.best().ok_or("every trial failed")?;
    let passed = report
        .trials()
        .iter()
        .filter(|trial| trial.failure().is_none())
        .count();
    let compiling: f64 = report
        .trials()
        .iter()
        .map(|trial| trial.compile_seconds())
        .sum();
    eprintln!(
        "(opening and uploading took {opened:.2} s; compiling took {compiling:.2} s over all threads)"
    );
    let values: Vec<String> = best.params().map(|(_, value)| value.to_string()).collect();
    println!("{seconds} {passed} {}", values.join(" "));
    Ok(())
}

/// Runs one search, and gives its seconds and its winner.
fn cold(name: &str, command: &mut Command) -> Outcome<(f64, [i64; 2])> {
    let caches = tempfile::tempdir()?;
    for variable in ["WAVELAUNCH_CACHE", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH"] {
        command.env(variable, caches.path().join(variable));
    }
    let began = Instant::now();
    let output = command.output()?;
    let (whole, text) = (
        began.elapsed().as_secs_f64(),
        String::from_utf8(output.stdout)?,
    );
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
    let [seconds, "192", block, elements] = text
        .lines()
        .last()
        .unwrap_or_default()
        .split(' ')
        .collect::<Vec<_>>()[..]
    else {
        return Err(format!("{name} did not time 192 configurations: {text}").into());
    };
    let seconds: f64 = seconds.parse()?;
    println!(
        "{name}: {seconds:.2} s ({whole:.2} s as a process); block_size_x={block}, elements={elements}"
    );
    Ok((seconds, [block.parse()?, elements.parse()?]))
}

/// The median seconds of a launch of each winner, timed by turns.
fn race(winners: [[i64; 2]; 2]) -> Outcome<[f64; 2]> {
    let source = source();
    on_device(&inputs(), |c, a, b| {
        let mut times = [Vec::new(), Vec::new()];
        for turn in 0..200 {
            let [block, elements] = winners[turn % 2];
            // SAFETY: the kernel takes these arguments, and checks its index.
            let kernel = unsafe { source.bind((&mut *c, a, b, SIZE as i32)) };
            let mut kernel = kernel.set("block_size_x", block).set("elements", elements);
            kernel.launch(SIZE)?;
            times[turn % 2].push(
                a.device()
                    .time(|| (0..20).try_for_each(|_| kernel.launch(SIZE)))?,
            );
        }
        Ok(times.map(|mut times| {
            times.sort();
            times[times.len() / 2].as_secs_f64() / 20.0
        }))
    })
}

fn main() -> Outcome<()> {
    let arguments: Vec<String> = env::args()
        .skip(1)
        .filter(|word| word != "--bench")
        .collect();
    let (python, rounds) = match &arguments[..] {
        [word] if word == "--search" => return search(),
        [python] => (python, 3),
        [python, rounds] => (python, rounds.parse()?),
        _ => {
            println!("skipped: name a Python that has our package, Kernel Tuner and CuPy");
            return Ok(());
        }
    };
    let folder = tempfile::tempdir()?;
    let script = folder.path().join("script.py");
    fs::write(&script, include_str!("script.py"))?;
    println!("{}", Device::open("cuda")?);
    for _ in 0..rounds {
        let with = |package| {
            cold(
                package,
                Command::new(python).arg(&script).args([package, KERNEL]),
            )
        };
        let rust = cold("Rust", Command::new(env::current_exe()?).arg("--search"))?;
        let (script, theirs) = (with("wavelaunch")?, with("kernel_tuner")?);
        for (language, ours) in [("Rust", rust), ("Python", script)] {
            let [our_launch, their_launch] = race([ours.1, theirs.1])?.map(|seconds| seconds * 1e6);
            println!(
                "from {language}: time ratio {:.3}; winners {our_launch:.2} and {their_launch:.2} µs, ratio {:.3}",
                ours.0 / theirs.0,
                our_launch / their_launch
            );
        }
        println!();
    }
    Ok(())
}
