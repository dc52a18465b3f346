//! The ask-and-tell loop, and the trait that steers it.

use std::sync::Arc;

use crate::{Config, Error, Goal, History, Result, Rng, Space, Trial, Value};

/// Says where a [`Search`] should look next.
///
/// It may be asked many times before it is told anything, and be told in any order. It is also told
/// of trials that it never proposed, as when a search resumes.
pub trait Strategy: Send {
    /// Proposes a [free](History::is_free) configuration, of which there is at least one.
    /// Any other answer, `None` too, is replaced by a random free one.
    fn ask(&mut self, history: &History, rng: &mut Rng) -> Option<usize>;

    /// Learns of a trial, which is already in `history`.
    fn tell(&mut self, trial: &Trial, history: &History, rng: &mut Rng) {
        let _ = (trial, history, rng);
    }
}

/// One search of a space. Set it up, [tell](Search::tell) it any earlier trials, and then ask and tell
/// until it has no more to ask. It hands out only valid configurations, each once, within the budget.
pub struct Search {
    history: History,
    strategy: Box<dyn Strategy>,
    goals: Vec<Goal>,
    rng: Rng,
}

impl Search {
    /// A search with seed 0 that minimises one objective, and has the whole space as its budget.
    pub fn new(space: impl Into<Arc<Space>>, strategy: Box<dyn Strategy>) -> Search {
        let search = Search {
            history: History::new(space.into()),
            strategy,
            goals: vec![Goal::Minimize],
            rng: Rng::new(0),
        };
        let mut parameters = search.space().parameters().iter();
        match parameters.any(|parameter| BLOCK_SIDES.contains(&parameter.name())) {
            true => search.group_items(block_items),
            false => search,
        }
    }

    /// Sets the seed.
    #[must_use]
    pub fn seed(mut self, seed: u64) -> Search {
        self.rng = Rng::new(seed);
        self
    }

    /// Sets the budget. Failures and earlier trials count against it.
    #[must_use]
    pub fn max_trials(mut self, trials: usize) -> Search {
        self.history.max_trials = trials.min(self.space().size());
        self
    }

    /// Sets the objectives, before anything is told. All strategies but NSGA-II go by the first alone.
    pub fn goals(mut self, goals: &[Goal]) -> Result<Search> {
        if goals.is_empty()
            || !self.history.trials().is_empty()
            || !self.history.other_devices.is_empty()
        {
            return Err(Error::Invalid(
                "a search needs at least one objective, set before any result".into(),
            ));
        }
        self.goals = goals.to_vec();
        Ok(self)
    }

    /// Says how many items each configuration's group has, so that the search can start among those
    /// with 64, 128, 256 or 512. The default is the product of `block_size_x`, `_y` and `_z`, if any.
    #[must_use]
    pub fn group_items(mut self, items: impl Fn(Config<'_>) -> Option<u64>) -> Search {
        let space = self.history.space();
        let is_usual =
            |&index: &usize| matches!(items(space.config(index)), Some(64 | 128 | 256 | 512));
        let usual = (0..space.size()).filter(is_usual);
        self.history.promising = usual.map(|index| index as u32).collect();
        self
    }

    /// Adds one other device's results, for the default strategy to start from: configurations of this
    /// space, each with the first objective's value or `None` for a failure. They are not trials.
    #[must_use]
    pub fn warm_start(mut self, results: impl IntoIterator<Item = (usize, Option<f64>)>) -> Search {
        let cost = |(index, value): (usize, Option<f64>)| match value {
            Some(value) if value.is_finite() => (index, self.goals[0].cost(value)),
            _ => (index, f64::INFINITY),
        };
        let mut costs: Vec<(usize, f64)> = results.into_iter().map(cost).collect();
        costs.retain(|&(index, _)| index < self.space().size());
        if costs.iter().any(|(_, cost)| cost.is_finite()) {
            self.history.other_devices.push(costs);
        }
        self
    }

    /// The space being searched.
    pub fn space(&self) -> &Space {
        self.history.space()
    }

    /// The trials so far, with the best of them and the Pareto front.
    pub fn history(&self) -> &History {
        &self.history
    }

    /// The next configuration to measure, or `None` once the budget has all been handed out.
    /// It never waits for a result, but the more that are outstanding, the less informed its choice.
    pub fn ask(&mut self) -> Option<usize> {
        if self.history.taken() >= self.history.max_trials {
            return None;
        }
        let proposal = self.strategy.ask(&self.history, &mut self.rng);
        let free = proposal.filter(|&index| self.history.is_free(index));
        let index = free.or_else(|| self.history.random(&mut self.rng))?;
        self.history.take(index);
        Some(index)
    }

    /// Up to `count` configurations to measure.
    pub fn ask_many(&mut self, count: usize) -> Vec<usize> {
        (0..count).map_while(|_| self.ask()).collect()
    }

    /// Records a configuration's value for each objective; one that is not finite makes it a failure.
    /// It need not have been asked for, which is how a search resumes, but can be told only once.
    pub fn tell(&mut self, index: usize, values: &[f64]) -> Result<()> {
        let (given, wanted) = (values.len(), self.goals.len());
        if given != wanted {
            return Err(Error::Invalid(format!(
                "a trial has {given} values for {wanted} objectives"
            )));
        }
        if !values.iter().all(|value| value.is_finite()) {
            return self.tell_failure(index);
        }
        let pairs = self.goals.iter().zip(values);
        let costs = pairs.map(|(goal, &value)| goal.cost(value)).collect();
        self.record(Trial { index, costs })
    }

    /// Records that a configuration failed. It uses up a trial and ranks below every other.
    pub fn tell_failure(&mut self, index: usize) -> Result<()> {
        let costs = vec![f64::INFINITY; self.goals.len()];
        self.record(Trial { index, costs })
    }

    fn record(&mut self, trial: Trial) -> Result<()> {
        let (index, size) = (trial.index, self.space().size());
        if index >= size {
            return Err(Error::Invalid(format!(
                "there is no configuration {index} in a space of {size}"
            )));
        }
        if self.history.trial(index).is_some() {
            let config = self.space().config(index);
            return Err(Error::Invalid(format!("{config} already has a result")));
        }
        self.history.record(trial.clone());
        self.strategy.tell(&trial, &self.history, &mut self.rng);
        Ok(())
    }
}

/// Kernel Tuner's names for the sides of a group.
const BLOCK_SIDES: [&str; 3] = ["block_size_x", "block_size_y", "block_size_z"];

fn block_items(config: Config<'_>) -> Option<u64> {
    BLOCK_SIDES.iter().try_fold(1_u64, |items, name| {
        let side = config.get(name).map_or(Some(1), Value::as_int)?;
        items.checked_mul(side.try_into().ok()?)
    })
}
