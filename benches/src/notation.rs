//! Schedules as text, such as `group=16x16 items=8x8 widen=4 stage=16 specialise`.
//!
//! A word sets the field of `Schedule` that it names. `group` and `items` have a number for each
//! axis, and `order=0x1` lists the axes from the fastest. Alternatives multiply out, so
//! `stage=8,16 specialise=0,1` is four schedules. Fields that are not named are plain, or with the
//! word `model` are as the model chose them.

use wavelaunch_ir::Schedule;

use crate::Result;
use crate::workload::{Planned, plain_group};

/// Every schedule that the words stand for, given the model's plan. Some may not be valid.
pub fn read(words: &[&str], model: &Planned) -> Result<Vec<Schedule>> {
    let mut schedules = vec![match words.contains(&"model") {
        true => model.schedule,
        false => Schedule::plain(&plain_group(model.rank)),
    }];
    for &word in words.iter().filter(|&&word| word != "model") {
        let (field, values) = word.split_once('=').unwrap_or((word, "1"));
        let pairs = schedules
            .iter()
            .flat_map(|&old| values.split(',').map(move |value| (old, value)));
        schedules = pairs
            .map(|(old, value)| with_field(old, model.rank, field, value))
            .collect::<Result<_>>()
            .map_err(|error| format!("`{word}`: {error}"))?;
    }
    Ok(schedules)
}

fn with_field(mut schedule: Schedule, rank: usize, field: &str, value: &str) -> Result<Schedule> {
    let axes = || -> Result<Vec<usize>> {
        let numbers = value.split('x').map(|number| Ok(number.parse()?));
        match numbers.collect::<Result<Vec<_>>>()? {
            numbers if numbers.len() == rank => Ok(numbers),
            _ => Err(format!("it needs a number for each of the range's {rank} axes").into()),
        }
    };
    match field {
        "order" => schedule.order[..rank].copy_from_slice(&axes()?),
        "group" => schedule.group[..rank].copy_from_slice(&axes()?),
        "items" => schedule.items[..rank].copy_from_slice(&axes()?),
        "specialise" => schedule.specialise = value.parse::<u32>()? != 0,
        "stage" => schedule.stage = value.parse()?,
        "spread" => schedule.spread = value.parse()?,
        "widen" => schedule.widen = value.parse()?,
        "combine" => schedule.combine = value.parse()?,
        "bins" => schedule.bins = value.parse()?,
        _ => return Err("a schedule has no such field".into()),
    }
    Ok(schedule)
}

/// The words for a schedule: its group, and each other field that is not plain.
pub fn write(schedule: &Schedule, rank: usize) -> String {
    let plain = fields(&Schedule::plain(&vec![1; rank]), rank);
    let shown = (fields(schedule, rank).into_iter().zip(plain))
        .filter(|(field, plain)| field.0 == "group" || field != plain)
        .map(|((name, value), _)| match name {
            "specialise" => name.to_owned(),
            _ => format!("{name}={value}"),
        });
    shown.collect::<Vec<_>>().join(" ")
}

fn fields(schedule: &Schedule, rank: usize) -> Vec<(&'static str, String)> {
    let axes = |numbers: &[usize]| crate::shape_text(&numbers[..rank]).replace(' ', "");
    vec![
        ("group", axes(&schedule.group)),
        ("items", axes(&schedule.items)),
        ("order", axes(&schedule.order)),
        ("widen", schedule.widen.to_string()),
        ("spread", schedule.spread.to_string()),
        ("stage", schedule.stage.to_string()),
        ("combine", schedule.combine.to_string()),
        ("bins", schedule.bins.to_string()),
        ("specialise", schedule.specialise.to_string()),
    ]
}
