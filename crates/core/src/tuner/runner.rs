//! Runs one kernel's configurations on its device.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Instant;

use wavelaunch_launcher::ArrayArg;
use wavelaunch_tune::{Comparison, Data, FailureKind, Params, Runner, Tolerance, Verifier};

use super::Stop;
use super::energy::Meter;
use super::scratch::Scratch;
use super::subject::{Candidate, Refusal, Subject};
use crate::{Device, Error, ErrorKind, Result};

/// Past this many, compiled configurations are let go, and compiled again if they are needed.
const MOST_KEPT: usize = 1024;
/// Seconds for which a device is kept busy after it has been idle, before it is timed.
const WARM_UP: f64 = 0.01;

/// How a bench verifiers and what it measures.
pub(crate) struct Setup {
    /// For each of the kernel's arrays.
    pub tolerances: Vec<Option<Tolerance>>,
    pub energy: bool,
    /// Whether an output that already holds the result may be cleared.
    pub clears: bool,
}

/// A configuration's code, or why it has none, and the seconds that compiling took.
type Built = (Result<Arc<dyn Candidate>, Refusal>, f64);

struct Output {
    /// Its place among the kernel's arrays.
    index: usize,
    scratch: Scratch,
    /// What [`Verifier::Reference`] expects.
    reference: Option<Data>,
}

/// All that lasts from one trial of a subject to the next.
pub(crate) struct Bench {
    /// Shares the subject's queue, but keeps the search's faults apart from the user's.
    device: Device,
    arrays: Vec<ArrayArg>,
    outputs: Vec<Output>,
    built: HashMap<Params, Built>,
    meter: Option<Meter>,
    setup: Setup,
    has_passed: bool,
    is_warm: bool,
}

/// A bench at work. It is given the same subject and verifiers each time.
pub(crate) struct Session<'a> {
    bench: &'a mut Bench,
    subject: &'a dyn Subject,
    /// One for each of the kernel's arrays.
    verifiers: &'a [Verifier<'a>],
}

impl Bench {
    pub fn new(subject: &dyn Subject, verifiers: &[Verifier<'_>], setup: Setup) -> Result<Self> {
        let device = subject.device().sibling();
        let meter = setup.energy.then(|| Meter::of(&device)).transpose()?;
        let (mut arrays, mut outputs) = (Vec::new(), Vec::new());
        for (index, (mut array, facts)) in subject.arrays().into_iter().enumerate() {
            if facts.writable {
                // SAFETY: the subject keeps its arrays borrowed, and the sibling has their queue.
                let scratch = unsafe { Scratch::replace(&device, &mut array, facts)? };
                if let Verifier::Answer(answer) = verifiers[index]
                    && answer.len() != scratch.len()
                {
                    return Err(Error::invalid(format!(
                        "argument {} has {} elements, but its answer has {}",
                        scratch.facts.position,
                        scratch.len(),
                        answer.len()
                    )));
                }
                outputs.push(Output {
                    index,
                    scratch,
                    reference: None,
                });
            }
            arrays.push(array);
        }
        Ok(Self {
            device,
            arrays,
            outputs,
            built: HashMap::new(),
            meter,
            setup,
            has_passed: false,
            is_warm: false,
        })
    }

    /// # Safety
    /// The subject is the one that the bench was made for.
    pub unsafe fn session<'a>(
        &'a mut self,
        subject: &'a dyn Subject,
        verifiers: &'a [Verifier<'a>],
    ) -> Session<'a> {
        Session {
            bench: self,
            subject,
            verifiers,
        }
    }
}

