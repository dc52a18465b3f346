//! Files of results: our own, other tools', and those for people.

mod csv;
mod display;
mod header;
pub(crate) mod journal;
pub(crate) mod kernel_tuner;
mod ktt;
mod live;
mod objectives;
mod outputs;
mod page;
pub(crate) mod t4;
mod units;

use std::collections::HashSet;
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value as Json;
use wavelaunch::Value;
use wavelaunch_tune::Params;
use wavelaunch_tune::record::{self, ReportRecord, TrialRecord};

use display::extents;
pub use display::{heading, quantities, rounded};
pub(crate) use live::Live;
pub(crate) use objectives::rank_by;
pub use outputs::{Format, Outputs};

use crate::Result;
use crate::files::{self, Limit, Text};
use crate::shard::Shard;

/// Reads results in any format that has them.
pub fn read(path: &Path) -> Result<ReportRecord> {
    Ok(read_with_shard(path)?.0)
}

/// Also gives the part of a search that they are, if they are not all of it.
fn read_with_shard(path: &Path) -> Result<(ReportRecord, Option<Shard>)> {
    let bytes = files::read(path, Limit::Results)?;
    if journal::recognises(&bytes) {
        let contents = journal::parse(path, bytes)?;
        return Ok((contents.report, contents.shard));
    }
    Ok((parse_json(path, bytes)?, None))
}

fn parse_json(path: &Path, bytes: Vec<u8>) -> Result<ReportRecord> {
    #[derive(Deserialize)]
    #[serde(expecting = "a JSON object")]
    struct Keys {
        format: Option<Json>,
        schema_version: Option<Json>,
        cache: Option<IgnoredAny>,
        results: Option<IgnoredAny>,
        #[serde(rename = "Results")]
        ktt_results: Option<IgnoredAny>,
    }

    let mut file = Text::decode(path, &bytes)?;
    if file.text.trim().is_empty() {
        return Err(files::about(path)("it is empty"));
    }
    // They may be 512 MiB, and mending makes another copy.
    drop(bytes);
    let is_cut;
    (file.text, is_cut) = kernel_tuner::mend(&file.text);
    let keys: Keys = file.json()?;
    check_version(keys.schema_version.as_ref()).map_err(files::about(path))?;
    if keys.format.is_some_and(|format| format == record::FORMAT) {
        let report = ReportRecord::from_json(&file.text).map_err(files::about(path))?;
        check_width(&report, path).map(|()| report)
    } else if keys.cache.is_some() {
        kernel_tuner::read(&file).map(|report| ReportRecord { is_cut, ..report })
    } else if keys.results.is_some() {
        t4::read(&file)
    } else if keys.ktt_results.is_some() {
        ktt::read(&file)
    } else {
        Err(files::about(path)(
            "it holds no trials; give a file that `wavelaunch tune` kept, a report's JSON, a Kernel Tuner cache, or T4 or KTT results",
        ))
    }
}

/// Refuses another tool's file whose version is past 1.x, since its keys may mean something else.
pub(crate) fn check_version(version: Option<&Json>) -> Result<(), String> {
    let Some(version) = version.map(|json| value_of(json).to_string()) else {
        return Ok(());
    };
    match version.split('.').next().map(str::parse::<u64>) {
        Some(Ok(2..)) => Err(format!(
            "it has version {version} of its format, and this Wavelaunch reads version 1; use a newer one"
        )),
        _ => Ok(()),
    }
}

/// What Kernel Tuner and T4 call a quantity.
fn foreign_name(quantity: &str) -> &str {
    match quantity {
        "seconds" => "time",
        other => other,
    }
}

/// A parameter's value in another tool's file. A list or a `null` is kept as its text.
fn value_of(json: &Json) -> Value {
    match json {
        Json::Bool(b) => (*b).into(),
        Json::String(text) => text.as_str().into(),
        _ => (json.as_i64().map(Value::from))
            .or(json.as_f64().map(Value::from))
            .unwrap_or_else(|| json.to_string().into()),
    }
}

/// One result's configuration, in the order of the report's parameters.
fn configuration(
    report: &ReportRecord,
    value: impl Fn(&str) -> Option<Value>,
) -> Result<Params, String> {
    let param = |(name, _): (&str, _)| {
        let value = value(name).ok_or_else(|| format!("it has no value for {name:?}"))?;
        Ok((name.to_owned(), value))
    };
    report.params().map(param).collect()
}

/// Collects trials, and says which of them an error is about.
fn numbered(
    trials: impl Iterator<Item = Result<TrialRecord, String>>,
    path: &Path,
) -> Result<Vec<TrialRecord>> {
    let numbered = (1..).zip(trials).map(|(number, trial)| {
        trial.map_err(|cause| files::about(path)(format!("result {number}: {cause}")))
    });
    numbered.collect()
}

/// Gives a report another tool's trials. Of several for one configuration, the last counts.
fn set_trials(report: &mut ReportRecord, trials: Vec<TrialRecord>, path: &Path) -> Result<()> {
    report.trials = journal::latest(trials);
    check_width(report, path)?;
    complete_values(report);
    Ok(())
}

/// Puts each parameter's values in order, for a file that has no list of them.
fn sort_values(report: &mut ReportRecord) {
    for (_, values) in &mut report.params {
        let number = |value: &Value| value.as_float().unwrap_or(f64::INFINITY);
        values.sort_by(|a, b| number(a).total_cmp(&number(b)));
    }
}

/// Adds to each parameter's values any that only the trials have.
pub(crate) fn complete_values(report: &mut ReportRecord) {
    for (name, values) in &mut report.params {
        let mut seen = HashSet::new();
        values.retain(|value| seen.insert(value.clone()));
        let used = report.trials.iter().filter_map(|trial| trial.param(name));
        values.extend(used.filter(|&value| seen.insert(value.clone())).cloned());
    }
}

/// Limits the columns, since a table has a cell in each for every trial.
fn check_width(report: &ReportRecord, path: &Path) -> Result<()> {
    let limit = wavelaunch_search::limits::PARAMETERS;
    match report.params.len().max(quantities(report).len()) {
        count if count > limit => Err(files::about(path)(format!(
            "it has {count} parameters or metrics, and the limit is {limit} of each"
        ))),
        _ => Ok(()),
    }
}
