//! Sizes the tile of items that a group works on together. Its sides are constants in the code, so they
//! are powers of two that suit the whole size class.

use wavelaunch_ir::outline::{Boxes, LoopOutline, StagedBox};
use wavelaunch_ir::{MAX_RANK, Schedule};

use super::Problem;

/// A loop with fewer rounds than this is over before a group could have helped.
pub(super) const FEWEST_ROUNDS: usize = 8;

/// The items of a tile along an axis.
fn side(schedule: &Schedule, axis: usize) -> usize {
    schedule.group[axis] * schedule.items[axis]
}

/// One thread with one item, in the order of `schedule`, and specialised.
pub(super) fn blank(schedule: &Schedule) -> Schedule {
    Schedule {
        order: schedule.order,
        specialise: true,
        ..Schedule::plain(&[])
    }
}

impl<'a> Problem<'a> {
    /// Whether any transform may be used.
    pub(super) fn may_transform(&self) -> bool {
        self.model.facts.can_coarsen && !self.is_brief()
    }

    /// The long loops that take a fair share of the time, the heaviest first.
    pub(super) fn heavy_loops(&self) -> Vec<&'a LoopOutline> {
        let weight = |it: &LoopOutline| it.work.saturating_mul(self.rounds(it.location) as u64);
        let mut loops: Vec<_> = self.outline().loops.iter().collect();
        loops.retain(|it| self.rounds(it.location) >= FEWEST_ROUNDS);
        loops.sort_by_key(|it| std::cmp::Reverse(weight(it)));
        let least = loops.first().map_or(0, |it| weight(it) / 16);
        loops.retain(|it| weight(it) >= least);
        loops
    }

    /// Doubles the group along `axes`, the shortest side first, up to `threads` or the range's size.
    pub(super) fn grow_group(&self, schedule: &mut Schedule, axes: &[usize], threads: usize) {
        while schedule.threads() * 2 <= threads.min(self.model.max_threads())
            && let Some(axis) = self.shortest(schedule, axes)
        {
            schedule.group[axis] *= 2;
        }
    }

    /// The same, with all the threads that it has room for along each axis before the next.
    pub(super) fn fill_group(&self, schedule: &mut Schedule, threads: usize) {
        let order = schedule.order;
        for axis in &order[..self.model.rank] {
            self.grow_group(schedule, &[*axis], threads);
        }
    }

    /// Doubles a thread's items likewise, while each multiprocessor still gets that many groups.
    pub(super) fn grow_items(
        &self,
        schedule: &mut Schedule,
        axes: &[usize],
        most: usize,
        groups: f64,
    ) {
        while schedule.items_per_thread() * 2 <= most
            && self.groups_each(schedule) >= 2.0 * groups
            && let Some(axis) = self.shortest(schedule, axes)
        {
            schedule.items[axis] *= 2;
        }
    }

    /// The one of `axes` along which the tile is shortest, among those where it has room to double.
    fn shortest(&self, schedule: &Schedule, axes: &[usize]) -> Option<usize> {
        let roomy = axes
            .iter()
            .filter(|&&axis| side(schedule, axis) < self.class.extents[axis]);
        roomy.copied().min_by_key(|&axis| side(schedule, axis))
    }

    /// About how many groups there are for each multiprocessor.
    pub(super) fn groups_each(&self, schedule: &Schedule) -> f64 {
        let tile: usize = (0..MAX_RANK).map(|axis| side(schedule, axis)).product();
        let groups = self.class.items as f64 / (tile * schedule.combine.max(1) as usize) as f64;
        groups / f64::from(self.model.limits.multiprocessors)
    }

    pub(super) fn staged(&self, boxes: &Boxes, schedule: &Schedule) -> Vec<StagedBox> {
        boxes.staged(schedule, |array| self.is_aligned(array))
    }

    /// Whether a group has room for that many bytes of tiles and bins.
    pub(super) fn has_room_for(&self, bytes: u64) -> bool {
        bytes <= u64::from(self.model.limits.usual_shared) * 3 / 4
    }

    /// Whether a tile is neither too small to share much nor too large for its range or the device.
    pub(super) fn is_sensible(&self, schedule: &Schedule) -> bool {
        let most = self.model.max_threads().min(512);
        (most.min(64)..=most).contains(&schedule.threads())
            && (0..MAX_RANK).all(|axis| side(schedule, axis) < 2 * self.class.extents[axis])
    }
}

/// What `change` makes of `schedule` when it is given a doubling, and when it is given a halving.
pub(super) fn both_ways(
    schedule: &Schedule,
    change: impl Fn(&mut Schedule, fn(usize) -> usize),
) -> [Schedule; 2] {
    let ways: [fn(usize) -> usize; 2] = [|n| n * 2, |n| n.div_ceil(2)];
    ways.map(|way| {
        let mut changed = *schedule;
        change(&mut changed, way);
        changed
    })
}

/// A value from a file as a schedule holds it. One that is too large stays so.
pub(super) fn small(value: usize) -> u32 {
    value.try_into().unwrap_or(u32::MAX)
}
