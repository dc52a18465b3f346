//! Integer narrowing, by range analysis: does in 32 bits what is slow in 64 and known to fit. That is
//! counting, comparing, dividing and converting.
//!
//! ```text
//! t1: usize = cast(t0)  // of a u32  =>  t3: u32 = t0 / 3
//! t2: usize = t1 / 3                     t2: usize = cast(t3)
//! ```

use crate::analysis::interval::Interval;
use crate::rewrite::{Pass, Rewriter};
use crate::{BinaryOp, Body, Counter, Loop, Op, Scalar, Stmt, Temp, Value};

/// Also removes each [`Op::Within`], once it has told what it knows.
pub(super) fn narrow(body: &Body) -> Body {
    Rewriter::run(
        body,
        &mut Narrow {
            intervals: vec![None; body.temps as usize],
        },
    )
}

struct Narrow {
    /// For the old temporaries.
    intervals: Vec<Option<Interval>>,
}

impl Narrow {
    fn interval(&self, value: Value) -> Interval {
        match value {
            Value::Constant(constant) => Interval::exactly(constant.as_int()),
            Value::Temp(temp) => self.intervals[temp.id as usize].unwrap_or(Interval::of(temp.ty)),
        }
    }

    fn evaluate(&self, temp: Temp, op: &Op) -> Option<Interval> {
        let of = |value| self.interval(value);
        match *op {
            _ if !temp.ty.is_int() => None,
            Op::Cast(a) | Op::Bitcast(a) if !a.ty().is_float() => Some(of(a).wrap(temp.ty)),
            Op::Binary(op, a, b) => Some(Interval::binary(op, temp.ty, of(a), of(b))),
            Op::Select(_, a, b) => Some(of(a).join(of(b))),
            Op::Within {
                value,
                least,
                greatest,
            } => of(value).meet(Interval::new(of(least).low, of(greatest).high)),
            _ => None,
        }
    }

    /// A 32-bit type that holds all of `values`, if they have 64 bits.
    fn small_type(&self, values: &[Value]) -> Option<Scalar> {
        let fits = |value: &Value, ty| {
            value.ty().is_int() && value.ty().size() == 8 && self.interval(*value).fits(ty)
        };
        [Scalar::U32, Scalar::I32]
            .into_iter()
            .find(|ty| values.iter().all(|value| fits(value, *ty)))
    }

    fn op(&self, r: &mut Rewriter<'_>, ty: Scalar, op: &Op) -> Option<Value> {
        let small = match *op {
            Op::Within { value, .. } => return Some(r.value(value)),
            Op::Cast(a) if ty.is_float() => r.out.cast(r.value(a), self.small_type(&[a])?),
            // In `I32`, the least value could be divided by -1.
            Op::Binary(op @ (BinaryOp::Div | BinaryOp::Rem), a, b)
                if self.small_type(&[a, b]) == Some(Scalar::U32) =>
            {
                let [a, b] = [a, b].map(|value| r.out.cast(r.value(value), Scalar::U32));
                r.out.binary(op, a, b)
            }
            Op::Compare(op, a, b) => {
                let small = self.small_type(&[a, b])?;
                let [a, b] = [a, b].map(|value| r.out.cast(r.value(value), small));
                r.out.compare(op, a, b)
            }
            _ => return None,
        };
        Some(r.out.cast(small, ty))
    }
}

impl Pass for Narrow {
    fn stmt(&mut self, r: &mut Rewriter<'_>, stmt: &Stmt) {
        match stmt {
            Stmt::Let(temp, op) => {
                self.intervals[temp.id as usize] = self.evaluate(*temp, op);
                if let Some(value) = self.op(r, temp.ty, op) {
                    return r.bind(*temp, value);
                }
            }
            Stmt::Loop(looped) if let Some(Counter { temp, start, end }) = looped.counter => {
                self.intervals[temp.id as usize] = Interval::at_least(self.interval(start).low)
                    .meet(Interval::at_most(self.interval(end).high - 1));
                if let Some(ty) = self.small_type(&[start, end]) {
                    let [start, end] = [start, end].map(|value| r.out.cast(r.value(value), ty));
                    let (label, small) = (r.define(looped.label), r.out.temp(ty));
                    r.out.open();
                    let wide = r.out.cast(Value::Temp(small), temp.ty);
                    r.bind(temp, wide);
                    r.inline(self, &looped.body);
                    let mut narrowed = Loop::counted(label, small, start..end, r.out.close());
                    narrowed.unroll = looped.unroll;
                    return r.out.push(Stmt::Loop(narrowed));
                }
            }
            _ => {}
        }
        r.copy(self, stmt);
    }
}
