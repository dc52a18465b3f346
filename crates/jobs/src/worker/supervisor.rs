//! The [`Runner`] of one set of arguments. It passes each call to a worker process, replaces a worker that is
//! lost, and brings the new one up to date.

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;
use std::slice;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use wavelaunch_tune::record::{Against, Finding};
use wavelaunch_tune::{Failure, FailureKind, Params, Passed, Readiness, Runner, failure, listed};

use super::client::{Pulse, Stop, Worker};
use super::{ParamsJson, Place, Request, Setup, Target};
use crate::files::about;
use crate::{Error, Result};

/// The least time allowed for loading the data, or for one compile.
const PATIENCE: Duration = Duration::from_secs(600);

/// How long past the search's deadline what is under way may go on.
const GRACE: Duration = Duration::from_millis(500);

/// A run with marks has hung after this long, and this many times as long as one without.
const PROBE: (Duration, u32) = (Duration::from_secs(5), 20);

/// Compiled code stays loaded, so a worker is replaced after this many trials.
const TRIALS_A_WORKER: usize = 2000;

/// The bytes that must be free for a compiler's failure to be believed.
const ROOM: usize = 1 << 20;

pub(crate) struct Supervisor {
    setup: Setup,
    place: Place,
    deadline: Option<Instant>,
    pub pulse: Option<Pulse>,
    worker: Option<Worker>,
    /// The compiles that the worker has begun.
    compiles: HashMap<Params, Readiness>,
    /// The configurations that took a compiler down, or kept it for too long.
    refused: HashMap<Params, Failure>,
    /// After a worker is lost while it compiles several, up to this many are compiled alone, to find
    /// the one to blame.
    suspects: usize,
    /// What is left of the timeout of the trial under way. Outside one, each request has all of it.
    time_left: Option<Duration>,
    /// The first configuration to pass, and each that overwrote more marks than those before it. A new
    /// worker runs them first, so that the trial after a crash is verified as strictly as any other.
    references: Vec<Params>,
    /// What the last verification to pass gave, and how long it took.
    passed: (Passed, Duration),
}

impl Supervisor {
    pub fn new(setup: Setup, place: Place) -> Supervisor {
        Supervisor {
            setup,
            place,
            deadline: None,
            pulse: None,
            worker: None,
            compiles: HashMap::new(),
            refused: HashMap::new(),
            suspects: 0,
            time_left: None,
            references: Vec::new(),
            passed: Default::default(),
        }
    }

    /// Starts the first worker, and gives what it has opened.
    pub fn start(&mut self) -> Result<Target> {
        self.open().map_err(|stop| match stop {
            Stop::Fatal(error) => error,
            _ => "the search's time ran out before it began".into(),
        })
    }

    fn open(&mut self) -> Result<Target, Stop> {
        self.worker = Some(Worker::spawn(&self.place)?);
        let setup = serde_json::to_value(&self.setup).map_err(Error::from)?;
        match self.send(&setup, self.place.timeout.max(PATIENCE)) {
            Err(Stop::Failed(failure)) => {
                self.dismiss();
                Err(Stop::Fatal(failure.message.into()))
            }
            opened => opened,
        }
    }

