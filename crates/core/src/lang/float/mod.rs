//! Floats. An `f16` or `bf16` is computed in `f32` and rounded after each step, as on a GPU.

pub mod derived;

use std::ops::Neg;

use half::{bf16, f16};
use wavelaunch_lockstep::numbers::{self, Real};

use super::builtin::is::{self, binary, unary};
use super::builtin::{Twin, declared, twins};
use super::int::Int;
use super::number::{Number, NumberTwins, Primitive, Signed, inlined};

/// Hands a macro the primitives that map floats to a float as the standard library does: each with
/// its twin and its marker. Those that are not exact come second, after the word `opaque`.
macro_rules! with_methods {
    ($apply:ident $($extra:tt)*) => {
        $apply! {
            [$($extra)*]
            floor device_floor() unary::Floor; ceil device_ceil() unary::Ceil;
            trunc device_trunc() unary::Trunc; round device_round() unary::Round;
            round_ties_even device_round_ties_even() unary::RoundTiesEven;
            sqrt device_sqrt() unary::Sqrt; copysign device_copysign(sign) binary::CopySign;
            mul_add device_mul_add(factor, addend) is::MulAdd;
            power device_powf(exponent) binary::Pow;
        }
        $apply! {
            [$($extra)* opaque]
            cbrt device_cbrt() unary::Cbrt;
            exp device_exp() unary::Exp; exp2 device_exp2() unary::Exp2; exp_m1 device_exp_m1() unary::ExpM1;
            ln device_ln() unary::Ln; ln_1p device_ln_1p() unary::Ln1p;
            log2 device_log2() unary::Log2; log10 device_log10() unary::Log10;
            sin device_sin() unary::Sin; cos device_cos() unary::Cos; tan device_tan() unary::Tan;
            asin device_asin() unary::Asin; acos device_acos() unary::Acos; atan device_atan() unary::Atan;
            sinh device_sinh() unary::Sinh; cosh device_cosh() unary::Cosh; tanh device_tanh() unary::Tanh;
            hypot device_hypot(other) binary::Hypot; atan2 device_atan2(other) binary::Atan2;
        }
    };
}

/// Likewise for the other primitives, as whole twins.
macro_rules! with_others {
    ($apply:ident) => {
        $apply! {
            // On the CPU these test the bits of an `f16`, which derived ones would convert.
            fn device_is_nan(self) -> bool as is::IsNan = self.is_nan();
            fn device_is_finite(self) -> bool as is::IsFinite = self.is_finite();
            fn device_is_infinite(self) -> bool as is::IsInfinite = self.is_infinite();
            fn device_is_sign_positive(self) -> bool as is::IsSignPositive = self.is_sign_positive();
            fn device_is_sign_negative(self) -> bool as is::IsSignNegative = self.is_sign_negative();

            fn device_powi(self, exponent: i32) -> Self as is::Powi = power(Self::DeviceWide::from(self), exponent).cast_to();
            fn device_rsqrt(self) -> Self as unary::Rsqrt = Self::DeviceWide::from(self).sqrt().recip().cast_to();
            fn device_asinh(self) -> Self as unary::Asinh = numbers::asinh(self.into()).cast_to();
            fn device_acosh(self) -> Self as unary::Acosh = numbers::acosh(self.into()).cast_to();
            fn device_atanh(self) -> Self as unary::Atanh = numbers::atanh(self.into()).cast_to();
        }
    };
}

/// Defines methods of [`Float`] that call their twins.
macro_rules! public_methods {
    ($result:ty: $($name:ident $twin:ident($($param:ident),*);)*) => {$(
        #[doc = concat!("As [`f64::", stringify!($name), "`].")]
        #[inline(always)]
        fn $name(self, $($param: Self),*) -> $result {
            self.$twin($($param),*).0
        }
    )*};
}

/// `f16`, `bf16`, `f32` or `f64`. It cannot be implemented for other types.
///
/// A kernel has these methods on any float, and also `to_bits` and `from_bits`.
///
/// ```
/// # use wavelaunch::prelude::*;
/// #[device]
/// fn gaussian<T: Float>(x: T) -> T {
///     (-T::of(0.5) * x * x).exp() * (T::of(2.0) * T::PI).rsqrt()
/// }
///
/// assert!((gaussian(0.0f32) - 0.3989).abs() < 1e-4);
/// ```
#[diagnostic::on_unimplemented(message = "`{Self}` is not a float")]
pub trait Float: Number + FloatTwins + Signed + Neg<Output = Self> {
    /// ∞.
    const INFINITY: Self;
    /// −∞.
    const NEG_INFINITY: Self;
    /// Not a number.
    const NAN: Self;
    /// The gap between 1 and the next larger value.
    const EPSILON: Self;
    /// The least positive normal value.
    const MIN_POSITIVE: Self;
    /// π.
    const PI: Self;

    public_methods! {
        Self: floor device_floor(); ceil device_ceil(); trunc device_trunc(); fract device_fract();
        round device_round(); round_ties_even device_round_ties_even(); recip device_recip();
        sqrt device_sqrt(); cbrt device_cbrt(); hypot device_hypot(other);
        exp device_exp(); exp2 device_exp2(); exp_m1 device_exp_m1(); powf device_powf(exponent);
        ln device_ln(); ln_1p device_ln_1p(); log2 device_log2(); log10 device_log10();
        log device_log(base); sin device_sin(); cos device_cos(); tan device_tan();
        asin device_asin(); acos device_acos(); atan device_atan(); atan2 device_atan2(other);
        sinh device_sinh(); cosh device_cosh(); tanh device_tanh(); to_degrees device_to_degrees();
        to_radians device_to_radians(); copysign device_copysign(sign);
        mul_add device_mul_add(factor, addend);
    }
    public_methods! {
        bool: is_nan device_is_nan(); is_finite device_is_finite(); is_infinite device_is_infinite();
        is_sign_positive device_is_sign_positive(); is_sign_negative device_is_sign_negative();
    }
    public_methods! {
        Self: abs device_abs(); signum device_signum(); min device_min(other); max device_max(other);
        clamp device_clamp(least, greatest); div_euclid device_div_euclid(other);
        rem_euclid device_rem_euclid(other); asinh device_asinh(); acosh device_acosh();
        atanh device_atanh();
    }

