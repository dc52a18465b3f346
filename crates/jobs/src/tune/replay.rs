//! Searching results that are already recorded.

use std::collections::HashMap;
use std::path::Path;

use wavelaunch::Value;
use wavelaunch_search::{MakeParameter, MakeSpace, Parameter, Space};
use wavelaunch_tune::record::{ReportRecord, TrialRecord};
use wavelaunch_tune::{Hooks, Params, Runner, Stop, index_of, params_of};

use super::{Options, explain};
use crate::files::about;
use crate::formats;
use crate::job::Job;
use crate::{Error, Result};

/// Searches recorded results, with no device.
///
/// A job narrows the recording to its own space, and adds its metrics.
pub fn run(path: &Path, job: Option<&Job>, options: &Options) -> Result<ReportRecord> {
    let settings = options.settings(job);
    let mut report = formats::read(path)?;
    if let Some(job) = job {
        let trials = &mut report.trials;
        trials.retain(|trial| index_of(&job.space, &trial.params).is_some());
        trials.iter_mut().for_each(|trial| job.add_metrics(trial));
    }
    if report.trials.is_empty() {
        let whose = job.map_or("", |_| " of the job's configurations");
        return Err(about(path)(format!("it has no trials{whose}")));
    }
    if !settings.objectives.is_empty() {
        report.objectives.clone_from(&settings.objectives);
    }
    let known = formats::quantities(&report);
    let mut names = report.objectives.iter().map(|objective| objective.name());
    if let Some(name) = names.find(|&name| name != "time" && !known.contains(&name)) {
        let cause = format!("it has no {name:?}; use one of {}", known.join(", "));
        return Err(about(path)(cause));
    }
    let parameters = report
        .params()
        .map(|(name, values)| Parameter::new(name, values.to_vec()));
    let values = |trial: &TrialRecord| trial.params().map(|p| p.1.clone()).collect::<Vec<Value>>();
    let space = Parameter::collect(parameters)
        .and_then(|parameters| Space::from_configs(parameters, report.trials.iter().map(values)))
        .map_err(about(path))?;
    let tuning = options.tuning(&space, options.shard, &settings, &report.objectives)?;
    let tuning = tuning.ok_or("this shard has no configurations")?;
    let entry = |trial: TrialRecord| {
        let config = space.config(index_of(&space, &trial.params)?);
        Some((params_of(config), trial))
    };
    let recording = Recording(report.trials.drain(..).filter_map(entry).collect());
    let replayed = tuning.replay(&mut &recording, &mut &recording, &mut report);
    replayed.map(|()| report).map_err(explain)
}

/// Each configuration's recorded trial.
struct Recording(HashMap<Params, TrialRecord>);

impl Recording {
    fn seconds(&self, params: &Params) -> Result<f64, Stop<Error>> {
        let trial = self.0.get(params);
        let trial = trial.ok_or_else(|| Error::from("a recorded configuration was lost"))?;
        (trial.failure.clone()).map_or(Ok(trial.seconds()), |failure| Err(Stop::Failed(failure)))
    }
}

impl Runner for &Recording {
    type Error = Error;

    fn verify(&mut self, params: &Params) -> Result<(), Stop<Error>> {
        self.seconds(params).map(drop)
    }

    fn sample(&mut self, params: &Params, runs: usize) -> Result<Vec<f64>, Stop<Error>> {
        Ok(vec![self.seconds(params)?; runs])
    }
}

impl Hooks<Error> for &Recording {
    /// The metrics are the recorded ones, and so are the samples, the energy and the rest.
    fn score(&self, trial: &mut TrialRecord) {
        if let Some(recorded) = self.0.get(&trial.params) {
            trial.clone_from(recorded);
            trial.retimed = false;
        }
    }
}
