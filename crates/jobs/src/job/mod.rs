//! Tuning jobs. A TOML or T1 file is read into a `spec`, and that is checked into a [`Job`].
//!
//! The space and the settings need only the job's own file. The [`Kernel`], which reads the source
//! and the data, is a second step that counting and replaying leave out.

mod data;
mod default;
mod kernel;
mod npy;
mod sources;
mod spec;
mod t1;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;
use std::time::Duration;

use toml::Spanned;
use wavelaunch::{Objective, Value};
use wavelaunch_search::{
    self as search, Expression, Goal, MakeParameter, MakeSpace, Names, Parameter, Space, strategies,
};
use wavelaunch_tune::json::Plain;
use wavelaunch_tune::record::{Trial, objective};

pub use data::Arg;
pub use default::Defaults;
pub use kernel::{Kernel, Language};
use spec::{List, Spec};

use crate::c_syntax::is_identifier;
use crate::files::{Limit, Text};
use crate::{Error, Result};

/// What every trial can have, and a metric can use.
const MEASURED: [&str; 4] = ["seconds", "time", "energy", "power"];

/// A kernel to tune, the space to search, and how to search it.
pub struct Job {
    file: Text,
    spec: Spec,
    /// `ProblemSize`.
    constants: Names,
    range: Vec<usize>,
    metrics: Vec<(String, Expression)>,
    /// The valid configurations.
    pub space: Space,
    pub(crate) defaults: Defaults,
    pub(crate) settings: Settings,
}

/// How to search. The command line overrides these.
#[derive(Clone, Default)]
pub struct Settings {
    /// Such as `cuda:1`.
    pub device: Option<String>,
    /// A strategy's name.
    pub strategy: Option<String>,
    /// The most trials, over all runs and shards.
    pub max_trials: Option<usize>,
    /// No trial starts after this long.
    pub max_time: Option<Duration>,
    /// A trial that runs for longer has hung.
    pub timeout: Option<Duration>,
    /// The strategy's seed.
    pub seed: Option<u64>,
    /// Empty unless some are named.
    pub objectives: Vec<Objective>,
}

/// A time that is given in seconds.
pub fn duration(seconds: f64) -> Result<Duration, &'static str> {
    match seconds > 0.0 && seconds <= 1e9 {
        true => Ok(Duration::from_secs_f64(seconds)),
        false => Err("a time is a number of seconds above 0 and at most 1e9"),
    }
}

/// Places an error at a value of the job's file.
fn at<T, E: Display>(file: &Text, place: &Spanned<T>) -> impl Fn(E) -> Error {
    let offset = place.span().start;
    move |cause| file.error_at(offset, cause)
}

/// A number of elements or items, from a number or an expression.
fn count(term: &Value, names: &Names) -> Result<usize> {
    let value = Expression::parse(&term.to_string())?.value(names)?;
    let whole = value
        .as_float()
        .filter(|x| x.fract() == 0.0 && (1.0..9e15).contains(x));
    let wrong = || format!("a size is a whole number from 1 to 9e15, and this is {value}");
    Ok(whole.ok_or_else(wrong)? as usize)
}

impl Job {
    /// Reads a TOML or T1 file.
    pub fn read(path: &Path) -> Result<Job> {
        let file = Text::read(path, Limit::JOB)?;
        let spec = match file.text.trim_start().starts_with('{') {
            true => t1::parse(&file)?,
            false => spec::parse(&file)?,
        };
        let (mut range, mut constants) = (Vec::new(), Names::new());
        if let Some(sides) = &spec.kernel.get_ref().range {
            if sides.get_ref().as_slice().len() > 3 {
                return Err(at(&file, sides)("a range has at most 3 axes"));
            }
            for side in sides.get_ref().as_slice() {
                range.push(count(&side.0, &constants).map_err(at(&file, sides))?);
            }
            constants.set_list("ProblemSize", range.iter().rev().map(|&side| side as i64))?;
        }
        let space = space(&file, &spec, &constants)?;
        let defaults = Defaults::read(&file, &spec.tuner, &space)?;
        let mut job = Job {
            file,
            spec,
            constants,
            range,
            metrics: Vec::new(),
            space,
            defaults,
            settings: Settings::default(),
        };
        job.metrics = job.read_metrics()?;
        job.settings = job.read_settings()?;
        Ok(job)
    }

    pub(crate) fn restrictions(&self) -> impl Iterator<Item = &String> {
        (self.spec.kernel.get_ref().require.iter()).map(Spanned::get_ref)
    }

    /// The constants, and the parameters at some values, for checking an expression's names.
    fn names(&self) -> Names {
        let mut names = self.constants.clone();
        names.set_config(self.space.config(0));
        names
    }

    fn read_metrics(&self) -> Result<Vec<(String, Expression)>> {
        let (mut names, mut metrics) = (self.names(), Vec::new());
        for name in MEASURED {
            names.set(name, 1.0);
        }
        for (name, text) in &self.spec.tuner.metrics.0 {
            if MEASURED.contains(&name.as_str()) || self.space.config(0).get(name).is_some() {
                return Err(at(&self.file, text)(format!(
                    "the name `{name}` is taken; choose another"
                )));
            }
            if metrics.len() == search::limits::PARAMETERS {
                return Err(at(&self.file, text)(format!(
                    "the limit is {} metrics",
                    metrics.len()
                )));
            }
            let metric = Expression::parse(text.get_ref()).map_err(at(&self.file, text))?;
            metric.check(&names).map_err(at(&self.file, text))?;
            names.set(name, 1.0);
            metrics.push((name.clone(), metric));
        }
        Ok(metrics)
    }

