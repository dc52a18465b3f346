//! How often a configuration is timed, and what is made of the times.

use std::time::Instant;

use super::halt::{Halt, note};
use crate::record::{ReportRecord, TrialRecord};
use crate::{Params, Runner, Stop};

/// A configuration is a clear loser if even its least time is this many times the best.
const LOSER: f64 = 1.3;
/// Seconds of timed launches for one trial, unless launches are so long that a few take more.
const TRIAL_SECONDS: f64 = 0.1;
/// Likewise for each stage of the finals.
const STAGE_SECONDS: f64 = 0.3;
/// The finalists are this many at most, and within this share of the best.
const FINALISTS: usize = 12;
const FINALIST_REACH: f64 = 0.25;
/// A trial that comes out this much faster a second time was taken before the device was up to speed.
const DRIFT: f64 = 1.1;

/// The lower of the middle two, since noise only adds time.
fn median(samples: &[f64]) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() - 1) / 2]
}

fn mean(samples: &[f64]) -> f64 {
    samples.iter().sum::<f64>() / samples.len() as f64
}

/// How many runs of `each` seconds fit in `seconds`.
fn fitting(seconds: f64, each: f64, least: usize, most: usize) -> usize {
    ((seconds / each) as usize).clamp(least, most)
}

fn set_samples(trial: &mut TrialRecord, samples: Vec<f64>) {
    set_seconds(trial, median(&samples));
    trial.samples = samples;
}

fn set_seconds(trial: &mut TrialRecord, seconds: f64) {
    trial.seconds = Some(seconds);
    trial.energy = trial.power.map(|watts| watts * seconds);
}

/// Gives a trial its times. With `runs` it gets one series of so many, and their mean. A spike would
/// spoil that, so a series that has one is followed by another. Of several, the median one counts.
fn settle<E>(
    runner: &mut dyn Runner<Error = E>,
    trial: &mut TrialRecord,
    mut samples: Vec<f64>,
    runs: Option<usize>,
) -> Result<(), Stop<E>> {
    let Some(runs) = runs else {
        set_samples(trial, samples);
        return Ok(());
    };
    if samples.len() < runs {
        samples.extend(runner.sample(&trial.params, runs - samples.len())?);
    }
    if samples.len() < 2 * runs && mean(&samples[..runs]) > DRIFT * median(&samples) {
        samples.extend(runner.sample(&trial.params, 2 * runs - samples.len())?);
    }
    samples.truncate(samples.len() / runs * runs);
    // Host code may time itself by a clock that has not ticked in a whole series.
    let began = Instant::now();
    while mean(&samples) == 0.0 && began.elapsed().as_secs_f64() < TRIAL_SECONDS {
        samples = runner.sample(&trial.params, runs)?;
    }
    let mut series: Vec<&[f64]> = samples.chunks_exact(runs).collect();
    if mean(&samples) > 0.0 {
        series.retain(|series| mean(series) > 0.0);
    }
    series.sort_by(|a, b| mean(a).total_cmp(&mean(b)));
    trial.samples = series[(series.len() - 1) / 2].to_vec();
    set_seconds(trial, mean(&trial.samples));
    Ok(())
}

/// Times one configuration. Unless there are to be `runs`, it gets few if it is clearly slower than `best`.
pub fn measure<E>(
    runner: &mut dyn Runner<Error = E>,
    trial: &mut TrialRecord,
    best: Option<f64>,
    runs: Option<usize>,
) -> Result<(), Stop<E>> {
    let samples = match runs {
        Some(_) => Vec::new(),
        None => enough_samples(runner, &trial.params, best)?,
    };
    settle(runner, trial, samples, runs)?;
    trial.power = runner.power(&trial.params, trial.seconds())?;
    set_seconds(trial, trial.seconds());
    trial.metrics = runner.observe(&trial.params, trial.seconds())?;
    Ok(())
}

