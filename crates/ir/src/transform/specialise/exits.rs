//! Makes a jump out of several levels, such as a `return` in a loop, leave only the loop. A flag takes
//! it further, and simplifying then turns that into a branch, which a group can run together.
//!
//! ```text
//! '0: {                        =>  '1: for .. {
//!     '1: for .. {                     if t0 { v0: bool = true; break '1 }
//!         if t0 { break '0 }       }
//!     }                            if !v0 { .. }
//!     ..
//! }
//! ```

use std::collections::HashMap;
use std::slice::from_ref;

use crate::rewrite::{Pass, Rewriter};
use crate::visit::{breaks_out, contains, is_loop};
use crate::{Body, Label, Scalar, Stmt, Value, Var};

/// `None` if no innermost `for` loop has such a jump.
pub(super) fn localise(body: &Body) -> Option<Body> {
    let mut pass = Localise { changed: false };
    let body = Rewriter::run(body, &mut pass);
    pass.changed.then_some(body)
}

struct Localise {
    changed: bool,
}

impl Pass for Localise {
    fn stmt(&mut self, r: &mut Rewriter<'_>, stmt: &Stmt) {
        let looped = match stmt {
            Stmt::Loop(it) if it.counter.is_some() && !contains(&it.body, &is_loop) => it,
            _ => return r.copy(self, stmt),
        };
        self.changed |= breaks_out(from_ref(stmt));
        let (mut inside, mut targets) = (Vec::new(), Vec::new());
        stmt.walk(&mut |stmt| match stmt {
            Stmt::Break(label) if !inside.contains(label) && !targets.contains(label) => {
                targets.push(*label);
            }
            _ => inside.extend(stmt.label()),
        });
        let mut flagged = Flagged {
            own: looped.label,
            flags: HashMap::new(),
        };
        for &target in &targets {
            let flag = r.out.var(Scalar::Bool);
            r.out.assign(flag, Value::bool(false));
            flagged.flags.insert(target, flag);
        }
        r.copy(&mut flagged, stmt);
        for target in targets {
            let (is_taken, label) = (r.out.read(flagged.flags[&target]), r.label(target));
            r.out.when(is_taken, |out| out.push(Stmt::Break(label)));
        }
    }
}

struct Flagged {
    own: Label,
    flags: HashMap<Label, Var>,
}

impl Pass for Flagged {
    fn stmt(&mut self, r: &mut Rewriter<'_>, stmt: &Stmt) {
        match stmt {
            Stmt::Break(label) if let Some(flag) = self.flags.get(label) => {
                r.out.assign(*flag, Value::bool(true));
                r.out.push(Stmt::Break(r.label(self.own)));
            }
            _ => r.copy(self, stmt),
        }
    }
}
