// Basic operations on floats. Tests for NaN and infinity read the bits, as a driver may assume
// that floats are neither.

const F64_SIGN = 0x8000000000000000lu;

// The same value, of which the compiler now knows nothing. With an exclusive or, hiding a value
// twice would reveal it.
fn hide_f32(x: f32) -> f32 {
  return bitcast<f32>(bitcast<u32>(x) + params.zero);
}

fn hide_f64(x: f64) -> f64 {
  return bitcast<f64>(bitcast<u64>(x) + u64(params.zero));
}

fn infinity() -> f32 {
  return bitcast<f32>(0x7f800000u ^ params.zero);
}

fn not_a_number() -> f32 {
  return bitcast<f32>(0x7fc00000u ^ params.zero);
}

// The bits but for the sign.
fn magnitude(x: f32) -> u32 {
  return bitcast<u32>(x) & 0x7fffffffu;
}

fn has_sign(x: f32) -> bool {
  return bitcast<i32>(x) < 0;
}

fn is_nan_f32(x: f32) -> bool {
  return magnitude(x) > 0x7f800000u;
}

fn is_nan_f64(x: f64) -> bool {
  return (bitcast<u64>(x) & ~F64_SIGN) > 0x7ff0000000000000lu;
}

fn is_finite_f32(x: f32) -> bool {
  return magnitude(x) < 0x7f800000u;
}

fn is_finite_f64(x: f64) -> bool {
  return (bitcast<u64>(x) & ~F64_SIGN) < 0x7ff0000000000000lu;
}

fn is_infinite_FLOAT(x: FLOAT) -> bool {
  return !is_finite_FLOAT(x) & !is_nan_FLOAT(x);
}

fn copysign_f32(x: f32, like: f32) -> f32 {
  return bitcast<f32>(magnitude(x) | (bitcast<u32>(like) & 0x80000000u));
}

fn copysign_f64(x: f64, like: f64) -> f64 {
  return bitcast<f64>((bitcast<u64>(x) & ~F64_SIGN) | (bitcast<u64>(like) & F64_SIGN));
}

// A minimum is negative if either operand is, and a maximum if both are. These give `x` that sign,
// which WGSL leaves open for zeros.
fn sign_of_either_f32(x: f32, a: f32, b: f32) -> f32 {
  return copysign_f32(x, bitcast<f32>(bitcast<u32>(a) | bitcast<u32>(b)));
}

fn sign_of_either_f64(x: f64, a: f64, b: f64) -> f64 {
  return copysign_f64(x, bitcast<f64>(bitcast<u64>(a) | bitcast<u64>(b)));
}

fn sign_of_both_f32(x: f32, a: f32, b: f32) -> f32 {
  return copysign_f32(x, bitcast<f32>(bitcast<u32>(a) & bitcast<u32>(b)));
}

fn sign_of_both_f64(x: f64, a: f64, b: f64) -> f64 {
  return copysign_f64(x, bitcast<f64>(bitcast<u64>(a) & bitcast<u64>(b)));
}

fn min_FLOAT(a: FLOAT, b: FLOAT) -> FLOAT {
  let least = sign_of_either_FLOAT(min(a, b), a, b);
  return select(select(least, a, is_nan_FLOAT(b)), b, is_nan_FLOAT(a));
}

fn max_FLOAT(a: FLOAT, b: FLOAT) -> FLOAT {
  let greatest = sign_of_both_FLOAT(max(a, b), a, b);
  return select(select(greatest, a, is_nan_FLOAT(b)), b, is_nan_FLOAT(a));
}

// Halves go away from zero. `whole` is `x` without its fraction.
fn round_FLOAT(x: FLOAT, whole: FLOAT) -> FLOAT {
  let size = abs(whole);
  return copysign_FLOAT(select(size, size + 1.0, abs(x) - size >= 0.5), x);
}

// From 2^52 up, every `f64` is whole. So adding that much to a smaller one rounds its fraction away.
fn round_ties_even_f64(x: f64) -> f64 {
  let rounded = hide_f64(abs(x) + 0x1p52) - 0x1p52;
  return select(x, copysign_f64(rounded, x), abs(x) < 0x1p52);
}

fn floor_f64(x: f64) -> f64 {
  let nearest = round_ties_even_f64(x);
  return select(nearest, nearest - 1.0, nearest > x);
}

fn ceil_f64(x: f64) -> f64 {
  return copysign_f64(floor_f64(-x), x);
}

