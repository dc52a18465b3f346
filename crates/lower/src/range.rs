//! `for` loops over ranges.

use wavelaunch_ir::BinaryOp::{Add, Div, Max, Min, Mul, Sub};
use wavelaunch_ir::{CompareOp, Location, Loop, Scalar, Stmt, Value};

use crate::syntax::{Adapter, Expr, Pattern, Range};
use crate::tree::Tree;
use crate::{Flow, Lowering, faults};

/// The values `first + n * step`, or `first - n * step` going down, for `n` in `0..count`.
struct Sequence {
    first: Value,
    step: Value,
    down: bool,
    count: Value,
    least: Value,
    greatest: Value,
}

impl Lowering<'_> {
    pub(crate) fn for_each(
        &mut self,
        source: u32,
        pattern: &Pattern,
        range: &Range,
        body: &Expr,
        line: u32,
    ) -> Flow<Tree> {
        let file = self.location().file;
        let start = self.eval_scalar(&range.start)?;
        let mut end = self.eval_scalar(&range.end)?;
        let mut inclusive = range.inclusive;
        if let Some(last) = end
            .as_int()
            .filter(|last| inclusive && *last < end.ty().int_range().1)
        {
            (end, inclusive) = (Value::int(end.ty(), last + 1), false);
        }
        let sequence = match inclusive || !range.adapters.is_empty() {
            true => Some(self.sequence(start, end, inclusive, range.adapters)?),
            false => None,
        };
        let (start, end) = match &sequence {
            Some(sequence) => (Value::zero(sequence.count.ty()), sequence.count),
            None => (start, end),
        };
        let counter = self.code.temp(start.ty());
        let (label, body, _) = self.rounds(source, |this, _| {
            let mut value = Value::Temp(counter);
            if let Some(sequence) = &sequence {
                value = this.term(sequence, value);
                value = this.code.within(value, sequence.least, sequence.greatest);
            }
            this.bind(pattern, value.into())?;
            this.eval(body)
        })?;
        self.code.push(Stmt::Loop(Loop {
            location: Location { file, line },
            ..Loop::counted(label, counter, start..end, body)
        }));
        Ok(Tree::UNIT)
    }

    fn sequence(
        &mut self,
        start: Value,
        end: Value,
        inclusive: bool,
        adapters: &[Adapter],
    ) -> Flow<Sequence> {
        let ty = start.ty();
        // Wide enough to count all of `0..=MAX`, but for 64 bits, where no loop would get that far.
        let wide = if ty.unsigned() == Scalar::U64 {
            Scalar::U64
        } else {
            Scalar::Usize
        };
        let (zero, one) = (Value::zero(wide), Value::int(wide, 1));
        let (greatest, reaches) = match inclusive {
            true => (end, CompareOp::Le),
            false => {
                // For `0..0`, `end - 1` would wrap, and the prover would lose its bound.
                let end = self
                    .code
                    .binary(Max, end, Value::int(ty, ty.int_range().0 + 1));
                (self.code.binary(Sub, end, Value::int(ty, 1)), CompareOp::Lt)
            }
        };
        let any = self.code.compare(reaches, start, end);
        let gap = self.code.binary(Sub, greatest, start);
        let gap = self.code.cast(gap, ty.unsigned());
        // The index of the last term, if there is any.
        let mut last = self.code.cast(gap, wide);
        let mut sequence = Sequence {
            first: start,
            step: one,
            down: false,
            count: zero,
            least: start,
            greatest,
        };
        for adapter in adapters {
            match adapter {
                Adapter::Rev => {
                    sequence.first = self.term(&sequence, last);
                    sequence.down = !sequence.down;
                }
                Adapter::StepBy { step, line } => {
                    let step = self.eval_scalar(step)?;
                    self.frame().line = *line;
                    let moves = self.code.compare(CompareOp::Ne, step, Value::usize(0));
                    self.require(moves, faults::STEP_ZERO);
                    let step = self.code.cast(step, wide);
                    let step = self.code.binary(Max, step, one);
                    last = self.code.binary(Div, last, step);
                    sequence.step = self.code.binary(Mul, sequence.step, step);
                }
            }
        }
        if inclusive && ty.size() == 8 {
            last = self.code.binary(Min, last, Value::int(wide, -2));
        }
        let count = self.code.binary(Add, last, one);
        sequence.count = self.code.select(any, count, zero);
        Ok(sequence)
    }

    fn term(&mut self, sequence: &Sequence, index: Value) -> Value {
        let distance = self.code.binary(Mul, index, sequence.step);
        let distance = self.code.cast(distance, sequence.first.ty());
        self.code.binary(
            if sequence.down { Sub } else { Add },
            sequence.first,
            distance,
        )
    }
}
