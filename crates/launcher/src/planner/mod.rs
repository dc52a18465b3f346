//! Follows one launch from its request to the queue.

mod common;
mod groups;
mod items;
mod launch;
mod native;
mod siblings;
mod updates;

use std::cell::RefCell;
use std::sync::Arc;

use once_cell::sync::OnceCell;
use wavelaunch_backend::{Engine, Hardware};
use wavelaunch_ir::SiteSet;
use wavelaunch_ir::analysis::{self, Bounds, Facts, Prover};
use wavelaunch_ir::passes::Variant;
use wavelaunch_ir::{Kernel, Known, MAX_RANK, Schedule};

use crate::builds::{Build, Builds, Readiness};
use crate::choices::Problem;
use crate::class::SizeClass;
use crate::command::Command;
use crate::compile::{Target, no_source};
use crate::explain::Explainer;
use crate::grid::{Grid, hardware_sides};
use crate::knowledge::{Assumed, Knowledge};
use crate::model::Model;
use crate::native::Engines;
use crate::plan::Origin;
use crate::recent::{Grounds, Recent};
use crate::refine::{Repeat, Stopwatch};
use crate::workload::{Gauge, LazyGauge};
use crate::{Arrangement, Axes, Fixed, Map, Plan, Request, Result, Settings, Span, Stream};
use common::FirstRanges;
use items::{ClassKey, ItemClass};
use updates::UpdateCheck;

/// Launches one kernel on one piece of hardware, from any thread and on any of its streams.
pub struct Planner {
    target: Arc<Target>,
    model: Model,
    gauge: LazyGauge,
    builds: Builds,
    recent: Recent,
    /// By group size, which only a group kernel's proofs depend on.
    provers: Map<Option<Axes>, Arc<Prover>>,
    /// The schedules for independent items.
    item_classes: Map<ClassKey, Arc<OnceCell<Arc<ItemClass>>>>,
    /// The automatic group sizes that a kernel can see, which never change.
    group_classes: Map<SizeClass, Arc<OnceCell<Axes>>>,
    /// The group sizes whose shared arrays are known to fit.
    fitting: Map<Axes, ()>,
    /// Where each group size is a compile, the ranges that have one fitted to them exactly.
    first_ranges: Option<FirstRanges>,
    updates: Option<UpdateCheck>,
    /// On the CPU, what stands in for all that compiles.
    engines: Option<Engines>,
    /// What its kernel was arranged for, if it is a sibling.
    arrangement: Arrangement,
    siblings: Map<Arrangement, Arc<Planner>>,
}

/// A launch with its schedule, and the build that it needs.
struct Resolved {
    schedule: Schedule,
    grid: Grid,
    threads: [u32; 3],
    prover: Arc<Prover>,
    build: Arc<Build>,
}

impl Resolved {
    /// Whether it can run with no compile.
    fn is_ready(&self) -> bool {
        self.build.is_ready(self.threads)
    }

    /// Whether it can run now. If not yet, it is compiled in the background.
    fn readiness(&self, target: &Arc<Target>) -> Readiness {
        self.build.readiness(target, self.threads)
    }
}

impl Planner {
    /// Checks the kernel's barriers, and takes its settings from the environment. Compiles nothing.
    pub fn new(kernel: Arc<Kernel>, hardware: Arc<dyn Hardware>) -> Result<Self> {
        Self::with_settings(kernel, hardware, Settings::from_env()?)
    }

