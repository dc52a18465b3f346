//! Kernels that are written with iterators, closures and vectors, beside the same with loops.

use wavelaunch_benches::outcome::Bits;
use wavelaunch_benches::study::fluent::pairs;
use wavelaunch_benches::timing::median;
use wavelaunch_benches::workload::How;
use wavelaunch_benches::{Result, geometric_mean, head};

use crate::options::Options;

const ROUNDS: usize = 5;

/// Times the model's schedule for each, with the two taking turns.
pub fn print(options: &Options) -> Result<()> {
    let (device, mut ratios) = (options.device()?, Vec::new());
    println!("{device}: {}\n", device.info().driver);
    head(&["Case", "Loops, µs", "Fluent", "Same schedule", "Bits"]);
    for pair in pairs() {
        let mut sides = Vec::new();
        for case in pair {
            let mut work = case.open(&device, options.sizes)?;
            let schedule = [work.plan(How::Automatic)?[0].schedule];
            let output = work.output(How::Given(&schedule))?;
            sides.push((work, schedule, output, Vec::new()));
        }
        for _ in 0..ROUNDS {
            for (work, schedule, _, times) in &mut sides {
                times.push(work.typical_seconds(How::Given(schedule))?);
            }
        }
        let [loops, fluent] = [0, 1].map(|side| median(sides[side].3.clone()));
        let bits = Bits::of(&sides[1].2, &sides[0].2, pair[0].reordering());
        let (name, is_same, ratio) = (pair[1].name, sides[0].1 == sides[1].1, fluent / loops);
        println!(
            "| {name} | {:.0} | {ratio:.3} | {is_same} | {bits} |",
            loops * 1e6
        );
        ratios.push(ratio);
    }
    println!(
        "| **Geometric mean** | | **{:.3}** | | |",
        geometric_mean(ratios.into_iter())
    );
    Ok(())
}
