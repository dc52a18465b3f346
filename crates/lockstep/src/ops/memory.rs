//! Loads and stores, by the [`Pattern`] of their offsets.

use super::step;
use crate::lanes::{Block, FULL, Lane, WIDTH, block_of, keep_rounds_apart};
use crate::relaxed::{load_relaxed, store_relaxed};
use crate::run::{Handler, Instruction, Machine, Vector};
use crate::step::{Kind, Pattern};
use crate::units::Unit;

/// After this many blocks whose lanes lay far apart, a load stops looking for ones that do not.
const PATIENCE: u32 = 3;

/// An access that moves by no more bytes than this finds most of its memory in the cache.
const NEAR: usize = 128;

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
                keep_rounds_apart();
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
    first: *mut T,
    base: u32,
    offsets: Vector<u32>,
}

impl<T> Places<T> {
    /// Those of a step that writes `memory`.
    ///
    /// # Safety
    /// It is running, and its operands start with its values, base and offsets.
    #[inline(always)]
    pub unsafe fn written(m: &Machine<'_>, it: &Instruction, memory: u32) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            let ([_, base], [_, _, offsets]) = (m.scalars(it), m.vectors(it));
            Self {
                first: m.span(memory).first.cast(),
                base,
                offsets,
            }
        }
    }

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

    /// That of the batch's first lane, if all its lanes are neighbours.
    ///
    /// # Safety
    /// The block is active.
    #[inline(always)]
    unsafe fn lane_zero(self, block: Block) -> *mut T {
        // SAFETY: the caller's promise.
        unsafe { self.at(block, 0) }.wrapping_sub(block.at.into())
    }

    /// Whether all the lanes of these blocks, which are neighbours, lie in the first `bytes`.
    ///
    /// # Safety
    /// The blocks are active, and there is one.
    #[inline(always)]
    unsafe fn are_readable(self, blocks: &[Block], bytes: usize) -> bool {
        let (lowest, highest) = (blocks[0], blocks[blocks.len() - 1]);
        // SAFETY: the caller's promise.
        let start = self
            .base
            .wrapping_add(unsafe { self.offsets.first(lowest) }) as usize;
        (start + usize::from(highest.at - lowest.at) + WIDTH) * size_of::<T>() <= bytes
    }

    /// The offsets of a block's lanes.
    ///
    /// # Safety
    /// The block is active.
    #[inline(always)]
    unsafe fn offsets(self, block: Block) -> [u32; WIDTH] {
        // SAFETY: the caller's promise.
        let offsets = unsafe { self.offsets.get(block) };
        block_of(|lane| self.base.wrapping_add(offsets[lane]))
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

/// Has the cache fetch what an access of neighbours will want next, if it moves as it did the last time.
///
/// # Safety
/// The access is running, and nothing else uses the scalar of its result.
#[inline(always)]
unsafe fn fetch_ahead<T>(m: &mut Machine<'_>, it: &Instruction, places: Places<T>) {
    // SAFETY: the caller's promise; and some block is active.
    unsafe {
        let (lowest, highest) = (m.blocks()[0], m.blocks()[m.blocks().len() - 1]);
        let start = places.at(lowest, 0).cast::<u8>();
        let moved = start
            .addr()
            .wrapping_sub(m.scalar::<u64>(it.result) as usize);
        m.set_scalar(it.result, start.addr() as u64);
        if moved.cast_signed().unsigned_abs() > NEAR {
            let bytes = (usize::from(highest.at - lowest.at) + WIDTH) * size_of::<T>();
            m.ahead.aim(start.wrapping_add(moved), bytes);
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
            if span.is_large && pattern == Pattern::LINEAR {
                fetch_ahead(m, it, places);
            }
            if pattern == Pattern::LINEAR && lends && places.are_readable(blocks, span.readable) {
                return m.lend(it, places.lane_zero(blocks[0]));
            }
            let result = m.own::<T>(it);
            match pattern {
                Pattern::LINEAR => {
                    let zero = places.lane_zero(blocks[0]);
                    for &block in blocks {
                        U::load(zero.wrapping_add(block.at.into()), result.at(block), block);
                    }
                }
                Pattern::RUNS => {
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
                    let mut misses = 0;
                    for &block in blocks {
                        let to = result.at(block);
                        if misses < PATIENCE {
                            if U::window((first, readable), (base, offsets.at(block)), to, block) {
                                continue;
                            }
                            if let Some(from) = places.run::<U>(block) {
                                U::load(from, to, block);
                                continue;
                            }
                            misses += 1;
                        }
                        U::gather(first, places.offsets(block), to, block);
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
            let ([values], [.., pattern]) = (m.vectors::<T, 1>(it), m.scalars::<u32, 4>(it));
            let places = Places::<T>::written(m, it, memory);
            if m.span(memory).is_large && u64::from(pattern) == Pattern::LINEAR {
                fetch_ahead(m, it, places);
            }
            if u64::from(pattern) == Pattern::LINEAR {
                let zero = places.lane_zero(m.blocks()[0]);
                for &block in m.blocks() {
                    U::store(values.at(block), zero.wrapping_add(block.at.into()), block);
                }
                return;
            }
            if u64::from(pattern) == Pattern::RUNS {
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

/// `memory[offsets] = combine(memory[offsets], values)`, in one pass.
pub(super) fn update<U: Unit, T: Lane>(combine: impl Fn(T, T) -> T + Copy) -> Handler {
    step::<U>(
        #[inline(always)]
        // SAFETY: its operands are as for a store, and each active lane's offset is in range. Other places
        // are accessed only within a local span, and are left as they were.
        move |m, it| unsafe {
            let Kind::Update { memory, .. } = it.kind else {
                return;
            };
            let ([values], [.., pattern]) = (m.vectors::<T, 1>(it), m.scalars::<u32, 4>(it));
            let (span, blocks) = (m.span(memory), m.blocks());
            let (places, pattern) = (Places::<T>::written(m, it, memory), u64::from(pattern));
            let combined = |old: [T; WIDTH], block| {
                let values = values.get(block);
                block_of(|lane| combine(old[lane], values[lane]))
            };
            if pattern == Pattern::LINEAR
                && span.is_local
                && places.are_readable(blocks, span.readable)
            {
                let zero = places.lane_zero(blocks[0]);
                for &block in blocks {
                    let at = zero.wrapping_add(block.at.into()).cast::<[T; WIDTH]>();
                    *at = match (*at, block.bits) {
                        (old, FULL) => combined(old, block),
                        (old, bits) => U::blend(bits, combined(old, block), old),
                    };
                }
                return;
            }
            if span.is_large && pattern == Pattern::LINEAR {
                fetch_ahead(m, it, places);
            }
            let mut old = [T::default(); WIDTH];
            for &block in blocks {
                let run = match pattern {
                    Pattern::LINEAR | Pattern::RUNS => Some(places.at(block, 0)),
                    _ => places.run::<U>(block),
                };
                if let Some(at) = run {
                    U::load(at, old.as_mut_ptr(), block);
                    U::store(combined(old, block).as_ptr(), at, block);
                    continue;
                }
                for lane in block.active() {
                    let at = places.at(block, lane);
                    store_relaxed(at, combine(load_relaxed(at), *values.at(block).add(lane)));
                }
            }
        },
    )
}
