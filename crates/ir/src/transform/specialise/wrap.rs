//! Strength reduction of the remainder in a periodic index, such as `(i + n - 1) % n`. The dividend
//! is nearly always within a period or two, so subtracting will do. In outline:
//!
//! ```text
//! t2: usize = t0 % t1  =>  v0: usize = t0, less t1 while it is at least t1, but twice at most
//!                          if v0 >= t1 { v0: usize = t0 % t1 }
//! ```
//!
//! These go to the start of the kernel, since a branch between two loads keeps them from overlapping.

use std::collections::HashMap;

use crate::analysis::formulas::Formulas;
use crate::analysis::polynomial::Polynomials;
use crate::rewrite::{Pass, Rewriter};
use crate::{BinaryOp, Body, Builder, CompareOp, Op, Stmt, Temp, UnaryOp, Value};

/// `None` if there is no such remainder.
pub(super) fn wrap(body: &Body) -> Option<Body> {
    let (formulas, polynomials) = (Formulas::of(body), Polynomials::of(body));
    // One index, with at most the period and a constant added.
    let is_near = |dividend: Value, period: Value| {
        let (mut rest, period) = (polynomials.get(dividend), polynomials.get(period));
        rest.terms
            .retain(|it, by| !(it.is_empty() || period.terms.get(it) == Some(by)));
        matches!(Vec::from_iter(rest.terms)[..], [(ref factors, 1)]
            if matches!(factors[..], [temp] if formulas.index_axis(Value::Temp(temp)).is_some()))
    };
    let (mut r, mut pass) = (Rewriter::new(body), Wrapped(HashMap::new()));
    body.walk(|stmt| {
        if let &Stmt::Let(temp, Op::Binary(BinaryOp::Rem, a, b @ Value::Temp(_))) = stmt
            && temp.ty.is_int()
            && formulas.get(a).is_some_and(|it| it.depth == 0)
            && formulas.is_uniform(b, 0)
            && is_near(a, b)
        {
            let [a, b] = [a, b].map(|value| formulas.write(&mut r, value));
            pass.0.insert(temp, remainder(&mut r.out, a, b));
        }
    });
    (!pass.0.is_empty()).then(|| {
        r.inline(&mut pass, &body.block);
        r.out.finish()
    })
}

/// `a % b` wherever that is defined, and harmless elsewhere.
fn remainder(out: &mut Builder, a: Value, b: Value) -> Value {
    let ty = a.ty();
    let near = (0..2).fold(a, |rest, _| {
        let (is_less, lowered) = (out.less(rest, b), out.sub(rest, b));
        out.select(is_less, rest, lowered)
    });
    let mut is_right = out.less(near, b);
    let mut by = b;
    if ty.is_signed() {
        let least = out.unary(UnaryOp::Neg, b);
        let is_above = out.less(least, near);
        is_right = out.and(is_right, is_above);
        // The remainder by -1 is that by 1, which cannot overflow.
        let is_risky = out.equal(b, Value::int(ty, -1));
        by = out.select(is_risky, Value::int(ty, 1), b);
    }
    let (result, is_far) = (out.var(ty), out.not(is_right));
    out.assign(result, near);
    let is_defined = out.compare(CompareOp::Ne, b, Value::zero(ty));
    let divides = out.and(is_far, is_defined);
    out.when(divides, |out| {
        let exact = out.binary(BinaryOp::Rem, a, by);
        out.assign(result, exact);
    });
    out.read(result)
}

struct Wrapped(HashMap<Temp, Value>);

impl Pass for Wrapped {
    fn stmt(&mut self, r: &mut Rewriter<'_>, stmt: &Stmt) {
        match stmt {
            Stmt::Let(temp, _) if let Some(value) = self.0.get(temp) => r.bind(*temp, *value),
            _ => r.copy(self, stmt),
        }
    }
}