    inlined! {
        /// As [`f64::powi`].
        fn powi(self, exponent: i32) -> Self = self.device_powi(exponent).0;
        /// As [`f64::sin_cos`].
        fn sin_cos(self) -> (Self, Self) = self.device_sin_cos().0;
        /// `1 / sqrt(self)`, within 2 units in the last place. On a GPU it is several times as
        /// fast as a root and a division.
        fn rsqrt(self) -> Self = self.device_rsqrt().0;
    }
}

macro_rules! declared_methods {
    ([$(opaque)?] $($name:ident $twin:ident($($param:ident),*) $marker:ty;)*) => {
        $(fn $twin(self, $($param: Self),*) -> Twin<Self, $marker>;)*
    };
}

/// Holds the twins of [`Float`].
pub trait FloatTwins: NumberTwins + derived::DerivedFloat {
    type Bits: Int;
    /// What its arithmetic is done in.
    type DeviceWide: Float;

    with_methods!(declared_methods);
    with_others!(declared);

    twins! {
        fn device_to_bits(self) -> Self::Bits as is::Bitcast = Primitive::from_word(self.to_word());
        fn device_from_bits(bits: Self::Bits) -> Self as is::Bitcast = Self::from_word(bits.to_word());
        fn device_to_f32(self) -> f32 as is::Cast = self.cast_to();
        fn device_to_f64(self) -> f64 as is::Cast = self.cast_to();
        fn device_from_f32(value: f32) -> Self as is::Cast = Self::cast_f32(value);
    }
}

macro_rules! defined_methods {
    ([$wide:ident] $($name:ident $twin:ident($($param:ident),*) $marker:ty;)*) => {
        twins! {$(
            fn $twin(self, $($param: Self),*) -> Self as $marker = $wide::$name(self.into(), $($param.into()),*).cast_to();
        )*}
    };
    ([$wide:ident opaque] $($name:ident $twin:ident($($param:ident),*) $marker:ty;)*) => {
        twins! {$(
            fn $twin(self, $($param: Self),*) -> Self as $marker =
                $wide::from(self).opaque().$name($($param.into()),*).cast_to();
        )*}
    };
}

/// By squaring, in the same order as on a GPU.
#[inline(always)]
fn power<T: Float>(mut square: T, exponent: i32) -> T {
    let (mut product, mut bits) = (T::ONE, exponent.unsigned_abs());
    while bits != 0 {
        if bits & 1 == 1 {
            product *= square;
        }
        (bits, square) = (bits >> 1, square * square);
    }
    if exponent < 0 {
        T::ONE / product
    } else {
        product
    }
}

macro_rules! floats {
    ($($ty:ident: $wide:ident, $cast:ident, $bits:ident, $one:expr, $pi:expr, |$value:ident| $narrow:expr;)*) => {$(
        impl Number for $ty {
            const ZERO: Self = $ty::from_bits(0);
            const ONE: Self = $one;
            const MIN: Self = $ty::MIN;
            const MAX: Self = $ty::MAX;
        }

        impl Float for $ty {
            const INFINITY: Self = $ty::INFINITY;
            const NEG_INFINITY: Self = $ty::NEG_INFINITY;
            const NAN: Self = $ty::NAN;
            const EPSILON: Self = $ty::EPSILON;
            const MIN_POSITIVE: Self = $ty::MIN_POSITIVE;
            const PI: Self = $pi;
        }

        impl Signed for $ty {}

        impl NumberTwins for $ty {
            inlined! {
                fn cast_i64(value: i64) -> Self = { let $value = value as $wide; $narrow };
                fn cast_u64(value: u64) -> Self = { let $value = value as $wide; $narrow };
                fn cast_f32(value: f32) -> Self = { let $value = value as $wide; $narrow };
                fn cast_f64(value: f64) -> Self = { let $value = value as $wide; $narrow };
                fn plus(self, other: Self) -> Self = self + other;
                fn minus(self, other: Self) -> Self = self - other;
                fn times(self, other: Self) -> Self = self * other;
                fn over(self, other: Self) -> Self = self / other;
                fn modulo(self, other: Self) -> Self = self % other;
                fn negated(self) -> Self = -self;
            }

            #[inline(always)]
            fn cast_to<U: NumberTwins>(self) -> U {
                U::$cast(self.into())
            }

            defined_methods! {
                [$wide] min device_min(other) binary::Min; max device_max(other) binary::Max;
                abs device_abs() unary::Abs;
            }
        }

        impl FloatTwins for $ty {
            type Bits = $bits;
            type DeviceWide = $wide;

            with_methods!(defined_methods $wide);
            with_others!(twins);
        }
    )*};
}

floats! {
    f16: f32, cast_f32, u16, f16::ONE, f16::PI, |value| f16::from_f32(value);
    bf16: f32, cast_f32, u16, bf16::ONE, bf16::PI, |value| bf16::from_f32(value);
    f32: f32, cast_f32, u32, 1.0, std::f32::consts::PI, |value| value;
    f64: f64, cast_f64, u64, 1.0, std::f64::consts::PI, |value| value;
}
