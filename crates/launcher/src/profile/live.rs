//! Liveness. A kernel as it was lowered has operations whose results nothing uses, such as the
//! reciprocal that `powi(2)` would need for a negative exponent. No finding should speak of those.

use wavelaunch_ir::visit::each_use;
use wavelaunch_ir::{Body, Op, Stmt, Value};

/// Whether each temporary and each variable is used.
#[derive(Clone, PartialEq)]
pub(super) struct Live {
    temps: Vec<bool>,
    vars: Vec<bool>,
}

impl Live {
    pub fn of(body: &Body) -> Self {
        let mut all = Vec::new();
        body.walk(|stmt| all.push(stmt));
        let mut live = Self {
            temps: vec![false; body.temps as usize],
            vars: vec![false; body.vars.len()],
        };
        // In a loop, a variable can be read above the line that sets it, which takes another pass.
        loop {
            let before = live.clone();
            all.iter().rev().for_each(|stmt| live.note_uses(stmt));
            if live == before {
                return live;
            }
        }
    }

    /// Whether the statement has an effect, or a result that is used.
    pub fn has(&self, stmt: &Stmt) -> bool {
        match stmt {
            Stmt::Let(temp, op) => op.has_effect() || self.temps[temp.id as usize],
            Stmt::Assign(var, _) => self.vars[var.id as usize],
            _ => true,
        }
    }

    fn note_uses(&mut self, stmt: &Stmt) {
        if !self.has(stmt) {
            return;
        }
        if let Stmt::Let(_, Op::Read(var)) = stmt {
            self.vars[var.id as usize] = true;
        }
        each_use(stmt, |value| {
            if let Value::Temp(temp) = value {
                self.temps[temp.id as usize] = true;
            }
        });
    }
}
