//! On a GPU, a pass is a count, a scan and a scatter.
//!
//! A group of the scatter first sorts its [tile](crate::tiles) in shared memory, so that neighbouring
//! items write neighbouring keys. Each tile has a group of its own: groups that run at the same time
//! then write next to each other, and the cache joins their pieces into whole lines.
//!
//! A group of the count takes a *part* of several tiles, which keeps the scan short.
//!
//! The last tile is padded with the greatest rank. That sorts last, so its places are past the end.

use std::mem::swap;

use wavelaunch_core::{Array, ArrayRef, Device, GroupItem, Int, Result, Sum};
use wavelaunch_macros::{Arg, device, kernel};

use super::local::{COUNTERS, HALF, follow, sort_by_half};
use super::{DIGITS, Pass, passes};
use crate::order::Order;
use crate::scan_exclusive;
use crate::tiles::{RUN, group_size, move_rows, read};

/// A longer tile has longer stretches of each digit to write, and needs a smaller table. It must be
/// shorter than 2^16, since `local` counts in 16 bits.
const MOST_ITEMS: usize = 512;
/// Groups enough to fill any device several times. Past that, parts grow instead.
const ENOUGH_PARTS: usize = 2048;
const MOST_TILES_IN_PART: usize = 16;

/// Key number `i` of a sorted tile goes to `starts[[digit, part]] + offsets[[tile, digit]] + i`.
#[derive(Arg)]
struct Table {
    /// A part has two to this power of tiles.
    part_bits: u32,
    /// The keys with a lesser digit, and those with this digit in earlier parts.
    starts: Array<u32, 2>,
    /// The keys with this digit in the part's earlier tiles, less this tile's with a lesser digit.
    /// It wraps.
    offsets: Array<u32, 2>,
}

/// What the passes of one sort have in common.
struct Workspace {
    group_size: usize,
    tiles: usize,
    /// The keys with each digit in each part.
    totals: Array<u32, 2>,
    table: Table,
}

impl Workspace {
    /// For `len` keys, each of which takes that many bytes of shared memory.
    fn new(device: &Device, len: usize, bytes: usize) -> Result<Self> {
        let per_item = RUN * bytes + COUNTERS * size_of::<u32>();
        let group_size = group_size(device, MOST_ITEMS, per_item);
        let tiles = len.div_ceil(group_size * RUN);
        let in_part = tiles.div_ceil(ENOUGH_PARTS).min(MOST_TILES_IN_PART);
        let part_bits = in_part.next_power_of_two().ilog2();
        let by_part = [DIGITS, tiles.div_ceil(1 << part_bits)];
        Ok(Self {
            group_size,
            tiles,
            totals: Array::zeros(device, by_part)?,
            table: Table {
                part_bits,
                starts: Array::zeros(device, by_part)?,
                offsets: Array::zeros(device, [tiles, DIGITS])?,
            },
        })
    }

    /// Fills the table for one pass.
    fn count<U: Int>(&mut self, pass: Pass<U>, keys: &ArrayRef<U>) -> Result<()> {
        let (table, [_, parts]) = (&mut self.table, self.totals.shape());
        count_digits(
            pass,
            table.part_bits,
            keys,
            &mut table.offsets,
            &mut self.totals,
        )
        .group_size(self.group_size)
        .launch_groups(parts)?;
        scan_exclusive(&self.totals, &mut table.starts, Sum)
    }
}

/// A key's room in shared memory, where some devices have only whole words.
fn shared_bytes<U>() -> usize {
    size_of::<U>().max(size_of::<u32>())
}

pub(super) fn sort<U: Int>(order: Order<U>, keys: &mut ArrayRef<U>) -> Result<()> {
    let mut work = Workspace::new(keys.device(), keys.len(), shared_bytes::<U>())?;
    let mut spare = Array::zeros(keys.device(), keys.len())?;
    let (mut from, mut to) = (keys, &mut *spare);
    for pass in passes(order) {
        work.count(pass, from)?;
        scatter_keys(pass, &work.table, from, to)
            .group_size(work.group_size)
            .launch_groups(work.tiles)?;
        swap(&mut from, &mut to);
    }
    // An odd number of passes ends in the spare array.
    if size_of::<U>() == 1 {
        to.copy_from(from)?;
    }
    Ok(())
}

/// `values` has a row of words for each key.
pub(super) fn sort_pairs<U: Int, W: Int, const IS_ONE_WORD: bool>(
    order: Order<U>,
    keys: &mut ArrayRef<U>,
    values: &mut ArrayRef<W, 2>,
) -> Result<()> {
    let (device, [len, width]) = (keys.device(), values.shape());
    let mut work = Workspace::new(device, len, shared_bytes::<U>() + size_of::<u32>())?;
    let mut spare_keys = Array::zeros(device, len)?;
    let mut spare_values = Array::zeros(device, [len, width])?;
    let (mut from, mut to) = ((keys, values), (&mut *spare_keys, &mut *spare_values));
    for pass in passes(order) {
        work.count(pass, from.0)?;
        scatter_pairs::<U, W, IS_ONE_WORD>(pass, &work.table, from.0, from.1, to.0, to.1)
            .group_size(work.group_size)
            .launch_groups(work.tiles)?;
        swap(&mut from, &mut to);
    }
    // An odd number of passes ends in the spare arrays.
    if size_of::<U>() == 1 {
        to.0.copy_from(from.0)?;
        to.1.copy_from(from.1)?;
    }
    Ok(())
}

/// This item's share of a tile's keys.
#[device]
fn read_keys<U: Int>(item: GroupItem<1>, pass: Pass<U>, tile: usize, keys: &Array<U>) -> [U; RUN] {
    read(item, tile, keys.len(), pass.order.key(U::MAX), |i| keys[i])
}

