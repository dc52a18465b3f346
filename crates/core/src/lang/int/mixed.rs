//! The methods of integers that mix a signed type with the unsigned one of its size.

use wavelaunch_macros::derived;

use super::Int;
use crate::lang::builtin::Select as _;

/// A result that did not wrap lies on the side of `self` that `other` points to.
#[derived(where Self: Int)]
pub trait MixedSigns: Sized {
    fn cast_signed(self) -> Self::DeviceSigned {
        self.cast()
    }

    fn cast_unsigned(self) -> Self::Unsigned {
        self.cast()
    }

    fn wrapping_add_signed(self, other: Self::DeviceSigned) -> Self {
        self + other.cast::<Self>()
    }

    fn overflowing_add_signed(self, other: Self::DeviceSigned) -> (Self, bool) {
        let sum = self.wrapping_add_signed(other);
        (sum, (sum < self) != other.is_negative())
    }

    fn checked_add_signed(self, other: Self::DeviceSigned) -> Option<Self> {
        let (sum, wrapped) = self.overflowing_add_signed(other);
        wrapped.select(None, Some(sum))
    }

    fn saturating_add_signed(self, other: Self::DeviceSigned) -> Self {
        let (sum, wrapped) = self.overflowing_add_signed(other);
        wrapped.select(other.is_negative().select(Self::MIN, Self::MAX), sum)
    }

    fn wrapping_sub_signed(self, other: Self::DeviceSigned) -> Self {
        self - other.cast::<Self>()
    }

    fn overflowing_sub_signed(self, other: Self::DeviceSigned) -> (Self, bool) {
        let difference = self.wrapping_sub_signed(other);
        (difference, (difference > self) != other.is_negative())
    }

    fn checked_sub_signed(self, other: Self::DeviceSigned) -> Option<Self> {
        let (difference, wrapped) = self.overflowing_sub_signed(other);
        wrapped.select(None, Some(difference))
    }

    fn saturating_sub_signed(self, other: Self::DeviceSigned) -> Self {
        let (difference, wrapped) = self.overflowing_sub_signed(other);
        wrapped.select(other.is_negative().select(Self::MAX, Self::MIN), difference)
    }

    fn checked_signed_diff(self, other: Self) -> Option<Self::DeviceSigned> {
        let difference = (self - other).cast_signed();
        (difference.is_negative() == (self < other)).select(Some(difference), None)
    }

    fn wrapping_add_unsigned(self, other: Self::Unsigned) -> Self {
        self + other.cast::<Self>()
    }

    fn overflowing_add_unsigned(self, other: Self::Unsigned) -> (Self, bool) {
        let sum = self.wrapping_add_unsigned(other);
        (sum, sum < self)
    }

    fn checked_add_unsigned(self, other: Self::Unsigned) -> Option<Self> {
        let (sum, wrapped) = self.overflowing_add_unsigned(other);
        wrapped.select(None, Some(sum))
    }

    fn saturating_add_unsigned(self, other: Self::Unsigned) -> Self {
        let (sum, wrapped) = self.overflowing_add_unsigned(other);
        wrapped.select(Self::MAX, sum)
    }

    fn wrapping_sub_unsigned(self, other: Self::Unsigned) -> Self {
        self - other.cast::<Self>()
    }

    fn overflowing_sub_unsigned(self, other: Self::Unsigned) -> (Self, bool) {
        let difference = self.wrapping_sub_unsigned(other);
        (difference, difference > self)
    }

    fn checked_sub_unsigned(self, other: Self::Unsigned) -> Option<Self> {
        let (difference, wrapped) = self.overflowing_sub_unsigned(other);
        wrapped.select(None, Some(difference))
    }

    fn saturating_sub_unsigned(self, other: Self::Unsigned) -> Self {
        let (difference, wrapped) = self.overflowing_sub_unsigned(other);
        wrapped.select(Self::MIN, difference)
    }
}

impl<T: Int> MixedSigns for T {}
