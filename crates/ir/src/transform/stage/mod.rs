//! Staging: a group copies a [box](crate::analysis::footprint) of an array into shared memory, with
//! neighbouring threads at neighbouring elements, and its items read it there.
//!
//! That pays where items load the same elements, as in a matrix product or a filter, and where
//! neighbouring items are far apart, as with rows, structs and transposes. A long loop is cut into
//! tiles of rounds, and each is fetched while the one before it is in use:
//!
//! ```text
//! for k in 0..n {          =>  fetch tile 0 into registers
//!     sum += a[[i, k]]         for tile in 0..ceil(n / 16) {
//! }                                barrier; registers to shared memory; barrier
//!                                  fetch the next tile into registers
//!                                  for r in 0..min(16, what is left) { sum += shared[i, r] }
//!                              }
//! ```
//!
//! Outside long loops, a box is fetched before all else. If items write it, it is copied back last.

mod copy;
mod geometry;

use super::scratch::{Purpose, Scratch, Shelf};
use super::team::{Rounds, Team, repeat};
use crate::analysis::footprint::{Footprint, Footprints, Offset};
use crate::analysis::formulas::is_total;
use crate::analysis::loops::InnerLoop;
use crate::rewrite::{Pass, Rewriter};
use crate::visit::{access_of, breaks_out, contains, count};
use crate::{Access, BinaryOp, Input, Location, Loop, Op, Scalar, Stmt, Unroll, Value};
pub(crate) use geometry::Geometry;

/// The most words that a thread fetches ahead, each of which takes a register or two.
const MOST_AHEAD: u32 = 32;

/// A box, and its place in shared memory.
struct Tile {
    footprint: Footprint,
    geometry: Geometry,
    shelf: Shelf,
}

/// The boxes of one loop, or of a whole kernel.
#[derive(Default)]
pub(super) struct Tiles(Vec<Tile>);

impl Tiles {
    /// Those that are worth it and fit, unless there are none.
    fn new(footprints: Vec<Footprint>, team: &Team<'_>, scratch: &mut Scratch) -> Option<Self> {
        scratch.for_one_loop(|scratch| {
            let tiles = footprints.into_iter().filter_map(|footprint| {
                let is_aligned = team.known.aligned.contains(&footprint.array);
                let geometry = Geometry::if_worthwhile(&footprint, team.schedule, is_aligned)?;
                Some(Tile {
                    shelf: scratch.take(Purpose::Tile, footprint.word, geometry.len)?,
                    footprint,
                    geometry,
                })
            });
            Some(Self(tiles.collect())).filter(|tiles| !tiles.0.is_empty())
        })
    }

    pub fn of_kernel(
        footprints: &Footprints<'_>,
        team: &Team<'_>,
        scratch: &mut Scratch,
    ) -> Option<Self> {
        Self::new(footprints.of_kernel(), team, scratch)
    }

    pub fn fetch_all(&self, team: &mut Team<'_>, r: &mut Rewriter<'_>) {
        let read = || self.0.iter().filter(|tile| tile.footprint.is_read);
        if read().next().is_some() {
            team.once(r, |team, r| copy::copy_in(read(), team, r, None));
            r.out.barrier(Location::GENERATED);
        }
    }

    pub fn flush_all(&self, team: &mut Team<'_>, r: &mut Rewriter<'_>) {
        let written = || self.0.iter().filter(|tile| tile.footprint.is_written);
        if written().next().is_some() {
            r.out.barrier(Location::GENERATED);
            team.once(r, |team, r| {
                written().for_each(|tile| tile.copy_out(team, r))
            });
        }
    }

    fn find(&self, access: &Access) -> Option<(&Tile, &[Offset])> {
        (self.0.iter()).find_map(|tile| Some((tile, &tile.footprint.accesses.get(access)?[..])))
    }

    /// Whether any item may run `block`, with any values: it ends, and touches only these tiles.
    pub fn is_harmless(&self, block: &[Stmt]) -> bool {
        !contains(block, &|stmt| match stmt {
            _ if let Some(access) = access_of(stmt) => self.find(access).is_none(),
            Stmt::Let(_, op) => !(is_total(op) || matches!(op, Op::Read(_))),
            Stmt::Loop(looped) => looped.trips().is_none(),
            Stmt::Barrier(_) | Stmt::Print { .. } | Stmt::Shared { .. } => true,
            _ => false,
        })
    }

    /// Copies statements, with these tiles in place of their arrays. `round` counts from the tile's
    /// first.
    pub fn pass(&self, round: Option<Value>) -> impl Pass {
        FromTiles { tiles: self, round }
    }
}

struct FromTiles<'a> {
    tiles: &'a Tiles,
    round: Option<Value>,
}

