//! Full unrolling: writes out each round of the innermost short loops.
//!
//! ```text
//! '0: for t1: usize in 0..2 {  =>  t2: f32 = g0[t0, 0]
//!     t2: f32 = g0[t0, t1]         t3: f32 = g0[t0, 1]
//! }
//! ```
//!
//! A device's compiler would do so too, but too late for items to share those loads, or for them to
//! become one wide one.

use std::collections::HashSet;

use super::constants::is_inexact;
use crate::analysis::loops::SHORT;
use crate::rewrite::{Pass, Rewriter};
use crate::simplify::{scalarize, simplify};
use crate::visit::{breaks_out, contains, count, each_operand, is_loop};
use crate::{Body, Counter, Loop, Memory, Op, Stmt, Value};

/// The most statements that one loop becomes. A thread's items each get a copy.
const MOST_STATEMENTS: u64 = 768;

/// `None` if there is no such loop.
pub(super) fn expand(body: &Body) -> Option<Body> {
    let mut pass = Expand { changed: false };
    let body = Rewriter::run(body, &mut pass);
    pass.changed.then(|| {
        let mut body = simplify(body);
        scalarize(&mut body);
        body
    })
}

struct Expand {
    changed: bool,
}

impl Pass for Expand {
    fn stmt(&mut self, r: &mut Rewriter<'_>, stmt: &Stmt) {
        if let Stmt::Loop(looped) = stmt
            && let Some((counter, trips)) = looped.counter.zip(looped.trips())
            && let Some(start) = counter.start.as_int()
            && is_worthwhile(looped, counter, trips)
        {
            self.changed = true;
            for round in start..start + i128::from(trips) {
                r.bind(counter.temp, Value::int(counter.temp.ty, round));
                r.inline(self, &looped.body);
            }
        } else if let Stmt::Let(temp, Op::Load(access)) = stmt
            && let (Memory::Table(id), Some(at)) = (access.memory, r.value(access.offset).as_int())
            && let Some(constant) = r.source.tables[id as usize].values.get(at as usize)
        {
            r.bind(*temp, Value::Constant(*constant));
        } else {
            r.copy(self, stmt);
        }
    }
}

fn is_worthwhile(looped: &Loop, counter: Counter, trips: u64) -> bool {
    let is_work = |stmt: &Stmt| !matches!(stmt, Stmt::Assign(..) | Stmt::Let(_, Op::Read(_)));
    trips <= SHORT
        && trips * count(&looped.body, is_work) as u64 <= MOST_STATEMENTS
        && !contains(&looped.body, &is_loop)
        && !breaks_out(&looped.body)
        && !feeds_inexact(looped, counter)
}

/// Whether a function such as `exp` would get a constant. Whether it is then worked out beforehand
/// is left to the device's compiler, as it is in a plain schedule.
fn feeds_inexact(looped: &Loop, counter: Counter) -> bool {
    let (mut constants, mut found) = (HashSet::from([Value::Temp(counter.temp)]), false);
    let mut visit = |stmt: &Stmt| {
        let Stmt::Let(temp, op) = stmt else { return };
        let (mut any, mut all) = (false, true);
        each_operand(op, |value| {
            any |= constants.contains(&value);
            all &= constants.contains(&value) || matches!(value, Value::Constant(_));
        });
        found |= any && is_inexact(op);
        let is_table = matches!(op, Op::Load(it) if matches!(it.memory, Memory::Table(_)));
        if any && all && (op.is_pure() || is_table) {
            constants.insert(Value::Temp(*temp));
        }
    };
    looped.body.iter().for_each(|stmt| stmt.walk(&mut visit));
    found
}
