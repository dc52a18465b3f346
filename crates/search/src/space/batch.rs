//! Evaluates an arithmetic restriction on many candidates at once.
//!
//! Every number is a float here, which gives Python's answers for integers too while they stay below
//! 2^53. Whatever might not (a larger number, a string, a division by zero) becomes NaN, which spreads
//! to the result unless Python would have skipped it. The interpreter then decides that candidate.

use super::Parameter;
use super::parameter::{EXACT, Key};
use crate::Value;
use crate::expression::Comparison::{self, *};
use crate::expression::Operator::{self, *};
use crate::expression::tree::{Kind, Node};
use crate::expression::{Function, float_div_mod};
use Operation::{Binary, Compare};

/// A restriction that has only the operations that batches have.
pub(super) enum Formula {
    Constant(f64),
    Parameter(usize),
    /// Combines the operands from left to right.
    Fold(Operation, Vec<Formula>),
}

#[derive(Clone, Copy)]
pub(super) enum Operation {
    Binary(Operator),
    Compare(Comparison),
    And,
    Or,
    Min,
    Max,
}

fn exact(x: f64) -> f64 {
    if x.abs() < EXACT { x } else { f64::NAN }
}

fn number(value: &Value) -> f64 {
    value.as_float().map_or(f64::NAN, exact)
}

impl Formula {
    pub fn of(node: &Node) -> Option<Formula> {
        let fold = |operation, operands: &[Node]| {
            let operands = operands.iter().map(Formula::of).collect::<Option<_>>()?;
            Some(Formula::Fold(operation, operands))
        };
        let with_constant = |operation, constant| {
            let operands = vec![Formula::of(&node.children[0])?, Formula::Constant(constant)];
            Some(Formula::Fold(operation, operands))
        };
        let operation = match &node.kind {
            Kind::Constant(object) => return Some(Formula::Constant(number(object.as_value()?))),
            Kind::Parameter(index) => return Some(Formula::Parameter(*index)),
            Kind::Not => return with_constant(Compare(Equal), 0.0),
            Kind::Negate => return with_constant(Binary(Multiply), -1.0),
            Kind::Compare(chain) => {
                // The middle of a chain appears twice, so chains within it would double at each level.
                let mut nests = false;
                for middle in &node.children[1..chain.len()] {
                    middle.walk(&mut |inner| nests |= matches!(inner.kind, Kind::Compare(_)));
                }
                if nests || chain.iter().any(|how| matches!(how, In | NotIn)) {
                    return None;
                }
                let links = chain.iter().zip(node.children.windows(2));
                let links = links.map(|(&how, pair)| fold(Compare(how), pair));
                return Some(Formula::Fold(Operation::And, links.collect::<Option<_>>()?));
            }
            &Kind::Binary(
                operator @ (Add | Subtract | Multiply | Divide | FloorDivide | Modulo),
            ) => Binary(operator),
            Kind::And => Operation::And,
            Kind::Or => Operation::Or,
            Kind::Call(Function::Min) if node.children.len() > 1 => Operation::Min,
            Kind::Call(Function::Max) if node.children.len() > 1 => Operation::Max,
            _ => return None,
        };
        fold(operation, &node.children)
    }

    /// Its steps for one candidate.
    pub fn steps(&self) -> u64 {
        let Formula::Fold(operation, operands) = self else {
            return 1;
        };
        let is_slow = matches!(operation, Binary(FloorDivide | Modulo));
        operands.iter().map(Formula::steps).sum::<u64>() + if is_slow { 8 } else { 1 }
    }
}

pub(super) struct Evaluator<'a> {
    parameters: &'a [Parameter],
    numbers: Vec<Vec<f64>>,
    /// Columns that are free to be used again.
    pub spare: Vec<Vec<f64>>,
}

impl<'a> Evaluator<'a> {
    pub fn new(parameters: &'a [Parameter]) -> Self {
        let numbers = |p: &Parameter| p.values().iter().map(number).collect();
        Evaluator {
            parameters,
            numbers: parameters.iter().map(numbers).collect(),
            spare: Vec::new(),
        }
    }

    /// The formula's value for each key.
    pub fn column(&mut self, formula: &Formula, keys: &[Key]) -> Vec<f64> {
        if let Formula::Fold(operation, operands) = formula {
            let mut left = self.column(&operands[0], keys);
            for operand in &operands[1..] {
                if let Formula::Constant(constant) = operand {
                    combine(*operation, left.iter_mut().map(|a| (a, *constant)));
                } else {
                    let right = self.column(operand, keys);
                    combine(*operation, left.iter_mut().zip(right.iter().copied()));
                    self.spare.push(right);
                }
            }
            return left;
        }
        let mut column = self.spare.pop().unwrap_or_default();
        column.clear();
        match *formula {
            Formula::Parameter(index) => {
                let (parameter, numbers) = (&self.parameters[index], &self.numbers[index]);
                column.extend(keys.iter().map(|&key| numbers[parameter.read(key)]));
            }
            Formula::Constant(constant) => column.resize(keys.len(), constant),
            Formula::Fold(..) => {}
        }
        column
    }
}

/// Each operation has a loop of its own, so that the loop can be vectorised.
fn combine<'a>(operation: Operation, pairs: impl Iterator<Item = (&'a mut f64, f64)>) {
    macro_rules! each {
        (|$a:ident, $b:ident| $result:expr) => {
            pairs.for_each(|(slot, $b)| {
                let $a = *slot;
                *slot = $result;
            })
        };
    }
    let known = |a: f64, b: f64, result: f64| {
        if a.is_nan() | b.is_nan() {
            f64::NAN
        } else {
            result
        }
    };
    let truth = |a: f64, b: f64, holds: bool| known(a, b, if holds { 1.0 } else { 0.0 });
    match operation {
        Binary(Add) => each!(|a, b| exact(a + b)),
        Binary(Subtract) => each!(|a, b| exact(a - b)),
        Binary(Multiply) => each!(|a, b| exact(a * b)),
        Binary(Divide) => each!(|a, b| exact(a / b)),
        Binary(FloorDivide) => each!(|a, b| exact(div_mod(a, b).0)),
        Binary(Modulo) => each!(|a, b| div_mod(a, b).1),
        Compare(Equal) => each!(|a, b| truth(a, b, a == b)),
        Compare(NotEqual) => each!(|a, b| truth(a, b, a != b)),
        Compare(Less) => each!(|a, b| truth(a, b, a < b)),
        Compare(LessOrEqual) => each!(|a, b| truth(a, b, a <= b)),
        Compare(Greater) => each!(|a, b| truth(a, b, a > b)),
        Compare(GreaterOrEqual) => each!(|a, b| truth(a, b, a >= b)),
        Operation::And => each!(|a, b| if a.abs() > 0.0 { b } else { a }),
        Operation::Or => each!(|a, b| if a == 0.0 { b } else { a }),
        Operation::Min => each!(|a, b| known(a, b, a.min(b))),
        Operation::Max => each!(|a, b| known(a, b, a.max(b))),
        // `Formula::of` leaves the rest to the interpreter, as a NaN does.
        Binary(_) | Compare(_) => each!(|_a, _b| f64::NAN),
    }
}

#[inline]
fn div_mod(a: f64, b: f64) -> (f64, f64) {
    // Nearly all operands are small and whole, and a float's remainder is slow.
    let (x, y) = (a as u32, b as u32);
    if f64::from(x) == a && f64::from(y) == b && y != 0 {
        return ((x / y).into(), (x % y).into());
    }
    float_div_mod(a, b)
}
