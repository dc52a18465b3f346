//! Shortens a list of steps. The round of `sum += a * x[k]` is written as five, and ends as two:
//!
//! ```text
//! r1 = copy(sum)       =>  r2 = load(x), which only points into `x`
//! r2 = load(x)             sum = multiply_add(a, r2, sum)
//! r3 = a * r2
//! r4 = r1 + r3
//! sum = copy(r4)
//! ```

use std::collections::HashMap;
use std::ops::RangeInclusive;

use wavelaunch_ir::{AtomicOp, BinaryOp, Scalar};

use super::code::{Form, Register};
use crate::step::{Kind, Reg, Signs, Step};

/// The operations that [`Kind::Update`] has.
const UPDATES: [AtomicOp; 3] = [AtomicOp::Add, AtomicOp::Min, AtomicOp::Max];

/// What each register has been merged with, or itself.
pub(super) struct Merged(Vec<Reg>);

impl Merged {
    pub fn get(&self, mut reg: Reg) -> Reg {
        while self.0[reg as usize] != reg {
            reg = self.0[reg as usize];
        }
        reg
    }

    fn apply(&self, steps: &mut Vec<Step>) {
        for step in steps.iter_mut() {
            for reg in step.result.iter_mut().chain(&mut step.operands) {
                *reg = self.get(*reg);
            }
        }
        steps.retain(|step| step.kind != Kind::Copy || step.result != Some(step.operands[0]));
    }
}

pub(super) fn tidy(steps: &mut Vec<Step>, registers: &[Register]) -> Merged {
    let mut merged = Merged((0..registers.len() as Reg).collect());
    remove_unused(steps, registers);
    fuse_products(steps, registers);
    fuse_updates(steps, registers);
    remove_unused(steps, registers);
    read_in_place(steps, registers, &mut merged);
    write_in_place(steps, registers, &mut merged);
    lend(steps, registers);
    merged
}

fn remove_unused(steps: &mut Vec<Step>, registers: &[Register]) {
    let mut is_used: Vec<_> = registers.iter().map(|it| it.is_variable).collect();
    steps.reverse();
    steps.retain(|step| {
        let stays = !step.kind.is_removable() || step.result.is_some_and(|it| is_used[it as usize]);
        (step.operands.iter()).for_each(|reg| is_used[*reg as usize] |= stays);
        stays
    });
    steps.reverse();
}

/// Whether control can come or go here, other than by a fault.
fn ends_run(step: &Step) -> bool {
    match step.kind {
        Kind::Check(_) | Kind::Watch(_) | Kind::Wait { .. } => false,
        Kind::Mark(_) | Kind::End => true,
        _ => step.target.is_some(),
    }
}

/// How many operands each register is.
fn uses(steps: &[Step], registers: &[Register]) -> Vec<u32> {
    let mut uses = vec![0; registers.len()];
    (steps.iter().flat_map(|step| &step.operands)).for_each(|reg| uses[*reg as usize] += 1);
    uses
}

/// Makes one step of the load, the operation and the store in `x[i] += v` and its kin.
fn fuse_updates(steps: &mut [Step], registers: &[Register]) {
    let uses = uses(steps, registers);
    // The steps that have one use, since the last at which memory could change or be seen to.
    let mut recent = HashMap::<Reg, Step>::new();
    for step in steps {
        if let Some((kind, value)) = as_update(step, &recent) {
            (step.kind, step.operands[0]) = (kind, value);
        }
        if ends_run(step) || step.kind == Kind::BARRIER || step.kind.writes().is_some() {
            recent.clear();
        } else if let Some(result) = step.result
            && uses[result as usize] == 1
            && matches!(registers[result as usize].form, Form::Vector(_))
        {
            recent.insert(result, step.clone());
        }
    }
}

