//! Spreading: several threads work on one item's loop. *Helpers* do the part of each round that needs
//! no earlier round, with neighbouring threads at neighbouring elements. The item's *owner* does the
//! rest, in the order that was written, so no bit changes:
//!
//! ```text
//! for j in 0..n {                  =>  for tile in 0..ceil(n / 128) {
//!     sum += (x[[i, j]] - m).exp()         helpers: terms[i, r] = (x[[i, 128 * tile + r]] - m).exp()
//! }                                        barrier
//!                                          owner: for r in 0..128 { sum += terms[i, r] }
//!                                          barrier
//!                                      }
//! ```
//!
//! [`rounds`](crate::analysis::rounds) says which part is whose. If items have one thread each and
//! their loops have different bounds, as the rows of a sparse matrix do, their rounds are *pooled*:
//! the whole group goes through all the counter's values, and each owner picks out its own.
//!
//! A helper reports no fault. If one of its checks fails it raises a flag, and the owner runs the rest
//! of the loop as it was written, so it finds the same first fault as ever.

mod helper;
mod owner;
mod pooled;

use std::collections::HashSet;

use super::scratch::{Purpose, Scratch, Shelf, row_pitch};
use super::team::{Team, any, repeat};
use crate::analysis::loops::InnerLoop;
use crate::analysis::rounds::{Split, Splitter};
use crate::rewrite::Rewriter;
use crate::visit::each_use;
use crate::{BinaryOp, Builder, Location, Loop, Scalar, Stmt, Temp, Unroll, Value, Var};
use helper::Helpers;
use owner::Owner;

/// What an owner tells its helpers before the loop.
#[derive(Clone, Copy, PartialEq)]
enum Import {
    Temp(Temp),
    Var(Var),
    Trips,
}

/// A loop, with its parts and their shared memory.
pub(super) struct SpreadLoop {
    split: Split,
    is_pooled: bool,
    is_even: bool,
    /// The rounds in a row of a tile, and the distance between the rows of two items.
    rounds: u32,
    pitch: u32,
    /// What helpers use from before the loop, and can work out themselves.
    formulas: Vec<Temp>,
    imports: Vec<(Import, Shelf)>,
    /// One for each of the split's terms, deferred stores and partial results.
    terms: Vec<Shelf>,
    results: Vec<Shelf>,
    partials: Vec<Shelf>,
    /// For each row, whether a check has failed.
    flags: Option<Shelf>,
}

impl SpreadLoop {
    pub fn new(
        inner: &InnerLoop<'_>,
        splitter: &Splitter<'_>,
        team: &Team<'_>,
        scratch: &mut Scratch,
    ) -> Option<Self> {
        let (schedule, is_pooled) = (team.schedule, team.schedule.spread == 1);
        let split = splitter.split(inner, is_pooled).ok();
        let split = split.filter(|_| schedule.items_per_thread() == 1)?;
        let (rows, rounds) = match is_pooled {
            true => (1, schedule.stage.checked_mul(team.threads())?),
            false => (team.threads() / schedule.spread, schedule.stage),
        };
        let pitch = row_pitch(rounds.into(), Scalar::U32);

        let mut outside = used_from_outside(&split, inner.looped);
        if let Value::Temp(start) = inner.looped.counter?.start
            && !(is_pooled || outside.contains(&start))
        {
            outside.push(start);
        }
        let (formulas, others): (Vec<_>, Vec<_>) =
            (outside.into_iter()).partition(|temp| team.formulas.get(Value::Temp(*temp)).is_some());
        let seeds = split.partials.iter().filter(|it| is_idempotent(it.1));
        let vars = split.constants.iter().copied().chain(seeds.map(|it| it.0));
        let imports = (others.into_iter().map(|it| (Import::Temp(it), it.ty)))
            .chain(vars.map(|it| (Import::Var(it), it.ty)))
            .chain((!is_pooled).then_some((Import::Trips, Scalar::Usize)));
        let imports: Vec<_> = imports.collect();
        let stored = split.deferred_types().collect();
        scratch.for_one_loop(|scratch| {
            let mut header = |ty| scratch.take(Purpose::Header, ty, rows.into());
            let imports = imports
                .into_iter()
                .map(|(import, ty)| Some((import, header(ty)?)));
            let imports = imports.collect::<Option<_>>()?;
            let flags = match split.checks {
                true => Some(header(Scalar::U32)?),
                false => None,
            };
            let mut tiles = |types: Vec<Scalar>, len: u64| {
                let each = types
                    .into_iter()
                    .map(|ty| scratch.take(Purpose::Tile, ty, len));
                each.collect::<Option<Vec<_>>>()
            };
            let (area, threads) = (u64::from(rows) * pitch, team.threads().into());
            Some(Self {
                terms: tiles(split.terms.iter().map(|it| it.ty).collect(), area)?,
                results: tiles(stored, area)?,
                partials: tiles(split.partials.iter().map(|it| it.0.ty).collect(), threads)?,
                split,
                is_pooled,
                is_even: inner.is_even(team.formulas),
                rounds,
                pitch: pitch as u32,
                formulas,
                imports,
                flags,
            })
        })
    }

