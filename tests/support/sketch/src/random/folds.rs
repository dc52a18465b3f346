//! Accumulators: what a loop carries from one round to the next.

use wavelaunch_ir::Scalar::U32;
use wavelaunch_ir::{BinaryOp, Value, Var};

use super::Writer;
use super::accesses::{Place, convert};
use crate::sketch::Sketch;

pub(super) enum Fold {
    /// `sum += x`, and likewise for other operators.
    By(BinaryOp, Var),
    /// `sum = sum * c + x`
    Horner(Var),
    /// `all &= x > 0`, and likewise.
    Flag(BinaryOp, Var),
    /// `if x < best { best = x; at = k }`
    Least { best: Var, at: Var },
    /// `y[i] += x`
    InPlace(Place),
    /// `sum += x - last; last = x`
    Steps { sum: Var, last: Var },
}

impl Fold {
    /// The variable of the kernel's type that a round may read.
    pub fn running(&self) -> Option<Var> {
        match *self {
            Self::By(_, var) | Self::Horner(var) => Some(var),
            Self::Least { best, .. } => Some(best),
            _ => None,
        }
    }
}

impl Writer {
    pub(super) fn start_fold(&mut self, s: &mut Sketch) -> Fold {
        use BinaryOp::*;
        let first = match self.rng.u8(..8) {
            0 => self.expression(s, 0, false),
            1 => Value::Constant(self.constant()),
            // Adding a zero for a round that is not there would lose this sign.
            2 if self.ty.is_float() => Value::float(self.ty, -0.0),
            _ => Value::zero(self.ty),
        };
        match self.rng.u8(..20) {
            0 | 1 => Fold::By(self.pick(&[Min, Max]), s.local(first)),
            2 => {
                let op = if self.ty.is_float() {
                    Mul
                } else {
                    self.pick(&[Mul, Xor, Or])
                };
                Fold::By(op, s.local(Value::Constant(self.constant())))
            }
            3 => Fold::Horner(s.local(first)),
            4 => {
                let op = self.pick(&[And, Or, Xor]);
                Fold::Flag(op, s.local(Value::bool(op == And)))
            }
            5 | 6 => Fold::Least {
                best: s.local(Value::Constant(self.constant())),
                at: s.local(Value::u32(0)),
            },
            7..=9 => {
                let array = self.output(s);
                let place = self.place(s, array, true);
                if self.chance(60) {
                    self.store(s, &place, first, None);
                }
                Fold::InPlace(place)
            }
            10 => Fold::Steps {
                sum: s.local(first),
                last: s.local(first),
            },
            _ => Fold::By(Add, s.local(first)),
        }
    }

    pub(super) fn fold(&mut self, s: &mut Sketch, fold: &Fold, value: Value) {
        match *fold {
            Fold::By(op, var) => s.update(var, |s, old| s.binary(op, old, value)),
            Fold::Horner(var) => s.update(var, |s, old| {
                let scaled = s.mul(old, Value::Constant(self.constant()));
                s.add(scaled, value)
            }),
            Fold::Flag(op, var) => s.update(var, |s, old| {
                let holds = s.gt(value, 0);
                s.binary(op, old, holds)
            }),
            Fold::Least { best, at } => {
                let (old, counter) = (s.read(best), self.counters[self.counters.len() - 1]);
                let is_less = s.lt(value, old);
                s.when(is_less, |s| {
                    s.assign(best, value);
                    s.update(at, |s, _| s.cast(counter.value, U32));
                });
            }
            Fold::InPlace(ref place) => self.store(s, place, value, Some(BinaryOp::Add)),
            Fold::Steps { sum, last } => {
                let before = s.read(last);
                let step = s.sub(value, before);
                s.update(sum, |s, old| s.add(old, step));
                s.assign(last, value);
            }
        }
    }

    /// Makes its results known to the code after the loop.
    pub(super) fn end_fold(&mut self, s: &mut Sketch, fold: Fold) {
        let vars = match fold {
            Fold::By(_, var) | Fold::Horner(var) | Fold::Flag(_, var) => vec![var],
            Fold::Least { best, at } => vec![best, at],
            Fold::Steps { sum, last } => vec![sum, last],
            Fold::InPlace(place) if self.chance(30) => {
                let value = self.load_places(s, &[place]);
                return self.values.push(value);
            }
            Fold::InPlace(_) => return,
        };
        for var in vars {
            let value = s.read(var);
            let value = convert(s, value, self.ty);
            self.values.push(value);
            self.unused.push(value);
        }
    }
}
