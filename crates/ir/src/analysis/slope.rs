//! Estimates how each value changes from one item to the next. It guides choices, never safety.

use crate::passes::each_operand;
use crate::{BinaryOp, Body, Input, Op, Stmt, Temp, Value};

/// How a value changes when the item's index grows by one along an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Slope {
    Flat,
    /// Only now and then, as a quotient does.
    Slow,
    /// By about this much, up or down.
    By(u64),
    /// By a shape or an argument.
    Far,
    Unknown,
}

/// The slopes of a body's values along one axis.
pub(super) struct Slopes {
    temps: Vec<Slope>,
}

impl Slopes {
    pub fn along(body: &Body, axis: u8) -> Self {
        Self::by(body, Some(axis), None)
    }

    /// From one round of a loop to the next, rather than from item to item.
    pub fn in_loop(body: &Body, counter: Temp) -> Self {
        Self::by(body, None, Some(counter))
    }

    fn by(body: &Body, axis: Option<u8>, moving: Option<Temp>) -> Self {
        let mut slopes = Self {
            temps: vec![Slope::Flat; body.temps as usize],
        };
        let mut vars = vec![Slope::Flat; body.vars.len()];
        // A slope that is still growing after a few passes compounds in a loop.
        for pass in 0.. {
            let mut changed = false;
            body.walk(|stmt| match stmt {
                Stmt::Let(temp, Op::Read(var)) => {
                    slopes.temps[temp.id as usize] = vars[var.id as usize]
                }
                Stmt::Let(temp, op) => {
                    let slope = slopes.of_op(op, axis);
                    let is_regular = slope == Slope::Flat || temp.ty.is_int();
                    slopes.temps[temp.id as usize] =
                        if is_regular { slope } else { Slope::Unknown };
                }
                Stmt::For { counter, .. } if moving == Some(*counter) => {
                    slopes.temps[counter.id as usize] = Slope::By(1)
                }
                Stmt::For { counter, start, .. } => {
                    slopes.temps[counter.id as usize] = slopes.of(*start)
                }
                Stmt::Assign(var, value) if slopes.of(*value) > vars[var.id as usize] => {
                    vars[var.id as usize] = if pass < 3 {
                        slopes.of(*value)
                    } else {
                        Slope::Unknown
                    };
                    changed = true;
                }
                _ => {}
            });
            if !changed {
                break;
            }
        }
        slopes
    }

    pub fn of(&self, value: Value) -> Slope {
        match value {
            Value::Constant(_) => Slope::Flat,
            Value::Temp(temp) => self.temps[temp.id as usize],
        }
    }

    fn of_op(&self, op: &Op, axis: Option<u8>) -> Slope {
        use BinaryOp::{Add, And, Div, Max, Min, Mul, Or, Rem, Shl, Shr, Sub, Xor};
        let mut steepest = Slope::Flat;
        each_operand(op, |value| steepest = steepest.max(self.of(value)));
        let is_flat = |value| self.of(value) == Slope::Flat;
        let number = |value: Value| value.as_int().map(|number| number.unsigned_abs() as u64);
        let power = |value| number(value).map(|amount| 1 << (amount % 64));
        match *op {
            Op::Input(Input::Index(along) | Input::Local(along)) if Some(along) == axis => {
                Slope::By(1)
            }
            Op::Atomic { .. } | Op::CompareExchange { .. } => Slope::Unknown,
            _ if steepest == Slope::Flat => Slope::Flat,
            Op::Cast(_)
            | Op::Bitcast(_)
            | Op::Binary(Add | Sub | Min | Max | And | Or | Xor, ..) => steepest,
            Op::Within { value, .. } => self.of(value),
            Op::Select(_, a, b) => self.of(a).max(self.of(b)).max(Slope::Slow),
            Op::Binary(Mul, a, b) if is_flat(a) => scale(steepest, number(a)).max(self.of(b)),
            Op::Binary(Mul, _, b) if is_flat(b) => scale(steepest, number(b)),
            Op::Binary(Shl, _, b) if is_flat(b) => scale(steepest, power(b)),
            Op::Binary(Div, _, b) if is_flat(b) => divide(steepest, number(b)),
            Op::Binary(Shr, _, b) if is_flat(b) => divide(steepest, power(b)),
            Op::Binary(Rem, _, b) if is_flat(b) => steepest,
            _ => Slope::Unknown,
        }
    }
}

fn scale(slope: Slope, factor: Option<u64>) -> Slope {
    match slope {
        Slope::By(step) => factor
            .and_then(|factor| step.checked_mul(factor))
            .map_or(Slope::Far, Slope::By),
        _ => slope,
    }
}

fn divide(slope: Slope, divisor: Option<u64>) -> Slope {
    match slope {
        Slope::By(step) => match divisor.and_then(|divisor| step.checked_div(divisor)) {
            None | Some(0) => Slope::Slow,
            Some(step) => Slope::By(step),
        },
        _ => slope,
    }
}
