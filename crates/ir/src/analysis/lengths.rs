//! Trip counts: estimates how many rounds each loop has in one launch, from its range, shapes and
//! arguments. They guide choices, never safety.
//!
//! ```text
//! for j in 0..x.len() { .. }                        // x.len()
//! for j in 0..i { .. }                              // as for the item in the middle of the range
//! for k in starts[i]..starts[i + 1] { vals[k] }     // vals.len() over the number of items
//! while x > 1.0 { .. }                              // 64, for want of anything better
//! ```
//!
//! The bounds are copied out into a short list of formulas, which a launch evaluates on the stack.

use std::collections::HashMap;

use super::facts::cost;
use crate::builder::intern;
use crate::simplify::without_checks;
use crate::visit::{Definitions, array_access, each_operand};
use crate::{
    BinaryOp, CompareOp, Constant, Counter, Input, Kernel, Location, Loop, Op, Scalar, Stmt, Value,
};

/// The rounds of a loop that nothing is known of.
const ASSUMED: u64 = 64;
/// The formulas of one kernel. Loops that need more count as unknown.
const MOST_FORMULAS: usize = 64;
/// How many operations deep a bound is followed.
const DEPTH: u32 = 12;

/// The rounds of a kernel's loops in one launch. Loops with the same bounds share an entry, and
/// those with constant bounds need none.
pub type Rounds = [u64; 16];

/// Names a [`Formula`] by its place in the list.
type Id = usize;

/// An integer that follows from earlier ones.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Formula {
    Constant(i128),
    Input(Scalar, Input),
    Cast(Scalar, Id),
    Binary(Scalar, BinaryOp, Id, Id),
    Compare(CompareOp, Id, Id),
    Select(Id, Id, Id),
    /// Half way from one to the other, which stands for an index or a counter.
    Middle(Id, Id),
    /// From one up to the other, or 0.
    Distance(Id, Id),
    /// An extent, shared out among the items along the axes whose bits are set.
    Share(Id, u8),
}

#[derive(Clone, Copy, Debug)]
enum Length {
    Constant(u64),
    /// An index into [`Rounds`].
    Measured(usize),
}

/// A loop, or the whole kernel as a loop of one round.
#[derive(Debug)]
struct Nest {
    location: Location,
    length: Length,
    /// The operations of one round, without those of `inner`.
    cost: u64,
    inner: Vec<Nest>,
}

impl Nest {
    fn rounds(&self, rounds: &Rounds) -> u64 {
        match self.length {
            Length::Constant(count) => count,
            Length::Measured(index) => rounds[index],
        }
    }

    fn work(&self, rounds: &Rounds) -> u64 {
        let inner = self.inner.iter().map(|inner| inner.work(rounds));
        (inner.fold(self.cost, u64::saturating_add)).saturating_mul(self.rounds(rounds))
    }

    fn longest_at(&self, location: Location, rounds: &Rounds) -> Option<u64> {
        let each = self.inner.iter().map(|inner| {
            let own = (inner.location == location).then(|| inner.rounds(rounds));
            own.max(inner.longest_at(location, rounds))
        });
        each.max().flatten()
    }
}

/// How the lengths of one kernel's loops follow from a launch.
#[derive(Debug)]
pub struct Lengths {
    formulas: Vec<Formula>,
    /// The formula for each entry of [`Rounds`].
    measured: Vec<Id>,
    whole: Nest,
    arguments: Vec<u32>,
    are_certain: bool,
}

impl Lengths {
    /// Studies a kernel as it was lowered.
    pub fn of(kernel: &Kernel) -> Self {
        let body = without_checks(kernel.body.clone());
        let mut walk = Walk {
            definitions: Definitions::of(&body),
            counters: HashMap::new(),
            axes: vec![0; body.temps as usize],
            formulas: Vec::new(),
            measured: Vec::new(),
            are_certain: true,
        };
        body.walk(|stmt| walk.note(stmt));
        let whole = walk.nest(Location::GENERATED, Length::Constant(1), &body.block);
        let arguments = walk.formulas.iter().filter_map(|formula| match formula {
            Formula::Input(_, Input::Argument(index)) => Some(*index),
            _ => None,
        });
        Self {
            arguments: arguments.collect(),
            formulas: walk.formulas,
            measured: walk.measured,
            whole,
            are_certain: walk.are_certain,
        }
    }

    /// The only arguments that a length depends on.
    pub fn relevant_arguments(&self) -> &[u32] {
        &self.arguments
    }

    /// Whether every loop is counted, with the same bounds for all items and no bound from memory.
    pub fn are_certain(&self) -> bool {
        self.are_certain
    }

