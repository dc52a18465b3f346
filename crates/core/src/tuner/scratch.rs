//! A copy of an array that a kernel may write, so that a search leaves the user's own untouched.

use std::mem::MaybeUninit;
use std::ops::Range;

use wavelaunch_backend::{Buffer, Engine, Queue};
use wavelaunch_launcher::ArrayArg;
use wavelaunch_macros::kernel;
use wavelaunch_tune::{Data, Guard};

use super::placement::Placement;
use super::subject::ArrayFacts;
use crate::{Array, Device, Error, ErrorKind, Item, Result};

/// From this many bytes, it pays to compare on the device before copying to the host.
const LARGE: usize = 1 << 20;

/// Runs that start closer together than this are gathered on the host. A call to the driver for each
/// would take longer.
const SHORT_RUN: usize = 4 << 10;

#[kernel(group_size = [128])]
fn compare(item: Item<1>, a: &Array<u32>, b: &Array<u32>, differs: &mut Array<u32>) {
    if a[item.index()] != b[item.index()] {
        differs[0] = 1;
    }
}

/// The stand-in for one array. It has no gaps, even if the array has, unless its [`Placement`] needs them.
pub(super) struct Scratch {
    pub facts: ArrayFacts,
    /// Of its elements.
    bytes: usize,
    placement: Placement,
    /// What lies on each side of them, in each of the copies.
    guard: Option<Guard>,
    /// Whether the only right output is `start`.
    is_input: bool,
    /// What each launch starts from.
    start: Array<u32>,
    /// What launches write.
    work: Array<u32>,
    /// The last output that was found right, if it is large and there is room.
    accepted: Option<Array<u32>>,
    differs: Option<Array<u32>>,
    /// Whether each run so far is known to have left it as it started. It is `None` before the first.
    is_unchanged: Option<bool>,
}

fn buffer(array: &Array<u32>) -> &dyn Buffer {
    &*array.storage().array.buffer
}

/// Whether two copies are known to have the same bits. Without `differs` they are not compared.
fn are_same(a: &Array<u32>, b: &Array<u32>, differs: &mut Option<Array<u32>>) -> Result<bool> {
    let Some(differs) = differs else {
        return Ok(false);
    };
    if compare(a, b, differs).launch(a.len()).is_err() {
        return Ok(false);
    }
    let same = differs.to_vec()? == [0];
    if !same {
        differs.copy_from_slice(&[0])?;
    }
    Ok(same)
}

impl Scratch {
    /// Copies `array`, and points it at the copy. `is_input` says that no launch should change it.
    ///
    /// # Safety
    /// `array` is on the queue of `device`, is as `facts` say, and is not being written.
    pub unsafe fn replace(
        device: &Device,
        array: &mut ArrayArg,
        facts: ArrayFacts,
        is_guarded: bool,
        is_input: bool,
    ) -> Result<Self> {
        let placement = Placement::like(array, &facts);
        let bytes = placement.bytes();
        let guard =
            (is_guarded && bytes > 0).then(|| Guard::new(facts.position, facts.element.size));
        let band = guard.as_ref().map_or(&[][..], Guard::band);
        let allocate = || {
            Array::zeros(device, (bytes + 2 * band.len()).div_ceil(4)).map_err(|cause| match cause.kind() {
                ErrorKind::OutOfMemory => Error::new(
                    ErrorKind::OutOfMemory,
                    format!(
                        "tuning needs two scratch copies of each array that it verifies, and those of argument {}, of {bytes} bytes each, do not fit on {device}; tune on smaller arrays, or leave an input unverified",
                        facts.position
                    ),
                ),
                _ => cause,
            })
        };
        let (start, work) = (allocate()?, allocate()?);
        for offset in [0, band.len() + bytes]
            .into_iter()
            .filter(|_| guard.is_some())
        {
            let band: Vec<_> = band.iter().copied().map(MaybeUninit::new).collect();
            // SAFETY: the buffer is new, and has room for a band on each side.
            unsafe { device.queue().write(buffer(&start), offset as u64, &band) }
                .map_err(Error::backend)?;
        }
        // The CPU has nothing to gain by a comparison on the device, and there the words may hold
        // uninitialised padding.
        let is_remote = matches!(device.hardware().engine(), Engine::Compiled(_));
        // SAFETY: the caller's promise, and the copy is new and has room.
        unsafe { gather(array, &facts, &start, band.len(), is_remote)? };
        let own_bytes = facts.bytes(array);
        array.strides = placement.strides;
        array.buffer = work.storage().array.buffer.clone();
        array.offset = band.len() / facts.element.size.max(1);
        let differs = (is_remote && bytes >= LARGE)
            .then(|| Array::zeros(device, 1).ok())
            .flatten();
        let mut scratch = Self {
            facts,
            bytes: own_bytes,
            placement,
            guard,
            is_input,
            start,
            work,
            accepted: None,
            differs,
            is_unchanged: None,
        };
        if !scratch.placement.is_dense && bytes > 0 {
            let gathered = read(&scratch.start, scratch.offset(), own_bytes)?;
            scratch.write_start(&gathered)?;
        }
        Ok(scratch)
    }

