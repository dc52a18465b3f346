//! Where a winner has been seen to be right.
//!
//! A configuration may rely on anything that held when it was tuned: that its tile divides an extent,
//! or that an argument is small. So it is verified once for each [`Occasion`] that it is to serve.

use std::collections::HashSet;
use std::sync::{PoisonError, RwLock};

use serde::{Deserialize, Serialize};

/// A scalar that has passed with this many values stops counting, or a time step would never settle.
const ENOUGH_VALUES: usize = 8;
/// After this many verifications, a winner serves no new occasion.
const MOST_VERIFICATIONS: usize = 64;

/// All that a launch is given, but for the contents of its arrays.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Occasion<Words = Vec<u64>> {
    /// The range's extents, each array's shape, and whatever else always counts.
    pub sizes: Words,
    /// The bits of each scalar argument.
    pub scalars: Words,
}

type Borrowed<'a> = Occasion<&'a [u64]>;

/// What came of verifying a winner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It gives the default's results.
    Right,
    /// It does not, or cannot run.
    Wrong,
    /// There was no room, or the data could not show a mistake. A later launch may do better.
    Unknown,
}

/// The verdicts on one winner.
#[derive(Default)]
pub struct Verdicts(RwLock<Kept>);

#[derive(Default)]
struct Kept {
    cases: Vec<Case>,
    /// For each scalar, whether it has stopped counting.
    is_free: Vec<bool>,
    verifications: usize,
    /// Whether any case is wrong. If none is, the first that covers an occasion settles it.
    has_failed: bool,
}

struct Case {
    sizes: Vec<u64>,
    scalars: Vec<u64>,
    verdict: Verdict,
    /// The launches that have found it unknown.
    launches: usize,
    /// Whether a thread is verifying it now.
    is_busy: bool,
}

impl Verdicts {
    /// With the occasion on which its search verified it, if that is known.
    pub fn new(tuned: Option<&Occasion>) -> Self {
        let cases = tuned.map(|it| Case::new(&it.sizes, &it.scalars, Verdict::Right));
        Self(RwLock::new(Kept {
            cases: cases.into_iter().collect(),
            ..Kept::default()
        }))
    }

    /// Whether the winner may serve a launch. `verify` is called if that is not known yet, with no lock
    /// held: it may need the threads of a pool, which meanwhile launch untuned.
    #[inline]
    pub fn allow(&self, occasion: Borrowed<'_>, verify: impl FnOnce() -> Verdict) -> bool {
        let known = (self.0.read().unwrap_or_else(PoisonError::into_inner)).known(occasion);
        known.unwrap_or_else(|| self.find_out(occasion, verify))
    }

    #[cold]
    fn find_out(&self, occasion: Borrowed<'_>, verify: impl FnOnce() -> Verdict) -> bool {
        let write = || self.0.write().unwrap_or_else(PoisonError::into_inner);
        let Some(number) = write().begin(occasion) else {
            return false;
        };
        let verdict = verify();
        write().end(number, verdict);
        verdict == Verdict::Right
    }
}

impl Kept {
    #[inline]
    fn known(&self, occasion: Borrowed<'_>) -> Option<bool> {
        let (mut is_covered, mut failures) = (false, 0);
        for case in self.cases.iter().filter(|case| case.has_sizes(occasion)) {
            let mut others = case.differences(occasion.scalars).peekable();
            let is_same = others.peek().is_none();
            let is_alike = others.all(|at| self.is_free.get(at) == Some(&true));
            match case.verdict {
                Verdict::Right if is_same => return Some(true),
                Verdict::Right if is_alike && !self.has_failed => return Some(true),
                Verdict::Right => is_covered |= is_alike,
                Verdict::Wrong if is_alike => return Some(false),
                Verdict::Wrong => failures += 1,
                Verdict::Unknown => {}
            }
        }
        // After that many failures it is the sizes that are at fault.
        let is_over = failures >= ENOUGH_VALUES || self.verifications >= MOST_VERIFICATIONS;
        (is_covered || is_over).then_some(is_covered)
    }

    /// The number of the case that is to be verified now, if it is time for that.
    fn begin(&mut self, occasion: Borrowed<'_>) -> Option<usize> {
        // Sizes with no room, or arrays that are still zeros, are tried again ever more seldom. One
        // case stands for all scalars meanwhile, or a time loop would use up the verifications.
        let is_open = |case: &Case| case.verdict == Verdict::Unknown && case.has_sizes(occasion);
        let number = self.cases.iter().position(is_open).unwrap_or_else(|| {
            self.cases.push(Case::new(
                occasion.sizes,
                occasion.scalars,
                Verdict::Unknown,
            ));
            self.cases.len() - 1
        });
        let case = &mut self.cases[number];
        case.launches += 1;
        if case.is_busy || !case.launches.is_power_of_two() {
            return None;
        }
        (case.is_busy, case.scalars) = (true, occasion.scalars.to_vec());
        self.verifications += 1;
        Some(number)
    }

