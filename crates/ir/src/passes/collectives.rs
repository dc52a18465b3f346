//! Spells out collectives, with shuffles where there are any and shared memory for the rest. A sum
//! of 64 threads, in subgroups of 32, is a butterfly reduction. In outline:
//!
//! ```text
//! t1: f32 = group_add(t0)  =>  t2: f32 = t0 + shuffle_xor(t0, 16), and so on to 1
//!                              if lane == 0 { s0[subgroup]: f32 = t2 }
//!                              barrier
//!                              t1: f32 = s0[0] + s0[1]
//!                              barrier
//! ```
//!
//! Each takes two barriers, and can be followed at once by another on the same scratch array. With
//! shuffles, and in a broadcast, nothing is read after the second barrier. The others write the
//! array's front, then read that and write its back, and last read the back. The next one starts by
//! writing the front, which no thread is still reading.
//!
//! Those of subgroups are in `subgroups.rs`, and have scratch arrays of their own.

use super::subgroups::subgroups;
use super::words::{shuffle, working_type};
use crate::builder::{flat, intern};
use crate::rewrite::{Pass, Rewriter};
use crate::visit::contains;
use crate::{
    BinaryOp, Body, Builder, Collective, CompareOp, Location, Memory, Op, Scalar, Scope, Shuffle,
    Stmt, ThreadInput, Value,
};

/// The most values that are combined without a loop.
const MAX_UNROLLED: u32 = 32;

/// `shared` has the bytes of each shared array, and gains those of the scratch arrays.
pub(super) fn collectives(
    body: &Body,
    threads: u32,
    subgroup: Option<u32>,
    shared: &mut Vec<u64>,
) -> Body {
    let lanes = subgroup
        .filter(|lanes| lanes.is_power_of_two() && *lanes > 1 && threads.is_multiple_of(*lanes));
    let in_subgroups = |stmt: &Stmt| {
        matches!(
            stmt,
            Stmt::Let(
                _,
                Op::Collective {
                    scope: Scope::Subgroup(_),
                    ..
                }
            )
        )
    };
    let spelled =
        contains(&body.block, &in_subgroups).then(|| subgroups(body, threads, lanes, shared));
    let mut pass = Collectives {
        first: shared.len() as u32,
        threads,
        lanes,
        types: Vec::new(),
    };
    let body = Rewriter::run(spelled.as_ref().unwrap_or(body), &mut pass);
    let len = lanes.map_or(
        back(threads) + threads.div_ceil(run_length(threads)),
        |lanes| threads / lanes,
    );
    shared.extend((pass.types.iter()).map(|ty| u64::from(len) * u64::from(ty.size())));
    body
}

/// Without shuffles, values are combined in runs of this length, and then the runs are.
fn run_length(threads: u32) -> u32 {
    threads.isqrt().next_power_of_two()
}

/// Where the back starts. Compilers load four values at once, from a multiple of four; a load that
/// took in part of the front would race with the next collective.
fn back(threads: u32) -> u32 {
    threads.next_multiple_of(4)
}

struct Collectives {
    first: u32,
    threads: u32,
    /// The subgroup's size, if shuffles are used.
    lanes: Option<u32>,
    /// The type of each scratch array.
    types: Vec<Scalar>,
}

impl Pass for Collectives {
    fn stmt(&mut self, r: &mut Rewriter<'_>, stmt: &Stmt) {
        let &Stmt::Let(
            temp,
            Op::Collective {
                kind,
                scope: Scope::Group,
                value,
                location,
            },
        ) = stmt
        else {
            return r.copy(self, stmt);
        };
        let ty = working_type(temp.ty);
        let id = intern(&mut self.types, ty);
        let value = r.out.cast(r.value(value), ty);
        let thread = r.out.thread(ThreadInput::Local(0));
        let group = Group {
            scratch: Memory::Shared(self.first + id),
            ty,
            threads: self.threads,
            thread,
            location,
        };
        let result = match (kind, self.lanes) {
            (Collective::Reduce(op), Some(lanes)) => {
                group.reduce_by_shuffles(&mut r.out, op, value, lanes)
            }
            (Collective::Reduce(op), None) => group.reduce(&mut r.out, op, value),
            (Collective::PrefixSum, Some(lanes)) => {
                group.prefix_sum_by_shuffles(&mut r.out, value, lanes)
            }
            (Collective::PrefixSum, None) => group.prefix_sum(&mut r.out, value),
            (Collective::Broadcast(from), _) => {
                let from = r.out.cast(r.value(from), Scalar::U32);
                group.broadcast(&mut r.out, value, from)
            }
            (Collective::Ballot, _) => unreachable!("only a subgroup has a ballot"),
        };
        let result = match temp.ty {
            Scalar::Bool => r.out.compare(CompareOp::Ne, result, Value::u32(0)),
            ty => r.out.cast(result, ty),
        };
        r.bind(temp, result);
    }
}

/// What one collective works with.
struct Group {
    scratch: Memory,
    ty: Scalar,
    threads: u32,
    thread: Value,
    location: Location,
}

impl Group {
    fn broadcast(&self, out: &mut Builder, value: Value, from: Value) -> Value {
        let is_source = out.equal(self.thread, from);
        out.when(is_source, |out| self.store(out, Value::u32(0), value));
        out.barrier(self.location);
        let result = self.load(out, Value::u32(0));
        out.barrier(self.location);
        result
    }

