//! How many items a thread runs along each axis, which is known as thread coarsening.

use wavelaunch_ir::analysis::{AccessPattern, Facts, Step};
use wavelaunch_ir::{MAX_RANK, Schedule};

use super::group::{Group, for_every_multiprocessor, leap};
use super::{Choice, Limit, Parameter, Problem, powers_of_two};
use crate::model::{LIGHT_WORK, Model};
use crate::{Error, Result, sides_text};

/// Bytes of each array that a thread must have in flight to keep memory busy.
const BYTES_IN_FLIGHT: usize = 16;
/// The most items that a thread runs along one axis, and in all unless they share loads.
const MOST_ITEMS: usize = 16;
/// The most in all where they do.
const MOST_SHARING: usize = 64;

pub(super) struct Items;

/// The axes in the order in which they take items: the fastest last, since along the others a thread
/// gets neighbouring items, whose loads overlap.
fn axes(problem: &Problem<'_>, schedule: &Schedule) -> impl Iterator<Item = usize> + use<> {
    let order = schedule.order;
    (1..problem.model.rank).chain([0]).map(move |at| order[at])
}

/// Whether an axis is long enough for `count` items a thread to pad it little.
pub(super) fn has_room(
    problem: &Problem<'_>,
    schedule: &Schedule,
    axis: usize,
    count: usize,
) -> bool {
    let extent = problem.class.least(axis);
    if axis == schedule.order[0] {
        extent >= count * 2 * problem.model.subgroup()
    } else {
        let is_exact = extent == problem.class.extents[axis];
        extent >= count * 8 || (is_exact && extent.is_multiple_of(count))
    }
}

/// The rule for items that loop. Only sharing loads pays there, as rows of a matrix product share a
/// column, and it pays enough to leave the device part empty.
fn share_loads(problem: &Problem<'_>, schedule: &mut Schedule) {
    let (model, before) = (problem.model, *schedule);
    let sharing = || axes(problem, &before).filter(|&axis| model.facts.shares_loads[axis]);
    for axis in sharing().take(2).chain(sharing().take(2)) {
        let threads = problem.class.items / schedule.items_per_thread();
        if threads / 2 >= model.capacity() / 5
            && has_room(problem, schedule, axis, 2 * schedule.items[axis])
        {
            schedule.items[axis] *= 2;
        }
    }
}

/// The rule for light items: enough of them to keep memory busy, while the device stays nearly full.
fn fill_memory(problem: &Problem<'_>, schedule: &mut Schedule) {
    let model = problem.model;
    let least = if is_stencil(&model.facts) { 4 } else { 1 };
    let mut count = 1 << (BYTES_IN_FLIGHT / model.element).clamp(least, 8).ilog2();
    while count > 1 {
        if problem.class.items / count >= model.capacity() * 3 / 4
            && model.facts.work.saturating_mul(count as u64) <= LIGHT_WORK
            && let Some(axis) =
                axes(problem, schedule).find(|&axis| has_room(problem, schedule, axis, count))
        {
            schedule.items[axis] = count;
            return;
        }
        count /= 2;
    }
}

/// Whether some array is read at several indices that move with the item, so that neighbouring items
/// probably read the same elements.
pub(super) fn is_stencil(facts: &Facts) -> bool {
    let loads = || {
        let regular = |access: &&AccessPattern| {
            access.steps.contains(&Step::Strided) && !access.steps.contains(&Step::Unknown)
        };
        (facts.accesses.iter().filter(|access| !access.is_store)).filter(regular)
    };
    loads().any(|first| loads().filter(|other| other.array == first.array).count() >= 4)
}

