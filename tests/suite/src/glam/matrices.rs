//! Every operator and method of the matrices and quaternions.

use glam::swizzles::*;
use glam::{DMat2, DMat3, DMat4, DQuat, DVec2, DVec3, DVec4};
use glam::{Mat2, Mat3, Mat4, Quat, Vec2, Vec3, Vec4};

use super::ordinary;
use crate::check::*;
use crate::twins::{Slack, twins};

macro_rules! size {
    ($device:ident $t:ident $m:ident $v:ident $n:literal $mul_vec:ident) => {
        let mut values = Vec::from_iter(ordinary::<$t, { $n * $n }>().iter().map($m::from_cols_array));
        values.extend([$m::ZERO, $m::IDENTITY, $m::NAN]);
        twins!($device, &values, Slack::Exact, |a, b: $m| {
            $m: [
                a + b, a - b, a * b, -a, a * b.x_axis.y, 0.3 * a, a.mul_scalar(0.7), a.transpose(),
                $m::default(), $m::from_diagonal(a.y_axis), $m::from_cols_array(&a.to_cols_array()),
                { let mut c = a; c *= b; c += a; c -= b; c *= 0.3; c.y_axis.x = 2.0; c },
            ],
            $v: [
                a * b.x_axis, a.$mul_vec(b.y_axis), a.diagonal(), a.row(1),
                a.col(usize::from(b.x_axis.x > 0.0)), a.row(usize::from(b.x_axis.x > 0.0)),
            ],
            $t: [a.determinant(), a.to_cols_array()[$n]],
            bool: [a == b, a.is_nan(), a.is_finite(), a.try_inverse().is_some()],
        });
        twins!($device, &values, Slack::Rounded, |a, b: $m| {
            $m: [a / 0.3, a.inverse(), a.inverse_or_zero(), { let mut c = a; c /= 0.7; c }],
        });
    };
}

macro_rules! family {
    ($matrices:ident $rotations:ident $t:ident $m2:ident $m3:ident $m4:ident $v2:ident $v3:ident $v4:ident $q:ident) => {
        pub(super) fn $matrices(device: &Device) -> Result<()> {
            size!(device $t $m2 $v2 2 mul_vec2);
            size!(device $t $m3 $v3 3 mul_vec3);
            size!(device $t $m4 $v4 4 mul_vec4);

            let values = Vec::from_iter(ordinary::<$t, 16>().iter().map($m4::from_cols_array));
            twins!(device, &values, Slack::Rounded, |a, b: $m4| {
                $v2: [
                    $m3::from_mat4(a).transform_point2(b.x_axis.xy()),
                    $m3::from_mat4(a).transform_vector2(b.x_axis.xy()),
                ],
                $v3: [
                    a.transform_point3(b.x_axis.xyz()), a.transform_vector3(b.x_axis.xyz()),
                    a.project_point3(b.x_axis.xyz()),
                ],
                $m2: [$m2::from_cols(a.x_axis.xy(), b.y_axis.zw())],
                $m4: [
                    $m4::from_translation(a.x_axis.xyz()), $m4::from_scale(a.x_axis.xyz()),
                    $m4::from_mat3($m3::from_mat4(a)),
                    $m4::from_mat3_translation($m3::from_mat4(a), b.x_axis.xyz()),
                ],
            });

            let unit = |lanes| $q::from_array(lanes).normalize();
            let values = Vec::from_iter(ordinary::<$t, 4>().into_iter().map(unit));
            twins!(device, &values, Slack::Rounded, |a, b: $q| {
                $q: [
                    a + b, a - b, a * b, -a, a * 0.3, a / 0.3, a.mul_quat(b), a.conjugate(), a.inverse(),
                    (a + b).normalize(), $q::default(), $q::from_xyzw(a.w, b.x, a.y, b.z),
                    $q::from_vec4($v4::from(a)), $q::from_array(b.to_array()),
                    { let mut c = a; c *= b; c += a; c *= 0.3; c },
                ],
                $v3: [a * b.xyz(), a.mul_vec3(b.xyz())],
                $t: [a.dot(b), (a + b).length(), (a + b).length_squared()],
                $m3: [$m3::from_quat(a)],
                $m4: [$m4::from_quat(a), $m4::from_rotation_translation(a, b.xyz())],
            });
            Ok(())
        }

        pub(super) fn $rotations(device: &Device) -> Result<()> {
            let values = super::all(ordinary::<$t, 3>());
            twins!(device, &values, Slack::Units(16.0), |a, b: $v3| {
                $m2: [$m2::from_angle(a.x)],
                $m3: [
                    $m3::from_rotation_x(a.x), $m3::from_rotation_y(a.x), $m3::from_rotation_z(a.x),
                    $m3::from_axis_angle(a.normalize(), b.x),
                ],
                $m4: [
                    $m4::from_rotation_x(a.x), $m4::from_rotation_y(a.x), $m4::from_rotation_z(a.x),
                    $m4::from_axis_angle(a.normalize(), b.x),
                ],
                $q: [
                    $q::from_rotation_x(a.x), $q::from_rotation_y(a.x), $q::from_rotation_z(a.x),
                    $q::from_axis_angle(a.normalize(), b.x), $q::from_scaled_axis(a - b),
                ],
            });
            Ok(())
        }
    };
}

family!(f32_matrices f32_rotations f32 Mat2 Mat3 Mat4 Vec2 Vec3 Vec4 Quat);
family!(f64_matrices f64_rotations f64 DMat2 DMat3 DMat4 DVec2 DVec3 DVec4 DQuat);
