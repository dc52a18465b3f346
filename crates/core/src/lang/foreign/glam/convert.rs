//! `From` and `Default` for glam's types.

use glam::{DMat2, DMat3, DMat4, DQuat, DVec2, DVec3, DVec4, IVec2, IVec3, IVec4};
use glam::{Mat2, Mat3, Mat4, Quat, UVec2, UVec3, UVec4, Vec2, Vec3, Vec3A, Vec4};
use wavelaunch_macros::derived;

use crate::lang::ops;

macro_rules! conversions {
    ($(|$value:ident: $from:ty| -> $to:ty = $body:expr;)*) => {$(
        #[derived]
        #[diagnostic::do_not_recommend]
        impl ops::From<$from> for $to {
            fn from($value: $from) -> Self {
                $body
            }
        }
    )*};
}

/// To and from arrays and tuples.
macro_rules! lists {
    ($count:literal $lanes:tt: $($ty:ident $part:ident),*) => { $(lists!($ty $part $count $lanes);)* };
    ($ty:ident $part:ident $count:literal [$($field:ident $index:tt)*]) => {
        conversions! {
            |array: [$part; $count]| -> $ty = Self::from_array(array);
            |vector: $ty| -> [$part; $count] = vector.to_array();
            |tuple: ($(lists!($field $part),)*)| -> $ty = Self::new($(tuple.$index),*);
            |vector: $ty| -> ($(lists!($field $part),)*) = ($(vector.$field),*);
        }
    };
    ($field:ident $part:ident) => { $part };
}

lists!(2 [x 0 y 1]: Vec2 f32, DVec2 f64, IVec2 i32, UVec2 u32);
lists!(3 [x 0 y 1 z 2]: Vec3 f32, Vec3A f32, DVec3 f64, IVec3 i32, UVec3 u32);
lists!(4 [x 0 y 1 z 2 w 3]: Vec4 f32, DVec4 f64, IVec4 i32, UVec4 u32);

conversions! {
    |vector: Vec3| -> Vec3A = vector.as_vec3a();
    |vector: Vec3A| -> Vec3 = vector.as_vec3();
    |vector: Vec2| -> DVec2 = vector.as_dvec2();
    |vector: Vec3| -> DVec3 = vector.as_dvec3();
    |vector: Vec4| -> DVec4 = vector.as_dvec4();
    |rotation: Quat| -> Vec4 = Self::from_array(rotation.to_array());
    |rotation: DQuat| -> DVec4 = Self::from_array(rotation.to_array());
}

macro_rules! defaults {
    ($value:ident: $($ty:ident)*) => {$(
        #[derived]
        #[diagnostic::do_not_recommend]
        impl ops::Default for $ty {
            fn default() -> Self {
                Self::$value
            }
        }
    )*};
}

defaults!(ZERO: Vec2 Vec3 Vec3A Vec4 DVec2 DVec3 DVec4 IVec2 IVec3 IVec4 UVec2 UVec3 UVec4);
defaults!(IDENTITY: Mat2 Mat3 Mat4 DMat2 DMat3 DMat4 Quat DQuat);
