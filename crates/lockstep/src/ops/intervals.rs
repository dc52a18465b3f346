//! Compares `base + lanes` with a scalar, without adding them up.
//!
//! The sums that pass form an interval. So do the lanes that pass, if it may wrap round: `5 + x < 8`
//! holds for the unsigned `x` from -5 to 2. Where the least and greatest lane are known, both often
//! lie on one side, and that answers for the whole batch.

use wavelaunch_ir::{CompareOp, Scalar};

use super::step;
use crate::lanes::{Lane, WIDTH, block_of, keep_rounds_apart, with_type};
use crate::run::Handler;
use crate::step::{Kind, Test};
use crate::units::Unit;

/// The numbers `first`, `first + 1` and so on to `first + span`, wrapped.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Arc {
    first: u64,
    span: u64,
}

/// The lanes that pass, as numbers of the sum's type, whose bits are `all`. `None` if there are none.
#[inline(always)]
fn passing(Test { op, ty, .. }: Test, all: u64, base: u64, bound: u64) -> Option<Arc> {
    let least = if ty.is_signed() { all / 2 + 1 } else { 0 };
    let below = bound.wrapping_sub(least) & all;
    let (first, span) = match op {
        CompareOp::Eq => (bound, 0),
        CompareOp::Ne => (bound.wrapping_add(1), all - 1),
        CompareOp::Lt => (least, below.checked_sub(1)?),
        CompareOp::Le => (least, below),
        CompareOp::Gt => (bound.wrapping_add(1), (all - below).checked_sub(1)?),
        CompareOp::Ge => (bound, all - below),
    };
    let first = first.wrapping_sub(base) & all;
    Some(Arc { first, span })
}

impl Arc {
    /// Whether it has all of `least..=greatest`, or none of it.
    #[inline(always)]
    fn decides(self, all: u64, least: u64, greatest: u64) -> Option<bool> {
        let from = least.wrapping_sub(self.first) & all;
        let to = from.checked_add(greatest.wrapping_sub(least));
        let to = to.filter(|to| *to <= all)?;
        (to <= self.span || from > self.span).then_some(to <= self.span)
    }

    /// The part of an arc of 64 bits among the 2^32 numbers from `least` on, as an arc of 32 bits.
    #[inline(always)]
    fn narrowed(self, least: u64) -> Option<Self> {
        const MOST: u64 = u32::MAX as u64;
        let first = self.first.wrapping_sub(least);
        let (first, span) = match first.overflowing_add(self.span) {
            (_, false) if first > MOST => return None,
            (last, false) => (first, last.min(MOST) - first),
            (last, true) if first > MOST => (0, last.min(MOST)),
            (last, true) => (first, MOST + 1 - first + last),
        };
        let first = first.wrapping_add(least);
        Some(Self { first, span })
    }
}

pub(super) fn test<U: Unit>(test: Test, has_extremes: bool) -> Handler {
    match (test.lanes.size(), has_extremes) {
        (4, true) => test_of::<U, u32, true>(|lane, first, span| lane.wrapping_sub(first) <= span),
        (4, false) => {
            test_of::<U, u32, false>(|lane, first, span| lane.wrapping_sub(first) <= span)
        }
        (_, true) => test_of::<U, u64, true>(|lane, first, span| lane.wrapping_sub(first) <= span),
        (_, false) => {
            test_of::<U, u64, false>(|lane, first, span| lane.wrapping_sub(first) <= span)
        }
    }
}

fn test_of<U: Unit, T: Lane, const HAS_EXTREMES: bool>(
    is_inside: impl Fn(T, T, T) -> bool + Copy,
) -> Handler {
    step::<U>(
        #[inline(always)]
        // SAFETY: its operands are a vector of `T`s and then scalars, and its result is a vector of bytes
        // that is no variable.
        move |m, it| unsafe {
            let Kind::Test(test) = it.kind else { return };
            let is_wide = matches!(test.ty, Scalar::U64 | Scalar::I64);
            let all = if is_wide { u64::MAX } else { u32::MAX.into() };
            let [_, base, bound, least, greatest] = m.scalars::<u64, 5>(it);
            let mut arc = passing(test, all, base, bound);
            let answer = arc
                .filter(|_| HAS_EXTREMES)
                .and_then(|it| it.decides(all, least, greatest));
            if answer.is_none() && is_wide && size_of::<T>() == 4 {
                let least = if test.lanes == Scalar::I32 {
                    i32::MIN
                } else {
                    0
                };
                arc = arc.and_then(|arc| arc.narrowed(i64::from(least).cast_unsigned()));
            }
            let answer = if arc.is_none() { Some(false) } else { answer };
            let (Some(result), Some(arc)) = (m.answer(it, answer), arc) else {
                return;
            };
            let ([lanes], first, span) = (
                m.vectors::<T, 1>(it),
                T::from_word(arc.first),
                T::from_word(arc.span),
            );
            for &at in m.blocks() {
                let lanes = lanes.get(at);
                result.set(
                    at,
                    block_of(|lane| is_inside(lanes[lane], first, span).into()),
                );
            }
        },
    )
}

/// The least or greatest number in the active blocks.
#[allow(clippy::useless_conversion)]
pub(super) fn extreme<U: Unit>(ty: Scalar, is_greatest: bool) -> Handler {
    with_type!(ty, [U32 I32 I64], T => match is_greatest {
        true => extreme_by::<U, T>(T::max),
        false => extreme_by::<U, T>(T::min),
    })
}

fn extreme_by<U: Unit, T: Lane + Into<i64>>(pick: impl Fn(T, T) -> T + Copy) -> Handler {
    step::<U>(
        #[inline(always)]
        // SAFETY: its operand is a vector of `T`s, its result is a scalar, and some block is active.
        move |m, it| unsafe {
            let ([lanes], blocks) = (m.vectors::<T, 1>(it), m.blocks());
            let mut best: [T; WIDTH] = lanes.get(blocks[0]);
            for &at in blocks {
                let lanes = lanes.get(at);
                best = block_of(|lane| pick(best[lane], lanes[lane]));
                keep_rounds_apart();
            }
            let best = crate::numbers::group_total(&best, pick);
            m.set_scalar::<i64>(it.result, best.into());
        },
    )
}
