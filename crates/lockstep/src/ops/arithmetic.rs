//! Arithmetic, logic and comparisons.

use wavelaunch_ir::{BinaryOp, CompareOp, Scalar, UnaryOp};

use super::elementwise::{by_blocks, each, lane_of, map};
use super::{Forms, step};
use crate::compile::Form;
use crate::lanes::{Block, Lane, block_of, with_type};
use crate::numbers::{self, Real};
use crate::run::{Handler, Vector};
use crate::step::Signs;
use crate::units::Unit;

pub(super) fn unary<U: Unit>(op: UnaryOp, ty: Scalar, is_vector: bool) -> Handler {
    macro_rules! by {
        ($how:ident, $types:tt, |$a:ident| $result:expr) => {
            with_type!(ty, $types, T => {
                #[allow(clippy::unnecessary_cast, clippy::useless_conversion)]
                let function = |[$a]: [T; 1]| $result as T;
                by!($how)(is_vector, function)
            })
        };
        (map) => { map::<U, _, _, 1> };
        (each) => { each::<U, _, 1> };
    }
    match op {
        UnaryOp::Not => unreachable!("it is an exclusive or"),
        UnaryOp::CountOnes => by!(map, [U32 U64], |a| a.count_ones()),
        UnaryOp::LeadingZeros => by!(map, [U32 U64], |a| a.leading_zeros()),
        UnaryOp::TrailingZeros => by!(map, [U32 U64], |a| a.trailing_zeros()),
        UnaryOp::ReverseBits => by!(map, [U32 U64], |a| a.reverse_bits()),
        UnaryOp::Neg => by!(map, [F32 F64], |a| -a),
        UnaryOp::Abs => by!(map, [F32 F64], |a| a.abs()),
        UnaryOp::Floor => by!(map, [F32 F64], |a| a.floor()),
        UnaryOp::Ceil => by!(map, [F32 F64], |a| a.ceil()),
        UnaryOp::Trunc => by!(map, [F32 F64], |a| a.trunc()),
        UnaryOp::Round => by!(map, [F32 F64], |a| a.round()),
        UnaryOp::RoundTiesEven => by!(map, [F32 F64], |a| a.round_ties_even()),
        UnaryOp::Sqrt => by!(map, [F32 F64], |a| a.sqrt()),
        UnaryOp::Rsqrt => by!(map, [F32 F64], |a| a.sqrt().recip()),
        UnaryOp::Cbrt => by!(each, [F32 F64], |a| a.cbrt()),
        UnaryOp::Exp => by!(each, [F32 F64], |a| a.exp()),
        UnaryOp::Exp2 => by!(each, [F32 F64], |a| a.exp2()),
        UnaryOp::ExpM1 => by!(each, [F32 F64], |a| a.exp_m1()),
        UnaryOp::Ln => by!(each, [F32 F64], |a| a.ln()),
        UnaryOp::Ln1p => by!(each, [F32 F64], |a| a.ln_1p()),
        UnaryOp::Log2 => by!(each, [F32 F64], |a| a.log2()),
        UnaryOp::Log10 => by!(each, [F32 F64], |a| a.log10()),
        UnaryOp::Sin => by!(each, [F32 F64], |a| a.sin()),
        UnaryOp::Cos => by!(each, [F32 F64], |a| a.cos()),
        UnaryOp::Tan => by!(each, [F32 F64], |a| a.tan()),
        UnaryOp::Asin => by!(each, [F32 F64], |a| a.asin()),
        UnaryOp::Acos => by!(each, [F32 F64], |a| a.acos()),
        UnaryOp::Atan => by!(each, [F32 F64], |a| a.atan()),
        UnaryOp::Sinh => by!(each, [F32 F64], |a| a.sinh()),
        UnaryOp::Cosh => by!(each, [F32 F64], |a| a.cosh()),
        UnaryOp::Tanh => by!(each, [F32 F64], |a| a.tanh()),
        UnaryOp::Asinh => by!(each, [F32 F64], |a| numbers::asinh(a.into())),
        UnaryOp::Acosh => by!(each, [F32 F64], |a| numbers::acosh(a.into())),
        UnaryOp::Atanh => by!(each, [F32 F64], |a| numbers::atanh(a.into())),
    }
}

