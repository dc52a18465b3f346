//! `erf`, `erfc`, `gamma` and `ln_gamma`.

use wavelaunch::math::{self, erf, erfc};

use crate::check::*;

cases!("special":
    f32_known_values, f64_known_values[F64], f32_edges, f64_edges[F64],
    f32_against_f64, f64_identities[F64], f32_far_out, f64_far_out[F64], every_f16,
);

const NAMES: [&str; 4] = ["erf", "erfc", "gamma", "ln_gamma"];

/// Each `x`, which is also an `f32`, and the four functions of it, from mpmath with 60 digits.
#[rustfmt::skip]
const KNOWN: [[f64; 5]; 25] = [
    [-33.5, -1.0, 2.0, 6.227609042535818e-38, -85.66924105593168],
    [-20.25, -1.0, 2.0, -8.569032663885128e-19, -41.60096191534053],
    [-12.125, -1.0, 2.0, -1.2490351068152568e-8, -18.198309405265388],
    [-11.75, -1.0, 2.0, 1.739770137922101e-8, -17.866927744094987],
    [-3.625, -0.9999997048598075, 1.9999997048598075, 0.24527741850121, -1.405365388615543],
    [-2.625, -0.9997946242638588, 1.9997946242638587, -0.8891306420668862, -0.11751110030890485],
    [-2.46875, -0.9995193952912413, 1.9995193952912413, -0.98304043241061, -0.01710502803221675],
    [-1.5, -0.9661051464753108, 1.9661051464753108, 2.363271801207355, 0.860047015376481],
    [-0.5, -0.5204998778130465, 1.5204998778130465, -3.544907701811032, 1.2655121234846454],
    [-0.0009765625, -0.0011019324300718147, 1.0011019324300718, -1024.5781824062517, 6.932036277511308],
    [9.5367431640625e-7, 1.0761062308265404e-6, 0.9999989238937692, 1048575.4227852783, 13.8629430607239],
    [0.25, 0.27632639016823696, 0.7236736098317631, 3.625609908221908, 1.2880225246980774],
    [0.5, 0.5204998778130465, 0.4795001221869535, 1.772453850905516, 0.5723649429247001],
    [0.875, 0.7840750610598597, 0.21592493894014034, 1.089652357422897, 0.08585870722533433],
    [1.0625, 0.8670582694349528, 0.13294173056504724, 0.9675800675995249, -0.03295710029357782],
    [1.5, 0.9661051464753108, 0.033894853524689274, 0.886226925452758, -0.12078223763524522],
    [1.96875, 0.9946345516338942, 0.0053654483661057135, 0.9871877586486529, -0.01289502598016741],
    [2.5, 0.999593047982555, 0.0004069520174449589, 1.329340388179137, 0.2846828704729192],
    [3.75, 0.9999998862727434, 1.1372725656979665e-7, 4.422988410460251, 1.486815578593417],
    [5.875, 0.9999999999999999, 9.691555645277176e-17, 97.09155657349066, 4.57565441552762],
    [9.0, 1.0, 4.13703174651381e-37, 40320.0, 10.60460290274525],
    [11.875, 1.0, 2.7099244417264414e-63, 29433867.554344263, 17.197656526945586],
    [12.0, 1.0, 1.3562611692059042e-64, 39916800.0, 17.502307845873887],
    [26.5, 1.0, 2.2109076642637343e-307, 7.871264878348178e25, 59.62784609588433],
    [34.75, 1.0, 0.0, 1.2192712645724518e38, 87.69648688992883],
];

#[device]
fn all_four<T: Float>(x: T) -> [T; 4] {
    [
        erf(x),
        erfc(x),
        math::gamma(x),
        wavelaunch::math::ln_gamma(x),
    ]
}

