//! Integers.

use std::hash::Hash;
use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, BitXorAssign, Not};

use wavelaunch_lower::faults;

use super::describe::{Twin, builtin};
use super::fault::require;
use super::number::{Number, NumberTwins, inlined, twins};
use super::ops::{Bits, Signed};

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

/// `ceil(dividend / divisor)`, of either sign.
#[inline(always)]
#[track_caller]
fn div_ceil<T: Int>(dividend: T, divisor: T) -> T {
    let divisor = checked(dividend, divisor);
    let (quotient, rest) = (dividend / divisor, dividend % divisor);
    let up = rest != T::ZERO && (rest < T::ZERO) == (divisor < T::ZERO);
    if up { quotient.plus(T::ONE) } else { quotient }
}

/// Hands the list of methods to a macro, which declares or defines them.
macro_rules! with_methods {
    ($apply:ident) => {
        $apply! {
            fn device_wrapping_add(self, other: Self) -> Self = self.wrapping_add(other);
            fn device_wrapping_sub(self, other: Self) -> Self = self.wrapping_sub(other);
            fn device_wrapping_mul(self, other: Self) -> Self = self.wrapping_mul(other);
            fn device_wrapping_neg(self) -> Self = self.wrapping_neg();
            fn device_wrapping_abs(self) -> Self = self.abs_diff(0) as Self;
            fn device_wrapping_shl(self, amount: u32) -> Self = self.wrapping_shl(amount);
            fn device_wrapping_shr(self, amount: u32) -> Self = self.wrapping_shr(amount);
            fn device_wrapping_pow(self, exponent: u32) -> Self = self.wrapping_pow(exponent);
            fn device_pow(self, exponent: u32) -> Self = self.wrapping_pow(exponent);

            fn device_saturating_add(self, other: Self) -> Self = self.saturating_add(other);
            fn device_saturating_sub(self, other: Self) -> Self = self.saturating_sub(other);
            fn device_saturating_mul(self, other: Self) -> Self = self.saturating_mul(other);
            fn device_checked_add(self, other: Self) -> Option<Self> = self.checked_add(other);
            fn device_checked_sub(self, other: Self) -> Option<Self> = self.checked_sub(other);
            fn device_checked_mul(self, other: Self) -> Option<Self> = self.checked_mul(other);
            fn device_checked_div(self, other: Self) -> Option<Self> = self.checked_div(other);
            fn device_checked_rem(self, other: Self) -> Option<Self> = self.checked_rem(other);
            fn device_overflowing_add(self, other: Self) -> (Self, bool) = self.overflowing_add(other);
            fn device_overflowing_sub(self, other: Self) -> (Self, bool) = self.overflowing_sub(other);
            fn device_overflowing_mul(self, other: Self) -> (Self, bool) = self.overflowing_mul(other);

            fn device_abs_diff(self, other: Self) -> Self::Unsigned = self.abs_diff(other);
            fn device_unsigned_abs(self) -> Self::Unsigned = self.abs_diff(0);
            fn device_is_positive(self) -> bool = self > Self::ZERO;
            fn device_is_negative(self) -> bool = self < Self::ZERO;
            fn device_is_multiple_of(self, other: Self) -> bool = self.abs_diff(0).is_multiple_of(other.abs_diff(0));
            #[track_caller]
            fn device_div_ceil(self, other: Self) -> Self = div_ceil(self, other);
            #[track_caller]
            fn device_next_multiple_of(self, other: Self) -> Self = div_ceil(self, other).wrapping_mul(other);

            fn device_count_ones(self) -> u32 = self.count_ones();
            fn device_count_zeros(self) -> u32 = self.count_zeros();
            fn device_leading_zeros(self) -> u32 = self.leading_zeros();
            fn device_trailing_zeros(self) -> u32 = self.trailing_zeros();
            fn device_reverse_bits(self) -> Self = self.reverse_bits();
            fn device_swap_bytes(self) -> Self = self.swap_bytes();
            fn device_rotate_left(self, amount: u32) -> Self = self.rotate_left(amount);
            fn device_rotate_right(self, amount: u32) -> Self = self.rotate_right(amount);
            fn device_is_power_of_two(self) -> bool = self > 0 && self.count_ones() == 1;
            fn device_next_power_of_two(self) -> Self =
                self.max(1).abs_diff(0).checked_next_power_of_two().unwrap_or(0) as Self;
            #[track_caller]
            fn device_ilog2(self) -> u32 = if require(self > 0, faults::LOGARITHM) { self.ilog2() } else { 0 };
        }
    };
}

macro_rules! declared {
    ($($(#[$attribute:meta])* fn $name:ident($($params:tt)*) -> $result:ty = $body:expr;)*) => {
        $(fn $name($($params)*) -> Twin<$result>;)*
    };
}

/// Holds the twins of [`Int`].
pub trait IntTwins: NumberTwins {
    type Unsigned: Int;

    with_methods!(declared);
}

macro_rules! ints {
    ($($ty:ident: $unsigned:ident, $wide:ident, $cast:ident;)*) => {$(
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
                fn device_min(self, other: Self) -> Self = Ord::min(self, other);
                fn device_max(self, other: Self) -> Self = Ord::max(self, other);
                fn device_abs(self) -> Self = self.abs_diff(0) as Self;
                fn device_signum(self) -> Self = self.cmp(&0) as i8 as Self;
                #[track_caller]
                fn device_div_euclid(self, other: Self) -> Self = self.div_euclid(checked(self, other));
                #[track_caller]
                fn device_rem_euclid(self, other: Self) -> Self = self.rem_euclid(checked(self, other));
            }
        }

        impl IntTwins for $ty {
            type Unsigned = $unsigned;

            with_methods!(twins);
        }
    )*};
}

ints! {
    u8: u8, u64, cast_u64;
    u16: u16, u64, cast_u64;
    u32: u32, u64, cast_u64;
    u64: u64, u64, cast_u64;
    usize: usize, u64, cast_u64;
    i8: u8, i64, cast_i64;
    i16: u16, i64, cast_i64;
    i32: u32, i64, cast_i64;
    i64: u64, i64, cast_i64;
    isize: usize, i64, cast_i64;
}

impl Signed for i8 {}
impl Signed for i16 {}
impl Signed for i32 {}
impl Signed for i64 {}
impl Signed for isize {}
