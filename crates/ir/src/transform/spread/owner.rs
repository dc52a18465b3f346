//! The owner's side of a spread loop: it runs what must be in order, on the helpers' terms.

use super::{Import, SpreadLoop, in_tile};
use crate::rewrite::{Pass, Rewriter};
use crate::transform::scratch::Shelf;
use crate::transform::team::{Rounds, Team, WriteRound, repeat};
use crate::visit::count;
use crate::{BinaryOp, Builder, Counter, Loop, Scalar, Stmt, Unroll, Value, Var, WIDEST_ACCESS};

/// What one thread does as an owner. A thread with no active item has no rounds.
pub(super) struct Owner<'a> {
    spread: &'a SpreadLoop,
    looped: &'a Loop,
    /// As the source has it.
    pub counter: Counter,
    is_active: Value,
    /// Its row of each tile, if it has one, and the helpers of a row.
    row: Value,
    has_row: Value,
    lanes: u32,
    end: Value,
    /// How many rounds it has yet to run.
    remaining: Var,
    /// Whether it has seen its flag raised.
    is_stuck: Var,
}

impl<'a> Owner<'a> {
    pub fn new(
        spread: &'a SpreadLoop,
        team: &Team<'_>,
        r: &mut Rewriter<'_>,
        looped: &'a Loop,
        is_active: Value,
    ) -> Self {
        let counter = looped.counter.expect("a spread loop has a counter");
        let (start, end) = (r.value(counter.start), r.value(counter.end));
        let (out, lanes) = (&mut r.out, team.schedule.spread);
        let trips = out.trips(start, end);
        let trips = out.select(is_active, trips, Value::usize(0));
        let (remaining, is_stuck) = (out.var(Scalar::Usize), out.var(Scalar::Bool));
        out.assign(remaining, trips);
        out.assign(is_stuck, Value::bool(false));
        let thread = team.thread(out);
        let (row, rows) = match spread.is_pooled {
            true => (Value::u32(0), 1),
            false => (thread, team.threads() / lanes),
        };
        Self {
            spread,
            looped,
            counter,
            is_active,
            row,
            has_row: out.less(thread, Value::u32(rows)),
            lanes,
            end,
            remaining,
            is_stuck,
        }
    }

    pub fn remaining(&self, out: &mut Builder) -> Value {
        out.read(self.remaining)
    }

    /// The counter of its next round.
    pub fn next(&self, out: &mut Builder) -> Value {
        let remaining = self.remaining(out);
        out.add_scaled(self.end, -1, remaining)
    }

    /// Whether it needs another tile.
    pub fn has_more(&self, out: &mut Builder) -> Value {
        let (remaining, is_stuck) = (self.remaining(out), out.read(self.is_stuck));
        let (has_any, is_free) = (out.less(Value::usize(0), remaining), out.not(is_stuck));
        out.and(has_any, is_free)
    }

    /// Writes its imports, and lowers its flag.
    pub fn brief_helpers(&self, r: &mut Rewriter<'_>) {
        let then = r.block(|r| {
            for &(import, shelf) in &self.spread.imports {
                let value = match import {
                    Import::Temp(temp) => r.value(Value::Temp(temp)),
                    Import::Var(var) => {
                        let var = r.var(var);
                        r.out.read(var)
                    }
                    Import::Trips => self.remaining(&mut r.out),
                };
                shelf.set(&mut r.out, self.row, value);
            }
            if let Some(flags) = self.spread.flags {
                flags.set(&mut r.out, self.row, Value::u32(0));
            }
        });
        r.out.branch(self.has_row, then, Vec::new());
    }

    /// Runs the rounds in its row of a tile.
    pub fn fold_row(&self, r: &mut Rewriter<'_>) {
        if let Some(flags) = self.spread.flags {
            r.out.when(self.has_row, |out| {
                let flag = flags.get(out, self.row);
                let is_raised = out.less(Value::u32(0), flag);
                out.assign(self.is_stuck, is_raised);
            });
        }
        let remaining = self.remaining(&mut r.out);
        let count = in_tile(&mut r.out, remaining, self.spread.rounds);
        let each =
            |r: &mut Rewriter<'_>, round: WriteRound<'_>| self.rounds().write(r, count, round);
        self.fold(r, [Value::u32(0), count], each);
    }

    /// Runs its next `count` rounds, which start at `first` in the tile's one row.
    pub fn fold_from(&self, r: &mut Rewriter<'_>, first: Value, count: Value) {
        let bounds = [first, r.out.add(first, count)];
        self.fold(r, [first, count], |r, round| {
            self.rounds().write_between(r, bounds, round)
        });
    }

