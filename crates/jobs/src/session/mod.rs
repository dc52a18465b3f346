//! A search that a script sets up and steers, as the Python package does. It has the loop, the
//! strategies and the workers of a job's search, and Kernel Tuner's rules:
//!
//! - Only an answer, or the script's own check, rejects a configuration.
//! - Each trial has a fixed number of samples, and their mean is its time.
//! - Trials are kept in Kernel Tuner's cache. One that is there is used when the strategy asks for
//!   it, and is not run again.
//!
//! A [`Bench`] runs configurations, and a [`Search`] decides which. A search with no bench replays a
//! cache, or is given trials that were made on other machines.

mod bench;
mod keeper;
mod search;

use std::path::{Path, PathBuf};

use wavelaunch_search::{Parameter, Space, Value};
use wavelaunch_tune::Params;

pub use bench::{Bench, BenchOptions};
pub use keeper::{cache_outline, t4};
pub use search::{Search, SearchOptions};

use crate::files::{Limit, Text};
use crate::worker::Variant;
use crate::{Kernel, Result};

/// A configuration, as the position of each parameter's value in its list. So a script gets its own
/// values back, whatever their types.
pub type Positions = Vec<usize>;

/// The script's side of a [`Bench`]. An error from any method ends the search.
pub trait Script: Send + Sync {
    /// A name for the arguments that a configuration takes, and what else it has of its own.
    fn variant(&self, config: &Positions) -> Result<(String, Option<Variant>)>;

    /// The kernel of all the configurations that have this one's arguments.
    fn kernel(&self, config: &Positions) -> Result<Kernel>;

    /// The arguments that [`check`](Self::check) is to see, each with a file for it, unless there is no check.
    fn outputs(&self, config: &Positions) -> Result<Option<Vec<(usize, PathBuf)>>>;

    /// Whether those are right. The file of one that is as it started may not be `written`.
    fn check(&self, config: &Positions, written: &[bool]) -> Result<bool>;

    /// Something has happened that the script's observers may want to know of.
    fn notice(&self, event: Event<'_>) -> Result<()>;
}

/// The script's side of a [`Search`]. Its error ends the search.
pub trait Scorer: Send {
    /// Takes a trial as an entry of a cache, and gives that with all that the script adds to it.
    fn score(&self, config: &Positions, entry: &str, origin: Origin) -> Result<String>;
}

/// What a [`Script`] is told of.
#[derive(Clone, Copy)]
pub enum Event<'a> {
    /// The bench is waiting for a worker. This is the script's chance to end the search.
    Pulse,
    /// A configuration is about to be observed.
    Configuration(&'a Positions),
    /// This and the next three come for each run that is observed.
    BeforeStart,
    /// The run has been asked for.
    AfterStart,
    /// It has not yet ended.
    During,
    /// It has ended.
    AfterFinish,
    /// The configuration has been observed. It comes with what the worker measured.
    Observed(&'a Positions, &'a [(String, f64)]),
}

/// Where a trial comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// This search's bench.
    Bench,
    /// Another machine's.
    Elsewhere,
    /// The cache.
    Cache,
}

/// A source file's text, as a job would read it.
pub fn read_source(path: &Path) -> Result<String> {
    Ok(Text::read(path, Limit::Source)?.text)
}

fn positions(parameters: &[Parameter], params: &Params) -> Result<Positions> {
    let position =
        |(parameter, (_, value)): (&Parameter, &(String, Value))| parameter.position(value);
    let positions: Option<_> = parameters.iter().zip(params).map(position).collect();
    Ok(positions.ok_or("a configuration has a value that its parameter has not")?)
}

fn params(parameters: &[Parameter], positions: &Positions) -> Result<Params> {
    let param = |(index, parameter): (usize, &Parameter)| {
        let value = parameter.values().get(*positions.get(index)?)?;
        Some((parameter.name().to_owned(), value.clone()))
    };
    let params: Option<_> = parameters.iter().enumerate().map(param).collect();
    Ok(params.ok_or("a configuration has a value that its parameter has not")?)
}

/// A space's configuration.
pub fn positions_at(space: &Space, index: usize) -> Positions {
    let config = space.config(index);
    (0..space.parameters().len())
        .map(|parameter| config.position(parameter))
        .collect()
}
