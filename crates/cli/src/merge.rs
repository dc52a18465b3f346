//! `wavelaunch merge`.

use std::io::Write;
use std::path::PathBuf;

use wavelaunch_jobs::formats::Outputs;
use wavelaunch_jobs::{Result, merge};

use crate::{outputs, summary};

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
    outputs: outputs::Files,
}

pub fn run(options: Options, out: &mut dyn Write) -> Result<()> {
    let outputs = Outputs::new(options.outputs.by_format())?;
    let report = merge(&options.shards, options.output.as_deref(), &outputs)?;
    summary::conclude(&report, &outputs, options.json, out)
}
