//! `wavelaunch tune`.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use wavelaunch_jobs::formats::Outputs;
use wavelaunch_jobs::{Job, Result, Settings, Shard, duration, tune};
use wavelaunch_search::Goal;
use wavelaunch_tune::{Objective, objective};

use crate::{outputs, summary, terminal};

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
    /// An unknown name gets the list [default: gaussian_process; nsga2 for several objectives; brute_force with no budget]
    #[arg(long, value_name = "NAME")]
    strategy: Option<String>,
    /// The most trials, over all runs and shards [default: every configuration]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    max_trials: Option<usize>,
    /// End the search after this long, once it has made a trial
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
    /// Time every configuration, whatever its results
    #[arg(long, conflicts_with = "replay")]
    no_verify: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    outputs: outputs::Files,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    duration(text.parse().unwrap_or(f64::NAN))
}

/// What `--minimize` and `--maximize` name.
pub fn objectives(minimize: &[String], maximize: &[String]) -> Vec<Objective> {
    let least = minimize.iter().map(|name| objective(name, Goal::Minimize));
    let most = maximize.iter().map(|name| objective(name, Goal::Maximize));
    least.chain(most).collect()
}

pub fn run(options: Options, out: &mut dyn Write) -> Result<()> {
    let outputs = Outputs::new(options.outputs.by_format())?;
    let inputs = options.job.iter().chain(&options.replay);
    for input in inputs.chain(&options.warm_start) {
        outputs.spare(input)?;
    }
    let job = options.job.as_deref().map(Job::read).transpose()?;
    let search = tune::Options {
        settings: Settings {
            device: options.device,
            strategy: options.strategy,
            max_trials: options.max_trials,
            max_time: options.max_seconds,
            timeout: options.timeout,
            seed: options.seed,
            objectives: objectives(&options.minimize, &options.maximize),
        },
        warm_start: options.warm_start,
        shard: options.shard,
        trials: options.trials,
        fresh: options.fresh,
        no_verify: options.no_verify,
        outputs,
    };
    let report = match (options.replay, job) {
        (Some(path), job) => Some(tune::replay(&path, job.as_ref(), &search)?),
        (None, Some(job)) if options.count => return Ok(writeln!(out, "{}", job.space.size())?),
        (None, Some(job)) => terminal::with_bar(|show| tune::measure(&job, &search, show))?,
        (None, None) => return Err("give a job, or --replay".into()),
    };
    match report {
        Some(report) => summary::conclude(&report, &search.outputs, options.json, out)?,
        None => terminal::note("this shard has nothing to try"),
    }
    Ok(())
}
