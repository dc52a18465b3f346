//! One launch of independent items, and the builds that can run it.

#[cfg(test)]
mod tests;

use wavelaunch_ir::Schedule;

use super::{Planner, Resolved, common};
use crate::builds::Readiness;
use crate::choices::{Problem, is_transformed, with_threads};
use crate::refine::Candidates;
use crate::{Request, Result, Tuning, occupancy};

/// The [`steps`](ItemLaunch::steps) of a launch that looks heavy.
const HEAVY_STEPS: u64 = 512;
/// The steps that launches may take in a less specialised build while theirs compiles. That may be
/// far slower, and a program can queue thousands in a compile's time, so after these they wait.
const STAND_IN_STEPS: u64 = 1 << 22;
/// How many times longer an operation takes in a plain kernel whose atomic updates collide.
const CONTENTION: u64 = 256;

/// One launch, for which schedules are being weighed.
pub(super) struct ItemLaunch<'a> {
    pub planner: &'a Planner,
    pub request: &'a Request<'a>,
    pub problem: Problem<'a>,
    /// Whether its group size should be one that other ranges have too.
    shares_group: bool,
}

impl<'a> ItemLaunch<'a> {
    pub fn new(planner: &'a Planner, request: &'a Request<'a>) -> Self {
        let problem = Problem::new(&planner.model, planner.gauge(), request);
        Self {
            planner,
            request,
            shares_group: planner.shares_group(&problem.extents),
            problem,
        }
    }

    /// Whether the settings leave the choice to refinement.
    pub fn refines(&self) -> bool {
        let settings = &self.planner.target.settings;
        settings.tuning != Tuning::Model && settings.items.is_empty()
    }

    /// The operations that follow one another on a full device.
    fn steps(&self) -> u64 {
        let waves = (self.problem.class.items).div_ceil(self.problem.model.capacity());
        self.problem.work().saturating_mul(waves as u64)
    }

    /// Fits a schedule and finds its build. Compiles nothing.
    fn fitted(&self, schedule: &Schedule) -> Result<Resolved> {
        self.planner.resolve(self.request, self.fit(schedule))
    }

    /// Fits and compiles a schedule, with fewer threads if this launch's build needs that. If the
    /// device cannot run its transforms, a plain one takes its place.
    pub fn resolve(&self, mut schedule: Schedule) -> Result<Resolved> {
        if is_transformed(&schedule) {
            match self.attempt(schedule) {
                Some(resolved) => return Ok(resolved),
                None => schedule = self.problem.fallback(&schedule),
            }
        }
        loop {
            let resolved = self.fitted(&schedule)?;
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

    /// As [`resolve`](Self::resolve), for a schedule that the launch can do without.
    pub fn attempt(&self, mut schedule: Schedule) -> Option<Resolved> {
        let model = self.problem.model;
        loop {
            // The threads of a group that works together each have their part.
            let may_shrink = !schedule.cooperates() && schedule.threads() > 1;
            if !may_shrink && schedule.threads() > model.max_threads() {
                return None;
            }
            let resolved = self.fitted(&schedule).ok()?;
            let compiled = (resolved.build).attempt(&self.planner.target, resolved.threads)?;
            if compiled.takes(resolved.threads) {
                return Some(resolved);
            }
            schedule =
                may_shrink.then(|| with_threads(model, &schedule, schedule.threads() / 2))?;
        }
    }

    /// As [`resolve`](Self::resolve), but a build that is ready may stand in while the schedule's own
    /// compiles. Gives whether one does.
    ///
    /// This launch may need other checks than `schedule` was timed with, which the class's `first`
    /// schedule may have compiled. Or its constants may be new.
    #[inline]
    pub fn resolve_or_stand_in(
        &self,
        schedule: Schedule,
        first: Schedule,
    ) -> Result<(Resolved, bool)> {
        if (schedule != first || is_transformed(&schedule))
            && let Ok(wanted) = self.fitted(&schedule)
        {
            if wanted.is_ready() {
                return Ok((wanted, false));
            }
            let stand_in = self.fitted(&first).ok().filter(Resolved::is_ready);
            let stand_in = stand_in.or_else(|| {
                let is_atomic = self.problem.model.facts.atomic.contains(&true);
                let steps = (self.steps()).saturating_mul(if is_atomic { CONTENTION } else { 1 });
                (self.less_specialised(&schedule))
                    .filter(|_| wanted.build.count_stand_in(steps) < STAND_IN_STEPS)
            });
            if let Some(stand_in) = stand_in
                && let Readiness::Compiling | Readiness::Failed =
                    wanted.readiness(&self.planner.target)
            {
                return Ok((stand_in, true));
            }
        }
        Ok((self.resolve(schedule)?, false))
    }

    /// If `schedule` specialises on another set of constants than the kernel's first, a build that is
    /// ready and right: one of the same schedule that assumes less, or else a plain one.
    fn less_specialised(&self, schedule: &Schedule) -> Option<Resolved> {
        if !(schedule.specialise && self.problem.workload.constants.id > 1 && self.refines()) {
            return None;
        }
        let (builds, knowledge) = (&self.planner.builds, &self.planner.gauge().knowledge);
        let schedules = [*schedule, self.problem.fallback(schedule)];
        schedules.iter().find_map(|schedule| {
            let resolved = self.fitted(schedule).ok()?;
            let holds = |known: &_| knowledge.holds(known, self.request);
            let build = builds.ready_in_place_of(&resolved.build, resolved.threads, holds)?;
            Some(Resolved { build, ..resolved })
        })
    }

    /// Whether the launch can run while `schedule` compiles, if that has not been done.
    pub fn has_stand_in(&self, schedule: &Schedule) -> bool {
        self.less_specialised(schedule).is_some()
            && self.fitted(schedule).is_ok_and(|own| !own.is_ready())
    }

    /// The model's schedule, unless the device cannot run it, or the occupancy query overrules its
    /// group size.
    pub fn modelled(&self) -> Result<Schedule> {
        let (model, mut schedule) = (self.problem.model, self.problem.pick());
        let forced = &self.planner.target.settings.items;
        if is_transformed(&schedule) && (!forced.is_empty() || self.attempt(schedule).is_none()) {
            schedule = self.problem.fallback(&schedule);
        }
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
}

impl Candidates for ItemLaunch<'_> {
    fn pick(&self) -> Schedule {
        self.problem.pick()
    }

    fn neighbours(&self, schedule: &Schedule) -> Vec<Schedule> {
        self.problem.neighbours(schedule)
    }

    fn fit(&self, schedule: &Schedule) -> Schedule {
        let Problem { model, extents, .. } = &self.problem;
        match self.shares_group && !schedule.cooperates() {
            true => common::rounded_schedule(model, schedule, extents),
            false => model.fit(schedule, extents),
        }
    }

    fn readiness(&self, schedule: &Schedule) -> Readiness {
        match self.fitted(schedule) {
            Ok(resolved) if resolved.schedule.threads() <= self.problem.model.max_threads() => {
                resolved.readiness(&self.planner.target)
            }
            _ => Readiness::Unusable,
        }
    }

    fn work(&self) -> f64 {
        let items = self.problem.extents.iter().map(|&extent| extent as f64);
        items.product::<f64>() * self.planner.gauge().work(self.request) as f64
    }

    fn looks_heavy(&self) -> bool {
        self.steps() >= HEAVY_STEPS
    }
}
