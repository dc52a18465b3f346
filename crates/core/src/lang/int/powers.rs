//! The roots, logarithms and checked powers of integers.

use wavelaunch_macros::derived;

use super::Int;
use crate::lang::builtin::Select as _;
use crate::lang::number::Number;

#[derived(where Self: Int)]
pub trait Powers: Sized {
    /// One step of Newton's method turns an `f32`'s root into the answer or the number after it.
    fn isqrt(self) -> Self {
        assert!(!self.is_negative(), "`isqrt` was given a negative number");
        let (square, one) = (self.cast_unsigned(), Self::Unsigned::ONE);
        let guess = square.cast::<f32>().sqrt().cast::<Self::Unsigned>();
        let better = (guess + square.checked_div(guess).unwrap_or(guess)) >> 1u32;
        let root = better.min(Self::Unsigned::MAX >> (Self::BITS / 2));
        (root * root > square).select(root - one, root).cast()
    }

    fn checked_isqrt(self) -> Option<Self> {
        let root = self.max(Self::ZERO).isqrt();
        self.is_negative().select(None, Some(root))
    }

    fn ilog(self, base: Self) -> u32 {
        assert!(
            self.is_positive(),
            "`ilog` or `ilog10` was given a number that is not positive"
        );
        assert!(base > Self::ONE, "`ilog` was given a base of less than 2");
        let (mut rest, mut count) = (self, 0u32);
        for _ in 0..Self::BITS {
            if rest < base {
                break;
            }
            rest /= base.max(Self::ONE);
            count += 1;
        }
        count
    }

    fn ilog10(self) -> u32 {
        self.ilog(10u8.cast())
    }

    fn checked_ilog(self, base: Self) -> Option<u32> {
        let log = self.max(Self::ONE).ilog(base.max(2u8.cast()));
        (self.is_positive() & (base > Self::ONE)).select(Some(log), None)
    }

    fn checked_ilog2(self) -> Option<u32> {
        let log = self.max(Self::ONE).ilog2();
        self.is_positive().select(Some(log), None)
    }

    fn checked_ilog10(self) -> Option<u32> {
        self.checked_ilog(10u8.cast())
    }

    /// By squaring. A square that no later bit of the exponent uses may wrap unseen.
    fn overflowing_pow(self, exponent: u32) -> (Self, bool) {
        let (mut power, mut square, mut wrapped) = (Self::ONE, self, false);
        for bit in 0..u32::BITS - exponent.leading_zeros() {
            let rest = exponent >> bit;
            let factor = (rest & 1 == 1).select(square, Self::ONE);
            let (product, product_wrapped) = power.overflowing_mul(factor);
            let (next, next_wrapped) = square.overflowing_mul(square);
            wrapped |= product_wrapped | (next_wrapped & (rest > 1));
            (power, square) = (product, next);
        }
        (power, wrapped)
    }

    fn checked_pow(self, exponent: u32) -> Option<Self> {
        let (power, wrapped) = self.overflowing_pow(exponent);
        wrapped.select(None, Some(power))
    }

    fn saturating_pow(self, exponent: u32) -> Self {
        let (power, wrapped) = self.overflowing_pow(exponent);
        let is_negative = self.is_negative() & (exponent & 1 == 1);
        wrapped.select(is_negative.select(Self::MIN, Self::MAX), power)
    }

    fn checked_next_power_of_two(self) -> Option<Self> {
        let power = self.next_power_of_two();
        power.is_positive().select(Some(power), None)
    }
}

impl<T: Int> Powers for T {}
