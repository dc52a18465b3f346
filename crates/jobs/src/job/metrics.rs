//! Quantities that a job works out from each trial, such as `"GFLOP/s" = "2 * n / seconds / 1e9"`.

use std::collections::BTreeMap;

use wavelaunch::Objective;
use wavelaunch_search::{Expression, limits};
use wavelaunch_tune::record::TrialRecord;

use super::{Job, Quantity, at};
use crate::worker::Sensing;
use crate::{Result, clocks};

/// What every trial can have, and a metric can use.
const MEASURED: [&str; 4] = ["seconds", "time", "energy", "power"];

impl Job {
    fn observed(&self) -> &[Quantity] {
        let list = self.spec.tuner.observe.as_ref();
        list.map_or(&[], |list| list.get_ref().as_slice())
    }

    /// The names of all that its trials measure.
    fn measured(&self) -> impl Iterator<Item = &'static str> {
        (MEASURED.into_iter()).chain(self.observed().iter().map(|quantity| quantity.name()))
    }

    /// Each may use those before it.
    pub(super) fn read_metrics(&self) -> Result<Vec<(String, Expression)>> {
        let (mut names, mut metrics) = (self.names(), Vec::new());
        let is_param = |name: &str| self.space.config(0).get(name).is_some();
        if let Some(list) = &self.spec.tuner.observe
            && let Some(name) = self
                .observed()
                .iter()
                .map(|it| it.name())
                .find(|name| is_param(name))
        {
            return Err(at(&self.file, list)(format!(
                "a parameter is named `{name}` too; rename that"
            )));
        }
        for name in self.measured() {
            names.set(name, 1.0);
        }
        for (name, text) in &self.spec.tuner.metrics.0 {
            let wrong = at(&self.file, text);
            if self.measured().any(|own| own == name) || is_param(name) {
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
        let mut known: Vec<&str> = self.measured().collect();
        known.extend(metrics);
        if known.contains(&name) {
            return Ok(());
        }
        Err(format!("nothing is named {name:?}; use one of {}", known.join(", ")).into())
    }

    /// What its workers are to measure.
    pub(crate) fn sensing(&self, objectives: &[Objective]) -> Sensing {
        Sensing {
            energy: self.needs_energy(objectives),
            quantities: self.observed().to_vec(),
            sets_clocks: clocks::are_among(self.space.parameters()) && !self.spec.is_version_1(),
            locks_clocks: self.spec.tuner.locked_clocks,
            gpu: self.spec.tuner.nvml_device,
            ..Sensing::default()
        }
    }

    /// Whether an objective or a metric needs energy or power.
    fn needs_energy(&self, objectives: &[Objective]) -> bool {
        // A metric uses one of them if it has an unknown name once all the others are defined.
        let mut others = self.names();
        others.set("seconds", 1.0).set("time", 1.0);
        for quantity in self.observed() {
            others.set(quantity.name(), 1.0);
        }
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

    /// Leaves a trial only the metrics that were measured, and not worked out.
    pub(crate) fn clear_metrics(&self, trial: &mut TrialRecord) {
        (trial.metrics).retain(|(name, _)| self.observed().iter().any(|it| it.name() == name));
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
        for name in self.observed().iter().map(|quantity| quantity.name()) {
            names.set(name, trial.metric(name).unwrap_or(f64::NAN));
        }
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
