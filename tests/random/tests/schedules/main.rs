//! Random kernels under random schedules, held to one plain item a thread on the same device. They
//! are written in the IR and given straight to the launcher, so a seed costs no time in rustc.

mod runner;

use std::collections::BTreeMap;
use std::process::ExitCode;

use fastrand::Rng;
use wavelaunch::{Device, Result};
use wavelaunch_ir::MAX_RANK;
use wavelaunch_launcher::{Error, Fixed};
use wavelaunch_random_tests::settings;
use wavelaunch_tests_harness::{Need, cases};
use wavelaunch_tests_sketch::{Case, Scale, schedule};

use runner::{Outcome, Runner};

cases!("schedules": agree[Source]);

/// Each theme has its turn in these.
const QUICK_BATCH: std::ops::Range<u64> = 0..11;

type Counts = BTreeMap<&'static str, usize>;

fn main() -> ExitCode {
    // SAFETY: no other thread has started.
    unsafe { wavelaunch_tests_harness::main(CASES) }
}

fn agree(device: &Device) -> Result<()> {
    let (shard, shards) = settings::shard();
    let seeds = settings::seeds("WAVELAUNCH_SCHEDULE_SEEDS").unwrap_or(QUICK_BATCH);
    let is_gpu = Need::Gpu.unmet(device).is_none();
    let schedules = settings::variants().unwrap_or(if is_gpu { 4 } else { 1 });
    let (mut counts, mut failed) = (Counts::new(), Vec::new());
    for seed in seeds.skip(shard).step_by(shards) {
        let case = Case::new(seed, Scale::LARGE);
        let problem = match check(device, &case, Rng::with_seed(!seed), schedules, &mut counts) {
            Ok(problem) => problem,
            Err(Error::Backend(wavelaunch_backend::Error::Unsupported(_)))
                if lacks_something(device) =>
            {
                *counts.entry("are unsupported").or_default() += 1;
                continue;
            }
            Err(error) => Some(error.to_string()),
        };
        match problem {
            Some(problem) => {
                println!("{case}\nseed {seed} on {}: {problem}\n", device.info().id);
                failed.push(seed);
            }
            None => *counts.entry("kernels agree").or_default() += 1,
        }
    }
    let counts = Vec::from_iter(counts.iter().map(|(what, count)| format!("{count} {what}")));
    println!("\n{}: {}", device.info().id, counts.join(", "));
    assert!(failed.is_empty(), "the seeds {failed:?} fail");
    Ok(())
}

fn lacks_something(device: &Device) -> bool {
    !(device.info().f64 && device.info().atomics64)
}

/// Gives the first disagreement, if there is one.
fn check(
    device: &Device,
    case: &Case,
    mut rng: Rng,
    schedules: usize,
    counts: &mut Counts,
) -> wavelaunch_launcher::Result<Option<String>> {
    let (runner, rank) = (Runner::new(device, case)?, case.kernel.rank);
    let plain = Fixed::Group(std::array::from_fn::<_, MAX_RANK, _>(|axis| {
        if axis + 1 == rank { 32 } else { 1 }
    }));
    let expected = runner.run(&plain, &case.start, &case.end)?.outcome;
    // The manual leaves the sign of a zero open there.
    let signed_zeros = device.info().backend != "wgpu";
    for _ in 0..schedules {
        let transforms = case.theme.transforms(&mut rng);
        let schedule = schedule(
            &mut rng,
            rank,
            if runner.can_transform() {
                &transforms
            } else {
                &[]
            },
            Scale::LARGE,
        );
        let run = runner.run(&Fixed::Schedule(schedule), &case.start, &case.end)?;
        let problem = match (&run.outcome, &expected) {
            (Outcome::Arrays(got), Outcome::Arrays(wanted)) => (0..)
                .zip(got.iter().zip(wanted))
                .find_map(|(id, (got, wanted))| {
                    Some(format!(
                        "in g{id}, {}",
                        got.difference(wanted, signed_zeros)?
                    ))
                }),
            (Outcome::Arrays(_), Outcome::Fault(fault)) => {
                Some(format!("it misses the fault \"{fault}\""))
            }
            (Outcome::Fault(fault), Outcome::Arrays(_)) => {
                Some(format!("only it has the fault \"{fault}\""))
            }
            (Outcome::Fault(fault), Outcome::Fault(other)) if fault == other => None,
            (Outcome::Fault(fault), Outcome::Fault(_)) => {
                // Any item may be named, so run that one alone.
                let next = Vec::from_iter(fault.item.iter().map(|index| index + 1));
                let is_in_range = (0..rank)
                    .all(|axis| (case.start[axis]..case.end[axis]).contains(&fault.item[axis]));
                let alone = runner.run(&plain, &fault.item, &next)?.outcome;
                let is_true = is_in_range && matches!(alone, Outcome::Fault(own) if own == *fault);
                (!is_true).then(|| {
                    format!("it has the fault \"{fault}\", which is not that item's first")
                })
            }
        };
        if let Some(problem) = problem {
            let source = if settings::shows_source() {
                runner.source(&run.plan)?
            } else {
                String::new()
            };
            return Ok(Some(format!("{problem}\n{:?}\n{source}", run.plan.variant)));
        }
        for (what, holds) in [
            ("launches", true),
            ("launches fault", matches!(expected, Outcome::Fault(_))),
            ("launches share memory", run.plan.resources.shared_bytes > 0),
        ] {
            *counts.entry(what).or_default() += usize::from(holds);
        }
    }
    Ok(None)
}