    fn rounds(&self) -> Rounds {
        let shelves = self.spread.terms.iter().chain(&self.spread.results);
        let least = shelves.map(|shelf| Shelf::stored(shelf.ty).size()).min();
        Rounds {
            whole: self.spread.rounds,
            run: least.map_or(1, |size| WIDEST_ACCESS as u32 / size),
            size: count(&self.spread.split.owner, |stmt| {
                !matches!(stmt, Stmt::Assign(..))
            }),
            is_alone: !self.spread.is_pooled,
        }
    }

    /// `each` goes through the `count` places of its row from `first` on.
    fn fold(
        &self,
        r: &mut Rewriter<'_>,
        [first, count]: [Value; 2],
        each: impl FnOnce(&mut Rewriter<'_>, WriteRound<'_>),
    ) {
        let has_more = self.has_more(&mut r.out);
        let label = r.define(self.looped.label);
        let body = r.block(|r| {
            let (next, remaining) = (self.next(&mut r.out), self.remaining(&mut r.out));
            let remaining = r.out.add_scaled(remaining, -1, count);
            r.out.assign(self.remaining, remaining);
            let at_row_start = r.out.add_scaled(next, -1, first);
            each(r, &mut |r, round| {
                let counter = r.out.add_scaled(at_row_start, 1, round);
                r.bind(self.counter.temp, counter);
                let mut fold = Fold {
                    owner: self,
                    place: r.out.add_scaled(round, self.spread.pitch, self.row),
                };
                r.inline(&mut fold, &self.spread.split.owner);
            });
        });
        r.out
            .branch(has_more, vec![Stmt::Block { label, body }], Vec::new());
    }

    pub fn take_partials(&self, r: &mut Rewriter<'_>) {
        for (&(var, op), shelf) in self.spread.split.partials.iter().zip(&self.spread.partials) {
            let (var, first) = (r.var(var), r.out.with(BinaryOp::Mul, self.row, self.lanes));
            let rounds = r.block(|r| {
                let bounds = [0, self.lanes].map(Value::u32);
                repeat(r, bounds, Unroll::By(16), |r, _, lane| {
                    let place = r.out.add(first, lane);
                    let (old, partial) = (r.out.read(var), shelf.get(&mut r.out, place));
                    let new = r.out.binary(op, old, partial);
                    r.out.assign(var, new);
                });
            });
            r.out.branch(self.is_active, rounds, Vec::new());
        }
    }

    /// Runs whatever rounds are left, as they were written.
    pub fn finish_alone(&self, r: &mut Rewriter<'_>) {
        struct AsWritten;

        impl Pass for AsWritten {
            fn stmt(&mut self, r: &mut Rewriter<'_>, stmt: &Stmt) {
                r.copy(self, stmt);
            }
        }

        let (label, temp) = (r.define(self.looped.label), r.out.temp(self.end.ty()));
        r.bind(self.counter.temp, Value::Temp(temp));
        let rounds = self.next(&mut r.out)..self.end;
        let body = r.block(|r| r.inline(&mut AsWritten, &self.looped.body));
        r.out.push(Stmt::Loop(Loop {
            unroll: Unroll::By(1),
            ..Loop::counted(label, temp, rounds, body)
        }));
    }
}

/// Copies the owner's statements for one round.
struct Fold<'a> {
    owner: &'a Owner<'a>,
    /// The round's place in each tile.
    place: Value,
}

impl Pass for Fold<'_> {
    fn stmt(&mut self, r: &mut Rewriter<'_>, stmt: &Stmt) {
        let (owner, spread) = (self.owner, self.owner.spread);
        let mut deferred =
            (spread.split.deferred.iter()).filter(|it| matches!(it, Stmt::Store(..)));
        match stmt {
            Stmt::Let(temp, _)
                if let Some(at) = spread.split.terms.iter().position(|it| it == temp) =>
            {
                let term = spread.terms[at].get(&mut r.out, self.place);
                r.bind(*temp, term);
            }
            Stmt::Store(_, value) if let Some(at) = deferred.position(|it| it == stmt) => {
                let value = r.value(*value);
                spread.results[at].set(&mut r.out, self.place, value);
            }
            Stmt::Break(label) if *label == owner.looped.label => {
                r.out.assign(owner.remaining, Value::usize(0));
                r.copy(self, stmt);
            }
            _ => r.copy(self, stmt),
        }
    }
}
