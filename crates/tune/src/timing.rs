//! How often a configuration is timed, and what is made of the times.

use crate::record::{Report, Trial};
use crate::{Halt, Params, Runner, Stop};

/// A configuration is a clear loser if even its least time is this many times the best.
const LOSER: f64 = 1.3;
/// Seconds of timed launches for one trial, unless launches are so long that a few take more.
const TRIAL_SECONDS: f64 = 0.1;
/// Likewise for each stage of the finals.
const STAGE_SECONDS: f64 = 0.3;
/// The finalists are this many at most, and within this share of the best.
const FINALISTS: usize = 12;
const FINALIST_REACH: f64 = 0.25;
/// A trial that is now this much faster was taken before the device was up to speed.
const DRIFT: f64 = 1.1;

/// The lower of the middle two, since noise only adds time.
fn median(samples: &[f64]) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() - 1) / 2]
}

/// How many runs of `each` seconds fit in `seconds`.
fn fitting(seconds: f64, each: f64, least: usize, most: usize) -> usize {
    ((seconds / each) as usize).clamp(least, most)
}

fn set_samples(trial: &mut Trial, samples: Vec<f64>) {
    (trial.seconds, trial.samples) = (Some(median(&samples)), samples);
    trial.energy = trial
        .power
        .zip(trial.seconds)
        .map(|(watts, seconds)| watts * seconds);
}

/// Records a failure in its trial, and passes on what ends the search.
fn note<E>(trial: &mut Trial, outcome: Result<(), Stop<E>>) -> Result<(), Halt<E>> {
    match outcome {
        Ok(()) => {}
        Err(Stop::Failed(failure)) => {
            let failed = Trial::failed(
                std::mem::take(&mut trial.params),
                failure.kind,
                failure.message,
            );
            *trial = Trial {
                compile_seconds: trial.compile_seconds,
                ..failed
            };
        }
        Err(Stop::Fatal(error)) => return Err(Halt(trial.params.clone(), error)),
    }
    Ok(())
}

/// Verifies and times one configuration. It gets few runs if it is clearly slower than `best`.
pub fn measure<E>(
    runner: &mut dyn Runner<Error = E>,
    params: &Params,
    best: Option<f64>,
) -> Result<Trial, Halt<E>> {
    let mut trial = Trial::measured(params.clone(), 0.0, Vec::new());
    let mut attempt = || {
        runner.verify(params)?;
        let mut samples = runner.sample(params, 2)?;
        let loses = |samples: &[f64]| {
            best.is_some_and(|best| samples.iter().all(|&time| time > LOSER * best))
        };
        if loses(&samples) && median(&samples) < TRIAL_SECONDS {
            // Two spikes in a row are too likely.
            samples.extend(runner.sample(params, 1)?);
        }
        if !loses(&samples) {
            samples.extend(runner.sample(params, fitting(TRIAL_SECONDS, median(&samples), 1, 7))?);
        }
        trial.power = runner.power(params, median(&samples))?;
        set_samples(&mut trial, samples);
        Ok(())
    };
    let outcome = attempt();
    trial.compile_seconds = runner.compile_seconds(params);
    note(&mut trial, outcome).map(|()| trial)
}

