//! The operators of glam's types, and the indexing of vectors.

use std::ops::{Index, IndexMut};

use glam::{BVec2, BVec3, BVec3A, BVec4, BVec4A, DMat2, DMat3, DMat4, DQuat, DVec2, DVec3, DVec4};
use glam::{IVec2, IVec3, IVec4, Mat2, Mat3, Mat4, Quat, UVec2, UVec3, UVec4};
use glam::{Vec2, Vec3, Vec3A, Vec4};
use wavelaunch_macros::derived;

use super::lanes::Lanewise;
use super::lanes::{
    And, Inverted, Left, Minus, Modulo, Negated, Or, Over, Plus, Right, Times, Xor,
};
use super::simd::FlooredModulo;
use crate::Int;
use crate::lang::describe::Describe;
use crate::lang::foreign::assign::assigning;
use crate::lang::index::{At, ListIndex};
use crate::lang::ops;

/// An operator that is one of [`Lanewise`]'s twins. That is far quicker to compile than a body.
macro_rules! forward {
    ($op:ident $twin:ident: $left:ty $(, $name:ident: $right:ty)? => $ty:ident $part:ident, $via:ident $lane:ident) => {
        #[diagnostic::do_not_recommend]
        impl ops::$op$(<$right>)? for $left {
            type Output = $ty;

            #[inline(always)]
            #[track_caller]
            fn $twin(self $(, $name: $right)?) -> ($ty, impl Describe + use<>) {
                <$ty as Lanewise<$part>>::$via::<$lane>(self $(, $name)?)
            }
        }
    };
}

/// Operators between two values of a type, and their assigning forms.
macro_rules! pairwise {
    ($ty:ident $part:ident: $($op:ident $twin:ident $lane:ident),*) => {$(
        forward!($op $twin: $ty, right: $ty => $ty $part, device_pairwise $lane);
        assigning!([] $ty, $ty: $op);
    )*};
}

/// Operators with a scalar on the right, and their assigning forms.
macro_rules! with_right {
    ($ty:ident $part:ident: $($op:ident $twin:ident $lane:ident),*) => {$(
        forward!($op $twin: $ty, right: $part => $ty $part, device_with_right $lane);
        assigning!([] $ty, $part: $op);
    )*};
}

/// Operators that are written in the kernel language.
macro_rules! written {
    ($($op:ident $name:ident: |$a:ident: $left:ty, $b:ident: $right:ty| -> $result:ty = $value:expr;)*) => {$(
        #[derived]
        #[diagnostic::do_not_recommend]
        impl ops::$op<$right> for $left {
            type Output = $result;

            fn $name(self, $b: $right) -> $result {
                let $a = self;
                $value
            }
        }
    )*};
}

macro_rules! vectors {
    ($part:ident $modulo:ident: $($ty:ident)*) => {$(
        vectors!($ty $part =>
            Add device_add Plus, Sub device_sub Minus, Mul device_mul Times, Div device_div Over,
            Rem device_rem $modulo
        );

        impl<I: ListIndex> Index<At<'_, I, $part>> for $ty {
            type Output = $part;

            #[inline(always)]
            #[track_caller]
            fn index(&self, at: At<'_, I, $part>) -> &$part {
                &self.as_ref().as_slice()[at]
            }
        }

        impl<I: ListIndex> IndexMut<At<'_, I, $part>> for $ty {
            #[inline(always)]
            #[track_caller]
            fn index_mut(&mut self, at: At<'_, I, $part>) -> &mut $part {
                &mut self.as_mut().as_mut_slice()[at]
            }
        }
    )*};
    ($ty:ident $part:ident => $($op:ident $twin:ident $lane:ident),*) => {
        pairwise!($ty $part: $($op $twin $lane),*);
        with_right!($ty $part: $($op $twin $lane),*);
        $(forward!($op $twin: $part, right: $ty => $ty $part, device_with_left $lane);)*
    };
}

vectors!(f32 Modulo: Vec2 Vec3);
vectors!(f32 FlooredModulo: Vec3A Vec4);
vectors!(f64 Modulo: DVec2 DVec3 DVec4);
vectors!(i32 Modulo: IVec2 IVec3 IVec4);
vectors!(u32 Modulo: UVec2 UVec3 UVec4);

