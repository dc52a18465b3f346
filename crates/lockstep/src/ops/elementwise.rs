//! Makes handlers of functions on numbers, and the steps that only move those.

use super::step;
use crate::lanes::{Block, FULL, Lane, WIDTH, block_of};
use crate::run::Handler;
use crate::units::Unit;

/// The handler that applies `one` to scalars, or `block` to each block of vectors.
pub(super) fn by_blocks<U: Unit, A: Lane, R: Lane, const N: usize>(
    is_vector: bool,
    one: impl Fn([A; N]) -> R + Copy,
    block: impl Fn([[A; WIDTH]; N], Block) -> [R; WIDTH] + Copy,
) -> Handler {
    if !is_vector {
        return step::<U>(
            #[inline(always)]
            // SAFETY: its registers are scalars.
            move |m, it| unsafe { m.set_scalar(it.result, one(m.scalars(it))) },
        );
    }
    step::<U>(
        #[inline(always)]
        // SAFETY: its registers are vectors of these types.
        move |m, it| unsafe {
            let (operands, result) = (m.vectors::<A, N>(it), m.result::<R>(it));
            for &at in m.blocks() {
                let mut values = [[A::default(); WIDTH]; N];
                for (value, operand) in values.iter_mut().zip(&operands) {
                    *value = operand.get(at);
                }
                result.set(at, block(values, at));
            }
        },
    )
}

#[inline(always)]
pub(super) fn lane_of<A: Lane, const N: usize>(blocks: &[[A; WIDTH]; N], lane: usize) -> [A; N] {
    let mut values = [A::default(); N];
    for (value, block) in values.iter_mut().zip(blocks) {
        *value = block[lane];
    }
    values
}

/// For a function that vector instructions can do.
pub(super) fn map<U: Unit, A: Lane, R: Lane, const N: usize>(
    is_vector: bool,
    function: impl Fn([A; N]) -> R + Copy,
) -> Handler {
    by_blocks::<U, A, R, N>(
        is_vector,
        function,
        #[inline(always)]
        move |blocks, _| block_of(|lane| function(lane_of(&blocks, lane))),
    )
}

/// For a function that is a call for each lane, which the inactive ones are spared.
pub(super) fn each<U: Unit, A: Lane, const N: usize>(
    is_vector: bool,
    function: impl Fn([A; N]) -> A + Copy,
) -> Handler {
    by_blocks::<U, A, A, N>(
        is_vector,
        function,
        #[inline(always)]
        move |blocks, at| {
            let mut results = [A::default(); WIDTH];
            (at.active()).for_each(|lane| results[lane] = function(lane_of(&blocks, lane)));
            results
        },
    )
}

pub(super) fn select<U: Unit, T: Lane>(is_vector: bool) -> Handler {
    if !is_vector {
        return map::<U, u64, u64, 3>(false, |[holds, a, b]| if holds as u8 != 0 { a } else { b });
    }
    step::<U>(
        #[inline(always)]
        // SAFETY: its registers are a vector of bytes, and three of `T`s.
        |m, it| unsafe {
            let ([holds], [_, a, b]) = (m.vectors::<u8, 1>(it), m.vectors::<T, 3>(it));
            let result = m.result::<T>(it);
            for &at in m.blocks() {
                let (holds, a, b) = (holds.get(at), a.get(at), b.get(at));
                let pick =
                    |lane| std::hint::select_unpredictable(holds[lane] != 0, a[lane], b[lane]);
                result.set(at, block_of(|lane: usize| pick(lane)));
            }
        },
    )
}

pub(super) fn assign_active<U: Unit, T: Lane>() -> Handler {
    step::<U>(
        #[inline(always)]
        // SAFETY: its registers are vectors of `T`s.
        |m, it| unsafe {
            let ([value], result) = (m.vectors::<T, 1>(it), m.result::<T>(it));
            for &at in m.blocks() {
                match at.bits {
                    FULL => result.set(at, value.get(at)),
                    bits => result.set(at, U::blend(bits, value.get(at), result.get(at))),
                }
            }
        },
    )
}

pub(super) fn splat<U: Unit, T: Lane>() -> Handler {
    step::<U>(
        #[inline(always)]
        // SAFETY: its operand is a scalar, and its result has room for one block.
        |m, it| unsafe {
            let [value] = m.scalars::<T, 1>(it);
            m.result(it).set(Block::default(), [value; WIDTH]);
        },
    )
}
