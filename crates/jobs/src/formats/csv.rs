//! A row for each trial, which a spreadsheet can open safely.

use wavelaunch::Value;
use wavelaunch_tune::record::ReportRecord;

use crate::Result;

pub fn write(report: &ReportRecord) -> Result<String> {
    let quantities = super::quantities(report);
    let mut out = csv::Writer::from_writer(Vec::new());
    let names = report.params().map(|(name, _)| name);
    let names = names.chain(quantities.iter().copied());
    let rest = ["compile_seconds", "failure", "message"];
    out.write_record(names.chain(rest).map(text))?;
    for trial in &report.trials {
        let params = report.params().map(|(name, _)| match trial.param(name) {
            Some(Value::Str(value)) => text(value),
            value => value.map(Value::to_string).unwrap_or_default(),
        });
        let number = |value: Option<f64>| value.map(|x| x.to_string()).unwrap_or_default();
        let numbers = quantities.iter().map(|name| number(trial.metric(name)));
        let failure = trial.failure.as_ref();
        out.write_record(params.chain(numbers).chain([
            trial.compile_seconds.to_string(),
            failure.map(|f| f.kind.to_string()).unwrap_or_default(),
            failure.map(|f| text(&f.message)).unwrap_or_default(),
        ]))?;
    }
    Ok(String::from_utf8(out.into_inner()?)?)
}

/// A leading apostrophe keeps a spreadsheet from taking text for a formula.
fn text(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
    match is_formula || text.starts_with(['\t', '\r']) {
        true => format!("'{text}"),
        false => text.to_owned(),
    }
}
