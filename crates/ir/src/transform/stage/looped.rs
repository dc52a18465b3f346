//! A long loop, cut into tiles of rounds whose loads come from shared memory.

use std::collections::HashSet;

use super::{Tiles, copy};
use crate::analysis::footprint::Footprints;
use crate::analysis::loops::InnerLoop;
use crate::rewrite::Rewriter;
use crate::transform::scratch::Scratch;
use crate::transform::team::{Rounds, Team, repeat};
use crate::visit::{assigned, each_use};
use crate::{
    BinaryOp, Builder, Collective, CompareOp, Counter, Location, Loop, Op, Scalar, Stmt, Unroll,
    Value,
};

/// The most words that a thread fetches ahead, each of which takes a register or two.
const MOST_AHEAD: u32 = 32;

pub(in crate::transform) struct StagedLoop {
    tiles: Tiles,
    /// Whether all items give it the same bounds. If not, as in a triangular product, the group goes
    /// through the rounds that any item has, and each item takes back those that are not its own.
    is_even: bool,
    pub is_harmless: bool,
}

/// The rounds that the group goes through.
struct Span {
    start: Value,
    trips: Value,
    /// Which of them all active items have, counted from the first, unless they have them all.
    common: Option<[Value; 2]>,
}

impl StagedLoop {
    /// `None` if nothing is worth staging, or if a loop that `must_be_harmless` would not be.
    pub fn new(
        inner: &InnerLoop<'_>,
        footprints: &Footprints<'_>,
        must_be_harmless: bool,
        team: &Team<'_>,
        scratch: &mut Scratch,
    ) -> Option<Self> {
        let is_even = inner.is_even(team.formulas);
        scratch.for_one_loop(|scratch| {
            let tiles = Tiles::new(footprints.of_loop(inner), team, scratch)?;
            let is_harmless = tiles.is_harmless(&inner.looped.body);
            (is_harmless || (is_even && !must_be_harmless)).then_some(Self {
                tiles,
                is_even,
                is_harmless,
            })
        })
    }

