//! Tells what a launch would do, without making it.

use std::sync::Arc;

use wavelaunch_ir::{Kernel, MAX_RANK, Schedule};

use super::{Planner, Resolved};
use crate::choices::Problem;
use crate::compile::{Target, no_source};
use crate::explain::Explainer;
use crate::grid::Grid;
use crate::plan::Origin;
use crate::{Arrangement, Plan, Request, Result, Span};

impl Planner {
    /// What a launch would use now. It compiles what that launch would.
    pub fn plan(&self, request: &Request<'_>) -> Result<Plan> {
        match self.is_native() {
            true => self.native_plan(request),
            false => self.arranged(request, Self::own_plan),
        }
    }

    fn own_plan(&self, request: &Request<'_>) -> Result<Plan> {
        let explainer = self.explainer(request);
        let (resolved, origin) = self.decide(&self.non_empty(request))?;
        let grid = Grid::new(&request.span, &resolved.schedule, self.model.rank)?;
        explainer.compiled(&resolved.schedule, &grid, &resolved.build, origin)
    }

    /// The generated source of one of its plans, without the `#line`s that make it hard to read.
    pub fn source(&self, plan: &Plan) -> Result<String> {
        let variant = plan.variant.as_ref().ok_or_else(no_source)?;
        let source = self.target_of(plan)?.write(variant)?.1;
        let lines = source.split_inclusive('\n');
        Ok(lines.filter(|line| !line.starts_with("#line ")).collect())
    }

    /// The kernel that the variant in one of its plans is of.
    pub fn kernel_of(&self, plan: &Plan) -> Result<Arc<Kernel>> {
        Ok(self.target_of(plan)?.kernel.clone())
    }

    fn target_of(&self, plan: &Plan) -> Result<Arc<Target>> {
        let sibling = self.sibling(&plan.arrangement)?;
        Ok(sibling.as_deref().unwrap_or(self).target.clone())
    }

    /// The schedule for a range with these extents whose parameters have these values, as a search
    /// on arrays in this arrangement named them. `None` if they do not give its group.
    pub fn named_schedule(
        &self,
        arrangement: &Arrangement,
        extents: &[usize],
        value: impl Fn(&str) -> Option<usize>,
    ) -> Option<Schedule> {
        let extents = std::array::from_fn(|axis| extents.get(axis).copied().unwrap_or(1));
        let sibling = self.sibling(arrangement).ok()?;
        let planner = sibling.as_deref().unwrap_or(self);
        Problem::of_range(&planner.model, planner.gauge(), extents).named(value)
    }

    pub(super) fn explainer<'a>(&'a self, request: &'a Request<'a>) -> Explainer<'a> {
        Explainer {
            target: &self.target,
            model: &self.model,
            gauge: &self.gauge,
            arrangement: &self.arrangement,
            request,
        }
    }

    /// Logs a schedule that was just chosen.
    pub(super) fn announce(&self, request: &Request<'_>, resolved: &Resolved, origin: Origin) {
        self.target.settings.log(&self.target.kernel.name, || {
            let explainer = self.explainer(request);
            match explainer.compiled(&resolved.schedule, &resolved.grid, &resolved.build, origin) {
                Ok(plan) => plan.to_string(),
                Err(error) => error.to_string(),
            }
        });
    }

    /// The request with one item along each empty axis, so that there is something to plan for.
    pub(super) fn non_empty<'a>(&self, request: &Request<'a>) -> Request<'a> {
        let extents = request.span.extents(self.model.rank);
        let end = extents.map(|extent| extent.max(1));
        let span = match request.span {
            _ if end == extents => request.span,
            Span::Groups(_) => Span::Groups(end),
            Span::Items { .. } => Span::Items {
                start: [0; MAX_RANK],
                end,
            },
        };
        Request { span, ..*request }
    }
}
