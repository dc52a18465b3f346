//! The schedules that a search tries: combinations of round values, and all that refinement can reach.
//!
//! The second part matters because refinement fits groups to the range. Over 1000 x 37 items it may
//! settle on a group of 16 x 37, which is no combination of powers of two.

use std::collections::HashSet;

use wavelaunch_ir::Schedule;

use crate::choices::{Limit, Parameter, Problem};

/// Values for each parameter, and limits on their combinations.
#[derive(Clone)]
struct Combinations {
    values: Vec<(Parameter, Vec<usize>)>,
    limits: Vec<Limit>,
}

impl Combinations {
    /// Grows until it holds `schedule`.
    fn admit(&mut self, schedule: &Schedule) {
        for (parameter, values) in &mut self.values {
            let value = parameter.get(schedule);
            if let Err(index) = values.binary_search(&value) {
                values.insert(index, value);
            }
        }
        for limit in &mut self.limits {
            let product = limit.product(schedule);
            limit.range = product.min(*limit.range.start())..=product.max(*limit.range.end());
        }
    }

    fn contains(&self, schedule: &Schedule) -> bool {
        (self.values.iter()).all(|(parameter, values)| values.contains(&parameter.get(schedule)))
            && (self.limits.iter()).all(|limit| limit.range.contains(&limit.product(schedule)))
    }
}

/// The schedules of one launch, as named parameters. A search takes the combinations of
/// [`parameters`](Self::parameters) that meet the [`rules`](Self::rules) and that it
/// [`contains`](Self::contains). The rules alone leave more, but let an enumeration skip most.
pub struct ScheduleSpace {
    plain: Schedule,
    default: Schedule,
    round: Combinations,
    reachable: HashSet<Schedule>,
    /// The least that hold both.
    whole: Combinations,
}

impl ScheduleSpace {
    /// `default` is what the launch uses now. Refinement begins at `start`, and shapes each schedule
    /// to the range with `fit`.
    pub(crate) fn new(
        problem: &Problem<'_>,
        default: Schedule,
        start: Schedule,
        fit: impl Fn(&Schedule) -> Schedule,
    ) -> Self {
        let (mut seen, mut open) = (HashSet::from([start]), vec![start]);
        while let Some(schedule) = open.pop() {
            let near = problem.neighbours(&schedule).into_iter();
            open.extend(near.filter(|near| seen.insert(*near)));
        }
        let reachable: HashSet<Schedule> = seen.iter().map(fit).collect();

        let values = Parameter::all(problem.model.rank).map(|parameter| {
            let mut values = parameter.choice.values(problem, parameter.axis);
            values.sort_unstable();
            (parameter, values)
        });
        let mut round = Combinations {
            values: values.collect(),
            limits: problem.limits(),
        };
        round.admit(&default);
        let mut whole = round.clone();
        reachable.iter().for_each(|schedule| whole.admit(schedule));
        // Reports need no column for a choice that this kernel does not have.
        (whole.values).retain(|(each, values)| each.choice.is_per_axis() || values.len() > 1);
        Self {
            plain: problem.plain(),
            default,
            round,
            reachable,
            whole,
        }
    }

    /// Each parameter's name and values.
    pub fn parameters(&self) -> impl Iterator<Item = (String, &[usize])> {
        (self.whole.values.iter()).map(|(parameter, values)| (parameter.name(), &values[..]))
    }

    /// Each parameter's name, and its value in the schedule that the launch uses now.
    pub fn current(&self) -> impl Iterator<Item = (String, usize)> {
        (self.whole.values.iter()).map(|(each, _)| (each.name(), each.get(&self.default)))
    }

    /// Restrictions on the parameters, such as `32 <= group_size_0 * group_size_1 <= 1024`.
    pub fn rules(&self) -> impl Iterator<Item = String> {
        self.whole.limits.iter().map(|Limit { factors, range }| {
            let names: Vec<String> = factors.iter().map(Parameter::name).collect();
            let (least, most) = (range.start(), range.end());
            format!("{least} <= {} <= {most}", names.join(" * "))
        })
    }

    /// The schedule in which the parameters have these values, in order.
    pub fn schedule(&self, values: impl IntoIterator<Item = usize>) -> Schedule {
        let mut schedule = self.plain;
        for ((parameter, _), value) in self.whole.values.iter().zip(values) {
            parameter.set(&mut schedule, value);
        }
        schedule
    }

    /// Whether a search should try it.
    pub fn contains(&self, schedule: &Schedule) -> bool {
        self.round.contains(schedule) || self.reachable.contains(schedule)
    }
}
