//! The default strategy: expected improvement under a Gaussian process on the ranks of the results.
//!
//! Ranks make it blind to units, outliers and failures' costs. The model has a bounded number of
//! candidates and points, so the time for a proposal does not grow with the space or the search.

mod features;
mod model;
mod prior;
mod statistics;

use crate::{History, Rng, Strategy, Trial};
use features::Features;
use model::Model;
use prior::Prior;

/// Trials before the model takes over.
const FIRST_TRIALS: usize = 6;
/// Each of them is the furthest from the others out of this many random draws.
const DRAWS: usize = 4;
/// An improvement counts only beyond this many standard deviations of the ranks. Ranks are evenly
/// spaced however close the times are, so without a margin the search would stay beside the best.
const MARGIN: f32 = 0.5;
/// A larger space is represented by a sample of this size, and by the neighbours of good trials.
const SAMPLE: usize = 20_000;
const MAX_CANDIDATES: usize = 2 * SAMPLE;
/// A trial that ranks among this many has up to `NEIGHBOURS` of its neighbours made candidates.
const LEADERS: usize = 16;
const NEIGHBOURS: usize = 256;
/// A model with this many points is replaced by one with half as many.
const MAX_POINTS: usize = 512;

#[derive(Default)]
pub(super) struct GaussianProcess {
    features: Option<Features>,
    model: Option<Model>,
    /// Trials told since the model was last brought up to date.
    fresh: Vec<usize>,
    /// The first few proposals.
    first: Vec<usize>,
}

impl Strategy for GaussianProcess {
    fn ask(&mut self, history: &History, rng: &mut Rng) -> Option<usize> {
        let features = self.features.get_or_insert_with(|| Features::new(history));

        if history.taken() < FIRST_TRIALS || history.trials().len() < 3 || history.best().is_none()
        {
            let index = recommended(features, history)
                .or_else(|| spread_out(&self.first, features, history, rng))?;
            if self.first.len() < FIRST_TRIALS {
                self.first.push(index);
            }
            return Some(index);
        }
        let has_room = |model: &Model| {
            model.points.len() + self.fresh.len() < MAX_POINTS
                && model.candidates.len() < MAX_CANDIDATES
        };
        let model = self.model.take().filter(has_room).unwrap_or_else(|| {
            self.fresh = representatives(history, rng);
            new_model(features, history, rng)
        });
        let model = self.model.insert(model);

        let space = history.space();
        model.add_candidates(self.fresh.iter().copied(), features, history);
        if model.candidates.len() < space.size() {
            let leaders = ranked(history, model.points.iter().chain(&self.fresh));
            let leaders = leaders.into_iter().take(LEADERS);
            for leader in leaders.filter(|index| self.fresh.contains(index)) {
                let mut near = space.neighbours(leader, usize::MAX);
                if near.len() > NEIGHBOURS {
                    near = (0..NEIGHBOURS).filter_map(|_| rng.pick(&near)).collect();
                }
                model.add_candidates(near, features, history);
            }
        }
        for index in self.fresh.drain(..) {
            if !model.points.contains(&index) {
                model.add_point(index);
            }
        }
        let index = most_promising(model, history)?;
        // The model now takes it as measured, so proposals made before its result go elsewhere.
        model.add_point(index);
        Some(index)
    }

    fn tell(&mut self, trial: &Trial, _: &History, _: &mut Rng) {
        self.fresh.push(trial.index);
    }
}

/// What other devices suggest: in turn, the best on all of them together and the best on each.
fn recommended(features: &Features, history: &History) -> Option<usize> {
    let (priors, turn) = (&features.priors, history.taken());
    let is_free = |index: &usize| history.is_free(*index);
    if turn % 2 == 1 {
        let prior = &priors[(turn / 2).checked_rem(priors.len())?];
        return prior.leaders.iter().copied().find(is_free);
    }
    let space = history.space();
    let total = |index| priors.iter().map(|p| p.score(space, index)).sum::<f64>();
    let leaders = leaders(priors).filter(is_free);
    leaders.max_by(|&a, &b| total(a).total_cmp(&total(b)))
}

