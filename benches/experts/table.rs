//! The cases beside the expert's, on each device.

use wavelaunch::prelude::*;
use wavelaunch_benches::data::compare;
use wavelaunch_benches::outcome::{Bits, Outcome};
use wavelaunch_benches::study::{CASES, Case, Sizes};
use wavelaunch_benches::{Result, geometric_mean, head, notation};

use crate::expert::{Best, Expert};
use crate::options::Options;

const COLUMNS: &str = "Case,Plain,First,Settled,Expert,Way,Plain ratio,First ratio,Settled ratio,Launches,Bits,Cold,Settled schedule";

const KEY: &str = "\
Times are the device's, in µs, and ratios are over the expert's. Launches are those made before the choice settled.
Bits are compared with the plain schedule's. Cold is the host's ms for the first launch, but `gemv_wide` and
`spmv_skewed` follow another case of their kernel unless they run alone. The means leave out `gemv_wide`.";

const ODD: &str = "\
Every large extent is odd. Where a library is the best at round sizes, the expert is its own time at these. Elsewhere
it is the hand-written kernel's time at round sizes, scaled by the work, and has no output to compare.";

pub fn print(names: &[&str], options: &Options) -> Result<()> {
    let cases: Vec<&Case> = match names {
        [] => CASES.iter().collect(),
        _ => names
            .iter()
            .map(|name| Case::named(name))
            .collect::<Result<_>>()?,
    };
    let expert = (!options.recorded).then(Expert::open).transpose()?;
    let best = |case: &&Case| match &expert {
        Some(expert) => expert.best(case, options.sizes),
        None => Ok(Best::recorded(case, options.sizes)),
    };
    let experts = cases.iter().map(best).collect::<Result<Vec<_>>>()?;
    println!("{KEY}");
    if options.sizes == Sizes::Odd {
        println!("{ODD}");
    }
    let mut failures = Vec::new();
    for name in &options.devices {
        let device = Device::open(name)?;
        println!("\n{device}: {}\n", device.info().driver);
        head(&COLUMNS.split(',').collect::<Vec<_>>());
        let mut ratios = Vec::new();
        for (case, expert) in cases.iter().zip(&experts) {
            match print_row(case, expert, &device, options) {
                Ok(row) => ratios.extend(case.is_in_mean().then_some(row)),
                Err(error) => {
                    println!("| {} | FAILED: {error} |", case.name);
                    failures.push(format!("{} on {name}", case.name));
                }
            }
        }
        if !ratios.is_empty() {
            let [plain, first, settled] =
                [0, 1, 2].map(|column| geometric_mean(ratios.iter().map(|row| row[column])));
            let count = ratios.len();
            println!(
                "| **Geometric mean of {count}** | | | | | | **{plain:.2}** | **{first:.2}** | **{settled:.2}** | | | | |"
            );
        }
    }
    match failures.is_empty() {
        true => Ok(()),
        false => Err(format!("these failed: {}", failures.join(", ")).into()),
    }
}

/// Gives the plain, first and settled times over the expert's, unless an output is wrong.
fn print_row(case: &Case, expert: &Best, device: &Device, options: &Options) -> Result<[f64; 3]> {
    let work = &mut *case.open(device, options.sizes)?;
    let ours = Outcome::of(work, options.patience, case.reordering())?;
    let times = [ours.plain, ours.first.seconds, ours.settled.seconds];
    let ratios = times.map(|seconds| seconds / expert.seconds);
    let [first, settled] = [&ours.first, &ours.settled]
        .map(|timed| notation::write(&timed.plans[0].schedule, timed.plans[0].rank));
    let cells = [
        case.name.to_owned(),
        times
            .map(|seconds| format!("{:.0}", seconds * 1e6))
            .join(" | "),
        format!("{:.0} | {}", expert.seconds * 1e6, expert.way),
        ratios.map(|ratio| format!("{ratio:.2}")).join(" | "),
        format!(
            "{} | {} | {:.0}",
            ours.runs_text(),
            ours.bits,
            ours.cold * 1e3
        ),
        if first == settled {
            settled
        } else {
            format!("{settled} (first: {first})")
        },
    ];
    println!("| {} |", cells.join(" | "));
    if ours.bits == Bits::Wrong {
        return Err("the output is not the plain schedule's".into());
    }
    if let Some(theirs) = &expert.output {
        compare(
            "beside the expert",
            &ours.output.sums,
            &theirs.sums,
            case.tolerance(),
        )?;
    }
    Ok(ratios)
}
