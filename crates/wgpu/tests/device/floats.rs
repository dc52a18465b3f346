//! Float operations, against the host's in `f64`.

use std::f64::consts::LN_2;

use wavelaunch_backend::Error;
use wavelaunch_ir::Scalar::{Bool, F16, F32, F64};
use wavelaunch_ir::{BinaryOp, Constant, Memory, Op, Scalar, UnaryOp, Value};

use crate::integers::{COMPARISONS, check};
use crate::rig::{Formula, Random, Rig, load, pairs, program, store};

/// An operation, its reference, and the error that the docs allow, in units in the last place.
type Unary = (UnaryOp, fn(f64) -> f64, f64);
type Binary = (BinaryOp, fn(f64, f64) -> f64, f64);

fn edges(ty: Scalar) -> Vec<Constant> {
    let sizes = [
        0.0,
        1e-30,
        0.499_999_97,
        0.5,
        1.0,
        1.5,
        2.0,
        2.5,
        3.0,
        41.0,
        88.0,
        89.0,
        8_388_609.0,
        1e30,
        3e38,
        f64::INFINITY,
    ];
    let numbers = sizes.into_iter().flat_map(|n| [n, -n]).chain([f64::NAN]);
    numbers.map(|n| Constant::float(ty, n)).collect()
}

/// Numbers of every size, with most where the functions bend.
fn draw(ty: Scalar, random: &mut Random) -> Constant {
    let number = match random.below(6) {
        0 => random.within(1.0).signum() * random.within(125.0).exp2(),
        1 => 1.0 + random.within(0.01),
        2 => random.within(100.0),
        3 => random.within(20_000.0),
        4 => random.within(4.0),
        _ => random.within(1.0),
    };
    Constant::float(ty, number)
}

/// How far `got` is from `wanted`, beyond rounding. A subnormal may be flushed to zero.
fn error(got: Constant, wanted: f64) -> f64 {
    let rounded = Constant::float(got.ty, wanted).as_float();
    let (least, step) = match got.ty {
        F32 => (f32::MIN_POSITIVE.into(), f32::EPSILON.into()),
        _ => (f64::MIN_POSITIVE, f64::EPSILON),
    };
    let got = got.as_float();
    if got == rounded || (got.is_nan() && wanted.is_nan()) || (got == 0.0 && wanted.abs() < least) {
        return 0.0;
    }
    let error = (got - wanted).abs() / (wanted.abs().max(least).log2().floor().exp2() * step);
    if error.is_nan() { f64::INFINITY } else { error }
}

