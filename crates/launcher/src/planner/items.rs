//! Launches of independent items, which get whatever schedule is fastest.

use std::sync::Arc;

use wavelaunch_ir::Schedule;

use super::launch::ItemLaunch;
use super::{Planner, Resolved};
use crate::cache::{Key, Kind};
use crate::class::SizeClass;
use crate::command::Command;
use crate::plan::Origin;
use crate::refine::{Candidates, Outcome, Refinement, Repeat, Standing, Step, Stopwatch};
use crate::workload::WorkClass;
use crate::{Request, Result, ScheduleSpace, background};

/// Classes that a kernel remembers. Ranges of three or more axes can fall into millions.
const MOST_CLASSES: usize = 4096;
/// Begins the line of a saved choice that gives its seconds an operation.
const PACE: &str = "pace=";

/// What a choice is kept for. The number names the constants.
pub(super) type ClassKey = (SizeClass, WorkClass, u8);

/// How the schedule of one size class and work class stands.
pub(super) struct ItemClass {
    /// The model's, or the one that an earlier process saved.
    first: Schedule,
    origin: Origin,
    /// `None` if the first stays for good.
    refinement: Option<Box<Refinement>>,
}

impl Planner {
    /// The schedules that a search tries for a launch. `None` if the launch has no such choice: its
    /// group is given or can be seen, or it runs as native Rust.
    pub fn schedules(&self, request: &Request<'_>) -> Result<Option<ScheduleSpace>> {
        self.arranged(request, Self::own_schedules)
    }

    fn own_schedules(&self, request: &Request<'_>) -> Result<Option<ScheduleSpace>> {
        if self.is_native() || !self.is_free(request) {
            return Ok(None);
        }
        let request = &self.non_empty(request);
        let default = self.decide(request)?.0.schedule;
        let launch = ItemLaunch::new(self, request);
        let mut starts = vec![launch.pick()];
        // Small ranges that share one group are not refined, so need no compile to see where from.
        if self.common_schedule(request).is_none() {
            starts.push(launch.modelled()?);
        }
        let fit = |schedule: &Schedule| launch.fit(schedule);
        let space = ScheduleSpace::new(&launch.problem, default, starts, fit);
        Ok(Some(space))
    }

    pub(super) fn command_for_items(
        &self,
        request: &Request<'_>,
    ) -> Result<(Command, Option<Stopwatch>)> {
        let launch = ItemLaunch::new(self, request);
        let class = launch.class()?;
        let step = match &class.refinement {
            Some(refinement) => refinement.step(&launch),
            None => Step::new(class.first, Repeat::Always),
        };
        let outcome = step.outcome.filter(|outcome| outcome.tried > 0);
        outcome.inspect(|outcome| launch.save(&step.schedule, outcome));
        let (resolved, stands_in) = launch.resolve_or_stand_in(step.schedule, class.first)?;
        if stands_in {
            return Ok((self.finish(request, &resolved, Repeat::Never)?, None));
        }
        outcome.inspect(|&outcome| self.announce(request, &resolved, Origin::Refined(outcome)));
        Ok((
            self.finish(request, &resolved, step.repeat)?,
            step.stopwatch,
        ))
    }

    pub(super) fn decide_items(&self, request: &Request<'_>) -> Result<(Resolved, Origin)> {
        let launch = ItemLaunch::new(self, request);
        let class = launch.class()?;
        let (schedule, origin) = match class.refinement.as_ref().map(|it| it.best()) {
            None => (class.first, class.origin),
            Some((best, Standing::Open)) => (best, Origin::Refining),
            Some((best, Standing::Settled(outcome))) => (best, Origin::Refined(outcome)),
            Some((best, Standing::Saved)) => (best, Origin::Saved),
        };
        Ok((launch.resolve(schedule)?, origin))
    }
}

impl ItemLaunch<'_> {
    fn class(&self) -> Result<Arc<ItemClass>> {
        let workload = &self.problem.workload;
        let class = (self.problem.class, workload.class, workload.constants.id);
        let cell = (self.planner.item_classes).get_or_make(class, MOST_CLASSES, Arc::default);
        cell.get_or_try_init(|| self.begin().map(Arc::new)).cloned()
    }

    /// A class begins with the saved schedule or else the model's. That is compiled here, unless
    /// another build can stand in.
    fn begin(&self) -> Result<ItemClass> {
        let saved = self.refines().then(|| self.saved()).flatten();
        let saved = saved.filter(|(it, _)| self.has_stand_in(it) || self.attempt(*it).is_some());
        let origin = match saved {
            Some(_) => Origin::Saved,
            None if !self.refines() => Origin::Model,
            None if self.problem.is_brief() => Origin::Brief,
            None => Origin::Refining,
        };
        let mut first = saved.map_or_else(|| self.pick(), |(schedule, _)| schedule);
        if !self.has_stand_in(&first) {
            if saved.is_none() {
                first = self.modelled()?;
            }
            (self.planner).announce(self.request, &self.resolve(first)?, origin);
        }
        let refinement = matches!(origin, Origin::Saved | Origin::Refining)
            .then(|| Box::new(Refinement::new(first, saved.map(|(_, pace)| pace))));
        Ok(ItemClass {
            first,
            origin,
            refinement,
        })
    }

    /// Saves what refinement found for later processes, if it was thorough.
    fn save(&self, best: &Schedule, outcome: &Outcome) {
        let target = self.planner.target.clone();
        let pace = outcome.pace.filter(|_| outcome.is_complete);
        if let Some((cache, pace)) = target.settings.cache.clone().zip(pace) {
            let text = format!("{}{PACE}{pace:e}\n", self.problem.encode(best));
            let key = self.key();
            background::spawn(move || {
                let (name, info) = (&target.kernel.name, target.hardware.info());
                cache.store(&key, name, info, text.as_bytes());
            });
        }
    }

    /// The saved schedule, and its seconds an operation.
    fn saved(&self) -> Option<(Schedule, f64)> {
        let bytes = (self.planner.target.settings.cache.as_ref()?).load(&self.key())?;
        let text = str::from_utf8(&bytes).ok()?;
        let pace = text.lines().find_map(|line| line.strip_prefix(PACE))?;
        let pace = pace
            .parse()
            .ok()
            .filter(|&it: &f64| it.is_normal() && it > 0.0)?;
        Some((self.problem.decode(text)?, pace))
    }

    fn key(&self) -> Key {
        let target = &self.planner.target;
        let work = (self.problem.workload.class, self.problem.constants());
        let subject = (&target.kernel, self.problem.class, work);
        Key::new(Kind::Choice, target.hardware.info(), &subject)
    }
}