    fn read_settings(&self) -> Result<Settings> {
        let (file, tuner) = (&self.file, &self.spec.tuner);
        if let Some(name) = &tuner.strategy {
            strategies::by_name(name.get_ref()).map_err(at(file, name))?;
        }
        if let Some(zero) = tuner.max_trials.as_ref().filter(|n| *n.get_ref() == 0) {
            return Err(at(file, zero)("a search needs at least 1 trial"));
        }
        let time = |seconds: &Option<Spanned<f64>>| {
            let time = |s: &Spanned<f64>| duration(*s.get_ref()).map_err(at(file, s));
            seconds.as_ref().map(time).transpose()
        };
        let goals = [
            (&tuner.minimize, Goal::Minimize),
            (&tuner.maximize, Goal::Maximize),
        ];
        let mut lists: Vec<_> = goals
            .iter()
            .filter_map(|(l, goal)| Some((l.as_ref()?, *goal)))
            .collect();
        lists.sort_by_key(|(list, _)| list.span().start);
        let mut objectives = Vec::new();
        for (list, goal) in lists {
            for name in list.get_ref().as_slice() {
                self.check_objective(name).map_err(at(file, list))?;
                objectives.push(objective(name, goal));
            }
        }
        let fraction =
            (tuner.max_fraction).map(|part| (part * self.space.size() as f64).ceil() as usize);
        let max_trials = tuner.max_trials.as_ref().map(|n| *n.get_ref());
        Ok(Settings {
            device: tuner.device.clone(),
            strategy: tuner.strategy.as_ref().map(|name| name.get_ref().clone()),
            max_trials: max_trials.into_iter().chain(fraction).min(),
            max_time: time(&tuner.max_seconds)?,
            timeout: time(&tuner.timeout)?,
            seed: tuner.seed,
            objectives,
        })
    }

    pub(crate) fn check_objective(&self, name: &str) -> Result<()> {
        let metrics = self.metrics.iter().map(|(name, _)| name.as_str());
        let known: Vec<&str> = MEASURED.into_iter().chain(metrics).collect();
        match known.contains(&name) {
            true => Ok(()),
            false => {
                Err(format!("nothing is named {name:?}; use one of {}", known.join(", ")).into())
            }
        }
    }

    /// Whether an objective or a metric needs energy or power.
    pub(crate) fn needs_energy(&self, objectives: &[Objective]) -> bool {
        let mut names = self.names();
        names.set("seconds", 1.0).set("time", 1.0);
        for (name, _) in &self.metrics {
            names.set(name, 1.0);
        }
        objectives
            .iter()
            .any(|goal| matches!(goal.name(), "energy" | "power"))
            || self
                .metrics
                .iter()
                .any(|(_, metric)| metric.check(&names).is_err())
    }

    /// Each metric's expression, by its name.
    pub(crate) fn metric_texts(&self) -> BTreeMap<String, String> {
        let metrics = self.spec.tuner.metrics.0.iter();
        metrics
            .map(|(name, text)| (name.clone(), text.get_ref().clone()))
            .collect()
    }

    /// Works out a trial's metrics. One that has no value, as after a division by zero, is left out.
    pub fn add_metrics(&self, trial: &mut Trial) {
        if self.metrics.is_empty() || trial.failure.is_some() {
            return;
        }
        let mut names = self.constants.clone();
        // As in Kernel Tuner, whose users' metrics are written for milliseconds.
        names
            .set("seconds", trial.seconds())
            .set("time", trial.seconds() * 1e3);
        for (name, value) in [("energy", trial.energy), ("power", trial.power)] {
            names.set(name, value.unwrap_or(f64::NAN));
        }
        for (name, value) in trial.params() {
            names.set(name, value.clone());
        }
        for (name, metric) in &self.metrics {
            let value = metric.number(&names).unwrap_or(f64::NAN);
            names.set(name, value);
            trial.metrics.retain(|(own, _)| own != name);
            trial
                .metrics
                .extend(value.is_finite().then(|| (name.clone(), value)));
        }
    }
}

fn space(file: &Text, spec: &Spec, constants: &Names) -> Result<Space> {
    let parameter = |name: &str, values: &List<_>| -> Result<Parameter> {
        if !is_identifier(name) {
            return Err(format!(
                "{name:?} cannot be defined in a kernel; use letters, digits and `_`"
            )
            .into());
        }
        let values: Vec<Value> = match values {
            List::One(Plain(Value::Str(text))) => Expression::parse(text)?.values(constants)?,
            _ => values
                .as_slice()
                .iter()
                .map(|value| value.0.clone())
                .collect(),
        };
        let is_unfit = |value: &&Value| match value {
            Value::Str(text) => text.contains(char::is_control) || text.trim_end().ends_with('\\'),
            number => !number.as_float().is_some_and(f64::is_finite),
        };
        if let Some(value) = values.iter().find(is_unfit) {
            let value = value.to_string();
            return Err(
                format!("the value {value:?} is not a finite number or one line of text").into(),
            );
        }
        Ok(Parameter::new(name, values)?)
    };
    let params = spec.params.0.iter();
    let params = params.map(|(name, list)| parameter(name, list.get_ref()).map_err(at(file, list)));
    let mut builder = Space::builder(Parameter::collect(params)?).constants(constants.clone());
    let require = &spec.kernel.get_ref().require;
    for restriction in require {
        builder = builder.require(restriction.get_ref());
    }
    builder.build().map_err(|error| {
        let text = match &error {
            search::Error::Expression(mistake) => Some(&mistake.text),
            _ => None,
        };
        match require
            .iter()
            .find(|restriction| Some(restriction.get_ref()) == text)
        {
            Some(restriction) => at(file, restriction)(error),
            None => crate::files::about(&file.path)(error),
        }
    })
}