pub(super) fn binary<U: Unit>(op: BinaryOp, ty: Scalar, is_vector: bool) -> Handler {
    macro_rules! by {
        ($how:ident, $types:tt, |$a:ident, $b:ident| $result:expr) => {
            with_type!(ty, $types, T => by!($how)(is_vector, |[$a, $b]: [T; 2]| $result))
        };
        (map) => { map::<U, _, _, 2> };
        (each) => { each::<U, _, 2> };
    }
    if ty == Scalar::Bool {
        return match op {
            BinaryOp::And => logic::<U>(is_vector, |a, b| a & b),
            BinaryOp::Or => logic::<U>(is_vector, |a, b| a | b),
            _ => logic::<U>(is_vector, |a, b| a ^ b),
        };
    }
    if ty.is_float() {
        return match op {
            BinaryOp::Add => by!(map, [F32 F64], |a, b| a + b),
            BinaryOp::Sub => by!(map, [F32 F64], |a, b| a - b),
            BinaryOp::Mul => by!(map, [F32 F64], |a, b| a * b),
            BinaryOp::Div => by!(map, [F32 F64], |a, b| a / b),
            BinaryOp::Min => by!(map, [F32 F64], |a, b| a.least(b)),
            BinaryOp::Max => by!(map, [F32 F64], |a, b| a.greatest(b)),
            BinaryOp::CopySign => by!(map, [F32 F64], |a, b| a.copysign(b)),
            BinaryOp::Rem => by!(each, [F32 F64], |a, b| a % b),
            BinaryOp::Pow => by!(each, [F32 F64], |a, b| a.power(b)),
            BinaryOp::Atan2 => by!(each, [F32 F64], |a, b| a.atan2(b)),
            BinaryOp::Hypot => by!(each, [F32 F64], |a, b| a.hypot(b)),
            _ => unreachable!("{op:?} is not for floats"),
        };
    }
    match op {
        BinaryOp::Add => by!(map, [U8 U16 U32 U64], |a, b| a.wrapping_add(b)),
        BinaryOp::Sub => by!(map, [U8 U16 U32 U64], |a, b| a.wrapping_sub(b)),
        BinaryOp::Mul => by!(map, [U8 U16 U32 U64], |a, b| a.wrapping_mul(b)),
        BinaryOp::And => by!(map, [U8 U16 U32 U64], |a, b| a & b),
        BinaryOp::Or => by!(map, [U8 U16 U32 U64], |a, b| a | b),
        BinaryOp::Xor => by!(map, [U8 U16 U32 U64], |a, b| a ^ b),
        BinaryOp::Shl => by!(map, [U8 U16 U32 U64], |a, b| a.wrapping_shl(b.to_word() as u32)),
        BinaryOp::Shr => {
            by!(map, [U8 U16 U32 U64 I8 I16 I32 I64], |a, b| a.wrapping_shr(b.to_word() as u32))
        }
        BinaryOp::Min => by!(map, [U8 U16 U32 U64 I8 I16 I32 I64], |a, b| a.min(b)),
        BinaryOp::Max => by!(map, [U8 U16 U32 U64 I8 I16 I32 I64], |a, b| a.max(b)),
        BinaryOp::Div => with_type!(ty, [U8 U16 U32 U64 I8 I16 I32 I64], T => {
            divide::<U, T>(is_vector, |[a, b]| a.checked_div(b).unwrap_or(0), |quotient, _| quotient)
        }),
        BinaryOp::Rem => with_type!(ty, [U8 U16 U32 U64 I8 I16 I32 I64], T => {
            let rest = |quotient: i32, [a, b]: [i32; 2]| a.wrapping_sub(quotient.wrapping_mul(b));
            divide::<U, T>(is_vector, |[a, b]| a.checked_rem(b).unwrap_or(0), rest)
        }),
        _ => unreachable!("{op:?} is not for integers"),
    }
}

trait Integer: Lane {
    const IS_SIGNED: bool;
    fn widened(self) -> i64;
}

macro_rules! integers {
    ($($ty:ty)*) => {$(
        impl Integer for $ty {
            const IS_SIGNED: bool = <$ty>::MIN != 0;

            #[inline(always)]
            fn widened(self) -> i64 {
                self as i64
            }
        }
    )*};
}

integers!(u8 u16 u32 u64 i8 i16 i32 i64);

/// No processor divides vectors of integers. But where both are within 2^31 of zero, the quotient of
/// two `f64`s has the right whole part. `result` makes the result of that, and of the operands.
fn divide<U: Unit, T: Integer>(
    is_vector: bool,
    exact: impl Fn([T; 2]) -> T + Copy,
    result: impl Fn(i32, [i32; 2]) -> i32 + Copy,
) -> Handler {
    by_blocks::<U, T, T, 2>(
        is_vector,
        exact,
        #[inline(always)]
        move |blocks, at| {
            let narrow = |value: T| value.widened() as i32;
            let is_large = |value: T| match (size_of::<T>(), T::IS_SIGNED) {
                (8, true) => value.to_word().wrapping_add(i32::MAX as u64) > 2 * i32::MAX as u64,
                (4, true) => narrow(value) == i32::MIN,
                (_, is_signed) => !is_signed && value.to_word() > i32::MAX as u64,
            };
            let [a, b] = &blocks;
            let large = block_of(|lane| u8::from(is_large(a[lane]) | is_large(b[lane])));
            // SAFETY: this is a handler for `U`.
            if unsafe { U::bits(large) } & at.bits != 0 {
                let mut results = block_of(|_| T::default());
                (at.active()).for_each(|lane| results[lane] = exact(lane_of(&blocks, lane)));
                return results;
            }
            block_of(|lane| {
                let (a, b) = (narrow(a[lane]).max(-i32::MAX), narrow(b[lane]));
                let quotient = f64::from(a) / f64::from(if b == 0 { 1 } else { b });
                // SAFETY: it is no larger than `a`, whose size is below 2^31.
                let quotient = unsafe { quotient.to_int_unchecked() };
                T::from_word(i64::from(result(quotient, [a, b])).cast_unsigned())
            })
        },
    )
}

