//! Linear forms of integers: a sum of *atoms* times constants, plus a constant.
//!
//! ```text
//! t1: u32 = t0 & -4         t1 is a         where the atom a is a multiple of 4
//! t2: u32 = t1 + 3          t2 is a + 3
//! t3: u32 = t2 * 3          t3 is 3a + 9
//! ```
//!
//! Integers wrap, so a form equals its value only modulo `2^bits`, where `bits` is the lesser of the
//! type's width and the *precision* that was asked for. Sums, products and truncations keep that true.
//! Extending does not, unless the source already has all of the precision: `u32::MAX + 1` is 0, and
//! not `2^32`. But a number that is a multiple of 4 can have 3 added without wrapping. So extending
//! `a + 7` gives `b + 3`, with a further atom `b` that stands for the extension of `a + 4`.

use std::collections::{BTreeMap, HashMap};

use crate::{BinaryOp, Body, Op, Scalar, Stmt, Temp, UnaryOp, Value};

/// A longer sum becomes one atom, so that each statement takes a bounded time.
const MAX_TERMS: usize = 16;

/// An integer that is not looked into.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Atom {
    Temp(Temp),
    Product(Form, Form),
    /// The value of this type that has this form.
    Extended(Form, Scalar),
}

/// Names a sum of atoms times constants. Equal sums have one name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Terms {
    id: u32,
    /// The sum is a multiple of 2 to this power, which is at most 64.
    pub zeros: u32,
}

impl Terms {
    const NONE: Self = Self { id: 0, zeros: 64 };
}

/// `terms + constant`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Form {
    pub terms: Terms,
    pub constant: u64,
}

impl Form {
    fn constant(constant: u64, bits: u32) -> Self {
        Self {
            terms: Terms::NONE,
            constant: constant & mask(bits),
        }
    }

    /// How many of its lowest bits are known to be clear.
    fn zeros(self) -> u32 {
        self.terms.zeros.min(self.constant.trailing_zeros())
    }
}

/// What is known of a parameter.
#[derive(Clone, Copy)]
pub(super) enum Given {
    Exactly(u64),
    /// This many of its lowest bits are clear.
    Zeros(u32),
}

/// For each atom and the power of two that divides it, its factor.
type Sum = BTreeMap<(Atom, u32), u64>;

/// The form of each integer in a body.
pub(super) struct Forms {
    precision: u32,
    temps: Vec<Option<Form>>,
    sums: Vec<Sum>,
    names: HashMap<Sum, Terms>,
}

impl Forms {
    pub fn of(body: &Body, precision: u32, params: &[Given]) -> Self {
        let mut forms = Self {
            precision,
            temps: vec![None; body.temps as usize],
            sums: vec![Sum::new()],
            names: HashMap::from([(Sum::new(), Terms::NONE)]),
        };
        body.walk(|stmt| match stmt {
            Stmt::Let(temp, op) if temp.ty.is_int() => {
                forms.temps[temp.id as usize] = forms.evaluate(*temp, op, params);
            }
            _ => {}
        });
        forms
    }

    /// The form of `offset * size` modulo `2^bits`, where the product does not wrap. `size` is a
    /// power of two, and `2^bits` is at most `size` times 2 to the precision.
    pub fn bytes(&mut self, offset: Value, size: u32, bits: u32) -> Form {
        let offset = self.cast(offset, Scalar::Usize);
        self.sum(&[(offset, size.into())], bits)
    }

    fn bits(&self, ty: Scalar) -> u32 {
        ty.bits().min(self.precision)
    }

    fn get(&mut self, value: Value) -> Form {
        match value {
            Value::Constant(constant) => Form::constant(constant.bits, self.bits(constant.ty)),
            Value::Temp(temp) => {
                self.temps[temp.id as usize].unwrap_or_else(|| self.atom(Atom::Temp(temp), 0))
            }
        }
    }

