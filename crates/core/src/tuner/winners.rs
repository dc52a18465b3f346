//! Which winner suits a launch of a `#[kernel]`.

use std::collections::hash_map::Entry;
use std::sync::{Arc, LazyLock};

use smallvec::SmallVec;
use wavelaunch_launcher::Map;
use wavelaunch_tune::winner::{self, Winner, distance, size_class};
use wavelaunch_tune::{Occasion, Verdict, Verdicts};

use super::automatic::search_kernel;
use super::kernel::{KernelCandidate, schedule_name};
use super::subject::Arrays;
use super::trust::verdict;
use crate::launch::bound::BoundLaunch;
use crate::launch::instance::{Instance, Pins};
use crate::launch::winners::{ReadyWinner, Tuned};
use crate::{Axes, Device, Error, Result};

/// A tuned schedule serves ranges of up to this many times its size, or as small a part of it.
/// Beyond that the model knows better.
const SCHEDULE_REACH: f64 = 16.0;

/// The address of a kernel's default instance, a size class, and the group size that was given.
type Searched = (usize, Axes, Option<Axes>);

/// What the search at a first launch found. It is `None` while the search runs: other threads launch
/// untuned, since the search may need the threads of their pool.
static SEARCHED: LazyLock<Map<Searched, Option<Arc<ReadyWinner>>>> = LazyLock::new(Map::default);

/// The tuned way to make a launch: by the device's winner of the nearest size that is right for it,
/// or else by that of an automatic search. With `may_search`, that search may run now.
pub(crate) fn tuned(launch: &BoundLaunch<'_>, may_search: bool) -> Option<Tuned> {
    let extents = &launch.extents()[..launch.rank()];
    let name = || launch.definition().name();
    let winners = (launch.device.winners()).ready(launch.default, name, |each| launch.ready(each));
    let given = match &*winners {
        [only] => only.serving(launch),
        several => {
            let away = |winner: &ReadyWinner| distance(&winner.tuned.range, extents);
            let mut order: SmallVec<[_; 32]> = several.iter().map(|it| (away(it), it)).collect();
            order.sort_by(|a, b| a.0.total_cmp(&b.0));
            order.iter().find_map(|(_, winner)| winner.serving(launch))
        }
    };
    if given.is_some() || !launch.default.is_searched {
        return given;
    }
    let address = std::ptr::from_ref(launch.default).addr();
    let key = (address, size_class(extents), launch.group);
    let known = SEARCHED.read().get(&key).cloned();
    if let Some(known) = known {
        return known?.serving(launch);
    }
    if !may_search || extents.contains(&0) {
        return None;
    }
    match SEARCHED.write().entry(key) {
        Entry::Vacant(entry) => drop(entry.insert(None)),
        Entry::Occupied(_) => return None,
    }
    let found = Arc::new(launch.ready(&search_kernel(launch)?)?);
    SEARCHED.write().insert(key, Some(found.clone()));
    found.serving(launch)
}

impl ReadyWinner {
    /// What of it applies to a launch, if it is right there. To know that, it may be verified now.
    #[inline]
    fn serving(&self, launch: &BoundLaunch<'_>) -> Option<Tuned> {
        let (mut tuned, extents) = (self.tuned, &launch.extents()[..launch.rank()]);
        let is_near = || distance(&tuned.range, extents) <= SCHEDULE_REACH;
        if tuned.schedule.is_some() && !(launch.group.is_none() && is_near()) {
            tuned.schedule = None;
        }
        let Some(verdicts) = &self.verdicts else {
            return Some(tuned);
        };
        let mut sizes = SmallVec::new();
        launch.write_sizes(&mut sizes);
        let occasion = Occasion {
            sizes: &sizes[..],
            scalars: launch.words,
        };
        let verify = || self.verify(launch, &tuned);
        (!extents.contains(&0) && verdicts.allow(occasion, verify)).then_some(tuned)
    }

    #[cold]
    fn verify(&self, launch: &BoundLaunch<'_>, tuned: &Tuned) -> Verdict {
        // It would print again.
        if launch.prints() {
            return Verdict::Wrong;
        }
        let sides = [(launch.default, None), (tuned.instance, tuned.schedule)];
        let [default, winner] = sides.map(|(instance, schedule)| KernelCandidate {
            launch: *launch,
            instance,
            fixed: launch.fixed(schedule),
        });
        verdict(&Arrays::of(launch), &default, &winner, &self.exceptions)
    }
}

impl BoundLaunch<'_> {
    /// Makes a winner ready, if it is of this kernel as it now is and agrees with the pins.
    fn ready(&self, winner: &Winner) -> Option<ReadyWinner> {
        let definition = self.definition();
        if winner.range.len() != self.rank() {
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
        let is_of_this = match winner.is_from_0_1() {
            true => winner.params.keys().all(|name| self.knows(name)),
            false => self.fingerprint(instance).ok()? == winner.fingerprint,
        };
        if !is_of_this {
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
        let verdicts = || Verdicts::new(winner.verified_on.as_ref());
        Some(ReadyWinner {
            tuned,
            verdicts: (!instance.is_like(self.default)).then(verdicts),
            exceptions: winner.exceptions.clone(),
        })
    }

    /// Whether release 0.1 would have searched a parameter of this name for this kernel.
    fn knows(&self, name: &str) -> bool {
        let axis = ["group_size_", "items_per_thread_"].map(|start| name.strip_prefix(start));
        let mut axis = axis.into_iter().flatten().flat_map(str::parse::<usize>);
        axis.any(|axis| axis < self.rank())
            || self.definition().tunes.iter().any(|tune| tune.name == name)
    }
}

impl Device {
    /// Has later launches use the winners in a file that `Report::save` wrote, each launch taking
    /// that of the nearest size that is right for it. At its first use with other extents, shapes or
    /// scalar arguments, a winner is verified against the default, on scratch copies.
    ///
    /// Winners of another model of device, or of a kernel that has since been edited, are left
    /// unused; a launch's [`Plan`](crate::Plan) says whether it is tuned.
    pub fn load_tuning(&self, json: &str) -> Result<()> {
        let info = self.info();
        let mut winners = winner::read(json).map_err(Error::invalid)?;
        winners.retain(|winner| winner.backend == info.backend && winner.device == info.name);
        self.winners().add(winners);
        Ok(())
    }
}
