//! Keeps a worker going: replaces one that is lost, and brings the new one up to date.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use wavelaunch::FailureKind;
use wavelaunch_tune::record::Trial;

use super::client::{Lost, Worker};
use super::{Params, Request, Setup, Target};
use crate::Result;
use crate::files::about;

/// The least time allowed for loading the data, or for compiling a batch.
const PATIENCE: Duration = Duration::from_secs(600);

/// Compiled code stays loaded, so a worker is replaced after this many trials.
const TRIALS_A_WORKER: usize = 2000;

/// The bytes that must be free for a compiler's failure to be believed.
const ROOM: usize = 1 << 20;

pub(crate) struct Supervisor {
    setup: Setup,
    folder: PathBuf,
    timeout: Duration,
    running: Option<Running>,
    /// The first configuration to succeed, if it gives answers. Each new worker runs it first.
    reference: Option<Params>,
}

struct Running {
    worker: Worker,
    target: Target,
    compiled: HashSet<Params>,
}

impl Supervisor {
    pub fn new(setup: Setup, folder: &Path, timeout: Duration) -> Supervisor {
        let folder = folder.to_owned();
        Supervisor {
            setup,
            folder,
            timeout,
            running: None,
            reference: None,
        }
    }

    pub fn target(&mut self) -> Result<Target> {
        Ok(self.running()?.target.clone())
    }

    /// Whether some output has no answer, and no configuration has yet given one.
    pub fn needs_reference(&self) -> bool {
        self.reference.is_none() && self.setup.kernel.needs_reference()
    }

    fn running(&mut self) -> Result<&mut Running> {
        let running = match self.running.take() {
            Some(running) => running,
            None => self.start()?,
        };
        Ok(self.running.insert(running))
    }

    fn start(&self) -> Result<Running> {
        let (mut worker, patience) = (Worker::spawn(&self.folder)?, self.timeout.max(PATIENCE));
        let start = Request::Start(Box::new(self.setup.clone()));
        let target = worker
            .ask(&start, patience)
            .map_err(|lost| lost.to_string())?;
        if let Some(params) = &self.reference {
            let request = Request::Measure {
                params: params.clone(),
                best_seconds: Some(0.0),
            };
            let trial = worker
                .ask(&request, patience)
                .or_else(|lost| lost.into_trial(params))?;
            if trial.failure.is_some() {
                return Err(format!("the reference configuration no longer runs: {trial}").into());
            }
        }
        Ok(Running {
            worker,
            target,
            compiled: HashSet::new(),
        })
    }

    /// Compiles those that the worker does not have yet, and gives what stopped it, if anything.
    fn compile(&mut self, batch: &[Params]) -> Result<Option<Lost>> {
        let patience = self.timeout.max(PATIENCE);
        let Running {
            worker, compiled, ..
        } = self.running()?;
        let new = batch
            .iter()
            .filter(|&params| compiled.insert(params.clone()));
        let request = Request::Compile(new.cloned().collect());
        let lost = worker.ask::<()>(&request, patience).err();
        if lost.is_some() {
            self.running = None;
        }
        Ok(lost)
    }

    /// Measures one configuration. If it has to be compiled, those `ahead` are compiled with it.
    pub fn measure(
        &mut self,
        params: &Params,
        ahead: &[Params],
        best_seconds: Option<f64>,
    ) -> Result<Trial> {
        let trial = self.attempt(params, ahead, best_seconds)?;
        if let Some(failure) = &trial.failure
            && matches!(
                failure.kind,
                FailureKind::DidNotCompile | FailureKind::Crashed
            )
        {
            self.check_room(&failure.message)?;
        }
        Ok(trial)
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

    fn attempt(
        &mut self,
        params: &Params,
        ahead: &[Params],
        best_seconds: Option<f64>,
    ) -> Result<Trial> {
        if !self.running()?.compiled.contains(params) {
            // If the batch takes the compiler down, this one alone shows whether it is to blame.
            let batch = [std::slice::from_ref(params), ahead].concat();
            let lost = match self.compile(&batch)? {
                Some(_) if !ahead.is_empty() => self.compile(&batch[..1])?,
                lost => lost,
            };
            if let Some(lost) = lost {
                let mut trial = lost.into_trial(params)?;
                trial
                    .failure
                    .iter_mut()
                    .for_each(|failure| failure.kind = FailureKind::DidNotCompile);
                return Ok(trial);
            }
        }
        let (timeout, request) = (
            self.timeout,
            Request::Measure {
                params: params.clone(),
                best_seconds,
            },
        );
        let running = self.running()?;
        let trial = running
            .worker
            .ask(&request, timeout)
            .or_else(|lost| lost.into_trial(params))?;
        let kind = trial.failure.as_ref().map(|failure| failure.kind);
        // A fault can leave a device unusable in a process that is still alive.
        let is_spoilt = matches!(kind, Some(FailureKind::Crashed | FailureKind::Hung));
        if is_spoilt || running.compiled.len() > TRIALS_A_WORKER {
            self.running = None;
        }
        if kind.is_none() && self.needs_reference() {
            self.reference = Some(params.clone());
        }
        Ok(trial)
    }

    /// The finalists timed again, or nothing if the worker is lost on the way.
    pub fn retime(&mut self, finalists: Vec<Trial>) -> Result<Vec<Trial>> {
        let batch: Vec<Params> = finalists.iter().map(|t| Params(t.params.clone())).collect();
        let limit = self.timeout * 4 * batch.len() as u32;
        let retimed = match self.compile(&batch)? {
            Some(lost) => Err(lost),
            None => self
                .running()?
                .worker
                .ask(&Request::Retime(finalists), limit),
        };
        Ok(retimed.unwrap_or_else(|lost| {
            self.running = None;
            log::warn!("the finalists were not timed again: {lost}");
            Vec::new()
        }))
    }
}
