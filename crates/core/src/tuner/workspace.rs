//! The arrays that configurations are run on: scratch copies of those that they could change.

use std::ops::Range;

use wavelaunch_launcher::ArrayArg;
use wavelaunch_tune::{
    Criterion, Data, Execution, Expected, FailureKind, Leeway, Method, Verifier,
};

use super::Stop;
use super::scratch::Scratch;
use super::subject::{ArrayFacts, Arrays, Candidate};
use crate::{Device, Error, ErrorKind, Result};

pub(super) struct Workspace {
    /// Shares the kernel's queue, but keeps the faults of what is tried apart from the user's.
    device: Device,
    /// What a configuration is given.
    arrays: Vec<ArrayArg>,
    outputs: Vec<Output>,
    /// The inputs that are not copied, by their indices.
    originals: Vec<(usize, ArrayFacts)>,
}

struct Output {
    /// Its index among the kernel's arrays.
    index: usize,
    scratch: Scratch,
}

/// One compiled configuration, with a workspace.
pub(super) struct Loaded<'r> {
    candidate: &'r dyn Candidate,
    device: &'r Device,
    arrays: &'r [ArrayArg],
    outputs: &'r mut [Output],
    originals: &'r [(usize, ArrayFacts)],
}

impl Workspace {
    /// Takes a criterion for each array, and also gives what verifies those that are copied. The
    /// workspace must not outlive the borrow of `arrays`.
    pub fn new<'c>(
        arrays: &Arrays<'_>,
        criteria: Vec<Criterion<'c>>,
    ) -> Result<(Self, Verifier<'c>)> {
        let mut workspace = Self {
            device: arrays.device.sibling(),
            arrays: arrays.all.iter().map(|(array, _)| array.clone()).collect(),
            outputs: Vec::new(),
            originals: Vec::new(),
        };
        // WGSL keeps every write inside its array.
        let is_guarded = arrays.is_source && arrays.device.info().backend != "wgpu";
        let mut all: Vec<_> = (arrays.all.iter().map(|(_, facts)| facts).zip(criteria))
            .enumerate()
            .collect();
        // The outputs have the first claim to the memory.
        all.sort_by_key(|(_, (facts, _))| !facts.writable);
        let mut kept = Vec::new();
        for (index, (facts, criterion)) in all {
            let is_input = matches!(criterion.expected, Expected::Unchanged);
            let is_copied =
                facts.writable || (arrays.is_source && criterion.method != Method::Nothing);
            let (device, array) = (&workspace.device, &mut workspace.arrays[index]);
            // SAFETY: the arrays are borrowed, and the sibling has their queue.
            let copy =
                || unsafe { Scratch::replace(device, array, facts.clone(), is_guarded, is_input) };
            match is_copied.then(copy) {
                Some(Ok(scratch)) => {
                    check_length(&criterion, &scratch)?;
                    workspace.outputs.push(Output { index, scratch });
                    kept.push(criterion);
                }
                // The promise made to `bind` covers an input for which there is no room.
                Some(Err(error)) if facts.writable || error.kind() != ErrorKind::OutOfMemory => {
                    return Err(error);
                }
                _ => workspace.originals.push((index, facts.clone())),
            }
        }
        Ok((workspace, Verifier::new(kept)))
    }

    pub fn load<'r>(&'r mut self, candidate: &'r dyn Candidate) -> Loaded<'r> {
        Loaded {
            candidate,
            device: &self.device,
            arrays: &self.arrays,
            outputs: &mut self.outputs,
            originals: &self.originals,
        }
    }
}

fn check_length(criterion: &Criterion<'_>, scratch: &Scratch) -> Result<()> {
    match &criterion.expected {
        Expected::Answer(answer)
            if criterion.method == Method::Elements && answer.len() != scratch.len() =>
        {
            Err(Error::invalid(format!(
                "argument {} has {} elements, but its answer has {}",
                criterion.position,
                scratch.len(),
                answer.len()
            )))
        }
        _ => Ok(()),
    }
}

impl Loaded<'_> {
    pub fn registers(&self) -> Option<u32> {
        self.candidate.registers()
    }

    /// Puts back the outputs that the configuration also reads.
    pub fn restore_inputs(&mut self) -> Result<()> {
        let is_steady = |scratch: &Scratch| scratch.is_input() || scratch.is_unchanged();
        let outputs = (self.outputs.iter_mut()).filter(|output| !is_steady(&output.scratch));
        let mut read = outputs.filter(|output| self.candidate.reads(output.index));
        read.try_for_each(|output| output.scratch.restore())
    }

    pub fn launch(&self) -> Result<(), Stop> {
        let arrays: Vec<&ArrayArg> = self.arrays.iter().collect();
        // SAFETY: these are the kernel's arrays, and our own copies of those that it writes.
        let launched = unsafe { self.candidate.launch(self.device, &arrays) };
        launched.or_else(|cause| {
            self.finish()?;
            Err(Stop::failed(FailureKind::DidNotLaunch, cause))
        })
    }

    /// Waits for the device. A fault is one trial's failure, and any other error may be for good.
    pub fn finish(&self) -> Result<(), Stop> {
        self.device.sync().map_err(|cause| match cause.kind() {
            ErrorKind::Fault => Stop::failed(FailureKind::Crashed, cause),
            _ => Stop::Fatal(cause),
        })
    }

    pub fn time(&mut self, runs: usize) -> Result<Vec<f64>, Stop> {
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
        self.finish()?;
        Ok((self.outputs.iter_mut()).try_for_each(|output| output.scratch.note_changes())?)
    }

    fn read(&self, output: usize) -> Result<Data> {
        self.outputs[output].scratch.output()
    }

    fn read_part(&self, output: usize, bytes: Range<usize>) -> Result<Data> {
        self.outputs[output].scratch.output_part(bytes)
    }

    fn is_unchanged(&self, output: usize) -> bool {
        self.outputs[output].scratch.is_unchanged()
    }

    fn breach(&self, output: usize) -> Result<Option<String>> {
        self.outputs[output].scratch.breach()
    }

    fn start(&self, output: usize) -> Result<Data> {
        self.outputs[output].scratch.start()
    }

    fn leeway(&self, output: usize) -> Leeway {
        self.candidate.leeway(self.outputs[output].index)
    }

    fn zero_inputs(&self) -> Result<Vec<bool>> {
        let is_zero = |(index, facts): &(usize, ArrayFacts)| {
            let array = &mut self.arrays[*index].clone();
            // SAFETY: as when the workspace was made. Copying is the way to read one with gaps.
            let copy = unsafe { Scratch::replace(self.device, array, facts.clone(), false, true) };
            match copy.and_then(|copy| copy.start()) {
                Err(error) if error.kind() == ErrorKind::OutOfMemory => Ok(false),
                read => Ok(read?.is_zero()),
            }
        };
        self.originals.iter().map(is_zero).collect()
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
