//! Whether a group passes arrays through shared memory, and how much of them at a time.
//!
//! | Design | Suits | Gains by |
//! | --- | --- | --- |
//! | `product` | A loop in which rows of items share one array, and columns another | A tile of items a thread, so that a word from shared memory serves several |
//! | `sweep` | A loop in which neighbouring items read the same elements, as over all bodies | Loading them once for the group |
//! | `pool` | Loops of different lengths over stretches that lie end to end, as sparse rows do | All threads fetching each stretch |
//! | `filter` | No long loop, and many overlapping loads | A run of items a thread, which share them |
//! | `relay` | No long loop, and gaps between neighbouring items, as in structs and transposes | Moving whole lines of memory |

use wavelaunch_ir::outline::{LoopOutline, StagedBox};
use wavelaunch_ir::{Schedule, WIDEST_ACCESS};

use super::group::Tile;
use super::tile::{blank, both_ways, small};
use super::{Choice, Problem};
use crate::model::{SECTOR, THREADS, power_within};

/// The bytes that a thread's items may carry through a loop: half of its registers.
const MOST_STATE: usize = 256;
/// The operations that they may come to in one round, and in a kernel with no long loop.
const MOST_ROUND_WORK: usize = 512;
const MOST_FILTER_WORK: u64 = 24_000;
/// A box whose words are used this often makes shared memory worth two barriers.
const AMPLE_REUSE: f64 = 8.0;

pub(super) struct Stage;

/// The first design that suits the kernel.
fn design(problem: &Problem<'_>, basic: &Schedule) -> Option<Schedule> {
    (problem.may_transform() && !problem.model.is_emulated).then_some(())?;
    let blank = blank(basic);
    let found = match problem.heavy_loops().first() {
        // Too few to fill the device are better spread.
        Some(_) if problem.class.items <= problem.model.capacity() / 64 => None,
        Some(main) => product(problem, main, blank)
            .or_else(|| sweep(problem, main, blank))
            .or_else(|| pool(problem, main, blank)),
        None if !problem.outline().loops.is_empty() => None,
        None => filter(problem, blank).or_else(|| relay(problem, blank)),
    };
    // Where memory is short, fewer rounds or threads may fit.
    let smaller = |it: &Schedule| {
        let (mut it, axis) = (*it, (0..problem.model.rank).max_by_key(|&at| it.group[at])?);
        match it.stage {
            5.. => it.stage /= 2,
            _ if it.threads() > problem.model.subgroup().max(8) => it.group[axis] /= 2,
            _ => return None,
        }
        Some(it)
    };
    std::iter::successors(found, smaller).find(|it| fits(problem, it))
}

/// The boxes that a schedule stages, for each heavy loop or else for the kernel.
fn boxes(problem: &Problem<'_>, schedule: &Schedule) -> Vec<Vec<StagedBox>> {
    let outline = problem.outline();
    let loops = outline.loops.iter().map(|it| &it.boxes);
    let all = loops.chain(outline.loops.is_empty().then_some(&outline.boxes));
    all.map(|it| problem.staged(it, schedule)).collect()
}

fn fits(problem: &Problem<'_>, schedule: &Schedule) -> bool {
    let loops = problem.heavy_loops();
    let pooled = loops
        .iter()
        .filter(|it| !it.is_even)
        .filter_map(|it| it.pooled.ok());
    let rounds = u64::from(schedule.stage) * schedule.threads() as u64;
    let staged = boxes(problem, schedule).into_iter();
    let mut bytes = (staged.map(|each| each.iter().map(|it| it.bytes).sum()))
        .chain(pooled.map(|it| u64::from(it.bytes) * rounds));
    let state = loops.iter().map(|it| it.state as usize).max().unwrap_or(0);
    bytes.all(|bytes| problem.has_room_for(bytes))
        && (schedule.items_per_thread() == 1 || state * schedule.items_per_thread() <= MOST_STATE)
}

/// The items a thread that a loop leaves room for.
fn most_items(main: &LoopOutline) -> usize {
    let by_work = MOST_ROUND_WORK / main.work.max(1) as usize;
    power_within((MOST_STATE / main.state.max(4) as usize).min(by_work))
}

/// Makes neighbours of as many of a thread's items as one wide load from shared memory serves.
fn widen(problem: &Problem<'_>, schedule: &mut Schedule) {
    let wide = power_within(WIDEST_ACCESS / problem.model.element.clamp(4, 8));
    schedule.widen = small(schedule.items[schedule.order[0]].min(wide));
}