fn on_device<T: Float>(device: &Device, x: &[T]) -> Result<Vec<[T; 4]>> {
    #[kernel]
    fn evaluate<T: Float>(item: Item<1>, x: &Array<T>, out: &mut Array<[T; 4]>) {
        out[item.index()] = all_four(x[item.index()]);
    }

    let mut out = Array::zeros(device, x.len())?;
    evaluate(&upload(device, x)?, &mut out).launch(..)?;
    out.to_vec()
}

/// How far `got` is from `want`, in units in the last place. A subnormal may be flushed to zero.
fn error<T: Float>(got: T, want: f64) -> f64 {
    let (got, rounded) = (got.cast::<f64>(), want.cast::<T>().cast::<f64>());
    let least = T::MIN_POSITIVE.cast::<f64>();
    if got == rounded || (got.is_nan() && want.is_nan()) || (got == 0.0 && want.abs() < least) {
        return 0.0;
    }
    let unit = want.abs().max(least).log2().floor().exp2() * T::EPSILON.cast::<f64>();
    (got - want).abs() / unit
}

/// Holds the device and the host to `limit`, for rows such as those of `KNOWN`.
fn assert_within<T: Float>(device: &Device, limit: f64, rows: &[[f64; 5]]) -> Result<()> {
    let x: Vec<T> = rows.iter().map(|row| row[0].cast()).collect();
    for ((&x, row), got) in x.iter().zip(rows).zip(on_device(device, &x)?) {
        for (place, got) in [("device", got), ("host", all_four(x))] {
            for ((name, got), &want) in NAMES.iter().zip(got).zip(&row[1..]) {
                let error = error(got, want);
                assert!(
                    error <= limit,
                    "{name}({x:?}) is {got:?} on the {place}, not {want:?}: off by {error}"
                );
            }
        }
    }
    Ok(())
}

/// The row for `x`, from the host's `f64`.
fn row(x: f64) -> [f64; 5] {
    let [a, b, c, d] = all_four(x);
    [x, a, b, c, d]
}

fn f32_known_values(device: &Device) -> Result<()> {
    assert_within::<f32>(device, 8.0, &KNOWN)
}

fn f64_known_values(device: &Device) -> Result<()> {
    assert_within::<f64>(device, 8.0, &KNOWN)
}

/// Poles, infinities, overflow, and results that are exact.
fn edges<T: Float>(device: &Device) -> Result<()> {
    let (infinity, nan, max) = (f64::INFINITY, f64::NAN, T::MAX.cast::<f64>());
    let rows = [
        [0.0, 0.0, 1.0, infinity, infinity],
        [-0.0, -0.0, 1.0, -infinity, infinity],
        [-7.0, -1.0, 2.0, nan, infinity],
        [-40.0, -1.0, 2.0, nan, infinity],
        [-max, -1.0, 2.0, nan, infinity],
        [-infinity, -1.0, 2.0, nan, infinity],
        [max, 1.0, 0.0, infinity, infinity],
        [infinity, 1.0, 0.0, infinity, infinity],
        [nan; 5],
    ];
    assert_within::<T>(device, 0.0, &rows)?;

    let whole: Vec<T> = (1..12).map(Number::cast).collect();
    let mut factorial = T::ONE;
    for (&n, [.., gamma, ln_gamma]) in whole.iter().zip(on_device(device, &whole)?) {
        assert_eq!(gamma, factorial, "gamma({n})");
        assert_eq!(ln_gamma == T::ZERO, factorial == T::ONE, "ln_gamma({n})");
        factorial *= n;
    }

    let [pole, odd, even] = on_device(device, &[-1.0, -200.5, -201.5].map(T::of))?[..] else {
        panic!("there are three rows");
    };
    assert!(pole[2].is_nan() && pole[3] == T::INFINITY);
    assert_eq!([odd[2], even[2]], [T::ZERO; 2]);
    // A wgpu driver may give a computed zero either sign.
    if device.info().backend != "wgpu" {
        assert!(odd[2].is_sign_negative() && even[2].is_sign_positive());
    }
    Ok(())
}

