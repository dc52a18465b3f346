//! Inverse functions by Kahan's formulas ("Branch cuts for complex elementary functions", 1987).
//!
//! num-complex's subtract nearly equal numbers, and so lose hundreds of units at a norm of 30. These add
//! only terms of one sign. Each works above the real axis, and mirrors the result.

use num_complex::Complex;
use wavelaunch_macros::device;

use crate::lang::builtin::Select as _;
use crate::lang::float::Float;

/// The root of `re + i im`, where `im` is not negative. Unlike the polar form, it gets a small part right.
#[device]
fn root<T: Float>(re: T, im: T) -> Complex<T> {
    let half = T::of(0.5);
    let large = (half * re.abs() + half * re.hypot(im)).sqrt();
    let small = (large == T::ZERO).select(T::ZERO, half * im / large);
    (re < T::ZERO).select(Complex::new(small, large), Complex::new(large, small))
}

/// `im`, mirrored if `z` is below the real axis. As in num-complex, so is the cut to the right of 1.
#[device]
fn on_the_side_of<T: Float>(z: Complex<T>, im: T) -> T {
    ((z.im < T::ZERO) | (z.im == T::ZERO) & (z.re > T::ONE)).select(-im, im)
}

#[device]
pub fn arcsine_and_arccosine<T: Float>(z: Complex<T>) -> (Complex<T>, Complex<T>) {
    let (a, b) = (
        root(T::ONE - z.re, z.im.abs()),
        root(T::ONE + z.re, z.im.abs()),
    );
    let im = on_the_side_of(z, (a.re * b.im + a.im * b.re).asinh());
    let sine = Complex::new(z.re.atan2(a.re * b.re + a.im * b.im), im);
    (sine, Complex::new(T::of(2.0) * a.re.atan2(b.re), -im))
}

#[device]
pub fn area_tangent<T: Float>(z: Complex<T>) -> Complex<T> {
    let (x, y, half) = (z.re.abs(), z.im.abs(), T::of(0.5));
    let to_pole = (T::ONE - x).hypot(y);
    // The second would overflow beside the pole.
    let re = if to_pole < half {
        half * ((T::ONE + x).hypot(y).ln() - to_pole.ln())
    } else {
        T::of(0.25) * (x / to_pole / to_pole * T::of(4.0)).ln_1p()
    };
    let im = half * y.atan2(half * ((T::ONE - x) * (T::ONE + x) - y * y));
    Complex::new(re.copysign(z.re), on_the_side_of(z, im))
}

/// `z` times `i` or `-i`, with no product that could make a NaN of an infinity.
#[device]
pub fn turned<T: Float>(z: Complex<T>, by: T) -> Complex<T> {
    Complex::new(-by * z.im, by * z.re)
}
