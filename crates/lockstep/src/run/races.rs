//! The race detector, for the `check` device.
//!
//! Two accesses to a scalar race if different items make them, nothing orders them, and they are not
//! both reads, both atomic, or both stores of one value. Only a barrier orders, and only its own group.
//! So a kernel with barriers has two [histories](super::history) of an array: one of the whole launch, whose
//! owners are groups, and one that starts again at each barrier, whose owners are items. A shared array needs
//! only the second, and any other kernel only the first, with items as owners.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use wavelaunch_ir::Memory;

use super::history::Records;
use super::machine::{Instruction, Machine};
use crate::lanes::{Block, Lane, with_size};
use crate::program::{Subject, Touch, Usage};
use crate::relaxed::{load_relaxed, store_relaxed};

/// Stands for a history while a thread stores to its scalar. Otherwise another that stores the same value
/// could find the first one's record, but not yet its value.
const LOCKED: u64 = u64::MAX;

/// The other side of a race.
struct Rival {
    unit: usize,
    local: usize,
    touch: Touch,
}

impl Machine<'_> {
    pub fn pass_barrier(&mut self) {
        self.watcher.pass_barrier();
    }

    /// Notes an access by each active lane, and tells whether one of them races.
    ///
    /// # Safety
    /// The watch is running, and the access is in range.
    pub unsafe fn watch(&mut self, it: &Instruction) -> bool {
        let Subject::Access {
            region,
            touch,
            size,
        } = self.report(it).subject
        else {
            return false;
        };
        // SAFETY: the caller's promise.
        let race = unsafe { with_size!(size, T => self.find_race::<T>(it, region, touch)) };
        // SAFETY: likewise.
        race.map(|(block, lane, rival)| unsafe { self.raise_race(it, block, lane, rival) })
            .is_some()
    }

    unsafe fn find_race<T: Lane + PartialEq>(
        &mut self,
        it: &Instruction,
        number: u32,
        touch: u32,
    ) -> Option<(Block, usize, Rival)> {
        let job = self.job;
        let (region, shadow) = (
            &job.program.regions[number as usize],
            &job.shadows.0[number as usize],
        );
        let records = Records::new(&region.touches);
        let is_store = region.touches[touch as usize].usage == Usage::Write;
        let (is_shared, has_barriers) = (
            matches!(region.memory, Memory::Shared(_)),
            job.program.has_barriers,
        );
        let local_bits = job.batches.unit_size.next_power_of_two().ilog2();
        let owner_bits = if has_barriers { local_bits } else { 0 };
        let granules = size_of::<T>() / region.granule as usize;
        // SAFETY: its operands are both offsets and any stored value, and each active lane's is in range.
        // A store that is made here is only made early.
        unsafe {
            let ([base], [_, offsets], [_, _, values]) = (
                self.scalars::<u32, 1>(it),
                self.vectors::<u32, 2>(it),
                self.vectors::<T, 3>(it),
            );
            let (first, blocks) = (self.span(number).first.cast::<T>(), self.blocks());
            let (watcher, first_unit) = (&mut *self.watcher, self.first_unit);
            for (block, lane) in blocks
                .iter()
                .flat_map(|block| block.active().map(|lane| (*block, lane)))
            {
                let offset = base.wrapping_add(*offsets.at(block).add(lane)) as usize;
                let (at, granule, own) = (
                    first.add(offset),
                    offset * granules,
                    usize::from(block.at) + lane,
                );
                let store = || {
                    let value = *values.at(block).add(lane);
                    let keeps_value = load_relaxed(at) == value;
                    store_relaxed(at, value);
                    keeps_value
                };
                let rival = |item: usize, record| Rival {
                    unit: item >> local_bits,
                    local: item & ((1 << local_bits) - 1),
                    touch: records.touch(record),
                };
                // A batch here is one group, or else many items.
                let mut keeps_value = is_store && is_shared && store();
                if !is_shared {
                    let new = records.record((first_unit << local_bits) + own, touch);
                    let outcome = update(&shadow[granule], is_store, |history| {
                        keeps_value = is_store && store();
                        records.add(history, new, owner_bits, keeps_value)
                    });
                    if let Err(other) = outcome {
                        return Some((block, lane, rival(records.item(other), other)));
                    }
                }
                let recent = match is_shared {
                    true => Some(watcher.in_shared(number as usize, granule)),
                    false if has_barriers => watcher.in_array(at.addr()),
                    false => None,
                };
                let Some(history) = recent else {
                    continue;
                };
                match records.add(*history, records.record(own, touch), 0, keeps_value) {
                    Ok(next) => *history = next,
                    Err(other) => {
                        let item = (first_unit << local_bits) + records.item(other);
                        return Some((block, lane, rival(item, other)));
                    }
                }
            }
        }
        None
    }

    #[cold]
    unsafe fn raise_race(&mut self, it: &Instruction, block: Block, lane: usize, rival: Rival) {
        let (job, report) = (self.job, self.report(it));
        let Subject::Access { region, touch, .. } = report.subject else {
            return;
        };
        let region = &job.program.regions[region as usize];
        let own = region.touches[touch as usize];
        let name = match region.memory {
            Memory::Shared(id) => &job.kernel.shared[id as usize].name,
            Memory::Global(id) | Memory::Private(id) | Memory::Table(id) => {
                &job.kernel.arrays[id as usize].name
            }
        };
        let [does, other_does] = [own, rival.touch].map(|touch| match touch.usage {
            Usage::Read => "reads it",
            Usage::Write => "writes it",
            Usage::Atomic => "updates it atomically",
        });
        let is_update = (region.touches.iter())
            .any(|it| it.location == own.location && it.usage == Usage::Write)
            && own.location == rival.touch.location;
        let mend = match (
            job.kernel.sees_group && rival.unit == self.first_unit,
            is_update,
        ) {
            (true, false) => "put `item.barrier()` between the two",
            (true, true) => {
                "to update it, use `atomic_add` or its kin; or else read, wait at `item.barrier()`, and then write"
            }
            (false, true) => {
                "to update it, use `atomic_add` or its kin; or else write the results to a second array"
            }
            (false, false) => {
                "write the results to a second array, or do the two in separate launches"
            }
        };
        // SAFETY: the caller's promise.
        let index = unsafe { self.details(report, block, lane) };
        let message = format!(
            "a data race on element {index:?} of `{name}`: this item {does}, and item {:?} {other_does} at {}, in no set order; {mend}",
            job.item(rival.unit, rival.local),
            rival.touch.location,
        );
        self.raise(usize::from(block.at) + lane, own.location, message);
    }
}

/// Replaces a history with what `add` makes of it. If it `locks`, `add` runs once, and alone.
#[inline(always)]
fn update(
    word: &AtomicU64,
    locks: bool,
    mut add: impl FnMut(u64) -> Result<u64, u32>,
) -> Result<(), u32> {
    loop {
        let history = if locks {
            word.swap(LOCKED, Acquire)
        } else {
            word.load(Relaxed)
        };
        if history == LOCKED {
            std::thread::yield_now();
            continue;
        }
        let outcome = add(history);
        if locks {
            word.store(outcome.unwrap_or(history), Release);
            return outcome.map(drop);
        }
        let next = outcome?;
        if next == history
            || word
                .compare_exchange(history, next, Relaxed, Relaxed)
                .is_ok()
        {
            return Ok(());
        }
    }
}
