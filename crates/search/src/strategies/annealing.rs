//! Simulated annealing: a walk from neighbour to neighbour that grows choosier as the budget runs out.

use crate::{History, Rng, Strategy, Trial};

/// At first, a step that is this much worse is taken about one time in three.
const FIRST_TEMPERATURE: f64 = 0.1;
/// The temperature falls by `e` to this power over the search.
const COOLING: f64 = 4.0;

#[derive(Default)]
pub(super) struct Annealing {
    /// Where the walk stands, and the cost there.
    current: Option<(usize, f64)>,
}

impl Strategy for Annealing {
    fn ask(&mut self, history: &History, rng: &mut Rng) -> Option<usize> {
        let Some((index, _)) = self.current else {
            return history.starting_point(rng);
        };
        history.neighbour(index, usize::MAX, rng).or_else(|| {
            self.current = None;
            history.nearest(&history.space().point(index))
        })
    }

    fn tell(&mut self, trial: &Trial, history: &History, rng: &mut Rng) {
        let progress = history.trials().len() as f64 / history.max_trials() as f64;
        let temperature = FIRST_TEMPERATURE * libm::exp(-COOLING * progress);
        let moves = |(_, cost)| accepts(cost, trial.cost(), temperature, rng);
        if !trial.failed() && self.current.is_none_or(moves) {
            self.current = Some((trial.index, trial.cost()));
        }
    }
}

/// Metropolis's rule: whether a walk at this temperature moves from one cost to another. The change
/// is taken relative to the costs, so that their unit and sign do not matter.
pub(super) fn accepts(from: f64, to: f64, temperature: f64, rng: &mut Rng) -> bool {
    let loss = (to - from) / to.abs().max(from.abs());
    to <= from || (to.is_finite() && rng.chance(libm::exp(-loss / temperature)))
}
