//! Group sizes that can be seen: the user's own, and those of group kernels.

use std::sync::Arc;

use wavelaunch_ir::{MAX_RANK, Schedule, analysis};

use super::{Planner, Resolved};
use crate::class::SizeClass;
use crate::grid::Grid;
use crate::plan::Origin;
use crate::{Axes, Error, Request, Result, Span, choices, sides_text};

impl Planner {
    /// Whether the device can run the kernel at this group size, or at any. Compiles nothing.
    pub fn fits(&self, group: Option<[usize; MAX_RANK]>) -> Result<()> {
        let attempt = |sides| {
            let sides = self.check_group(sides)?;
            if !self.is_native() {
                let schedule = Schedule::plain(&sides[..self.model.rank]);
                self.target
                    .write(&self.checked_variant(&schedule, false).0)?;
            }
            Ok(())
        };
        match group {
            Some(sides) => attempt(sides),
            None => {
                (self.first_that_works(&SizeClass::unbounded(self.model.rank), attempt)).map(drop)
            }
        }
    }

    /// Checks or picks the group size on hardware that runs native Rust. Where items are
    /// independent and no size is given, that is 1.
    pub(super) fn native_group(&self, request: &Request<'_>) -> Result<[usize; MAX_RANK]> {
        let sides = match request.fixed.group() {
            Some(sides) => self.check_group(sides)?,
            None if self.is_free(request) => [1; MAX_RANK],
            None => self.automatic_group(request)?,
        };
        Grid::new(&request.span, &self.plain(request, sides), self.model.rank)?;
        Ok(sides)
    }

    /// The schedule with these sides and one item a thread.
    pub(super) fn plain(&self, request: &Request<'_>, sides: Axes) -> Schedule {
        let plain = Schedule::plain(&sides[..self.model.rank]);
        let order = match request.span {
            _ if self.target.kernel.sees_group => plain.order,
            Span::Items { .. } => self.model.order(&request.span.extents(self.model.rank)),
            Span::Groups(_) => self.model.order(&[usize::MAX; MAX_RANK]),
        };
        Schedule { order, ..plain }
    }

    /// Checks a schedule that came from outside against the kernel and the device.
    pub(super) fn check_schedule(&self, schedule: &Schedule) -> Result<Schedule> {
        let group = self.check_group(schedule.group)?;
        choices::check(&self.model, schedule)?;
        let schedule = Schedule { group, ..*schedule };
        let most = self.model.limits.max_threads;
        match schedule.threads() <= most as usize {
            true => Ok(schedule),
            false => Err(self.too_many_threads(&schedule, most)),
        }
    }

    /// Compiles a schedule that must not be changed, and asks the occupancy query whether it can run.
    pub(super) fn resolve_exactly(
        &self,
        request: &Request<'_>,
        schedule: Schedule,
    ) -> Result<Resolved> {
        let resolved = self.resolve(request, schedule)?;
        let compiled = resolved.build.compiled(&self.target)?;
        let threads = resolved.schedule.threads() as u32;
        if compiled.resident_groups(threads)? > 0 {
            return Ok(resolved);
        }
        let sides = &resolved.schedule.group;
        if threads > compiled.usage.max_threads {
            return Err(self.too_many_threads(&resolved.schedule, compiled.usage.max_threads));
        }
        Err(Error::Launch(format!(
            "a group of {} needs more registers or shared memory ({} bytes) than {} has; \
             use a smaller group, or smaller shared arrays",
            self.group_text(sides),
            compiled.shared_bytes,
            self.target.hardware.info().name
        )))
    }

    /// The size that a kernel which can see its group gets for this range, now and always.
    pub(super) fn automatic_group(&self, request: &Request<'_>) -> Result<Axes> {
        let class = match request.span {
            Span::Items { .. } => SizeClass::of(&request.span.extents(self.model.rank)),
            Span::Groups(_) => SizeClass::unbounded(self.model.rank),
        };
        // None is ever forgotten, since another launch of the class might lead to another size.
        let cell = (self.group_classes).get_or_make(class, usize::MAX, Arc::default);
        let sides = cell.get_or_try_init(|| {
            self.first_that_works(&class, |sides| {
                self.check_group(sides)?;
                if !self.is_native() {
                    let resolved = self.resolve_exactly(request, self.plain(request, sides))?;
                    self.announce(request, &resolved, Origin::Visible);
                }
                Ok(())
            })
        });
        sides.copied()
    }

