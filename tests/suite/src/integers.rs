//! Every integer type at its edges.

// One list of expressions serves all types, so some casts do nothing for some of them.
#![allow(clippy::unnecessary_cast)]

use crate::check::*;
use crate::table::table;

cases!("integers":
    of_u8[Unchecked], of_u16[Unchecked], of_u32[Unchecked], of_u64[Unchecked], of_usize[Unchecked],
    of_i8[Unchecked], of_i16[Unchecked], of_i32[Unchecked], of_i64[Unchecked], of_isize[Unchecked],
    widening,
    roots_beside_squares,
    bad_roots_and_logarithms_fault,
    signed_steps,
    booleans,
    constants,
    assignments[Unchecked],
    arguments[F64],
    saturation_keeps_high_words,
    counters_widen_from_the_least_value,
);

/// Cut down to each type, these hold its least and greatest values and their neighbours.
#[rustfmt::skip]
const EDGES: [i64; 30] = [
    0, 1, 2, 3, 7, 8, 31, 32, 33, 64, 100, 127, 128, 255, -1, -2, -7, -128,
    0x7fff, 0x8000, 0x0100_0001, 0x7fff_ffff, 0x8000_0000, 0xffff_ffff, 0x1_0000_0000,
    0x1234_5678_9abc_def1, 0x4000_0040_0000_0001, i64::MAX, i64::MIN, i64::MIN + 1,
];

/// Results are widened to `$out`, which shows a narrow value that was not wrapped.
macro_rules! integer {
    ($name:ident, $t:ident, $out:ty, |$a:ident, $b:ident| { $($more:tt)* }) => {
        fn $name(device: &Device) -> Result<()> {
            let values = EDGES.map(|n| n as $t);
            table!(device, &values, |x, y| x == y, |$a, $b: $t| -> $out {
                $a + $b => $a.wrapping_add($b),
                $a - $b => $a.wrapping_sub($b),
                $a * $b => $a.wrapping_mul($b),
                ($a + $b) / 3 => $a.wrapping_add($b) / 3,
                $a * $b < $a => $a.wrapping_mul($b) < $a,
                if $b == 0 || ($a == $t::MIN && $b == !0) { 1 } else { $a / $b },
                if $b == 0 || ($a == $t::MIN && $b == !0) { 1 } else { $a % $b },
                $a / 8,
                $a % 8,
                $a & $b,
                $a | $b,
                $a ^ !$b,
                $a << $b => $a.wrapping_shl($b as u32),
                $a >> $b => $a.wrapping_shr($b as u32),
                $a >> 3u8,
                $a < $b,
                $a <= $b,
                $a > $b,
                $a >= $b,
                $a != $b,
                $a as u8,
                $a as i8,
                $a as u16,
                $a as i16,
                $a as u32,
                $a as i32,
                ($a as f32).to_bits(),
            });
            table!(device, &values, |x, y| x == y, |$a, $b: $t| -> $out {
                $a.min($b),
                $a.max($b),
                $a.clamp(3, 100),
                $a.abs_diff($b),
                $a.pow($b as u32 % 9) => $a.wrapping_pow($b as u32 % 9),
                $a.wrapping_add($b),
                $a.wrapping_sub($b),
                $a.wrapping_mul($b),
                $a.wrapping_neg(),
                $a.saturating_add($b),
                $a.saturating_sub($b),
                $a.saturating_mul($b),
                $a.checked_add($b).unwrap_or(42),
                $a.checked_sub($b).unwrap_or(42),
                $a.checked_mul($b).unwrap_or(42),
                $a.checked_div($b).unwrap_or(42),
                $a.checked_rem($b).unwrap_or(42),
                if $a.checked_div($b).is_some() { $a.div_euclid($b) } else { $a.div_euclid(7) },
                if $a.checked_div($b).is_some() { $a.rem_euclid($b) } else { $a.rem_euclid(7) },
                $a.count_ones(),
                $a.count_zeros(),
                $a.leading_zeros(),
                $a.trailing_zeros(),
                $a.rotate_left($b as u32),
                $a.rotate_right($b as u32),
                $a.reverse_bits(),
                $a.swap_bytes(),
                $a.max(1).ilog2(),
            });
            table!(device, &values, |x, y| x == y, |$a, $b: $t| -> $out {
                $a.midpoint($b),
                $a.max(0).isqrt(),
                $a.max(1).ilog10(),
                $a.max(1).ilog($b.max(2)),
                $a.checked_ilog($b).unwrap_or(99),
                $a.checked_ilog2().unwrap_or(99),
                $a.checked_ilog10().unwrap_or(99),
                $a.checked_pow($b as u32).unwrap_or(42),
                $a.saturating_pow($b as u32),
                $a.overflowing_pow($b as u32).0,
                $a.checked_neg().unwrap_or(42),
                $a.overflowing_neg().1,
                $a.checked_shl($b as u32).unwrap_or(42),
                $a.checked_shr($b as u32).unwrap_or(42),
                $a.unbounded_shl($b as u32),
                $a.unbounded_shr($b as u32),
                $a.checked_div_euclid($b).unwrap_or(42),
                $a.checked_rem_euclid($b).unwrap_or(42),
                $a.leading_ones(),
                $a.trailing_ones(),
                $a.cmp(&$b) as i8,
                $a.partial_cmp(&$b).unwrap() as i8,
                $($more)*
            });
            // A divisor of 0 would fault, so 7 takes its place.
            table!(device, &values, |x, y| x == y, |$a, $b: $t| -> $out {
                $a.wrapping_div(if $b == 0 { 7 } else { $b }),
                $a.wrapping_rem(if $b == 0 { 7 } else { $b }),
                $a.wrapping_div_euclid(if $b == 0 { 7 } else { $b }),
                $a.wrapping_rem_euclid(if $b == 0 { 7 } else { $b }),
                $a.saturating_div(if $b == 0 { 7 } else { $b }),
                $a.overflowing_div($b | 1).1,
                $a.overflowing_rem($b | 1).1,
                $a.overflowing_div_euclid($b | 1).1,
                $a.overflowing_rem_euclid($b | 1).1,
                $a.overflowing_shl($b as u32).0,
                $a.overflowing_shl($b as u32).1,
                $a.overflowing_shr($b as u32).0,
                $a.overflowing_shr($b as u32).1,
            });
            Ok(())
        }
    };
}

