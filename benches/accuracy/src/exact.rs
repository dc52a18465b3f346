//! The values that results are held to.

use dashu_float::FBig;
use dashu_float::round::mode::HalfEven;
use wavelaunch::prelude::*;

use crate::functions::{Basic, Function, Transcendental};

pub type Big = FBig<HalfEven>;

const BITS: usize = 96;

/// The sum of two numbers, of which the first is the nearest `f64`.
pub type Exact = [f64; 2];

pub trait Reference: Function {
    /// The true value for operands in its domain. It is `None` for a function that arithmetic
    /// defines step by step, whose right result is Rust's own.
    fn precisely(self) -> Option<fn(Big, Big) -> Big>;

    /// Whether the true value for these `f64`s has more to it than Rust's result.
    fn needs_digits(self, _: [f64; 3], rust: f64) -> bool {
        rust.is_finite() && rust != 0.0
    }

    /// A value that it computes on the way, and that may be subnormal.
    fn intermediate(self, _: [f64; 3], rust: f64) -> f64 {
        rust
    }

    /// Whether it is so near a root that only its absolute error is small.
    fn is_near_root(self, _: [f64; 3], _value: f64) -> bool {
        false
    }

    fn exact<T: Float>(self, operands: [T; 3]) -> Exact {
        let Some(precisely) = self.precisely() else {
            return [self.on_host(operands).cast(), 0.0];
        };
        let wide = operands.map(Number::cast::<f64>);
        let rust = self.on_host(wide);
        let usual = |x: &f64| x.is_finite() && *x != 0.0;
        if size_of::<T>() < 8
            || !wide[..self.arity()].iter().all(usual)
            || !self.needs_digits(wide, rust)
        {
            return [rust, 0.0];
        }
        rounded(precisely(big(wide[0]), big(wide[1])))
    }
}

pub fn rounded(value: Big) -> Exact {
    let nearest = value.to_f64().value();
    [nearest, (value - big(nearest)).to_f64().value()]
}

pub fn big(x: f64) -> Big {
    let exact = Big::try_from(if x.is_finite() { x } else { 0.0 });
    exact.expect("it is finite").with_precision(BITS).value()
}

impl Reference for Basic {
    fn precisely(self) -> Option<fn(Big, Big) -> Big> {
        match self {
            Self::rsqrt => Some(|a, _| big(1.0) / a.sqrt()),
            Self::hypot => Some(|a, b| a.hypot(&b)),
            _ => None,
        }
    }

    fn intermediate(self, [a, b, _]: [f64; 3], rust: f64) -> f64 {
        match self {
            Self::powi => rust.recip(),
            Self::div_euclid | Self::rem_euclid => a % b,
            // A product may be flushed before it is rounded up to the least normal number.
            Self::mul => rust / 2.0,
            _ => rust,
        }
    }
}

impl Reference for Transcendental {
    fn precisely(self) -> Option<fn(Big, Big) -> Big> {
        Some(match self {
            Self::cbrt => |a, _| a.nth_root(3),
            Self::exp => |a, _| a.exp(),
            Self::exp2 => |a, _| big(2.0).powf(&a),
            Self::exp_m1 => |a, _| a.exp_m1(),
            Self::powf => |a, b| match a < Big::ZERO {
                true => a.powi(b.to_int().value()),
                false => a.powf(&b),
            },
            Self::ln => |a, _| a.ln(),
            Self::ln_1p => |a, _| a.ln_1p(),
            Self::log2 => |a, _| a.log2(),
            Self::log10 => |a, _| a.log10(),
            Self::log => |a, b| a.ln() / b.ln(),
            Self::sin => |a, _| a.sin(),
            Self::cos => |a, _| a.cos(),
            Self::tan => |a, _| a.tan(),
            Self::asin => |a, _| a.asin(),
            Self::acos => |a, _| a.acos(),
            Self::atan => |a, _| a.atan(),
            Self::atan2 => |a, b| a.atan2(&b),
            Self::sinh => |a, _| a.sinh(),
            Self::cosh => |a, _| a.cosh(),
            Self::tanh => |a, _| a.tanh(),
            Self::asinh => |a, _| a.asinh(),
            Self::acosh => |a, _| a.acosh(),
            Self::atanh => |a, _| a.atanh(),
        })
    }

    fn needs_digits(self, [a, ..]: [f64; 3], rust: f64) -> bool {
        match self {
            Self::tanh | Self::exp_m1 if a.abs() > 1000.0 => false,
            Self::powf if a.abs() == 1.0 => false,
            _ => rust.is_finite() && rust != 0.0,
        }
    }
}

/// How far `got` is from `exact`, in units in the last place of a `T`. An infinity counts as the
/// number after the largest.
pub fn error<T: Float>(got: T, [nearest, rest]: Exact) -> f64 {
    let (got, rounded) = (got.cast::<f64>(), nearest.cast::<T>().cast::<f64>());
    if got.is_nan() || nearest.is_nan() {
        return if got.is_nan() == nearest.is_nan() {
            0.0
        } else {
            f64::INFINITY
        };
    }
    if got == rounded && got.is_infinite() {
        return 0.0;
    }
    let (unit, greatest) = (last_place::<T>(nearest), T::MAX.cast::<f64>());
    let beyond = f64::from(u8::from(got.is_infinite()));
    ((got.clamp(-greatest, greatest) - nearest - rest) / unit).abs() + beyond
}

/// The gap between the `T`s around `x`.
pub fn last_place<T: Float>(x: f64) -> f64 {
    let size = x.abs().clamp(T::MIN_POSITIVE.cast(), T::MAX.cast());
    f64::from_bits(size.to_bits() & f64::INFINITY.to_bits()) * T::EPSILON.cast::<f64>()
}
