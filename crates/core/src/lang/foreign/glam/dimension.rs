//! The methods of vectors that depend on the number of lanes.

use glam::{DVec2, DVec3, DVec4, IVec2, IVec3, IVec4, UVec2, UVec3, UVec4};
use glam::{Vec2, Vec3, Vec3A, Vec4};
use wavelaunch_macros::derived;

use super::fields::{Fields, Xy, Xyz, Xyzw};
use super::float::FloatVectorTwins;
use super::vector::VectorTwins;
use crate::lang::builtin::Select as _;
use crate::{Float, Number};

/// Defines the trait of one dimension, from its lanes, its casts, its swizzles and its other items.
macro_rules! dimension {
    (
        $name:ident: $plain:ident [$count:literal] { $($with:ident $field:ident),* }
        casts { $($cast:ident $target:ident),* }
        swizzles { $($result:ty: $($swizzle:ident($($lane:ident)*))*;)* }
        $($item:tt)*
    ) => {
        #[derived]
        impl<T: Number> $plain<T> {
            fn converted<U: Number>(self) -> $plain<U> {
                $plain { $($field: self.$field.cast()),* }
            }
        }

        #[derived]
        pub trait $name<T: Number>: VectorTwins<T> + Fields<Plain = $plain<T>> {
            fn new($($field: T),*) -> Self {
                Self::from_plain($plain { $($field),* })
            }

            fn from_array(array: [T; $count]) -> Self {
                let [$($field),*] = array;
                Self::new($($field),*)
            }

            fn to_array(self) -> [T; $count] {
                let lanes = self.to_plain();
                [$(lanes.$field),*]
            }

            $(fn $with(self, $field: T) -> Self {
                Self::from_plain($plain { $field, ..self.to_plain() })
            })*

            $(fn $cast(self) -> $target {
                $target::from_plain(self.to_plain().converted())
            })*

            $($(fn $swizzle(self) -> $result {
                let lanes = self.to_plain();
                <$result>::new($(lanes.$lane),*)
            })*)*

            $($item)*
        }
    };
}

dimension! {
    Vector2Twins: Xy [2] { with_x x, with_y y }
    casts { as_vec2 Vec2, as_dvec2 DVec2, as_ivec2 IVec2, as_uvec2 UVec2 }
    swizzles { Self: xx(x x) xy(x y) yx(y x) yy(y y); }

    type Three: Vector3Twins<T>;

    fn extend(self, z: T) -> Self::Three {
        let [x, y] = self.to_array();
        Self::Three::new(x, y, z)
    }
}

dimension! {
    Vector3Twins: Xyz [3] { with_x x, with_y y, with_z z }
    casts { as_vec3 Vec3, as_vec3a Vec3A, as_dvec3 DVec3, as_ivec3 IVec3, as_uvec3 UVec3 }
    swizzles {
        Self::Two: xy(x y) xz(x z) yx(y x) yz(y z) zx(z x) zy(z y);
        Self: xyz(x y z) xzy(x z y) yxz(y x z) yzx(y z x) zxy(z x y) zyx(z y x);
    }

    type Two: Vector2Twins<T>;
    type Four: Vector4Twins<T>;

    fn extend(self, w: T) -> Self::Four {
        let [x, y, z] = self.to_array();
        Self::Four::new(x, y, z, w)
    }

    fn truncate(self) -> Self::Two {
        self.xy()
    }

    fn cross(self, other: Self) -> Self {
        self.yzx() * other.zxy() - self.zxy() * other.yzx()
    }
}

dimension! {
    Vector4Twins: Xyzw [4] { with_x x, with_y y, with_z z, with_w w }
    casts { as_vec4 Vec4, as_dvec4 DVec4, as_ivec4 IVec4, as_uvec4 UVec4 }
    swizzles {
        Self::Two: xy(x y) xz(x z) yz(y z) zw(z w);
        Self::Three: xyz(x y z) yzw(y z w) zyx(z y x);
        Self: wxyz(w x y z) wzyx(w z y x) yzwx(y z w x) zyxw(z y x w);
    }

    type Two: Vector2Twins<T>;
    type Three: Vector3Twins<T>;

    fn truncate(self) -> Self::Three {
        self.xyz()
    }
}

