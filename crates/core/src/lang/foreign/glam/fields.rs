//! glam's types as plain structs.
//!
//! A `Vec4` may be one SIMD register, which Rust reaches through `Deref` and cannot build from
//! fields. A device sees only the description, so there it is a struct like any other.

use glam::{BVec2, BVec3, BVec3A, BVec4, BVec4A, DMat2, DMat3, DMat4, DQuat, DVec2, DVec3, DVec4};
use glam::{IVec2, IVec3, IVec4, Mat2, Mat3, Mat4, Quat, UVec2, UVec3, UVec4};
use glam::{Vec2, Vec3, Vec3A, Vec4};
use wavelaunch_lower::Type;
use wavelaunch_macros::Element;

use crate::Element;
use crate::lang::atomic::Addend;
use crate::lang::builtin::{Twin, is, twins};
use crate::lang::value::{Equal, Value, Words, struct_type};

macro_rules! plain_structs {
    ($($name:ident { $($field:ident)* })*) => {$(
        #[derive(Clone, Copy, Element)]
        #[repr(C)]
        pub struct $name<T> {
            $(pub $field: T),*
        }
    )*};
}

plain_structs! {
    Xy { x y } Xyz { x y z } Xyzw { x y z w }
    Cols2 { x_axis y_axis } Cols3 { x_axis y_axis z_axis } Cols4 { x_axis y_axis z_axis w_axis }
}

/// A type that has the fields of a plain struct. Lowering knows a struct only by its fields' names,
/// so there each conversion is a copy.
pub trait Fields: Value {
    type Plain: Element;

    fn device_to_plain(self) -> Twin<Self::Plain, is::Clone>;
    fn device_from_plain(plain: Self::Plain) -> Twin<Self, is::Clone>;
}

/// The fields of a plain struct, in the room of a `T`. A `Vec3A` has a fourth lane, left as padding.
fn describe<T: Fields>() -> Type {
    match T::Plain::describe() {
        Type::Struct { fields, .. } => struct_type::<T>(fields),
        other => other,
    }
}

/// Defines [`Fields`] and the methods of [`Value`], but for those that `$memory` has.
macro_rules! value {
    ($ty:ident $new:ident $plain:ident<$part:ty> { $($field:ident)* } |$value:ident| $take:expr, $($memory:tt)*) => {
        impl Fields for $ty {
            type Plain = $plain<$part>;

            twins! {
                fn device_to_plain(self) -> Self::Plain as is::Clone = {
                    let $value = self;
                    let [$($field),*] = $take;
                    $plain { $($field),* }
                };
                fn device_from_plain(plain: Self::Plain) -> Self as is::Clone = Self::$new($(plain.$field),*);
            }
        }

        // SAFETY: it has the scalars of its plain struct, and any are valid. An element is `repr(C)`
        // or a SIMD register, and either way starts with that struct's fields.
        unsafe impl Value for $ty {
            fn describe() -> Type {
                describe::<Self>()
            }

            #[inline(always)]
            fn write(self, out: &mut impl FnMut(u64)) {
                self.device_to_plain().0.write(out);
            }

            #[inline(always)]
            fn read(words: &mut Words<'_>) -> Self {
                Self::device_from_plain(Value::read(words)).0
            }

            $($memory)*
        }
    };
}

macro_rules! elements {
    ($new:ident $plain:ident $fields:tt: $($ty:ident $part:ident),*) => {
        $(elements!($ty $part $new $plain $fields);)*
    };
    ($ty:ident $part:ident $new:ident $plain:ident { $($field:ident)* }) => {
        value! {
            $ty $new $plain<$part> { $($field)* } |value| [$(value.$field),*],

            #[inline(always)]
            unsafe fn load(from: *const Self) -> Self {
                // SAFETY: the caller's value starts with its plain struct.
                Self::device_from_plain(unsafe { Value::load(from.cast()) }).0
            }

            #[inline(always)]
            unsafe fn store(self, old: Option<&Self>, to: *mut Self) {
                let old = old.map(|old| old.device_to_plain().0);
                // SAFETY: as in `load`.
                unsafe { self.device_to_plain().0.store(old.as_ref(), to.cast()) }
            }
        }

        impl Element for $ty {}

        const _: () = assert!(
            size_of::<$ty>() == size_of::<$plain<$part>>().next_multiple_of(align_of::<$ty>())
                && align_of::<$ty>() >= align_of::<$part>()
        );
    };
}

macro_rules! vectors {
    ($count:literal $plain:ident $fields:tt: $($ty:ident $part:ident),*) => {
        elements!(new $plain $fields: $($ty $part),*);
        $(
            // SAFETY: those are its plain struct's fields.
            unsafe impl Addend for $ty {
                type Part = $part;
                const PARTS: usize = $count;
            }
        )*
    };
}

vectors!(2 Xy { x y }: Vec2 f32, DVec2 f64, IVec2 i32, UVec2 u32);
vectors!(3 Xyz { x y z }: Vec3 f32, Vec3A f32, DVec3 f64, IVec3 i32, UVec3 u32);
vectors!(4 Xyzw { x y z w }: Vec4 f32, DVec4 f64, IVec4 i32, UVec4 u32);
elements!(from_xyzw Xyzw { x y z w }: Quat f32, DQuat f64);
elements!(from_cols Cols2 { x_axis y_axis }: Mat2 Vec2, DMat2 DVec2);
elements!(from_cols Cols3 { x_axis y_axis z_axis }: Mat3 Vec3, DMat3 DVec3);
elements!(from_cols Cols4 { x_axis y_axis z_axis w_axis }: Mat4 Vec4, DMat4 DVec4);

/// The results of comparisons. A SIMD one is not laid out as `bool`s, so none is an element. Like an
/// `Option`, it is then never in memory that threads or devices share.
macro_rules! masks {
    ($($ty:ident $plain:ident $fields:tt)*) => {$(
        value! {
            $ty new $plain<bool> $fields |mask| <[bool; _]>::from(mask),

            unsafe fn load(from: *const Self) -> Self {
                // SAFETY: it is valid, and no other thread has it.
                unsafe { *from }
            }

            unsafe fn store(self, _: Option<&Self>, to: *mut Self) {
                // SAFETY: it is valid, and no other thread has it.
                unsafe { *to = self }
            }
        }

        impl Equal for $ty {}
    )*};
}

masks! {
    BVec2 Xy { x y } BVec3 Xyz { x y z } BVec3A Xyz { x y z }
    BVec4 Xyzw { x y z w } BVec4A Xyzw { x y z w }
}
