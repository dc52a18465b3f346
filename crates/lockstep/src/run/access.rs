//! Adds one step's accesses to their histories.
//!
//! A store is made here too, early and under the history's lock. Otherwise another of the same value
//! could find this one's record, but not yet its value.

use super::history::{FRESH, Records};
use super::machine::Vector;
use super::shadows::{Cursor, Watcher};
use crate::lanes::{Block, FULL, Lane, WIDTH, block_of};
use crate::program::Touch;
use crate::relaxed::{load_relaxed, store_relaxed};

/// The other side of a race.
pub(super) struct Rival {
    pub unit: usize,
    pub local: usize,
    pub touch: Touch,
}

pub(super) struct Access<'a, T> {
    /// Where the region starts.
    pub first: *mut T,
    /// What it stores, if it does.
    pub values: Option<Vector<T>>,
    pub records: Records<'a>,
    pub touch: u32,
    pub region: usize,
    /// How many make one `T`.
    pub granules: usize,
    /// A shared array has none.
    pub shadow: Option<Cursor<'a>>,
    pub has_barriers: bool,
    /// The number of the batch's first item, whose low `local_bits` give its place in its group.
    pub first_item: usize,
    pub local_bits: u32,
}

/// Stores a lane's value, if there are any, and tells whether that was there already.
///
/// # Safety
/// The lane is active, and `at` is its scalar.
#[inline(always)]
unsafe fn store<T: Lane + PartialEq>(
    values: Option<Vector<T>>,
    block: Block,
    lane: usize,
    at: *mut T,
) -> bool {
    // SAFETY: the caller's promise.
    values.is_some_and(|values| unsafe {
        let (old, new) = (load_relaxed(at), *values.at(block).add(lane));
        store_relaxed(at, new);
        old == new
    })
}

impl<T: Lane + PartialEq> Access<'_, T> {
    /// Notes a block's accesses, up to the first lane that races.
    ///
    /// # Safety
    /// The block is active, and the offsets are its own.
    #[inline(always)]
    pub unsafe fn note(
        &mut self,
        watcher: &mut Watcher,
        block: Block,
        offsets: &[u32; WIDTH],
    ) -> Result<(), (usize, Rival)> {
        let start = offsets[0];
        let is_run = *offsets == block_of(|lane| start.wrapping_add(lane as u32));
        let is_simple = block.bits == FULL && is_run && self.granules == 1;
        // SAFETY: the caller's promise.
        if is_simple && unsafe { self.note_run(watcher, block, start as usize) } {
            return Ok(());
        }
        // Where two items have read or updated a scalar with no race, a third adds nothing.
        let most = match self.values.is_none() && *offsets == [start; WIDTH] {
            true => 2,
            false => WIDTH,
        };
        // SAFETY: the caller's promise.
        unsafe { self.note_lanes(watcher, block, offsets, most) }
    }

    /// Likewise, one by one, for at `most` so many lanes. Vectors are no help, so all processors share it.
    ///
    /// # Safety
    /// As for [`note`](Self::note).
    #[inline(never)]
    unsafe fn note_lanes(
        &mut self,
        watcher: &mut Watcher,
        block: Block,
        offsets: &[u32; WIDTH],
        most: usize,
    ) -> Result<(), (usize, Rival)> {
        for lane in block.active().take(most) {
            // SAFETY: the caller's promise.
            unsafe { self.note_lane(watcher, block, lane, offsets[lane] as usize) }
                .map_err(|rival| (lane, rival))?;
        }
        Ok(())
    }

    /// # Safety
    /// The lane is active, and the offset is its own.
    #[inline(always)]
    unsafe fn note_lane(
        &mut self,
        watcher: &mut Watcher,
        block: Block,
        lane: usize,
        offset: usize,
    ) -> Result<(), Rival> {
        let (records, local_bits) = (self.records, self.local_bits);
        let (own, granule) = (usize::from(block.at) + lane, offset * self.granules);
        let rival = |first: usize, record| Rival {
            unit: (first + records.item(record)) >> local_bits,
            local: (first + records.item(record)) & ((1 << local_bits) - 1),
            touch: records.touch(record),
        };
        let (at, whole) = (
            self.first.wrapping_add(offset),
            self.shadow.as_mut().map(|it| &mut it.histories(granule)[0]),
        );
        // SAFETY: the caller's promise.
        let keeps_value = unsafe { store(self.values, block, lane, at) };
        let in_group = records.record(own, self.touch);
        let recent = match whole {
            None => Some(&mut watcher.in_shared::<1>(self.region, granule)[0]),
            Some(history) => {
                let new = records.record(self.first_item + own, self.touch);
                let owner_bits = if self.has_barriers { local_bits } else { 0 };
                let old = *history;
                let next = records.add(old, new, owner_bits, keeps_value);
                *history = next.map_err(|other| rival(0, other))?;
                match (self.has_barriers, old) {
                    (false, _) => None,
                    (true, FRESH) => {
                        watcher.begin_in_array(at.addr(), in_group);
                        None
                    }
                    (true, _) => watcher.in_array(at.addr()),
                }
            }
        };
        if let Some(history) = recent {
            let next = records.add(*history, in_group, 0, keeps_value);
            *history = next.map_err(|other| rival(self.first_item, other))?;
        }
        Ok(())
    }

    /// Notes accesses to neighbours all at once, if it can, and tells whether it did.
    ///
    /// # Safety
    /// The whole block is active, and its offsets count up from `start`.
    #[inline(always)]
    unsafe fn note_run(&mut self, watcher: &mut Watcher, block: Block, start: usize) -> bool {
        let (records, values, first) = (self.records, self.values, self.first.wrapping_add(start));
        let own = usize::from(block.at);
        // SAFETY: the caller's promise.
        let store = |lane| unsafe { store(values, block, lane, first.add(lane)) };
        let Some(shadow) = &mut self.shadow else {
            let histories = watcher.in_shared::<WIDTH>(self.region, start);
            let new = records.record(own, self.touch);
            return records.add_run(histories, new, store);
        };
        let Some(histories) = shadow.histories(start).first_chunk_mut::<WIDTH>() else {
            return false;
        };
        // With groups as owners, only a first access is the same for every lane.
        if self.has_barriers && histories[0] != FRESH {
            return false;
        }
        let new = records.record(self.first_item + own, self.touch);
        let is_noted = records.add_run(histories, new, store);
        if is_noted && self.has_barriers {
            for lane in 0..WIDTH {
                let record = records.record(own + lane, self.touch);
                watcher.begin_in_array(first.wrapping_add(lane).addr(), record);
            }
        }
        is_noted
    }
}
