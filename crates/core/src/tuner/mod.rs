//! The part of tuning that needs a device, and kernels in the vendors' languages.
//!
//! A [`Tuner`] makes a *subject* of a launch, whether of a `#[kernel]` or a [`Source`]. A runner
//! compiles and launches the subject's configurations, and `wavelaunch_tune` does the rest.

mod automatic;
mod closure;
mod elements;
mod energy;
mod entry;
mod kernel;
mod placement;
mod report;
mod runner;
mod scratch;
mod search;
pub(crate) mod source;
mod subject;
mod trial;
mod trust;
#[doc(hidden)]
pub mod untyped;
pub(crate) mod winners;
mod workspace;

pub use entry::{Tune, Tuner};
pub use report::Report;
pub use source::{Arguments, Source};
pub use trial::Trial;
pub use wavelaunch_search::{Config, Value};
pub use wavelaunch_tune::{Failure, FailureKind, Objective};

use wavelaunch_backend::lock;

use crate::Error;

/// What a search strategy of your own needs: see [`Tuner::strategy_with`].
pub mod strategy {
    pub use wavelaunch_search::{History, Parameter, Rng, Space, Strategy, Trial};
}

/// Why a trial on a device ended early.
type Stop = wavelaunch_tune::Stop<Error>;

fn search_error(error: wavelaunch_search::Error) -> Error {
    Error::invalid(error.to_string())
}
