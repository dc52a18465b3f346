//! The helpers' side of a spread loop. Each takes a few rounds of one row of a tile, and runs them
//! statement by statement, so that all their loads are in flight together.

use std::collections::HashMap;

use super::{Import, SpreadLoop, in_tile, is_idempotent};
use crate::analysis::formulas::is_total;
use crate::rewrite::{Names, Pass, Rewriter};
use crate::transform::team::{Team, repeat};
use crate::visit::count;
use crate::{
    AtomicOp, BinaryOp, Builder, Counter, Input, Op, Scalar, Stmt, Temp, Unroll, Value, Var,
    WIDEST_ACCESS,
};

/// The most rounds that are in flight together, in a whole tile and in a part of one.
const MOST_TOGETHER: [u32; 2] = [16, 8];
/// And the most statements that they may come to.
const MOST_STATEMENTS: usize = 768;

/// What one thread does as a helper.
pub(super) struct Helpers<'a> {
    spread: &'a SpreadLoop,
    counter: Temp,
    /// The row that it helps, its place among that row's helpers, and their number.
    row: Value,
    lane: Value,
    lanes: u32,
    /// How many of its rounds are neighbours.
    run: u32,
    /// The counter of the row's first round, and how many rounds it has.
    start: Value,
    trips: Value,
    /// The index of the row's item, and what that item had before the loop.
    index: Vec<Value>,
    temps: Vec<(Temp, Value)>,
    vars: HashMap<Var, Value>,
    /// Its partial results.
    totals: Vec<Var>,
}

impl<'a> Helpers<'a> {
    /// For rounds that belong to no item in particular.
    pub fn of_pool(
        spread: &'a SpreadLoop,
        team: &Team<'_>,
        r: &mut Rewriter<'_>,
        counter: Temp,
        [start, trips]: [Value; 2],
    ) -> Self {
        let known = |temp: &Temp| (*temp, team.formulas.write(r, Value::Temp(*temp)));
        Self {
            temps: spread.formulas.iter().map(known).collect(),
            spread,
            counter,
            row: Value::u32(0),
            lane: team.thread(&mut r.out),
            lanes: team.threads(),
            run: 1,
            start,
            trips,
            index: Vec::new(),
            vars: HashMap::new(),
            totals: Vec::new(),
        }
    }

    /// Reads what the owner of this thread's row has told it.
    pub fn of_item(
        spread: &'a SpreadLoop,
        team: &Team<'_>,
        r: &mut Rewriter<'_>,
        counter: Counter,
    ) -> Self {
        let (schedule, reads) = (team.schedule, &spread.split.reads);
        let (lanes, thread) = (schedule.spread, team.thread(&mut r.out));
        let along_rows = reads.are_along_rounds(schedule.order[0]);
        let period = if along_rows {
            lanes
        } else {
            team.threads() / lanes
        };
        let [slow, fast] = [BinaryOp::Div, BinaryOp::Rem].map(|op| r.out.with(op, thread, period));
        let (row, lane) = if along_rows {
            (slow, fast)
        } else {
            (fast, slow)
        };
        // Neighbouring rounds make one wide load along a row, or else one wide store to the tile.
        let is_aligned = counter.start.as_int().is_some()
            && (reads.arrays.iter()).all(|array| team.known.aligned.contains(array));
        let run = match (along_rows, is_aligned) {
            (true, true) => WIDEST_ACCESS as u32 / reads.element,
            (true, false) => 4 / reads.element,
            (false, _) => 4,
        };

        let sides: Vec<_> = (schedule.group.iter().map(|side| Value::u32(*side as u32))).collect();
        let locals = r.out.unravel(row, &schedule.order[..team.rank], &sides);
        let along = |axis: usize| {
            let origin = team.origin(&mut r.out, axis);
            let index = r.out.add_scaled(origin, 1, locals[axis]);
            r.out.cast(index, Scalar::Usize)
        };
        let index: Vec<_> = (0..team.rank).map(along).collect();
        let known = |temp: &Temp| {
            (
                *temp,
                team.formulas.write_for(r, Value::Temp(*temp), &index),
            )
        };
        let mut helpers = Self {
            temps: spread.formulas.iter().map(known).collect(),
            spread,
            counter: counter.temp,
            row,
            lane,
            lanes,
            run: 1 << (run.max(1).ilog2()).min((spread.rounds / lanes).trailing_zeros()),
            start: counter.start,
            trips: Value::usize(0),
            index,
            vars: HashMap::new(),
            totals: Vec::new(),
        };
        for &(import, shelf) in &spread.imports {
            let value = shelf.get(&mut r.out, row);
            match import {
                Import::Temp(temp) => helpers.temps.push((temp, value)),
                Import::Var(var) => _ = helpers.vars.insert(var, value),
                Import::Trips => helpers.trips = value,
            }
        }
        let start = (helpers.temps.iter()).find(|it| Value::Temp(it.0) == counter.start);
        helpers.start = start.map_or(counter.start, |it| it.1);
        for &(var, op) in &spread.split.partials {
            let total = r.out.var(var.ty);
            r.out.assign(total, helpers.seed(var, op));
            helpers.totals.push(total);
        }
        helpers
    }

