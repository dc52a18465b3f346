//! What the rules for a schedule go by: how the kernel indexes its arrays, and how large the device is.

mod fit;

use wavelaunch_backend::{DeviceKind, Info, Limits};
use wavelaunch_ir::analysis::{AccessPattern, Facts, Step, WidestSubgroup};
use wavelaunch_ir::{ArrayParam, Kernel, MAX_RANK, Schedule};

use crate::Axes;

/// Threads a group: enough that starting groups is no bottleneck, and few enough that one slow
/// thread holds up little.
pub(crate) const THREADS: usize = 256;
/// Bytes that memory moves at the least.
pub(crate) const SECTOR: usize = 32;
/// Operations a thread up to which starting it and waiting for memory cost more than its work.
pub(crate) const LIGHT_WORK: u64 = 400;

/// The greatest power of two that is at most `n`, or 1.
pub(crate) fn power_within(n: usize) -> usize {
    1 << n.max(1).ilog2()
}

/// What is known of one kernel on one device before anything is compiled.
pub(crate) struct Model {
    pub rank: usize,
    pub arrays: Vec<ArrayParam>,
    pub facts: Facts,
    /// What a group must be a multiple of, if the kernel has subgroups of its own.
    pub widest_subgroup: Option<WidestSubgroup>,
    pub limits: Limits,
    /// Whether the device is the host's processor. Its shared memory is then no quicker than any other,
    /// and its compiler can take many seconds over barriers in loops.
    pub is_emulated: bool,
    /// Bytes of the largest element that neighbouring items do not share.
    pub element: usize,
    /// The axes, from the best for the fastest hardware dimension to the worst.
    ranking: Axes,
}

impl Model {
    pub fn new(kernel: &Kernel, info: &Info) -> Self {
        let (rank, facts) = (kernel.rank, Facts::of(kernel));
        let size =
            |access: &AccessPattern| kernel.arrays[access.array as usize].element.size as usize;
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
                (bytes as u64) << (4 * access.loop_depth.min(4) + u32::from(access.is_store))
            });
            each.sum()
        };
        // An axis that no access runs along has no claim, however little traffic it would make.
        let contiguous = |axis: usize| {
            let mut accesses = facts.accesses.iter();
            accesses.any(|access| access.steps[axis] == Step::Adjacent)
        };
        let mut ranking = Schedule::plain(&[1; MAX_RANK][..rank]).order;
        if !kernel.sees_group {
            let axes = (0..rank).rev().filter(|&axis| contiguous(axis));
            if let Some(first) = axes.min_by_key(|&axis| traffic(axis)) {
                ranking[..rank]
                    .sort_by_key(|&axis| (axis != first, !contiguous(axis), axis.abs_diff(first)));
            }
        }
        Self {
            rank,
            arrays: kernel.arrays.clone(),
            element: element.unwrap_or(4).max(1),
            facts,
            widest_subgroup: WidestSubgroup::of(kernel),
            limits: info.limits,
            is_emulated: info.kind == DeviceKind::Emulated,
            ranking,
        }
    }

    /// The axes from fastest to slowest. Those of one item go last, where they waste no dimension.
    pub fn order(&self, extents: &Axes) -> Axes {
        let mut order = self.ranking;
        order[..self.rank].sort_by_key(|&axis| extents[axis] <= 1);
        order
    }

    /// Threads that the device holds at once.
    pub fn capacity(&self) -> usize {
        self.limits.multiprocessors as usize * self.limits.resident_threads as usize
    }

    /// Threads that run in step.
    pub fn subgroup(&self) -> usize {
        self.limits.subgroup as usize
    }

    /// The most threads in a group.
    pub fn max_threads(&self) -> usize {
        self.limits.max_threads as usize
    }

    /// Threads a group, given how many there are in all: fewer than `usual`, down to `least`, rather
    /// than leave multiprocessors without a group.
    pub fn threads(&self, usual: usize, total: usize, least: usize) -> usize {
        let mut threads = usual.min(power_within(self.max_threads()));
        while threads / 2 >= least.max(1) && total / threads < self.limits.multiprocessors as usize
        {
            threads /= 2;
        }
        threads
    }
}
