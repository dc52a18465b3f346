//! Finds the build that a launch needs, given its schedule and what can be proved of it.

use std::cell::RefCell;
use std::sync::Arc;

use wavelaunch_ir::analysis::{Bounds, Prover};
use wavelaunch_ir::passes::Variant;
use wavelaunch_ir::{Known, MAX_RANK, Schedule, SiteSet};

use super::Planner;
use crate::builds::{Build, Readiness};
use crate::compile::Target;
use crate::grid::{Grid, hardware_sides};
use crate::knowledge::{Assumed, Knowledge};
use crate::{Axes, Request, Result};

/// A launch with its schedule, and the build that it needs.
pub(super) struct Resolved {
    pub schedule: Schedule,
    pub grid: Grid,
    pub threads: [u32; 3],
    pub prover: Arc<Prover>,
    pub build: Arc<Build>,
}

impl Resolved {
    /// Whether it can run with no compile.
    pub fn is_ready(&self) -> bool {
        self.build.is_ready(self.threads)
    }

    /// Whether it can run now. If not yet, it is compiled in the background.
    pub fn readiness(&self, target: &Arc<Target>) -> Readiness {
        self.build.readiness(target, self.threads)
    }
}

impl Planner {
    /// Proves what can be proved of a launch, and finds the build for it. Compiles nothing.
    pub(super) fn resolve(&self, request: &Request<'_>, schedule: Schedule) -> Result<Resolved> {
        thread_local! {
            static SCRATCH: RefCell<(Vec<Axes>, SiteSet)> = RefCell::default();
        }
        let grid = Grid::new(&request.span, &schedule, self.model.rank)?;
        let (checked, threads) = self.checked_variant(&schedule, grid.is_wide(request.arrays));
        let group = self.target.kernel.cooperates.then_some(schedule.group);
        let prover = self.prover(group)?;
        let assumed = match Knowledge::matters_to(&schedule) {
            true => self.gauge().knowledge.assumed(request, &schedule),
            false => Assumed::default(),
        };
        let find = |(shapes, proved): &mut (Vec<Axes>, SiteSet)| {
            shapes.clear();
            shapes.extend(request.arrays.iter().map(|array| array.shape));
            let bounds = Bounds {
                start: grid.start,
                end: grid.end,
                group,
                shapes,
                arguments: request.arguments,
            };
            prover.prove(&bounds, proved);
            self.builds.find(&checked, assumed, proved)
        };
        // The scratch is gone if this is a destructor's launch at the end of a thread.
        let build = (SCRATCH.try_with(|scratch| find(&mut scratch.borrow_mut())))
            .unwrap_or_else(|_| find(&mut Default::default()));
        Ok(Resolved {
            schedule,
            grid,
            threads,
            prover,
            build,
        })
    }

    /// The variant that a schedule needs, with every check and nothing known, and its threads along
    /// the hardware's dimensions.
    pub(super) fn checked_variant(&self, schedule: &Schedule, wide: bool) -> (Variant, [u32; 3]) {
        let limits = &self.model.limits;
        let cooperates = self.target.kernel.cooperates || schedule.cooperates();
        let sides = hardware_sides(schedule, limits).filter(|_| !cooperates);
        let variant = Variant {
            schedule: Schedule {
                // Groups of every size then share one build.
                group: sides.map_or(schedule.group, |_| [1; MAX_RANK]),
                ..*schedule
            },
            constant_group: sides.is_none(),
            proved: SiteSet::default(),
            wide,
            subgroup: limits.shuffles.then_some(limits.subgroup),
            known: Known::default(),
            shared_bytes: limits.usual_shared,
        };
        (variant, sides.unwrap_or([schedule.threads() as u32, 1, 1]))
    }

    pub(super) fn prover(&self, group: Option<Axes>) -> Result<Arc<Prover>> {
        if let Some(prover) = self.provers.read().get(&group) {
            return Ok(prover.clone());
        }
        let sides = group.as_ref().map(|sides| &sides[..self.model.rank]);
        let prover = Arc::new(Prover::new(&self.target.kernel, sides)?);
        Ok(self.provers.get_or_make(group, usize::MAX, || prover))
    }
}
