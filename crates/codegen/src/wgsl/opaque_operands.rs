//! Which operands are made opaque, so that a driver cannot rewrite the expression around them.
//!
//! Drivers treat floats as real numbers: `(x + y) - x` becomes `y`, and `x * 0.0` becomes `0.0` even
//! for a NaN. To *hide* an operand is to combine its bits with a parameter that is always zero, which
//! the driver cannot know. So `0.0` is written `bitcast<f32>(0x0u ^ params.zero)`.

use std::collections::HashSet;

use wavelaunch_ir::{BinaryOp, Constant, Op, Scalar, Temp, UnaryOp, Value};

use super::Writer;

/// The float temporaries whose making a driver could undo.
#[derive(Default)]
pub(super) struct Origins {
    /// Sums and differences.
    sums: HashSet<Value>,
    negations: HashSet<Value>,
    /// Products that were written as fused ones, which end their chains.
    closed: HashSet<Value>,
}

impl Origins {
    pub(super) fn note(&mut self, temp: Temp, op: &Op) {
        let set = match op {
            _ if !temp.ty.is_float() => return,
            Op::Binary(BinaryOp::Add | BinaryOp::Sub, ..) => &mut self.sums,
            Op::Unary(UnaryOp::Neg, _) => &mut self.negations,
            _ => return,
        };
        set.insert(Value::Temp(temp));
    }
}

impl Writer<'_> {
    /// An operand that would make its operation a constant expression, for which WGSL turns
    /// overflow and infinite results into compile errors.
    pub(super) fn lone(&self, value: Value) -> String {
        match value {
            Value::Constant(_) => self.hidden(value),
            Value::Temp(_) => self.value(value),
        }
    }

    /// A value, hidden if it is a float's zero: drivers rewrite `x * 0.0` whatever `x` is, even
    /// where the zero comes by way of a variable.
    pub(super) fn unless_zero(&self, value: Value) -> String {
        match float_constant(value) {
            Some(0.0) if !value.ty().is_half() => self.hidden(value),
            _ => self.value(value),
        }
    }

    /// The operands of `op`.
    pub(super) fn operands(&self, op: BinaryOp, a: Value, b: Value) -> [String; 2] {
        use BinaryOp::{Div, Rem, Shl, Shr};
        let [mut first, second] = match op {
            _ if a.ty().is_float() => self.float_operands(op, a, b),
            Shl | Shr => match b.as_int() {
                Some(amount) => [self.value(a), format!("{}u", amount as u32 % a.ty().bits())],
                None => [self.value(a), self.low_word(b)],
            },
            // WGSL refuses a division by zero even where it is never reached.
            Div | Rem if b.as_int() == Some(0) => [self.value(a), self.hidden(b)],
            _ => [self.value(a), self.value(b)],
        };
        if let (Value::Constant(_), Value::Constant(_)) = (a, b) {
            first = self.hidden(a);
        }
        [first, second]
    }

    /// `a - b` as `fma(b, -1.0, a)` with the factor hidden, if the only risk is that a driver finds
    /// the two equal. It has the same bits, and takes one instruction where hiding `a` or `b` makes two.
    pub(super) fn plain_difference(&self, a: Value, b: Value) -> Option<String> {
        let applies = matches!((a, b), (Value::Temp(_), Value::Temp(_)))
            && a.ty() == Scalar::F32
            && !self.program.exact
            && self.needed_hides(BinaryOp::Sub, a, b) == [0, 0];
        applies.then(|| {
            let factor = self.hidden(Value::Constant(Constant::float(Scalar::F32, -1.0)));
            format!("fma({}, {factor}, {})", self.value(b), self.value(a))
        })
    }

    /// `a * b` as `fma(a, b, -0.0)` with the zero hidden, if its chain is cut next. That has the same
    /// bits, and cuts the chain with no more instructions.
    pub(super) fn closed_product(&mut self, temp: Temp, a: Value, b: Value) -> Option<String> {
        let product = Value::Temp(temp);
        if temp.ty != Scalar::F32 || self.program.exact || !self.chains.ends_a_product(product) {
            return None;
        }
        let [a, b] = self.operands(BinaryOp::Mul, a, b);
        let zero = self.hidden(Value::Constant(Constant::float(Scalar::F32, -0.0)));
        self.origins.closed.insert(product);
        Some(format!("fma({a}, {b}, {zero})"))
    }

    fn subtracts(&self, op: BinaryOp, a: Value, b: Value) -> bool {
        let is_negation = |value| self.origins.negations.contains(value);
        op == BinaryOp::Sub || (op == BinaryOp::Add && (is_negation(&a) || is_negation(&b)))
    }

    /// How often each operand must be hidden for what it is by itself.
    fn needed_hides(&self, op: BinaryOp, a: Value, b: Value) -> [usize; 2] {
        use BinaryOp::{Add, Div, Mul, Sub};
        let (sums, subtracts) = (&self.origins.sums, self.subtracts(op, a, b));
        let has_constant = float_constant(a).or(float_constant(b)).is_some();
        // `(x + y) - x` is not `y`: compensated sums and rounding tricks rest on the difference.
        let may_cancel = !self.program.exact && (subtracts || (op == Add && has_constant));
        let mut hides = [a, b].map(|value| match (op, float_constant(value)) {
            (_, None) => usize::from(may_cancel && sums.contains(&value)),
            (Add | Sub | Mul | Div, Some(0.0)) => 1,
            // The product would become a negation that is not among ours.
            (Mul | Div, Some(-1.0)) => 1,
            _ => 0,
        });
        for (hides, (chain, other)) in hides.iter_mut().zip([(a, b), (b, a)]) {
            // Scaling by a power of two rounds nothing.
            let rounds = !(self.program.exact || (op == Mul && is_power_of_two(other)));
            let is_closed = op == Mul && self.origins.closed.contains(&chain);
            *hides |= usize::from(rounds && !is_closed && self.chains.is_cut(op, chain, other));
        }
        hides
    }

    fn float_operands(&self, op: BinaryOp, a: Value, b: Value) -> [String; 2] {
        use BinaryOp::Div;
        let (mut hides, subtracts) = (self.needed_hides(op, a, b), self.subtracts(op, a, b));
        match (a, b) {
            // Drivers multiply by the reciprocal of a constant, which is exact only for 2^n.
            (_, Value::Constant(_)) if op == Div && !is_power_of_two(b) => hides[1] = 1,
            // Where a driver finds the two equal, as with two loads of one element, it gives 0 or 1
            // even for a NaN. The older is the likelier to be hidden once, outside a loop.
            (Value::Temp(a), Value::Temp(b))
                if (subtracts || op == Div) && hides[0] == hides[1] =>
            {
                hides[usize::from(b.id < a.id)] += 1;
            }
            _ => {}
        }
        [(a, hides[0]), (b, hides[1])].map(|(value, hides)| match hides {
            0 => self.value(value),
            1 => self.hidden(value),
            _ => format!("hide_{}({})", value.ty(), self.hidden(value)),
        })
    }
}

fn float_constant(value: Value) -> Option<f64> {
    match value {
        Value::Constant(constant) if constant.ty.is_float() => Some(constant.as_float()),
        _ => None,
    }
}

/// Whether a float constant is a power of two whose reciprocal is a normal `f32`.
fn is_power_of_two(value: Value) -> bool {
    let number = float_constant(value).map_or(0.0, f64::abs);
    (1e-30..1e30).contains(&number) && number.to_bits() << 12 == 0
}
