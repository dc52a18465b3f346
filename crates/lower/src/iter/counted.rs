//! Iterators that have a count and an n-th item: how adapters change them, and how many items they have.

use wavelaunch_ir::BinaryOp::{Add, Div, Min, Sub};
use wavelaunch_ir::{CompareOp, Scalar, Value};

use crate::tree::Span;
use crate::tree::iter::{Counted, Item, Part};
use crate::{ListMethod, Lowering};

pub(super) const ZERO: Value = Value::usize(0);
pub(super) const ONE: Value = Value::usize(1);

impl Lowering<'_> {
    /// `list.windows(size)`, or one of the kinds of `chunks`.
    pub(crate) fn slices(&mut self, list: Span, size: Value, method: ListMethod) -> Counted {
        use ListMethod::{Chunks, ChunksExactMut, ChunksMut, Windows};
        let (start, mut end, may_be_short) =
            (list.start, list.end, matches!(method, Chunks | ChunksMut));
        if !may_be_short {
            let (len, spare) = (
                self.code.binary(Sub, end, start),
                self.code.binary(Sub, size, ONE),
            );
            let spare = self.code.binary(Min, spare, len);
            end = self.code.binary(Sub, end, spare);
        }
        let mut indices = Counted::Range { start, end };
        if method != Windows {
            indices = self.step_by(indices, size);
        }
        let (end, mutable) = (
            may_be_short.then_some(list.end),
            matches!(method, ChunksMut | ChunksExactMut),
        );
        Counted::Elements {
            indices: Box::new(indices),
            list: list.whole,
            item: Item::Slice { size, end, mutable },
        }
    }

    pub(super) fn count_of(&mut self, of: &Counted) -> Value {
        match of {
            Counted::Range { start, end } => self.range_len(*start, *end),
            Counted::Sequence(sequence) => {
                let count = self.terms(sequence);
                self.code.cast(count, Scalar::Usize)
            }
            Counted::Elements { indices: inner, .. }
            | Counted::Map(inner, _)
            | Counted::Enumerate(inner)
            | Counted::Rev(inner) => self.count_of(inner),
            Counted::Zip(both) => {
                let (a, b) = (self.count_of(&both[0]), self.count_of(&both[1]));
                self.least(a, b)
            }
            Counted::Chain(both) => {
                let (a, b) = (self.count_of(&both[0]), self.count_of(&both[1]));
                // It saturates, for the sake of `a..`. NVRTC 13.0 can hang on `a + min(b, MAX - a)`.
                let sum = self.code.binary(Add, a, b);
                let wraps = self.code.compare(CompareOp::Lt, sum, a);
                self.code.select(wraps, Value::usize(usize::MAX), sum)
            }
            Counted::Cycle(inner) => {
                let len = self.count_of(inner);
                let is_empty = self.code.compare(CompareOp::Eq, len, ZERO);
                self.code.select(is_empty, ZERO, Value::usize(usize::MAX))
            }
            Counted::Part(_, part) => part.count,
        }
    }

    fn least(&mut self, a: Value, b: Value) -> Value {
        if a == b {
            a
        } else {
            self.code.binary(Min, a, b)
        }
    }

    /// What a loop over it counts through: a range's own values if it can, as a `for` does.
    pub(super) fn bounds(&mut self, of: &Counted) -> [Value; 2] {
        match of {
            Counted::Range { start, end } => [*start, *end],
            Counted::Sequence(sequence) => {
                let count = self.terms(sequence);
                [Value::zero(count.ty()), count]
            }
            Counted::Elements { indices: inner, .. }
            | Counted::Map(inner, _)
            | Counted::Enumerate(inner) => self.bounds(inner),
            Counted::Zip(both) => match (self.bounds(&both[0]), self.bounds(&both[1])) {
                ([start, a], [same, b]) if start == same => [start, self.least(a, b)],
                _ => [ZERO, self.count_of(of)],
            },
            _ => [ZERO, self.count_of(of)],
        }
    }

    pub(super) fn rev(&mut self, of: Counted) -> Counted {
        match of {
            Counted::Range { start, end } => {
                let sequence = self.sequence(start, end, false);
                Counted::Sequence(self.turned(sequence))
            }
            Counted::Sequence(sequence) => Counted::Sequence(self.turned(sequence)),
            Counted::Map(inner, function) => Counted::Map(Box::new(self.rev(*inner)), function),
            Counted::Rev(inner) => *inner,
            other => self.on_indices(other, Self::rev, |_, other| Counted::Rev(Box::new(other))),
        }
    }

    pub(super) fn step_by(&mut self, of: Counted, step: Value) -> Counted {
        let sequence = match of {
            Counted::Range { start, end } => self.sequence(start, end, false),
            Counted::Sequence(sequence) => sequence,
            other => {
                return self.on_indices(
                    other,
                    |this, indices| this.step_by(indices, step),
                    |this, other| {
                        let len = this.count_of(&other);
                        let (any, last) = (
                            this.code.compare(CompareOp::Ne, len, ZERO),
                            this.last_below(len),
                        );
                        let last = this.code.binary(Div, last, step);
                        let count = this.code.binary(Add, last, ONE);
                        let count = this.code.select(any, count, ZERO);
                        let exhausts = [Value::bool(true); 2];
                        Counted::Part(
                            Box::new(other),
                            Part {
                                first: ZERO,
                                step,
                                count,
                                exhausts,
                            },
                        )
                    },
                );
            }
        };
        Counted::Sequence(self.stepped(sequence, step))
    }

    pub(super) fn skip(&mut self, of: Counted, skipped: Value) -> Counted {
        self.on_indices(
            of,
            |this, indices| this.skip(indices, skipped),
            |this, other| {
                let len = this.count_of(&other);
                let first = this.least(skipped, len);
                if let Counted::Range { start, end } = other {
                    let start = this.after(start, first);
                    return Counted::Range { start, end };
                }
                let count = this.code.binary(Sub, len, first);
                let exhausts = [true, false].map(Value::bool);
                Counted::Part(
                    Box::new(other),
                    Part {
                        first,
                        step: ONE,
                        count,
                        exhausts,
                    },
                )
            },
        )
    }

    pub(super) fn take(&mut self, of: Counted, most: Value) -> Counted {
        self.on_indices(
            of,
            |this, indices| this.take(indices, most),
            |this, other| {
                let len = this.count_of(&other);
                let count = this.least(most, len);
                if let Counted::Range { start, .. } = other {
                    let end = this.after(start, count);
                    return Counted::Range { start, end };
                }
                let exhausts = [this.code.compare(CompareOp::Lt, len, most); 2];
                Counted::Part(
                    Box::new(other),
                    Part {
                        first: ZERO,
                        step: ONE,
                        count,
                        exhausts,
                    },
                )
            },
        )
    }

    /// Adapts a list's indices, which keeps them as simple as they can be, or else the iterator.
    fn on_indices(
        &mut self,
        of: Counted,
        adapt: impl FnOnce(&mut Self, Counted) -> Counted,
        otherwise: impl FnOnce(&mut Self, Counted) -> Counted,
    ) -> Counted {
        match of {
            Counted::Elements {
                indices,
                list,
                item,
            } => {
                let indices = Box::new(adapt(self, *indices));
                Counted::Elements {
                    indices,
                    list,
                    item,
                }
            }
            other => otherwise(self, other),
        }
    }
}
