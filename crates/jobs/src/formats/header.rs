//! A C header that defines the parameters of each search's winner.

use std::collections::HashSet;
use std::fmt::Write;

use wavelaunch::Value;
use wavelaunch_tune::record::ReportRecord;

use crate::Result;
use crate::c_syntax::{is_identifier, literal};

/// With several searches, the includer defines a `TARGET_` macro to pick one, or gets the first.
pub fn write(reports: &[ReportRecord]) -> Result<String> {
    let mut text = "/* The winners of a Wavelaunch search. */\n#pragma once\n\n".to_owned();
    let [first, rest @ ..] = reports else {
        return Ok(text);
    };
    let mut targets = HashSet::from([target(first)]);
    for (number, report) in rest.iter().enumerate() {
        let (keyword, target) = (if number == 0 { "if" } else { "elif" }, target(report));
        writeln!(text, "#{keyword} defined({target})")?;
        text += &definitions(report)?;
        if report.kernel != first.kernel || !targets.insert(target) {
            return Err(
                "a header holds one kernel, and one search for each device and range; \
                        join shards with `wavelaunch merge`"
                    .into(),
            );
        }
    }
    let (target, definitions) = (target(first), definitions(first)?);
    Ok(match rest {
        [] => text + &definitions,
        _ => format!("{text}#else /* {target} */\n{definitions}#endif\n"),
    })
}

fn target(report: &ReportRecord) -> String {
    let range = super::extents(&report.range).replace(' ', "");
    let name = format!("TARGET {} {range}", report.device);
    let words = name.split(|c: char| !c.is_ascii_alphanumeric());
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    words.join("_")
}

fn definitions(report: &ReportRecord) -> Result<String> {
    let best = report
        .best()
        .ok_or("no trial succeeded, so there is no winner")?;
    let (kernel, device) = (literal(&report.kernel), literal(&report.device));
    let time = best
        .seconds
        .map(|time| format!(": {} ms", super::rounded(time * 1e3)));
    let mut text = format!("/* {kernel} on {device}{} */\n", time.unwrap_or_default());
    for note in report.notes() {
        writeln!(text, "/* {note} */")?;
    }
    for (name, value) in best.params() {
        if !is_identifier(name) {
            return Err(format!("the parameter {name:?} cannot be the name of a C macro").into());
        }
        let value = match value {
            Value::Bool(b) => u8::from(*b).to_string(),
            Value::Int(n) if *n < 0 => format!("({n})"),
            Value::Float(x) if x.is_sign_negative() => format!("({value})"),
            Value::Str(words) if !is_plain(words) => literal(words),
            _ => value.to_string(),
        };
        writeln!(text, "#define {name} {value}")?;
    }
    Ok(text)
}

/// Whether it stays on its own line, and so can be defined just as the trials had it.
fn is_plain(text: &str) -> bool {
    let marks = ["/*", "*/", "//", "??"];
    let is_paired = |quote| text.matches(quote).count().is_multiple_of(2);
    !text.contains(|c: char| c.is_control() || c == '\\')
        && !marks.iter().any(|mark| text.contains(mark))
        && is_paired('"')
        && is_paired('\'')
}