    /// All threads combine the subgroups' results in one order, so all get the same bits.
    fn reduce_by_shuffles(
        &self,
        out: &mut Builder,
        op: BinaryOp,
        mut value: Value,
        lanes: u32,
    ) -> Value {
        for step in (0..lanes.ilog2()).rev() {
            let other = shuffle(out, Shuffle::Xor, value, Value::u32(1 << step));
            value = out.binary(op, value, other);
        }
        let (subgroup, lane) = self.divide(out, lanes);
        let is_first = out.equal(lane, Value::u32(0));
        out.when(is_first, |out| self.store(out, subgroup, value));
        out.barrier(self.location);
        let result = self.combine(out, op, Value::u32(0), 1, self.threads / lanes);
        out.barrier(self.location);
        result
    }

    fn reduce(&self, out: &mut Builder, op: BinaryOp, value: Value) -> Value {
        let runs = self.threads.div_ceil(run_length(self.threads));
        self.store(out, self.thread, value);
        out.barrier(self.location);
        let has_run = out.less(self.thread, Value::u32(runs));
        out.when(has_run, |out| {
            // Runs are interleaved, so that neighbouring threads read different banks.
            let (whole, spare) = (self.threads / runs, self.threads % runs);
            let total = self.combine(out, op, self.thread, runs, whole);
            let index = out.add(self.thread, Value::u32(back(self.threads)));
            self.store(out, index, total);
            let has_spare = if spare == 0 {
                Value::bool(false)
            } else {
                out.less(self.thread, Value::u32(spare))
            };
            out.when(has_spare, |out| {
                let last = out.add(self.thread, Value::u32(whole * runs));
                let last = self.load(out, last);
                let total = out.binary(op, total, last);
                self.store(out, index, total);
            });
        });
        out.barrier(self.location);
        self.combine(out, op, Value::u32(back(self.threads)), 1, runs)
    }

    fn prefix_sum_by_shuffles(&self, out: &mut Builder, mut value: Value, lanes: u32) -> Value {
        let (subgroup, lane) = self.divide(out, lanes);
        let up = |out: &mut Builder, value, by| {
            let (other, is_missing) = (
                shuffle(out, Shuffle::Up, value, Value::u32(by)),
                out.less(lane, Value::u32(by)),
            );
            out.select(is_missing, Value::zero(self.ty), other)
        };
        for step in 0..lanes.ilog2() {
            let earlier = up(out, value, 1 << step);
            value = out.add(earlier, value);
        }
        let in_subgroup = up(out, value, 1);
        let is_last = out.equal(lane, Value::u32(lanes - 1));
        out.when(is_last, |out| self.store(out, subgroup, value));
        out.barrier(self.location);
        let before = self.sum(out, Value::u32(0), subgroup);
        out.barrier(self.location);
        out.add(before, in_subgroup)
    }

    fn prefix_sum(&self, out: &mut Builder, value: Value) -> Value {
        let (length, back) = (run_length(self.threads), Value::u32(back(self.threads)));
        let (run, index) = self.divide(out, length);
        self.store(out, self.thread, value);
        out.barrier(self.location);
        let first = out.binary(BinaryOp::Sub, self.thread, index);
        let in_run = self.sum(out, first, self.thread);
        let (is_last, slot) = (out.equal(index, Value::u32(length - 1)), out.add(run, back));
        out.when(is_last, |out| {
            let total = out.add(in_run, value);
            self.store(out, slot, total);
        });
        out.barrier(self.location);
        let before = self.sum(out, back, slot);
        out.add(before, in_run)
    }

    /// The thread's number divided by a power of two, and the remainder.
    fn divide(&self, out: &mut Builder, by: u32) -> (Value, Value) {
        (
            out.binary(BinaryOp::Shr, self.thread, Value::u32(by.ilog2())),
            out.and(self.thread, Value::u32(by - 1)),
        )
    }

    /// Combines `count` scratch values, at least one, that lie `step` apart.
    fn combine(
        &self,
        out: &mut Builder,
        op: BinaryOp,
        first: Value,
        step: u32,
        count: u32,
    ) -> Value {
        let load = |out: &mut Builder, number| {
            let distance = out.mul(number, Value::u32(step));
            let index = out.add(first, distance);
            self.load(out, index)
        };
        if count > MAX_UNROLLED {
            let initial = load(out, Value::u32(0));
            return accumulate(out, op, initial, Value::u32(1), Value::u32(count), load);
        }
        let mut values: Vec<_> = (0..count)
            .map(|number| load(out, Value::u32(number)))
            .collect();
        while values.len() > 1 {
            let pairs = values.chunks(2).map(|pair| pair.iter().copied());
            let totals = pairs.filter_map(|pair| pair.reduce(|a, b| out.binary(op, a, b)));
            values = totals.collect();
        }
        values[0]
    }

    fn sum(&self, out: &mut Builder, start: Value, end: Value) -> Value {
        let load = |out: &mut Builder, index| self.load(out, index);
        accumulate(out, BinaryOp::Add, Value::zero(self.ty), start, end, load)
    }

    fn load(&self, out: &mut Builder, index: Value) -> Value {
        out.load(flat(self.scratch, self.ty, index))
    }

    fn store(&self, out: &mut Builder, index: Value, value: Value) {
        out.store(flat(self.scratch, self.ty, index), value);
    }
}

fn accumulate(
    out: &mut Builder,
    op: BinaryOp,
    initial: Value,
    start: Value,
    end: Value,
    term: impl FnOnce(&mut Builder, Value) -> Value,
) -> Value {
    let total = out.var(initial.ty());
    out.assign(total, initial);
    out.for_each(start, end, |out, number| {
        let (so_far, term) = (out.read(total), term(out, number));
        let next = out.binary(op, so_far, term);
        out.assign(total, next);
    });
    out.read(total)
}
