//! What the code that a group runs together needs to know of the group.

use crate::analysis::formulas::Formulas;
use crate::rewrite::Rewriter;
use crate::{
    BinaryOp, Builder, Collective, CompareOp, Input, Known, Label, Location, Loop, Scalar,
    Schedule, Stmt, ThreadInput, Unroll, Value,
};

pub(crate) struct Team<'a> {
    pub schedule: &'a Schedule,
    pub known: &'a Known,
    pub rank: usize,
    /// The type in which an index fits: `U32` or `Usize`.
    pub index_type: Scalar,
    pub formulas: &'a Formulas<'a>,
    /// The labels of the blocks that a thread runs once, however many items it has.
    pub once: Vec<Label>,
}

/// The thread's number in a group of constant size. With helpers, the first numbers own the items.
pub(crate) fn thread_number(out: &mut Builder, schedule: &Schedule) -> Value {
    const SUBGROUP: u32 = 32;
    const SCHEDULERS: u32 = 4;
    let (thread, threads) = (out.thread(ThreadInput::Local(0)), schedule.threads() as u32);
    if threads > SUBGROUP * schedule.spread || !threads.is_multiple_of(SUBGROUP * SCHEDULERS) {
        return thread;
    }
    // The owners fit in one subgroup. Were that always the first, one of a multiprocessor's
    // schedulers would run all of them, so a hash of the group picks it.
    let group = out.thread(ThreadInput::Group(0));
    let hash = out.with(BinaryOp::Mul, group, 0x9E37_79B1u32);
    let turn = out.with(BinaryOp::Shr, hash, 32 - SCHEDULERS.ilog2());
    let rotated = out.add_scaled(thread, SUBGROUP, turn);
    out.with(BinaryOp::Rem, rotated, threads)
}

impl Team<'_> {
    pub fn threads(&self) -> u32 {
        self.schedule.threads() as u32
    }

    pub fn thread(&self, out: &mut Builder) -> Value {
        thread_number(out, self.schedule)
    }

    /// The index of the first item of the group's tile.
    pub fn origin(&self, out: &mut Builder, axis: usize) -> Value {
        let [index, local] = [Input::Index, Input::Local].map(|input| {
            let value = out.size(input(axis as u8));
            out.cast(value, self.index_type)
        });
        out.sub(index, local)
    }

    /// Whether the range has this index along `axis`, given that the group's tile has.
    pub fn is_in_range(&self, out: &mut Builder, axis: usize, index: Value) -> Value {
        let [start, end] = [Input::Start, Input::End].map(|input| {
            let value = out.size(input(axis as u8));
            out.cast(value, index.ty())
        });
        let before_end = out.less(index, end);
        if axis != self.schedule.order[0] || self.schedule.widen == 1 {
            return before_end;
        }
        let past_start = out.compare(CompareOp::Le, start, index);
        out.and(past_start, before_end)
    }

    /// Runs what `write` makes once in each thread.
    pub fn once(&mut self, r: &mut Rewriter<'_>, write: impl FnOnce(&Self, &mut Rewriter<'_>)) {
        let (label, body) = (r.out.label(), r.block(|r| write(self, r)));
        self.once.push(label);
        r.out.push(Stmt::Block { label, body });
    }
}

/// Whether `holds` does for any of the group's items. It is also a barrier.
pub(crate) fn any(out: &mut Builder, holds: Value) -> Value {
    out.collective(Collective::Reduce(BinaryOp::Or), holds, Location::GENERATED)
}

