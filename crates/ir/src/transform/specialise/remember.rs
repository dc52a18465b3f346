//! Remembers a load whose index seldom changes, as that of the best element so far does. The rest of
//! the round then waits for no memory, and the loop can be spread.
//!
//! ```text
//! for j in 1..n {                   =>  for j in 1..n {
//!     if x[j] > x[at] { at = j }            if at != last { best = x[at]; last = at }
//! }                                         if x[j] > best { at = j }
//!                                       }
//! ```

use std::collections::HashSet;

use crate::analysis::formulas::is_total;
use crate::rewrite::{Pass, Rewriter};
use crate::visit::{Definitions, assigned, contains, each_use, is_loop};
use crate::{Body, CompareOp, Kernel, Memory, Op, Scalar, Stmt, Temp, Value, Var};

/// `None` if there is no such load.
pub(super) fn remember(kernel: &Kernel, body: &Body) -> Option<Body> {
    let mut pass = Remember {
        kernel,
        definitions: Definitions::of(body),
        changed: false,
    };
    let body = Rewriter::run(body, &mut pass);
    pass.changed.then_some(body)
}

struct Remember<'a> {
    kernel: &'a Kernel,
    definitions: Definitions<'a>,
    changed: bool,
}

impl Remember<'_> {
    /// Whether a round may leave `var` as it was.
    fn may_stay(&self, round: &[Stmt], var: Var) -> bool {
        let is_old = |value: &Value| self.definitions.get(*value) == Some(&Op::Read(var));
        round.iter().all(|stmt| match stmt {
            Stmt::Assign(it, value) if *it == var => {
                matches!(self.definitions.get(*value), Some(Op::Select(_, a, b)) if is_old(a) || is_old(b))
            }
            _ => true,
        })
    }

    /// The round's own loads in which one part of the index is such a variable and the rest are fixed,
    /// each with the number of that part.
    fn loads(&self, stmt: &Stmt, round: &[Stmt]) -> Vec<(Temp, usize)> {
        let assigned = assigned(stmt);
        let mut moving: HashSet<_> = stmt.result().map(Value::Temp).into_iter().collect();
        let (mut slow, mut found) = (HashSet::new(), Vec::new());
        for stmt in round {
            let Stmt::Let(temp, op) = stmt else { continue };
            let (mut is_moving, mut is_slow) = (false, false);
            each_use(stmt, |value| {
                is_moving |= moving.contains(&value);
                is_slow |= slow.contains(&value);
            });
            match op {
                Op::Read(var) if assigned.contains(var) => {
                    (is_moving, is_slow) = (!self.may_stay(round, *var), true);
                }
                Op::Load(access) => {
                    let parts = || (0..).zip(&access.index).filter(|it| slow.contains(it.1));
                    let never_changes = matches!(access.memory, Memory::Global(id)
                        if !self.kernel.arrays[id as usize].writable);
                    if never_changes
                        && !is_moving
                        && parts().count() == 1
                        && !slow.contains(&access.offset)
                    {
                        found.extend(parts().map(|it| (*temp, it.0)));
                    }
                    is_moving = true;
                }
                _ => is_moving |= !(is_total(op) || matches!(op, Op::Read(_))),
            }
            match (is_moving, is_slow) {
                (true, _) => moving.insert(Value::Temp(*temp)),
                (false, true) => slow.insert(Value::Temp(*temp)),
                (false, false) => false,
            };
        }
        found
    }
}

impl Pass for Remember<'_> {
    fn stmt(&mut self, r: &mut Rewriter<'_>, stmt: &Stmt) {
        let loads = match stmt {
            Stmt::Loop(it) if !contains(&it.body, &is_loop) => self.loads(stmt, &it.body),
            _ => Vec::new(),
        };
        if loads.is_empty() {
            return r.copy(self, stmt);
        }
        self.changed = true;
        let mut memos = Vec::new();
        for (temp, part) in loads {
            let (last, held) = (r.out.var(Scalar::Usize), r.out.var(temp.ty));
            // No array has this index.
            r.out.assign(last, Value::usize(usize::MAX));
            memos.push((temp, part, last, held));
        }
        r.copy_with(stmt, |r, round| {
            for stmt in round {
                let memo = memos.iter().find(|it| stmt.result() == Some(it.0));
                let (Stmt::Let(_, Op::Load(access)), Some(&(temp, part, last, held))) =
                    (stmt, memo)
                else {
                    self.stmt(r, stmt);
                    continue;
                };
                let (access, before) = (r.access(access), r.out.read(last));
                let index = access.index[part];
                let has_moved = r.out.compare(CompareOp::Ne, index, before);
                r.out.when(has_moved, |out| {
                    let value = out.load(access);
                    out.assign(held, value);
                    out.assign(last, index);
                });
                let value = r.out.read(held);
                r.bind(temp, value);
            }
        });
    }
}
