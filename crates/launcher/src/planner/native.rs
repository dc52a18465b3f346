//! Launches on hardware that runs them in the caller's own threads.

use wavelaunch_backend::Engine;
use wavelaunch_ir::MAX_RANK;

use super::Planner;
use crate::grid::Grid;
use crate::native::{Choice, Engines, Question, Units};
use crate::{Arrangement, Error, Plan, Request, Result};

impl Planner {
    /// Checks a launch on the CPU, and numbers its work.
    #[inline]
    pub fn units(&self, request: &Request<'_>) -> Result<Units> {
        let kernel = &self.target.kernel;
        request.span.check(kernel.rank)?;
        let group = match kernel.sees_group || request.fixed.group().is_some() {
            true => self.native_group(request)?,
            false => [1; MAX_RANK],
        };
        let units = Units::new(kernel, &request.span, group)?;
        if units.all > 0 {
            self.check_updates(request, group)?;
        }
        Ok(units)
    }

    /// Picks the engine for a launch on the CPU that has some units. If the kernel stores values, the
    /// request leaves out their array.
    #[inline]
    pub fn choose_engine<'a>(&'a self, request: &Request<'a>, units: &Units) -> Result<Choice<'a>> {
        let (engines, question) = self.question(request, units)?;
        engines.choose(&question)
    }

    #[inline]
    fn question<'a, 'r>(
        &'a self,
        request: &'r Request<'a>,
        units: &'r Units,
    ) -> Result<(&'a Engines, Question<'a, 'r>)> {
        let (Engine::Native(runner), Some(engines)) =
            (self.target.hardware.engine(), &self.engines)
        else {
            return Err(Error::Launch("this device compiles its kernels".into()));
        };
        let question = Question {
            target: &self.target,
            model: &self.model,
            gauge: &self.gauge,
            runner,
            request,
            units,
        };
        Ok((engines, question))
    }

    pub(super) fn native_plan(&self, request: &Request<'_>) -> Result<Plan> {
        let group = self.native_group(request)?;
        let mut plan = self.arranged(request, |planner, request| {
            let schedule = planner.plain(request, group);
            let grid = Grid::new(&request.span, &schedule, planner.model.rank)?;
            Ok(planner.explainer(request).native(&schedule, &grid))
        })?;
        let some = self.non_empty(request);
        let units = Units::new(&self.target.kernel, &some.span, group)?;
        let (engines, question) = self.question(&some, &units)?;
        let is_lockstep = engines.explain(&question, &mut plan)?;
        if !self.target.kernel.sees_group {
            let jumps = self.arranged(request, |it, request| {
                Ok(it.explainer(request).jumps(is_lockstep))
            })?;
            plan.warnings.extend(jumps);
        }
        if !Arrangement::is_usual_in(&self.target.kernel, request.arrays) {
            plan.warnings.push(
                "a view's last axis is not contiguous, so neighbouring items cannot load from it as \
                 one vector. If it is used often, copy it to a new array."
                    .into(),
            );
        }
        Ok(plan)
    }
}
