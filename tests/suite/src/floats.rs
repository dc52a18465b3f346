//! Every float type at its edges.

// One list of expressions serves all types, so some casts do nothing for some of them.
#![allow(clippy::unnecessary_cast)]

use crate::check::*;
use crate::table::table;

cases!("floats":
    f32_exact, f32_rounded, f32_functions, f32_far_out, f32_to_64_bits,
    f64_exact[F64], f64_rounded[F64], f64_functions[F64], f64_far_out[F64],
    f64_whole_results[F64, Backend("wgpu")], f64_casts[F64],
    f16_arithmetic, f16_derived, f16_conversions, f16_functions,
    subnormals[Subnormals],
    literals,
    nothing_cancels,
    signed_zeros,
);

#[rustfmt::skip]
const EDGES: [f64; 27] = [
    0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 0.499_999_97, 1.5, 2.5, -2.5, 0.1, 127.9, -128.9, 300.7,
    -300.7, 65_535.5, 8_388_609.0, 2_147_483_648.0, -2_147_483_904.0, 4_294_967_296.0,
    9.223_372_036_854_776e18, -1e19, 2e19, 1e-9, f64::INFINITY, f64::NEG_INFINITY, f64::NAN,
];

/// Inside, on and outside the edges of the functions' domains.
#[rustfmt::skip]
const MODERATE: [f64; 15] = [
    0.0, 1e-4, 0.3, -0.3, 0.9, 1.0, -1.0, 2.0, -2.0, 2.7, -3.0, 20.0,
    f64::INFINITY, f64::NEG_INFINITY, f64::NAN,
];

/// Whether two floats are equal, both NaN, or within `relative` or `absolute` of each other.
fn near<T: Into<f64>>(relative: f64, absolute: f64) -> impl Fn(T, T) -> bool {
    move |got, want| {
        let (got, want): (f64, f64) = (got.into(), want.into());
        let allowed = (relative * want.abs()).max(absolute);
        got == want
            || (got.is_nan() && want.is_nan())
            || (want.is_finite() && (got - want).abs() <= allowed)
    }
}

macro_rules! float {
    ($t:ident, $exact:ident, $rounded:ident, $functions:ident) => {
        /// What has one right answer.
        fn $exact(device: &Device) -> Result<()> {
            table!(device, &EDGES.map(|x| x as $t), near(0.0, 0.0), |a, b: $t| -> $t {
                a + b,
                a - b,
                a * b,
                -a,
                a % b,
                a.abs(),
                a.floor(),
                a.ceil(),
                a.trunc(),
                a.round(),
                a.round_ties_even(),
                a.fract(),
                a.signum(),
                a.rem_euclid(b),
                a.clamp(-400.0, 400.0).div_euclid(-4.0),
                a.min(b),
                a.max(b),
                a.clamp(-1.0, 2.0),
                if b.is_nan() { a } else { a.copysign(b) },
            });
            table!(device, &EDGES.map(|x| x as $t), |x, y| x == y, |a, b: $t| -> u32 {
                a == b,
                a != b,
                a < b,
                a <= b,
                a > b,
                a >= b,
                a.is_nan(),
                a.is_finite(),
                a.is_infinite(),
                !a.is_nan() && (-a).is_sign_negative(),
                !a.is_nan() && a.is_sign_positive(),
                a as u8,
                a as i8,
                a as u16,
                a as i16,
                a as u32,
                a as i32,
                (a as u8 as $t) as u32,
            });
            Ok(())
        }

        /// What a device may get wrong in the last few places.
        fn $rounded(device: &Device) -> Result<()> {
            let agree = near(4.0 * $t::EPSILON as f64, 0.0);
            table!(device, &EDGES.map(|x| x as $t), agree, |a, b: $t| -> $t {
                a / b,
                a.recip(),
                a.sqrt(),
                a.rsqrt() => 1.0 / a.sqrt(),
                a.abs().mul_add(b.abs(), 0.25),
                a.powi(2),
                a.to_degrees(),
                a.to_radians(),
            });
            Ok(())
        }

        fn $functions(device: &Device) -> Result<()> {
            let agree = near(16.0 * $t::EPSILON as f64, 0.0);
            table!(device, &MODERATE.map(|x| x as $t), agree, |a, b: $t| -> $t {
                a.cbrt(),
                a.exp(),
                a.exp2(),
                a.exp_m1(),
                a.ln(),
                a.ln_1p(),
                a.log2(),
                a.log10(),
                a.log(3.0),
                a.sin(),
                a.cos(),
                a.tan(),
                a.sin_cos().1,
                a.asin(),
                a.acos(),
                a.atan(),
                a.sinh(),
                a.cosh(),
                a.tanh(),
                a.asinh(),
                a.acosh(),
                a.atanh(),
                a.powf(b),
                a.powi(-3),
                a.powi(b as i32 % 6),
                a.atan2(b),
                a.hypot(b),
            });
            Ok(())
        }
    };
}

