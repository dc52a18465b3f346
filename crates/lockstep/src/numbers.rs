//! The operations for which Rust leaves some bits open. Native code on the CPU calls these too, so that
//! a result never depends on which engine ran.

use std::f64::consts::LN_2;

use crate::lanes::{Lane, WIDTH, keep_rounds_apart};

/// `f32` or `f64`.
pub trait Real: Copy {
    /// As `min`, with -0 less than +0. Native code keeps `min`, without which rustc could not vectorise a
    /// loop that finds the least.
    fn least(self, other: Self) -> Self;
    /// As `max`, likewise.
    fn greatest(self, other: Self) -> Self;
    /// As `powf`.
    fn power(self, exponent: Self) -> Self;
    /// The same number, which the optimiser cannot take for a constant. It would work out a function
    /// such as `tanh` of that with more digits than the system's library does.
    fn opaque(self) -> Self;
}

#[inline(always)]
fn opaque(#[allow(unused_mut)] mut word: u64) -> u64 {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    // SAFETY: it has no instructions. Being pure, it can still leave a loop, as `black_box` cannot.
    unsafe {
        std::arch::asm!("/* {0} */", inout(reg) word, options(pure, nomem, nostack, preserves_flags));
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let word = std::hint::black_box(word);
    word
}

macro_rules! reals {
    ($($ty:ident)*) => {$(
        impl Real for $ty {
            #[inline(always)]
            fn least(self, other: Self) -> Self {
                // Equal numbers can differ only in the sign of a zero.
                let sign = if self == other { self.to_bits() | other.to_bits() } else { 0 };
                Self::from_bits(self.min(other).to_bits() | sign)
            }

            #[inline(always)]
            fn greatest(self, other: Self) -> Self {
                let kept = if self == other { self.to_bits() & other.to_bits() } else { !0 };
                Self::from_bits(self.max(other).to_bits() & kept)
            }

            #[inline(always)]
            fn power(self, exponent: Self) -> Self {
                // The optimiser would rewrite these if they were constants, and they are much quicker.
                match exponent {
                    2.0 => self * self,
                    -1.0 => 1.0 / self,
                    0.5 if self > 0.0 => self.sqrt(),
                    _ => self.opaque().powf(exponent.opaque()),
                }
            }

            #[inline(always)]
            fn opaque(self) -> Self {
                Self::from_word(opaque(self.to_word()))
            }
        }
    )*};
}

reals!(f32 f64);

/// From here on, `x * x + 1` rounds to `x * x`.
const LARGE: f64 = 1e9;

/// The standard library's overflows for large numbers, as a GPU's does not.
#[inline]
pub fn asinh(x: f64) -> f64 {
    match x.abs() > LARGE {
        true => (x.abs().opaque().ln() + LN_2).copysign(x),
        false => x.opaque().asinh(),
    }
}

/// The standard library's also loses most of its digits near 1.
#[inline]
pub fn acosh(x: f64) -> f64 {
    let (x, excess) = (x.opaque(), x.opaque() - 1.0);
    match x {
        LARGE.. => x.ln() + LN_2,
        1.0.. => (excess + (excess * (x + 1.0)).sqrt()).ln_1p(),
        _ => f64::NAN,
    }
}

/// The standard library's loses most of its digits near -1.
#[inline]
pub fn atanh(x: f64) -> f64 {
    x.abs().opaque().atanh().copysign(x)
}

/// How many running totals [`group_total`] keeps.
pub const TOTALS: usize = WIDTH;

/// Combines a group's values, of which there is at least one. Item `k` joins the running total
/// `k % TOTALS`, and then the upper half of those joins the lower until one is left.
#[inline(always)]
pub fn group_total<T: Copy>(values: &[T], combine: impl Fn(T, T) -> T) -> T {
    let Some((first, rest)) = values.split_first_chunk::<TOTALS>() else {
        return (values[1..].iter()).fold(values[0], |total, value| combine(total, *value));
    };
    let (mut totals, (whole, spare)) = (*first, rest.as_chunks::<TOTALS>());
    for block in whole {
        (0..TOTALS).for_each(|k| totals[k] = combine(totals[k], block[k]));
        keep_rounds_apart();
    }
    if !spare.is_empty() {
        return finish(totals, spare, &combine);
    }
    halve(totals, &combine)
}

#[inline(never)]
fn finish<T: Copy>(mut totals: [T; TOTALS], spare: &[T], combine: &impl Fn(T, T) -> T) -> T {
    (totals.iter_mut().zip(spare)).for_each(|(total, value)| *total = combine(*total, *value));
    halve(totals, combine)
}

#[inline(always)]
fn halve<T: Copy>(mut totals: [T; TOTALS], combine: &impl Fn(T, T) -> T) -> T {
    for half in [8, 4, 2, 1] {
        (0..half).for_each(|k| totals[k] = combine(totals[k], totals[k + half]));
    }
    totals[0]
}

/// Adds a subgroup's neighbours, then neighbouring pairs and so on, as every device does, and leaves
/// the sum in the first of `totals`. Each of `before`, if there are any, takes in the blocks before its
/// item, from the smallest to the largest.
#[inline(always)]
pub fn sum_in_pairs<T: Copy>(totals: &mut [T], before: &mut [T], add: impl Fn(T, T) -> T) {
    let mut width = 1;
    while width < totals.len() {
        for first in (0..totals.len()).step_by(2 * width) {
            let left = totals[first];
            for sum in before
                .get_mut(first + width..first + 2 * width)
                .unwrap_or_default()
            {
                *sum = add(*sum, left);
            }
            totals[first] = add(left, totals[first + width]);
        }
        width *= 2;
    }
}
