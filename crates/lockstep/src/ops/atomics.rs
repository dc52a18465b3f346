//! Atomic updates. Lanes take them in order, and in memory that no other thread has they are plain.

use half::{bf16, f16};
use wavelaunch_ir::{AtomicOp, Scalar};

use super::memory::Places;
use super::{Forms, step};
use crate::lanes::{FULL, Lane, WIDTH, block_of, keep_rounds_apart, with_type};
use crate::numbers::{Real, group_total};
use crate::relaxed::exchange;
use crate::run::Handler;
use crate::step::{Kind, canonical};
use crate::units::{Portable, Unit};

/// What atomics and collectives do with a number.
pub(super) trait Number: Lane {
    const IS_INT: bool = false;
    fn plus(self, other: Self) -> Self;
    fn lesser(self, other: Self) -> Self;
    fn greater(self, other: Self) -> Self;
}

macro_rules! numbers {
    ($($ty:ty)*: $is_int:literal, |$a:ident, $b:ident| $plus:expr, $lesser:expr, $greater:expr) => {$(
        impl Number for $ty {
            const IS_INT: bool = $is_int;

            #[inline(always)]
            fn plus(self, $b: Self) -> Self {
                let $a = self;
                $plus
            }

            #[inline(always)]
            fn lesser(self, $b: Self) -> Self {
                let $a = self;
                $lesser
            }

            #[inline(always)]
            fn greater(self, $b: Self) -> Self {
                let $a = self;
                $greater
            }
        }
    )*};
}

numbers!(u8 u16 u32 u64 i8 i16 i32 i64: true, |a, b| a.wrapping_add(b), a.min(b), a.max(b));
numbers!(f32 f64: false, |a, b| a + b, a.least(b), a.greatest(b));
numbers! {
    f16 bf16: false, |a, b| a + b,
    Self::from_f32(a.to_f32().least(b.into())), Self::from_f32(a.to_f32().greatest(b.into()))
}

/// Evaluates `$body` with `$T` as a type and `$combine` as the operation on that. `$floats` are the
/// float types that it is needed for.
macro_rules! with_combine {
    ($op:expr, $ty:expr, [$($floats:ident)*], $T:ident, $combine:ident => $body:expr) => {{
        use wavelaunch_ir::AtomicOp::{Add, And, Max, Min, Or, Swap, Xor};
        use $crate::lanes::with_size;
        use $crate::ops::atomics::Number as _;
        let (size, signed) = ($ty.size(), $crate::step::canonical($ty, true));
        match $op {
            Add => with_type!($crate::step::canonical($ty, false), [U8 U16 U32 U64 $($floats)*], $T => {
                let $combine = $T::plus;
                $body
            }),
            Min => with_type!(signed, [U8 U16 U32 U64 I8 I16 I32 I64 $($floats)*], $T => {
                let $combine = $T::lesser;
                $body
            }),
            Max => with_type!(signed, [U8 U16 U32 U64 I8 I16 I32 I64 $($floats)*], $T => {
                let $combine = $T::greater;
                $body
            }),
            And => with_size!(size, $T => { let $combine = |a: $T, b: $T| a & b; $body }),
            Or => with_size!(size, $T => { let $combine = |a: $T, b: $T| a | b; $body }),
            Xor => with_size!(size, $T => { let $combine = |a: $T, b: $T| a ^ b; $body }),
            Swap => with_size!(size, $T => { let $combine = |_: $T, b: $T| b; $body }),
        }
    }};
}

pub(super) use with_combine;

/// The bits of the number that changes nothing. For floats it is -0, or in a minimum or maximum a NaN.
pub(crate) fn identity(op: AtomicOp, ty: Scalar) -> u64 {
    let (least, greatest) = ty.int_range();
    match op {
        AtomicOp::Add if ty.is_float() => 1 << (ty.bits() - 1),
        AtomicOp::Min | AtomicOp::Max if ty.is_float() => u64::MAX,
        AtomicOp::Min => greatest as u64,
        AtomicOp::Max => least as u64,
        AtomicOp::And => u64::MAX,
        AtomicOp::Add | AtomicOp::Or | AtomicOp::Xor | AtomicOp::Swap => 0,
    }
}

/// # Safety
/// As for [`exchange`].
#[inline(always)]
unsafe fn combine_atomically<T: Number>(
    op: AtomicOp,
    at: *mut T,
    value: T,
    combine: impl Fn(T, T) -> T,
) -> T {
    let added = (T::IS_INT && op == AtomicOp::Add).then_some(value);
    // SAFETY: the caller's promise.
    unsafe { exchange(at, added, |old| combine(old, value)) }
}