    /// The best group size that `attempt` accepts, or else the best one's error.
    fn first_that_works(
        &self,
        class: &SizeClass,
        attempt: impl Fn(Axes) -> Result<()>,
    ) -> Result<Axes> {
        let limits = &self.model.limits;
        let mut sizes: Vec<Axes> = self.model.group_sizes(class).collect();
        sizes.dedup();
        // Within the usual shared memory is better, unless that leaves a subgroup part empty.
        sizes.sort_by_cached_key(|sides| {
            let bytes = analysis::shared_bytes(&self.target.kernel, &sides[..self.model.rank]);
            let usual = bytes.is_ok_and(|bytes| bytes <= limits.usual_shared.into());
            (
                sides.iter().product::<usize>() < limits.subgroup as usize,
                !usual,
            )
        });
        let mut first_error = None;
        for sides in sizes {
            match attempt(sides) {
                Ok(()) => return Ok(sides),
                // No other size would mend these, and each try can take a compile.
                Err(error) if error.may_pass() => return Err(error),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        Err(first_error.expect("there is always a size to try"))
    }

    /// Checks a size against the device's limits, and gives it with 1 for the unused axes.
    pub(super) fn check_group(&self, mut sides: Axes) -> Result<Axes> {
        let (rank, limits) = (self.model.rank, &self.model.limits);
        sides[rank..].fill(1);
        let name = &self.target.hardware.info().name;
        if sides.contains(&0) {
            return Err(Error::Launch(format!(
                "a group of {} is empty, and {name} allows from 1 to {} items in one; \
                 leave out `.group_size(..)` to have one chosen",
                self.group_text(&sides),
                limits.max_threads
            )));
        }
        if sides.into_iter().fold(1, usize::saturating_mul) > limits.max_threads as usize {
            return Err(self.too_large(&sides, limits.max_threads));
        }
        if let Some(subgroup) = self.model.widest_subgroup {
            subgroup.check(sides.iter().product())?;
        }
        if !self.target.kernel.shared.is_empty() && !self.fitting.read().contains_key(&sides) {
            let bytes = analysis::shared_bytes(&self.target.kernel, &sides[..rank])?;
            if bytes > limits.max_shared.into() {
                return Err(Error::Launch(format!(
                    "a group of {} needs {bytes} bytes of shared memory, more than the {} that \
                     {name} allows; use a smaller group, or smaller shared arrays",
                    self.group_text(&sides),
                    limits.max_shared
                )));
            }
            self.fitting.write().insert(sides, ());
        }
        Ok(sides)
    }

    fn too_many_threads(&self, schedule: &Schedule, limit: u32) -> Error {
        if schedule.spread <= 1 {
            return self.too_large(&schedule.group, limit);
        }
        Error::Launch(format!(
            "a group of {} with {} threads each is more than the {limit} threads that {} allows for it",
            self.group_text(&schedule.group),
            schedule.spread,
            self.target.hardware.info().name
        ))
    }

    fn too_large(&self, sides: &Axes, limit: u32) -> Error {
        Error::Launch(format!(
            "a group of {} is more than the {limit} that {} allows for it; \
             leave out `.group_size(..)` to have one chosen",
            self.group_text(sides),
            self.target.hardware.info().name
        ))
    }

    /// As in `64 x 32 = 2048 items`.
    fn group_text(&self, sides: &Axes) -> String {
        let sides = &sides[..self.model.rank];
        let items = sides
            .iter()
            .try_fold(1usize, |n, &side| n.checked_mul(side));
        match items.filter(|_| sides.len() > 1) {
            Some(items) => format!("{} = {items} items", sides_text(sides)),
            None => format!("{} items", sides_text(sides)),
        }
    }
}
