//! Tuning jobs. A TOML or T1 file is read into a `spec`, and that is checked into a [`Job`].
//!
//! The space and the settings need only the job's own file. The [`Kernel`], which reads the source
//! and the data, is a second step that counting and replaying leave out.

mod args;
mod data;
mod default;
mod element;
mod kernel;
mod language;
mod metrics;
mod npy;
mod precision;
mod quantity;
mod sources;
mod space;
mod spec;
mod t1;

use std::fmt::Display;
use std::path::Path;
use std::time::Duration;

use toml::Spanned;
use wavelaunch::{Objective, Value};
use wavelaunch_search::{Config, Expression, Goal, Names, Space, strategies};
use wavelaunch_tune::{Defaults, objective};

pub use data::{Arg, Bytes, Fill};
pub use element::Type;
pub use kernel::Kernel;
pub use language::Language;
pub use quantity::Quantity;
use spec::Spec;

use crate::files::{Limit, Text, folder_of};
use crate::{Error, Result};

/// A kernel to tune, the space to search, and how to search it.
pub struct Job {
    file: Text,
    spec: Spec,
    /// `ProblemSize`, if there is one range for all configurations.
    constants: Names,
    /// That range, or else empty.
    range: Vec<usize>,
    metrics: Vec<(String, Expression)>,
    /// The valid configurations.
    pub space: Space,
    pub(crate) defaults: Defaults,
    /// What the job says of how to search.
    pub settings: Settings,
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

/// Makes errors that give the line of a value in the job's file.
fn at<T, E: Display>(file: &Text, value: &Spanned<T>) -> impl Fn(E) -> Error {
    let offset = value.span().start;
    move |cause| file.error_at(offset, cause)
}

/// A number of elements or items, from a number or an expression.
fn count(term: &Value, names: &Names) -> Result<usize> {
    let value = Expression::parse(&term.to_string())?.value(names)?;
    let is_size = |x: &f64| x.fract() == 0.0 && (1.0..9e15).contains(x);
    let wrong = || format!("a size is a whole number from 1 to 9e15, and this is {value}");
    Ok(value.as_float().filter(is_size).ok_or_else(wrong)? as usize)
}

/// Whether an expression needs the values of some names.
fn has_names(term: &Value) -> bool {
    Expression::parse(&term.to_string()).is_ok_and(|own| own.check(&Names::new()).is_err())
}

impl Job {
    /// Reads a TOML or T1 file.
    pub fn read(path: &Path) -> Result<Job> {
        let file = Text::read(path, Limit::Job)?;
        let spec = match file.text.trim_start().starts_with('{') {
            true => t1::parse(&file)?,
            false => spec::parse(&file)?,
        };
        let (mut range, mut constants) = (Vec::new(), Names::new());
        if let Some(sides) = &spec.kernel.get_ref().range {
            if sides.get_ref().as_slice().len() > 3 {
                return Err(at(&file, sides)("a range has at most 3 axes"));
            }
            let terms = sides.get_ref().as_slice();
            for side in terms.iter().filter(|side| !has_names(&side.0)) {
                range.push(count(&side.0, &constants).map_err(at(&file, sides))?);
            }
            if range.len() == terms.len() {
                constants.set_list("ProblemSize", range.iter().rev().map(|&side| side as i64))?;
            } else {
                range.clear();
            }
        }
        let space = space::read(&file, &spec, &constants)?;
        let defaults = default::read(&file, &spec.tuner, &space)?;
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
        job.axes(&job.spec.kernel.get_ref().range)?;
        job.metrics = job.read_metrics()?;
        job.settings = job.read_settings()?;
        Ok(job)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.file.path
    }

    pub(crate) fn is_verified(&self) -> bool {
        self.spec.tuner.verify != Some(false)
    }

    pub(crate) fn folder(&self) -> &Path {
        folder_of(&self.file.path)
    }

    /// What works out the product of some sizes, which are expressions, for a configuration.
    pub(crate) fn product(&self, sizes: &[String]) -> impl Fn(Config<'_>) -> Option<u64> {
        let sizes: Vec<_> = sizes
            .iter()
            .map(|text| Expression::parse(text).ok())
            .collect();
        move |config| {
            let mut names = self.constants.clone();
            names.set_all(config.iter());
            let sizes = sizes.iter().map(|size| size.as_ref()?.number(&names).ok());
            Some(sizes.product::<Option<f64>>()? as u64)
        }
    }

    pub(crate) fn restrictions(&self) -> impl Iterator<Item = &String> {
        (self.spec.kernel.get_ref().require.iter()).map(Spanned::get_ref)
    }

    /// The constants, and the parameters at some values, for checking an expression's names.
    fn names(&self) -> Names {
        let mut names = self.constants.clone();
        names.set_all(self.space.config(0).iter());
        names
    }

    fn read_settings(&self) -> Result<Settings> {
        let (file, tuner) = (&self.file, &self.spec.tuner);
        // It is an error only in a search that uses it.
        if let Some(name) = &tuner.strategy
            && strategies::by_name(name.get_ref()).is_err()
        {
            let cause = "this strategy is unknown, so a search needs --strategy";
            log::warn!("{}", at(file, name)(cause));
        }
        if let Some(zero) = tuner.max_trials.as_ref().filter(|n| *n.get_ref() == 0) {
            return Err(at(file, zero)("a search needs at least 1 trial"));
        }
        let time = |seconds: &Option<Spanned<f64>>| {
            let time = |s: &Spanned<f64>| duration(*s.get_ref()).map_err(at(file, s));
            seconds.as_ref().map(time).transpose()
        };
        let least = tuner.minimize.iter().map(|list| (list, Goal::Minimize));
        let most = tuner.maximize.iter().map(|list| (list, Goal::Maximize));
        let mut lists: Vec<_> = least.chain(most).collect();
        // Most strategies go by the first objective, so the file's order matters.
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
}