    /// Sees to it that there is a worker, which verifies as the one before it did.
    fn revive(&mut self) -> Result<(), Stop> {
        // A reference or a probe may cost the new worker too, but is then not tried again.
        while self.worker.is_none() {
            self.open()?;
            for params in self.references.clone() {
                match self.rehearse(&params) {
                    Err(Stop::Failed(failure)) if self.setup.kernel.needs_reference() => {
                        let name = listed(&params);
                        let cause = format!(
                            "the reference configuration no longer runs: {name}: {failure}"
                        );
                        return Err(Stop::Fatal(cause.into()));
                    }
                    // Every output has an answer, so the next to pass can take its place.
                    Err(Stop::Failed(_)) => self.references.retain(|other| *other != params),
                    rehearsed => rehearsed?,
                }
                if self.worker.is_none() {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Verifies and probes a configuration that has passed in an earlier worker.
    fn rehearse(&mut self, params: &Params) -> Result<(), Stop> {
        let request = Request::Verify(ParamsJson(params.clone()));
        let passed: Passed = self.send(&request, self.place.timeout.max(PATIENCE))?;
        for &output in &passed.doubts {
            if self.worker.is_some() {
                self.send_probe(params, &passed, output, self.place.timeout)?;
            }
        }
        Ok(())
    }

    /// A job need not say which arrays are inputs, so the marks may be ones that its kernel cannot
    /// bear, such as zeros for divisors. That shows that it reads the array, and is no fault.
    fn send_probe(
        &mut self,
        params: &Params,
        passed: &Passed,
        output: usize,
        limit: Duration,
    ) -> Result<bool, Stop> {
        match self.send(&Request::Probe(ParamsJson(params.clone()), output), limit) {
            Err(Stop::Failed(failure)) => {
                let finding = passed.findings.get(output);
                let argument = finding.and_then(|it| it.argument);
                match argument.filter(|it| !self.setup.fragile.contains(it)) {
                    Some(argument) => self.setup.fragile.push(argument),
                    // It had no marks, so something else is wrong.
                    None => return Err(Stop::Fatal(failure.message.into())),
                }
                if let Some(Finding {
                    argument: Some(argument),
                    against: Against::Answer,
                    ..
                }) = finding
                {
                    log::warn!(
                        "the kernel {} when argument {argument} starts with other values, so it is verified only as it starts in the job",
                        failure.kind
                    );
                }
                self.dismiss();
                Ok(false)
            }
            outcome => outcome,
        }
    }

    /// Verifies a configuration, and writes what it leaves in some arguments to files. Gives whether
    /// each was written, which it need not be if it is as it started.
    pub fn save(
        &mut self,
        params: &Params,
        files: &[(usize, PathBuf)],
    ) -> Result<(Passed, Vec<bool>), Stop> {
        self.time_left = Some(self.place.timeout);
        self.step(
            params,
            &Request::Save(ParamsJson(params.clone()), files.to_vec()),
        )
    }

    /// Ends the worker. Another starts when one is needed.
    pub fn dismiss(&mut self) {
        self.worker = None;
        self.compiles.clear();
    }

    /// Makes a request of the worker that there is, and lets it go if that may have spoilt it. A fault
    /// can leave a device unusable in a process that is still alive.
    fn send<T: DeserializeOwned>(
        &mut self,
        request: &impl serde::Serialize,
        limit: Duration,
    ) -> Result<T, Stop> {
        let left = self
            .deadline
            .map(|end| (end + GRACE).saturating_duration_since(Instant::now()));
        let left = left.filter(|&left| left < limit);
        let worker = self
            .worker
            .as_mut()
            .ok_or_else(|| Error::from("there is no worker"))?;
        match worker.ask(request, left.unwrap_or(limit), self.pulse.as_ref()) {
            Err(Stop::Failed(failure)) if is_loss(&failure) => {
                self.dismiss();
                match failure.kind == FailureKind::Hung && left.is_some() {
                    true => Err(Stop::Late),
                    false => Err(Stop::Failed(failure)),
                }
            }
            // Its reply would be taken for that to the next request.
            Err(Stop::Fatal(error)) => {
                self.dismiss();
                Err(Stop::Fatal(error))
            }
            outcome => outcome,
        }
    }

    /// One step of a trial: compiles the configuration if need be, and makes a request about it.
    fn step<T: DeserializeOwned>(&mut self, params: &Params, request: &Request) -> Result<T, Stop> {
        self.prepare(params)?;
        let mut states = self.compiles.values();
        let is_compiling = states.any(|state| !matches!(state, Readiness::Ready(_)));
        let (began, limit) = (Instant::now(), self.time_left.unwrap_or(self.place.timeout));
        let outcome = self.send(request, limit);
        if let Err(Stop::Failed(failure)) = &outcome {
            // Another's compile may have taken the worker down. The next worker has none under way.
            if failure.kind == FailureKind::Crashed && is_compiling {
                return self.step(params, request);
            }
            if matches!(
                failure.kind,
                FailureKind::DidNotCompile | FailureKind::Crashed
            ) {
                self.check_room(&failure.message)?;
            }
        }
        self.time_left = (self.time_left).map(|left| left.saturating_sub(began.elapsed()));
        outcome
    }

    /// Waits until the worker has compiled a configuration. What the compiler refuses shows when it is run.
    fn prepare(&mut self, params: &Params) -> Result<(), Stop> {
        while !matches!(self.compiles.get(params), Some(Readiness::Ready(_))) {
            if let Some(failure) = self.refused.get(params) {
                self.check_room(&failure.message)?;
                return Err(Stop::Failed(failure.clone()));
            }
            self.take_turn(slice::from_ref(params), PATIENCE / 10)?;
        }
        Ok(())
    }

    /// Has the worker compile for one turn.
    fn take_turn(&mut self, configs: &[Params], patience: Duration) -> Result<(), Stop> {
        if self.compiles.len() > TRIALS_A_WORKER {
            self.dismiss();
        }
        self.revive()?;
        let is_ready = |params| matches!(self.compiles.get(params), Some(Readiness::Ready(_)));
        let mut batch: Vec<&Params> = configs
            .iter()
            .filter(|it| !self.refused.contains_key(*it))
            .collect();
        if self.suspects > 0 {
            batch = Vec::from_iter(batch.into_iter().find(|params| !is_ready(*params)));
        }
        let mut others = self
            .compiles
            .keys()
            .filter(|params| !batch.contains(params));
        let is_alone = batch.len() == 1 && others.all(is_ready);
        let request = Request::Compile(
            batch.iter().map(|&it| ParamsJson(it.clone())).collect(),
            patience,
        );
        let states: Vec<Readiness> = match self.send(&request, patience + PATIENCE) {
            Err(Stop::Failed(lost)) if is_alone => {
                self.suspects = 0;
                self.refuse(batch[0], lost.message);
                return Ok(());
            }
            Err(Stop::Failed(_)) => {
                self.suspects = configs.len();
                return Ok(());
            }
            outcome => outcome?,
        };
        let limit = self.place.timeout.max(PATIENCE);
        for (params, state) in batch.into_iter().zip(states) {
            match state {
                Readiness::Slow(seconds) if seconds > limit.as_secs_f64() => {
                    self.refuse(params, format!("its compile did not end within {limit:?}"));
                    return Ok(());
                }
                Readiness::Waiting => drop(self.compiles.remove(params)),
                _ => drop(self.compiles.insert(params.clone(), state)),
            }
            if matches!(state, Readiness::Ready(_)) {
                self.suspects = self.suspects.saturating_sub(1);
            }
        }
        Ok(())
    }

    fn refuse(&mut self, params: &Params, why: String) {
        (self.refused).insert(params.clone(), failure(FailureKind::DidNotCompile, why));
        self.dismiss();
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

/// Whether the worker is of no further use.
fn is_loss(failure: &Failure) -> bool {
    matches!(failure.kind, FailureKind::Crashed | FailureKind::Hung)
}

impl Runner for Supervisor {
    type Error = Error;

    fn compile(&mut self, configs: &[Params], patience: Duration) -> Result<Vec<Readiness>, Stop> {
        self.time_left = None;
        self.take_turn(configs, patience)?;
        let readiness = |params| match self.refused.contains_key(params) {
            true => Readiness::Ready(0.0),
            false => (self.compiles.get(params).copied()).unwrap_or(Readiness::Waiting),
        };
        Ok(configs.iter().map(readiness).collect())
    }

    fn end_by(&mut self, deadline: Instant) {
        self.deadline = Some(deadline);
    }

    fn compile_seconds(&self, params: &Params) -> f64 {
        match self.compiles.get(params) {
            Some(&Readiness::Ready(seconds)) => seconds,
            _ => 0.0,
        }
    }

    fn verify(&mut self, params: &Params) -> Result<Passed, Stop> {
        self.time_left = Some(self.place.timeout);
        let mut passed: Passed = self.step(params, &Request::Verify(ParamsJson(params.clone())))?;
        // A trial with fewer marks than another cannot win, but each precision has its own number.
        if self.setup.kernel.coarsest().is_some() {
            (passed.findings.iter_mut()).for_each(|finding| finding.marks = 0);
        }
        let took = self.place.timeout - self.time_left.unwrap_or_default();
        self.passed = (passed.clone(), took);
        if self.references.is_empty() {
            self.references.push(params.clone());
        }
        Ok(passed)
    }

    fn probe(&mut self, params: &Params, output: usize) -> Result<bool, Stop> {
        self.prepare(params)?;
        let (passed, took) = self.passed.clone();
        let is_stricter = self.send_probe(params, &passed, output, PROBE.0 + took * PROBE.1)?;
        if is_stricter && !self.references.contains(params) {
            self.references.push(params.clone());
        }
        Ok(is_stricter)
    }

    fn blank(&mut self, params: &Params) -> Result<Option<String>, Stop> {
        self.step(params, &Request::Blank(ParamsJson(params.clone())))
    }

    fn sample(&mut self, params: &Params, runs: usize) -> Result<Vec<f64>, Stop> {
        self.step(params, &Request::Sample(ParamsJson(params.clone()), runs))
    }

    fn power(&mut self, params: &Params, seconds: f64) -> Result<Option<f64>, Stop> {
        match self.setup.sensing.energy {
            true => self.step(params, &Request::Power(ParamsJson(params.clone()), seconds)),
            false => Ok(None),
        }
    }

    fn observe(&mut self, params: &Params, seconds: f64) -> Result<Vec<(String, f64)>, Stop> {
        if self.setup.sensing.quantities.is_empty() {
            return Ok(Vec::new());
        }
        let values: Vec<Option<f64>> = self.step(
            params,
            &Request::Observe(ParamsJson(params.clone()), seconds),
        )?;
        let names = self.setup.sensing.quantities.iter().map(|it| it.name());
        Ok(names
            .zip(values)
            .filter_map(|(name, value)| Some((name.to_owned(), value?)))
            .collect())
    }
}
