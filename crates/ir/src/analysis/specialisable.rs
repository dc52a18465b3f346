//! Which of a launch's numbers are worth making constants.
//!
//! In `for d in 0..x.shape()[1] { sum += x[[i, d]] }`, a known extent lets the loop be unrolled, and
//! a known stride lets its loads be wide ones.

use super::formulas::Formulas;
use super::loops::SHORT;
use super::stride::{Stride, Strides};
use crate::simplify::without_checks;
use crate::visit::{array_access, each_operand};
use crate::{Input, Kernel, Op, ParamSource, Value};

/// Each extent, stride and argument that is worth a compile of its own, with the greatest value at
/// which it is. Those are what a loop's bounds follow from, and the strides of arrays whose last
/// axes no item's index moves along.
pub fn worth_knowing(kernel: &Kernel) -> Vec<(ParamSource, u64)> {
    let body = without_checks(kernel.body.clone());
    let formulas = Formulas::of(&body);
    let strides: Vec<_> = (0..kernel.rank as u8)
        .map(|axis| Strides::along(&body, axis))
        .collect();
    let is_flat = |value: &Value| strides.iter().all(|it| it.of(*value) == Stride::Flat);
    let (mut sources, mut open) = (Vec::new(), Vec::new());
    body.walk(|stmt| {
        if let Some(it) = stmt.counter()
            && formulas.is_uniform(it.start, 0)
            && formulas.is_uniform(it.end, 0)
        {
            open.extend([it.start, it.end]);
        }
        if let Some((array, access)) = array_access(stmt) {
            let flat = access.index.iter().rev().take_while(|it| is_flat(it));
            let rank = access.index.len() as u8;
            let axes = (0..rank.saturating_sub(1)).rev().take(flat.count());
            sources.extend(axes.map(|axis| ParamSource::Stride { array, axis }));
        }
    });
    let mut seen = Vec::new();
    while let Some(value) = open.pop() {
        if seen.contains(&value) || !value.ty().is_int() {
            continue;
        }
        seen.push(value);
        match formulas.definitions.get(value) {
            Some(Op::Input(input @ (Input::Shape { .. } | Input::Argument(_)))) => {
                sources.push(ParamSource::Input(*input));
            }
            Some(op) => each_operand(op, |operand| open.push(operand)),
            None => {}
        }
    }
    let mut worth = Vec::new();
    for source in sources {
        if !worth.contains(&(source, SHORT)) {
            worth.push((source, SHORT));
        }
    }
    worth
}
