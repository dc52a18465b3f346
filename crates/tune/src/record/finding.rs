//! What was verified of a trial, and how that is told to users.

use serde::{Deserialize, Serialize};

/// How one array of a trial that passed was verified.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// Its position, or `None` for the value that a closure returns.
    pub argument: Option<usize>,
    pub against: Against,
    /// Whether only the sum of its elements was compared.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_sum: bool,
    /// The largest absolute difference, if it was compared with anything.
    pub difference: Option<f64>,
    /// For an array with an answer or a check, how many of its scalars had been seen to be written
    /// though they start as their results.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub marks: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// What an array was held to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Against {
    /// The user's answer.
    Answer,
    /// The user's function.
    Check,
    /// The default configuration's result.
    Default,
    /// Its own contents before the launch.
    Unchanged,
    Nothing,
}

/// The largest absolute difference in any array that was compared.
pub(super) fn largest_difference(findings: &[Finding]) -> Option<f64> {
    findings
        .iter()
        .filter_map(|one| one.difference)
        .reduce(f64::max)
}

/// Such as `Verified: argument 0 against the answer; arguments 1, 2 unchanged. The largest
/// difference is 0.`
pub(super) fn sentence(findings: &[Finding]) -> String {
    let subjects = |against: Against, by_sum: bool| {
        let these = findings.iter();
        let these = these.filter(|one| (one.against, one.by_sum) == (against, by_sum));
        let mut positions: Vec<_> = these.map(|one| one.argument).collect();
        // The arrays of a bundle are one argument.
        positions.dedup();
        let numbers: Vec<String> = positions.iter().flatten().map(usize::to_string).collect();
        let sum = if by_sum { "the sum of " } else { "" };
        match positions[..] {
            [] => None,
            [None] => Some("the value that it returns".to_owned()),
            [_] => Some(format!("{sum}argument {}", numbers[0])),
            _ => Some(format!("{sum}arguments {}", numbers.join(", "))),
        }
    };
    let mut clauses = Vec::new();
    for (against, words) in [
        (Against::Answer, "against the answer"),
        (Against::Check, "by the check"),
        (Against::Default, "against the default configuration"),
        (Against::Unchanged, "unchanged"),
    ] {
        let subjects = [false, true].map(|by_sum| subjects(against, by_sum));
        clauses.extend(subjects.iter().flatten().map(|it| format!("{it} {words}")));
    }
    if clauses.is_empty() {
        return "Nothing was verified.".to_owned();
    }
    let mut text = format!("Verified: {}.", clauses.join("; "));
    if let Some(subjects) = subjects(Against::Nothing, false) {
        text += &format!(" Not verified: {subjects}.");
    }
    match largest_difference(findings) {
        None => text,
        Some(0.0) => text + " The largest difference is 0.",
        Some(largest) => format!("{text} The largest difference is {largest:.2e}."),
    }
}
