//! The intervals of temporaries, and how conditions narrow them.

use super::{Bounds, Definition, Interval, Prover};
use crate::{BinaryOp, CompareOp, Op, Scalar, Temp, UnaryOp, Value};

/// How far a question is followed back through definitions, and how many it may visit.
const DEPTH: u32 = 24;
const VISITS: u32 = 128;

#[derive(Default)]
pub(super) struct Store {
    intervals: Vec<Interval>,
    /// What narrowing has overwritten.
    trail: Vec<(Temp, Interval)>,
    /// Pairs whose second is known to exceed the first by at least so much.
    gaps: Vec<(Value, Value, i128)>,
}

/// A state of knowledge to go back to.
#[derive(Clone, Copy)]
pub(super) struct Mark(usize, usize);

pub(super) struct Values<'a> {
    prover: &'a Prover,
    bounds: &'a Bounds<'a>,
    pub store: Store,
    visits: u32,
}

impl<'a> Values<'a> {
    pub fn new(prover: &'a Prover, bounds: &'a Bounds<'a>, mut store: Store) -> Self {
        // Each is set before it is read, so stale ones do no harm.
        let len = store.intervals.len().max(prover.definitions.len());
        store.intervals.resize(len, Interval::EMPTY);
        store.trail.clear();
        store.gaps.clear();
        Self {
            prover,
            bounds,
            store,
            visits: 0,
        }
    }

    pub fn get(&self, value: Value) -> Interval {
        match value {
            Value::Constant(constant) => Interval::exactly(constant.as_int()),
            Value::Temp(temp) => self.store.intervals[temp.id as usize],
        }
    }

    pub fn set(&mut self, temp: Temp, interval: Interval) {
        self.store.intervals[temp.id as usize] = interval;
    }

    /// Works out a temporary where it is defined.
    pub fn define(&mut self, temp: Temp) {
        let interval = match &self.prover.definitions[temp.id as usize] {
            Definition::Any(interval) => *interval,
            Definition::Op(op) => {
                // The arms of a select were computed without knowing its condition, and the limits
                // of a loop's variable without knowing that the loop runs.
                self.visits = if matches!(op, Op::Select(..) | Op::Within { .. }) {
                    VISITS / 4
                } else {
                    0
                };
                self.evaluate(temp.ty, op, DEPTH)
            }
        };
        self.set(temp, interval);
    }

    /// The interval of `value`, using what has been learnt of its operands since it was defined.
    pub fn refresh(&mut self, value: Value) -> Interval {
        self.visits = VISITS;
        self.operand(value, DEPTH)
    }

    pub fn mark(&self) -> Mark {
        Mark(self.store.trail.len(), self.store.gaps.len())
    }

    pub fn undo(&mut self, mark: Mark) {
        for (temp, interval) in self.store.trail.drain(mark.0..).rev() {
            self.store.intervals[temp.id as usize] = interval;
        }
        self.store.gaps.truncate(mark.1);
    }

    /// Takes `condition` to be `truth` from here on, and tells whether it can be.
    pub fn assume(&mut self, condition: Value, truth: bool) -> bool {
        self.narrow(condition, Interval::exactly(truth.into()), DEPTH)
    }

    /// Takes `lesser < greater` to hold from here on, and tells whether it can.
    pub fn assume_less(&mut self, lesser: Value, greater: Value) -> bool {
        self.order(lesser, greater, 1, DEPTH)
    }

    /// Notes that `lesser + gap <= greater`, without wrapping.
    pub fn note_gap(&mut self, lesser: Value, greater: Value, gap: i128) {
        self.store.gaps.push((lesser, greater, gap));
    }

