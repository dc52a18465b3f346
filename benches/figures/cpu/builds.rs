//! Another build of this program beside this one, on the CPU.

use std::process::Command;

use wavelaunch::prelude::*;
use wavelaunch_benches::{Result, geometric_mean};

use super::runs::{self, settled_seconds};
use crate::{head, introduce};

/// Prints each case's seconds and name.
pub fn print_seconds(filters: &[String]) -> Result<()> {
    runs::each(filters, |name, open| {
        println!("{} {name}", settled_seconds(&mut open(&Device::cpu())?)?);
        Ok(())
    })
}

/// The first argument is the other program, and the rest are filters.
pub fn print(arguments: &[String]) -> Result<()> {
    let (other, filters) = (arguments.split_first()).ok_or("name the other build of `figures`")?;
    introduce(&Device::cpu());
    head(&["Case", "This build, µs", "The other"]);
    let mut ratios = Vec::new();
    runs::each(filters, |name, open| {
        let ours = settled_seconds(&mut open(&Device::cpu())?)?;
        let output = Command::new(other).args(["cpu-seconds", name]).output()?;
        let theirs = String::from_utf8(output.stdout)?;
        let theirs =
            (theirs.lines()).find_map(|line| line.split_once(' ').filter(|it| it.1 == name));
        let (theirs, _) = theirs.ok_or_else(|| format!("{other} gave no time for {name}"))?;
        let ratio = theirs.parse::<f64>()? / ours;
        println!("| {name} | {:.0} | {ratio:.2} |", ours * 1e6);
        ratios.push(ratio);
        Ok(())
    })?;
    println!(
        "| **Geometric mean** | | **{:.2}** |",
        geometric_mean(ratios)
    );
    Ok(())
}
