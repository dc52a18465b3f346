//! Whether a kernel's earlier launches, on other data, harm the choice for its later ones.

use std::env;
use std::process::{Command, Stdio};
use std::time::Instant;

use wavelaunch::prelude::*;
use wavelaunch_benches::outcome::{Bits, Outcome};
use wavelaunch_benches::study::{Case, Sizes};
use wavelaunch_benches::workload::How;
use wavelaunch_benches::{Result, head, notation};

use crate::options::Options;

/// The part that the child process runs.
pub const ALONE: &str = "skewed-alone";

/// The launches in which an inherited choice should be found out. Until then it counts as settled.
const NOTICE: usize = 300;

/// A case's settled microseconds, and its schedule.
fn settle(name: &str, device: &Device, options: &Options) -> Result<(f64, String)> {
    let work = &mut *Case::named(name)?.open(device, options.sizes)?;
    let began = Instant::now();
    for _ in (0..NOTICE).take_while(|_| began.elapsed() < options.patience) {
        work.launch(How::Automatic)?;
        device.sync()?;
    }
    work.reset()?;
    let Outcome { settled, bits, .. } = Outcome::of(work, options.patience, None)?;
    if bits == Bits::Wrong {
        return Err(format!("{name}: the output is not the plain schedule's").into());
    }
    let plan = &settled.plans[0];
    Ok((
        settled.seconds * 1e6,
        notation::write(&plan.schedule, plan.rank),
    ))
}

pub fn print_alone(options: &Options) -> Result<()> {
    let (time, schedule) = settle("spmv_skewed", &options.device()?, options)?;
    println!("{time} {schedule}");
    Ok(())
}

pub fn print(options: &Options) -> Result<()> {
    let device = options.device()?;
    let child = Command::new(env::current_exe()?)
        .args([ALONE, "--on", &options.devices[0]])
        .args(["--patience", &options.patience.as_secs_f64().to_string()])
        .args((options.sizes == Sizes::Odd).then_some("--odd"))
        .env("WAVELAUNCH_CACHE", "off")
        .stderr(Stdio::inherit())
        .output()?;
    let text = String::from_utf8(child.stdout)?;
    let (alone, its_schedule) = text.trim().split_once(' ').ok_or("the run alone failed")?;
    let alone: f64 = alone.parse()?;
    settle("spmv", &device, options)?;
    let (after, schedule) = settle("spmv_skewed", &device, options)?;
    println!("{device}\n");
    head(&["`spmv_skewed`", "Settled, µs", "Ratio", "Schedule"]);
    println!("| Alone | {alone:.0} | 1.00 | {its_schedule} |");
    println!(
        "| After `spmv` | {after:.0} | {:.2} | {schedule} |",
        after / alone
    );
    Ok(())
}
