//! Stride analysis, a rough form of scalar evolution: estimates how each value changes from one item
//! to the next. It guides choices, never safety.
//!
//! ```text
//! t0: usize = index(0)        // By(1)
//! t1: usize = shape(g0, 0)    // Flat
//! t2: usize = t0 * 4          // By(4)
//! t3: usize = t0 / 8          // Slow
//! t4: usize = t0 * t1         // Far
//! t5: usize = g0[t0]          // Unknown
//! ```

use crate::visit::each_operand;
use crate::{Access, BinaryOp, Body, Counter, Input, Op, Stmt, Temp, Value};

/// The most elements by which an adjacent access moves.
const ADJACENT: u64 = 4;

/// How an access moves from one item to the next along an axis of the range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Step {
    /// Not at all.
    Same,
    /// By a few elements along the array's last axis.
    Adjacent,
    /// Regularly, but further.
    Strided,
    /// In a way that depends on data, or is too involved to tell: a gather or a scatter.
    Unknown,
}

impl Step {
    pub(super) fn of(access: &Access, strides: &Strides) -> Self {
        let axes = access.index.iter().rev().enumerate();
        let steps = axes.map(|(from_last, value)| match strides.of(*value) {
            Stride::Flat => Self::Same,
            Stride::Slow => Self::Adjacent,
            Stride::By(..=ADJACENT) if from_last == 0 => Self::Adjacent,
            Stride::By(_) | Stride::Far => Self::Strided,
            Stride::Unknown => Self::Unknown,
        });
        steps.max().unwrap_or(Self::Same)
    }
}

/// How a value changes when the item's index grows by one along an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stride {
    Flat,
    /// Only now and then, as a quotient does.
    Slow,
    /// By about this much, up or down.
    By(u64),
    /// By a shape or an argument.
    Far,
    Unknown,
}

/// The strides of a body's values along one axis.
pub(super) struct Strides {
    temps: Vec<Stride>,
}

impl Strides {
    pub fn along(body: &Body, axis: u8) -> Self {
        Self::by(body, Some(axis), None)
    }

    /// From one round of a loop to the next, rather than from item to item.
    pub fn in_loop(body: &Body, counter: Temp) -> Self {
        Self::by(body, None, Some(counter))
    }

    fn by(body: &Body, axis: Option<u8>, moving: Option<Temp>) -> Self {
        let mut strides = Self {
            temps: vec![Stride::Flat; body.temps as usize],
        };
        let mut vars = vec![Stride::Flat; body.vars.len()];
        // A stride that is still growing after a few passes compounds in a loop.
        for pass in 0.. {
            let mut changed = false;
            body.walk(|stmt| match stmt {
                Stmt::Let(temp, Op::Read(var)) => {
                    strides.temps[temp.id as usize] = vars[var.id as usize]
                }
                Stmt::Let(temp, op) => {
                    let stride = strides.of_op(op, axis);
                    let is_regular = stride == Stride::Flat || temp.ty.is_int();
                    strides.temps[temp.id as usize] =
                        if is_regular { stride } else { Stride::Unknown };
                }
                _ if let Some(Counter { temp, start, .. }) = stmt.counter() => {
                    strides.temps[temp.id as usize] = match moving == Some(temp) {
                        true => Stride::By(1),
                        false => strides.of(start),
                    }
                }
                Stmt::Assign(var, value) if strides.of(*value) > vars[var.id as usize] => {
                    vars[var.id as usize] = if pass < 3 {
                        strides.of(*value)
                    } else {
                        Stride::Unknown
                    };
                    changed = true;
                }
                _ => {}
            });
            if !changed {
                break;
            }
        }
        strides
    }

    pub fn of(&self, value: Value) -> Stride {
        match value {
            Value::Constant(_) => Stride::Flat,
            Value::Temp(temp) => self.temps[temp.id as usize],
        }
    }

    fn of_op(&self, op: &Op, axis: Option<u8>) -> Stride {
        use BinaryOp::{Add, And, Div, Max, Min, Mul, Or, Rem, Shl, Shr, Sub, Xor};
        let mut steepest = Stride::Flat;
        each_operand(op, |value| steepest = steepest.max(self.of(value)));
        let is_flat = |value| self.of(value) == Stride::Flat;
        let number = |value: Value| value.as_int().map(|number| number.unsigned_abs() as u64);
        let power = |value| number(value).map(|amount| 1 << (amount % 64));
        match *op {
            Op::Input(Input::Index(along) | Input::Local(along)) if Some(along) == axis => {
                Stride::By(1)
            }
            Op::Atomic { .. } | Op::CompareExchange { .. } => Stride::Unknown,
            _ if steepest == Stride::Flat => Stride::Flat,
            Op::Cast(_)
            | Op::Bitcast(_)
            | Op::Binary(Add | Sub | Min | Max | And | Or | Xor, ..) => steepest,
            Op::Within { value, .. } => self.of(value),
            Op::Select(_, a, b) => self.of(a).max(self.of(b)).max(Stride::Slow),
            Op::Binary(Mul, a, b) if is_flat(a) => scale(steepest, number(a)).max(self.of(b)),
            Op::Binary(Mul, _, b) if is_flat(b) => scale(steepest, number(b)),
            Op::Binary(Shl, _, b) if is_flat(b) => scale(steepest, power(b)),
            Op::Binary(Div, _, b) if is_flat(b) => divide(steepest, number(b)),
            Op::Binary(Shr, _, b) if is_flat(b) => divide(steepest, power(b)),
            Op::Binary(Rem, _, b) if is_flat(b) => steepest,
            _ => Stride::Unknown,
        }
    }
}

fn scale(stride: Stride, factor: Option<u64>) -> Stride {
    match stride {
        Stride::By(step) => factor
            .and_then(|factor| step.checked_mul(factor))
            .map_or(Stride::Far, Stride::By),
        _ => stride,
    }
}

fn divide(stride: Stride, divisor: Option<u64>) -> Stride {
    match stride {
        Stride::By(step) => match divisor.and_then(|divisor| step.checked_div(divisor)) {
            None | Some(0) => Stride::Slow,
            Some(step) => Stride::By(step),
        },
        _ => stride,
    }
}
