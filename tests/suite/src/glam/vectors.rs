//! Every operator and method of the vectors.

use glam::swizzles::*;
use glam::{DVec2, DVec3, DVec4, IVec2, IVec3, IVec4, UVec2, UVec3, UVec4};
use glam::{Vec2, Vec3, Vec3A, Vec4};

use super::{all, ordinary, with_edges};
use crate::check::*;
use crate::twins::{Slack, twins};

macro_rules! floats {
    ($($case:ident $v:ident $t:ident $n:literal),*) => {$(
        pub(super) fn $case(device: &Device) -> Result<()> {
            let values = all(with_edges::<$t, $n>());
            twins!(device, &values, Slack::Exact, |a, b: $v| {
                $v: [
                    a + b, a - b, a * b, -a, a + b.x, a - b.x, a * b.y, b.x + a, b.x - a, 0.3 * a,
                    { let mut c = a; c += b; c *= b; c -= a; c *= b.x; c += 1.5; c.y -= a.x; c },
                    $v::splat(a.y), $v::X + $v::ONE + $v::default(), a.with_y(b.x),
                    $v::from(a.to_array()), $v::from_array(b.into()),
                    a.min(b), a.max(b), a.clamp(b, b + 1.0), a.abs(), a.signum(), a.saturate(),
                    a.floor(), a.ceil(), a.trunc(), a.round(), a.fract(), a.fract_gl(),
                    a.copysign(b.max($v::MIN)), a.mul_add(b, a), a.lerp(b, 0.3), a.midpoint(b),
                    a.reflect(b), a.project_onto_normalized(b), a.reject_from_normalized(b),
                    $v::select(a.cmplt(b) | a.cmpeq(b) & !a.cmpge($v::ONE), a, b),
                    $v::select(a.cmpgt(b) ^ a.cmpne(b), a, b),
                ],
                $t: [
                    a.dot(b), a.length_squared(), a.distance_squared(b), a.element_sum(),
                    a.element_product(), a.min_element(), a.max_element(), a[1],
                ],
                bool: [
                    a == b, a.is_nan(), a.is_finite(), a.abs_diff_eq(b, 3.0), a.is_normalized(),
                    a.cmple(b).all(), a.cmple(b).any(), a.normalize().is_normalized(),
                    a.try_normalize().is_some(),
                ],
            });
            twins!(device, &values, Slack::Rounded, |a, b: $v| {
                $v: [
                    a / b, a / b.x, b.x / a, a.recip(), a.sqrt(), a % b, a % 0.7, 9.0 % a,
                    a.div_euclid(b), a.rem_euclid(b),
                    { let mut c = a; c /= b; c /= b.y; c },
                    a.normalize(), a.normalize_or_zero(), a.normalize_or(b), a.normalize_and_length().0,
                    a.clamp_length(2.0, 4.0), a.clamp_length_min(3.0), a.clamp_length_max(3.0),
                    a.project_onto(b), a.reject_from(b), a.move_towards(b, 3.0),
                    a.normalize().refract(b.normalize(), 1.3),
                ],
                $t: [a.length(), a.length_recip(), a.distance(b), a.normalize_and_length().1],
            });
            Ok(())
        }
    )*};
}

floats!(vec2 Vec2 f32 2, vec3 Vec3 f32 3, vec3a Vec3A f32 3, vec4 Vec4 f32 4);
floats!(dvec2 DVec2 f64 2, dvec3 DVec3 f64 3, dvec4 DVec4 f64 4);

macro_rules! integers {
    ($($case:ident $v:ident $t:ident $n:literal $least:literal |$a:ident, $b:ident| [$($own:expr),*];)*) => {$(
        pub(super) fn $case(device: &Device) -> Result<()> {
            // They are odd, so none is zero.
            let lane = |bits: u32| ((bits >> 8) % 50 * 2) as $t + $least;
            let vector = |bits: &[u32]| $v::from(std::array::from_fn::<_, $n, _>(|k| lane(bits[k])));
            let values = Vec::from_iter(noise(8 * $n).chunks($n).map(vector));
            twins!(device, &values, Slack::Exact, |$a, $b: $v| {
                $v: [
                    $a + $b, $a * $b, $a / $b, $a % $b, $a + 3, 3 * $a, $a / 4, 1000 % $a,
                    $a - $b => $a.wrapping_sub($b),
                    $a & $b, $a | 6, $a ^ $b, !$a, $a << 3, $a >> 2u8,
                    { let mut c = $a; c *= $b; c /= 3; c %= $b; c <<= 2; c |= $b; c &= 77; c },
                    $a.min($b), $a.max($b), $a.clamp($v::ONE, $v::splat(20)),
                    $v::select($a.cmpge($b), $a, $v::ZERO),
                    $($own),*
                ],
                $t: [$a.dot($b), $a.length_squared(), $a.element_sum(), $a.element_product(), $a.max_element()],
            });
            Ok(())
        }
    )*};
}

