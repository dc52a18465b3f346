//! Which engine a launch starts on, before any timing. The first rule that applies decides.

use wavelaunch_ir::analysis::{Facts, Step};
use wavelaunch_ir::visit::count;
use wavelaunch_ir::{Kernel, Stmt};

use super::{Kind, Units};

/// With fewer items than this for each thread, most of a vector would be idle.
const FEWEST_ITEMS: usize = 8;
/// In shorter rows, a native loop spends its time starting and ending.
const SHORTEST_ROW: usize = 16;
/// With more than this in fixed arrays for each item, a batch would not stay in the cache.
const MOST_PRIVATE_BYTES: u32 = 2048;

/// A choice, with its reason.
pub(super) type Rule = (Kind, &'static str);

/// What the rules need to know of a kernel.
pub(super) struct Traits {
    rank: usize,
    sees_group: bool,
    /// Why its items must run one at a time, if they must.
    pub serial: Option<&'static str>,
    has_large_arrays: bool,
    /// Whether rustc can vectorise the loop over its items.
    is_plain_map: bool,
    /// Whether its loops mostly walk along rows that are an item's own.
    walks_own_rows: bool,
}

impl Traits {
    pub fn of(kernel: &Kernel, facts: &Facts) -> Self {
        let prints = count(&kernel.body.block, |stmt| {
            matches!(stmt, Stmt::Print { .. })
        }) > 0;
        let privates = kernel.body.privates_in_use();
        let private_bytes: u32 = privates.map(|it| it.len * it.ty.size()).sum();
        let looped = facts.accesses.iter().filter(|it| it.loop_depth > 0);
        let steps = || looped.clone().map(|access| access.steps[kernel.rank - 1]);
        let [near, far] =
            [Step::Adjacent, Step::Strided].map(|it| steps().filter(|step| *step == it).count());
        Self {
            rank: kernel.rank,
            sees_group: kernel.sees_group,
            serial: match (facts.may_wait, prints) {
                (true, _) => Some("its items may wait for each other"),
                (_, true) => Some("it prints"),
                _ => None,
            },
            has_large_arrays: private_bytes > MOST_PRIVATE_BYTES,
            is_plain_map: facts.own_index && !facts.has_long_loop,
            walks_own_rows: far > near && facts.has_long_loop,
        }
    }

    /// `has_rows` is whether the last axis of every array is contiguous.
    pub fn pick(&self, units: &Units, has_rows: bool, threads: usize) -> Rule {
        use Kind::{Lockstep, Native};
        let has_long_rows = units.extents[self.rank - 1] >= SHORTEST_ROW;
        match () {
            () if self.has_large_arrays => (Native, "each item has large fixed arrays"),
            () if self.sees_group => (Lockstep, "a barrier then costs nothing"),
            () if units.all < FEWEST_ITEMS * threads => {
                (Native, "there are too few items to fill vectors")
            }
            () if self.walks_own_rows && has_rows => {
                (Native, "each item's loop walks along memory of its own")
            }
            () if !has_rows => (Lockstep, "a view's last axis is not contiguous"),
            () if !has_long_rows => (Lockstep, "its rows are too short for a loop along them"),
            () if self.is_plain_map => (
                Native,
                "each item does little, and writes only at its own index",
            ),
            () => (
                Lockstep,
                "the compiler could not vectorise a loop over its items",
            ),
        }
    }
}
