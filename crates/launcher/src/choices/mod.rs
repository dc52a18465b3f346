//! The choices in a [`Schedule`], and the one list of them.
//!
//! To add one, give `Schedule` a field, implement [`Choice`] for it in a file here, and name it in
//! `choices!` below, which does not compile until you do. The model, refinement, the search, the
//! cache, saved winners and `plan` all go through that list.

mod combine;
mod group;
mod items;
mod order;
mod specialise;
mod spread;
mod stage;
mod tile;
mod widen;

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use wavelaunch_ir::outline::Outline;
use wavelaunch_ir::{Location, ParamSource, Schedule};

use crate::class::SizeClass;
use crate::model::{Model, THREADS};
use crate::workload::{Gauge, Workload};
use crate::{Axes, Error, Request, Result};
pub(crate) use group::with_threads;

macro_rules! choices {
    ($($field:ident: $choice:expr),* $(,)?) => {
        /// The model picks them in this order, so a rule may read the choices before its own.
        const CHOICES: &[&dyn Choice] = &[$(&$choice),*];
        const _: fn(Schedule) -> Schedule = |all| Schedule { $($field: all.$field),* };
    };
}

choices! {
    order: order::Order,
    group: group::Group,
    items: items::Items,
    specialise: specialise::Specialise,
    stage: stage::Stage,
    spread: spread::Spread,
    widen: widen::Widen,
    combine: combine::Combine,
    bins: combine::Bins,
}

/// The first few choices make a schedule in which each thread works alone, on single elements. A later
/// one may reshape the group and the items, and then says what their neighbours are.
const BASIC: usize = 4;

/// One field of a [`Schedule`], with all the rules for it.
///
/// The model and refinement work on schedules for a whole size class, whose group is that of a
/// range without end. [`Model::fit`] then shapes it to the range at hand.
pub(crate) trait Choice: Sync {
    /// What searches and saved files call it. It is part of their formats.
    fn name(&self) -> &'static str;

    /// Whether it has a value for each axis, as `NAME_0`, `NAME_1` and so on. If not, `axis` is 0
    /// in the methods below.
    fn is_per_axis(&self) -> bool {
        false
    }

    fn get(&self, schedule: &Schedule, axis: usize) -> usize;

    /// Takes any value. One that makes no sense is left for [`check`](Self::check).
    fn set(&self, schedule: &mut Schedule, axis: usize, value: usize);

    /// An error if the kernel cannot run this way, for schedules from files and tests. The planner
    /// checks the group's size, as it does a user's.
    fn check(&self, _: &Model, _: &Schedule) -> Result<()> {
        Ok(())
    }

