//! Python's operators.

use std::cmp::Ordering;

use super::object::{OVERFLOW, Object, Outcome, SequenceKind, Steps, check_size};
use crate::Value;

const ZERO_DIVISION: &str = "division by zero";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Modulo,
    Power,
    ShiftLeft,
    ShiftRight,
    BitAnd,
    BitOr,
    BitXor,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    NotIn,
}

pub(super) fn binary(operator: Operator, a: &Object, b: &Object, steps: &mut Steps) -> Outcome {
    if let (Some(x), Some(y)) = (a.as_int(), b.as_int()) {
        let is_logic = matches!(
            operator,
            Operator::BitAnd | Operator::BitOr | Operator::BitXor
        );
        let result = on_ints(operator, x, y)?;
        return Ok(match (a, b) {
            (Object::Value(Value::Bool(_)), Object::Value(Value::Bool(_))) if is_logic => {
                result.is_true().into()
            }
            _ => result,
        });
    }
    let is_number = |object: &Object| object.as_float().is_some();
    match operator {
        Operator::Add if !is_number(a) && !is_number(b) => join(a, b, steps),
        Operator::Multiply if !is_number(a) => repeat(a, b.int()?, steps),
        Operator::Multiply if !is_number(b) => repeat(b, a.int()?, steps),
        _ => on_floats(operator, a.float()?, b.float()?),
    }
}

fn on_ints(operator: Operator, a: i64, b: i64) -> Outcome {
    let rounds_up = || a.wrapping_rem(b) != 0 && (a < 0) != (b < 0);
    let result = match operator {
        Operator::Add => a.checked_add(b),
        Operator::Subtract => a.checked_sub(b),
        Operator::Multiply => a.checked_mul(b),
        Operator::Divide => return on_floats(operator, a as f64, b as f64),
        Operator::FloorDivide | Operator::Modulo if b == 0 => return Err(ZERO_DIVISION.into()),
        Operator::FloorDivide => a
            .checked_div(b)
            .map(|quotient| quotient - i64::from(rounds_up())),
        Operator::Modulo => Some(a.wrapping_rem(b) + if rounds_up() { b } else { 0 }),
        Operator::Power if b < 0 => return on_floats(operator, a as f64, b as f64),
        // Past 64 only 0, 1 and -1 survive, and for them only the exponent's parity counts.
        Operator::Power => a.checked_pow(b.min(64 + b % 2) as u32),
        Operator::ShiftLeft | Operator::ShiftRight if b < 0 => {
            return Err("cannot shift by a negative count".into());
        }
        Operator::ShiftLeft => i64::try_from(i128::from(a) << b.min(64)).ok(),
        Operator::ShiftRight => Some(a >> b.min(63)),
        Operator::BitAnd => Some(a & b),
        Operator::BitOr => Some(a | b),
        Operator::BitXor => Some(a ^ b),
    };
    result.map(Object::from).ok_or_else(|| OVERFLOW.into())
}

fn on_floats(operator: Operator, a: f64, b: f64) -> Outcome {
    Ok(Object::from(match operator {
        Operator::Add => a + b,
        Operator::Subtract => a - b,
        Operator::Multiply => a * b,
        Operator::Divide | Operator::FloorDivide | Operator::Modulo if b == 0.0 => {
            return Err(ZERO_DIVISION.into());
        }
        Operator::Divide => a / b,
        Operator::FloorDivide => float_div_mod(a, b).0,
        Operator::Modulo => float_div_mod(a, b).1,
        Operator::Power => match a.powf(b) {
            power if power.is_finite() || !a.is_finite() || !b.is_finite() => power,
            _ => {
                return Err(format!(
                    "{a:?} to the power {b:?} is not a finite real number"
                ));
            }
        },
        _ => return Err("expected an integer, but found a float".into()),
    }))
}

/// Python's `divmod`: the remainder has the divisor's sign. Both are NaN if `b` is zero.
pub(crate) fn float_div_mod(a: f64, b: f64) -> (f64, f64) {
    let remainder = a % b;
    let quotient = (a - remainder) / b;
    let (quotient, remainder) = if remainder == 0.0 {
        (quotient, 0.0_f64.copysign(b))
    } else if (remainder < 0.0) != (b < 0.0) {
        (quotient - 1.0, remainder + b)
    } else {
        (quotient, remainder)
    };
    // The quotient is whole but for rounding.
    let whole = quotient.floor();
    let whole = if quotient - whole > 0.5 {
        whole + 1.0
    } else {
        whole
    };
    (whole.copysign(a / b), remainder)
}

