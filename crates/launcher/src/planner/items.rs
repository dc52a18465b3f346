//! Launches of independent items, which are grouped and merged however is fastest.

use std::sync::Mutex;

use once_cell::sync::OnceCell;

use super::{Planner, Resolved, cell, common};
use crate::cache::{Key, Kind};
use crate::class::SizeClass;
use crate::dispatch::Params;
use crate::explain::Origin;
use crate::model::{Choice, Tiling};
use crate::refine::{Candidates, Outcome, Readiness, Refiner, Turn};
use crate::{Axes, Request, Result, Stream, Tuning, background, unpoisoned};

/// The model's size stands unless another keeps this many times as many threads resident.
const OCCUPANCY_GAIN: f64 = 1.3;
/// Size classes that a kernel remembers. Ranges of three or more axes can fall into millions.
const MOST_CLASSES: usize = 4096;

/// The choice for one size class.
pub(super) struct ItemClass {
    /// The model's.
    first: Choice,
    refiner: Mutex<Refiner>,
    settled: OnceCell<(Choice, Origin)>,
}

impl Planner {
    /// # Safety
    /// As for [`launch`](Self::launch).
    pub(super) unsafe fn launch_items(&self, stream: &Stream, request: &Request<'_>) -> Result<()> {
        let trial = Trial::new(self, request);
        let cell = cell(&self.item_classes, trial.class, MOST_CLASSES);
        let class = cell.get_or_try_init(|| trial.first_choice())?;
        // A launch does not wait for another thread's, and is not timed beside it.
        let mut refiner = match class.settled.get() {
            Some(_) => None,
            None => class.refiner.try_lock().ok(),
        };
        let turn = match (class.settled.get(), &mut refiner) {
            (Some(&(choice, _)), _) => Turn::Plain(choice),
            (None, Some(refiner)) => refiner.turn(&trial),
            (None, None) => Turn::Plain(class.first),
        };
        let (Turn::Plain(choice) | Turn::Timed(choice) | Turn::Settled(Outcome { choice, .. })) =
            turn;
        // Another thread may have settled on something else since this launch took its turn.
        let lasting = class
            .settled
            .get()
            .is_some_and(|settled| settled.0 == choice);
        let (resolved, stands_in) = trial.resolve_or_stand_in(choice, class.first)?;
        let mut params = Params::new();
        let job = self.prepare(request, &resolved, &mut params)?;
        if stands_in {
            if let Some(mut refiner) = refiner {
                refiner.postpone();
            }
            // SAFETY: the job was just made for this request.
            return unsafe { job.run(stream, request, &mut params) };
        }
        if let Turn::Settled(outcome) = turn {
            let _ = class.settled.set((choice, Origin::Refined(outcome)));
            if outcome.tried > 0 {
                self.announce(request, &resolved, Origin::Refined(outcome));
                if outcome.is_complete {
                    trial.save(&choice);
                }
            }
        }
        if lasting {
            let relevant = resolved.prover.relevant_arguments();
            self.recent.keep(request, relevant, &job, &params);
        }
        // SAFETY: the job was just made for this request.
        let mut run = || unsafe { job.run(stream, request, &mut params) };
        let (Turn::Timed(_), Some(refiner)) = (turn, &mut refiner) else {
            drop(refiner);
            return run();
        };
        let start = stream.record_event();
        let result = run();
        match (start, &result, stream.record_event()) {
            (Ok(start), Ok(()), Ok(end)) => {
                refiner.record(stream.lap([start, end]), trial.extents.iter().product());
            }
            _ => refiner.abandon(),
        }
        result
    }

    pub(super) fn decide_items(&self, request: &Request<'_>) -> Result<(Resolved, Origin)> {
        let trial = Trial::new(self, request);
        let cell = cell(&self.item_classes, trial.class, MOST_CLASSES);
        let class = cell.get_or_try_init(|| trial.first_choice())?;
        let (choice, origin) = (class.settled.get().copied())
            .unwrap_or_else(|| (unpoisoned(class.refiner.lock()).best(), Origin::Refining));
        Ok((trial.resolve(choice)?, origin))
    }
}

/// One launch, for which choices are being weighed.
struct Trial<'a> {
    planner: &'a Planner,
    request: &'a Request<'a>,
    extents: Axes,
    /// Whether its group size should be one that other ranges have too.
    shares_group: bool,
    class: SizeClass,
}

impl<'a> Trial<'a> {
    fn new(planner: &'a Planner, request: &'a Request<'a>) -> Self {
        let extents = request.span.extents(planner.model.rank);
        Self {
            planner,
            request,
            extents,
            shares_group: planner.shares_group(&extents),
            class: SizeClass::of(&extents),
        }
    }

    /// Fits and compiles a choice, with fewer threads if this launch's build needs that.
    fn resolve(&self, mut choice: Choice) -> Result<Resolved> {
        loop {
            let resolved = self.planner.resolve(self.request, self.tiling(&choice))?;
            let usage = resolved.build.compiled(&self.planner.target)?.usage;
            if resolved.tiling.threads() <= usage.max_threads as usize {
                return Ok(resolved);
            }
            if choice.threads == 1 {
                return self.planner.resolve_exactly(self.request, resolved.tiling);
            }
            choice.threads /= 2;
        }
    }

