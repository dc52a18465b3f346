//! Kernel Tuner's cache files. Their times are in milliseconds, and their sizes have x first.

mod open;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value as Json, json};
use wavelaunch::{FailureKind, Objective};
use wavelaunch_tune::Params;
use wavelaunch_tune::json::{FailureJson, Ordered, Plain};
use wavelaunch_tune::record::{ReportRecord, TrialRecord};

pub use open::{Contents, OpenCache};

use super::{foreign_name, objectives, value_of};
use crate::Result;
use crate::files::Text;

/// The keys of an entry that are not metrics.
const BOOKKEEPING: [&str; 10] = [
    "time",
    "times",
    "compile_time",
    "verification_time",
    "benchmark_time",
    "strategy_time",
    "framework_time",
    "timestamp",
    "__error__",
    FAILURE,
];

/// Our own key, since Kernel Tuner has no word for a hang or a wrong result.
const FAILURE: &str = "wavelaunch_failure";

/// Kernel Tuner tells a closed file by exactly these three characters.
const CLOSING: &str = "}\n}";

#[derive(Deserialize)]
struct Cache<'a> {
    #[serde(default)]
    device_name: String,
    #[serde(default)]
    kernel_name: String,
    #[serde(default)]
    problem_size: Json,
    tune_params_keys: Vec<String>,
    tune_params: Ordered<Json>,
    /// A name, or in later versions a list of them.
    #[serde(default)]
    objective: Json,
    /// Only our own caches have it.
    #[serde(default)]
    objective_higher_is_better: Json,
    #[serde(borrow)]
    cache: Ordered<&'a RawValue>,
}

/// Makes JSON of what Python wrote, on the same lines: `NaN` and `Infinity` become `null`, and a
/// cache that is still open is closed after its last whole entry.
/// Also gives whether it was left open.
pub fn mend(text: &str) -> (String, bool) {
    mend_with(text, |_| "null".to_owned())
}

fn mend_with(text: &str, stand_in: impl Fn(&str) -> String) -> (String, bool) {
    let bytes = text.as_bytes();
    let mut mended = String::with_capacity(text.len() + 2);
    let (mut at, mut copied, mut depth) = (0, 0, 0);
    let (mut key, mut whole) = (0..0, None);
    while let Some(&byte) = bytes.get(at) {
        let start = at;
        at += 1;
        match byte {
            b'"' => {
                while let Some(&byte) = bytes.get(at).filter(|&&byte| byte != b'"') {
                    at += 1 + usize::from(byte == b'\\');
                }
                at += 1;
                if depth == 1 {
                    key = start..at;
                }
            }
            b'{' | b'[' | b'}' | b']' => {
                depth += if matches!(byte, b'{' | b'[') { 1 } else { -1 };
                let in_cache = bytes.get(key.clone()) == Some(b"\"cache\"");
                if in_cache && (depth == 2 || (depth == 1 && byte == b'}')) {
                    whole = Some((mended.len() + at - copied, depth));
                }
            }
            b'N' | b'I' | b'-' => {
                let mut words = ["NaN", "Infinity", "-Infinity"].into_iter();
                if let Some(word) = words.find(|word| text[start..].starts_with(word)) {
                    mended.extend([&text[copied..start], &stand_in(word)]);
                    at = start + word.len();
                    copied = at;
                }
            }
            _ => {}
        }
    }
    mended += &text[copied..];
    let whole = whole.filter(|_| depth > 0);
    if let Some((end, open)) = whole {
        mended.truncate(end);
        mended += if open == 2 { "}}" } else { "}" };
    }
    (mended, whole.is_some())
}

pub fn read(file: &Text) -> Result<ReportRecord> {
    let cache: Cache = file.json()?;
    let list = |json: &Json| json.as_array().cloned().unwrap_or(vec![json.clone()]);
    let sides = list(&cache.problem_size).into_iter().rev();
    let range: Option<Vec<usize>> = sides.map(|side| side.as_u64()?.try_into().ok()).collect();
    let range = range.unwrap_or_default();
    let mut report = ReportRecord::new(&cache.kernel_name, &cache.device_name, &range);
    let names = &cache.tune_params_keys;
    report.params = names.iter().map(|n| (n.clone(), Vec::new())).collect();
    super::check_width(&report, &file.path)?;
    for (name, values) in &mut report.params {
        if let Some((_, listed)) = cache.tune_params.0.iter().find(|(own, _)| own == name) {
            *values = list(listed).iter().map(value_of).collect();
        }
    }
    let sought = list(&cache.objective);
    let sought: Vec<&str> = sought.iter().filter_map(Json::as_str).collect();
    let mut trials = Vec::new();
    for (key, raw) in &cache.cache.0 {
        let offset = file.offset_of(raw.get());
        let entry = serde_json::from_str(raw.get()).map_err(|_| "is not an object".to_owned());
        let trial = entry.and_then(|entry| trial(names, &sought, entry));
        trials.push(trial.map_err(|cause| file.error_at(offset, format!("{key:?} {cause}")))?);
    }
    super::set_trials(&mut report, trials, &file.path)?;
    // Kernel Tuner's tuner of strategies keeps a list of `scores`, and maximizes their mean.
    let has_scores = |(_, raw): &(_, &RawValue)| raw.get().contains("\"scores\"");
    let is_of_strategies = sought == ["score"] && cache.cache.0.iter().any(has_scores);
    let directions = list(&cache.objective_higher_is_better);
    let direction = |index| directions.get(index).and_then(Json::as_bool);
    let named = (sought.iter().enumerate())
        .map(|(index, &name)| (name, direction(index).or(is_of_strategies.then_some(true))));
    objectives::adopt(&mut report, &Vec::from_iter(named), &file.path);
    Ok(report)
}

