//! Arithmetic on any number, and the primitives that only floats have.

use wavelaunch_ir::{BinaryOp, CompareOp, Op, Scalar, UnaryOp, Value};

use crate::Lowering;
use crate::tree::Tree;

impl Lowering<'_> {
    /// A half as the `F32` that its arithmetic is done in; anything else as it is.
    pub(crate) fn widen(&mut self, value: Value) -> Value {
        match value.ty() {
            ty if ty.is_half() => self.code.cast(value, Scalar::F32),
            _ => value,
        }
    }

    /// An operation whose result has the type of its operands. For a half, it is done in `F32`.
    pub(crate) fn widened<const N: usize>(
        &mut self,
        operands: [Value; N],
        op: impl FnOnce([Value; N]) -> Op,
    ) -> Value {
        let wide = operands.map(|operand| self.widen(operand));
        let result = self.code.op(wide[0].ty(), op(wide));
        self.code.cast(result, operands[0].ty())
    }

    pub(crate) fn unary(&mut self, op: UnaryOp, a: Value) -> Value {
        match op {
            UnaryOp::Abs if a.ty().is_int() => self.distance(a, Value::zero(a.ty())),
            _ => self.widened([a], |[a]| Op::Unary(op, a)),
        }
    }

    pub(crate) fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        match op {
            BinaryOp::Div | BinaryOp::Rem if a.ty().is_int() => {
                let b = self.divisor(a, b);
                self.code.binary(op, a, b)
            }
            BinaryOp::Shl | BinaryOp::Shr => self.shift(op, a, b),
            _ => self.widened([a, b], |[a, b]| Op::Binary(op, a, b)),
        }
    }

    /// The discriminant of an `Ordering`, which is `Equal` if either is NaN. From selects, unlike a
    /// difference, the prover learns which comparison held.
    pub(crate) fn ordering(&mut self, a: Value, b: Value) -> Value {
        let [less, equal, greater] = [-1, 0, 1].map(|n| Value::int(Scalar::I8, n));
        let is_less = self.compare(CompareOp::Lt, a, b);
        let is_greater = self.compare(CompareOp::Gt, a, b);
        let otherwise = self.code.select(is_greater, greater, equal);
        self.code.select(is_less, less, otherwise)
    }

    pub(crate) fn partial_ordering(&mut self, a: Value, b: Value) -> Tree {
        let is_ordered = if a.ty().is_float() {
            let [below, above] = [CompareOp::Le, CompareOp::Gt].map(|op| self.compare(op, a, b));
            self.code.binary(BinaryOp::Or, below, above)
        } else {
            Value::bool(true)
        };
        Tree::option(is_ordered, self.ordering(a, b).into())
    }

    /// Compares the bits of two floats, with all but the sign flipped in a negative one.
    pub(crate) fn total_ordering(&mut self, a: Value, b: Value) -> Value {
        let signed = match a.ty().size() {
            2 => Scalar::I16,
            4 => Scalar::I32,
            _ => Scalar::I64,
        };
        let [a, b] = [a, b].map(|float| {
            let bits = self.code.bitcast(float, signed);
            let sign = self.shift(BinaryOp::Shr, bits, Value::u32(signed.bits() - 1));
            let size = Value::int(signed, signed.int_range().1);
            let flips = self.code.binary(BinaryOp::And, sign, size);
            self.code.binary(BinaryOp::Xor, bits, flips)
        });
        self.ordering(a, b)
    }

    pub(crate) fn powi(&mut self, base: Value, exponent: Value) -> Value {
        let (wide, negative) = (self.widen(base), self.is_negative(exponent));
        let negated = self.code.unary(UnaryOp::Neg, exponent);
        let size = self.code.select(negative, negated, exponent);
        let size = self.code.cast(size, Scalar::U32);
        let (one, power) = (Value::float(wide.ty(), 1.0), self.power(wide, size));
        let inverse = self.code.binary(BinaryOp::Div, one, power);
        let result = self.code.select(negative, inverse, power);
        self.code.cast(result, base.ty())
    }

    /// Compares `|a|` with infinity.
    pub(crate) fn compare_to_infinity(&mut self, op: CompareOp, a: Value) -> Value {
        let a = self.widen(a);
        let size = self.code.unary(UnaryOp::Abs, a);
        self.compare(op, size, Value::float(a.ty(), f64::INFINITY))
    }

    /// Compares the bits of `a`, as a signed integer, with zero.
    pub(crate) fn compare_sign(&mut self, op: CompareOp, a: Value) -> Value {
        let signed = match a.ty() {
            Scalar::F64 => Scalar::I64,
            _ => Scalar::I32,
        };
        let a = self.widen(a);
        let bits = self.code.bitcast(a, signed);
        self.compare(op, bits, Value::zero(signed))
    }
}