float!(f32, f32_exact, f32_rounded, f32_functions);
float!(f64, f64_exact, f64_rounded, f64_functions);

/// Where simple formulas lose their digits or overflow. The host computes in `f64`.
fn f32_far_out(device: &Device) -> Result<()> {
    let sizes = [
        1.0 - f32::EPSILON / 2.0,
        1.0 + f32::EPSILON,
        1e-20,
        355.0,
        1e22,
        f32::MAX,
    ];
    let values = [sizes, sizes.map(|size| -size)].concat();
    table!(device, &values, near(16.0 * f32::EPSILON as f64, 0.0), |a, b: f32| -> f32 {
        a.sin() => f64::from(a).sin(),
        a.cos() => f64::from(a).cos(),
        a.tan() => f64::from(a).tan(),
        a.ln() => f64::from(a).ln(),
        a.ln_1p() => f64::from(a).ln_1p(),
        a.exp_m1() => f64::from(a).exp_m1(),
        a.acos() => f64::from(a).acos(),
        a.asinh() => f64::from(a).asinh(),
        a.acosh() => f64::from(a).acosh(),
        a.atanh() => f64::from(a).atanh(),
    });
    Ok(())
}

/// Likewise, with subnormal operands and results. Zeros must have Rust's signs.
fn f64_far_out(device: &Device) -> Result<()> {
    let sizes = [
        0.0,
        5e-324,
        1e-310,
        f64::MIN_POSITIVE,
        1e-20,
        0.5,
        1.0 - f64::EPSILON / 2.0,
        1.0,
        1.0 + f64::EPSILON,
        3.0,
        // These two are very near multiples of π/2, and no `f64` is nearer than the second.
        45.553_093_477_052,
        6_381_956_970_095_103.0 * 2f64.powi(797),
        709.7,
        710.4,
        740.0,
        1073.0,
        9_007_199_254_740_991.0,
        1e22,
        f64::MAX,
        f64::INFINITY,
    ];
    let values = [&sizes[..], &sizes.map(|size| -size), &[f64::NAN]].concat();
    let is_near = near(16.0 * f64::EPSILON, 5e-324);
    let agree = |got: f64, want: f64| {
        is_near(got, want) && (want != 0.0 || got.is_sign_negative() == want.is_sign_negative())
    };
    table!(device, &values, agree, |a, b: f64| -> f64 {
        a.cbrt(),
        a.exp(),
        a.exp2(),
        a.exp_m1(),
        a.ln(),
        a.ln_1p(),
        a.log2(),
        a.log10(),
        a.sin(),
        a.cos(),
        a.tan(),
        a.asin(),
        a.acos(),
        a.atan(),
        a.sinh(),
        a.cosh(),
        a.tanh(),
        // The standard library's own are wrong out here.
        a.asinh() => Float::asinh(a),
        a.acosh() => Float::acosh(a),
        a.atanh() => Float::atanh(a),
        a.powf(b),
        a.atan2(b),
    });
    Ok(())
}

/// Wavelaunch's own functions give a result that is a whole number exactly.
fn f64_whole_results(device: &Device) -> Result<()> {
    let values: Vec<f64> = (1..=15).map(f64::from).collect();
    table!(device, &values, near(0.0, 0.0), |a, b: f64| -> f64 {
        a.powf(b.min(13.0)) => (a as u64).pow(b.min(13.0) as u32),
        (a * a * a).cbrt() => a,
        (a * b).exp2() => 2f64.powi((a * b) as i32),
        2f64.powi((a * b) as i32).log2() => a * b,
        10f64.powi(a as i32).log10() => a,
    });
    Ok(())
}

