//! Launches a case from beneath the public API.

use std::mem::MaybeUninit;
use std::sync::Arc;

use wavelaunch::Device;
use wavelaunch_core::testing::stream_of;
use wavelaunch_ir::MAX_RANK;
use wavelaunch_launcher::{
    ArrayArg, Concern, Error, Fault, Fixed, Plan, Planner, Request, Result, Span, Stream,
};
use wavelaunch_tests_sketch::{Array, Case};

pub enum Outcome {
    Arrays(Vec<Array>),
    Fault(Fault),
}

pub struct Run {
    pub plan: Plan,
    pub outcome: Outcome,
}

pub struct Runner<'a> {
    case: &'a Case,
    stream: &'a Stream,
    planner: Planner,
}

impl<'a> Runner<'a> {
    pub fn new(device: &'a Device, case: &'a Case) -> Result<Self> {
        let stream = stream_of(device);
        let planner = Planner::new(Arc::new(case.kernel.clone()), stream.hardware().clone())?;
        Ok(Self {
            case,
            stream,
            planner,
        })
    }

    pub fn can_transform(&self) -> bool {
        self.planner.facts().can_coarsen
    }

    pub fn source(&self, plan: &Plan) -> Result<String> {
        self.planner.source(plan)
    }

    /// Runs these items on fresh copies of the arrays.
    pub fn run(&self, fixed: &Fixed, start: &[usize], end: &[usize]) -> Result<Run> {
        let arrays = self.case.arrays.iter().map(|array| self.upload(array));
        let arrays = arrays.collect::<Result<Vec<_>>>()?;
        let request = Request {
            span: Span::Items {
                start: padded(start),
                end: padded(end),
            },
            fixed,
            arrays: &Vec::from_iter(&arrays),
            arguments: &self.case.arguments,
        };
        let plan = self.planner.plan(&request)?;
        // SAFETY: the planner is of the stream's hardware, and each of the kernel's arrays has a
        // buffer of its own there.
        unsafe { self.planner.launch(self.stream, &request) }?;
        self.stream.queue().sync()?;
        let outcome = match self.stream.collect(Concern::All) {
            Err(Error::Fault(fault)) => Outcome::Fault(fault),
            Err(error) => return Err(error),
            Ok(()) => {
                let pairs = self.case.arrays.iter().zip(&arrays);
                Outcome::Arrays(
                    pairs
                        .map(|(array, it)| self.download(array, it))
                        .collect::<Result<_>>()?,
                )
            }
        };
        Ok(Run { plan, outcome })
    }

    fn upload(&self, array: &Array) -> Result<ArrayArg> {
        let mut bytes = Vec::from_iter(array.bytes.iter().copied().map(MaybeUninit::new));
        bytes.resize(buffer_size(array), MaybeUninit::new(0));
        let buffer = self.stream.queue().allocate(bytes.len() as u64)?;
        // SAFETY: the buffer has that size.
        unsafe { self.stream.queue().write(&*buffer, 0, &bytes) }?;
        Ok(ArrayArg {
            buffer: buffer.into(),
            offset: array.offset,
            shape: padded(&array.shape),
            strides: padded(&array.strides),
            parts: 1,
        })
    }

    fn download(&self, array: &Array, uploaded: &ArrayArg) -> Result<Array> {
        let mut bytes = vec![MaybeUninit::new(0); buffer_size(array)];
        // SAFETY: the buffer has that size.
        unsafe { self.stream.queue().read(&*uploaded.buffer, 0, &mut bytes) }?;
        // SAFETY: every byte was written here, and on the device.
        let bytes = unsafe { bytes[..array.bytes.len()].assume_init_ref() }.to_vec();
        Ok(Array {
            bytes,
            ..array.clone()
        })
    }
}

fn buffer_size(array: &Array) -> usize {
    array.bytes.len().max(1).next_multiple_of(8)
}

fn padded(values: &[usize]) -> [usize; MAX_RANK] {
    std::array::from_fn(|axis| values.get(axis).copied().unwrap_or(0))
}
