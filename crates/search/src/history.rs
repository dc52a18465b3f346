//! What a search knows so far.

use std::cmp::Ordering;
use std::sync::Arc;

use crate::{Rng, Space};

/// Which way an objective is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// Less is better.
    Minimize,
    /// More is better.
    Maximize,
}

impl Goal {
    /// A value as a cost, of which less is better; or the reverse.
    pub fn cost(self, value: f64) -> f64 {
        // Adding zero turns -0 into 0, which would otherwise sort apart.
        match self {
            Goal::Minimize => 0.0 + value,
            Goal::Maximize => 0.0 - value,
        }
    }
}

/// A configuration that has been measured.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Trial {
    /// Its index in the space.
    pub index: usize,
    /// Each objective's value, negated if it is maximised. All are infinite for a failure.
    pub costs: Vec<f64>,
}

impl Trial {
    /// The first objective's cost, which is the one that most strategies minimise.
    pub fn cost(&self) -> f64 {
        self.costs[0]
    }

    /// Whether the configuration failed.
    pub fn failed(&self) -> bool {
        self.cost().is_infinite()
    }

    /// Whether it is better than `other` in some objective and worse in none.
    pub fn dominates(&self, other: &Trial) -> bool {
        dominates(&self.costs, &other.costs)
    }
}

fn dominates(a: &[f64], b: &[f64]) -> bool {
    a != b && a.iter().zip(b).all(|(a, b)| a <= b)
}

/// Those of some things whose costs no other's dominate, in the order of their costs.
pub fn pareto_front<T>(all: impl Iterator<Item = (Vec<f64>, T)>) -> Vec<T> {
    let mut all: Vec<_> = all.collect();
    all.sort_by(|(a, _), (b, _)| a.partial_cmp(b).unwrap_or(Ordering::Equal));
    // In this order only an earlier one can dominate a later one.
    let mut front: Vec<(Vec<f64>, T)> = Vec::new();
    for (costs, thing) in all {
        if !front.iter().rev().any(|(kept, _)| dominates(kept, &costs)) {
            front.push((costs, thing));
        }
    }
    front.into_iter().map(|(_, thing)| thing).collect()
}

const FREE: u32 = u32::MAX;
const PENDING: u32 = u32::MAX - 1;

/// A search's space and trials. A configuration is *free* until it is asked for or told.
#[derive(Debug)]
pub struct History {
    space: Arc<Space>,
    /// For each configuration `FREE`, `PENDING` or its index in `trials`.
    states: Vec<u32>,
    trials: Vec<Trial>,
    best: Option<usize>,
    taken: usize,
    pub(crate) max_trials: usize,
    /// The configurations that have a usual group size, in order.
    pub(crate) promising: Vec<u32>,
    /// For each other device, its configurations and their costs.
    pub(crate) other_devices: Vec<Vec<(usize, f64)>>,
}

impl History {
    pub(crate) fn new(space: Arc<Space>) -> History {
        History {
            states: vec![FREE; space.size()],
            max_trials: space.size(),
            space,
            trials: Vec::new(),
            best: None,
            taken: 0,
            promising: Vec::new(),
            other_devices: Vec::new(),
        }
    }

    /// The space being searched.
    pub fn space(&self) -> &Space {
        &self.space
    }

    /// The trials that the search may make in all, which is at most the size of the space.
    pub fn max_trials(&self) -> usize {
        self.max_trials
    }

    /// The number of configurations that are measured or being measured.
    pub fn taken(&self) -> usize {
        self.taken
    }

    /// The trials, in the order that they were told.
    pub fn trials(&self) -> &[Trial] {
        &self.trials
    }

    /// A configuration's trial, once it has been told.
    pub fn trial(&self, index: usize) -> Option<&Trial> {
        self.trials.get(*self.states.get(index)? as usize)
    }

    /// The best trial by the first objective. It is never a failure.
    pub fn best(&self) -> Option<&Trial> {
        self.trial(self.best?)
    }

    /// The trials that did not fail and that no other dominates, best in the first objective first.
    pub fn pareto_front(&self) -> Vec<&Trial> {
        let passed = self.trials.iter().filter(|trial| !trial.failed());
        pareto_front(passed.map(|trial| (trial.costs.clone(), trial)))
    }

    /// Whether a configuration can still be proposed.
    pub fn is_free(&self, index: usize) -> bool {
        self.states.get(index) == Some(&FREE)
    }

    /// A free configuration, at random.
    pub fn random(&self, rng: &mut Rng) -> Option<usize> {
        let size = self.space.size();
        // Drawing again stays cheap as the space fills: the last one takes `size` draws on average.
        (self.taken < size)
            .then(|| std::iter::repeat_with(|| rng.below(size)).find(|&i| self.is_free(i)))?
    }

    /// A free configuration to start from: a random one, with a usual group size if that is easily found.
    pub fn starting_point(&self, rng: &mut Rng) -> Option<usize> {
        let draws = (0..64).map_while(|_| rng.pick(&self.promising));
        let usual = draws.map(|i| i as usize).find(|&i| self.is_free(i));
        usual.or_else(|| self.random(rng))
    }

    /// The free configuration nearest to a [point](Space::point).
    pub fn nearest(&self, point: &[f64]) -> Option<usize> {
        self.space.nearest(point, |index| self.is_free(index))
    }

    /// One of a configuration's free [neighbours](Space::neighbours), at random.
    pub fn neighbour(&self, index: usize, reach: usize, rng: &mut Rng) -> Option<usize> {
        let mut neighbours = self.space.neighbours(index, reach);
        neighbours.retain(|&neighbour| self.is_free(neighbour));
        rng.pick(&neighbours)
    }

    pub(crate) fn is_promising(&self, index: usize) -> bool {
        self.promising.binary_search(&(index as u32)).is_ok()
    }

    pub(crate) fn take(&mut self, index: usize) {
        self.taken += usize::from(self.is_free(index));
        self.states[index] = PENDING;
    }

    pub(crate) fn record(&mut self, trial: Trial) {
        self.take(trial.index);
        if trial.cost() < self.best().map_or(f64::INFINITY, Trial::cost) {
            self.best = Some(trial.index);
        }
        self.states[trial.index] = self.trials.len() as u32;
        self.trials.push(trial);
    }
}