pub(super) fn update(op: AtomicOp, ty: Scalar, forms: Forms) -> Handler {
    with_combine!(op, ty, [F16 BF16 F32 F64], T, combine => match (forms.operands, forms.result) {
        (2, _) => update_once::<T>(combine),
        (_, None) => update_each::<T, false>(combine),
        (_, Some(_)) => update_each::<T, true>(combine),
    })
}

fn update_once<T: Number>(combine: impl Fn(T, T) -> T + Copy) -> Handler {
    // SAFETY: its operands are scalars, and the offset is in range.
    step::<Portable>(move |m, it| unsafe {
        let Kind::Atomic { memory, op, .. } = it.kind else {
            return;
        };
        let (span, [value], [_, offset]) = (m.span(memory), m.scalars(it), m.scalars::<u32, 2>(it));
        let at = span.first.cast::<T>().add(offset as usize);
        match span.is_local {
            true => *at = combine(*at, value),
            false => _ = combine_atomically(op, at, value, combine),
        }
    })
}

fn update_each<T: Number, const GIVES_OLD: bool>(combine: impl Fn(T, T) -> T + Copy) -> Handler {
    // SAFETY: its registers are as `Kind::Atomic` says, and each active lane's offset is in range.
    step::<Portable>(move |m, it| unsafe {
        let Kind::Atomic { memory, op, .. } = it.kind else {
            return;
        };
        let (span, [values]) = (m.span(memory), m.vectors::<T, 1>(it));
        let (places, result) = (Places::<T>::written(m, it, memory), m.result::<T>(it));
        for &block in m.blocks() {
            let operands = |lane| (places.at(block, lane), *values.at(block).add(lane));
            let give = |lane, old| {
                if GIVES_OLD {
                    *result.at(block).add(lane) = old;
                }
            };
            match span.is_local {
                true => block.each(|lane| {
                    let (at, value) = operands(lane);
                    give(lane, at.replace(combine(*at, value)));
                }),
                false => block.active().for_each(|lane| {
                    let (at, value) = operands(lane);
                    give(lane, combine_atomically(op, at, value, combine));
                }),
            }
        }
    })
}

pub(super) fn compare_exchange<T: Lane + PartialEq>() -> Handler {
    // SAFETY: its registers are as `Kind::CompareExchange` says, and each active lane's offset is in range.
    step::<Portable>(|m, it| unsafe {
        let Kind::CompareExchange { memory } = it.kind else {
            return;
        };
        let [new, _, _, expected] = m.vectors::<T, 4>(it);
        let (places, result) = (Places::<T>::written(m, it, memory), m.result::<T>(it));
        for &block in m.blocks() {
            let (new, expected) = (new.get(block), expected.get(block));
            for lane in block.active() {
                let change = |old| {
                    if old == expected[lane] {
                        new[lane]
                    } else {
                        old
                    }
                };
                *result.at(block).add(lane) = exchange(places.at(block, lane), None, change);
            }
        }
    })
}

pub(super) fn total<U: Unit>(op: AtomicOp, ty: Scalar) -> Handler {
    with_combine!(op, ty, [F32 F64], T, combine => total_by::<U, T>(combine))
}

fn total_by<U: Unit, T: Lane>(combine: impl Fn(T, T) -> T + Copy) -> Handler {
    step::<U>(
        #[inline(always)]
        // SAFETY: its operand is a vector of `T`s, and its result is a scalar.
        move |m, it| unsafe {
            let Kind::Total(op, ty) = it.kind else { return };
            let ([values], neutral) = (
                m.vectors::<T, 1>(it),
                [T::from_word(identity(op, ty)); WIDTH],
            );
            let mut totals = neutral;
            for &block in m.blocks() {
                let values = match block.bits {
                    FULL => values.get(block),
                    bits => U::blend(bits, values.get(block), neutral),
                };
                totals = block_of(|lane| combine(totals[lane], values[lane]));
                keep_rounds_apart();
            }
            m.set_scalar(it.result, group_total(&totals, combine));
        },
    )
}

/// Updates each of the `len` numbers at `to` with its bin, unless that is as it began.
///
/// # Safety
/// Both have that many numbers of the type, and other threads access `to` only atomically.
pub(crate) unsafe fn merge_bins(
    op: AtomicOp,
    ty: Scalar,
    bins: *const u8,
    to: *mut u8,
    len: usize,
) {
    with_combine!(op, canonical(ty, true), [F32 F64], T, combine => {
        let neutral = T::from_word(identity(op, ty)).to_word();
        for at in 0..len {
            // SAFETY: the caller's promise.
            unsafe {
                let bin = *bins.cast::<T>().add(at);
                if bin.to_word() != neutral {
                    combine_atomically(op, to.cast::<T>().add(at), bin, combine);
                }
            }
        }
    });
}
