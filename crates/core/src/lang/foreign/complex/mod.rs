//! `num_complex::Complex`, with the results of num-complex 0.4.

pub mod functions;
mod inverse;
mod operators;

use std::mem::offset_of;

use num_complex::Complex;
use wavelaunch_lower::Type;
use wavelaunch_macros::derived;

use crate::lang::atomic::Addend;
use crate::lang::builtin::Select as _;
use crate::lang::number::{Number, Signed};
use crate::lang::value::{Element, Enums, Value, Words, field, struct_type};

// SAFETY: field by field, in order.
unsafe impl<T: Element> Value for Complex<T> {
    const ENUMS: Enums = T::ENUMS;

    fn describe() -> Type {
        struct_type::<Self>(vec![
            field::<T>("re", offset_of!(Self, re)),
            field::<T>("im", offset_of!(Self, im)),
        ])
    }

    #[inline(always)]
    fn write(self, out: &mut impl FnMut(u64)) {
        (self.re, self.im).write(out);
    }

    #[inline(always)]
    fn read(words: &mut Words<'_>) -> Self {
        Self::new(T::read(words), T::read(words))
    }

    #[inline(always)]
    unsafe fn load(from: *const Self) -> Self {
        // SAFETY: each is a field of the caller's value.
        unsafe {
            Self::new(
                T::load(&raw const (*from).re),
                T::load(&raw const (*from).im),
            )
        }
    }

    #[inline(always)]
    unsafe fn store(self, old: Option<&Self>, to: *mut Self) {
        // SAFETY: each is a field of the caller's value.
        unsafe {
            self.re.store(old.map(|old| &old.re), &raw mut (*to).re);
            self.im.store(old.map(|old| &old.im), &raw mut (*to).im);
        }
    }
}

impl<T: Element> Element for Complex<T> {}

// SAFETY: it is `repr(C)`, with two fields of that type.
unsafe impl<T: Number> Addend for Complex<T> {
    type Part = T;
    const PARTS: usize = 2;
}

/// The methods that need only arithmetic. `zero`, `one` and `is_zero` are those of `num_traits`.
#[derived]
pub trait ComplexTwins<T>: Sized {
    fn new(re: T, im: T) -> Self;
    fn zero() -> Self;
    fn one() -> Self;
    fn i() -> Self;
    fn is_zero(self) -> bool;
    fn norm_sqr(self) -> T;
    fn scale(self, factor: T) -> Self;
    fn unscale(self, divisor: T) -> Self;
    fn powu(self, exponent: u32) -> Self;
}

#[derived]
impl<T: Number> ComplexTwins<T> for Complex<T> {
    fn new(re: T, im: T) -> Self {
        Self { re, im }
    }

    fn zero() -> Self {
        Self::new(T::ZERO, T::ZERO)
    }

    fn one() -> Self {
        Self::new(T::ONE, T::ZERO)
    }

    fn i() -> Self {
        Self::new(T::ZERO, T::ONE)
    }

    fn is_zero(self) -> bool {
        self == Self::zero()
    }

    fn norm_sqr(self) -> T {
        self.re * self.re + self.im * self.im
    }

    fn scale(self, factor: T) -> Self {
        self * factor
    }

    fn unscale(self, divisor: T) -> Self {
        self / divisor
    }

    /// By squaring. The first factor is not multiplied by one, which would make NaNs of infinities.
    fn powu(self, exponent: u32) -> Self {
        let first = exponent.trailing_zeros();
        let (mut product, mut square) = (Self::one(), self);
        for bit in 0..32 - exponent.leading_zeros() {
            if (exponent >> bit) & 1 == 1 {
                product = (bit == first).select(square, product * square);
            }
            square = square * square;
        }
        product
    }
}

/// The methods that need a sign.
#[derived]
pub trait SignedComplexTwins<T>: Sized {
    fn conj(self) -> Self;
    fn inv(self) -> Self;
    fn l1_norm(self) -> T;
    fn powi(self, exponent: i32) -> Self;
}

#[derived]
impl<T: Signed> SignedComplexTwins<T> for Complex<T> {
    fn conj(self) -> Self {
        Self::new(self.re, -self.im)
    }

    fn inv(self) -> Self {
        self.conj() / self.norm_sqr()
    }

    fn l1_norm(self) -> T {
        self.re.abs() + self.im.abs()
    }

    fn powi(self, exponent: i32) -> Self {
        let base = if exponent < 0 { self.inv() } else { self };
        base.powu(exponent.unsigned_abs())
    }
}
