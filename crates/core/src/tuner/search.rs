//! Turns what the user asked of a `Tuner` into a run of `wavelaunch_tune`'s loop.

use std::borrow::Cow;
use std::sync::Mutex;
use std::thread;

use wavelaunch_search::{Space, SpaceBuilder, Value};
use wavelaunch_tune::record::{ReportRecord, TrialRecord};
use wavelaunch_tune::{
    self as tune, Criterion, Data, Defaults, ElementType, Expected, Hooks, Method, Objective,
    Params, Runner, Settings, StrategyChoice, Tolerance, Tuning, listed, params_of,
};

use super::runner::DeviceRunner;
use super::subject::{Arrays, Pins, Subject};
use super::{lock, search_error};
use crate::{Error, ErrorKind, Result};

const DEFAULT_TRIALS: usize = 200;

type Metric = Box<dyn Fn(&super::Trial) -> f64 + Send>;

/// What the user said of one output.
pub(super) enum Demand {
    Answer(Data),
    Check(ElementType, Box<dyn Fn(&Data) -> bool + Send>),
    /// It is not to be verified.
    Nothing,
}

/// All that a `Tuner`'s methods set.
#[derive(Default)]
pub(super) struct Options {
    /// By the argument's position.
    pub demands: Vec<(usize, Demand)>,
    pub is_unverified: bool,
    pub tolerance: Tolerance,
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
        let arrays = subject.arrays();
        report.backend = arrays.device.info().backend.to_owned();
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
        let mut criteria = self.criteria(&arrays)?;
        report.exceptions = criteria.iter().filter_map(Criterion::exception).collect();
        if self.is_unverified {
            (criteria.iter_mut()).for_each(|criterion| criterion.method = Method::Nothing);
        }
        let mut candidates = None;
        if criteria.iter().any(Criterion::needs_reference) {
            let space = subject.space(reference)?.build().map_err(search_error)?;
            let defaults = defaults(subject.default(reference), &space);
            candidates = Some(Defaults {
                has_answers: self
                    .demands
                    .iter()
                    .any(|(_, it)| !matches!(it, Demand::Nothing)),
                are_alike: subject.are_alike(tuning.space(), &defaults.configs[0]),
                ..defaults
            });
        }
        let mut report = thread::scope(|scope| {
            let mut runner = DeviceRunner::new(scope, subject, criteria, self.needs_energy())?;
            self.run(tuning, &mut runner, report, candidates.as_ref())
        })?;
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
        if let Tolerance {
            absolute: Some(absolute),
            relative: Some(relative),
        } = self.tolerance
            && !(absolute >= 0.0 && relative >= 0.0)
        {
            return Err(Error::invalid(format!(
                "tolerances must be 0 or more, not {absolute} and {relative}"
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

    /// How each of a kernel's arrays is verified.
    fn criteria(&self, arrays: &Arrays<'_>) -> Result<Vec<Criterion<'_>>> {
        let mut criteria = arrays.criteria();
        let facts = || arrays.all.iter().map(|(_, facts)| facts);
        for (criterion, _) in criteria
            .iter_mut()
            .zip(facts())
            .filter(|(_, it)| it.writable)
        {
            criterion.tolerance = self.tolerance;
        }
        for (position, demand) in &self.demands {
            let all = criteria.iter_mut().zip(facts());
            let mut named: Vec<_> = all
                .filter(|(_, facts)| facts.position == *position)
                .collect();
            let (element, expected) = match demand {
                Demand::Answer(data) => (&data.element, Expected::Answer(Cow::Borrowed(data))),
                Demand::Check(element, check) => (element, Expected::Check(check)),
                Demand::Nothing if named.is_empty() => {
                    return Err(Error::invalid(format!(
                        "argument {position}, counting from 0, holds no array to `ignore`"
                    )));
                }
                Demand::Nothing => {
                    (named.iter_mut())
                        .for_each(|(criterion, _)| criterion.method = Method::Nothing);
                    continue;
                }
            };
            named.retain(|(_, facts)| facts.writable);
            let [(criterion, own)] = &mut named[..] else {
                let outputs = facts().filter(|facts| facts.writable);
                let positions: Vec<usize> = outputs.map(|facts| facts.position).collect();
                return Err(Error::invalid(format!(
                    "argument {position} is not one `&mut` array, so it cannot be verified; counting from 0, the `&mut` arrays are at {positions:?}"
                )));
            };
            if *element != own.element {
                return Err(Error::invalid(format!(
                    "argument {position} holds `{}`, but is to be verified as `{}`",
                    own.element.name(),
                    element.name()
                )));
            }
            criterion.expected = expected;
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
        let outcome = tuning.run(runner, &mut &*self, &mut report, defaults);
        let error = match (outcome, report.dispute()) {
            (Ok(()), None) => return Ok(report),
            (Ok(()), Some(dispute)) => Error::invalid(format!(
                "{dispute}; mend the wrong ones or rule them out, or give the `Tuner` an `answer` or a `check`"
            )),
            (Err(error), _) => {
                report.is_cut = true;
                explain(error)
            }
        };
        *lock(&self.unfinished) = Some(report);
        Err(error)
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
        are_all: candidates.next().is_none(),
        ..Defaults::default()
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
        tune::Error::Blank(why) => Error::invalid(format!(
            "nothing can be verified on these data, since {why}; tune on varied data. If that result is meant, give the `Tuner` its `answer`, or `ignore` the array"
        )),
        tune::Error::Mismatch(why) => Error::invalid(why),
        tune::Error::Search(error) => search_error(error),
    }
}
