//! The loop of a search, for the library and the command alike.
//!
//! 1. The trials of earlier runs, if there are any, are told to the strategy.
//! 2. If outputs must agree with the default configuration's, that runs first.
//! 3. Until the budget is spent: ask for a batch, compile it, and measure each in turn.
//! 4. The first trials are timed again, in case the device was slow to start.
//! 5. The finalists are timed again, by turns.

use std::collections::HashMap;
use std::time::Instant;

use wavelaunch_search::{Config, Search, Space};

use crate::record::{ReportRecord, TrialRecord};
use crate::{
    Error, Failure, FailureKind, Objective, Params, Runner, Settings, index_of, params_of, timing,
};

/// Configurations that are asked for together when their order does not depend on results.
const ORDERED_BATCH: usize = 256;
/// In a larger space, working out every group size would take longer than the hint saves.
const MOST_HINTED: usize = 200_000;
/// While the default is sought, only this many failures count as trials, so that they leave some budget.
const MOST_RECORDED: usize = 8;
/// The start was not slow, or is over, once this many trials in a row come out as they did.
const STEADY_TRIALS: usize = 3;
/// The finals are held this many times at most.
const MOST_FINALS: usize = 3;

/// What a front end adds to a search.
pub trait Hooks<E> {
    /// Works out the metrics of a trial that has just been timed.
    fn score(&self, trial: &mut TrialRecord);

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
pub struct Defaults {
    /// The default, and then those that may stand in for it.
    pub configs: Vec<Params>,
    /// Whether even the first is not what the user asked for.
    pub is_inexact: bool,
    /// Whether they are all the configurations that there are, so that the trials can say why none runs.
    pub are_all: bool,
}

impl Defaults {
    /// The most candidates that are worth trying.
    pub const MOST: usize = 256;
}

/// A search, which decides the sequence of configurations.
pub struct Tuning {
    search: Search,
    objectives: Vec<Objective>,
    is_in_order: bool,
    deadline: Option<Instant>,
}

impl Tuning {
    /// A search of a space. The objectives must be those of the report that it is to fill.
    pub fn new(
        space: Space,
        objectives: &[Objective],
        settings: &Settings<'_>,
    ) -> wavelaunch_search::Result<Self> {
        let goals: Vec<_> = objectives.iter().map(|objective| objective.goal).collect();
        let (strategy, is_in_order) = settings.strategy(space.size(), goals.len())?;
        let search = Search::new(space, strategy).goals(&goals)?;
        Ok(Self {
            search: search.seed(settings.seed).max_trials(settings.max_trials),
            objectives: objectives.to_vec(),
            is_in_order,
            deadline: settings.deadline,
        })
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
        let result = |trial: &TrialRecord| {
            let index = index_of(self.space(), &trial.params)?;
            Some((index, trial.metric(self.objectives[0].name())))
        };
        let results: Vec<_> = trials.iter().filter_map(result).collect();
        let is_useful = results.iter().any(|(_, value)| value.is_some());
        self.search = self.search.warm_start(results);
        (self, is_useful)
    }

    /// Goes on from the trials that `report` has, to the end. Without `defaults`, no reference is
    /// needed. After an error the report has the trials before it.
    pub fn run<E>(
        self,
        runner: &mut dyn Runner<Error = E>,
        hooks: &mut dyn Hooks<E>,
        report: &mut ReportRecord,
        defaults: Option<&Defaults>,
    ) -> Result<(), Error<E>> {
        let mut run = Run {
            tuning: self,
            runner,
            hooks,
            report,
        };
        run.resume()?;
        let resumed = run.report.trials.len();
        if run.tuning.has_budget() {
            // Finalists of an earlier run must not outrank what this one finds.
            run.clear_finalists()?;
            match defaults {
                Some(defaults) => run.run_default(defaults)?,
                // The first to pass has the outputs cleared, so it had better not be a new one.
                None => drop(run.verify_earlier(None)?),
            }
        }
        run.explore()?;
        run.correct_start(resumed)?;
        run.hold_finals()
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
        match self.is_in_order {
            true => ORDERED_BATCH,
            false => (self.search.history().max_trials() / 12).clamp(1, 16),
        }
    }

    fn tell(&mut self, index: usize, trial: &TrialRecord) -> wavelaunch_search::Result<()> {
        let value = |objective: &Objective| trial.metric(objective.name()).unwrap_or(f64::NAN);
        let values: Vec<f64> = self.objectives.iter().map(value).collect();
        self.search.tell(index, &values)
    }
}

/// A search under way. The report's trials are those of the search's history, in the same order.
struct Run<'a, E> {
    tuning: Tuning,
    runner: &'a mut dyn Runner<Error = E>,
    hooks: &'a mut dyn Hooks<E>,
    report: &'a mut ReportRecord,
}

