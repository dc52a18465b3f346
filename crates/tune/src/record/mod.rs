//! What a search found, as the tuner and the command fill it in.
//!
//! The fields' names are those of the versioned files that hold reports. Users get read-only views,
//! such as `wavelaunch::Report`.

mod dispute;
mod file;
mod finding;
mod trial;

use serde::{Deserialize, Serialize};
use serde_with::{As, Map, Same};
use wavelaunch_search::{Goal, Space, Value, pareto_front};

pub use dispute::Dispute;
pub use file::FORMAT;
pub use finding::{Against, Finding};
pub use trial::TrialRecord;

use crate::{Exception, Objective, Occasion, json, objective};

/// The trials of one search, of one kernel on one device.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReportRecord {
    pub kernel: String,
    /// Changes when the kernel is edited. Empty for another tool's results.
    #[serde(default)]
    pub fingerprint: String,
    pub device: String,
    /// As in `DeviceInfo`. Empty for host code and for another tool's results.
    #[serde(default)]
    pub backend: String,
    pub range: Vec<usize>,
    /// This and the next five are as in a [`Winner`](crate::winner::Winner).
    pub arrays: Vec<Vec<usize>>,
    pub integers: Vec<u64>,
    pub require: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verified_on: Option<Occasion>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub headers: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exceptions: Vec<Exception>,
    /// The size of the space, with all its shards.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub configurations: Option<usize>,
    /// The trials that the search set out to make, with all its shards.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub planned: Option<usize>,
    /// Whether the search is known to have stopped early, though its trials do not show that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_cut: bool,
    #[serde(with = "As::<Map<Same, Vec<json::AsValue>>>")]
    pub params: Vec<(String, Vec<Value>)>,
    #[serde(with = "json::AsObjectives")]
    pub objectives: Vec<Objective>,
    #[serde(default)]
    pub trials: Vec<TrialRecord>,
}

impl ReportRecord {
    /// A report with no parameters or trials yet, whose objective is the least time.
    pub fn new(kernel: &str, device: &str, range: &[usize]) -> ReportRecord {
        ReportRecord {
            kernel: kernel.to_owned(),
            device: device.to_owned(),
            range: range.to_vec(),
            objectives: vec![objective("seconds", Goal::Minimize)],
            ..ReportRecord::default()
        }
    }

