//! Operators and methods on floats.

use wavelaunch_ir::CompareOp::{Eq, Ge, Gt, Lt, Ne};
use wavelaunch_ir::{BinaryOp, Op, Scalar, UnaryOp, Value};

use crate::Lowering;
use crate::tree::Tree;

fn unary_op(name: &str) -> Option<UnaryOp> {
    Some(match name {
        "neg" => UnaryOp::Neg,
        "abs" => UnaryOp::Abs,
        "floor" => UnaryOp::Floor,
        "ceil" => UnaryOp::Ceil,
        "trunc" => UnaryOp::Trunc,
        "round" => UnaryOp::Round,
        "round_ties_even" => UnaryOp::RoundTiesEven,
        "sqrt" => UnaryOp::Sqrt,
        "rsqrt" => UnaryOp::Rsqrt,
        "cbrt" => UnaryOp::Cbrt,
        "exp" => UnaryOp::Exp,
        "exp2" => UnaryOp::Exp2,
        "exp_m1" => UnaryOp::ExpM1,
        "ln" => UnaryOp::Ln,
        "ln_1p" => UnaryOp::Ln1p,
        "log2" => UnaryOp::Log2,
        "log10" => UnaryOp::Log10,
        "sin" => UnaryOp::Sin,
        "cos" => UnaryOp::Cos,
        "tan" => UnaryOp::Tan,
        "asin" => UnaryOp::Asin,
        "acos" => UnaryOp::Acos,
        "atan" => UnaryOp::Atan,
        "sinh" => UnaryOp::Sinh,
        "cosh" => UnaryOp::Cosh,
        "tanh" => UnaryOp::Tanh,
        "asinh" => UnaryOp::Asinh,
        "acosh" => UnaryOp::Acosh,
        "atanh" => UnaryOp::Atanh,
        _ => return None,
    })
}

fn binary_op(name: &str) -> Option<BinaryOp> {
    Some(match name {
        "add" => BinaryOp::Add,
        "sub" => BinaryOp::Sub,
        "mul" => BinaryOp::Mul,
        "div" => BinaryOp::Div,
        "rem" => BinaryOp::Rem,
        "min" => BinaryOp::Min,
        "max" => BinaryOp::Max,
        "powf" => BinaryOp::Pow,
        "atan2" => BinaryOp::Atan2,
        "hypot" => BinaryOp::Hypot,
        "copysign" => BinaryOp::CopySign,
        _ => return None,
    })
}

impl Lowering<'_> {
    /// An `F16` as the `F32` that its arithmetic is done in; anything else as it is.
    pub(crate) fn widen(&mut self, value: Value) -> Value {
        match value.ty() {
            Scalar::F16 => self.code.cast(value, Scalar::F32),
            _ => value,
        }
    }

    pub(crate) fn float_method(&mut self, name: &str, operands: &[Value]) -> Option<Tree> {
        let ty = operands.first()?.ty();
        let operands: Vec<_> = operands
            .iter()
            .map(|operand| self.widen(*operand))
            .collect();
        let result: Tree = match operands[..] {
            [a] if name == "sin_cos" => {
                let both = [UnaryOp::Sin, UnaryOp::Cos].map(|op| self.code.unary(op, a).into());
                Tree::tuple(both.into())
            }
            [a] => self.float_unary(name, a)?.into(),
            [a, b] => self.float_binary(name, a, b)?.into(),
            [a, b, c] if name == "mul_add" => self.code.op(a.ty(), Op::Fma(a, b, c)).into(),
            _ => return None,
        };
        Some(result.map(&mut |value| match value.ty().is_float() {
            true => self.code.cast(value, ty),
            false => value,
        }))
    }

    fn float_unary(&mut self, name: &str, a: Value) -> Option<Value> {
        let ty = a.ty();
        let (one, infinity) = (Value::float(ty, 1.0), Value::float(ty, f64::INFINITY));
        Some(match name {
            "recip" => self.code.binary(BinaryOp::Div, one, a),
            "fract" => {
                let whole = self.code.unary(UnaryOp::Trunc, a);
                self.code.binary(BinaryOp::Sub, a, whole)
            }
            "to_degrees" => self
                .code
                .binary(BinaryOp::Mul, a, Value::float(ty, 1f64.to_degrees())),
            "to_radians" => self
                .code
                .binary(BinaryOp::Mul, a, Value::float(ty, 1f64.to_radians())),
            "signum" => {
                let sign = self.code.binary(BinaryOp::CopySign, one, a);
                let is_nan = self.code.compare(Ne, a, a);
                self.code.select(is_nan, a, sign)
            }
            "is_nan" => self.code.compare(Ne, a, a),
            "is_finite" | "is_infinite" => {
                let size = self.code.unary(UnaryOp::Abs, a);
                self.code
                    .compare(if name == "is_finite" { Lt } else { Eq }, size, infinity)
            }
            "is_sign_negative" | "is_sign_positive" => {
                let signed = if ty == Scalar::F64 {
                    Scalar::I64
                } else {
                    Scalar::I32
                };
                let bits = self.code.bitcast(a, signed);
                let op = if name == "is_sign_negative" { Lt } else { Ge };
                self.code.compare(op, bits, Value::zero(signed))
            }
            _ => self.code.unary(unary_op(name)?, a),
        })
    }

    fn float_binary(&mut self, name: &str, a: Value, b: Value) -> Option<Value> {
        let ty = a.ty();
        let (zero, one) = (Value::zero(ty), Value::float(ty, 1.0));
        Some(match name {
            "powi" => {
                let negative = self.code.compare(Lt, b, Value::zero(b.ty()));
                let negated = self.code.unary(UnaryOp::Neg, b);
                let size = self.code.select(negative, negated, b);
                let size = self.code.cast(size, Scalar::U32);
                let power = self.power(a, size);
                let inverse = self.code.binary(BinaryOp::Div, one, power);
                self.code.select(negative, inverse, power)
            }
            "log" => {
                let (a, b) = (
                    self.code.unary(UnaryOp::Ln, a),
                    self.code.unary(UnaryOp::Ln, b),
                );
                self.code.binary(BinaryOp::Div, a, b)
            }
            "rem_euclid" => {
                let rest = self.code.binary(BinaryOp::Rem, a, b);
                let size = self.code.unary(UnaryOp::Abs, b);
                let raised = self.code.binary(BinaryOp::Add, rest, size);
                let negative = self.code.compare(Lt, rest, zero);
                self.code.select(negative, raised, rest)
            }
            "div_euclid" => {
                let quotient = self.code.binary(BinaryOp::Div, a, b);
                let whole = self.code.unary(UnaryOp::Trunc, quotient);
                let positive = self.code.compare(Gt, b, zero);
                let change = self.code.select(positive, Value::float(ty, -1.0), one);
                let moved = self.code.binary(BinaryOp::Add, whole, change);
                let rest = self.code.binary(BinaryOp::Rem, a, b);
                let negative = self.code.compare(Lt, rest, zero);
                self.code.select(negative, moved, whole)
            }
            _ => self.code.binary(binary_op(name)?, a, b),
        })
    }
}
