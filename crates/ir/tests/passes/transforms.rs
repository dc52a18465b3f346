//! Every transform keeps a kernel's bits and faults, tried on random kernels of the shapes that it
//! works on. `WAVELAUNCH_TEST_SEEDS=7..8` picks the seeds.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use wavelaunch_ir::analysis::Facts;
use wavelaunch_ir::passes::{Variant, compile};
use wavelaunch_ir::{Kernel, SiteSet};
use wavelaunch_tests_sketch::{Case, Scale, Transform, schedule};

use crate::launch::Launch;
use crate::properties::seeds;
use crate::random;

fn variant(rng: &mut Rng, kernel: &Kernel, launch: &Launch, transforms: &[Transform]) -> Variant {
    let transforms = if Facts::of(kernel).can_coarsen {
        transforms
    } else {
        &[]
    };
    let schedule = schedule(rng, kernel.rank, transforms, Scale::SMALL);
    let mut proved = SiteSet::default();
    let share = [0, 50, 100, 100][rng.usize(..4)];
    for site in launch.prove(kernel).iter() {
        if rng.u8(..100) < share {
            proved.insert(site);
        }
    }
    let is_forgetful = rng.u8(..4) == 0;
    Variant {
        schedule,
        constant_group: schedule.cooperates() || rng.bool(),
        proved,
        wide: rng.u8(..4) == 0,
        subgroup: rng.bool().then(|| 2 << rng.u32(..2)),
        known: launch.known(kernel, &schedule, || !is_forgetful || rng.bool()),
        shared_bytes: [800, 1400, 48 << 10, 48 << 10, 48 << 10][rng.usize(..5)],
    }
}

/// Runs `test`, and shows the program if it fails.
fn explained(about: impl Fn() -> String, kernel: &Kernel, variant: &Variant, test: impl FnOnce()) {
    if catch_unwind(AssertUnwindSafe(test)).is_err() {
        if let Ok(Ok(program)) = catch_unwind(AssertUnwindSafe(|| compile(kernel, variant))) {
            eprintln!("{program}");
        }
        panic!("{}\n{variant:?}", about());
    }
}

fn agree(cases: u64, transforms: impl Fn(&mut Rng, &Case) -> Vec<Transform>) {
    for seed in seeds(cases) {
        let case = Case::new(seed, Scale::SMALL);
        let (kernel, launch) = (&case.kernel, Launch::of(&case));
        let rng = &mut Rng::with_seed(!seed);
        let transforms = transforms(rng, &case);
        let variant = variant(rng, kernel, &launch, &transforms);
        let about = || format!("{case}\nwith seed {seed}");
        explained(about, kernel, &variant, || {
            let mut expected = launch.run_kernel(kernel, 1).unwrap();
            if expected.faults.is_empty() && !kernel.exact {
                // Multiplies fuse with adds on the way to any program.
                expected.arrays = launch.run_variant(kernel, &launch.plain()).unwrap().0;
            }
            launch.compare(kernel, &variant, &expected);
        });
    }
}

#[test]
fn plain() {
    agree(110, |_, _| Vec::new());
}

#[test]
fn specialised() {
    agree(110, |_, _| vec![Transform::Specialise]);
}

#[test]
fn staged() {
    agree(110, |_, _| vec![Transform::Stage]);
}

#[test]
fn spread() {
    agree(110, |_, _| vec![Transform::Spread]);
}

#[test]
fn widened() {
    agree(110, |_, _| vec![Transform::Widen]);
}

#[test]
fn combined() {
    agree(110, |_, _| vec![Transform::Combine]);
}

#[test]
fn composed() {
    agree(330, |rng, case| case.theme.transforms(rng));
}

/// These have few loops that a transform can help, but all manner of control flow.
#[test]
fn on_kernels_of_any_shape() {
    for seed in seeds(200) {
        let rng = &mut Rng::with_seed(seed);
        let (kernel, launch) = random::case(rng, false);
        let transforms = Transform::ALL[rng.usize(..Transform::ALL.len())].with_others(rng);
        let variant = variant(rng, &kernel, &launch, &transforms);
        let about = || {
            format!(
                "{kernel}\nover {:?}..{:?}, with seed {seed}",
                launch.start, launch.end
            )
        };
        explained(about, &kernel, &variant, || {
            launch.compare(&kernel, &variant, &launch.run_kernel(&kernel, 1).unwrap());
        });
    }
}
