//! Every operation on every type, on each pair of that type's awkward values.

use std::cmp::{max_by, min_by};

use wavelaunch_ir::{
    BinaryOp as B, Builder, CompareOp as C, Constant, Memory, Op, Scalar, Stmt, Table,
    UnaryOp as U, Value,
};

use crate::case::{Case, INPUT, OUTPUT, THREADS, at, in_word, program, scaled};

pub const TYPES: [Scalar; 12] = {
    use Scalar::*;
    [Bool, U8, U16, U32, U64, I8, I16, I32, I64, F16, F32, F64]
};

/// Each type has this many values, so that their pairs fill whole groups.
const VALUES: usize = 32;

/// A function of the maths library, and what it is held to.
type Maths = (U, fn(f64) -> f64);

const EXACT: [Maths; 6] = [
    (U::Floor, f64::floor),
    (U::Ceil, f64::ceil),
    (U::Trunc, f64::trunc),
    (U::Round, f64::round),
    (U::RoundTiesEven, f64::round_ties_even),
    (U::Sqrt, f64::sqrt),
];

const CLOSE: [Maths; 21] = [
    (U::Rsqrt, |x| 1.0 / x.sqrt()),
    (U::Cbrt, f64::cbrt),
    (U::Exp, f64::exp),
    (U::Exp2, f64::exp2),
    (U::ExpM1, f64::exp_m1),
    (U::Ln, f64::ln),
    (U::Ln1p, f64::ln_1p),
    (U::Log2, f64::log2),
    (U::Log10, f64::log10),
    (U::Sin, f64::sin),
    (U::Cos, f64::cos),
    (U::Tan, f64::tan),
    (U::Asin, f64::asin),
    (U::Acos, f64::acos),
    (U::Atan, f64::atan),
    (U::Sinh, f64::sinh),
    (U::Cosh, f64::cosh),
    (U::Tanh, f64::tanh),
    (U::Asinh, f64::asinh),
    (U::Acosh, |x| if x < 1.0 { f64::NAN } else { x.acosh() }),
    (U::Atanh, f64::atanh),
];

/// How far a result may be from the host's.
#[derive(Clone, Copy, PartialEq)]
enum Slack {
    /// The same bits, or for a NaN any NaN.
    None,
    /// The 16 units in the last place that OpenCL allows its least accurate function.
    Library,
}

type Reference = Box<dyn Fn(f64, f64) -> f64 + Send>;
type Emit = Box<dyn Fn(&mut Builder, Value, Value) -> Value + Send>;

/// One result of a pair of values.
struct Column {
    name: String,
    emit: Emit,
    /// Without one, the answer is what the IR folds constants to.
    reference: Option<Reference>,
    slack: Slack,
}

#[derive(Default)]
struct Columns(Vec<Column>);

impl Columns {
    fn folded(
        &mut self,
        name: String,
        emit: impl Fn(&mut Builder, Value, Value) -> Value + Send + 'static,
    ) {
        self.0.push(Column {
            name,
            emit: Box::new(emit),
            reference: None,
            slack: Slack::None,
        });
    }

    /// Holds the last column to a function on the host.
    fn held_to(&mut self, slack: Slack, reference: impl Fn(f64, f64) -> f64 + Send + 'static) {
        let column = self.0.last_mut().unwrap();
        column.slack = slack;
        column.reference = Some(Box::new(reference));
    }

    fn unary(&mut self, op: U) -> &mut Self {
        self.folded(format!("{op:?}"), move |b, x, _| b.unary(op, x));
        self
    }

    fn binary(&mut self, op: B) -> &mut Self {
        self.folded(format!("{op:?}"), move |b, x, y| {
            let y = allowed(b, op, x, y);
            b.binary(op, x, y)
        });
        self
    }

    fn of(ty: Scalar) -> Self {
        let mut all = Self::default();
        for to in TYPES.into_iter().filter(|&to| to != Scalar::Bool) {
            if ty != Scalar::Bool || to.is_int() {
                all.folded(format!("as {to}"), move |b, x, _| b.cast(x, to));
            }
            if ty != Scalar::Bool && to.size() == ty.size() {
                all.folded(format!("bits as {to}"), move |b, x, _| b.bitcast(x, to));
            }
        }
        let comparisons = [C::Eq, C::Ne, C::Lt, C::Le, C::Gt, C::Ge];
        let count = match ty {
            Scalar::F16 => return all,
            Scalar::Bool => 2,
            _ => comparisons.len(),
        };
        for op in comparisons.into_iter().take(count) {
            all.folded(format!("{op:?}"), move |b, x, y| b.compare(op, x, y));
        }
        if ty.is_float() {
            all.add_float_operations(ty);
        } else {
            all.add_integer_operations(ty);
        }
        all
    }

