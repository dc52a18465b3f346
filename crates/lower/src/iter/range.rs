//! Ranges, and the arithmetic sequences that `rev` and `step_by` make of them.
//!
//! As a value, a range is a record of its two ends.

use wavelaunch_ir::BinaryOp::{Add, Div, Max, Min, Mul, Sub};
use wavelaunch_ir::{CompareOp, Scalar, Value};

use crate::syntax::Range;
use crate::tree::iter::{Counted, Sequence};
use crate::tree::{Place, Storage, Tree};
use crate::{Flow, Lowering};

/// The name of the end of `a..=b`.
const LAST: &str = "the last";

impl Lowering<'_> {
    /// `a..` ends at its type's greatest value, which no loop reaches.
    pub(crate) fn range(&mut self, range: Range) -> Flow<Tree> {
        let Some(start) = range.start else {
            return self.unsupported("use a range that has no start");
        };
        let start = self.eval_scalar(start)?;
        let end = match range.end {
            Some(end) => self.eval_scalar(end)?,
            None => Value::int(start.ty(), start.ty().int_range().1),
        };
        let name = if range.inclusive { LAST } else { "end" };
        Ok(Tree::Record(vec![
            ("start", start.into()),
            (name, end.into()),
        ]))
    }

    /// The ends of a range, and whether it is inclusive.
    fn ends(&mut self, range: &Tree) -> Flow<(Value, Value, bool)> {
        match self.target(range.clone())? {
            Tree::Record(ends)
                if let [(_, Tree::Scalar(start)), (name, Tree::Scalar(end))] = ends[..] =>
            {
                Ok((start, end, name == LAST))
            }
            _ => self.unsupported("use this as a range"),
        }
    }

    pub(crate) fn range_contains(&mut self, range: &Tree, value: &Tree) -> Flow<Tree> {
        let ((start, end, inclusive), value) = (self.ends(range)?, self.target(value.clone())?);
        let value = self.scalar(&value)?;
        let below = if inclusive {
            CompareOp::Le
        } else {
            CompareOp::Lt
        };
        let inside = [
            self.compare(CompareOp::Le, start, value),
            self.compare(below, value, end),
        ];
        Ok(self.all(inside).into())
    }

    /// How many values a range has, if `range` is one.
    pub(crate) fn len_of_range(&mut self, range: &Tree) -> Flow<Option<Value>> {
        let place = Place::from(Storage::Fixed(range.clone())).followed();
        if place.storage.fields().is_empty() {
            return Ok(None);
        }
        let values = self.count_through(range)?;
        Ok(Some(self.count_of(&values)))
    }

    pub(super) fn count_through(&mut self, range: &Tree) -> Flow<Counted> {
        let (start, end, inclusive) = self.ends(range)?;
        Ok(match end.as_int() {
            _ if !inclusive => Counted::Range { start, end },
            Some(last) if last < end.ty().int_range().1 => {
                let end = Value::int(end.ty(), last + 1);
                Counted::Range { start, end }
            }
            _ => Counted::Sequence(self.sequence(start, end, true)),
        })
    }

    /// `to - from` as a `usize`, where `from` is at most `to`.
    pub(super) fn gap(&mut self, from: Value, to: Value) -> Value {
        let gap = self.code.binary(Sub, to, from);
        let gap = self.code.cast(gap, from.ty().unsigned());
        self.code.cast(gap, Scalar::Usize)
    }

    pub(super) fn range_len(&mut self, start: Value, end: Value) -> Value {
        match start.as_int() == Some(start.ty().int_range().0) {
            true => self.gap(start, end),
            false => {
                let end = self.code.binary(Max, end, start);
                self.gap(start, end)
            }
        }
    }

    /// `start + count`, for a `usize` that is at most the length of a range from `start`.
    pub(super) fn after(&mut self, start: Value, count: Value) -> Value {
        let count = self.code.cast(count, start.ty());
        self.code.binary(Add, start, count)
    }

    /// The last value below `end`. For `0..0`, `end - 1` would wrap, and the prover would lose its
    /// bound.
    pub(super) fn last_below(&mut self, end: Value) -> Value {
        let ty = end.ty();
        let end = self
            .code
            .binary(Max, end, Value::int(ty, ty.int_range().0 + 1));
        self.code.binary(Sub, end, Value::int(ty, 1))
    }

    pub(super) fn sequence(&mut self, start: Value, end: Value, inclusive: bool) -> Sequence {
        let ty = start.ty();
        // Wide enough to count all of `0..=MAX`, but for 64 bits, where no loop would get that far.
        let wide = match ty.unsigned() {
            Scalar::U64 => Scalar::U64,
            _ => Scalar::Usize,
        };
        let (greatest, reaches) = match inclusive {
            true => (end, CompareOp::Le),
            false => (self.last_below(end), CompareOp::Lt),
        };
        let any = self.code.compare(reaches, start, end);
        let gap = self.code.binary(Sub, greatest, start);
        let gap = self.code.cast(gap, ty.unsigned());
        Sequence {
            first: start,
            step: Value::int(wide, 1),
            down: false,
            any,
            last: self.code.cast(gap, wide),
            is_vast: inclusive && ty.size() == 8,
            least: start,
            greatest,
        }
    }

    pub(super) fn turned(&mut self, mut sequence: Sequence) -> Sequence {
        sequence.first = self.unchecked_term(&sequence, sequence.last);
        sequence.down = !sequence.down;
        sequence
    }

    pub(super) fn stepped(&mut self, mut sequence: Sequence, step: Value) -> Sequence {
        let step = self.code.cast(step, sequence.last.ty());
        sequence.last = self.code.binary(Div, sequence.last, step);
        sequence.step = self.code.binary(Mul, sequence.step, step);
        sequence
    }

    pub(super) fn terms(&mut self, sequence: &Sequence) -> Value {
        let (mut last, wide) = (sequence.last, sequence.last.ty());
        if sequence.is_vast {
            last = self.code.binary(Min, last, Value::int(wide, -2));
        }
        let count = self.code.binary(Add, last, Value::int(wide, 1));
        self.code.select(sequence.any, count, Value::zero(wide))
    }

    pub(super) fn term(&mut self, sequence: &Sequence, index: Value) -> Value {
        let index = self.code.cast(index, sequence.last.ty());
        let term = self.unchecked_term(sequence, index);
        self.code.within(term, sequence.least, sequence.greatest)
    }

    fn unchecked_term(&mut self, sequence: &Sequence, index: Value) -> Value {
        let distance = self.code.binary(Mul, index, sequence.step);
        let distance = self.code.cast(distance, sequence.first.ty());
        let towards = if sequence.down { Sub } else { Add };
        self.code.binary(towards, sequence.first, distance)
    }
}