/// The places of the trials that are near enough to the best to be timed again, the best first.
pub fn finalists(report: &Report) -> Vec<usize> {
    let cost = |(index, trial)| Some((Trial::cost(trial, report.objectives.first()?)?, index));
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

/// Times trials again by turns, so that a drifting clock treats them alike. The fastest get more turns.
pub fn retime<E>(runner: &mut dyn Runner<Error = E>, trials: &mut [Trial]) -> Result<(), Halt<E>> {
    trials.iter_mut().for_each(|trial| trial.samples.clear());
    runner.compile(
        &trials
            .iter()
            .map(|trial| trial.params.clone())
            .collect::<Vec<_>>(),
    );
    for (stage, count) in [trials.len(), 4, 3, 2].into_iter().enumerate() {
        let mut field: Vec<&mut Trial> = trials
            .iter_mut()
            .filter(|trial| trial.failure.is_none())
            .collect();
        field.sort_by(|a, b| a.seconds().total_cmp(&b.seconds()));
        field.truncate(count);
        let round: f64 = field.iter().map(|trial| trial.seconds()).sum();
        let runs = fitting(STAGE_SECONDS / 8.0, round, 1, 3);
        for _ in 0..fitting(
            STAGE_SECONDS,
            round * runs as f64,
            if stage == 0 { 3 } else { 0 },
            8,
        ) {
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
        let outcome = runner.power(&trial.params, trial.seconds()).map(|watts| {
            trial.power =
                watts.map(|watts| trial.power.map_or(watts, |before| before.midpoint(watts)));
            set_samples(trial, trial.samples.clone());
        });
        note(trial, outcome)?;
    }
    Ok(())
}

/// Ends a search: corrects for a slow start, and holds the finals. `score` works out a trial's metrics.
pub fn settle<E>(
    runner: &mut dyn Runner<Error = E>,
    report: &mut Report,
    score: &dyn Fn(&mut Trial),
) -> Result<(), Halt<E>> {
    let best = report
        .trials
        .iter()
        .map(Trial::seconds)
        .fold(f64::INFINITY, f64::min);
    let mut steady = 0;
    // Times the first trials again, until they come out as they did.
    for trial in report
        .trials
        .iter_mut()
        .filter(|trial| trial.seconds() < 2.0 * best)
    {
        let samples = runner.sample(&trial.params, fitting(TRIAL_SECONDS, trial.seconds(), 2, 9));
        let outcome = samples.map(|samples| {
            steady += 1;
            if median(&samples) * DRIFT < trial.seconds() {
                steady = 0;
                set_samples(trial, samples);
                score(trial);
            }
        });
        note(trial, outcome)?;
        if steady == 3 {
            break;
        }
    }
    let indices = finalists(report);
    if indices.len() > 1 {
        let mut field: Vec<Trial> = indices
            .iter()
            .map(|&index| report.trials[index].clone())
            .collect();
        retime(runner, &mut field)?;
        for (index, mut trial) in indices.into_iter().zip(field) {
            score(&mut trial);
            report.trials[index] = trial;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use wavelaunch_search::{Rng, Value};

    use super::*;

    /// Configuration `n` takes `1 + n / 100` ms.
    struct Clock {
        rng: Rng,
        runs: Vec<usize>,
        /// For this many runs the clock is 30% slow.
        slow: usize,
    }

    impl Runner for Clock {
        type Error = ();

        fn verify(&mut self, _: &Params) -> Result<(), Stop<()>> {
            Ok(())
        }

        fn sample(&mut self, params: &Params, runs: usize) -> Result<Vec<f64>, Stop<()>> {
            let n = params[0].1.as_int().unwrap() as usize;
            self.runs[n] += runs;
            let run = |_| {
                self.slow = self.slow.saturating_sub(1);
                // Nearly normal, with a deviation of 5%.
                let noise = (0..12)
                    .map(|_| self.rng.below(1001) as f64 / 1e3 - 0.5)
                    .sum::<f64>()
                    * 0.05;
                let spike = if self.rng.below(20) == 0 { 10.0 } else { 1.0 };
                let drag = if self.slow > 0 { 1.3 } else { 1.0 };
                1e-3 * (1.0 + n as f64 / 100.0) * (1.0 + noise) * spike * drag
            };
            Ok((0..runs).map(run).collect())
        }
    }

    fn search(seed: u64, slow: usize) -> (Report, Clock) {
        let mut clock = Clock {
            rng: Rng::new(seed),
            runs: vec![0; 100],
            slow,
        };
        let mut report = Report::new("k", "d", &[1]);
        for n in 0..100 {
            let best = report.best().map(Trial::seconds);
            let trial = measure(&mut clock, &vec![("n".into(), Value::Int(n))], best).unwrap();
            report.trials.push(trial);
        }
        settle(&mut clock, &mut report, &|_| {}).unwrap();
        (report, clock)
    }

    #[test]
    fn the_winner_is_within_3_percent_despite_a_slow_start_noise_and_spikes() {
        for seed in 0..25 {
            for slow in [0, 10, 60, 200] {
                let (report, _) = search(seed, slow);
                let winner = report.best().unwrap();
                assert!(
                    winner.params[0].1.as_int().unwrap() <= 3,
                    "seed {seed}, slow for {slow}: {winner}"
                );
            }
        }
    }

    #[test]
    fn clear_losers_get_few_runs_and_finalists_many() {
        let (report, clock) = search(1, 0);
        assert!(
            clock.runs[70..].iter().all(|&runs| runs == 3),
            "{:?}",
            clock.runs
        );
        assert!(report.best().unwrap().samples.len() >= 48);
    }
}