fn f32_to_64_bits(device: &Device) -> Result<()> {
    table!(device, &EDGES.map(|x| x as f32), |x, y| x == y, |a, b: f32| -> u64 {
        a as u64,
        a as i64,
        a as usize,
        a as isize,
    });
    Ok(())
}

fn f64_casts(device: &Device) -> Result<()> {
    table!(device, &EDGES, |x, y| x == y, |a, b: f64| -> u64 {
        a as u64,
        a as i64,
        a as usize,
        a.to_bits(),
        f64::from_bits(a.to_bits() ^ (1 << 63)) as i64,
        (a as f32 as f64).max(-1e300).to_bits(),
        (a as u64 as f64).to_bits(),
        (a as i64 as f64).to_bits(),
        (a as u32 as f64).to_bits(),
        (a as i8 as f64).to_bits(),
    });
    Ok(())
}

/// Each operation rounds to `f16`, as it does on the host.
fn f16_arithmetic(device: &Device) -> Result<()> {
    let mut values = Vec::from(EDGES.map(f16::from_f64));
    values.extend([f16::MAX, f16::MIN_POSITIVE, f16::from_f32(2048.0)]);
    table!(device, &values, near(0.0, 0.0), |a, b: f16| -> f32 {
        (a + b).to_f32(),
        (a - b).to_f32(),
        (a * b).to_f32(),
        (a / f16::from_f32(4.0)).to_f32(),
        (-a).to_f32(),
        (a + b - a).to_f32(),
        (a * b + f16::ONE).to_f32(),
        (a < b) as u8,
        (a >= b) as u8,
        (a == b) as u8,
        a.is_nan() as u8,
    });
    Ok(())
}

/// Each is computed in `f32`, and rounded once.
fn f16_derived(device: &Device) -> Result<()> {
    let once = |wide: f32| f16::from_f32(wide).to_f32();
    table!(device, &EDGES.map(f16::from_f64), near(0.0, 0.0), |a, b: f16| -> f32 {
        a.signum().to_f32() => a.to_f32().signum(),
        a.fract().to_f32() => a.to_f32().fract(),
        a.rem_euclid(b).to_f32() => once(a.to_f32().rem_euclid(b.to_f32())),
        a.div_euclid(f16::from_f32(-4.0)).to_f32() => once(a.to_f32().div_euclid(-4.0)),
        a.clamp(f16::NEG_ONE, f16::PI).to_f32(),
        a.to_degrees().to_f32() => once(a.to_f32().to_degrees()),
    });
    Ok(())
}

fn signed_zeros(device: &Device) -> Result<()> {
    // A wgpu driver may give a computed zero either sign.
    let is_lax = device.info().backend == "wgpu";
    let agree = |x: u32, y: u32| x == y || (is_lax && (x | y) << 1 == 0);
    table!(device, &[0.0, -0.0, 2.0, -2.0], agree, |a, b: f32| -> u32 {
        a.signum().to_bits(),
        a.recip().to_bits(),
        a.clamp(0.0, 1.0).to_bits(),
        a.clamp(-1.0, -0.0).to_bits(),
        a.div_euclid(2.0).to_bits(),
        a.rem_euclid(2.0).to_bits(),
        a.fract().to_bits(),
        a.to_radians().to_bits(),
    });
    Ok(())
}