/// The best configurations of each other device.
fn leaders(priors: &[Prior]) -> impl Iterator<Item = usize> {
    priors.iter().flat_map(|prior| &prior.leaders).copied()
}

/// A starting point that is unlike the earlier ones.
fn spread_out(
    earlier: &[usize],
    features: &Features,
    history: &History,
    rng: &mut Rng,
) -> Option<usize> {
    let likeness = |a, b| libm::exp(-4.0 * f64::from(features.distance(history.space(), a, b)));
    let crowding = |a| earlier.iter().map(|&b| likeness(a, b)).sum::<f64>();
    let draws = (0..DRAWS).filter_map(|_| history.starting_point(rng));
    draws.min_by(|&a, &b| crowding(a).total_cmp(&crowding(b)))
}

fn new_model(features: &Features, history: &History, rng: &mut Rng) -> Model {
    let space = history.space();
    let mut model = Model::new(features);
    if space.size() <= SAMPLE {
        model.add_candidates(0..space.size(), features, history);
    } else {
        let leaders = leaders(&features.priors).take(SAMPLE / 4);
        let count = SAMPLE.min(space.size() - history.taken());
        let draws = (0..count).filter_map(|_| history.random(rng));
        model.add_candidates(leaders.chain(draws), features, history);
    }
    model
}

/// Those of these configurations that have results, best first.
fn ranked<'a>(history: &History, indices: impl Iterator<Item = &'a usize>) -> Vec<usize> {
    let mut trials: Vec<&Trial> = indices.filter_map(|&index| history.trial(index)).collect();
    trials.sort_by(|a, b| a.cost().total_cmp(&b.cost()).then(a.index.cmp(&b.index)));
    trials.dedup_by_key(|trial| trial.index);
    trials.into_iter().map(|trial| trial.index).collect()
}

/// The trials for a new model: all if they are few, or else the best and a sample of the rest.
fn representatives(history: &History, rng: &mut Rng) -> Vec<usize> {
    let mut indices = ranked(history, history.trials().iter().map(|trial| &trial.index));
    let count = indices.len();
    for at in MAX_POINTS / 4..count.min(MAX_POINTS / 2) {
        indices.swap(at, at + rng.below(count - at));
    }
    indices.truncate(MAX_POINTS / 2);
    indices
}

/// The free candidate with the highest expected improvement.
fn most_promising(model: &Model, history: &History) -> Option<usize> {
    let values = standardised_ranks(&model.points, history);
    let best = values.iter().flatten().copied().fold(0.0, f32::min) - MARGIN;
    let means = model.means(&values);
    let (mut choice, mut highest) = (None, -1.0);
    for ((&index, mean), variance) in model.candidates.iter().zip(means).zip(&model.variances) {
        let (gain, deviation) = (f64::from(best - mean), f64::from(variance.max(1e-6).sqrt()));
        if history.is_free(index) {
            let expected = statistics::expected_gain(gain, deviation);
            if expected > highest {
                (choice, highest) = (Some(index), expected);
            }
        }
    }
    choice
}

/// Each point's rank, scaled to mean 0 and variance 1, or `None` while it is being measured.
fn standardised_ranks(points: &[usize], history: &History) -> Vec<Option<f32>> {
    let trials = points.iter().map(|&index| history.trial(index));
    let costs: Vec<f64> = trials.clone().flatten().map(Trial::cost).collect();
    let (ranks, count) = (statistics::ranks(&costs), costs.len() as f64);
    let gaps = ranks.iter().map(|rank| rank - (count - 1.0) / 2.0);
    let variance = gaps.clone().map(|gap| gap * gap).sum::<f64>() / count;
    let mut scaled = gaps.map(|gap| (gap / variance.sqrt().max(1e-9)) as f32);
    trials
        .map(|trial| trial.and_then(|_| scaled.next()))
        .collect()
}
