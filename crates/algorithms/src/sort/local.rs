//! How a group sorts its tile in shared memory by half a digit, which is four bits.
//!
//! Each item counts the 16 values in its own run of the tile. A prefix sum over all those counts,
//! value by value and then item by item, says where each item's keys of each value go. This needs only
//! barriers, so it is as good on a device with no subgroups.
//!
//! A counter holds two counts: that of a value `v` below 8 in its low 16 bits, and that of `v + 8` in
//! its high ones. So one prefix sum does the work of two.

use wavelaunch_core::{Array, Element, GroupItem, Int};
use wavelaunch_macros::device;

use crate::tiles::RUN;

/// The bits that are sorted by at once.
pub(super) const HALF: u32 = 4;
/// An item's counters that hold counts.
const ROWS: usize = 8;
/// An item's counters. With one more, items that each sum so many in a row use different banks. The
/// first in that last row receives the total, and what the row held before does not matter.
pub(super) const COUNTERS: usize = ROWS + 1;

/// Sorts by the bits from `shift` on, and gives the place to which each key of this item's run went.
/// `counters` has `COUNTERS` for each item. The tile can be read after the next barrier.
#[device]
pub(super) fn sort_by_half<U: Int>(
    item: GroupItem<1>,
    shift: u32,
    tile: &mut Array<U>,
    counters: &mut Array<u32>,
) -> [u32; RUN] {
    let ([me], [size]) = (item.local(), item.group_size());
    let run = own_run(item, tile);
    let value = |k: usize| (run[k] >> shift).cast::<u32>() % 16;
    // Value `v` is counted in the four bits from `4 * v` on.
    let mut counts = 0u64;
    for k in 0..RUN {
        counts += 1 << (4 * value(k));
    }
    let (low, high) = (counts as u32, (counts >> 32) as u32);
    let paired = [
        (low & 0xffff) | (high << 16),
        (low >> 16) | (high & 0xffff_0000),
    ];
    for row in 0..ROWS {
        counters[row * size + me] = (paired[row / 4] >> (row % 4 * 4)) & 0x000f_000f;
    }
    item.barrier();
    sum_counters(item, counters);
    item.barrier();

    let (all_low, mut places) = (counters[ROWS * size] & 0xffff, [0; RUN]);
    for k in 0..RUN {
        let (row, is_low) = (value(k) % ROWS as u32, value(k) < ROWS as u32);
        let own = (row * size as u32 + me as u32) as usize;
        // No other item uses this counter. But an atomic is one access, where `+=` is two.
        let both = counters.atomic_add(own, if is_low { 1 } else { 1 << 16 });
        places[k] = if is_low {
            both & 0xffff
        } else {
            all_low + (both >> 16)
        };
    }
    put(places, run, tile);
    places
}

/// Moves the elements of another tile as `sort_by_half` has moved the keys. It too can be read after
/// the next barrier.
#[device]
pub(super) fn follow(item: GroupItem<1>, places: [u32; RUN], tile: &mut Array<u32>) {
    let run = own_run(item, tile);
    item.barrier();
    put(places, run, tile);
}

/// Replaces each counter with the sum of those before it.
#[device]
fn sum_counters(item: GroupItem<1>, counters: &mut Array<u32>) {
    let first = item.local()[0] * COUNTERS;
    let (mut before, mut total) = ([0; COUNTERS], 0);
    for k in 0..COUNTERS {
        before[k] = total;
        total += counters[first + k];
    }
    let start = item.group_prefix_sum(total);
    for k in 0..COUNTERS {
        counters[first + k] = start + before[k];
    }
}

#[device]
fn own_run<T: Element>(item: GroupItem<1>, tile: &Array<T>) -> [T; RUN] {
    std::array::from_fn(|k| tile[item.local()[0] * RUN + k])
}

#[device]
fn put<T: Element>(places: [u32; RUN], run: [T; RUN], tile: &mut Array<T>) {
    let last = tile.len() as u32 - 1;
    for k in 0..RUN {
        tile[places[k].min(last) as usize] = run[k];
    }
}