impl<E> Run<'_, E> {
    fn resume(&mut self) -> Result<(), Error<E>> {
        for trial in std::mem::take(&mut self.report.trials) {
            if let Some(index) = self.tuning.untried(&trial.params) {
                self.tuning.tell(index, &trial).map_err(Error::Search)?;
                self.report.trials.push(trial);
            }
        }
        self.show_progress();
        Ok(())
    }

    /// Runs the default before any other configuration, so that it gives the reference.
    fn run_default(&mut self, defaults: &Defaults) -> Result<(), Error<E>> {
        let configs = &defaults.configs;
        if self.tuning.is_in_order {
            // What comes next is known, so it need not wait for the default to compile.
            let history = self.tuning.search.history();
            let free = (0..history.space().size()).filter(|&index| history.is_free(index));
            let next = free.take(self.tuning.batch_size().min(history.max_trials()));
            let rest = next.map(|index| self.tuning.params(index));
            let rest = rest.filter(|params| Some(params) != configs.first());
            let batch: Vec<Params> = configs.first().cloned().into_iter().chain(rest).collect();
            self.runner.compile(&batch);
        }
        let mut first_failure = None;
        for (number, params) in configs.iter().enumerate() {
            if !self.tuning.has_budget() {
                return Ok(());
            }
            // After each run of failures, as many again are compiled together.
            if number.is_power_of_two() {
                (self.runner).compile(&configs[number..configs.len().min(2 * number)]);
            }
            let failure = match self
                .tuning
                .untried(params)
                .filter(|_| number < MOST_RECORDED)
            {
                Some(index) => self.measure(index, params)?.failure.clone(),
                None => timing::verify(self.runner, params)?,
            };
            match failure {
                None if number == 0 && !defaults.is_inexact => return Ok(()),
                None => return self.adopt_stand_in(params),
                Some(failure)
                    if matches!(failure.kind, FailureKind::Crashed | FailureKind::Hung) =>
                {
                    return Err(Error::DefaultFails(params.clone(), failure));
                }
                Some(failure) => drop(first_failure.get_or_insert(failure)),
            }
        }
        match first_failure.filter(|_| !defaults.are_all) {
            Some(failure) => Err(Error::NoDefault(configs.len(), configs[0].clone(), failure)),
            None => Ok(()),
        }
    }

    /// Which configuration stands in for the default can change between runs, so this one must agree
    /// with what earlier runs accepted.
    fn adopt_stand_in(&mut self, params: &Params) -> Result<(), Error<E>> {
        self.hooks.stand_in(params);
        match self.verify_earlier(Some(params))? {
            None => Ok(()),
            Some((passed, failure)) => Err(Error::ReferenceChanged(passed, failure)),
        }
    }

    /// Verifies the first trial that passed again, unless it is `except`. Gives it if it fails.
    fn verify_earlier(
        &mut self,
        except: Option<&Params>,
    ) -> Result<Option<(Params, Failure)>, Error<E>> {
        let passed = (self.report.trials.iter()).find(|trial| trial.failure.is_none());
        let Some(passed) = passed.filter(|passed| Some(&passed.params) != except) else {
            return Ok(None);
        };
        let failure = timing::verify(self.runner, &passed.params)?;
        Ok(failure.map(|failure| (passed.params.clone(), failure)))
    }

    fn explore(&mut self) -> Result<(), Error<E>> {
        loop {
            let indices = self.tuning.search.ask_many(self.tuning.batch_size());
            if indices.is_empty() {
                return Ok(());
            }
            let batch: Vec<Params> = indices
                .iter()
                .map(|&index| self.tuning.params(index))
                .collect();
            self.runner.compile(&batch);
            for (&index, params) in indices.iter().zip(&batch) {
                let is_late = self.tuning.deadline.is_some_and(|end| Instant::now() > end);
                if is_late && !self.report.trials.is_empty() {
                    return Ok(());
                }
                self.measure(index, params)?;
            }
        }
    }

    /// The best trial so far.
    fn leader(&self) -> Option<&TrialRecord> {
        let history = self.tuning.search.history();
        let number = history.trials().element_offset(history.best()?)?;
        self.report.trials.get(number)
    }

    fn measure(&mut self, index: usize, params: &Params) -> Result<&TrialRecord, Error<E>> {
        // A slow configuration is sure to lose only to one that is both better and faster. With
        // several objectives, or with energy, it may still matter.
        let leader = self.leader();
        let leader =
            leader.filter(|best| self.report.objectives.len() == 1 && best.power.is_none());
        let best = leader.map(TrialRecord::seconds);
        let mut trial = timing::measure(self.runner, params, best)?;
        self.hooks.score(&mut trial);
        let number = self.report.trials.len();
        self.tuning.tell(index, &trial).map_err(Error::Search)?;
        self.report.trials.push(trial);
        self.keep(number)?;
        self.show_progress();
        Ok(&self.report.trials[number])
    }

    fn keep(&mut self, number: usize) -> Result<(), Error<E>> {
        let trial = &self.report.trials[number];
        (self.hooks.keep(trial)).map_err(|error| Error::Stopped(trial.params.clone(), error))
    }

    fn show_progress(&mut self) {
        let name = self.report.objectives[0].name();
        let best = self.leader().and_then(|trial| trial.metric(name));
        self.hooks.progress(Progress::Trials {
            done: self.report.trials.len(),
            most: self.tuning.search.history().max_trials(),
            best: best.map(|value| (name, value)),
        });
    }

    /// Times this run's trials again from the `first`, until they come out as they did. Those that
    /// are far from the best cannot win, and are skipped.
    fn correct_start(&mut self, first: usize) -> Result<(), Error<E>> {
        let trials = &self.report.trials;
        let times = trials.iter().map(TrialRecord::seconds);
        let best = times.fold(f64::INFINITY, f64::min);
        let near = (first..trials.len()).filter(|&number| trials[number].seconds() < 2.0 * best);
        let near: Vec<usize> = near.collect();
        let sure = near.iter().take(STEADY_TRIALS);
        let sure: Vec<Params> = sure.map(|&number| trials[number].params.clone()).collect();
        self.runner.compile(&sure);
        let mut steady = 0;
        for number in near {
            steady += 1;
            if timing::correct(self.runner, &mut self.report.trials[number])? {
                steady = 0;
                self.hooks.score(&mut self.report.trials[number]);
                self.keep(number)?;
            }
            if steady == STEADY_TRIALS {
                break;
            }
        }
        Ok(())
    }

    /// Times the best few again, side by side. If that leaves another trial ahead of them all, the
    /// best few are timed once more, so that the winner also has the best time in the report.
    fn hold_finals(&mut self) -> Result<(), Error<E>> {
        for _ in 0..MOST_FINALS {
            let numbers = timing::finalists(self.report);
            let field = numbers.iter().map(|&number| &self.report.trials[number]);
            let mut field: Vec<TrialRecord> = field.cloned().collect();
            if field.len() < 2 || field[0].retimed {
                break;
            }
            self.hooks.progress(Progress::Finalists);
            timing::retime(self.runner, &mut field)?;
            self.clear_finalists()?;
            for (number, mut trial) in numbers.into_iter().zip(field) {
                self.hooks.score(&mut trial);
                self.report.trials[number] = trial;
                self.keep(number)?;
            }
        }
        Ok(())
    }

    fn clear_finalists(&mut self) -> Result<(), Error<E>> {
        for number in 0..self.report.trials.len() {
            if std::mem::take(&mut self.report.trials[number].retimed) {
                self.keep(number)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use wavelaunch_search::{MakeParameter, MakeSpace, Parameter, Rng};

    use super::*;
    use crate::{Stop, StrategyChoice};

    /// Configuration `n` takes `1 + n / 100` ms.
    struct Clock {
        rng: Rng,
        runs: Vec<usize>,
        /// For this many runs the clock is 30% slow.
        slow: usize,
    }

    impl Runner for Clock {
        type Error = ();

        fn verify(&mut self, _: &Params) -> Result<(), Stop<()>> {
            Ok(())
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

    fn search(seed: u64, slow: usize) -> (ReportRecord, Clock) {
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
        let mut hooks = Unscored;
        let outcome = tuning.run(&mut clock, &mut hooks, &mut report, None);
        outcome.unwrap();
        (report, clock)
    }

    #[test]
    fn the_winner_is_within_3_percent_despite_a_slow_start_noise_and_spikes() {
        for seed in 0..25 {
            for slow in [0, 10, 60, 200] {
                let (report, _) = search(seed, slow);
                let winner = report.best().unwrap();
                assert!(
                    winner.params[0].1.as_int().unwrap() <= 3,
                    "seed {seed}, slow for {slow}: {winner}"
                );
            }
        }
    }

    #[test]
    fn clear_losers_get_few_runs_and_finalists_many() {
        let (report, clock) = search(1, 0);
        assert!(
            clock.runs[70..].iter().all(|&runs| runs == 3),
            "{:?}",
            clock.runs
        );
        assert!(report.best().unwrap().samples.len() >= 48);
    }
}