    /// Gives nothing if nothing is known.
    fn evaluate(&mut self, temp: Temp, op: &Op, params: &[Given]) -> Option<Form> {
        const MINUS_ONE: u64 = u64::MAX;
        let bits = self.bits(temp.ty);
        let multiple = |forms: &mut Self, zeros: u32| forms.atom(Atom::Temp(temp), zeros.min(bits));
        let form = match *op {
            Op::Param(id) => match params[id as usize] {
                Given::Exactly(value) => Form::constant(value, bits),
                Given::Zeros(zeros) => multiple(self, zeros),
            },
            Op::Cast(a) | Op::Bitcast(a) if a.ty().is_int() => self.cast(a, temp.ty),
            Op::Unary(UnaryOp::Neg, a) => {
                let a = self.get(a);
                self.sum(&[(a, MINUS_ONE)], bits)
            }
            Op::Select(_, a, b) => {
                let zeros = self.get(a).zeros().min(self.get(b).zeros());
                multiple(self, zeros)
            }
            Op::Binary(op, a, b) => {
                let (x, y) = (self.get(a), self.get(b));
                // Only the low bits of a form are known, which is not enough of these operands.
                let exact = b.as_int().and_then(|b| u64::try_from(b).ok());
                let less = |zeros: u32| x.zeros().min(bits).saturating_sub(zeros);
                match (op, exact) {
                    (BinaryOp::Add, _) => self.sum(&[(x, 1), (y, 1)], bits),
                    (BinaryOp::Sub, _) => self.sum(&[(x, 1), (y, MINUS_ONE)], bits),
                    (BinaryOp::Mul, _) => self.product(x, y, bits),
                    (BinaryOp::Shl, Some(by @ 0..64)) => self.sum(&[(x, 1 << by)], bits),
                    (BinaryOp::Shl, _) => multiple(self, x.zeros()),
                    (BinaryOp::Shr, Some(by @ 0..64)) => multiple(self, less(by as u32)),
                    (BinaryOp::Div, Some(by)) if by.is_power_of_two() => {
                        multiple(self, less(by.ilog2()))
                    }
                    (BinaryOp::And, _) => multiple(self, x.zeros().max(y.zeros())),
                    // Setting bits that are clear is adding them.
                    (BinaryOp::Or | BinaryOp::Xor, Some(low)) if low & !mask(x.zeros()) == 0 => {
                        self.sum(&[(x, 1), (y, 1)], bits)
                    }
                    (
                        BinaryOp::Or
                        | BinaryOp::Xor
                        | BinaryOp::Rem
                        | BinaryOp::Min
                        | BinaryOp::Max,
                        _,
                    ) => multiple(self, x.zeros().min(y.zeros())),
                    _ => return None,
                }
            }
            _ => return None,
        };
        Some(match self.sums[form.terms.id as usize].len() {
            0..=MAX_TERMS => form,
            _ => multiple(self, form.zeros()),
        })
    }

    fn cast(&mut self, value: Value, to: Scalar) -> Form {
        let (form, from, bits) = (self.get(value), self.bits(value.ty()), self.bits(to));
        if let Some(constant) = value.as_int() {
            return Form::constant(constant as u64, bits);
        } else if bits <= from {
            return self.sum(&[(form, 1)], bits);
        }
        // The low part reaches neither past the type's end nor into its sign.
        let zeros = form.terms.zeros.min(from - 1);
        let low = form.constant & mask(zeros);
        let high = Form {
            constant: form.constant - low,
            ..form
        };
        Form {
            constant: low,
            ..self.atom(Atom::Extended(high, value.ty()), zeros)
        }
    }

    fn product(&mut self, a: Form, b: Form, bits: u32) -> Form {
        match (a.terms, b.terms) {
            (Terms::NONE, _) => self.sum(&[(b, a.constant)], bits),
            (_, Terms::NONE) => self.sum(&[(a, b.constant)], bits),
            _ => self.atom(Atom::Product(a.min(b), a.max(b)), a.zeros() + b.zeros()),
        }
    }

    fn atom(&mut self, atom: Atom, zeros: u32) -> Form {
        Form {
            terms: self.name(Sum::from([((atom, zeros.min(64)), 1)])),
            constant: 0,
        }
    }

    /// Each form times its factor, added up modulo `2^bits`.
    fn sum(&mut self, parts: &[(Form, u64)], bits: u32) -> Form {
        let add = |total: &mut u64, a: u64, b: u64| {
            *total = total.wrapping_add(a.wrapping_mul(b)) & mask(bits);
        };
        let (mut sum, mut constant) = (Sum::new(), 0);
        for &(form, factor) in parts {
            add(&mut constant, form.constant, factor);
            for (atom, own) in &self.sums[form.terms.id as usize] {
                add(sum.entry(*atom).or_default(), *own, factor);
            }
        }
        sum.retain(|_, factor| *factor != 0);
        Form {
            terms: self.name(sum),
            constant,
        }
    }

    fn name(&mut self, sum: Sum) -> Terms {
        *self.names.entry(sum).or_insert_with_key(|sum| {
            let zeros = (sum.iter()).map(|((_, zeros), factor)| zeros + factor.trailing_zeros());
            self.sums.push(sum.clone());
            Terms {
                id: self.sums.len() as u32 - 1,
                zeros: zeros.fold(64, u32::min),
            }
        })
    }
}

/// The lowest `bits` bits.
fn mask(bits: u32) -> u64 {
    !u64::MAX.checked_shl(bits).unwrap_or(0)
}