    fn add_integer_operations(&mut self, ty: Scalar) {
        self.unary(U::Not)
            .binary(B::And)
            .binary(B::Or)
            .binary(B::Xor);
        if ty.is_int() {
            self.unary(U::Neg);
            for op in [
                B::Add,
                B::Sub,
                B::Mul,
                B::Div,
                B::Rem,
                B::Shl,
                B::Shr,
                B::Min,
                B::Max,
            ] {
                self.binary(op);
            }
            self.folded("-y, widened".into(), |b, _, y| {
                let negated = b.unary(U::Neg, y);
                b.cast(negated, Scalar::I32)
            });
            // A compiler that took overflow to be impossible would make this `y > 0`.
            self.folded("x + y > x".into(), |b, x, y| {
                let sum = b.binary(B::Add, x, y);
                b.compare(C::Gt, sum, x)
            });
        }
        if matches!(ty, Scalar::U32 | Scalar::U64) {
            self.unary(U::CountOnes)
                .unary(U::LeadingZeros)
                .unary(U::TrailingZeros);
            self.folded("ReverseBits".into(), move |b, x, _| match x {
                Value::Constant(x) => {
                    Value::int(ty, (x.bits.reverse_bits() >> (64 - ty.bits())).into())
                }
                _ => b.unary(U::ReverseBits, x),
            });
        }
    }

    fn add_float_operations(&mut self, ty: Scalar) {
        self.unary(U::Neg).unary(U::Abs);
        self.binary(B::Add)
            .binary(B::Sub)
            .binary(B::Mul)
            .binary(B::Div);
        for (slack, functions) in [(Slack::None, &EXACT[..]), (Slack::Library, &CLOSE[..])] {
            for &(op, function) in functions {
                self.unary(op).held_to(slack, move |x, _| function(x));
            }
        }
        self.binary(B::Rem).held_to(Slack::None, |x, y| x % y);
        self.binary(B::CopySign).held_to(Slack::None, f64::copysign);
        self.binary(B::Min)
            .held_to(Slack::None, |x, y| match x == y {
                true => min_by(x, y, f64::total_cmp),
                false => x.min(y),
            });
        self.binary(B::Max)
            .held_to(Slack::None, |x, y| match x == y {
                true => max_by(x, y, f64::total_cmp),
                false => x.max(y),
            });
        self.binary(B::Pow).held_to(Slack::Library, f64::powf);
        self.binary(B::Atan2).held_to(Slack::Library, f64::atan2);
        self.binary(B::Hypot).held_to(Slack::Library, f64::hypot);
        // The square has no other use, so a compiler that fuses would take it.
        self.folded("x * x - y, unfused".into(), |b, x, y| {
            let square = b.binary(B::Mul, x, x);
            b.binary(B::Sub, square, y)
        });
        self.folded("Fma".into(), move |b, x, y| b.op(ty, Op::Fma(x, x, y)));
        self.held_to(Slack::None, move |x, y| match ty {
            Scalar::F32 => (x as f32).mul_add(x as f32, y as f32).into(),
            _ => x.mul_add(x, y),
        });
    }
}

/// `y`, made into a right operand for which the IR defines `op`.
fn allowed(b: &mut Builder, op: B, x: Value, y: Value) -> Value {
    let ty = x.ty();
    match op {
        B::Shl | B::Shr => b.binary(B::And, y, Value::int(ty, (ty.bits() - 1).into())),
        B::Div | B::Rem if ty.is_int() => {
            let [zero, minus_one, least] = [(y, 0), (y, -1), (x, ty.int_range().0)]
                .map(|(value, number)| b.compare(C::Eq, value, Value::int(ty, number)));
            let overflows = b.binary(B::And, minus_one, least);
            let undefined = b.binary(B::Or, zero, overflows);
            b.select(undefined, Value::int(ty, 3), y)
        }
        _ => y,
    }
}

#[rustfmt::skip]
fn values(ty: Scalar) -> [Constant; VALUES] {
    if ty.is_float() {
        // Among them: ties, the edges of each integer type and of `f16`, and denormals.
        return [
            0.0, -0.0, 1.0, -1.0, 0.1, 0.01, -0.01, 0.5, 2.5, -3.5, 0.499_999_97, 127.9, -128.9, 255.5,
            300.7, 2049.0, 32_768.0, -32_769.0, 65_519.0, 65_536.0, 2_147_483_648.0, -2_147_483_904.0,
            4_294_967_296.0, 2f64.powi(63), -1e19, 2f64.powi(64), 7.038_531e-26, 6e-8, 1e-41,
            f64::INFINITY, f64::NEG_INFINITY, f64::NAN,
        ].map(|value| Constant::float(ty, value));
    }
    let (least, greatest) = ty.int_range();
    [
        0, 1, 2, 3, 7, 8, 15, 31, 63, 100, 127, 128, 255, 256, -1, -2, -7, -128, 0x7fff, 0x8000, 0xffff,
        (1 << 24) + 1, 1 << 31, (1 << 32) - 1, 1 << 32, (1 << 53) + 1, (1 << 60) + (1 << 36) + 1,
        0x1234_5678_9abc_def0, least, least + 1, greatest - 1, greatest,
    ].map(|value| Constant::int(ty, value))
}

