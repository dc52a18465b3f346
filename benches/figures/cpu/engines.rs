//! The CPU's engines beside each other, with what the launcher picks, and the `check` device.

use std::time::{Duration, Instant};

use wavelaunch::prelude::*;
use wavelaunch_benches::study::{CASES, Sizes};
use wavelaunch_benches::timing::median;
use wavelaunch_benches::workload::How;
use wavelaunch_benches::{Result, cases, geometric_mean, held_out};
use wavelaunch_core::testing::{Isa, Pin, pin_engine};

use crate::{head, introduce};

/// Runs a case's launches once, and gives the first plan's text if it is asked for that instead.
type Run = Box<dyn FnMut(Task) -> Result<String>>;

enum Task {
    Launch,
    Plan,
}

/// The median seconds of some runs, for which it allows half a second.
fn seconds(run: &mut Run, pin: Option<Pin>) -> Result<f64> {
    pin_engine(pin);
    let (mut times, began) = (Vec::new(), Instant::now());
    while times.len() < 3 || began.elapsed() < Duration::from_millis(500) {
        let began = Instant::now();
        run(Task::Launch)?;
        times.push(began.elapsed().as_secs_f64());
    }
    pin_engine(None);
    Ok(median(times))
}

pub fn print(filters: &[String]) -> Result<()> {
    let (cpu, check) = (Device::cpu(), Device::open("check")?);
    introduce(&cpu);
    head(&[
        "Case",
        "Native, µs",
        "Lockstep",
        "With AVX2",
        "Portable",
        "The model's pick",
        "Settled",
        "`check` over settled",
    ]);
    let mut rows = Vec::new();
    let mut row = |name: &str, open: &dyn Fn(&Device) -> Result<Run>| {
        if !(filters.is_empty() || filters.iter().any(|it| name.contains(it))) {
            return Ok(());
        }
        let mut run = open(&cpu)?;
        let picks_lockstep = run(Task::Plan)?.contains("runs in lockstep");
        let native = seconds(&mut run, Some(Pin::Native))?;
        let mut ratios = Vec::new();
        for isa in [Isa::Avx512, Isa::Avx2, Isa::Portable] {
            ratios.push(seconds(&mut run, Some(Pin::Lockstep(isa)))? / native);
        }
        ratios.push(if picks_lockstep { ratios[0] } else { 1.0 });
        (0..6).try_for_each(|_| run(Task::Launch).map(drop))?;
        let settled = seconds(&mut run, None)?;
        drop(run);
        ratios.extend([
            settled / native,
            seconds(&mut open(&check)?, None)? / settled,
        ]);
        let cells: String = ratios
            .iter()
            .map(|ratio| format!(" {ratio:.2} |"))
            .collect();
        println!("| {name} | {:.0} |{cells}", native * 1e6);
        rows.push(ratios);
        Result::Ok(())
    };

    for case in &CASES {
        row(case.name, &|device| {
            let (mut workload, device) = (case.open(device, Sizes::Small)?, device.clone());
            Ok(Box::new(move |task| match task {
                Task::Launch => {
                    workload.launch(How::Automatic)?;
                    Ok(device.sync().map(|()| String::new())?)
                }
                Task::Plan => Ok(workload.plan(How::Automatic)?.remove(0).text),
            }))
        })?;
    }
    for case in held_out::all().into_iter().chain(cases::for_the_cpu()) {
        row(&case.name(), &|device| {
            let mut subject = case.open(device)?;
            Ok(Box::new(move |task| match task {
                Task::Launch => {
                    subject.launch(None, 1)?;
                    Ok(subject.device().sync().map(|()| String::new())?)
                }
                Task::Plan => subject.reasons(),
            }))
        })?;
    }
    let mean = |column: usize| {
        format!(
            " **{:.2}** |",
            geometric_mean(rows.iter().map(|row| row[column]))
        )
    };
    println!(
        "| **Geometric mean** | |{}",
        String::from_iter((0..6).map(mean))
    );
    Ok(())
}
