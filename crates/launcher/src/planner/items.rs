//! Launches of independent items, which get whatever schedule is fastest.

use std::sync::{Arc, Mutex};

use once_cell::sync::OnceCell;
use wavelaunch_ir::Schedule;

use super::{Planner, Resolved, common};
use crate::builds::Readiness;
use crate::cache::{Key, Kind};
use crate::choices::{Problem, with_threads};
use crate::command::Command;
use crate::plan::Origin;
use crate::refine::{Candidates, Outcome, Refiner, Stopwatch, Turn};
use crate::{Request, Result, ScheduleSpace, Tuning, background, occupancy, unpoisoned};

/// Size classes that a kernel remembers. Ranges of three or more axes can fall into millions.
const MOST_CLASSES: usize = 2048;

/// How the schedule of one size class stands.
pub(super) struct ItemClass {
    /// The model's, or the one that an earlier process saved.
    first: Schedule,
    refiner: Arc<Mutex<Refiner>>,
    settled: OnceCell<(Schedule, Origin)>,
}

impl Planner {
    /// The schedules that a search tries for a launch. `None` if the launch has no such choice: its
    /// group is given or can be seen, or it runs as native Rust.
    pub fn schedules(&self, request: &Request<'_>) -> Result<Option<ScheduleSpace>> {
        if self.is_native() || !self.is_free(request) {
            return Ok(None);
        }
        let request = &self.non_empty(request);
        let default = self.decide(request)?.0.schedule;
        let launch = ItemLaunch::new(self, request);
        // Small ranges that share one group are not refined, so need no compile to see where from.
        let start = match self.common_schedule(request) {
            Some(_) => launch.problem.pick(),
            None => launch.modelled()?,
        };
        let fit = |schedule: &Schedule| launch.fit(schedule);
        Ok(Some(ScheduleSpace::new(
            &launch.problem,
            default,
            start,
            fit,
        )))
    }

    pub(super) fn command_for_items(
        &self,
        request: &Request<'_>,
    ) -> Result<(Command, Option<Stopwatch>)> {
        let launch = ItemLaunch::new(self, request);
        let class = launch.class()?;
        let settled = class.settled.get();
        let turn = match settled {
            Some(&(schedule, _)) => Turn::Plain(schedule),
            // A launch does not wait for another thread's.
            None => (class.refiner.try_lock()).map_or(Turn::Plain(class.first), |mut refiner| {
                refiner.turn(&launch)
            }),
        };
        let (Turn::Plain(schedule) | Turn::Timed(schedule) | Turn::Settled(schedule, _)) = turn;
        let stopwatch = matches!(turn, Turn::Timed(_))
            .then(|| Stopwatch::new(&class.refiner, launch.problem.extents.iter().product()));
        let (resolved, stands_in) = launch.resolve_or_stand_in(schedule, class.first)?;
        if stands_in {
            return Ok((self.finish(request, &resolved, false)?, None));
        }
        if let Turn::Settled(_, outcome) = turn {
            launch.settle(&class, schedule, outcome, &resolved);
        }
        Ok((
            self.finish(request, &resolved, settled.is_some())?,
            stopwatch,
        ))
    }

    pub(super) fn decide_items(&self, request: &Request<'_>) -> Result<(Resolved, Origin)> {
        let launch = ItemLaunch::new(self, request);
        let class = launch.class()?;
        let (schedule, origin) = (class.settled.get().copied())
            .unwrap_or_else(|| (unpoisoned(class.refiner.lock()).best(), Origin::Refining));
        Ok((launch.resolve(schedule)?, origin))
    }
}

/// One launch, for which schedules are being weighed.
struct ItemLaunch<'a> {
    planner: &'a Planner,
    request: &'a Request<'a>,
    problem: Problem<'a>,
    /// Whether its group size should be one that other ranges have too.
    shares_group: bool,
}

impl<'a> ItemLaunch<'a> {
    fn new(planner: &'a Planner, request: &'a Request<'a>) -> Self {
        let problem = Problem::new(&planner.model, planner.gauge(), request);
        Self {
            planner,
            request,
            shares_group: planner.shares_group(&problem.extents),
            problem,
        }
    }

    /// Its size class, which begins with the saved schedule or else the model's.
    fn class(&self) -> Result<Arc<ItemClass>> {
        let (planner, workload) = (self.planner, &self.problem.workload);
        let class = (self.problem.class, workload.class, workload.constants.id);
        let cell = (planner.item_classes).get_or_make(class, MOST_CLASSES, Arc::default);
        let begin = || {
            let settings = &planner.target.settings;
            let refines = settings.tuning != Tuning::Model && settings.items.is_empty();
            let saved = refines.then(|| self.saved()).flatten();
            let (first, origin) = match saved.filter(|&saved| self.resolve(saved).is_ok()) {
                Some(saved) => (saved, Origin::Saved),
                None if !refines => (self.modelled()?, Origin::Model),
                None if self.problem.is_brief() => (self.modelled()?, Origin::Brief),
                None => (self.modelled()?, Origin::Refining),
            };
            planner.announce(self.request, &self.resolve(first)?, origin);
            Ok(Arc::new(ItemClass {
                first,
                refiner: Arc::new(Mutex::new(Refiner::new(first))),
                settled: match origin {
                    Origin::Refining => OnceCell::new(),
                    _ => OnceCell::with_value((first, origin)),
                },
            }))
        };
        cell.get_or_try_init(begin).cloned()
    }