integers! {
    ivec2 IVec2 i32 2 -49 |a, b| [-a, a.abs(), a.signum(), a.rem_euclid(b), a.div_euclid(b), a.yx()];
    ivec3 IVec3 i32 3 -49 |a, b| [a.cross(b), IVec3::splat(a.distance_squared(b)), a.zyx()];
    ivec4 IVec4 i32 4 -49 |a, b| [a.truncate().extend(b.w), IVec4::from((a.w, a.z, b.y, b.x))];
    uvec2 UVec2 u32 2 1 |a, b| [UVec2::new(a.y, b.x)];
    uvec3 UVec3 u32 3 1 |a, b| [a.xz().extend(b.z)];
    uvec4 UVec4 u32 4 1 |a, b| [a.wzyx()];
}

macro_rules! dimensions {
    ($($case:ident $functions:ident $t:ident $v2:ident $v3:ident $v4:ident),*) => {$(
        pub(super) fn $case(device: &Device) -> Result<()> {
            twins!(device, &all(with_edges::<$t, 4>()), Slack::Exact, |a, b: $v4| {
                $v2: [
                    a.xy(), a.xz(), a.yz(), a.zw(), a.xy().xx(), a.xy().yx(), a.xy().yy(), a.xy().xy(),
                    a.xyz().xy(), a.xyz().xz(), a.xyz().yx(), a.xyz().yz(), a.xyz().zx(), a.xyz().zy(),
                    a.xyz().truncate(), a.xy().perp(), a.xy().rotate(b.zw()), $v2::from((a.w, b.x)),
                    $v2 { y: a.z, ..b.xy() },
                ],
                $v3: [
                    a.truncate(), a.yzw(), a.zyx(), a.xy().extend(b.w), a.xyz().cross(b.yzw()),
                    a.xyz().xzy(), a.xyz().yxz(), a.xyz().yzx(), a.xyz().zxy(), a.xyz().zyx(),
                    a.xyz().xyz().with_x(b.w).with_z(b.y), $v3::new(a.w, b.x, a.y), (a.w, b.x, a.y).into(),
                ],
                $v4: [a.wxyz(), a.wzyx(), a.yzwx(), a.zyxw(), a.xyz().extend(b.x), a.with_w(b.x)],
                $t: [
                    a.xy().perp_dot(b.xy()),
                    { let (x, y, z, w) = a.into(); x - y * z + w },
                    { let $v3 { x, z, .. } = a.xyz(); x - z },
                ],
            });
            twins!(device, &all(ordinary::<$t, 3>()), Slack::Rounded, |a, b: $v3| {
                $v3: [a.normalize().any_orthonormal_pair().0, a.normalize().any_orthonormal_vector()],
            });
            Ok(())
        }

        pub(super) fn $functions(device: &Device) -> Result<()> {
            twins!(device, &all(ordinary::<$t, 3>()), Slack::Units(16.0), |a, b: $v3| {
                $v3: [a.exp(), a.exp2(), a.ln(), a.log2(), a.sin(), a.cos(), a.abs().powf(b.x)],
                $v2: [$v2::from_angle(a.x)],
                $t: [a.xy().to_angle(), a.angle_between(b.zxy()), a.xy().angle_to(b.yz())],
            });
            Ok(())
        }
    )*};
}

dimensions!(f32_dimensions f32_functions f32 Vec2 Vec3 Vec4);
dimensions!(f64_dimensions f64_functions f64 DVec2 DVec3 DVec4);

pub(super) fn simd_dimensions(device: &Device) -> Result<()> {
    twins!(device, &all(with_edges::<f32, 3>()), Slack::Exact, |a, b: Vec3A| {
        Vec3A: [a.cross(b), a.zxy(), Vec3A::from(Vec3::from(a)), Vec3A::new(a.z, b.x, a.y), a.to_vec3().to_vec3a()],
        Vec4: [a.extend(b.x)],
        Vec2: [a.truncate()],
    });
    Ok(())
}

pub(super) fn casts(device: &Device) -> Result<()> {
    twins!(device, &all(with_edges::<f64, 4>()), Slack::Exact, |a, b: DVec4| {
        Vec2: [a.xy().as_vec2(), a.xy().as_ivec2().as_vec2()],
        UVec2: [a.zw().as_uvec2()],
        Vec3: [a.xyz().as_vec3(), a.xyz().as_uvec3().as_vec3()],
        Vec3A: [a.xyz().as_vec3a()],
        IVec3: [a.xyz().as_vec3a().as_ivec3()],
        DVec3: [a.xyz().as_vec3().into(), a.xyz().as_ivec3().as_dvec3()],
        DVec4: [a.as_vec4().as_dvec4(), a.as_vec4().into()],
        UVec4: [a.as_uvec4(), a.as_ivec4().as_uvec4()],
    });
    Ok(())
}
