//! On a GPU, the passes after the first: a group combines a tile of totals, in order.

use wavelaunch_macros::kernel;

use super::operators::Combine;
use super::passes::Pass;
use crate::host::array::Scratch;
use crate::lang::value::Enums;
use crate::{Array, ArrayRef, Device, Element, GroupItem, Item, Result};

const MOST_ITEMS: usize = 256;
/// The totals that an item combines by itself: at least this many if there are enough,
const SHORT_RUN: usize = 4;
/// and at most this many, or twice that if it saves a pass.
const LONG_RUN: usize = 16;
/// Neighbouring columns that a group reads together, unless it has items to spare.
const COLUMNS: usize = 8;

/// The group is seen as `[outer, 1 << row_bits, 1 << column_bits]`. Those are arguments so that one
/// compile serves every shape.
#[kernel]
fn combine_totals<T: Element, C: Combine<T>>(
    item: GroupItem<3>,
    op: C,
    (run, row_bits, column_bits): (usize, u32, u32),
    x: &Array<T, 3>,
    totals: &mut Array<T, 3>,
) {
    let (me, size) = (item.local()[2], item.group_size()[2]);
    let ([outer, along, inner], tile) = (x.shape(), item.group());
    let (rows, columns) = (1usize << row_bits, 1usize << column_bits);
    let row = (me >> column_bits) & (rows - 1);
    let a = tile[0] * (size >> (row_bits + column_bits)) + (me >> (row_bits + column_bits));
    let b = tile[2] * columns + (me & (columns - 1));

    let mut total = op.identity();
    if a < outer && b < inner {
        // Where the order is free, neighbouring items read neighbouring rows.
        let (pitch, step) = if C::COMMUTES { (1, rows) } else { (run, 1) };
        let first = tile[1] * rows * run + row * pitch;
        for batch in 0..run.div_ceil(LONG_RUN) {
            // With no exit from this loop, all of its loads are on their way at once.
            for k in 0..LONG_RUN {
                let (round, r) = (batch * LONG_RUN + k, first + (batch * LONG_RUN + k) * step);
                let next = if round < run && r < along {
                    x[[a, r, b]]
                } else {
                    op.identity()
                };
                total = op.combine(total, next);
            }
        }
    }

    let mut handed = item.shared::<T, 1>([size]);
    for bit in 0..row_bits {
        // An item hands its total on in the round of its row's lowest set bit.
        let low_bits = row & ((2 << bit) - 1);
        if low_bits == 1 << bit {
            handed[me] = total;
        }
        item.barrier();
        if low_bits == 0 {
            // The `min` changes nothing, and lets the check be proved away.
            total = op.combine(total, handed[(me + (columns << bit)).min(size - 1)]);
        }
    }
    if row == 0 && a < outer && b < inner {
        totals[[a, tile[1], b]] = total;
    }
}

/// For enums with fields, which a group cannot hand over in shared memory.
#[kernel]
fn combine_runs<T: Element, C: Combine<T>>(
    item: Item<3>,
    op: C,
    run: usize,
    x: &Array<T, 3>,
    totals: &mut Array<T, 3>,
) {
    let [a, piece, b] = item.index();
    let rows = piece * run..x.shape()[1].min((piece + 1) * run);
    totals[item.index()] = rows.fold(op.identity(), |total, r| op.combine(total, x[[a, r, b]]));
}

const fn has_enums<T: Element>() -> bool {
    !matches!(T::ENUMS, Enums::None)
}

/// A power of two, as large as the device and its shared memory allow.
fn group_size<T: Element>(device: &Device) -> usize {
    if has_enums::<T>() {
        return 1;
    }
    let info = device.info();
    let by_memory = info.max_shared_bytes.min(32 << 10) / size_of::<T>().next_multiple_of(4).max(4);
    1 << by_memory
        .min(info.max_group_size)
        .clamp(1, MOST_ITEMS)
        .ilog2()
}

/// Reduces a dense array into a smaller one.
pub(super) fn reduce<T: Element, C: Combine<T>, const N: usize>(
    x: &ArrayRef<T, N>,
    op: C,
    out: &mut ArrayRef<T, N>,
) -> Result<()> {
    let Some(pass) = Pass::next(&x.shape(), &out.shape()) else {
        return out.copy_from(x);
    };
    let (
        size,
        Pass {
            outer,
            along,
            inner,
            ..
        },
    ) = (group_size::<T>(x.device()), pass);
    let columns = inner.next_power_of_two().min(COLUMNS).min(size);
    let rows = along
        .div_ceil(SHORT_RUN)
        .next_power_of_two()
        .min(size / columns);
    let columns = inner.next_power_of_two().min(size / rows);
    let run = match along.div_ceil(rows) {
        all if all <= 2 * LONG_RUN => all,
        _ => LONG_RUN,
    };
    let pieces = along.div_ceil(rows * run);
    let groups = [
        outer.div_ceil(size / (rows * columns)),
        pieces,
        inner.div_ceil(columns),
    ];

    let launch = |totals: &mut ArrayRef<T, N>| {
        let x = x.reshape([outer, along, inner])?;
        let mut totals = totals.reshape_mut([outer, pieces, inner])?;
        if const { has_enums::<T>() } {
            return combine_runs(op, run, &x, &mut totals).launch(..);
        }
        let tile = (run, rows.ilog2(), columns.ilog2());
        combine_totals(op, tile, &x, &mut totals)
            .group_size([1, 1, size])
            .launch_groups(groups)
    };
    let shape = pass.leaves(x.shape(), pieces);
    if shape == out.shape() {
        return launch(out);
    }
    let mut totals = Scratch::new(x.device(), shape)?;
    launch(&mut totals)?;
    reduce(&totals, op, out)
}
