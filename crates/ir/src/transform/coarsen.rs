//! Thread coarsening, with loop jamming: runs several items in one thread, statement by statement.
//!
//! Items are independent, so any interleaving is right. This one puts all their loads before their
//! stores, and lets them share loops, loads and equal expressions. For two items, at `t0` and `t9`:
//!
//! ```text
//! '0: for t1: usize in 0..8 {  =>  '0: for t1: usize in 0..8 {
//!     t2: f32 = g0[t1]                 t2: f32 = g0[t1]
//!     t3: f32 = g1[t1, t0]             t3: f32 = g1[t1, t0]
//! }                                    t4: f32 = g1[t1, t9]
//!                                  }
//! ```
//!
//! A loop whose bounds differ between the items, or that can be left early, is written once for each.

use crate::rewrite::{Names, Pass, Rewriter};
use crate::visit::{access_of, breaks_out, contains, count, is_loop};
use crate::{Access, Block, Collective, Counter, Label, Loop, Op, Scope, Stmt, Value};

/// How many nested branches may be written twice: for items that agree, and for those that do not.
const MAX_SPLITS: u32 = 2;

/// Writes the rewriter's whole source for all of `items`, each of which copies a statement for one.
/// If the group's threads [cooperate](super::cooperate), `once` has the blocks that are the thread's
/// and no item's. `repeats` is whether the code is in a loop.
pub(crate) fn coarsen(
    r: &mut Rewriter<'_>,
    items: Vec<impl Pass>,
    once: Option<&[Label]>,
    repeats: bool,
) {
    let source = r.source;
    let copies = items
        .into_iter()
        .map(|item| (item, Names::new(source)))
        .collect();
    let mut coarsen = Coarsen { copies, once };
    if repeats {
        coarsen.each(r, |r, _| r.clear_vars());
    }
    coarsen.block(r, &source.block, 0);
}

struct Coarsen<'a, Item> {
    copies: Vec<(Item, Names)>,
    once: Option<&'a [Label]>,
}

impl<Item: Pass> Coarsen<'_, Item> {
    /// Calls `write` for each item, with the rewriter set to its names.
    fn each(&mut self, r: &mut Rewriter<'_>, mut write: impl FnMut(&mut Rewriter<'_>, &mut Item)) {
        for (item, names) in &mut self.copies {
            std::mem::swap(&mut r.names, names);
            write(r, item);
            std::mem::swap(&mut r.names, names);
        }
    }

    fn values(&mut self, r: &mut Rewriter<'_>, value: Value) -> Vec<Value> {
        let mut values = Vec::new();
        self.each(r, |r, _| values.push(r.value(value)));
        values
    }

    /// What `value` is, if it is the same for all items.
    fn common(&mut self, r: &mut Rewriter<'_>, value: Value) -> Option<Value> {
        let values = self.values(r, value);
        values
            .iter()
            .all(|other| *other == values[0])
            .then_some(values[0])
    }

    /// No break leaves `block`.
    fn block(&mut self, r: &mut Rewriter<'_>, block: &[Stmt], splits: u32) {
        for stmt in block {
            if self.copies.len() == 1 || self.together(r, stmt, splits).is_none() {
                self.each(r, |r, item| item.stmt(r, stmt));
            }
        }
    }

    fn nested(&mut self, r: &mut Rewriter<'_>, block: &[Stmt], splits: u32) -> Block {
        r.block(|r| self.block(r, block, splits))
    }

    /// Writes `stmt` once for all items, if that can be done.
    fn together(&mut self, r: &mut Rewriter<'_>, stmt: &Stmt, splits: u32) -> Option<()> {
        match stmt {
            Stmt::Barrier(location) => r.out.barrier(*location),
            Stmt::Block { label, body } if self.once?.contains(label) => {
                let (item, names) = &mut self.copies[0];
                std::mem::swap(&mut r.names, names);
                r.inline(item, body);
                std::mem::swap(&mut r.names, names);
            }
            &Stmt::Let(
                temp,
                Op::Collective {
                    kind: kind @ Collective::Reduce(op),
                    scope: Scope::Group,
                    value,
                    location,
                },
            ) => {
                let values = self.values(r, value).into_iter();
                let own = values.reduce(|a, b| r.out.binary(op, a, b))?;
                let result = r.out.collective(kind, own, location);
                self.each(r, |r, _| r.bind(temp, result));
            }
            Stmt::Let(temp, Op::Load(access)) => {
                let mut loaded: Vec<(Access, Value)> = Vec::new();
                self.each(r, |r, _| {
                    let access = r.access(access);
                    let known = loaded.iter().find(|(other, _)| *other == access);
                    let value =
                        known.map_or_else(|| r.out.load(access.clone()), |(_, value)| *value);
                    loaded.push((access, value));
                    r.bind(*temp, value);
                });
            }
            Stmt::Loop(looped) if !breaks_out(&looped.body) => {
                let Counter { temp, start, end } = looped.counter?;
                let (start, end) = (self.common(r, start)?, self.common(r, end)?);
                let (label, shared) = (r.out.label(), r.out.temp(temp.ty));
                self.each(r, |r, _| r.bind(temp, Value::Temp(shared)));
                let body = self.nested(r, &looped.body, splits);
                let mut jammed = Loop::counted(label, shared, start..end, body);
                jammed.unroll = looped.unroll;
                r.out.push(Stmt::Loop(jammed));
            }
            Stmt::If {
                condition,
                then,
                otherwise,
            } => {
                if let Some(condition) = self.common(r, *condition) {
                    let [then, otherwise] =
                        [then, otherwise].map(|side| self.nested(r, side, splits));
                    r.out.branch(condition, then, otherwise);
                    return Some(());
                }
                // The larger side is written once more, for a thread whose items all take it.
                let truth = count(then, |_| true) >= count(otherwise, |_| true);
                let side = if truth { then } else { otherwise };
                // The guard of a cooperating item is worth it even so, as its access may be a wide one.
                let is_guard = self.once.is_some()
                    && splits == 0
                    && contains(side, &|stmt| access_of(stmt).is_some());
                if splits == MAX_SPLITS || !(is_guard || gains_from_coarsening(side)) {
                    return None;
                }
                let mut takes_side = self.values(r, *condition);
                if !truth {
                    takes_side
                        .iter_mut()
                        .for_each(|holds| *holds = r.out.not(*holds));
                }
                let all = r.out.all(takes_side);
                let together = self.nested(r, side, splits + 1);
                let apart = r.block(|r| self.each(r, |r, item| item.stmt(r, stmt)));
                r.out.branch(all, together, apart);
            }
            _ => return None,
        }
        Some(())
    }
}

/// A branch around a single access gains nothing, since compilers turn it into a predicated load or
/// store, which can already overlap with those of the other items.
fn gains_from_coarsening(block: &[Stmt]) -> bool {
    let accesses = count(block, |stmt| access_of(stmt).is_some());
    accesses > 1 || (accesses == 1 && contains(block, &is_loop))
}
