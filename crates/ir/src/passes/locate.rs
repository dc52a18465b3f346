//! Finds a thread's items from the hardware's ids.
//!
//! Along the fastest axis, neighbouring threads take neighbouring *runs* of items, so that their accesses
//! coalesce. With four threads, each with four items in runs of two:
//!
//! ```text
//! item    0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15
//! thread  0 0 1 1 2 2 3 3 0 0  1  1  2  2  3  3
//! ```
//!
//! Along the other axes a thread's items are one run, so that it can reuse what it loads.

use super::params::{ParamTable, widen};
use super::variant::Variant;
use crate::transform::team::thread_number;
use crate::{BinaryOp, Builder, CompareOp, Input, ParamSource, ThreadInput, Value};

/// Where a thread is along one axis of the range. Values have the parameters' size type.
pub(super) struct Axis {
    pub group: Value,
    /// The index of the first item of the group's tile.
    origin: Value,
    /// How far into the tile its own first item is, and that item's index.
    in_tile: Value,
    first: Value,
    /// The distance from one of its runs to the next.
    spacing: Value,
    /// Where the range starts, if the first tile can begin before that.
    start: Option<Value>,
    end: Value,
    pub items: u32,
    run: u32,
}

impl Axis {
    /// The index of one of the thread's items, as a `Usize`. Adding after widening lets a compiler
    /// fold the distance into an address.
    pub fn index(&self, out: &mut Builder, item: Value) -> Value {
        let (first, spacing) = (widen(out, self.first), widen(out, self.spacing));
        self.step(out, first, spacing, item)
    }

    /// The same, counted from the start of the group's tile.
    pub fn local(&self, out: &mut Builder, item: Value) -> Value {
        let local = self.step(out, self.in_tile, self.spacing, item);
        widen(out, local)
    }

    pub fn is_in_range(&self, out: &mut Builder, item: Value) -> Value {
        let index = self.step(out, self.first, self.spacing, item);
        let before_end = out.less(index, self.end);
        let Some(start) = self.start else {
            return before_end;
        };
        let past_start = out.compare(CompareOp::Le, start, index);
        out.and(past_start, before_end)
    }

    /// Whether the thread's items begin before the range's end.
    pub fn has_any(&self, out: &mut Builder) -> Value {
        out.less(self.first, self.end)
    }

    /// Whether the group's do.
    pub fn has_tile(&self, out: &mut Builder) -> Value {
        out.less(self.origin, self.end)
    }

    fn step(&self, out: &mut Builder, first: Value, spacing: Value, item: Value) -> Value {
        let (runs, within) = match self.run {
            1 => (item, Value::u32(0)),
            run if run == self.items => (Value::u32(0), item),
            run => (
                out.with(BinaryOp::Div, item, run),
                out.with(BinaryOp::Rem, item, run),
            ),
        };
        let runs = out.cast(runs, first.ty());
        let distance = out.mul(runs, spacing);
        let start_of_run = out.add(first, distance);
        out.add_scaled(start_of_run, 1, within)
    }
}

/// `turn` is which of its group's tiles is being run, as a `U32`.
pub(super) fn locate(
    out: &mut Builder,
    rank: usize,
    variant: &Variant,
    turn: Value,
    params: &mut ParamTable,
) -> Vec<Axis> {
    let (schedule, ty) = (&variant.schedule, params.size_type);
    let order = &schedule.order[..rank];
    let mut sides = vec![Value::u32(1); rank];
    let mut locals = vec![Value::u32(0); rank];
    if variant.constant_group {
        sides = (schedule.group[..rank]
            .iter()
            .map(|side| Value::u32(*side as u32)))
        .collect();
        let mut thread = thread_number(out, schedule);
        if schedule.spread > 1 {
            let owners = schedule.threads() as u32 / schedule.spread;
            thread = out.with(BinaryOp::Rem, thread, owners);
        }
        locals = out.unravel(thread, order, &sides);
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
        let folded = out.unravel(groups[order[2]], &order[2..], &counts);
        for &axis in &order[2..] {
            groups[axis] = folded[axis];
        }
    }
    let (slowest, turn) = (order[rank - 1], out.cast(turn, ty));
    let earlier = out.with(
        BinaryOp::Mul,
        groups[slowest],
        schedule.turns(slowest, rank) as u64,
    );
    groups[slowest] = out.add(earlier, turn);

    let axis = |axis: usize| {
        let (side, local) = (out.cast(sides[axis], ty), out.cast(locals[axis], ty));
        let (items, is_fastest) = (schedule.items[axis] as u32, axis == order[0]);
        let run = if is_fastest { schedule.widen } else { items };
        let (tile, in_tile) = (
            out.with(BinaryOp::Mul, side, items),
            out.with(BinaryOp::Mul, local, run),
        );
        let before = out.mul(groups[axis], tile);
        let start = params.size(out, ParamSource::Input(Input::Start(axis as u8)));
        let begins_early = is_fastest && run > 1;
        let first_origin = match begins_early {
            true => out.with(BinaryOp::And, start, -i128::from(run)),
            false => start,
        };
        let origin = out.add(first_origin, before);
        Axis {
            group: groups[axis],
            origin,
            in_tile,
            first: out.add(origin, in_tile),
            spacing: out.with(BinaryOp::Mul, side, run),
            start: begins_early.then_some(start),
            end: params.size(out, ParamSource::Input(Input::End(axis as u8))),
            items,
            run,
        }
    };
    (0..rank).map(axis).collect()
}
