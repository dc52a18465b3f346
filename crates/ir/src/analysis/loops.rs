//! Finds the loops that a group could run together, and what stands in the way of the others.
//!
//! Those are the innermost long loops. The group must get to one together, so a loop around it needs
//! the same bounds for all items, and no early exit. A branch around it is no obstacle.

use std::fmt;

use super::formulas::Formulas;
use crate::visit::{breaks_out, contains};
use crate::{Body, Loop, Memory, Stmt};

/// A loop with constant bounds and at most this many rounds is *short*. All others are *long*.
pub(crate) const SHORT: u64 = 64;

/// Why a transform leaves a loop or an atomic as it is. `Display` gives a clause for a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Obstacle {
    NoCounter,
    InUnevenLoop,
    InBlock,
    FillsFixedArray,
    DependentRounds,
    NothingToShare,
    OldValueUsed,
    Swap,
    OtherAccesses,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoCounter => "it is no `for` loop, so its rounds are not known beforehand",
            Self::InUnevenLoop => "the loop around it can end sooner for some items than others",
            Self::InBlock => "a `return`, or a jump to a label, can leave it or skip it",
            Self::FillsFixedArray => "it fills a fixed array",
            Self::DependentRounds => "what a round reads or writes depends on earlier rounds",
            Self::NothingToShare => "all of a round's work depends on the round before",
            Self::OldValueUsed => "the old value is used",
            Self::Swap => "an exchange depends on the order of the items",
            Self::OtherAccesses => "the array is also read, written, or updated in another way",
        })
    }
}

/// A long loop with no long loop in it.
pub(crate) struct InnerLoop<'a> {
    pub looped: &'a Loop,
    /// How many loops are around it.
    pub depth: u32,
    pub obstacle: Option<Obstacle>,
}

impl InnerLoop<'_> {
    /// Whether all items give it the same bounds.
    pub fn is_even(&self, formulas: &Formulas<'_>) -> bool {
        has_even_bounds(self.looped, self.depth, formulas)
    }
}

pub(crate) fn inner_loops<'a>(body: &'a Body, formulas: &Formulas<'_>) -> Vec<InnerLoop<'a>> {
    let mut found = Vec::new();
    collect(&body.block, 0, None, formulas, &mut found);
    for inner in found.iter_mut().filter(|it| may_fill(body, it.looped)) {
        inner.obstacle.get_or_insert(Obstacle::FillsFixedArray);
    }
    found
}

/// Whether it may be what first writes a private array. Even a faulted item must run all of such a
/// loop, and it would skip a tile whose rounds are not a constant.
fn may_fill(body: &Body, looped: &Loop) -> bool {
    let covers = |id: u32| {
        let len = body.privates[id as usize].len;
        looped.trips().is_some_and(|trips| trips <= len.into())
    };
    contains(&looped.body, &|stmt| match stmt {
        Stmt::Store(access, _) => matches!(access.memory, Memory::Private(id) if covers(id)),
        _ => false,
    })
}

fn is_long(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Loop(it) if it.trips().is_none_or(|trips| trips > SHORT))
}

fn has_even_bounds(looped: &Loop, depth: u32, formulas: &Formulas<'_>) -> bool {
    (looped.counter).is_some_and(|it| {
        formulas.is_uniform(it.start, depth) && formulas.is_uniform(it.end, depth)
    })
}

fn collect<'a>(
    block: &'a [Stmt],
    depth: u32,
    around: Option<Obstacle>,
    formulas: &Formulas<'_>,
    found: &mut Vec<InnerLoop<'a>>,
) {
    for stmt in block {
        match stmt {
            Stmt::Loop(looped) if is_long(stmt) && !contains(&looped.body, &is_long) => {
                let own = looped.counter.is_none().then_some(Obstacle::NoCounter);
                found.push(InnerLoop {
                    looped,
                    depth,
                    obstacle: own.or(around),
                });
            }
            Stmt::Loop(looped) => {
                let is_even = has_even_bounds(looped, depth, formulas) && !breaks_out(&looped.body);
                let around = around.or((!is_even).then_some(Obstacle::InUnevenLoop));
                collect(&looped.body, depth + 1, around, formulas, found);
            }
            Stmt::Block { body, .. } => {
                collect(
                    body,
                    depth,
                    around.or(Some(Obstacle::InBlock)),
                    formulas,
                    found,
                );
            }
            _ => (stmt.blocks()).for_each(|side| collect(side, depth, around, formulas, found)),
        }
    }
}