fn enough_samples<E>(
    runner: &mut dyn Runner<Error = E>,
    params: &Params,
    best: Option<f64>,
) -> Result<Vec<f64>, Stop<E>> {
    let mut samples = runner.sample(params, 2)?;
    let loses =
        |samples: &[f64]| best.is_some_and(|best| samples.iter().all(|&time| time > LOSER * best));
    if loses(&samples) && median(&samples) < TRIAL_SECONDS {
        // Two spikes in a row are too likely.
        samples.extend(runner.sample(params, 1)?);
    }
    if !loses(&samples) {
        samples.extend(runner.sample(params, fitting(TRIAL_SECONDS, median(&samples), 1, 7))?);
    }
    Ok(samples)
}

/// The indices of the trials that are near enough to the best to be timed again, the best first.
pub fn finalists(report: &ReportRecord) -> Vec<usize> {
    let cost =
        |(index, trial)| Some((TrialRecord::cost(trial, report.objectives.first()?)?, index));
    let mut costs: Vec<(f64, usize)> = report.trials.iter().enumerate().filter_map(cost).collect();
    costs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let reach = costs
        .first()
        .map_or(0.0, |(best, _)| best + FINALIST_REACH * best.abs());
    let near = costs
        .into_iter()
        .take(FINALISTS)
        .take_while(|&(cost, _)| cost <= reach);
    near.map(|(_, index)| index).collect()
}

/// Times trials again by turns, so that a drifting clock treats them alike. The fastest get more turns,
/// unless it `is_late`.
pub fn retime<E>(
    runner: &mut dyn Runner<Error = E>,
    trials: &mut [TrialRecord],
    kept_runs: Option<usize>,
    is_late: impl Fn() -> bool,
) -> Result<(), Halt<E>> {
    trials.iter_mut().for_each(|trial| trial.samples.clear());
    for (stage, count) in [trials.len(), 4, 3, 2].into_iter().enumerate() {
        let mut field: Vec<&mut TrialRecord> = trials
            .iter_mut()
            .filter(|trial| trial.failure.is_none())
            .collect();
        field.sort_by(|a, b| a.seconds().total_cmp(&b.seconds()));
        field.truncate(count);
        let round: f64 = field.iter().map(|trial| trial.seconds()).sum();
        let runs = fitting(STAGE_SECONDS / 8.0, round, 1, 3);
        let least = if stage == 0 { 3 } else { 0 };
        for turn in 0..fitting(STAGE_SECONDS, round * runs as f64, least, 8) {
            if turn >= least && is_late() {
                break;
            }
            for trial in field.iter_mut().filter(|trial| trial.failure.is_none()) {
                let more = runner.sample(&trial.params, runs);
                let outcome =
                    more.map(|more| set_samples(trial, [&trial.samples[..], &more].concat()));
                note(trial, outcome)?;
            }
            field.rotate_left(usize::from(count > 0 && round > 0.0));
        }
    }
    for trial in trials.iter_mut().filter(|trial| trial.failure.is_none()) {
        trial.retimed = true;
        let outcome = runner
            .power(&trial.params, trial.seconds())
            .and_then(|watts| {
                trial.power =
                    watts.map(|watts| trial.power.map_or(watts, |before| before.midpoint(watts)));
                settle(runner, trial, trial.samples.clone(), kept_runs)
            });
        note(trial, outcome)?;
    }
    Ok(())
}

/// Times a trial again, and replaces its times if they show that the device was not yet up to speed.
/// Gives whether the trial has changed.
pub fn correct<E>(
    runner: &mut dyn Runner<Error = E>,
    trial: &mut TrialRecord,
    kept_runs: Option<usize>,
) -> Result<bool, Halt<E>> {
    let runs = fitting(TRIAL_SECONDS, trial.seconds(), 2, 9);
    match runner.sample(&trial.params, runs) {
        Ok(samples) if median(&samples) * DRIFT >= trial.seconds() => Ok(false),
        outcome => {
            let outcome = outcome.and_then(|samples| settle(runner, trial, samples, kept_runs));
            note(trial, outcome).map(|()| true)
        }
    }
}