/// The update that a store is, and its operand.
fn as_update(store: &Step, recent: &HashMap<Reg, Step>) -> Option<(Kind, Reg)> {
    let (Kind::Store { memory }, [value, place @ ..]) = (store.kind, &store.operands[..]) else {
        return None;
    };
    let combining = recent.get(value)?;
    let Kind::Binary(op, ty) = combining.kind else {
        return None;
    };
    let op = UPDATES
        .into_iter()
        .find(|it| it.combines_by() == Some(op))?;
    let is_old = |load: &Step| {
        matches!(load.kind, Kind::Load { memory: from, .. } if from == memory)
            && load.operands[..] == *place
    };
    let old = (combining.operands.iter()).position(|reg| recent.get(reg).is_some_and(is_old))?;
    Some((Kind::Update { memory, op, ty }, combining.operands[1 - old]))
}

/// Has a sum or a difference do the product that only it uses.
fn fuse_products(steps: &mut [Step], registers: &[Register]) {
    let uses = uses(steps, registers);
    let (mut products, mut scalars) = (HashMap::new(), HashMap::new());
    for step in steps {
        match (step.kind, step.result) {
            _ if ends_run(step) => products.clear(),
            (Kind::Splat, Some(result)) => drop(scalars.insert(result, step.operands[0])),
            (Kind::Binary(BinaryOp::Mul, ty), Some(result)) if uses[result as usize] == 1 => {
                // A bit cast is no step, so a sum of another type can have the same register.
                products.insert((result, ty), step.operands.clone());
            }
            (Kind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), ty), _)
                if matches!(ty, Scalar::F32 | Scalar::F64 | Scalar::U32)
                    && let Some(at) = step
                        .operands
                        .iter()
                        .position(|it| products.contains_key(&(*it, ty))) =>
            {
                let signs = match (op, at) {
                    (BinaryOp::Add, _) => Signs::Plus,
                    (_, 0) => Signs::Minus,
                    _ => Signs::From,
                };
                let other = step.operands[1 - at];
                step.operands = products[&(step.operands[at], ty)].clone();
                if let Some(at) = step.operands.iter().position(|it| scalars.contains_key(it)) {
                    step.operands[at] = scalars[&step.operands[at]];
                    step.operands.swap(0, at);
                }
                step.operands.push(other);
                step.kind = Kind::MultiplyAdd(signs, ty);
            }
            _ => {}
        }
    }
}

/// For each register, the steps through which it must keep its value. If that is needed in a loop and
/// outside it, they include the whole loop.
pub(super) fn lifetimes(steps: &[Step], registers: usize) -> Vec<Option<RangeInclusive<usize>>> {
    let (mut spans, mut marks) = (vec![None; registers], HashMap::new());
    // For each step, the innermost loop that it is in; and for each loop, the one around it.
    let (mut loops, mut outer) = (Vec::<(usize, usize)>::new(), Vec::new());
    let mut innermost = vec![None; steps.len()];
    for (at, step) in steps.iter().enumerate() {
        for reg in step.result.iter().chain(&step.operands) {
            spans[*reg as usize].get_or_insert((at, at)).1 = at;
        }
        if let Kind::Mark(mark) = step.kind {
            marks.insert(mark, at);
        } else if let Some(&head) = step.target.and_then(|mark| marks.get(&mark)) {
            let number = Some(loops.len());
            for inner in &mut innermost[head..=at] {
                match *inner {
                    None => *inner = number,
                    Some(inner) => outer[inner] = Option::or(outer[inner], number),
                }
            }
            loops.push((head, at));
            outer.push(None);
        }
    }
    let widen = |(first, last): (usize, usize)| {
        let around = |at: usize| {
            let all = std::iter::successors(innermost[at], |number| outer[*number]);
            let crossed = all.map(|number| loops[number]);
            crossed.take_while(|it| first < it.0 || it.1 < last).last()
        };
        around(first).map_or(first, |it| it.0)..=around(last).map_or(last, |it| it.1)
    };
    spans.into_iter().map(|span| span.map(widen)).collect()
}

/// For each key, the steps that give it, in order.
struct Places(HashMap<u32, Vec<usize>>);

impl Places {
    fn of<I: IntoIterator<Item = u32>>(steps: &[Step], keys: impl Fn(&Step) -> I) -> Self {
        let mut places = HashMap::<_, Vec<_>>::new();
        for (at, step) in steps.iter().enumerate() {
            (keys(step).into_iter()).for_each(|key| places.entry(key).or_default().push(at));
        }
        Self(places)
    }

