//! The model: a first choice, from how the kernel indexes its arrays and how large the device is.

mod fit;
mod runners_up;
mod saved;

use wavelaunch_backend::Limits;
use wavelaunch_ir::analysis::{AccessPattern, Facts, Step};
use wavelaunch_ir::{Kernel, MAX_RANK};

use crate::Axes;
use crate::class::SizeClass;

/// Threads a group: enough that starting groups is no bottleneck, and few enough that one slow
/// thread holds up little.
const THREADS: u32 = 256;
/// Threads a group where items run long, so that starting them costs nothing by comparison.
const THREADS_FOR_LOOPS: u32 = 128;
/// Bytes that memory moves at the least.
const SECTOR: u32 = 32;
/// Bytes of each array that a thread must have in flight to keep memory busy.
const BYTES_IN_FLIGHT: u32 = 16;
/// Operations a thread past which merging more items only costs registers.
const MERGED_WORK: u64 = 400;
/// The most items that a thread runs along one axis.
const MOST_ITEMS: u32 = 16;

/// How to launch a size class. It becomes a [`Tiling`] when fitted to a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Choice {
    /// The range's axes, from the fastest hardware dimension to the slowest.
    pub order: Axes<u8>,
    /// Items a thread along each axis.
    pub items: Axes<u32>,
    /// About how many threads a group has: a power of two.
    pub threads: u32,
    /// The most of those that lie along the fastest axis: a power of two.
    pub width: u32,
}

/// How one range is cut into groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Tiling {
    /// As in [`Choice`].
    pub order: Axes<u8>,
    /// As in [`Choice`].
    pub items: Axes<u32>,
    /// Threads in a group along each axis.
    pub sides: Axes,
}

impl Tiling {
    /// Threads in a group.
    pub fn threads(&self) -> usize {
        self.sides.into_iter().fold(1, usize::saturating_mul)
    }
}

/// Why groups are tiles rather than rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tile {
    /// Accesses disagree on which axis is contiguous.
    Transposed,
    /// Some index is computed, and near items probably compute near ones.
    Gathered,
    /// Items loop for different lengths, and near items probably for like ones.
    Divergent,
    /// Items along the second axis load the same values in a loop.
    Reused,
}

/// What is known of one kernel on one device before anything is compiled.
pub(crate) struct Model {
    pub rank: usize,
    pub facts: Facts,
    pub limits: Limits,
    /// Bytes of the largest element that neighbouring items do not share.
    element: u32,
    /// The axes, from the best for the fastest hardware dimension to the worst.
    ranking: Axes<u8>,
}

impl Model {
    pub fn new(kernel: &Kernel, limits: Limits) -> Self {
        let (rank, facts) = (kernel.rank, Facts::of(kernel));
        let size = |access: &AccessPattern| kernel.arrays[access.array as usize].element.size;
        let moves = |access: &&AccessPattern| access.steps[..rank].iter().any(|s| *s != Step::Same);
        let element = facts.accesses.iter().filter(moves).map(size).max();

        // Memory traffic, were neighbouring threads to lie along the axis.
        let traffic = |axis: usize| -> u64 {
            let each = facts.accesses.iter().map(|access| {
                let bytes = match access.steps[axis] {
                    Step::Same => 0,
                    Step::Adjacent => size(access).min(SECTOR / 4),
                    Step::Unknown => SECTOR / 2,
                    Step::Strided => SECTOR,
                };
                // A scattered store costs more than a scattered load, which caches soften.
                u64::from(bytes) << (4 * access.loop_depth.min(4) + u32::from(access.is_store))
            });
            each.sum()
        };
        // An axis that no access runs along has no claim, however little traffic it would make.
        let contiguous = |axis: usize| {
            let mut accesses = facts.accesses.iter();
            accesses.any(|access| access.steps[axis] == Step::Adjacent)
        };
        let mut ranking: Axes<u8> = std::array::from_fn(|axis| axis as u8);
        ranking[..rank].reverse();
        if !kernel.sees_group {
            let axes = (0..rank).rev().filter(|&axis| contiguous(axis));
            if let Some(first) = axes.min_by_key(|&axis| traffic(axis)) {
                ranking[..rank].sort_by_key(|&axis| {
                    let axis = usize::from(axis);
                    (axis != first, !contiguous(axis), axis.abs_diff(first))
                });
            }
        }
        Self {
            rank,
            element: element.unwrap_or(4).max(1),
            facts,
            limits,
            ranking,
        }
    }

    /// The axes in the order that a group kernel needs: the last is the fastest.
    pub fn row_major(&self) -> Axes<u8> {
        let mut order: Axes<u8> = std::array::from_fn(|axis| axis as u8);
        order[..self.rank].reverse();
        order
    }

    /// The axes from fastest to slowest. Those of one item go last, where they waste no dimension.
    pub fn order(&self, extents: &Axes) -> Axes<u8> {
        let mut order = self.ranking;
        order[..self.rank].sort_by_key(|&axis| extents[usize::from(axis)] <= 1);
        order
    }

    /// Threads that the device holds at once.
    pub fn capacity(&self) -> usize {
        self.limits.multiprocessors as usize * self.limits.resident_threads as usize
    }

