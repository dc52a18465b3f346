//! What a search needs of whatever runs its configurations.

use std::time::{Duration, Instant};

use crate::{Params, Passed, Readiness, Stop};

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