macro_rules! unsigned {
    ($name:ident, $t:ident, $out:ty) => {
        integer!($name, $t, $out, |a, b| {
            a.div_ceil(b.max(1)),
            (a / 2).next_multiple_of((b / 2).max(1)),
            a.checked_next_multiple_of(b).unwrap_or(42),
            a.checked_signed_diff(b).unwrap_or(42),
            a.is_multiple_of(b),
            a.is_power_of_two(),
            (a / 2).next_power_of_two(),
            a.checked_next_power_of_two().unwrap_or(42),
            a.cast_signed(),
            a.wrapping_add_signed(b.cast_signed()),
            a.saturating_add_signed(b.cast_signed()),
            a.checked_add_signed(b.cast_signed()).unwrap_or(42),
            a.wrapping_sub_signed(b.cast_signed()),
            a.saturating_sub_signed(b.cast_signed()),
            a.checked_sub_signed(b.cast_signed()).unwrap_or(42),
            a.wrapping_add_signed(-1).wrapping_sub_signed(-3),
        });
    };
}

macro_rules! signed {
    ($name:ident, $t:ident, $out:ty) => {
        integer!($name, $t, $out, |a, b| {
            -a => a.wrapping_neg(),
            a.abs() => a.wrapping_abs(),
            a.unsigned_abs(),
            a.signum(),
            a.is_positive(),
            a.is_negative(),
            a.div_euclid(-7),
            a.rem_euclid(-7),
            a.checked_abs().unwrap_or(42),
            a.overflowing_abs().1,
            a.saturating_abs(),
            a.saturating_neg(),
            a.checked_isqrt().unwrap_or(42),
            a.cast_unsigned(),
            a.wrapping_add_unsigned(b.cast_unsigned()),
            a.saturating_add_unsigned(b.cast_unsigned()),
            a.checked_add_unsigned(b.cast_unsigned()).unwrap_or(42),
            a.wrapping_sub_unsigned(b.cast_unsigned()),
            a.saturating_sub_unsigned(b.cast_unsigned()),
            a.checked_sub_unsigned(b.cast_unsigned()).unwrap_or(42),
        });
    };
}

unsigned!(of_u8, u8, u32);
unsigned!(of_u16, u16, u32);
unsigned!(of_u32, u32, u32);
unsigned!(of_u64, u64, u64);
unsigned!(of_usize, usize, u64);
signed!(of_i8, i8, i32);
signed!(of_i16, i16, i32);
signed!(of_i32, i32, i32);
signed!(of_i64, i64, i64);
signed!(of_isize, isize, i64);