/// The failure that a word in place of a measurement stands for, if it is one of Kernel Tuner's.
pub fn failure_named(word: &str) -> Option<FailureKind> {
    match word {
        "CompilationFailedConfig" => Some(FailureKind::DidNotCompile),
        "InvalidConfig" | "ErrorConfig" => Some(FailureKind::DidNotLaunch),
        _ => (word.ends_with("FailedConfig")).then_some(FailureKind::DidNotLaunch),
    }
}

/// `sought` has the names of the cache's objectives.
pub fn trial(
    names: &[String],
    sought: &[&str],
    Ordered(entry): Ordered<Json>,
) -> Result<TrialRecord, String> {
    let get = |key: &str| entry.iter().find(|(own, _)| own == key).map(|e| &e.1);
    let seconds = |json: &Json| json.as_f64().map(|ms| ms / 1e3);
    let param = |name: &String| match get(name) {
        Some(json) => Ok((name.clone(), value_of(json))),
        None => Err(format!("has no value for {name:?}")),
    };
    let params = names.iter().map(param).collect::<Result<_, _>>()?;
    let is_error = |text: &&str| failure_named(text).is_some();
    let mut texts = entry.iter().filter_map(|(_, json)| json.as_str());
    let error = (get("__error__").and_then(Json::as_str))
        .or(get("time").and_then(Json::as_str))
        .or_else(|| texts.find(is_error));
    let mut trial = match (error, get("time").map(seconds)) {
        (Some(text), _) if text.parse().is_ok_and(f64::is_finite) => {
            return Err(format!("has the time {text:?} as text; remove its quotes"));
        }
        (Some(error), _) => {
            let kind = failure_named(error).unwrap_or(FailureKind::DidNotLaunch);
            TrialRecord::failed(params, kind, error)
        }
        // The oldest files give a failure a time of 1e20 ms.
        (None, Some(Some(time))) if (0.0..1e16).contains(&time) => {
            let samples = get("times").and_then(Json::as_array).into_iter().flatten();
            TrialRecord::measured(params, time, samples.filter_map(seconds).collect())
        }
        (None, Some(_)) => TrialRecord::failed(params, FailureKind::DidNotLaunch, "it has no time"),
        (None, None) if sought.iter().any(|name| get(name).is_some()) => TrialRecord {
            params,
            ..TrialRecord::default()
        },
        (None, None) => return Err("has no `time`, objective or `__error__`".to_owned()),
    };
    if let Some(FailureJson(failure)) =
        get(FAILURE).and_then(|json| Deserialize::deserialize(json).ok())
    {
        trial.failure = Some(failure);
    }
    trial.compile_seconds = get("compile_time").and_then(seconds).unwrap_or(0.0);
    for (key, json) in &entry {
        match (key.as_str(), json.as_f64()) {
            (_, None) | ("time", _) => {}
            ("compile_time", Some(value)) if sought.contains(&"compile_time") => {
                trial.metrics.push((key.clone(), value));
            }
            _ if BOOKKEEPING.contains(&key.as_str()) || names.contains(key) => {}
            ("energy", value) => trial.energy = value,
            ("power", value) => trial.power = value,
            ("nvml_energy", value) if get("energy").is_none() => trial.energy = value,
            ("nvml_power", value) if get("power").is_none() => trial.power = value,
            (_, Some(value)) => trial.metrics.push((key.clone(), value)),
        }
    }
    Ok(trial)
}

fn parsed(entry: &str) -> Json {
    serde_json::from_str(&mend(entry).0).unwrap_or_default()
}

/// How an entry's trial failed, if it did and we made it.
pub fn own_failure(entry: &str) -> Option<FailureKind> {
    Some(
        FailureJson::deserialize(parsed(entry).get(FAILURE)?)
            .ok()?
            .0
            .kind,
    )
}

