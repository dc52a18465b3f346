//! Which engine a launch starts on, before any timing. The first rule that applies decides.

use std::sync::OnceLock;

use wavelaunch_ir::analysis::{AccessPattern, Facts, Step};
use wavelaunch_ir::passes::lockstep::reshaped_facts;
use wavelaunch_ir::visit::count;
use wavelaunch_ir::{Kernel, Stmt};

use super::{Kind, Units};

/// With fewer items than this for each thread, going from step to step would take most of the time.
const FEWEST_ITEMS: usize = 32;
/// In shorter rows, a native loop spends its time starting and ending.
const SHORTEST_ROW: usize = 16;
/// With more than this in fixed arrays for each item, a batch would not stay in the cache.
const MOST_PRIVATE_BYTES: u32 = 2048;

/// A choice, with its reason.
pub(super) type Rule = (Kind, &'static str);

/// What the rules need to know of a kernel.
pub(super) struct Traits {
    /// Why its items must run one at a time, if they must.
    pub serial: Option<&'static str>,
    has_large_arrays: bool,
    /// Whether rustc is likely to vectorise the loop over its items.
    is_plain_map: bool,
    /// It takes some passes to tell, which a kernel that is only launched briefly is spared.
    is_scattered: OnceLock<bool>,
}

impl Traits {
    pub fn of(kernel: &Kernel, facts: &Facts) -> Self {
        let prints = count(&kernel.body.block, |it| matches!(it, Stmt::Print { .. })) > 0;
        let privates = kernel.body.privates_in_use();
        Self {
            serial: match (facts.may_wait, prints) {
                (true, _) => Some("its items may wait for each other"),
                (_, true) => Some("it prints"),
                _ => None,
            },
            has_large_arrays: privates.map(|it| it.len * it.ty.size()).sum::<u32>()
                > MOST_PRIVATE_BYTES,
            is_plain_map: facts.own_index && !facts.has_long_loop,
            is_scattered: OnceLock::new(),
        }
    }

    /// `has_rows` is whether the last axis of every array is contiguous.
    pub fn pick(&self, kernel: &Kernel, units: &Units, has_rows: bool, threads: usize) -> Rule {
        use Kind::{Lockstep, Native};
        let has_long_rows = units.extents[kernel.rank - 1] >= SHORTEST_ROW;
        let is_scattered = || *self.is_scattered.get_or_init(|| is_scattered(kernel));
        if self.has_large_arrays {
            (Native, "each item has large fixed arrays")
        } else if kernel.sees_group {
            (Lockstep, "a barrier then costs nothing")
        } else if units.all < FEWEST_ITEMS * threads {
            (Native, "there are too few items to fill vectors")
        } else if !has_rows {
            (Native, "a view's last axis is not contiguous")
        } else if self.is_plain_map && has_long_rows {
            (
                Native,
                "each item does little, and writes only at its own index",
            )
        } else if self.is_plain_map {
            (Lockstep, "its rows are too short for a loop along them")
        } else if is_scattered() {
            (
                Native,
                "neighbouring items touch elements that are far apart",
            )
        } else {
            (
                Lockstep,
                "the compiler could not vectorise a loop over its items",
            )
        }
    }
}

/// Whether lockstep would lose more by gathering than it gains by vectors. The costs are rough cycles an
/// item, on a processor with AVX-512.
fn is_scattered(kernel: &Kernel) -> bool {
    let facts = reshaped_facts(kernel);
    let total = |operation: f64, each: &dyn Fn(&AccessPattern) -> f64| {
        let accesses = facts.accesses.iter().map(|it| each(it) * it.runs as f64);
        operation * facts.work as f64 + accesses.sum::<f64>()
    };
    let native = total(0.35, &|access| match facts.atomic[access.array as usize] {
        true => 10.0,
        false => 0.6,
    });
    let lockstep = total(0.13, &|access| match access.steps[kernel.rank - 1] {
        Step::Same => 0.0,
        Step::Adjacent => 0.15,
        Step::Unknown => 1.2,
        // A batch's many rows push each other out of the cache.
        Step::Strided => 4.0,
    });
    // About half of the lanes are idle in a loop that they leave at different times.
    let idle = if facts.has_divergent_loop { 2.0 } else { 1.0 };
    lockstep * idle > native
}
