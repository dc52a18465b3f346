//! `erf` and `erfc`, on `f32` and `f64`.

use wavelaunch_macros::device;

use super::polynomials::{erf_series, erfc_series};
use super::shorten;
use crate::Float;

/// From here on, `erfc` rounds to zero even in `f64`.
const FAR: f64 = 28.0;

#[device]
pub(super) fn erf<T: Float>(x: T) -> T {
    if x.abs() < T::ONE {
        x + x * erf_series(x * x)
    } else {
        // What is subtracted is small, so the rounding of the square does no harm.
        let a = size_up_to_far(x);
        (T::ONE - (-a * a).exp() * scaled_erfc(a)).copysign(x)
    }
}

#[device]
pub(super) fn erfc<T: Float>(x: T) -> T {
    let a = size_up_to_far(x);
    // `exp` would magnify the rounding of `a * a` hundreds of times. So the square is taken as an
    // exact `square`, and a `rest` so small that `exp(-rest)` is `1 - rest`.
    let short = shorten::<T, 1>(a);
    let excess = (a - short) * (a + short);
    let rounded = shorten::<T, 2>(excess);
    let (square, rest) = (short * short + rounded, excess - rounded);
    let scaled = scaled_erfc(a);
    let tail = (-square).exp() * (scaled - scaled * rest);
    if x < T::ZERO { T::of(2.0) - tail } else { tail }
}

/// Not `min`, which would lose a NaN.
#[device]
fn size_up_to_far<T: Float>(x: T) -> T {
    if x.abs() > T::of(FAR) {
        T::of(FAR)
    } else {
        x.abs()
    }
}

/// `erfc(a) * exp(a * a)`. Times `1 + 2a` it stays between 1 and 1.3, and `q` brings the whole
/// half-line into `0..1`, so one polynomial serves.
#[device]
fn scaled_erfc<T: Float>(a: T) -> T {
    let q = a / (a + T::of(3.0));
    (T::ONE + q * erfc_series(q - T::of(0.5))) / (T::ONE + T::of(2.0) * a)
}
