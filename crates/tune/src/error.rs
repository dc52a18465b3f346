//! Why a search could not go on. The library and the command each give their own advice.

use crate::{Failure, Params};

/// What ended a search early.
#[derive(Debug)]
pub enum Error<E> {
    /// The runner or a hook gave an error, at this configuration.
    Stopped(Params, E),
    /// The default configuration, which was to be the reference, crashed or hung.
    DefaultFails(Params, Failure),
    /// None of the candidates for the default runs. It holds their number, and the first of them.
    NoDefault(usize, Params, Failure),
    /// A trial that an earlier run accepted fails against this run's reference.
    ReferenceChanged(Params, Failure),
    /// No configuration has the kernel, or takes the arguments, as this says.
    Mismatch(String),
    /// The data cannot tell a wrong configuration from a right one, for this reason.
    Blank(String),
    /// The search refused a result.
    Search(wavelaunch_search::Error),
}