fn widening(device: &Device) -> Result<()> {
    table!(device, &EDGES.map(|n| n as i32), |x, y| x == y, |a, b: i32| -> i64 {
        a as i8 as u64,
        a as u8 as i64,
        a as i16 as usize,
        a as u16 as isize,
        a as u64 >> 1,
        a as u32 as i64,
        a as i64 * b as i64,
        (a as u32 as u64 * b as u32 as u64) >> 32,
        a as u32 as usize * b as u32 as usize % 1_000_003,
        a as i8 as u32 % (b as u32 | 1),
        a as i16 as u32 % (b as u32 | 1),
        a as i16 as u32 / (b as i8 as u32 | 1),
        a as u16 as i32 / (b as i8 as i32 | 1),
        a as i8 as u32 as f32,
        a as i16 as u32 as f32,
    });
    Ok(())
}

fn roots_beside_squares(device: &Device) -> Result<()> {
    #[kernel]
    fn roots(item: Item<1>, x: &Array<u64>, out: &mut Array<(u64, u32)>) {
        let [i] = item.index();
        out[i] = (x[i].isqrt(), (x[i] as u32).isqrt());
    }

    let random = (0..).zip(noise(3000)).map(|(k, n)| n >> (k % 32));
    let squares = random.chain([u32::MAX]).map(|n| u64::from(n).pow(2));
    let values = Vec::from_iter(squares.flat_map(|n| [n.wrapping_sub(1), n, n + 1]));
    let mut out = Array::zeros(device, values.len())?;
    roots(&upload(device, &values)?, &mut out).launch(..)?;
    let want = values.iter().map(|n| (n.isqrt(), (*n as u32).isqrt()));
    assert_same(&out.to_vec()?, want);
    Ok(())
}

fn bad_roots_and_logarithms_fault(device: &Device) -> Result<()> {
    #[kernel]
    fn apply(_item: Item<1>, a: i32, b: i32, base: i32, out: &mut Array<u32>) {
        out[0] = a.isqrt() as u32; // root
        out[1] = b.ilog(base); // logarithm
    }

    let mut out = Array::zeros(device, 2)?;
    for ([a, b, base], mark, cause) in [
        ([-1, 1, 2], "root", "negative"),
        ([0, 0, 2], "logarithm", "not positive"),
        ([0, 5, 1], "logarithm", "base"),
    ] {
        apply(a, b, base, &mut out).launch(1)?;
        let line = marked!("integers.rs", mark);
        assert_error(device.sync(), ErrorKind::Fault, &[&line, cause]);
    }
    Ok(())
}

fn signed_steps(device: &Device) -> Result<()> {
    #[kernel]
    fn around(item: Item<1>, x: &Array<u32>, y: &mut Array<u32>) {
        let [i] = item.index();
        y[i] = x[i.wrapping_add_signed(-1)];
        for step in -2..=2 {
            y[i] += x[i.wrapping_add_signed(step)];
        }
        if let Some(j) = i.checked_add_signed(-5) {
            y[i] += x[j];
        }
    }

    let (x, mut y) = (upload(device, &counting(9))?, Array::zeros(device, 9)?);
    around(&x, &mut y).launch(2..7)?;
    assert_eq!(y.to_vec()?, [0, 0, 11, 17, 23, 29, 36, 0, 0]);
    around(&x, &mut y).launch(1..7)?;
    assert_error(device.sync(), ErrorKind::Fault, &["`x`"]);
    Ok(())
}

fn booleans(device: &Device) -> Result<()> {
    table!(device, &[false, true], |x, y| x == y, |a, b: bool| -> u8 {
        !a,
        a & b,
        a | b,
        a ^ b,
        a && b,
        a || b,
        a == b,
        a != b,
        a as i32 - b as i32,
    });
    Ok(())
}

/// What is folded before the device sees it, and literals that other languages spell with care.
#[allow(clippy::cast_nan_to_int)]
fn constants(device: &Device) -> Result<()> {
    table!(device, &[0, -5], |x, y| x == y, |a, b: i32| -> i32 {
        i32::MIN,
        a.max(-2_147_483_648),
        a - -3,
        u32::MAX / 2,
        0xffff_fff0_u32 >> 4,
        -7 / 2,
        -7 % 2,
        -128i8 >> 1,
        200u8 as i8,
        b'a',
        u16::BITS,
        i32::MAX.wrapping_add(1),
        300.7f32 as u8,
        f32::NAN as i32,
        -1.0f32 as u32,
        1e20f32 as i32,
    });
    Ok(())
}

