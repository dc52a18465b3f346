//! The methods of every vector, and of the masks that comparing vectors gives.

use glam::{BVec2, BVec3, BVec3A, BVec4, BVec4A, DVec2, DVec3, DVec4, IVec2, IVec3, IVec4};
use glam::{UVec2, UVec3, UVec4, Vec2, Vec3, Vec3A, Vec4};
use wavelaunch_macros::derived;

use super::fields::Fields;
use super::lanes::{Abs, And, DivEuclid, Greatest, Least, Or, Plus, RemEuclid, Signum, Times};
use super::lanes::{Eq, Ge, Gt, Lanes, Lanewise, Le, Lt, Ne};
use crate::Element;
use crate::lang::number::{Number, Signed};
use crate::lang::ops::{Add, Div, Mul, Neg, Sub};

#[derived]
pub trait MaskTwins: Lanewise<bool> {
    fn all(self) -> bool {
        self.reduced::<And>()
    }

    fn any(self) -> bool {
        self.reduced::<Or>()
    }
}

impl MaskTwins for BVec2 {}
impl MaskTwins for BVec3 {}
impl MaskTwins for BVec3A {}
impl MaskTwins for BVec4 {}
impl MaskTwins for BVec4A {}

#[derived]
pub trait VectorTwins<T: Number>:
    Element
    + Lanewise<T>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Mul<T, Output = Self>
    + Div<T, Output = Self>
{
    type Mask: MaskTwins + Fields<Plain = <Self::Plain as Lanes<T>>::Flags>;

    fn splat(value: T) -> Self {
        Self::filled(value)
    }

    fn element_sum(self) -> T {
        self.reduced::<Plus>()
    }

    fn element_product(self) -> T {
        self.reduced::<Times>()
    }

    fn dot(self, other: Self) -> T {
        (self * other).reduced::<Plus>()
    }

    fn length_squared(self) -> T {
        self.dot(self)
    }

    fn min(self, other: Self) -> Self {
        self.pairwise::<Least>(other)
    }

    fn max(self, other: Self) -> Self {
        self.pairwise::<Greatest>(other)
    }

    fn clamp(self, least: Self, greatest: Self) -> Self {
        self.max(least).min(greatest)
    }

    fn min_element(self) -> T {
        self.to_plain().in_pairs::<Least>()
    }

    fn max_element(self) -> T {
        self.to_plain().in_pairs::<Greatest>()
    }

    fn select(mask: Self::Mask, if_true: Self, if_false: Self) -> Self {
        Self::from_plain((if_true.to_plain()).picked(mask.to_plain(), if_false.to_plain()))
    }

    fn cmpeq(self, other: Self) -> Self::Mask {
        Self::Mask::from_plain(self.to_plain().tested::<Eq>(other.to_plain()))
    }

    fn cmpne(self, other: Self) -> Self::Mask {
        Self::Mask::from_plain(self.to_plain().tested::<Ne>(other.to_plain()))
    }

    fn cmplt(self, other: Self) -> Self::Mask {
        Self::Mask::from_plain(self.to_plain().tested::<Lt>(other.to_plain()))
    }

    fn cmple(self, other: Self) -> Self::Mask {
        Self::Mask::from_plain(self.to_plain().tested::<Le>(other.to_plain()))
    }

    fn cmpgt(self, other: Self) -> Self::Mask {
        Self::Mask::from_plain(self.to_plain().tested::<Gt>(other.to_plain()))
    }

    fn cmpge(self, other: Self) -> Self::Mask {
        Self::Mask::from_plain(self.to_plain().tested::<Ge>(other.to_plain()))
    }
}

#[derived]
pub trait SignedVectorTwins<T: Signed>: VectorTwins<T> + Neg<Output = Self> {
    fn abs(self) -> Self {
        self.each::<Abs>()
    }

    fn signum(self) -> Self {
        self.each::<Signum>()
    }

    fn distance_squared(self, other: Self) -> T {
        (self - other).length_squared()
    }

    fn div_euclid(self, other: Self) -> Self {
        self.pairwise::<DivEuclid>(other)
    }

    fn rem_euclid(self, other: Self) -> Self {
        self.pairwise::<RemEuclid>(other)
    }
}

macro_rules! vectors {
    ($($part:ident: $($ty:ident $mask:ident),*;)*) => {$($(
        impl VectorTwins<$part> for $ty {
            type Mask = $mask;
        }
    )*)*};
}

// `Vec3A` and `Vec4` are in `simd`.
vectors! {
    f32: Vec2 BVec2, Vec3 BVec3;
    f64: DVec2 BVec2, DVec3 BVec3, DVec4 BVec4;
    i32: IVec2 BVec2, IVec3 BVec3, IVec4 BVec4;
    u32: UVec2 BVec2, UVec3 BVec3, UVec4 BVec4;
}

macro_rules! signed {
    ($($part:ident: $($ty:ident)*;)*) => { $($(impl SignedVectorTwins<$part> for $ty {})*)* };
}

signed! {
    f32: Vec2 Vec3 Vec3A Vec4;
    f64: DVec2 DVec3 DVec4;
    i32: IVec2 IVec3 IVec4;
}
