//! What holds for every kernel, tried on random ones. `WAVELAUNCH_TEST_SCALE` multiplies the cases,
//! and `WAVELAUNCH_TEST_SEEDS=100..200` picks them.

use std::env;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use wavelaunch_ir::analysis::{Facts, check_barriers};
use wavelaunch_ir::{Kernel, SiteSet};

use crate::launch::Launch;
use crate::random;

/// That many seeds, unless the environment asks for others.
pub fn seeds(cases: u64) -> Range<u64> {
    if let Ok(text) = env::var("WAVELAUNCH_TEST_SEEDS") {
        let (first, end) = text.split_once("..").expect("seeds such as 100..200");
        return first.parse().unwrap()..end.parse().unwrap();
    }
    0..cases * env::var("WAVELAUNCH_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap())
}

/// Gives the number of cases. One in three is a group kernel.
fn for_random_cases(cases: u64, mut test: impl FnMut(&mut Rng, &Kernel, &Launch)) -> u64 {
    for seed in seeds(cases) {
        let mut rng = Rng::with_seed(seed);
        let (kernel, launch) = random::case(&mut rng, seed % 3 == 0);
        if check_barriers(&kernel).is_ok() {
            let result = catch_unwind(AssertUnwindSafe(|| test(&mut rng, &kernel, &launch)));
            assert!(result.is_ok(), "with seed {seed}");
        }
    }
    seeds(cases).count() as u64
}

#[test]
fn no_check_is_proved_that_can_fail() {
    let (mut proofs, mut failures) = (0, 0);
    let cases = for_random_cases(3000, |rng, kernel, launch| {
        let proved = launch.prove(kernel);
        let failed = launch.run_kernel(kernel, rng.u32(1..8)).unwrap().failed;
        assert_eq!(failed.iter().find(|site| proved.contains(*site)), None);
        assert!(proved.is_subset(&SiteSet::checks_of(&kernel.body)));
        proofs += proved.len() as u64;
        failures += failed.len() as u64;
    });
    assert!(
        proofs > 2 * cases && failures > cases / 3,
        "{proofs} proofs and {failures} failures say little"
    );
}

#[test]
fn every_variant_does_what_the_kernel_does() {
    let mut sound = 0;
    let cases = for_random_cases(500, |rng, kernel, launch| {
        let expected = launch.run_kernel(kernel, 1).unwrap();
        sound += u64::from(expected.faults.is_empty());
        let can_coarsen = Facts::of(kernel).can_coarsen;
        for proved in [SiteSet::default(), launch.prove(kernel)] {
            let mut variant = random::variant(rng, kernel, launch, can_coarsen);
            variant.proved = proved;
            launch.compare(kernel, &variant, &expected);
        }
    });
    assert!(
        (cases / 4..cases * 3 / 4).contains(&sound),
        "{sound} of {cases} ran without a fault"
    );
}
