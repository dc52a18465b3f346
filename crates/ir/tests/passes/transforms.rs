//! Every transform keeps a kernel's bits and faults, tried on random kernels of the shapes that it
//! works on. `WAVELAUNCH_TEST_SEEDS=7..8` picks the seeds.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use wavelaunch_ir::analysis::Facts;
use wavelaunch_ir::passes::{Variant, compile};
use wavelaunch_ir::{Kernel, Known, Schedule, SiteSet, Stmt};
use wavelaunch_tests_sketch::{Case, Scale, Transform, schedule};

use crate::launch::{Expected, Launch};
use crate::properties::seeds;
use crate::random;

fn variant(
    rng: &mut Rng,
    kernel: &Kernel,
    launch: &Launch,
    transforms: &[Transform],
    scale: Scale,
) -> Variant {
    let transforms = if Facts::of(kernel).can_coarsen {
        transforms
    } else {
        &[]
    };
    let schedule = schedule(rng, kernel.rank, transforms, scale);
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

/// Whether `test` passes. If not, this shows the program, and then the case and the variant.
fn passes(
    about: impl Fn() -> String,
    kernel: &Kernel,
    variant: &Variant,
    test: impl FnOnce(),
) -> bool {
    let has_passed = catch_unwind(AssertUnwindSafe(test)).is_ok();
    if !has_passed {
        if let Ok(Ok(program)) = catch_unwind(AssertUnwindSafe(|| compile(kernel, variant))) {
            eprintln!("{program}");
        }
        eprintln!("{}\n{variant:?}", about());
    }
    has_passed
}

/// Goes on after a failure, since a second seed often shows the same fault in a smaller kernel.
fn for_seeds(cases: u64, mut passes: impl FnMut(u64) -> bool) {
    let failed = Vec::from_iter(seeds(cases).filter(|seed| !passes(*seed)).take(8));
    assert!(failed.is_empty(), "the seeds {failed:?} fail");
}

/// Whether the variant's program shows the work of the one transform that it asks for.
fn has_fired(transform: Transform, kernel: &Kernel, launch: &Launch, variant: &Variant) -> bool {
    let program = compile(kernel, variant).unwrap();
    match transform {
        Transform::Specialise => {
            let general = Variant {
                schedule: Schedule {
                    specialise: false,
                    ..variant.schedule
                },
                known: Known::default(),
                ..variant.clone()
            };
            program != compile(kernel, &general).unwrap()
        }
        Transform::Stage | Transform::Spread => !program.shared.is_empty(),
        Transform::Widen => {
            let mut is_wide = false;
            program.body.walk(|stmt| {
                is_wide |= matches!(stmt, Stmt::WideLoad { .. } | Stmt::WideStore { .. })
            });
            is_wide
        }
        Transform::Combine => {
            let atomics = |variant| launch.run_variant(kernel, variant).unwrap().1.atomics;
            atomics(variant) < atomics(&launch.plain())
        }
    }
}

/// Gives the percentage of the cases for which `counts` holds, unless they are too few to tell.
fn agree(
    cases: u64,
    scale: Scale,
    transforms: impl Fn(&mut Rng, &Case) -> Vec<Transform>,
    counts: impl Fn(&Kernel, &Launch, &Variant, &Expected) -> bool,
) -> Option<usize> {
    let mut count = 0;
    for_seeds(cases, |seed| {
        let case = Case::new(seed, scale);
        let (kernel, launch) = (&case.kernel, Launch::of(&case));
        let rng = &mut Rng::with_seed(!seed);
        let transforms = transforms(rng, &case);
        let variant = variant(rng, kernel, &launch, &transforms, scale);
        let about = || format!("{case}\nwith seed {seed}");
        passes(about, kernel, &variant, || {
            let mut expected = launch.run_kernel(kernel, 1).unwrap();
            if expected.faults.is_empty() && !kernel.exact {
                // Multiplies fuse with adds on the way to any program.
                expected.arrays = launch.run_variant(kernel, &launch.plain()).unwrap().0;
            }
            launch.compare(kernel, &variant, &expected);
            count += usize::from(counts(kernel, &launch, &variant, &expected));
        })
    });
    let all = seeds(cases).count();
    (all >= cases as usize).then(|| 100 * count / all)
}

/// A transform that left every kernel alone would agree too, so it must change `least` in 100.
fn agrees_and_fires(transform: Transform, least: usize) {
    let fired = |kernel: &_, launch: &_, variant: &_, expected: &Expected| {
        expected.faults.is_empty() && has_fired(transform, kernel, launch, variant)
    };
    let share = agree(110, Scale::SMALL, |_, _| vec![transform], fired);
    assert!(
        share.is_none_or(|share| share >= least),
        "it fired in {share:?} of 100"
    );
}

#[test]
fn plain() {
    let faults = |_: &_, _: &_, _: &_, expected: &Expected| !expected.faults.is_empty();
    let share = agree(110, Scale::SMALL, |_, _| Vec::new(), faults);
    assert!(
        share.is_none_or(|share| (8..30).contains(&share)),
        "{share:?} of 100 fault"
    );
}

#[test]
fn specialised() {
    agrees_and_fires(Transform::Specialise, 45);
}

#[test]
fn staged() {
    agrees_and_fires(Transform::Stage, 40);
}

#[test]
fn spread() {
    agrees_and_fires(Transform::Spread, 20);
}

#[test]
fn widened() {
    agrees_and_fires(Transform::Widen, 20);
}

#[test]
fn combined() {
    agrees_and_fires(Transform::Combine, 6);
}

#[test]
fn composed() {
    let changes =
        |_: &_, launch: &Launch, _: &_, expected: &Expected| expected.arrays != launch.arrays;
    let share = agree(
        220,
        Scale::SMALL,
        |rng, case| case.theme.transforms(rng),
        changes,
    );
    assert!(
        share.is_none_or(|share| share >= 85),
        "{share:?} of 100 write something"
    );
}

/// Some code is written only for large groups and long tiles.
#[test]
fn at_the_sizes_of_a_device() {
    agree(
        11,
        Scale::LARGE,
        |rng, case| case.theme.transforms(rng),
        |_, _, _, _| true,
    );
}

/// These have few loops that a transform can help, but all manner of control flow.
#[test]
fn on_kernels_of_any_shape() {
    for_seeds(200, |seed| {
        let rng = &mut Rng::with_seed(seed);
        let (kernel, launch) = random::case(rng, false);
        let transforms = Transform::ALL[rng.usize(..Transform::ALL.len())].with_others(rng);
        let variant = variant(rng, &kernel, &launch, &transforms, Scale::SMALL);
        let about = || {
            format!(
                "{kernel}\nover {:?}..{:?}, with seed {seed}",
                launch.start, launch.end
            )
        };
        passes(about, &kernel, &variant, || {
            launch.compare(&kernel, &variant, &launch.run_kernel(&kernel, 1).unwrap());
        })
    });
}