    /// As [`new`](Self::new), whatever the environment says.
    pub fn with_settings(
        kernel: Arc<Kernel>,
        hardware: Arc<dyn Hardware>,
        settings: Settings,
    ) -> Result<Self> {
        analysis::check_barriers(&kernel)?;
        let model = Model::new(&kernel, hardware.info());
        let (shares_groups, engines) = match hardware.engine() {
            // Past the hardware's three dimensions, a group's sides are constants in the code.
            Engine::Compiled(compiler) => {
                (compiler.compiles_each_group_size() || kernel.rank > 3, None)
            }
            Engine::Native(runner) => (false, Some(Engines::new(&kernel, &model, runner))),
        };
        Ok(Self {
            first_ranges: (shares_groups && settings.items.is_empty()).then(FirstRanges::default),
            updates: UpdateCheck::new(&kernel)?,
            engines,
            model,
            gauge: LazyGauge::default(),
            builds: Builds::default(),
            recent: Recent::new(&kernel),
            provers: Map::default(),
            item_classes: Map::default(),
            group_classes: Map::default(),
            fitting: Map::default(),
            arrangement: Arrangement::default(),
            siblings: Map::default(),
            target: Arc::new(Target {
                kernel,
                hardware,
                settings,
            }),
        })
    }

    /// What the kernel's code shows.
    pub fn facts(&self) -> &Facts {
        &self.model.facts
    }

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

    /// Queues a launch on hardware that compiles its kernels.
    ///
    /// # Safety
    /// The stream is of this planner's hardware. The request has the kernel's arrays and arguments.
    /// Each array lies in a buffer of that stream and has the kernel's element type, and none that
    /// the kernel writes overlaps another or is in use on another thread.
    #[inline]
    pub unsafe fn launch(&self, stream: &Stream, request: &Request<'_>) -> Result<()> {
        // SAFETY: both calls ask what this one does.
        unsafe {
            (self.recent.replay(stream, request))
                .unwrap_or_else(|| self.launch_anew(stream, request))
        }
    }

    /// # Safety
    /// As for [`launch`](Self::launch).
    #[inline(never)]
    unsafe fn launch_anew(&self, stream: &Stream, request: &Request<'_>) -> Result<()> {
        if !Arrangement::is_usual_in(&self.target.kernel, request.arrays) {
            // SAFETY: the caller's promise.
            return unsafe { self.launch_in_sibling(stream, request) };
        }
        if request.span.extents(self.model.rank).contains(&0) {
            let group = request.fixed.group();
            return group.map_or(Ok(()), |sides| self.check_group(sides).map(drop));
        }
        let (command, stopwatch) = self.command(request)?;
        // SAFETY: the command was just made for this request.
        let queue = || unsafe { command.queue(stream, request) };
        // A profile's events go outside the stopwatch's, so that refinement does not time them.
        command.profiled(stream, request, || match stopwatch {
            Some(stopwatch) => stopwatch.time(stream, queue),
            None => queue(),
        })
    }

    /// The command for the next launch of at least one item, and a stopwatch if refinement wants it
    /// timed. It counts as a launch, so refinement moves on.
    fn command(&self, request: &Request<'_>) -> Result<(Command, Option<Stopwatch>)> {
        if self.is_free(request) && self.common_schedule(request).is_none() {
            self.check_updates(request, [1; MAX_RANK])?;
            return self.command_for_items(request);
        }
        let (resolved, _) = self.decide(request)?;
        self.check_updates(request, resolved.schedule.group)?;
        Ok((self.finish(request, &resolved, Repeat::Always)?, None))
    }

    /// Compiles a launch and packs its parameters. It is kept for its repeats, if it may have any.
    fn finish(
        &self,
        request: &Request<'_>,
        resolved: &Resolved,
        repeat: Repeat,
    ) -> Result<Command> {
        let compiled = resolved.build.compiled(&self.target)?.clone();
        let (threads, limits) = (resolved.threads, &self.model.limits);
        let command = Command::new(compiled, threads, &resolved.grid, request, limits);
        let known = &resolved.build.variant.known;
        debug_assert!(*known == Known::default() || self.gauge().knowledge.holds(known, request));
        let lease = match repeat {
            Repeat::Never => return Ok(command),
            Repeat::Always => None,
            Repeat::During(lease) => Some(lease),
        };
        let chosen_by = match self.is_free(request) {
            true => self.gauge().lengths.relevant_arguments(),
            false => &[],
        };
        let grounds = Grounds {
            arguments: [resolved.prover.relevant_arguments(), chosen_by],
            known,
            lease,
        };
        self.recent.keep(request, grounds, &command);
        Ok(command)
    }

