//! Termination analysis: finds the `while` loops that end whatever their data, from their induction
//! variables.
//!
//! `while n < limit && .. { .. n += 1 }` ends, because `n` comes to its type's greatest value, which
//! is less than no `limit`. With `n += 2` or `n <= limit` it may wrap round for ever.

use std::collections::HashMap;

use crate::builder::fold;
use crate::visit::{Definitions, contains, count, map_operands};
use crate::{BinaryOp, CompareOp, Constant, Op, Scalar, Stmt, UnaryOp, Value, Var};

/// Enough to double a number until it overflows.
const MOST_SIMULATED: usize = 128;

/// Whether a simplified loop with this `body` always ends. `entry` has the variables that are
/// constants when it starts.
pub(crate) fn always_ends(
    body: &[Stmt],
    definitions: &Definitions<'_>,
    entry: &HashMap<Var, Constant>,
) -> bool {
    let mut tests = Vec::new();
    for stmt in body {
        if let Stmt::If {
            condition,
            then,
            otherwise,
        } = stmt
        {
            for (side, goes_on) in [(then, false), (otherwise, true)] {
                // From here, any label is the loop's own or lies outside it.
                if let Some(Stmt::Break(_)) = side.last() {
                    comparisons(definitions, *condition, goes_on, &mut tests);
                }
            }
        }
    }
    let mut inductions = (body.iter()).filter_map(|stmt| Induction::of(stmt, body, definitions));
    inductions.any(|induction| {
        let mut tests = tests.iter();
        tests.any(|&(op, tested, bound)| {
            [induction.old, induction.new].contains(&tested)
                && (induction.passes_a_stop(op, bound, body)
                    || induction.stops_soon(op, tested, bound, entry))
        })
    })
}

/// Adds the comparisons of integers that hold if `condition` is `truth`, each both ways round.
fn comparisons(
    definitions: &Definitions<'_>,
    condition: Value,
    truth: bool,
    out: &mut Vec<(CompareOp, Value, Value)>,
) {
    use CompareOp::{Eq, Ge, Gt, Le, Lt, Ne};
    match (definitions.get(condition), truth) {
        (Some(Op::Unary(UnaryOp::Not, inner)), _) => comparisons(definitions, *inner, !truth, out),
        (Some(Op::Binary(BinaryOp::And, a, b)), true)
        | (Some(Op::Binary(BinaryOp::Or, a, b)), false) => {
            comparisons(definitions, *a, truth, out);
            comparisons(definitions, *b, truth, out);
        }
        (Some(&Op::Compare(op, a, b)), _) if a.ty().is_int() => {
            let [forwards, backwards] = match (op, truth) {
                (Lt, true) | (Ge, false) => [Lt, Gt],
                (Gt, true) | (Le, false) => [Gt, Lt],
                (Le, true) | (Gt, false) => [Le, Ge],
                (Ge, true) | (Lt, false) => [Ge, Le],
                (Ne, true) | (Eq, false) => [Ne, Ne],
                (Eq, true) | (Ne, false) => [Eq, Eq],
            };
            out.extend([(forwards, a, b), (backwards, b, a)]);
        }
        _ => {}
    }
}

/// A variable that each round changes once, as `new = old op by`.
struct Induction<'a> {
    var: Var,
    old: Value,
    new: Value,
    step: &'a Op,
    op: BinaryOp,
    by: i128,
}

impl<'a> Induction<'a> {
    fn of(stmt: &Stmt, body: &[Stmt], definitions: &Definitions<'a>) -> Option<Self> {
        let &Stmt::Assign(var, new) = stmt else {
            return None;
        };
        let step = definitions.get(new)?;
        let (op, old, by) = match *step {
            Op::Binary(op @ (BinaryOp::Add | BinaryOp::Mul), by @ Value::Constant(_), old)
            | Op::Binary(op, old, by) => (op, old, by.as_int()?),
            _ => return None,
        };
        let reads = |stmt: &Stmt| matches!(stmt, Stmt::Let(temp, Op::Read(read)) if *read == var && Value::Temp(*temp) == old);
        let assigns = |stmt: &Stmt| matches!(stmt, Stmt::Assign(other, _) if *other == var);
        (body.iter().any(reads) && count(body, assigns) == 1).then_some(Self {
            var,
            old,
            new,
            step,
            op,
            by,
        })
    }

    /// Whether it is sure to take a value for which `value op bound` is false, wherever it starts.
    fn passes_a_stop(&self, op: CompareOp, bound: Value, body: &[Stmt]) -> bool {
        let ty = self.var.ty;
        let (least, greatest) = ty.int_range();
        let known = bound.as_int();
        let takes_every_value =
            matches!(self.op, BinaryOp::Add | BinaryOp::Sub) && self.by % 2 != 0;
        let comes_to_zero = match self.op {
            BinaryOp::Div => self.by >= 2,
            BinaryOp::Shr => self.by >= 1 && !ty.is_signed(),
            _ => false,
        };
        let changes =
            |stmt: &Stmt| matches!(stmt, Stmt::Let(temp, _) if Value::Temp(*temp) == bound);
        match op {
            CompareOp::Lt | CompareOp::Gt if takes_every_value => true,
            CompareOp::Le if takes_every_value => known.is_some_and(|bound| bound < greatest),
            CompareOp::Ge if takes_every_value => known.is_some_and(|bound| bound > least),
            CompareOp::Ne if takes_every_value => !contains(body, &changes),
            CompareOp::Gt if comes_to_zero => !ty.is_signed() || known >= Some(0),
            CompareOp::Ge if comes_to_zero => known > Some(0),
            CompareOp::Ne if comes_to_zero => known == Some(0),
            _ => false,
        }
    }

    /// Whether it goes from a constant to a constant bound in a few steps.
    fn stops_soon(
        &self,
        op: CompareOp,
        tested: Value,
        bound: Value,
        entry: &HashMap<Var, Constant>,
    ) -> bool {
        let next = |&now: &Value| {
            let mut step = self.step.clone();
            map_operands(&mut step, |a| if a == self.old { now } else { a });
            fold(self.var.ty, &step)
        };
        let start = entry.get(&self.var).copied().map(Value::Constant);
        let values = std::iter::successors(start, next).skip(usize::from(tested == self.new));
        values.take(MOST_SIMULATED).any(|value| {
            fold(Scalar::Bool, &Op::Compare(op, value, bound)) == Some(Value::bool(false))
        })
    }
}
