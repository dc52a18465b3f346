//! The methods of integers that are written in the kernel language, whose arithmetic wraps.

use wavelaunch_macros::derived;

use super::{DivRem as _, Int};
use crate::lang::builtin::Select as _;
use crate::lang::number::{DerivedNumber, Number};

macro_rules! derived_number {
    ($($ty:ident)*) => {$(
        #[derived]
        impl DerivedNumber for $ty {
            fn signum(self) -> Self {
                self.min(1).max(const { $ty::saturating_sub(0, 1) })
            }

            fn clamp(self, least: Self, greatest: Self) -> Self {
                assert!(
                    least <= greatest,
                    "`clamp` was given a lower bound that is not at most its upper bound"
                );
                self.max(least).min(greatest)
            }

            fn div_euclid(self, other: Self) -> Self {
                let (quotient, rest) = self.div_rem(other);
                let away: Self = other.is_negative().select(1, !0);
                quotient + rest.is_negative().select(away, 0)
            }

            fn rem_euclid(self, other: Self) -> Self {
                let rest = self % other;
                rest.is_negative().select(rest + other.abs(), rest)
            }
        }
    )*};
}

derived_number!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

#[derived(where Self: Int)]
pub trait DerivedInt: Sized {
    /// For an unsigned type it is a constant, so that what depends on it is folded away.
    fn is_negative(self) -> bool {
        (self < Self::ZERO) & const { Self::SCALAR.is_signed() }
    }

    fn is_positive(self) -> bool {
        self > Self::ZERO
    }

    fn unsigned_abs(self) -> Self::Unsigned {
        self.abs_diff(Self::ZERO)
    }

    fn checked_add(self, other: Self) -> Option<Self> {
        let (sum, wrapped) = self.overflowing_add(other);
        wrapped.select(None, Some(sum))
    }

    fn checked_sub(self, other: Self) -> Option<Self> {
        let (difference, wrapped) = self.overflowing_sub(other);
        wrapped.select(None, Some(difference))
    }

    fn checked_mul(self, other: Self) -> Option<Self> {
        let (product, wrapped) = self.overflowing_mul(other);
        wrapped.select(None, Some(product))
    }

    fn saturating_add(self, other: Self) -> Self {
        let (sum, wrapped) = self.overflowing_add(other);
        wrapped.select(other.is_negative().select(Self::MIN, Self::MAX), sum)
    }

    fn saturating_sub(self, other: Self) -> Self {
        let (difference, wrapped) = self.overflowing_sub(other);
        let signed = wrapped.select(other.is_negative().select(Self::MAX, Self::MIN), difference);
        // In this form, the prover sees that `i.saturating_sub(1)` is at most `i`.
        let unsigned = self.max(other) - other;
        const { Self::SCALAR.is_signed() }.select(signed, unsigned)
    }

    fn saturating_mul(self, other: Self) -> Self {
        let (product, wrapped) = self.overflowing_mul(other);
        let is_negative = self.is_negative() ^ other.is_negative();
        wrapped.select(is_negative.select(Self::MIN, Self::MAX), product)
    }

    fn overflowing_neg(self) -> (Self, bool) {
        Self::ZERO.overflowing_sub(self)
    }

    fn checked_neg(self) -> Option<Self> {
        Self::ZERO.checked_sub(self)
    }

    fn saturating_neg(self) -> Self {
        Self::ZERO.saturating_sub(self)
    }

    fn overflowing_abs(self) -> (Self, bool) {
        (self.abs(), self.abs().is_negative())
    }

    fn checked_abs(self) -> Option<Self> {
        self.abs().is_negative().select(None, Some(self.abs()))
    }

    fn saturating_abs(self) -> Self {
        self.abs().is_negative().select(Self::MAX, self.abs())
    }

    fn checked_shl(self, amount: u32) -> Option<Self> {
        (amount < Self::BITS).select(Some(self << amount), None)
    }

    fn checked_shr(self, amount: u32) -> Option<Self> {
        (amount < Self::BITS).select(Some(self >> amount), None)
    }

    fn overflowing_shl(self, amount: u32) -> (Self, bool) {
        (self << amount, amount >= Self::BITS)
    }

    fn overflowing_shr(self, amount: u32) -> (Self, bool) {
        (self >> amount, amount >= Self::BITS)
    }

    fn unbounded_shl(self, amount: u32) -> Self {
        (amount < Self::BITS).select(self << amount, Self::ZERO)
    }

    fn unbounded_shr(self, amount: u32) -> Self {
        let sign = self.is_negative().select(!Self::ZERO, Self::ZERO);
        (amount < Self::BITS).select(self >> amount, sign)
    }

