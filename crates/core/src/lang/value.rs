//! The types that a kernel can hold.

use std::mem::offset_of;
use std::ops::{Deref, Range};

use wavelaunch_lower::{Field, Type};

/// Which enums with fields a type holds, from the least trouble to the most.
#[derive(Clone, Copy)]
pub enum Enums {
    None,
    /// Only those with a primitive `repr`. A race could mix one variant's discriminant with another's
    /// fields, so in an array that can be written, each item may use only its own element.
    Tagged,
    /// One whose layout is rustc's choice, which cannot be in an array.
    Opaque,
}

impl Enums {
    pub const fn of(mut parts: &[Self]) -> Self {
        let mut worst = Self::None;
        while let [part, rest @ ..] = parts {
            if *part as u8 > worst as u8 {
                worst = *part;
            }
            parts = rest;
        }
        worst
    }
}

/// Plain data: what a kernel can keep in a variable.
///
/// # Safety
/// It holds no reference, its description matches its layout, and `write` and `read` handle its
/// scalars in the order of that description. If it is an [`Element`], zeroed memory is valid, and
/// so is any mix of the scalars of valid values, unless `ENUMS` says otherwise.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot hold a `{Self}`",
    label = "not a plain value",
    note = "kernels hold numbers up to 64 bits, `bool`, tuples, fixed arrays, `Option`, and types with `#[derive(Clone, Copy, Element)]`",
    note = "a generic type needs the bound `Element`; a reference cannot be assigned or returned, so copy its value with `*`",
    note = "in place of a `Vec` or slice, a kernel takes an `&Array` or `&mut Array`; `Array::from_slice` makes one"
)]
pub unsafe trait Value: Copy + Send + Sync + 'static {
    #[doc(hidden)]
    const ENUMS: Enums = Enums::None;

    #[doc(hidden)]
    fn describe() -> Type;

    /// Gives the bits of each scalar, extended with zeros.
    #[doc(hidden)]
    fn write(self, out: &mut impl FnMut(u64));

    /// The reverse of `write`. It gives a valid value for any words.
    #[doc(hidden)]
    fn read(words: &mut Words<'_>) -> Self;

    /// Reads each scalar with a relaxed atomic.
    ///
    /// # Safety
    /// `from` points to a valid value, which other threads access only in this way. If it holds an
    /// enum with fields, they do not write it at all.
    #[doc(hidden)]
    unsafe fn load(from: *const Self) -> Self;

    /// Writes each scalar that differs from `old` with a relaxed atomic, so that items can update
    /// different fields of one element.
    ///
    /// # Safety
    /// As for `load`, and `to` is valid for writes.
    #[doc(hidden)]
    unsafe fn store(self, old: Option<&Self>, to: *mut Self);
}

/// What a kernel can assign or return, since it holds no reference: a [`Value`], or a range.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot hold a `{Self}`",
    label = "not a plain value",
    note = "kernels hold numbers up to 64 bits, `bool`, tuples, fixed arrays, `Option`, and types with `#[derive(Clone, Copy, Element)]`",
    note = "a generic type needs the bound `Element`; a reference cannot be assigned or returned, so copy its value with `*`"
)]
pub trait Owned {
    /// What an item goes on with after a fault.
    fn blank() -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Value> Owned for T {
    #[inline(always)]
    fn blank() -> T {
        zero()
    }
}

#[diagnostic::do_not_recommend]
impl<T: Value> Owned for Range<T> {
    #[inline(always)]
    fn blank() -> Self {
        zero()..zero()
    }
}

/// What an [`Array`](crate::Array) can hold: numbers, `bool`, tuples and fixed arrays of elements,
/// and types with `#[derive(Element)]`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an element of an array",
    note = "elements are numbers up to 64 bits, `bool`, tuples, fixed arrays, and types with `#[derive(Clone, Copy, Element)]`",
    note = "an `Option` can only be a local or an argument"
)]
pub trait Element: Value {}

/// A value whose `==` compares its scalars.
pub trait Equal: Value + PartialEq {
    /// False if it holds an enum with a hand-written `==` that does something else.
    #[doc(hidden)]
    fn is_structural() -> bool {
        true
    }
}

impl<T: Equal, const N: usize> Equal for [T; N] {
    fn is_structural() -> bool {
        T::is_structural()
    }
}

/// Bits of scalars, followed by any number of zeros.
pub struct Words<'a>(std::slice::Iter<'a, u64>);

