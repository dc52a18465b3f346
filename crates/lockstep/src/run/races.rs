//! The race detector, for the `check` device.
//!
//! Two accesses to a scalar race if different items make them, nothing orders them, and they are not
//! both reads, both atomic, or both stores of one value. Only a barrier orders, and only its own group.
//! So a kernel with barriers has two [histories](super::history) of an array: one of the whole launch, whose
//! owners are groups, and one that starts again at each barrier, whose owners are items. A shared array needs
//! only the second, and any other kernel only the first, with items as owners.

use wavelaunch_ir::Memory;

use super::access::{Access, Rival};
use super::history::Records;
use super::machine::{Instruction, Machine};
use super::shadows::Cursor;
use crate::lanes::{Block, Lane, block_of, with_size};
use crate::program::{Subject, Usage};

impl Machine<'_> {
    pub fn pass_barrier(&mut self) {
        self.watcher.pass_barrier();
    }

    /// Notes an access by each active lane, and tells whether one of them races.
    ///
    /// # Safety
    /// The watch is running, and the access is in range.
    #[inline(always)]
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

    /// # Safety
    /// As for [`watch`](Self::watch), and the access is of a `T`.
    #[inline(always)]
    unsafe fn find_race<T: Lane + PartialEq>(
        &mut self,
        it: &Instruction,
        number: u32,
        touch: u32,
    ) -> Option<(Block, usize, Rival)> {
        let job = self.job;
        let region = &job.program.regions[number as usize];
        let local_bits = job.batches.unit_size.next_power_of_two().ilog2();
        // SAFETY: its operands are both offsets and any stored value, and each active lane's is in range.
        unsafe {
            let ([base], [_, offsets]) = (self.scalars::<u32, 1>(it), self.vectors::<u32, 2>(it));
            let ([_, _, values], blocks) = (self.vectors::<T, 3>(it), self.blocks());
            let mut access = Access {
                first: self.span(number).first.cast::<T>(),
                values: (region.touches[touch as usize].usage == Usage::Write).then_some(values),
                records: Records::new(&region.touches),
                touch,
                region: number as usize,
                granules: size_of::<T>() / region.granule as usize,
                shadow: region
                    .is_global()
                    .then(|| Cursor::new(&job.shadows.0[number as usize])),
                has_barriers: job.program.has_barriers,
                // A batch here is one group, or else many items.
                first_item: self.first_unit << local_bits,
                local_bits,
            };
            for &block in blocks {
                let offsets = offsets.get(block);
                let offsets = block_of(|lane| base.wrapping_add(offsets[lane]));
                if let Err((lane, rival)) = access.note(self.watcher, block, &offsets) {
                    return Some((block, lane, rival));
                }
            }
        }
        None
    }

    /// # Safety
    /// The watch is running, and the block is active.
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
                "to accumulate, use an atomic such as `atomic_add` or `atomic_max`; or else read, wait at `item.barrier()`, and then write"
            }
            (false, true) => {
                "if items need each other's results, run them in separate launches; if they need the old values, \
                 write to a second array; to accumulate, use an atomic such as `atomic_add` or `atomic_max`"
            }
            (false, false) => {
                "if items need each other's results, run them in separate launches; if they need the old values, \
                 write to a second array"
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
