//! A search under way: asking for configurations, and making a trial of each.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::halt::{Halt, caught, note};
use super::{Defaults, Hooks, ORDERED_BATCH, Progress, Tuning, timing};
use crate::record::{ReportRecord, TrialRecord};
use crate::{Error, Params, Readiness, Runner};

/// With a deadline, a tenth of the time is kept for the finals, and at most this.
const FOR_THE_FINALS: Duration = Duration::from_secs(3);
/// The least and the most that one turn of compiling is given.
const PATIENCE: (Duration, Duration) = (Duration::from_millis(100), Duration::from_secs(60));

/// What a search keeps from one step to the next.
#[derive(Default)]
pub(super) struct State {
    /// Whether this run has sought the reference.
    pub has_begun: bool,
    /// Whether a configuration has passed in this run.
    pub has_reference: bool,
    /// The number of trials that earlier runs made.
    pub resumed: usize,
    /// The numbers of the trials that were [recalled](Hooks::recall).
    pub recalled: HashSet<usize>,
    /// The number of the best trial so far.
    leader: Option<usize>,
    /// No trial starts after this, but for the first.
    last_start: Option<Instant>,
}

impl State {
    pub fn new(deadline: Option<Instant>) -> Self {
        let before_finals = |end: Instant| {
            end - (end.saturating_duration_since(Instant::now()) / 10).min(FOR_THE_FINALS)
        };
        Self {
            last_start: deadline.map(before_finals),
            ..Self::default()
        }
    }

    pub fn is_late(&self) -> bool {
        self.last_start.is_some_and(|end| Instant::now() > end)
    }
}

/// The report's trials are those of the search's history, in the same order.
pub(super) struct Run<'a, E> {
    pub tuning: &'a mut Tuning,
    pub runner: &'a mut dyn Runner<Error = E>,
    pub hooks: &'a mut dyn Hooks<E>,
    pub report: &'a mut ReportRecord,
    pub defaults: Option<&'a Defaults>,
}

impl<'a, E> Run<'a, E> {
    pub fn new(
        tuning: &'a mut Tuning,
        runner: &'a mut dyn Runner<Error = E>,
        hooks: &'a mut dyn Hooks<E>,
        report: &'a mut ReportRecord,
        defaults: Option<&'a Defaults>,
    ) -> Self {
        report.configurations.get_or_insert(tuning.space().size());
        (report.planned).get_or_insert(tuning.search.history().max_trials());
        Self {
            tuning,
            runner,
            hooks,
            report,
            defaults,
        }
    }

    pub fn carry_out(
        mut self,
        steps: impl FnOnce(&mut Self) -> Result<(), Halt<E>>,
    ) -> Result<(), Error<E>> {
        match steps(&mut self) {
            // Each trial is verified before and after it is timed, so the best so far can stand.
            Err(Halt::Late) => self.report.is_cut = true,
            Err(Halt::Error(error)) => return Err(error),
            Ok(()) => {}
        }
        Ok(())
    }

    /// Tells the strategy of the trials of earlier runs.
    pub fn resume(&mut self) -> Result<(), Halt<E>> {
        for trial in std::mem::take(&mut self.report.trials) {
            if let Some(index) = self.tuning.untried(&trial.params) {
                self.tuning.tell(index, &trial).map_err(Error::Search)?;
                self.report.trials.push(trial);
            }
        }
        self.tuning.state.resumed = self.report.trials.len();
        self.tuning.state.leader = self.best_of(0..self.report.trials.len());
        self.note_progress();
        Ok(())
    }

    pub fn explore(&mut self) -> Result<(), Halt<E>> {
        if !self.tuning.has_budget() {
            return Ok(());
        }
        // Finalists of an earlier run must not outrank what this one finds.
        self.clear_finalists()?;
        self.work_through(|tuning| tuning.search.ask_many(tuning.batch_size()))
    }

    pub fn try_each(&mut self, indices: &[usize]) -> Result<(), Halt<E>> {
        let (history, mut seen) = (self.tuning.search.history(), HashSet::new());
        let new = (indices.iter().copied())
            .filter(|&index| history.trial(index).is_none() && seen.insert(index));
        let mut new = Vec::from_iter(new.take(self.tuning.trials_left())).into_iter();
        self.work_through(|_| new.by_ref().take(ORDERED_BATCH).collect())
    }

    /// Makes the trials of one batch after another, until `next` gives an empty one.
    fn work_through(
        &mut self,
        mut next: impl FnMut(&mut Tuning) -> Vec<usize>,
    ) -> Result<(), Halt<E>> {
        self.begin()?;
        let (mut waiting, mut slow) = (Vec::new(), 0);
        while !self.is_closed() {
            // The strategy hears of a slow one when it is ready, and goes on without it until then.
            if waiting.len() == slow {
                let batch = next(self.tuning);
                if batch.is_empty() && waiting.is_empty() {
                    break;
                }
                for index in batch {
                    if !self.is_closed() && !self.recall(index)? {
                        waiting.push(index);
                    }
                }
            }
            let batch: Vec<Params> = waiting.iter().map(|&i| self.tuning.params(i)).collect();
            let states = self.compile(&batch)?;
            slow = states
                .iter()
                .filter(|state| matches!(state, Readiness::Slow(_)))
                .count();
            for ((index, params), state) in std::mem::take(&mut waiting)
                .into_iter()
                .zip(&batch)
                .zip(states)
            {
                match state {
                    Readiness::Ready(_) if !self.is_closed() => {
                        let checked = self.check(params)?;
                        self.make_trial(index, checked)?;
                    }
                    _ => waiting.push(index),
                }
            }
        }
        Ok(())
    }