    /// The rounds in a launch. `input` gives its arguments' bits, its shapes, and its range's ends.
    #[inline]
    pub fn measure(&self, input: impl Fn(Input) -> u64) -> Rounds {
        let mut rounds = Rounds::default();
        if self.measured.is_empty() {
            return rounds;
        }
        let mut values = [0; MOST_FORMULAS];
        for (id, formula) in self.formulas.iter().enumerate() {
            values[id] = evaluate(*formula, &values, &input);
        }
        for (count, &id) in rounds.iter_mut().zip(&self.measured) {
            *count = values[id] as u64;
        }
        rounds
    }

    /// The rounds of the longest loop on a line.
    pub fn rounds_at(&self, location: Location, rounds: &Rounds) -> u64 {
        self.whole.longest_at(location, rounds).unwrap_or(ASSUMED)
    }

    /// Roughly, the operations of one item.
    pub fn work(&self, rounds: &Rounds) -> u64 {
        self.whole.work(rounds)
    }
}

fn evaluate(formula: Formula, values: &[i128], input: &impl Fn(Input) -> u64) -> i128 {
    let wrapped = |ty, value| Constant::int(ty, value).as_int();
    match formula {
        Formula::Constant(value) => value,
        Formula::Input(ty, which) => wrapped(ty, input(which).into()),
        Formula::Cast(ty, a) => wrapped(ty, values[a]),
        Formula::Binary(ty, op, a, b) => wrapped(ty, binary(op, values[a], values[b])),
        Formula::Compare(op, a, b) => i128::from(match op {
            CompareOp::Eq => values[a] == values[b],
            CompareOp::Ne => values[a] != values[b],
            CompareOp::Lt => values[a] < values[b],
            CompareOp::Le => values[a] <= values[b],
            CompareOp::Gt => values[a] > values[b],
            CompareOp::Ge => values[a] >= values[b],
        }),
        Formula::Select(condition, a, b) => values[if values[condition] != 0 { a } else { b }],
        Formula::Middle(a, b) => (values[a] + values[b]) >> 1,
        Formula::Distance(a, b) => (values[b] - values[a]).max(0),
        Formula::Share(extent, axes) => {
            let items = (0..8)
                .filter(|axis| axes >> axis & 1 == 1)
                .map(|axis| input(Input::End(axis)).saturating_sub(input(Input::Start(axis))));
            let items = items.fold(1, u64::saturating_mul).max(1);
            (values[extent] as u64).div_ceil(items).into()
        }
    }
}

/// It also takes the operands that a check would have stopped.
fn binary(op: BinaryOp, a: i128, b: i128) -> i128 {
    match op {
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::Div => a.checked_div(b).unwrap_or(0),
        BinaryOp::Rem => a.checked_rem(b).unwrap_or(0),
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::Shl => a << (b & 63),
        BinaryOp::Shr => a >> (b & 63),
        BinaryOp::Min => a.min(b),
        BinaryOp::Max => a.max(b),
        BinaryOp::Pow | BinaryOp::Atan2 | BinaryOp::Hypot | BinaryOp::CopySign => 0,
    }
}

struct Walk<'a> {
    definitions: Definitions<'a>,
    /// By the number of their temporary.
    counters: HashMap<u32, Counter>,
    /// For each temporary, a bit for each axis of the range along which it may differ.
    axes: Vec<u8>,
    formulas: Vec<Formula>,
    measured: Vec<Id>,
    are_certain: bool,
}

