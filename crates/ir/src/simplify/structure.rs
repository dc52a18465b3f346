//! Structures control flow: an early exit from a block becomes a plain branch, and a block that
//! nothing then breaks out of is dropped.
//!
//! ```text
//! '0: {                  =>  if t0 {
//!     if t0 {                } else {
//!         break '0               g0[t1]: f32 = 1.0
//!     }                      }
//!     g0[t1]: f32 = 1.0
//! }
//! ```

use std::collections::VecDeque;

use crate::visit::breaks_to;
use crate::{Block, Label, Stmt};

/// An exit that is nested this deep stays one. Each that becomes a branch nests all that follows it,
/// and compilers limit nesting.
const DEEPEST_BRANCH: usize = 24;

pub(super) fn structure(block: &mut Block) {
    structure_at(block, &[], 0);
}

/// Rewrites `block`, whose end is the same place as the end of each of `exits`.
fn structure_at(block: &mut Block, exits: &[Label], depth: usize) {
    if let Some(index) = block.iter().position(|stmt| matches!(stmt, Stmt::Break(_))) {
        let is_idle = breaks_to(&block[index..=index], exits);
        block.truncate(index + usize::from(!is_idle));
    }
    let mut rest = VecDeque::from(std::mem::take(block));
    while let Some(mut stmt) = rest.pop_front() {
        match &mut stmt {
            Stmt::Break(label) => {
                rest.clear();
                if exits.contains(label) {
                    continue;
                }
            }
            Stmt::If {
                then, otherwise, ..
            } => {
                match (leaves(then), leaves(otherwise)) {
                    (true, true) => rest.clear(),
                    _ if depth >= DEEPEST_BRANCH => {}
                    (true, false) if breaks_to(then, exits) => otherwise.extend(rest.drain(..)),
                    (false, true) if breaks_to(otherwise, exits) => then.extend(rest.drain(..)),
                    _ => {}
                }
                let exits = if rest.is_empty() { exits } else { &[] };
                structure_at(then, exits, depth + 1);
                structure_at(otherwise, exits, depth + 1);
            }
            Stmt::Block { label, body } => {
                let exits = if rest.is_empty() { exits } else { &[] };
                structure_at(body, &[exits, &[*label]].concat(), depth);
                if !breaks_to(body, &[*label]) {
                    body.drain(..).rev().for_each(|stmt| rest.push_front(stmt));
                    continue;
                }
            }
            Stmt::Loop(looped) => structure_at(&mut looped.body, &[], depth + 1),
            _ => {}
        }
        block.push(stmt);
    }
}

/// Whether the end of `block` is never reached. Any loop can end, since a faulted item leaves it.
fn leaves(block: &[Stmt]) -> bool {
    block.iter().any(|stmt| match stmt {
        Stmt::Break(_) => true,
        Stmt::If {
            then, otherwise, ..
        } => leaves(then) && leaves(otherwise),
        _ => false,
    })
}