fn assignments(device: &Device) -> Result<()> {
    #[kernel]
    fn assign(item: Item<1>, x: &mut Array<u8>) {
        let [i] = item.index();
        let mut local = x[i];
        local += 200;
        local *= 3;
        local -= 77;
        local <<= 1;
        local ^= 0x5a;
        x[i] += 100;
        x[i] /= 3;
        x[i] |= 0x41;
        x[i] %= 100;
        x[i] &= 0xfd;
        x[i] >>= 1;
        x[i] -= local;
    }

    let mut x = upload(device, &Vec::from_iter(0..=255u8))?;
    assign(&mut x).launch(..)?;
    let want = (0..=255u8).map(|n| {
        let local = (n.wrapping_add(200).wrapping_mul(3).wrapping_sub(77) << 1) ^ 0x5a;
        (((((n.wrapping_add(100) / 3) | 0x41) % 100) & 0xfd) >> 1).wrapping_sub(local)
    });
    assert_same(&x.to_vec()?, want);
    Ok(())
}

/// Sizes alternate, so that each argument needs padding before it.
fn arguments(device: &Device) -> Result<()> {
    #[kernel]
    #[allow(clippy::too_many_arguments)]
    fn pass(
        _item: Item<1>,
        a: i8,
        b: u64,
        c: bool,
        d: f64,
        e: i16,
        out: &mut Array<i64>,
        f: f32,
        g: u8,
        h: isize,
        i: f16,
        j: u16,
    ) {
        let all = [
            a as i64,
            b as i64,
            c as i64,
            d as i64,
            e as i64,
            f as i64,
            g as i64,
            h as i64,
            i.to_f32() as i64,
            j as i64,
        ];
        for k in 0..10 {
            out[k] = all[k];
        }
    }

    let mut out = Array::zeros(device, 10)?;
    let (big, nine) = (1 << 40, f16::from_f32(-9.0));
    pass(-1, big, true, 4e15, -5, &mut out, 6.0, 255, -8, nine, 65535).launch(1)?;
    let want = [-1, 1 << 40, 1, 4e15 as i64, -5, 6, 255, -8, -9, 65535];
    assert_eq!(out.to_vec()?, want);
    Ok(())
}

/// NVIDIA's Vulkan compiler has garbled the high words of such results, in longer kernels.
fn saturation_keeps_high_words(device: &Device) -> Result<()> {
    #[device]
    fn saturated(i: u64, small: u8, x: u64) -> [u64; 4] {
        let (narrow, step) = (i ^ small as u64, if x as u8 == 255 { 0 } else { 77 });
        let mut results = [0; 4];
        if x.count_ones() != 2 {
            results[0] = 5 + narrow.checked_sub(step).unwrap_or(!3) * 5;
            results[1] = (!x.wrapping_mul(i)).saturating_add(x);
            results[2] = narrow.saturating_sub(6) ^ x.saturating_sub(narrow);
            results[3] = (x as i64).saturating_add(5) as u64;
        }
        results
    }
    #[kernel]
    fn saturate(item: Item<1>, small: u8, x: &Array<u64>, out: &mut Array<[u64; 4]>) {
        let [i] = item.index();
        out[i] = saturated(i as u64, small, x[i]);
    }

    let values = EDGES.map(|edge| edge as u64);
    let mut out = Array::zeros(device, values.len())?;
    saturate(
        125,
        &Array::from_slice(device, values.len(), &values)?,
        &mut out,
    )
    .launch(..)?;
    let wanted = (0..).zip(values).map(|(i, x)| saturated(i, 125, x));
    assert_eq!(out.to_vec()?, Vec::from_iter(wanted));
    Ok(())
}

/// NVIDIA's compiler has made such a hash from `start - 1`, which wraps.
fn counters_widen_from_the_least_value(device: &Device) -> Result<()> {
    macro_rules! check {
        ($($t:ty),*) => {$({
            #[device]
            fn hash(start: $t, end: $t) -> u64 {
                let mut sum = 0u64;
                for k in start..end.min(start.saturating_add(7)) {
                    sum = sum.wrapping_mul(31).wrapping_add(k as u64);
                }
                sum.wrapping_mul(31)
            }
            let values = [<$t>::MIN, <$t>::MIN + 1, <$t>::MIN + 6, 3, <$t>::MAX - 2, <$t>::MAX];
            table!(device, &values, |x, y| x == y, |a, b: $t| -> u64 { hash(a, b), });
        })*};
    }
    check!(i8, i16, i32, u16, u32);
    Ok(())
}
