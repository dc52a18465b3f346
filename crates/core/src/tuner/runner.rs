//! Runs one kernel's configurations on its device.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Instant;

use wavelaunch_launcher::ArrayArg;
use wavelaunch_tune::{
    Criterion, Data, Execution, Expected, FailureKind, Params, Runner, Verifier,
};

use super::Stop;
use super::energy::Meter;
use super::scratch::Scratch;
use super::subject::{Candidate, Refusal, Subject};
use crate::{Device, Error, ErrorKind, Result};

/// Past this many, compiled configurations are let go, and compiled again if they are needed.
const MOST_KEPT: usize = 1024;
/// Seconds for which a device is kept busy after it has been idle, before it is timed.
const WARM_UP: f64 = 0.01;

/// A configuration's code, or why it has none, and the seconds that compiling took.
type Built<'a> = (Result<Box<dyn Candidate + 'a>, Refusal>, f64);

struct Output {
    /// Its index among the kernel's arrays.
    index: usize,
    scratch: Scratch,
}

/// Runs a subject's configurations on scratch copies of what it writes.
pub(super) struct DeviceRunner<'a> {
    subject: &'a dyn Subject,
    /// Shares the subject's queue, but keeps the search's faults apart from the user's.
    device: Device,
    /// The subject's, but for those that it writes, which are the scratch copies.
    arrays: Vec<ArrayArg>,
    outputs: Vec<Output>,
    verifier: Verifier<'a>,
    built: HashMap<Params, Built<'a>>,
    meter: Option<Meter>,
    is_warm: bool,
}

/// One compiled configuration, with the runner's arrays.
struct Loaded<'r> {
    candidate: &'r dyn Candidate,
    device: &'r Device,
    arrays: &'r [ArrayArg],
    outputs: &'r mut [Output],
}

impl<'a> DeviceRunner<'a> {
    /// Takes a criterion for each array that the subject writes. With `energy`, power is measured.
    pub fn new(
        subject: &'a dyn Subject,
        criteria: Vec<Criterion<'a>>,
        energy: bool,
    ) -> Result<Self> {
        let device = subject.device().sibling();
        let meter = energy.then(|| Meter::of(&device)).transpose()?;
        let (mut arrays, mut outputs) = (Vec::new(), Vec::new());
        for (index, (mut array, facts)) in subject.arrays().into_iter().enumerate() {
            if facts.writable {
                // SAFETY: the subject keeps its arrays borrowed, and the sibling has their queue.
                let scratch = unsafe { Scratch::replace(&device, &mut array, facts)? };
                if let Expected::Answer(answer) = &criteria[outputs.len()].expected
                    && answer.len() != scratch.len()
                {
                    return Err(Error::invalid(format!(
                        "argument {} has {} elements, but its answer has {}",
                        scratch.facts.position,
                        scratch.len(),
                        answer.len()
                    )));
                }
                outputs.push(Output { index, scratch });
            }
            arrays.push(array);
        }
        Ok(Self {
            subject,
            device,
            arrays,
            outputs,
            verifier: Verifier::new(criteria),
            built: HashMap::new(),
            meter,
            is_warm: false,
        })
    }

    fn load(&mut self, params: &Params) -> Result<(Loaded<'_>, &mut Verifier<'a>), Stop> {
        self.compile(std::slice::from_ref(params));
        let candidate = self.built[params].0.as_deref();
        let candidate = candidate.map_err(|Refusal { kind, error }| {
            let text = error.to_string();
            let log = text.strip_prefix("it does not compile:\n");
            Stop::failed(*kind, log.unwrap_or(&text))
        })?;
        let loaded = Loaded {
            candidate,
            device: &self.device,
            arrays: &self.arrays,
            outputs: &mut self.outputs,
        };
        Ok((loaded, &mut self.verifier))
    }
}

