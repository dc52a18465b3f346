//! `wavelaunch merge`.

use std::collections::HashSet;
use std::io::Write;
use std::path::PathBuf;

use crate::files::about;
use crate::formats::journal::{self, Journal};
use crate::formats::{self, Outputs};
use crate::{Outcome, Result, summary};

#[derive(clap::Args)]
pub struct Options {
    /// The files of trials that the shards kept
    #[arg(required = true)]
    shards: Vec<PathBuf>,
    /// Keep all their trials in this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    outputs: Outputs,
}

pub fn run(options: &Options, out: &mut dyn Write) -> Outcome {
    options.outputs.check_distinct()?;
    let read = |path: &PathBuf| {
        options
            .outputs
            .spare(path)
            .and_then(|()| journal::read(path))
    };
    let parts: Vec<_> = options.shards.iter().map(read).collect::<Result<_>>()?;
    let mut merged = parts[0].clone();
    for (path, part) in options.shards.iter().zip(&parts) {
        let (ours, theirs) = (&merged.report, &part.report);
        let difference = if theirs.device != ours.device {
            format!("is from {:?}, not {:?}", theirs.device, ours.device)
        } else if part.job != merged.job {
            "has another kernel, other arguments or another driver".to_owned()
        } else if theirs.objectives != ours.objectives {
            "has other objectives".to_owned()
        } else if part.metrics != merged.metrics {
            "defines other metrics; resume each shard with the same job, which works them out again"
                .to_owned()
        } else {
            continue;
        };
        let first = options.shards[0].display();
        return Err(about(path)(format!(
            "it cannot be merged with {first}, since it {difference}"
        )));
    }
    let shards: HashSet<_> = parts.iter().filter_map(|part| part.shard).collect();
    if let Some(count) = shards.iter().map(|shard| shard.count).max()
        && shards.len() < count
    {
        note!("warning: these are only {} of {count} shards", shards.len());
    }
    (merged.shard, merged.slurm_array) = (None, None);
    for part in &parts {
        merged.timeout = merged.timeout.min(part.timeout);
        merged.report.restrict(&part.report.require);
    }
    merged.report.trials = journal::latest(parts.into_iter().flat_map(|part| part.report.trials));
    // Each shard timed its finalists against its own alone.
    for trial in &mut merged.report.trials {
        trial.retimed = false;
    }
    formats::complete_values(&mut merged.report);
    if let Some(path) = &options.output {
        let (journal, earlier) = Journal::open(path, "--output")?;
        options.outputs.spare(path)?;
        let kept: HashSet<_> = merged.report.trials.iter().map(|t| &t.params).collect();
        let drops_some = earlier.is_some_and(|earlier| {
            let mut trials = earlier.report.trials.iter();
            trials.any(|trial| earlier.job != merged.job || !kept.contains(&trial.params))
        });
        journal.restart(&merged, drops_some)?;
    }
    summary::conclude(&merged.report, &options.outputs, options.json, out)
}
