//! Complex numbers, against num-complex itself.

use std::f32::consts::TAU;

use num_complex::{Complex, Complex32};

use crate::check::*;
use crate::twins::{Slack, reals, twins};

cases!("complex":
    f32_arithmetic, f32_functions, f32_special_cases,
    f64_arithmetic[F64], f64_functions[F64, Optional], f64_special_cases[F64, Optional],
    integers,
    inverse_functions_keep_their_digits,
    a_fault_names_the_callers_line,
    fourier_transform,
    generic_kernels,
    parts_of_elements,
    atomic_sums,
);

const INFINITY: f64 = f64::INFINITY;

/// On the axes, the branch cuts and the poles.
#[rustfmt::skip]
const AXES: [(f64, f64); 14] = [
    (0.0, 0.0), (-0.0, 0.0), (1.0, 0.0), (-1.0, 0.0), (0.0, 1.0), (0.0, -1.0), (2.5, 0.0),
    (-2.5, 0.0), (-2.5, -0.0), (2.5, -0.0), (0.0, 0.3), (-0.0, -0.3), (0.0, 3.0), (0.5, 0.0),
];

#[rustfmt::skip]
const NOT_FINITE: [(f64, f64); 11] = [
    (INFINITY, 0.0), (-INFINITY, 0.0), (INFINITY, 1.0), (-INFINITY, 1.0), (1.0, -INFINITY),
    (INFINITY, INFINITY), (-INFINITY, INFINITY), (INFINITY, f64::NAN), (-INFINITY, f64::NAN),
    (f64::NAN, 0.0), (f64::NAN, 1.0),
];

/// Twelve ordinary numbers, and then `more`.
fn numbers<T: Float>(more: &[&[(f64, f64)]]) -> Vec<Complex<T>> {
    let reals = reals(24);
    let ordinary = reals.chunks(2).map(|pair| (pair[0] / 2.0, pair[1] / 2.0));
    let all = ordinary.chain(more.concat());
    all.map(|(re, im)| Complex::new(T::of(re), T::of(im)))
        .collect()
}

macro_rules! float {
    ($t:ident, $arithmetic:ident, $functions:ident, $special_cases:ident) => {
        fn $arithmetic(device: &Device) -> Result<()> {
            type C = Complex<$t>;
            twins!(device, &numbers(&[&AXES, &NOT_FINITE]), Slack::Exact, |a, b: C| {
                C: [
                    a + b, a - b, a * b, -a, a + b.re, a - b.re, a * b.re,
                    b.re + a, b.re - a, b.re * a, 2.0 * a * 0.3, a.conj(), a.scale(b.im),
                    a.powu(0), a.powu(1), a.powu(6), a.powi(11), a.powu(b.re.abs().min(2.0) as u32 * 5),
                    C::new(a.im, b.re), C::i() * a, C::I + C::ONE + C::ZERO,
                    C::from(a.re), a.im.into(), C::default(), Complex { re: a.im, ..b },
                    { let mut c = a; c += b; c *= b; c -= a; c },
                    { let mut c = a; c += b.re; c *= b.im; c -= a.re; c },
                ],
                $t: [a.norm_sqr(), a.l1_norm(), { let Complex { re, im } = a; re - im }],
                bool: [a == b, a != b, a.is_nan(), a.is_infinite(), a.is_finite(), a.is_normal()],
            });
            twins!(device, &numbers(&[&AXES, &NOT_FINITE]), Slack::Rounded, |a, b: C| {
                C: [
                    a / b, a / b.re, b.re / a, a.inv(), a.unscale(b.im), a.powi(-3),
                    { let mut c = a; c /= b; c /= b.re; c },
                ],
            });
            // Scaled, so that no quotient is near a whole number.
            twins!(device, &numbers(&[]), Slack::Rounded, |a, b: C| {
                C: [a * 3.3 % b, a % b.re, a.re % b, { let mut c = a * 3.3; c %= b; c %= 0.3; c }],
            });
            Ok(())
        }

        fn $functions(device: &Device) -> Result<()> {
            type C = Complex<$t>;
            twins!(device, &numbers(&[]), Slack::Units(16.0), |a, b: C| {
                C: [
                    C::cis(a.re), C::from_polar(a.re, b.im), a.finv(), a.fdiv(b), a.exp(), a.exp2(),
                    a.expf(2.5), a.ln(), a.log(3.0), a.log2(), a.log10(), a.sqrt(), a.cbrt(),
                    a.powf(b.re), a.powc(b), a.sin(), a.cos(), a.tan(),
                    a.sinh(), a.cosh(), a.tanh(), a.acosh(),
                ],
                $t: [a.norm(), a.arg(), a.to_polar().0, a.to_polar().1],
            });
            Ok(())
        }

        fn $special_cases(device: &Device) -> Result<()> {
            type C = Complex<$t>;
            let values = numbers(&[&AXES, &NOT_FINITE]);
            twins!(device, &values[12..], Slack::Units(16.0), |a, b: C| {
                C: [a.exp(), a.ln(), a.sqrt(), a.cbrt(), a.powf(0.0), a.powc(C::ZERO), a.sin(), a.cosh()],
            });
            // The side of a cut follows the sign of a computed zero, which wgpu does not keep.
            if device.info().backend != "wgpu" {
                twins!(device, &values[12..], Slack::Units(16.0), |a, b: C| {
                    C: [a.acosh()],
                });
            }
            let values = numbers(&[&AXES, &[(0.0, -3.0), (-0.0, 3.0), (0.9, 0.1)]]);
            twins!(device, &values, Slack::OwnFormula(32.0), |a, b: C| {
                C: [a.asin(), a.acos(), a.atan(), a.asinh(), a.atanh()],
            });
            Ok(())
        }
    };
}

