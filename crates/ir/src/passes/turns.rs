//! Has the items of a group take turns from one barrier to the next, where they would otherwise run
//! each statement together. One that waits for a lock then cannot hold up the one that has it.
//!
//! ```text
//! t1: f32 = g0[t0]  =>  for t4: usize in 0..size {
//! s0[t2]: f32 = t1          if t4 == local { t1: f32 = g0[t0]; s0[t2]: f32 = t1; v0: f32 = t1 }
//! barrier               }
//!                       t1: f32 = v0
//!                       barrier
//! ```

use std::slice::from_ref;

use crate::rewrite::{Pass, Rewriter};
use crate::visit::{contains, is_barrier};
use crate::{Body, Input, Op, Scalar, Stmt, Value};

pub(super) fn take_turns(body: &Body, group: &[usize]) -> Body {
    let mut r = Rewriter::new(body);
    let mut local = Value::usize(0);
    for (axis, side) in (0..).zip(group) {
        let outer = r.out.mul(local, Value::usize(*side));
        let own = r.out.op(Scalar::Usize, Op::Input(Input::Local(axis)));
        local = r.out.add(outer, own);
    }
    let size = Value::usize(group.iter().product());
    Turns { local, size }.block(&mut r, &body.block);
    r.out.finish()
}

struct Turns {
    /// The item's place in its group.
    local: Value,
    size: Value,
}

impl Turns {
    fn block(&self, r: &mut Rewriter<'_>, block: &[Stmt]) {
        let waits = |stmt: &Stmt| contains(from_ref(stmt), &is_barrier);
        for run in block.chunk_by(|one, next| !waits(one) && !waits(next)) {
            match waits(&run[0]) {
                true => r.copy_with(&run[0], |r, inner| self.block(r, inner)),
                false => self.in_turns(r, run),
            }
        }
    }

    fn in_turns(&self, r: &mut Rewriter<'_>, run: &[Stmt]) {
        let temps = run.iter().filter_map(|stmt| match stmt {
            Stmt::Let(temp, _) => Some((*temp, r.out.var(temp.ty))),
            _ => None,
        });
        let kept: Vec<_> = temps.collect();
        let (label, turn) = (r.out.label(), r.out.temp(Scalar::Usize));
        let body = r.block(|r| {
            let is_own = r.out.equal(Value::Temp(turn), self.local);
            let then = r.block(|r| {
                r.inline(&mut Unchanged, run);
                for (temp, var) in &kept {
                    let value = r.value(Value::Temp(*temp));
                    r.out.assign(*var, value);
                }
            });
            r.out.branch(is_own, then, Vec::new());
        });
        let turns = Value::usize(0)..self.size;
        r.out
            .push(Stmt::Loop(crate::Loop::counted(label, turn, turns, body)));
        for (temp, var) in kept {
            let value = r.out.read(var);
            r.bind(temp, value);
        }
    }
}

struct Unchanged;

impl Pass for Unchanged {
    fn stmt(&mut self, r: &mut Rewriter<'_>, stmt: &Stmt) {
        r.copy(self, stmt);
    }
}
