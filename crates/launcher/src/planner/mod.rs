//! Follows one launch from its request to the queue.

mod common;
mod groups;
mod items;
mod updates;

use std::cell::RefCell;
use std::sync::Arc;

use dashmap::DashSet;
use once_cell::sync::OnceCell;
use wavelaunch_backend::{Engine, Hardware};
use wavelaunch_ir::analysis::{self, Bounds, Facts, Prover};
use wavelaunch_ir::{Kernel, MAX_RANK, SiteSet};

use crate::builds::{Build, Builds, Layout, Target};
use crate::class::SizeClass;
use crate::dispatch::{Job, Params};
use crate::explain::{Explainer, Origin};
use crate::grid::{Grid, hardware_sides};
use crate::map::{Map, Quick};
use crate::model::{Model, Tiling};
use crate::recent::Recent;
use crate::refine::Readiness;
use crate::{Axes, Error, Plan, Request, Result, Settings, Span, Stream};
use common::FirstRanges;
use items::ItemClass;
use updates::UpdateCheck;

/// Launches one kernel on one piece of hardware, from any thread and on any of its streams.
pub struct Planner {
    target: Arc<Target>,
    model: Model,
    builds: Builds,
    recent: Recent,
    /// By group size, which only a group kernel's proofs depend on.
    provers: Map<Option<Axes>, Arc<Prover>>,
    /// The choices for independent items.
    item_classes: Map<SizeClass, Arc<OnceCell<ItemClass>>>,
    /// The automatic group sizes that a kernel can see, which never change.
    group_classes: Map<SizeClass, Arc<OnceCell<Axes>>>,
    /// The group sizes whose shared arrays are known to fit.
    fitting: DashSet<Axes, Quick>,
    /// Where each group size is a compile, the ranges that have one fitted to them exactly.
    first_ranges: Option<FirstRanges>,
    updates: Option<UpdateCheck>,
}

