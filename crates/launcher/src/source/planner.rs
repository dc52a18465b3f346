//! Picks and checks a source kernel's group size, and compiles it.

use std::sync::Arc;

use wavelaunch_backend::{Info, Module, SourceCompiler, Unit};
use wavelaunch_ir::Schedule;

use super::{SourceCommand, Work};
use crate::compile::load_or_compile;
use crate::grid::most_groups;
use crate::model::THREADS;
use crate::plan::GIVEN;
use crate::{Error, Plan, Result, Settings, occupancy};

/// The group sizes that occupancy chooses among, the most wanted first.
const SIZES: [usize; 6] = [THREADS, 128, 512, 64, 1024, 32];

/// Changes with the layout of what a backend's `compile_unit` gives, to keep older entries of the
/// cache from it.
const FORMAT: u8 = 2;

/// Where a group size came from.
#[derive(Clone, Copy, Debug)]
pub enum Reason {
    /// The launch, or the kernel's parameters.
    Given,
    /// The kernel's text.
    Declared,
    /// The occupancy query.
    Occupancy,
}

/// Plans one launch on one device.
#[derive(Clone, Copy)]
pub struct SourcePlanner<'a> {
    /// The device.
    pub info: &'a Info,
    /// Its compiler.
    pub compiler: &'a dyn SourceCompiler,
    /// The range.
    pub work: Work,
}

