//! The options that name output files, which several subcommands share.

use std::collections::BTreeMap;
use std::path::PathBuf;

use wavelaunch_jobs::formats::Format;

/// The files that results can be written to.
#[derive(clap::Args)]
#[command(next_help_heading = "Output files")]
pub struct Files {
    /// The winner, for `Device::load_tuning`
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// One self-contained web page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// A row for each trial
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Kernel Tuner's cache format
    #[arg(long, value_name = "FILE")]
    cache: Option<PathBuf>,
    /// The T4 results format
    #[arg(long, value_name = "FILE")]
    t4: Option<PathBuf>,
    /// A C header that defines the winner's parameters
    #[arg(long, value_name = "FILE")]
    header: Option<PathBuf>,
}

impl Files {
    pub fn by_format(self) -> BTreeMap<Format, PathBuf> {
        let all = [
            (Format::Tuning, self.save),
            (Format::Html, self.html),
            (Format::Csv, self.csv),
            (Format::Cache, self.cache),
            (Format::T4, self.t4),
            (Format::Header, self.header),
        ];
        let named = all.into_iter();
        named
            .filter_map(|(format, path)| Some((format, path?)))
            .collect()
    }
}