fn agrees(got: Constant, expected: Constant, slack: Slack) -> bool {
    if got == expected || !got.ty.is_float() {
        return got == expected;
    }
    let (x, y) = (got.as_float(), expected.as_float());
    (x.is_nan() && y.is_nan())
        || (slack == Slack::Library && x == y)
        || (slack == Slack::Library && got.bits.abs_diff(expected.bits) <= 16)
}

fn operations(ty: Scalar) -> Case {
    let (Columns(columns), values) = (Columns::of(ty), values(ty));
    let pairs: Vec<_> = values
        .iter()
        .flat_map(|&x| values.map(|y| [x, y]))
        .collect();
    let width = columns.len();
    let program = program(&format!("operations_on_{ty}"), |b, thread| {
        let [x, y] = [0, 1].map(|side| {
            let word = scaled(b, thread, 2, Value::u32(side));
            let access = in_word(b, INPUT, ty, word);
            b.op(ty, Op::Load(access))
        });
        for (place, column) in (0..).zip(&columns) {
            let result = (column.emit)(b, x, y);
            let word = scaled(b, thread, width as u32, Value::u32(place));
            let access = in_word(b, OUTPUT, result.ty(), word);
            b.push(Stmt::Store(access, result));
        }
    });
    Case {
        program,
        groups: pairs.len() as u32 / THREADS,
        input: pairs.iter().flatten().map(|value| value.bits).collect(),
        output: vec![0; pairs.len() * width],
        check: Box::new(move |output| {
            let mut wrong = Vec::new();
            for (place, column) in columns.iter().enumerate() {
                wrong.extend(
                    pairs
                        .iter()
                        .zip(output.chunks(width))
                        .find_map(|(&[x, y], row)| {
                            let expected = match &column.reference {
                                Some(function) => {
                                    Constant::float(ty, function(x.as_float(), y.as_float()))
                                }
                                None => match (column.emit)(
                                    &mut Builder::new(),
                                    Value::Constant(x),
                                    Value::Constant(y),
                                ) {
                                    Value::Constant(folded) => folded,
                                    Value::Temp(_) => panic!("{} does not fold", column.name),
                                },
                            };
                            let got = Constant {
                                bits: row[place],
                                ..expected
                            };
                            (!agrees(got, expected, column.slack)).then(|| {
                                let [x, y, got, expected] =
                                    [x, y, got, expected].map(|value| value.bits);
                                format!(
                                    "{} of {x:#x}, {y:#x} is {got:#x}, not {expected:#x}",
                                    column.name
                                )
                            })
                        }),
                );
            }
            assert!(wrong.is_empty(), "{}", wrong.join("\n"));
        }),
    }
}

/// Each value as a literal, and from a table.
fn constants() -> Case {
    let program = program("constants", |b, thread| {
        let few = b.compare(C::Lt, thread, Value::u32(VALUES as u32));
        b.when(few, |b| {
            for (row, ty) in (0..).step_by(2).zip(TYPES) {
                let table: Memory = b.table(Table {
                    ty,
                    values: values(ty).into(),
                });
                let listed = b.op(ty, Op::Load(at(table, ty, thread)));
                let mut literal = Value::zero(ty);
                for (place, value) in (0..).zip(values(ty)) {
                    let own = b.compare(C::Eq, thread, Value::u32(place));
                    literal = b.select(own, Value::Constant(value), literal);
                }
                for (row, value) in [(row, listed), (row + 1, literal)] {
                    let word = scaled(b, Value::u32(row), VALUES as u32, thread);
                    let access = in_word(b, OUTPUT, ty, word);
                    b.push(Stmt::Store(access, value));
                }
            }
        });
    });
    let rows = TYPES.into_iter().flat_map(|ty| [values(ty); 2]);
    let expected: Vec<u64> = rows.flatten().map(|value| value.bits).collect();
    Case {
        program,
        groups: 1,
        input: vec![0],
        output: vec![0; expected.len()],
        check: Box::new(move |output| assert_eq!(output, expected)),
    }
}

pub fn cases() -> Vec<Case> {
    TYPES
        .into_iter()
        .map(operations)
        .chain([constants()])
        .collect()
}