impl Pass for FromTiles<'_> {
    fn stmt(&mut self, r: &mut Rewriter<'_>, stmt: &Stmt) {
        let found = access_of(stmt).and_then(|access| self.tiles.find(access));
        let Some((tile, offsets)) = found else {
            return r.copy(self, stmt);
        };
        let (shelf, first) = (tile.shelf, tile.position(r, offsets, self.round));
        let second = r.out.with(BinaryOp::Add, first, 1);
        match *stmt {
            Stmt::Let(temp, _) => {
                let word = shelf.get(&mut r.out, first);
                let value = match temp.ty {
                    ty if ty == shelf.ty => word,
                    ty if ty.size() > shelf.ty.size() => {
                        let high = shelf.get(&mut r.out, second);
                        r.out.unsplit([word, high], ty)
                    }
                    Scalar::Bool => {
                        let word = r.out.cast(word, Scalar::U32);
                        r.out.unsplit([word, word], Scalar::Bool)
                    }
                    ty => r.out.bitcast(word, ty),
                };
                r.bind(temp, value);
            }
            Stmt::Store(_, value) => {
                let value = r.value(value);
                let word = match value.ty() {
                    ty if ty.size() > shelf.ty.size() => {
                        let [low, high] = r.out.split(value);
                        shelf.set(&mut r.out, second, high);
                        low
                    }
                    Scalar::Bool => r.out.cast(value, shelf.ty),
                    _ => r.out.bitcast(value, shelf.ty),
                };
                shelf.set(&mut r.out, first, word);
            }
            _ => unreachable!("only loads and stores have a box"),
        }
    }
}

impl Tile {
    /// Where an item's access is on the shelf.
    fn position(&self, r: &mut Rewriter<'_>, offsets: &[Offset], round: Option<Value>) -> Value {
        let mut position = Value::u32(0);
        for (at, (dimension, offset)) in self.footprint.dimensions.iter().zip(offsets).enumerate() {
            let mut along = Value::u32((offset.constant - self.geometry.lows[at]) as u32);
            for (axis, steps) in (0..).zip(dimension.items).filter(|it| it.1 != 0) {
                let local = r.out.size(Input::Local(axis));
                along = r.out.add_scaled(along, steps, local);
            }
            for &(counter, steps) in &offset.counters {
                along = r
                    .out
                    .add_scaled(along, steps, r.value(Value::Temp(counter)));
            }
            if let Some(round) = round {
                along = r.out.add_scaled(along, dimension.round, round);
            }
            position = r.out.add_scaled(position, self.geometry.pitches[at], along);
        }
        position
    }
}

/// A loop whose loads come from tiles.
pub(super) struct StagedLoop(Tiles);

impl StagedLoop {
    pub fn new(
        inner: &InnerLoop<'_>,
        footprints: &Footprints<'_>,
        team: &Team<'_>,
        scratch: &mut Scratch,
    ) -> Option<Self> {
        let can_stage = inner.obstacle.is_none() && !breaks_out(&inner.looped.body);
        can_stage.then(|| Tiles::new(footprints.of_loop(inner), team, scratch).map(Self))?
    }

    pub fn is_harmless(&self, looped: &Loop) -> bool {
        self.0.is_harmless(&looped.body)
    }

    /// The rounds run where `guard` holds.
    pub fn write(&self, team: &mut Team<'_>, r: &mut Rewriter<'_>, looped: &Loop, guard: Value) {
        let (tiles, whole) = (&self.0.0, team.schedule.stage);
        let counter = looped.counter.expect("a staged loop has a counter");
        let [start, end] = [counter.start, counter.end].map(|it| team.formulas.write(r, it));
        let trips = r.out.trips(start, end);
        let count = r.out.div_ceil(trips, whole);

        let words: u32 = tiles.iter().map(|tile| tile.turns(team)).sum();
        let ahead = (words <= MOST_AHEAD).then(|| copy::Ahead::new(tiles, team, &mut r.out));
        if let Some(ahead) = &ahead {
            team.once(r, |team, r| ahead.fetch(team, r, start));
        }
        repeat(r, [Value::usize(0), count], Unroll::By(1), |r, _, tile| {
            let done = r.out.with(BinaryOp::Mul, tile, whole);
            let first = r.out.add_scaled(start, 1, done);
            let left = r.out.sub(trips, done);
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
            let rounds = r.block(|r| {
                self.rounds(team, looped).write(r, count, &mut |r, round| {
                    let value = r.out.add_scaled(first, 1, round);
                    r.bind(counter.temp, value);
                    r.inline(&mut self.0.pass(Some(round)), &looped.body);
                });
            });
            r.out.branch(guard, rounds, Vec::new());
        });
    }

    fn rounds(&self, team: &Team<'_>, looped: &Loop) -> Rounds {
        let is_work = |stmt: &Stmt| matches!(stmt, Stmt::Let(_, op) if !matches!(op, Op::Read(_) | Op::Load(_)));
        let runs = self.0.0.iter().map(|tile| tile.geometry.rounds_in_a_load);
        Rounds {
            whole: team.schedule.stage,
            run: runs.max().unwrap_or(1),
            size: count(&looped.body, is_work) * team.schedule.items_per_thread(),
        }
    }
}