fn f32_edges(device: &Device) -> Result<()> {
    edges::<f32>(device)
}

fn f64_edges(device: &Device) -> Result<()> {
    edges::<f64>(device)
}

/// Numbers up to `size`, of either sign and with 24 bits. Half are below an eighth of it.
fn samples(size: f32) -> impl Iterator<Item = f64> {
    let draw = move |bits: u32| bits as i32 as f32 / 2f32.powi(31 + 3 * (bits as i32 & 1)) * size;
    noise(20_000).into_iter().map(draw).map(f64::from)
}

fn f32_against_f64(device: &Device) -> Result<()> {
    // Below -3, `ln_gamma` has roots where only its absolute error is small.
    let rows = samples(36.0).map(row);
    let rows: Vec<_> = rows
        .filter(|row| row[0] > -3.0 || row[4].abs() > 1.0)
        .collect();
    assert_within::<f32>(device, 8.0, &rows)
}

/// Each ties together formulas or polynomials that have nothing in common.
fn f64_identities(device: &Device) -> Result<()> {
    let x: Vec<f64> = samples(80.0).collect();
    let at = |f: fn(f64) -> f64| on_device(device, &Vec::from_iter(x.iter().map(|&x| f(x))));
    let (here, next, double) = (at(|x| x)?, at(|x| x + 0.5)?, at(|x| 2.0 * x)?);
    for (i, &x) in x.iter().enumerate() {
        let [erf, erfc, gamma, ln_gamma] = here[i];
        assert!((erf + erfc - 1.0).abs() <= 4.0 * f64::EPSILON, "erf({x})");
        if (2.0 * x).fract() != 0.0 {
            // Legendre's duplication formula.
            let doubled = gamma * next[i][2] * (2.0 * x - 1.0).exp2() / std::f64::consts::PI.sqrt();
            assert!(error(double[i][2], doubled) <= 24.0, "gamma({x})");
            let allowed = 8.0 * f64::EPSILON * ln_gamma.abs().max(1.0);
            assert!(
                (ln_gamma - gamma.abs().ln()).abs() <= allowed,
                "ln_gamma({x})"
            );
        }
    }
    Ok(())
}

/// Where `gamma(-x)` overflows though `gamma(x)` is a normal number, and other ends of the range.
fn f32_far_out(device: &Device) -> Result<()> {
    let x = [
        -36.000_004,
        -34.5,
        35.04,
        35.05,
        9.1,
        1e-30,
        -1e-30,
        1e30,
        -4_194_304.5f32,
    ];
    assert_within::<f32>(device, 8.0, &x.map(f64::from).map(row))
}

/// Likewise, from mpmath.
#[rustfmt::skip]
fn f64_far_out(device: &Device) -> Result<()> {
    assert_within::<f64>(device, 8.0, &[
        [-175.0000000000009, -1.0, 2.0, 9.778221578535958e-307, -704.6134659243462],
        [-170.5, -1.0, 2.0, -3.3127395215386074e-308, -707.9984331450788],
        [171.5, 1.0, 0.0, 9.4833675668248e307, 709.1431630309282],
        [171.75, 1.0, 0.0, f64::INFINITY, 710.4287619353111],
        [27.0, 1.0, 5.23705e-319, 4.0329146112660565e26, 61.261701761002],
        [1e-300, 1.1283791670955126e-300, 1.0, 9.999999999999999e299, 690.7755278982137],
        [1e300, 1.0, 0.0, f64::INFINITY, 6.897755278982137e302],
        [-10000000000.5, -1.0, 2.0, 0.0, -220258509322.20462],
    ])
}

/// Each is computed in `f32`, and rounded once.
fn every_f16(device: &Device) -> Result<()> {
    let rows: Vec<_> = (0..=u16::MAX)
        .map(|bits| row(f16::from_bits(bits).to_f64()))
        .collect();
    assert_within::<f16>(device, 0.6, &rows)
}
