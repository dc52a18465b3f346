//! How quantities are named and shown in tables and charts.

use std::collections::HashSet;

use wavelaunch_tune::record::{ReportRecord, TrialRecord};

/// The name of each quantity that some trial has, `seconds` first.
pub fn quantities(report: &ReportRecord) -> Vec<&str> {
    let has = |name: &&str| report.trials.iter().any(|t| t.metric(name).is_some());
    let mut names = vec!["seconds"];
    names.extend(["energy", "power"].into_iter().filter(has));
    let mut seen: HashSet<&str> = names.iter().copied().collect();
    let metrics = report.trials.iter().flat_map(TrialRecord::metrics);
    names.extend(metrics.map(|m| m.0).filter(|name| seen.insert(name)));
    names
}

/// A quantity's heading for people, and the factor that puts it in the heading's unit.
pub fn heading(quantity: &str) -> (&str, f64) {
    match quantity {
        "seconds" | "time" => ("time (ms)", 1e3),
        "energy" => ("energy (J)", 1.0),
        "power" => ("power (W)", 1.0),
        other => (other, 1.0),
    }
}

/// A number to four figures.
pub fn rounded(x: f64) -> String {
    match x.abs().log10().floor() {
        power @ -4.0..=8.0 => format!("{x:.*}", (3.0 - power).max(0.0) as usize),
        _ if x == 0.0 => "0".to_owned(),
        _ => format!("{x:.3e}"),
    }
}

/// Such as `2048 x 4096`.
pub(super) fn extents(range: &[usize]) -> String {
    let sides: Vec<String> = range.iter().map(usize::to_string).collect();
    sides.join(" x ")
}
