//! One launch of a `#[kernel]`, as the tuner sees it.

use std::collections::hash_map::Entry;

use wavelaunch_ir::{Constant, Schedule};
use wavelaunch_launcher::{ArrayArg, Fixed, Map, Request};
use wavelaunch_lower::lower;
use wavelaunch_tune::winner::{Winner, distance, magnitudes, size_class};
use wavelaunch_tune::{Reach, Step, Stride};

use super::automatic::search_kernel;
use crate::launch::instance::{Define, Definition, Instance, Options, Pins};
use crate::launch::prepared::Prepared;
use crate::launch::span::items_span;
use crate::{Axes, Device, Result};

/// A tuned schedule serves ranges of up to this many times its size, or as small a part of it.
/// Beyond that the model knows better.
const SCHEDULE_REACH: f64 = 16.0;

/// What the search at a first launch found, for each size class and given group size. It is `None` while the
/// search runs: other threads launch untuned, since the search may need the threads of their pool.
pub(crate) type Searched = Map<(Axes, Option<Axes>), Option<Ready>>;

/// A kernel with its arguments, which are borrowed as it needs them, and a range.
#[derive(Clone, Copy)]
pub struct BoundLaunch<'a> {
    pub(crate) define: Define,
    /// What runs if nothing is tuned.
    pub default: &'static Instance,
    /// The places and values of the tuned parameters that the caller set.
    pub pins: &'a [(usize, i64)],
    /// The group size that the caller gave.
    pub group: Option<Axes>,
    pub device: &'a Device,
    pub arrays: &'a [&'a ArrayArg],
    pub(crate) words: &'a [u64],
    /// The range, before `per_item`.
    pub(crate) start: Axes,
    pub(crate) end: Axes,
}

/// What a tuned launch runs.
#[derive(Clone, Copy)]
pub(crate) struct Choice {
    pub instance: &'static Instance,
    pub schedule: Option<Schedule>,
    /// The extents at which it was tuned.
    pub range: Axes,
}

/// A winner, made ready for one kernel.
pub(crate) struct Ready {
    choice: Choice,
    reach: Reach,
    /// The [`BoundLaunch::seen_group`] that it was verified with.
    seen_group: Option<Axes>,
    /// If there is one, it serves only the very sizes that it was verified with.
    only: Option<Box<Winner>>,
}

impl Ready {
    /// What of it applies to a launch, if it is valid there.
    pub fn fitted(&self, launch: &BoundLaunch<'_>) -> Option<Choice> {
        let (choice, extents) = (self.choice, &launch.extents()[..launch.rank()]);
        let is_repeat = |winner: &Winner| {
            winner.range == extents
                && launch.shapes().eq(winner.arrays.iter().map(Vec::as_slice))
                && launch.integers().eq(winner.integers.iter().copied())
        };
        if launch.seen_group() != self.seen_group
            || !self.only.as_deref().is_none_or(is_repeat)
            || !self
                .reach
                .admits(extents, launch.shapes(), launch.integers())
        {
            return None;
        }
        let is_near = || distance(&choice.range, extents) <= SCHEDULE_REACH;
        let schedule = choice
            .schedule
            .filter(|_| launch.group.is_none() && is_near());
        Some(Choice { schedule, ..choice })
    }
}

