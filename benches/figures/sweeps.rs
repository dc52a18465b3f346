//! The launcher's choices beside a full sweep of shapes and items a thread.

use rayon::prelude::*;
use wavelaunch::prelude::*;
use wavelaunch_benches::cases::Case;
use wavelaunch_benches::data::compare;
use wavelaunch_benches::subject::{Subject, Tiling};
use wavelaunch_benches::sweep::{rank, tilings};
use wavelaunch_benches::timing::race;
use wavelaunch_benches::{Result, geometric_mean};

use crate::{head, introduce};

/// The tilings that the device can run, compiled on all cores.
fn compiled(case: &Case, device: &Device) -> Result<Vec<Tiling>> {
    let single = Tiling::plain(&vec![1; case.extents.len()]);
    let planned = case.open(device)?.plan(Some(&single))?.0.schedule;
    let mut tilings = tilings(
        &case.extents,
        planned.ok_or("the plan has no schedule")?.order,
    );
    // Threads then start on different variants, instead of waiting for one.
    tilings.sort_by_key(|tiling| tiling.schedule.map(|it| it.items));
    let chunks = tilings.par_chunks(tilings.len().div_ceil(rayon::current_num_threads()));
    let runnable = chunks.map(|chunk| {
        let mut subject = case.open(device)?;
        let runs = |tiling: &&Tiling| subject.plan(Some(tiling)).is_ok();
        Ok(chunk.iter().filter(runs).cloned().collect())
    });
    Ok(runnable.collect::<Result<Vec<Vec<_>>>>()?.concat())
}

fn sweep(case: &Case, subject: &mut dyn Subject) -> Result<Vec<(Tiling, f64)>> {
    let tilings = compiled(case, subject.device())?;
    rank(tilings, |tiling, launches| {
        subject.seconds(Some(tiling), launches)
    })
}

/// Prints each case's best tilings, with their times in microseconds.
pub fn print_fastest(cases: &[Case]) -> Result<()> {
    let device = Device::best()?;
    introduce(&device);
    for case in cases {
        println!("{}", case.name());
        for (tiling, seconds) in sweep(case, &mut *case.open(&device)?)?.iter().take(100) {
            println!("  {:9.2} {tiling}", seconds * 1e6);
        }
    }
    Ok(())
}

/// Prints the first and the settled choice's time over that of the sweep's best.
pub fn print_choices(cases: &[Case]) -> Result<()> {
    let device = Device::best()?;
    introduce(&device);
    head(&[
        "Case",
        "Swept",
        "Best, µs",
        "First launch",
        "Settled",
        "Best tiling",
        "First choice",
        "Settled choice",
    ]);
    let mut ratios = Vec::new();
    for case in cases {
        let subject = &mut *case.open(&device)?;
        let (first, _) = subject.plan(None)?;
        let settled = subject.settle()?;
        let swept = sweep(case, subject)?;
        let best = &swept.first().ok_or("the device can run no tiling")?.0;
        let sides = [Some(best), Some(&first), None];
        let expected = subject.digest(Some(&Tiling::plain(&best.group)))?;
        for side in sides {
            compare(&case.name(), &subject.digest(side)?, &expected, 0.0)?;
        }
        let times = race(3, |side, launches| subject.seconds(sides[side], launches))?;
        let ratio = [times[1] / times[0], times[2] / times[0]];
        println!(
            "| {} | {} | {:.1} | {:.2} | {:.2} | {best} | {first} | {settled} |",
            case.name(),
            swept.len(),
            times[0] * 1e6,
            ratio[0],
            ratio[1]
        );
        ratios.push(ratio);
    }
    let [first, settled] =
        [0, 1].map(|side| geometric_mean(ratios.iter().map(|ratio| ratio[side])));
    println!("| **Geometric mean** | | | **{first:.2}** | **{settled:.2}** | | | |");
    Ok(())
}