    /// Fits and compiles a schedule, with fewer threads if this launch's build needs that.
    fn resolve(&self, mut schedule: Schedule) -> Result<Resolved> {
        loop {
            let resolved = self.planner.resolve(self.request, self.fit(&schedule))?;
            let usage = resolved.build.compiled(&self.planner.target)?.usage;
            if resolved.schedule.threads() <= usage.max_threads as usize {
                return Ok(resolved);
            }
            if schedule.threads() == 1 {
                return (self.planner).resolve_exactly(self.request, resolved.schedule);
            }
            schedule = with_threads(self.problem.model, &schedule, schedule.threads() / 2);
        }
    }

    /// As [`resolve`](Self::resolve). But this launch may need other checks than `schedule` was timed
    /// with, and so another compile. If `first` has them compiled, it stands in meanwhile.
    #[inline]
    fn resolve_or_stand_in(&self, schedule: Schedule, first: Schedule) -> Result<(Resolved, bool)> {
        let fitted = |schedule| self.planner.resolve(self.request, self.fit(schedule));
        if schedule != first {
            let wanted = fitted(&schedule)?;
            if wanted.is_ready() {
                return Ok((wanted, false));
            }
            let stand_in = fitted(&first)?;
            if stand_in.is_ready()
                && let Readiness::Compiling | Readiness::Failed =
                    wanted.readiness(&self.planner.target)
            {
                return Ok((stand_in, true));
            }
        }
        Ok((self.resolve(schedule)?, false))
    }

    /// The model's schedule, unless the occupancy query overrules its group size.
    fn modelled(&self) -> Result<Schedule> {
        let (model, mut schedule) = (self.problem.model, self.problem.pick());
        let forced = &self.planner.target.settings.items;
        if !forced.is_empty() && model.facts.can_coarsen {
            for (position, &axis) in schedule.order[..model.rank].iter().enumerate() {
                schedule.items[axis] = forced.get(position).copied().unwrap_or(1);
            }
        }
        let build = self.resolve(schedule)?.build;
        // Constant sides cannot change without another compile.
        if build.variant.constant_group {
            return Ok(schedule);
        }
        let (compiled, usual) = (build.compiled(&self.planner.target)?, schedule.threads());
        let others = [usual / 2, usual * 2, usual / 4].into_iter();
        let sizes = [usual]
            .into_iter()
            .chain(others.filter(|&threads| threads >= model.subgroup().max(1)));
        let total = (self.problem.class.items).div_ceil(schedule.items_per_thread());
        let query = |threads| compiled.resident_groups(threads);
        let threads = occupancy::best_size(sizes, total, &model.limits, query)?;
        Ok(with_threads(model, &schedule, threads.unwrap_or(usual)))
    }

    /// Ends refinement for the class, and saves what it found for later processes.
    fn settle(&self, class: &ItemClass, best: Schedule, outcome: Outcome, resolved: &Resolved) {
        let origin = Origin::Refined(outcome);
        if class.settled.set((best, origin)).is_err() || outcome.tried == 0 {
            return;
        }
        self.planner.announce(self.request, resolved, origin);
        let target = self.planner.target.clone();
        if let Some(cache) = target
            .settings
            .cache
            .clone()
            .filter(|_| outcome.is_complete)
        {
            let (key, text) = (self.key(), self.problem.encode(&best));
            background::spawn(move || {
                cache.store(
                    &key,
                    &target.kernel.name,
                    target.hardware.info(),
                    text.as_bytes(),
                );
            });
        }
    }

    fn saved(&self) -> Option<Schedule> {
        let cache = self.planner.target.settings.cache.as_ref()?;
        (self.problem).decode(str::from_utf8(&cache.load(&self.key())?).ok()?)
    }

    fn key(&self) -> Key {
        let target = &self.planner.target;
        let work = (self.problem.workload.class, self.problem.constants());
        let subject = (&target.kernel, self.problem.class, work);
        Key::new(Kind::Choice, target.hardware.info(), &subject)
    }
}

impl Candidates for ItemLaunch<'_> {
    fn neighbours(&self, schedule: &Schedule) -> Vec<Schedule> {
        self.problem.neighbours(schedule)
    }

    fn fit(&self, schedule: &Schedule) -> Schedule {
        let Problem { model, extents, .. } = &self.problem;
        match self.shares_group {
            true => common::rounded_schedule(model, schedule, extents),
            false => model.fit(schedule, extents),
        }
    }

    fn readiness(&self, schedule: &Schedule) -> Readiness {
        match self.planner.resolve(self.request, self.fit(schedule)) {
            Ok(resolved) => resolved.readiness(&self.planner.target),
            Err(_) => Readiness::Unusable,
        }
    }
}