    /// Finds and compiles what a launch of at least one item would use now.
    fn decide(&self, request: &Request<'_>) -> Result<(Resolved, Origin)> {
        let (schedule, origin) = match request.fixed {
            Fixed::Group(sides) => (
                self.plain(request, self.check_group(*sides)?),
                Origin::Explicit,
            ),
            Fixed::Schedule(schedule) => (self.check_schedule(schedule)?, Origin::Explicit),
            Fixed::Nothing if !self.is_free(request) => (
                self.plain(request, self.automatic_group(request)?),
                Origin::Visible,
            ),
            Fixed::Nothing => match self.common_schedule(request) {
                Some(schedule) => (schedule, Origin::Common),
                None => return self.decide_items(request),
            },
        };
        Ok((self.resolve_exactly(request, schedule)?, origin))
    }

    /// Whether these extents must share their group size with others.
    fn shares_group(&self, extents: &Axes) -> bool {
        (self.first_ranges.as_ref()).is_some_and(|first| !first.admit(extents))
    }

    /// The schedule of a launch of independent items, if it is one of many small ones that share it.
    fn common_schedule(&self, request: &Request<'_>) -> Option<Schedule> {
        let extents = request.span.extents(self.model.rank);
        (self.shares_group(&extents))
            .then(|| common::common_schedule(&self.model, &extents, self.gauge().work(request)))?
    }

    /// An error if two items certainly update one element, in a launch of at least one item whose
    /// groups have these sides.
    pub fn check_updates(&self, request: &Request<'_>, sides: [usize; MAX_RANK]) -> Result<()> {
        let Some(check) = &self.updates else {
            return Ok(());
        };
        let kernel = &self.target.kernel;
        let grid = Grid::new(&request.span, &self.plain(request, sides), kernel.rank)?;
        let group = kernel.sees_group.then_some(sides);
        check.run(&self.arrangement, request, &grid, group)
    }

    /// Proves what can be proved of a launch, and finds the build for it. Compiles nothing.
    fn resolve(&self, request: &Request<'_>, schedule: Schedule) -> Result<Resolved> {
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
    fn checked_variant(&self, schedule: &Schedule, wide: bool) -> (Variant, [u32; 3]) {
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

    fn prover(&self, group: Option<Axes>) -> Result<Arc<Prover>> {
        if let Some(prover) = self.provers.read().get(&group) {
            return Ok(prover.clone());
        }
        let sides = group.as_ref().map(|sides| &sides[..self.model.rank]);
        let prover = Arc::new(Prover::new(&self.target.kernel, sides)?);
        Ok(self.provers.get_or_make(group, usize::MAX, || prover))
    }

    fn gauge(&self) -> &Gauge {
        self.gauge.get(&self.target.kernel, &self.model)
    }

    fn explainer<'a>(&'a self, request: &'a Request<'a>) -> Explainer<'a> {
        Explainer {
            target: &self.target,
            model: &self.model,
            gauge: &self.gauge,
            arrangement: &self.arrangement,
            request,
        }
    }

    /// Logs a schedule that was just chosen.
    fn announce(&self, request: &Request<'_>, resolved: &Resolved, origin: Origin) {
        self.target.settings.log(&self.target.kernel.name, || {
            let explainer = self.explainer(request);
            match explainer.compiled(&resolved.schedule, &resolved.grid, &resolved.build, origin) {
                Ok(plan) => plan.to_string(),
                Err(error) => error.to_string(),
            }
        });
    }

    /// The request with one item along each empty axis, so that there is something to plan for.
    fn non_empty<'a>(&self, request: &Request<'a>) -> Request<'a> {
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

    /// Whether nothing can tell how this launch's items are grouped.
    fn is_free(&self, request: &Request<'_>) -> bool {
        matches!(request.fixed, Fixed::Nothing)
            && !self.target.kernel.sees_group
            && matches!(request.span, Span::Items { .. })
    }

    fn is_native(&self) -> bool {
        self.engines.is_some()
    }
}
