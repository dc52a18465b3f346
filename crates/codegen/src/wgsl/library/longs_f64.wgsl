// What the functions on f64 are built from: its bits, and double-double arithmetic.
//
// A *long* is a `vec2<f64>` that stands for the sum of its parts, of which the first is that sum
// rounded. Products, quotients and roots of longs are good to about 70 bits. They work on halves of
// 26 bits, whose products are exact, so `fma` need not be fused. The device's `/` and `sqrt` give
// only first guesses, since Vulkan asks no more of them than on f32. Whatever must be rounded just
// where it is written is hidden. Bits are handled as words, since NVIDIA's driver gets some 64-bit
// arithmetic wrong, and subnormal numbers are read and made by their bits, since lavapipe flushes them.
//
// Each polynomial in the files for f64 comes from the call of Python's mpmath in its comment, with
// `mp.dps = 60`. That lists the coefficients in the order that they have here.

fn words_f64(x: f64) -> vec2<u32> {
  return split(bitcast<u64>(x));
}

fn f64_of_words(low: u32, high: u32) -> f64 {
  return bitcast<f64>(join(vec2(low, high)));
}

fn infinity_f64() -> f64 {
  return f64_of_words(params.zero, 0x7ff00000u);
}

fn not_a_number_f64() -> f64 {
  return f64_of_words(params.zero, 0x7ff80000u);
}

fn has_sign_f64(x: f64) -> bool {
  return words_f64(x).y >= 0x80000000u;
}

fn negated_if_f64(x: f64, negate: bool) -> f64 {
  let words = words_f64(x);
  return f64_of_words(words.x, words.y ^ (u32(negate) << 31u));
}

fn is_zero_f64(x: f64) -> bool {
  let words = words_f64(x);
  return (words.x | (words.y << 1u)) == 0u;
}

// Whether the size of `x` is less than `2^n`, which that of a NaN never is.
fn is_below_f64(x: f64, n: i32) -> bool {
  return i32((words_f64(x).y >> 20u) & 0x7ffu) < n + 1023;
}

// `usual`, for an odd function that is `x + O(x^3)`, unless `x` is a NaN or so small as to be the result.
fn unless_tiny_f64(x: f64, usual: f64) -> f64 {
  return select(usual, x, is_below_f64(x, -27) | is_nan_f64(x));
}

// For `n` in -1022..=1023.
fn two_to_f64(n: i32) -> f64 {
  return f64_of_words(0u, u32(n + 1023) << 20u);
}

// `x * 2^n`. If `n` is below -1000, `x` must be between 1/4 and 4.
fn times_two_to_f64(x: f64, n: i32) -> f64 {
  let m = clamp(n, -1100, 1100);
  if m < -1000 {
    // The subnormal number `raised * 2^-1022` has the same fraction bits as `1 + raised`.
    let raised = hide_f64(x * two_to_f64(m + 1022));
    if raised < 1.0 {
      let words = words_f64(1.0 + raised);
      return f64_of_words(words.x, words.y - 0x3ff00000u);
    }
  }
  return hide_f64(hide_f64(x * two_to_f64(m >> 1u)) * two_to_f64(m - (m >> 1u)));
}

// The number `2^exponent * fraction`, where `fraction` is within a factor of sqrt 2 of 1.
struct PartsF64 {
  exponent: i32,
  fraction: f64,
}

// Of the size of `x`. For zero and infinity the fraction is 1.
fn parts_of_f64(x: f64) -> PartsF64 {
  let given = words_f64(x) & vec2(0xffffffffu, 0x7fffffffu);
  let is_subnormal = given.y < 0x00100000u;
  let raised = words_f64(f64_of_words(given.x, given.y | 0x43300000u) - 0x1p52);
  let words = select(given, raised, is_subnormal);
  let exponent = (i32(words.y) - 0x3fe6a09e) >> 20u;
  let fraction = f64_of_words(words.x, bitcast<u32>(i32(words.y) - (exponent << 20u)));
  return PartsF64(exponent - select(0, 1074, is_subnormal), fraction);
}

// Added to a small number, this leaves the nearest integer in the low word.
const ROUNDER_F64 = 6755399441055744.0;

fn long_f64(x: f64) -> vec2<f64> {
  return vec2<f64>(x, 0.0);
}

// Dekker's Fast2Sum: exactly `large + small`. The first must be a multiple of the second's last
// place, as it is if it is the larger or zero.
fn ordered_sum_f64(large: f64, small: f64) -> vec2<f64> {
  let a = hide_f64(large);
  let b = hide_f64(small);
  let sum = hide_f64(a + b);
  return vec2(sum, hide_f64(b - hide_f64(sum - a)));
}

fn exact_sum_f64(a: f64, b: f64) -> vec2<f64> {
  let is_ordered = abs(a) >= abs(b);
  return ordered_sum_f64(select(b, a, is_ordered), select(a, b, is_ordered));
}

fn long_sum_f64(a: vec2<f64>, b: vec2<f64>) -> vec2<f64> {
  let sum = exact_sum_f64(a.x, b.x);
  return ordered_sum_f64(sum.x, sum.y + a.y + b.y);
}

// The top 26 bits, so that the product of two such is exact.
fn top_bits_f64(x: f64) -> f64 {
  let words = words_f64(x);
  return f64_of_words(words.x & 0xf8000000u, words.y);
}

// The top bits of a long, and the rest.
fn halves_f64(a: vec2<f64>) -> vec2<f64> {
  let whole = hide_f64(a.x);
  let top = top_bits_f64(whole);
  return vec2(top, hide_f64(hide_f64(whole - top) + a.y));
}

fn long_product_f64(a: vec2<f64>, b: vec2<f64>) -> vec2<f64> {
  let p = halves_f64(a);
  let q = halves_f64(b);
  return ordered_sum_f64(p.x * q.x, fma(p.x, q.y, p.y * b.x));
}

// To 44 bits at least, by a step of Newton's method.
fn reciprocal_f64(x: f64) -> f64 {
  let rough = hide_f64(1.0 / x);
  return hide_f64(fma(hide_f64(fma(-x, rough, 1.0)), rough, rough));
}

// Long division, with two digits.
fn long_quotient_f64(a: vec2<f64>, b: vec2<f64>) -> vec2<f64> {
  let inverse = reciprocal_f64(b.x);
  let first = top_bits_f64(a.x * inverse);
  let divisor = halves_f64(b);
  let rest = hide_f64(fma(-first, divisor.x, hide_f64(a.x)));
  return ordered_sum_f64(first, hide_f64(fma(-first, divisor.y, rest) + a.y) * inverse);
}

// `sqrt(s^2 + rest)` is about `s + step - step^2 / 2s`, where `step` is `rest / 2s`.
fn long_sqrt_f64(a: vec2<f64>) -> vec2<f64> {
  let s = top_bits_f64(sqrt(a.x));
  let inverse = reciprocal_f64(2.0 * s);
  let step = hide_f64(hide_f64(hide_f64(fma(-s, s, hide_f64(a.x))) + a.y) * inverse);
  let root = ordered_sum_f64(s, fma(-step * step, inverse, step));
  return select(root, a, is_zero_f64(a.x));
}
