//! The end of a search, where the best trials are timed and verified again.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::halt::Halt;
use super::run::Run;
use super::{Progress, timing};
use crate::Params;
use crate::record::TrialRecord;

/// The start was not slow, or is over, once this many trials in a row come out as they did.
const STEADY_TRIALS: usize = 3;
/// The finals are held this many times at most.
const MOST_FINALS: usize = 3;
/// The least that the finals run each finalist.
const FINAL_RUNS: f64 = 4.0;

/// A winner is verified this many more times, or as often as fits in this long.
const LAST_CHECKS: (usize, Duration) = (32, Duration::from_millis(100));

/// Whether that many seconds from now are past the deadline.
fn is_late(deadline: Option<Instant>, seconds: f64) -> bool {
    deadline
        .is_some_and(|end| end.saturating_duration_since(Instant::now()).as_secs_f64() <= seconds)
}

impl<E> Run<'_, E> {
    pub(super) fn conclude(&mut self) -> Result<(), Halt<E>> {
        self.correct_start()?;
        self.hold_finals()?;
        self.prove_winners()
    }

    fn is_recalled(&self, number: usize) -> bool {
        self.tuning.state.recalled.contains(&number)
    }

    /// Times this run's trials again from the first, until they come out as they did. Those that
    /// are far from the best cannot win, and are skipped.
    fn correct_start(&mut self) -> Result<(), Halt<E>> {
        let trials = &self.report.trials;
        let times = trials.iter().map(TrialRecord::seconds);
        let best = times.fold(f64::INFINITY, f64::min);
        let own = (self.tuning.state.resumed..trials.len()).filter(|&it| !self.is_recalled(it));
        let near = own.filter(|&number| trials[number].seconds() < 2.0 * best);
        let near: Vec<usize> = near.collect();
        self.compile_trials(&near[..near.len().min(STEADY_TRIALS)])?;
        let mut steady = 0;
        for number in near {
            let mut trial = self.report.trials[number].clone();
            if steady == STEADY_TRIALS || is_late(self.tuning.deadline, 2.0 * trial.seconds()) {
                break;
            }
            steady += 1;
            if timing::correct(self.runner, &mut trial, self.tuning.runs)? {
                steady = 0;
                // It may be faster because it has stopped doing its work.
                self.verify_again(&mut trial)?;
                self.replace(number, trial)?;
            }
        }
        Ok(())
    }

    /// Times the best few again, side by side. If that leaves another trial ahead of them all, the
    /// best few are timed once more, so that the winner also has the best time in the report.
    fn hold_finals(&mut self) -> Result<(), Halt<E>> {
        let deadline = self.tuning.deadline;
        for _ in 0..MOST_FINALS {
            let numbers = timing::finalists(self.report);
            // One that is not to be run could not take part, and so would lose.
            if numbers.iter().any(|&number| self.is_recalled(number)) {
                break;
            }
            let field = numbers.iter().map(|&number| &self.report.trials[number]);
            let mut field: Vec<TrialRecord> = field.cloned().collect();
            let round: f64 = field.iter().map(TrialRecord::seconds).sum();
            if field.len() < 2 || field[0].retimed || is_late(deadline, FINAL_RUNS * round) {
                break;
            }
            self.hooks.progress(Progress::Finalists);
            self.begin()?;
            self.compile_trials(&numbers)?;
            let outcome = timing::retime(self.runner, &mut field, self.tuning.runs, || {
                is_late(deadline, round)
            })
            .and_then(|()| (field.iter_mut()).try_for_each(|trial| self.verify_again(trial)));
            if outcome.is_ok() {
                self.clear_finalists()?;
            }
            // Finals that are cut short leave only their failures.
            for (number, trial) in numbers.into_iter().zip(field) {
                if outcome.is_ok() || trial.failure.is_some() {
                    self.replace(number, trial)?;
                }
            }
            outcome?;
        }
        Ok(())
    }

    /// Verifies the winner several more times, since a race may show in only some of its runs. If it
    /// fails, the next best takes its place.
    fn prove_winners(&mut self) -> Result<(), Halt<E>> {
        let mut proven = HashSet::new();
        loop {
            let front = self.report.pareto_front().into_iter();
            let front = front.filter(|_| self.report.objectives.len() > 1);
            let winners = self.report.best().into_iter().chain(front);
            // A search that had already ended needs no more, unless it is one of release 0.1, which
            // verified less and kept no record of it.
            let due =
                winners.filter(|trial| self.tuning.state.has_begun || trial.verified.is_none());
            let mut numbers = due.filter_map(|trial| self.report.trials.element_offset(trial));
            let is_due = |number: &usize| !proven.contains(number) && !self.is_recalled(*number);
            let Some(number) = numbers.find(is_due) else {
                return Ok(());
            };
            proven.insert(number);
            self.begin()?;
            // One that has not run in this process may be right only at first.
            let least = if self.report.trials[number].verified.is_none() {
                2
            } else {
                1
            };
            let began = Instant::now();
            for _ in
                (0..LAST_CHECKS.0).take_while(|&run| run < least || began.elapsed() < LAST_CHECKS.1)
            {
                self.verify_at(number)?;
            }
        }
    }

    fn compile_trials(&mut self, numbers: &[usize]) -> Result<(), Halt<E>> {
        let params = |&number: &usize| self.report.trials[number].params.clone();
        let configs: Vec<Params> = numbers.iter().map(params).collect();
        self.compile(&configs).map(drop)
    }

    pub(super) fn clear_finalists(&mut self) -> Result<(), Halt<E>> {
        for number in 0..self.report.trials.len() {
            if std::mem::take(&mut self.report.trials[number].retimed) {
                self.keep(number)?;
            }
        }
        Ok(())
    }
}