macro_rules! negation {
    ($part:ident: $($ty:ident)*) => { $(forward!(Neg device_neg: $ty => $ty $part, device_each Negated);)* };
}

negation!(f32: Vec2 Vec3 Vec3A Vec4);
negation!(f64: DVec2 DVec3 DVec4);
negation!(i32: IVec2 IVec3 IVec4);

macro_rules! bits {
    ($part:ident: $($ty:ident)*) => {$(
        pairwise!($ty $part: BitAnd device_bitand And, BitOr device_bitor Or, BitXor device_bitxor Xor);
        forward!(Not device_not: $ty => $ty $part, device_each Inverted);
    )*};
}

macro_rules! integers {
    ($part:ident: $($ty:ident)*) => {$(
        bits!($part: $ty);
        with_right!($ty $part: BitAnd device_bitand And, BitOr device_bitor Or, BitXor device_bitxor Xor);
        integers!($ty $part => Shl shl Left, Shr shr Right);
    )*};
    ($ty:ident $part:ident => $($op:ident $name:ident $lane:ident),*) => {$(
        #[derived]
        #[diagnostic::do_not_recommend]
        impl<U: Int> ops::$op<U> for $ty {
            type Output = Self;

            fn $name(self, amount: U) -> Self {
                self.with_right::<$lane>(amount.cast::<$part>())
            }
        }

        assigning!([U: Int] $ty, U: $op);
    )*};
}

bits!(bool: BVec2 BVec3 BVec3A BVec4 BVec4A);
integers!(i32: IVec2 IVec3 IVec4);
integers!(u32: UVec2 UVec3 UVec4);

macro_rules! matrices {
    ($($ty:ident $column:ident $part:ident $mul_vec:ident [$($axis:ident)*];)*) => {$(
        pairwise!($ty $column: Add device_add Plus, Sub device_sub Minus);
        negation!($column: $ty);
        written! {
            Mul mul: |m: $ty, other: $ty| -> $ty = $ty::from_cols($(m * other.$axis),*);
            Mul mul: |m: $ty, vector: $column| -> $column = m.$mul_vec(vector);
            Mul mul: |m: $ty, factor: $part| -> $ty = m.mul_scalar(factor);
            Mul mul: |factor: $part, m: $ty| -> $ty = m.mul_scalar(factor);
            Div div: |m: $ty, divisor: $part| -> $ty = m.div_scalar(divisor);
        }
        assigning!([] $ty, $ty: Mul);
        assigning!([] $ty, $part: Mul Div);
    )*};
}

matrices! {
    Mat2 Vec2 f32 mul_vec2 [x_axis y_axis];
    Mat3 Vec3 f32 mul_vec3 [x_axis y_axis z_axis];
    Mat4 Vec4 f32 mul_vec4 [x_axis y_axis z_axis w_axis];
    DMat2 DVec2 f64 mul_vec2 [x_axis y_axis];
    DMat3 DVec3 f64 mul_vec3 [x_axis y_axis z_axis];
    DMat4 DVec4 f64 mul_vec4 [x_axis y_axis z_axis w_axis];
}

macro_rules! quaternions {
    ($($ty:ident $vector:ident $part:ident;)*) => {$(
        pairwise!($ty $part: Add device_add Plus, Sub device_sub Minus);
        with_right!($ty $part: Mul device_mul Times, Div device_div Over);
        negation!($part: $ty);
        written! {
            Mul mul: |q: $ty, other: $ty| -> $ty = q.mul_quat(other);
            Mul mul: |q: $ty, vector: $vector| -> $vector = q.mul_vec3(vector);
        }
        assigning!([] $ty, $ty: Mul);
    )*};
}

quaternions! { Quat Vec3 f32; DQuat DVec3 f64; }

written! {
    Mul mul: |m: Mat3, vector: Vec3A| -> Vec3A = m.mul_vec3(vector.as_vec3()).as_vec3a();
    Mul mul: |q: Quat, vector: Vec3A| -> Vec3A = q.mul_vec3(vector.as_vec3()).as_vec3a();
}
