//! Adds one step's accesses to their histories.
//!
//! A store is made here too, early and under the history's lock. Otherwise another of the same value
//! could find this one's record, but not yet its value.

use std::sync::atomic::Ordering::Relaxed;

use super::history::Records;
use super::machine::Vector;
use super::shadows::{Cursor, Watcher};
use crate::lanes::{Block, FULL, Lane, WIDTH};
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
    /// Notes a lane's access, unless it races.
    ///
    /// # Safety
    /// The lane is active, and the offset is its own.
    #[inline(always)]
    pub unsafe fn note(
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
            self.shadow.as_mut().map(|it| &it.histories(granule)[0]),
        );
        // SAFETY: the caller's promise.
        let keeps_value = unsafe { store(self.values, block, lane, at) };
        if let Some(history) = whole {
            let new = records.record(self.first_item + own, self.touch);
            let owner_bits = if self.has_barriers { local_bits } else { 0 };
            let next = records.add(history.load(Relaxed), new, owner_bits, keeps_value);
            history.store(next.map_err(|other| rival(0, other))?, Relaxed);
        }
        let recent = match whole {
            None => Some(watcher.in_shared(self.region, granule)),
            Some(_) => self
                .has_barriers
                .then(|| watcher.in_array(at.addr()))
                .flatten(),
        };
        if let Some(history) = recent {
            let next = records.add(*history, records.record(own, self.touch), 0, keeps_value);
            *history = next.map_err(|other| rival(self.first_item, other))?;
        }
        Ok(())
    }

    /// Notes a whole block's accesses at once, if it can, and tells whether it did. They must be to
    /// neighbours whose histories differ only as their items do, so that one verdict holds for all.
    ///
    /// # Safety
    /// The block is active, and the offsets are its own.
    #[inline(always)]
    pub unsafe fn note_run(&mut self, block: Block, offsets: &[usize; WIDTH]) -> bool {
        let (records, start) = (self.records, offsets[0]);
        let is_run = (0..WIDTH).fold(true, |all, lane| all & (offsets[lane] == start + lane));
        let is_simple = block.bits == FULL && is_run && self.granules == 1 && !self.has_barriers;
        let shadow = self.shadow.as_mut().filter(|_| is_simple);
        let Some(histories) = shadow.and_then(|it| it.histories(start).first_chunk::<WIDTH>())
        else {
            return false;
        };
        let old = histories[0].load(Relaxed);
        let are_alike =
            (0..WIDTH).all(|lane| histories[lane].load(Relaxed) == records.shifted(old, lane));
        let new = records.record(self.first_item + usize::from(block.at), self.touch);
        let next = [false, true].map(|keeps_value| records.add(old, new, 0, keeps_value));
        let (true, [Ok(changed), Ok(kept)]) = (are_alike, next) else {
            return false;
        };
        for (lane, history) in histories.iter().enumerate() {
            // SAFETY: the caller's promise.
            let keeps_value =
                unsafe { store(self.values, block, lane, self.first.add(start + lane)) };
            history.store(
                records.shifted(if keeps_value { kept } else { changed }, lane),
                Relaxed,
            );
        }
        true
    }
}
