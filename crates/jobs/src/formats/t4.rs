//! The T4 format for tuning results, version 1.0.0.

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use wavelaunch::{FailureKind, Objective, Value};
use wavelaunch_tune::json::{Ordered, Plain};
use wavelaunch_tune::record::{ReportRecord, TrialRecord};

use super::{foreign_name, value_of};
use crate::Result;
use crate::files::{Text, about};

#[derive(Serialize, Deserialize)]
struct Document {
    #[serde(default)]
    schema_version: String,
    #[serde(default)]
    metadata: Metadata,
    results: Vec<Entry>,
}

/// The schema leaves this open. `timeunit` is Kernel Tuner's key, and the rest are ours.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Metadata {
    timeunit: String,
    kernel: String,
    device: String,
    range: Vec<usize>,
    #[serde(with = "wavelaunch_tune::json::AsObjectives")]
    goals: Vec<Objective>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    configuration: Ordered<Json>,
    #[serde(default)]
    objectives: Vec<Json>,
    times: Times,
    invalidity: Invalidity,
    correctness: f64,
    #[serde(default)]
    measurements: Vec<Measurement>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Times {
    compilation_time: Option<f64>,
    /// Kernel Tuner's name for it.
    #[serde(skip_serializing)]
    compilation: Option<f64>,
    runtimes: Vec<Json>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Invalidity {
    Correct,
    Compile,
    Runtime,
    Correctness,
    Timeout,
    Constraints,
}

#[derive(Serialize, Deserialize)]
struct Measurement {
    name: String,
    value: Json,
    #[serde(default)]
    unit: String,
}

pub fn write(report: &ReportRecord) -> Result<String> {
    let quantities = super::quantities(report);
    let entry = |trial: &TrialRecord| {
        let measure = |&name: &&str| {
            let (value, unit) = match name {
                // A user's metric of either name must not pass for the time.
                "seconds" if trial.failure.is_none() => (trial.seconds() * 1e3, "ms"),
                "seconds" | "time" => return None,
                "energy" => (trial.metric(name)?, "J"),
                "power" => (trial.metric(name)?, "W"),
                _ => (trial.metric(name)?, ""),
            };
            Some(Measurement {
                value: json!(value),
                name: foreign_name(name).to_owned(),
                unit: unit.to_owned(),
            })
        };
        let param = |(name, value): (&str, &Value)| (name.to_owned(), json!(Plain(value.clone())));
        let objectives = report.objectives.iter();
        Entry {
            configuration: Ordered(trial.params().map(param).collect()),
            objectives: objectives.map(|o| json!(foreign_name(o.name()))).collect(),
            times: Times {
                compilation_time: Some(trial.compile_seconds * 1e3),
                compilation: None,
                runtimes: trial.samples.iter().map(|s| json!(s * 1e3)).collect(),
            },
            invalidity: match trial.failure.as_ref().map(|failure| failure.kind) {
                None => Invalidity::Correct,
                Some(FailureKind::DidNotCompile) => Invalidity::Compile,
                Some(FailureKind::WrongResult) => Invalidity::Correctness,
                Some(FailureKind::Hung) => Invalidity::Timeout,
                Some(_) => Invalidity::Runtime,
            },
            correctness: f64::from(trial.failure.is_none()),
            measurements: quantities.iter().filter_map(measure).collect(),
        }
    };
    let document = Document {
        schema_version: "1.0.0".to_owned(),
        metadata: Metadata {
            timeunit: "milliseconds".to_owned(),
            kernel: report.kernel.clone(),
            device: report.device.clone(),
            range: report.range.clone(),
            goals: report.objectives.clone(),
        },
        results: report.trials.iter().map(entry).collect(),
    };
    Ok(serde_json::to_string(&document)? + "\n")
}

pub fn read(file: &Text) -> Result<ReportRecord> {
    let Document {
        metadata, results, ..
    } = file.json()?;
    let mut report = ReportRecord::new(&metadata.kernel, &metadata.device, &metadata.range);
    if !metadata.goals.is_empty() {
        report.objectives = metadata.goals;
    }
    let first = results.iter().take(1).flat_map(|e| &e.configuration.0);
    report.params = first.map(|(name, _)| (name.clone(), Vec::new())).collect();
    super::check_width(&report, &file.path)?;
    let unit = per_second(&metadata.timeunit, 1e3).map_err(about(&file.path))?;
    let trials = results.iter().enumerate().map(|(index, entry)| {
        let wrong = |cause| about(&file.path)(format!("result {}: {cause}", index + 1));
        trial(&report, entry, unit).map_err(wrong)
    });
    report.trials = super::journal::latest(trials.collect::<Result<Vec<_>>>()?);
    super::check_width(&report, &file.path)?;
    super::complete_values(&mut report);
    for (_, values) in &mut report.params {
        let number = |value: &Value| value.as_float().unwrap_or(f64::INFINITY);
        values.sort_by(|a, b| number(a).total_cmp(&number(b)));
    }
    Ok(report)
}

/// How many of a unit make a second.
fn per_second(unit: &str, default: f64) -> Result<f64, String> {
    match unit.to_lowercase().as_str() {
        "" => Ok(default),
        "s" | "seconds" => Ok(1.0),
        // The last is how Kernel Tuner spells it.
        "ms" | "milliseconds" | "miliseconds" => Ok(1e3),
        "us" | "µs" | "microseconds" => Ok(1e6),
        "ns" | "nanoseconds" => Ok(1e9),
        _ => Err(format!(
            "{unit:?} is not a unit of time; use s, ms, us or ns"
        )),
    }
}

fn trial(report: &ReportRecord, entry: &Entry, unit: f64) -> Result<TrialRecord, String> {
    let param = |(name, _): (&str, _)| {
        let found = entry.configuration.0.iter().find(|(own, _)| own == name);
        let (name, json) = found.ok_or_else(|| format!("it has no value for {name:?}"))?;
        Ok((name.clone(), value_of(json)))
    };
    let params = report.params().map(param).collect::<Result<_, String>>()?;
    let failure = match entry.invalidity {
        Invalidity::Correct => None,
        Invalidity::Compile => Some(FailureKind::DidNotCompile),
        Invalidity::Runtime | Invalidity::Constraints => Some(FailureKind::DidNotLaunch),
        Invalidity::Correctness => Some(FailureKind::WrongResult),
        Invalidity::Timeout => Some(FailureKind::Hung),
    };
    let mut trial = match failure {
        Some(kind) => {
            let message = format!("invalidity: {}", json!(entry.invalidity));
            TrialRecord::failed(params, kind, message)
        }
        None => {
            let samples = entry.times.runtimes.iter().filter_map(Json::as_f64);
            let samples: Vec<f64> = samples.map(|time| time / unit).collect();
            let mean = samples.iter().sum::<f64>() / samples.len() as f64;
            TrialRecord::measured(params, mean, samples)
        }
    };
    let compilation = entry.times.compilation_time.or(entry.times.compilation);
    trial.compile_seconds = compilation.unwrap_or(0.0) / unit;
    for measurement in entry.measurements.iter().filter(|_| failure.is_none()) {
        match (measurement.name.as_str(), measurement.value.as_f64()) {
            (_, None) => {}
            ("time", Some(time)) => {
                trial.seconds = Some(time / per_second(&measurement.unit, unit)?)
            }
            ("energy", value) => trial.energy = value,
            ("power", value) => trial.power = value,
            (name, Some(value)) => trial.metrics.push((name.to_owned(), value)),
        }
    }
    if trial.seconds.is_some_and(f64::is_nan) {
        return Err("it has neither a `time` measurement nor `runtimes`".to_owned());
    }
    trial.check_time().map(|()| trial)
}
