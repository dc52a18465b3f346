//! Special functions, for kernels and the host.
//!
//! They take any [`Float`]. An `f32` needs no `f64` on the device, and a 16-bit float is computed
//! in `f32` and rounded once. The manual's page on accuracy has their measured errors.
//!
//! ```
//! use wavelaunch::math::erfc;
//! use wavelaunch::prelude::*;
//!
//! /// The chance that a standard normal variable is below each `x`.
//! #[kernel]
//! fn normal_cdf(item: Item<1>, x: &mut Array<f32>) {
//!     let [i] = item.index();
//!     x[i] = 0.5 * erfc(-x[i] * std::f32::consts::FRAC_1_SQRT_2);
//! }
//!
//! let mut x = Array::from_slice(&Device::best()?, 1, &[1.96])?;
//! normal_cdf(&mut x).launch(..)?;
//! assert!((x.to_vec()?[0] - 0.975).abs() < 1e-5);
//! # Ok::<(), wavelaunch::Error>(())
//! ```

mod error_function;
mod gamma_function;
mod polynomials;

use wavelaunch_macros::device;

use crate::Float;

/// The error function: `2 / sqrt(π)` times the integral of `exp(-t * t)` from 0 to `x`.
///
/// ```
/// assert!((wavelaunch::math::erf(1.0f64) - 0.842_700_792_949_715).abs() < 1e-15);
/// ```
#[device]
pub fn erf<T: Float>(x: T) -> T {
    error_function::erf(x.cast::<T::DeviceWide>()).cast()
}

/// `1 - erf(x)`, without the loss of digits that the subtraction has for a large `x`.
///
/// ```
/// assert!((wavelaunch::math::erfc(10.0f64) / 2.088_487_583_762_545e-45 - 1.0).abs() < 1e-15);
/// ```
#[device]
pub fn erfc<T: Float>(x: T) -> T {
    error_function::erfc(x.cast::<T::DeviceWide>()).cast()
}

/// The gamma function, which for a whole number `n` is the factorial of `n - 1`.
///
/// At zero it is an infinity of the same sign, and at a negative whole number or −∞ it is NaN. It
/// overflows above 35.04 in `f32` and 171.62 in `f64`, where [`ln_gamma`] still serves.
/// It is exact for 1 to 11.
///
/// ```
/// assert_eq!(wavelaunch::math::gamma(5.0f32), 24.0);
/// ```
#[device]
pub fn gamma<T: Float>(x: T) -> T {
    gamma_function::gamma(x.cast::<T::DeviceWide>()).cast()
}

/// The natural logarithm of the size of [`gamma`], as C's `lgamma`.
///
/// It is ∞ at zero, at negative whole numbers and at both infinities. It does not give the sign of
/// `gamma(x)`, which is negative where `x.floor()` is negative and odd.
///
/// It is exact for 1 and 2. Below -3 it has two roots between each pair of poles. Near those it is a
/// difference of larger numbers, and has their absolute error.
///
/// ```
/// use wavelaunch::math::ln_gamma;
///
/// // The ways to choose 2 of 1,000.
/// let ways = (ln_gamma(1001.0f64) - ln_gamma(3.0) - ln_gamma(999.0)).exp();
/// assert_eq!(ways.round(), 499_500.0);
/// ```
#[device]
pub fn ln_gamma<T: Float>(x: T) -> T {
    gamma_function::ln_gamma(x.cast::<T::DeviceWide>()).cast()
}

/// `x` with so few bits after the point that, below 16, the product of two such is exact. With a
/// `DEGREE` of 2 it has as many as that product. This splits a number in two whether or not the
/// device fuses operations.
#[device]
fn shorten<T: Float, const DEGREE: u32>(x: T) -> T {
    let scaled = x * T::of(const { short_scale::<T>(DEGREE) });
    scaled.round_ties_even() * T::of(const { 1.0 / short_scale::<T>(DEGREE) })
}

const fn short_scale<T>(degree: u32) -> f64 {
    let bits = if polynomials::is_double::<T>() { 20 } else { 8 };
    (1u64 << (degree * bits)) as f64
}
