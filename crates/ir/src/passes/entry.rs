//! Index mapping: turns what an item does into what a thread does. It finds the thread's items from
//! the hardware's ids, and tests them against the range. In outline, for one item a thread:
//!
//! ```text
//! t0: usize = index(0)  =>  t1: u32 = start + group * side + local
//! g0[t0]: f32 = 1.0         if t1 < end {
//!                               t0: usize = cast(t1)
//!                               g0[t0]: f32 = 1.0
//!                           }
//! ```
//!
//! Several items are coarsened if the last is in range. Otherwise a loop runs those that are, one by
//! one. From here on, the details of each check start with the index of the item that makes it.

use super::params::{ParamTable, widen};
use super::variant::Variant;
use crate::rewrite::{Pass, Rewriter};
use crate::transform::coarsen::coarsen;
use crate::visit::Definitions;
use crate::{
    BinaryOp, Body, Builder, CompareOp, Input, Kernel, Loop, Op, ParamSource, Scalar, Stmt,
    ThreadInput, Value, Var,
};

/// Where a thread is along one axis of the range. Values have the parameters' size type.
struct Axis {
    local: Value,
    group: Value,
    /// The index of its first item, and the distance from one run of neighbours to the next.
    first: Value,
    spacing: Value,
    /// Where the range starts, if the first tile can begin before that.
    start: Option<Value>,
    end: Value,
    items: u32,
    /// How many of its items in a row are neighbours.
    run: u32,
}

impl Axis {
    /// The index of one of the thread's items, as a `Usize`. Adding after widening lets a compiler
    /// fold the distance into an address.
    fn index(&self, out: &mut Builder, item: Value) -> Value {
        let (first, spacing) = (widen(out, self.first), widen(out, self.spacing));
        self.step(out, first, spacing, item)
    }

    fn is_in_range(&self, out: &mut Builder, item: Value) -> Value {
        let index = self.step(out, self.first, self.spacing, item);
        let before_end = out.less(index, self.end);
        let Some(start) = self.start else {
            return before_end;
        };
        let past_start = out.compare(CompareOp::Le, start, index);
        out.and(past_start, before_end)
    }

    fn step(&self, out: &mut Builder, first: Value, spacing: Value, item: Value) -> Value {
        let run = Value::u32(self.run);
        let (runs, within) = match self.run {
            1 => (item, Value::u32(0)),
            _ if self.run == self.items => (Value::u32(0), item),
            _ => (
                out.binary(BinaryOp::Div, item, run),
                out.binary(BinaryOp::Rem, item, run),
            ),
        };
        let [runs, within] = [runs, within].map(|value| out.cast(value, first.ty()));
        let distance = out.mul(runs, spacing);
        let start_of_run = out.add(first, distance);
        out.add(start_of_run, within)
    }
}

/// Copies a kernel's statements for one item.
struct Item<'a> {
    axes: &'a [Axis],
    definitions: &'a Definitions<'a>,
    index: Vec<Value>,
}

impl Item<'_> {
    /// Whether `a - b` is a distance from the range's start, which cannot wrap.
    fn is_past_start(&self, a: Value, b: Value) -> bool {
        matches!(
            (self.definitions.get(a), self.definitions.get(b)),
            (Some(Op::Input(Input::End(axis) | Input::Index(axis))), Some(Op::Input(Input::Start(other)))) if axis == other
        )
    }
}

impl Pass for Item<'_> {
    fn stmt(&mut self, r: &mut Rewriter<'_>, stmt: &Stmt) {
        let Stmt::Let(temp, op) = stmt else {
            return r.copy(self, stmt);
        };
        let value = match op {
            Op::Input(Input::Index(axis)) => self.index[*axis as usize],
            Op::Input(Input::Local(axis)) => widen(&mut r.out, self.axes[*axis as usize].local),
            Op::Input(Input::Group(axis)) => widen(&mut r.out, self.axes[*axis as usize].group),
            Op::Check {
                site,
                holds,
                details,
            } => {
                let details = [self.index.clone(), r.values(details)].concat();
                r.out.check(*site, r.value(*holds), details)
            }
            Op::Binary(BinaryOp::Sub, a, b) if self.is_past_start(*a, *b) => {
                let (least, greatest) = (Value::usize(0), r.value(*a));
                let value = r.out.binary(BinaryOp::Sub, greatest, r.value(*b));
                r.out.within(value, least, greatest)
            }
            _ => return r.copy(self, stmt),
        };
        r.bind(*temp, value);
    }
}