    fn end(&mut self, number: usize, verdict: Verdict) {
        (self.cases[number].verdict, self.cases[number].is_busy) = (verdict, false);
        self.has_failed |= verdict == Verdict::Wrong;
        let with = |verdict| {
            self.cases
                .iter()
                .filter(move |case| case.verdict == verdict)
        };
        let is_free = |at: usize| {
            // A length that only ever changes with its array's has not been tried by itself.
            let right = with(Verdict::Right);
            let tried: HashSet<_> = right
                .map(|case| (&case.sizes, case.scalars.get(at)))
                .collect();
            let sizes: HashSet<_> = tried.iter().map(|(sizes, _)| sizes).collect();
            let values = tried.len() - sizes.len() + 1;
            // One that may have made the difference between right and wrong goes on counting.
            let is_suspect = with(Verdict::Wrong).any(|wrong| {
                let mut alike = with(Verdict::Right).filter(|right| right.sizes == wrong.sizes);
                alike.any(|right| right.scalars.get(at) != wrong.scalars.get(at))
            });
            values >= ENOUGH_VALUES && !is_suspect
        };
        self.is_free = (0..self.cases[number].scalars.len()).map(is_free).collect();
    }
}

impl Case {
    fn new(sizes: &[u64], scalars: &[u64], verdict: Verdict) -> Self {
        Self {
            sizes: sizes.to_vec(),
            scalars: scalars.to_vec(),
            verdict,
            launches: 0,
            is_busy: false,
        }
    }

    #[inline]
    fn has_sizes(&self, occasion: Borrowed<'_>) -> bool {
        self.sizes == occasion.sizes && self.scalars.len() == occasion.scalars.len()
    }

    /// The numbers of the scalars that are not as it has them.
    #[inline]
    fn differences(&self, scalars: &[u64]) -> impl Iterator<Item = usize> {
        let pairs = self.scalars.iter().zip(scalars).enumerate();
        pairs.filter_map(|(at, (own, other))| (own != other).then_some(at))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a launch is allowed, and whether it took a verification.
    fn launch(verdicts: &Verdicts, size: u64, scalars: [u64; 2], verdict: Verdict) -> (bool, bool) {
        let (sizes, scalars, mut is_verified) = (&[size][..], &scalars[..], false);
        let is_allowed = verdicts.allow(Occasion { sizes, scalars }, || {
            is_verified = true;
            verdict
        });
        (is_allowed, is_verified)
    }

    #[test]
    fn a_scalar_stops_counting_after_eight_values_but_sizes_and_other_scalars_do_not() {
        let verdicts = Verdicts::default();
        for step in 0..20 {
            assert_eq!(
                launch(&verdicts, 1, [step, 0], Verdict::Right),
                (true, step < 8)
            );
        }
        for (size, other) in [(2, 0), (1, 1)] {
            assert_eq!(
                launch(&verdicts, size, [0, other], Verdict::Wrong),
                (false, true)
            );
            assert_eq!(
                launch(&verdicts, size, [0, other], Verdict::Right),
                (false, false)
            );
        }
    }

    #[test]
    fn a_scalar_that_has_failed_goes_on_counting() {
        let verdicts = Verdicts::default();
        launch(&verdicts, 1, [50, 0], Verdict::Wrong);
        for value in 0..12 {
            assert_eq!(
                launch(&verdicts, 1, [value, 0], Verdict::Right),
                (true, true)
            );
        }
        assert_eq!(launch(&verdicts, 1, [51, 0], Verdict::Wrong), (false, true));
    }

    #[test]
    fn a_scalar_that_only_follows_the_sizes_goes_on_counting() {
        let verdicts = Verdicts::default();
        for size in 0..12 {
            launch(&verdicts, size, [size, 0], Verdict::Right);
        }
        assert_eq!(launch(&verdicts, 11, [3, 0], Verdict::Wrong), (false, true));
    }

    #[test]
    fn verifications_are_bounded() {
        let verdicts = Verdicts::default();
        for size in 0..100 {
            assert_eq!(
                launch(&verdicts, size, [0; 2], Verdict::Right),
                (size < 64, size < 64)
            );
        }
        assert_eq!(launch(&verdicts, 5, [0; 2], Verdict::Wrong), (true, false));

        let verdicts = Verdicts::default();
        let tries = (0..100).filter(|&step| launch(&verdicts, 1, [step, 0], Verdict::Wrong).1);
        assert_eq!(tries.count(), 8);
    }

    #[test]
    fn what_could_not_be_verified_is_tried_again_ever_more_seldom() {
        let verdicts = Verdicts::default();
        let tries = (0..1023).filter(|&step| launch(&verdicts, 1, [step, 0], Verdict::Unknown).1);
        assert_eq!(tries.count(), 10);
        assert_eq!(launch(&verdicts, 1, [7, 0], Verdict::Right), (true, true));
    }
}
