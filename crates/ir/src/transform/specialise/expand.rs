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

use std::collections::HashMap;

use super::constants::{Holder, is_inexact};
use crate::analysis::loops::SHORT;
use crate::rewrite::{Pass, Rewriter};
use crate::simplify::{scalarize, simplify};
use crate::visit::{assigned, breaks_out, contains, count, each_use, is_loop};
use crate::{Body, Loop, Memory, Op, Stmt, Value};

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
            && is_worthwhile(r.source, looped, trips)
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

fn is_worthwhile(body: &Body, looped: &Loop, trips: u64) -> bool {
    let is_work = |stmt: &Stmt| !matches!(stmt, Stmt::Assign(..) | Stmt::Let(_, Op::Read(_)));
    trips <= SHORT
        && trips * count(&looped.body, is_work) as u64 <= MOST_STATEMENTS
        && !contains(&looped.body, &is_loop)
        && !breaks_out(&looped.body)
        && !feeds_inexact(body, looped)
}

/// Whether a function such as `exp` would get a new constant, in the first round or after the loop.
/// Whether it is then worked out beforehand is left to the device's compiler, as in a plain schedule.
fn feeds_inexact(body: &Body, looped: &Loop) -> bool {
    // What holds a constant at this point in the text, with whether only expanding makes it one.
    let (mut constants, mut found) = (HashMap::new(), false);
    body.walk(|stmt| {
        let (mut is_new, mut is_constant) = (false, true);
        let mut join = |holder| match holder {
            Holder::Value(Value::Constant(_)) | Holder::Memory(Memory::Table(_)) => {}
            _ if let Some(new) = constants.get(&holder) => is_new |= new,
            _ => is_constant = false,
        };
        each_use(stmt, |value| join(Holder::Value(value)));
        let result = match stmt {
            Stmt::Let(temp, op) => {
                match op {
                    Op::Read(var) => join(Holder::Var(*var)),
                    Op::Load(access) => join(Holder::Memory(access.memory)),
                    Op::Input(_) => return,
                    _ if !op.is_pure() => return,
                    _ => found |= is_new && is_inexact(op),
                }
                Holder::Value(Value::Temp(*temp))
            }
            Stmt::Assign(var, _) => Holder::Var(*var),
            Stmt::Store(access, _) if matches!(access.memory, Memory::Private(_)) => {
                Holder::Memory(access.memory)
            }
            Stmt::Loop(it) if it.label == looped.label => {
                for var in assigned(stmt) {
                    constants
                        .entry(Holder::Var(var))
                        .and_modify(|new| *new = true);
                }
                let counter = stmt.result().map(|it| Holder::Value(Value::Temp(it)));
                return constants.extend(counter.map(|it| (it, true)));
            }
            _ => return,
        };
        match is_constant {
            true => constants.insert(result, is_new),
            false => constants.remove(&result),
        };
    });
    found
}