    /// Notes those of a search's restrictions that may not hold for another range.
    pub fn restrict<'a>(&mut self, restrictions: impl IntoIterator<Item = &'a String>) {
        for text in restrictions {
            if text.contains("ProblemSize") && !self.require.contains(text) {
                self.require.push(text.clone());
            }
        }
    }

    /// Notes the parameters that are searched.
    pub fn set_params(&mut self, space: &Space) {
        let parameters = space.parameters().iter();
        self.params = (parameters.map(|p| (p.name().to_owned(), p.values().to_vec()))).collect();
    }

    /// Each parameter's name, and the values that it could take.
    pub fn params(&self) -> impl ExactSizeIterator<Item = (&str, &[Value])> {
        (self.params.iter()).map(|(name, values)| (name.as_str(), values.as_slice()))
    }

    /// Whether a trial has just these parameters, in their order.
    pub fn can_hold(&self, trial: &TrialRecord) -> bool {
        (trial.params().map(|p| p.0)).eq(self.params().map(|p| p.0))
    }

    /// If the search did not run to its end, a sentence that says so.
    pub fn unfinished(&self) -> Option<String> {
        let made = self.trials.len();
        let trials = match self.planned {
            Some(planned) if made < planned => format!("{made} of its {planned} trials"),
            _ if self.is_cut => "the trials that it made".to_owned(),
            _ => return None,
        };
        Some(format!(
            "The search is unfinished: this is only the best of {trials}."
        ))
    }

    /// The sentences that go with the winner, wherever it is shown to people.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        let verification = self.best().map(TrialRecord::verification);
        self.unfinished().into_iter().chain(verification)
    }

    pub fn best(&self) -> Option<&TrialRecord> {
        self.ranked().into_iter().next()
    }

    /// The trials that may win. There are none while it is in dispute which are right.
    ///
    /// One shard may have seen more of an output written than another did. The trials of that other
    /// one passed only because those elements started as their results.
    fn contenders(&self) -> impl Iterator<Item = &TrialRecord> {
        let most = self.trials.iter().map(TrialRecord::marks).max();
        let most = most.filter(|_| self.dispute().is_none());
        // One with no record is verified before it wins a search that is resumed.
        let is_strict = move |trial: &&TrialRecord| {
            most.is_some_and(|most| trial.verified.is_none() || trial.marks() == most)
        };
        self.trials.iter().filter(is_strict)
    }

    /// The contenders that have a value for the first objective, the winner first.
    pub fn ranked(&self) -> Vec<&TrialRecord> {
        let cost = |trial| Some((TrialRecord::cost(trial, self.objectives.first()?)?, trial));
        let mut costs: Vec<(f64, &TrialRecord)> = self.contenders().filter_map(cost).collect();
        costs.sort_by(|(x, a), (y, b)| b.retimed.cmp(&a.retimed).then(x.total_cmp(y)));
        costs.into_iter().map(|(_, trial)| trial).collect()
    }

    pub fn pareto_front(&self) -> Vec<&TrialRecord> {
        let with_costs = |trial| {
            let cost = |objective| TrialRecord::cost(trial, objective);
            let costs: Option<_> = self.objectives.iter().map(cost).collect();
            Some((costs?, trial))
        };
        pareto_front(self.contenders().filter_map(with_costs))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::FailureKind;

    fn report(results: &[Option<(f64, f64)>]) -> ReportRecord {
        let mut report = ReportRecord::new("k", "d", &[8]);
        for (n, result) in results.iter().enumerate() {
            let params = vec![("n".to_owned(), Value::Int(n as i64))];
            report.trials.push(match *result {
                None => TrialRecord::failed(params, FailureKind::WrongResult, "differs"),
                Some((seconds, energy)) => {
                    let mut trial = TrialRecord::measured(params, seconds, vec![seconds]);
                    trial.energy = Some(energy);
                    trial
                }
            });
        }
        report
    }

    fn number(trial: &TrialRecord) -> i64 {
        trial.param("n").unwrap().as_int().unwrap()
    }

    #[test]
    fn a_failure_never_wins() {
        let mut report = report(&[None, Some((2.0, 1.0)), Some((1.0, 3.0))]);
        assert_eq!(report.best().map(number), Some(2));
        report.objectives = vec![objective("seconds", Goal::Maximize)];
        assert_eq!(report.best().map(number), Some(1));
        report.trials.truncate(1);
        assert_eq!(report.best(), None);
    }

    #[test]
    fn the_front_has_what_nothing_dominates() {
        let mut report = report(&[Some((3.0, 2.0)), None, Some((2.0, 1.0)), Some((1.0, 3.0))]);
        (report.objectives).push(objective("energy", Goal::Minimize));
        let front: Vec<i64> = report.pareto_front().into_iter().map(number).collect();
        assert_eq!(front, [3, 2]);
    }

    #[test]
    fn json_keeps_order_and_types() {
        let mut report = report(&[None, Some((0.1 + 0.2, 1.0))]);
        let values = vec![1.into(), 1.0.into(), true.into(), "1".into()];
        report.params = vec![("z".into(), values), ("a".into(), vec![(-2).into()])];
        for trial in &mut report.trials {
            trial.params = vec![("z".into(), 1.0.into()), ("a".into(), (-2).into())];
        }
        report.trials[1].metrics = vec![("GFLOP/s".into(), 7.5)];
        assert_eq!(ReportRecord::from_json(&report.to_json()), Ok(report));
    }
}
