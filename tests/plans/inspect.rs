//! Shows what becomes of a case of the `experts` benchmark on an H100, and needs no GPU.
//!
//! ```sh
//! cargo run -p wavelaunch-plan-tests --example inspect -- matmul gemv:odd
//! cargo run -p wavelaunch-plan-tests --example inspect -- --out /tmp/code matmul group=16x16 stage=8,16
//! ```
//!
//! It prints the plan of each case that is named, or of all. Words after a case give its schedules,
//! as in a sweep. With `--out`, each one's program, CUDA, machine code and report go to that folder.
//! That needs NVRTC, and `nvdisasm` on the path or in `WAVELAUNCH_NVDISASM`.

mod stand_in;

use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Instant;
use std::{env, fs};

use wavelaunch::prelude::*;
use wavelaunch_benches::study::{CASES, Case};
use wavelaunch_benches::workload::How;
use wavelaunch_benches::{Result, notation};
use wavelaunch_codegen::c::{self, Dialect};
use wavelaunch_cuda::Nvrtc;
use wavelaunch_ir::Kernel;
use wavelaunch_ir::passes::{self, Variant};

fn main() -> ExitCode {
    // SAFETY: no other thread has started.
    unsafe { stand_in::install() };
    let arguments: Vec<String> = env::args().skip(1).collect();
    match run(&arguments.iter().map(String::as_str).collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &[&str]) -> Result<()> {
    let (folder, words) = match arguments {
        ["--out", folder, words @ ..] => (Some(Path::new(folder)), words),
        words => (None, words),
    };
    let all: Vec<_> = CASES.iter().map(|case| case.name).collect();
    let words = if words.is_empty() { &all } else { words };
    let device = Device::open("cuda")?;
    let mut lines = words.chunk_by(|_, next| Case::with_sizes(next).is_err());
    lines.try_for_each(|line| inspect(&device, line[0], &line[1..], folder))
}

fn inspect(device: &Device, name: &str, words: &[&str], folder: Option<&Path>) -> Result<()> {
    let (case, sizes) = Case::with_sizes(name)?;
    let work = &mut *case.open(device, sizes)?;
    let model = work.plan(How::Automatic)?.remove(0);
    let schedules = notation::read(if words.is_empty() { &["model"] } else { words }, &model)?;
    for (place, given) in schedules.chunks(1).enumerate() {
        let how = if words.is_empty() {
            How::Automatic
        } else {
            How::Given(given)
        };
        let title = format!("# {name} {}", notation::write(&given[0], model.rank));
        let plan = match work.plan(how) {
            Ok(mut plans) => plans.remove(0).text,
            Err(error) if schedules.len() == 1 => return Err(error),
            Err(error) => {
                println!("{title}\nskipped: {error}\n");
                continue;
            }
        };
        println!("{title}\n{plan}");
        if let Some(folder) = folder {
            fs::create_dir_all(folder)?;
            let number = if place == 0 {
                String::new()
            } else {
                format!("-{place}")
            };
            let stem = folder.join(name.replace(':', "-") + &number);
            let (kernel, variant) = work.compiler_inputs(how)?.remove(0);
            let report = write_code(&kernel, &variant, &stem)?;
            fs::write(
                stem.with_extension("txt"),
                format!("{title}\n{plan}\n{report}\n"),
            )?;
            println!("{report}\n  {}.{{ir,cu,sass,txt}}", stem.display());
        }
        println!();
    }
    Ok(())
}

/// Writes each stage's code beside `stem`, and gives what ptxas reported and how long the stages took.
fn write_code(kernel: &Kernel, variant: &Variant, stem: &Path) -> Result<String> {
    let began = Instant::now();
    let program = passes::compile(kernel, variant)?;
    let in_passes = began.elapsed();
    let source = c::write(&program, Dialect::Cuda);
    fs::write(stem.with_extension("ir"), program.to_string())?;
    fs::write(stem.with_extension("cu"), &source)?;

    let nvrtc = Nvrtc::load()?;
    // Its first compile also starts it up.
    nvrtc.compile("", "sm_90", &[])?;
    let options = [Nvrtc::OPTIONS, &["--ptxas-options=-v"]].concat();
    let began = Instant::now();
    let compiled = nvrtc.compile(&source, "sm_90", &options)?;
    let in_nvrtc = began.elapsed();

    let binary = stem.with_extension("cubin");
    fs::write(&binary, &compiled.binary)?;
    let tool = env::var_os("WAVELAUNCH_NVDISASM").unwrap_or("nvdisasm".into());
    let output = Command::new(&tool).arg("-c").arg(&binary).output();
    let output = output.map_err(|error| format!("{}: {error}", tool.display()))?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    fs::write(stem.with_extension("sass"), output.stdout)?;

    let lines = compiled
        .log
        .lines()
        .filter(|line| line.contains("registers") || line.contains("spill"));
    let resources: Vec<_> = lines
        .map(|line| line.trim_start_matches(|c: char| !c.is_ascii_digit()))
        .collect();
    Ok(format!(
        "  ptxas: {}\n  The passes took {in_passes:.0?} in this build, and NVRTC {in_nvrtc:.0?} for {} lines.",
        resources.join("; "),
        source.lines().count()
    ))
}
