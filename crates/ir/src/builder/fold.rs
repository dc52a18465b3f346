//! Constant folding: `2 + 3` is `5`, and `t0 * 1` is `t0`. It is done only where every backend would
//! give that same result.

use crate::{BinaryOp, CompareOp, Constant, Op, Scalar, UnaryOp, Value};

/// The value of `op`, if it is a constant or one of its operands.
pub(crate) fn fold(ty: Scalar, op: &Op) -> Option<Value> {
    use Value::Constant as C;
    match *op {
        Op::Unary(op, C(a)) => unary(op, a).map(C),
        Op::Binary(op, C(a), C(b)) => binary(op, a, b).map(C),
        Op::Binary(op, a, b) => identity(op, a, b),
        Op::Compare(op, C(a), C(b)) => Some(Value::bool(compare(op, a, b))),
        // Left in, it makes OpenCL drivers print a warning on the user's terminal.
        Op::Compare(op, a, b) if a == b && !a.ty().is_float() => Some(Value::bool(matches!(
            op,
            CompareOp::Eq | CompareOp::Le | CompareOp::Ge
        ))),
        Op::Select(C(condition), a, b) => Some(if condition.bits != 0 { a } else { b }),
        Op::Select(_, a, b) if a == b => Some(a),
        Op::Cast(a) | Op::Bitcast(a) if a.ty() == ty => Some(a),
        Op::Cast(C(a)) => Some(C(cast(a, ty))),
        Op::Bitcast(C(a)) => Some(C(Constant::from_bits(ty, a.bits))),
        Op::Within {
            value: value @ C(_),
            ..
        } => Some(value),
        Op::Check { holds, .. } if holds == Value::bool(true) => Some(holds),
        _ => None,
    }
}

fn unary(op: UnaryOp, a: Constant) -> Option<Constant> {
    let sign = 1 << (a.ty.bits() - 1);
    let spare = 64 - a.ty.bits();
    let bits = match op {
        UnaryOp::Neg if a.ty.is_float() => a.bits ^ sign,
        UnaryOp::Neg => a.bits.wrapping_neg(),
        UnaryOp::Not => !a.bits,
        UnaryOp::Abs => a.bits & !sign,
        UnaryOp::CountOnes => a.bits.count_ones().into(),
        UnaryOp::LeadingZeros => (a.bits.leading_zeros() - spare).into(),
        UnaryOp::TrailingZeros => a.bits.trailing_zeros().min(a.ty.bits()).into(),
        UnaryOp::Sqrt => Constant::float(a.ty, a.as_float().sqrt()).bits,
        _ => return None,
    };
    Some(Constant::from_bits(a.ty, bits))
}

fn binary(op: BinaryOp, a: Constant, b: Constant) -> Option<Constant> {
    if a.ty.is_float() {
        // `f64` has over twice the digits of `f32`, so rounding twice gives the right `f32`.
        let (x, y) = (a.as_float(), b.as_float());
        let result = match op {
            BinaryOp::Add => x + y,
            BinaryOp::Sub => x - y,
            BinaryOp::Mul => x * y,
            BinaryOp::Div => x / y,
            _ => return None,
        };
        return Some(Constant::float(a.ty, result));
    }
    let (x, y) = (a.as_int(), b.as_int());
    let result = match op {
        BinaryOp::Add => x + y,
        BinaryOp::Sub => x - y,
        BinaryOp::Mul => x.wrapping_mul(y),
        BinaryOp::Div => x.checked_div(y)?,
        BinaryOp::Rem => x.checked_rem(y)?,
        BinaryOp::And => x & y,
        BinaryOp::Or => x | y,
        BinaryOp::Xor => x ^ y,
        BinaryOp::Shl => x.wrapping_shl(y as u32),
        BinaryOp::Shr => x.wrapping_shr(y as u32),
        BinaryOp::Min => x.min(y),
        BinaryOp::Max => x.max(y),
        BinaryOp::Pow | BinaryOp::Atan2 | BinaryOp::Hypot | BinaryOp::CopySign => return None,
    };
    Some(Constant::int(a.ty, result))
}

/// Integer and `Bool` operations that one constant operand decides.
fn identity(op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    use BinaryOp::{Add, And, Div, Mul, Or, Shl, Shr, Sub, Xor};
    let is_bool = a.ty() == Scalar::Bool;
    match (op, a.as_int(), b.as_int()) {
        (Add | Sub | Or | Xor | Shl | Shr, _, Some(0)) | (Mul | Div, _, Some(1)) => Some(a),
        (Add | Or | Xor, Some(0), _) | (Mul, Some(1), _) => Some(b),
        (Mul | And, Some(0), _) => Some(a),
        (Mul | And, _, Some(0)) => Some(b),
        (And, _, Some(1)) | (Or, Some(1), _) if is_bool => Some(a),
        (And, Some(1), _) | (Or, _, Some(1)) if is_bool => Some(b),
        _ => None,
    }
}

fn compare(op: CompareOp, a: Constant, b: Constant) -> bool {
    let order = if a.ty.is_float() {
        a.as_float().partial_cmp(&b.as_float())
    } else {
        Some(a.as_int().cmp(&b.as_int()))
    };
    order.map_or(op == CompareOp::Ne, |order| match op {
        CompareOp::Eq => order.is_eq(),
        CompareOp::Ne => order.is_ne(),
        CompareOp::Lt => order.is_lt(),
        CompareOp::Le => order.is_le(),
        CompareOp::Gt => order.is_gt(),
        CompareOp::Ge => order.is_ge(),
    })
}

fn cast(a: Constant, to: Scalar) -> Constant {
    match (a.ty.is_float(), to) {
        (true, _) if to.is_float() => Constant::float(to, a.as_float()),
        (true, _) => {
            let (least, greatest) = to.int_range();
            Constant::int(to, (a.as_float() as i128).clamp(least, greatest))
        }
        (false, Scalar::F64) => Constant::float(to, a.as_int() as f64),
        (false, _) if to.is_float() => Constant::float(to, (a.as_int() as f32).into()),
        (false, _) => Constant::int(to, a.as_int()),
    }
}