/// Every `f16` there is, and the `f32`s on and beside each tie between two of them.
fn f16_conversions(device: &Device) -> Result<()> {
    #[kernel]
    fn convert(item: Item<1>, x: &Array<f16>, wide: &mut Array<f32>, back: &mut Array<f16, 2>) {
        let [i] = item.index();
        let value = x[i].to_f32();
        wide[i] = value;
        for k in 0..3 {
            back[[i, k]] = f16::from_f32(f32::from_bits(value.to_bits() + 0xfff + k as u32));
        }
    }

    let all: Vec<f16> = (0..=u16::MAX).map(f16::from_bits).collect();
    let mut wide = Array::zeros(device, all.len())?;
    let mut back = Array::zeros(device, [all.len(), 3])?;
    convert(&upload(device, &all)?, &mut wide, &mut back).launch(..)?;
    let (wide, back) = (wide.to_vec()?, back.to_vec()?);
    for (i, x) in all.into_iter().enumerate() {
        if x.is_nan() {
            assert!(wide[i].is_nan(), "{:#x}", x.to_bits());
            continue;
        }
        assert_eq!(wide[i].to_bits(), x.to_f32().to_bits(), "{x}");
        for k in 0..3 {
            let near = f32::from_bits(x.to_f32().to_bits() + 0xfff + k as u32);
            let (got, want) = (back[3 * i + k], f16::from_f32(near));
            let same = got.to_bits() == want.to_bits() || (got.is_nan() && want.is_nan());
            assert!(same, "{near:e} became {got}, not {want}");
        }
    }
    Ok(())
}

fn f16_functions(device: &Device) -> Result<()> {
    #[device]
    fn bell<T: Float>(x: T, width: T) -> T {
        (-(x * x) / width.abs().max(T::of(0.25))).exp().sqrt()
    }

    let values = [0.0, 0.3, -0.9, 1.0, 1.25].map(f16::from_f32);
    table!(device, &values, near(4e-3, 0.0), |a, b: f16| -> f32 {
        bell(a, b).cast::<f32>() => (-0.5 * a.to_f32().powi(2) / b.to_f32().abs().max(0.25)).exp(),
        (a.cast::<i32>() * 1000).cast::<f16>().to_f32() => a.to_f32().trunc() * 1000.0,
    });
    Ok(())
}

fn subnormals(device: &Device) -> Result<()> {
    let values = [1e-45, -3e-42, f32::MIN_POSITIVE, 0.5, 0.0, 1e30];
    table!(device, &values, near(0.0, 0.0), |a, b: f32| -> f32 {
        a + b,
        a * b,
        (a > b) as u8,
        a.ceil(),
    });
    Ok(())
}

/// Each must reach the device with all its bits.
fn literals(device: &Device) -> Result<()> {
    table!(device, &[1.0, -3.0], near(0.0, 0.0), |a, b: f32| -> f32 {
        a * 0.1,
        a * 16_777_215.0,
        a * 1.000_000_1,
        a * 1e-30,
        a - -2.0,
        a * std::f32::consts::PI,
        a * f32::EPSILON,
        a.min(f32::MIN),
        a.max(f32::MAX),
        a.max(f32::INFINITY),
        a.min(f32::NEG_INFINITY),
        a + f32::NAN,
        a.copysign(-0.0),
        f32::from_bits(a.to_bits() + 1),
        300.7f32 as u8 as f32,
        a * 4.3e9f32.round_ties_even(),
        a * 1e30f32.floor(),
        a + f32::NAN.ceil(),
    });
    Ok(())
}

/// Each of these is a number in algebra, but a NaN for an infinity or a NaN.
#[allow(clippy::eq_op, clippy::neg_multiply)]
fn nothing_cancels(device: &Device) -> Result<()> {
    #[kernel]
    fn cancel(item: Item<1>, x: &mut Array<f32>, out: &mut Array<[f32; 7]>) {
        let [i] = item.index();
        let mut horner = 0.0;
        for _ in 0..2 {
            horner = horner * x[i] + 1.0;
        }
        let sum = x[i] + 1.0;
        out[i] = [
            x[i] - x[i],
            -x[i] + x[i],
            x[i] / x[i],
            x[i] * -1.0 + x[i],
            x[i] * -0.0,
            sum - sum,
            horner,
        ];
    }

    let mut x = upload(device, &[3.0, f32::INFINITY, f32::NAN])?;
    let mut out = Array::zeros(device, 3)?;
    cancel(&mut x, &mut out).launch(3)?;
    let out = out.to_vec()?;
    assert_eq!(out[0], [0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 4.0]);
    assert!(
        out[1..].as_flattened().iter().all(|value| value.is_nan()),
        "{out:?}"
    );
    Ok(())
}
