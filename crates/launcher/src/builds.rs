//! The compiled variants of one kernel.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use once_cell::sync::OnceCell;
use wavelaunch_backend::lock;
use wavelaunch_ir::passes::Variant;
use wavelaunch_ir::{Known, Schedule, SiteSet};

use crate::compile::{Compiled, Target};
use crate::knowledge::{ArraySet, Assumed};
use crate::{Error, Map, Result, background};

/// How many builds of one schedule drop exactly the checks that their launch proved. After that,
/// launches share those or a fully checked one.
const TAILORED_BUILDS: usize = 3;
/// Compiles of one build that may fail before it is left out, if launches can do without it.
const MOST_FAILURES: u8 = 3;

/// Whether a build can serve the launch at hand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Readiness {
    Ready,
    Compiling,
    /// The device can never run it.
    Unusable,
    /// It did not compile, for a reason that may pass.
    Failed,
}

/// A variant, compiled when it is first needed.
pub(crate) struct Build {
    pub variant: Variant,
    compiled: OnceCell<Arc<Compiled>>,
    background: Mutex<Background>,
    waiting: Arc<Waiting>,
    /// How much other builds have done in its place.
    stand_ins: AtomicU64,
}

/// One kernel's builds that found no room in the background, with their group sizes. A job that
/// ends takes the next, so compiles go on while the program waits for the device.
type Waiting = Mutex<VecDeque<(Weak<Build>, [u32; 3])>>;

/// How those compiles of a build stand that no launch depends on.
#[derive(Default)]
struct Background {
    is_running: bool,
    /// Whether one failed for good.
    was_refused: bool,
    /// How many failed.
    failures: u8,
}

impl Background {
    fn is_hopeless(&self) -> bool {
        self.was_refused || self.failures >= MOST_FAILURES
    }

    fn note(&mut self, error: &Error) {
        self.was_refused |= !error.may_pass();
        self.failures = self.failures.saturating_add(1);
    }
}

impl Build {
    /// Compiles it, once however many threads ask. A failure is not kept, since it may pass.
    pub fn compiled(&self, target: &Target) -> Result<&Arc<Compiled>> {
        self.compiled
            .get_or_try_init(|| target.compile(&self.variant).map(Arc::new))
    }

    /// Whether it can run groups of `threads` with no compile.
    pub fn is_ready(&self, threads: [u32; 3]) -> bool {
        (self.compiled.get())
            .is_some_and(|compiled| compiled.takes(threads) && compiled.module.is_prepared(threads))
    }

    /// Whether it can run groups of `threads` now. If not yet, it is compiled in the background.
    pub fn readiness(self: &Arc<Self>, target: &Arc<Target>, threads: [u32; 3]) -> Readiness {
        if self.is_ready(threads) {
            return Readiness::Ready;
        }
        let mut state = lock(&self.background);
        if state.was_refused || self.compiled.get().is_some_and(|c| !c.takes(threads)) {
            return Readiness::Unusable;
        }
        if state.failures >= MOST_FAILURES {
            return Readiness::Failed;
        }
        if state.is_running {
            return Readiness::Compiling;
        }
        if background::has_room() {
            let (mut next, target) = (Some((self.clone(), threads)), target.clone());
            let waiting = self.waiting.clone();
            state.is_running = background::spawn_series(move || {
                let job = next.take().or_else(|| claim_next(&waiting));
                job.map(|(build, threads)| build.make_ready(&target, threads))
                    .is_some()
            });
            state.failures += u8::from(!state.is_running);
        } else {
            let mut waiting = lock(&self.waiting);
            let is_own =
                |it: &(Weak<Self>, _)| it.0.as_ptr() == Arc::as_ptr(self) && it.1 == threads;
            if !waiting.iter().any(is_own) {
                waiting.push_back((Arc::downgrade(self), threads));
            }
        }
        Readiness::Compiling
    }

    /// Compiles it now, for a launch that can do without it. `None` if that fails, or has too often.
    pub fn attempt(&self, target: &Target, threads: [u32; 3]) -> Option<&Arc<Compiled>> {
        if !self.is_ready(threads) {
            if lock(&self.background).is_hopeless() {
                return None;
            }
            let outcome = self.prepare(target, threads);
            (outcome.inspect_err(|error| lock(&self.background).note(error))).ok()?;
        }
        self.compiled.get()
    }

