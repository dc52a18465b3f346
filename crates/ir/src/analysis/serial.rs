//! Spatial locality: finds the accesses that jump through memory when items run one after another,
//! as on a CPU.
//!
//! There an item's own loop matters more than its neighbours do. `a[[i, k]]` in a loop over `k` reads
//! memory in order, though on a GPU neighbouring threads would be a row apart.

use super::facts::SHORT_LOOP;
use super::stride::{Step, Strides};
use crate::simplify::without_checks;
use crate::visit::array_access;
use crate::{Body, Kernel, Stmt};

/// Between what an access jumps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Jump {
    /// Items that are neighbours along the range's last axis.
    Items,
    /// The rounds of a loop.
    Rounds,
}

/// The arrays whose accesses jump, in order and each once for each way.
pub fn serial_jumps(kernel: &Kernel) -> Vec<(u32, Jump)> {
    let body = without_checks(kernel.body.clone());
    let mut walk = Walk {
        body: &body,
        items: Strides::along(&body, kernel.rank as u8 - 1),
        loops: Vec::new(),
        found: Vec::new(),
    };
    walk.block(&body.block);
    walk.found.sort_unstable();
    walk.found.dedup();
    walk.found
}

struct Walk<'a> {
    body: &'a Body,
    items: Strides,
    /// For each enclosing `for`, its strides and whether it is long.
    loops: Vec<(Strides, bool)>,
    found: Vec<(u32, Jump)>,
}

impl Walk<'_> {
    fn block(&mut self, block: &[Stmt]) {
        for stmt in block {
            match stmt {
                Stmt::Loop(looped) => {
                    // Nothing is known of how an open loop's rounds move, so nothing is said.
                    let Some(counter) = looped.counter else {
                        continue;
                    };
                    let is_long = looped.trips().is_none_or(|trips| trips > SHORT_LOOP);
                    (self.loops).push((Strides::in_loop(self.body, counter.temp), is_long));
                    self.block(&looped.body);
                    self.loops.pop();
                }
                _ => {
                    self.found.extend(self.jump(stmt));
                    stmt.blocks().for_each(|block| self.block(block));
                }
            }
        }
    }

    fn jump(&self, stmt: &Stmt) -> Option<(u32, Jump)> {
        let (array, access) = array_access(stmt)?;
        for (strides, is_long) in self.loops.iter().rev() {
            match Step::of(access, strides) {
                Step::Strided if *is_long => return Some((array, Jump::Rounds)),
                // The cache keeps up with a few rows at once.
                Step::Same | Step::Strided => {}
                Step::Adjacent | Step::Unknown => return None,
            }
        }
        (Step::of(access, &self.items) == Step::Strided).then_some((array, Jump::Items))
    }
}