/// A test often gives one answer for all lanes. Logic passes that on, with no look at each.
fn logic<U: Unit>(is_vector: bool, function: impl Fn(u8, u8) -> u8 + Copy) -> Handler {
    if !is_vector {
        return map::<U, u8, u8, 2>(false, move |[a, b]| function(a, b));
    }
    step::<U>(
        #[inline(always)]
        // SAFETY: its registers are vectors of bytes, and its result is no variable.
        move |m, it| unsafe {
            let [a, b] = m.vectors::<u8, 2>(it);
            let decided =
                |known: u8| Some(function(known, 0)).filter(|it| *it == function(known, 1));
            let answer = match (a.constant(), b.constant()) {
                (Some(a), Some(b)) => Some(function(a, b)),
                (a, b) => a.or(b).and_then(decided),
            };
            let Some(result) = m.answer(it, answer.map(|it| it != 0)) else {
                return;
            };
            // The result has often taken over the buffer of the operand that it equals.
            let is_there = |known: Option<u8>, other: Vector<u8>| {
                known.is_some_and(|it| function(it, 0) == 0)
                    && other.at(Block::default()) == result.at(Block::default())
            };
            if is_there(a.constant(), b) || is_there(b.constant(), a) {
                return;
            }
            for &at in m.blocks() {
                let (a, b) = (a.get(at), b.get(at));
                result.set(at, block_of(|lane| function(a[lane], b[lane])));
            }
        },
    )
}

pub(super) fn compare<U: Unit>(op: CompareOp, ty: Scalar, is_vector: bool) -> Handler {
    macro_rules! by {
        ($symbol:tt, $types:tt) => {
            with_type!(ty, $types, T => map::<U, T, u8, 2>(is_vector, |[a, b]| u8::from(a $symbol b)))
        };
    }
    match op {
        CompareOp::Eq => by!(==, [U8 U16 U32 U64 F32 F64]),
        CompareOp::Ne => by!(!=, [U8 U16 U32 U64 F32 F64]),
        CompareOp::Lt => by!(<, [U8 U16 U32 U64 I8 I16 I32 I64 F32 F64]),
        CompareOp::Le => by!(<=, [U8 U16 U32 U64 I8 I16 I32 I64 F32 F64]),
        CompareOp::Gt | CompareOp::Ge => unreachable!("the operands are swapped instead"),
    }
}

pub(super) fn fma<U: Unit>(ty: Scalar, is_vector: bool) -> Handler {
    with_type!(ty, [F32 F64], T => map::<U, T, T, 3>(is_vector, |[a, b, c]| a.mul_add(b, c)))
}

pub(super) fn multiply_add<U: Unit>(signs: Signs, ty: Scalar, forms: Forms) -> Handler {
    use std::num::Wrapping;
    macro_rules! by {
        (|$a:ident, $b:ident, $c:ident| $result:expr) => {
            match ty {
                Scalar::U32 => product::<U, u32>(forms, |[a, b, c]| {
                    let ($a, $b, $c) = (Wrapping(a), Wrapping(b), Wrapping(c));
                    $result.0
                }),
                _ => with_type!(ty, [F32 F64], T => product::<U, T>(forms, |[$a, $b, $c]| $result)),
            }
        };
    }
    match signs {
        Signs::Plus => by!(|a, b, c| a * b + c),
        Signs::Minus => by!(|a, b, c| a * b - c),
        Signs::From => by!(|a, b, c| c - a * b),
    }
}

/// Loads are what limit this step, so a scalar factor stays in one of the processor's registers.
fn product<U: Unit, T: Lane>(forms: Forms, function: impl Fn([T; 3]) -> T + Copy) -> Handler {
    if !forms.is_vector() || forms.first != Some(Form::Scalar) {
        return map::<U, T, T, 3>(forms.is_vector(), function);
    }
    step::<U>(
        #[inline(always)]
        // SAFETY: its first operand is a scalar, and its other registers are vectors of `T`s.
        move |m, it| unsafe {
            let ([a], [_, b, c]) = (m.scalars::<T, 1>(it), m.vectors::<T, 3>(it));
            let result = m.result::<T>(it);
            for &at in m.blocks() {
                let (b, c) = (b.get(at), c.get(at));
                result.set(at, block_of(|lane| function([a, b[lane], c[lane]])));
            }
        },
    )
}
