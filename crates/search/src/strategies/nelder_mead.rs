//! The Nelder-Mead simplex, restarted whenever it has shrunk.
//!
//! It needs each result before its next move. Asked in the meantime, it tries its best vertex's
//! neighbours, and takes in any that beats its worst vertex.

use super::population::dimensions;
use crate::{History, Rng, Strategy, Trial};

/// Shrinking this often makes a simplex finer than most parameters' values are.
const SHRINKS: usize = 3;

#[derive(Default)]
pub(super) struct NelderMead {
    /// Configurations and their costs, best first.
    simplex: Vec<(usize, f64)>,
    /// Points to measure that will refill the simplex after a shrink.
    refills: Vec<Vec<f64>>,
    next: Move,
    /// The configuration that `next` is waiting for.
    awaited: Option<usize>,
    shrinks: usize,
}

/// A move of the worst vertex, along the line through the centre of the others.
#[derive(Clone, Copy, Default)]
enum Move {
    #[default]
    Reflect,
    /// Holds the reflected vertex, which stands if the expansion is no better.
    Expand((usize, f64)),
    ContractOutside,
    ContractInside,
}

impl NelderMead {
    fn target(&self, history: &History) -> Option<Vec<f64>> {
        let (worst, others) = self.simplex.split_last()?;
        let reach = match self.next {
            Move::Reflect => 1.0,
            Move::Expand(_) => 2.0,
            Move::ContractOutside => 0.5,
            Move::ContractInside => -0.5,
        };
        let space = history.space();
        let mut point: Vec<f64> = space.point(worst.0).iter().map(|x| -reach * x).collect();
        for &(index, _) in others {
            for (x, y) in point.iter_mut().zip(space.point(index)) {
                *x += (1.0 + reach) * y / others.len() as f64;
            }
        }
        Some(point)
    }

    /// Adds a vertex, and drops the worst if that makes one too many.
    fn insert(&mut self, vertex: (usize, f64), history: &History) {
        let rank = self.simplex.partition_point(|other| other.1 <= vertex.1);
        self.simplex.insert(rank, vertex);
        self.simplex.truncate(dimensions(history.space()) + 1);
    }

    fn shrink(&mut self, history: &History) {
        self.shrinks += 1;
        if self.shrinks.is_multiple_of(SHRINKS) {
            self.simplex.clear();
            return;
        }
        let best = history.space().point(self.simplex[0].0);
        let halfway = |(index, _)| {
            let point = history.space().point(index).into_iter();
            point.zip(&best).map(|(x, y)| (x + y) / 2.0).collect()
        };
        self.refills = self.simplex.drain(1..).map(halfway).collect();
    }
}

impl Strategy for NelderMead {
    fn ask(&mut self, history: &History, rng: &mut Rng) -> Option<usize> {
        if let Some(point) = self.refills.pop() {
            return history.nearest(&point);
        }
        if self.simplex.len() <= dimensions(history.space()) {
            return history.starting_point(rng);
        }
        if self.awaited.is_some() {
            return history.neighbour(self.simplex[0].0, usize::MAX, rng);
        }
        self.awaited = history.nearest(&self.target(history)?);
        self.awaited
    }

    fn tell(&mut self, trial: &Trial, history: &History, _: &mut Rng) {
        let vertex @ (_, cost) = (trial.index, trial.cost());
        if self.awaited != Some(trial.index) {
            return self.insert(vertex, history);
        }
        self.awaited = None;
        // A move is only made with a full simplex, which has at least two vertices.
        let count = self.simplex.len();
        let [best, second_worst, worst] = [0, count - 2, count - 1].map(|at| self.simplex[at].1);
        match std::mem::take(&mut self.next) {
            Move::Reflect if cost < best => self.next = Move::Expand(vertex),
            Move::Reflect if cost < second_worst => self.insert(vertex, history),
            Move::Reflect if cost < worst => self.next = Move::ContractOutside,
            Move::Reflect => self.next = Move::ContractInside,
            Move::Expand(reflected) if cost < reflected.1 => self.insert(vertex, history),
            Move::Expand(reflected) => self.insert(reflected, history),
            Move::ContractOutside | Move::ContractInside if cost < worst => {
                self.insert(vertex, history)
            }
            Move::ContractOutside | Move::ContractInside => self.shrink(history),
        }
    }
}