fn join(a: &Object, b: &Object, steps: &mut Steps) -> Outcome {
    match (a, b) {
        (Object::Value(Value::Str(x)), Object::Value(Value::Str(y))) => {
            steps.take(8 + check_size(x.len() as u128 + y.len() as u128)?)?;
            Ok(format!("{x}{y}").into())
        }
        (Object::Sequence(x), Object::Sequence(y))
            if x.kind == y.kind && x.kind != SequenceKind::Range =>
        {
            Object::sequence(x.kind, x.elements.iter().chain(&y.elements).cloned(), steps)
        }
        _ => Err(format!(
            "cannot add {} and {}",
            a.type_name(),
            b.type_name()
        )),
    }
}

fn repeat(object: &Object, count: i64, steps: &mut Steps) -> Outcome {
    let size = check_size(object.size() as u128 * count.max(0) as u128)?;
    let count = size / object.size().max(1);
    match object {
        Object::Value(Value::Str(text)) => {
            steps.take(8 + size)?;
            Ok(text.repeat(count).into())
        }
        Object::Sequence(list) if list.kind != SequenceKind::Range => {
            let elements = (0..count).flat_map(|_| &list.elements);
            Object::sequence(list.kind, elements.cloned(), steps)
        }
        _ => Err(object.expected("a number, a string or a list")),
    }
}

pub(super) fn compare(how: Comparison, a: &Object, b: &Object, steps: &mut Steps) -> Outcome<bool> {
    steps.take(a.size() + b.size())?;
    let contains = || match (a.as_str(), b) {
        (Some(part), Object::Value(Value::Str(text))) => Ok(text.contains(part)),
        (None, Object::Value(Value::Str(_))) => Err(a.expected("a string")),
        (_, Object::Sequence(list)) => Ok(list.elements.iter().any(|element| element.equals(a))),
        _ => Err(b.expected("a list")),
    };
    Ok(match how {
        Comparison::Equal => a.equals(b),
        Comparison::NotEqual => !a.equals(b),
        Comparison::Less => a.order(b)?.is_some_and(Ordering::is_lt),
        Comparison::LessOrEqual => a.order(b)?.is_some_and(Ordering::is_le),
        Comparison::Greater => a.order(b)?.is_some_and(Ordering::is_gt),
        Comparison::GreaterOrEqual => a.order(b)?.is_some_and(Ordering::is_ge),
        Comparison::In => contains()?,
        Comparison::NotIn => !contains()?,
    })
}

pub(super) fn negate(object: &Object) -> Outcome {
    match object.as_int() {
        Some(n) => on_ints(Operator::Subtract, 0, n),
        None => Ok((-object.float()?).into()),
    }
}

pub(super) fn index(object: &Object, index: &Object, steps: &mut Steps) -> Outcome {
    let (list, index) = (object.iterate(steps)?, index.int()?);
    let length = list.elements.len() as i64;
    let position = usize::try_from(if index < 0 { index + length } else { index }).ok();
    let element = position.and_then(|position| list.elements.get(position));
    element
        .cloned()
        .ok_or_else(|| format!("index {index} is out of range for a length of {length}"))
}

pub(super) fn slice(object: &Object, parts: [Option<i64>; 3], steps: &mut Steps) -> Outcome {
    let list = object.iterate(steps)?;
    let length = list.elements.len() as i64;
    let step = parts[2].unwrap_or(1);
    let (first, last) = if step < 0 {
        (length - 1, -1)
    } else {
        (0, length)
    };
    let (low, high) = (first.min(last), first.max(last));
    let index = |at: i64| if at < 0 { at + length } else { at }.clamp(low, high);
    let (start, stop) = (parts[0].map_or(first, index), parts[1].map_or(last, index));
    let picked = range(start, stop, step)?.map(|at| &list.elements[at as usize]);
    match object.as_str() {
        Some(_) => Ok(picked.filter_map(Object::as_str).collect::<String>().into()),
        None => Object::sequence(list.kind, picked.cloned(), steps),
    }
}

/// The integers of Python's `range`.
pub(super) fn range(start: i64, stop: i64, step: i64) -> Outcome<impl Iterator<Item = i64>> {
    if step == 0 {
        return Err("a step cannot be zero".into());
    }
    let [start, stop, step] = [start, stop, step].map(i128::from);
    let distance = ((stop - start) * step.signum()).max(0).unsigned_abs();
    let count = check_size(distance.div_ceil(step.unsigned_abs()))?;
    Ok((0..count).map(move |i| (start + i as i128 * step) as i64))
}
