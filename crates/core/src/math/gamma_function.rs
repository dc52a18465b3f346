//! `gamma` and `ln_gamma`, on `f32` and `f64`.
//!
//! A small argument is moved to `0.5..2.5` by `Γ(x + 1) = x Γ(x)`. A large one takes Stirling's
//! formula, and if it is negative the reflection `Γ(-a) = π / (a sin(-πa) Γ(a))` too.

use wavelaunch_macros::device;

use super::polynomials::{
    between_roots_series, exp_m1_series, is_double, reciprocal_gamma_series, sinc_series,
    stirling_series,
};
use super::shorten;
use crate::Float;

/// The size from which Stirling's formula is used.
const LARGE: f64 = 12.0;

/// e in two parts. The first has 7 bits.
const E_HIGH: f64 = 2.71875;
const E_LOW: f64 = -0.000_468_171_540_954_764_6;

/// `sqrt(2π / e)`, and its logarithm.
const STIRLING_FACTOR: f64 = 1.520_346_901_066_281;
const LN_STIRLING_FACTOR: f64 = 0.418_938_533_204_672_7;

/// The two roots of `ln_gamma` between -3 and -2, each as the nearest `f32` and the rest.
const ROOTS: [(f64, f64); 2] = [
    (-2.457_024_812_698_364_3, 7.447_756_363_477_305e-8),
    (-2.747_682_571_411_133, -7.531_627_978_889_148e-8),
];

#[device]
pub(super) fn gamma<T: Float>(x: T) -> T {
    if is_pole(x) {
        return if x == T::ZERO {
            T::INFINITY.copysign(x)
        } else {
            T::NAN
        };
    }
    if x.abs() < T::of(LARGE) {
        let (product, excess) = reduce(x);
        let (above, below) = if x < T::of(0.5) {
            (T::ONE, product)
        } else {
            (product, T::ONE)
        };
        return above / (below + below * excess);
    }
    // Past 200 the result is infinite or zero. `min` would lose a NaN.
    let a = if x.abs() > T::of(200.0) {
        T::of(200.0)
    } else {
        x.abs()
    };
    // `Γ(-a)` is not yet zero where `Γ(a)` overflows. There it is divided twice by the power's root.
    let overflows = x < T::of(const { if is_double::<T>() { -170.0 } else { -34.0 } });
    let exponent = a - T::of(0.5);
    let (base, factor) = stirling(a, exponent);
    let power = base.powf(if overflows {
        T::of(0.5) * exponent
    } else {
        exponent
    });
    if x > T::ZERO {
        return power * factor;
    }
    let once = (a * sin_pi_over_pi(x) * factor * power).recip();
    if overflows { once / power } else { once }
}

#[device]
pub(super) fn ln_gamma<T: Float>(x: T) -> T {
    if is_pole(x) {
        return T::INFINITY;
    }
    let a = x.abs();
    // Near a root, `ln_1p` keeps the digits that `ln` would lose.
    let (whole, divisor) = if a < T::of(LARGE) {
        let (product, excess) = reduce(x);
        let is_between_roots = (x + T::of(2.5625)).abs() < T::of(0.375);
        if x >= T::of(0.5) || is_between_roots {
            let (product, excess) = if is_between_roots {
                (T::ONE, between_roots(x))
            } else {
                (product, excess)
            };
            return ((product - T::ONE - excess) / (T::ONE + excess)).ln_1p();
        }
        (T::ZERO, product + product * excess)
    } else {
        let rest = T::of(LN_STIRLING_FACTOR) + stirling_rest(a);
        let of_size = (a - T::of(0.5)) * (a.ln() - T::ONE) + rest;
        if x > T::ZERO {
            return of_size;
        }
        (-of_size, a * sin_pi_over_pi(x))
    };
    whole - divisor.abs().ln()
}

/// `1 / |Γ(x)| - 1` within 3/8 of -2.5625, where it has two roots.
#[device]
fn between_roots<T: Float>(x: T) -> T {
    let first = x - T::of(ROOTS[0].0) - T::of(ROOTS[0].1);
    let second = x - T::of(ROOTS[1].0) - T::of(ROOTS[1].1);
    first * second * between_roots_series(x + T::of(2.5625))
}

/// Zero, a negative whole number, or −∞.
#[device]
fn is_pole<T: Float>(x: T) -> bool {
    x <= T::ZERO && x == x.round_ties_even()
}

/// A `product` and an `excess`, where `1 / (1 + excess)` is `Γ` of a number in `0.5..=2.5`. `Γ(x)`
/// is that times the product, or below 0.5 that over the product. Each factor of it is exact.
///
/// For 4.2 the product is `2.2 * 3.2`, with `Γ(2.2)`. For -1.2 it is `-1.2 * -0.2`, with `Γ(0.8)`.
#[device]
fn reduce<T: Float>(x: T) -> (T, T) {
    let nearest = x.round_ties_even();
    let is_low = x < T::of(0.5);
    let shift = if is_low {
        nearest
    } else {
        (nearest - T::ONE).max(T::ONE)
    };
    let t = x - shift;
    let mut factor = if is_low { x } else { t + T::ONE };
    let mut product = T::ONE;
    for _ in 0..(shift - T::ONE).abs().cast::<u32>() {
        product *= factor;
        factor += T::ONE;
    }
    let excess = t * (T::ONE - t) * reciprocal_gamma_series(t - T::of(0.5));
    (product, excess)
}

/// A `base` and a `factor` such that `Γ(a)` is `base.powf(exponent) * factor`, where `exponent` is
/// `a - 1/2`.
///
/// The base should be `a / e`, whose rounding the power would magnify. So it is a short number near
/// that, for which the shortfall can be worked out, and the factor makes up for it.
#[device]
fn stirling<T: Float>(a: T, exponent: T) -> (T, T) {
    let base = shorten::<T, 1>(a * T::of(const { 1.0 / std::f64::consts::E }));
    let shortfall = (a - base * T::of(E_HIGH) - base * T::of(E_LOW)) / a;
    // The logarithm of `(1 - shortfall)^-exponent`, and the rest of Stirling's series.
    let w = exponent * shortfall * (T::ONE + T::of(0.5) * shortfall) + stirling_rest(a);
    let factor = T::of(STIRLING_FACTOR);
    (base, factor + factor * (w * exp_m1_series(w)))
}

/// `1 / 12a - 1 / 360a^3 + ...`
#[device]
fn stirling_rest<T: Float>(a: T) -> T {
    let inverse = a.recip();
    inverse * stirling_series(inverse * inverse)
}

/// `sin(πx) / π`. The fraction of `x` is exact, so this keeps its digits near the poles.
#[device]
fn sin_pi_over_pi<T: Float>(x: T) -> T {
    let nearest = x.round_ties_even();
    let half = T::of(0.5) * nearest;
    let r = if half == half.round_ties_even() {
        x - nearest
    } else {
        nearest - x
    };
    r + r * (r * r * sinc_series(r * r))
}
