//! The methods of matrices. `T` is the scalar, and `V` a column.

use glam::{DMat2, DMat3, DMat4, DQuat, DVec2, DVec3, DVec4};
use glam::{Mat2, Mat3, Mat4, Quat, Vec2, Vec3, Vec4};
use wavelaunch_macros::{derived, device};

use super::dimension::{Vector2Twins, Vector3Twins, Vector4Twins};
use super::fields::{Cols2, Cols3, Cols4, Fields};
use super::float::FloatVectorTwins;
use super::lanes::{Lanewise, Over, Plus, Times};
use super::quaternion::{QuaternionTwins, axes};
use super::simd::SSE2;
use crate::Float;
use crate::lang::builtin::Select as _;
use crate::lang::describe::Describe;

#[derived]
pub trait MatrixTwins<T: Float, V: FloatVectorTwins<T>>: Lanewise<V> {
    fn mul_scalar(self, factor: T) -> Self {
        self.with_right::<Times>(V::splat(factor))
    }

    fn div_scalar(self, divisor: T) -> Self {
        self.with_right::<Over>(V::splat(divisor))
    }
}

/// Not `#[derived]`, whose describer would keep the array borrowed to the end of the caller.
macro_rules! from_cols_array {
    ($function:ident $count:literal) => {
        #[inline(always)]
        fn device_from_cols_array(
            entries: &[T; $count * $count],
        ) -> (Self, impl Describe + use<Self, T, V>) {
            $function::device::<T, V, Self>(entries)
        }
    };
}

/// Defines the trait of one size, from its columns, the names of its methods and its other items.
macro_rules! size {
    (
        $name:ident: $plain:ident $vector:ident [$count:literal] { $($column:ident $lane:ident $with:ident $index:literal),* }
        entries { $([$($entry:ident)*])* }
        $mul_vec:ident $from_entries:ident;
        $($item:tt)*
    ) => {
        #[derived]
        pub trait $name<T: Float, V: FloatVectorTwins<T> + $vector<T>>:
            MatrixTwins<T, V> + Fields<Plain = $plain<V>>
        {
            fn from_cols($($column: V),*) -> Self {
                Self::from_plain($plain { $($column),* })
            }

            from_cols_array!($from_entries $count);

            fn to_cols_array(self) -> [T; $count * $count] {
                let [$([$($entry),*]),*] = [$(self.to_plain().$column.to_array()),*];
                [$($($entry),*),*]
            }

            fn from_diagonal(diagonal: V) -> Self {
                let (zeros, lanes) = (V::splat(T::ZERO), diagonal.to_plain());
                Self::from_cols($(zeros.$with(lanes.$lane)),*)
            }

            fn diagonal(self) -> V {
                V::new($(self.to_plain().$column.to_plain().$lane),*)
            }

            fn col(self, index: usize) -> V {
                let columns = [$(self.to_plain().$column),*];
                columns[index]
            }

            fn row(self, index: usize) -> V {
                V::new($({
                    let rows = self.to_plain().$column.to_array();
                    rows[index]
                }),*)
            }

            fn transpose(self) -> Self {
                Self::from_cols($(self.row($index)),*)
            }

            fn is_finite(self) -> bool {
                $(self.to_plain().$column.is_finite())&*
            }

            fn is_nan(self) -> bool {
                $(self.to_plain().$column.is_nan())|*
            }

            fn try_inverse(self) -> Option<Self> {
                let inverse = self.inverse();
                inverse.is_finite().select(Some(inverse), None)
            }

            fn inverse_or_zero(self) -> Self {
                self.try_inverse().unwrap_or(Self::filled(V::splat(T::ZERO)))
            }

            fn $mul_vec(self, vector: V) -> V {
                let (columns, factors) = (self.to_plain(), vector.to_plain());
                Self::from_cols($(columns.$column * factors.$lane),*).reduced::<Plus>()
            }

            $($item)*
        }

        #[device]
        fn $from_entries<T: Float, V: $vector<T>, M: Fields<Plain = $plain<V>>>(entries: &[T; $count * $count]) -> M {
            let [$($($entry),*),*] = *entries;
            M::from_plain($plain { $($column: V::new($($entry),*)),* })
        }
    };
}

size! {
    Matrix2Twins: Cols2 Vector2Twins [2] { x_axis x with_x 0, y_axis y with_y 1 }
    entries { [xx xy] [yx yy] }
    mul_vec2 from_entries2;

    fn from_angle(angle: T) -> Self {
        let (sin, cos) = angle.sin_cos();
        Self::from_cols(V::new(cos, sin), V::new(-sin, cos))
    }

    fn determinant(self) -> T {
        let [a, b, c, d] = self.to_cols_array();
        a * d - b * c
    }

    fn inverse(self) -> Self {
        let [a, b, c, d] = self.to_cols_array();
        Self::from_cols(V::new(d, -b), V::new(-c, a)).mul_scalar(T::ONE / self.determinant())
    }
}

