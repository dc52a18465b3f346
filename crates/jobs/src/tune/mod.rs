//! Searching a job's space, by measurement or in recorded results.

mod measure;
mod replay;

use std::path::PathBuf;
use std::time::Instant;

use wavelaunch::Objective;
use wavelaunch_search::Space;
use wavelaunch_tune::record::ReportRecord;
use wavelaunch_tune::{self as tune, StrategyChoice, Tuning, listed};

pub use replay::run as replay;
pub use wavelaunch_tune::Progress;

use crate::cluster::Part;
use crate::files::about;
use crate::formats::{self, Outputs};
use crate::job::{Job, Settings};
use crate::{Error, Result, Shard};

/// What the caller adds to a job.
#[derive(Default)]
pub struct Options {
    /// Those that are set override the job's own.
    pub settings: Settings,
    /// Other devices' results, for the default strategy to start from.
    pub warm_start: Vec<PathBuf>,
    /// The part of the space to search, if that is not left to Slurm or MPI.
    pub shard: Option<Shard>,
    /// The journal, if it is not `JOB.trials.jsonl` beside the job.
    pub trials: Option<PathBuf>,
    /// Whether to ignore the trials that the journal has.
    pub fresh: bool,
    /// What the caller will write. A search refuses to start if they do not suit it.
    pub outputs: Outputs,
}

/// Measures a job's configurations. Gives `None` if this is a shard with nothing to try.
pub fn measure(
    job: &Job,
    options: &Options,
    progress: &dyn Fn(Progress<'_>),
) -> Result<Option<ReportRecord>> {
    let part = match options.shard {
        None => Part::from_environment(|| measure::earlier_parts(job.path(), options))?,
        given => Part {
            shard: given.filter(|shard| shard.count > 1),
            array: None,
        },
    };
    if part.shard.is_some() && options.outputs.paths().next().is_some() {
        return Err(
            "a shard has only part of the results; give the output files to \
             `wavelaunch merge`, or use `--shard 0/1` to search everything"
                .into(),
        );
    }
    let report = measure::run(job, options, &options.settings(Some(job)), part, progress)?;
    Ok(Some(report).filter(|report| part.shard.is_none() || !report.trials.is_empty()))
}

impl Options {
    fn settings(&self, job: Option<&Job>) -> Settings {
        let own = job.map(|job| job.settings.clone()).unwrap_or_default();
        let given = self.settings.clone();
        Settings {
            device: given.device.or(own.device),
            strategy: given.strategy.or(own.strategy),
            max_trials: given.max_trials.or(own.max_trials),
            max_time: given.max_time.or(own.max_time),
            timeout: given.timeout.or(own.timeout),
            seed: given.seed.or(own.seed),
            objectives: match given.objectives.is_empty() {
                true => own.objectives,
                false => given.objectives,
            },
        }
    }

    /// A search of a shard of a space, unless that has no configurations.
    fn tuning(
        &self,
        space: &Space,
        shard: Option<Shard>,
        settings: &Settings,
        objectives: &[Objective],
    ) -> Result<Option<Tuning>> {
        let shard = shard.unwrap_or(Shard { index: 0, count: 1 });
        let budget = settings.max_trials.unwrap_or(usize::MAX).min(space.size());
        let Some(space) = shard.of(space) else {
            return Ok(None);
        };
        let strategy = settings.strategy.clone();
        let settings = tune::Settings {
            strategy: &strategy.map_or(StrategyChoice::Default, StrategyChoice::Named),
            max_trials: shard.share(budget),
            seed: settings.seed.unwrap_or(0),
            deadline: (settings.max_time).and_then(|time| Instant::now().checked_add(time)),
        };
        let mut tuning = Tuning::new(space, objectives, &settings)?;
        for path in &self.warm_start {
            let is_useful;
            (tuning, is_useful) = tuning.warm_start(&formats::read(path)?.trials, &objectives[0]);
            if !is_useful {
                let name = objectives[0].name();
                let cause =
                    format!("it has no value of {name:?} for any configuration of this space");
                return Err(about(path)(cause));
            }
        }
        Ok(Some(tuning))
    }
}

fn explain(error: tune::Error<Error>) -> Error {
    let (advice, params, failure) = match error {
        tune::Error::Stopped(_, error) => return error,
        tune::Error::Search(error) => return error.into(),
        tune::Error::DefaultFails(params, failure) => {
            let advice = "the default configuration fails, so nothing says what a right result is; \
                          mend it, name another `default`, or give each output an `answer`";
            (advice.to_owned(), params, failure)
        }
        tune::Error::NoDefault(tried, params, failure) => {
            let advice = format!(
                "no default configuration runs, of the {tried} that were tried; name another \
                 `default`, or give each output an `answer`"
            );
            (advice, params, failure)
        }
        tune::Error::ReferenceChanged(params, failure) => {
            let advice = "an earlier trial no longer passes; use --fresh";
            (advice.to_owned(), params, failure)
        }
    };
    format!("{advice}\n{}: {failure}", listed(&params)).into()
}