/// Writes a loop over `start..end`, in which `write` is given the counter.
pub(crate) fn repeat(
    r: &mut Rewriter<'_>,
    [start, end]: [Value; 2],
    unroll: Unroll,
    write: impl FnOnce(&mut Rewriter<'_>, Label, Value),
) {
    let (label, counter) = (r.out.label(), r.out.temp(start.ty()));
    let body = r.block(|r| write(r, label, Value::Temp(counter)));
    r.out.push(Stmt::Loop(Loop {
        unroll,
        ..Loop::counted(label, counter, start..end, body)
    }));
}

/// How the rounds of one tile are written out.
#[derive(Clone, Copy)]
pub(crate) struct Rounds {
    /// How many a whole tile has.
    pub whole: u32,
    /// How many are written in a row, so that their loads can be one wide one.
    pub run: u32,
    /// Roughly, the operations that a thread spends on each.
    pub size: usize,
    /// Whether few threads run them, so that nothing hides each turn's wait for shared memory.
    pub is_alone: bool,
}

/// Makes one round of a tile, given its number as a `U32`.
pub(crate) type WriteRound<'a> = &'a mut dyn FnMut(&mut Rewriter<'_>, Value);

impl Rounds {
    /// Enough to hide the wait for shared memory, and few enough to compile quickly.
    const MOST_OPERATIONS: usize = 600;
    const MOST_UNROLLED: u32 = 32;

    /// Runs rounds `0..count` of a tile, in order.
    pub fn write(self, r: &mut Rewriter<'_>, count: Value, write: WriteRound<'_>) {
        let is_whole = r.out.equal(count, Value::u32(self.whole));
        let whole = r.block(|r| self.write_whole(r, write));
        let part = r.block(|r| {
            let (run, mut done) = (self.run(), Value::u32(0));
            if run > 1 && self.whole > Self::MOST_UNROLLED {
                let turns = r.out.with(BinaryOp::Div, count, run);
                in_runs(r, [done, turns], run, self.unroll().min(4), write);
                done = r.out.with(BinaryOp::Mul, turns, run);
            }
            in_runs(r, [done, count], 1, 1, write);
        });
        r.out.branch(is_whole, whole, part);
    }

    pub fn write_whole(self, r: &mut Rewriter<'_>, write: WriteRound<'_>) {
        let (run, unroll) = (self.run(), self.unroll());
        let runs = self.whole / run;
        if self.is_alone || runs <= unroll || !runs.is_multiple_of(unroll) {
            return in_runs(r, [0, runs].map(Value::u32), run, unroll, write);
        }
        // NVIDIA's assembler would write out all of a partly unrolled loop, and take long over it.
        let turns = [0, runs / unroll].map(Value::u32);
        repeat(r, turns, Unroll::By(1), |r, _, turn| {
            let first = r.out.with(BinaryOp::Mul, turn, unroll);
            repeat(r, [0, unroll].map(Value::u32), Unroll::Full, |r, _, at| {
                let turn = r.out.binary(BinaryOp::Add, first, at);
                write_run(r, turn, run, run, write);
            });
        });
    }

    /// Runs rounds `from..to`, which may be many or few, and start anywhere.
    pub fn write_between(
        self,
        r: &mut Rewriter<'_>,
        [from, to]: [Value; 2],
        write: WriteRound<'_>,
    ) {
        let (run, long) = (self.run, self.run * self.unroll());
        let aligned = r.out.div_ceil(from, run);
        let head = r.out.with(BinaryOp::Mul, aligned, run);
        let head = r.out.binary(BinaryOp::Min, head, to);
        in_runs(r, [from, head], 1, 1, write);
        let mut done = aligned;
        for length in [long, run] {
            let (runs, all) = (length / run, r.out.with(BinaryOp::Div, to, run));
            let left = r.out.trips(done, all);
            let left = r.out.cast(left, Scalar::U32);
            let turns = [Value::u32(0), r.out.with(BinaryOp::Div, left, runs)];
            repeat(r, turns, Unroll::By(1), |r, _, turn| {
                let first = r.out.add_scaled(done, runs, turn);
                write_run(r, first, run, length, write);
            });
            done = r.out.add_scaled(done, runs, turns[1]);
        }
        let tail = r.out.with(BinaryOp::Mul, done, run);
        in_runs(r, [tail, to], 1, 1, write);
    }

    fn run(self) -> u32 {
        let run = (1..=self.run).rfind(|run| self.whole.is_multiple_of(*run));
        run.unwrap_or(1)
    }

    /// How many runs are written out in a row.
    fn unroll(self) -> u32 {
        let affordable = (Self::MOST_OPERATIONS / self.size.max(1)) as u32;
        let most = Self::MOST_UNROLLED * if self.is_alone { 4 } else { 1 };
        1 << (affordable.min(most) / self.run()).max(1).ilog2()
    }
}

/// Runs the rounds `run * turn..run * (turn + 1)` for each of `turns`.
fn in_runs(r: &mut Rewriter<'_>, turns: [Value; 2], run: u32, unroll: u32, write: WriteRound<'_>) {
    repeat(r, turns, Unroll::By(unroll), |r, _, turn| {
        write_run(r, turn, run, run, write)
    });
}

/// Writes out `length` rounds, from `run * turn` on.
fn write_run(r: &mut Rewriter<'_>, turn: Value, run: u32, length: u32, write: WriteRound<'_>) {
    let first = r.out.with(BinaryOp::Mul, turn, run);
    for within in 0..length {
        let round = r.out.with(BinaryOp::Add, first, within);
        write(r, round);
    }
}
