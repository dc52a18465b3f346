// Exponentials, powers and hyperbolic functions on f64. `longs_f64.wgsl` has the ground rules.

// ln 2 in two parts. The first has 42 bits, so its product with an exponent is exact.
const LN2_HIGH_F64 = 0.6931471805598903;

const LN2_LOW_F64 = 5.497923018708371e-14;

const LN2_F64 = vec2<f64>(0.6931471805599453, 2.3190468138462996e-17);

const LOG2_E_F64 = vec2<f64>(1.4426950408889634, 2.0355273740931033e-17);

// The number `2^exponent * (1 + excess)`, where `1 + excess` is within a factor of sqrt 2 of 1.
struct PowerF64 {
  exponent: i32,
  excess: vec2<f64>,
}

// `e^r - 1`, for `r` up to ln 2 / 2 in size.
// chebyfit(lambda r: hyp1f1(1, 3, r) / 2, [-0.347, 0.347], 11), which is `(e^r - 1 - r) / r^2`.
fn exp_series_f64(long: vec2<f64>) -> vec2<f64> {
  let r = long.x;
  var sum = fma(r, 2.091477283224809e-09, 2.510533724466521e-08);
  sum = fma(sum, r, 2.755727343657049e-07);
  sum = fma(sum, r, 2.755725511097889e-06);
  sum = fma(sum, r, 2.480158732571076e-05);
  sum = fma(sum, r, 0.00019841269875048905);
  sum = fma(sum, r, 0.0013888888888883703);
  sum = fma(sum, r, 0.00833333333332607);
  sum = fma(sum, r, 0.04166666666666667);
  sum = fma(sum, r, 0.1666666666666667);
  sum = fma(sum, r, 0.5);
  return ordered_sum_f64(r, fma(sum, r * r, fma(long.y, r, long.y)));
}

// For `x` within 1,400 of zero.
fn power_of_e_f64(x: vec2<f64>) -> PowerF64 {
  let rounded = hide_f64(fma(x.x, 1.4426950408889634, ROUNDER_F64));
  let n = hide_f64(ROUNDER_F64 - rounded);
  let rest = ordered_sum_f64(fma(n, LN2_HIGH_F64, x.x), fma(n, LN2_LOW_F64, x.y));
  return PowerF64(bitcast<i32>(words_f64(rounded).x), exp_series_f64(rest));
}

fn value_of_f64(power: PowerF64) -> f64 {
  return times_two_to_f64(hide_f64(1.0 + power.excess.x), power.exponent);
}

fn exp_f64(x: f64) -> f64 {
  let power = power_of_e_f64(long_f64(clamp(x, -750.0, 750.0)));
  return select(value_of_f64(power), x, is_nan_f64(x));
}

fn exp2_f64(x: f64) -> f64 {
  let near = clamp(x, -1100.0, 1100.0);
  let rounded = hide_f64(near + ROUNDER_F64);
  let rest = long_product_f64(long_f64(near - hide_f64(rounded - ROUNDER_F64)), LN2_F64);
  let power = PowerF64(bitcast<i32>(words_f64(rounded).x), exp_series_f64(rest));
  return select(value_of_f64(power), x, is_nan_f64(x));
}

// What 1 is on the scale of `power`, whose factor `2^exponent` is left out so that nothing overflows.
fn scaled_one_f64(power: PowerF64) -> f64 {
  return two_to_f64(-min(power.exponent, 200));
}

// `power + addend` on that scale, for an addend of -1, 0 or 1.
fn scaled_sum_f64(power: PowerF64, addend: f64) -> vec2<f64> {
  return long_sum_f64(exact_sum_f64(1.0, addend * scaled_one_f64(power)), power.excess);
}

fn exp_m1_f64(x: f64) -> f64 {
  let power = power_of_e_f64(long_f64(clamp(x, -40.0, 750.0)));
  let usual = times_two_to_f64(scaled_sum_f64(power, -1.0).x, power.exponent);
  return select(usual, x, is_below_f64(x, -54) | is_nan_f64(x));
}

// With `t = e^x - 1`, this is `(t + t / e^x) / 2`, in which nothing cancels.
fn sinh_f64(x: f64) -> f64 {
  let power = power_of_e_f64(long_f64(min(abs(x), 750.0)));
  let t = scaled_sum_f64(power, -1.0);
  let ratio = long_quotient_f64(t, scaled_sum_f64(power, 0.0));
  let sum = long_sum_f64(t, ratio * scaled_one_f64(power));
  return unless_tiny_f64(x, copysign_f64(times_two_to_f64(sum.x, power.exponent - 1), x));
}

fn cosh_f64(x: f64) -> f64 {
  let power = power_of_e_f64(long_f64(min(abs(x), 750.0)));
  let rising = scaled_sum_f64(power, 0.0);
  let one = scaled_one_f64(power);
  let sum = long_sum_f64(rising, long_quotient_f64(long_f64(one * one), rising));
  return select(times_two_to_f64(sum.x, power.exponent - 1), x, is_nan_f64(x));
}

fn tanh_f64(x: f64) -> f64 {
  let power = power_of_e_f64(long_f64(2.0 * min(abs(x), 20.0)));
  let ratio = long_quotient_f64(scaled_sum_f64(power, -1.0), scaled_sum_f64(power, 1.0));
  return unless_tiny_f64(x, copysign_f64(ratio.x, x));
}

fn is_whole_f64(x: f64) -> bool {
  return !is_below_f64(x, 52) | (!is_below_f64(x, 0) & (round_ties_even_f64(x) == x));
}

fn powf_f64(x: f64, y: f64) -> f64 {
  let is_unit = all(words_f64(abs(x)) == vec2(0u, 0x3ff00000u));
  if is_zero_f64(y) | (is_unit & !has_sign_f64(x)) {
    return 1.0;
  }
  let is_whole = is_whole_f64(y);
  let is_usual = is_finite_f64(x) & !is_zero_f64(x);
  if is_nan_f64(x) | is_nan_f64(y) | (is_usual & has_sign_f64(x) & !is_whole) {
    return not_a_number_f64();
  }
  var size = select(infinity_f64(), 0.0lf, is_below_f64(x, 0) != has_sign_f64(y));
  if is_unit {
    size = 1.0;
  } else if is_usual & is_below_f64(y, 64) {
    let exponent = long_product_f64(longer_ln_f64(x), long_f64(y));
    if abs(exponent.x) < 750.0 {
      size = value_of_f64(power_of_e_f64(exponent));
    }
  }
  return negated_if_f64(size, has_sign_f64(x) & is_whole & !is_whole_f64(0.5 * y));
}

// The guess has 17 bits, so its cube is exact. The root is `guess * (1 - d)^(-1/3)`, where `d` is
// how far that cube falls short, and the binomial series gives the factor.
fn cbrt_f64(x: f64) -> f64 {
  let parts = parts_of_f64(x);
  let third = i32(u32(parts.exponent + 2100) / 3u) - 700;
  let near = hide_f64(parts.fraction * two_to_f64(parts.exponent - 3 * third));
  let guess = f64(bitcast<f32>(bitcast<u32>(exp2(log2(f32(near)) / 3.0)) & 0xffffff80u));
  let d = hide_f64(fma(-guess * guess, guess, near)) * reciprocal_f64(near);
  let series = fma(fma(fma(d, 35.0 / 243.0, 14.0 / 81.0), d, 2.0 / 9.0), d, 1.0 / 3.0);
  let root = hide_f64(guess + hide_f64(guess * d * series)) * two_to_f64(third);
  return select(x, copysign_f64(root, x), is_finite_f64(x) & !is_zero_f64(x));
}