#[kernel]
fn count_digits<U: Int>(
    item: GroupItem<1>,
    pass: Pass<U>,
    part_bits: u32,
    keys: &Array<U>,
    offsets: &mut Array<u32, 2>,
    totals: &mut Array<u32, 2>,
) {
    let ([me], [size], [part]) = (item.local(), item.group_size(), item.group());
    let mut in_tile = item.shared::<u32, 1>([DIGITS]);
    let mut in_part = item.shared::<u32, 1>([DIGITS]);
    // Each item looks after this many digits in a row, unless there are none left for it.
    let own = DIGITS.div_ceil(size);
    for tile in part << part_bits..offsets.shape()[0].min((part + 1) << part_bits) {
        for key in read_keys(item, pass, tile, keys) {
            in_tile.atomic_add(pass.digit(pass.order.rank(key)), 1);
        }
        item.barrier();
        let mut total = 0;
        for k in 0..own {
            total += in_tile.get(me * own + k).unwrap_or(0);
        }
        let mut lesser = item.group_prefix_sum(total);
        for k in 0..own {
            let digit = me * own + k;
            if digit < DIGITS {
                let (count, earlier) = (in_tile[digit], in_part[digit]);
                offsets[[tile, digit]] = earlier - lesser;
                in_tile[digit] = 0;
                in_part[digit] = earlier + count;
                lesser += count;
            }
        }
        item.barrier();
    }
    for k in 0..own {
        let digit = me * own + k;
        if digit < DIGITS {
            totals[[digit, part]] = in_part[digit];
        }
    }
}

/// Copies the ranks of the group's keys to `ranks`, and what the table has for each digit to `bases`.
#[device]
fn load_tile<U: Int>(
    item: GroupItem<1>,
    pass: Pass<U>,
    table: &Table,
    keys: &Array<U>,
    ranks: &mut Array<U>,
    bases: &mut Array<u32>,
) {
    let ([me], [size], [tile]) = (item.local(), item.group_size(), item.group());
    let share = read_keys(item, pass, tile, keys);
    for k in 0..DIGITS.div_ceil(size) {
        let digit = k * size + me;
        if digit < DIGITS {
            let start = table.starts[[digit, tile >> table.part_bits]];
            bases[digit] = start + table.offsets[[tile, digit]];
        }
    }
    for k in 0..RUN {
        ranks[k * size + me] = pass.order.rank(share[k]);
    }
}

#[kernel]
fn scatter_keys<U: Int>(
    item: GroupItem<1>,
    pass: Pass<U>,
    table: &Table,
    keys: &Array<U>,
    to: &mut Array<U>,
) {
    let ([me], [size]) = (item.local(), item.group_size());
    let mut ranks = item.shared::<U, 1>([size * RUN]);
    let mut counters = item.shared::<u32, 1>([size * COUNTERS]);
    let mut bases = item.shared::<u32, 1>([DIGITS]);
    load_tile(item, pass, table, keys, &mut ranks, &mut bases);
    item.barrier();
    for half in 0..2 {
        sort_by_half(item, pass.shift + half * HALF, &mut ranks, &mut counters);
        item.barrier();
    }
    for k in 0..RUN {
        let (i, rank) = (k * size + me, ranks[k * size + me]);
        let place = (bases[pass.digit(rank)] + i as u32) as usize;
        if place < to.len() {
            to[place] = pass.order.key(rank);
        }
    }
}

/// A value of one word goes through shared memory with its key. For a longer one, its index in the
/// tile does, and it is fetched at the end.
#[kernel]
fn scatter_pairs<U: Int, W: Int, const IS_ONE_WORD: bool>(
    item: GroupItem<1>,
    pass: Pass<U>,
    table: &Table,
    keys: &Array<U>,
    values: &Array<W, 2>,
    to_keys: &mut Array<U>,
    to_values: &mut Array<W, 2>,
) {
    let ([me], [size], [tile]) = (item.local(), item.group_size(), item.group());
    let mut ranks = item.shared::<U, 1>([size * RUN]);
    let mut carried = item.shared::<u32, 1>([size * RUN]);
    let mut counters = item.shared::<u32, 1>([size * COUNTERS]);
    let mut bases = item.shared::<u32, 1>([DIGITS]);
    let share = if IS_ONE_WORD {
        read(item, tile, keys.len(), 0, |i| values[[i, 0]].cast::<u32>())
    } else {
        std::array::from_fn(|k| (k * size + me) as u32)
    };
    load_tile(item, pass, table, keys, &mut ranks, &mut bases);
    for k in 0..RUN {
        carried[k * size + me] = share[k];
    }
    item.barrier();
    for half in 0..2 {
        let places = sort_by_half(item, pass.shift + half * HALF, &mut ranks, &mut counters);
        follow(item, places, &mut carried);
        item.barrier();
    }
    for k in 0..RUN {
        let (i, rank) = (k * size + me, ranks[k * size + me]);
        let (place, word) = ((bases[pass.digit(rank)] + i as u32) as usize, carried[i]);
        if place < to_keys.len() {
            to_keys[place] = pass.order.key(rank);
            if IS_ONE_WORD {
                to_values[[place, 0]] = word.cast::<W>();
            }
        }
    }
    if !IS_ONE_WORD {
        let source = |i: usize| tile * size * RUN + carried[i] as usize;
        let target = |i: usize| (bases[pass.digit(ranks[i])] + i as u32) as usize;
        let shape = ((size * RUN) as u32, values.shape()[1] as u32);
        move_rows(item, shape, values, source, to_values, target);
    }
}