    /// Whether a launch is surely over in about the time that it takes to start.
    pub fn is_brief(&self, class: &SizeClass) -> bool {
        !self.facts.has_long_loop
            && self.facts.work <= MERGED_WORK
            && class.items <= self.capacity()
    }

    /// The first choice for a kernel whose items are independent.
    pub fn choose(&self, class: &SizeClass) -> Choice {
        let order = self.order(&class.extents);
        let items = self.items(class, &order);
        let merged: usize = items.iter().map(|&n| n as usize).product();
        let usual = match self.facts.has_long_loop {
            true => THREADS_FOR_LOOPS,
            false => THREADS,
        };
        let threads = self.threads(usual, class.items / merged, 2 * self.limits.subgroup);
        let subgroup = self.limits.subgroup.next_power_of_two();
        let width = match self.tile(class, &order) {
            None => threads,
            Some(Tile::Reused) => subgroup,
            Some(Tile::Transposed) => (2 * SECTOR / self.element).clamp(8, 32),
            Some(Tile::Gathered) if !self.facts.has_long_loop => 16,
            Some(Tile::Gathered | Tile::Divergent) => 8,
        };
        Choice {
            order,
            items,
            threads,
            width: width.next_power_of_two().min(threads),
        }
    }

    /// Threads a group, given how many there are in all: fewer than `usual`, down to `least`, rather
    /// than leave multiprocessors without a group.
    fn threads(&self, usual: u32, total: usize, least: u32) -> u32 {
        let mut threads = usual.min(1 << self.limits.max_threads.max(1).ilog2());
        while threads / 2 >= least.max(1)
            && total / (threads as usize) < self.limits.multiprocessors as usize
        {
            threads /= 2;
        }
        threads
    }

    /// Whether groups should be tiles, and why.
    pub fn tile(&self, class: &SizeClass, order: &Axes<u8>) -> Option<Tile> {
        let [first, second] = [order[0], order[1]].map(usize::from);
        if class.extents[second] == 1 {
            return None;
        }
        let any = |along_first: Step, along_second: &[Step]| {
            self.facts.accesses.iter().any(|access| {
                access.steps[first] == along_first && along_second.contains(&access.steps[second])
            })
        };
        if any(Step::Strided, &[Step::Adjacent]) {
            Some(Tile::Transposed)
        } else if any(Step::Unknown, &[Step::Unknown, Step::Adjacent]) {
            Some(Tile::Gathered)
        } else if self.facts.has_divergent_loop {
            Some(Tile::Divergent)
        } else if self.facts.has_long_loop && self.facts.shares_loads[second] {
            Some(Tile::Reused)
        } else {
            None
        }
    }

    /// Items a thread along each axis.
    fn items(&self, class: &SizeClass, order: &Axes<u8>) -> Axes<u32> {
        let mut items = [1; MAX_RANK];
        if !self.facts.mergeable {
            return items;
        }
        let axes = || (order[1..self.rank].iter().chain(&order[..1])).map(|&a| usize::from(a));
        if self.facts.has_long_loop {
            // Only sharing loads pays here, and it pays enough to leave the device part empty.
            let mut threads = class.items;
            let sharing = || axes().filter(|&axis| self.facts.shares_loads[axis]).take(2);
            for axis in sharing().chain(sharing()) {
                if threads / 2 >= self.capacity() / 5
                    && self.can_merge(class, order, axis, 2 * items[axis])
                {
                    items[axis] *= 2;
                    threads /= 2;
                }
            }
            return items;
        }
        let mut count = 1 << (BYTES_IN_FLIGHT / self.element).clamp(1, 8).ilog2();
        if self.is_stencil() {
            count = count.max(4);
        }
        while count > 1 {
            let worthwhile = class.items / count as usize >= self.capacity() * 3 / 4
                && self.facts.work.saturating_mul(count.into()) <= MERGED_WORK;
            let axis = axes().find(|&axis| self.can_merge(class, order, axis, count));
            if let Some(axis) = axis.filter(|_| worthwhile) {
                items[axis] = count;
                break;
            }
            count /= 2;
        }
        items
    }

    /// Whether some array is read at several places that move with the item, so that merged items
    /// probably read the same elements.
    fn is_stencil(&self) -> bool {
        let loads = || {
            let regular = |access: &&AccessPattern| {
                access.steps.contains(&Step::Strided) && !access.steps.contains(&Step::Unknown)
            };
            (self.facts.accesses.iter().filter(|access| !access.is_store)).filter(regular)
        };
        loads().any(|first| loads().filter(|other| other.array == first.array).count() >= 4)
    }

    /// Whether an axis is long enough for `count` items a thread to pad it little.
    fn can_merge(&self, class: &SizeClass, order: &Axes<u8>, axis: usize, count: u32) -> bool {
        let (extent, count) = (class.least(axis), count as usize);
        if axis == usize::from(order[0]) {
            extent >= count * 2 * self.limits.subgroup as usize
        } else {
            extent >= count * 8 || (extent == class.extents[axis] && extent.is_multiple_of(count))
        }
    }
}
