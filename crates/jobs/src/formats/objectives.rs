//! What another tool's search was for. Its files name their objectives, but seldom their direction.

use std::path::Path;

use wavelaunch_search::Goal;
use wavelaunch_tune::objective;
use wavelaunch_tune::record::ReportRecord;

/// What other tools call the time of a launch. The second is KTT's name.
pub const TIMES: [&str; 2] = ["time", "TotalDuration"];

/// The direction that Kernel Tuner gives a name when its user gives none.
fn usual_goal(name: &str) -> Option<Goal> {
    match name {
        "seconds" | "energy" | "power" | "cost" | "loss" => Some(Goal::Minimize),
        "nvml_energy" | "nvml_power" => Some(Goal::Minimize),
        "fitness" | "GFLOP/s" | "TFLOP/s" | "GB/s" | "TB/s" => Some(Goal::Maximize),
        "GFLOPS/W" | "TFLOPS/W" | "GFLOP/J" | "TFLOP/J" => Some(Goal::Maximize),
        _ => None,
    }
}

/// Ranks a report's trials by these names, each with whether more is better, if that is known.
pub fn adopt(report: &mut ReportRecord, named: &[(&str, Option<bool>)], path: &Path) {
    let has = |name| report.trials.iter().any(|t| t.metric(name).is_some());
    let has_success = report.trials.iter().any(|trial| trial.failure.is_none());
    let (path, mut objectives) = (path.display(), Vec::new());
    for &(name, is_maximized) in named {
        let name = match name {
            _ if TIMES.contains(&name) => "seconds",
            "nvml_energy" if !has(name) => "energy",
            "nvml_power" if !has(name) => "power",
            _ => name,
        };
        if has_success && !has(name) {
            log::warn!(
                "{path}: no trial has a value for its objective {name:?}, so that is left out"
            );
            continue;
        }
        let given = is_maximized.map(|more| [Goal::Minimize, Goal::Maximize][usize::from(more)]);
        let goal = given.or(usual_goal(name)).unwrap_or_else(|| {
            log::warn!(
                "{path}: it does not say whether more or less {name:?} is better, so less is \
                 assumed; `wavelaunch tune --replay` takes --maximize"
            );
            Goal::Minimize
        });
        objectives.push(objective(name, goal));
    }
    if !objectives.is_empty() {
        report.objectives = objectives;
    }
}
