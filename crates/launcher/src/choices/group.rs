//! How many threads a group has, and its shape.
//!
//! Before it is fitted to a range, a group has two sides at most: its *width* along the fastest
//! axis, and the rest of its threads along the second. Both are powers of two.

use wavelaunch_ir::analysis::Step;
use wavelaunch_ir::{MAX_RANK, Schedule};

use super::{Choice, Limit, Problem, powers_of_two};
use crate::model::{Model, SECTOR, THREADS};

/// Threads a group where items run long, so that starting them costs nothing by comparison.
const THREADS_FOR_LOOPS: usize = 128;
/// The largest group that a search tries.
const MOST_SEARCHED: usize = 1024;

pub(super) struct Group;

/// Why groups are tiles rather than rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tile {
    /// Accesses disagree on which axis is contiguous, as in `a[[i, j]] = b[[j, i]]`.
    Transposed,
    /// Some index is computed, and near items probably compute near ones, as in a rotation.
    Gathered,
    /// Items loop for different lengths, and near items probably for like ones.
    Divergent,
    /// Items along the second axis load the same values in a loop, as in a matrix product.
    Reused,
}

impl Tile {
    /// The first reason that holds for this order of the axes.
    pub fn of(problem: &Problem<'_>, schedule: &Schedule) -> Option<Self> {
        let (facts, [first, second, ..]) = (&problem.model.facts, schedule.order);
        if problem.class.extents[second] == 1 {
            return None;
        }
        let any = |along_first: Step, along_second: &[Step]| {
            facts.accesses.iter().any(|access| {
                access.steps[first] == along_first && along_second.contains(&access.steps[second])
            })
        };
        if any(Step::Strided, &[Step::Adjacent]) {
            Some(Self::Transposed)
        } else if any(Step::Unknown, &[Step::Unknown, Step::Adjacent]) {
            Some(Self::Gathered)
        } else if facts.has_divergent_loop {
            Some(Self::Divergent)
        } else if facts.has_long_loop && facts.shares_loads[second] {
            Some(Self::Reused)
        } else {
            None
        }
    }

    /// Threads along the fastest axis.
    fn width(self, model: &Model) -> usize {
        match self {
            // Two sectors of the array that is read along the other axis.
            Self::Transposed => (2 * SECTOR / model.element).clamp(8, 32),
            // A whole subgroup shares each load.
            Self::Reused => model.subgroup(),
            // The squarer a subgroup is, the nearer its items are to each other.
            Self::Gathered if !model.facts.has_long_loop => 16,
            Self::Gathered | Self::Divergent => 8,
        }
    }

    fn reason(self) -> &'static str {
        match self {
            Self::Transposed => "the arrays are not all contiguous along the same axis",
            Self::Gathered => "near items are likely to read near elements",
            Self::Divergent => "threads run in step, and near items are likely to loop alike",
            Self::Reused => "the rows of a tile read the same elements",
        }
    }
}

/// The schedule with that many threads a group, of which at most `width` lie along the fastest axis.
fn shaped(model: &Model, schedule: &Schedule, threads: usize, width: usize) -> Schedule {
    let width = match model.rank {
        1 => threads,
        _ => width.min(threads),
    };
    let mut group = [1; MAX_RANK];
    (group[schedule.order[0]], group[schedule.order[1]]) = (width, threads / width);
    Schedule { group, ..*schedule }
}

/// The schedule with that many threads a group. A row stays a row, and a tile keeps its width.
pub(crate) fn with_threads(model: &Model, schedule: &Schedule, threads: usize) -> Schedule {
    match schedule.group[schedule.order[0]] {
        width if width < schedule.threads() => shaped(model, schedule, threads, width),
        _ => shaped(model, schedule, threads, threads),
    }
}

/// The schedule with smaller groups, if it has too few threads for each multiprocessor to get one.
pub(super) fn for_every_multiprocessor(problem: &Problem<'_>, schedule: &Schedule) -> Schedule {
    let (model, total) = (
        problem.model,
        problem.class.items / schedule.items_per_thread(),
    );
    let threads = model.threads(schedule.threads(), total, 2 * model.subgroup());
    with_threads(model, schedule, threads)
}

/// The largest group, if the kernel is a ragged gather such as a sparse product. How a cache serves
/// one can change far from `schedule`, with no slope on the way for refinement to climb.
pub(super) fn leap(model: &Model, schedule: &Schedule) -> Option<Schedule> {
    let mut accesses = model.facts.accesses.iter();
    (model.facts.has_divergent_loop && accesses.any(|each| each.steps.contains(&Step::Unknown)))
        .then(|| with_threads(model, schedule, 1 << model.max_threads().ilog2()))
}

impl Choice for Group {
    fn name(&self) -> &'static str {
        "group_size"
    }

    fn is_per_axis(&self) -> bool {
        true
    }

    fn get(&self, schedule: &Schedule, axis: usize) -> usize {
        schedule.group[axis]
    }

    fn set(&self, schedule: &mut Schedule, axis: usize, value: usize) {
        schedule.group[axis] = value;
    }

    fn pick(&self, problem: &Problem<'_>, schedule: &mut Schedule) {
        let model = problem.model;
        let usual = match model.facts.has_long_loop {
            true => THREADS_FOR_LOOPS,
            false => THREADS,
        };
        let width = Tile::of(problem, schedule).map_or(usual, |tile| tile.width(model));
        *schedule = for_every_multiprocessor(
            problem,
            &shaped(model, schedule, usual, width.next_power_of_two()),
        );
    }

    fn neighbours(&self, problem: &Problem<'_>, schedule: &Schedule) -> Vec<Schedule> {
        let (model, most) = (problem.model, problem.model.max_threads());
        let (threads, width) = (schedule.threads(), schedule.group[schedule.order[0]]);
        let sizes = [threads * 2, threads / 2].into_iter();
        let sizes = sizes.filter(|size| (model.subgroup().max(8).min(most)..=most).contains(size));
        let widths = match width == threads {
            true => [width / 2, width / 4, 32, 16],
            false => [width / 2, width * 2, width * 4, 0],
        };
        let widths = widths.into_iter().filter(|&width| width >= 4);
        (sizes.map(|threads| with_threads(model, schedule, threads)))
            .chain(widths.map(|width| shaped(model, schedule, threads, width)))
            .chain(leap(model, schedule))
            .collect()
    }

    fn values(&self, problem: &Problem<'_>, axis: usize) -> Vec<usize> {
        let most = problem.model.max_threads().min(MOST_SEARCHED);
        powers_of_two(most, problem.extents[axis])
    }

    fn limits(&self, problem: &Problem<'_>) -> Vec<Limit> {
        let model = problem.model;
        let most = model.max_threads().min(MOST_SEARCHED);
        let least = model.subgroup().max(32).min(most);
        vec![Limit::on_all_axes(&Group, model.rank, least..=most)]
    }

    fn explain(&self, problem: &Problem<'_>, schedule: &Schedule) -> Vec<String> {
        let is_tile = schedule.group[schedule.order[0]] < schedule.threads();
        let tile = Tile::of(problem, schedule).filter(|_| is_tile && !schedule.cooperates());
        Vec::from_iter(tile.map(|tile| format!("Groups are tiles, because {}.", tile.reason())))
    }
}