    /// What a partial result starts from.
    fn seed(&self, var: Var, op: BinaryOp) -> Value {
        match is_idempotent(op) {
            true => self.vars[&var],
            false => Value::int(var.ty, (op == BinaryOp::Mul).into()),
        }
    }

    /// Does the helpers' part of the tile that follows `done` rounds.
    pub fn prepare(&self, r: &mut Rewriter<'_>, done: Value) {
        let failed = r.out.var(Scalar::Bool);
        r.out.assign(failed, Value::bool(false));
        self.tile(r, done, Part::Prepare { failed });
        if let Some(flags) = self.spread.flags {
            let raise = Op::Atomic {
                op: AtomicOp::Or,
                access: flags.at(self.row),
                value: Value::u32(1),
            };
            let failed = r.out.read(failed);
            r.out.when(failed, |out| _ = out.op(Scalar::U32, raise));
        }
    }

    /// Stores what the owner has worked out for that tile, if it has.
    pub fn store_results(&self, r: &mut Rewriter<'_>, done: Value) {
        let flag = (self.spread.flags).map_or(Value::u32(0), |it| it.get(&mut r.out, self.row));
        let is_sound = r.out.equal(flag, Value::u32(0));
        let stores = r.block(|r| self.tile(r, done, Part::Store));
        r.out.branch(is_sound, stores, Vec::new());
    }

    pub fn hand_over_partials(&self, out: &mut Builder) {
        let place = out.add_scaled(self.lane, self.lanes, self.row);
        for (shelf, total) in self.spread.partials.iter().zip(&self.totals) {
            let total = out.read(*total);
            shelf.set(out, place, total);
        }
    }

    fn tile(&self, r: &mut Rewriter<'_>, done: Value, part: Part) {
        let (rounds, each) = (self.spread.rounds, self.spread.rounds / self.lanes);
        let left = r.out.trips(done, self.trips);
        let left = in_tile(&mut r.out, left, rounds);
        let first = r.out.add_scaled(self.start, 1, done);
        let affordable = MOST_STATEMENTS / count(&self.spread.split.helper, |_| true).max(1);
        let [whole, partial] = [0, 1].map(|is_partial| {
            let most = MOST_TOGETHER[is_partial].min(affordable as u32);
            let together = (self.run..=most).step_by(self.run as usize);
            let together = together.filter(|it| each.is_multiple_of(*it)).last();
            let together = together.unwrap_or(self.run);
            let left = (is_partial == 1).then_some(left);
            r.block(|r| {
                let bounds = [0, each / together].map(Value::u32);
                repeat(r, bounds, Unroll::By(1), |r, _, turn| {
                    let before = r.out.with(BinaryOp::Mul, turn, together * self.lanes);
                    let has_any = left.map_or(Value::bool(true), |left| r.out.less(before, left));
                    let rounds = r.block(|r| self.rounds(r, part, first, before, together, left));
                    r.out.branch(has_any, rounds, Vec::new());
                });
            })
        });
        let is_whole = r.out.equal(left, Value::u32(rounds));
        r.out.branch(is_whole, whole, partial);
    }