impl Session<'_> {
    fn candidate(&mut self, params: &Params) -> Result<Arc<dyn Candidate>, Stop> {
        self.compile(std::slice::from_ref(params));
        let candidate = self.bench.built[params].0.clone();
        candidate.map_err(|Refusal { kind, error }| {
            let text = error.to_string();
            Stop::failed(
                kind,
                text.strip_prefix("it does not compile:\n").unwrap_or(&text),
            )
        })
    }

    /// Puts back the outputs that `wanted` picks by their places.
    fn restore(&mut self, wanted: impl Fn(usize) -> bool) -> Result<()> {
        let mut outputs = self
            .bench
            .outputs
            .iter_mut()
            .filter(|output| wanted(output.index));
        outputs.try_for_each(|output| output.scratch.restore())
    }

    fn launch(&self, candidate: &dyn Candidate) -> Result<(), Stop> {
        let arrays: Vec<&ArrayArg> = self.bench.arrays.iter().collect();
        // SAFETY: the bench is this subject's, so these are its arrays and our own copies of those
        // that it writes.
        let Err(cause) = (unsafe { self.subject.launch(candidate, &self.bench.device, &arrays) })
        else {
            return Ok(());
        };
        self.finish()?;
        Err(Stop::failed(FailureKind::DidNotLaunch, cause))
    }

    /// Waits for the device. A fault is one trial's failure, and any other error may be for good.
    fn finish(&self) -> Result<(), Stop> {
        self.bench
            .device
            .sync()
            .map_err(|cause| match cause.kind() {
                ErrorKind::Fault => Stop::failed(FailureKind::Crashed, cause),
                _ => Stop::Fatal(cause),
            })
    }

    /// Runs a configuration once, from the start.
    fn run(&mut self, candidate: &dyn Candidate) -> Result<(), Stop> {
        self.restore(|_| true)?;
        self.launch(candidate)?;
        self.finish()
    }

    /// Judges what the last launch wrote, and gives the outputs that had to be read for that.
    fn judge(&mut self) -> Result<Vec<Option<Data>>, Stop> {
        let mut read = Vec::new();
        for output in &mut self.bench.outputs {
            let judge = self.verifiers[output.index];
            if matches!(judge, Verifier::Nobody) || output.scratch.repeats_accepted()? {
                read.push(None);
                continue;
            }
            let found = output.scratch.output()?;
            let tolerance = self.bench.setup.tolerances[output.index];
            let compare = |expected| Comparison::new(expected, tolerance).objection(&found);
            let objection = match judge {
                Verifier::Answer(expected) => compare(expected),
                Verifier::Check(check) => (!check(&found)).then(|| "fails the check".to_owned()),
                _ => output.reference.as_ref().and_then(compare),
            };
            if let Some(objection) = objection {
                let position = output.scratch.facts.position;
                return Err(Stop::failed(
                    FailureKind::WrongResult,
                    format!("argument {position} {objection}"),
                ));
            }
            read.push(Some(found));
        }
        // Only now: later runs that repeat an accepted output are not read, so one from a run that
        // went on to fail would never become the reference.
        for (output, found) in self.bench.outputs.iter_mut().zip(&read) {
            if found.is_some() {
                output.scratch.accept()?;
            }
        }
        Ok(read)
    }

    /// Where an output holds the result already, as after an earlier launch, a configuration could pass
    /// without writing it. So those of its scalars that a right one overwrites are made to start as zeros.
    fn clear_results(
        &mut self,
        right: &dyn Candidate,
        results: &[Option<Data>],
    ) -> Result<(), Stop> {
        for (number, result) in results.iter().enumerate() {
            let Some(result) = result.as_ref().filter(|result| result.len() > 0) else {
                continue;
            };
            let Output { index, scratch, .. } = &mut self.bench.outputs[number];
            // It might never end on zeros that it was not written for.
            if right.reads(*index) && right.has_open_loop() {
                continue;
            }
            let start = scratch.start()?;
            if start.is_zero() {
                continue;
            }
            let comparison = Comparison::new(result, self.bench.setup.tolerances[*index]);
            let is_stale = |index, k| comparison.agrees_at(&start, index, k);
            let Some(cleared) = start.cleared(is_stale) else {
                continue;
            };
            scratch.set_start(&cleared)?;
            drop(cleared);
            let mut attempt = || {
                self.run(right)?;
                let scratch = &mut self.bench.outputs[number].scratch;
                let found = scratch.output()?;
                let overwritten =
                    |index, k| is_stale(index, k) && comparison.agrees_at(&found, index, k);
                scratch.set_start(start.cleared(overwritten).as_ref().unwrap_or(&start))?;
                self.run(right)?;
                self.judge()
            };
            match attempt() {
                Ok(_) => {}
                // Its contents matter after all.
                Err(Stop::Failed(_)) => self.bench.outputs[number].scratch.set_start(&start)?,
                Err(fatal) => return Err(fatal),
            }
        }
        Ok(())
    }

    fn time(&mut self, candidate: &dyn Candidate, runs: usize) -> Result<Vec<f64>, Stop> {
        let device = self.bench.device.clone();
        let stream = device.stream();
        let mark = || stream.record_event().map_err(Error::launcher);
        let mut marks = Vec::new();
        // All are queued before any is waited for, so that the device does not wait for the host.
        for _ in 0..runs {
            self.restore(|index| candidate.reads(index))?;
            let start = mark()?;
            self.launch(candidate)?;
            marks.push((start, mark()?));
        }
        self.finish()?;
        let seconds = marks.iter().map(|(start, end)| {
            let time = stream.elapsed(&**start, &**end).map_err(Error::launcher)?;
            let time =
                time.ok_or_else(|| Error::new(ErrorKind::Driver, "the timer gave no time"))?;
            Ok(time.as_secs_f64())
        });
        seconds.collect()
    }
}