macro_rules! families {
    ($($part:ident: $two:ident $three:ident $four:ident;)*) => {$(
        impl Vector2Twins<$part> for $two {
            type Three = $three;
        }

        impl Vector3Twins<$part> for $three {
            type Two = $two;
            type Four = $four;
        }

        impl Vector4Twins<$part> for $four {
            type Two = $two;
            type Three = $three;
        }
    )*};
}

// `Vec3A` is in `simd`.
families! {
    f32: Vec2 Vec3 Vec4;
    f64: DVec2 DVec3 DVec4;
    i32: IVec2 IVec3 IVec4;
    u32: UVec2 UVec3 UVec4;
}

/// The arccosine that glam takes angles with, of a cosine that may have been rounded past 1.
#[derived]
pub trait Angle: Float {
    fn from_cosine(cosine: Self) -> Self;
}

#[derived]
impl Angle for f32 {
    /// The coefficients are glam's.
    fn from_cosine(cosine: f32) -> f32 {
        let x = (cosine.abs() > 1.0).select(1.0, cosine.abs());
        let high = ((-0.001_262_491_1 * x + 0.006_670_09) * x - 0.017_088_126) * x + 0.030_891_88;
        let all = (((high * x - 0.050_174_303) * x + 0.088_978_99) * x - 0.214_598_8) * x;
        let acute = (all + 1.570_796_3) * (1.0 - x).sqrt();
        (cosine >= 0.0).select(acute, std::f32::consts::PI - acute)
    }
}

#[derived]
impl Angle for f64 {
    fn from_cosine(cosine: f64) -> f64 {
        cosine.clamp(-1.0, 1.0).acos()
    }
}

#[derived]
pub trait FloatVector2Twins<T: Angle>: FloatVectorTwins<T> + Vector2Twins<T> {
    fn from_angle(angle: T) -> Self {
        Self::new(angle.cos(), angle.sin())
    }

    fn to_angle(self) -> T {
        let [x, y] = self.to_array();
        y.atan2(x)
    }

    fn angle_to(self, other: Self) -> T {
        let cosine = self.dot(other) / (self.length() * other.length());
        T::from_cosine(cosine) * self.perp_dot(other).signum()
    }

    fn perp(self) -> Self {
        let [x, y] = self.to_array();
        Self::new(-y, x)
    }

    fn perp_dot(self, other: Self) -> T {
        let [plus, minus] = (self * other.yx()).to_array();
        plus - minus
    }

    fn rotate(self, other: Self) -> Self {
        let [x, y] = other.to_array();
        self * x + self.perp() * y
    }
}

impl FloatVector2Twins<f32> for Vec2 {}
impl FloatVector2Twins<f64> for DVec2 {}

#[derived]
pub trait FloatVector3Twins<T: Angle>: FloatVectorTwins<T> + Vector3Twins<T> {
    fn angle_between(self, other: Self) -> T {
        T::from_cosine(self.dot(other) / (self.length() * other.length()))
    }

    /// Of a unit vector.
    fn any_orthonormal_pair(self) -> (Self, Self) {
        let [x, y, z] = self.to_array();
        let sign = z.signum();
        let factor = -T::ONE / (sign + z);
        let mixed = x * y * factor;
        let first = Self::new(T::ONE + sign * x * x * factor, sign * mixed, -sign * x);
        (first, Self::new(mixed, sign + y * y * factor, -y))
    }

    fn any_orthonormal_vector(self) -> Self {
        self.any_orthonormal_pair().1
    }
}

impl FloatVector3Twins<f32> for Vec3 {}
impl FloatVector3Twins<f32> for Vec3A {}
impl FloatVector3Twins<f64> for DVec3 {}

/// Between the two vectors of three `f32`s.
#[derived]
pub trait AlignmentTwins: Fields<Plain = Xyz<f32>> {
    fn to_vec3(self) -> Vec3 {
        Vec3::from_plain(self.to_plain())
    }

    fn to_vec3a(self) -> Vec3A {
        Vec3A::from_plain(self.to_plain())
    }
}

impl AlignmentTwins for Vec3 {}
impl AlignmentTwins for Vec3A {}
