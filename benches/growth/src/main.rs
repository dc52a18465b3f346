//! Times each step from a kernel's source to its first launch, at the usual size and at ten times
//! that.
//!
//! ```text
//! cargo run -p wavelaunch-growth -- [SHAPE..] [check] [debug] [release]
//! ```
//!
//! It builds and launches kernels of each shape, and checks each device's results against the CPU's. It
//! needs an OpenCL device, a wgpu device, NVRTC and hiprtc. Times are seconds of processor time, and the
//! empty kernel shows the fixed cost of cargo, linking or a driver's start. Launches are from an
//! unoptimised build, on a 2 MiB stack, with every cache off.

mod clock;
mod shapes;

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use shapes::SHAPES;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The name and seconds of each step.
type Times = Vec<(String, f64)>;

/// Each kind of build, with its options for cargo and for rustc. A debug build is also run.
const BUILDS: [(&str, &[&str], &[&str]); 3] = [
    ("check", &["--profile=check"], &[]),
    ("debug", &["--features=drivers"], &["-Cdebuginfo=2"]),
    ("release", &["--release"], &[]),
];

/// One process for each, since the compilers of HIP and of lavapipe cannot share one.
const BACKENDS: [&str; 2] = ["opencl", "wgpu"];

fn output(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    if !output.status.success() {
        let log = String::from_utf8_lossy(&output.stderr);
        return Err(format!("{command:?} ended with {}:\n{log}", output.status).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

struct Bench {
    /// The names of the builds to time.
    builds: Vec<&'static str>,
    /// `target/debug`.
    folder: PathBuf,
}

impl Bench {
    /// Builds `subject` around this source. Writing the file makes cargo build it again.
    fn build(&self, source: &str, cargo: &[&str], rustc: &[&str]) -> Result<f64> {
        let file = self.folder.join("growth-kernel.rs");
        fs::write(&file, source)?;
        let mut command = Command::new(env!("CARGO"));
        command
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .args(["rustc", "--bin=subject"])
            .args(cargo)
            .args(["--", "--cfg=generated"])
            .args(rustc)
            .env("GROWTH_KERNEL", file)
            .env("CARGO_INCREMENTAL", "0")
            // Cargo's default, and not this workspace's. It also has the largest stack frames.
            .env("CARGO_PROFILE_DEV_OPT_LEVEL", "0");
        let (seconds, result) = clock::timed(|| output(&mut command));
        result.map(|_| seconds)
    }

    fn run(&self, backend: &str, times: &mut Times) -> Result<()> {
        let mut command = Command::new(self.folder.join("subject"));
        command.arg(backend).envs([
            ("WAVELAUNCH_CACHE", "off"),
            ("WAVELAUNCH_TUNING", "model"),
            ("POCL_KERNEL_CACHE", "0"),
            ("MESA_SHADER_CACHE_DISABLE", "true"),
            ("CUDA_CACHE_DISABLE", "1"),
        ]);
        for (step, seconds) in output(&mut command)?
            .lines()
            .filter_map(|line| line.split_once('\t'))
        {
            if times.iter().all(|(earlier, _)| earlier != step) {
                times.push((step.to_owned(), seconds.parse()?));
            }
        }
        Ok(())
    }

    fn measure(&self, source: &str) -> Result<Times> {
        let mut times = Times::new();
        for (name, cargo, rustc) in BUILDS {
            if !self.builds.contains(&name) {
                continue;
            }
            times.push((name.to_owned(), self.build(source, cargo, rustc)?));
            for backend in BACKENDS.iter().filter(|_| name == "debug") {
                if let Err(error) = self.run(backend, &mut times) {
                    eprintln!("{error}");
                }
            }
        }
        Ok(times)
    }
}

/// The names among `all` that the command line has, or all if it has none.
fn chosen(all: &[&'static str]) -> Vec<&'static str> {
    let named = |name: &&str| env::args().any(|argument| argument == *name);
    let some: Vec<_> = all.iter().copied().filter(named).collect();
    if some.is_empty() { all.to_vec() } else { some }
}

fn main() -> Result<()> {
    let (shapes, builds) = (SHAPES.map(|shape| shape.name), BUILDS.map(|build| build.0));
    let known = [&shapes[..], &builds[..]].concat();
    if let Some(name) = env::args().skip(1).find(|name| !known.contains(&&**name)) {
        return Err(format!("`{name}` is not one of {}", known.join(", ")).into());
    }
    let bench = Bench {
        builds: chosen(&builds),
        folder: env::current_exe()?
            .with_file_name("")
            .with_file_name("debug"),
    };
    // The first round builds the dependencies.
    let empty = SHAPES[0].source(0);
    bench.measure(&empty)?;
    let fixed = bench.measure(&empty)?;

    println!(
        "| Shape | Step | Empty (s) | Usual (s) | Ten times (s) | Ratio | Less the empty one |"
    );
    println!("| --- | --- | --- | --- | --- | --- | --- |");
    for shape in SHAPES
        .iter()
        .filter(|shape| chosen(&shapes).contains(&shape.name))
    {
        let usual = bench.measure(&shape.source(shape.size))?;
        let large = bench.measure(&shape.source(10 * shape.size))?;
        for (step, fixed) in &fixed {
            let name = shape.name;
            let find = |times: &Times| times.iter().find(|time| time.0 == *step).map(|time| time.1);
            let (Some(usual), Some(large)) = (find(&usual), find(&large)) else {
                println!("| {name} | {step} | failed | | | | |");
                continue;
            };
            // A difference of less than this is noise.
            let net = match usual - fixed > 0.2 * fixed {
                true => format!("{:.1}", (large - fixed) / (usual - fixed)),
                false => "-".to_owned(),
            };
            let ratio = large / usual;
            println!(
                "| {name} | {step} | {fixed:.3} | {usual:.3} | {large:.3} | {ratio:.1} | {net} |"
            );
        }
    }
    Ok(())
}