impl Runner for Session<'_> {
    type Error = Error;

    fn compile(&mut self, configs: &[Params]) {
        let Bench { built, outputs, .. } = &mut *self.bench;
        let missing: Vec<&Params> = configs
            .iter()
            .filter(|params| !built.contains_key(*params))
            .collect();
        if missing.is_empty() {
            return;
        }
        if built.len() + missing.len() > MOST_KEPT {
            built.retain(|params, _| configs.contains(params));
        }
        let (subject, next) = (self.subject, AtomicUsize::new(0));
        let work = || {
            let mut done = Vec::new();
            while let Some(&params) = missing.get(next.fetch_add(1, Ordering::Relaxed)) {
                let began = Instant::now();
                let candidate = subject.build(params).map(Arc::from);
                done.push((params.clone(), (candidate, began.elapsed().as_secs_f64())));
            }
            done
        };
        let cores = thread::available_parallelism().map_or(1, usize::from);
        thread::scope(|scope| {
            // Compilers recurse deeply.
            let spawn = |_| {
                thread::Builder::new()
                    .stack_size(16 << 20)
                    .spawn_scoped(scope, work)
                    .ok()
            };
            let helpers: Vec<_> = (0..cores.min(missing.len())).filter_map(spawn).collect();
            outputs
                .iter_mut()
                .for_each(|output| output.scratch.prepare());
            if helpers.is_empty() {
                built.extend(work());
            }
            for helper in helpers {
                built.extend(
                    helper
                        .join()
                        .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                );
            }
        });
        self.bench.is_warm = false;
    }

    fn compile_seconds(&self, params: &Params) -> f64 {
        self.bench.built.get(params).map_or(0.0, |built| built.1)
    }

    fn verify(&mut self, params: &Params) -> Result<(), Stop> {
        let candidate = self.candidate(params)?;
        self.run(&*candidate)?;
        let results = self.judge()?;
        if std::mem::replace(&mut self.bench.has_passed, true) {
            return Ok(());
        }
        for (output, result) in self.bench.outputs.iter_mut().zip(&results) {
            if matches!(self.verifiers[output.index], Verifier::Reference) {
                output.reference = result.clone();
            }
        }
        match self.bench.setup.clears {
            true => self.clear_results(&*candidate, &results),
            false => Ok(()),
        }
    }

    fn sample(&mut self, params: &Params, runs: usize) -> Result<Vec<f64>, Stop> {
        let candidate = self.candidate(params)?;
        if !std::mem::replace(&mut self.bench.is_warm, true) {
            let once = self.time(&*candidate, 1)?[0];
            self.time(&*candidate, ((WARM_UP / once) as usize).min(64))?;
        }
        self.time(&*candidate, runs)
    }

    fn power(&mut self, params: &Params, seconds: f64) -> Result<Option<f64>, Stop> {
        let Some(meter) = self.bench.meter else {
            return Ok(None);
        };
        let candidate = self.candidate(params)?;
        // Enough that the device is seldom idle while the host waits for it.
        let runs = ((0.02 / seconds) as usize).clamp(1, 2000);
        let busy = || {
            for _ in 0..runs {
                self.restore(|index| candidate.reads(index))?;
                self.launch(&*candidate)?;
            }
            self.finish()
        };
        meter.watts(busy).map(Some)
    }
}
