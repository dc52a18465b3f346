//! The command's [`Runner`]. It passes each call to a worker process, replaces a worker that is
//! lost, and brings the new one up to date.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{iter, thread};

use serde::de::DeserializeOwned;
use wavelaunch_tune::{FailureKind, Params, Runner, listed};

use super::client::{Stop, Worker};
use super::{ParamsJson, Request, Setup, Target};
use crate::files::about;
use crate::{Error, Result};

/// The least time allowed for loading the data, or for compiling a batch.
const PATIENCE: Duration = Duration::from_secs(600);

/// Compiled code stays loaded, so a worker is replaced after this many trials.
const TRIALS_A_WORKER: usize = 2000;

/// The bytes that must be free for a compiler's failure to be believed.
const ROOM: usize = 1 << 20;

/// Configurations that are compiled together, for each core. With more, trials would reach the
/// journal late, and a deadline would be overshot.
const COMPILED_A_CORE: usize = 4;

pub(crate) struct Supervisor {
    setup: Setup,
    folder: PathBuf,
    timeout: Duration,
    worker: Option<Worker>,
    /// What the worker has compiled, and the seconds that each took.
    compiled: HashMap<Params, f64>,
    /// The configurations that the search said come next.
    queue: Vec<Params>,
    /// What is left of the timeout of the trial under way. Outside one, each request has all of it.
    time_left: Option<Duration>,
    /// The first configuration to pass. Each new worker runs it first, for the reference and to clear
    /// the outputs, so that the trial after a crash is verified as strictly as any other.
    reference: Option<Params>,
    /// Whether the kernel has borne the zeros that clearing puts in its outputs.
    bears_zeros: bool,
}

impl Supervisor {
    pub fn new(setup: Setup, folder: &Path, timeout: Duration) -> Supervisor {
        Supervisor {
            setup,
            folder: folder.to_owned(),
            timeout,
            worker: None,
            compiled: HashMap::new(),
            queue: Vec::new(),
            time_left: None,
            reference: None,
            bears_zeros: true,
        }
    }

    fn worker(&mut self) -> Result<&mut Worker> {
        match self.worker {
            Some(ref mut worker) => Ok(worker),
            None => {
                self.start()?;
                // The reference or the clearing may have cost that worker, but is then not tried again.
                self.worker()
            }
        }
    }

    /// Starts a worker, and gives what it has opened.
    pub fn start(&mut self) -> Result<Target> {
        let patience = self.timeout.max(PATIENCE);
        let worker = Worker::spawn(&self.folder, self.timeout)?;
        let target = match self.worker.insert(worker).ask(&self.setup, patience) {
            Ok(target) => target,
            Err(Stop::Fatal(error)) => return Err(error),
            Err(Stop::Failed(failure)) => return Err(failure.message.into()),
        };
        let Some(params) = self.reference.clone() else {
            return Ok(target);
        };
        let verified = self.ask(&Request::Verify(ParamsJson(params.clone())), patience);
        match verified.and_then(|()| self.clear_results(&params)) {
            Ok(()) => {}
            Err(Stop::Fatal(error)) => return Err(error),
            Err(Stop::Failed(failure)) if self.setup.kernel.needs_reference() => {
                let name = listed(&params);
                return Err(format!(
                    "the reference configuration no longer runs: {name}: {failure}"
                )
                .into());
            }
            // Every output has an answer, so the next to pass can take its place.
            Err(Stop::Failed(_)) => self.reference = None,
        }
        Ok(target)
    }

    fn dismiss(&mut self) {
        self.worker = None;
        self.compiled.clear();
    }

    /// Makes a request, and lets the worker go if that may have spoilt it. A fault can leave a device
    /// unusable in a process that is still alive.
    fn ask<T: DeserializeOwned>(&mut self, request: &Request, limit: Duration) -> Result<T, Stop> {
        let outcome = self.worker()?.ask(request, limit);
        if let Err(Stop::Failed(failure)) = &outcome
            && matches!(failure.kind, FailureKind::Crashed | FailureKind::Hung)
        {
            self.dismiss();
        }
        outcome
    }

