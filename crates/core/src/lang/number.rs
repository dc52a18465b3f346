//! What all numbers have in common.

use std::fmt::{Debug, Display};
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Rem, RemAssign, Sub, SubAssign};
use std::ops::{BitAnd, BitOr, BitXor, Not};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use half::{bf16, f16};
use wavelaunch_ir::Scalar;
use wavelaunch_lower::Type;
use wavelaunch_macros::derived;

use super::builtin::{Twin, builtin, is, twins};
use super::value::{Element, Equal, Value, Words};

/// A number or a `bool`.
pub trait Primitive: Element + Equal + PartialOrd + Default {
    #[doc(hidden)]
    const SCALAR: Scalar;
    #[doc(hidden)]
    fn to_word(self) -> u64;
    #[doc(hidden)]
    fn from_word(word: u64) -> Self;
}

macro_rules! primitives {
    ($($ty:ident: $scalar:ident, $atomic:ident, $bits:ident, |$value:ident| $to:expr, |$word:ident| $from:expr;)*) => {$(
        impl Primitive for $ty {
            const SCALAR: Scalar = Scalar::$scalar;

            #[inline(always)]
            fn to_word(self) -> u64 {
                let $value = self;
                u64::from($to)
            }

            #[inline(always)]
            fn from_word(word: u64) -> Self {
                let $word = word as $bits;
                $from
            }
        }

        // SAFETY: it is one scalar, of the atomic's size, and zero is valid.
        unsafe impl Value for $ty {
            fn describe() -> Type {
                Type::Scalar(Self::SCALAR)
            }

            #[inline(always)]
            fn write(self, out: &mut impl FnMut(u64)) {
                out(self.to_word());
            }

            #[inline(always)]
            fn read(words: &mut Words<'_>) -> Self {
                Self::from_word(words.next())
            }

            #[inline(always)]
            unsafe fn load(from: *const Self) -> Self {
                // SAFETY: the caller's promise.
                let atomic = unsafe { $atomic::from_ptr(from.cast_mut().cast()) };
                Self::from_word(atomic.load(Relaxed).into())
            }

            #[inline(always)]
            unsafe fn store(self, old: Option<&Self>, to: *mut Self) {
                if old.is_none_or(|old| old.to_word() != self.to_word()) {
                    // SAFETY: the caller's promise.
                    unsafe { $atomic::from_ptr(to.cast()) }.store(self.to_word() as $bits, Relaxed);
                }
            }
        }

        impl Element for $ty {}
        impl Equal for $ty {}
    )*};
}

const _: () = assert!(
    usize::BITS == 64,
    "a kernel's `usize` is 64 bits, and so must the host's be"
);

primitives! {
    bool: Bool, AtomicU8, u8, |value| value, |word| word & 1 != 0;
    u8: U8, AtomicU8, u8, |value| value, |word| word;
    u16: U16, AtomicU16, u16, |value| value, |word| word;
    u32: U32, AtomicU32, u32, |value| value, |word| word;
    u64: U64, AtomicU64, u64, |value| value, |word| word;
    usize: Usize, AtomicU64, u64, |value| value as u64, |word| word as usize;
    i8: I8, AtomicU8, u8, |value| value as u8, |word| word as i8;
    i16: I16, AtomicU16, u16, |value| value as u16, |word| word as i16;
    i32: I32, AtomicU32, u32, |value| value as u32, |word| word as i32;
    i64: I64, AtomicU64, u64, |value| value as u64, |word| word as i64;
    isize: Isize, AtomicU64, u64, |value| value as u64, |word| word as isize;
    f16: F16, AtomicU16, u16, |value| value.to_bits(), |word| f16::from_bits(word);
    bf16: BF16, AtomicU16, u16, |value| value.to_bits(), |word| bf16::from_bits(word);
    f32: F32, AtomicU32, u32, |value| value.to_bits(), |word| f32::from_bits(word);
    f64: F64, AtomicU64, u64, |value| value.to_bits(), |word| f64::from_bits(word);
}

