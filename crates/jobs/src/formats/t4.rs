//! The T4 format for tuning results, version 1.0.0.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value as Json, json};
use wavelaunch::{FailureKind, Objective, Value};
use wavelaunch_tune::json::{Ordered, Plain};
use wavelaunch_tune::record::{ReportRecord, TrialRecord};

use super::kernel_tuner::failure_named;
use super::objectives::{self, TIMES};
use super::units::{self, per_joule, per_second, per_watt};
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

/// The schema leaves this open. `timeunit` is Kernel Tuner's key, `autotuner` is KTT's, and the rest
/// are ours.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Metadata {
    timeunit: String,
    #[serde(skip_serializing, deserialize_with = "or_default")]
    autotuner: String,
    #[serde(deserialize_with = "or_default")]
    kernel: String,
    #[serde(deserialize_with = "or_default")]
    device: String,
    #[serde(deserialize_with = "or_default")]
    range: Vec<usize>,
    #[serde(with = "wavelaunch_tune::json::AsObjectives")]
    goals: Vec<Objective>,
}

/// Another tool may have a key of the same name for something else.
fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(T::deserialize(Json::deserialize(deserializer)?).unwrap_or_default())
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

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Measurement {
    name: String,
    value: Json,
    unit: String,
}

pub fn write(report: &ReportRecord) -> Result<String> {
    let quantities = super::quantities(report);
    let entry = |trial: &TrialRecord| {
        let measure = |&name: &&str| {
            let (value, unit) = match name {
                // A user's metric of either name must not pass for the time.
                "seconds" if trial.failure.is_none() => (trial.seconds? * 1e3, "ms"),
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
            autotuner: String::new(),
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
    let first = results.iter().take(1).flat_map(|e| &e.configuration.0);
    report.params = first.map(|(name, _)| (name.clone(), Vec::new())).collect();
    super::check_width(&report, &file.path)?;
    let measurements = || results.iter().flat_map(|entry| &entry.measurements);
    let named = results.iter().find(|entry| !entry.objectives.is_empty());
    let named = named.into_iter().flat_map(|entry| &entry.objectives);
    let sought: Vec<&str> = named.filter_map(Json::as_str).collect();
    // `times` have no unit of their own. KTT's converter gives it only with the measured time.
    let unit_of = |names: &[&str]| {
        let mut times = measurements().filter(|m| names.contains(&m.name.as_str()));
        times.find_map(|time| units::of_time(&time.unit))
    };
    let unit = unit_of(&TIMES).or_else(|| unit_of(&sought)).unwrap_or(1e3);
    let reader = Reader {
        unit: per_second(&metadata.timeunit, unit).map_err(about(&file.path))?,
        has_text_values: metadata.autotuner == "KTT",
        sought: &sought,
    };
    let trials = results.iter().map(|entry| reader.trial(&report, entry));
    let mut trials = super::numbered(trials, &file.path)?;
    if metadata.autotuner == "KTT" || sought == ["TotalDuration"] {
        trials = super::ktt::fastest_runs(trials);
    }
    super::set_trials(&mut report, trials, &file.path)?;
    super::sort_values(&mut report);
    if metadata.goals.is_empty() {
        // Kernel Tuner's tuner of strategies measures only a score, and maximizes it.
        let is_of_strategies = sought == ["score"]
            && !metadata.timeunit.is_empty()
            && measurements().all(|m| m.name.starts_with("score"));
        let named = sought
            .iter()
            .map(|&name| (name, is_of_strategies.then_some(true)));
        objectives::adopt(&mut report, &Vec::from_iter(named), &file.path);
    } else {
        report.objectives = metadata.goals;
    }
    Ok(report)
}

/// What holds for all of a file's results.
struct Reader<'a> {
    /// How many of the unit of `times` make a second.
    unit: f64,
    /// KTT writes every parameter's value as a string.
    has_text_values: bool,
    /// The names of the objectives.
    sought: &'a [&'a str],
}

impl Reader<'_> {
    fn value(&self, json: &Json) -> Value {
        let text = json.as_str().filter(|_| self.has_text_values);
        let number = text.and_then(|text| text.parse().ok()).map(Json::Number);
        value_of(number.as_ref().unwrap_or(json))
    }

    fn trial(&self, report: &ReportRecord, entry: &Entry) -> Result<TrialRecord, String> {
        let params = super::configuration(report, |name| {
            let (_, json) = entry.configuration.0.iter().find(|(own, _)| own == name)?;
            Some(self.value(json))
        })?;
        let compilation = entry.times.compilation_time.or(entry.times.compilation);
        let compile_seconds = compilation.unwrap_or(0.0) / self.unit;
        if let Some((kind, message)) = entry.failure() {
            return Ok(TrialRecord {
                compile_seconds,
                ..TrialRecord::failed(params, kind, message)
            });
        }
        let samples = entry.times.runtimes.iter().filter_map(Json::as_f64);
        let samples: Vec<f64> = samples.map(|time| time / self.unit).collect();
        let mean = samples.iter().sum::<f64>() / samples.len() as f64;
        let mut trial = TrialRecord {
            params,
            seconds: (!samples.is_empty()).then_some(mean),
            samples,
            compile_seconds,
            ..TrialRecord::default()
        };
        for Measurement { name, value, unit } in &entry.measurements {
            match (name.as_str(), value.as_f64()) {
                (_, None) | ("", _) => {}
                (name, Some(time)) if TIMES.contains(&name) => {
                    trial.seconds = Some(time / per_second(unit, self.unit)?);
                }
                ("energy", Some(x)) => trial.energy = Some(x / per_joule(unit)?),
                ("power", Some(x)) => trial.power = Some(x / per_watt(unit)?),
                (name, Some(value)) => trial.metrics.push((name.to_owned(), value)),
            }
        }
        match trial.seconds {
            Some(_) => trial.check_time().map(|()| trial),
            None if self.sought.iter().any(|name| trial.metric(name).is_some()) => Ok(trial),
            None => Err("it has neither a `time` measurement nor `runtimes`".to_owned()),
        }
    }
}

impl Entry {
    fn failure(&self) -> Option<(FailureKind, String)> {
        let kind = match self.invalidity {
            Invalidity::Correct if self.correctness == 0.0 => {
                return Some((FailureKind::WrongResult, "correctness: 0".to_owned()));
            }
            // Kernel Tuner calls a failure from an older cache correct, and gives its word as the time.
            Invalidity::Correct => {
                let mut words = self.measurements.iter().filter_map(|m| m.value.as_str());
                return words.find_map(|word| Some((failure_named(word)?, word.to_owned())));
            }
            Invalidity::Compile => FailureKind::DidNotCompile,
            Invalidity::Runtime | Invalidity::Constraints => FailureKind::DidNotLaunch,
            Invalidity::Correctness => FailureKind::WrongResult,
            Invalidity::Timeout => FailureKind::Hung,
        };
        Some((kind, format!("invalidity: {}", json!(self.invalidity))))
    }
}
