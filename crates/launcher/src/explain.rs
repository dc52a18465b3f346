//! Puts a choice into words.

use wavelaunch_ir::SiteKind;
use wavelaunch_ir::analysis::{self, Jump, Step};

use crate::builds::{Build, Compiled, Target};
use crate::class::SizeClass;
use crate::grid::Grid;
use crate::model::{Model, Tile, Tiling};
use crate::refine::Outcome;
use crate::{Plan, Request, Result, sides_text};

/// Where a tiling came from.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Origin {
    /// The user or the kernel gave the group size.
    Explicit,
    /// The model gave a size that the kernel can see.
    Fixed,
    /// Many small ranges share it.
    Common,
    /// The model, with refinement turned off.
    Model,
    /// The model, for a launch that is not worth timing.
    Brief,
    /// The model, or a runner-up that has beaten it so far.
    Refining,
    Refined(Outcome),
    /// The disk cache.
    Saved,
}

impl Origin {
    pub(crate) fn text(self) -> String {
        match self {
            Self::Explicit => "The group size was given, so it is used as it is.".into(),
            Self::Fixed => "The launch depends on its group size, so that is a power of two on \
                            each axis and stays the same for this range."
                .into(),
            Self::Common => "Each group size is a compile here, and the kernel has met several \
                             ranges, so the small ones all share this size."
                .into(),
            Self::Model => "Refinement is turned off, so this choice stays.".into(),
            Self::Refining => "If the kernel gets hot, close alternatives are timed on its own \
                               launches and the fastest is kept."
                .into(),
            Self::Brief | Self::Refined(Outcome { tried: 0, .. }) => {
                "The model's choice stands: these launches cannot be timed closely enough to \
                 find a better one."
                    .into()
            }
            Self::Refined(outcome) if !outcome.is_complete => {
                "Some alternatives could not be compiled or timed. This was the fastest of the \
                 rest, and the next run tries again."
                    .into()
            }
            Self::Refined(Outcome { tried, ratio, .. }) if ratio >= 1.0 => {
                format!("Of {tried} choices that were timed, none beat the model's.")
            }
            Self::Refined(Outcome { tried, ratio, .. }) => format!(
                "Of {tried} choices that were timed, this was the fastest, at {:.0}% of the time \
                 of the model's.",
                100.0 * ratio
            ),
            Self::Saved => "An earlier run timed the alternatives and settled on this.".into(),
        }
    }
}

/// Makes the [`Plan`] of one request.
pub(crate) struct Explainer<'a> {
    pub target: &'a Target,
    pub model: &'a Model,
    pub request: &'a Request<'a>,
}

