//! Tells whether two wrong outputs agree with each other, without keeping either.

use serde::{Deserialize, Serialize};
use wavelaunch_ir::Constant;

use crate::data::number;

/// The way in which an output is wrong, in a few numbers.
///
/// Floats that agree may still be rounded otherwise, so their bits cannot be hashed. Their errors are
/// summed with random weights instead (a random projection), and so are their tolerances.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Deviation {
    /// A hash of the wrong integers, and of the floats that are not finite.
    exact: u32,
    sums: [f64; 2],
    /// The square of how far rounding may move each sum.
    slack: f64,
}

// Its floats are always finite.
impl Eq for Deviation {}

impl Deviation {
    /// That of a result that is told from the others by this number.
    pub fn numbered(exact: u32) -> Self {
        Self {
            exact,
            ..Self::default()
        }
    }

    /// Takes in a wrong scalar, which another output that agrees may miss by `tolerance`.
    pub(super) fn add(
        &mut self,
        position: usize,
        found: Constant,
        expected: Constant,
        tolerance: f64,
    ) {
        /// Keeps the sums finite.
        const HUGE: f64 = 1e100;
        let random = mix(position as u64);
        let error = number(found)
            - Some(number(expected))
                .filter(|x| x.is_finite())
                .unwrap_or(0.0);
        if found.ty.is_float() && error.abs() < HUGE && error != 0.0 {
            for (sum, weight) in self.sums.iter_mut().zip([random, random >> 32]) {
                *sum += error * (f64::from(weight as i32) / f64::from(i32::MAX));
            }
            self.slack += tolerance.min(HUGE).powi(2);
        } else {
            let bits = if error.is_nan() { 0 } else { found.bits };
            self.exact = self.exact.wrapping_add(mix(random ^ bits) as u32);
        }
    }

    /// Sorts things into the camps of those whose deviations agree.
    pub(crate) fn camps<T>(mut all: Vec<(Self, T)>) -> Vec<Vec<T>> {
        all.sort_by(|(a, _), (b, _)| a.exact.cmp(&b.exact).then(a.sums[0].total_cmp(&b.sums[0])));
        let mut camps: Vec<(Self, Vec<T>)> = Vec::new();
        for (deviation, thing) in all {
            // In this order, only the last few can be near in the first sum.
            let camps_back = camps.iter_mut().rev();
            let mut near = camps_back.take_while(|(first, _)| first.is_near(&deviation, 0));
            match near.find(|(first, _)| first.is_near(&deviation, 1)) {
                Some((_, camp)) => camp.push(thing),
                None => camps.push((deviation, vec![thing])),
            }
        }
        camps.into_iter().map(|(_, camp)| camp).collect()
    }

    fn is_near(&self, other: &Self, sum: usize) -> bool {
        let apart = self.sums[sum] - other.sums[sum];
        self.exact == other.exact && apart * apart <= self.slack.max(other.slack)
    }
}

/// SplitMix64's step.
fn mix(x: u64) -> u64 {
    let x = x.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}