/// The seconds that it took to make the trial of an entry.
pub fn seconds_spent(entry: &str) -> Option<f64> {
    let entry = parsed(entry);
    let parts = ["compile_time", "verification_time", "benchmark_time"];
    let seconds = |key| Some(entry.get(key)?.as_f64()? / 1e3);
    parts.into_iter().filter_map(seconds).reduce(|a, b| a + b)
}

pub fn write(report: &ReportRecord) -> Result<String> {
    Ok(contents(report)?.closed_text())
}

pub fn contents(report: &ReportRecord) -> Result<Contents> {
    let names: Vec<&str> = report.params().map(|(name, _)| name).collect();
    if let Some(name) = names.iter().find(|name| BOOKKEEPING.contains(name)) {
        return Err(format!("a Kernel Tuner cache cannot hold a parameter named `{name}`").into());
    }
    let values = report
        .params
        .iter()
        .map(|(n, v)| (n.clone(), Vec::from_iter(v.iter().cloned().map(Plain))));
    let objective = report.objectives.first();
    let head = Head {
        device_name: &report.device,
        kernel_name: &report.kernel,
        problem_size: report.range.iter().rev().copied().collect(),
        tune_params_keys: names,
        tune_params: Ordered(values.collect()),
        objective: objective.map(|objective| foreign_name(objective.name())),
        objective_higher_is_better: objective.map(Objective::is_maximized),
    };
    let mut contents = Contents::new(&serde_json::to_string(&head)?)?;
    for trial in &report.trials {
        contents.set(key(&trial.params), entry(trial, objective));
    }
    Ok(contents)
}

#[derive(Serialize)]
struct Head<'a> {
    device_name: &'a str,
    kernel_name: &'a str,
    /// With none, as for host code, Kernel Tuner accepts any.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    problem_size: Vec<usize>,
    tune_params_keys: Vec<&'a str>,
    tune_params: Ordered<Vec<Plain>>,
    objective: Option<&'a str>,
    objective_higher_is_better: Option<bool>,
}

/// What a configuration's entry is found by.
pub fn key(params: &Params) -> String {
    Vec::from_iter(params.iter().map(|(_, value)| value.to_string())).join(",")
}

/// A trial as a JSON object.
pub fn entry(trial: &TrialRecord, objective: Option<&Objective>) -> String {
    let param = |(name, value): &(String, _)| (name.clone(), json!(Plain(Clone::clone(value))));
    let mut entry: Vec<(String, Json)> = trial.params.iter().map(param).collect();
    let mut add = |key: &str, json| entry.push((key.to_owned(), json));
    let is_taken = |name: &str| BOOKKEEPING.contains(&name) || trial.param(name).is_some();
    if let Some(failure) = &trial.failure {
        let error = match failure.kind {
            FailureKind::DidNotCompile => "CompilationFailedConfig",
            _ => "RuntimeFailedConfig",
        };
        // Older versions look in the time or the objective, and newer ones in `__error__`.
        add("time", json!(error));
        let sought = objective.map(|objective| foreign_name(objective.name()));
        if let Some(name) = sought.filter(|name| !is_taken(name)) {
            add(name, json!(error));
        }
        add("__error__", json!(error));
        add(FAILURE, json!(FailureJson(failure.clone())));
    } else if let Some(seconds) = trial.seconds {
        add("time", json!(seconds * 1e3));
        add("times", trial.samples.iter().map(|s| s * 1e3).collect());
    }
    let metrics = trial.metrics().map(|(name, _)| name);
    let metrics = metrics.filter(|name| !matches!(*name, "seconds" | "energy" | "power"));
    for name in ["energy", "power"].into_iter().chain(metrics) {
        if let Some(value) = trial.metric(name).filter(|_| !is_taken(name)) {
            add(name, json!(value));
        }
    }
    add("compile_time", json!(trial.compile_seconds * 1e3));
    let total = trial.samples.iter().fold(0.0, |sum, s| sum + s * 1e3);
    add("benchmark_time", json!(total));
    for key in ["verification_time", "strategy_time", "framework_time"] {
        add(key, json!(0));
    }
    serde_json::to_string(&Ordered(entry)).expect("its keys are strings")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cache_cut_at_any_byte_keeps_its_whole_entries() {
        let head = r#"{"tune_params_keys": ["x"], "tune_params": {"x": ["}", "\""]}, "cache": {"#;
        let first = r#""}": {"x": "}", "time": 2.0, "times": [2.0], "rate": NaN}"#;
        let second = r#", "\"": {"x": "\"", "time": "CompilationFailedConfig"}"#;
        let whole = [head, first, second, "}\n}"].concat();
        for end in head.len()..=whole.len() {
            let (path, text) = ("cache.json".into(), mend(&whole[..end]).0);
            let report = read(&Text { path, text }).unwrap();
            let ends = [first.len(), first.len() + second.len()];
            let expected = ends.iter().filter(|&&n| head.len() + n <= end).count();
            assert_eq!(report.trials.len(), expected, "{}", &whole[..end]);
        }
    }
}