impl<'a> BoundLaunch<'a> {
    pub fn definition(&self) -> &'static Definition {
        Definition::of(self.define)
    }

    pub fn rank(&self) -> usize {
        self.default.kernel.rank
    }

    pub fn extents(&self) -> Axes {
        std::array::from_fn(|axis| self.end[axis] - self.start[axis])
    }

    pub fn shapes(&self) -> impl Iterator<Item = &'a [usize]> {
        let arrays = self.arrays.iter().zip(&self.default.kernel.arrays);
        arrays.map(|(array, param)| &array.shape[..param.rank])
    }

    /// The [`magnitudes`] of the integer arguments, the starts of the range, and the
    /// [`seen_group`](Self::seen_group) if there is one.
    pub fn integers(&self) -> impl Iterator<Item = u64> {
        let scalars = self.default.kernel.arguments.iter().zip(self.words);
        let rank = self.rank();
        let axes = [Some(self.start), self.seen_group()].into_iter().flatten();
        let axes = axes.flat_map(move |sizes| sizes.into_iter().take(rank));
        magnitudes(scalars.map(|(&ty, &bits)| Constant::from_bits(ty, bits)))
            .chain(axes.map(|size| size as u64))
    }

    /// Whether the kernel can see a group size that it does not declare.
    fn sees_outside_group(&self) -> bool {
        self.default.kernel.sees_group && self.default.options.group_size.is_none()
    }

    /// The group size that the caller gave, if the kernel can see it and declares none.
    fn seen_group(&self) -> Option<Axes> {
        self.group.filter(|_| self.sees_outside_group())
    }

    /// The [`seen_group`](Self::seen_group) among a winner's integers.
    fn seen_group_of(&self, winner: &Winner) -> Option<Axes> {
        let arguments = self.default.kernel.arguments.iter();
        let before = arguments.filter(|ty| ty.is_int()).count() + self.rank();
        let sides = (winner.integers.get(before..)).filter(|sides| !sides.is_empty())?;
        let side = |axis| sides.get(axis).map_or(0, |&side| side as usize);
        Some(std::array::from_fn(side))
    }

    /// What would run if nothing were tuned or pinned.
    pub fn unpinned(&self) -> Result<&'static Instance> {
        Instance::of(self.define, self.device.hardware(), &Pins::new())
    }

    /// The same launch with other arrays.
    pub fn on(self, device: &'a Device, arrays: &'a [&'a ArrayArg]) -> Self {
        Self {
            device,
            arrays,
            ..self
        }
    }

    /// The kernel with a value for each tuned parameter. It is not kept for later launches.
    pub fn instantiate(&self, tuned: &[i64]) -> Result<Instance> {
        let pins = tuned.iter().copied().enumerate().collect();
        self.definition().instantiate(self.device.hardware(), &pins)
    }

    /// What ties a winner to this kernel: a digest of its default, a dash, and one of the winner.
    pub fn fingerprint(&self, winner: &Instance) -> Result<String> {
        let unpinned = self.unpinned()?;
        Ok(format!(
            "{}-{}",
            unpinned.fingerprint(),
            winner.fingerprint()
        ))
    }

    /// The launch with an instance of its kernel, and perhaps a schedule.
    pub(crate) fn prepare<'i>(
        &self,
        instance: &'i Instance,
        schedule: Option<Schedule>,
    ) -> Result<Prepared<'i>>
    where
        'a: 'i,
    {
        let given = self.group.map_or(Fixed::Nothing, Fixed::Group);
        let request = Request {
            span: items_span(instance, self.start, self.end)?,
            fixed: instance.fixed(&schedule.map_or(given, Fixed::Schedule))?,
            arrays: self.arrays,
            arguments: self.words,
        };
        Ok(Prepared {
            instance,
            device: self.device,
            request,
        })
    }

    /// The tuned way to make this launch, if there is one. With `may_search`, it may be found now.
    pub(crate) fn tuned(&self, may_search: bool) -> Option<Choice> {
        if let Some(choice) = self.device.winners().nearest(self) {
            return Some(choice);
        }
        let (searched, extents) = (self.default.searched.as_ref()?, self.extents());
        let extents = &extents[..self.rank()];
        let key = (size_class(extents), self.group);
        if let Some(known) = searched.read().get(&key) {
            return known.as_ref()?.fitted(self);
        }
        if !may_search || extents.contains(&0) {
            return None;
        }
        match searched.write().entry(key) {
            Entry::Vacant(entry) => drop(entry.insert(None)),
            Entry::Occupied(_) => return None,
        }
        let found = self.ready(&search_kernel(self)?)?;
        let choice = found.fitted(self);
        searched.write().insert(key, Some(found));
        choice
    }

    /// Makes a winner ready, if it is of this kernel as it now is and agrees with the pins.
    pub(crate) fn ready(&self, winner: &Winner) -> Option<Ready> {
        let definition = self.definition();
        if winner.kernel != definition.name() || winner.range.len() != self.rank() {
            return None;
        }
        let value = |name: &str| winner.params.get(name)?.parse().ok();
        let pins = definition
            .tunes
            .iter()
            .map(|tune| definition.pin(tune.name, value(tune.name)).ok());
        let pins: Pins = pins.collect::<Option<_>>()?;
        if !self.pins.iter().all(|pin| pins.contains(pin)) {
            return None;
        }
        let instance = Instance::of(self.define, self.device.hardware(), &pins).ok()?;
        if self.fingerprint(instance).ok()? != winner.fingerprint {
            return None;
        }
        let is_free = !instance.kernel.sees_group && instance.options.group_size.is_none();
        let choice = Choice {
            instance,
            schedule: (instance.planner)
                .named_schedule(&winner.range, |name| winner.params.get(name)?.parse().ok())
                .filter(|_| is_free),
            range: std::array::from_fn(|axis| winner.range.get(axis).copied().unwrap_or(0)),
        };
        let seen_group = self.seen_group_of(winner);
        let [own, usual] = [instance, self.default].map(|which| {
            self.strides(Options {
                group_size: which.options.group_size.or(seen_group),
                ..which.options
            })
        });
        let strides: Vec<_> = own.into_iter().zip(usual).map(Into::into).collect();
        let others = (0..pins.len()).filter_map(|index| self.other_step(instance, index));
        let reach = Reach::new(winner, &strides, &others.collect::<Vec<_>>());
        // An automatic size is not known for another launch, so no rule can speak of it.
        let is_automatic = self.sees_outside_group() && seen_group.is_none();
        let only = (is_automatic && !reach.is_everything()).then(|| Box::new(winner.clone()));
        Some(Ready {
            choice,
            reach,
            seen_group,
            only,
        })
    }

    fn strides(&self, options: Options) -> Vec<Stride> {
        let sides = options
            .group_size
            .filter(|_| self.default.kernel.sees_group);
        let stride = |axis: usize| {
            let [each, side] = [options.per_item, sides].map(|sizes| sizes.map_or(1, |s| s[axis]));
            let all = each.saturating_mul(side);
            Stride { each, side, all }
        };
        (0..self.rank()).map(stride).collect()
    }

    /// A winner's tuned value, unless its strides stand for it or its code does not use it. Both show
    /// when the value is swapped for another.
    fn other_step(&self, winner: &Instance, index: usize) -> Option<Step> {
        let definition = self.definition();
        let (own, usual) = (winner.tuned[index], self.default.tuned[index]);
        let step = Step {
            own: own.unsigned_abs(),
            usual: usual.unsigned_abs(),
        };
        if step.own == 0 {
            return None;
        }
        let values = [&usual].into_iter().chain(&definition.tunes[index].values);
        let swapped = values.filter(|&&value| value != own).find_map(|&value| {
            let mut tuned = winner.tuned.clone();
            tuned[index] = value;
            Some(((definition.options)(&tuned)?, tuned))
        });
        let Some((options, tuned)) = swapped else {
            return Some(step);
        };
        let strides = self.strides(winner.options).into_iter();
        let is_stride = strides
            .zip(self.strides(options))
            .any(|(ours, other)| ours != other && (ours.all as u64).is_multiple_of(step.own));
        let code = (&winner.kernel.shared, &winner.kernel.body);
        let is_unused = || {
            lower(&definition.source, &tuned)
                .is_ok_and(|other| (&other.shared, &other.body) == code)
        };
        (!is_stride && !is_unused()).then_some(step)
    }
}
