// Logarithms and inverse hyperbolic functions on f64. `longs_f64.wgsl` has the ground rules.
//
// The logarithm of a fraction `m` is `2 atanh(s) = 2 s + 2/3 s^3 + 2/5 s^5 + ...`, where
// `s = (m - 1) / (m + 1)`.

const LOG10_E_F64 = vec2<f64>(0.4342944819032518, 1.098319650216765e-17);

// `s` for the fraction `m + low`.
fn ln_ratio_f64(m: f64, low: f64) -> vec2<f64> {
  let below = ordered_sum_f64(1.0, m);
  return long_quotient_f64(ordered_sum_f64(m - 1.0, low), vec2(below.x, below.y + low));
}

// The series from `2/5 s^5` on, over `s^5`, of `z = s * s`.
// chebyfit(lambda z: 2 * hyp2f1(1, 2.5, 3.5, z) / 5, [0, 0.0295], 8)
fn ln_series_f64(z: f64) -> f64 {
  var sum = fma(z, 0.11725771221811145, 0.11705988156500907);
  sum = fma(sum, z, 0.13334813971292003);
  sum = fma(sum, z, 0.15384594791762352);
  sum = fma(sum, z, 0.1818181833699257);
  sum = fma(sum, z, 0.2222222222164882);
  sum = fma(sum, z, 0.2857142857142938);
  sum = fma(sum, z, 0.4);
  return sum;
}

// To about 57 bits, for a finite positive `x`.
fn long_ln_f64(x: vec2<f64>) -> vec2<f64> {
  let parts = parts_of_f64(x.x);
  let s = ln_ratio_f64(parts.fraction, x.y * two_to_f64(clamp(-parts.exponent, -1000, 1000)));
  let z = s.x * s.x;
  let n = f64(parts.exponent);
  let large = ordered_sum_f64(n * LN2_HIGH_F64, 2.0 * s.x);
  let small = fma(n, LN2_LOW_F64, fma(s.y, 2.0, large.y));
  return ordered_sum_f64(large.x, fma(z * s.x, fma(ln_series_f64(z), z, 2.0 / 3.0), small));
}

// `ln(abs(x))` to about 64 bits, since `powf` magnifies its error up to 745 times.
fn longer_ln_f64(x: f64) -> vec2<f64> {
  let parts = parts_of_f64(x);
  let s = ln_ratio_f64(parts.fraction, 0.0);
  let z = long_product_f64(s, s);
  // The second constant is what rounding takes from 2/3.
  let series = ordered_sum_f64(2.0 / 3.0, fma(ln_series_f64(z.x), z.x, 3.700743415417188e-17));
  let of_fraction = long_sum_f64(s + s, long_product_f64(long_product_f64(z, s), series));
  let n = f64(parts.exponent);
  return long_sum_f64(vec2(n * LN2_HIGH_F64, n * LN2_LOW_F64), of_fraction);
}

// `usual`, unless `x` is not a finite positive number.
fn logarithm_f64(x: f64, usual: f64) -> f64 {
  let of_positive = select(x, usual, is_finite_f64(x));
  return select(select(of_positive, not_a_number_f64(), has_sign_f64(x)), -infinity_f64(), is_zero_f64(x));
}

fn ln_f64(x: f64) -> f64 {
  return logarithm_f64(x, long_ln_f64(long_f64(x)).x);
}

fn log2_f64(x: f64) -> f64 {
  return logarithm_f64(x, long_product_f64(long_ln_f64(long_f64(x)), LOG2_E_F64).x);
}

fn log10_f64(x: f64) -> f64 {
  return logarithm_f64(x, long_product_f64(long_ln_f64(long_f64(x)), LOG10_E_F64).x);
}

fn ln_1p_f64(x: f64) -> f64 {
  let sum = exact_sum_f64(1.0, x);
  return select(logarithm_f64(sum.x, long_ln_f64(sum).x), x, is_below_f64(x, -54));
}

// `ln(usual)`. From 2^28 up, `asinh(a)` and `acosh(a)` are `ln(2 a)`, and `usual` may have overflowed.
fn inverse_hyperbolic_f64(a: f64, usual: vec2<f64>) -> f64 {
  let is_large = !is_below_f64(a, 28);
  let ln = long_ln_f64(select(usual, long_f64(a), is_large));
  return logarithm_f64(a, select(ln.x, long_sum_f64(ln, LN2_F64).x, is_large));
}

// `ln(a + sqrt(a^2 + 1))`, with the root as `1 + excess` so that a small `a` keeps its digits.
fn asinh_f64(x: f64) -> f64 {
  let a = long_f64(abs(x));
  let one = long_f64(1.0);
  let square = long_product_f64(a, a);
  let excess = long_quotient_f64(square, long_sum_f64(one, long_sqrt_f64(long_sum_f64(square, one))));
  let size = inverse_hyperbolic_f64(a.x, long_sum_f64(exact_sum_f64(1.0, a.x), excess));
  return unless_tiny_f64(x, copysign_f64(size, x));
}

fn acosh_f64(x: f64) -> f64 {
  let root = long_sqrt_f64(long_product_f64(ordered_sum_f64(x, -1.0), ordered_sum_f64(x, 1.0)));
  let usual = inverse_hyperbolic_f64(x, long_sum_f64(long_f64(x), root));
  return select(usual, not_a_number_f64(), is_below_f64(x, 0));
}

// `ln(1 + 2 a / (1 - a)) / 2`.
fn atanh_f64(x: f64) -> f64 {
  let a = abs(x);
  let ratio = long_quotient_f64(long_f64(2.0 * a), ordered_sum_f64(1.0, -a));
  let usual = 0.5 * long_ln_f64(long_sum_f64(long_f64(1.0), ratio)).x;
  let size = select(select(not_a_number_f64(), infinity_f64(), a == 1.0), usual, is_below_f64(x, 0));
  return unless_tiny_f64(x, copysign_f64(size, x));
}
