//! Turns what the user asked of a `Tuner` into a run of `wavelaunch_tune`'s loop.

use std::borrow::Cow;
use std::sync::Mutex;

use wavelaunch_search::{Space, SpaceBuilder, Value};
use wavelaunch_tune::record::{ReportRecord, TrialRecord};
use wavelaunch_tune::{
    self as tune, Criterion, Data, Defaults, ElementType, Expected, Hooks, Objective, Params,
    Runner, Settings, StrategyChoice, Tolerance, Tuning, listed, params_of,
};

use super::runner::DeviceRunner;
use super::subject::{Pins, Subject};
use super::{lock, search_error};
use crate::{Error, ErrorKind, Result};

const DEFAULT_TRIALS: usize = 200;

type Metric = Box<dyn Fn(&super::Trial) -> f64 + Send>;

/// What the user said of one output.
pub(super) enum Verdict {
    Answer(Data),
    Check(ElementType, Box<dyn Fn(&Data) -> bool + Send>),
}

/// All that a `Tuner`'s methods set.
#[derive(Default)]
pub(super) struct Options {
    /// By the argument's position.
    pub verdicts: Vec<(usize, Verdict)>,
    pub tolerance: Option<Tolerance>,
    pub metrics: Vec<(String, Metric)>,
    pub objectives: Vec<Objective>,
    pub energy: bool,
    pub max_trials: Option<usize>,
    pub seed: u64,
    pub strategy: StrategyChoice,
    /// For a warm start.
    pub others: Vec<ReportRecord>,
    pub params: Vec<(String, Vec<Value>)>,
    pub require: Vec<String>,
    /// The trials of the last search, if an error ended it.
    pub unfinished: Mutex<Option<ReportRecord>>,
}

impl Options {
    /// Searches a kernel. `reference` says whether the default that gives the reference has the
    /// launch's pins.
    pub fn tune(&self, subject: &dyn Subject, reference: Pins) -> Result<ReportRecord> {
        let mut report = subject.report();
        report.backend = subject.device().info().backend.to_owned();
        report.restrict(&self.require);
        if let Some((name, _)) = self.params.first() {
            return Err(Error::invalid(format!(
                "`Tuner::param` is for closures; declare `{name}` with `#[tune]` or `Source::param`"
            )));
        }
        if report.range.contains(&0) {
            return Err(Error::invalid(format!(
                "a range of {:?} is empty, so there is nothing to time",
                report.range
            )));
        }
        let tuning = self.tuning(subject.space(Pins::Kept)?, &mut report)?;
        let tuning = tuning.group_items(|config| subject.group_items(config));
        let criteria = self.criteria(subject)?;
        let mut candidates = None;
        if self.verdicts.is_empty() {
            let space = subject.space(reference)?.build().map_err(search_error)?;
            candidates = Some(defaults(subject.default(reference), &space));
        }
        let mut runner = DeviceRunner::new(subject, criteria, self.needs_energy())?;
        let mut report = self.run(tuning, &mut runner, report, candidates.as_ref())?;
        let fingerprint = report.best().map(|best| subject.fingerprint(&best.params));
        report.fingerprint = fingerprint.unwrap_or_default();
        Ok(report)
    }

    pub fn needs_energy(&self) -> bool {
        let is_sensed = |name: &str| matches!(name, "energy" | "power") && !self.is_metric(name);
        self.energy || self.objectives.iter().map(Objective::name).any(is_sensed)
    }

    fn is_metric(&self, name: &str) -> bool {
        self.metrics.iter().any(|(own, _)| own == name)
    }

    /// Checks the options, and notes the parameters and objectives in the report.
    pub fn tuning(&self, space: SpaceBuilder<'_>, report: &mut ReportRecord) -> Result<Tuning> {
        *lock(&self.unfinished) = None;
        const BUILT_IN: [&str; 4] = ["seconds", "time", "energy", "power"];
        let mut names = self.objectives.iter().map(Objective::name);
        if let Some(name) = names.find(|name| !BUILT_IN.contains(name) && !self.is_metric(name)) {
            let own = self.metrics.iter().map(|(name, _)| name.as_str());
            let known: Vec<&str> = BUILT_IN.into_iter().chain(own).collect();
            return Err(Error::invalid(format!(
                "there is no metric {name:?} to seek; there are {known:?}"
            )));
        }
        if self.max_trials == Some(0) {
            return Err(Error::invalid(
                "`max_trials` is 0, and a search needs at least 1",
            ));
        }
        if let Some(tolerance) = self
            .tolerance
            .filter(|given| !(given.absolute >= 0.0 && given.relative >= 0.0))
        {
            return Err(Error::invalid(format!(
                "tolerances must be 0 or more, not {} and {}",
                tolerance.absolute, tolerance.relative
            )));
        }
        let space = self
            .require
            .iter()
            .fold(space, |space, text| space.require(text));
        let space = space.build().map_err(search_error)?;
        report.set_params(&space);
        if !self.objectives.is_empty() {
            report.objectives = self.objectives.clone();
        }
        let usual_budget = match self.strategy.is_brute_force() {
            true => usize::MAX,
            false => DEFAULT_TRIALS,
        };
        let settings = Settings {
            strategy: &self.strategy,
            max_trials: self.max_trials.unwrap_or(usual_budget),
            seed: self.seed,
            deadline: None,
        };
        let mut tuning = Tuning::new(space, &report.objectives, &settings).map_err(search_error)?;
        for other in &self.others {
            let mut trials = other.trials.clone();
            trials.iter_mut().for_each(|trial| self.score(trial));
            (tuning, _) = tuning.warm_start(&trials);
        }
        Ok(tuning)
    }