fn product(problem: &Problem<'_>, main: &LoopOutline, mut schedule: Schedule) -> Option<Schedule> {
    let (order, rank) = (schedule.order, problem.model.rank);
    schedule.stage = 16;
    let mut square = schedule;
    square.group[..rank].fill(16);
    let boxes = problem.staged(&main.boxes, &square);
    // An array that no two items share sets the pace, and a large tile would leave too few threads
    // to fetch it.
    (boxes.len() == main.boxes.count()).then_some(())?;
    let own = || boxes.iter().filter(|it| !it.is_shared[order[0]]);
    let shares = |axis: &usize| own().count() > 0 && own().all(|it| it.is_shared[*axis]);
    let mut axes = vec![order[0]];
    axes.extend(order[1..rank].iter().copied().filter(shares));
    axes[1..]
        .iter()
        .find(|&&axis| problem.class.extents[axis] >= 4 && main.is_boxed)?;
    problem.grow_group(&mut schedule, &axes, THREADS);
    problem.fill_group(&mut schedule, THREADS);
    // The slower axes first, along which a thread's items cost no bank conflicts.
    axes.reverse();
    problem.grow_items(&mut schedule, &axes, most_items(main), 1.5);
    widen(problem, &mut schedule);
    schedule.stage = if schedule.items_per_thread() > 4 {
        16
    } else {
        32
    };
    Some(schedule)
}

fn sweep(problem: &Problem<'_>, main: &LoopOutline, mut schedule: Schedule) -> Option<Schedule> {
    /// The bytes of a tile that make its barriers cheap beside its rounds.
    const TILE: u64 = 4096;
    let first = schedule.order[0];
    let threads = problem.model.threads(THREADS, problem.class.items, 64);
    problem.fill_group(&mut schedule, threads);
    schedule.stage = 128;
    let boxes = problem.staged(&main.boxes, &schedule);
    let reused = boxes.iter().filter(|it| it.reuse >= AMPLE_REUSE).count();
    let is_reused = reused > 0 && reused == main.boxes.count();
    let rounds = problem.rounds(main.location);
    (is_reused && (main.is_boxed || main.is_even) && rounds >= 32).then_some(())?;
    // Where the window slides with the item, a run of items shares most of it.
    let slides = boxes.iter().any(|it| !it.is_shared[first]);
    let most = match (main.is_boxed, slides) {
        (false, _) => 1,
        (true, false) => 2,
        (true, true) => 8,
    };
    problem.grow_items(
        &mut schedule,
        &[first],
        most.min(most_items(main).max(2)),
        2.0,
    );
    if slides {
        schedule.widen = small(schedule.items[first]);
    }
    let each: u64 = boxes.iter().map(|it| it.touches * u64::from(it.word)).sum();
    let stage = power_within((TILE / each) as usize).clamp(16, 128);
    schedule.stage = small(stage.min(power_within(rounds)));
    Some(schedule)
}

fn pool(problem: &Problem<'_>, main: &LoopOutline, mut schedule: Schedule) -> Option<Schedule> {
    const THREADS: usize = 128;
    /// With longer rows, a tile would have the rounds of so few items that they are better spread.
    const LONGEST: usize = 512;
    let is_ragged = !main.is_even && problem.rounds(main.location) <= LONGEST;
    let sharing = main.pooled.ok().filter(|_| is_ragged)?;
    problem.fill_group(&mut schedule, THREADS);
    let stage = power_within(128 / sharing.bytes.max(1) as usize);
    schedule.stage = small(stage.min(power_within(problem.rounds(main.location))));
    let is_strided = sharing.is_strided[schedule.order[0]];
    (is_strided && problem.groups_each(&schedule) >= 4.0).then_some(schedule)
}

fn filter(problem: &Problem<'_>, mut schedule: Schedule) -> Option<Schedule> {
    /// With fewer loads an item, the cache keeps up.
    const MANY_LOADS: u64 = 25;
    let ([first, second, ..], outline) = (schedule.order, problem.outline());
    schedule.stage = 1;
    // Four runs of 32 bytes in each of two rows cover the banks of shared memory once.
    schedule.group[first] = 4;
    problem.grow_group(&mut schedule, &[second], 128);
    problem.fill_group(&mut schedule, 128);
    let run = 2 * WIDEST_ACCESS / problem.model.element.clamp(4, 8);
    let affordable = (MOST_FILTER_WORK / outline.work.max(1)) as usize;
    problem.grow_items(&mut schedule, &[first], run.min(affordable), 2.0);
    schedule.widen = small(schedule.items[first]);
    let boxes = problem.staged(&outline.boxes, &schedule);
    let mut overlapping = boxes.iter().filter(|it| !it.is_shared[first]);
    overlapping
        .any(|it| it.touches >= MANY_LOADS && it.reuse >= AMPLE_REUSE)
        .then_some(schedule)
}