impl<'a> Words<'a> {
    #[inline(always)]
    pub(crate) fn new(words: &'a [u64]) -> Self {
        Self(words.iter())
    }

    #[inline(always)]
    pub(crate) fn next(&mut self) -> u64 {
        self.0.next().copied().unwrap_or(0)
    }
}

#[inline(always)]
pub fn zero<T: Value>() -> T {
    T::read(&mut Words::new(&[]))
}

pub fn field<T: Element>(name: &'static str, offset: usize) -> Field {
    Field {
        name,
        offset: offset as u32,
        ty: T::describe(),
    }
}

pub fn struct_type<T>(fields: Vec<Field>) -> Type {
    Type::Struct {
        size: size_of::<T>() as u32,
        fields,
    }
}

/// The derives implement these two, which conflicts with what they forbid.
pub trait KernelsCannotFollowDerefSoRemoveItFromThisType {}
impl<T: Deref> KernelsCannotFollowDerefSoRemoveItFromThisType for T {}

/// A destructor would be handed each item's own copy of the arrays, and could keep them.
pub trait AnArgCannotImplementDrop {}
#[allow(drop_bounds)]
impl<T: Drop> AnArgCannotImplementDrop for T {}

// SAFETY: element by element, in order.
unsafe impl<T: Value, const N: usize> Value for [T; N] {
    const ENUMS: Enums = T::ENUMS;

    fn describe() -> Type {
        Type::Array {
            element: Box::new(T::describe()),
            len: N,
        }
    }

    #[inline(always)]
    fn write(self, out: &mut impl FnMut(u64)) {
        self.iter().for_each(|element| element.write(out));
    }

    #[inline(always)]
    fn read(words: &mut Words<'_>) -> Self {
        std::array::from_fn(|_| T::read(words))
    }

    #[inline(always)]
    unsafe fn load(from: *const Self) -> Self {
        // SAFETY: each is an element of the caller's array.
        std::array::from_fn(|index| unsafe { T::load(from.cast::<T>().add(index)) })
    }

    #[inline(always)]
    unsafe fn store(self, old: Option<&Self>, to: *mut Self) {
        for (index, element) in self.iter().enumerate() {
            // SAFETY: it is an element of the caller's array.
            unsafe { element.store(old.map(|old| &old[index]), to.cast::<T>().add(index)) };
        }
    }
}

impl<T: Element, const N: usize> Element for [T; N] {}

macro_rules! tuple {
    ($($part:ident $index:tt)*) => {
        // SAFETY: field by field, in order.
        #[allow(unused_variables, unused_unsafe, clippy::unused_unit)]
        unsafe impl<$($part: Value),*> Value for ($($part,)*) {
            const ENUMS: Enums = Enums::of(&[$($part::ENUMS),*]);

            fn describe() -> Type {
                struct_type::<Self>(vec![$(Field {
                    name: stringify!($index),
                    offset: offset_of!(Self, $index) as u32,
                    ty: $part::describe(),
                }),*])
            }

            #[inline(always)]
            fn write(self, out: &mut impl FnMut(u64)) {
                $(self.$index.write(out);)*
            }

            #[inline(always)]
            fn read(words: &mut Words<'_>) -> Self {
                ($($part::read(words),)*)
            }

            #[inline(always)]
            unsafe fn load(from: *const Self) -> Self {
                // SAFETY: each is a field of the caller's tuple.
                unsafe { ($($part::load(&raw const (*from).$index),)*) }
            }

            #[inline(always)]
            unsafe fn store(self, old: Option<&Self>, to: *mut Self) {
                // SAFETY: each is a field of the caller's tuple.
                unsafe { $(self.$index.store(old.map(|old| &old.$index), &raw mut (*to).$index);)* }
            }
        }

        impl<$($part: Element),*> Element for ($($part,)*) {}

        impl<$($part: Equal),*> Equal for ($($part,)*) {
            fn is_structural() -> bool {
                true $(&& $part::is_structural())*
            }
        }
    };
}

/// Calls `tuple!` for each leading part of the list.
macro_rules! tuples {
    ([$($done:tt)*]) => { tuple!($($done)*); };
    ([$($done:tt)*] $part:ident $index:tt $($rest:tt)*) => {
        tuple!($($done)*);
        tuples!([$($done)* $part $index] $($rest)*);
    };
}

tuples!([] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
