//! [`Ordering`], which a kernel sees as its discriminant, and the comparisons that give one.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use wavelaunch_lower::Type;
use wavelaunch_macros::derived;

use super::builtin::{Select as _, is, twins};
use super::enums;
use super::float::Float;
use super::number::Primitive;
use super::value::{self, Element, Value, Words};

const VARIANTS: [(Ordering, i128); 3] = [(Less, -1), (Equal, 0), (Greater, 1)];

const _: () = enums::check(&VARIANTS);

// SAFETY: it is one `i8`, as `check` has seen, and zero is `Equal`.
unsafe impl Value for Ordering {
    fn describe() -> Type {
        i8::describe()
    }

    #[inline(always)]
    fn write(self, out: &mut impl FnMut(u64)) {
        (self as i8).write(out);
    }

    #[inline(always)]
    fn read(words: &mut Words<'_>) -> Self {
        i8::read(words).cmp(&0)
    }

    #[inline(always)]
    unsafe fn load(from: *const Self) -> Self {
        // SAFETY: the caller's promise, and it is stored as an `i8`.
        unsafe { i8::load(from.cast()) }.cmp(&0)
    }

    #[inline(always)]
    unsafe fn store(self, old: Option<&Self>, to: *mut Self) {
        // SAFETY: the caller's promise, and the `i8` is a valid `Ordering`.
        unsafe { (self as i8).store(old.map(|old| *old as i8).as_ref(), to.cast()) }
    }
}

impl Element for Ordering {}
impl value::Equal for Ordering {}

/// `partial_cmp`, on numbers and `bool`s.
pub trait PartialOrdTwins: Primitive {
    twins! {
        fn device_partial_cmp(&self, other: &Self) -> Option<Ordering> as is::PartialCmp = self.partial_cmp(other);
    }
}

impl<T: Primitive> PartialOrdTwins for T {}

/// `cmp`, on integers and `bool`s.
pub trait OrdTwins: Primitive + Ord {
    twins! { fn device_cmp(&self, other: &Self) -> Ordering as is::Cmp = self.cmp(other); }
}

impl<T: Primitive + Ord> OrdTwins for T {}

/// `total_cmp`, on floats.
pub trait TotalOrdTwins: Float {
    twins! {
        fn device_total_cmp(&self, other: &Self) -> Ordering as is::TotalCmp = rank(*self).cmp(&rank(*other));
    }
}

impl<T: Float> TotalOrdTwins for T {}

/// An integer that sorts as `total_cmp` does. The bits of a negative float grow with its size, so
/// all but its sign are flipped.
#[inline(always)]
fn rank<T: Float>(value: T) -> i64 {
    let bits = (value.to_word() << (64 - T::SCALAR.bits())) as i64;
    bits ^ ((bits >> 63) & i64::MAX)
}

#[derived]
pub trait DerivedOrdering: Sized {
    fn is_eq(self) -> bool;
    fn is_ne(self) -> bool;
    fn is_lt(self) -> bool;
    fn is_gt(self) -> bool;
    fn is_le(self) -> bool;
    fn is_ge(self) -> bool;
    fn reverse(self) -> Ordering;
    fn then(self, other: Ordering) -> Ordering;
}

#[derived]
impl DerivedOrdering for Ordering {
    fn is_eq(self) -> bool {
        self == Equal
    }

    fn is_ne(self) -> bool {
        self != Equal
    }

    fn is_lt(self) -> bool {
        self == Less
    }

    fn is_gt(self) -> bool {
        self == Greater
    }

    fn is_le(self) -> bool {
        self != Greater
    }

    fn is_ge(self) -> bool {
        self != Less
    }

    fn reverse(self) -> Ordering {
        0i8.cmp(&(self as i8))
    }

    fn then(self, other: Ordering) -> Ordering {
        (self == Equal).select(other, self)
    }
}
