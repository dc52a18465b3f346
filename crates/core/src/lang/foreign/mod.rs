//! The twins of other crates' types.
//!
//! Those crates' own code cannot run on a device, so each operation is written again here, as a
//! derived built-in that rounds in the same order. A method's twin is in a trait, since only a
//! type's own crate can give it methods.

#[cfg(any(feature = "glam", feature = "num-complex"))]
mod assign;
#[cfg(feature = "num-complex")]
mod complex;
#[cfg(feature = "glam")]
mod glam;

/// The traits whose twin methods those types have in every body.
pub mod methods {
    #[cfg(feature = "num-complex")]
    pub use super::complex::functions::ComplexFunctions as _;
    #[cfg(feature = "num-complex")]
    pub use super::complex::{ComplexTwins as _, SignedComplexTwins as _};
    #[cfg(feature = "glam")]
    pub use super::glam::methods::*;
    // With neither feature, rustc would warn at the import of an empty module.
    pub use crate::lang::ops::From as _;
}

/// Calls a macro once for each of those types that is an element and has arithmetic. It is given the
/// generic parameters, the type, and the values that `sum` and `product` start from:
///
/// ```text
/// $apply!([] ::glam::Mat3, ::glam::Mat3::ZERO, ::glam::Mat3::IDENTITY);
/// ```
macro_rules! with_foreign_types {
    ($apply:ident) => {
        #[cfg(feature = "num-complex")]
        $apply!(
            [T: crate::Number] ::num_complex::Complex<T>,
            ::num_complex::Complex { re: T::ZERO, im: T::ZERO },
            ::num_complex::Complex { re: T::ONE, im: T::ZERO }
        );
        with_foreign_types!($apply ONE: Vec2 Vec3 Vec3A Vec4 DVec2 DVec3 DVec4);
        with_foreign_types!($apply ONE: IVec2 IVec3 IVec4 UVec2 UVec3 UVec4);
        with_foreign_types!($apply IDENTITY: Mat2 Mat3 Mat4 DMat2 DMat3 DMat4);
        with_foreign_types!($apply quaternions: Quat DQuat);
    };
    ($apply:ident quaternions: $($ty:ident)*) => {$(
        #[cfg(feature = "glam")]
        $apply!([] ::glam::$ty, const { ::glam::$ty::from_array([0.0; 4]) }, ::glam::$ty::IDENTITY);
    )*};
    ($apply:ident $one:ident: $($ty:ident)*) => {$(
        #[cfg(feature = "glam")]
        $apply!([] ::glam::$ty, ::glam::$ty::ZERO, ::glam::$ty::$one);
    )*};
}

#[cfg(any(feature = "glam", feature = "num-complex"))]
macro_rules! equal_and_total {
    ([$($generics:tt)*] $ty:ty, $zero:expr, $one:expr) => {
        impl<$($generics)*> super::value::Equal for $ty {}

        impl<$($generics)*> super::iter::Total for $ty {
            #[inline(always)]
            fn starts() -> [Self; 2] {
                [$zero, $one]
            }
        }
    };
}

with_foreign_types!(equal_and_total);
