//! How a trial can fail.

use std::fmt;

use crate::Deviation;

/// Why a configuration has no time.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// The step at which it failed.
    pub kind: FailureKind,
    /// What the compiler, the driver or the check said.
    pub message: String,
    /// For a result that is wrong only by the default's, what it is instead.
    pub(crate) dissent: Option<Deviation>,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind, self.message)
    }
}

/// The sorts of [`Failure`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FailureKind {
    /// The compiler refused it.
    DidNotCompile,
    /// The device cannot run it: its group is too large, say.
    DidNotLaunch,
    /// Its output failed verification.
    WrongResult,
    /// It faulted, or took its process or the device down.
    Crashed,
    /// It did not end in time.
    Hung,
}

impl fmt::Display for FailureKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            FailureKind::DidNotCompile => "did not compile",
            FailureKind::DidNotLaunch => "did not launch",
            FailureKind::WrongResult => "wrong result",
            FailureKind::Crashed => "crashed",
            FailureKind::Hung => "hung",
        })
    }
}

/// A failure. It is no method, since users only read these.
pub fn failure(kind: FailureKind, message: impl ToString) -> Failure {
    let message = message.to_string();
    Failure {
        kind,
        message,
        dissent: None,
    }
}

/// The failure of a result that is not the default's.
pub fn dissent(deviation: Deviation, message: impl ToString) -> Failure {
    Failure {
        dissent: Some(deviation),
        ..failure(FailureKind::WrongResult, message)
    }
}

/// Why a trial ended early.
#[derive(Debug)]
pub enum Stop<E> {
    /// The configuration is at fault, and the search goes on.
    Failed(Failure),
    /// The search's time ran out while it ran, which is no fault of the configuration's.
    Late,
    /// The device is lost, or the search cannot go on for another reason.
    Fatal(E),
}

impl<E> Stop<E> {
    /// One configuration's failure.
    pub fn failed(kind: FailureKind, message: impl ToString) -> Self {
        Self::Failed(failure(kind, message))
    }
}

impl<E> From<E> for Stop<E> {
    fn from(error: E) -> Self {
        Self::Fatal(error)
    }
}
