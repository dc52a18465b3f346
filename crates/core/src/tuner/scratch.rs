//! Copies of the arrays that a kernel writes, so that a search leaves the user's own untouched.

use std::mem::MaybeUninit;

use wavelaunch_backend::{Buffer, Engine};
use wavelaunch_launcher::ArrayArg;
use wavelaunch_macros::kernel;
use wavelaunch_tune::Data;

use super::subject::ArrayFacts;
use crate::{Array, Device, Error, ErrorKind, Item, Result};

/// From this many bytes, it pays to compare on the device before copying to the host.
const LARGE: usize = 1 << 20;

#[kernel(group_size = [128])]
fn compare(item: Item<1>, a: &Array<u32>, b: &Array<u32>, differs: &mut Array<u32>) {
    if a[item.index()] != b[item.index()] {
        differs[0] = 1;
    }
}

/// The stand-in for one writable array. It has no gaps, even if the array has.
pub(super) struct Scratch {
    pub facts: ArrayFacts,
    bytes: usize,
    /// What each launch starts from.
    start: Array<u32>,
    /// What launches write.
    work: Array<u32>,
    /// The last output that was found right, if it is large and there is room.
    accepted: Option<Array<u32>>,
    differs: Option<Array<u32>>,
}

fn buffer(array: &Array<u32>) -> &dyn Buffer {
    &*array.storage().array.buffer
}

impl Scratch {
    /// Copies `array`, and points it at the copy.
    ///
    /// # Safety
    /// `array` is on the queue of `device`, is as `facts` say, and is not being written.
    pub unsafe fn replace(
        device: &Device,
        array: &mut ArrayArg,
        facts: ArrayFacts,
    ) -> Result<Self> {
        let bytes = facts.bytes(array);
        let allocate = || {
            Array::zeros(device, bytes.div_ceil(4)).map_err(|cause| match cause.kind() {
                ErrorKind::OutOfMemory => Error::new(
                    ErrorKind::OutOfMemory,
                    format!(
                        "tuning needs two scratch copies of each array that is written, and those of argument {}, of {bytes} bytes each, do not fit on {device}; tune on smaller arrays",
                        facts.position
                    ),
                ),
                _ => cause,
            })
        };
        let (start, work) = (allocate()?, allocate()?);
        let (gapped, size) = (facts.gapped_axes(array), facts.element.size);
        let run = array.shape[gapped..facts.rank].iter().product::<usize>() * size;
        for number in 0..bytes.checked_div(run).unwrap_or(0) {
            let (mut rest, mut offset) = (number, array.offset);
            for axis in (0..gapped).rev() {
                offset += rest % array.shape[axis] * array.strides[axis];
                rest /= array.shape[axis];
            }
            let [from, to, run] = [offset * size, number * run, run].map(|bytes| bytes as u64);
            // SAFETY: the run is among the array's elements, and the copy is new and as large.
            unsafe {
                device
                    .queue()
                    .copy(&*array.buffer, from, buffer(&start), to, run)
            }
            .map_err(Error::backend)?;
        }
        let mut stride = 1;
        for axis in (0..facts.rank).rev() {
            array.strides[axis] = stride;
            stride *= array.shape[axis].max(1);
        }
        (array.buffer, array.offset) = (work.storage().array.buffer.clone(), 0);
        // The CPU has nothing to gain, and there the words may hold uninitialised padding.
        let is_remote = matches!(device.hardware().engine(), Engine::Compiled(_));
        let differs = (is_remote && bytes >= LARGE)
            .then(|| Array::zeros(device, 1).ok())
            .flatten();
        Ok(Self {
            facts,
            bytes,
            start,
            work,
            accepted: None,
            differs,
        })
    }

    pub fn len(&self) -> usize {
        self.bytes.checked_div(self.facts.element.size).unwrap_or(0)
    }

    /// Compiles what [`repeats_accepted`](Self::repeats_accepted) needs.
    pub fn prepare(&mut self) {
        if let Some(differs) = &mut self.differs
            && compare(&self.start, &self.work, differs)
                .plan(self.work.len())
                .is_err()
        {
            self.differs = None;
        }
    }

    pub fn restore(&mut self) -> Result<()> {
        self.work.copy_from(&self.start)
    }

    /// Whether the output is known to have the very bits of one that was found right.
    pub fn repeats_accepted(&mut self) -> Result<bool> {
        let (Some(accepted), Some(differs)) = (&self.accepted, &mut self.differs) else {
            return Ok(false);
        };
        if compare(accepted, &self.work, differs)
            .launch(accepted.len())
            .is_err()
        {
            return Ok(false);
        }
        let same = differs.to_vec()? == [0];
        if !same {
            differs.copy_from_slice(&[0])?;
        }
        Ok(same)
    }

    /// Notes that the output is right.
    pub fn accept(&mut self) -> Result<()> {
        if self.accepted.is_none() && self.differs.is_some() {
            self.accepted = Array::zeros(self.work.device(), self.work.len()).ok();
        }
        self.accepted
            .as_mut()
            .map_or(Ok(()), |accepted| accepted.copy_from(&self.work))
    }

    pub fn output(&self) -> Result<Data> {
        self.read(&self.work)
    }

    pub fn start(&self) -> Result<Data> {
        self.read(&self.start)
    }

    /// `data` is what [`start`](Self::start) gave, with some elements cleared.
    pub fn set_start(&mut self, data: &Data) -> Result<()> {
        let queue = self.start.device().queue();
        // SAFETY: the buffer is ours alone, and the caller passes as many bytes, which are not none.
        unsafe { queue.write(buffer(&self.start), 0, &data.raw()[..self.bytes]) }
            .map_err(Error::backend)
    }

    fn read(&self, array: &Array<u32>) -> Result<Data> {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(self.bytes).map_err(|_| {
            Error::new(
                ErrorKind::OutOfMemory,
                format!(
                    "the host has no room to verify {} bytes; tune on smaller arrays",
                    self.bytes
                ),
            )
        })?;
        bytes.resize(self.bytes, MaybeUninit::uninit());
        if !bytes.is_empty() {
            // SAFETY: the buffer is ours alone, and has that many bytes.
            unsafe { array.device().queue().read(buffer(array), 0, &mut bytes) }
                .map_err(Error::backend)?;
        }
        // SAFETY: they are a copy of valid elements.
        Ok(unsafe { Data::from_raw(self.facts.element.clone(), bytes) })
    }
}
