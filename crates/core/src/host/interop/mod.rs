//! Sharing a queue and memory with other code that uses the same GPU, with no copies.
//!
//! # Complex numbers and vectors in kernels
//!
//! With the features `num-complex` and `glam`, kernels can use the types below. Each has its fields,
//! its constants, its arithmetic operators with their assigning forms, `==` and `default`. A method
//! that is not listed is a compile error.
//!
//! | Type | Has |
//! | --- | --- |
//! | `Complex<T>`, for any number | `new`, `i`, `zero`, `one`, `from`, `is_zero`, `conj`, `inv`, `norm_sqr`, `l1_norm`, `scale`, `unscale`, `powi`, `powu`. A real can be on the right of an operator, and an `f32` or `f64` on the left |
//! | `Complex<T>`, for a float | `cis`, `from_polar`, `to_polar`, `norm`, `arg`, `finv`, `fdiv`, roots, powers, exponentials, logarithms, trigonometric and hyperbolic functions and their inverses, `is_nan` and the like |
//! | `Vec2`, `Vec3`, `Vec3A`, `Vec4`, and the `DVec`, `IVec` and `UVec` types | `v[k]`, `new`, `splat`, `with_x` and the like, arrays and tuples by `from` and `into`, `from_array`, `to_array`, `as_vec3` and the like, `extend`, `truncate`, `dot`, `cross`, `length_squared`, `min`, `max`, `clamp`, `min_element`, `max_element`, `element_sum`, `element_product`, `cmplt` and the like, `select` |
//! | Their swizzles | `xy` and the other pairs of different lanes, and every order of three. On four lanes: `xy`, `xz`, `yz`, `zw`, `xyz`, `yzw`, `zyx`, `wxyz`, `wzyx`, `yzwx`, `zyxw` |
//! | Signed vectors | `abs`, `signum`, `distance_squared`, `div_euclid`, `rem_euclid` |
//! | Vectors of integers | Bit operators, and shifts by a number |
//! | Vectors of floats | `length`, `distance`, `normalize` and `clamp_length` and the like, `project_onto`, `reject_from`, `reflect`, `refract`, `lerp`, `midpoint`, `move_towards`, rounding, `fract`, `saturate`, `copysign`, `mul_add`, `recip`, `sqrt`, `powf`, `exp`, `exp2`, `ln`, `log2`, `sin`, `cos`, `is_nan`, `is_finite`, `abs_diff_eq` |
//! | Those of two lanes | `from_angle`, `to_angle`, `angle_to`, `perp`, `perp_dot`, `rotate` |
//! | Those of three lanes | `angle_between`, `any_orthonormal_vector`, `any_orthonormal_pair`, `to_vec3`, `to_vec3a` |
//! | The masks that comparisons give | `all`, `any` and bit operators. A mask cannot be in an `Array` |
//! | `Mat2`, `Mat3`, `Mat4` and the `DMat` types | `from_cols`, `from_cols_array`, `to_cols_array`, `from_diagonal`, `diagonal`, `col`, `row`, `transpose`, `determinant`, `inverse`, `try_inverse`, `inverse_or_zero`, `mul_vec3` and the like, `mul_scalar`, `div_scalar`, `is_nan`, `is_finite` |
//! | Transforms | `Mat2`: `from_angle`. `Mat3` and `Mat4`: `from_rotation_x` and the like, `from_axis_angle`, `from_quat`. `Mat3`: `from_mat4`, `transform_point2`, `transform_vector2`. `Mat4`: `from_mat3`, `from_mat3_translation`, `from_translation`, `from_rotation_translation`, `from_scale`, `transform_point3`, `transform_vector3`, `project_point3` |
//! | `Quat`, `DQuat` | `from_xyzw`, `from_array`, `to_array`, `from_vec4`, `xyz`, `from_axis_angle`, `from_scaled_axis`, `from_rotation_x` and the like, `conjugate`, `inverse`, `dot`, `length`, `length_squared`, `normalize`, `mul_quat`, `mul_vec3` |
//!
//! - Each operation takes those crates' steps in their order. Integers wrap, and the checks of
//!   `glam-assert` are not made. Complex `asin`, `acos`, `atan`, `asinh` and `atanh` are the
//!   exceptions: they keep digits that num-complex loses.
//! - glam's `Vec3A`, `Vec4`, `Mat4` and `Quat` round differently with SSE2, with NEON and with its
//!   feature `scalar-math`. A kernel follows the program that it is in. It does not follow the feature
//!   `core-simd`.
//! - A kernel that is generic over `T: Float` has all of `Complex<T>` but its constants and a real on
//!   the left. Write `Complex::from(T::ZERO)`, and `z * x`.

#[cfg(feature = "cuda")]
pub mod cuda;
#[cfg(feature = "cudarc")]
pub mod cudarc_19;
#[cfg(feature = "wgpu")]
pub mod wgpu_31;

// The versions of these crates whose types kernels can hold.
#[cfg(feature = "glam")]
pub use glam;
#[cfg(feature = "num-complex")]
pub use num_complex;

#[cfg(any(feature = "cuda", feature = "wgpu"))]
mod sharing;