fn relay(problem: &Problem<'_>, mut schedule: Schedule) -> Option<Schedule> {
    let [first, second, ..] = schedule.order;
    schedule.stage = 1;
    let is_transposed = Tile::of(problem, &schedule) == Some(Tile::Transposed);
    if is_transposed {
        problem.grow_group(&mut schedule, &[first], 32);
        problem.grow_group(&mut schedule, &[second], THREADS);
        problem.grow_items(&mut schedule, &[second], 4, 2.0);
    }
    problem.fill_group(&mut schedule, 128);
    let items = (schedule.threads() * schedule.items_per_thread()) as u64;
    let gains = |it: &StagedBox| {
        // Caches soften a load with short gaps, and an element of one wide access has none.
        let each = (it.touches * u64::from(it.word)).min(it.bytes / items) as usize;
        let is_one_access = problem.is_aligned(it.array) && [8, WIDEST_ACCESS].contains(&each);
        it.is_strided && (is_transposed || (!is_one_access && (it.is_written || each >= SECTOR)))
    };
    let boxes = problem.staged(&problem.outline().boxes, &schedule);
    boxes.iter().any(gains).then_some(schedule)
}

impl Choice for Stage {
    fn name(&self) -> &'static str {
        "staged_rounds"
    }

    fn get(&self, schedule: &Schedule, _: usize) -> usize {
        schedule.stage as usize
    }

    fn set(&self, schedule: &mut Schedule, _: usize, value: usize) {
        schedule.stage = small(value);
    }

    fn pick(&self, problem: &Problem<'_>, schedule: &mut Schedule) {
        *schedule = design(problem, schedule).unwrap_or(*schedule);
    }

    fn neighbours(&self, problem: &Problem<'_>, schedule: &Schedule) -> Vec<Schedule> {
        if schedule.stage == 0 || schedule.spread > 1 {
            return Vec::new();
        }
        let (loops, first) = (problem.heavy_loops(), schedule.order[0]);
        let is_pooled = boxes(problem, schedule).iter().all(Vec::is_empty);
        let mut near = Vec::new();
        let moving = |&&axis: &&usize| schedule.group[axis] > 1;
        for &axis in schedule.order[..problem.model.rank].iter().filter(moving) {
            near.extend(both_ways(schedule, |it, way| {
                it.group[axis] = way(it.group[axis])
            }));
            if is_pooled {
                continue;
            }
            near.extend(both_ways(schedule, |it, way| {
                let is_one_run = it.widen > 1 && it.widen as usize == it.items[first];
                it.items[axis] = way(it.items[axis]);
                it.widen = match is_one_run && loops.is_empty() {
                    true => small(it.items[first]),
                    false => it.widen.min(small(it.items[first])),
                };
            }));
        }
        if !loops.is_empty() {
            let stages = both_ways(schedule, |it, way| it.stage = small(way(it.stage as usize)));
            near.extend(stages.into_iter().filter(|it| it.stage >= 4));
        }
        near.retain(|it| {
            problem.is_sensible(it) && it.items.iter().all(|n| *n <= 16) && fits(problem, it)
        });
        near
    }

    fn explain(&self, problem: &Problem<'_>, schedule: &Schedule) -> Vec<String> {
        if schedule.stage == 0 || schedule.spread > 1 {
            return Vec::new();
        }
        let why = |boxes: &[StagedBox]| {
            let names = problem.names(boxes.iter().map(|it| it.array));
            match boxes.iter().map(|it| it.reuse).fold(0.0, f64::max) {
                reuse if reuse > 2.0 => format!(
                    "{names} in shared memory, where its items use an element up to {reuse:.0} times"
                ),
                _ => format!(
                    "{names} in shared memory, so that neighbouring threads touch neighbouring elements"
                ),
            }
        };
        let mut reasons = Vec::new();
        let mut loops = problem.outline().loops.iter();
        for boxes in boxes(problem, schedule) {
            reasons.extend(match (loops.next(), &boxes[..]) {
                (None, []) => None,
                (None, _) => Some(format!("A group stages {}.", why(&boxes))),
                (Some(it), []) => (!it.is_even && it.pooled.is_ok()).then(|| {
                    format!(
                        "In the loop at {}, all of a group's threads fetch its items' rounds, {} at a \
                         time, and each item runs its own in order.",
                        it.location,
                        schedule.stage as usize * schedule.threads()
                    )
                }),
                (Some(it), _) => Some(format!(
                    "For each {} rounds of the loop at {}, a group stages {}.",
                    schedule.stage,
                    it.location,
                    why(&boxes)
                )),
            });
        }
        reasons
    }
}