    fn op_of(&self, value: Value) -> Option<&'a Op> {
        let Value::Temp(temp) = value else {
            return None;
        };
        match &self.prover.definitions[temp.id as usize] {
            Definition::Op(op) => Some(op),
            Definition::Any(_) => None,
        }
    }

    fn operand(&mut self, value: Value, depth: u32) -> Interval {
        let known = self.get(value);
        if self.visits == 0 || depth == 0 || known.only().is_some() {
            return known;
        }
        let Some(op) = self.op_of(value) else {
            return known;
        };
        self.visits -= 1;
        self.evaluate(value.ty(), op, depth - 1)
            .meet(known)
            .unwrap_or(known)
    }

    fn evaluate(&mut self, ty: Scalar, op: &Op, depth: u32) -> Interval {
        match *op {
            Op::Input(input) => self.prover.input(self.bounds, ty, input),
            Op::Unary(op, a) => Interval::unary(op, ty, self.operand(a, depth)),
            Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), a, b) => {
                let plain = match op {
                    BinaryOp::Add => self.operand(a, depth).plus(self.operand(b, depth)),
                    _ => self.difference(a, b, depth),
                };
                let plain = plain.wrap(ty);
                let signed = self.with_signed_step(op, a, b, depth);
                signed
                    .and_then(|signed| signed.meet(plain))
                    .unwrap_or(plain)
            }
            Op::Binary(op, a, b) => {
                Interval::binary(op, ty, self.operand(a, depth), self.operand(b, depth))
            }
            Op::Compare(op, a, b) => Interval::compare(op, self.difference(a, b, depth)),
            Op::Cast(a) | Op::Bitcast(a) => self.operand(a, depth).wrap(ty),
            Op::Check { holds, .. } => self.operand(holds, depth),
            Op::Within {
                value,
                least,
                greatest,
            } => {
                let value = self.operand(value, depth);
                let limits = Interval::new(
                    self.operand(least, depth).low,
                    self.operand(greatest, depth).high,
                );
                value.meet(limits).unwrap_or(value)
            }
            Op::Select(condition, a, b) => {
                let arms = [(a, true), (b, false)].map(|(arm, truth)| {
                    let mark = self.mark();
                    let interval = self
                        .assume(condition, truth)
                        .then(|| self.operand(arm, depth));
                    self.undo(mark);
                    interval
                });
                arms.into_iter()
                    .flatten()
                    .reduce(Interval::join)
                    .unwrap_or(Interval::of(ty))
            }
            _ => Interval::of(ty),
        }
    }

    /// `a + step as usize` and the like, if `step` is signed. A step of `-1..=1` may be anything once
    /// it is cast, but the sum wraps to the same number without the cast.
    fn with_signed_step(
        &mut self,
        op: BinaryOp,
        a: Value,
        b: Value,
        depth: u32,
    ) -> Option<Interval> {
        match *self.op_of(b)? {
            Op::Cast(step) if step.ty().is_signed() && !b.ty().is_signed() => {
                let (start, step) = (self.operand(a, depth), self.operand(step, depth));
                Some(Interval::binary(op, a.ty(), start, step))
            }
            _ => None,
        }
    }

    /// `a - b`, not wrapped.
    fn difference(&mut self, a: Value, b: Value, depth: u32) -> Interval {
        if a == b {
            return Interval::exactly(0);
        }
        let mut difference = self.operand(a, depth).minus(self.operand(b, depth));
        for &(lesser, greater, gap) in &self.store.gaps {
            let limit = if (lesser, greater) == (b, a) {
                Interval::at_least(gap)
            } else if (lesser, greater) == (a, b) {
                Interval::at_most(-gap)
            } else {
                continue;
            };
            difference = difference.meet(limit).unwrap_or(difference);
        }
        difference
    }

    /// Takes `value` to lie in `limit`, with all that follows for its operands. Tells whether it can.
    fn narrow(&mut self, value: Value, limit: Interval, depth: u32) -> bool {
        let old = self.get(value);
        let Some(new) = old.meet(limit) else {
            return false;
        };
        let Value::Temp(temp) = value else {
            return true;
        };
        if new == old {
            return true;
        }
        self.store.trail.push((temp, old));
        self.set(temp, new);
        let (Some(op), Some(depth)) = (self.op_of(value), depth.checked_sub(1)) else {
            return true;
        };
        let (ty, is_bool) = (temp.ty, temp.ty == Scalar::Bool);
        match *op {
            Op::Check { holds: a, .. } | Op::Within { value: a, .. } => self.narrow(a, new, depth),
            Op::Cast(a) | Op::Bitcast(a) if self.get(a).fits(ty) => self.narrow(a, new, depth),
            Op::Cast(a) | Op::Bitcast(a) if a.ty().size() <= ty.size() => {
                self.narrow(a, new.wrap(a.ty()), depth)
            }
            Op::Unary(UnaryOp::Not, a) if is_bool => {
                self.narrow(a, Interval::exactly(1).minus(new), depth)
            }
            Op::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) if is_bool => {
                let neutral = Interval::exactly((op == BinaryOp::And).into());
                if new == neutral {
                    self.narrow(a, new, depth) && self.narrow(b, new, depth)
                } else if self.get(a) == neutral {
                    self.narrow(b, new, depth)
                } else {
                    self.get(b) != neutral || self.narrow(a, new, depth)
                }
            }
            Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), a, b) => {
                let (left, right) = (self.get(a), self.get(b));
                let (unwrapped, limits) = match op {
                    BinaryOp::Add => (left.plus(right), [new.minus(right), new.minus(left)]),
                    _ => (left.minus(right), [new.plus(right), left.minus(new)]),
                };
                // If it may have wrapped, undoing it may too.
                let [left, right] = limits.map(|limit| {
                    if unwrapped.fits(ty) {
                        limit
                    } else {
                        limit.wrap(ty)
                    }
                });
                self.narrow(a, left, depth / 2) && self.narrow(b, right, depth / 2)
            }
            Op::Select(condition, a, b) => {
                let (arm, truth) = match (self.get(a).meet(new), self.get(b).meet(new)) {
                    (_, None) => (a, 1),
                    (None, _) => (b, 0),
                    _ => return true,
                };
                self.narrow(condition, Interval::exactly(truth), depth)
                    && self.narrow(arm, new, depth)
            }
            Op::Compare(op, a, b) => match (op, new.low == 1) {
                (CompareOp::Lt, true) | (CompareOp::Ge, false) => self.order(a, b, 1, depth),
                (CompareOp::Le, true) | (CompareOp::Gt, false) => self.order(a, b, 0, depth),
                (CompareOp::Gt, true) | (CompareOp::Le, false) => self.order(b, a, 1, depth),
                (CompareOp::Ge, true) | (CompareOp::Lt, false) => self.order(b, a, 0, depth),
                (CompareOp::Eq, true) | (CompareOp::Ne, false) => {
                    self.order(a, b, 0, depth) && self.order(b, a, 0, depth)
                }
                (CompareOp::Ne, true) | (CompareOp::Eq, false) => {
                    let difference = self.get(a).minus(self.get(b));
                    (difference.low < 0 || self.order(b, a, 1, depth))
                        && (difference.high > 0 || self.order(a, b, 1, depth))
                }
            },
            _ => true,
        }
    }

    /// Takes `lesser + gap <= greater` to hold.
    fn order(&mut self, lesser: Value, greater: Value, gap: i128, depth: u32) -> bool {
        self.note_gap(lesser, greater, gap);
        let below = Interval::at_most(self.get(greater).high - gap);
        self.narrow(lesser, below, depth) && {
            let above = Interval::at_least(self.get(lesser).low + gap);
            self.narrow(greater, above, depth)
        }
    }
}
