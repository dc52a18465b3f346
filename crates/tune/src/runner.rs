//! What a search needs of whatever runs its configurations.

use crate::{Failure, FailureKind, Params};

/// Runs the configurations of one kernel: on a device, on the host, or in a worker process.
pub trait Runner {
    /// What ends a search, such as a lost device.
    type Error;

    /// Names the configurations that come next, in order, so that they can be compiled together.
    fn compile(&mut self, _configs: &[Params]) {}

    /// How long one of them took to compile.
    fn compile_seconds(&self, _params: &Params) -> f64 {
        0.0
    }

    /// Runs a configuration once, which also warms it up, and checks its output.
    fn verify(&mut self, params: &Params) -> Result<(), Stop<Self::Error>>;

    /// Follows each `verify` that passes: see [`Verifier::clear_results`](crate::Verifier::clear_results).
    fn clear_results(&mut self, _params: &Params) -> Result<(), Stop<Self::Error>> {
        Ok(())
    }

    /// The seconds of each of `runs` runs.
    fn sample(&mut self, params: &Params, runs: usize) -> Result<Vec<f64>, Stop<Self::Error>>;

    /// The mean watts while it runs again and again, if power is measured.
    fn power(&mut self, _params: &Params, _seconds: f64) -> Result<Option<f64>, Stop<Self::Error>> {
        Ok(None)
    }
}

/// Why a trial ended early.
#[derive(Debug)]
pub enum Stop<E> {
    /// The configuration is at fault, and the search goes on.
    Failed(Failure),
    /// The device is lost, or the search cannot go on for another reason.
    Fatal(E),
}

impl<E> Stop<E> {
    /// One configuration's failure.
    pub fn failed(kind: FailureKind, message: impl ToString) -> Self {
        Self::Failed(crate::failure(kind, message))
    }
}

impl<E> From<E> for Stop<E> {
    fn from(error: E) -> Self {
        Self::Fatal(error)
    }
}
