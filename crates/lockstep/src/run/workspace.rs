//! A thread's memory for running batches, which it keeps from launch to launch.

use std::cell::Cell;
use std::ops::Range;
use std::ptr;

use wavelaunch_ir::Memory;

use super::context::{Context, Span};
use super::machine::{Instruction, Machine, Mask, Register, Slot};
use super::prefetch::Prefetcher;
use super::shadows::Watcher;
use crate::Fault;
use crate::lanes::{Block, FULL, Lane, WIDTH, with_size};
use crate::ops::{identity, merge_bins};
use crate::program::Room;

/// A thread keeps no more memory than this once a chunk is done.
const MOST_KEPT_BYTES: usize = 4 << 20;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([u8; 64]);

#[derive(Default)]
pub(super) struct Workspace {
    /// The job whose prologue has run here, or 0.
    job: u64,
    /// What the pointers in the next three lead to.
    memory: Vec<Line>,
    registers: Vec<Register>,
    slots: Vec<Slot>,
    spans: Vec<Span>,
    /// The bytes of `memory` that the shared arrays take.
    shared: Range<usize>,
    /// The mask with which a batch starts.
    root: Vec<Block>,
    /// By region: this thread's own bins.
    bins: Vec<Vec<u64>>,
    watcher: Watcher,
}

thread_local! {
    static KEPT: Cell<Option<Box<Workspace>>> = const { Cell::new(None) };
}

impl Workspace {
    /// # Safety
    /// As for [`Job::run`](crate::Job::run), and the code is that of the job's program.
    pub unsafe fn run(
        job: &Context<'_>,
        code: &[Instruction],
        units: Range<usize>,
        values: *mut u8,
    ) -> Option<Fault> {
        let mut this = (KEPT.try_with(Cell::take).ok().flatten()).unwrap_or_default();
        // SAFETY: the caller's promise.
        let fault = unsafe { this.chunk(job, code, units, values) };
        this.bins
            .retain(|bins| size_of_val(&bins[..]) <= MOST_KEPT_BYTES);
        if size_of_val(&this.memory[..]) + this.watcher.bytes() <= MOST_KEPT_BYTES {
            let _ = KEPT.try_with(|kept| kept.set(Some(this)));
        }
        fault
    }

    /// # Safety
    /// As for [`run`](Self::run).
    unsafe fn chunk(
        &mut self,
        job: &Context<'_>,
        code: &[Instruction],
        units: Range<usize>,
        values: *mut u8,
    ) -> Option<Fault> {
        let (program, batches) = (&*job.program, job.batches);
        let is_new = std::mem::replace(&mut self.job, job.id) != job.id;
        if is_new {
            self.lay_out(job);
        }
        self.open_arrays(job, units.len());
        let mut machine = Machine {
            registers: self.registers.as_mut_ptr(),
            slots: self.slots.as_mut_ptr(),
            spans: self.spans.as_mut_ptr(),
            ahead: Prefetcher::IDLE,
            active: Mask::EMPTY,
            job,
            first_unit: 0,
            corner: Default::default(),
            limit: usize::MAX,
            cut_masks: Vec::new(),
            fault: None,
            watcher: &mut self.watcher,
        };
        if is_new {
            machine.active = list(&mut self.root, 0..batches.lanes, false);
            // SAFETY: every register and slot has its room.
            unsafe { machine.run(code.as_ptr()) };
        }

        let stored = job.values();
        let (mut unit, mut listed, mut root) = (units.start, 0..0, Mask::EMPTY);
        while unit < units.end && machine.fault.is_none() {
            let batch = batches.around(unit);
            let end = batch.end.min(units.end);
            let [from, to] = [unit, end].map(|unit| (unit - batch.start) * batches.unit_size);
            if listed != (from..to) {
                listed = from..to;
                root = list(&mut self.root, from..to, end - unit == batches.units);
            }
            (machine.active, machine.first_unit) = (root, batch.start);
            machine.corner = job.index_of(batch.start);
            machine.pass_barrier();
            // SAFETY: the region has a span; those bytes are in `memory`; the prologue has run; and the
            // lanes are items of the range, for which the caller vouches.
            unsafe {
                if let Some((region, size)) = stored {
                    // The batch may start before the chunk, but those lanes are inactive.
                    let distance = batch.start.wrapping_sub(units.start).wrapping_mul(size);
                    (*machine.spans.add(region)).first = values.wrapping_add(distance);
                }
                let shared = self.memory.as_mut_ptr().cast::<u8>().add(self.shared.start);
                shared.write_bytes(0, self.shared.len());
                machine.run(code.as_ptr().add(program.batch));
            }
            unit = end;
        }
        let fault = machine.fault;
        // SAFETY: the caller vouches for the arrays.
        unsafe { self.close_bins(job) };
        fault
    }

