//! Copy and constant propagation, with if-conversion. A read of a variable becomes the value that it
//! is known to hold, a branch on a constant is folded, and a small branch becomes a select.
//!
//! ```text
//! v0: f32 = 0.0     =>  v0: f32 = 0.0
//! if t0 {               t2: f32 = select(t0, t1, 0.0)
//!     v0: f32 = t1      v0: f32 = t2
//! }                     g0[t3]: f32 = t2
//! t2: f32 = v0
//! g0[t3]: f32 = t2
//! ```
//!
//! The assignments are left for `dead_code`. What is [`Given`] is put in here too: a proved check
//! becomes `true`, which folds its guard away.

use std::collections::HashMap;

use super::algebra::Algebra;
use crate::rewrite::Rewriter;
use crate::simplify::Given;
use crate::visit::{assigned, is_loop};
use crate::{
    Access, BinaryOp, Body, Counter, Input, Memory, Op, Scalar, Stmt, UnaryOp, Value, Var,
};

/// The most operations that are run for nothing to save a branch.
const MAX_SPECULATED: usize = 12;

pub(super) fn propagate(body: &Body, given: Given<'_>) -> Body {
    let mut rewriter = Rewriter::new(body);
    let mut pass = Propagate {
        given,
        algebra: Algebra::default(),
        held: body.vars.iter().map(|ty| Some(Value::zero(*ty))).collect(),
        decided: Vec::new(),
        loaded: HashMap::new(),
        speculating: false,
    };
    pass.block(&mut rewriter, &body.block);
    rewriter.out.finish()
}

/// For each old variable, the new value that it is known to hold.
type Held = Vec<Option<Value>>;

struct Propagate<'a> {
    given: Given<'a>,
    algebra: Algebra,
    held: Held,
    /// The conditions of the enclosing branches.
    decided: Vec<(Value, bool)>,
    /// What has been loaded from arrays that never change.
    loaded: HashMap<Access, Value>,
    /// Whether assignments are only noted, to end up in a select.
    speculating: bool,
}

