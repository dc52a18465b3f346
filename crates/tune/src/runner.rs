//! What a search needs of whatever runs its configurations.

use std::ops::Range;
use std::time::{Duration, Instant};

use crate::{Data, Params, Passed, Readiness, Stop};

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

    /// What else is measured of a configuration that takes `seconds`, by name.
    fn observe(
        &mut self,
        _params: &Params,
        _seconds: f64,
    ) -> Result<Vec<(String, f64)>, Stop<Self::Error>> {
        Ok(Vec::new())
    }
}

/// A runner whose code and arrays are in this process, to be looked at.
pub trait Inspect: Runner {
    /// The registers that each of a configuration's items has, where the driver tells.
    fn registers(&mut self, params: &Params) -> Result<Option<u32>, Stop<Self::Error>>;

    /// Runs a configuration that takes `seconds` for a moment, so that its device can be read under load.
    fn keep_busy(&mut self, params: &Params, seconds: f64) -> Result<(), Stop<Self::Error>>;

    /// See [`Verifier::read`](crate::Verifier::read). `params` were the last to be verified.
    fn read(
        &mut self,
        params: &Params,
        argument: usize,
        bytes: Range<usize>,
    ) -> Result<Option<Data>, Stop<Self::Error>>;
}
