// Conversions of f16, which is held as its bits. WGSL's own leave the rounding, and what becomes
// of subnormals and of overflow, to the device.

fn f32_of_f16(bits: u32) -> f32 {
  let size = bits & 0x7fffu;
  let normal = (size << 13u) + select(0x38000000u, 0x70000000u, size >= 0x7c00u);
  let subnormal = bitcast<u32>(f32(size) * 0x1p-24f);
  return bitcast<f32>(select(normal, subnormal, size < 0x400u) | ((bits & 0x8000u) << 16u));
}

// Rounds to the nearest, and ties to even.
fn f16_of_f32(x: f32) -> u32 {
  let size = magnitude(x);
  let normal = min((size - 0x38000000u + 0xfffu + ((size >> 13u) & 1u)) >> 13u, 0x7c00u);
  // The last place of a half is that of an f32 near 0.5, so the sum does the rounding.
  let subnormal = bitcast<u32>(bitcast<f32>(size) + 0.5) - 0x3f000000u;
  let number = select(normal, subnormal, size < 0x38800000u);
  return select(number, 0x7e00u, is_nan_f32(x)) | ((bitcast<u32>(x) >> 16u) & 0x8000u);
}

// A bf16 is the upper half of an f32.
fn f32_of_bf16(bits: u32) -> f32 {
  return bitcast<f32>(bits << 16u);
}

// Rounds to the nearest, and ties to even. A NaN is not rounded, which could make it infinite.
fn bf16_of_f32(x: f32) -> u32 {
  let bits = bitcast<u32>(x);
  let high = bits >> 16u;
  return select((bits + 0x7fffu + (high & 1u)) >> 16u, high | 0x40u, is_nan_f32(x));
}
