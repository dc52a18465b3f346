//! The search's progress, each parameter's effect, and the trade between two objectives.

use std::collections::HashMap;
use std::fmt::Write;

use wavelaunch::{Objective, Value};
use wavelaunch_tune::record::{ReportRecord, TrialRecord};

use super::plot::{Plot, Scale};
use crate::Result;
use crate::formats::{heading, rounded};

const WIDE: (f64, f64) = (1080.0, 300.0);
const SMALL: (f64, f64) = (350.0, 220.0);

pub fn all(report: &ReportRecord) -> Result<String> {
    let (Some(objective), Some(_)) = (report.objectives.first(), report.best()) else {
        return Ok(String::new());
    };
    let mut html = format!(
        "<h2>Progress</h2><p class=\"note\">Each dot is a trial, the line is the best so far, \
         and red ticks are failures.</p><div class=\"wide\">{}</div>",
        progress(report, objective)
    );
    if let [first, second, ..] = report.objectives.as_slice() {
        write!(
            html,
            "<h2>Pareto front</h2><p class=\"note\">No trial beats those on the line in every \
             objective.</p><div class=\"wide\">{}</div>",
            front(report, first, second)
        )?;
    }
    html += "<h2>Each parameter's effect</h2><p class=\"note\">For each value, the dot is its best \
             trial, the bar the middle half of its trials, and the ring their median. A guided search \
             tries good values more often.</p><div class=\"effects\">";
    let varying = report.params().filter(|(_, values)| values.len() > 1);
    let effects: Vec<_> = varying
        .map(|(name, values)| (name, values, spreads(report, objective, name)))
        .collect();
    // One scale for all, so that effects can be compared.
    let all = effects.iter().flat_map(|(_, _, spreads)| spreads.values());
    let down = Scale::around(all.flat_map(|s| [s.best, s.quartiles[0], s.quartiles[2]]));
    for (name, values, spreads) in &effects {
        html += &effect(values, spreads, down).finish(name, heading(objective.name()).0);
    }
    Ok(html + "</div>")
}

/// A trial's result, in the unit of its heading.
fn shown(objective: &Objective, trial: &TrialRecord) -> Option<f64> {
    Some(trial.metric(objective.name())? * heading(objective.name()).1)
}

fn scale(report: &ReportRecord, objective: &Objective) -> Scale {
    Scale::around(report.trials.iter().filter_map(|t| shown(objective, t)))
}

fn progress(report: &ReportRecord, objective: &Objective) -> String {
    let count = report.trials.len() as f64;
    let across = Scale::linear(0.0, count + 0.5);
    let mut plot = Plot::new(WIDE, across, scale(report, objective));
    for (x, label) in across.ticks().iter().filter(|(x, _)| x.fract() == 0.0) {
        plot.label(*x, label);
    }
    let (mut steps, mut records, mut least) = (Vec::new(), Vec::new(), f64::INFINITY);
    for (index, trial) in report.trials.iter().enumerate() {
        let x = (index + 1) as f64;
        let (Some(y), Some(cost)) = (shown(objective, trial), trial.cost(objective)) else {
            plot.failure(x);
            continue;
        };
        plot.dot("trial", (x, y), "");
        if cost < least {
            least = cost;
            steps.extend(steps.last().map(|&(_, before)| (x, before)));
            steps.push((x, y));
            records.push(((x, y), trial));
        }
    }
    steps.extend(steps.last().map(|&(_, y)| (count, y)));
    plot.line("best", &steps);
    for (point, trial) in records.into_iter().rev() {
        plot.dot("best", point, &trial.to_string());
    }
    plot.finish("trial", heading(objective.name()).0)
}

fn front(report: &ReportRecord, first: &Objective, second: &Objective) -> String {
    let across = scale(report, first);
    let mut plot = Plot::new(WIDE, across, scale(report, second));
    for (x, label) in across.ticks() {
        plot.label(x, &label);
    }
    let point = |trial| Some(((shown(first, trial)?, shown(second, trial)?), trial));
    for (point, _) in report.trials.iter().filter_map(point) {
        plot.dot("trial", point, "");
    }
    let front = report.pareto_front().into_iter();
    let front: Vec<_> = front.filter_map(point).collect();
    plot.line("best", &front.iter().map(|p| p.0).collect::<Vec<_>>());
    for (point, trial) in front {
        plot.dot("best", point, &trial.to_string());
    }
    plot.finish(heading(first.name()).0, heading(second.name()).0)
}

/// The results of the trials that have one value of a parameter.
struct Spread {
    best: f64,
    quartiles: [f64; 3],
    count: usize,
}

fn spreads<'a>(
    report: &'a ReportRecord,
    objective: &Objective,
    name: &str,
) -> HashMap<&'a Value, Spread> {
    let mut results: HashMap<&Value, Vec<f64>> = HashMap::new();
    for trial in &report.trials {
        if let (Some(value), Some(y)) = (trial.param(name), shown(objective, trial)) {
            results.entry(value).or_default().push(y);
        }
    }
    let spread = |mut ys: Vec<f64>| {
        ys.sort_by(f64::total_cmp);
        let (count, last) = (ys.len(), ys.len() - 1);
        let median = ys[last / 2].midpoint(ys[count / 2]);
        Spread {
            best: ys[if objective.is_maximized() { last } else { 0 }],
            quartiles: [ys[last / 4], median, ys[last - last / 4]],
            count,
        }
    };
    let results = results.into_iter();
    results.map(|(value, ys)| (value, spread(ys))).collect()
}

fn effect(values: &[Value], spreads: &HashMap<&Value, Spread>, down: Scale) -> Plot {
    /// About how many characters fit along the axis.
    const ROOM: usize = 42;
    let mut plot = Plot::new(SMALL, Scale::linear(-0.5, values.len() as f64 - 0.5), down);
    let most = (ROOM / values.len()).saturating_sub(1).max(8);
    let label = |value: &Value| match value.to_string() {
        text if text.chars().count() <= most => text,
        text => text.chars().take(most - 1).chain(['…']).collect(),
    };
    let widest = values.iter().map(|v| label(v).chars().count()).max();
    let stride = (values.len() * (widest.unwrap_or(0) + 1)).div_ceil(ROOM);
    for (index, value) in values.iter().enumerate() {
        let x = index as f64;
        if index % stride == 0 {
            plot.label(x, &label(value));
        }
        if let Some(spread) = spreads.get(value) {
            let (best, count, [low, median, high]) = (spread.best, spread.count, spread.quartiles);
            let [top, middle] = [best, median].map(rounded);
            let tip = format!("{value}: best {top}, median {middle}, trials {count}");
            plot.line("spread", &[(x, low), (x, high)]);
            plot.dot("median", (x, median), &tip);
            plot.dot("best", (x, best), &tip);
        }
    }
    plot
}
