//! Makes constants of the extents and arguments that are known. With an extent of 3:
//!
//! ```text
//! t0: usize = shape(g0, 1)        =>  '0: for t1: usize in 0..3 { .. }
//! '0: for t1: usize in 0..t0 { .. }
//! ```
//!
//! A device's compiler would work out `exp(3.0)` itself, and may round it otherwise than the device
//! does. So what such a function gets from the new constants is *hidden*: its bits are combined with
//! a zero that only the running kernel knows of.

use std::collections::HashMap;

use crate::rewrite::{Pass, Rewriter};
use crate::visit::{access_of, each_operand, each_use, map_operands};
use crate::{
    BinaryOp, Body, Builder, Constant, Input, Known, Label, Memory, Op, ParamSource, Scalar, Stmt,
    UnaryOp, Value, Var,
};

pub(super) fn put_in(body: &Body, known: &Known) -> Body {
    let mut pass = Constants {
        known,
        folds: HashMap::new(),
        zero_from: None,
        changed: true,
    };
    while std::mem::take(&mut pass.changed) {
        pass.find_folds(&body.block, Fold::Always);
    }
    Rewriter::run(body, &mut pass)
}

/// Whether a compiler and a device may round `op` differently.
pub(super) fn is_inexact(op: &Op) -> bool {
    use BinaryOp::{Atan2, Div, Hypot, Pow, Rem};
    use UnaryOp::{Abs, Ceil, Floor, Neg, Round, RoundTiesEven, Trunc};
    match op {
        Op::Unary(Neg | Abs | Floor | Ceil | Trunc | Round | RoundTiesEven, _) => false,
        Op::Unary(_, a) | Op::Binary(Div | Rem | Pow | Atan2 | Hypot, a, _) => a.ty().is_float(),
        _ => false,
    }
}

/// When a compiler might work a value out. Values that it never could have no entry.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fold {
    Always,
    IfSpecialised,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Holder {
    Value(Value),
    Var(Var),
    Memory(Memory),
    /// When that loop is left early.
    Exit(Label),
}

struct Constants<'a> {
    known: &'a Known,
    folds: HashMap<Holder, Fold>,
    /// An input that is known, with its value.
    zero_from: Option<(Input, Constant)>,
    changed: bool,
}

impl Constants<'_> {
    fn constant(&self, input: Input, ty: Scalar) -> Option<Constant> {
        let bits = self.known.constant(ParamSource::Input(input))?;
        Some(Constant::from_bits(ty, bits))
    }

    fn fold(&self, holder: Holder) -> Option<Fold> {
        match holder {
            Holder::Value(Value::Constant(_)) | Holder::Memory(Memory::Table(_)) => {
                Some(Fold::Always)
            }
            _ => self.folds.get(&holder).copied(),
        }
    }

    /// `control` is what the branches and loops around `block` depend on.
    fn find_folds(&mut self, block: &[Stmt], control: Fold) {
        for stmt in block {
            let mut fold = Some(Fold::Always);
            let mut join = |other: Option<Fold>| fold = fold.zip(other).map(|(a, b)| a.max(b));
            each_use(stmt, |value| join(self.fold(Holder::Value(value))));
            let mut result = stmt.result().map(|temp| Holder::Value(Value::Temp(temp)));
            match stmt {
                Stmt::Let(temp, Op::Input(input)) => {
                    let constant = self.constant(*input, temp.ty);
                    self.zero_from = self.zero_from.or(constant.map(|it| (*input, it)));
                    join(constant.map(|_| Fold::IfSpecialised));
                }
                Stmt::Let(_, Op::Read(var)) => join(self.fold(Holder::Var(*var))),
                // A compiler forwards what was stored, wherever the element is.
                Stmt::Let(_, Op::Load(access)) if matches!(access.memory, Memory::Global(_)) => {
                    fold = self.fold(Holder::Memory(access.memory));
                }
                Stmt::Let(_, Op::Select(condition, a, b))
                    if self.is_exposed(*condition)
                        && [a, b]
                            .iter()
                            .any(|it| self.fold(Holder::Value(**it)).is_some()) =>
                {
                    fold = Some(Fold::IfSpecialised);
                }
                Stmt::Let(..) if let Some(access) = access_of(stmt) => {
                    join(self.fold(Holder::Memory(access.memory)));
                }
                Stmt::Assign(var, _) => {
                    result = Some(Holder::Var(*var));
                    // A constant that was there before may now be known to stay, or to come first.
                    let old = self.fold(Holder::Var(*var));
                    fold = fold.or(old).map(|fold| fold.max(control));
                }
                Stmt::Store(access, _) if matches!(access.memory, Memory::Private(_)) => {
                    result = Some(Holder::Memory(access.memory));
                    fold = fold.map(|fold| fold.max(control));
                }
                Stmt::Store(access, value) => {
                    result = Some(Holder::Memory(access.memory));
                    let old = self.fold(Holder::Memory(access.memory));
                    let stored = self.fold(Holder::Value(*value));
                    fold = stored.or(old).map(|fold| fold.max(control));
                }
                Stmt::Break(label) => (result, fold) = (Some(Holder::Exit(*label)), Some(control)),
                Stmt::Loop(it) if it.counter.is_none() => fold = self.fold(Holder::Exit(it.label)),
                _ => {}
            }
            if let Some((holder, fold)) = result.zip(fold)
                && self.fold(holder) < Some(fold)
            {
                self.folds.insert(holder, fold);
                self.changed = true;
            }
            let inner = control.max(fold.unwrap_or(control));
            (stmt.blocks()).for_each(|block| self.find_folds(block, inner));
        }
    }

    fn is_exposed(&self, value: Value) -> bool {
        self.fold(Holder::Value(value)) == Some(Fold::IfSpecialised)
    }

    fn hide(&self, out: &mut Builder, value: Value) -> Value {
        let Some((input, constant)) = self.zero_from else {
            return value;
        };
        let given = out.op(constant.ty, Op::Input(input));
        let zero = out.binary(BinaryOp::Xor, given, Value::Constant(constant));
        let ty = value.ty().unsigned();
        let (bits, zero) = (out.bitcast(value, ty), out.cast(zero, ty));
        let hidden = out.binary(BinaryOp::Xor, bits, zero);
        out.bitcast(hidden, value.ty())
    }
}

impl Pass for Constants<'_> {
    fn stmt(&mut self, r: &mut Rewriter<'_>, stmt: &Stmt) {
        match stmt {
            Stmt::Let(temp, Op::Input(input)) if let Some(it) = self.constant(*input, temp.ty) => {
                r.bind(*temp, Value::Constant(it));
            }
            Stmt::Let(temp, op) if is_inexact(op) => {
                let mut exposed = Vec::new();
                each_operand(op, |value| {
                    exposed.extend(self.is_exposed(value).then_some(value))
                });
                let mut op = op.clone();
                map_operands(&mut op, |old| {
                    match (r.value(old), exposed.contains(&old)) {
                        (new, true) => self.hide(&mut r.out, new),
                        (new, false) => new,
                    }
                });
                let value = r.out.op(temp.ty, op);
                r.bind(*temp, value);
            }
            _ => r.copy(self, stmt),
        }
    }
}