float!(f32, f32_arithmetic, f32_functions, f32_special_cases);
float!(f64, f64_arithmetic, f64_functions, f64_special_cases);

/// num-complex loses as many units in `f64`, which leaves it far more digits than an `f32` has.
fn inverse_functions_keep_their_digits(device: &Device) -> Result<()> {
    let values: Vec<Complex32> = numbers(&[]);
    let values: Vec<_> = values.iter().flat_map(|z| [z * 1e-4, z * 300.0]).collect();
    let (z, mut out) = (
        upload(device, &values)?,
        Array::zeros(device, values.len())?,
    );
    each!(|[i]| out[i] = [
        z[i].asin(),
        z[i].acos(),
        z[i].atan(),
        z[i].asinh(),
        z[i].atanh()
    ])
    .launch(..)?;
    let wide = |z: Complex32| Complex::<f64>::new(z.re.into(), z.im.into());
    for (z, got) in values.into_iter().map(wide).zip(out.to_vec()?) {
        for (got, want) in got
            .into_iter()
            .zip([z.asin(), z.acos(), z.atan(), z.asinh(), z.atanh()])
        {
            let units = (wide(got) - want).norm() / want.norm() / f64::from(f32::EPSILON);
            assert!(units < 8.0, "at {z}, {got} is not {want}");
        }
    }
    let mut huge = upload(device, &[Complex32::new(3e38, 0.0)])?;
    each!(|[i]| huge[i] = huge[i].atan()).launch(1)?;
    assert!((huge.to_vec()?[0].re - TAU / 4.0).abs() < 1e-6);
    Ok(())
}

fn integers(device: &Device) -> Result<()> {
    type C = Complex<i32>;
    let values = [(3, 4), (-7, 2), (1, -1), (40, -13), (-2, -5)].map(|(re, im)| C::new(re, im));
    twins!(device, &values, Slack::Exact, |a, b: C| {
        C: [a + b, a - b, a * b, a / b, a % b, -a, a * 3, a / b.re, a.conj(), a.powi(3), a.inv()],
        i32: [a.norm_sqr(), a.l1_norm()],
    });
    Ok(())
}

fn a_fault_names_the_callers_line(device: &Device) -> Result<()> {
    #[kernel]
    fn divide(item: Item<1>, by: Complex<i32>, z: &mut Array<Complex<i32>>) {
        z[item.index()] /= by; // by zero
    }

    let mut z = Array::zeros(device, 1)?;
    divide(Complex::new(0, 0), &mut z).launch(..)?;
    let line = marked!("complex.rs", "by zero");
    assert_error(device.sync(), ErrorKind::Fault, &["zero", &line]);
    Ok(())
}