    /// Gives each register, slot and local array its room.
    fn lay_out(&mut self, job: &Context<'_>) {
        let (program, batches) = (&*job.program, job.batches);
        let (lanes, blocks) = (batches.lanes, batches.lanes / WIDTH);
        let mut end = 0;
        // A spare line keeps buffers of a round size from falling on the same sets of the cache.
        let mut take = |bytes: usize| {
            let start = end;
            end += (bytes + 1).next_multiple_of(size_of::<Line>());
            start
        };
        let buffers = program
            .buffers
            .iter()
            .map(|size| take(lanes * usize::from(*size)));
        let buffers: smallvec::SmallVec<[usize; 32]> = buffers.collect();
        let (splat_bytes, room_bytes) = (WIDTH * size_of::<u64>(), blocks * size_of::<Block>());
        let splats = take(program.splats as usize * splat_bytes);
        let slots = take(program.slots as usize * 3 * room_bytes);
        let mut places: smallvec::SmallVec<[Range<usize>; 8]> =
            smallvec::smallvec![0..0; program.regions.len()];
        // The shared arrays come last, so that one fill clears them all.
        for is_shared in [false, true] {
            for (place, region) in places.iter_mut().zip(&program.regions) {
                let bytes = match (region.memory, is_shared) {
                    (Memory::Private(_), false) => region.bytes * lanes,
                    (Memory::Shared(_), true) => region.bytes * batches.units,
                    _ => continue,
                };
                let start = take(bytes);
                *place = start..start + bytes;
            }
        }
        self.shared = (places.iter().zip(&program.regions))
            .filter(|(_, region)| matches!(region.memory, Memory::Shared(_)))
            .fold(0..0, |all, (place, _)| {
                if all.is_empty() {
                    place.clone()
                } else {
                    all.start..place.end
                }
            });
        let lines = take(0) / size_of::<Line>();
        self.memory
            .resize(self.memory.len().max(lines), Line([0; 64]));

        let start = self.memory.as_mut_ptr().cast::<u8>();
        self.registers.clear();
        self.registers.extend(program.rooms.iter().map(|room| {
            let (home, step) = match *room {
                Room::None => (ptr::null_mut(), 0),
                Room::Splat(n) => (start.wrapping_add(splats + n as usize * splat_bytes), 0),
                Room::Buffer(n) => (start.wrapping_add(buffers[n as usize]), usize::MAX),
            };
            Register {
                bits: 0,
                at: home,
                step,
                home,
            }
        }));
        self.slots.clear();
        self.slots.extend((0..program.slots as usize).map(|n| {
            let room = |k: usize| start.wrapping_add(slots + (3 * n + k) * room_bytes);
            Slot {
                saved: Mask::EMPTY,
                sides: [Mask::EMPTY; 2],
                is_cached: false,
                rooms: [room(0).cast(), room(1).cast()],
                notes: room(2).cast(),
                // So that they are cleared.
                has_notes: true,
            }
        }));
        self.spans.clear();
        self.spans
            .extend(places.iter().zip(&program.regions).map(|(place, region)| {
                let (first, readable) = match region.memory {
                    Memory::Table(_) => (
                        region.table.as_ptr().cast_mut().cast(),
                        size_of_val(&region.table[..]),
                    ),
                    _ => (start.wrapping_add(place.start), place.len()),
                };
                Span {
                    first,
                    readable,
                    is_large: false,
                    is_local: true,
                }
            }));
        self.watcher
            .lay_out(program, &job.shadows, job.launch.threads);
    }

    /// Points at the launch's arrays, or at bins in their place where a chunk this long gains by those.
    fn open_arrays(&mut self, job: &Context<'_>, units: usize) {
        let regions = &job.program.regions;
        self.bins.resize_with(regions.len(), Vec::new);
        for ((span, bins), region) in self.spans.iter_mut().zip(&mut self.bins).zip(regions) {
            let Memory::Global(array) = region.memory else {
                continue;
            };
            *span = job.span(array as usize);
            let len = job
                .bins(region)
                .filter(|len| job.pays_for_bins(*len, units));
            if let Some((op, len)) = region.combined.zip(len) {
                let size = region.ty.size();
                let neutral =
                    with_size!(size, T => T::from_word(identity(op, region.ty)).to_word());
                let word = (0..8 / size).fold(0, |word, k| word | neutral << (8 * size * k));
                let words = (len * size as usize).div_ceil(8);
                bins.clear();
                if bins.try_reserve_exact(words).is_ok() {
                    bins.resize(words, word);
                    (span.first, span.is_local) = (bins.as_mut_ptr().cast(), true);
                }
            }
        }
    }

    /// # Safety
    /// The job's arrays are valid.
    unsafe fn close_bins(&self, job: &Context<'_>) {
        for (span, region) in self.spans.iter().zip(&job.program.regions) {
            if let (Memory::Global(array), Some(op), true) =
                (region.memory, region.combined, span.is_local)
                && let Some(len) = job.bins(region)
            {
                let to = job.launch.arrays[array as usize].first;
                // SAFETY: the bins are as long as the array, and only those of its elements have changed.
                unsafe { merge_bins(op, region.ty, span.first, to, len) };
            }
        }
    }
}

/// The mask of some consecutive lanes, which is kept in `room`.
fn list(room: &mut Vec<Block>, lanes: Range<usize>, is_fixed: bool) -> Mask {
    let starts = (lanes.start - lanes.start % WIDTH..lanes.end).step_by(WIDTH);
    room.clear();
    room.extend(starts.map(|at| {
        let (before, after) = (
            lanes.start.saturating_sub(at),
            (at + WIDTH).saturating_sub(lanes.end),
        );
        Block {
            at: at as u16,
            bits: (FULL << before) & (FULL >> after),
        }
    }));
    Mask::new(room.as_ptr(), room.len(), is_fixed)
}
