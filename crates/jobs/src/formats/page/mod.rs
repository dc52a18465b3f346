//! One web page that needs no other file and no network.
//!
//! Charts are SVG. The table's rows are JSON that a script shows a page at a time, since a browser
//! cannot lay out a hundred thousand. All text goes through [`escape`] or the DOM's `textContent`.

mod charts;
mod plot;

use std::collections::HashSet;
use std::fmt::Write;
use std::time::UNIX_EPOCH;

use serde_json::{Value as Json, json};
use wavelaunch::Value;
use wavelaunch_tune::record::{ReportRecord, TrialRecord};

use super::{extents, heading, quantities, rounded};
use crate::Result;

/// The page of a search that `is_running` keeps loading itself again.
pub fn write(report: &ReportRecord, is_running: bool) -> Result<String> {
    let title = escape(if report.kernel.is_empty() {
        "Tuning results"
    } else {
        &report.kernel
    });
    let mut facts = vec![report.device.clone(), extents(&report.range)];
    facts.extend(report.objectives.iter().map(ToString::to_string));
    facts.retain(|fact| !fact.is_empty());
    let facts = escape(&facts.join(" · "));
    let (summary, charts) = (summary(report, is_running)?, charts::all(report)?);
    // No `<` is left to end the script element.
    let data = table(report).to_string().replace('<', "\\u003c");
    let (style, script) = (include_str!("page.css"), include_str!("table.js"));
    let (banner, follow) = match is_running {
        true => (banner(report), include_str!("follow.js")),
        false => Default::default(),
    };
    Ok(format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{title} · Wavelaunch</title>
<style>{style}</style>
<h1>{title}</h1>
<p class="note">{facts}</p>
{banner}{summary}
{charts}
<h2>Trials</h2>
<p class="note">Choose a heading to sort by it.<noscript> The table needs JavaScript.</noscript></p>
<div class="scroll"><table><thead><tr></tr></thead><tbody></tbody></table></div>
<button id="more" hidden></button>
<script id="data" type="application/json">{data}</script>
<script>{script}{follow}</script>
</html>
"#
    ))
}

fn banner(report: &ReportRecord) -> String {
    let (made, now) = (
        report.trials.len(),
        UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(),
    );
    let planned = report.planned.unwrap_or(made).max(made);
    format!(
        "<p id=\"running\" data-written=\"{now}\"><progress value=\"{made}\" max=\"{planned}\"></progress> \
         The search is running, and has made {made} of its {planned} trials. <span></span></p>"
    )
}

fn summary(report: &ReportRecord, is_running: bool) -> Result<String> {
    let failed = report.trials.iter().filter(|t| t.failure.is_some()).count();
    let mut figures = Vec::new();
    let mut winner = match report.dispute() {
        Some(dispute) => format!("<p>In this search {}.</p>", escape(&dispute.to_string())),
        None => "<p>No trial succeeded.</p>".to_owned(),
    };
    if let Some(best) = report.best() {
        for name in quantities(report) {
            let (heading, scale) = heading(name);
            let value = best.metric(name).map(|value| rounded(value * scale));
            figures.extend(value.map(|value| (format!("winner's {heading}"), value)));
        }
        winner = "<p class=\"winner\">".to_owned();
        for (name, value) in best.params() {
            let (name, value) = (escape(name), escape(&value.to_string()));
            write!(winner, "<code>{name} = <b>{value}</b></code> ")?;
        }
        winner += "</p>";
        // The banner says that it is unfinished.
        let said = report.unfinished().filter(|_| is_running);
        for note in report.notes().filter(|note| Some(note) != said.as_ref()) {
            write!(winner, "<p>{}</p>", escape(&note))?;
        }
    }
    figures.push(("trials".to_owned(), report.trials.len().to_string()));
    figures.push(("failed".to_owned(), failed.to_string()));
    let mut html = "<dl>".to_owned();
    for (name, value) in figures {
        let name = escape(&name);
        write!(html, "<div><dt>{name}</dt><dd>{value}</dd></div>")?;
    }
    Ok(html + "</dl>" + &winner)
}

fn table(report: &ReportRecord) -> Json {
    let varying = report.params().filter(|(_, values)| values.len() > 1);
    let params: Vec<&str> = varying.map(|(name, _)| name).collect();
    let quantities = quantities(report);
    let mut columns = vec!["rank", "trial"];
    columns.extend(&params);
    columns.extend(quantities.iter().map(|name| heading(name).0));
    columns.push("failure");
    let row = |(rank, trial): (Option<usize>, &TrialRecord)| {
        let number = report.trials.element_offset(trial).map(|index| index + 1);
        let mut row = vec![json!(rank), json!(number)];
        row.extend(params.iter().map(|name| match trial.param(name) {
            // JavaScript would round a larger one.
            Some(&Value::Int(n)) if n.unsigned_abs() < 1 << 53 => json!(n),
            Some(&Value::Float(x)) => json!(x),
            value => json!(value.map(Value::to_string)),
        }));
        let shown = |name: &&str| json!(trial.metric(name).map(|x| x * heading(name).1));
        row.extend(quantities.iter().map(shown));
        row.push(json!(trial.failure.as_ref().map(ToString::to_string)));
        row
    };
    let ranked = report.ranked();
    let has_rank: HashSet<_> = ranked.iter().map(|trial| &trial.params).collect();
    let has_no_rank = |trial: &&TrialRecord| !has_rank.contains(&trial.params);
    let ranked = (1..).map(Some).zip(ranked);
    let rest = report.trials.iter().filter(has_no_rank).map(|t| (None, t));
    let rows: Vec<_> = ranked.chain(rest).map(row).collect();
    json!({ "columns": columns, "firstQuantity": 2 + params.len(), "rows": rows })
}

/// Text as HTML, for an element or a quoted attribute.
fn escape(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;");
    text.replace('>', "&gt;").replace('"', "&quot;")
}
