//! How many of a thread's items are neighbours, so that one access of up to 16 bytes serves them all.

use wavelaunch_ir::analysis::{AccessPattern, Step};
use wavelaunch_ir::{MAX_RANK, ParamSource, Schedule, WIDEST_ACCESS};

use super::group::for_every_multiprocessor;
use super::items::{has_room, is_stencil};
use super::tile::small;
use super::{Choice, Problem};

/// The bytes of one array that a thread's run may have. Beyond that, its accesses leave gaps.
const LONGEST_RUN: usize = 64;
/// The operations that a thread's items may come to. Those of a large stencil share most of theirs.
const MOST_WORK: u64 = 1200;

pub(super) struct Widen;

/// The fewest items whose elements of the largest array fill whole wide accesses, if each array that
/// the items run along is aligned.
fn width(problem: &Problem<'_>, axis: usize) -> Option<usize> {
    let mut largest = 0;
    for access in &problem.model.facts.accesses {
        let array = access.array;
        let strides = problem.constants().iter().filter_map(|&(source, stride)| {
            matches!(source, ParamSource::Stride { array: it, .. } if it == array).then_some(stride)
        });
        let elements = match access.steps[axis] {
            Step::Same | Step::Unknown => continue,
            Step::Adjacent => 1,
            // As in `rgb[[i, j, 0]]`, whose last axis is short and known.
            Step::Strided => strides.min()? as usize,
        };
        problem.is_aligned(array).then_some(())?;
        largest =
            largest.max(elements * problem.model.arrays[array as usize].element.size as usize);
    }
    let width = WIDEST_ACCESS >> largest.trailing_zeros().min(WIDEST_ACCESS.ilog2());
    (width > 1 && width * largest <= LONGEST_RUN).then_some(width)
}

/// The widened schedule, and whether the model expects it to be the faster.
fn design(problem: &Problem<'_>, basic: &Schedule) -> Option<(Schedule, bool)> {
    /// A stencil with this many loads gains from sharing them even where none can be a wide one.
    const MANY_LOADS: u64 = 12;
    let (model, first) = (problem.model, basic.order[0]);
    (problem.may_transform() && basic.stage == 0).then_some(())?;
    let outline = Some(problem.outline()).filter(|it| it.loops.is_empty())?;
    // Accesses to a struct's fields, or along a row, can be many too, but items share none of them.
    let is_near = |it: &AccessPattern| {
        it.steps[first] <= Step::Adjacent
            && model.arrays[it.array as usize].element.scalar.is_some()
    };
    let has_many = outline.most_accesses >= MANY_LOADS && model.facts.accesses.iter().all(is_near);
    let is_stencil = is_stencil(&model.facts) || has_many;
    let (run, items, is_better) = match width(problem, first) {
        Some(width) => (width, width, true),
        // Longer runs would leave each scalar access too many gaps.
        None if is_stencil => (2, 4, has_many),
        None => return None,
    };
    let can_have = |items: usize| {
        problem.class.items / items >= model.capacity() * 3 / 4
            && outline.work.saturating_mul(items as u64) <= MOST_WORK * if has_many { 5 } else { 1 }
    };
    let mut schedule = Schedule {
        items: [1; MAX_RANK],
        specialise: true,
        widen: small(run),
        ..*basic
    };
    schedule.items[first] = items;
    // Two rows of a stencil share most of their loads, and so do the rows of a group.
    let slowest = basic.order[model.rank - 1];
    if is_stencil && slowest != first && has_room(problem, basic, slowest, 2) {
        schedule.items[slowest] = if can_have(2 * items) { 2 } else { 1 };
        let row = model.subgroup().min(basic.threads());
        (schedule.group[first], schedule.group[basic.order[1]]) = (row, basic.threads() / row);
    }
    let is_possible = can_have(items) && has_room(problem, basic, first, items);
    is_possible.then(|| (for_every_multiprocessor(problem, &schedule), is_better))
}

impl Choice for Widen {
    fn name(&self) -> &'static str {
        "adjacent_items"
    }

    fn get(&self, schedule: &Schedule, _: usize) -> usize {
        schedule.widen as usize
    }

    fn set(&self, schedule: &mut Schedule, _: usize, value: usize) {
        schedule.widen = small(value);
    }

    fn pick(&self, problem: &Problem<'_>, schedule: &mut Schedule) {
        if let Some((widened, true)) = design(problem, schedule) {
            *schedule = widened;
        }
    }

    fn neighbours(&self, problem: &Problem<'_>, schedule: &Schedule) -> Vec<Schedule> {
        if schedule.widen == 1 && !schedule.cooperates() {
            return Vec::from_iter(design(problem, schedule).map(|it| it.0));
        }
        let mut narrower = *schedule;
        narrower.widen /= 2;
        narrower.items[schedule.order[0]] /= 2;
        Vec::from_iter((schedule.widen > 2 && schedule.stage == 0).then_some(narrower))
    }

    fn explain(&self, _: &Problem<'_>, schedule: &Schedule) -> Vec<String> {
        let text = format!(
            "A thread's items are neighbours in runs of {}, so that they share loads and stores.",
            schedule.widen
        );
        Vec::from_iter((schedule.widen > 1).then_some(text))
    }
}