impl Walk<'_> {
    fn note(&mut self, stmt: &Stmt) {
        if let Some(counter) = stmt.counter() {
            self.axes[counter.temp.id as usize] = self.axes_of(counter.start);
            self.counters.insert(counter.temp.id, counter);
        } else if let Stmt::Let(temp, op) = stmt {
            let mut axes = match op {
                Op::Input(Input::Index(axis)) => 1 << axis,
                _ => 0,
            };
            each_operand(op, |operand| axes |= self.axes_of(operand));
            self.axes[temp.id as usize] = axes;
        }
    }

    fn axes_of(&self, value: Value) -> u8 {
        match value {
            Value::Temp(temp) => self.axes[temp.id as usize],
            Value::Constant(_) => 0,
        }
    }

    fn nest(&mut self, location: Location, length: Length, block: &[Stmt]) -> Nest {
        let mut nest = Nest {
            location,
            length,
            cost: 0,
            inner: Vec::new(),
        };
        self.fill(&mut nest, block);
        nest
    }

    fn fill(&mut self, nest: &mut Nest, block: &[Stmt]) {
        for stmt in block {
            nest.cost += cost(stmt);
            match stmt {
                Stmt::Loop(looped) => {
                    let length = self.length(looped);
                    (nest.inner).push(self.nest(looped.location, length, &looped.body));
                }
                _ => stmt.blocks().for_each(|block| self.fill(nest, block)),
            }
        }
    }

    fn length(&mut self, looped: &Loop) -> Length {
        if let Some(trips) = looped.trips() {
            return Length::Constant(trips);
        }
        let formula = looped.counter.and_then(|counter| {
            let counted = self.attempt(|walk| {
                let start = walk.follow(counter.start, DEPTH)?;
                let end = walk.follow(counter.end, DEPTH)?;
                walk.add(Formula::Distance(start, end))
            });
            let varies = self.axes_of(counter.start) | self.axes_of(counter.end) != 0;
            self.are_certain &= counted.is_some() && !varies;
            counted.or_else(|| self.attempt(|walk| walk.share(counter, &looped.body)))
        });
        let has_room = self.measured.len() < Rounds::default().len();
        match formula.filter(|id| has_room || self.measured.contains(id)) {
            Some(id) => Length::Measured(intern(&mut self.measured, id) as usize),
            None => {
                self.are_certain = false;
                Length::Constant(ASSUMED)
            }
        }
    }

    /// Leaves no formulas behind if `make` fails.
    fn attempt(&mut self, make: impl FnOnce(&mut Self) -> Option<Id>) -> Option<Id> {
        let before = self.formulas.len();
        let made = make(self);
        if made.is_none() {
            self.formulas.truncate(before);
        }
        made
    }

    fn add(&mut self, formula: Formula) -> Option<Id> {
        Some(intern(&mut self.formulas, formula) as Id).filter(|&id| id < MOST_FORMULAS)
    }

    fn input(&mut self, input: Input) -> Option<Id> {
        self.add(Formula::Input(Scalar::Usize, input))
    }

    /// The formula for an integer, unless it comes from memory, a variable or a float.
    fn follow(&mut self, value: Value, depth: u32) -> Option<Id> {
        let Value::Temp(temp) = value else {
            return self.add(Formula::Constant(value.as_int()?));
        };
        let (ty, depth) = (temp.ty, depth.checked_sub(1)?);
        if ty.is_float() {
            return None;
        }
        let (op, counter) = (self.definitions.get(value), self.counters.get(&temp.id));
        let counter = counter.copied();
        let mut of = |value| self.follow(value, depth);
        let formula = match op {
            None => Formula::Middle(of(counter?.start)?, of(counter?.end)?),
            Some(&Op::Within { value, .. }) => return of(value),
            Some(&(Op::Cast(a) | Op::Bitcast(a))) => Formula::Cast(ty, of(a)?),
            Some(&Op::Binary(op, a, b)) => Formula::Binary(ty, op, of(a)?, of(b)?),
            Some(&Op::Compare(op, a, b)) => Formula::Compare(op, of(a)?, of(b)?),
            Some(&Op::Select(condition, a, b)) => Formula::Select(of(condition)?, of(a)?, of(b)?),
            Some(&Op::Input(Input::Index(axis))) => Formula::Middle(
                self.input(Input::Start(axis))?,
                self.input(Input::End(axis))?,
            ),
            Some(&Op::Input(
                input
                @ (Input::Argument(_) | Input::Shape { .. } | Input::Start(_) | Input::End(_)),
            )) => Formula::Input(ty, input),
            Some(_) => return None,
        };
        self.add(formula)
    }

    /// Guesses that the items between them go once through the first axis that the counter indexes.
    fn share(&mut self, counter: Counter, body: &[Stmt]) -> Option<Id> {
        let mut found = None;
        let mut look = |stmt: &Stmt| {
            found = found.or_else(|| {
                let (array, access) = array_access(stmt)?;
                let mut indices = (0..).zip(&access.index);
                let (axis, &index) =
                    indices.find(|(_, at)| self.steps(**at, counter, DEPTH / 2))?;
                Some((Input::Shape { array, axis }, self.axes_of(index)))
            });
        };
        body.iter().for_each(|stmt| stmt.walk(&mut look));
        let (extent, axes) = found?;
        let extent = self.input(extent)?;
        self.add(Formula::Share(extent, axes))
    }

    /// Whether a value is the counter, give or take something else.
    fn steps(&self, value: Value, counter: Counter, depth: u32) -> bool {
        let steps = |value| depth > 0 && self.steps(value, counter, depth - 1);
        match self.definitions.get(value) {
            Some(&(Op::Cast(value) | Op::Within { value, .. })) => steps(value),
            Some(&Op::Binary(BinaryOp::Add | BinaryOp::Sub, a, b)) => steps(a) || steps(b),
            _ => value == Value::Temp(counter.temp),
        }
    }
}
