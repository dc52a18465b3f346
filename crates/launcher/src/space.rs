//! The schedules that a search tries. They are listed, since few combinations of all the parameters'
//! values make sense.
//!
//! - All that refinement can reach. It fits groups to the range, so over 1000 x 37 items it may settle
//!   on a group of 16 x 37, which is no combination of powers of two.
//! - With no transform, every combination of round values.
//! - The model's schedule, with each round value of one parameter at a time.

use std::collections::{BTreeSet, HashSet};

use wavelaunch_ir::Schedule;

use crate::choices::{Limit, Parameter, Problem, check, is_transformed};

/// Bounds the walk over neighbours. It meets the nearest first, and a climb takes only a few steps.
const MOST_REACHED: usize = 1 << 17;

/// Values for each parameter, and limits on their combinations.
struct Combinations {
    values: Vec<(Parameter, Vec<usize>)>,
    limits: Vec<Limit>,
}

impl Combinations {
    /// Grows until it holds `schedule`.
    fn admit(&mut self, schedule: &Schedule) {
        for (parameter, values) in &mut self.values {
            let value = parameter.get(schedule);
            if !values.contains(&value) {
                values.push(value);
            }
        }
        for limit in &mut self.limits {
            let product = limit.product(schedule);
            limit.range = product.min(*limit.range.start())..=product.max(*limit.range.end());
        }
    }

    /// Visits those with no transform, given the values of the parameters before `next`. The rest
    /// are still plain in `schedule`, so a product can only grow.
    fn each_plain(&self, schedule: Schedule, next: usize, visit: &mut impl FnMut(Schedule)) {
        let mut products = (self.limits.iter()).map(|it| (it.product(&schedule), &it.range));
        let Some((parameter, values)) = self.values.get(next) else {
            // Transforms have limits of their own, which a plain schedule need not meet.
            let is_layout = |it: &&Limit| it.factors.iter().all(|it| it.choice.is_per_axis());
            let mut limits = self.limits.iter().filter(is_layout);
            if limits.all(|limit| limit.range.contains(&limit.product(&schedule))) {
                visit(schedule);
            }
            return;
        };
        if products.any(|(product, range)| product > *range.end()) {
            return;
        }
        for &value in values {
            let mut schedule = schedule;
            parameter.set(&mut schedule, value);
            if !is_transformed(&schedule) {
                self.each_plain(schedule, next + 1, visit);
            }
        }
    }
}

/// The schedules of one launch, as [`rows`](Self::rows) of values for named
/// [`parameters`](Self::parameters).
pub struct ScheduleSpace {
    plain: Schedule,
    default: Schedule,
    schedules: HashSet<Schedule>,
    values: Vec<(Parameter, Vec<usize>)>,
}

impl ScheduleSpace {
    /// `default` is what the launch uses now. Refinement begins at one of `starts`, and shapes each
    /// schedule to the range with `fit`.
    pub(crate) fn new(
        problem: &Problem<'_>,
        default: Schedule,
        starts: Vec<Schedule>,
        fit: impl Fn(&Schedule) -> Schedule,
    ) -> Self {
        let (plain, parameters) = (problem.plain(), || Parameter::all(problem.model.rank));
        let values = parameters().map(|each| (each, each.choice.values(problem, each.axis)));
        let mut round = Combinations {
            values: values.collect(),
            limits: problem.limits(),
        };
        let mut schedules = HashSet::from([default]);
        for start in starts.iter().filter(|start| is_transformed(start)) {
            let changed = round.values.iter().flat_map(|(parameter, values)| {
                values.iter().map(|&value| {
                    let mut schedule = *start;
                    parameter.set(&mut schedule, value);
                    schedule
                })
            });
            schedules.extend(changed.filter(|schedule| {
                let mut limits = round.limits.iter();
                limits.all(|limit| limit.range.contains(&limit.product(schedule)))
                    && schedule.threads() <= problem.model.max_threads()
                    && check(problem.model, schedule).is_ok()
            }));
        }
        round.admit(&match is_transformed(&default) {
            true => fit(&problem.fallback(&default)),
            false => default,
        });
        round.each_plain(plain, 0, &mut |schedule| _ = schedules.insert(schedule));
        schedules.extend(reachable(problem, starts).iter().map(fit));

        let values = parameters().map(|parameter| {
            let values: BTreeSet<_> = schedules.iter().map(|it| parameter.get(it)).collect();
            (parameter, Vec::from_iter(values))
        });
        // Reports need no column for a choice that this kernel does not have.
        let values =
            values.filter(|(each, all)| each.choice.is_per_axis() || *all != [each.get(&plain)]);
        Self {
            plain,
            default,
            values: values.collect(),
            schedules,
        }
    }

    /// Each parameter's name and values.
    pub fn parameters(&self) -> impl Iterator<Item = (String, &[usize])> {
        (self.values.iter()).map(|(parameter, values)| (parameter.name(), &values[..]))
    }

    /// Each parameter's name, and its value in the schedule that the launch uses now.
    pub fn current(&self) -> impl Iterator<Item = (String, usize)> {
        (self.values.iter()).map(|(each, _)| (each.name(), each.get(&self.default)))
    }

    /// The parameters' values in each schedule that a search should try. Rows come in no order, and
    /// may repeat.
    pub fn rows(&self) -> impl Iterator<Item = impl Iterator<Item = usize>> {
        (self.schedules.iter()).map(|one| self.values.iter().map(move |(each, _)| each.get(one)))
    }

    /// The schedule in which the parameters have these values, in order.
    pub fn schedule(&self, values: impl IntoIterator<Item = usize>) -> Schedule {
        let mut schedule = self.plain;
        for ((parameter, _), value) in self.values.iter().zip(values) {
            parameter.set(&mut schedule, value);
        }
        schedule
    }
}

/// The schedules that a chain of neighbours leads to, breadth first.
fn reachable(problem: &Problem<'_>, mut found: Vec<Schedule>) -> Vec<Schedule> {
    let mut seen: HashSet<Schedule> = found.iter().copied().collect();
    let mut next = 0;
    while next < found.len() && found.len() < MOST_REACHED {
        let near = problem.neighbours(&found[next]).into_iter();
        found.extend(near.filter(|near| seen.insert(*near)));
        next += 1;
    }
    found
}