    /// Runs `together` of this thread's rounds. They follow `before` rounds of a tile whose first has
    /// the counter `first`, and in which only `left` exist, if that is given.
    fn rounds(
        &self,
        r: &mut Rewriter<'_>,
        part: Part,
        first: Value,
        before: Value,
        together: u32,
        left: Option<Value>,
    ) {
        let split = &self.spread.split;
        let own = r.out.add_scaled(before, self.run, self.lane);
        let (counter, place) = (
            r.out.add_scaled(first, 1, own),
            r.out.add_scaled(own, self.spread.pitch, self.row),
        );
        let owners_names = std::mem::replace(&mut r.names, Names::new(r.source));
        let mut copies = Vec::new();
        for number in 0..together {
            let distance = number / self.run * self.run * self.lanes + number % self.run;
            let [round, counter, place] =
                [own, counter, place].map(|it| r.out.with(BinaryOp::Add, it, distance));
            r.bind(self.counter, counter);
            (self.temps.iter()).for_each(|(temp, value)| r.bind(*temp, *value));
            for &(var, op) in &split.partials {
                let partial = r.var(var);
                r.out.assign(partial, self.seed(var, op));
            }
            let round = Round {
                helpers: self,
                part,
                exists: left.map_or(Value::bool(true), |left| r.out.less(round, left)),
                place,
                stores: 0,
            };
            copies.push((round, std::mem::replace(&mut r.names, Names::new(r.source))));
        }
        let mut each = |r: &mut Rewriter<'_>, write: &dyn Fn(&mut Rewriter<'_>, &mut Round<'_>)| {
            for (round, names) in &mut copies {
                std::mem::swap(&mut r.names, names);
                write(r, round);
                std::mem::swap(&mut r.names, names);
            }
        };
        let (block, partials) = match part {
            Part::Prepare { .. } => (&split.helper, &split.partials[..]),
            Part::Store => (&split.deferred, &[][..]),
        };
        for stmt in block {
            each(r, &|r, round| round.stmt(r, stmt));
        }
        for (&(var, op), &total) in partials.iter().zip(&self.totals) {
            each(r, &|r, round| {
                let partial = r.var(var);
                let [old, partial] = [total, partial].map(|it| r.out.read(it));
                let new = r.out.binary(op, old, partial);
                let new = r.out.select(round.exists, new, old);
                r.out.assign(total, new);
            });
        }
        r.names = owners_names;
    }
}

#[derive(Clone, Copy)]
enum Part {
    /// Before the owner's part. `failed` notes a check that did not hold.
    Prepare { failed: Var },
    /// After it.
    Store,
}

/// Copies a helper's statements for one round.
struct Round<'a> {
    helpers: &'a Helpers<'a>,
    part: Part,
    /// Whether the row has this round. If not, only what is harmless runs.
    exists: Value,
    /// Its place in each tile.
    place: Value,
    /// The deferred stores so far.
    stores: usize,
}

impl Pass for Round<'_> {
    fn stmt(&mut self, r: &mut Rewriter<'_>, stmt: &Stmt) {
        let spread = self.helpers.spread;
        match (stmt, self.part) {
            (Stmt::Let(temp, op), _) => {
                let value = self.value(r, temp.ty, op);
                r.bind(*temp, value);
                if let Some(term) = spread.split.terms.iter().position(|it| it == temp)
                    && matches!(self.part, Part::Prepare { .. })
                {
                    spread.terms[term].set(&mut r.out, self.place, value);
                }
            }
            (Stmt::Store(access, _), Part::Store) => {
                let (access, shelf) = (r.access(access), spread.results[self.stores]);
                self.stores += 1;
                r.out.when(self.exists, |out| {
                    let value = shelf.get(out, self.place);
                    out.store(access, value);
                });
            }
            _ if self.exists == Value::bool(true) || matches!(stmt, Stmt::Assign(..)) => {
                r.copy(self, stmt);
            }
            _ => {
                let exists = std::mem::replace(&mut self.exists, Value::bool(true));
                let then = r.block(|r| r.copy(self, stmt));
                r.out.branch(exists, then, Vec::new());
                self.exists = exists;
            }
        }
    }
}

impl Round<'_> {
    fn value(&self, r: &mut Rewriter<'_>, ty: Scalar, op: &Op) -> Value {
        let Helpers { spread, index, .. } = self.helpers;
        match (op, self.part) {
            (Op::Input(Input::Index(axis)), _) => index[*axis as usize],
            (Op::Read(var), _) if spread.split.constants.contains(var) => self.helpers.vars[var],
            // Its promise may not hold of a round that no item runs.
            (Op::Within { value, .. }, _) => r.value(*value),
            (Op::Check { holds, .. }, Part::Prepare { failed }) => {
                let holds = r.value(*holds);
                let (before, fails) = (r.out.read(failed), r.out.not(holds));
                let fails = r.out.and(self.exists, fails);
                let after = r.out.binary(BinaryOp::Or, before, fails);
                r.out.assign(failed, after);
                holds
            }
            _ => {
                let op = r.op(op);
                let guard = match &op {
                    Op::Load(access) if spread.split.speculates => {
                        let is_inside = r.out.is_inside(access);
                        r.out.and(self.exists, is_inside)
                    }
                    _ if is_total(&op) || matches!(op, Op::Read(_)) => Value::bool(true),
                    _ => self.exists,
                };
                r.out.or_zero(guard, ty, |out| out.op(ty, op))
            }
        }
    }
}
