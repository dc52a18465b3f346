//! The methods of vectors of floats.

use glam::{DVec2, DVec3, DVec4, Vec2, Vec3};
use wavelaunch_macros::derived;

use super::lanes::{Ceil, CopySign, Cos, Exp, Exp2, Floor, Fused, Ln, Log2, Powf, Round, Sin};
use super::lanes::{Lanes as _, Same, Sqrt, Trunc, Unary};
use super::vector::SignedVectorTwins;
use crate::Float;
use crate::lang::builtin::Select as _;

#[derived]
pub trait FloatVectorTwins<T: Float>: SignedVectorTwins<T> {
    /// What is done to each lane after it is rounded to a whole number.
    type AfterRounding: Unary<T>;

    const FIRST_AXIS: Self;

    fn length(self) -> T {
        self.length_squared().sqrt()
    }

    fn length_recip(self) -> T {
        T::ONE / self.length()
    }

    fn distance(self, other: Self) -> T {
        (self - other).length()
    }

    fn normalize(self) -> Self {
        self * self.length_recip()
    }

    fn try_normalize(self) -> Option<Self> {
        let factor = self.length_recip();
        (factor.is_finite() & (factor > T::ZERO)).select(Some(self * factor), None)
    }

    fn normalize_or(self, fallback: Self) -> Self {
        self.try_normalize().unwrap_or(fallback)
    }

    fn normalize_or_zero(self) -> Self {
        self.normalize_or(Self::splat(T::ZERO))
    }

    fn normalize_and_length(self) -> (Self, T) {
        let unit = self.try_normalize();
        let length = unit.is_some().select(self.length(), T::ZERO);
        (unit.unwrap_or(Self::FIRST_AXIS), length)
    }

    fn is_normalized(self) -> bool {
        (self.length_squared() - T::ONE).abs() <= T::of(2e-4)
    }

    fn clamp_length_min(self, least: T) -> Self {
        (self.length_squared() < least * least).select(self / self.length() * least, self)
    }

    fn clamp_length_max(self, greatest: T) -> Self {
        (self.length_squared() > greatest * greatest).select(self / self.length() * greatest, self)
    }

    fn clamp_length(self, least: T, greatest: T) -> Self {
        let square = self.length_squared();
        let (is_short, is_long) = (square < least * least, square > greatest * greatest);
        (is_short | is_long).select(
            self / square.sqrt() * is_short.select(least, greatest),
            self,
        )
    }

    fn project_onto(self, other: Self) -> Self {
        other * (self.dot(other) / other.length_squared())
    }

    fn project_onto_normalized(self, other: Self) -> Self {
        other * self.dot(other)
    }

    fn reject_from(self, other: Self) -> Self {
        self - self.project_onto(other)
    }

    fn reject_from_normalized(self, other: Self) -> Self {
        self - self.project_onto_normalized(other)
    }

    fn reflect(self, normal: Self) -> Self {
        self - normal * (T::of(2.0) * self.dot(normal))
    }

    /// Snell's law, or zero for a total reflection.
    fn refract(self, normal: Self, ratio: T) -> Self {
        let cosine = normal.dot(self);
        let square = T::ONE - ratio * ratio * (T::ONE - cosine * cosine);
        let bent = self * ratio - normal * (ratio * cosine + square.sqrt());
        (square >= T::ZERO).select(bent, Self::splat(T::ZERO))
    }

    fn lerp(self, other: Self, share: T) -> Self {
        self * (T::ONE - share) + other * share
    }

    fn midpoint(self, other: Self) -> Self {
        (self + other) * T::of(0.5)
    }

    fn move_towards(self, target: Self, step: T) -> Self {
        let (way, length) = (target - self, target.distance(self));
        ((length <= step) | (length <= T::of(1e-4))).select(target, self + way / length * step)
    }

    fn floor(self) -> Self {
        self.each::<Floor>().each::<Self::AfterRounding>()
    }

    fn ceil(self) -> Self {
        self.each::<Ceil>().each::<Self::AfterRounding>()
    }

    fn trunc(self) -> Self {
        self.each::<Trunc>().each::<Self::AfterRounding>()
    }

    fn round(self) -> Self {
        self.each::<Round>().each::<Self::AfterRounding>()
    }

    fn fract(self) -> Self {
        self - self.trunc()
    }

    fn fract_gl(self) -> Self {
        self - self.floor()
    }

    fn saturate(self) -> Self {
        self.clamp(Self::splat(T::ZERO), Self::splat(T::ONE))
    }

    fn copysign(self, signs: Self) -> Self {
        self.pairwise::<CopySign>(signs)
    }

    fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self::from_plain((self.to_plain()).ternary::<Fused>(factor.to_plain(), addend.to_plain()))
    }

    fn recip(self) -> Self {
        Self::splat(T::ONE) / self
    }

    fn sqrt(self) -> Self {
        self.each::<Sqrt>()
    }

    fn powf(self, exponent: T) -> Self {
        self.with_right::<Powf>(exponent)
    }

    fn exp(self) -> Self {
        self.each::<Exp>()
    }

    fn exp2(self) -> Self {
        self.each::<Exp2>()
    }

    fn ln(self) -> Self {
        self.each::<Ln>()
    }

    fn log2(self) -> Self {
        self.each::<Log2>()
    }

    fn sin(self) -> Self {
        self.each::<Sin>()
    }

    fn cos(self) -> Self {
        self.each::<Cos>()
    }

    fn is_nan(self) -> bool {
        self.cmpne(self).any()
    }

    fn is_finite(self) -> bool {
        self.abs().cmplt(Self::splat(T::INFINITY)).all()
    }

    fn abs_diff_eq(self, other: Self, tolerance: T) -> bool {
        (self - other).abs().cmple(Self::splat(tolerance)).all()
    }
}

macro_rules! floats {
    ($($part:ident: $($ty:ident)*;)*) => {$($(
        impl FloatVectorTwins<$part> for $ty {
            type AfterRounding = Same;

            const FIRST_AXIS: Self = Self::X;
        }
    )*)*};
}

// `Vec3A` and `Vec4` are in `simd`.
floats! {
    f32: Vec2 Vec3;
    f64: DVec2 DVec3 DVec4;
}