    /// Records a configuration's trial if it was made elsewhere, and gives whether it was.
    pub fn recall(&mut self, index: usize) -> Result<bool, Halt<E>> {
        let params = self.tuning.params(index);
        let recalled = self.hooks.recall(&params);
        let Some(trial) = recalled.map_err(|error| Error::Stopped(params, error))? else {
            return Ok(false);
        };
        self.tuning.state.recalled.insert(self.report.trials.len());
        self.record(index, trial).map(|()| true)
    }

    /// Whether it is too late for another trial.
    fn is_closed(&self) -> bool {
        !self.report.trials.is_empty() && (self.tuning.state.is_late() || self.hooks.is_spent())
    }

    /// One turn of compiling, which leaves at least half of the time for running what it compiles.
    pub fn compile(&mut self, configs: &[Params]) -> Result<Vec<Readiness>, Halt<E>> {
        let Some(first) = configs.first() else {
            return Ok(Vec::new());
        };
        let left =
            (self.tuning.state.last_start).map(|end| end.saturating_duration_since(Instant::now()));
        let patience = (left.unwrap_or(Duration::MAX) / 2).clamp(PATIENCE.0, PATIENCE.1);
        let states = caught(first, self.runner.compile(configs, patience))?;
        Ok(states.unwrap_or_else(|_| vec![Readiness::Ready(0.0); configs.len()]))
    }

    /// Times a configuration that has been [checked](Self::check), and records it. It is verified again
    /// afterwards, since one that keeps a state may be right only at first, and then seem very fast.
    pub fn make_trial(&mut self, index: usize, mut trial: TrialRecord) -> Result<(), Halt<E>> {
        if trial.failure.is_none() {
            // A slow configuration is sure to lose only to one that is both better and faster. With
            // several objectives, or with energy, it may still matter.
            let leader = self
                .tuning
                .state
                .leader
                .map(|number| &self.report.trials[number]);
            let leader =
                leader.filter(|best| self.report.objectives.len() == 1 && best.power.is_none());
            let best = leader.map(TrialRecord::seconds);
            let timed = timing::measure(self.runner, &mut trial, best, self.tuning.runs);
            note(&mut trial, timed)?;
            self.verify_again(&mut trial)?;
        }
        self.hooks.score(&mut trial);
        self.record(index, trial)
    }

    fn record(&mut self, index: usize, trial: TrialRecord) -> Result<(), Halt<E>> {
        let number = self.report.trials.len();
        self.tuning.tell(index, &trial).map_err(Error::Search)?;
        self.report.trials.push(trial);
        let contenders = self.tuning.state.leader.into_iter().chain([number]);
        self.tuning.state.leader = self.best_of(contenders);
        self.keep(number)?;
        self.note_progress();
        Ok(())
    }

    /// Puts a trial that has been run again in its place.
    pub fn replace(&mut self, number: usize, mut trial: TrialRecord) -> Result<(), Halt<E>> {
        self.hooks.score(&mut trial);
        self.report.trials[number] = trial;
        if self.tuning.state.leader == Some(number) {
            self.tuning.state.leader = self.best_of(0..self.report.trials.len());
        }
        self.keep(number)
    }

    fn best_of(&self, numbers: impl Iterator<Item = usize>) -> Option<usize> {
        let cost = |number: usize| self.report.trials[number].cost(&self.report.objectives[0]);
        let costs = numbers.filter_map(|number| Some((cost(number)?, number)));
        Some(costs.min_by(|a, b| a.0.total_cmp(&b.0))?.1)
    }

    pub fn keep(&mut self, number: usize) -> Result<(), Halt<E>> {
        let trial = &self.report.trials[number];
        Ok(
            (self.hooks.keep(trial))
                .map_err(|error| Error::Stopped(trial.params.clone(), error))?,
        )
    }

    /// Follows each trial, and those of earlier runs.
    fn note_progress(&mut self) {
        if let Some(deadline) = self
            .tuning
            .deadline
            .filter(|_| !self.report.trials.is_empty())
        {
            self.runner.end_by(deadline);
        }
        let name = self.report.objectives[0].name();
        let best =
            (self.tuning.state.leader).and_then(|number| self.report.trials[number].metric(name));
        self.hooks.progress(Progress::Trials {
            done: self.report.trials.len(),
            most: self.tuning.search.history().max_trials(),
            best: best.map(|value| (name, value)),
        });
    }
}
