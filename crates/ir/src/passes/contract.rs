//! Floating-point contraction: fuses multiplies with adds.
//!
//! ```text
//! t3: f32 = t0 * t1  =>  t3: f32 = t0 * t1    // `simplify` drops this if nothing else uses it
//! t4: f32 = t3 + t2      t4: f32 = fma(t0, t1, t2)
//! ```
//!
//! Fusing changes the rounding. So it is done here, before anything that depends on the variant, and
//! not by the device's compiler: every schedule then gives the same bits.

use crate::rewrite::{Pass, Rewriter};
use crate::visit::Definitions;
use crate::{BinaryOp, Body, Op, Stmt, UnaryOp, Value};

pub(crate) fn contract(body: &Body) -> Body {
    Rewriter::run(body, &mut Contract(Definitions::of(body)))
}

struct Contract<'a>(Definitions<'a>);

impl Contract<'_> {
    fn factors(&self, r: &Rewriter<'_>, value: Value) -> Option<(Value, Value)> {
        match self.0.get(value)? {
            Op::Binary(BinaryOp::Mul, a, b) => Some((r.value(*a), r.value(*b))),
            _ => None,
        }
    }
}

impl Pass for Contract<'_> {
    fn stmt(&mut self, r: &mut Rewriter<'_>, stmt: &Stmt) {
        let &Stmt::Let(temp, Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), left, right)) = stmt
        else {
            return r.copy(self, stmt);
        };
        let signed = |r: &mut Rewriter<'_>, value| match op {
            BinaryOp::Sub => r.out.unary(UnaryOp::Neg, value),
            _ => value,
        };
        let fused = match (self.factors(r, left), self.factors(r, right)) {
            _ if !temp.ty.is_float() => return r.copy(self, stmt),
            (Some((a, b)), _) => Op::Fma(a, b, signed(r, r.value(right))),
            (_, Some((a, b))) => Op::Fma(signed(r, a), b, r.value(left)),
            _ => return r.copy(self, stmt),
        };
        let value = r.out.op(temp.ty, fused);
        r.bind(temp, value);
    }
}
