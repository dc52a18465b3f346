//! `Vec3A` and `Vec4`, whose results depend on the host's SIMD instructions.
//!
//! A kernel follows the glam that it is built with, so it agrees with the host's own code.

use glam::{BVec3A, BVec4A, Vec2, Vec3A, Vec4};
use wavelaunch_macros::derived;

use super::dimension::Vector3Twins;
use super::fields::Fields as _;
use super::float::FloatVectorTwins;
use super::lanes::{Binary, Lanes as _, Lanewise as _, Plus, Times, Unary};
use super::vector::VectorTwins;
use crate::lang::builtin::Select as _;

pub const SSE2: bool = Vec4::USES_SSE2;
const NEON: bool = Vec4::USES_NEON;
pub const SIMD: bool = SSE2 || NEON;
const FUSES: bool = NEON || SSE2 && cfg!(target_feature = "fma");

/// SSE2 rounds by way of an integer, so it never gives -0.
pub struct WithoutNegativeZero;

#[derived]
impl Unary<f32> for WithoutNegativeZero {
    fn apply(a: f32) -> f32 {
        SSE2.select(a + 0.0, a)
    }
}

/// With SIMD, `%` has the sign of the divisor.
pub struct FlooredModulo;

#[derived]
impl Binary<f32> for FlooredModulo {
    fn apply(a: f32, b: f32) -> f32 {
        SIMD.select(a - WithoutNegativeZero::apply((a / b).floor()) * b, a % b)
    }
}

#[derived]
impl VectorTwins<f32> for Vec3A {
    type Mask = BVec3A;

    /// The fourth lane is added as 0, which makes a sum of -0 positive.
    fn element_sum(self) -> f32 {
        self.x + self.y + SIMD.select(self.z + 0.0, self.z)
    }

    fn dot(self, other: Self) -> f32 {
        let products = self * other;
        NEON.select(products.element_sum(), products.reduced::<Plus>())
    }
}

#[derived]
impl Vector3Twins<f32> for Vec3A {
    type Two = Vec2;
    type Four = Vec4;

    fn cross(self, other: Self) -> Self {
        let (plus, a, b) = (self.yzx() * other.zxy(), self.zxy(), other.yzx());
        FUSES.select((-a).mul_add(b, plus), plus - a * b)
    }
}

#[derived]
impl VectorTwins<f32> for Vec4 {
    type Mask = BVec4A;

    fn element_sum(self) -> f32 {
        SIMD.select(self.to_plain().in_pairs::<Plus>(), self.reduced::<Plus>())
    }

    fn element_product(self) -> f32 {
        SSE2.select(self.to_plain().in_pairs::<Times>(), self.reduced::<Times>())
    }

    fn dot(self, other: Self) -> f32 {
        let p = self * other;
        SSE2.select((p.x + p.z) + (p.y + p.w), p.element_sum())
    }
}

macro_rules! floats {
    ($($ty:ident)*) => {$(
        #[derived]
        impl FloatVectorTwins<f32> for $ty {
            type AfterRounding = WithoutNegativeZero;

            const FIRST_AXIS: Self = Self::X;

            fn normalize(self) -> Self {
                SSE2.select(self / self.length(), self * self.length_recip())
            }
        }
    )*};
}

floats!(Vec3A Vec4);
