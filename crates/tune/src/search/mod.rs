//! The loop of a search, for the library and the command alike.
//!
//! 1. The trials of earlier runs, if there are any, are told to the strategy.
//! 2. If outputs must agree with the default configuration's, that runs first.
//! 3. Until the budget is spent: ask for a batch, compile it, and measure each in turn.
//! 4. The first trials are timed again, in case the device was slow to start.
//! 5. The finalists are timed again, by turns, and then verified again.
//!
//! A front end that picks some configurations itself takes these a [`Step`] at a time.

mod finals;
mod halt;
mod reference;
mod run;
mod timing;

use std::collections::HashMap;
use std::time::Instant;

use wavelaunch_search::{Config, Search, Space};

use crate::record::{ReportRecord, TrialRecord};
use crate::settings::Order;
use crate::{Error, Objective, Params, Runner, Settings, index_of, params_of};
use run::{Run, State};

/// Configurations that are asked for together when their order does not depend on results.
const ORDERED_BATCH: usize = 256;
/// In a larger space, working out every group size would take longer than the hint saves.
const MOST_HINTED: usize = 200_000;

/// What a front end adds to a search.
pub trait Hooks<E> {
    /// Works out the metrics of a trial that has just been timed.
    fn score(&self, trial: &mut TrialRecord);

    /// A configuration's trial, if it was made elsewhere. It is taken as it is, and never run here.
    fn recall(&mut self, _params: &Params) -> Result<Option<TrialRecord>, E> {
        Ok(None)
    }

    /// Whether a budget of the front end's own is spent.
    fn is_spent(&self) -> bool {
        false
    }

    /// A trial has ended or changed.
    fn keep(&mut self, _trial: &TrialRecord) -> Result<(), E> {
        Ok(())
    }

    /// The search has come further.
    fn progress(&mut self, _progress: Progress<'_>) {}

    /// The default cannot be used, so this configuration is the reference.
    fn stand_in(&mut self, _params: &Params) {}
}

/// How far a search has come.
pub enum Progress<'a> {
    /// It has resumed, or ended a trial.
    Trials {
        /// The trials so far, with those of earlier runs.
        done: usize,
        /// The budget.
        most: usize,
        /// The first objective's name, and its best value so far.
        best: Option<(&'a str, f64)>,
    },
    /// It is timing the best few again.
    Finalists,
}

/// The candidates for the reference. The first that runs is taken, whether or not the search has it.
#[derive(Clone, Default)]
pub struct Defaults {
    /// The default, and then those that may stand in for it.
    pub configs: Vec<Params>,
    /// Whether even the first is not what the user asked for.
    pub is_inexact: bool,
    /// Whether they are all the configurations that there are, so that the trials can say why none runs.
    pub are_all: bool,
    /// Whether some array has an answer or a check. A default that fails is then just a trial.
    pub has_answers: bool,
    /// Whether the configurations differ only in their schedules. The default then cannot be the odd
    /// one out, and any data will do.
    pub are_alike: bool,
}

impl Defaults {
    /// The most candidates that are worth trying.
    pub const MOST: usize = 256;
}

/// A part of a search.
#[derive(Clone, Copy)]
pub enum Step<'a> {
    /// Makes the trials of those of these configurations that have none, as far as the budget goes.
    Try(&'a [usize]),
    /// Records the trial that [`Hooks::recall`] has for this one, even if its time is up.
    Recall(usize),
    /// Spends the rest of the budget as the strategy says.
    Explore,
    /// Times and verifies the best trials again.
    Conclude,
}

/// A search, which decides the sequence of configurations.
pub struct Tuning {
    search: Search,
    objectives: Vec<Objective>,
    order: Order,
    deadline: Option<Instant>,
    runs: Option<usize>,
    state: State,
}

impl Tuning {
    /// A search of a space. The objectives must be those of the report that it is to fill.
    pub fn new(
        space: Space,
        objectives: &[Objective],
        settings: &Settings<'_>,
    ) -> wavelaunch_search::Result<Self> {
        let goals: Vec<_> = objectives.iter().map(|objective| objective.goal).collect();
        let (strategy, order) = settings.strategy(space.size(), goals.len())?;
        let search = Search::new(space, strategy).goals(&goals)?;
        Ok(Self {
            search: search.seed(settings.seed).max_trials(settings.max_trials),
            objectives: objectives.to_vec(),
            order,
            deadline: settings.deadline,
            runs: None,
            state: State::new(settings.deadline),
        })
    }

    /// Gives every trial this many samples, and their mean as its time, as Kernel Tuner does.
    #[must_use]
    pub fn runs(mut self, runs: usize) -> Self {
        self.runs = Some(runs.max(1));
        self
    }

    /// What it searches.
    pub fn space(&self) -> &Space {
        self.search.space()
    }