impl Propagate<'_> {
    /// Writes `block`, and tells whether its end can be reached.
    fn block(&mut self, r: &mut Rewriter<'_>, block: &[Stmt]) -> bool {
        block.iter().all(|stmt| self.stmt(r, stmt))
    }

    /// As [`block`](Self::block), for one whose temporaries then go out of scope.
    fn scope(&mut self, r: &mut Rewriter<'_>, block: &[Stmt]) -> bool {
        let first = r.out.temp(Scalar::Bool).id;
        let ends = self.block(r, block);
        let is_inner = |value: &Value| matches!(value, Value::Temp(temp) if temp.id > first);
        for held in &mut self.held {
            held.take_if(|value| is_inner(value));
        }
        self.loaded.retain(|_, value| !is_inner(value));
        ends
    }

    fn stmt(&mut self, r: &mut Rewriter<'_>, stmt: &Stmt) -> bool {
        match stmt {
            Stmt::Let(temp, op) => {
                let value = self.op(r, temp.ty, op);
                r.bind(*temp, value);
            }
            Stmt::Assign(var, value) => self.assign(r, *var, r.value(*value)),
            Stmt::If {
                condition,
                then,
                otherwise,
            } => {
                let condition = self.decide(r.value(*condition));
                return match condition.as_int() {
                    Some(0) => self.block(r, otherwise),
                    Some(_) => self.block(r, then),
                    None if cost(stmt).is_some_and(|cost| cost <= MAX_SPECULATED) => {
                        self.speculate(r, condition, then, otherwise, &assigned(stmt));
                        true
                    }
                    None => self.branch(r, condition, then, otherwise, &assigned(stmt)),
                };
            }
            Stmt::Loop(looped) if looped.counter.is_some_and(|it| is_empty(r, it)) => {}
            Stmt::Loop(_) | Stmt::Block { .. } => {
                let mut after = self.held.clone();
                for var in assigned(stmt) {
                    after[var.id as usize] = None;
                }
                if is_loop(stmt) {
                    self.held.clone_from(&after);
                }
                r.copy_with(stmt, |r, body| {
                    self.scope(r, body);
                });
                self.held = after;
            }
            _ => r.copy_with(stmt, |_, _| {}),
        }
        !matches!(stmt, Stmt::Break(_))
    }

    fn op(&mut self, r: &mut Rewriter<'_>, ty: Scalar, op: &Op) -> Value {
        match (op, self.given.group) {
            (Op::Read(var), _) => return self.read(r, *var),
            (Op::Input(Input::GroupSize(axis)), Some(group)) => {
                return Value::usize(group[*axis as usize]);
            }
            (Op::Check { site, .. }, _)
                if self
                    .given
                    .proved
                    .is_some_and(|proved| proved.contains(*site)) =>
            {
                return Value::bool(true);
            }
            _ => {}
        }
        match r.op(op) {
            Op::Select(condition, a, b) => {
                let condition = self.decide(condition);
                self.algebra.op(&mut r.out, ty, Op::Select(condition, a, b))
            }
            Op::Load(access) if self.never_changes(access.memory) => *self
                .loaded
                .entry(access)
                .or_insert_with_key(|access| r.out.op(ty, Op::Load(access.clone()))),
            op => self.algebra.op(&mut r.out, ty, op),
        }
    }

    fn never_changes(&self, memory: Memory) -> bool {
        matches!(memory, Memory::Global(id) if self.given.arrays.get(id as usize).is_some_and(|array| !array.writable))
    }

    fn decide(&self, condition: Value) -> Value {
        let known = self.decided.iter().find(|(other, _)| *other == condition);
        known.map_or(condition, |(_, holds)| Value::bool(*holds))
    }

    fn read(&mut self, r: &mut Rewriter<'_>, var: Var) -> Value {
        *self.held[var.id as usize].get_or_insert_with(|| {
            let var = r.var(var);
            r.out.read(var)
        })
    }

    fn assign(&mut self, r: &mut Rewriter<'_>, var: Var, value: Value) {
        self.held[var.id as usize] = Some(value);
        if !self.speculating {
            let var = r.var(var);
            r.out.assign(var, value);
        }
    }

    /// Runs both sides, and selects what each of `vars` gets.
    fn speculate(
        &mut self,
        r: &mut Rewriter<'_>,
        condition: Value,
        then: &[Stmt],
        otherwise: &[Stmt],
        vars: &[Var],
    ) {
        let before: Vec<_> = vars.iter().map(|var| self.read(r, *var)).collect();
        let outer = std::mem::replace(&mut self.speculating, true);
        let [first, second] = [then, otherwise].map(|side| {
            for (var, value) in vars.iter().zip(&before) {
                self.assign(r, *var, *value);
            }
            self.block(r, side);
            vars.iter()
                .map(|var| self.read(r, *var))
                .collect::<Vec<_>>()
        });
        self.speculating = outer;
        for ((var, a), b) in vars.iter().zip(first).zip(second) {
            let value = self
                .algebra
                .op(&mut r.out, var.ty, Op::Select(condition, a, b));
            self.assign(r, *var, value);
        }
    }

    fn branch(
        &mut self,
        r: &mut Rewriter<'_>,
        condition: Value,
        then: &[Stmt],
        otherwise: &[Stmt],
        vars: &[Var],
    ) -> bool {
        let before = self.held.clone();
        let [(then, first), (otherwise, second)] =
            [(then, true), (otherwise, false)].map(|(side, holds)| {
                self.held.clone_from(&before);
                self.decided.push((condition, holds));
                r.out.open();
                let ends = self.scope(r, side);
                self.decided.pop();
                (r.out.close(), ends.then(|| self.held.clone()))
            });
        r.out.branch(condition, then, otherwise);
        match (first, second) {
            (None, None) => return false,
            (Some(held), None) | (None, Some(held)) => self.held = held,
            (Some(first), Some(second)) => {
                self.held = first
                    .iter()
                    .zip(&second)
                    .map(|(a, b)| a.filter(|_| a == b))
                    .collect();
                // Where `b` of `a && b` loads, the result should still be seen to imply `a`.
                for var in vars.iter().filter(|var| var.ty == Scalar::Bool) {
                    let is = |side: &Held, truth| {
                        [Some(condition), Some(Value::bool(truth))].contains(&side[var.id as usize])
                    };
                    let op = match (is(&first, true), is(&second, false)) {
                        _ if self.held[var.id as usize].is_some() => continue,
                        (_, true) => BinaryOp::And,
                        (true, _) => BinaryOp::Or,
                        _ => continue,
                    };
                    let whole = Op::Binary(op, condition, self.read(r, *var));
                    self.held[var.id as usize] =
                        Some(self.algebra.op(&mut r.out, Scalar::Bool, whole));
                }
            }
        }
        true
    }
}

/// Whether a loop is known to have no round.
fn is_empty(r: &Rewriter<'_>, counter: Counter) -> bool {
    let [start, end] = [counter.start, counter.end].map(|value| r.value(value).as_int());
    start.zip(end).is_some_and(|(start, end)| start >= end)
}

/// The operations in `stmt`, if all are cheap and harmless whatever their operands.
fn cost(stmt: &Stmt) -> Option<usize> {
    use BinaryOp::{Add, And, CopySign, Max, Min, Mul, Or, Shl, Shr, Sub, Xor};
    match stmt {
        Stmt::Assign(..) | Stmt::Let(_, Op::Read(_) | Op::Input(_) | Op::Param(_)) => Some(0),
        Stmt::Let(
            _,
            Op::Unary(UnaryOp::Neg | UnaryOp::Not | UnaryOp::Abs, _)
            | Op::Binary(Add | Sub | Mul | And | Or | Xor | Min | Max | CopySign, ..)
            | Op::Binary(Shl | Shr, _, Value::Constant(_))
            | Op::Compare(..)
            | Op::Fma(..)
            | Op::Select(..)
            | Op::Cast(_)
            | Op::Bitcast(_),
        ) => Some(1),
        Stmt::If { .. } => stmt.blocks().flatten().map(cost).sum(),
        _ => None,
    }
}
