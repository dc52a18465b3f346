//! The methods of quaternions.

use glam::{DQuat, DVec3, DVec4, Quat, Vec3, Vec3A, Vec4};
use wavelaunch_macros::{derived, device};

use super::dimension::{Vector3Twins, Vector4Twins};
use super::fields::{Cols3, Fields, Xyzw};
use super::float::FloatVectorTwins;
use super::simd::SIMD;
use crate::Float;
use crate::lang::builtin::Select as _;

#[derived]
pub trait QuaternionTwins<T: Float>: Fields<Plain = Xyzw<T>> {
    type Three: FloatVectorTwins<T> + Vector3Twins<T>;
    /// What a vector is turned as, which decides how it rounds.
    type Turned: FloatVectorTwins<T> + Vector3Twins<T>;
    type Four: FloatVectorTwins<T> + Vector4Twins<T>;

    const SUMS_IN_PAIRS: bool;

    fn from_xyzw(x: T, y: T, z: T, w: T) -> Self {
        Self::from_plain(Xyzw { x, y, z, w })
    }

    fn from_vec4(vector: Self::Four) -> Self {
        Self::from_plain(vector.to_plain())
    }

    fn from_array(array: [T; 4]) -> Self {
        Self::from_vec4(Self::Four::from_array(array))
    }

    fn to_array(self) -> [T; 4] {
        Self::Four::from_plain(self.to_plain()).to_array()
    }

    fn xyz(self) -> Self::Three {
        let [x, y, z, _] = self.to_array();
        Self::Three::new(x, y, z)
    }

    fn from_axis_angle(axis: Self::Three, angle: T) -> Self {
        let (sin, cos) = (angle * T::of(0.5)).sin_cos();
        let [x, y, z] = (axis * sin).to_array();
        Self::from_xyzw(x, y, z, cos)
    }

    fn from_scaled_axis(turn: Self::Three) -> Self {
        let (angle, none) = (
            turn.length(),
            Self::from_xyzw(T::ZERO, T::ZERO, T::ZERO, T::ONE),
        );
        (angle == T::ZERO).select(none, Self::from_axis_angle(turn / angle, angle))
    }

    fn from_rotation_x(angle: T) -> Self {
        let (sin, cos) = (angle * T::of(0.5)).sin_cos();
        Self::from_xyzw(sin, T::ZERO, T::ZERO, cos)
    }

    fn from_rotation_y(angle: T) -> Self {
        let (sin, cos) = (angle * T::of(0.5)).sin_cos();
        Self::from_xyzw(T::ZERO, sin, T::ZERO, cos)
    }

    fn from_rotation_z(angle: T) -> Self {
        let (sin, cos) = (angle * T::of(0.5)).sin_cos();
        Self::from_xyzw(T::ZERO, T::ZERO, sin, cos)
    }

    fn conjugate(self) -> Self {
        let [x, y, z, w] = self.to_array();
        Self::from_xyzw(-x, -y, -z, w)
    }

    fn inverse(self) -> Self {
        self.conjugate()
    }

    fn dot(self, other: Self) -> T {
        Self::Four::from_array(self.to_array()).dot(Self::Four::from_array(other.to_array()))
    }

    fn length_squared(self) -> T {
        self.dot(self)
    }

    fn length(self) -> T {
        self.length_squared().sqrt()
    }

    fn normalize(self) -> Self {
        Self::from_vec4(Self::Four::from_array(self.to_array()).normalize())
    }

    fn mul_quat(self, other: Self) -> Self {
        let (a, [x, y, z, w]) = (self.to_plain(), other.to_array());
        let first_two = Self::Four::new(x, y, z, w) * a.w + Self::Four::new(w, -z, y, -x) * a.x;
        let third = Self::Four::new(z, w, -x, -y) * a.y;
        let fourth = Self::Four::new(-y, x, w, -z) * a.z;
        let (in_pairs, in_order) = (first_two + (third + fourth), first_two + third + fourth);
        Self::from_vec4(Self::SUMS_IN_PAIRS.select(in_pairs, in_order))
    }

    fn mul_vec3(self, vector: Self::Three) -> Self::Three {
        let ([x, y, z, w], two) = (self.to_array(), T::of(2.0));
        let (axis, v) = (
            Self::Turned::new(x, y, z),
            Self::Turned::from_plain(vector.to_plain()),
        );
        let in_plane = v * (w * w - axis.length_squared()) + axis * (v.dot(axis) * two);
        Self::Three::from_plain((in_plane + axis.cross(v) * (w * two)).to_plain())
    }
}

impl QuaternionTwins<f32> for Quat {
    type Three = Vec3;
    type Turned = Vec3A;
    type Four = Vec4;

    const SUMS_IN_PAIRS: bool = SIMD;
}

impl QuaternionTwins<f64> for DQuat {
    type Three = DVec3;
    type Turned = DVec3;
    type Four = DVec4;

    const SUMS_IN_PAIRS: bool = false;
}

/// The columns of the matrix that turns as a unit quaternion does.
#[device]
pub fn axes<T: Float, V: Vector3Twins<T>>(quaternion: [T; 4]) -> Cols3<V> {
    let [x, y, z, w] = quaternion;
    let twice = V::new(x + x, y + y, z + z);
    let ([xx, xy, xz], [_, yy, yz]) = ((twice * x).to_array(), (twice * y).to_array());
    let ([wx, wy, wz], zz) = ((twice * w).to_array(), (z + z) * z);
    Cols3 {
        x_axis: V::new(T::ONE - (yy + zz), xy + wz, xz - wy),
        y_axis: V::new(xy - wz, T::ONE - (xx + zz), yz + wx),
        z_axis: V::new(xz + wy, yz - wx, T::ONE - (xx + yy)),
    }
}
