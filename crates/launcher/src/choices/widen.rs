//! How many of a thread's items are neighbours, so that one access of up to 16 bytes serves them all.

use wavelaunch_ir::analysis::Step;
use wavelaunch_ir::{MAX_RANK, ParamSource, Schedule, WIDEST_ACCESS};

use super::group::for_every_multiprocessor;
use super::items::{has_room, is_stencil};
use super::tile::small;
use super::{Choice, Problem};

/// The bytes of one array that a thread's run may have. Beyond that, its accesses leave gaps.
const LONGEST_RUN: usize = 64;
/// The operations that a thread's items may come to.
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

fn design(problem: &Problem<'_>, basic: &Schedule) -> Option<Schedule> {
    let (model, first) = (problem.model, basic.order[0]);
    (problem.may_transform() && basic.stage == 0).then_some(())?;
    let outline = Some(problem.outline()).filter(|it| it.loops.is_empty())?;
    let width = width(problem, first).filter(|&width| has_room(problem, basic, first, width))?;
    let can_have = |items: usize| {
        problem.class.items / items >= model.capacity() * 3 / 4
            && outline.work.saturating_mul(items as u64) <= MOST_WORK
    };
    let mut schedule = Schedule {
        items: [1; MAX_RANK],
        specialise: true,
        widen: small(width),
        ..*basic
    };
    schedule.items[first] = width;
    // Two rows of a stencil share most of their loads, and so do the rows of a group.
    let slowest = basic.order[model.rank - 1];
    if is_stencil(&model.facts) && slowest != first && has_room(problem, basic, slowest, 2) {
        schedule.items[slowest] = if can_have(2 * width) { 2 } else { 1 };
        let row = model.subgroup().min(basic.threads());
        (schedule.group[first], schedule.group[basic.order[1]]) = (row, basic.threads() / row);
    }
    can_have(width).then(|| for_every_multiprocessor(problem, &schedule))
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
        *schedule = design(problem, schedule).unwrap_or(*schedule);
    }

    fn neighbours(&self, _: &Problem<'_>, schedule: &Schedule) -> Vec<Schedule> {
        let mut narrower = *schedule;
        narrower.widen /= 2;
        narrower.items[schedule.order[0]] /= 2;
        Vec::from_iter((schedule.widen > 2 && schedule.stage == 0).then_some(narrower))
    }

    fn explain(&self, _: &Problem<'_>, schedule: &Schedule) -> Vec<String> {
        let text = format!(
            "A thread's items are neighbours in runs of {}, so that they share wide accesses.",
            schedule.widen
        );
        Vec::from_iter((schedule.widen > 1).then_some(text))
    }
}