fn compare(rig: &Rig, ty: Scalar, unary: &[Unary], binary: &[Binary]) {
    let mut random = Random(2);
    let mut rows = pairs(&edges(ty));
    rows.extend((0..50_000).map(|_| vec![draw(ty, &mut random), draw(ty, &mut random)]));
    let mut formulas: Vec<Formula<'_>> = Vec::new();
    let mut checks: Vec<(String, Vec<f64>, f64)> = Vec::new();
    for &(op, reference, limit) in unary {
        formulas.push(Box::new(move |b, x| b.unary(op, x[0])));
        let wanted = rows.iter().map(|row| reference(row[0].as_float()));
        checks.push((format!("{op:?}"), wanted.collect(), limit));
    }
    for &(op, reference, limit) in binary {
        formulas.push(Box::new(move |b, x| b.binary(op, x[0], x[1])));
        let wanted = (rows.iter()).map(|row| reference(row[0].as_float(), row[1].as_float()));
        checks.push((format!("{op:?}"), wanted.collect(), limit));
    }
    let mut failures = Vec::new();
    for ((name, wanted, limit), got) in checks.iter().zip(rig.map(&rows, ty, &formulas, false)) {
        let errors = (0..rows.len()).map(|row| (error(got[row], wanted[row]), row));
        let (worst, row) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        if worst > *limit {
            let [x, y, got] = [rows[row][0], rows[row][1], got[row]].map(Constant::as_float);
            let wanted = wanted[row];
            failures.push(format!(
                "{name}({x:e}, {y:e}) is {got:e}, not {wanted:e}: off by {worst:.2}"
            ));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn exact(rig: &Rig, ty: Scalar) {
    use {BinaryOp::*, UnaryOp::*};
    let unary: &[Unary] = &[
        (Neg, |x| -x, 0.0),
        (Abs, f64::abs, 0.0),
        (Floor, f64::floor, 0.0),
        (Ceil, f64::ceil, 0.0),
        (Trunc, f64::trunc, 0.0),
        (Round, f64::round, 0.0),
        (RoundTiesEven, f64::round_ties_even, 0.0),
        (Sqrt, f64::sqrt, 2.0),
        (Rsqrt, |x| 1.0 / x.sqrt(), 2.0),
    ];
    let binary: &[Binary] = &[
        (Add, |x, y| x + y, 0.0),
        (Sub, |x, y| x - y, 0.0),
        (Mul, |x, y| x * y, 0.0),
        (Div, |x, y| x / y, 2.5),
        (Rem, |x, y| x % y, 0.0),
        (Min, f64::min, 0.0),
        (Max, f64::max, 0.0),
        (CopySign, f64::copysign, 0.0),
        (Hypot, f64::hypot, 2.0),
    ];
    compare(rig, ty, unary, binary);

    let [plus, minus] = [0.0, -0.0].map(|zero| Constant::float(ty, zero));
    let extremes =
        [Min, Max].map(|op| -> Formula<'_> { Box::new(move |b, x| b.binary(op, x[0], x[1])) });
    assert_eq!(
        rig.map(&pairs(&[plus, minus]), ty, &extremes, false),
        [[plus, minus, minus, minus], [plus, plus, plus, minus]]
    );

    let mut formulas: Vec<Formula<'_>> = Vec::new();
    for op in COMPARISONS {
        formulas.push(Box::new(move |b, x| b.compare(op, x[0], x[1])));
        formulas.push(Box::new(move |b, x| b.compare(op, x[0], x[0])));
        formulas.push(Box::new(move |b, x| {
            let holds = b.compare(op, x[0], x[1]);
            b.unary(Not, holds)
        }));
    }
    check(rig, &pairs(&edges(ty)), Bool, &formulas);

    // Choosing by a comparison is no minimum or maximum where there is a NaN.
    let mut formulas: Vec<Formula<'_>> = Vec::new();
    for op in COMPARISONS {
        for fixed in [None, Some(Value::float(ty, 1.0))] {
            formulas.push(Box::new(move |b, x| {
                let other = fixed.unwrap_or(x[1]);
                let holds = b.compare(op, x[0], other);
                b.select(holds, other, x[0])
            }));
        }
    }
    check(rig, &pairs(&edges(ty)), ty, &formulas);

    // Away from the ends of the range, quotients and roots are rounded as on the host.
    let numbers: Vec<_> = (1..200).map(|n| Constant::float(ty, n.into())).collect();
    let formulas: [Formula<'_>; 2] = [
        Box::new(|b, x| b.binary(Div, x[0], x[1])),
        Box::new(|b, x| b.unary(Sqrt, x[0])),
    ];
    check(rig, &pairs(&numbers), ty, &formulas);
}

pub fn exact_f32(rig: &Rig) {
    exact(rig, F32);
}

pub fn exact_f64(rig: &Rig) {
    exact(rig, F64);
}

fn functions(rig: &Rig, ty: Scalar) {
    use UnaryOp::*;
    // For `f64`, the limit covers the reference's own error too.
    let unary: &[Unary] = &[
        (Cbrt, f64::cbrt, 4.0),
        (Exp, f64::exp, 4.0),
        (Exp2, f64::exp2, 4.0),
        (ExpM1, f64::exp_m1, 4.0),
        (Ln, f64::ln, 4.0),
        (Ln1p, f64::ln_1p, 4.0),
        (Log2, f64::log2, 4.0),
        (Log10, f64::log10, 4.0),
        (Sin, f64::sin, 4.0),
        (Cos, f64::cos, 4.0),
        (Tan, f64::tan, 4.0),
        (Asin, f64::asin, 4.0),
        (Acos, f64::acos, 4.0),
        (Atan, f64::atan, 4.0),
        (Sinh, f64::sinh, 4.0),
        (Cosh, f64::cosh, 4.0),
        (Tanh, f64::tanh, 4.0),
        (Asinh, asinh, 4.0),
        (Acosh, acosh, 4.0),
        (Atanh, |x| x.abs().atanh().copysign(x), 4.0),
    ];
    let binary: &[Binary] = &[
        (BinaryOp::Pow, f64::powf, 4.0),
        (BinaryOp::Atan2, f64::atan2, 4.0),
    ];
    compare(rig, ty, unary, binary);
}

/// The standard library's overflows for the largest numbers.
fn asinh(x: f64) -> f64 {
    match x.abs() > 1e9 {
        true => (x.abs().ln() + LN_2).copysign(x),
        false => x.asinh(),
    }
}

/// So does this one, which also loses its digits near 1.
fn acosh(x: f64) -> f64 {
    match x {
        1e9.. => x.ln() + LN_2,
        1.0.. => (x - 1.0 + ((x - 1.0) * (x + 1.0)).sqrt()).ln_1p(),
        _ => f64::NAN,
    }
}

pub fn functions_f32(rig: &Rig) {
    functions(rig, F32);
}

pub fn functions_f64(rig: &Rig) {
    functions(rig, F64);
}

/// Each exponent picks other bits of 2 / π, and each subnormal one is read or made by its bits.
pub fn every_exponent_f64(rig: &Rig) {
    use UnaryOp::*;
    let mut random = Random(3);
    let powers = std::iter::successors(Some(5e-324), |x| Some(x * 2.0)).take(2098);
    let sizes = powers.flat_map(|x: f64| [(); 4].map(|()| x * (1.5 + random.within(0.49))));
    let rows = sizes.map(|x| [x, x.ln()].map(|x| Constant::float(F64, x)));
    let (rows, logarithms): (Vec<_>, Vec<_>) = rows.map(|[x, ln]| (vec![x], vec![ln])).unzip();
    let cases: [(Unary, &[Vec<Constant>]); 6] = [
        ((Sin, f64::sin, 1.0), &rows),
        ((Cos, f64::cos, 1.0), &rows),
        ((Tan, f64::tan, 2.0), &rows),
        ((Ln, f64::ln, 1.0), &rows),
        ((Cbrt, f64::cbrt, 1.0), &rows),
        ((Exp, f64::exp, 1.0), &logarithms),
    ];
    for ((op, reference, limit), rows) in cases {
        let formula: Formula<'_> = Box::new(move |b, x| b.unary(op, x[0]));
        for (row, got) in rows.iter().zip(&rig.map(rows, F64, &[formula], false)[0]) {
            let (x, got) = (row[0].as_float(), got.as_float());
            let steps = got.to_bits().abs_diff(reference(x).to_bits());
            assert!(
                steps as f64 <= limit,
                "{op}({x:e}) is {got:e}: off by {steps}"
            );
        }
    }
}

/// Every half widens exactly, and the numbers at and around each tie round as on the host.
pub fn halves(rig: &Rig) {
    let halves = (0..=0xffff).map(|bits| Constant::from_bits(F16, bits));
    let rows: Vec<_> = halves.clone().map(|half| vec![half]).collect();
    check(rig, &rows, F32, &[Box::new(|b, x| b.cast(x[0], F32))]);

    let ties = halves.clone().zip(halves.skip(1));
    let ties = ties.map(|(a, b)| Constant::float(F32, a.as_float().midpoint(b.as_float())).bits);
    let near = ties.chain([65520f32.to_bits().into()]);
    let near = near.flat_map(|bits| [bits - 1, bits, bits + 1]);
    let rows: Vec<_> = near.map(|n| vec![Constant::from_bits(F32, n)]).collect();
    check(rig, &rows, F16, &[Box::new(|b, x| b.cast(x[0], F16))]);
}

/// Identities of real numbers that floats break.
pub fn not_regrouped(rig: &Rig) {
    use BinaryOp::{Add, Div, Mul, Sub};
    let float = |number| Value::float(F32, number);
    let formulas: [Formula<'_>; 5] = [
        Box::new(|b, x| {
            let sum = b.binary(Add, x[0], x[1]);
            b.binary(Sub, sum, x[0])
        }),
        Box::new(|b, x| {
            let sum = b.binary(Add, x[0], float(1e7));
            b.binary(Add, sum, float(-1e7))
        }),
        Box::new(|b, x| b.binary(Mul, x[0], float(0.0))),
        Box::new(|b, x| b.binary(Sub, x[0], x[0])),
        Box::new(|b, x| b.binary(Div, x[0], float(41.0))),
    ];
    check(rig, &pairs(&edges(F32)), F32, &formulas);

    // The square needs 25 bits, and only a fused operation keeps the last.
    let row = [1.0 + 0.5f64.powi(12), -1.0].map(|n| Constant::float(F32, n));
    let apart: Formula<'_> = Box::new(|b, x| {
        let square = b.binary(Mul, x[0], x[0]);
        b.binary(Add, square, x[1])
    });
    let fused: Formula<'_> = Box::new(|b, x| b.op(F32, Op::Fma(x[0], x[0], x[1])));
    let got = rig.map(&[row.to_vec()], F32, &[apart, fused], true);
    assert_eq!(got[0][0].as_float(), 0.5f64.powi(11));
    assert_eq!(got[1][0].as_float(), 0.5f64.powi(11) + 0.5f64.powi(24));
}

pub fn f64_is_refused(rig: &Rig) {
    let program = program(&[true], |b| {
        let x = load(b, Memory::Global(0), F64, Value::u32(0));
        let y = b.unary(UnaryOp::Exp, x);
        store(b, Memory::Global(0), Value::u32(0), y);
    });
    let Err(Error::Unsupported(message)) = rig.load(&program) else {
        panic!("`f64` was not refused");
    };
    assert!(message.contains("f64") && message.contains(&rig.hardware.info().name));
}
