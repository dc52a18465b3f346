//! What a search needs of whatever runs its configurations.

use std::time::{Duration, Instant};

use crate::{Failure, FailureKind, Params, Passed, Readiness};

/// Runs the configurations of one kernel: on a device, on the host, or in a worker process.
pub trait Runner {
    /// What ends a search, such as a lost device.
    type Error;

    /// Compiles the first few of the configurations that come next, for at most `patience`, and says
    /// how each stands. The methods below wait for a configuration that is not ready.
    fn compile(
        &mut self,
        configs: &[Params],
        _patience: Duration,
    ) -> Result<Vec<Readiness>, Stop<Self::Error>> {
        Ok(vec![Readiness::Ready(0.0); configs.len()])
    }

    /// From now on, a call that is still under way then should give [`Stop::Late`], if it can be ended.
    fn end_by(&mut self, _deadline: Instant) {}

    /// How long one of them took to compile.
    fn compile_seconds(&self, _params: &Params) -> f64 {
        0.0
    }

    /// Runs a configuration once, which also warms it up, and checks its output.
    fn verify(&mut self, params: &Params) -> Result<Passed, Stop<Self::Error>>;

    /// See [`Verifier::probe`](crate::Verifier::probe).
    fn probe(&mut self, _params: &Params, _output: usize) -> Result<bool, Stop<Self::Error>> {
        Ok(false)
    }

    /// See [`Verifier::blank`](crate::Verifier::blank). `params` have passed, and been probed.
    fn blank(&mut self, _params: &Params) -> Result<Option<String>, Stop<Self::Error>> {
        Ok(None)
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
    /// The search's time ran out while it ran, which is no fault of the configuration's.
    Late,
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
