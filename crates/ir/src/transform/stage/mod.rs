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
mod looped;

use super::scratch::{Purpose, Scratch, Shelf};
use super::team::Team;
use crate::analysis::footprint::{Footprint, Footprints, Offset};
use crate::analysis::formulas::is_total;
use crate::rewrite::{Pass, Rewriter};
use crate::visit::{access_of, contains};
use crate::{Access, BinaryOp, Input, Location, Op, Scalar, Stmt, Value};
pub(crate) use geometry::Geometry;
pub(super) use looped::StagedLoop;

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
        let second = r.out.with(BinaryOp::Add, first, tile.geometry.word_pitch());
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
