// Trigonometry on f64. `longs_f64.wgsl` has the ground rules.

// The first part ends in three zero bits, so its product with a small integer is exact.
const HALF_PI_F64 = vec2<f64>(1.5707963267948966, 6.123233995736766e-17);

// The angle `quarters * pi / 2 + rest`, where `rest` is at most pi / 4 in size.
struct AngleF64 {
  quarters: u32,
  rest: vec2<f64>,
}

// Of the size of `x`, by Cody and Waite's reduction. The rest is NaN if `x` is not finite.
fn angle_of_f64(x: f64) -> AngleF64 {
  if !is_below_f64(x, 20) {
    return large_angle_of_f64(x);
  }
  // The first three parts of pi / 2 have 33 bits each, so their products with `n` are exact.
  let rounded = hide_f64(fma(abs(x), 0.6366197723675814, ROUNDER_F64));
  let n = hide_f64(ROUNDER_F64 - rounded);
  let a = ordered_sum_f64(fma(n, 1.5707963267341256, abs(x)), n * 6.077100506303966e-11);
  let b = ordered_sum_f64(a.x, n * 2.0222662487111665e-21);
  return AngleF64(words_f64(rounded).x, vec2(b.x, fma(n, 8.4784276603689e-32, a.y + b.y)));
}

// Four words of the bits of 2 / pi, in which word 2 is the first after the point.
// With `mp.prec = 1400`, they are `hex(int(2 / pi * 2**1216))`.
fn two_over_pi_f64(row: u32) -> vec4<u32> {
  switch row {
    case 0u: { return vec4(0x00000000u, 0x00000000u, 0xa2f9836eu, 0x4e441529u); }
    case 1u: { return vec4(0xfc2757d1u, 0xf534ddc0u, 0xdb629599u, 0x3c439041u); }
    case 2u: { return vec4(0xfe5163abu, 0xdebbc561u, 0xb7246e3au, 0x424dd2e0u); }
    case 3u: { return vec4(0x06492eeau, 0x09d1921cu, 0xfe1deb1cu, 0xb129a73eu); }
    case 4u: { return vec4(0xe88235f5u, 0x2ebb4484u, 0xe99c7026u, 0xb45f7e41u); }
    case 5u: { return vec4(0x3991d639u, 0x835339f4u, 0x9c845f8bu, 0xbdf9283bu); }
    case 6u: { return vec4(0x1ff897ffu, 0xde05980fu, 0xef2f118bu, 0x5a0a6d1fu); }
    case 7u: { return vec4(0x6d367ecfu, 0x27cb09b7u, 0x4f463f66u, 0x9e5fea2du); }
    case 8u: { return vec4(0x7527bac7u, 0xebe5f17bu, 0x3d0739f7u, 0x8a5292eau); }
    default: { return vec4(0x6bfb5fb1u, 0x1f8d5d08u, 0x56033046u, 0xfc7b6babu); }
  }
}

// Payne and Hanek's reduction. It multiplies the significand by those 192 bits of 2 / pi that bear
// on the angle: earlier ones give whole turns, and later ones next to nothing. No f64 is within
// 2^-62 of a whole number of quarters, so 126 bits of the fraction leave 64 that count.
fn large_angle_of_f64(x: f64) -> AngleF64 {
  if !is_finite_f64(x) {
    return AngleF64(0u, long_f64(not_a_number_f64()));
  }
  let words = words_f64(x);
  let significand = vec2(words.x, (words.y & 0xfffffu) | 0x100000u);
  let first = ((words.y >> 20u) & 0x7ffu) - 1013u;
  // The top 128 bits of the product, the low word first: two of quarters, then the fraction.
  var turns = vec4(0u);
  var carry = vec2(0u);
  var later = 0u;
  for (var left = 7u; left > 0u; left -= 1u) {
    let place = first / 32u + left - 1u;
    let word = two_over_pi_f64(place / 4u)[place % 4u];
    // The first round only fetches the word from which the window's last bits come.
    let window = select(pair_shl(vec2(later, word), first % 32u).y, 0u, left == 7u);
    let low = pair_add(pair_product(window, significand.x), vec2(carry.x, 0u));
    let high = pair_add(pair_product(window, significand.y), vec2(carry.y, 0u));
    carry = pair_add(high, vec2(low.y, 0u));
    turns = vec4(turns.yzw, low.x);
    later = word;
  }
  // Read as signed, the fraction is the distance from the nearest quarter.
  let top = bitcast<i32>(turns.w << 2u) >> 2u;
  let a = ordered_sum_f64(f64(top) * 0x1p-30, f64(turns.z) * 0x1p-62);
  let b = ordered_sum_f64(a.x, f64(turns.y) * 0x1p-94);
  let fraction = ordered_sum_f64(b.x, fma(f64(turns.x), 0x1p-126, a.y + b.y));
  return AngleF64((turns.w + 0x20000000u) >> 30u, long_product_f64(fraction, HALF_PI_F64));
}

// chebyfit(lambda z: (sinc(sqrt(z)) - 1) / z, [0, 0.617], 7)
fn sin_series_f64(r: vec2<f64>) -> vec2<f64> {
  let z = r.x * r.x;
  var sum = fma(z, -7.586682497157786e-13, 1.6058531370931902e-10);
  sum = fma(sum, z, -2.505210623088241e-08);
  sum = fma(sum, z, 2.755731921933466e-06);
  sum = fma(sum, z, -0.0001984126984126506);
  sum = fma(sum, z, 0.008333333333333331);
  sum = fma(sum, z, -0.16666666666666666);
  return ordered_sum_f64(r.x, fma(z, fma(sum, r.x, -0.5 * r.y), r.y));
}

