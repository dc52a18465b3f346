//! How the tuner's steps fail.

use wavelaunch_core::tuner::error;
use wavelaunch_core::{Error, ErrorKind};

use crate::{Failure, FailureKind};

pub(crate) fn invalid(message: impl Into<String>) -> Error {
    error(ErrorKind::Invalid, message)
}

pub(crate) fn search_error(error: wavelaunch_search::Error) -> Error {
    invalid(error.to_string())
}

/// Why one configuration cannot be made ready.
#[derive(Clone, Debug)]
pub(crate) struct Refusal {
    pub kind: FailureKind,
    pub error: Error,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let kind = FailureKind::DidNotLaunch;
        Self { kind, error }
    }
}

/// Why a trial ended early.
#[derive(Debug)]
pub enum Stop {
    /// The configuration is at fault, and the search goes on.
    Failed(Failure),
    /// The device is lost, or the search cannot go on for another reason.
    Fatal(Error),
}

impl Stop {
    /// One configuration's failure.
    pub fn failed(kind: FailureKind, message: impl ToString) -> Self {
        let message = message.to_string();
        Self::Failed(Failure { kind, message })
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Fatal(error)
    }
}