size! {
    Matrix3Twins: Cols3 Vector3Twins [3] { x_axis x with_x 0, y_axis y with_y 1, z_axis z with_z 2 }
    entries { [xx xy xz] [yx yy yz] [zx zy zz] }
    mul_vec3 from_entries3;

    type Larger: Fields<Plain = Cols4<V::Four>>;
    type Quaternion: QuaternionTwins<T>;

    fn from_mat4(larger: Self::Larger) -> Self {
        let m = larger.to_plain();
        let [xx, xy, xz, _] = m.x_axis.to_array();
        let [yx, yy, yz, _] = m.y_axis.to_array();
        let [zx, zy, zz, _] = m.z_axis.to_array();
        Self::from_cols(V::new(xx, xy, xz), V::new(yx, yy, yz), V::new(zx, zy, zz))
    }

    fn from_quat(rotation: Self::Quaternion) -> Self {
        Self::from_plain(axes::<T, V>(rotation.to_array()))
    }

    /// Rodrigues' formula.
    fn from_axis_angle(axis: V, angle: T) -> Self {
        let (sin, cos) = angle.sin_cos();
        let [x, y, z] = (axis * sin).to_array();
        let [xx, yy, zz] = (axis * axis * (T::ONE - cos)).to_array();
        let [xy, yz, zx] = (axis * axis.yzx() * (T::ONE - cos)).to_array();
        Self::from_cols(
            V::new(xx + cos, xy + z, zx - y),
            V::new(xy - z, yy + cos, yz + x),
            V::new(zx + y, yz - x, zz + cos),
        )
    }

    fn from_rotation_x(angle: T) -> Self {
        let ((sin, cos), o) = (angle.sin_cos(), T::ZERO);
        Self::from_cols(V::new(T::ONE, o, o), V::new(o, cos, sin), V::new(o, -sin, cos))
    }

    fn from_rotation_y(angle: T) -> Self {
        let ((sin, cos), o) = (angle.sin_cos(), T::ZERO);
        Self::from_cols(V::new(cos, o, -sin), V::new(o, T::ONE, o), V::new(sin, o, cos))
    }

    fn from_rotation_z(angle: T) -> Self {
        let ((sin, cos), o) = (angle.sin_cos(), T::ZERO);
        Self::from_cols(V::new(cos, sin, o), V::new(-sin, cos, o), V::new(o, o, T::ONE))
    }

    fn transform_vector2(self, vector: V::Two) -> V::Two {
        let (m, [x, y]) = (self.to_plain(), vector.to_array());
        m.x_axis.xy() * x + m.y_axis.xy() * y
    }

    fn transform_point2(self, point: V::Two) -> V::Two {
        self.transform_vector2(point) + self.to_plain().z_axis.xy()
    }

    fn determinant(self) -> T {
        let m = self.to_plain();
        m.x_axis.dot(m.y_axis.cross(m.z_axis))
    }

    fn inverse(self) -> Self {
        let Cols3 { x_axis: x, y_axis: y, z_axis: z } = self.to_plain();
        let cofactors = Self::from_cols(y.cross(z), z.cross(x), x.cross(y));
        cofactors.transpose().mul_scalar(T::ONE / self.determinant())
    }
}

