//! Loop-invariant code motion: loads once what every round would load from an array that never
//! changes. The loads are in bounds only if the loop runs, so they get that condition.
//!
//! ```text
//! '0: for t2: usize in 0..t1 {  =>  if 0 < t1 {
//!     t3: f32 = g0[t0, 5]               t3: f32 = g0[t0, 5]
//!     ..                                '0: for t2: usize in 0..t1 { .. }
//! }                                 }
//! ```

use std::collections::HashSet;
use std::slice::from_ref;

use crate::analysis::formulas::is_total;
use crate::rewrite::{Pass, Rewriter};
use crate::visit::{assigned, breaks_out, each_use};
use crate::{Body, Counter, Kernel, Loop, Memory, Op, Stmt, Value};

/// The bytes that may be kept in registers through one loop.
const MOST_BYTES: u32 = 256;

/// `None` if there is no such load.
pub(super) fn hoist(kernel: &Kernel, body: &Body) -> Option<Body> {
    let mut pass = Hoist {
        kernel,
        changed: false,
    };
    let body = Rewriter::run(body, &mut pass);
    pass.changed.then_some(body)
}

struct Hoist<'a> {
    kernel: &'a Kernel,
    changed: bool,
}

impl Hoist<'_> {
    /// Which of the round's own statements can go before the loop, if a load is among them.
    fn invariants(&self, stmt: &Stmt, looped: &Loop, counter: Counter) -> Option<Vec<bool>> {
        let (assigned, mut moving) = (assigned(stmt), HashSet::from([Value::Temp(counter.temp)]));
        let (mut is_reached, mut bytes) = (true, 0);
        let mut judge = |stmt: &Stmt| {
            is_reached &= !breaks_out(from_ref(stmt));
            let Stmt::Let(temp, op) = stmt else {
                return false;
            };
            let mut is_fixed = true;
            each_use(stmt, |value| is_fixed &= !moving.contains(&value));
            is_fixed &= match op {
                Op::Read(var) => !assigned.contains(var),
                Op::Load(access) => {
                    let never_changes = matches!(access.memory, Memory::Global(id)
                        if !self.kernel.arrays[id as usize].writable);
                    is_reached && never_changes && bytes < MOST_BYTES
                }
                // Its promise may hold only in the loop.
                Op::Within { .. } => false,
                _ => is_total(op),
            };
            match is_fixed {
                true if matches!(op, Op::Load(_)) => bytes += temp.ty.size().max(4),
                true => {}
                false => _ = moving.insert(Value::Temp(*temp)),
            }
            is_fixed
        };
        let invariants = looped.body.iter().map(&mut judge).collect();
        (bytes > 0).then_some(invariants)
    }
}

impl Pass for Hoist<'_> {
    fn stmt(&mut self, r: &mut Rewriter<'_>, stmt: &Stmt) {
        if let Stmt::Loop(looped) = stmt
            && let Some(counter) = looped.counter
            && let Some(invariants) = self.invariants(stmt, looped, counter)
        {
            self.changed = true;
            let mut part = |r: &mut Rewriter<'_>, before: bool| {
                let stmts = looped.body.iter().zip(&invariants);
                (stmts.filter(|it| *it.1 == before)).for_each(|(stmt, _)| self.stmt(r, stmt));
            };
            let runs = r.out.less(r.value(counter.start), r.value(counter.end));
            let then = r.block(|r| {
                part(r, true);
                r.copy_with(stmt, |r, _| part(r, false));
            });
            r.out.branch(runs, then, Vec::new());
        } else {
            r.copy(self, stmt);
        }
    }
}