    /// Counts work that another build does in its place, and gives the count before.
    pub fn count_stand_in(&self, work: u64) -> u64 {
        self.stand_ins.fetch_add(work.min(u32::MAX.into()), Relaxed)
    }

    fn prepare(&self, target: &Target, threads: [u32; 3]) -> Result<()> {
        let prepared = self.compiled(target).and_then(|compiled| {
            if compiled.takes(threads) {
                compiled.module.prepare(threads)?;
            }
            Ok(())
        });
        prepared.inspect_err(|error| {
            let name = &target.kernel.name;
            let text = || format!("cannot compile a schedule of `{name}`: {error}");
            target.settings.log(name, text);
        })
    }

    /// The background's job.
    fn make_ready(&self, target: &Target, threads: [u32; 3]) {
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| self.prepare(target, threads)));
        let mut state = lock(&self.background);
        state.is_running = false;
        match outcome {
            Ok(Ok(())) => {}
            Ok(Err(error)) => state.note(&error),
            Err(_) => state.failures = state.failures.saturating_add(1),
        }
    }
}

/// The next build that still wants a compile, marked as running.
fn claim_next(waiting: &Waiting) -> Option<(Arc<Build>, [u32; 3])> {
    loop {
        let (build, threads) = lock(waiting).pop_front()?;
        let Some(build) = build.upgrade().filter(|build| !build.is_ready(threads)) else {
            continue;
        };
        let mut state = lock(&build.background);
        if !state.is_running && !state.is_hopeless() {
            state.is_running = true;
            drop(state);
            return Some((build, threads));
        }
    }
}

/// All of a variant that differs on one device, but for the checks.
type Family = (Schedule, bool, bool, (u8, ArraySet));

/// Every build of one kernel.
#[derive(Default)]
pub(crate) struct Builds {
    by_schedule: Map<Family, Vec<Arc<Build>>>,
    waiting: Arc<Waiting>,
}

impl Builds {
    /// The most specialised build that is ready, and right for a launch that found `wanted`: it
    /// differs only in more checks, in wider sizes, or in what it knows, which must pass `holds`.
    pub fn ready_in_place_of(
        &self,
        wanted: &Build,
        threads: [u32; 3],
        holds: impl Fn(&Known) -> bool,
    ) -> Option<Arc<Build>> {
        let (all, wanted) = (self.by_schedule.read(), &wanted.variant);
        let shape = |it: &Variant| (it.schedule, it.constant_group);
        let right = all.values().flatten().filter(|build| {
            let variant = &build.variant;
            shape(variant) == shape(wanted)
                && (variant.wide || !wanted.wide)
                && variant.proved.is_subset(&wanted.proved)
                && holds(&variant.known)
                && build.is_ready(threads)
        });
        (right.max_by_key(|build| build.variant.known.constants.len())).cloned()
    }

    /// A build of `checked` that knows what is `assumed`. It drops no check but those in `proved`, and
    /// as many of those as may be.
    pub fn find(&self, checked: &Variant, assumed: Assumed<'_>, proved: &SiteSet) -> Arc<Build> {
        let Variant {
            schedule,
            constant_group,
            wide,
            proved: _,
            subgroup: _,
            known: _,
            shared_bytes: _,
        } = *checked;
        let key = (schedule, constant_group, wide, assumed.key());
        let existing = |builds: &[Arc<Build>]| {
            let safe = builds.iter().filter(|b| b.variant.proved.is_subset(proved));
            let best = safe.max_by_key(|build| build.variant.proved.len())?;
            let exact = best.variant.proved.len() == proved.len();
            (exact || builds.len() >= TAILORED_BUILDS).then(|| best.clone())
        };
        if let Some(build) = (self.by_schedule.read().get(&key)).and_then(|all| existing(all)) {
            return build;
        }
        let mut all = self.by_schedule.write();
        let builds = all.entry(key).or_default();
        existing(builds).unwrap_or_else(|| {
            let proved = match builds.len() {
                ..TAILORED_BUILDS => proved.clone(),
                _ => SiteSet::default(),
            };
            let build = Arc::new(Build {
                variant: Variant {
                    proved,
                    known: assumed.known(),
                    ..checked.clone()
                },
                compiled: OnceCell::new(),
                background: Mutex::default(),
                waiting: self.waiting.clone(),
                stand_ins: AtomicU64::new(0),
            });
            builds.push(build.clone());
            build
        })
    }
}