size! {
    Matrix4Twins: Cols4 Vector4Twins [4] { x_axis x with_x 0, y_axis y with_y 1, z_axis z with_z 2, w_axis w with_w 3 }
    entries { [xx xy xz xw] [yx yy yz yw] [zx zy zz zw] [wx wy wz ww] }
    mul_vec4 from_entries4;

    type Three: FloatVectorTwins<T> + Vector3Twins<T, Four = V>;
    type Linear: Matrix3Twins<T, Self::Three, Quaternion = Self::Quaternion>;
    type Quaternion: QuaternionTwins<T>;

    /// Whether the determinant's terms are summed as a column's `dot` does, and not in order.
    const SUMS_AS_DOT: bool;

    fn from_mat3_translation(linear: Self::Linear, offset: Self::Three) -> Self {
        let Cols3 { x_axis: x, y_axis: y, z_axis: z } = linear.to_plain();
        Self::from_cols(x.extend(T::ZERO), y.extend(T::ZERO), z.extend(T::ZERO), offset.extend(T::ONE))
    }

    fn from_mat3(linear: Self::Linear) -> Self {
        Self::from_mat3_translation(linear, Self::Three::splat(T::ZERO))
    }

    fn from_translation(offset: Self::Three) -> Self {
        Self::from_mat3_translation(Self::Linear::from_diagonal(Self::Three::splat(T::ONE)), offset)
    }

    fn from_scale(scale: Self::Three) -> Self {
        Self::from_diagonal(scale.extend(T::ONE))
    }

    fn from_quat(rotation: Self::Quaternion) -> Self {
        Self::from_mat3(Self::Linear::from_quat(rotation))
    }

    fn from_rotation_translation(rotation: Self::Quaternion, offset: Self::Three) -> Self {
        Self::from_mat3_translation(Self::Linear::from_quat(rotation), offset)
    }

    fn from_axis_angle(axis: Self::Three, angle: T) -> Self {
        Self::from_mat3(Self::Linear::from_axis_angle(axis, angle))
    }

    fn from_rotation_x(angle: T) -> Self {
        Self::from_mat3(Self::Linear::from_rotation_x(angle))
    }

    fn from_rotation_y(angle: T) -> Self {
        Self::from_mat3(Self::Linear::from_rotation_y(angle))
    }

    fn from_rotation_z(angle: T) -> Self {
        Self::from_mat3(Self::Linear::from_rotation_z(angle))
    }

    fn transform_vector3(self, vector: Self::Three) -> Self::Three {
        let (m, [x, y, z]) = (self.to_plain(), vector.to_array());
        let [x, y, z, _] = (m.x_axis * x + m.y_axis * y + m.z_axis * z).to_array();
        Self::Three::new(x, y, z)
    }

    fn transform_point3(self, point: Self::Three) -> Self::Three {
        let [x, y, z, _] = self.to_plain().w_axis.to_array();
        self.transform_vector3(point) + Self::Three::new(x, y, z)
    }

    fn project_point3(self, point: Self::Three) -> Self::Three {
        let [x, y, z, w] = self.mul_vec4(point.extend(T::ONE)).to_array();
        Self::Three::new(x, y, z) / w
    }

    fn determinant(self) -> T {
        let cofactors = Self::from_plain(adjugate::<T, V>(self.transpose().to_plain())).row(0);
        let column = self.col(0);
        Self::SUMS_AS_DOT.select(column.dot(cofactors), (column * cofactors).reduced::<Plus>())
    }

    fn inverse(self) -> Self {
        let adjugate = Self::from_plain(adjugate::<T, V>(self.transpose().to_plain()));
        adjugate.mul_scalar(T::ONE / self.col(0).dot(adjugate.row(0)))
    }
}

/// The transposed cofactors of the matrix that has these rows.
#[device]
fn adjugate<T: Float, V: Vector4Twins<T>>(rows: Cols4<V>) -> Cols4<V> {
    let (a, b, c, d) = (rows.x_axis, rows.y_axis, rows.z_axis, rows.w_axis);
    let even = V::new(T::ONE, -T::ONE, T::ONE, -T::ONE);
    let odd = V::new(-T::ONE, T::ONE, -T::ONE, T::ONE);
    Cols4 {
        x_axis: minors::<T, V>(b, c, d) * even,
        y_axis: minors::<T, V>(a, c, d) * odd,
        z_axis: minors::<T, V>(a, b, d) * even,
        w_axis: minors::<T, V>(a, b, c) * odd,
    }
}

/// In each lane, the determinant of three rows without that lane, expanded along its first column.
#[device]
fn minors<T: Float, V: Vector4Twins<T>>(a: V, b: V, c: V) -> V {
    let (a, b, c) = (others::<T, V>(a), others::<T, V>(b), others::<T, V>(c));
    a.0 * (b.1 * c.2 - b.2 * c.1) - b.0 * (a.1 * c.2 - a.2 * c.1) + c.0 * (a.1 * b.2 - a.2 * b.1)
}

/// In each lane, the first, second and third of the other lanes.
#[device]
fn others<T: Float, V: Vector4Twins<T>>(row: V) -> (V, V, V) {
    let [x, y, z, w] = row.to_array();
    (V::new(y, x, x, x), V::new(z, z, y, y), V::new(w, w, w, z))
}

macro_rules! families {
    ($($part:ident: $m2:ident $v2:ident, $m3:ident $v3:ident, $m4:ident $v4:ident, $quaternion:ident, $as_dot:expr;)*) => {$(
        impl MatrixTwins<$part, $v2> for $m2 {}
        impl MatrixTwins<$part, $v3> for $m3 {}
        impl MatrixTwins<$part, $v4> for $m4 {}
        impl Matrix2Twins<$part, $v2> for $m2 {}

        impl Matrix3Twins<$part, $v3> for $m3 {
            type Larger = $m4;
            type Quaternion = $quaternion;
        }

        impl Matrix4Twins<$part, $v4> for $m4 {
            type Three = $v3;
            type Linear = $m3;
            type Quaternion = $quaternion;

            const SUMS_AS_DOT: bool = $as_dot;
        }
    )*};
}

families! {
    f32: Mat2 Vec2, Mat3 Vec3, Mat4 Vec4, Quat, SSE2;
    f64: DMat2 DVec2, DMat3 DVec3, DMat4 DVec4, DQuat, false;
}
