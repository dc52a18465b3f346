//! When a search verifies, and which configuration gives its reference.

use std::cmp::Reverse;

use super::Defaults;
use super::halt::{Halt, caught};
use super::run::Run;
use crate::record::TrialRecord;
use crate::settings::Order;
use crate::signature::is_mismatch;
use crate::{Error, Failure, FailureKind, Params, Passed};

/// While the default is sought, only this many failures count as trials, so that they leave some budget.
const MOST_RECORDED: usize = 8;

impl<E> Run<'_, E> {
    /// Comes before anything else is verified, since the first configuration to pass is the reference
    /// and shows which elements are written.
    pub(super) fn begin(&mut self) -> Result<(), Halt<E>> {
        if std::mem::replace(&mut self.tuning.state.has_begun, true) {
            return Ok(());
        }
        match self.defaults {
            Some(defaults) => self.run_default(defaults),
            None => self.check_earlier(None).map(drop),
        }
    }

    fn run_default(&mut self, defaults: &Defaults) -> Result<(), Halt<E>> {
        let mut configs = &defaults.configs[..];
        if defaults.has_answers {
            configs = &configs[..configs.len().min(MOST_RECORDED)];
        }
        if self.tuning.order == Order::Listed {
            // What comes next is known, so it need not wait for the default to compile.
            let history = self.tuning.search.history();
            let free = (0..history.space().size()).filter(|&index| history.is_free(index));
            let budget = history.max_trials().saturating_sub(history.taken());
            let next = free.take(self.tuning.batch_size().min(budget));
            let rest = next.map(|index| self.tuning.params(index));
            let rest = rest.filter(|params| Some(params) != configs.first());
            let batch: Vec<Params> = configs.first().cloned().into_iter().chain(rest).collect();
            self.compile(&batch)?;
        }
        let mut first_failure = None;
        for (number, params) in configs.iter().enumerate() {
            if !self.tuning.has_budget() && self.strictest().is_none() {
                return Ok(());
            }
            // After each run of failures, as many again are compiled together.
            if number.is_power_of_two() {
                self.compile(&configs[number..configs.len().min(2 * number)])?;
            }
            let checked = self.check(params)?;
            let failure = checked.failure.clone();
            let is_recorded = number < MOST_RECORDED && self.tuning.has_budget();
            if let Some(index) = self.tuning.untried(params).filter(|_| is_recorded) {
                self.make_trial(index, checked)?;
            }
            match failure {
                None if number == 0 && !defaults.is_inexact => {
                    // An earlier run may have seen another configuration write more than the default.
                    if self.strictest().is_some_and(|trial| trial.marks() > 0) {
                        self.check_earlier(Some(params))?;
                    }
                    return Ok(());
                }
                None => return self.adopt_stand_in(params),
                Some(failure)
                    if matches!(failure.kind, FailureKind::Crashed | FailureKind::Hung)
                        && !defaults.has_answers =>
                {
                    return Err(Error::DefaultFails(params.clone(), failure).into());
                }
                Some(failure) => drop(first_failure.get_or_insert(failure)),
            }
        }
        match first_failure.filter(|_| !defaults.are_all) {
            // The first configuration to match the answers will be the reference for the rest.
            _ if defaults.has_answers => self.check_earlier(None).map(drop),
            Some(failure) => {
                Err(Error::NoDefault(configs.len(), configs[0].clone(), failure).into())
            }
            None => Ok(()),
        }
    }

    /// Which configuration stands in for the default can change between runs, so this one must agree
    /// with what earlier runs accepted.
    fn adopt_stand_in(&mut self, params: &Params) -> Result<(), Halt<E>> {
        self.hooks.stand_in(params);
        match self.check_earlier(Some(params))? {
            None => Ok(()),
            Some((passed, failure)) => Err(Error::ReferenceChanged(passed, failure).into()),
        }
    }

    /// The first of the trials that passed with the most marks.
    fn strictest(&self) -> Option<&TrialRecord> {
        let passed = self.report.trials.iter().filter(|it| it.failure.is_none());
        passed.min_by_key(|trial| Reverse(trial.marks()))
    }

    /// Checks the strictest trial again, unless it is `except`. Gives it if it fails.
    fn check_earlier(
        &mut self,
        except: Option<&Params>,
    ) -> Result<Option<(Params, Failure)>, Halt<E>> {
        let Some(passed) = self
            .strictest()
            .map(|trial| &trial.params)
            .filter(|&passed| Some(passed) != except)
            .cloned()
        else {
            return Ok(None);
        };
        Ok(self
            .check(&passed)?
            .failure
            .map(|failure| (passed, failure)))
    }

    /// Verifies a configuration for the first time. Gives a trial that has no times yet.
    pub(super) fn check(&mut self, params: &Params) -> Result<TrialRecord, Halt<E>> {
        let mut trial = TrialRecord::measured(params.clone(), 0.0, Vec::new());
        let doubts = self.verify(&mut trial)?;
        if let Some(failure) = trial.failure.as_ref().filter(|it| is_mismatch(it))
            && self.strictest().is_none()
        {
            return Err(Error::Mismatch(failure.message.clone()).into());
        }
        trial.compile_seconds = self.runner.compile_seconds(params);
        let mut is_stricter = false;
        for output in doubts {
            is_stricter |= caught(params, self.runner.probe(params, output))? == Ok(true);
        }
        let is_first = trial.failure.is_none()
            && !std::mem::replace(&mut self.tuning.state.has_reference, true);
        if is_first
            && self.has_a_choice(params)
            && let Ok(Some(why)) = caught(params, self.runner.blank(params))?
        {
            return Err(Error::Blank(why).into());
        }
        for number in (0..self.report.trials.len()).filter(|_| is_stricter) {
            self.verify_at(number)?;
        }
        Ok(trial)
    }

    /// Whether a configuration could win that gives other results than the reference does.
    fn has_a_choice(&self, reference: &Params) -> bool {
        let space = self.tuning.space();
        !self.are_alike() && (space.size() > 1 || self.tuning.params(0) != *reference)
    }

    fn are_alike(&self) -> bool {
        self.defaults.is_some_and(|defaults| defaults.are_alike)
    }

    /// Notes in a trial what its configuration gives now, and gives its [`Passed::doubts`].
    fn verify(&mut self, trial: &mut TrialRecord) -> Result<Vec<usize>, Halt<E>> {
        match caught(&trial.params, self.runner.verify(&trial.params))? {
            Ok(Passed {
                findings, doubts, ..
            }) => {
                trial.verified = Some(findings);
                return Ok(doubts);
            }
            Err(failure) => trial.fail(failure),
        }
        if self.are_alike() {
            trial.withdraw_dissent();
        }
        Ok(Vec::new())
    }

    /// Verifies a trial that has passed before.
    pub(super) fn verify_again(&mut self, trial: &mut TrialRecord) -> Result<(), Halt<E>> {
        // A kernel may well fill a list in another order each time. Its default is then all that is left.
        let default = self.defaults.and_then(|defaults| defaults.configs.first());
        if trial.failure.is_some() || (self.are_alike() && default == Some(&trial.params)) {
            return Ok(());
        }
        self.verify(trial)?;
        if let Some(failure) = &mut trial.failure {
            failure
                .message
                .insert_str(0, "it passed at first, but when it is run again, ");
        }
        trial.withdraw_dissent();
        Ok(())
    }

    /// Likewise for one that is in the report.
    pub(super) fn verify_at(&mut self, number: usize) -> Result<(), Halt<E>> {
        let mut trial = self.report.trials[number].clone();
        self.verify_again(&mut trial)?;
        match trial == self.report.trials[number] {
            true => Ok(()),
            false => self.replace(number, trial),
        }
    }
}
