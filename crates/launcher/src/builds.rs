//! The compiled variants of one kernel.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex};

use once_cell::sync::OnceCell;
use wavelaunch_ir::passes::Variant;
use wavelaunch_ir::{Schedule, SiteSet};

use crate::compile::{Compiled, Target};
use crate::knowledge::{ArraySet, Assumed};
use crate::{Map, Result, background, unpoisoned};

/// How many builds of one schedule drop exactly the checks that their launch proved. After that,
/// launches share those or a fully checked one.
const TAILORED_BUILDS: usize = 3;
/// Background compiles of one build that may fail before it is left out.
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
}

/// How a build's background compiles stand.
#[derive(Default)]
struct Background {
    is_running: bool,
    /// Whether one failed for good.
    was_refused: bool,
    /// How many failed for a reason that may pass.
    failures: u8,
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
        let mut state = unpoisoned(self.background.lock());
        if state.was_refused || self.compiled.get().is_some_and(|c| !c.takes(threads)) {
            return Readiness::Unusable;
        }
        if state.failures >= MOST_FAILURES {
            return Readiness::Failed;
        }
        if !state.is_running && background::has_room() {
            let (build, target) = (self.clone(), target.clone());
            state.is_running = background::spawn(move || build.make_ready(&target, threads));
            state.failures += u8::from(!state.is_running);
        }
        Readiness::Compiling
    }

    /// The background's job.
    fn make_ready(&self, target: &Target, threads: [u32; 3]) {
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
            let prepared = self.compiled(target).and_then(|compiled| {
                if compiled.takes(threads) {
                    compiled.module.prepare(threads)?;
                }
                Ok(())
            });
            prepared.inspect_err(|error| {
                let name = &target.kernel.name;
                let text = || format!("cannot compile a runner-up of `{name}`: {error}");
                target.settings.log(name, text);
            })
        }));
        let mut state = unpoisoned(self.background.lock());
        state.is_running = false;
        match outcome {
            Ok(Ok(())) => {}
            Ok(Err(error)) if !error.may_pass() => state.was_refused = true,
            _ => state.failures += 1,
        }
    }
}

/// All of a variant that differs on one device, but for the checks.
type Family = (Schedule, bool, bool, (u8, ArraySet));

/// Every build of one kernel.
#[derive(Default)]
pub(crate) struct Builds {
    by_schedule: Map<Family, Vec<Arc<Build>>>,
}

impl Builds {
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
            });
            builds.push(build.clone());
            build
        })
    }
}
