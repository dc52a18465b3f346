//! Shapes a group to a range. None of this allocates.

use wavelaunch_ir::{MAX_RANK, Schedule};

use super::{Model, THREADS, power_within};
use crate::Axes;
use crate::class::SizeClass;

/// A side may pad its axis by one part in this many.
const PADDING: usize = 14;

fn pads_little(extent: usize, side: usize) -> bool {
    (side - extent % side) % side <= extent / PADDING
}

impl Model {
    /// A size class's schedule, with its group shaped to a range with these extents. A row of 256
    /// threads over 1000 x 37 items would be mostly idle, for example, so it becomes 8 x 37.
    pub fn fit(&self, schedule: &Schedule, extents: &Axes) -> Schedule {
        // Each shape of a group that works together is a compile.
        if schedule.cooperates() {
            return *schedule;
        }
        // Sides that fit the hardware's dimensions can change without a compile.
        let [x, y, z] = self.limits.max_group.map(|side| side as usize);
        let mut fitted = self.fill(schedule, extents, [x, y, z, 1, 1, 1]);
        if fitted.threads() < schedule.threads() / 2 {
            let free = self.fill(schedule, extents, [usize::MAX; MAX_RANK]);
            if free.threads() > fitted.threads() {
                fitted = free;
            }
        }
        // Small ranges then share a few plans, and a subgroup runs whole anyway.
        let first = schedule.order[0];
        let others = fitted.threads() / fitted.group[first];
        let subgroup = self.subgroup().min(schedule.threads());
        if others == 1 {
            fitted.group[first] = fitted.group[first].next_multiple_of(subgroup);
        } else if fitted.threads() < subgroup {
            fitted.group[first] = subgroup.div_ceil(others);
        }
        fitted
    }

    /// Hands out a group's threads, to the fastest axis first. `caps` go by position in the order.
    fn fill(&self, schedule: &Schedule, extents: &Axes, caps: Axes) -> Schedule {
        // A thread's items already stretch the group along their axis, so such axes come last.
        let mut positions: Axes = std::array::from_fn(|position| position);
        positions[1..self.rank].sort_by_key(|&at| schedule.items[schedule.order[at]] > 1);
        let caps = positions.map(|at| caps[at]);
        let axes = positions.map(|at| schedule.order[at]);
        let needs = axes.map(|axis| extents[axis].div_ceil(schedule.items[axis]).max(1));
        // A side that is no power of two leaves a group short; a third more makes up for that.
        let mut budget = (schedule.threads() * 4 / 3).min(self.max_threads());
        let mut group = [1; MAX_RANK];
        for (turn, need) in needs.into_iter().enumerate().take(self.rank) {
            let later = needs[turn + 1..].iter().copied();
            let later = later.fold(1, usize::saturating_mul);
            let mut most = power_within(budget.min(caps[turn]));
            // The later axes can make up for a side as short as this.
            let mut least = (power_within(budget) / power_within(later)).clamp(1, most);
            if turn == 0 {
                most = most.min(least.max(schedule.group[axes[0]]));
                least = least.max(most.min(self.subgroup()));
            }
            let mut halves = std::iter::successors(Some(most), |side| Some(side / 2))
                .take_while(|&side| side >= least);
            let side = if need <= most {
                need
            } else if turn == 0 && later == 1 {
                most
            } else {
                let even = || need.div_ceil(need.div_ceil(most));
                (halves.find(|&side| pads_little(need, side))).unwrap_or_else(even)
            };
            group[axes[turn]] = side;
            budget /= side;
        }
        Schedule { group, ..*schedule }
    }

    /// The group sizes for a kernel that can see its group, from the best to the smallest. Each is a
    /// power of two on every axis, and a multiple of the kernel's subgroups.
    pub fn group_sizes(&self, class: &SizeClass) -> impl Iterator<Item = Axes> {
        let least = match self.facts.has_long_loop {
            true => 64,
            false => 128,
        };
        let threads = self
            .threads(THREADS, class.items, least)
            .max(self.fewest_threads());
        std::iter::successors(Some(threads), |&threads| {
            (threads > self.fewest_threads()).then_some(threads / 2)
        })
        .map(|threads| self.group_sides(class, threads))
    }

    fn fewest_threads(&self) -> usize {
        self.widest_subgroup.map_or(1, |subgroup| subgroup.size)
    }

    fn group_sides(&self, class: &SizeClass, threads: usize) -> Axes {
        let subgroup = power_within(self.subgroup()).min(threads);
        let mut sides = [1; MAX_RANK];
        let mut budget = threads;
        for axis in (0..self.rank).rev() {
            let extent = class.extents[axis];
            let later = class.extents[..axis].iter().copied();
            let later = power_within(later.fold(1, usize::saturating_mul));
            // Such kernels mostly work on tiles, and a narrow tile pads less than a long row.
            let most = budget.min((budget / later).max(subgroup).max(16));
            let mut side = most.min(extent.min(most).next_power_of_two());
            while class.items > threads && !pads_little(extent, side) {
                side /= 2;
            }
            sides[axis] = side;
            budget /= side;
        }
        // Threads that the slower axes had no use for go back to the faster ones.
        for axis in (0..self.rank).rev() {
            while budget > 1 && pads_little(class.extents[axis], 2 * sides[axis]) {
                sides[axis] *= 2;
                budget /= 2;
            }
        }
        sides[self.rank - 1] *= subgroup
            .max(self.fewest_threads())
            .div_ceil(threads / budget);
        sides
    }
}
