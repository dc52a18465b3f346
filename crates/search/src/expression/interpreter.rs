//! Evaluates a bound tree.

use super::object::{SequenceKind, check_size};
use super::operators;
use super::tree::{Clause, Kind, Node};
use super::{Comparison, Function, Mistake, Object, Steps};
use crate::Value;

type Evaluated<T = Object> = Result<T, Mistake>;

/// Takes a comprehension's elements, and says whether to stop.
type Consumer<'a> = dyn FnMut(Object) -> Evaluated<bool> + 'a;

pub(crate) struct Interpreter<'a> {
    parameter: &'a dyn Fn(usize) -> Option<Value>,
    locals: Vec<Object>,
    pub steps: Steps,
}

impl<'a> Interpreter<'a> {
    /// `parameter` gives the value of each parameter that has one.
    pub fn new(parameter: &'a dyn Fn(usize) -> Option<Value>) -> Interpreter<'a> {
        Interpreter {
            parameter,
            locals: Vec::new(),
            steps: Steps::default(),
        }
    }

    pub fn evaluate(&mut self, node: &Node) -> Evaluated {
        let here = |message: String| node.mistake(message);
        let unknown = || node.mistake("this has no value yet");
        self.steps.take(1).map_err(here)?;
        let children = node.children.as_slice();
        match &node.kind {
            Kind::Constant(object) => Ok(object.clone()),
            Kind::Name(_) => Err(unknown()),
            Kind::Parameter(index) => Ok((self.parameter)(*index).ok_or_else(unknown)?.into()),
            Kind::Local(index) => self.locals.get(*index).cloned().ok_or_else(unknown),
            Kind::Binary(operator) => {
                let (a, b) = (self.evaluate(&children[0])?, self.evaluate(&children[1])?);
                operators::binary(*operator, &a, &b, &mut self.steps).map_err(here)
            }
            Kind::Compare(chain) => self.compare(node, chain),
            Kind::And | Kind::Or => {
                let mut result = self.evaluate(&children[0])?;
                for child in &children[1..] {
                    if result.is_true() == matches!(node.kind, Kind::Or) {
                        break;
                    }
                    result = self.evaluate(child)?;
                }
                Ok(result)
            }
            Kind::If => {
                let holds = self.evaluate(&children[1])?.is_true();
                self.evaluate(&children[if holds { 0 } else { 2 }])
            }
            Kind::Call(function @ (Function::All | Function::Any))
                if matches!(children[0].kind, Kind::Comprehension { lazy: true, .. }) =>
            {
                self.quantify(&children[0], *function == Function::Any)
            }
            Kind::Comprehension { .. } => self.collect(node),
            _ => {
                let operands: Evaluated<Vec<_>> =
                    children.iter().map(|c| self.evaluate(c)).collect();
                apply(&node.kind, operands?, &mut self.steps).map_err(here)
            }
        }
    }

    /// Constant folding: replaces each part whose operands are known by its value. A part that fails
    /// is left as it is, since it may never be reached.
    pub fn fold(&mut self, node: &mut Node) {
        node.children.iter_mut().for_each(|child| self.fold(child));
        let is_constant = |child: &Node| matches!(child.kind, Kind::Constant(_));
        if node.children.iter().all(is_constant)
            && let Ok(object) = self.evaluate(node)
        {
            node.kind = Kind::Constant(object);
            node.children.clear();
        }
    }

    fn compare(&mut self, node: &Node, chain: &[Comparison]) -> Evaluated {
        let mut left = self.evaluate(&node.children[0])?;
        for (&how, child) in chain.iter().zip(&node.children[1..]) {
            let right = self.evaluate(child)?;
            let holds = operators::compare(how, &left, &right, &mut self.steps);
            if !holds.map_err(|message| node.mistake(message))? {
                return Ok(false.into());
            }
            left = right;
        }
        Ok(true.into())
    }

    /// `any` or `all` of a generator, which stops at the first element that decides.
    fn quantify(&mut self, generator: &Node, decisive: bool) -> Evaluated {
        let stopped = self.generate(generator, 0, &mut |element| {
            Ok(element.is_true() == decisive)
        })?;
        Ok((stopped == decisive).into())
    }

    fn collect(&mut self, node: &Node) -> Evaluated {
        let here = |message: String| node.mistake(message);
        let mut elements = Vec::new();
        self.generate(node, 0, &mut |element| {
            elements.push(element);
            check_size(elements.len() as u128).map_err(here)?;
            Ok(false)
        })?;
        Object::sequence(SequenceKind::List, elements, &mut self.steps).map_err(here)
    }

    /// Runs a comprehension's clauses from number `clause` on, and says whether `consumer` stopped it.
    fn generate(
        &mut self,
        node: &Node,
        clause: usize,
        consumer: &mut Consumer<'_>,
    ) -> Evaluated<bool> {
        let next = match &node.kind {
            Kind::Comprehension { clauses, .. } => clauses.get(clause),
            _ => None,
        };
        let Some(next) = next else {
            return consumer(self.evaluate(&node.children[0])?);
        };
        let child = &node.children[clause + 1];
        let operand = self.evaluate(child)?;
        match next {
            Clause::If if operand.is_true() => return self.generate(node, clause + 1, consumer),
            Clause::If => {}
            Clause::For(_) => {
                let here = |message: String| child.mistake(message);
                for element in &operand.iterate(&mut self.steps).map_err(here)?.elements {
                    self.steps.take(3).map_err(here)?;
                    self.locals.push(element.clone());
                    let stopped = self.generate(node, clause + 1, consumer);
                    self.locals.pop();
                    if stopped? {
                        return Ok(true);
                    }
                }
            }
        }
        Ok(false)
    }
}

/// The operations that need all of their operands.
fn apply(kind: &Kind, operands: Vec<Object>, steps: &mut Steps) -> Result<Object, String> {
    match kind {
        Kind::Not => Ok((!operands[0].is_true()).into()),
        Kind::Negate => operators::negate(&operands[0]),
        Kind::Plus => match operands[0].as_int() {
            Some(n) => Ok(n.into()),
            None => operands[0].float().map(Object::from),
        },
        Kind::Invert => Ok((!operands[0].int()?).into()),
        Kind::Index => operators::index(&operands[0], &operands[1], steps),
        Kind::Slice(present) => {
            let mut parts = [None; 3];
            for (part, operand) in (0..3).filter(|&part| present[part]).zip(&operands[1..]) {
                parts[part] = Some(operand.int()?);
            }
            operators::slice(&operands[0], parts, steps)
        }
        Kind::Call(function) => function.call(&operands, steps),
        Kind::Sequence(kind) => Object::sequence(*kind, operands, steps),
        _ => unreachable!("`evaluate` handles the other kinds itself"),
    }
}