    /// One step of a trial: compiles the configuration if need be, and makes a request about it.
    fn step<T: DeserializeOwned>(
        &mut self,
        params: &Params,
        request: impl FnOnce(ParamsJson) -> Request,
    ) -> Result<T, Stop> {
        let outcome = self.prepare(params).and_then(|()| {
            let (began, limit) = (Instant::now(), self.time_left.unwrap_or(self.timeout));
            let outcome = self.ask(&request(ParamsJson(params.clone())), limit);
            self.time_left = (self.time_left).map(|left| left.saturating_sub(began.elapsed()));
            outcome
        });
        if let Err(Stop::Failed(failure)) = &outcome
            && matches!(
                failure.kind,
                FailureKind::DidNotCompile | FailureKind::Crashed
            )
        {
            self.check_room(&failure.message)?;
        }
        outcome
    }

    /// Has the worker compile a configuration that it lacks, and with it some that come after.
    fn prepare(&mut self, params: &Params) -> Result<(), Stop> {
        if self.compiled.contains_key(params) {
            return Ok(());
        }
        if self.compiled.len() > TRIALS_A_WORKER {
            self.dismiss();
        }
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let later = self.queue.iter().skip_while(|other| *other != params);
        let batch = iter::once(params).chain(later.take(COMPILED_A_CORE * cores).skip(1));
        let batch: Vec<Params> = batch.cloned().collect();
        // If the batch takes the compiler down, this one alone shows whether it is to blame.
        match self.compile_now(&batch) {
            Err(Stop::Failed(_)) if batch.len() > 1 => self.compile_now(&batch[..1]),
            outcome => outcome,
        }
    }

    /// It fails only if the worker is lost. What the compiler refuses shows when it is run.
    fn compile_now(&mut self, batch: &[Params]) -> Result<(), Stop> {
        let request = Request::Compile(batch.iter().cloned().map(ParamsJson).collect());
        match self.ask::<Vec<f64>>(&request, self.timeout.max(PATIENCE)) {
            Ok(seconds) => self.compiled.extend(batch.iter().cloned().zip(seconds)),
            Err(Stop::Failed(lost)) => {
                return Err(Stop::failed(FailureKind::DidNotCompile, lost.message));
            }
            Err(fatal) => return Err(fatal),
        }
        Ok(())
    }

    /// A full disk fails compilers, and must not be recorded for good as a configuration's fault.
    fn check_room(&self, message: &str) -> Result<()> {
        const SIGNS: [&str; 4] = [
            "No space left on device",
            "Disk quota exceeded",
            "File too large",
            "File size limit exceeded",
        ];
        let scratch = &self.setup.scratch;
        let probe = || tempfile::tempfile_in(scratch)?.write_all(&vec![0; ROOM]);
        let cause = match SIGNS.into_iter().find(|sign| message.contains(sign)) {
            Some(sign) => sign.to_owned(),
            None => match probe() {
                Ok(()) => return Ok(()),
                Err(error) => error.to_string(),
            },
        };
        Err(about(scratch)(format!(
            "there is no room to compile ({cause}); make some or set TMPDIR, and the same command goes on from here"
        )))
    }
}

impl Runner for Supervisor {
    type Error = Error;

    fn compile(&mut self, configs: &[Params]) {
        (self.queue, self.time_left) = (configs.to_vec(), None);
    }

    fn compile_seconds(&self, params: &Params) -> f64 {
        self.compiled.get(params).copied().unwrap_or(0.0)
    }

    fn verify(&mut self, params: &Params) -> Result<(), Stop> {
        self.time_left = Some(self.timeout);
        self.step::<()>(params, Request::Verify)?;
        self.reference.get_or_insert_with(|| params.clone());
        Ok(())
    }

    /// A job need not say which arrays are inputs, so the zeros may be ones that its kernel cannot
    /// bear, such as divisors. No configuration is to blame for that.
    fn clear_results(&mut self, params: &Params) -> Result<(), Stop> {
        if !self.bears_zeros || self.reference.as_ref() != Some(params) {
            return Ok(());
        }
        let request = Request::ClearResults(ParamsJson(params.clone()));
        match self.ask(&request, self.timeout) {
            Err(Stop::Failed(failure)) => {
                self.bears_zeros = false;
                log::warn!(
                    "the kernel {} with zeros in an array that it leaves as it was, so a missing \
                     write may go unseen; mark its inputs `read_only`",
                    failure.kind
                );
                Ok(())
            }
            outcome => outcome,
        }
    }

    fn sample(&mut self, params: &Params, runs: usize) -> Result<Vec<f64>, Stop> {
        self.step(params, |params| Request::Sample(params, runs))
    }

    fn power(&mut self, params: &Params, seconds: f64) -> Result<Option<f64>, Stop> {
        match self.setup.energy {
            true => self.step(params, |params| Request::Power(params, seconds)),
            false => Ok(None),
        }
    }
}
