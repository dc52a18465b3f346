//! Stand-ins for the free functions of the standard library and glam. A call of one of these names falls back on
//! them if it has no twin of its own, and `free.rs` checks that it did mean the one that they stand for.

use std::marker::PhantomData;

use wavelaunch_lower::{Hole, ListMethod, Method};
use wavelaunch_macros::device;

use super::describe::Describe;
use super::free::Plain;
use super::int::Int;
use super::value::Value;

#[device]
pub fn swap<T: Value>(a: &mut T, b: &mut T) {
    (*a, *b) = (*b, *a);
}

#[device]
pub fn replace<T: Value>(place: &mut T, value: T) -> T {
    let old = *place;
    *place = value;
    old
}

/// Only for integers: a struct's own `min` method need not agree with its `Ord`.
#[device]
pub fn min<T: Int>(a: T, b: T) -> T {
    a.min(b)
}

#[device]
pub fn max<T: Int>(a: T, b: T) -> T {
    a.max(b)
}

#[allow(non_camel_case_types)]
pub struct from_fn {}

impl from_fn {
    #[inline(always)]
    pub fn device<T, const N: usize, F: FnMut(usize) -> T>(element: F) -> ([T; N], FromFn<T, N>) {
        (std::array::from_fn(element), FromFn(PhantomData))
    }
}

/// Describes `from_fn` for any closure.
#[derive(Clone, Copy)]
pub struct FromFn<T, const N: usize>(PhantomData<T>);

#[diagnostic::do_not_recommend]
impl<T: Value, const N: usize> Describe for FromFn<T, N> {
    fn describe() -> Hole {
        let holes = vec![Hole::Type(<[T; N]>::describe())];
        Hole::Method(Method::List(ListMethod::FromFn), holes)
    }
}

impl<T, const N: usize, F: FnOnce(fn(usize) -> T) -> [T; N]> Plain<F> for FromFn<T, N> {}

macro_rules! constructors {
    ($($name:ident $vector:ident $lane:ident $unmarked:ident($($part:ident)*);)*) => {$(
        #[cfg(feature = "glam")]
        #[device]
        pub fn $name($($part: $lane),*) -> glam::$vector {
            glam::$vector::new($($part),*)
        }

        #[cfg(not(feature = "glam"))]
        pub use super::free::unmarked::$unmarked as $name;
    )*};
}

constructors! {
    vec2 Vec2 f32 With2(x y); vec3 Vec3 f32 With3(x y z); vec3a Vec3A f32 With3(x y z); vec4 Vec4 f32 With4(x y z w);
    dvec2 DVec2 f64 With2(x y); dvec3 DVec3 f64 With3(x y z); dvec4 DVec4 f64 With4(x y z w);
    ivec2 IVec2 i32 With2(x y); ivec3 IVec3 i32 With3(x y z); ivec4 IVec4 i32 With4(x y z w);
    uvec2 UVec2 u32 With2(x y); uvec3 UVec3 u32 With3(x y z); uvec4 UVec4 u32 With4(x y z w);
}