    /// As [`resolve`](Self::resolve). But if this launch needs other checks than a winner was timed
    /// with, and the `first` choice has them compiled, that stands in while the winner compiles.
    fn resolve_or_stand_in(&self, choice: Choice, first: Choice) -> Result<(Resolved, bool)> {
        let fitted = |choice| self.planner.resolve(self.request, self.tiling(choice));
        if choice != first {
            let wanted = fitted(&choice)?;
            if wanted.is_ready() {
                return Ok((wanted, false));
            }
            let stand_in = fitted(&first)?;
            if stand_in.is_ready()
                && let Readiness::Compiling | Readiness::Failed =
                    wanted.readiness(&self.planner.target)
            {
                return Ok((stand_in, true));
            }
        }
        Ok((self.resolve(choice)?, false))
    }

    /// The choice that an earlier process settled on, or else the model's.
    fn first_choice(&self) -> Result<ItemClass> {
        let planner = self.planner;
        let settings = &planner.target.settings;
        let refines = settings.tuning != Tuning::Model && settings.items.is_empty();
        let saved = refines.then(|| self.saved()).flatten();
        let (choice, origin) = match saved.filter(|&choice| self.resolve(choice).is_ok()) {
            Some(choice) => (choice, Origin::Saved),
            None if refines && planner.model.is_brief(&self.class) => {
                (self.modelled()?, Origin::Brief)
            }
            None if refines => (self.modelled()?, Origin::Refining),
            None => (self.modelled()?, Origin::Model),
        };
        planner.announce(self.request, &self.resolve(choice)?, origin);
        Ok(ItemClass {
            first: choice,
            refiner: Mutex::new(Refiner::new(choice)),
            settled: match origin {
                Origin::Refining => OnceCell::new(),
                _ => OnceCell::with_value((choice, origin)),
            },
        })
    }

    /// The model's choice, unless the occupancy query rules out its group size.
    fn modelled(&self) -> Result<Choice> {
        let model = &self.planner.model;
        let mut choice = model.choose(&self.class);
        let forced = &self.planner.target.settings.items;
        if !forced.is_empty() && model.facts.mergeable {
            for (place, &axis) in choice.order[..model.rank].iter().enumerate() {
                choice.items[usize::from(axis)] = forced.get(place).copied().unwrap_or(1);
            }
        }
        let resolved = self.resolve(choice)?;
        let compiled = resolved.build.compiled(&self.planner.target)?;
        // Threads that the device would hold, of those that the launch has.
        let merged: usize = choice.items.iter().map(|&n| n as usize).product();
        let resident = |threads: u32| -> Result<f64> {
            let each = compiled.resident_groups(threads)? as usize * threads as usize;
            let all = each * model.limits.multiprocessors as usize;
            Ok(all.min(self.class.items.div_ceil(merged)) as f64)
        };
        // Constant sides cannot change without another compile.
        if !resolved.build.variant.constant_group {
            let mut needed = resident(choice.threads)? * OCCUPANCY_GAIN;
            let usual = choice.threads;
            for threads in [usual / 2, usual * 2, usual / 4] {
                if threads >= model.limits.subgroup.max(1) && resident(threads)? > needed {
                    needed = resident(threads)? * OCCUPANCY_GAIN;
                    choice.threads = threads;
                }
            }
        }
        Ok(choice)
    }

    fn key(&self) -> Key {
        let target = &self.planner.target;
        Key::new(
            Kind::Choice,
            target.hardware.info(),
            &(&target.kernel, self.class),
        )
    }

    fn saved(&self) -> Option<Choice> {
        let bytes = self
            .planner
            .target
            .settings
            .cache
            .as_ref()?
            .load(&self.key())?;
        self.planner.model.decode(&bytes)
    }

    fn save(&self, choice: &Choice) {
        let target = self.planner.target.clone();
        if let Some(cache) = target.settings.cache.clone() {
            let (key, bytes) = (self.key(), choice.encode());
            background::spawn(move || {
                cache.store(&key, &target.kernel.name, target.hardware.info(), &bytes);
            });
        }
    }
}

impl Candidates for Trial<'_> {
    fn runners_up(&self, choice: &Choice) -> Vec<Choice> {
        self.planner.model.runners_up(choice, &self.class)
    }

    fn tiling(&self, choice: &Choice) -> Tiling {
        match self.shares_group {
            true => common::rounded_tiling(&self.planner.model, choice, &self.extents),
            false => self.planner.model.fit(choice, &self.extents),
        }
    }

    fn readiness(&self, choice: &Choice) -> Readiness {
        match self.planner.resolve(self.request, self.tiling(choice)) {
            Ok(resolved) => resolved.readiness(&self.planner.target),
            Err(_) => Readiness::Unusable,
        }
    }
}