impl Choice for Items {
    fn name(&self) -> &'static str {
        "items_per_thread"
    }

    fn is_per_axis(&self) -> bool {
        true
    }

    fn get(&self, schedule: &Schedule, axis: usize) -> usize {
        schedule.items[axis]
    }

    fn set(&self, schedule: &mut Schedule, axis: usize, value: usize) {
        schedule.items[axis] = value;
    }

    fn check(&self, model: &Model, schedule: &Schedule) -> Result<()> {
        let most = match model.facts.can_coarsen {
            true => MOST_SHARING,
            false => 1,
        };
        match (1..=most).contains(&schedule.items_per_thread()) {
            true => Ok(()),
            false => Err(Error::Launch(format!(
                "{} items a thread is outside the 1 to {most} that this launch can have",
                sides_text(&schedule.items[..model.rank])
            ))),
        }
    }

    fn pick(&self, problem: &Problem<'_>, schedule: &mut Schedule) {
        match &problem.model.facts {
            facts if !facts.can_coarsen => {}
            facts if facts.has_long_loop => share_loads(problem, schedule),
            _ => fill_memory(problem, schedule),
        }
        *schedule = for_every_multiprocessor(problem, schedule);
    }

    fn neighbours(&self, problem: &Problem<'_>, schedule: &Schedule) -> Vec<Schedule> {
        let (model, mut near) = (problem.model, Vec::new());
        if !model.facts.can_coarsen {
            return near;
        }
        let most = match model.facts.shares_loads.contains(&true) {
            true => MOST_SHARING,
            false => MOST_ITEMS,
        };
        let single = Schedule {
            items: [1; MAX_RANK],
            ..*schedule
        };
        for &axis in &schedule.order[..model.rank] {
            let now = schedule.items[axis];
            // All of the thread's items along this axis instead; or, from one, a longer step.
            let moved = Some(schedule.items_per_thread()).filter(|&all| all > 1);
            let offers = [(schedule, now * 2), (schedule, now.div_ceil(2))];
            for (&from, count) in offers.into_iter().chain([(&single, moved.unwrap_or(4))]) {
                let mut offer = from;
                offer.items[axis] = count;
                let allowed = count <= MOST_ITEMS
                    && offer.items_per_thread() <= most
                    && problem.class.items / offer.items_per_thread() >= model.capacity() / 8
                    && has_room(problem, schedule, axis, count);
                near.extend((count < now || allowed).then_some(offer));
            }
        }
        near.push(single);
        if let Some(mut far) = leap(model, &single)
            && problem.class.items / 8 >= model.capacity() / 2
            && has_room(problem, schedule, schedule.order[0], 8)
        {
            far.items[schedule.order[0]] = 8;
            near.push(far);
        }
        near
    }

    fn values(&self, problem: &Problem<'_>, axis: usize) -> Vec<usize> {
        match problem.model.facts.can_coarsen {
            true => powers_of_two(MOST_ITEMS, problem.extents[axis]),
            false => vec![1],
        }
    }

    /// Besides the total, a group must not cover twice its axis.
    fn limits(&self, problem: &Problem<'_>) -> Vec<Limit> {
        let rank = problem.model.rank;
        let covered = |axis: usize| Limit {
            factors: [&Group as &dyn Choice, &Items]
                .map(|choice| Parameter { choice, axis })
                .into(),
            range: 1..=problem.extents[axis].min(1 << 30).next_power_of_two(),
        };
        let total = Limit::on_all_axes(&Items, rank, 1..=MOST_ITEMS);
        (0..rank).map(covered).chain([total]).collect()
    }

    fn explain(&self, problem: &Problem<'_>, schedule: &Schedule) -> Vec<String> {
        let facts = &problem.model.facts;
        vec![match (schedule.items_per_thread(), facts.has_long_loop) {
            (1, _) if schedule.cooperates() => return Vec::new(),
            (1, _) if !facts.can_coarsen => "Each thread runs one item.".into(),
            (1, true) => "Each thread runs one item, as an item has a long loop.".into(),
            (1, false) if problem.class.items < 2 * problem.model.capacity() => {
                "Each thread runs one item, as there are none to spare.".into()
            }
            (1, false) => "Each thread runs one item, which is enough to keep it busy.".into(),
            (all, true) => format!("Each thread runs {all} items, which share their loops' work."),
            (all, false) => format!(
                "An item does little, so each thread runs {all}: that keeps more loads in flight, \
                 and starts fewer threads."
            ),
        }]
    }
}