    /// Its items are those where `is_active` holds. The rounds run where `guard` does.
    pub fn write(
        &self,
        team: &mut Team<'_>,
        r: &mut Rewriter<'_>,
        looped: &Loop,
        [is_active, guard]: [Value; 2],
    ) {
        let (tiles, whole) = (&self.tiles.0, team.schedule.stage);
        let counter = looped.counter.expect("a staged loop has a counter");
        let own = [counter.start, counter.end].map(|it| team.formulas.write(r, it));
        let span = self.span(&mut r.out, own, is_active);
        let count = r.out.div_ceil(span.trips, whole);

        let words: u32 = tiles.iter().map(|tile| tile.turns(team)).sum();
        let ahead = (words <= MOST_AHEAD).then(|| copy::Ahead::new(tiles, team, &mut r.out));
        if let Some(ahead) = &ahead {
            team.once(r, |team, r| ahead.fetch(team, r, span.start));
        }
        repeat(r, [Value::usize(0), count], Unroll::By(1), |r, _, tile| {
            let done = r.out.with(BinaryOp::Mul, tile, whole);
            let first = r.out.add_scaled(span.start, 1, done);
            let left = r.out.sub(span.trips, done);
            r.out.barrier(Location::GENERATED);
            team.once(r, |team, r| match &ahead {
                Some(ahead) => ahead.put(team, r),
                None => copy::copy_in(tiles.iter(), team, r, Some(first)),
            });
            r.out.barrier(Location::GENERATED);
            if let Some(ahead) = &ahead {
                team.once(r, |team, r| {
                    let next = r.out.with(BinaryOp::Add, first, whole);
                    let has_next = r.out.less(Value::usize(whole as usize), left);
                    let fetch = r.block(|r| ahead.fetch(team, r, next));
                    r.out.branch(has_next, fetch, Vec::new());
                });
            }
            let count = r.out.with(BinaryOp::Min, left, whole);
            let count = r.out.cast(count, Scalar::U32);
            let mut round = |r: &mut Rewriter<'_>, round: Value| {
                let value = r.out.add_scaled(first, 1, round);
                r.bind(counter.temp, value);
                r.inline(&mut self.tiles.pass(Some(round)), &looped.body);
            };
            let rounds = self.rounds(team, looped);
            let all = r.block(|r| match span.common {
                None => rounds.write(r, count, &mut round),
                Some([from, to]) => {
                    let past = r.out.with(BinaryOp::Add, done, whole);
                    let begun = r.out.compare(CompareOp::Le, from, done);
                    let lasts = r.out.compare(CompareOp::Le, past, to);
                    let is_common = r.out.and(begun, lasts);
                    let plain = r.block(|r| rounds.write_whole(r, &mut round));
                    let masked = r.block(|r| {
                        repeat(r, [Value::u32(0), count], Unroll::By(1), |r, _, at| {
                            only_if_own(r, looped, counter, own, |r| round(r, at));
                        });
                    });
                    r.out.branch(is_common, plain, masked);
                }
            });
            r.out.branch(guard, all, Vec::new());
        });
    }

    fn span(&self, out: &mut Builder, [start, end]: [Value; 2], is_active: Value) -> Span {
        if self.is_even {
            let (trips, common) = (out.trips(start, end), None);
            return Span {
                start,
                trips,
                common,
            };
        }
        let runs = out.less(start, end);
        let runs = out.and(is_active, runs);
        let (least, greatest) = start.ty().int_range();
        let mut reduce = |op: BinaryOp, value: Value, counts: Value| {
            let neutral = if op == BinaryOp::Min { greatest } else { least };
            let value = out.select(counts, value, Value::int(value.ty(), neutral));
            out.collective(Collective::Reduce(op), value, Location::GENERATED)
        };
        let first = reduce(BinaryOp::Min, start, runs);
        let ends = [
            reduce(BinaryOp::Max, end, runs),
            reduce(BinaryOp::Max, start, is_active),
            reduce(BinaryOp::Min, end, is_active),
        ];
        let [trips, from, to] = ends.map(|end| out.trips(first, end));
        Span {
            start: first,
            trips,
            common: Some([from, to]),
        }
    }

    fn rounds(&self, team: &Team<'_>, looped: &Loop) -> Rounds {
        let runs = self
            .tiles
            .0
            .iter()
            .map(|tile| tile.geometry.rounds_in_a_load);
        Rounds {
            whole: team.schedule.stage,
            run: runs.max().unwrap_or(1),
            size: operations(&looped.body) * team.schedule.items_per_thread(),
            is_alone: team.schedule.spread > 1,
        }
    }
}

/// Runs a harmless round, and keeps what it did only if its counter is within the item's own bounds.
fn only_if_own(
    r: &mut Rewriter<'_>,
    looped: &Loop,
    counter: Counter,
    [start, end]: [Value; 2],
    round: impl FnOnce(&mut Rewriter<'_>),
) {
    let mut saved = Vec::new();
    for var in looped.body.iter().flat_map(assigned) {
        let var = r.var(var);
        saved.push((var, r.out.read(var)));
    }
    round(r);
    let value = r.value(Value::Temp(counter.temp));
    let (begun, lasts) = (
        r.out.compare(CompareOp::Le, start, value),
        r.out.less(value, end),
    );
    let is_own = r.out.and(begun, lasts);
    for (var, before) in saved {
        let after = r.out.read(var);
        let kept = r.out.select(is_own, after, before);
        r.out.assign(var, kept);
    }
}

/// How many a round has. What only says where a value lies is left out, as it makes no instruction.
fn operations(round: &[Stmt]) -> usize {
    let (mut stmts, mut needed, mut total) = (Vec::new(), HashSet::new(), 0);
    round
        .iter()
        .for_each(|stmt| stmt.walk(&mut |stmt| stmts.push(stmt)));
    for stmt in stmts.into_iter().rev() {
        match stmt {
            Stmt::Let(_, Op::Within { value, .. }) => _ = needed.insert(*value),
            Stmt::Let(temp, op) if op.is_pure() && !needed.contains(&Value::Temp(*temp)) => {}
            _ => {
                each_use(stmt, |value| _ = needed.insert(value));
                total += usize::from(
                    matches!(stmt, Stmt::Let(_, op) if !matches!(op, Op::Read(_) | Op::Load(_))),
                );
            }
        }
    }
    total
}