    /// The model's rule.
    fn pick(&self, problem: &Problem<'_>, schedule: &mut Schedule);

    /// What refinement times against `schedule`, the most promising first.
    fn neighbours(&self, problem: &Problem<'_>, schedule: &Schedule) -> Vec<Schedule>;

    /// The values that a search tries, besides all that refinement can reach.
    fn values(&self, problem: &Problem<'_>, axis: usize) -> Vec<usize> {
        vec![self.get(&problem.plain(), axis)]
    }

    /// Which combinations of those it tries.
    fn limits(&self, _: &Problem<'_>) -> Vec<Limit> {
        Vec::new()
    }

    /// Its reasons in a plan.
    fn explain(&self, problem: &Problem<'_>, schedule: &Schedule) -> Vec<String>;
}

/// One number in a schedule: a choice along one axis.
#[derive(Clone, Copy)]
pub(crate) struct Parameter {
    pub choice: &'static dyn Choice,
    pub axis: usize,
}

impl Parameter {
    /// Those of a kernel of this rank, axis by axis.
    pub fn all(rank: usize) -> impl Iterator<Item = Self> {
        let along = |axis| CHOICES.iter().map(move |&choice| Self { choice, axis });
        let parameters = (0..rank).flat_map(along);
        parameters.filter(|parameter| parameter.axis == 0 || parameter.choice.is_per_axis())
    }

    pub fn name(&self) -> String {
        match self.choice.is_per_axis() {
            true => format!("{}_{}", self.choice.name(), self.axis),
            false => self.choice.name().to_owned(),
        }
    }

    pub fn get(&self, schedule: &Schedule) -> usize {
        self.choice.get(schedule, self.axis)
    }

    pub fn set(&self, schedule: &mut Schedule, value: usize) {
        self.choice.set(schedule, self.axis, value);
    }
}

/// Bounds the product of some parameters, as in `32 <= group_size_0 * group_size_1 <= 1024`.
#[derive(Clone)]
pub(crate) struct Limit {
    pub factors: Vec<Parameter>,
    pub range: RangeInclusive<usize>,
}

impl Limit {
    /// The limit on one choice, over all axes.
    fn on_all_axes(choice: &'static dyn Choice, rank: usize, range: RangeInclusive<usize>) -> Self {
        let factors = (0..rank).map(|axis| Parameter { choice, axis }).collect();
        Self { factors, range }
    }

    pub fn product(&self, schedule: &Schedule) -> usize {
        let factors = self.factors.iter().map(|factor| factor.get(schedule));
        factors.fold(1, usize::saturating_mul)
    }
}

/// A kernel of independent items on a device, and the launch that it needs a schedule for.
#[derive(Clone, Copy)]
pub(crate) struct Problem<'a> {
    pub model: &'a Model,
    pub extents: Axes,
    pub class: SizeClass,
    pub workload: Workload<'a>,
}

/// What the rules may go by, besides the model and the size class. A choice is keyed on all of it.
impl<'a> Problem<'a> {
    /// What a schedule that specialises would have as constants. A brief launch has none.
    pub fn constants(&self) -> &'a [(ParamSource, u64)] {
        &self.workload.constants.values
    }

    /// The kernel as it is with those constants.
    pub fn outline(&self) -> &'a Outline {
        (self.workload.gauge.knowledge).outline(self.workload.constants)
    }

    /// Whether a schedule that specialises would know an array to be aligned. In a brief launch none
    /// counts as that.
    pub fn is_aligned(&self, array: u32) -> bool {
        self.workload.is_aligned(array)
    }

    /// An estimate of the rounds of the longest loop on a line. Past 16, one that is no constant in
    /// the code is rounded up to a power of two.
    pub fn rounds(&self, location: Location) -> usize {
        self.workload.rounds(location)
    }

    /// The elements of an array that is updated atomically, rounded up to a power of two. Any other
    /// has `usize::MAX`.
    pub fn len(&self, array: u32) -> usize {
        self.workload.len(array)
    }

    /// Roughly, the operations of one item, with its loops as long as [`rounds`](Self::rounds) says.
    pub fn work(&self) -> u64 {
        self.workload.work()
    }

    /// Whether the launch is surely over in about the time that it takes to start.
    pub fn is_brief(&self) -> bool {
        self.workload.is_brief
    }
}

impl<'a> Problem<'a> {
    pub fn new(model: &'a Model, gauge: &'a Gauge, request: &Request<'_>) -> Self {
        let extents = request.span.extents(model.rank);
        let class = SizeClass::of(&extents);
        Self {
            model,
            extents,
            class,
            workload: gauge.measure(model, &class, request),
        }
    }

    /// For a range alone, which is enough to [name](Self::named) a schedule.
    pub fn of_range(model: &'a Model, gauge: &'a Gauge, extents: Axes) -> Self {
        Self {
            model,
            extents,
            class: SizeClass::of(&extents),
            workload: gauge.blank(),
        }
    }

    /// The model's schedule.
    pub fn pick(&self) -> Schedule {
        self.pick_of(CHOICES)
    }

    fn pick_of(&self, choices: &[&dyn Choice]) -> Schedule {
        let mut schedule = self.plain();
        (choices.iter()).for_each(|choice| choice.pick(self, &mut schedule));
        schedule
    }

    /// The schedules worth timing against this one. Some may be the same once they are fitted.
    pub fn neighbours(&self, schedule: &Schedule) -> Vec<Schedule> {
        // The model may be wrong that a transform pays, and no small step leads away from one.
        let (basic, others) = CHOICES.split_at(BASIC);
        let far = (schedule.cooperates() || schedule.widen > 1).then(|| self.pick_of(basic));
        let basic = if schedule.cooperates() { &[] } else { basic };
        let near =
            (basic.iter().chain(others)).flat_map(|choice| choice.neighbours(self, schedule));
        let is_valid = |it: &Schedule| it != schedule && check(self.model, it).is_ok();
        far.into_iter().chain(near).filter(is_valid).collect()
    }

