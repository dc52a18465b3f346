//! The methods of floats that are written in the kernel language. Those of several steps compute an
//! `f16` or `bf16` in `f32`, so that it is rounded once.

use half::{bf16, f16};
use wavelaunch_macros::derived;

use super::Float;
use crate::lang::builtin::Select as _;
use crate::lang::number::{DerivedNumber, Number};

macro_rules! derived_number {
    ($($ty:ident in $wide:ident),*) => {$(
        #[derived]
        impl DerivedNumber for $ty {
            fn signum(self) -> Self {
                let a = self.cast::<$wide>();
                a.is_nan().select(a, $wide::copysign(1.0, a)).cast()
            }

            /// Not `max` and `min`, which would turn a NaN into a bound.
            fn clamp(self, least: Self, greatest: Self) -> Self {
                assert!(
                    least <= greatest,
                    "`clamp` was given a lower bound that is not at most its upper bound"
                );
                let raised = (self < least).select(least, self);
                (raised > greatest).select(greatest, raised)
            }

            fn div_euclid(self, other: Self) -> Self {
                let (a, b) = (self.cast::<$wide>(), other.cast::<$wide>());
                let whole = (a / b).trunc();
                let moved = whole + (b > 0.0).select::<$wide>(-1.0, 1.0);
                (a % b < 0.0).select(moved, whole).cast()
            }

            fn rem_euclid(self, other: Self) -> Self {
                let (a, b) = (self.cast::<$wide>(), other.cast::<$wide>());
                let rest = a % b;
                (rest < 0.0).select(rest + b.abs(), rest).cast()
            }
        }
    )*};
}

derived_number!(f16 in f32, bf16 in f32, f32 in f32, f64 in f64);

#[derived(where Self: Float)]
pub trait DerivedFloat: Sized {
    fn recip(self) -> Self {
        Self::ONE / self
    }

    fn fract(self) -> Self {
        let a = self.cast::<Self::DeviceWide>();
        (a - a.trunc()).cast()
    }

    fn log(self, base: Self) -> Self {
        (self.cast::<Self::DeviceWide>().ln() / base.cast::<Self::DeviceWide>().ln()).cast()
    }

    fn sin_cos(self) -> (Self, Self) {
        (self.sin(), self.cos())
    }

    /// Halving first would lose the last bit of a tiny number, and adding first could overflow.
    fn midpoint(self, other: Self) -> Self {
        let a = self.cast::<Self::DeviceWide>();
        let b = other.cast::<Self::DeviceWide>();
        let half = 0.5f32.cast::<Self::DeviceWide>();
        let fits = a.abs().max(b.abs()) <= Self::DeviceWide::MAX * half;
        fits.select((a + b) * half, a * half + b * half).cast()
    }

    // These four go by the bits, since a device may take a subnormal number for zero.

    fn is_normal(self) -> bool {
        let size = self.to_bits() & (Self::Bits::MAX >> 1u32);
        (size >= Self::MIN_POSITIVE.to_bits()) & (size < Self::INFINITY.to_bits())
    }

    fn is_subnormal(self) -> bool {
        let size = self.to_bits() & (Self::Bits::MAX >> 1u32);
        (size > Self::Bits::ZERO) & (size < Self::MIN_POSITIVE.to_bits())
    }

    fn next_up(self) -> Self {
        let (bits, one) = (self.to_bits(), Self::Bits::ONE);
        let (size, infinity) = (bits & (Self::Bits::MAX >> 1u32), Self::INFINITY.to_bits());
        let next =
            (size == Self::Bits::ZERO).select(one, (bits == size).select(bits + one, bits - one));
        Self::from_bits(((size > infinity) | (bits == infinity)).select(bits, next))
    }

    fn next_down(self) -> Self {
        let sign = !(Self::Bits::MAX >> 1u32);
        let negated = Self::from_bits(self.to_bits() ^ sign);
        Self::from_bits(negated.next_up().to_bits() ^ sign)
    }

    fn to_degrees(self) -> Self {
        (self.cast::<Self::DeviceWide>() * const { 1f64.to_degrees() }.cast()).cast()
    }

    fn to_radians(self) -> Self {
        (self.cast::<Self::DeviceWide>() * const { 1f64.to_radians() }.cast()).cast()
    }
}

impl<T: Float> DerivedFloat for T {}
