//! The `wavelaunch` command. Each subcommand has a module, which parses its options, calls
//! `wavelaunch_jobs` or the library, and prints.
//!
//! This is a library for the Python package, and so that a fuzz target can reach its tables.
//! It has no stable interface.

#![doc(hidden)]

mod cache;
mod devices;
mod merge;
mod outputs;
mod report;
mod summary;
mod terminal;
mod tune;

use std::ffi::OsString;
use std::io::{self, Write};

use clap::{Parser, Subcommand};
use wavelaunch_jobs::{clocks, worker};

pub use summary::conclude;

/// Tools for Wavelaunch, which runs Rust kernels on CUDA, HIP, OpenCL, wgpu and the CPU
#[derive(Parser)]
#[command(name = "wavelaunch", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// List each device and its limits, and say why any backend is unavailable
    Devices(devices::Options),
    /// List or clear the disk cache of compiled code and settled launches
    Cache(cache::Options),
    /// Find the best parameters of a CUDA, HIP, OpenCL, WGSL, C or Fortran kernel
    Tune(Box<tune::Options>),
    /// Join the results of a search's shards
    Merge(merge::Options),
    /// Write results as a web page, or in other tools' formats
    Report(report::Options),
    #[command(hide = true)]
    Worker,
    #[command(hide = true)]
    GuardClocks {
        #[arg(long)]
        detached: bool,
    },
}

/// Does what a command line says, whose first word is the program. Gives whether it succeeded.
pub fn run(words: impl IntoIterator<Item = OsString>) -> bool {
    terminal::show_log();
    let out = &mut io::stdout();
    let outcome = match Arguments::parse_from(words).command {
        Command::Devices(options) => devices::run(&options, out),
        Command::Cache(options) => cache::run(&options, out),
        Command::Tune(options) => tune::run(*options, out),
        Command::Merge(options) => merge::run(options, out),
        Command::Report(options) => report::run(options, out),
        Command::Worker => worker::serve(out),
        Command::GuardClocks { detached } => clocks::guard::serve(detached, out),
    };
    match outcome.and_then(|()| Ok(out.flush()?)) {
        Err(error) if !is_broken_pipe(&*error) => {
            terminal::note(format_args!("error: {error}"));
            false
        }
        _ => true,
    }
}

/// Whether the reader has all that it wants, as `head` soon does.
fn is_broken_pipe(error: &(dyn std::error::Error + 'static)) -> bool {
    let error = error.downcast_ref::<io::Error>();
    error.is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