    pub fn limits(&self) -> Vec<Limit> {
        (CHOICES.iter().flat_map(|choice| choice.limits(self))).collect()
    }

    pub fn explain(&self, schedule: &Schedule) -> impl Iterator<Item = String> {
        (CHOICES.iter()).flat_map(move |choice| choice.explain(self, schedule))
    }

    /// As in "`a` and `b`".
    fn names(&self, arrays: impl IntoIterator<Item = u32>) -> String {
        let arrays: BTreeSet<u32> = arrays.into_iter().collect();
        let name = |array: u32| format!("`{}`", self.model.arrays[array as usize].name);
        Vec::from_iter(arrays.into_iter().map(name)).join(" and ")
    }

    /// One item a thread in groups of one: what stands where a choice is not given.
    pub fn plain(&self) -> Schedule {
        Schedule {
            order: self.model.order(&self.extents),
            ..Schedule::plain(&[])
        }
    }

    /// What runs in place of a schedule whose transforms cannot: one plain item a thread.
    pub fn fallback(&self, schedule: &Schedule) -> Schedule {
        let (model, plain) = (self.model, self.plain());
        if schedule.cooperates() {
            let threads = model.threads(THREADS, self.class.items, 2 * model.subgroup());
            return with_threads(model, &plain, threads);
        }
        Schedule {
            order: schedule.order,
            group: schedule.group,
            ..plain
        }
    }

    /// The schedule whose parameters have these values. A choice that has none stays plain, as in a
    /// file from before there was that choice. But a group of one is no use, so the group is needed.
    pub fn named(&self, value: impl Fn(&str) -> Option<usize>) -> Option<Schedule> {
        let mut schedule = self.plain();
        schedule.group[..self.model.rank].fill(0);
        for parameter in Parameter::all(self.model.rank) {
            value(&parameter.name()).inspect(|&value| parameter.set(&mut schedule, value));
        }
        (schedule.threads() > 0).then_some(schedule)
    }

    /// A schedule as the disk cache holds it: a line such as `group_size_0=256` for each parameter.
    pub fn encode(&self, schedule: &Schedule) -> String {
        let line = |each: Parameter| format!("{}={}\n", each.name(), each.get(schedule));
        Parameter::all(self.model.rank).map(line).collect()
    }

    /// The schedule in `text`, if it is one that refinement may have settled on.
    pub fn decode(&self, text: &str) -> Option<Schedule> {
        let schedule = self.named(|name| {
            let value = |line: &str| line.strip_prefix(name)?.strip_prefix('=')?.parse().ok();
            text.lines().find_map(value)
        })?;
        let threads = schedule.threads();
        let fits = (threads.is_power_of_two() || schedule.cooperates())
            && threads <= self.model.max_threads();
        (fits && check(self.model, &schedule).is_ok()).then_some(schedule)
    }
}

/// Whether a schedule has more to it than an order, a group, and items a thread.
pub(crate) fn is_transformed(schedule: &Schedule) -> bool {
    let untransformed = Schedule {
        order: schedule.order,
        group: schedule.group,
        items: schedule.items,
        ..Schedule::plain(&[])
    };
    *schedule != untransformed
}

/// An error if the kernel cannot run with this schedule.
pub(crate) fn check(model: &Model, schedule: &Schedule) -> Result<()> {
    (CHOICES.iter()).try_for_each(|choice| choice.check(model, schedule))?;
    (schedule.flaw(model.facts.can_coarsen)).map_or(Ok(()), |flaw| Err(Error::Launch(flaw.into())))
}

/// The powers of two up to `most`, and no further than it takes to cover `extent`.
fn powers_of_two(most: usize, extent: usize) -> Vec<usize> {
    let powers = (0..).map(|power| 1 << power);
    (powers.take_while(|&n: &usize| n <= most && n / 2 < extent)).collect()
}
