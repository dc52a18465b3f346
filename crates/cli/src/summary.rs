//! What `tune` and `merge` print when they end.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;
use wavelaunch_jobs::Result;
use wavelaunch_jobs::formats::{self, Outputs, heading, rounded};
use wavelaunch_tune::record::{Against, Finding, ReportRecord, TrialRecord};

use crate::terminal::printable;

const ROWS: usize = 10;

/// Writes the output files and prints the results. It is an error if nothing won.
pub fn conclude(
    report: &ReportRecord,
    outputs: &Outputs,
    json: bool,
    out: &mut dyn Write,
) -> Result<()> {
    // Neither a closed pipe nor a wrong path should cost the other.
    let written = outputs.write(std::slice::from_ref(report));
    let printed = if json {
        print_json(report, out)
    } else {
        print_table(report, out)
    };
    if let Some(dispute) = report.dispute() {
        let advice = "mend the wrong ones or rule them out, name another `default`, or give each output an `answer`";
        return Err(format!("{dispute}; {advice}").into());
    }
    if report.best().is_none() {
        let mut failures = report.trials.iter().filter(|trial| trial.failure.is_some());
        return Err(match (failures.next(), report.objectives.first()) {
            (Some(trial), _) => format!("no trial succeeded; the first was {trial}"),
            (None, Some(goal)) => format!("no trial has a value for {:?}", goal.name()),
            (None, None) => "the results have no objective".to_owned(),
        }
        .into());
    }
    written.and(printed.map_err(Into::into))
}

/// The number of each kind of failure, and the first trial that had it.
fn failures(report: &ReportRecord) -> BTreeMap<String, (usize, &TrialRecord)> {
    let mut kinds = BTreeMap::new();
    for trial in &report.trials {
        if let Some(failure) = trial.failure.as_ref() {
            let (count, _) = kinds.entry(failure.kind.to_string()).or_insert((0, trial));
            *count += 1;
        }
    }
    kinds
}

fn print_json(report: &ReportRecord, out: &mut dyn Write) -> io::Result<()> {
    #[derive(Serialize)]
    struct Summary<'a> {
        kernel: &'a str,
        device: &'a str,
        range: &'a [usize],
        trials: usize,
        finished: bool,
        failures: BTreeMap<String, usize>,
        best: Option<&'a TrialRecord>,
        /// Whether anything was, if that is known. `best` has the arrays.
        verified: Option<bool>,
        largest_difference: Option<f64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pareto_front: Option<Vec<&'a TrialRecord>>,
    }

    let (counts, best) = (failures(report).into_iter(), report.best());
    let is_verified = |finding: &Finding| finding.against != Against::Nothing;
    let summary = Summary {
        kernel: &report.kernel,
        device: &report.device,
        range: &report.range,
        trials: report.trials.len(),
        finished: report.unfinished().is_none(),
        failures: counts
            .map(|(kind, (count, _))| (kind.replace(' ', "_"), count))
            .collect(),
        best,
        verified: best.and_then(|best| Some(best.verified.as_ref()?.iter().any(is_verified))),
        largest_difference: best.and_then(TrialRecord::largest_difference),
        pareto_front: (report.objectives.len() > 1).then(|| report.pareto_front()),
    };
    writeln!(out, "{}", serde_json::to_string(&summary)?)
}

fn print_table(report: &ReportRecord, out: &mut dyn Write) -> io::Result<()> {
    let (title, trials) = match report.objectives.len() {
        0 | 1 => ("the best", report.ranked().into_iter().take(ROWS).collect()),
        _ => ("the Pareto front", report.pareto_front()),
    };
    let mut subject = vec![&*report.kernel, &report.device];
    subject.retain(|name| !name.is_empty());
    if subject.is_empty() {
        subject.push("results");
    }
    let (subject, count) = (printable(subject.join(" on "), false), report.trials.len());
    writeln!(out, "{subject}: {title} of {count} trials\n")?;

    let mut columns: Vec<Vec<String>> = Vec::new();
    let mut add = |name: &str, cell: &dyn Fn(&TrialRecord) -> Option<String>| {
        let cells = trials.iter().map(|trial| cell(trial).unwrap_or_default());
        let cells = [name.to_owned()].into_iter().chain(cells);
        columns.push(cells.map(|cell| printable(cell, false)).collect());
    };
    for (name, _) in report.params().filter(|(_, values)| values.len() > 1) {
        add(name, &|trial| trial.param(name).map(ToString::to_string));
    }
    for name in formats::quantities(report) {
        let (title, scale) = heading(name);
        add(title, &|trial| Some(rounded(trial.metric(name)? * scale)));
    }
    for row in 0..=trials.len() {
        for column in &columns {
            let width = column.iter().map(|cell| cell.chars().count()).max();
            write!(out, "  {:>1$}", column[row], width.unwrap_or(0).min(200))?;
        }
        writeln!(out)?;
    }
    let notes: Vec<String> = report.notes().collect();
    if !notes.is_empty() {
        writeln!(out, "\n{}", notes.join("\n"))?;
    }
    for (kind, (count, first)) in failures(report) {
        let first = printable(first, true);
        let lines: Vec<&str> = first.lines().take(4).collect();
        writeln!(out, "\n{count} {kind}, such as\n  {}", lines.join("\n  "))?;
    }
    Ok(())
}
