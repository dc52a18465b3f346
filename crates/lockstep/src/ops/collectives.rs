//! Collectives. A group's lanes lie side by side, and all of them are active or none is.

use std::slice;

use wavelaunch_ir::{AtomicOp, BinaryOp, Scalar, Scope};

use super::atomics::{Number, with_combine};
use super::step;
use crate::lanes::{Block, Lane, WIDTH, with_size, with_type};
use crate::numbers::{group_total, sum_in_pairs};
use crate::run::Handler;
use crate::step::{Kind, Together, canonical};
use crate::units::Unit;

const WIDEST: usize = Scope::WIDEST_SUBGROUP as usize;

pub(super) fn handler<U: Unit>(kind: Together, ty: Scalar, subgroup: Option<u32>) -> Handler {
    macro_rules! sum {
        (|$values:ident, $results:ident| $body:expr) => {
            with_type!(canonical(ty, false), [U8 U16 U32 U64 F32 F64], T => {
                each_scope::<U, T, T>(#[inline(always)] |$values, _, $results| $body)
            })
        };
    }
    match (kind, subgroup) {
        (Together::Reduce(BinaryOp::Add), Some(_)) => sum!(|values, results| {
            results.copy_from_slice(values);
            sum_in_pairs(results, &mut [], Number::plus);
            results.fill(results[0]);
        }),
        (Together::PrefixSum, Some(_)) => sum!(|values, results| {
            let mut room = [Default::default(); WIDEST];
            let totals = &mut room[..values.len()];
            totals.copy_from_slice(values);
            results.fill(Default::default());
            sum_in_pairs(totals, results, Number::plus);
        }),
        (Together::PrefixSum, None) => sum!(|values, results| {
            let mut total = values[0];
            results[0] = Default::default();
            for (result, value) in results.iter_mut().zip(values).skip(1) {
                (*result, total) = (total, total.plus(*value));
            }
        }),
        (Together::Reduce(op), _) => {
            let op = match op {
                BinaryOp::Add => AtomicOp::Add,
                BinaryOp::Min => AtomicOp::Min,
                BinaryOp::Max => AtomicOp::Max,
                BinaryOp::And => AtomicOp::And,
                _ => AtomicOp::Or,
            };
            with_combine!(op, ty, [F32 F64], T, combine => each_scope::<U, T, T>(
                #[inline(always)]
                move |values, _, results| results.fill(group_total(values, combine)),
            ))
        }
        (Together::Broadcast, _) => with_size!(ty.size(), T => {
            each_scope::<U, T, T>(|values, sources, results| {
                // SAFETY: a broadcast's second operand has a `u32` for each of the scope's lanes.
                let sources = unsafe { slice::from_raw_parts(sources, values.len()) };
                for (result, source) in results.iter_mut().zip(sources) {
                    *result = values[*source as usize];
                }
            })
        }),
        (Together::Ballot, _) => each_scope::<U, u8, u64>(|votes, _, results| {
            results.fill((votes.iter()).rfold(0, |bits, vote| bits << 1 | u64::from(*vote)));
        }),
    }
}

/// The handler that gives `work` each active group or subgroup's values, where its second operand
/// starts if it has one, and the room for its results.
fn each_scope<U: Unit, A: Lane, R: Lane>(
    work: impl Fn(&[A], *const u32, &mut [R]) + Copy,
) -> Handler {
    step::<U>(
        #[inline(always)]
        // SAFETY: its registers are whole vectors of these types, of which the result has a buffer of its
        // own; and where the first lane of a scope is active, so are all.
        move |m, it| unsafe {
            let Kind::Collective { subgroup, .. } = it.kind else {
                return;
            };
            let size = subgroup.map_or(m.job.batches.unit_size, |size| size as usize);
            let ([values], [_, sources]) = (m.vectors::<A, 1>(it), m.vectors::<u32, 2>(it));
            let (results, zero) = (m.result::<R>(it), Block::default());
            let mut first = 0;
            for block in m.blocks() {
                let at = usize::from(block.at);
                while first < at + WIDTH {
                    if first >= at && block.bits >> (first - at) & 1 == 1 {
                        work(
                            slice::from_raw_parts(values.at(zero).wrapping_add(first), size),
                            sources.at(zero).wrapping_add(first),
                            slice::from_raw_parts_mut(results.at(zero).add(first), size),
                        );
                    }
                    first += size;
                }
            }
        },
    )
}
