//! On a GPU, a group works on a part of one row.
//!
//! Memory is fastest when neighbouring items read neighbouring elements, but an operator that does
//! not commute needs each item to have a run of them. So a part goes through shared memory.
//!
//! Some indices are clamped with `min` though they cannot be too large, so that every check is
//! proved away.

use std::marker::PhantomData;

use wavelaunch_core::{Array, Combine, Device, Element, GroupItem};
use wavelaunch_macros::{device, kernel};

const MOST_ITEMS: usize = 256;
/// For short rows. Each further size would be another compile.
const FEW_ITEMS: usize = 32;

struct Run<T>(PhantomData<T>);

impl<T> Run<T> {
    /// An element's room in shared memory, where some devices have only whole words.
    const BYTES: usize = if size_of::<T>() < 4 {
        4
    } else {
        size_of::<T>()
    };
    /// The elements of one item: about 64 bytes. It is odd, so that runs start in different banks.
    const LEN: usize = (60 / Self::BYTES) | 1;
}

/// A power of two, as large as rows of this length, the device and its shared memory allow.
pub(super) fn group_size<T>(device: &Device, len: usize) -> usize {
    let info = device.info();
    let by_memory = info.max_shared_bytes.min(32 << 10) / ((Run::<T>::LEN + 2) * Run::<T>::BYTES);
    // A part of one element would never shorten anything.
    1 << by_memory
        .min(info.max_group_size)
        .min(if len <= FEW_ITEMS * Run::<T>::LEN {
            FEW_ITEMS
        } else {
            MOST_ITEMS
        })
        .clamp(2, MOST_ITEMS)
        .ilog2()
}

/// An element, or the identity past its row's end. That test costs more than all else that is done with an
/// element, so it is left to the last group.
#[device]
fn padded<T: Element, C: Combine<T>>(op: C, x: &Array<T, 2>, [row, i]: [usize; 2]) -> T {
    if i < x.shape()[1] {
        x[[row, i]]
    } else {
        op.identity()
    }
}

/// Whether `count` elements that lie `step` apart, from `first` on, are all within `len`.
#[device]
fn all_within(len: usize, first: usize, count: usize, step: usize) -> bool {
    first < len.saturating_sub((count - 1) * step)
}

/// Copies the group's part to `part`, and gives the total of this item's run in it.
#[device]
fn load_part<T: Element, C: Combine<T>>(
    item: GroupItem<2>,
    op: C,
    x: &Array<T, 2>,
    part: &mut Array<T>,
) -> T {
    let ([_, me], [_, size], [row, group]) = (item.local(), item.group_size(), item.group());
    let first = group * size * Run::<T>::LEN + me;
    if all_within(x.shape()[1], first, Run::<T>::LEN, size) {
        for k in 0..Run::<T>::LEN {
            part[k * size + me] = x[[row, first + k * size]];
        }
    } else {
        for k in 0..Run::<T>::LEN {
            part[k * size + me] = padded(op, x, [row, first + k * size]);
        }
    }
    item.barrier();
    let mut total = part[me * Run::<T>::LEN];
    for k in 1..Run::<T>::LEN {
        total = op.combine(total, part[me * Run::<T>::LEN + k]);
    }
    total
}

/// Writes the group's values, combined in order, to its place in `totals`.
#[device]
fn store_total<T: Element, C: Combine<T>>(
    item: GroupItem<2>,
    op: C,
    mut value: T,
    totals: &mut Array<T, 2>,
) {
    let ([_, me], [_, size]) = (item.local(), item.group_size());
    let mut values = item.shared::<T, 1>([size]);
    let mut step = 1;
    while step < size as u32 {
        // An item hands its value on in the round of its lowest set bit.
        let index = me as u32 & (2 * step - 1);
        if index == step {
            values[me] = value;
        }
        item.barrier();
        if index == 0 {
            value = op.combine(
                value,
                values[(me as u32 + step).min(size as u32 - 1) as usize],
            );
        }
        step *= 2;
    }
    if me == 0 {
        totals[item.group()] = value;
    }
}

/// The values of the earlier items of the group, combined.
#[device]
fn before_item<T: Element, C: Combine<T>>(item: GroupItem<2>, op: C, mut value: T) -> T {
    let ([_, me], [_, size]) = (item.local(), item.group_size());
    // Rounds take turns with the rows, and so need only one barrier each.
    let mut values = item.shared::<T, 2>([2, size]);
    let (mut step, mut round) = (1, 0usize);
    while step < size {
        values[[round & 1, me]] = value;
        item.barrier();
        if me >= step {
            value = op.combine(values[[round & 1, (me - step).min(size - 1)]], value);
        }
        (step, round) = (2 * step, round + 1);
    }
    values[[round & 1, me]] = value;
    item.barrier();
    let before = values[[round & 1, me.max(1) - 1]];
    if me == 0 { op.identity() } else { before }
}

#[kernel]
pub(super) fn total<T: Element, C: Combine<T>>(
    item: GroupItem<2>,
    op: C,
    x: &Array<T, 2>,
    totals: &mut Array<T, 2>,
) {
    let mut part = item.shared::<T, 1>([item.group_size()[1] * Run::<T>::LEN]);
    let total = load_part(item, op, x, &mut part);
    store_total(item, op, total, totals);
}

#[kernel]
pub(super) fn scan<T: Element, C: Combine<T>>(
    item: GroupItem<2>,
    op: C,
    inclusive: bool,
    x: &Array<T, 2>,
    starts: &Array<T, 2>,
    out: &mut Array<T, 2>,
) {
    let ([_, me], [_, size], [row, group]) = (item.local(), item.group_size(), item.group());
    let start = starts[[row, group]];
    let start = if group == 0 { op.identity() } else { start };
    let mut part = item.shared::<T, 1>([size * Run::<T>::LEN]);
    let total = load_part(item, op, x, &mut part);
    // Apart from `start`, in which small floats would be lost one by one.
    let mut before = before_item(item, op, total);
    for k in 0..Run::<T>::LEN {
        let index = me * Run::<T>::LEN + k;
        let through = op.combine(before, part[index]);
        part[index] = op.combine(start, if inclusive { through } else { before });
        before = through;
    }
    item.barrier();
    let first = group * size * Run::<T>::LEN + me;
    if all_within(out.shape()[1], first, Run::<T>::LEN, size) {
        for k in 0..Run::<T>::LEN {
            out[[row, first + k * size]] = part[k * size + me];
        }
    } else {
        for k in 0..Run::<T>::LEN {
            if first + k * size < out.shape()[1] {
                out[[row, first + k * size]] = part[k * size + me];
            }
        }
    }
}

/// The elements in the part of a group of this size.
pub(super) fn part_len<T>(size: usize) -> usize {
    size * Run::<T>::LEN
}