impl Explainer<'_> {
    /// The plan on hardware that runs native Rust.
    pub fn native(&self, tiling: &Tiling, grid: &Grid) -> Plan {
        let mut plan = self.plan(tiling, grid);
        let cores = counted(self.model.limits.multiprocessors as usize, "core");
        if self.target.kernel.sees_group {
            plan.reasons.push(format!(
                "Whole groups are spread over {cores}; a group's items take turns on one core, \
                 from one barrier to the next."
            ));
            let origin = self
                .request
                .group
                .map_or(Origin::Fixed, |_| Origin::Explicit);
            plan.reasons.push(origin.text());
        } else {
            plan.heading = format!("{}, in rows", self.subject(grid));
            plan.reasons.push(format!(
                "Rows are cut into chunks and spread over {cores}. Each chunk is a plain loop \
                 along the last axis, which the compiler vectorises where it can."
            ));
            plan.reasons.push(
                "A launch that is too brief to be worth waking other threads stays on the calling one."
                    .into(),
            );
            plan.reasons.push(
                "The CPU forms no groups for this kernel, so their size has no effect.".into(),
            );
            self.warn_of_jumps(&mut plan);
        }
        plan
    }

    /// The plan on hardware that compiles its kernels.
    pub fn compiled(
        &self,
        tiling: &Tiling,
        grid: &Grid,
        build: &Build,
        origin: Origin,
    ) -> Result<Plan> {
        let compiled = build.compiled(self.target)?;
        let mut plan = self.plan(tiling, grid);
        plan.settled = !matches!(origin, Origin::Refining);
        if !matches!(origin, Origin::Explicit | Origin::Fixed | Origin::Common) {
            self.explain_shape(tiling, &mut plan);
        }
        self.explain_occupancy(tiling, grid, compiled, &mut plan)?;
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
        self.warn_of_strides(tiling.order[0].into(), &mut plan);
        if let Some(bytes @ 1..) = compiled.usage.spilled_bytes {
            plan.warnings.push(format!(
                "{bytes} bytes a thread spill from registers to memory, which is slower. Fewer \
                 live values, or local arrays with constant indices, would help."
            ));
        }
        Ok(plan)
    }

    fn plan(&self, tiling: &Tiling, grid: &Grid) -> Plan {
        let rank = self.model.rank;
        let mut heading = format!(
            "{}, in {} groups of {}",
            self.subject(grid),
            sides_text(&grid.counts[..rank]),
            sides_text(&tiling.sides[..rank])
        );
        if tiling.items.iter().any(|&count| count > 1) {
            heading += &format!(
                " threads, {} items a thread",
                sides_text(&tiling.items[..rank])
            );
        }
        Plan {
            group_size: tiling.sides,
            group_count: grid.counts,
            items_per_thread: tiling.items.map(|count| count as usize),
            occupancy: 1.0,
            settled: true,
            heading,
            reasons: Vec::new(),
            warnings: Vec::new(),
        }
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

    fn explain_shape(&self, tiling: &Tiling, plan: &mut Plan) {
        let (model, facts) = (self.model, &self.model.facts);
        let first = usize::from(tiling.order[0]);
        let mut accesses = facts.accesses.iter();
        if model.rank > 1 && accesses.any(|access| access.steps[first] == Step::Adjacent) {
            plan.reasons.push(format!(
                "Neighbouring threads lie along axis {first}, where they touch neighbouring \
                 elements, which memory serves in one go."
            ));
        }
        let class = SizeClass::of(&self.request.span.extents(model.rank));
        let tile = model.tile(&class, &tiling.order);
        if let Some(tile) = tile.filter(|_| tiling.sides[first] < tiling.threads()) {
            let why = match tile {
                Tile::Transposed => "the arrays are not all contiguous along the same axis",
                Tile::Gathered => "near items are likely to read near elements",
                Tile::Divergent => "threads run in step, and near items are likely to loop alike",
                Tile::Reused => "the rows of a tile read the same elements",
            };
            plan.reasons
                .push(format!("Groups are tiles, because {why}."));
        }
        let merged: u32 = tiling.items.iter().product();
        plan.reasons.push(match (merged, facts.has_long_loop) {
            (1, _) if !facts.mergeable => "Each thread runs one item.".into(),
            (1, true) => "Each thread runs one item, as an item has a long loop.".into(),
            (1, false) if class.items < 2 * model.capacity() => {
                "Each thread runs one item, as there are none to spare.".into()
            }
            (1, false) => "Each thread runs one item, which is enough to keep it busy.".into(),
            (_, true) => format!("Each thread runs {merged} items, which share their loops' work."),
            (_, false) => format!(
                "An item does little, so each thread runs {merged}: that keeps more loads in \
                 flight, and starts fewer threads."
            ),
        });
    }

    fn explain_occupancy(
        &self,
        tiling: &Tiling,
        grid: &Grid,
        compiled: &Compiled,
        plan: &mut Plan,
    ) -> Result<()> {
        let limits = &self.model.limits;
        let threads = tiling.threads() as u32;
        let resident = compiled.resident_groups(threads)?;
        let holds = limits.resident_threads.max(1);
        plan.occupancy = (f64::from(resident) * f64::from(threads) / f64::from(holds)).min(1.0);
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
        let room = resident as usize * limits.multiprocessors as usize;
        let each = format!(
            "a multiprocessor has room for {holds} threads and holds {} of {threads}{limit}",
            counted(resident as usize, "group"),
        );
        let all = groups.saturating_mul(threads as usize);
        plan.reasons.push(match groups < room {
            true => format!(
                "{}; {each}.",
                Plan::too_few_threads(all, self.model.capacity())
            ),
            false => format!("Occupancy is {:.0}%: {each}.", 100.0 * plan.occupancy),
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
    fn warn_of_jumps(&self, plan: &mut Plan) {
        let kernel = &self.target.kernel;
        for (array, jump) in analysis::serial_jumps(kernel) {
            plan.warnings.push(match jump {
                Jump::Items => self.strided(array as usize, kernel.rank - 1),
                Jump::Rounds => format!(
                    "strided access to `{}`: the rounds of an item's loop touch elements that are \
                     far apart. On the CPU it is faster where the loop's index is the array's last.",
                    kernel.arrays[array as usize].name
                ),
            });
        }
    }

    fn strided(&self, array: usize, axis: usize) -> String {
        format!(
            "strided access to `{}`: neighbours along axis {axis} of the range touch elements that \
             are far apart. It is faster where that index is the array's last.",
            self.target.kernel.arrays[array].name
        )
    }
}

/// As in `1 core` and `2 cores`.
fn counted(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}
