//! How a GPU's group reads and moves its *tile*: the stretch of an array with `RUN` elements for
//! each of its items.
//!
//! An element that is only moved is seen as a row of words, which are integers. So one kernel serves
//! elements of any size, and enums with fields, which a kernel could not otherwise scatter.
//!
//! Some indices are clamped with `min` though they cannot be too large, so that every check is
//! proved away.

use wavelaunch_core::{Array, Device, Element, GroupItem, Int};
use wavelaunch_macros::device;

/// The elements of one item. It is odd, so that runs start in different banks of shared memory, and
/// it fits in the four bits that sorting counts in.
pub(crate) const RUN: usize = 15;

/// Room for a group's collectives, and for what else it shares that does not grow with its size.
const SPARE_BYTES: usize = 2048;

/// Evaluates `$body` with `$word` as the type of the words of `$ty`, and the constant `$is_one` as
/// whether it has just one. Only that case is compiled.
macro_rules! with_word {
    ($ty:ty, |$word:ident, $is_one:ident| $body:expr) => {
        if const { align_of::<$ty>() == 1 } {
            type $word = u8;
            with_word!(@count $ty, $word, $is_one, $body)
        } else if const { align_of::<$ty>() == 2 } {
            type $word = u16;
            with_word!(@count $ty, $word, $is_one, $body)
        } else {
            type $word = u32;
            with_word!(@count $ty, $word, $is_one, $body)
        }
    };
    (@count $ty:ty, $word:ty, $is_one:ident, $body:expr) => {
        if const { size_of::<$ty>() == size_of::<$word>() } {
            const $is_one: bool = true;
            $body
        } else {
            const $is_one: bool = false;
            $body
        }
    };
}
pub(crate) use with_word;

/// The largest power of two up to `most` that the device allows, if each item shares that many bytes.
pub(crate) fn group_size(device: &Device, most: usize, bytes: usize) -> usize {
    let info = device.info();
    // Without shuffles, a collective takes a word from each item.
    let by_memory = info.max_shared_bytes.saturating_sub(SPARE_BYTES) / (bytes + size_of::<u32>());
    1 << by_memory.min(info.max_group_size).clamp(1, most).ilog2()
}

/// This item's share of a tile of an array of `len`, with `padding` past the end. Neighbouring items
/// read neighbouring elements: the `k`th is number `k * size + me` of the tile.
#[device]
pub(crate) fn read<T: Element>(
    item: GroupItem<1>,
    tile: usize,
    len: usize,
    padding: T,
    element: impl Fn(usize) -> T,
) -> [T; RUN] {
    let ([me], [size]) = (item.local(), item.group_size());
    let (first, mut share) = (tile * size * RUN + me, [padding; RUN]);
    // Only the last tile pays for testing each index.
    if first < len.saturating_sub((RUN - 1) * size) {
        for k in 0..RUN {
            share[k] = element(first + k * size);
        }
    } else {
        for k in 0..RUN {
            if first + k * size < len {
                share[k] = element(first + k * size);
            }
        }
    }
    share
}

/// Has the group copy row `source(i)` of `from` to row `target(i)` of `to`, for each `i` below
/// `count`, which is at most a tile's length. Targets past the end are left out.
///
/// Each row has `width` words. Neighbouring items take neighbouring words.
#[device]
pub(crate) fn move_rows<W: Int>(
    item: GroupItem<1>,
    (count, width): (u32, u32),
    from: &Array<W, 2>,
    source: impl Fn(usize) -> usize,
    to: &mut Array<W, 2>,
    target: impl Fn(usize) -> usize,
) {
    let (me, size) = (item.local()[0] as u32, item.group_size()[0] as u32);
    let (tile_len, last) = (size * RUN as u32, from.shape()[0] - 1);
    for round in 0..width {
        let word = |k: usize| round * tile_len + k as u32 * size + me;
        let row = |k: usize| (word(k) / width).min(tile_len - 1) as usize;
        // All the loads are on their way before the first store has to wait for one.
        let mut held = [W::ZERO; RUN];
        for k in 0..RUN {
            held[k] = from[[source(row(k)).min(last), (word(k) % width) as usize]];
        }
        for k in 0..RUN {
            let place = target(row(k));
            if (word(k) < count * width) & (place < to.shape()[0]) {
                to[[place, (word(k) % width) as usize]] = held[k];
            }
        }
    }
}
