//! Moves the arithmetic of a guarded access out of its branch. Accesses then share what their offsets
//! have in common, and each becomes one predicated instruction.
//!
//! ```text
//! if t0 {                   =>  t3: usize = t1 * t2
//!     t3: usize = t1 * t2       if t0 {
//!     g0[t3]: f32 = t4              g0[t3]: f32 = t4
//! }                             }
//! ```

use crate::analysis::formulas::is_total;
use crate::rewrite::{Pass, Rewriter};
use crate::visit::access_of;
use crate::{Body, Stmt};

pub(crate) fn predicate(body: &Body) -> Body {
    Rewriter::run(body, &mut Predicate)
}

struct Predicate;

impl Pass for Predicate {
    fn stmt(&mut self, r: &mut Rewriter<'_>, stmt: &Stmt) {
        let is_arithmetic = |stmt: &&Stmt| matches!(stmt, Stmt::Let(temp, op) if !temp.ty.is_float() && is_total(op));
        if let Stmt::If {
            condition,
            then,
            otherwise,
        } = stmt
            && let (before, rest) = then.split_at(then.iter().take_while(is_arithmetic).count())
            && let [access] | [access, Stmt::Assign(..)] = rest
            && access_of(access).is_some()
            && otherwise.is_empty()
        {
            r.inline(self, before);
            let then = r.block(|r| r.inline(self, rest));
            r.out.branch(r.value(*condition), then, Vec::new());
        } else {
            r.copy(self, stmt);
        }
    }
}
