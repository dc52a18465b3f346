//! Algebraic simplification: shortens integer and `Bool` expressions by looking at where their
//! operands come from. Floats are left alone, since they would round differently.
//!
//! ```text
//! t1: usize = t0 + 1                =>  t1: usize = t0 + 1
//! t2: usize = t1 - 3                    t2: usize = t0 - 2
//! t5: bool = select(t3, t4, false)      t5: bool = t3 & t4
//! ```

use std::collections::HashMap;

use crate::builder::fold;
use crate::{BinaryOp, Builder, Op, Scalar, UnaryOp, Value};

/// Writes operations, and remembers them.
#[derive(Default)]
pub(super) struct Algebra {
    definitions: HashMap<Value, Op>,
}

impl Algebra {
    /// The result of `op`, or of something simpler that is equal to it.
    pub fn op(&mut self, out: &mut Builder, ty: Scalar, op: Op) -> Value {
        if let Some(value) = self.shorten(out, ty, &op) {
            return value;
        }
        let is_looked_into = !ty.is_float()
            && matches!(
                op,
                Op::Cast(_) | Op::Unary(UnaryOp::Not, _) | Op::Binary(..) | Op::Select(..)
            );
        if !is_looked_into {
            return out.op(ty, op);
        }
        if let Some(value) = fold(ty, &op) {
            return value;
        }
        let value = out.op(ty, op.clone());
        self.definitions.insert(value, op);
        value
    }

    fn shorten(&mut self, out: &mut Builder, ty: Scalar, op: &Op) -> Option<Value> {
        use BinaryOp::{Add, And, Or, Sub};
        match *op {
            Op::Unary(UnaryOp::Not, a) => match self.definitions.get(&a)? {
                Op::Unary(UnaryOp::Not, inner) => Some(*inner),
                _ => None,
            },
            Op::Select(condition, a, b) if ty == Scalar::Bool && a != b => {
                self.logic(out, condition, a, b)
            }
            Op::Binary(And | Or, a, b) if a == b => Some(a),
            Op::Binary(op @ (And | Or), a, b) => match self.definitions.get(&b)? {
                Op::Binary(inner, first, _) if *inner == op && *first == a => Some(b),
                _ => None,
            },
            // In this form the prover sees that a negative remainder is what gets corrected.
            Op::Binary(Add, a, b)
                if let Some(&Op::Select(condition, change, zero)) = self.definitions.get(&b)
                    && zero.as_int() == Some(0)
                    && matches!(
                        self.definitions.get(&a),
                        Some(Op::Binary(BinaryOp::Rem, ..))
                    ) =>
            {
                let changed = self.op(out, ty, Op::Binary(Add, a, change));
                Some(self.op(out, ty, Op::Select(condition, changed, a)))
            }
            Op::Binary(BinaryOp::Rem, a, b @ Value::Temp(_))
                if ty == Scalar::Usize
                    && let Some(dividend @ 0..=8) = a.as_int() =>
            {
                Some(small_remainder(out, dividend as u32, b))
            }
            // `i.wrapping_add_signed(-1)` is `i - 1`.
            Op::Binary(op @ (Add | Sub), a, b)
                if ty == Scalar::Usize
                    && let Some(by) = b.as_int().filter(|by| *by > 1 << 63) =>
            {
                let opposite = if op == Add { Sub } else { Add };
                Some(self.op(out, ty, Op::Binary(opposite, a, Value::int(ty, -by))))
            }
            // Neighbouring items of a stencil then name the same element in the same way.
            Op::Binary(Add | Sub, ..) if ty.is_int() => {
                let (a, outer) = shifted(op)?;
                let (base, inner) = shifted(self.definitions.get(&a)?)?;
                let sum = inner + outer;
                let op = if sum < 0 { Sub } else { Add };
                Some(self.op(out, ty, Op::Binary(op, base, Value::int(ty, sum.abs()))))
            }
            Op::Cast(a) if ty.is_int() && a.ty().is_int() && ty.size() <= a.ty().size() => {
                match *self.definitions.get(&a)? {
                    Op::Cast(inner) if inner.ty().is_int() => {
                        Some(self.op(out, ty, Op::Cast(inner)))
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// A choice between `Bool`s as `And` or `Or`, which the prover can see through.
    fn logic(&mut self, out: &mut Builder, condition: Value, a: Value, b: Value) -> Option<Value> {
        let (yes, no) = (Value::bool(true), Value::bool(false));
        let (op, negate, other) = if b == no || b == condition {
            (BinaryOp::And, false, a)
        } else if a == yes || a == condition {
            (BinaryOp::Or, false, b)
        } else if a == no {
            (BinaryOp::And, true, b)
        } else if b == yes {
            (BinaryOp::Or, true, a)
        } else {
            return None;
        };
        let condition = if negate {
            self.op(out, Scalar::Bool, Op::Unary(UnaryOp::Not, condition))
        } else {
            condition
        };
        Some(self.op(out, Scalar::Bool, Op::Binary(op, condition, other)))
    }
}

/// `dividend % divisor`, for a dividend up to 8, from a constant with four bits for each divisor.
/// `x.wrapped(i, 4)` needs one in case `x` is shorter than its offset.
fn small_remainder(out: &mut Builder, dividend: u32, divisor: Value) -> Value {
    let table = (1..=8).fold(0, |table, by| table | (dividend % by) << (4 * (by % 8)));
    let low = out.cast(divisor, Scalar::U32);
    let entry = out.with(BinaryOp::And, low, 7);
    let shift = out.with(BinaryOp::Shl, entry, 2);
    let shifted = out.binary(BinaryOp::Shr, Value::u32(table), shift);
    let rest = out.with(BinaryOp::And, shifted, 15);
    let is_whole = out.less(Value::usize(dividend as usize), divisor);
    let rest = out.select(is_whole, Value::u32(dividend), rest);
    out.cast(rest, Scalar::Usize)
}

/// `op` as a value plus a constant.
fn shifted(op: &Op) -> Option<(Value, i128)> {
    match *op {
        Op::Binary(BinaryOp::Add, a, b) => b
            .as_int()
            .map(|by| (a, by))
            .or_else(|| Some((b, a.as_int()?))),
        Op::Binary(BinaryOp::Sub, a, b) => Some((a, -b.as_int()?)),
        _ => None,
    }
}