pub(super) fn entry(
    kernel: &Kernel,
    variant: &Variant,
    body: &Body,
    params: &mut ParamTable,
) -> Body {
    let (mut r, definitions) = (Rewriter::new(body), Definitions::of(body));
    let axes = locate(&mut r.out, kernel.rank, variant, params);
    let item = |out: &mut Builder, number: Value| {
        let indices = indices(out, &axes, variant, number);
        let index = axes
            .iter()
            .zip(indices)
            .map(|(axis, item)| axis.index(out, item))
            .collect();
        Item {
            axes: &axes,
            definitions: &definitions,
            index,
        }
    };
    let is_in_range = |out: &mut Builder, number: Value| {
        let indices = indices(out, &axes, variant, number);
        axes.iter()
            .zip(indices)
            .fold(Value::bool(true), |all, (axis, item)| {
                let inside = axis.is_in_range(out, item);
                out.and(all, inside)
            })
    };
    let count: u32 = axes.iter().map(|axis| axis.items).product();

    // Threads that cooperate all run, since each must reach the barriers. Otherwise, if the last
    // item is in range, and the first, all are.
    let begins_early = variant.schedule.widen > 1;
    let is_full = if kernel.cooperates {
        Value::bool(true)
    } else {
        let last = is_in_range(&mut r.out, Value::u32(count - 1));
        let first = is_in_range(
            &mut r.out,
            Value::u32(if begins_early { 0 } else { count - 1 }),
        );
        r.out.and(last, first)
    };
    r.out.open();
    let items = (0..count)
        .map(|number| item(&mut r.out, Value::u32(number)))
        .collect();
    coarsen(&mut r, items);
    let then = r.out.close();

    r.out.open();
    if count > 1 {
        let (label, counter) = (r.out.label(), r.out.temp(Scalar::U32));
        let mut has_any = Value::bool(true);
        for axis in &axes {
            let before_end = r.out.less(axis.first, axis.end);
            has_any = r.out.and(has_any, before_end);
        }
        let most = Value::u32(count - u32::from(!begins_early));
        let end = r.out.select(has_any, most, Value::u32(0));
        r.out.open();
        let condition = is_in_range(&mut r.out, Value::Temp(counter));
        r.out.open();
        for (id, &ty) in (0..).zip(&body.vars) {
            let var = r.var(Var { id, ty });
            r.out.assign(var, Value::zero(ty));
        }
        let mut item = item(&mut r.out, Value::Temp(counter));
        r.inline(&mut item, &body.block);
        let then = r.out.close();
        r.out.branch(condition, then, Vec::new());
        let rest = Loop::counted(label, counter, Value::u32(0)..end, r.out.close());
        r.out.push(Stmt::Loop(rest));
    }
    let otherwise = r.out.close();
    r.out.branch(is_full, then, otherwise);
    r.out.finish()
}

/// Which of a thread's items along each axis the one with this number is.
fn indices(out: &mut Builder, axes: &[Axis], variant: &Variant, number: Value) -> Vec<Value> {
    let counts: Vec<_> = axes.iter().map(|axis| Value::u32(axis.items)).collect();
    unravel(out, number, &variant.schedule.order[..axes.len()], &counts)
}

/// Splits `number` into an index along each axis in `order`, the fastest first. `counts` and the
/// result are by axis, and other axes get 0.
fn unravel(out: &mut Builder, mut number: Value, order: &[usize], counts: &[Value]) -> Vec<Value> {
    let mut indices = vec![Value::zero(number.ty()); counts.len()];
    let mut axes = order
        .iter()
        .copied()
        .filter(|axis| counts[*axis].as_int() != Some(1))
        .peekable();
    while let Some(axis) = axes.next() {
        indices[axis] = number;
        if axes.peek().is_some() {
            indices[axis] = out.binary(BinaryOp::Rem, number, counts[axis]);
            number = out.binary(BinaryOp::Div, number, counts[axis]);
        }
    }
    indices
}

fn locate(out: &mut Builder, rank: usize, variant: &Variant, params: &mut ParamTable) -> Vec<Axis> {
    let (order, ty) = (&variant.schedule.order[..rank], params.size_type);
    let mut sides = vec![Value::u32(1); rank];
    let mut locals = vec![Value::u32(0); rank];
    if variant.constant_group {
        sides = variant.schedule.group[..rank]
            .iter()
            .map(|side| Value::u32(*side as u32))
            .collect();
        let thread = out.thread(ThreadInput::Local(0));
        locals = unravel(out, thread, order, &sides);
    } else {
        for (dimension, &axis) in (0..3).zip(order) {
            sides[axis] = out.thread(ThreadInput::GroupSize(dimension));
            locals[axis] = out.thread(ThreadInput::Local(dimension));
        }
    }

    let mut groups = vec![Value::zero(ty); rank];
    for (dimension, &axis) in (0..3).zip(order) {
        let id = out.thread(ThreadInput::Group(dimension));
        let (id, first) = (
            out.cast(id, ty),
            params.size(out, ParamSource::FirstGroup(dimension)),
        );
        groups[axis] = out.add(id, first);
    }
    if rank > 3 {
        let count = |axis| params.size(out, ParamSource::Input(Input::GroupCount(axis)));
        let counts: Vec<_> = (0..rank as u8).map(count).collect();
        let folded = unravel(out, groups[order[2]], &order[2..], &counts);
        for &axis in &order[2..] {
            groups[axis] = folded[axis];
        }
    }

    let axis = |axis: usize| {
        let (side, local) = (out.cast(sides[axis], ty), out.cast(locals[axis], ty));
        let (items, is_fastest) = (variant.schedule.items[axis] as u32, axis == order[0]);
        // Along the fastest axis, neighbouring threads take neighbouring runs of items, so that their
        // accesses coalesce. Along the others, one thread takes them all, to reuse what it loads.
        let run = if is_fastest {
            variant.schedule.widen
        } else {
            items
        };
        let [each, run_length] = [items, run].map(|count| Value::int(ty, count.into()));
        let (tile, in_tile) = (out.mul(side, each), out.mul(local, run_length));
        let before = out.mul(groups[axis], tile);
        let start = params.size(out, ParamSource::Input(Input::Start(axis as u8)));
        let begins_early = is_fastest && run > 1;
        let origin = match begins_early {
            true => out.and(start, Value::int(ty, -i128::from(run))),
            false => start,
        };
        let tile_start = out.add(origin, before);
        Axis {
            local,
            group: groups[axis],
            first: out.add(tile_start, in_tile),
            spacing: out.mul(side, run_length),
            start: begins_early.then_some(start),
            end: params.size(out, ParamSource::Input(Input::End(axis as u8))),
            items,
            run,
        }
    };
    (0..rank).map(axis).collect()
}
