//! Loads and stores, by the [`Pattern`] of their offsets.

use super::step;
use crate::lanes::{Block, Lane, WIDTH, block_of};
use crate::relaxed::{load_relaxed, store_relaxed};
use crate::run::{Handler, Vector};
use crate::step::{Kind, Pattern};
use crate::units::Unit;

pub(super) fn survey<U: Unit>() -> Handler {
    step::<U>(
        #[inline(always)]
        // SAFETY: its operand is a vector of `u32`s, its result is a scalar, and some block is active.
        |m, it| unsafe {
            let ([offsets], blocks) = (m.vectors::<u32, 1>(it), m.blocks());
            let start = |block: Block| offsets.first(block).wrapping_sub(block.at.into());
            // The bits in which some offset is not what each pattern would have it be.
            let (mut same, mut runs, mut linear) = ([0; WIDTH], [0; WIDTH], 0);
            for &block in blocks {
                let (lanes, first) = (offsets.get(block), offsets.first(block));
                let distance = block_of(|lane| lanes[lane].wrapping_sub(first));
                same = block_of(|lane| same[lane] | distance[lane]);
                runs = block_of(|lane| runs[lane] | (distance[lane] ^ lane as u32));
                linear |= start(block) ^ start(blocks[0]);
            }
            let pattern = match (runs == [0; WIDTH], linear == 0) {
                (true, true) => Pattern::LINEAR,
                (true, false) => Pattern::RUNS,
                _ if same == [0; WIDTH] => Pattern::SAME,
                _ => Pattern::SCATTERED,
            };
            m.set_scalar(it.result, pattern);
        },
    )
}

/// Where the lanes of an access are.
#[derive(Clone, Copy)]
pub(super) struct Places<T> {
    pub first: *mut T,
    pub base: u32,
    pub offsets: Vector<u32>,
}

impl<T> Places<T> {
    /// That of a lane. If it is inactive, it may lie a little outside the memory, on either side.
    ///
    /// # Safety
    /// The block is active.
    #[inline(always)]
    pub unsafe fn at(self, block: Block, lane: usize) -> *mut T {
        // SAFETY: the caller's promise.
        let offset = self
            .base
            .wrapping_add(unsafe { *self.offsets.at(block).add(lane) });
        self.first.wrapping_offset(offset.cast_signed() as isize)
    }

    /// That of the block's first lane, if its active lanes are neighbours.
    ///
    /// # Safety
    /// The block is active, and the processor has `U`.
    #[inline(always)]
    unsafe fn run<U: Unit>(self, block: Block) -> Option<*mut T> {
        // SAFETY: the caller's promise.
        unsafe {
            let (offsets, first) = (self.offsets.get(block), block.first());
            let start = (*self.offsets.at(block).add(first)).wrapping_sub(first as u32);
            let strays =
                block_of(|lane| u8::from(offsets[lane] != start.wrapping_add(lane as u32)));
            (U::bits(strays) & block.bits == 0).then(|| self.at(block, first).wrapping_sub(first))
        }
    }
}

pub(super) fn load<U: Unit, T: Lane>(is_vector: bool) -> Handler {
    if !is_vector {
        return step::<U>(
            #[inline(always)]
            // SAFETY: its registers are scalars, and the offset is in range.
            |m, it| unsafe {
                let Kind::Load { memory, .. } = it.kind else {
                    return;
                };
                let (first, [offset]) = (m.span(memory).first.cast::<T>(), m.scalars::<u32, 1>(it));
                m.set_scalar(it.result, load_relaxed(first.add(offset as usize)));
            },
        );
    }
    step::<U>(
        #[inline(always)]
        // SAFETY: its registers are as `Kind::Load` says, some block is active, and each active lane's
        // offset is in range. Other places are read only within the span's readable part.
        |m, it| unsafe {
            let Kind::Load { memory, lends, .. } = it.kind else {
                return;
            };
            let (span, [base, _, pattern]) = (m.span(memory), m.scalars::<u32, 3>(it));
            let (first, [_, offsets]) = (span.first.cast::<T>(), m.vectors(it));
            let (places, readable) = (
                Places {
                    first,
                    base,
                    offsets,
                },
                span.readable / size_of::<T>(),
            );
            let (blocks, pattern) = (m.blocks(), u64::from(pattern));
            if pattern == Pattern::LINEAR && lends {
                let (lowest, highest) = (blocks[0], blocks[blocks.len() - 1]);
                let start = base.wrapping_add(offsets.first(lowest)) as usize;
                if start + usize::from(highest.at - lowest.at) + WIDTH <= readable {
                    return m.lend(it, first.add(start).wrapping_sub(lowest.at.into()));
                }
            }
            let result = m.own::<T>(it);
            match pattern {
                Pattern::LINEAR | Pattern::RUNS => {
                    for &block in blocks {
                        U::load(places.at(block, 0), result.at(block), block);
                    }
                }
                Pattern::SAME => {
                    for &block in blocks {
                        result.set(block, [load_relaxed(places.at(block, 0)); WIDTH]);
                    }
                }
                _ => {
                    for &block in blocks {
                        let to = result.at(block);
                        if U::window((first, readable), (base, offsets.at(block)), to, block) {
                            continue;
                        }
                        match places.run::<U>(block) {
                            Some(from) => U::load(from, to, block),
                            // The result may be where the offsets are, but each lane is read first.
                            None => block
                                .each(|lane| *to.add(lane) = load_relaxed(places.at(block, lane))),
                        }
                    }
                }
            }
        },
    )
}

pub(super) fn store<U: Unit, T: Lane>(has_offsets: bool) -> Handler {
    if !has_offsets {
        return step::<U>(
            #[inline(always)]
            // SAFETY: its operands are a vector of `T`s and an offset in range, and some block is active.
            |m, it| unsafe {
                let Kind::Store { memory } = it.kind else {
                    return;
                };
                let ([values], [_, offset]) = (m.vectors::<T, 1>(it), m.scalars::<u32, 2>(it));
                let last = m.blocks()[m.blocks().len() - 1];
                let to = m.span(memory).first.cast::<T>().add(offset as usize);
                store_relaxed(to, *values.at(last).add(last.last()));
            },
        );
    }
    step::<U>(
        #[inline(always)]
        // SAFETY: its operands are as `Kind::Store` says, and each active lane's offset is in range.
        |m, it| unsafe {
            let Kind::Store { memory } = it.kind else {
                return;
            };
            let ([values], [_, _, offsets]) = (m.vectors::<T, 1>(it), m.vectors(it));
            let (first, [_, base, _, pattern]) =
                (m.span(memory).first.cast(), m.scalars::<u32, 4>(it));
            let places = Places {
                first,
                base,
                offsets,
            };
            if let Pattern::LINEAR | Pattern::RUNS = pattern.into() {
                for &block in m.blocks() {
                    U::store(values.at(block), places.at(block, 0), block);
                }
                return;
            }
            for &block in m.blocks() {
                let from = values.at(block);
                match places.run::<U>(block) {
                    Some(to) => U::store(from, to, block),
                    None => {
                        block.each(|lane| store_relaxed(places.at(block, lane), *from.add(lane)))
                    }
                }
            }
        },
    )
}
