//! Rust's `as`.

use half::slice::HalfFloatSliceExt;
use wavelaunch_ir::Scalar;

use super::elementwise::{by_blocks, map};
use crate::lanes::{WIDTH, block_of, with_type};
use crate::run::Handler;
use crate::units::Unit;

#[allow(clippy::unnecessary_cast)]
pub(super) fn cast<U: Unit>(from: Scalar, to: Scalar, is_vector: bool) -> Handler {
    macro_rules! plainly {
        ($from:tt, $to:tt) => {
            with_type!(from, $from, A => with_type!(to, $to, R => {
                map::<U, A, R, 1>(is_vector, |[a]| a as R)
            }))
        };
    }
    match (from, to) {
        (Scalar::F16 | Scalar::BF16, _) => with_type!(from, [F16 BF16], A => {
            by_blocks::<U, A, f32, 1>(is_vector, |[a]| a.to_f32(), |[block], _| {
                let mut wide = [0.0; WIDTH];
                block.convert_to_f32_slice(&mut wide);
                wide
            })
        }),
        (_, Scalar::F16 | Scalar::BF16) => with_type!(to, [F16 BF16], R => {
            by_blocks::<U, f32, R, 1>(is_vector, |[a]| R::from_f32(a), |[block], _| {
                let mut narrow = [R::ZERO; WIDTH];
                narrow.convert_from_f32_slice(&block);
                narrow
            })
        }),
        (Scalar::F32, Scalar::F64) => plainly!([F32], [F64]),
        (Scalar::F64, Scalar::F32) => plainly!([F64], [F32]),
        // LLVM does a saturating cast one lane at a time.
        (Scalar::F32 | Scalar::F64, _) => with_type!(from, [F32 F64], A => {
            with_type!(to, [U8 U16 U32 U64 I8 I16 I32 I64], R => map::<U, A, R, 1>(is_vector, |[a]| {
                let (least, beyond) = (R::MIN as A, (R::MAX / 2 + 1) as A * 2.0);
                let raised = if a < least { least } else { a };
                let inside = if raised < beyond { raised } else { 0.0 };
                // SAFETY: its whole part is in the type's range, and it is no NaN.
                let whole = unsafe { inside.to_int_unchecked::<R>() };
                if a >= beyond { R::MAX } else { whole }
            }))
        }),
        // Before AVX-512, only 32 bits can be converted in vectors. An index seldom needs more.
        (Scalar::U64 | Scalar::I64, Scalar::F32 | Scalar::F64) => {
            with_type!(from, [U64 I64], A => {
                with_type!(to, [F32 F64], R => by_blocks::<U, A, R, 1>(
                    is_vector,
                    |[a]| a as R,
                    #[inline(always)]
                    |[a], _| match a.iter().fold(0, |all, it| all | *it as u64) >> 31 {
                        0 => block_of(|lane| a[lane] as i32 as R),
                        _ => block_of(|lane| a[lane] as R),
                    },
                ))
            })
        }
        (_, Scalar::F32 | Scalar::F64) => plainly!([U8 U16 U32 I8 I16 I32], [F32 F64]),
        (_, Scalar::U8) => plainly!([U16 U32 U64], [U8]),
        (_, Scalar::U16) => plainly!([U8 I8 U32 U64], [U16]),
        (_, Scalar::U32) => plainly!([U8 I8 U16 I16 U64], [U32]),
        _ => plainly!([U8 I8 U16 I16 U32 I32], [U64]),
    }
}
