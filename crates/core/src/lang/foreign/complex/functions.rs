//! The functions of complex floats. But for those in `inverse`, each uses num-complex's formula and has its
//! special cases.

use std::f64::consts::{LN_2, LN_10};

use num_complex::Complex;
use wavelaunch_macros::derived;

use super::inverse::{arcsine_and_arccosine, area_tangent, turned};
use crate::lang::builtin::Select as _;
use crate::lang::float::Float;

#[derived]
pub trait ComplexFunctions<T>: Sized {
    fn cis(angle: T) -> Self;
    fn from_polar(radius: T, angle: T) -> Self;
    fn to_polar(self) -> (T, T);
    fn norm(self) -> T;
    fn arg(self) -> T;
    fn finv(self) -> Self;
    fn fdiv(self, other: Self) -> Self;

    fn exp(self) -> Self;
    fn exp2(self) -> Self;
    fn expf(self, base: T) -> Self;
    fn ln(self) -> Self;
    fn log(self, base: T) -> Self;
    fn log2(self) -> Self;
    fn log10(self) -> Self;
    fn sqrt(self) -> Self;
    fn cbrt(self) -> Self;
    fn powf(self, exponent: T) -> Self;
    fn powc(self, exponent: Self) -> Self;

    fn sin(self) -> Self;
    fn cos(self) -> Self;
    fn tan(self) -> Self;
    fn asin(self) -> Self;
    fn acos(self) -> Self;
    fn atan(self) -> Self;
    fn sinh(self) -> Self;
    fn cosh(self) -> Self;
    fn tanh(self) -> Self;
    fn asinh(self) -> Self;
    fn acosh(self) -> Self;
    fn atanh(self) -> Self;

    fn is_nan(self) -> bool;
    fn is_infinite(self) -> bool;
    fn is_finite(self) -> bool;
    fn is_normal(self) -> bool;
}

#[derived]
impl<T: Float> ComplexFunctions<T> for Complex<T> {
    fn cis(angle: T) -> Self {
        Self::new(angle.cos(), angle.sin())
    }

    fn from_polar(radius: T, angle: T) -> Self {
        Self::cis(angle) * radius
    }

    fn to_polar(self) -> (T, T) {
        (self.norm(), self.arg())
    }

    fn norm(self) -> T {
        self.re.hypot(self.im)
    }

    fn arg(self) -> T {
        self.im.atan2(self.re)
    }

    fn finv(self) -> Self {
        let norm = self.norm();
        self.conj() / norm / norm
    }

    fn fdiv(self, other: Self) -> Self {
        self * other.finv()
    }

    /// The special cases are where the polar form would give a NaN for a part that is known.
    fn exp(self) -> Self {
        let Self { re, im } = self;
        let (is_real, has_no_angle) = (im == T::ZERO, !im.is_finite());
        let vanishes = (re == T::NEG_INFINITY) & has_no_angle;
        let stays = (re == T::INFINITY) & (is_real | has_no_angle) | re.is_nan() & is_real;
        let special = vanishes.select(Self::zero(), Self::new(re, is_real.select(im, T::NAN)));
        (vanishes | stays).select(special, Self::from_polar(re.exp(), im))
    }

    fn exp2(self) -> Self {
        Self::from_polar(self.re.exp2(), self.im * T::of(LN_2))
    }

    fn expf(self, base: T) -> Self {
        Self::from_polar(base.powf(self.re), self.im * base.ln())
    }

    fn ln(self) -> Self {
        Self::new(self.norm().ln(), self.arg())
    }

    fn log(self, base: T) -> Self {
        Self::new(self.norm().log(base), self.arg() / base.ln())
    }

    fn log2(self) -> Self {
        self.ln() / T::of(LN_2)
    }

    fn log10(self) -> Self {
        self.ln() / T::of(LN_10)
    }

    /// On the axes no angle is needed. The root is on the same side of the real axis as `self`.
    fn sqrt(self) -> Self {
        let (Self { re, im }, half) = (self, T::of(0.5));
        if im == T::ZERO {
            let (root, is_real) = (re.abs().sqrt(), re.is_sign_positive());
            is_real.select(Self::new(root, im), Self::new(T::ZERO, root.copysign(im)))
        } else if re == T::ZERO {
            let part = (im.abs() * half).sqrt();
            Self::new(part, part.copysign(im))
        } else {
            Self::from_polar(self.norm().sqrt(), self.arg() * half)
        }
    }

    /// On the axes, the root's angle is 0, a third of π or a sixth of π.
    fn cbrt(self) -> Self {
        let (Self { re, im }, half, three) = (self, T::of(0.5), T::of(3.0));
        if im == T::ZERO {
            let root = re.abs().cbrt();
            let turned = Self::new(root * half, (three.sqrt() * (root * half)).copysign(im));
            re.is_sign_positive().select(Self::new(root, im), turned)
        } else if re == T::ZERO {
            let part = im.abs().cbrt() * half;
            Self::new(three.sqrt() * part, part.copysign(im))
        } else {
            Self::from_polar(self.norm().cbrt(), self.arg() / three)
        }
    }

    fn powf(self, exponent: T) -> Self {
        let power = Self::from_polar(self.norm().powf(exponent), self.arg() * exponent);
        (exponent == T::ZERO).select(Self::one(), power)
    }

    fn powc(self, exponent: Self) -> Self {
        (exponent.is_zero()).select(Self::one(), (exponent * self.ln()).exp())
    }

    fn sin(self) -> Self {
        let Self { re, im } = self;
        Self::new(re.sin() * im.cosh(), re.cos() * im.sinh())
    }

    fn cos(self) -> Self {
        let Self { re, im } = self;
        Self::new(re.cos() * im.cosh(), -re.sin() * im.sinh())
    }

    fn tan(self) -> Self {
        let Self { re, im } = self + self;
        Self::new(re.sin(), im.sinh()) / (re.cos() + im.cosh())
    }

    fn asin(self) -> Self {
        arcsine_and_arccosine(self).0
    }

    fn acos(self) -> Self {
        arcsine_and_arccosine(self).1
    }

    fn atan(self) -> Self {
        turned(area_tangent(turned(self, T::ONE)), -T::ONE)
    }

    fn sinh(self) -> Self {
        let Self { re, im } = self;
        Self::new(re.sinh() * im.cos(), re.cosh() * im.sin())
    }

    fn cosh(self) -> Self {
        let Self { re, im } = self;
        Self::new(re.cosh() * im.cos(), re.sinh() * im.sin())
    }

    fn tanh(self) -> Self {
        let Self { re, im } = self + self;
        Self::new(re.sinh(), im.sin()) / (re.cosh() + im.cos())
    }

    fn asinh(self) -> Self {
        turned(turned(self, -T::ONE).asin(), T::ONE)
    }

    fn acosh(self) -> Self {
        let (one, two) = (Self::one(), Self::new(T::of(2.0), T::ZERO));
        two * (((self + one) / two).sqrt() + ((self - one) / two).sqrt()).ln()
    }

    fn atanh(self) -> Self {
        area_tangent(self)
    }

    fn is_nan(self) -> bool {
        self.re.is_nan() | self.im.is_nan()
    }

    fn is_infinite(self) -> bool {
        !self.is_nan() & !self.is_finite()
    }

    fn is_finite(self) -> bool {
        self.re.is_finite() & self.im.is_finite()
    }

    fn is_normal(self) -> bool {
        let least = T::MIN_POSITIVE;
        self.is_finite() & (self.re.abs() >= least) & (self.im.abs() >= least)
    }
}
