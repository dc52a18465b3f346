//! The CPU's engines beside each other, with what the launcher picks, and the `check` device.

use wavelaunch::prelude::*;
use wavelaunch_benches::{Result, geometric_mean};
use wavelaunch_core::testing::{Isa, Pin};

use super::runs::{self, Task, seconds, settled_seconds};
use crate::{head, introduce};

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
    runs::each(filters, |name, open| {
        let mut run = open(&cpu)?;
        let picks_lockstep = run(Task::Plan)?.contains("runs in lockstep");
        let native = seconds(&mut run, Some(Pin::Native))?;
        let mut ratios = Vec::new();
        for isa in [Isa::Avx512, Isa::Avx2, Isa::Portable] {
            ratios.push(seconds(&mut run, Some(Pin::Lockstep(isa)))? / native);
        }
        ratios.push(if picks_lockstep { ratios[0] } else { 1.0 });
        let settled = settled_seconds(&mut run)?;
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
        Ok(())
    })?;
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
