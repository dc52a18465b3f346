//! Dead code elimination, by mark and sweep: keeps the effects, and all that they depend on.
//!
//! ```text
//! t1: f32 = g0[t0]   =>  t1: f32 = g0[t0]
//! t2: f32 = t1 * t1      g1[t0]: f32 = t1
//! v0: f32 = t2
//! g1[t0]: f32 = t1
//! ```
//!
//! With [`Goal::Checks`] it is program slicing: only what decides the checks is kept.

use crate::visit::each_use;
use crate::{Block, Body, Memory, Op, Stmt, Temp, Value};

/// What must be kept.
#[derive(Clone, Copy)]
pub(crate) enum Goal {
    /// All that can be observed.
    Effects,
    /// What decides the checks, looking only through the operations that pass this test. The
    /// others lose their operands, so the body can no longer be run.
    Checks(fn(Temp, &Op) -> bool),
}

pub(crate) fn remove_dead_code(body: &mut Body, goal: Goal) {
    let mut needs = Needs {
        goal,
        temps: vec![false; body.temps as usize],
        vars: vec![false; body.vars.len()],
        privates: vec![false; body.privates.len()],
        labels: vec![false; body.labels as usize],
        changed: true,
    };
    while std::mem::take(&mut needs.changed) {
        needs.mark(&body.block);
    }
    needs.retain(&mut body.block);
}

struct Needs {
    goal: Goal,
    temps: Vec<bool>,
    vars: Vec<bool>,
    privates: Vec<bool>,
    labels: Vec<bool>,
    /// Whether something was marked that code already passed may depend on.
    changed: bool,
}

impl Needs {
    /// Whether `stmt` is needed whatever is inside it.
    fn is_needed(&self, stmt: &Stmt) -> bool {
        let effects = matches!(self.goal, Goal::Effects);
        match stmt {
            Stmt::Let(_, Op::Check { .. }) => true,
            Stmt::Let(temp, op) => self.temps[temp.id as usize] || (effects && op.has_effect()),
            Stmt::Assign(var, _) => self.vars[var.id as usize],
            Stmt::Store(access, _) => match access.memory {
                Memory::Private(id) => effects && self.privates[id as usize],
                _ => effects,
            },
            Stmt::WideLoad(temps, _) => temps.iter().any(|temp| self.temps[temp.id as usize]),
            Stmt::WideStore(..) => effects,
            Stmt::Break(label) => self.labels[label.0 as usize],
            Stmt::If { .. } | Stmt::Block { .. } => false,
            // An open loop may never end, which can be observed.
            Stmt::Loop(looped) => effects && looped.counter.is_none(),
            Stmt::Barrier(_) | Stmt::Print { .. } | Stmt::Shared { .. } => effects,
        }
    }

    /// Marks what the needed statements use, and tells whether there are any.
    fn mark(&mut self, block: &[Stmt]) -> bool {
        let mut any = false;
        for stmt in block.iter().rev() {
            let mut needed = self.is_needed(stmt);
            for inner in stmt.blocks() {
                needed |= self.mark(inner);
            }
            if needed {
                self.mark_uses(stmt);
                any = true;
            }
        }
        any
    }

    fn mark_uses(&mut self, stmt: &Stmt) {
        let mut need = |value| {
            if let Value::Temp(temp) = value {
                self.temps[temp.id as usize] = true;
            }
        };
        match (self.goal, stmt) {
            (Goal::Checks(_), Stmt::Let(_, Op::Check { holds, .. })) => need(*holds),
            (Goal::Checks(sees_through), Stmt::Let(temp, op)) if !sees_through(*temp, op) => return,
            _ => each_use(stmt, need),
        }
        let flag = match stmt {
            Stmt::Let(_, Op::Read(var)) => &mut self.vars[var.id as usize],
            Stmt::Let(_, Op::Load(access)) => match access.memory {
                Memory::Private(id) => &mut self.privates[id as usize],
                _ => return,
            },
            _ if let Some(label) = stmt.label() => &mut self.labels[label.0 as usize],
            _ => return,
        };
        self.changed |= !std::mem::replace(flag, true);
    }

    fn retain(&self, block: &mut Block) {
        block.retain_mut(|stmt| {
            stmt.blocks_mut().for_each(|inner| self.retain(inner));
            self.is_needed(stmt) || stmt.blocks().any(|inner| !inner.is_empty())
        });
    }
}
