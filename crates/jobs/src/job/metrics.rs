//! Quantities that a job works out from each trial, such as `"GFLOP/s" = "2 * n / seconds / 1e9"`.

use std::collections::BTreeMap;

use wavelaunch::Objective;
use wavelaunch_search::{Expression, limits};
use wavelaunch_tune::record::TrialRecord;

use super::{Job, at};
use crate::Result;

/// What every trial can have, and a metric can use.
const MEASURED: [&str; 4] = ["seconds", "time", "energy", "power"];

impl Job {
    /// Each may use those before it.
    pub(super) fn read_metrics(&self) -> Result<Vec<(String, Expression)>> {
        let (mut names, mut metrics) = (self.names(), Vec::new());
        for name in MEASURED {
            names.set(name, 1.0);
        }
        for (name, text) in &self.spec.tuner.metrics.0 {
            let wrong = at(&self.file, text);
            if MEASURED.contains(&name.as_str()) || self.space.config(0).get(name).is_some() {
                return Err(wrong(format!("the name `{name}` is taken; choose another")));
            }
            if metrics.len() == limits::PARAMETERS {
                return Err(wrong(format!("the limit is {} metrics", metrics.len())));
            }
            let metric = Expression::parse(text.get_ref()).map_err(at(&self.file, text))?;
            metric.check(&names).map_err(at(&self.file, text))?;
            names.set(name, 1.0);
            metrics.push((name.clone(), metric));
        }
        Ok(metrics)
    }

    pub(crate) fn check_objective(&self, name: &str) -> Result<()> {
        let metrics = self.metrics.iter().map(|(name, _)| name.as_str());
        let known: Vec<&str> = MEASURED.into_iter().chain(metrics).collect();
        if known.contains(&name) {
            return Ok(());
        }
        Err(format!("nothing is named {name:?}; use one of {}", known.join(", ")).into())
    }

    /// Whether an objective or a metric needs energy or power.
    pub(crate) fn needs_energy(&self, objectives: &[Objective]) -> bool {
        // A metric uses one of them if it has an unknown name once all the others are defined.
        let mut others = self.names();
        others.set("seconds", 1.0).set("time", 1.0);
        for (name, _) in &self.metrics {
            others.set(name, 1.0);
        }
        let is_energy = |objective: &Objective| matches!(objective.name(), "energy" | "power");
        objectives.iter().any(is_energy) || self.metrics.iter().any(|m| m.1.check(&others).is_err())
    }

    /// Each metric's expression, by its name.
    pub(crate) fn metric_texts(&self) -> BTreeMap<String, String> {
        let text = |(name, metric): &(String, Expression)| (name.clone(), metric.to_string());
        self.metrics.iter().map(text).collect()
    }

    /// Works out a trial's metrics. One that has no value, as after a division by zero, is left out.
    pub fn add_metrics(&self, trial: &mut TrialRecord) {
        if self.metrics.is_empty() || trial.failure.is_some() {
            return;
        }
        let mut names = self.constants.clone();
        names.set("seconds", trial.seconds());
        // As in Kernel Tuner, whose users' metrics are written for milliseconds.
        names.set("time", trial.seconds() * 1e3);
        names.set("energy", trial.energy.unwrap_or(f64::NAN));
        names.set("power", trial.power.unwrap_or(f64::NAN));
        names.set_all(trial.params());
        for (name, metric) in &self.metrics {
            let value = metric.number(&names).unwrap_or(f64::NAN);
            names.set(name, value);
            trial.metrics.retain(|(own, _)| own != name);
            if value.is_finite() {
                trial.metrics.push((name.clone(), value));
            }
        }
    }
}
