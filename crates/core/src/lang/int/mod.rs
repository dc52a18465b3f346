//! Integers.

pub mod bytes;
pub mod derived;
pub mod mixed;
pub mod powers;

use std::hash::Hash;
use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, BitXorAssign, Not};

use wavelaunch_lower::faults;

use super::builtin::{declared, is, twins};
use super::number::{Bits, Number, NumberTwins, Signed, inlined};
use crate::cpu::fault::require;

/// Any integer up to 64 bits. It cannot be implemented for other types.
///
/// In a kernel its arithmetic wraps, and it has shifts and the usual methods, such as `pow`,
/// `count_ones`, `div_ceil` and `checked_add`.
#[diagnostic::on_unimplemented(message = "`{Self}` is not an integer that a kernel can use")]
pub trait Int:
    Number
    + IntTwins
    + Bits
    + Ord
    + Hash
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + BitAndAssign
    + BitOrAssign
    + BitXorAssign
{
    /// Its width.
    const BITS: u32;
}

/// `divisor`, or after a fault 1, so that dividing `dividend` by it is safe.
#[inline(always)]
#[track_caller]
fn checked<T: Int>(dividend: T, divisor: T) -> T {
    let overflows = T::SCALAR.is_signed() && dividend == T::MIN && divisor == T::ONE.negated();
    let sound = require(divisor != T::ZERO, faults::DIVIDE_BY_ZERO)
        && require(!overflows, faults::DIVIDE_OVERFLOW);
    if sound { divisor } else { T::ONE }
}

/// `a.div_rem(b)`, for derived built-ins alone. `/` and `%` would each check the divisor.
trait DivRem: Int {
    twins! {
        #[track_caller]
        fn device_div_rem(self, other: Self) -> (Self, Self) as is::DivRem = {
            let divisor = checked(self, other);
            (self / divisor, self % divisor)
        };
    }
}

impl<T: Int> DivRem for T {}

/// Hands the list of primitives to a macro, which declares or defines them.
macro_rules! with_methods {
    ($apply:ident) => {
        $apply! {
            fn device_wrapping_add(self, other: Self) -> Self as is::binary::Add = self.wrapping_add(other);
            fn device_wrapping_sub(self, other: Self) -> Self as is::binary::Sub = self.wrapping_sub(other);
            fn device_wrapping_mul(self, other: Self) -> Self as is::binary::Mul = self.wrapping_mul(other);
            fn device_wrapping_neg(self) -> Self as is::unary::Neg = self.wrapping_neg();
            fn device_wrapping_abs(self) -> Self as is::unary::Abs = self.abs_diff(0) as Self;
            fn device_wrapping_shl(self, amount: u32) -> Self as is::binary::Shl = self.wrapping_shl(amount);
            fn device_wrapping_shr(self, amount: u32) -> Self as is::binary::Shr = self.wrapping_shr(amount);
            fn device_wrapping_pow(self, exponent: u32) -> Self as is::Pow = self.wrapping_pow(exponent);
            fn device_pow(self, exponent: u32) -> Self as is::Pow = self.wrapping_pow(exponent);

            // Derived from `/` and `%`, these would have checks that the prover cannot remove.
            fn device_checked_div(self, other: Self) -> Option<Self> as is::CheckedDiv = self.checked_div(other);
            fn device_checked_rem(self, other: Self) -> Option<Self> as is::CheckedRem = self.checked_rem(other);

            // CPUs have a flag or an instruction for each of the rest.
            fn device_overflowing_add(self, other: Self) -> (Self, bool) as is::OverflowingAdd = self.overflowing_add(other);
            fn device_overflowing_sub(self, other: Self) -> (Self, bool) as is::OverflowingSub = self.overflowing_sub(other);
            fn device_overflowing_mul(self, other: Self) -> (Self, bool) as is::OverflowingMul = self.overflowing_mul(other);
            fn device_abs_diff(self, other: Self) -> Self::Unsigned as is::AbsDiff = self.abs_diff(other);
            fn device_count_ones(self) -> u32 as is::CountOnes = self.count_ones();
            fn device_leading_zeros(self) -> u32 as is::LeadingZeros = self.leading_zeros();
            fn device_trailing_zeros(self) -> u32 as is::TrailingZeros = self.trailing_zeros();
            fn device_reverse_bits(self) -> Self as is::ReverseBits = self.reverse_bits();
            fn device_swap_bytes(self) -> Self as is::SwapBytes = self.swap_bytes();
            fn device_rotate_left(self, amount: u32) -> Self as is::RotateLeft = self.rotate_left(amount);
            fn device_rotate_right(self, amount: u32) -> Self as is::RotateRight = self.rotate_right(amount);
        }
    };
}

/// Holds the twins of [`Int`].
pub trait IntTwins: NumberTwins + derived::DerivedInt + mixed::MixedSigns + powers::Powers {
    type Unsigned: Int;
    type DeviceSigned: Int;

    with_methods!(declared);
}

macro_rules! ints {
    ($($ty:ident: $unsigned:ident, $signed:ident, $wide:ident, $cast:ident;)*) => {$(
        impl Number for $ty {
            const ZERO: Self = 0;
            const ONE: Self = 1;
            const MIN: Self = $ty::MIN;
            const MAX: Self = $ty::MAX;
        }

        impl Int for $ty {
            const BITS: u32 = $ty::BITS;
        }

        impl Bits for $ty {}

        impl NumberTwins for $ty {
            inlined! {
                fn cast_i64(value: i64) -> Self = value as Self;
                fn cast_u64(value: u64) -> Self = value as Self;
                fn cast_f32(value: f32) -> Self = value as Self;
                fn cast_f64(value: f64) -> Self = value as Self;
                fn plus(self, other: Self) -> Self = self.wrapping_add(other);
                fn minus(self, other: Self) -> Self = self.wrapping_sub(other);
                fn times(self, other: Self) -> Self = self.wrapping_mul(other);
                fn negated(self) -> Self = self.wrapping_neg();
                #[track_caller]
                fn over(self, other: Self) -> Self = self / checked(self, other);
                #[track_caller]
                fn modulo(self, other: Self) -> Self = self % checked(self, other);
            }

            #[inline(always)]
            fn cast_to<U: NumberTwins>(self) -> U {
                U::$cast(self as $wide)
            }

            twins! {
                fn device_min(self, other: Self) -> Self as is::binary::Min = Ord::min(self, other);
                fn device_max(self, other: Self) -> Self as is::binary::Max = Ord::max(self, other);
                fn device_abs(self) -> Self as is::unary::Abs = self.abs_diff(0) as Self;
            }
        }

        impl IntTwins for $ty {
            type Unsigned = $unsigned;
            type DeviceSigned = $signed;

            with_methods!(twins);
        }
    )*};
}

ints! {
    u8: u8, i8, u64, cast_u64;
    u16: u16, i16, u64, cast_u64;
    u32: u32, i32, u64, cast_u64;
    u64: u64, i64, u64, cast_u64;
    usize: usize, isize, u64, cast_u64;
    i8: u8, i8, i64, cast_i64;
    i16: u16, i16, i64, cast_i64;
    i32: u32, i32, i64, cast_i64;
    i64: u64, i64, i64, cast_i64;
    isize: usize, isize, i64, cast_i64;
}

impl Signed for i8 {}
impl Signed for i16 {}
impl Signed for i32 {}
impl Signed for i64 {}
impl Signed for isize {}
