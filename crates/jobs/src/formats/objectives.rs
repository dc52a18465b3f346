//! What results are ranked by. Other tools' files name their objectives, but seldom their direction.

use std::path::Path;

use wavelaunch_search::Goal;
use wavelaunch_tune::record::ReportRecord;
use wavelaunch_tune::{Objective, objective};

use crate::Result;
use crate::files::about;

/// What other tools call the time of a launch. The second is KTT's name.
pub const TIMES: [&str; 2] = ["time", "TotalDuration"];

/// The direction of a name whose file gives none: Kernel Tuner's own, or else upwards for a rate.
fn usual_goal(name: &str) -> Option<Goal> {
    match name {
        "seconds" | "energy" | "power" | "cost" | "loss" => Some(Goal::Minimize),
        "nvml_energy" | "nvml_power" => Some(Goal::Minimize),
        _ => (name == "fitness" || is_rate(name)).then_some(Goal::Maximize),
    }
}

/// Whether a name is like `GFLOPS`, `Bandwidth (GB/s)` or `GFLOP/J`. `J/GFLOP` and `J/s` are not.
fn is_rate(name: &str) -> bool {
    const RATES: [&str; 6] = ["flops", "throughput", "bandwidth", "speedup", "bps", "fps"];
    let name = (name.to_lowercase().replace("_per_", "/")).replace(" per ", "/");
    let (above, below) = name.split_once('/').unwrap_or((&name, ""));
    let words = |text: &str| -> Vec<String> {
        let parts = text.split(|c: char| !c.is_alphabetic());
        parts
            .filter(|word| !word.is_empty())
            .map(str::to_owned)
            .collect()
    };
    let (above, below) = (words(above), words(below));
    let is_cost = |word: &String| {
        let costs = [
            "j", "mj", "kj", "joule", "joules", "energy", "time", "error", "loss", "inverse",
        ];
        costs.contains(&word.as_str())
    };
    let has = |end: &str| above.iter().any(|word| word.ends_with(end));
    let is_named = match below.first().map(String::as_str) {
        Some("s" | "sec" | "second") => true,
        Some("j" | "joule") => has("flop"),
        _ => RATES.into_iter().any(has),
    };
    is_named && !above.iter().any(is_cost)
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
                 assumed, unless --minimize or --maximize says"
            );
            Goal::Minimize
        });
        objectives.push(objective(name, goal));
    }
    if !objectives.is_empty() {
        report.objectives = objectives;
    }
}

/// Ranks the results of a file by the user's objectives, if there are any.
pub fn rank_by(report: &mut ReportRecord, objectives: &[Objective], path: &Path) -> Result<()> {
    if !objectives.is_empty() && objectives != report.objectives {
        report.objectives = objectives.to_vec();
        // They were the finalists by another measure.
        (report.trials.iter_mut()).for_each(|trial| trial.retimed = false);
    }
    let known = super::quantities(report);
    let mut names = objectives.iter().map(Objective::name);
    match names.find(|&name| name != "time" && !known.contains(&name)) {
        Some(name) => Err(about(path)(format!(
            "it has no {name:?}; use one of {}",
            known.join(", ")
        ))),
        None => Ok(()),
    }
}
