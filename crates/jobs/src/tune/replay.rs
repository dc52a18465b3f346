//! Searching results that are already recorded.

use std::collections::HashMap;
use std::path::Path;

use wavelaunch::Value;
use wavelaunch_search::{MakeParameter, MakeSpace, Parameter, Space};
use wavelaunch_tune::record::{Report, Trial};

use super::{Options, index_of, record};
use crate::Result;
use crate::files::about;
use crate::formats;
use crate::job::Job;

/// Searches recorded results, with no device.
///
/// A job narrows the recording to its own space, and adds its metrics.
pub fn run(path: &Path, job: Option<&Job>, options: &Options) -> Result<Report> {
    let settings = options.settings(job);
    let mut report = formats::read(path)?;
    if let Some(job) = job {
        report
            .trials
            .retain(|trial| index_of(&job.space, trial).is_some());
        report
            .trials
            .iter_mut()
            .for_each(|trial| job.add_metrics(trial));
    }
    if report.trials.is_empty() {
        let whose = if job.is_some() {
            " of the job's configurations"
        } else {
            ""
        };
        return Err(about(path)(format!("it has no trials{whose}")));
    }
    if !settings.objectives.is_empty() {
        report.objectives.clone_from(&settings.objectives);
    }
    let known = formats::quantities(&report);
    let mut names = report.objectives.iter().map(|objective| objective.name());
    if let Some(name) = names.find(|&name| name != "time" && !known.contains(&name)) {
        return Err(about(path)(format!(
            "it has no {name:?}; use one of {}",
            known.join(", ")
        )));
    }
    let parameters = report
        .params()
        .map(|(name, values)| Parameter::new(name, values.to_vec()));
    let values = |trial: &Trial| trial.params().map(|p| p.1.clone()).collect::<Vec<Value>>();
    let space = Parameter::collect(parameters)
        .and_then(|parameters| Space::from_configs(parameters, report.trials.iter().map(values)))
        .map_err(about(path))?;
    let search = options.search(&space, options.shard, &settings, &report.objectives)?;
    let mut search = search.ok_or("this shard has no configurations")?;
    let trials = std::mem::take(&mut report.trials).into_iter();
    let indexed = trials.filter_map(|trial| Some((index_of(search.space(), &trial)?, trial)));
    let mut recorded: HashMap<usize, Trial> = indexed.collect();
    while let Some(index) = search.ask() {
        let mut trial = recorded
            .remove(&index)
            .ok_or("a recorded configuration was lost")?;
        trial.retimed = false;
        record(&mut search, &mut report, index, trial)?;
    }
    Ok(report)
}
