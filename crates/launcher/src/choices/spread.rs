//! How many threads work on each item's loops.
//!
//! More than one pays where each item walks along its own row, since neighbouring threads then read
//! neighbouring elements, and where the items are too few to keep the device busy.

use wavelaunch_ir::Schedule;
use wavelaunch_ir::outline::Sharing;

use super::tile::{blank, both_ways, small};
use super::{Choice, Problem};
use crate::model::{THREADS, power_within};

/// A group's owners fit in one subgroup, so that their part takes few instructions.
const MOST_OWNERS: usize = 32;
/// The rounds that a thread has in flight.
const IN_FLIGHT: usize = 16;
/// An item has at least this many threads, so that they take a whole sector of a row at a time.
const FEWEST_LANES: usize = 8;
/// Where several loops go over one row, it gets a thread for each of this many bytes. So few rows are
/// then in work at once that the later loops find them in the cache.
const CACHED_BYTES: usize = 128;
/// The operations of a round that mostly waits for memory.
const LIGHT_ROUND: u64 = 16;

pub(super) struct Spread;

/// How each heavy loop would be shared, unless one of them cannot be.
fn sharings(problem: &Problem<'_>) -> Option<Vec<Sharing>> {
    let may_spread = problem.may_transform() && !problem.model.is_emulated;
    let loops = may_spread.then(|| problem.heavy_loops())?;
    let each = loops.iter().map(|it| it.spread.ok());
    each.collect::<Option<Vec<_>>>()
        .filter(|all| !all.is_empty())
}

/// The schedule with helpers, and whether the model expects it to be the faster.
fn design(problem: &Problem<'_>, basic: &Schedule) -> Option<(Schedule, bool)> {
    let (sharings, main) = (sharings(problem)?, *problem.heavy_loops().first()?);
    let (model, items) = (problem.model, problem.class.items);
    let rounds = problem.rounds(main.location).checked_next_power_of_two()?;
    let rows: Vec<_> = sharings
        .iter()
        .filter(|it| it.is_strided[basic.order[0]])
        .collect();
    let lanes = match rows[..] {
        [row, _, ..] => (rounds.saturating_mul(row.element as usize) / CACHED_BYTES).clamp(16, 128),
        _ => FEWEST_LANES,
    };
    // Down a column, a group's items must take a whole sector between them.
    let fewest = if rows.is_empty() && main.has_access {
        FEWEST_LANES
    } else {
        1
    };
    let spare = items / (3 * model.limits.multiprocessors as usize);
    let owners = spare
        .max(fewest)
        .min(MOST_OWNERS)
        .min(THREADS / power_within(lanes));

    let mut schedule = blank(basic);
    problem.fill_group(&mut schedule, owners);
    let threads = power_within(THREADS.min(model.max_threads()));
    let lanes = (threads / schedule.threads()).min(rounds / 4);
    schedule.spread = small(lanes);
    schedule.stage = small(rounds.min(IN_FLIGHT * lanes));
    while schedule.stage > schedule.spread && !fits(problem, &sharings, &schedule) {
        schedule.stage /= 2;
    }
    // A round that does little but load needs many more threads to hide its wait.
    let waits = main.has_access && main.work <= LIGHT_ROUND;
    let few = model.capacity() / if waits { 4 } else { 16 };
    let is_better = rounds >= 32 && (!rows.is_empty() || items <= few);
    let is_possible = lanes > 1 && fits(problem, &sharings, &schedule);
    (is_possible && (is_better || items <= model.capacity() || !rows.is_empty()))
        .then_some((schedule, is_better))
}

fn fits(problem: &Problem<'_>, sharings: &[Sharing], schedule: &Schedule) -> bool {
    let area = schedule.threads() as u64 / u64::from(schedule.spread) * u64::from(schedule.stage);
    (sharings.iter()).all(|it| problem.has_room_for(u64::from(it.bytes) * area))
}

impl Choice for Spread {
    fn name(&self) -> &'static str {
        "threads_per_item"
    }

    fn get(&self, schedule: &Schedule, _: usize) -> usize {
        schedule.spread as usize
    }

    fn set(&self, schedule: &mut Schedule, _: usize, value: usize) {
        schedule.spread = small(value);
    }

    fn pick(&self, problem: &Problem<'_>, schedule: &mut Schedule) {
        if schedule.stage == 0
            && let Some((spread, true)) = design(problem, schedule)
        {
            *schedule = spread;
        }
    }

    fn neighbours(&self, problem: &Problem<'_>, schedule: &Schedule) -> Vec<Schedule> {
        let Some(sharings) = sharings(problem).filter(|_| schedule.spread > 1) else {
            return Vec::from_iter(design(problem, schedule).map(|it| it.0));
        };
        let first = schedule.order[0];
        let scale = |count: &mut u32, way: fn(usize) -> usize| *count = small(way(*count as usize));
        let moves = [
            both_ways(schedule, |it, way| scale(&mut it.stage, way)),
            both_ways(schedule, |it, way| it.group[first] = way(it.group[first])),
            both_ways(schedule, |it, way| scale(&mut it.spread, way)),
            // Other lanes in a group of the same size, with as many rounds each.
            both_ways(schedule, |it, way| {
                it.group[first] = it.group[first] * 2 / way(2);
                scale(&mut it.spread, way);
                scale(&mut it.stage, way);
            }),
        ];
        let rounds = problem
            .heavy_loops()
            .into_iter()
            .map(|it| problem.rounds(it.location));
        let most = rounds.max().unwrap_or(0).saturating_mul(2);
        let is_usable = |it: &Schedule| {
            it.spread >= 4
                && (4..=2 * IN_FLIGHT).contains(&((it.stage / it.spread) as usize))
                && (it.stage as usize) < most
                && problem.is_sensible(it)
                && fits(problem, &sharings, it)
        };
        moves.into_iter().flatten().filter(is_usable).collect()
    }

    fn explain(&self, problem: &Problem<'_>, schedule: &Schedule) -> Vec<String> {
        let (mut reasons, lanes) = (Vec::new(), schedule.spread);
        let mut loops = if problem.may_transform() {
            problem.heavy_loops()
        } else {
            Vec::new()
        };
        loops.sort_by_key(|it| it.location.line);
        for each in loops {
            let at = each.location;
            let is_staged = schedule.stage > 0
                && (!problem.staged(&each.boxes, schedule).is_empty()
                    || (lanes == 1 && !each.is_even && each.pooled.is_ok()));
            reasons.extend(match each.spread {
                Ok(sharing) if lanes > 1 => Some(match sharing.bytes {
                    0 => format!(
                        "{lanes} threads share out each item's rounds of the loop at {at}, whose \
                         order cannot change the result."
                    ),
                    _ => format!(
                        "{lanes} threads prepare each item's rounds of the loop at {at}, {} at a \
                         time, and one of them combines those in order.",
                        schedule.stage
                    ),
                }),
                Err(obstacle) if !is_staged => Some(format!(
                    "No other thread can help an item with the loop at {at}, because {obstacle}."
                )),
                _ => None,
            });
        }
        reasons.dedup();
        reasons
    }
}
