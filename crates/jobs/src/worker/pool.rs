//! The [`Runner`] of a whole search. A worker holds one set of arguments, so where a parameter picks
//! their precision there is a worker for each. Each configuration also gets the clocks that it names.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use wavelaunch_tune::{Params, Passed, Readiness, Runner};

use super::client::{Pulse, Stop};
use super::supervisor::Supervisor;
use super::{Place, Setup, Target};
use crate::clocks::Clocks;
use crate::job::Kernel;
use crate::{Error, Result};

/// Past this many workers, the one that was used longest ago ends, to free its device's memory.
const MOST_WORKERS: usize = 4;
/// Past this many, [`Resolved`] configurations are let go, since each may hold a whole source.
const MOST_RESOLVED: usize = 4096;

/// A configuration as a worker is to have it.
#[derive(Clone)]
pub(crate) struct Resolved {
    /// Names its set of arguments.
    pub set: String,
    pub params: Params,
}

/// Where a search's kernels come from.
pub(crate) trait Kernels: Send + Sync {
    fn resolve(&self, params: &Params) -> Result<Resolved>;

    /// The kernel of all the configurations that have this one's set of arguments.
    fn kernel(&self, params: &Params) -> Result<Kernel>;
}

impl Kernels for Kernel {
    fn resolve(&self, params: &Params) -> Result<Resolved> {
        Ok(Resolved {
            set: format!("{:?}", self.precisions(params)?),
            params: params.clone(),
        })
    }

    fn kernel(&self, params: &Params) -> Result<Kernel> {
        self.with_precisions(params)
    }
}

pub(crate) struct Pool {
    kernels: Arc<dyn Kernels>,
    place: Place,
    pub pulse: Option<Pulse>,
    resolved: HashMap<Params, Resolved>,
    /// By their sets of arguments. The last was used last.
    supervisors: Vec<(String, Supervisor)>,
    deadline: Option<Instant>,
    clocks: Option<Clocks>,
}

impl Pool {
    /// Starts the worker of the `first` configuration, and gives what that has opened.
    pub fn open(
        kernels: Arc<dyn Kernels>,
        place: Place,
        pulse: Option<Pulse>,
        first: &Params,
    ) -> Result<(Pool, Target)> {
        let mut pool = Pool {
            kernels,
            place,
            pulse,
            resolved: HashMap::new(),
            supervisors: Vec::new(),
            deadline: None,
            clocks: None,
        };
        let target = pool.supervisor(first)?.0.start()?;
        let sensing = &pool.place.sensing;
        if let Some(gpu) = target.gpu.filter(|_| sensing.sets_clocks) {
            pool.clocks = Some(Clocks::new(gpu, sensing.locks_clocks));
        }
        Ok((pool, target))
    }

    fn resolve(&mut self, params: &Params) -> Result<Resolved> {
        if let Some(known) = self.resolved.get(params) {
            return Ok(known.clone());
        }
        if self.resolved.len() >= MOST_RESOLVED {
            self.resolved.clear();
        }
        let resolved = self.kernels.resolve(params)?;
        self.resolved.insert(params.clone(), resolved.clone());
        Ok(resolved)
    }

    /// A configuration's supervisor, and the configuration as that is to be given it.
    fn supervisor(&mut self, params: &Params) -> Result<(&mut Supervisor, Params)> {
        let Resolved { set, params: own } = self.resolve(params)?;
        let entry = match self.supervisors.iter().position(|entry| entry.0 == set) {
            Some(index) => self.supervisors.remove(index),
            None => {
                let setup = Setup {
                    kernel: self.kernels.kernel(params)?,
                    device: self.place.device.clone(),
                    platform: self.place.platform,
                    sensing: self.place.sensing.clone(),
                    fragile: Vec::new(),
                    scratch: self.place.scratch.clone(),
                };
                let mut supervisor = Supervisor::new(setup, self.place.clone());
                supervisor.pulse.clone_from(&self.pulse);
                // The device may have room for its arguments only without the others'. It is tried
                // again when it is used.
                if !self.supervisors.is_empty() && supervisor.start().is_err() {
                    (self.supervisors.iter_mut()).for_each(|(_, other)| other.dismiss());
                }
                (set, supervisor)
            }
        };
        if let Some((_, idle)) = self.supervisors.iter_mut().rev().nth(MOST_WORKERS - 1) {
            idle.dismiss();
        }
        let (_, supervisor) = self.supervisors.push_mut(entry);
        supervisor.pulse.clone_from(&self.pulse);
        self.deadline
            .inspect(|&deadline| supervisor.end_by(deadline));
        Ok((supervisor, own))
    }

    /// Likewise, with the GPU as the configuration wants it.
    fn ready(&mut self, params: &Params) -> Result<(&mut Supervisor, Params)> {
        if let Some(clocks) = &mut self.clocks {
            clocks.set(params)?;
        }
        self.supervisor(params)
    }

    /// See [`Supervisor::save`].
    pub fn save(
        &mut self,
        params: &Params,
        files: &[(usize, PathBuf)],
    ) -> Result<(Passed, Vec<bool>), Stop> {
        let (supervisor, params) = self.ready(params)?;
        supervisor.save(&params, files)
    }
}

impl Runner for Pool {
    type Error = Error;

    /// Only those that have the first one's arguments take a turn.
    fn compile(&mut self, configs: &[Params], patience: Duration) -> Result<Vec<Readiness>, Stop> {
        let resolved = configs.iter().map(|params| self.resolve(params));
        let resolved = resolved.collect::<Result<Vec<_>>>()?;
        let Some(first) = resolved.first() else {
            return Ok(Vec::new());
        };
        let alike = resolved.iter().filter(|it| it.set == first.set);
        let alike: Vec<Params> = alike.map(|it| it.params.clone()).collect();
        let supervisor = self.supervisor(&configs[0])?.0;
        let mut states = supervisor.compile(&alike, patience)?.into_iter();
        let state = |it: &Resolved| (it.set == first.set).then(|| states.next()).flatten();
        Ok((resolved.iter().map(state))
            .map(|state| state.unwrap_or(Readiness::Waiting))
            .collect())
    }

    fn end_by(&mut self, deadline: Instant) {
        self.deadline = Some(deadline);
    }

    fn compile_seconds(&self, params: &Params) -> f64 {
        let last = self.resolved.get(params).zip(self.supervisors.last());
        last.map_or(0.0, |(own, (_, supervisor))| {
            supervisor.compile_seconds(&own.params)
        })
    }

    fn verify(&mut self, params: &Params) -> Result<Passed, Stop> {
        let (supervisor, params) = self.ready(params)?;
        supervisor.verify(&params)
    }

    fn probe(&mut self, params: &Params, output: usize) -> Result<bool, Stop> {
        let (supervisor, params) = self.ready(params)?;
        supervisor.probe(&params, output)
    }

    fn blank(&mut self, params: &Params) -> Result<Option<String>, Stop> {
        let (supervisor, params) = self.ready(params)?;
        supervisor.blank(&params)
    }

    fn sample(&mut self, params: &Params, runs: usize) -> Result<Vec<f64>, Stop> {
        let (supervisor, params) = self.ready(params)?;
        supervisor.sample(&params, runs)
    }

    fn power(&mut self, params: &Params, seconds: f64) -> Result<Option<f64>, Stop> {
        let (supervisor, params) = self.ready(params)?;
        supervisor.power(&params, seconds)
    }

    fn observe(&mut self, params: &Params, seconds: f64) -> Result<Vec<(String, f64)>, Stop> {
        let (supervisor, params) = self.ready(params)?;
        supervisor.observe(&params, seconds)
    }
}