    /// How each array that the subject writes is verified.
    fn criteria(&self, subject: &dyn Subject) -> Result<Vec<Criterion<'_>>> {
        let arrays = subject.arrays().into_iter().map(|(_, facts)| facts);
        let outputs: Vec<_> = arrays.filter(|facts| facts.writable).collect();
        let positions: Vec<usize> = outputs.iter().map(|facts| facts.position).collect();
        let criterion = |&position| Criterion {
            position,
            expected: match self.verdicts.is_empty() {
                true => Expected::Reference,
                false => Expected::Anything,
            },
            tolerance: self.tolerance,
        };
        let mut criteria: Vec<Criterion<'_>> = positions.iter().map(criterion).collect();
        for (position, verdict) in &self.verdicts {
            let mut named = (0..outputs.len()).filter(|&index| positions[index] == *position);
            let (Some(index), None) = (named.next(), named.next()) else {
                return Err(Error::invalid(format!(
                    "argument {position} is not one `&mut` array, so it cannot be verified; counting from 0, the `&mut` arrays are at {positions:?}"
                )));
            };
            let (element, expected) = match verdict {
                Verdict::Answer(data) => (&data.element, Expected::Answer(Cow::Borrowed(data))),
                Verdict::Check(element, check) => (element, Expected::Check(check)),
            };
            if *element != outputs[index].element {
                return Err(Error::invalid(format!(
                    "argument {position} holds `{}`, but is to be verified as `{}`",
                    outputs[index].element.name(),
                    element.name()
                )));
            }
            criteria[index].expected = expected;
        }
        Ok(criteria)
    }

    /// Runs a search to its end. Without `defaults`, it needs no reference.
    pub fn run(
        &self,
        tuning: Tuning,
        runner: &mut dyn Runner<Error = Error>,
        mut report: ReportRecord,
        defaults: Option<&Defaults>,
    ) -> Result<ReportRecord> {
        match tuning.run(runner, &mut &*self, &mut report, defaults) {
            Ok(()) => Ok(report),
            Err(error) => {
                *lock(&self.unfinished) = Some(report);
                Err(explain(error))
            }
        }
    }
}

impl Hooks<Error> for &Options {
    fn score(&self, trial: &mut TrialRecord) {
        trial.metrics.clear();
        if trial.failure.is_none() {
            for (name, metric) in &self.metrics {
                let value = metric(super::Trial::of(trial));
                trial.metrics.push((name.clone(), value));
            }
        }
    }
}

/// The candidates for the reference: `first`, and then the configurations of a space in order.
pub(super) fn defaults(first: Option<Params>, space: &Space) -> Defaults {
    let all = (0..space.size()).map(|index| params_of(space.config(index)));
    let rest = all.filter(|params| Some(params) != first.as_ref());
    let mut candidates = first.clone().into_iter().chain(rest);
    Defaults {
        configs: candidates.by_ref().take(Defaults::MOST).collect(),
        is_inexact: false,
        are_all: candidates.next().is_none(),
    }
}

fn explain(error: tune::Error<Error>) -> Error {
    match error {
        tune::Error::Stopped(params, error) => {
            error.about(format_args!("the search stopped at [{}]", listed(&params)))
        }
        tune::Error::DefaultFails(params, failure) => Error::new(
            ErrorKind::Fault,
            format!(
                "the default configuration [{}] faults, so nothing says what a right result is; mend it, or give the `Tuner` an `answer` or a `check`. The fault: {}",
                listed(&params),
                failure.message
            ),
        ),
        tune::Error::NoDefault(tried, _, failure) => Error::invalid(format!(
            "none of its first {tried} configurations runs, so there is no default to verify against; the first {failure}"
        )),
        tune::Error::ReferenceChanged(params, failure) => {
            Error::invalid(format!("[{}] no longer passes: {failure}", listed(&params)))
        }
        tune::Error::Search(error) => search_error(error),
    }
}
