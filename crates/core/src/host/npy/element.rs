//! The types that NumPy has too.

use half::f16;

use crate::Element;

/// Keeps [`NpyElement`] ours to extend.
///
/// # Safety
/// The type has no padding. Unless it is `bool`, any bytes are a valid value.
pub unsafe trait Coded {
    /// NumPy's letter for the kind of number, and the size in bytes.
    const CODE: &'static str;
}

/// What a `.npy` file can hold: `bool`, the integers, `f16`, `f32` and `f64`, and with the feature
/// `num-complex`, `Complex32` and `Complex64`. `usize` and `isize` are NumPy's `uint64` and `int64`.
#[diagnostic::on_unimplemented(
    message = "a `.npy` file cannot hold `{Self}`",
    note = "it holds `bool`, integers, `f16`, `f32`, `f64`, and complex numbers of the last two"
)]
pub trait NpyElement: Element + Coded {}

macro_rules! codes {
    ($($ty:ty: $code:literal),*) => {$(
        // SAFETY: it is `bool`, a number, or two floats of one type.
        unsafe impl Coded for $ty {
            const CODE: &'static str = $code;
        }

        impl NpyElement for $ty {}
    )*};
}

codes!(bool: "b1", f16: "f2", f32: "f4", f64: "f8");
codes!(u8: "u1", u16: "u2", u32: "u4", u64: "u8", usize: "u8");
codes!(i8: "i1", i16: "i2", i32: "i4", i64: "i8", isize: "i8");
#[cfg(feature = "num-complex")]
codes!(num_complex::Complex32: "c8", num_complex::Complex64: "c16");