    fn checked_div_euclid(self, other: Self) -> Option<Self> {
        let divides = self.checked_div(other).is_some();
        let quotient = self.div_euclid(divides.select(other, Self::ONE));
        divides.select(Some(quotient), None)
    }

    fn checked_rem_euclid(self, other: Self) -> Option<Self> {
        let divides = self.checked_div(other).is_some();
        let rest = self.rem_euclid(divides.select(other, Self::ONE));
        divides.select(Some(rest), None)
    }

    /// Only `MIN / -1` overflows, and dividing by 1 gives what it wraps to.
    fn overflowing_div(self, other: Self) -> (Self, bool) {
        let wrapped = (self == Self::MIN) & other.is_negative() & (other == !Self::ZERO);
        (self / wrapped.select(Self::ONE, other), wrapped)
    }

    fn overflowing_rem(self, other: Self) -> (Self, bool) {
        let wrapped = (self == Self::MIN) & other.is_negative() & (other == !Self::ZERO);
        (self % wrapped.select(Self::ONE, other), wrapped)
    }

    fn overflowing_div_euclid(self, other: Self) -> (Self, bool) {
        let wrapped = (self == Self::MIN) & other.is_negative() & (other == !Self::ZERO);
        (self.div_euclid(wrapped.select(Self::ONE, other)), wrapped)
    }

    fn overflowing_rem_euclid(self, other: Self) -> (Self, bool) {
        let wrapped = (self == Self::MIN) & other.is_negative() & (other == !Self::ZERO);
        (self.rem_euclid(wrapped.select(Self::ONE, other)), wrapped)
    }

    fn wrapping_div(self, other: Self) -> Self {
        self.overflowing_div(other).0
    }

    fn wrapping_rem(self, other: Self) -> Self {
        self.overflowing_rem(other).0
    }

    fn wrapping_div_euclid(self, other: Self) -> Self {
        self.overflowing_div_euclid(other).0
    }

    fn wrapping_rem_euclid(self, other: Self) -> Self {
        self.overflowing_rem_euclid(other).0
    }

    fn saturating_div(self, other: Self) -> Self {
        let (quotient, wrapped) = self.overflowing_div(other);
        wrapped.select(Self::MAX, quotient)
    }

    /// It is rounded towards zero.
    fn midpoint(self, other: Self) -> Self {
        let floor = self.min(other) + (self.abs_diff(other) >> 1u32).cast::<Self>();
        let odd = (self ^ other) & Self::ONE;
        floor + floor.is_negative().select(odd, Self::ZERO)
    }

    fn div_ceil(self, other: Self) -> Self {
        let (quotient, rest) = self.div_rem(other);
        // A negative quotient is rounded up already.
        let is_ceiling = (rest == Self::ZERO) | (rest.is_negative() ^ other.is_negative());
        quotient + is_ceiling.select(Self::ZERO, Self::ONE)
    }

    fn next_multiple_of(self, other: Self) -> Self {
        self.div_ceil(other) * other
    }

    fn checked_next_multiple_of(self, other: Self) -> Option<Self> {
        let rest = self.checked_rem(other).unwrap_or(Self::ZERO);
        let is_ceiling = (rest == Self::ZERO) | (rest.is_negative() ^ other.is_negative());
        let next = self.checked_add(is_ceiling.select(Self::ZERO, other) - rest);
        (other == Self::ZERO).select(None, next)
    }

    fn is_multiple_of(self, other: Self) -> bool {
        let (size, divisor) = (self.unsigned_abs(), other.unsigned_abs());
        size.checked_rem(divisor).unwrap_or(size) == Self::Unsigned::ZERO
    }

    fn count_zeros(self) -> u32 {
        Self::BITS - self.count_ones()
    }

    fn leading_ones(self) -> u32 {
        (!self).leading_zeros()
    }

    fn trailing_ones(self) -> u32 {
        (!self).trailing_zeros()
    }

    fn is_power_of_two(self) -> bool {
        (self.count_ones() == 1) & self.is_positive()
    }

    fn next_power_of_two(self) -> Self {
        let mask = Self::Unsigned::MAX >> (self - Self::ONE).leading_zeros();
        (self > Self::ONE).select(mask.cast::<Self>() + Self::ONE, Self::ONE)
    }

    fn ilog2(self) -> u32 {
        assert!(
            self.is_positive(),
            "`ilog2` was given a number that is not positive"
        );
        Self::BITS - 1 - self.max(Self::ONE).leading_zeros()
    }
}

impl<T: Int> DerivedInt for T {}