    /// Whether it has a step after `after` and before `before`.
    fn between(&self, key: u32, after: usize, before: usize) -> bool {
        let places = self.0.get(&key).map_or(&[][..], Vec::as_slice);
        (places.get(places.partition_point(|at| *at <= after))).is_some_and(|at| *at < before)
    }
}

/// The last step at which a register is needed.
fn needed_until(lifetimes: &[Option<RangeInclusive<usize>>], reg: Reg) -> usize {
    (lifetimes[reg as usize].as_ref()).map_or(0, |lifetime| *lifetime.end())
}

/// Uses a variable itself in place of its copy, where it does not change meanwhile.
fn read_in_place(steps: &mut Vec<Step>, registers: &[Register], merged: &mut Merged) {
    let lifetimes = lifetimes(steps, registers.len());
    let writes = Places::of(steps, |step| step.result);
    for (at, step) in steps.iter().enumerate() {
        if let (Kind::Copy, Some(copy), &[var]) = (step.kind, step.result, &step.operands[..])
            && registers[var as usize].is_variable
            && !registers[copy as usize].is_variable
            && !writes.between(var, at, needed_until(&lifetimes, copy))
        {
            merged.0[copy as usize] = var;
        }
    }
    merged.apply(steps);
}

/// Has a step write to the variable to which its result is then copied.
fn write_in_place(steps: &mut Vec<Step>, registers: &[Register], merged: &mut Merged) {
    let lifetimes = lifetimes(steps, registers.len());
    let writes = Places::of(steps, |step| step.result);
    let reads = Places::of(steps, |step| step.operands.clone());
    // The step of this run that sets each register; and where each variable's value was last needed.
    let (mut set_at, mut busy) = (HashMap::new(), HashMap::new());
    for (at, step) in steps.iter().enumerate() {
        if ends_run(step) {
            set_at.clear();
        }
        let Some(result) = step.result else {
            continue;
        };
        let register = registers[result as usize];
        if !register.is_variable {
            if step.kind.is_elementwise() && !step.kind.may_be_constant() {
                set_at.insert(result, at);
            }
        } else if step.kind == Kind::Copy
            && let value = step.operands[0]
            && let Some(&set) = set_at.get(&value)
            && registers[value as usize].form == register.form
            && !(reads.between(result, set, at) || writes.between(result, set, at))
            && busy.get(&result).is_none_or(|until| *until <= set)
            && let until = needed_until(&lifetimes, value)
            // What is needed until the end of a loop is needed in its next round, after `Next` has counted.
            && !writes.between(result, at, until + usize::from(ends_run(&steps[until])))
        {
            merged.0[value as usize] = result;
            set_at.remove(&value);
            busy.insert(result, until);
        }
    }
    merged.apply(steps);
}

/// Lets a load point into its memory, where nothing writes that while the result is needed.
///
/// Its last use may be as the value of such a write, if no barrier comes between. Each lane is read before
/// it is written, and one that another lane writes would be a race, for which any value will do.
fn lend(steps: &mut [Step], registers: &[Register]) {
    let lifetimes = lifetimes(steps, registers.len());
    let writes = Places::of(steps, |step| step.kind.writes());
    let barriers = Places::of(steps, |step| (step.kind == Kind::BARRIER).then_some(0));
    for at in 0..steps.len() {
        let (Kind::Load { memory, size, .. }, Some(result)) = (steps[at].kind, steps[at].result)
        else {
            continue;
        };
        let (register, until) = (registers[result as usize], needed_until(&lifetimes, result));
        let is_only_stored = matches!(steps[until].kind, Kind::Store { .. } | Kind::Update { .. })
            && !steps[until].operands[1..].contains(&result)
            && !barriers.between(0, at, until);
        let lends = !register.is_variable
            && register.form != Form::Scalar
            && !writes.between(memory, at, until + usize::from(!is_only_stored));
        steps[at].kind = Kind::Load {
            memory,
            size,
            lends,
        };
    }
}
