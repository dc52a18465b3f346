//! Multi-start local search, iterated local search and basin hopping.
//!
//! All three move to the first better neighbour until none is left. They differ in where they go then.

use super::annealing::accepts;
use super::population::dimensions;
use crate::{History, Rng, Strategy, Trial};

/// How far a hop goes along an axis of the unit cube, at most.
const HOP: f64 = 0.4;
const HOP_TEMPERATURE: f64 = 0.1;

pub(super) enum Restart {
    /// Multi-start: at random.
    Anywhere,
    /// Iterated: the best so far, with about three parameters drawn afresh.
    NearBest,
    /// Basin hopping: a step from the last minimum that Metropolis's rule accepted.
    Hop,
}

pub(super) struct LocalSearch {
    restart: Restart,
    /// Where the descent stands, and the cost there.
    current: Option<(usize, f64)>,
    basin: Option<(usize, f64)>,
}

impl LocalSearch {
    pub fn new(restart: Restart) -> LocalSearch {
        LocalSearch {
            restart,
            current: None,
            basin: None,
        }
    }

    fn start(&mut self, history: &History, rng: &mut Rng) -> Option<usize> {
        if let Some(minimum) = self.current.take() {
            let moves = |(_, cost)| accepts(cost, minimum.1, HOP_TEMPERATURE, rng);
            if self.basin.is_none_or(moves) {
                self.basin = Some(minimum);
            }
        }
        let space = history.space();
        let point: Vec<f64> = match (&self.restart, history.best(), self.basin) {
            (Restart::NearBest, Some(best), _) => {
                let share = (3.0 / dimensions(space) as f64).min(0.6);
                let redraw = |x| if rng.chance(share) { rng.unit() } else { x };
                space.point(best.index).into_iter().map(redraw).collect()
            }
            (Restart::Hop, _, Some((basin, _))) => {
                let hop = |x| x + rng.within(HOP);
                space.point(basin).into_iter().map(hop).collect()
            }
            _ => return history.starting_point(rng),
        };
        history.nearest(&point)
    }
}

impl Strategy for LocalSearch {
    fn ask(&mut self, history: &History, rng: &mut Rng) -> Option<usize> {
        // A basin is what small steps lead down to; the others may give a parameter any value.
        let reach = match self.restart {
            Restart::Hop => 1,
            Restart::Anywhere | Restart::NearBest => usize::MAX,
        };
        let step = |(index, _)| history.neighbour(index, reach, rng);
        (self.current.and_then(step)).or_else(|| self.start(history, rng))
    }

    fn tell(&mut self, trial: &Trial, _: &History, _: &mut Rng) {
        if trial.cost() < self.current.map_or(f64::INFINITY, |(_, cost)| cost) {
            self.current = Some((trial.index, trial.cost()));
        }
    }
}
