//! `wavelaunch tune`.

mod cluster;
mod measure;
mod replay;
mod shard;

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use wavelaunch::Objective;
use wavelaunch_search::{Goal, Search, Space, strategies};
use wavelaunch_tune::record::{Report, Trial, goal, objective};

use cluster::Part;
pub use cluster::{Tasks, local_rank};
pub use shard::Shard;

use crate::files::about;
use crate::formats::{self, Outputs};
use crate::job::{self, Job, Settings};
use crate::{Outcome, Result, summary};

#[derive(clap::Args)]
pub struct Options {
    /// A TOML or T1 job. These options override its own
    #[arg(required_unless_present = "replay")]
    job: Option<PathBuf>,
    /// Search recorded results instead, with no device
    #[arg(long, value_name = "FILE", conflicts_with_all = ["device", "trials", "fresh", "timeout", "max_seconds"])]
    replay: Option<PathBuf>,
    /// Print the number of valid configurations, and stop
    #[arg(long, requires = "job", conflicts_with = "replay")]
    count: bool,
    /// Such as cuda:1 [default: the first that takes the kernel's language]
    #[arg(long)]
    device: Option<String>,
    /// An unknown name gets the list [default: gaussian_process; nsga2 for several objectives; random with no budget]
    #[arg(long, value_name = "NAME")]
    strategy: Option<String>,
    /// The most trials, over all runs and shards [default: every configuration]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    max_trials: Option<usize>,
    /// Start no trial after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    max_seconds: Option<Duration>,
    /// A trial that runs for longer has hung [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// For the strategy [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// An objective: seconds, energy, power or a metric. Several give a Pareto front
    #[arg(long, value_name = "NAME")]
    minimize: Vec<String>,
    /// The same, after those to minimize
    #[arg(long, value_name = "NAME")]
    maximize: Vec<String>,
    /// Another device's results, for the default strategy to start from; may be repeated
    #[arg(long, value_name = "FILE")]
    warm_start: Vec<PathBuf>,
    /// Search part I, from 0, of N [default: as Slurm or MPI says]
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Where each trial is kept as it ends [default: JOB.trials.jsonl beside the job]
    #[arg(long, value_name = "FILE")]
    trials: Option<PathBuf>,
    /// Do not resume from the trials that are kept
    #[arg(long)]
    fresh: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    outputs: Outputs,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    job::duration(text.parse().unwrap_or(f64::NAN))
}

pub fn run(options: &Options, out: &mut dyn Write) -> Outcome {
    options.outputs.check_distinct()?;
    for input in options
        .job
        .iter()
        .chain(&options.replay)
        .chain(&options.warm_start)
    {
        options.outputs.spare(input)?;
    }
    let job = options.job.as_deref().map(Job::read).transpose()?;
    let settings = options.settings(job.as_ref());
    let report = match (&options.replay, job.as_ref().zip(options.job.as_ref())) {
        (Some(path), _) => replay::run(path, job.as_ref(), options, settings)?,
        (None, Some((job, _))) if options.count => {
            return Ok(writeln!(out, "{}", job.space.size())?);
        }
        (None, Some((job, path))) => {
            let part = match options.shard {
                None => Part::from_environment(|| measure::earlier_parts(path, options))?,
                given => Part {
                    shard: given.filter(|shard| shard.count > 1),
                    array: None,
                },
            };
            let shard = part.shard;
            if shard.is_some() && options.outputs.paths().next().is_some() {
                return Err(
                    "a shard has only part of the results; give the output files to \
                            `wavelaunch merge`, or use `--shard 0/1` to search everything"
                        .into(),
                );
            }
            let report = measure::run(path, job, options, &settings, part)?;
            if report.trials.is_empty() && shard.is_some() {
                note!("this shard has nothing to try");
                return Ok(());
            }
            report
        }
        (None, None) => return Err("give a job, or --replay".into()),
    };
    summary::conclude(&report, &options.outputs, options.json, out)
}

impl Options {
    fn settings(&self, job: Option<&Job>) -> Settings {
        let own = job.map(|job| job.settings.clone()).unwrap_or_default();
        let least = self
            .minimize
            .iter()
            .map(|name| objective(name, Goal::Minimize));
        let most = self
            .maximize
            .iter()
            .map(|name| objective(name, Goal::Maximize));
        let objectives: Vec<Objective> = least.chain(most).collect();
        Settings {
            device: self.device.clone().or(own.device),
            strategy: self.strategy.clone().or(own.strategy),
            max_trials: self.max_trials.or(own.max_trials),
            max_time: self.max_seconds.or(own.max_time),
            timeout: self.timeout.or(own.timeout),
            seed: self.seed.or(own.seed),
            objectives: if objectives.is_empty() {
                own.objectives
            } else {
                objectives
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