    pub fn len(&self) -> usize {
        self.bytes.checked_div(self.facts.element.size).unwrap_or(0)
    }

    pub fn is_input(&self) -> bool {
        self.is_input
    }

    /// Where its elements start, in bytes.
    fn offset(&self) -> usize {
        self.guard.as_ref().map_or(0, |guard| guard.band().len())
    }

    pub fn restore(&mut self) -> Result<()> {
        self.work.copy_from(&self.start)
    }

    /// Whether it has never been seen to change, so that it need not be restored between timings.
    pub fn is_unchanged(&self) -> bool {
        self.is_unchanged == Some(true)
    }

    /// Follows a run from its start. An input is left to the verifier.
    pub fn note_changes(&mut self) -> Result<()> {
        if !self.is_input && self.is_unchanged != Some(false) {
            self.is_unchanged = Some(are_same(&self.start, &self.work, &mut self.differs)?);
        }
        Ok(())
    }

    /// Whether the output is known to have the very bits of one that was found right.
    pub fn repeats_accepted(&mut self) -> Result<bool> {
        let accepted = self
            .is_input
            .then_some(&self.start)
            .or(self.accepted.as_ref());
        accepted.map_or(Ok(false), |it| are_same(it, &self.work, &mut self.differs))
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
        self.elements(&self.work)
    }

    /// Some whole elements of the output, which has no gaps.
    pub fn output_part(&self, bytes: Range<usize>) -> Result<Data> {
        let size = self.facts.element.size;
        let is_whole = bytes.start.is_multiple_of(size) && bytes.end.is_multiple_of(size);
        if !(self.placement.is_dense && is_whole && bytes.end <= self.bytes) {
            let position = self.facts.position;
            return Err(Error::invalid(format!(
                "argument {position} has no elements at bytes {bytes:?}"
            )));
        }
        let bytes = read(&self.work, self.offset() + bytes.start, bytes.len())?;
        // SAFETY: they are a copy of valid elements.
        Ok(unsafe { Data::from_raw(self.facts.element.clone(), bytes) })
    }

    pub fn start(&self) -> Result<Data> {
        self.elements(&self.start)
    }

    /// Where a launch has written outside the elements, if one has.
    pub fn breach(&self) -> Result<Option<String>> {
        let Some(guard) = &self.guard else {
            return Ok(None);
        };
        let band = self.offset();
        let [before, after] =
            [0, band + self.placement.bytes()].map(|offset| read(&self.work, offset, band));
        let (before, after) = (before?, after?);
        // SAFETY: every byte of a band was written, and a device has no bytes that are not initialised.
        Ok(unsafe { guard.breach(before.assume_init_ref(), after.assume_init_ref()) })
    }

    /// `data` is what [`start`](Self::start) gave, with marks in some elements.
    pub fn set_start(&mut self, data: &Data) -> Result<()> {
        self.write_start(&data.raw()[..self.bytes])
    }

