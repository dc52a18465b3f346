//! KTT's own JSON results, which its simulated tuning reads.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value as Json;
use wavelaunch::FailureKind;
use wavelaunch_tune::record::{ReportRecord, TrialRecord};

use super::{units, value_of};
use crate::Result;
use crate::files::{Text, about};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Document {
    metadata: Metadata,
    results: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Metadata {
    #[serde(default)]
    device: String,
    time_unit: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Entry {
    #[serde(default)]
    kernel_name: String,
    configuration: Vec<Pair>,
    status: String,
    total_duration: f64,
    #[serde(default)]
    compilation_overhead: f64,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Pair {
    name: String,
    value: Json,
}

pub fn read(file: &Text) -> Result<ReportRecord> {
    let Document { metadata, results } = file.json()?;
    let unit = units::per_second(&metadata.time_unit, 1e3).map_err(about(&file.path))?;
    let kernel = results.first().map_or("", |entry| &entry.kernel_name);
    let mut report = ReportRecord::new(kernel, &metadata.device, &[]);
    let first = results.iter().take(1).flat_map(|e| &e.configuration);
    report.params = first.map(|pair| (pair.name.clone(), Vec::new())).collect();
    super::check_width(&report, &file.path)?;
    let trials = results.iter().map(|entry| trial(&report, entry, unit));
    let trials = fastest_runs(super::numbered(trials, &file.path)?);
    super::set_trials(&mut report, trials, &file.path)?;
    super::sort_values(&mut report);
    Ok(report)
}

/// KTT lists each run of a configuration apart, and goes by the fastest. Here one that failed in any
/// run has failed.
pub fn fastest_runs(runs: Vec<TrialRecord>) -> Vec<TrialRecord> {
    let (mut kept, mut indices) = (Vec::<TrialRecord>::new(), HashMap::new());
    for run in runs {
        let index = *indices.entry(run.params.clone()).or_insert(kept.len());
        match kept.get_mut(index) {
            None => kept.push(run),
            Some(best) if best.failure.is_some() => {}
            Some(best) if run.failure.is_some() || run.seconds() < best.seconds() => *best = run,
            Some(_) => {}
        }
    }
    kept
}

fn trial(report: &ReportRecord, entry: &Entry, unit: f64) -> Result<TrialRecord, String> {
    if entry.kernel_name != report.kernel {
        let (own, first) = (&entry.kernel_name, &report.kernel);
        return Err(format!(
            "it is of {own:?}, and the first is of {first:?}; save each kernel's results apart"
        ));
    }
    let params = super::configuration(report, |name| {
        let pair = entry.configuration.iter().find(|pair| pair.name == name)?;
        Some(value_of(&pair.value))
    })?;
    let failure = match entry.status.as_str() {
        "Ok" => None,
        "CompilationFailed" => Some(FailureKind::DidNotCompile),
        "ValidationFailed" => Some(FailureKind::WrongResult),
        _ => Some(FailureKind::DidNotLaunch),
    };
    let seconds = entry.total_duration / unit;
    let mut trial = match failure {
        Some(kind) => TrialRecord::failed(params, kind, &entry.status),
        None => TrialRecord::measured(params, seconds, vec![seconds]),
    };
    trial.compile_seconds = entry.compilation_overhead / unit;
    trial.check_time().map(|()| trial)
}