// chebyfit(lambda z: (cos(sqrt(z)) - 1 + z / 2) / z**2, [0, 0.617], 6)
fn cos_series_f64(r: vec2<f64>) -> vec2<f64> {
  let z = r.x * r.x;
  var sum = fma(z, -1.1382611119025631e-11, 2.087614597263508e-09);
  sum = fma(sum, z, -2.755731727031051e-07);
  sum = fma(sum, z, 2.480158729876295e-05);
  sum = fma(sum, z, -0.0013888888888887395);
  sum = fma(sum, z, 0.041666666666666664);
  let large = ordered_sum_f64(1.0, -0.5 * z);
  return ordered_sum_f64(large.x, fma(sum, z * z, fma(-r.x, r.y, large.y)));
}

fn sine_f64(quarters: u32, rest: vec2<f64>) -> f64 {
  let size = select(sin_series_f64(rest).x, cos_series_f64(rest).x, (quarters & 1u) != 0u);
  return negated_if_f64(size, (quarters & 2u) != 0u);
}

fn sin_f64(x: f64) -> f64 {
  let angle = angle_of_f64(x);
  return unless_tiny_f64(x, negated_if_f64(sine_f64(angle.quarters, angle.rest), has_sign_f64(x)));
}

fn cos_f64(x: f64) -> f64 {
  let angle = angle_of_f64(x);
  return sine_f64(angle.quarters + 1u, angle.rest);
}

fn tan_f64(x: f64) -> f64 {
  let angle = angle_of_f64(x);
  let is_odd = (angle.quarters & 1u) != 0u;
  let s = sin_series_f64(angle.rest);
  let c = cos_series_f64(angle.rest);
  let ratio = long_quotient_f64(select(s, c, is_odd), select(c, s, is_odd));
  return unless_tiny_f64(x, negated_if_f64(ratio.x, is_odd != has_sign_f64(x)));
}

// `atan(t) - t.x`, for `t` up to tan(pi / 8) in size.
// chebyfit(lambda z: (atan(sqrt(z)) / sqrt(z) - 1) / z, [0, 0.172], 12)
fn atan_series_f64(t: vec2<f64>) -> f64 {
  let z = t.x * t.x;
  var sum = fma(z, 0.01625139658592304, -0.034539518756678086);
  sum = fma(sum, z, 0.04550384655278787);
  sum = fma(sum, z, -0.052301889934494805);
  sum = fma(sum, z, 0.058788929347181634);
  sum = fma(sum, z, -0.06666421745351814);
  sum = fma(sum, z, 0.07692296199967973);
  sum = fma(sum, z, -0.09090908747438506);
  sum = fma(sum, z, 0.11111111105033467);
  sum = fma(sum, z, -0.14285714285658574);
  sum = fma(sum, z, 0.19999999999999798);
  sum = fma(sum, z, -0.3333333333333333);
  return hide_f64(fma(z, fma(sum, t.x, -t.y), t.y));
}

// The angle of the point `(x, y)`, or of `(-x, y)` if `is_left`. Neither is negative, and the
// larger is of moderate size. It is a whole number of eighths of a turn, and a small arctangent.
fn direction_f64(y: vec2<f64>, x: vec2<f64>, is_left: bool) -> f64 {
  let is_steep = y.x > x.x;
  var above = select(y, -x, is_steep);
  var below = select(x, y, is_steep);
  var eighths = select(0, 2, is_steep);
  if abs(above.x) > 0.4142 * below.x {
    above = long_sum_f64(y, -x);
    below = long_sum_f64(y, x);
    eighths = 1;
  }
  let t = long_quotient_f64(select(above, -above, is_left), below);
  let whole = HALF_PI_F64 * (0.5 * f64(select(eighths, 4 - eighths, is_left)));
  let large = ordered_sum_f64(whole.x, t.x);
  return hide_f64(large.x + hide_f64(large.y + whole.y + atan_series_f64(t)));
}

// The exponent, where those of zero and infinity are far beyond all others.
fn order_f64(x: f64) -> i32 {
  return select(select(5000, parts_of_f64(x).exponent, is_finite_f64(x)), -5000, is_zero_f64(x));
}

fn atan2_f64(y: f64, x: f64) -> f64 {
  let gap = select(order_f64(y) - order_f64(x), -5000, is_zero_f64(y));
  let height = parts_of_f64(y).fraction * two_to_f64(clamp(gap, -100, 100));
  var size = direction_f64(long_f64(height), long_f64(parts_of_f64(x).fraction), has_sign_f64(x));
  // So small an angle is in proportion to the height.
  if (gap < -100) & !has_sign_f64(x) {
    size = times_two_to_f64(hide_f64(size * 0x1p100), gap);
  }
  return select(copysign_f64(size, y), not_a_number_f64(), is_nan_f64(x) | is_nan_f64(y));
}

fn atan_f64(x: f64) -> f64 {
  let size = direction_f64(long_f64(min(abs(x), 0x1p100)), long_f64(1.0), false);
  return unless_tiny_f64(x, copysign_f64(size, x));
}

// `sqrt(1 - x * x)`.
fn other_side_f64(x: f64) -> vec2<f64> {
  return long_sqrt_f64(long_product_f64(ordered_sum_f64(1.0, -x), ordered_sum_f64(1.0, x)));
}

fn asin_f64(x: f64) -> f64 {
  let size = direction_f64(long_f64(abs(x)), other_side_f64(x), false);
  return unless_tiny_f64(x, select(copysign_f64(size, x), not_a_number_f64(), abs(x) > 1.0));
}

fn acos_f64(x: f64) -> f64 {
  let angle = direction_f64(other_side_f64(x), long_f64(abs(x)), has_sign_f64(x));
  return select(angle, not_a_number_f64(), is_nan_f64(x) | (abs(x) > 1.0));
}
