//! Which winner suits a launch of a `#[kernel]`.

use std::collections::hash_map::Entry;
use std::sync::LazyLock;

use wavelaunch_launcher::Map;
use wavelaunch_lower::lower;
use wavelaunch_tune::winner::{self, Winner, distance, size_class};
use wavelaunch_tune::{Reach, Step, Stride};

use super::automatic::search_kernel;
use super::kernel::schedule_name;
use crate::launch::bound::BoundLaunch;
use crate::launch::instance::{Instance, Options, Pins};
use crate::launch::winners::{ReadyWinner, Tuned};
use crate::{Axes, Device, Error, Result};

/// A tuned schedule serves ranges of up to this many times its size, or as small a part of it.
/// Beyond that the model knows better.
const SCHEDULE_REACH: f64 = 16.0;

/// The address of a kernel's default instance, a size class, and the group size that was given.
type Searched = (usize, Axes, Option<Axes>);

/// What the search at a first launch found. It is `None` while the search runs: other threads launch
/// untuned, since the search may need the threads of their pool.
static SEARCHED: LazyLock<Map<Searched, Option<ReadyWinner>>> = LazyLock::new(Map::default);

/// The tuned way to make a launch: by the device's winner of the nearest size that is valid for it,
/// or else by that of an automatic search. With `may_search`, that search may run now.
pub(crate) fn tuned(launch: &BoundLaunch<'_>, may_search: bool) -> Option<Tuned> {
    let extents = &launch.extents()[..launch.rank()];
    let away = |tuned: &Tuned| distance(&tuned.range, extents);
    let nearest = |winners: &[ReadyWinner]| {
        let valid = winners.iter().filter_map(|winner| winner.fitted(launch));
        valid.min_by(|a, b| away(a).total_cmp(&away(b)))
    };
    let given = (launch.device.winners()).pick(launch.default, |each| launch.ready(each), nearest);
    if given.is_some() || !launch.default.is_searched {
        return given;
    }
    let address = std::ptr::from_ref(launch.default).addr();
    let key = (address, size_class(extents), launch.group);
    if let Some(known) = SEARCHED.read().get(&key) {
        return known.as_ref()?.fitted(launch);
    }
    if !may_search || extents.contains(&0) {
        return None;
    }
    match SEARCHED.write().entry(key) {
        Entry::Vacant(entry) => drop(entry.insert(None)),
        Entry::Occupied(_) => return None,
    }
    let found = launch.ready(&search_kernel(launch)?)?;
    let tuned = found.fitted(launch);
    SEARCHED.write().insert(key, Some(found));
    tuned
}

impl ReadyWinner {
    /// What of it applies to a launch, if it is valid there.
    fn fitted(&self, launch: &BoundLaunch<'_>) -> Option<Tuned> {
        let (tuned, extents) = (self.tuned, &launch.extents()[..launch.rank()]);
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
        let is_near = || distance(&tuned.range, extents) <= SCHEDULE_REACH;
        let schedule = tuned
            .schedule
            .filter(|_| launch.group.is_none() && is_near());
        Some(Tuned { schedule, ..tuned })
    }
}

impl BoundLaunch<'_> {
    /// Makes a winner ready, if it is of this kernel as it now is and agrees with the pins.
    fn ready(&self, winner: &Winner) -> Option<ReadyWinner> {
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
        let is_free = !instance.kernel.sees_group && instance.options.group_size.is_none();
        let is_harmless = is_free && definition.tunes.is_empty() && winner.is_schedule_from_0_1();
        if !is_harmless && self.fingerprint(instance).ok()? != winner.fingerprint {
            return None;
        }
        let tuned = Tuned {
            instance,
            schedule: (instance.planner)
                .named_schedule(&winner.range, |name| {
                    winner
                        .params
                        .get(&schedule_name(definition, name))?
                        .parse()
                        .ok()
                })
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
        Some(ReadyWinner {
            tuned,
            reach,
            seen_group,
            only,
        })
    }

    /// The [`seen_group`](Self::seen_group) among a winner's integers.
    fn seen_group_of(&self, winner: &Winner) -> Option<Axes> {
        let arguments = self.default.kernel.arguments.iter();
        let before = arguments.filter(|ty| ty.is_int()).count() + self.rank();
        let sides = (winner.integers.get(before..)).filter(|sides| !sides.is_empty())?;
        let side = |axis| sides.get(axis).map_or(0, |&side| side as usize);
        Some(std::array::from_fn(side))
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

impl Device {
    /// Has later launches use the winners in a file that `Report::save` wrote, each launch taking
    /// that of the nearest size that is valid for it.
    ///
    /// Winners of another model of device, or of a kernel that has since been edited, are left
    /// unused; a launch's [`Plan`](crate::Plan) says whether it is tuned. A winner of release 0.1
    /// that is only a schedule cannot change results, and goes by its kernel's name.
    pub fn load_tuning(&self, json: &str) -> Result<()> {
        let info = self.info();
        let mut winners = winner::read(json).map_err(Error::invalid)?;
        winners.retain(|winner| winner.backend == info.backend && winner.device == info.name);
        self.winners().add(winners);
        Ok(())
    }
}