    /// The loop runs for the items of the threads where `is_active` holds.
    pub fn write(&self, team: &Team<'_>, r: &mut Rewriter<'_>, looped: &Loop, is_active: Value) {
        let owner = Owner::new(self, team, r, looped, is_active);
        match self.is_pooled {
            true => pooled::write(self, team, r, &owner),
            false => self.write_by_item(team, r, &owner),
        }
        if self.is_pooled || self.split.checks {
            owner.finish_alone(r);
        }
    }

    fn write_by_item(&self, team: &Team<'_>, r: &mut Rewriter<'_>, owner: &Owner<'_>) {
        let split = &self.split;
        owner.brief_helpers(r);
        r.out.barrier(Location::GENERATED);
        let helpers = Helpers::of_item(self, team, r, owner.counter);
        // Where the group cannot know how many tiles it needs, it votes before each.
        let votes = !self.is_even || split.checks || split.exits;
        let tiles = match self.is_even {
            true => {
                let bounds = [owner.counter.start, owner.counter.end];
                let [start, end] = bounds.map(|it| team.formulas.write(r, it));
                let trips = r.out.trips(start, end);
                r.out.div_ceil(trips, self.rounds)
            }
            false => Value::usize(usize::MAX / self.rounds as usize),
        };
        let has_fold = !split.owner.is_empty();
        repeat(
            r,
            [Value::usize(0), tiles],
            Unroll::By(1),
            |r, label, tile| {
                if votes {
                    let has_more = owner.has_more(&mut r.out);
                    let goes_on = any(&mut r.out, has_more);
                    r.out
                        .either(goes_on, |_| {}, |out| out.push(Stmt::Break(label)));
                }
                let done = r.out.with(BinaryOp::Mul, tile, self.rounds);
                helpers.prepare(r, done);
                if has_fold || split.checks {
                    r.out.barrier(Location::GENERATED);
                }
                owner.fold_row(r);
                if !self.results.is_empty() || (has_fold && !votes) {
                    r.out.barrier(Location::GENERATED);
                }
                if !self.results.is_empty() {
                    helpers.store_results(r, done);
                }
            },
        );
        helpers.hand_over_partials(&mut r.out);
        r.out.barrier(Location::GENERATED);
        owner.take_partials(r);
    }
}

/// Whether combining a value with itself changes nothing. Helpers then start from the owner's value,
/// and need no identity, which for a float's `max` would have to be a NaN.
fn is_idempotent(op: BinaryOp) -> bool {
    matches!(
        op,
        BinaryOp::Min | BinaryOp::Max | BinaryOp::And | BinaryOp::Or
    )
}

/// The temporaries that helpers use, and that are set before the loop.
fn used_from_outside(split: &Split, looped: &Loop) -> Vec<Temp> {
    let mut inside: HashSet<_> = looped.counter.iter().map(|it| it.temp).collect();
    for stmt in &looped.body {
        stmt.walk(&mut |stmt| inside.extend(stmt.result()));
    }
    let mut used = Vec::new();
    for stmt in split.helper.iter().chain(&split.deferred) {
        stmt.walk(&mut |stmt| {
            each_use(stmt, |value| match value {
                Value::Temp(temp) if inside.insert(temp) => used.push(temp),
                _ => {}
            });
        });
    }
    used
}

/// How many of `count` rounds, a `Usize`, are in the next tile, as a `U32`.
fn in_tile(out: &mut Builder, count: Value, rounds: u32) -> Value {
    let least = out.with(BinaryOp::Min, count, rounds);
    out.cast(least, Scalar::U32)
}