fn trunc_f64(x: f64) -> f64 {
  return copysign_f64(floor_f64(abs(x)), x);
}

fn is_normal(x: f32) -> bool {
  return magnitude(x) - 0x00800000u < 0x7f000000u;
}

// The device's quotient may be off by 2.5 units in the last place. Its remainder corrects it.
fn refined_quotient(a: f32, b: f32) -> f32 {
  let rough = hide_f32(a / b);
  return fma(fma(-rough, b, a), 1.0 / b, rough);
}

fn div_f32(a: f32, b: f32) -> f32 {
  let usual = refined_quotient(a, b);
  if is_normal(usual) {
    return usual;
  }
  // Devices multiply by the reciprocal of the divisor, and that of a huge one is flushed to zero.
  let factor = select(1.0, 0.25, magnitude(b) >= 0x7e000000u);
  let x = hide_f32(a * factor);
  let y = hide_f32(b * factor);
  let scaled = refined_quotient(x, y);
  return select(x / y, scaled, is_normal(scaled));
}

// Refined as a quotient is, for a finite number large enough that the remainder is not subnormal.
fn sqrt_f32(x: f32) -> f32 {
  if bitcast<u32>(x) - 0x0d800000u >= 0x72000000u {
    return sqrt(x);
  }
  let inverse = inverseSqrt(x);
  let rough = hide_f32(x * inverse);
  return fma(fma(-rough, rough, x), 0.5 * inverse, rough);
}

// Exact: long division of the significands, eight bits at a time.
fn rem_f32(a: f32, b: f32) -> f32 {
  let x = magnitude(a);
  let y = magnitude(b);
  if !is_finite_f32(a) | is_nan_f32(b) | (y == 0u) {
    return not_a_number();
  }
  if x < y {
    return a;
  }
  let x_exponent = max(x >> 23u, 1u) - 1u;
  let y_exponent = max(y >> 23u, 1u) - 1u;
  let divisor = y - (y_exponent << 23u);
  var rest = (x - (x_exponent << 23u)) % divisor;
  for (var left = x_exponent - y_exponent; left > 0u; left -= min(left, 8u)) {
    rest = (rest << min(left, 8u)) % divisor;
  }
  let shift = min(countLeadingZeros(rest) - 8u, y_exponent);
  let bits = (rest << shift) + ((y_exponent - shift) << 23u);
  return copysign_f32(bitcast<f32>(select(bits, 0u, rest == 0u)), a);
}

// Exact: each subtraction is of a number at least half as large.
fn rem_f64(a: f64, b: f64) -> f64 {
  if !is_finite_f64(a) | is_nan_f64(b) | (b == 0.0) {
    return bitcast<f64>(0x7ff8000000000000lu ^ u64(params.zero));
  }
  var rest = abs(a);
  var part = abs(b);
  var doublings = 0;
  while part <= rest - part {
    part *= 2.0;
    doublings += 1;
  }
  for (; doublings >= 0; doublings -= 1) {
    rest = select(rest, rest - part, rest >= part);
    part *= 0.5;
  }
  return copysign_f64(rest, a);
}

fn hypot_FLOAT(a: FLOAT, b: FLOAT) -> FLOAT {
  if is_infinite_FLOAT(a) | is_infinite_FLOAT(b) {
    return abs(select(b, a, is_infinite_FLOAT(a)));
  }
  let large = max(abs(a), abs(b));
  if is_nan_FLOAT(a) | is_nan_FLOAT(b) | (large == 0.0) {
    return abs(a + b);
  }
  // A power of two brings the squares into range, and loses nothing.
  let factor = hypot_factor_FLOAT(large);
  let x = hide_FLOAT(a * factor.x);
  let y = hide_FLOAT(b * factor.x);
  return hide_FLOAT(sqrt_FLOAT(fma(x, x, y * y))) * factor.y;
}

fn sqrt_f64(x: f64) -> f64 {
  return sqrt(x);
}

// A factor and its reciprocal.
fn hypot_factor_f32(large: f32) -> vec2<f32> {
  let up = vec2(0x1p90f, 0x1p-90f);
  return select(select(vec2(1.0f), up, large < 0x1p-40f), up.yx, large > 0x1p40f);
}

fn hypot_factor_f64(large: f64) -> vec2<f64> {
  let up = vec2<f64>(0x1p600, 0x1p-600);
  return select(select(vec2(1.0lf), up, large < 0x1p-400), up.yx, large > 0x1p400);
}
