//! Follows one launch from its request to the queue.

mod common;
mod groups;
mod items;
mod launch;
mod native;
mod plans;
mod resolve;
mod siblings;
mod updates;

use std::sync::Arc;

use once_cell::sync::OnceCell;
use wavelaunch_backend::{Engine, Hardware};
use wavelaunch_ir::analysis::{self, Facts, Prover};
use wavelaunch_ir::{Kernel, Known, MAX_RANK, Schedule};

use crate::builds::Builds;
use crate::class::SizeClass;
use crate::command::Command;
use crate::compile::Target;
use crate::grid::Grid;
use crate::model::Model;
use crate::native::Engines;
use crate::plan::Origin;
use crate::recent::{Grounds, Recent};
use crate::refine::{Repeat, Stopwatch};
use crate::workload::{Gauge, LazyGauge};
use crate::{Arrangement, Axes, Fixed, Map, Request, Result, Settings, Span, Stream};
use common::FirstRanges;
use items::{ClassKey, ItemClass};
use resolve::Resolved;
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

    fn gauge(&self) -> &Gauge {
        self.gauge.get(&self.target.kernel, &self.model)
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
