//! On a GPU, a part is one group's [tile](crate::tiles).
//!
//! A group lists the indices of its kept elements in shared memory, and then copies just those. So
//! neighbouring items write neighbouring elements, and long stretches with no flag set are not read.

use wavelaunch_core::__private::raw;
use wavelaunch_core::{Array, ArrayRef, Element, GroupItem, Int, Result, Sum};
use wavelaunch_macros::kernel;

use super::check_room;
use crate::scan_exclusive;
use crate::tiles::{RUN, group_size, move_rows, read, with_word};

/// Small groups wait less at their barriers. On an H200, 256 items take 8% longer.
const MOST_ITEMS: usize = 128;

pub(super) fn select<T: Element, U: Int>(
    x: &ArrayRef<T>,
    keep: &ArrayRef<U>,
    out: &mut ArrayRef<T>,
) -> Result<usize> {
    let device = x.device();
    let size = group_size(device, MOST_ITEMS, RUN * size_of::<u32>());
    let tiles = x.len().div_ceil(size * RUN);
    // With one more than there are tiles, the last start is the total.
    let mut counts = Array::zeros(device, tiles + 1)?;
    let mut starts = Array::zeros(device, tiles + 1)?;
    count_flags(keep, &mut counts)
        .group_size(size)
        .launch_groups(tiles)?;
    scan_exclusive(&counts, &mut starts, Sum)?;
    let count = starts.read(tiles)?;
    check_room(count, out.len())?;
    if count == 0 || size_of::<T>() == 0 {
        return Ok(count);
    }
    with_word!(T, |W, IS_ONE_WORD| {
        // SAFETY: they are not on the CPU, and the kernel copies whole rows.
        let (from, mut to) = unsafe { (raw::as_words::<W, T>(x), raw::as_words_mut(out)) };
        copy_kept::<U, W, IS_ONE_WORD>(keep, &starts, &from, &mut to)
            .group_size(size)
            .launch_groups(tiles)?
    });
    Ok(count)
}

#[kernel]
fn count_flags<U: Int>(item: GroupItem<1>, keep: &Array<U>, counts: &mut Array<usize>) {
    let ([me], [tile]) = (item.local(), item.group());
    let mut count = 0;
    for flag in read(item, tile, keep.len(), U::ZERO, |i| keep[i]) {
        count += u32::from(flag != U::ZERO);
    }
    let count = item.group_sum(count);
    if me == 0 {
        counts[tile] = count as usize;
    }
}

#[kernel]
fn copy_kept<U: Int, W: Int, const IS_ONE_WORD: bool>(
    item: GroupItem<1>,
    keep: &Array<U>,
    starts: &Array<usize>,
    from: &Array<W, 2>,
    to: &mut Array<W, 2>,
) {
    let ([me], [size], [tile]) = (item.local(), item.group_size(), item.group());
    // It first holds the flags, so that each item can take a run of them.
    let mut indices = item.shared::<u32, 1>([size * RUN]);
    let (start, end) = (starts[tile], starts[tile + 1]);
    let share = read(item, tile, keep.len(), U::ZERO, |i| keep[i]);
    for k in 0..RUN {
        indices[k * size + me] = u32::from(share[k] != U::ZERO);
    }
    item.barrier();
    let run: [u32; RUN] = std::array::from_fn(|k| indices[me * RUN + k]);
    let mut place = item.group_prefix_sum(run.iter().sum::<u32>());
    for k in 0..RUN {
        if run[k] != 0 {
            indices[place.min((size * RUN) as u32 - 1) as usize] = (me * RUN + k) as u32;
        }
        place += run[k];
    }
    item.barrier();
    let width = if IS_ONE_WORD { 1 } else { from.shape()[1] };
    let source = |i: usize| tile * size * RUN + indices[i] as usize;
    let shape = ((end - start) as u32, width as u32);
    move_rows(item, shape, from, source, to, |i| start + i);
}
