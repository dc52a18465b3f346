//! One configuration, and what came of it.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_with::{As, Map, Same};
use wavelaunch_search::Value;

use super::finding::{self, Finding};
use crate::{Failure, FailureKind, Objective, Params, failure, json, listed};

/// A configuration that was tried. Times are in seconds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TrialRecord {
    #[serde(with = "json::AsParams")]
    pub params: Params,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub samples: Vec<f64>,
    #[serde(default)]
    pub compile_seconds: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub energy: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub power: Option<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(with = "As::<Map<Same, json::AsMetric>>")]
    pub metrics: Vec<(String, f64)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(with = "As::<Option<json::AsFailure>>")]
    pub failure: Option<Failure>,
    /// Whether it was a finalist and was timed again, which ranks it above those that were not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub retimed: bool,
    /// How each array was verified. Other tools and release 0.1 kept no record of that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verified: Option<Vec<Finding>>,
}

impl TrialRecord {
    pub fn measured(params: Params, seconds: f64, samples: Vec<f64>) -> TrialRecord {
        TrialRecord {
            params,
            seconds: Some(seconds),
            samples,
            ..TrialRecord::default()
        }
    }

    pub fn failed(params: Params, kind: FailureKind, message: impl Into<String>) -> TrialRecord {
        TrialRecord {
            params,
            failure: Some(failure(kind, message.into())),
            ..TrialRecord::default()
        }
    }

    /// Puts a failure in the place of its measurements.
    pub fn fail(&mut self, failure: Failure) {
        *self = TrialRecord {
            params: std::mem::take(&mut self.params),
            compile_seconds: self.compile_seconds,
            failure: Some(failure),
            ..TrialRecord::default()
        };
    }

    /// Makes a wrong result no vote against the default.
    pub fn withdraw_dissent(&mut self) {
        if let Some(failure) = &mut self.failure {
            failure.dissent = None;
        }
    }

    pub fn largest_difference(&self) -> Option<f64> {
        finding::largest_difference(self.verified.as_ref()?)
    }

    /// All its findings' [`marks`](Finding::marks).
    pub fn marks(&self) -> usize {
        let findings = self.verified.iter().flatten();
        findings.fold(0, |all, one| one.marks.saturating_add(all))
    }

    /// What was verified, for people.
    pub fn verification(&self) -> String {
        match &self.verified {
            Some(findings) => finding::sentence(findings),
            None => "These results have no record of what was verified.".to_owned(),
        }
    }

    /// The value of one parameter.
    pub fn param(&self, name: &str) -> Option<&Value> {
        self.params().find(|(own, _)| *own == name).map(|p| p.1)
    }

    /// Each parameter's name and value.
    pub fn params(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> {
        (self.params.iter()).map(|(name, value)| (name.as_str(), value))
    }

    /// The time of one launch. It is infinite for a failure.
    pub fn seconds(&self) -> f64 {
        let seconds = self.seconds.filter(|_| self.failure.is_none());
        seconds.unwrap_or(f64::INFINITY)
    }

    /// Refuses one from a file that would win, or not be written again, for want of a real time.
    pub fn check_time(&self) -> Result<(), String> {
        match self.seconds {
            _ if self.failure.is_some() => Ok(()),
            None => Err("it has neither a time nor a failure".to_owned()),
            // Other tools' formats are in milliseconds.
            Some(seconds) if seconds >= 0.0 && (seconds * 1e3).is_finite() => Ok(()),
            Some(seconds) => Err(format!(
                "{seconds:?} seconds is not a possible time; correct it, or remove the trial"
            )),
        }
    }

    pub fn metric(&self, name: &str) -> Option<f64> {
        let value = match (self.metrics().find(|(own, _)| *own == name), name) {
            (Some((_, value)), _) => Some(value),
            (None, "seconds" | "time") => self.seconds,
            (None, "energy") => self.energy,
            (None, "power") => self.power,
            (None, _) => None,
        };
        value.filter(|value| value.is_finite() && self.failure.is_none())
    }

    /// The name and value of each of the user's metrics.
    pub fn metrics(&self) -> impl ExactSizeIterator<Item = (&str, f64)> {
        (self.metrics.iter()).map(|(name, value)| (name.as_str(), *value))
    }

    /// Its value for an objective, negated if more is better. `None` for a failure.
    pub fn cost(&self, objective: &Objective) -> Option<f64> {
        Some(objective.goal.cost(self.metric(objective.name())?))
    }
}

/// Such as `block_size_x=128, tile=4: 0.0132 ms`.
impl fmt::Display for TrialRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.params.is_empty() {
            write!(f, "{}: ", listed(&self.params))?;
        }
        match &self.failure {
            Some(failure) => failure.fmt(f),
            // Another tool's results may have only other measurements.
            None if self.seconds.is_none() => f.write_str("not timed"),
            None => write!(f, "{:.4} ms", self.seconds() * 1e3),
        }
    }
}