    /// Says how many items each configuration's group has, so that usual sizes are tried first.
    #[must_use]
    pub fn group_items(mut self, items: impl Fn(Config<'_>) -> Option<u64>) -> Self {
        if self.space().size() <= MOST_HINTED {
            self.search = self.search.group_items(items);
        }
        self
    }

    /// Adds another device's trials as hints. Also gives whether any of them is of use.
    pub fn warm_start(mut self, trials: &[TrialRecord]) -> (Self, bool) {
        let objective = &self.objectives[0];
        let Some(first) = trials.first() else {
            return (self, false);
        };
        // Either may have parameters that the other lacks, so they are matched by those of both.
        let parameters = self.space().parameters().iter().enumerate();
        let shared = parameters.filter(|(_, parameter)| first.param(parameter.name()).is_some());
        let shared: Vec<_> = shared.collect();
        let mut best: HashMap<Vec<usize>, &TrialRecord> = HashMap::new();
        for trial in trials.iter().filter(|_| !shared.is_empty()) {
            let positions = shared
                .iter()
                .map(|(_, p)| p.position(trial.param(p.name())?));
            let cost = |trial: &TrialRecord| trial.cost(objective).unwrap_or(f64::INFINITY);
            if let Some(positions) = positions.collect() {
                let kept = best.entry(positions).or_insert(trial);
                *kept = if cost(trial) < cost(kept) {
                    trial
                } else {
                    kept
                };
            }
        }
        // One configuration stands for all that the other device could not tell apart.
        let result = |index| {
            let config = self.space().config(index);
            let positions: Vec<usize> = shared.iter().map(|&(p, _)| config.position(p)).collect();
            Some((index, best.remove(&positions)?.metric(objective.name())))
        };
        let results: Vec<_> = (0..self.space().size()).filter_map(result).collect();
        let is_useful = results.iter().any(|(_, value)| value.is_some());
        self.search = self.search.warm_start(results);
        (self, is_useful)
    }

    /// Goes on from the trials that `report` has, to the end. Without `defaults`, no reference is
    /// needed. After an error the report has the trials before it.
    pub fn run<E>(
        mut self,
        runner: &mut dyn Runner<Error = E>,
        hooks: &mut dyn Hooks<E>,
        report: &mut ReportRecord,
        defaults: Option<&Defaults>,
    ) -> Result<(), Error<E>> {
        Run::new(&mut self, runner, hooks, report, defaults).carry_out(|run| {
            run.resume()?;
            run.explore()?;
            run.conclude()
        })
    }

    /// Takes one step of a search that needs no reference. `report` starts with no trials.
    pub fn step<E>(
        &mut self,
        step: Step<'_>,
        runner: &mut dyn Runner<Error = E>,
        hooks: &mut dyn Hooks<E>,
        report: &mut ReportRecord,
    ) -> Result<(), Error<E>> {
        Run::new(self, runner, hooks, report, None).carry_out(|run| match step {
            Step::Try(indices) => run.try_each(indices),
            Step::Recall(index) => run.begin().and_then(|()| run.recall(index).map(drop)),
            Step::Explore => run.explore(),
            Step::Conclude => run.conclude(),
        })
    }

    /// What the strategy would try next, for one of several machines to measure: a few
    /// configurations if their order does not depend on results, and otherwise one.
    pub fn ask(&mut self, few: usize) -> Vec<usize> {
        let count = if self.order == Order::Adaptive {
            1
        } else {
            few
        };
        self.search.ask_many(count)
    }

    /// How many more trials may start.
    pub fn trials_left(&self) -> usize {
        let history = self.search.history();
        match history.trials().len() {
            1.. if self.state.is_late() => 0,
            made => history.max_trials().saturating_sub(made),
        }
    }

    /// The trials that [`run`](Self::run) would make with no defaults, from a recording of the whole space.
    pub fn replay(
        mut self,
        trials: Vec<TrialRecord>,
    ) -> wavelaunch_search::Result<Vec<TrialRecord>> {
        let entry = |trial: TrialRecord| Some((self.untried(&trial.params)?, trial));
        let mut recording: HashMap<_, _> = trials.into_iter().filter_map(entry).collect();
        let mut replayed = Vec::new();
        while let batch @ [_, ..] = &self.search.ask_many(self.batch_size())[..] {
            for (index, mut trial) in batch.iter().filter_map(|i| recording.remove_entry(i)) {
                self.tell(index, &trial)?;
                trial.retimed = false;
                replayed.push(trial);
            }
        }
        Ok(replayed)
    }

    fn has_budget(&self) -> bool {
        let history = self.search.history();
        history.taken() < history.max_trials()
    }

    /// The index of a configuration, if the space has it and it has no trial yet.
    fn untried(&self, params: &Params) -> Option<usize> {
        index_of(self.space(), params).filter(|&index| self.search.history().is_free(index))
    }

    fn params(&self, index: usize) -> Params {
        params_of(self.space().config(index))
    }

    /// How many configurations are asked for before any of them is measured. More can be compiled at
    /// once, but a strategy picks each without the results of the others. The number shapes the
    /// sequence, so it must not depend on the machine's cores.
    fn batch_size(&self) -> usize {
        match self.order {
            Order::Listed | Order::Random => ORDERED_BATCH,
            Order::Adaptive => (self.search.history().max_trials() / 12).clamp(1, 16),
        }
    }

    fn tell(&mut self, index: usize, trial: &TrialRecord) -> wavelaunch_search::Result<()> {
        let value = |objective: &Objective| trial.metric(objective.name()).unwrap_or(f64::NAN);
        let values: Vec<f64> = self.objectives.iter().map(value).collect();
        self.search.tell(index, &values)
    }
}

#[cfg(test)]
mod tests {
    use wavelaunch_search::{MakeParameter, MakeSpace, Parameter, Rng};

