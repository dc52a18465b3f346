//! `wavelaunch report`.

use std::io::Write;
use std::path::PathBuf;

use wavelaunch_jobs::Result;
use wavelaunch_jobs::formats::{Format, Outputs};

use crate::outputs;
use crate::tune::objectives;

#[derive(clap::Args)]
pub struct Options {
    /// Trials that `tune` kept, a report's JSON, a Kernel Tuner cache, or T4 or KTT results; several for --header or --save
    #[arg(required = true)]
    results: Vec<PathBuf>,
    /// The same as --html [default: the input's name with .html, in this folder]
    #[arg(short, long, value_name = "FILE", conflicts_with = "html")]
    output: Option<PathBuf>,
    /// Rank by this, in place of the file's own objectives: seconds, energy, power or a metric
    #[arg(long, value_name = "NAME")]
    minimize: Vec<String>,
    /// The same, after those to minimize
    #[arg(long, value_name = "NAME")]
    maximize: Vec<String>,
    #[command(flatten)]
    outputs: outputs::Files,
}

pub fn run(options: Options, out: &mut dyn Write) -> Result<()> {
    let mut files = options.outputs.by_format();
    files.extend(options.output.map(|path| (Format::Html, path)));
    if files.is_empty() {
        let mut name = PathBuf::from(options.results[0].file_name().unwrap_or_default());
        if name.extension().is_some_and(|ending| ending == "gz") {
            name.set_extension("");
        }
        files.insert(Format::Html, name.with_extension("html"));
    }
    let outputs = Outputs::new(files)?;
    let objectives = objectives(&options.minimize, &options.maximize);
    outputs.convert(&options.results, &objectives)?;
    for path in outputs.paths() {
        writeln!(out, "wrote {}", path.display())?;
    }
    Ok(())
}