impl Runner for DeviceRunner<'_> {
    type Error = Error;

    fn compile(&mut self, configs: &[Params]) {
        let Self { built, outputs, .. } = self;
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
                let candidate = subject.build(params);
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
        self.is_warm = false;
    }

    fn compile_seconds(&self, params: &Params) -> f64 {
        self.built.get(params).map_or(0.0, |built| built.1)
    }

    fn verify(&mut self, params: &Params) -> Result<(), Stop> {
        let (mut loaded, verifier) = self.load(params)?;
        verifier.verify(&mut loaded)
    }

    fn clear_results(&mut self, params: &Params) -> Result<(), Stop> {
        let (mut loaded, verifier) = self.load(params)?;
        Ok(verifier.clear_results(&mut loaded)?)
    }

    fn sample(&mut self, params: &Params, runs: usize) -> Result<Vec<f64>, Stop> {
        self.compile(std::slice::from_ref(params));
        let is_warm = std::mem::replace(&mut self.is_warm, true);
        let mut loaded = self.load(params)?.0;
        if !is_warm {
            let once = loaded.time(1)?[0];
            loaded.time(((WARM_UP / once) as usize).min(64))?;
        }
        loaded.time(runs)
    }

    fn power(&mut self, params: &Params, seconds: f64) -> Result<Option<f64>, Stop> {
        let Some(meter) = self.meter else {
            return Ok(None);
        };
        let mut loaded = self.load(params)?.0;
        // Enough that the device is seldom idle while the host waits for it.
        let runs = ((0.02 / seconds) as usize).clamp(1, 2000);
        let busy = || {
            for _ in 0..runs {
                loaded.restore_inputs()?;
                loaded.launch()?;
            }
            loaded.finish()
        };
        meter.watts(busy).map(Some)
    }
}

impl Loaded<'_> {
    /// Puts back the outputs that the configuration also reads.
    fn restore_inputs(&mut self) -> Result<()> {
        let outputs = self.outputs.iter_mut();
        let mut read = outputs.filter(|output| self.candidate.reads(output.index));
        read.try_for_each(|output| output.scratch.restore())
    }

    fn launch(&self) -> Result<(), Stop> {
        let arrays: Vec<&ArrayArg> = self.arrays.iter().collect();
        // SAFETY: these are the subject's arrays, and our own copies of those that it writes.
        let launched = unsafe { self.candidate.launch(self.device, &arrays) };
        launched.or_else(|cause| {
            self.finish()?;
            Err(Stop::failed(FailureKind::DidNotLaunch, cause))
        })
    }

    /// Waits for the device. A fault is one trial's failure, and any other error may be for good.
    fn finish(&self) -> Result<(), Stop> {
        self.device.sync().map_err(|cause| match cause.kind() {
            ErrorKind::Fault => Stop::failed(FailureKind::Crashed, cause),
            _ => Stop::Fatal(cause),
        })
    }

    fn time(&mut self, runs: usize) -> Result<Vec<f64>, Stop> {
        let stream = self.device.stream();
        let event = || stream.record_event().map_err(Error::launcher);
        let mut events = Vec::new();
        // All are queued before any is waited for, so that the device does not wait for the host.
        for _ in 0..runs {
            self.restore_inputs()?;
            let start = event()?;
            self.launch()?;
            events.push((start, event()?));
        }
        self.finish()?;
        let seconds = events.iter().map(|(start, end)| {
            let time = stream.elapsed(&**start, &**end).map_err(Error::launcher)?;
            let time =
                time.ok_or_else(|| Error::new(ErrorKind::Driver, "the timer gave no time"))?;
            Ok(time.as_secs_f64())
        });
        seconds.collect()
    }
}

impl Execution for Loaded<'_> {
    type Error = Error;

    fn run(&mut self) -> Result<(), Stop> {
        (self.outputs.iter_mut()).try_for_each(|output| output.scratch.restore())?;
        self.launch()?;
        self.finish()
    }

    fn read(&self, output: usize) -> Result<Data> {
        self.outputs[output].scratch.output()
    }

    fn start(&self, output: usize) -> Result<Option<Data>> {
        let Output { index, scratch } = &self.outputs[output];
        // It might never end on zeros that it was not written for.
        let may_hang = self.candidate.reads(*index) && self.candidate.has_open_loop();
        (!may_hang).then(|| scratch.start()).transpose()
    }

    fn set_start(&mut self, output: usize, start: &Data) -> Result<()> {
        self.outputs[output].scratch.set_start(start)
    }

    fn accept(&mut self, output: usize) -> Result<()> {
        self.outputs[output].scratch.accept()
    }

    fn repeats_accepted(&mut self, output: usize) -> Result<bool> {
        self.outputs[output].scratch.repeats_accepted()
    }
}