    /// Takes all the elements, of which there are some, in row-major order.
    fn write_start(&mut self, dense: &[MaybeUninit<u8>]) -> Result<()> {
        let mut placed = Vec::new();
        if !self.placement.is_dense {
            placed = room(self.placement.bytes())?;
            // The device compares whole copies, unused elements included.
            placed.fill(MaybeUninit::new(0));
            for [from, to] in self.placement.spans() {
                placed[to].copy_from_slice(&dense[from]);
            }
        }
        let bytes = if self.placement.is_dense {
            dense
        } else {
            &placed
        };
        let (queue, offset) = (self.start.device().queue(), self.offset() as u64);
        // SAFETY: the buffer is ours alone, and has room for as many bytes, which are not none.
        unsafe { queue.write(buffer(&self.start), offset, bytes) }.map_err(Error::backend)
    }

    fn elements(&self, array: &Array<u32>) -> Result<Data> {
        let mut bytes = read(array, self.offset(), self.placement.bytes())?;
        if !self.placement.is_dense {
            let placed = std::mem::replace(&mut bytes, room(self.bytes)?);
            for [to, from] in self.placement.spans() {
                bytes[to].copy_from_slice(&placed[from]);
            }
        }
        // SAFETY: they are a copy of valid elements.
        Ok(unsafe { Data::from_raw(self.facts.element.clone(), bytes) })
    }
}

/// Copies an array's elements side by side, from byte `at` of `to` on.
///
/// # Safety
/// As for [`Scratch::replace`], and `to` is in no other use and has room.
unsafe fn gather(
    array: &ArrayArg,
    facts: &ArrayFacts,
    to: &Array<u32>,
    at: usize,
    is_remote: bool,
) -> Result<()> {
    let (gapped, size, queue) = (
        facts.gapped_axes(array),
        facts.element.size,
        to.device().queue(),
    );
    let run = array.shape[gapped..facts.rank].iter().product::<usize>() * size;
    let runs = facts.bytes(array).checked_div(run).unwrap_or(0);
    let starts = (0..runs).map(|mut rest| {
        let mut offset = array.offset;
        for axis in (0..gapped).rev() {
            offset += rest % array.shape[axis] * array.strides[axis];
            rest /= array.shape[axis];
        }
        offset * size
    });
    let (first, end) = (
        array.offset * size,
        starts.clone().max().map_or(0, |last| last + run),
    );
    if is_remote && runs > 1 && end - first < runs * SHORT_RUN {
        // SAFETY: the span is inside the buffer, and the queue orders this after writes to the gaps.
        let span = unsafe { download(queue, &*array.buffer, first, end - first)? };
        let dense: Vec<_> = starts
            .flat_map(|start| &span[start - first..][..run])
            .copied()
            .collect();
        // SAFETY: the caller's promise.
        return unsafe { queue.write(buffer(to), at as u64, &dense) }.map_err(Error::backend);
    }
    for (number, start) in starts.enumerate() {
        let [start, at, run] = [start, at + number * run, run].map(|bytes| bytes as u64);
        // SAFETY: the run is among the array's elements, and the caller's promise.
        unsafe { queue.copy(&*array.buffer, start, buffer(to), at, run) }
            .map_err(Error::backend)?;
    }
    Ok(())
}

/// `count` bytes of one of a [`Scratch`]'s copies, which must have that many from `offset` on.
fn read(array: &Array<u32>, offset: usize, count: usize) -> Result<Vec<MaybeUninit<u8>>> {
    // SAFETY: the buffer is ours alone, and has those bytes.
    unsafe { download(array.device().queue(), buffer(array), offset, count) }
}

/// # Safety
/// As for [`Queue::read`].
unsafe fn download(
    queue: &dyn Queue,
    from: &dyn Buffer,
    offset: usize,
    count: usize,
) -> Result<Vec<MaybeUninit<u8>>> {
    let mut bytes = room(count)?;
    if count > 0 {
        // SAFETY: the caller's promise.
        unsafe { queue.read(from, offset as u64, &mut bytes) }.map_err(Error::backend)?;
    }
    Ok(bytes)
}

/// That many bytes on the host.
fn room(count: usize) -> Result<Vec<MaybeUninit<u8>>> {
    let purpose = || format!("to verify {count} bytes; tune on smaller arrays");
    let mut bytes = crate::host::error::room(count, purpose)?;
    bytes.resize(count, MaybeUninit::uninit());
    Ok(bytes)
}
