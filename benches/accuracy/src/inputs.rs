//! Seeded operands from the whole of each type, and those at its edges.

use std::f64::consts::{FRAC_PI_2, PI};

use num_complex::Complex;
use wavelaunch::prelude::*;

/// SplitMix64.
struct Random(u64);

impl Random {
    fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    }

    fn between(&mut self, least: f64, greatest: f64) -> f64 {
        least + (greatest - least) * ((self.bits() >> 11) as f64 / (1u64 << 53) as f64)
    }

    fn sign(&mut self) -> f64 {
        self.between(-1.0, 1.0).signum()
    }

    /// A number with any digits, and an exponent between these.
    fn size(&mut self, least: f64, greatest: f64) -> f64 {
        self.between(1.0, 2.0) * self.between(least, greatest).floor().exp2()
    }

    /// A third are of any size, and the rest lie where functions bend or lose digits.
    fn number<T: Float>(&mut self) -> f64 {
        let (least, greatest) = exponents::<T>();
        let digits = -T::EPSILON.cast::<f64>().log2();
        let size = match self.bits() % 6 {
            0 | 1 => self.size(least, greatest),
            2 => self.size(-6.0, 3.0),
            3 => self.between(0.0, greatest),
            4 => 1.0 + self.sign() * self.size(-digits, -1.0),
            _ => FRAC_PI_2 * self.size(0.0, digits).round(),
        };
        (self.sign() * size).cast::<T>().cast()
    }
}

/// Those of the least and the greatest normal numbers.
fn exponents<T: Float>() -> (f64, f64) {
    let [least, greatest] = [T::MIN_POSITIVE, T::MAX].map(|x| x.cast::<f64>().log2());
    (least, greatest)
}

/// In half of them, the first operand to the power of the second is in range.
pub fn samples<T: Float>(count: usize) -> Vec<[T; 3]> {
    let mut random = Random(1);
    let (least, greatest) = exponents::<T>();
    let draw = |place: usize| {
        let [a, b, c] = [(); 3].map(|()| random.number::<T>());
        let power = random.between(least, greatest) / a.abs().log2();
        let b = match place % 4 {
            0 => power,
            1 => power.round(),
            _ => b,
        };
        // `mul_add` shows whether it is fused where the sum cancels.
        let c = if place.is_multiple_of(3) { -a * b } else { c };
        [a, b, c].map(Number::cast)
    };
    (0..count).map(draw).collect()
}

/// Spread evenly over the ranges in which the special functions use each of their formulas.
pub fn special_samples<T: Float>(count: usize) -> Vec<[T; 3]> {
    let mut random = Random(2);
    let draw = |place: usize| {
        let size = [4.0, 12.0, 40.0, 180.0][place % 4];
        // A product has all its digits, even near zero.
        [(random.between(-1.0, 1.0) * size * random.between(0.99, 1.0)).cast(); 3]
    };
    (0..count).map(draw).collect()
}

/// At any angle, with norms from 1/32 to 32.
pub fn complex_samples<T: Float>(count: usize) -> Vec<[Complex<T>; 2]> {
    let mut random = Random(3);
    let mut draw = |()| {
        let z = Complex::from_polar(random.size(-5.0, 5.0), random.between(-PI, PI));
        Complex::new(z.re.cast(), z.im.cast())
    };
    (0..count).map(|_| [(); 2].map(&mut draw)).collect()
}

/// Every pair of edge values if `pairs`, or else each once.
pub fn edges<T: Float>(pairs: bool) -> Vec<[T; 3]> {
    let [epsilon, least, greatest] = [T::EPSILON, T::MIN_POSITIVE, T::MAX].map(Number::cast::<f64>);
    #[rustfmt::skip]
    let sizes = [
        0.0, least * epsilon, least * 0.75, least, least.sqrt(), epsilon, greatest.sqrt(),
        greatest / 3.0, greatest, f64::INFINITY,
        // Ties, and the last numbers that have a fraction.
        0.5 - epsilon / 4.0, 0.5, 1.5, 2.5, 0.5 / epsilon + 0.5, 1.0 / epsilon + 1.0,
        // The ends of domains, whole exponents, and poles.
        1.0 - epsilon / 2.0, 1.0, 1.0 + epsilon, 2.0, 3.0, 10.0, FRAC_PI_2, 2.0 * FRAC_PI_2, 1e22,
        // Where exponentials leave the range.
        greatest.ln() - 0.01, greatest.ln() + 0.5, -least.ln() + 2.0, greatest.log2().round(),
    ];
    let signed = sizes.into_iter().flat_map(|size| [size, -size]);
    let values: Vec<T> = signed.map(Number::cast).chain([T::NAN]).collect();
    let seconds = if pairs { &values[..] } else { &[T::ONE] };
    let with = |a: &T| seconds.iter().map(|b| [*a, *b, -*b]).collect::<Vec<_>>();
    values.iter().flat_map(with).collect()
}