impl SourcePlanner<'_> {
    /// What `build` makes of the group size that the kernel should run with: the one that it has
    /// `declared`, the launch's, or else the best that works. `sees_group` says whether the text
    /// uses its group's size, as for a shared array, so that a smaller group may compile.
    pub fn choose<T: AsRef<SourceCommand>, E: From<Error>>(
        &self,
        declared: Option<[usize; 3]>,
        sees_group: bool,
        build: impl Fn([usize; 3], Reason) -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        let build = |sides, reason| {
            self.check_group(sides)?;
            build(sides, reason)
        };
        let runnable = |built: T| Ok(self.check_code(built.as_ref()).map(|()| built)?);
        match (declared, self.work.threads) {
            (Some(declared), Some(given)) if declared != given => {
                let [declared, given] = [declared, given].map(|sides| self.work.text(sides));
                return Err(E::from(Error::Launch(format!(
                    "it declares a group of {declared}, so it cannot run with {given}; leave out `.group_size(..)`"
                ))));
            }
            (Some(sides), _) | (_, Some(sides)) => return runnable(build(sides, Reason::Given)?),
            (None, None) => {}
        }
        let mut refusal = None;
        for threads in [THREADS, 64, 16] {
            let sides = self.shape(threads.min(self.info.limits.max_threads as usize));
            let first = match build(sides, Reason::Occupancy) {
                Ok(first) => first,
                Err(error) if sees_group => {
                    refusal.get_or_insert(error);
                    continue;
                }
                Err(error) => return Err(refusal.unwrap_or(error)),
            };
            let command = first.as_ref();
            if let Some(own) = command
                .module
                .declared_threads()
                .filter(|&own| own != command.threads)
            {
                return runnable(build(wide(own), Reason::Declared)?);
            }
            let best = self.fullest(command)?.filter(|&best| best != sides);
            let better =
                best.and_then(|best| build(best, Reason::Occupancy).and_then(runnable).ok());
            match better.map_or_else(|| runnable(first), Ok) {
                Ok(built) => return Ok(built),
                Err(error) => drop(refusal.get_or_insert(error)),
            }
        }
        Err(refusal.expect("some size was tried"))
    }

    /// Compiles a text. One that includes files cannot be cached, since they may change.
    pub fn compile(&self, unit: &Unit<'_>, is_cacheable: bool) -> Result<Arc<dyn Module>> {
        let mut settings = Settings::from_env()?;
        settings.cache.take_if(|_| !is_cacheable);
        let module = load_or_compile(
            &settings,
            self.info,
            (unit.entry, &(FORMAT, unit.source, unit.entry, unit.options)),
            || self.compiler.compile_unit(unit),
            // SAFETY: it was compiled from this text.
            |binary| unsafe { self.compiler.load_unit(unit, binary) },
        )?;
        Ok(module.into())
    }

    /// Checks a grid and its dynamic shared memory against the device. Gives its threads and groups.
    pub fn check_grid(
        &self,
        sides: [usize; 3],
        counts: [usize; 3],
        shared: usize,
    ) -> Result<[[u32; 3]; 2]> {
        let (name, limits) = (&self.info.name, &self.info.limits);
        let threads = sides.map(|side| side as u32);
        let most = most_groups(threads, limits);
        if (0..3).any(|d| counts[d] > most[d]) {
            let [counts, most] = [counts, most].map(|sizes| self.work.text(sizes));
            return Err(Error::Launch(format!(
                "a grid of {counts} groups is more than the {most} that {name} allows; use larger groups, or a smaller range"
            )));
        }
        if shared > limits.max_shared as usize {
            return Err(Error::Launch(format!(
                "{shared} bytes of shared memory are more than the {} that {name} allows a group",
                limits.max_shared
            )));
        }
        Ok([threads, counts.map(|count| count as u32)])
    }

    /// The plan of a command. `params` tells its configuration, if it has one.
    pub fn plan(
        &self,
        entry: &str,
        command: &SourceCommand,
        reason: Reason,
        params: Option<String>,
    ) -> Result<Plan> {
        let (limits, rank) = (&self.info.limits, self.work.rank);
        let [sides, counts] = [command.threads, command.groups].map(wide);
        let threads: usize = sides.iter().product();
        let resident = command.module.resident_groups(threads as u32)? as usize;
        let occupancy = occupancy::share(resident * threads, limits);
        let mut reasons = vec![String::from(match reason {
            Reason::Given => GIVEN,
            Reason::Declared => "The kernel declares its group size.",
            Reason::Occupancy => "The occupancy query chose the group size.",
        })];
        reasons.extend(params.map(|params| format!("Its parameters are {params}.")));
        reasons.push(format!(
            "A multiprocessor holds {resident} such groups, which is {:.0}% of its threads.",
            100.0 * occupancy
        ));
        let groups = counts.into_iter().fold(1, usize::saturating_mul);
        reasons
            .extend(occupancy::shortfall(groups, threads, resident, limits).map(|text| text + "."));
        let by_axis = |sizes: [usize; 3]| {
            std::array::from_fn(|axis| rank.checked_sub(axis + 1).map_or(1, |d| sizes[d]))
        };
        let [counts_text, sides_text] = [counts, sides].map(|sizes| self.work.text(sizes));
        Ok(Plan {
            schedule: Schedule::plain(&by_axis(sides)[..rank]),
            group_count: by_axis(counts),
            occupancy,
            settled: true,
            resources: Default::default(),
            variant: None,
            arrangement: Default::default(),
            heading: format!(
                "kernel `{entry}` on {}: {counts_text} groups of {sides_text}",
                self.info.name
            ),
            reasons,
            warnings: Vec::new(),
        })
    }

    /// The group that keeps the most of this launch's threads at work, going by one compile.
    fn fullest(&self, command: &SourceCommand) -> Result<Option<[usize; 3]>> {
        let sizes = [command.groups, command.threads].into_iter().flat_map(wide);
        let total = sizes.fold(1, usize::saturating_mul);
        let query = |threads| Ok(command.module.resident_groups(threads)?);
        let best = occupancy::best_size(SIZES, total, &self.info.limits, query)?;
        Ok(best.map(|threads| self.shape(threads)))
    }

    /// A group of up to `threads`, with a subgroup or more along x and little padding.
    fn shape(&self, threads: usize) -> [usize; 3] {
        let (limits, rank) = (&self.info.limits, self.work.rank);
        let room: [usize; 3] = std::array::from_fn(|d| match self.work.counts_groups {
            _ if d >= rank => 1,
            // Those ranges then share one compile.
            _ if rank == 1 => limits.max_group[d] as usize,
            true => limits.max_group[d] as usize,
            false => self.work.counts[d]
                .min(1 << 20)
                .next_power_of_two()
                .min(limits.max_group[d] as usize),
        });
        let row = (limits.subgroup as usize).max(32);
        let (mut sides, mut left) = ([1; 3], threads);
        for (d, most) in [(0, row), (1, usize::MAX), (2, usize::MAX), (0, usize::MAX)] {
            while left > 1 && sides[d] * 2 <= room[d].min(most) {
                (sides[d], left) = (sides[d] * 2, left / 2);
            }
        }
        sides
    }

    fn check_group(&self, sides: [usize; 3]) -> Result<()> {
        let (name, limits) = (&self.info.name, &self.info.limits);
        let (most, total) = (
            wide(limits.max_group),
            sides.into_iter().fold(1, usize::saturating_mul),
        );
        if (1..=limits.max_threads as usize).contains(&total) && (0..3).all(|d| sides[d] <= most[d])
        {
            return Ok(());
        }
        let [sides, most] = [sides, most].map(|sizes| self.work.text(sizes));
        Err(Error::Launch(format!(
            "a group of {sides} is outside the 1 to {} items, and at most {most} along the axes, that {name} allows; leave out the group size to have one chosen",
            limits.max_threads
        )))
    }

    /// Checks a group against what the compiled code turned out to need.
    fn check_code(
        &self,
        SourceCommand {
            module, threads, ..
        }: &SourceCommand,
    ) -> Result<()> {
        let text = |sides| self.work.text(wide(sides));
        if let Some(own) = module.declared_threads().filter(|own| own != threads) {
            return Err(Error::Launch(format!(
                "its source declares a group of {}, so it cannot run with {}",
                text(own),
                text(*threads)
            )));
        }
        if module.resident_groups(threads.iter().product())? == 0 {
            return Err(Error::Launch(format!(
                "a group of {} needs more registers or shared memory than {} has, which allows it at most {} items; use a smaller group",
                text(*threads),
                self.info.name,
                module.usage().max_threads
            )));
        }
        Ok(())
    }
}

fn wide(sizes: [u32; 3]) -> [usize; 3] {
    sizes.map(|size| size as usize)
}
