//! glam's vectors, matrices and quaternions, with the results of glam 0.34.
//!
//! | File | Holds |
//! | --- | --- |
//! | `fields` | Each type as a plain struct, since those that glam keeps in SIMD registers have no fields |
//! | `lanes` | Operations on every field of such a struct |
//! | `vector`, `float`, `dimension`, `matrix`, `quaternion` | The methods, each written once for all types |
//! | `simd` | Where `Vec3A` and `Vec4` round otherwise than the rest |
//! | `operators`, `convert` | Each type's operators, and its `From` and `Default` |

mod convert;
mod dimension;
mod fields;
mod float;
mod lanes;
mod matrix;
mod operators;
mod quaternion;
mod simd;
mod vector;

pub mod methods {
    pub use super::dimension::{
        AlignmentTwins as _, FloatVector2Twins as _, FloatVector3Twins as _,
    };
    pub use super::dimension::{Vector2Twins as _, Vector3Twins as _, Vector4Twins as _};
    pub use super::float::FloatVectorTwins as _;
    pub use super::matrix::MatrixTwins as _;
    pub use super::matrix::{Matrix2Twins as _, Matrix3Twins as _, Matrix4Twins as _};
    pub use super::quaternion::QuaternionTwins as _;
    pub use super::vector::{MaskTwins as _, SignedVectorTwins as _, VectorTwins as _};
}