    use super::*;
    use crate::{Passed, Stop, StrategyChoice};

    /// Configuration `n` takes `1 + n / 100` ms.
    struct Clock {
        rng: Rng,
        runs: Vec<usize>,
        /// For this many runs the clock is 30% slow.
        slow: usize,
    }

    impl Runner for Clock {
        type Error = ();

        fn verify(&mut self, _: &Params) -> Result<Passed, Stop<()>> {
            Ok(Passed::default())
        }

        fn sample(&mut self, params: &Params, runs: usize) -> Result<Vec<f64>, Stop<()>> {
            let n = params[0].1.as_int().unwrap() as usize;
            self.runs[n] += runs;
            let run = |_| {
                self.slow = self.slow.saturating_sub(1);
                // Nearly normal, with a deviation of 5%.
                let noise = (0..12)
                    .map(|_| self.rng.below(1001) as f64 / 1e3 - 0.5)
                    .sum::<f64>()
                    * 0.05;
                let spike = if self.rng.below(20) == 0 { 10.0 } else { 1.0 };
                let drag = if self.slow > 0 { 1.3 } else { 1.0 };
                1e-3 * (1.0 + n as f64 / 100.0) * (1.0 + noise) * spike * drag
            };
            Ok((0..runs).map(run).collect())
        }
    }

    struct Unscored;

    impl Hooks<()> for Unscored {
        fn score(&self, _: &mut TrialRecord) {}
    }

    fn search(seed: u64, slow: usize, runs: Option<usize>) -> (ReportRecord, Clock) {
        let mut clock = Clock {
            rng: Rng::new(seed),
            runs: vec![0; 100],
            slow,
        };
        let mut report = ReportRecord::new("k", "d", &[1]);
        let space = Space::builder([Parameter::new("n", 0..100).unwrap()]);
        let settings = Settings {
            strategy: &StrategyChoice::Default,
            max_trials: 100,
            seed: 0,
            deadline: None,
        };
        let tuning = Tuning::new(space.build().unwrap(), &report.objectives, &settings).unwrap();
        let tuning = Tuning { runs, ..tuning };
        let mut hooks = Unscored;
        let outcome = tuning.run(&mut clock, &mut hooks, &mut report, None);
        outcome.unwrap();
        (report, clock)
    }

    #[test]
    fn the_winner_is_within_3_percent_despite_a_slow_start_noise_and_spikes() {
        for seed in 0..25 {
            for slow in [0, 10, 60, 200] {
                let (report, _) = search(seed, slow, None);
                let winner = report.best().unwrap();
                assert!(
                    winner.params[0].1.as_int().unwrap() <= 3,
                    "seed {seed}, slow for {slow}: {winner}"
                );
            }
        }
    }

    #[test]
    fn a_fixed_number_of_runs_gives_their_mean_and_mostly_a_good_winner() {
        let is_good = |&seed: &u64| {
            let (report, _) = search(seed, 10, Some(7));
            for trial in &report.trials {
                assert_eq!(trial.samples.len(), 7);
                assert_eq!(trial.seconds(), trial.samples.iter().sum::<f64>() / 7.0);
            }
            report.best().unwrap().params[0].1.as_int().unwrap() <= 3
        };
        assert!((0..25).filter(is_good).count() >= 22);
    }

    #[test]
    fn clear_losers_get_few_runs_and_finalists_many() {
        let (report, clock) = search(1, 0, None);
        assert!(
            clock.runs[70..].iter().all(|&runs| runs == 3),
            "{:?}",
            clock.runs
        );
        assert!(report.best().unwrap().samples.len() >= 48);
    }
}