/// A wave of one frequency has one line in its spectrum.
fn fourier_transform(device: &Device) -> Result<()> {
    #[kernel]
    fn transform(item: Item<1>, x: &Array<Complex32>, out: &mut Array<Complex32>) {
        let ([k], n) = (item.index(), x.len());
        let mut total = Complex32::ZERO;
        for j in 0..n {
            total += x[j] * Complex32::cis(-TAU * ((j * k) % n) as f32 / n as f32);
        }
        out[k] = total / n as f32;
    }

    let height = Complex32::new(0.6, -0.8);
    let wave =
        Vec::from_iter((0..30).map(|j| height * Complex32::cis(TAU * (7 * j) as f32 / 30.0)));
    let mut out = Array::zeros(device, 30)?;
    transform(&upload(device, &wave)?, &mut out).launch(..)?;
    for (k, got) in out.to_vec()?.into_iter().enumerate() {
        let want = height * f32::from(k == 7);
        assert!((got - want).norm() < 1e-5, "line {k} is {got}");
    }
    Ok(())
}

fn generic_kernels(device: &Device) -> Result<()> {
    #[device]
    fn step<T: Float>(z: Complex<T>, c: &Complex<T>) -> Complex<T> {
        z * z + c.conj() * T::of(0.5) - Complex::from(T::ONE)
    }

    #[kernel(exact)]
    fn advance<T: Float>(item: Item<1>, c: Complex<T>, z: &mut Array<Complex<T>>) {
        let [i] = item.index();
        z[i] = step(z[i], &c);
        z[i] *= Complex::cis(T::ZERO) * T::ONE;
    }

    let (values, c) = (numbers::<f32>(&[]), Complex::new(0.25, -1.5));
    let mut z = upload(device, &values)?;
    advance(c, &mut z).launch(..)?;
    assert_same(
        &z.to_vec()?,
        values.iter().map(|z| z * z + c.conj() * 0.5 - 1.0),
    );

    let narrow = |re: f32, im: f32| Complex::new(f16::from_f32(re), f16::from_f32(im));
    let mut z = upload(device, &[narrow(1.0, 2.0), narrow(-0.5, 0.0)])?;
    advance(narrow(1.0, 1.0), &mut z).launch(..)?;
    assert_eq!(z.to_vec()?, [narrow(-3.5, 3.5), narrow(-0.25, -0.5)]);
    Ok(())
}

/// Two items write each element, one part each.
fn parts_of_elements(device: &Device) -> Result<()> {
    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    struct Mode {
        order: u8,
        height: Complex32,
    }

    #[kernel]
    fn fill(item: Item<1>, modes: &mut Array<Mode>) {
        let [i] = item.index();
        match i % 2 {
            0 => modes[i / 2].height.re = i as f32,
            _ => modes[i / 2].height.im -= i as f32,
        }
    }

    let mode = |re, im| Mode {
        order: 3,
        height: Complex::new(re, im),
    };
    let mut modes = Array::full(device, 2, mode(9.0, 9.0))?;
    fill(&mut modes).launch(4)?;
    assert_eq!(modes.to_vec()?, [mode(0.0, 8.0), mode(2.0, 6.0)]);
    Ok(())
}

/// The terms are whole numbers, so any order gives the same sum.
fn atomic_sums(device: &Device) -> Result<()> {
    #[kernel]
    fn grid<T: Number>(item: Item<1>, cells: &mut Array<Complex<T>>) {
        let [i] = item.index();
        let term = Complex::new((i % 5).cast(), T::ONE);
        cells.atomic_add(i % 3, term + term);
        cells.atomic_sub(i % 3, term);
    }

    fn check<T: Number>(device: &Device) -> Result<()> {
        let mut cells = Array::zeros(device, 4)?;
        grid::<T>(&mut cells).launch(300)?;
        let (full, empty) = (
            Complex::new(T::of(200.0), T::of(100.0)),
            Complex::new(T::ZERO, T::ZERO),
        );
        assert_eq!(cells.to_vec()?, [full, full, full, empty]);
        Ok(())
    }

    check::<f32>(device)?;
    check::<f16>(device)?;
    check::<i16>(device)
}
