//! Whether a group combines its atomic updates, over how many tiles of items, and in how many bins.
//!
//! Memory takes the updates of one element one after another, at about one a nanosecond. So it pays
//! wherever many items update few elements.

use wavelaunch_ir::outline::UpdateOutline;
use wavelaunch_ir::{MAX_RANK, Schedule};

use super::tile::{both_ways, small};
use super::{Choice, Problem};
use crate::model::{THREADS, power_within};

/// A group should make this many updates for each one that it passes on.
const AMPLE: usize = 16;
const MOST_TILES: usize = 256;

pub(super) struct Combine;
pub(super) struct Bins;

fn updates<'a>(problem: &Problem<'a>) -> impl Iterator<Item = &'a UpdateOutline> + use<'a> {
    let all = problem.may_transform().then(|| &problem.outline().updates);
    all.into_iter().flatten()
}

/// The first axis in the schedule's order along which many items update the same elements.
fn fixed_axis(problem: &Problem<'_>, update: &UpdateOutline, schedule: &Schedule) -> Option<usize> {
    let mut axes = schedule.order[..problem.model.rank].iter().copied();
    axes.find(|&axis| update.is_fixed[axis] && problem.class.extents[axis] >= AMPLE)
}

/// The bins that an array needs, if they fit and each would be updated often enough.
fn bins(problem: &Problem<'_>, update: &UpdateOutline) -> Option<usize> {
    let len = problem.len(update.array);
    let rounds = problem
        .heavy_loops()
        .first()
        .map_or(1, |it| problem.rounds(it.location));
    let groups = problem.model.limits.multiprocessors as usize;
    let is_busy = problem.class.items.saturating_mul(rounds) / groups / 4 >= len;
    let bytes = (len as u64).saturating_mul(update.bin_bytes.into());
    (is_busy && problem.has_room_for(bytes)).then_some(len)
}

/// Whether the schedule leaves an array to bins rather than to threads' totals.
fn is_binned(problem: &Problem<'_>, update: &UpdateOutline, schedule: &Schedule) -> bool {
    update.obstacle.is_none() && fixed_axis(problem, update, schedule).is_none()
}

fn most_bins(problem: &Problem<'_>, schedule: &Schedule) -> usize {
    let binned = updates(problem).filter(|it| is_binned(problem, it, schedule));
    binned.filter_map(|it| bins(problem, it)).max().unwrap_or(0)
}

/// Shapes a group so that its items, or each thread's, have an element in common.
fn shape(problem: &Problem<'_>, schedule: &mut Schedule, fixed: Option<(&UpdateOutline, usize)>) {
    let ([first, ..], rank) = (schedule.order, problem.model.rank);
    schedule.group = [1; MAX_RANK];
    match fixed {
        Some((update, axis)) if update.is_fixed[..rank].contains(&false) => {
            schedule.items = [1; MAX_RANK];
            schedule.items[first] = schedule.widen as usize;
            let along = problem.class.extents[first] / if axis == first { AMPLE } else { 1 };
            problem.grow_group(schedule, &[first], along.clamp(32, THREADS));
            if axis != first {
                problem.fill_group(schedule, THREADS);
            }
            problem.grow_items(schedule, &[axis], AMPLE, 2.0);
        }
        _ => problem.fill_group(schedule, THREADS),
    }
}

impl Choice for Combine {
    fn name(&self) -> &'static str {
        "combined_tiles"
    }

    fn get(&self, schedule: &Schedule, _: usize) -> usize {
        schedule.combine as usize
    }

    fn set(&self, schedule: &mut Schedule, _: usize, value: usize) {
        schedule.combine = small(value);
    }

    fn pick(&self, problem: &Problem<'_>, schedule: &mut Schedule) {
        let mut free = updates(problem).filter(|it| it.obstacle.is_none());
        let fixed = free.find_map(|it| Some((it, fixed_axis(problem, it, schedule)?)));
        let bins = most_bins(problem, schedule);
        if fixed.is_none() && bins == 0 {
            return;
        }
        if schedule.stage == 0 {
            shape(problem, schedule, fixed);
        }
        // Tiles follow each other along the slowest axis, so totals last only if that is fixed.
        let slowest = schedule.order[problem.model.rank - 1];
        let tile = schedule.threads() * schedule.items_per_thread();
        let wanted = match fixed {
            _ if !problem.heavy_loops().is_empty() => 1,
            Some((update, _)) if !update.is_fixed[slowest] => 1,
            _ => (4 * AMPLE * bins / tile).clamp(AMPLE / 2, MOST_TILES),
        };
        let along =
            problem.class.extents[slowest] / (schedule.group[slowest] * schedule.items[slowest]);
        let spare = problem.groups_each(schedule) / 4.0;
        schedule.combine = small(power_within(wanted.min(along).min(spare as usize)));
    }

    fn neighbours(&self, problem: &Problem<'_>, schedule: &Schedule) -> Vec<Schedule> {
        if schedule.combine == 0 {
            return Vec::new();
        }
        let first = schedule.order[0];
        let mut near = Vec::from(both_ways(schedule, |it, way| {
            it.combine = small(way(way(it.combine as usize)));
        }));
        if schedule.stage == 0 {
            near.extend(both_ways(schedule, |it, way| {
                it.group[first] = way(it.group[first])
            }));
            near.extend(both_ways(schedule, |it, way| {
                it.items[first] = way(it.items[first])
            }));
        }
        near.retain(|it| {
            problem.is_sensible(it)
                && it.combine as usize <= MOST_TILES
                && problem.groups_each(it) >= 1.0
        });
        near
    }

    fn explain(&self, problem: &Problem<'_>, schedule: &Schedule) -> Vec<String> {
        let each = updates(problem).filter_map(|update| {
            let (name, at) = (problem.names([update.array]), update.location);
            let how = match update.obstacle {
                Some(obstacle) => format!("cannot be combined, because {obstacle}"),
                None if !is_binned(problem, update, schedule) => (schedule.combine > 0)
                    .then(|| "are combined in each thread before they reach memory".to_owned())?,
                None if schedule.bins as usize >= problem.len(update.array) => {
                    "are combined in each group's own copy, in shared memory".to_owned()
                }
                None if bins(problem, update).is_some() => return None,
                None => "are not combined, because each group's own copy would be too large".into(),
            };
            Some(format!("The atomic updates of {name} at {at} {how}."))
        });
        each.collect()
    }
}

impl Choice for Bins {
    fn name(&self) -> &'static str {
        "private_bins"
    }

    fn get(&self, schedule: &Schedule, _: usize) -> usize {
        schedule.bins as usize
    }

    fn set(&self, schedule: &mut Schedule, _: usize, value: usize) {
        schedule.bins = small(value);
    }

    fn pick(&self, problem: &Problem<'_>, schedule: &mut Schedule) {
        schedule.bins = small(most_bins(problem, schedule));
    }

    fn neighbours(&self, _: &Problem<'_>, _: &Schedule) -> Vec<Schedule> {
        Vec::new()
    }

    /// [`Combine`] tells of them.
    fn explain(&self, _: &Problem<'_>, _: &Schedule) -> Vec<String> {
        Vec::new()
    }
}
