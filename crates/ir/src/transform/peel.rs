//! Loop peeling: writes out the first rounds of a `while` loop with a barrier, where constants show
//! how many it will have. In a group of 4:
//!
//! ```text
//! let mut step = size / 2;  =>  barrier(); if me < 2 { tile[me] += tile[me + 2] }
//! while step > 0 {              barrier(); if me < 1 { tile[me] += tile[me + 1] }
//!     barrier();
//!     if me < step { tile[me] += tile[me + step] }
//!     step /= 2;
//! }
//! ```
//!
//! The loop itself follows those rounds, until `simplify` finds that it is never reached. So a wrong
//! count costs only time.

use std::collections::HashMap;

use crate::builder::fold;
use crate::rewrite::{Pass, Rewriter};
use crate::visit::{assigned, contains, count, is_barrier, is_loop, map_operands};
use crate::{Body, Loop, Op, Stmt, Temp, Value, Var};

/// The most statements that one loop becomes.
const MOST_STATEMENTS: usize = 1024;
const MOST_ROUNDS: usize = 16;

/// `None` if there is no such loop.
pub(crate) fn peel(body: &Body) -> Option<Body> {
    let mut pass = Peel::default();
    let body = Rewriter::run(body, &mut pass);
    pass.changed.then_some(body)
}

#[derive(Default)]
struct Peel {
    /// The variables that have been set to a constant since the last branch or loop.
    constants: HashMap<Var, Value>,
    changed: bool,
}

impl Pass for Peel {
    fn stmt(&mut self, r: &mut Rewriter<'_>, stmt: &Stmt) {
        match stmt {
            Stmt::Assign(var, value @ Value::Constant(_)) => {
                self.constants.insert(*var, *value);
            }
            Stmt::Assign(var, _) => drop(self.constants.remove(var)),
            Stmt::Loop(looped) if let Some(rounds) = self.rounds(looped) => {
                self.changed = true;
                self.constants.clear();
                let label = r.define(looped.label);
                let body = r.block(|r| {
                    (0..rounds).for_each(|_| r.inline(self, &looped.body));
                    r.copy(self, stmt);
                });
                return r.out.push(Stmt::Block { label, body });
            }
            _ => {}
        }
        r.copy_with(stmt, |r, block| {
            self.constants.clear();
            r.inline(self, block);
            self.constants.clear();
        });
    }
}

impl Peel {
    /// How many rounds the loop starts, if it is worth peeling.
    fn rounds(&self, looped: &Loop) -> Option<usize> {
        let body = &looped.body;
        if looped.counter.is_some() || !contains(body, &is_barrier) || contains(body, &is_loop) {
            return None;
        }
        let mut run = DryRun {
            vars: self.constants.clone(),
            temps: HashMap::new(),
        };
        let most = MOST_ROUNDS.min(MOST_STATEMENTS / count(body, |_| true));
        (1..=most).find(|_| run.breaks(body))
    }
}

/// Follows the values that are constants.
struct DryRun {
    vars: HashMap<Var, Value>,
    temps: HashMap<Temp, Option<Value>>,
}

impl DryRun {
    fn constant(&self, value: Value) -> Option<Value> {
        match value {
            Value::Constant(_) => Some(value),
            Value::Temp(temp) => *self.temps.get(&temp)?,
        }
    }

    /// Whether `block` is sure to reach a break.
    fn breaks(&mut self, block: &[Stmt]) -> bool {
        block.iter().any(|stmt| {
            match stmt {
                Stmt::Break(_) => return true,
                Stmt::Let(temp, op) => {
                    let value = self.result(*temp, op);
                    self.temps.insert(*temp, value);
                }
                Stmt::Assign(var, value) if let Some(value) = self.constant(*value) => {
                    self.vars.insert(*var, value);
                }
                Stmt::If {
                    condition,
                    then,
                    otherwise,
                } if let Some(holds) = self.constant(*condition) => {
                    let is_true = holds == Value::bool(true);
                    return self.breaks(if is_true { then } else { otherwise });
                }
                _ => (assigned(stmt).iter()).for_each(|var| _ = self.vars.remove(var)),
            }
            false
        })
    }

    fn result(&self, temp: Temp, op: &Op) -> Option<Value> {
        if let Op::Read(var) = op {
            return self.vars.get(var).copied();
        }
        let mut op = op.clone();
        map_operands(&mut op, |value| self.constant(value).unwrap_or(value));
        fold(temp.ty, &op).filter(|value| matches!(value, Value::Constant(_)))
    }
}