/// Any integer up to 64 bits, `f16`, `bf16`, `f32` or `f64`. It cannot be implemented for other types.
///
/// In a kernel, a `Number` also has `min`, `max`, `clamp` and `abs`.
///
/// ```
/// # use wavelaunch::prelude::*;
/// #[device]
/// fn mean<T: Number>(total: T, count: u32) -> T {
///     total / count.max(1).cast::<T>()
/// }
///
/// assert_eq!(mean(7.0, 2), 3.5);
/// assert_eq!(u8::of(300.0), 255);
/// ```
#[diagnostic::on_unimplemented(message = "`{Self}` is not a number that a kernel can use")]
pub trait Number:
    Element
    + NumberTwins
    + Debug
    + Display
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
    + DivAssign
    + RemAssign
{
    /// 0.
    const ZERO: Self;
    /// 1.
    const ONE: Self;
    /// The least finite value.
    const MIN: Self;
    /// The greatest finite value.
    const MAX: Self;

    /// `value as Self`. For a constant this is done on the host, so the device needs no `f64`.
    #[inline(always)]
    fn of(value: f64) -> Self {
        Self::cast_f64(value)
    }

    /// `self as U`. To and from `f16` and `bf16` it goes through `f32`.
    #[inline(always)]
    fn cast<U: Number>(self) -> U {
        self.cast_to()
    }
}

/// Seals [`Number`], and holds its twins. Arithmetic wraps, and a bad division faults.
pub trait NumberTwins: Primitive + DerivedNumber {
    fn cast_i64(value: i64) -> Self;
    fn cast_u64(value: u64) -> Self;
    fn cast_f32(value: f32) -> Self;
    fn cast_f64(value: f64) -> Self;
    fn cast_to<U: NumberTwins>(self) -> U;

    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn over(self, other: Self) -> Self;
    fn modulo(self, other: Self) -> Self;
    fn negated(self) -> Self;

    fn device_min(self, other: Self) -> Twin<Self, is::binary::Min>;
    fn device_max(self, other: Self) -> Twin<Self, is::binary::Max>;
    fn device_abs(self) -> Twin<Self, is::unary::Abs>;

    twins! {
        fn device_of(value: f64) -> Self as is::Cast = Self::cast_f64(value);
        fn device_wrapping_plus(self, other: Self) -> Self as is::binary::Add = self.plus(other);
        fn device_wrapping_times(self, other: Self) -> Self as is::binary::Mul = self.times(other);
    }

    inlined! {
        /// For the library's own kernels, whose integers wrap on the `check` device too.
        fn wrapping_plus(self, other: Self) -> Self = self.plus(other);
        fn wrapping_times(self, other: Self) -> Self = self.times(other);
    }

    #[inline(always)]
    fn device_cast<U: Number>(self) -> Twin<U, is::Cast> {
        builtin(self.cast_to())
    }
}

/// The derived built-ins that integers and floats each have their own way.
#[derived]
pub trait DerivedNumber: Sized {
    fn signum(self) -> Self;
    fn clamp(self, least: Self, greatest: Self) -> Self;
    fn div_euclid(self, other: Self) -> Self;
    fn rem_euclid(self, other: Self) -> Self;
}

/// An integer or a `bool`.
pub trait Bits:
    Primitive
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
{
}

impl Bits for bool {}

/// A number that has a negative.
pub trait Signed: Number {}

/// Defines inlined methods from one line each.
macro_rules! inlined {
    ($($(#[$attribute:meta])* fn $name:ident($($params:tt)*) -> $result:ty = $body:expr;)*) => {$(
        $(#[$attribute])*
        #[inline(always)]
        fn $name($($params)*) -> $result {
            $body
        }
    )*};
}

pub(super) use inlined;
