//! Searching results that are already recorded.

use std::path::Path;

use wavelaunch::Value;
use wavelaunch_search::{MakeParameter, MakeSpace, Parameter, Space};
use wavelaunch_tune::index_of;
use wavelaunch_tune::record::{ReportRecord, TrialRecord};

use super::{Options, deadline};
use crate::Result;
use crate::files::about;
use crate::formats;
use crate::job::Job;

/// Searches recorded results, with no device.
///
/// A job narrows the recording to its own space, and adds its metrics.
pub fn run(path: &Path, job: Option<&Job>, options: &Options) -> Result<ReportRecord> {
    let settings = options.settings(job);
    let mut report = formats::read(path)?;
    if let Some(dispute) = report.dispute() {
        return Err(about(path)(dispute));
    }
    // The replay has a budget of its own, which it always spends.
    (report.is_cut, report.planned) = (report.unfinished().is_some(), None);
    if let Some(job) = job {
        let trials = &mut report.trials;
        trials.retain(|trial| index_of(&job.space, &trial.params).is_some());
        trials.iter_mut().for_each(|trial| job.add_metrics(trial));
    }
    if report.trials.is_empty() {
        let whose = job.map_or("", |_| " of the job's configurations");
        return Err(about(path)(format!("it has no trials{whose}")));
    }
    formats::rank_by(&mut report, &settings.objectives, path)?;
    let parameters = report
        .params()
        .map(|(name, values)| Parameter::new(name, values.to_vec()));
    let values = |trial: &TrialRecord| trial.params().map(|p| p.1.clone()).collect::<Vec<Value>>();
    let space = Parameter::collect(parameters)
        .and_then(|parameters| Space::from_configs(parameters, report.trials.iter().map(values)))
        .map_err(about(path))?;
    let tuning = options.tuning(
        &space,
        options.shard,
        &settings,
        &report.objectives,
        deadline(&settings),
    )?;
    let tuning = tuning.ok_or("this shard has no configurations")?;
    report.trials = tuning.replay(report.trials)?;
    // The whole recording has settled that the default is right, whichever part of it is drawn.
    (report.trials.iter_mut()).for_each(TrialRecord::withdraw_dissent);
    Ok(report)
}