/// A launch with its tiling, and the build that it needs.
struct Resolved {
    tiling: Tiling,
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
        let shares_groups = match hardware.engine() {
            // Past the hardware's three dimensions, a group's sides are constants in the code.
            Engine::Compiled(compiler) => compiler.compiles_each_group_size() || kernel.rank > 3,
            Engine::Native(_) => false,
        };
        Ok(Self {
            first_ranges: (shares_groups && settings.items.is_empty()).then(FirstRanges::default),
            updates: UpdateCheck::new(&kernel)?,
            model: Model::new(&kernel, hardware.info().limits),
            builds: Builds::default(),
            recent: Recent::new(&kernel),
            provers: Map::default(),
            item_classes: Map::default(),
            group_classes: Map::default(),
            fitting: DashSet::default(),
            target: Arc::new(Target::new(kernel, hardware, settings)),
        })
    }

    /// What the kernel's code shows.
    pub fn facts(&self) -> &Facts {
        &self.model.facts
    }

    /// What a launch would use now. It compiles what that launch would.
    pub fn plan(&self, request: &Request<'_>) -> Result<Plan> {
        let explainer = self.explainer(request);
        if self.is_native() {
            let tiling = self.unmerged(request, self.native_group(request)?);
            let grid = Grid::new(&request.span, &tiling, self.model.rank)?;
            return Ok(explainer.native(&tiling, &grid));
        }
        let (resolved, origin) = self.decide(&self.non_empty(request))?;
        let grid = Grid::new(&request.span, &resolved.tiling, self.model.rank)?;
        explainer.compiled(&resolved.tiling, &grid, &resolved.build, origin)
    }

    /// The generated source that a launch would use now.
    pub fn source(&self, request: &Request<'_>) -> Result<String> {
        Ok(self.target.write(&self.variant(request)?)?.1)
    }

    /// The variant that a launch would use now.
    pub fn variant(&self, request: &Request<'_>) -> Result<wavelaunch_ir::passes::Variant> {
        let (resolved, _) = self.decide(&self.non_empty(request))?;
        Ok(resolved.build.variant.clone())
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
            (self.recent.repeat(stream, request))
                .unwrap_or_else(|| self.launch_anew(stream, request))
        }
    }

    /// # Safety
    /// As for [`launch`](Self::launch).
    #[inline(never)]
    unsafe fn launch_anew(&self, stream: &Stream, request: &Request<'_>) -> Result<()> {
        if request.span.extents(self.model.rank).contains(&0) {
            return (request.group).map_or(Ok(()), |sides| self.check_group(sides).map(drop));
        }
        if self.is_free(request) && self.common_tiling(request).is_none() {
            self.check_updates(request, [1; MAX_RANK])?;
            // SAFETY: passed on from the caller.
            return unsafe { self.launch_items(stream, request) };
        }
        let (resolved, _) = self.decide(request)?;
        self.check_updates(request, resolved.tiling.sides)?;
        let mut params = Params::new();
        let job = self.prepare(request, &resolved, &mut params)?;
        let relevant = resolved.prover.relevant_arguments();
        self.recent.keep(request, relevant, &job, &params);
        // SAFETY: the job was just made for this request.
        unsafe { job.run(stream, request, &mut params) }
    }

    /// Finds and compiles what a launch of at least one item would use now.
    fn decide(&self, request: &Request<'_>) -> Result<(Resolved, Origin)> {
        if let Some(sides) = request.group {
            return Ok((self.resolve_explicit(request, sides)?, Origin::Explicit));
        }
        if request.items.is_some() {
            let text = "a number of items a thread needs a group size as well";
            return Err(Error::Launch(text.into()));
        }
        if self.is_free(request) {
            return match self.common_tiling(request) {
                Some(tiling) => Ok((self.resolve_exactly(request, tiling)?, Origin::Common)),
                None => self.decide_items(request),
            };
        }
        let sides = self.automatic_group(request)?;
        Ok((
            self.resolve_exactly(request, self.unmerged(request, sides))?,
            Origin::Fixed,
        ))
    }

    /// Whether these extents must share their group size with others.
    fn shares_group(&self, extents: &Axes) -> bool {
        (self.first_ranges.as_ref()).is_some_and(|first| !first.admit(extents))
    }

    /// The tiling of a launch of independent items, if it is one of many small ones that share it.
    fn common_tiling(&self, request: &Request<'_>) -> Option<Tiling> {
        let extents = request.span.extents(self.model.rank);
        (self.shares_group(&extents)).then(|| common::common_tiling(&self.model, &extents))?
    }

    /// An error if two items certainly update one element, in a launch of at least one item whose
    /// groups have these sides.
    pub fn check_updates(&self, request: &Request<'_>, sides: [usize; MAX_RANK]) -> Result<()> {
        let Some(check) = &self.updates else {
            return Ok(());
        };
        let kernel = &self.target.kernel;
        let grid = Grid::new(&request.span, &self.unmerged(request, sides), kernel.rank)?;
        check.run(kernel, request, &grid, kernel.sees_group.then_some(sides))
    }

    /// Proves what can be proved of a launch, and finds the build for it. Compiles nothing.
    fn resolve(&self, request: &Request<'_>, tiling: Tiling) -> Result<Resolved> {
        thread_local! {
            static SCRATCH: RefCell<(Vec<Axes>, SiteSet)> = RefCell::default();
        }
        let grid = Grid::new(&request.span, &tiling, self.model.rank)?;
        let (layout, threads) = self.layout(&tiling, grid.is_wide(request.arrays));
        let group = self.target.kernel.cooperates.then_some(tiling.sides);
        let prover = self.prover(group)?;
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
            self.builds.find(&self.target, &layout, proved)
        };
        // The scratch is gone if this is a destructor's launch at the end of a thread.
        let build = (SCRATCH.try_with(|scratch| find(&mut scratch.borrow_mut())))
            .unwrap_or_else(|_| find(&mut Default::default()));
        Ok(Resolved {
            tiling,
            grid,
            threads,
            prover,
            build,
        })
    }

    /// The layout that a tiling needs, and its threads along the hardware's dimensions.
    fn layout(&self, tiling: &Tiling, wide: bool) -> (Layout, [u32; 3]) {
        let sides = hardware_sides(tiling, &self.model.limits);
        let sides = sides.filter(|_| !self.target.kernel.cooperates);
        let layout = Layout {
            order: tiling.order,
            items: tiling.items,
            group: sides.is_none().then_some(tiling.sides),
            wide,
        };
        (layout, sides.unwrap_or([tiling.threads() as u32, 1, 1]))
    }

    fn prover(&self, group: Option<Axes>) -> Result<Arc<Prover>> {
        if let Some(prover) = self.provers.get(&group) {
            return Ok(prover.clone());
        }
        let sides = group.as_ref().map(|sides| &sides[..self.model.rank]);
        let prover = Arc::new(Prover::new(&self.target.kernel, sides)?);
        Ok(self.provers.entry(group).or_insert(prover).clone())
    }

    fn prepare(
        &self,
        request: &Request<'_>,
        resolved: &Resolved,
        params: &mut Params,
    ) -> Result<Job> {
        let compiled = resolved.build.compiled(&self.target)?.clone();
        (compiled.signature).pack(params, request, &resolved.grid);
        Ok(Job::new(
            compiled,
            resolved.threads,
            &resolved.grid,
            &self.model.limits,
        ))
    }

    fn explainer<'a>(&'a self, request: &'a Request<'a>) -> Explainer<'a> {
        Explainer {
            target: &self.target,
            model: &self.model,
            request,
        }
    }

    /// Logs a choice that was just made.
    fn announce(&self, request: &Request<'_>, resolved: &Resolved, origin: Origin) {
        self.target.log(|| {
            let explainer = self.explainer(request);
            match explainer.compiled(&resolved.tiling, &resolved.grid, &resolved.build, origin) {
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
        request.group.is_none()
            && request.items.is_none()
            && !self.target.kernel.sees_group
            && matches!(request.span, Span::Items { .. })
    }

    fn is_native(&self) -> bool {
        matches!(self.target.hardware.engine(), Engine::Native(_))
    }
}

/// The cell under `class`. It is filled outside the map's lock, since that takes a compile. A map
/// that has `most` cells starts again.
fn cell<T>(
    map: &Map<SizeClass, Arc<OnceCell<T>>>,
    class: SizeClass,
    most: usize,
) -> Arc<OnceCell<T>> {
    let known = map.get(&class).map(|cell| cell.clone());
    known.unwrap_or_else(|| {
        if map.len() >= most {
            map.clear();
        }
        map.entry(class).or_default().clone()
    })
}
