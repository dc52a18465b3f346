//! Finds the *formulas*: values that follow from the launch, the item's index and the counters of
//! enclosing loops, by operations that are safe whatever their operands. Any thread can work one
//! out for any item, even where no item would have.
//!
//! ```text
//! t0: usize = shape(g0, 0)    // a formula, and uniform: all items have the same
//! t1: usize = index(0)
//! t2: usize = t1 + t0         // a formula
//! t3: usize = t1 / t0         // none, since `t0` may be 0
//! t4: f32 = g0[t1]            // none
//! ```

use crate::visit::{Definitions, each_operand};
use crate::{BinaryOp, Body, Input, Op, Stmt, ThreadInput, Value};

/// What a formula depends on.
#[derive(Clone, Copy, Default)]
pub(crate) struct Formula {
    /// A bit for each axis along which it can differ from item to item. In a thread's code, all are set
    /// if it can differ within the group.
    pub axes: u8,
    /// How many loops deep the innermost counter in it is.
    pub depth: u32,
}

pub(crate) struct Formulas<'a> {
    pub definitions: Definitions<'a>,
    formulas: Vec<Option<Formula>>,
}

impl<'a> Formulas<'a> {
    pub fn of(body: &'a Body) -> Self {
        let mut all = Self {
            definitions: Definitions::of(body),
            formulas: vec![None; body.temps as usize],
        };
        all.block(&body.block, 0);
        all
    }

    pub fn get(&self, value: Value) -> Option<Formula> {
        match value {
            Value::Constant(_) => Some(Formula::default()),
            Value::Temp(temp) => self.formulas[temp.id as usize],
        }
    }

    /// Whether it is a formula that all items agree on, and that needs no counter of a loop deeper
    /// than `depth`.
    pub fn is_uniform(&self, value: Value, depth: u32) -> bool {
        (self.get(value)).is_some_and(|formula| formula.axes == 0 && formula.depth <= depth)
    }

    /// The axis of the range whose index it is.
    pub fn index_axis(&self, value: Value) -> Option<usize> {
        match self.definitions.get(value)? {
            Op::Input(Input::Index(axis)) => Some((*axis).into()),
            _ => None,
        }
    }

    fn block(&mut self, block: &[Stmt], depth: u32) {
        for stmt in block {
            let inner = depth + u32::from(matches!(stmt, Stmt::Loop(_)));
            if let Stmt::Let(temp, op) = stmt {
                self.formulas[temp.id as usize] = self.evaluate(op);
            } else if let Some(it) = stmt.counter()
                && self.is_uniform(it.start, depth)
                && self.is_uniform(it.end, depth)
            {
                self.formulas[it.temp.id as usize] = Some(Formula {
                    axes: 0,
                    depth: inner,
                });
            }
            stmt.blocks().for_each(|block| self.block(block, inner));
        }
    }

    fn evaluate(&self, op: &Op) -> Option<Formula> {
        let axes = match op {
            Op::Input(Input::Index(axis) | Input::Local(axis)) => 1 << axis,
            Op::Thread(ThreadInput::Local(_)) => u8::MAX,
            _ => 0,
        };
        let mut formula = is_total(op).then_some(Formula { axes, depth: 0 });
        each_operand(op, |value| {
            formula = formula.zip(self.get(value)).map(|(a, b)| Formula {
                axes: a.axes | b.axes,
                depth: a.depth.max(b.depth),
            });
        });
        formula
    }
}

/// Whether `op` is pure, and defined for all operands.
pub(crate) fn is_total(op: &Op) -> bool {
    use BinaryOp::{Div, Rem, Shl, Shr};
    match *op {
        Op::Binary(Div | Rem, _, by) if by.ty().is_int() => by.as_int().is_some_and(|by| by > 0),
        Op::Binary(Shl | Shr, _, by) => {
            (by.as_int()).is_some_and(|amount| (0..by.ty().bits().into()).contains(&amount))
        }
        _ => op.is_pure(),
    }
}
