//! Puts a schedule into words.

use wavelaunch_ir::analysis::{self, Jump, Step};
use wavelaunch_ir::{Contiguous, Schedule, SiteKind};

use crate::builds::Build;
use crate::choices::Problem;
use crate::compile::{Compiled, Target};
use crate::grid::Grid;
use crate::model::Model;
use crate::plan::Origin;
use crate::profile::indices::{accesses, is_diagonal};
use crate::workload::LazyGauge;
use crate::{Arrangement, Plan, Request, Result, occupancy, sides_text};

/// Makes the [`Plan`] of one request.
pub(crate) struct Explainer<'a> {
    pub target: &'a Target,
    pub model: &'a Model,
    pub gauge: &'a LazyGauge,
    pub arrangement: &'a Arrangement,
    pub request: &'a Request<'a>,
}

impl Explainer<'_> {
    /// The plan on the CPU, but for what depends on its engine.
    pub fn native(&self, schedule: &Schedule, grid: &Grid) -> Plan {
        let mut plan = self.plan(schedule, grid);
        let cores = counted(self.model.limits.multiprocessors as usize, "core");
        if self.target.kernel.sees_group {
            plan.reasons
                .push(match grid.counts.iter().all(|&count| count == 1) {
                    true => "There is one group, so it runs on one core.".into(),
                    false => format!("Whole groups are spread over {cores}."),
                });
            let origin = self
                .request
                .fixed
                .group()
                .map_or(Origin::Visible, |_| Origin::Explicit);
            plan.reasons.push(origin.text());
        } else {
            plan.heading = format!("{}, in rows", self.subject(grid));
            let has_one_item = (0..self.model.rank).all(|it| grid.end[it] - grid.start[it] == 1);
            plan.reasons.push(match has_one_item {
                true => "There is one item, so it runs on one core.".into(),
                false => format!(
                    "Rows are cut into chunks and spread over {cores}, unless the launch is too \
                     brief to be worth waking other threads."
                ),
            });
            plan.reasons.push(
                "The CPU forms no groups for this kernel, so their size has no effect.".into(),
            );
        }
        plan
    }

    /// The plan on hardware that compiles its kernels.
    pub fn compiled(
        &self,
        schedule: &Schedule,
        grid: &Grid,
        build: &Build,
        origin: Origin,
    ) -> Result<Plan> {
        let compiled = build.compiled(self.target)?;
        let mut plan = self.plan(schedule, grid);
        plan.variant = Some(build.variant.clone());
        plan.settled = !matches!(origin, Origin::Refining);
        if !matches!(origin, Origin::Explicit | Origin::Visible | Origin::Common) {
            let problem = Problem::new(
                self.model,
                self.gauge.get(&self.target.kernel, self.model),
                self.request,
            );
            plan.reasons.extend(problem.explain(schedule));
        }
        self.explain_occupancy(schedule, grid, compiled, &mut plan)?;
        let sites = self.target.kernel.sites.iter();
        let is_check = |kind: &SiteKind| {
            matches!(
                kind,
                SiteKind::Index { .. } | SiteKind::Fixed(_) | SiteKind::Panic(_)
            )
        };
        let checks = sites.filter(|site| is_check(&site.kind)).count();
        match build.variant.proved.len() {
            _ if checks == 0 => {}
            proved if proved >= checks => plan.reasons.push(
                "No check can fail with this range and these arrays, so all are left out.".into(),
            ),
            proved => plan.reasons.push(format!(
                "The code keeps {} of {}; those that cannot fail in this launch are left out.",
                checks - proved,
                counted(checks, "check")
            )),
        }
        plan.reasons.push(origin.text());
        // Staging reads such arrays in their own order, and wide accesses leave no gaps.
        if schedule.stage == 0 && schedule.widen == 1 {
            self.warn_of_strides(schedule.order[0], &mut plan);
        }
        plan.resources.registers = compiled.usage.registers;
        plan.resources.spilled_bytes = compiled.usage.spilled_bytes;
        plan.resources.shared_bytes = compiled.shared_bytes;
        if let Some(bytes @ 1..) = compiled.usage.spilled_bytes {
            plan.warnings.push(format!(
                "{bytes} bytes a thread spill from registers to memory, which is slower. Fewer \
                 live values, or local arrays with constant indices, would help."
            ));
        }
        Ok(plan)
    }

    fn plan(&self, schedule: &Schedule, grid: &Grid) -> Plan {
        let rank = self.model.rank;
        let mut heading = format!(
            "{}, in {} groups of {}",
            self.subject(grid),
            sides_text(&grid.counts[..rank]),
            sides_text(&schedule.group[..rank])
        );
        if schedule.items_per_thread() > 1 {
            heading += &format!(
                " threads, {} items a thread",
                sides_text(&schedule.items[..rank])
            );
        }
        if schedule.spread > 1 {
            heading += &format!(" items, {} threads an item", schedule.spread);
        }
        if schedule.combine > 1 {
            heading += &format!(", {} tiles a group", schedule.combine);
        }
        Plan {
            schedule: *schedule,
            group_count: grid.counts,
            occupancy: 1.0,
            resources: Default::default(),
            settled: true,
            variant: None,
            arrangement: self.arrangement.clone(),
            heading,
            reasons: self.views().collect(),
            warnings: Vec::new(),
        }
    }

    /// Tells of each array whose last axis is not contiguous.
    fn views(&self) -> impl Iterator<Item = String> {
        let arrays = self.target.kernel.arrays.iter();
        (arrays.zip(self.arrangement.axes())).filter_map(|(array, contiguous)| {
            let which = match contiguous {
                Contiguous::Last => return None,
                Contiguous::Axis(axis) => format!("whose contiguous axis is axis {axis}"),
                Contiguous::None => "with no contiguous axis".to_owned(),
            };
            Some(format!("`{}` is a view {which}.", array.name))
        })
    }

    fn subject(&self, grid: &Grid) -> String {
        let extents: Vec<_> = (0..self.model.rank)
            .map(|a| grid.end[a] - grid.start[a])
            .collect();
        format!(
            "`{}` on {}: {} items",
            self.target.kernel.name,
            self.target.hardware.info().name,
            sides_text(&extents)
        )
    }

    fn explain_occupancy(
        &self,
        schedule: &Schedule,
        grid: &Grid,
        compiled: &Compiled,
        plan: &mut Plan,
    ) -> Result<()> {
        let limits = &self.model.limits;
        let threads = schedule.threads() as u32;
        let resident = compiled.resident_groups(threads)?;
        let holds = limits.resident_threads.max(1);
        plan.occupancy = occupancy::share((resident * threads) as usize, limits);
        let slots = threads.next_multiple_of(limits.subgroup.max(1));
        let next = u64::from(resident) + 1;
        // Each group also takes a little shared memory of the driver's.
        let shared = next * (compiled.shared_bytes + 1024);
        let limit = if plan.occupancy >= 1.0 {
            String::new()
        } else if next * u64::from(slots) > holds.into() {
            ", limited by how such groups divide that number".into()
        } else if compiled.shared_bytes > 0 && shared > limits.max_shared.into() {
            format!(
                ", limited by {} bytes of shared memory a group",
                compiled.shared_bytes
            )
        } else if resident >= 16 && threads < 2 * limits.subgroup {
            ", limited by the number of groups that it can track".into()
        } else if let Some(registers) = compiled.usage.registers {
            format!(", limited by {registers} registers a thread")
        } else {
            ", as far as the driver tells".into()
        };
        let groups = grid.counts.into_iter().fold(1, usize::saturating_mul);
        let each = format!(
            "a multiprocessor has room for {holds} threads and holds {} of {threads}{limit}",
            counted(resident as usize, "group"),
        );
        let shortfall = occupancy::shortfall(groups, threads as usize, resident as usize, limits);
        plan.reasons.push(match shortfall {
            Some(shortfall) => format!("{shortfall}; {each}."),
            None => format!("Occupancy is {:.0}%: {each}.", 100.0 * plan.occupancy),
        });
        if (1..limits.multiprocessors as usize).contains(&groups) {
            plan.warnings.push(format!(
                "too few items to fill the device: {} for {} multiprocessors. More work in one \
                 launch would cost little more time.",
                counted(groups, "group"),
                limits.multiprocessors
            ));
        }
        Ok(())
    }

    /// Names the arrays in which items that are neighbours along `axis` are far apart.
    fn warn_of_strides(&self, axis: usize, plan: &mut Plan) {
        let accesses = self.model.facts.accesses.iter();
        let strided = accesses.filter(|access| access.steps[axis] == Step::Strided);
        let mut arrays: Vec<usize> = strided.map(|access| access.array as usize).collect();
        arrays.sort_unstable();
        arrays.dedup();
        let warnings = arrays.into_iter().map(|array| self.strided(array, axis));
        plan.warnings.extend(warnings);
    }

    /// Names the arrays that a core does not go through in order.
    pub fn jumps(&self, in_lockstep: bool) -> Vec<String> {
        let kernel = &self.target.kernel;
        let jumps = analysis::serial_jumps(kernel).into_iter();
        // In lockstep a round goes through its items' elements, so rounds may lie far apart.
        let jumps = jumps.filter(|(_, jump)| !in_lockstep || *jump == Jump::Items);
        let warnings = jumps.map(|(array, jump)| match jump {
            Jump::Items => self.strided(array as usize, kernel.rank - 1),
            Jump::Rounds => format!(
                "strided access to `{}`: the rounds of an item's loop touch elements that are \
                     far apart. On the CPU it is faster {}.",
                kernel.arrays[array as usize].name,
                self.remedy(array as usize, None)
            ),
        });
        warnings.collect()
    }

    fn strided(&self, array: usize, axis: usize) -> String {
        format!(
            "strided access to `{}`: neighbours along axis {axis} of the range touch elements that \
             are far apart. It is faster {}.",
            self.target.kernel.arrays[array].name,
            self.remedy(array, Some(axis))
        )
    }

    /// What would have the index along `axis`, or with none a loop's, run along an array's contiguous axis.
    fn remedy(&self, array: usize, axis: Option<usize>) -> String {
        let body = &self.target.kernel.body;
        if is_diagonal(body, &accesses(body, array), axis) {
            return "in a layout that has those side by side, such as a row for each diagonal"
                .into();
        }
        let index = axis.map_or("the loop's index", |_| "that index");
        match self.arrangement.get(array) {
            Contiguous::Last => format!("where {index} is the array's last"),
            Contiguous::Axis(axis) => format!("where {index} is that of the view's axis {axis}"),
            Contiguous::None => "with a copy of the view, which has no gaps".to_owned(),
        }
    }
}

/// As in `1 core` and `2 cores`.
fn counted(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}
