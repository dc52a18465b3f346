//! What a search needs of whatever runs its configurations.

use wavelaunch_search::Value;

use crate::{Failure, FailureKind};

/// A configuration: each parameter's name and value.
pub type Params = Vec<(String, Value)>;

/// Such as `block_size_x=128, tile=4`.
pub fn listed(params: &Params) -> String {
    let params = params.iter().map(|(name, value)| format!("{name}={value}"));
    params.collect::<Vec<_>>().join(", ")
}

/// Something whose configurations can be timed.
pub trait Runner {
    /// What ends a search, such as a lost device.
    type Error;

    /// Gets configurations ready ahead of their trials.
    fn compile(&mut self, _configs: &[Params]) {}

    /// How long that took for one of them.
    fn compile_seconds(&self, _params: &Params) -> f64 {
        0.0
    }

    /// Runs a configuration once, which also warms it up, and checks its output.
    fn verify(&mut self, params: &Params) -> Result<(), Stop<Self::Error>>;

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
        let message = message.to_string();
        Self::Failed(Failure { kind, message })
    }
}

impl<E> From<E> for Stop<E> {
    fn from(error: E) -> Self {
        Self::Fatal(error)
    }
}

/// A runner's fatal error, and the configuration that it was running.
#[derive(Debug)]
pub struct Halt<E>(pub Params, pub E);
