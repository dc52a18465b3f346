//! glam's types, against glam itself.

mod kernels;
mod matrices;
mod vectors;

use crate::check::*;
use crate::twins;
use kernels::*;
use matrices::*;
use vectors::*;

cases!("glam":
    vec2, vec3, vec3a, vec4, dvec2[F64], dvec3[F64], dvec4[F64],
    ivec2, ivec3, ivec4, uvec2[Unchecked], uvec3[Unchecked], uvec4[Unchecked],
    f32_dimensions, f64_dimensions[F64], casts[F64], simd_dimensions,
    f32_functions, f64_functions[F64, Optional],
    f32_matrices, f64_matrices[F64], f32_rotations, f64_rotations[F64, Optional],
    gravity,
    vectors_cost_what_floats_do[Source],
    layouts,
    indexing,
    faults_name_the_callers_line,
    overflow[Backend("check")],
    atomic_sums,
    atomics_give_the_old_parts,
    atomics_are_combined[Source],
);

/// Ten lists of ordinary numbers.
fn ordinary<T: Float, const N: usize>() -> Vec<[T; N]> {
    let list = |numbers: &[f64]| std::array::from_fn(|k| T::of(numbers[k]));
    twins::reals(10 * N).chunks(N).map(list).collect()
}

/// Those, and lists with zeros, ties, infinities and NaNs in each place.
fn with_edges<T: Float, const N: usize>() -> Vec<[T; N]> {
    let edges = [
        0.0,
        -0.0,
        0.5,
        -0.5,
        -2.5,
        f64::NAN,
        1.0,
        -0.2,
        f64::INFINITY,
        3.0,
    ];
    let turned = |start| std::array::from_fn(|k| T::of(edges[(start + k) % edges.len()]));
    let mut lists = ordinary();
    lists.extend((0..edges.len()).map(turned));
    lists.extend([[T::ZERO; N], [-T::ZERO; N]]);
    lists
}

fn all<A, B: From<A>>(lists: Vec<A>) -> Vec<B> {
    lists.into_iter().map(B::from).collect()
}
