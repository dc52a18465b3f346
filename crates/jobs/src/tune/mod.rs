//! Searching a job's space, by measurement or in recorded results.

mod measure;
mod replay;

use std::path::PathBuf;

use wavelaunch::Objective;
use wavelaunch_search::{Goal, Search, Space, strategies};
use wavelaunch_tune::record::{Report, Trial, goal};

pub use replay::run as replay;

use crate::cluster::Part;
use crate::files::about;
use crate::formats::{self, Outputs};
use crate::job::{Job, Settings};
use crate::{Result, Shard};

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

/// How far a search has come.
pub enum Progress<'a> {
    /// It has resumed, or ended a trial.
    Trials {
        /// The trials so far, with those of earlier runs.
        done: usize,
        /// The budget.
        most: usize,
        /// The first objective's name, and its best value so far.
        best: Option<(&'a str, f64)>,
    },
    /// It is timing the best few again.
    Finalists,
}

/// Measures a job's configurations. Gives `None` if this is a shard with nothing to try.
pub fn measure(
    job: &Job,
    options: &Options,
    progress: &dyn Fn(Progress<'_>),
) -> Result<Option<Report>> {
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
    fn search(
        &self,
        space: &Space,
        shard: Option<Shard>,
        settings: &Settings,
        objectives: &[Objective],
    ) -> Result<Option<Search>> {
        let shard = shard.unwrap_or(Shard { index: 0, count: 1 });
        let budget = settings.max_trials.unwrap_or(usize::MAX).min(space.size());
        // To try everything, one order is as good as another, and a model only costs time.
        let is_exhaustive = budget == space.size() && settings.max_time.is_none();
        let strategy = match (&settings.strategy, objectives.len()) {
            (Some(name), _) => name,
            (None, _) if is_exhaustive => "random",
            (None, 1) => "default",
            (None, _) => "nsga2",
        };
        let strategy = strategies::by_name(strategy)?;
        let Some(space) = shard.of(space) else {
            return Ok(None);
        };
        let goals: Vec<Goal> = objectives.iter().map(goal).collect();
        let search = Search::new(space, strategy).goals(&goals)?;
        let mut search = search
            .seed(settings.seed.unwrap_or(0))
            .max_trials(shard.share(budget));
        for path in &self.warm_start {
            let (report, name) = (formats::read(path)?, objectives[0].name());
            let result = |trial| Some((index_of(search.space(), trial)?, trial.metric(name)));
            let results: Vec<_> = report.trials.iter().filter_map(result).collect();
            if results.iter().all(|(_, value)| value.is_none()) {
                let cause =
                    format!("it has no value of {name:?} for any configuration of this space");
                return Err(about(path)(cause));
            }
            search = search.warm_start(results);
        }
        Ok(Some(search))
    }
}

/// A trial's configuration in a space, if it is there.
fn index_of(space: &Space, trial: &Trial) -> Option<usize> {
    let values = space
        .parameters()
        .iter()
        .map(|p| trial.param(p.name()).cloned());
    space.find(&values.collect::<Option<Vec<_>>>()?)
}

/// Gives a trial to the search and to the report.
fn record(search: &mut Search, report: &mut Report, index: usize, trial: Trial) -> Result<()> {
    let value = |objective: &Objective| trial.metric(objective.name()).unwrap_or(f64::NAN);
    search.tell(
        index,
        &report.objectives.iter().map(value).collect::<Vec<_>>(),
    )?;
    report.trials.push(trial);
    Ok(())
}

fn params_of(space: &Space) -> Vec<(String, Vec<wavelaunch::Value>)> {
    let parameters = space.parameters().iter();
    parameters
        .map(|p| (p.name().to_owned(), p.values().to_vec()))
        .collect()
}
