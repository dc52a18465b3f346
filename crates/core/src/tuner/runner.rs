//! Runs one kernel's configurations on its device.

use std::collections::HashSet;
use std::ops::Range;
use std::thread::Scope;
use std::time::Duration;

use wavelaunch_tune::{
    Compiles, Criterion, Data, Execution, Inspect, Params, Passed, Readiness, Runner, Verifier,
};

use super::Stop;
use super::energy::Meter;
use super::subject::{Candidate, Refusal, Subject};
use super::workspace::{Loaded, Workspace};
use crate::{Error, Result};

/// Seconds for which a device is kept busy after it has been idle, before it is timed.
const WARM_UP: f64 = 0.01;

/// Runs a subject's configurations on scratch copies of what it writes.
pub(super) struct DeviceRunner<'scope, 'a> {
    workspace: Workspace,
    verifier: Verifier<'a>,
    compiles: Compiles<'scope, 'a, Result<Box<dyn Candidate + 'a>, Refusal>>,
    meter: Option<Meter>,
    /// The configurations that have shown which arrays they change.
    seen: HashSet<Params>,
    /// The number of compiles when the device was last warmed up. It has been idle if there are more.
    warmed_at: usize,
}

impl<'scope, 'a> DeviceRunner<'scope, 'a> {
    /// Takes a criterion for each of the subject's arrays. With `energy`, power is measured.
    pub fn new(
        scope: &'scope Scope<'scope, 'a>,
        subject: &'a dyn Subject,
        criteria: Vec<Criterion<'a>>,
        energy: bool,
    ) -> Result<Self> {
        let arrays = subject.arrays();
        let meter = energy.then(|| Meter::of(arrays.device)).transpose()?;
        let (workspace, verifier) = Workspace::new(&arrays, criteria)?;
        Ok(Self {
            workspace,
            verifier,
            compiles: Compiles::new(scope, |params| subject.build(params)),
            meter,
            seen: HashSet::new(),
            warmed_at: 0,
        })
    }

    fn load(&mut self, params: &Params) -> Result<(Loaded<'_>, &mut Verifier<'a>), Stop> {
        let candidate = self.compiles.get(params).as_deref();
        let candidate = candidate.map_err(|Refusal { kind, error }| {
            let text = error.to_string();
            let log = text.strip_prefix("it does not compile:\n");
            Stop::failed(*kind, log.unwrap_or(&text))
        })?;
        Ok((self.workspace.load(candidate), &mut self.verifier))
    }

    /// An array that no configuration has changed is not restored between launches. So one that was
    /// verified in another process must first show what it changes.
    fn load_for_timing(&mut self, params: &Params) -> Result<Loaded<'_>, Stop> {
        let is_new = self.seen.insert(params.clone());
        let mut loaded = self.load(params)?.0;
        if is_new {
            loaded.run()?;
        }
        Ok(loaded)
    }
}

impl Runner for DeviceRunner<'_, '_> {
    type Error = Error;

    fn compile(&mut self, configs: &[Params], patience: Duration) -> Result<Vec<Readiness>, Stop> {
        Ok(self.compiles.advance(configs, patience))
    }

    fn compile_seconds(&self, params: &Params) -> f64 {
        self.compiles.seconds(params)
    }

    fn verify(&mut self, params: &Params) -> Result<Passed, Stop> {
        self.seen.insert(params.clone());
        let (mut loaded, verifier) = self.load(params)?;
        verifier.verify(&mut loaded)
    }

    fn probe(&mut self, params: &Params, output: usize) -> Result<bool, Stop> {
        let (mut loaded, verifier) = self.load(params)?;
        Ok(verifier.probe(&mut loaded, output)?)
    }

    fn blank(&mut self, params: &Params) -> Result<Option<String>, Stop> {
        let (loaded, verifier) = self.load(params)?;
        Ok(verifier.blank(&loaded)?)
    }

    fn sample(&mut self, params: &Params, runs: usize) -> Result<Vec<f64>, Stop> {
        self.compiles.get(params);
        let compiles = self.compiles.count();
        let is_warm = std::mem::replace(&mut self.warmed_at, compiles) == compiles;
        let mut loaded = self.load_for_timing(params)?;
        if !is_warm {
            let once = loaded.time(1)?[0];
            loaded.time(((WARM_UP / once) as usize).min(64))?;
        }
        loaded.time(runs)
    }

    fn power(&mut self, params: &Params, seconds: f64) -> Result<Option<f64>, Stop> {
        let meter = self.meter;
        let watts = |meter: Meter| meter.watts(Duration::ZERO, || self.keep_busy(params, seconds));
        meter.map(watts).transpose()
    }
}

impl Inspect for DeviceRunner<'_, '_> {
    fn keep_busy(&mut self, params: &Params, seconds: f64) -> Result<(), Stop> {
        let mut loaded = self.load_for_timing(params)?;
        // Enough that the device is seldom idle while the host waits for it.
        for _ in 0..((0.02 / seconds) as usize).clamp(1, 2000) {
            loaded.restore_inputs()?;
            loaded.launch()?;
        }
        loaded.finish()
    }

    fn registers(&mut self, params: &Params) -> Result<Option<u32>, Stop> {
        Ok(self.load(params)?.0.registers())
    }

    fn read(
        &mut self,
        params: &Params,
        argument: usize,
        bytes: Range<usize>,
    ) -> Result<Option<Data>, Stop> {
        let (loaded, verifier) = self.load(params)?;
        Ok(verifier.read(&loaded, argument, bytes)?)
    }
}
