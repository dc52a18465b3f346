//! Divergence analysis: finds what can differ between the active lanes of a batch.
//!
//! ```text
//! '0: loop {                       // divergent, since lanes leave it at different times
//!     if t0 { break '0 }           // `t0` varies
//!     v0: f32 = t1                 // nothing reads it later, so it can be set in every lane
//!     v1: u32 = t2                 // partial: the lanes that have left must keep theirs
//! }
//! g0[t3]: u32 = v1
//! ```
//!
//! Unlike for barriers, a value that is the same in all the lanes that reach it counts as uniform.

use std::collections::HashSet;

use wavelaunch_ir::visit::each_use;
use wavelaunch_ir::{Block, Body, Input, Label, Memory, Op, Stmt, Value};

use super::liveness::{Liveness, Vars};
use crate::variant::Variant;

pub(super) struct Divergence {
    temps: Vec<bool>,
    pub vars: Vec<bool>,
    /// By label: whether some lanes may wait at its end for others.
    labels: Vec<bool>,
    /// The addresses of the assignments that must leave inactive lanes as they are.
    partial: HashSet<*const Stmt>,
}

impl Divergence {
    pub fn of(body: &Body, liveness: &Liveness, variant: &Variant, sees_group: bool) -> Self {
        let mut walk = Walk {
            found: Self {
                temps: vec![false; body.temps as usize],
                vars: vec![false; body.vars.len()],
                labels: vec![false; body.labels as usize],
                partial: HashSet::new(),
            },
            liveness,
            variant,
            sees_group,
            around: Vec::new(),
            changed: true,
        };
        while std::mem::take(&mut walk.changed) {
            walk.block(&body.block, &Vars::default());
        }
        walk.found
    }

    pub fn varies(&self, value: Value) -> bool {
        matches!(value, Value::Temp(temp) if self.temps[temp.id as usize])
    }

    pub fn diverges(&self, label: Label) -> bool {
        self.labels[label.0 as usize]
    }

    pub fn is_partial(&self, assignment: &Stmt) -> bool {
        self.partial.contains(&std::ptr::from_ref(assignment))
    }
}

/// Moves what a branch has beside a side that breaks to after that branch, where it needs no mask of
/// its own: `if c { break } else { .. }` becomes `if c { break }; ..`.
pub(super) fn flatten_exits(block: &mut Block) {
    let breaks = |side: &Block| matches!(side.last(), Some(Stmt::Break(_)));
    let mut pending = std::mem::take(block);
    pending.reverse();
    while let Some(mut stmt) = pending.pop() {
        match &mut stmt {
            Stmt::If {
                then, otherwise, ..
            } => {
                if breaks(then) {
                    pending.extend(otherwise.drain(..).rev());
                } else if breaks(otherwise) {
                    pending.extend(then.drain(..).rev());
                }
                [then, otherwise].into_iter().for_each(flatten_exits);
            }
            Stmt::Loop(looped) => flatten_exits(&mut looped.body),
            Stmt::Block { body, .. } => flatten_exits(body),
            _ => {}
        }
        block.push(stmt);
    }
}

struct Walk<'a> {
    found: Divergence,
    liveness: &'a Liveness,
    variant: &'a Variant,
    sees_group: bool,
    /// The enclosing labels, with `None` for each divergent branch.
    around: Vec<Option<Label>>,
    changed: bool,
}

impl Walk<'_> {
    /// `needed` are the variables that some waiting lane may read.
    fn block(&mut self, block: &[Stmt], needed: &Vars) {
        for stmt in block {
            self.stmt(stmt, needed);
        }
    }

    fn stmt(&mut self, stmt: &Stmt, needed: &Vars) {
        let mut varies = false;
        each_use(stmt, |value| varies |= self.found.varies(value));
        match stmt {
            Stmt::Let(temp, op) => self.found.temps[temp.id as usize] = varies || self.spreads(op),
            Stmt::Assign(var, _) => {
                if needed.contains(var.id) {
                    self.found.partial.insert(stmt);
                    varies = true;
                }
                self.changed |= raise(&mut self.found.vars[var.id as usize], varies);
            }
            Stmt::If {
                then, otherwise, ..
            } if varies => {
                let liveness = self.liveness;
                let waiting = &liveness.branches[&std::ptr::from_ref(stmt)];
                self.around.push(None);
                for (side, waiting) in [then, otherwise].into_iter().zip(waiting) {
                    self.block(side, &with(needed, waiting));
                }
                self.around.pop();
            }
            Stmt::Break(label) => {
                let between = (self.around.iter().rev()).take_while(|it| **it != Some(*label));
                let splits = { between }.any(|it| it.is_none_or(|it| self.found.diverges(it)));
                self.changed |= raise(&mut self.found.labels[label.0 as usize], splits);
            }
            _ if let Some(label) = stmt.label() => {
                if let Some(counter) = stmt.counter() {
                    self.found.temps[counter.temp.id as usize] = self.found.varies(counter.start);
                }
                self.found.labels[label.0 as usize] |= varies;
                let needed = match self.found.diverges(label) {
                    true => &with(needed, &self.liveness.ends[&label]),
                    false => needed,
                };
                self.around.push(Some(label));
                stmt.blocks().for_each(|body| self.block(body, needed));
                self.around.pop();
            }
            _ => stmt.blocks().for_each(|side| self.block(side, needed)),
        }
    }

    /// Whether its result can vary though its operands do not.
    fn spreads(&self, op: &Op) -> bool {
        let variant = self.variant;
        let spans = |axis: u8| usize::from(axis) >= variant.first_spanned;
        let has_side = |axis: u8| self.sees_group && variant.group[usize::from(axis)] > 1;
        match op {
            Op::Read(var) => self.found.vars[var.id as usize],
            Op::Input(Input::Index(axis)) => spans(*axis) || has_side(*axis),
            Op::Input(Input::Group(axis)) => spans(*axis),
            Op::Input(Input::Local(axis)) => has_side(*axis),
            Op::Load(access) => match access.memory {
                Memory::Private(_) => true,
                Memory::Shared(_) => !variant.has_one_unit(),
                Memory::Global(_) | Memory::Table(_) => false,
            },
            Op::Atomic { .. } | Op::CompareExchange { .. } | Op::Collective { .. } => true,
            _ => false,
        }
    }
}

/// Sets a flag if `raised`, and tells whether that changed it.
fn raise(flag: &mut bool, raised: bool) -> bool {
    raised && !std::mem::replace(flag, true)
}

fn with(some: &Vars, more: &Vars) -> Vars {
    let mut all = some.clone();
    all.join(more);
    all
}
