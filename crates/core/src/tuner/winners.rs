//! Which winner suits a launch of a `#[kernel]`.

use std::collections::hash_map::Entry;
use std::sync::{Arc, LazyLock};

use smallvec::SmallVec;
use wavelaunch_launcher::{Arrangement, Fixed, Map};
use wavelaunch_tune::winner::{self, Winner, distance, size_class};
use wavelaunch_tune::{Occasion, Verdict, Verdicts};

use super::automatic::search_kernel;
use super::kernel::{KernelCandidate, schedule_name};
use super::subject::Arrays;
use super::trust::verdict;
use crate::launch::bound::BoundLaunch;
use crate::launch::instance::{Instance, Pins};
use crate::launch::winners::ReadyWinner;
use crate::{Axes, Device, Error, Result};

/// A tuned schedule serves ranges of up to this many times its size, or as small a part of it.
/// Beyond that the model knows better.
const SCHEDULE_REACH: f64 = 16.0;

/// The address of a kernel's default instance, a size class, the group size that was given, and the
/// arrangement of the arrays.
type Searched = (usize, Axes, Option<Axes>, Arrangement);

/// What the search at a first launch found. It is `None` while the search runs: other threads launch
/// untuned, since the search may need the threads of their pool.
static SEARCHED: LazyLock<Map<Searched, Option<Arc<ReadyWinner>>>> = LazyLock::new(Map::default);

/// Calls `then` with the device's winner of the nearest size that is right for a launch, or else with
/// that of an automatic search. With `may_search`, that search may run now.
#[inline]
pub(crate) fn with_winner<T>(
    launch: &BoundLaunch<'_>,
    may_search: bool,
    then: impl FnOnce(&ReadyWinner) -> Option<T>,
) -> Option<T> {
    let name = || launch.definition().name();
    let prepare = |each: &Winner| launch.ready(each);
    let winners =
        (launch.device.winners()).ready(launch.default, launch.arrangement(), name, prepare);
    let given = match &*winners {
        [only] => only.serves(launch).then_some(only),
        several => nearest(several, launch),
    };
    match given {
        Some(winner) => then(winner),
        None => then(&*searched(launch, may_search).filter(|it| it.serves(launch))?),
    }
}

fn nearest<'w>(winners: &'w [ReadyWinner], launch: &BoundLaunch<'_>) -> Option<&'w ReadyWinner> {
    let extents = &launch.extents()[..launch.rank()];
    let away = |winner: &'w ReadyWinner| (distance(&winner.range, extents), winner);
    let mut order: SmallVec<[_; 32]> = winners.iter().map(away).collect();
    order.sort_by(|a, b| a.0.total_cmp(&b.0));
    order
        .iter()
        .map(|&(_, winner)| winner)
        .find(|winner| winner.serves(launch))
}

/// The winner of the automatic search for a launch's size class.
fn searched(launch: &BoundLaunch<'_>, may_search: bool) -> Option<Arc<ReadyWinner>> {
    if !launch.default.is_searched {
        return None;
    }
    let extents = &launch.extents()[..launch.rank()];
    let address = std::ptr::from_ref(launch.default).addr();
    let key = (
        address,
        size_class(extents),
        launch.group,
        launch.arrangement(),
    );
    if let Some(known) = SEARCHED.read().get(&key) {
        return known.clone();
    }
    if !may_search || extents.contains(&0) {
        return None;
    }
    match SEARCHED.write().entry(key.clone()) {
        Entry::Vacant(entry) => drop(entry.insert(None)),
        Entry::Occupied(_) => return None,
    }
    let found = Arc::new(launch.ready(&search_kernel(launch)?)?);
    SEARCHED.write().insert(key, Some(found.clone()));
    Some(found)
}

impl ReadyWinner {
    /// Its schedule, if it has one that applies to a launch.
    #[inline]
    pub(crate) fn schedule_for(&self, launch: &BoundLaunch<'_>) -> Option<&Fixed> {
        let is_near =
            || distance(&self.range, &launch.extents()[..launch.rank()]) <= SCHEDULE_REACH;
        let applies =
            matches!(self.fixed, Fixed::Schedule(_)) && launch.group.is_none() && is_near();
        applies.then_some(&self.fixed)
    }

    /// Whether it is right for a launch. To know that, it may be verified now.
    #[inline]
    fn serves(&self, launch: &BoundLaunch<'_>) -> bool {
        let Some(verdicts) = &self.verdicts else {
            return true;
        };
        let mut sizes = SmallVec::new();
        launch.write_sizes(&mut sizes);
        let occasion = Occasion {
            sizes: &sizes[..],
            scalars: launch.words,
        };
        let is_empty = (0..launch.rank()).any(|axis| launch.start[axis] == launch.end[axis]);
        !is_empty && verdicts.allow(occasion, || self.verify(launch))
    }

    #[cold]
    fn verify(&self, launch: &BoundLaunch<'_>) -> Verdict {
        // It would print again.
        if launch.prints() {
            return Verdict::Wrong;
        }
        let sides = [
            (launch.default, None),
            (self.instance, self.schedule_for(launch)),
        ];
        let [default, winner] = sides.map(|(instance, schedule)| KernelCandidate {
            launch: *launch,
            instance,
            fixed: schedule.copied().unwrap_or_else(|| launch.fixed(None)),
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
        let arrangement = self.arrangement();
        let is_of_this = match winner.is_from_0_1() {
            true => arrangement.is_usual() && winner.params.keys().all(|name| self.knows(name)),
            false => self.fingerprint(instance).ok()? == winner.fingerprint,
        };
        if !is_of_this {
            return None;
        }
        let named = |name: &str| {
            winner
                .params
                .get(&schedule_name(definition, name))?
                .parse()
                .ok()
        };
        let schedule = instance
            .planner
            .named_schedule(&arrangement, &winner.range, named);
        let verdicts = || Verdicts::new(winner.verified_on.as_ref());
        Some(ReadyWinner {
            instance,
            fixed: (schedule.filter(|_| is_free)).map_or(Fixed::Nothing, Fixed::Schedule),
            range: std::array::from_fn(|axis| winner.range.get(axis).copied().unwrap_or(0)),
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
