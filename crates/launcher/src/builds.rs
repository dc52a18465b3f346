//! The compiled variants of one kernel.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use once_cell::sync::OnceCell;
use smallvec::SmallVec;
use wavelaunch_backend::{self as backend, Compiler, Engine, Hardware, Module, Usage};
use wavelaunch_ir::passes::{self, Variant};
use wavelaunch_ir::{Kernel, Program, SiteSet};

use crate::cache::{Key, Kind};
use crate::dispatch::Signature;
use crate::map::Map;
use crate::refine::Readiness;
use crate::{Axes, Error, Result, Settings, background, exit, unpoisoned};

/// Builds of one layout that drop exactly the checks that their launch proved. After that, launches
/// share those or a fully checked one.
const TAILORED_BUILDS: usize = 3;
/// Background compiles of one build that may fail before it is left out.
const MOST_FAILURES: u8 = 3;

/// All that sets builds apart but their checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Layout {
    pub order: Axes<u8>,
    pub items: Axes<u32>,
    /// The group's sides, if they are constants in the code.
    pub group: Option<Axes>,
    pub wide: bool,
}

/// A kernel, and the hardware that it is compiled for.
pub(crate) struct Target {
    pub kernel: Arc<Kernel>,
    pub hardware: Arc<dyn Hardware>,
    pub settings: Settings,
}

impl Target {
    pub fn new(kernel: Arc<Kernel>, hardware: Arc<dyn Hardware>, settings: Settings) -> Self {
        Self {
            kernel,
            hardware,
            settings,
        }
    }

    /// The variant with this layout that drops these checks.
    pub fn variant(&self, layout: &Layout, proved: SiteSet) -> Variant {
        let limits = &self.hardware.info().limits;
        Variant {
            schedule: wavelaunch_ir::Schedule {
                order: layout.order.map(usize::from),
                items: layout.items.map(|count| count as usize),
                group: layout.group.unwrap_or([1; wavelaunch_ir::MAX_RANK]),
            },
            constant_group: layout.group.is_some(),
            proved,
            wide: layout.wide,
            subgroup: limits.shuffles.then_some(limits.subgroup),
        }
    }

    /// The program of a variant, and its source text.
    pub fn write(&self, variant: &Variant) -> Result<(Program, String)> {
        let compiler = self.compiler()?;
        let program = passes::compile(&self.kernel, variant)?;
        let info = self.hardware.info();
        let params = u64::from(program.params_size) + 8 * program.buffers.len() as u64;
        if params > info.limits.max_params.into() {
            return Err(Error::Backend(backend::Error::Unsupported(format!(
                "its arguments take {params} bytes, more than the {} that {} allows; \
                 pass large values in an array, or merge arrays",
                info.limits.max_params, info.name
            ))));
        }
        let source = compiler.write(&program)?;
        Ok((program, source))
    }

    /// Tells `tracing`, and the user who asked for a log.
    pub fn log(&self, text: impl Fn() -> String) {
        tracing::debug!(kernel = self.kernel.name, "{}", text());
        if self.settings.log {
            eprintln!("wavelaunch: {}", text());
        }
    }

    fn compiler(&self) -> Result<&dyn Compiler> {
        match self.hardware.engine() {
            Engine::Compiled(compiler) => Ok(compiler),
            Engine::Native(_) => Err(Error::Backend(backend::Error::Unsupported(
                "the CPU runs a kernel's own Rust, so there is no generated source".into(),
            ))),
        }
    }

    fn compile(&self, variant: &Variant) -> Result<Compiled> {
        let began = Instant::now();
        let (program, source) = self.write(variant)?;
        let (compiler, info) = (self.compiler()?, self.hardware.info());
        let name = &self.kernel.name;
        let cache = self.settings.cache.as_ref();
        let entry = cache.map(|cache| (cache, Key::new(Kind::Code, info, &(&program, &source))));
        let cached = entry.and_then(|(cache, key)| {
            let binary = cache.load(&key)?;
            // SAFETY: the checksum ties these bytes to the key, under which only what this driver
            // compiled from this program is stored.
            unsafe { compiler.load(&program, &binary) }.ok()
        });
        let verb = match cached {
            Some(_) => "loaded",
            None => "compiled",
        };
        let module = match cached {
            Some(module) => module,
            None => {
                let binary = compiler.compile(&program, &source)?;
                // SAFETY: it was just compiled from this program.
                let module = unsafe { compiler.load(&program, &binary) }?;
                if let Some((cache, key)) = entry {
                    cache.store(&key, name, info, &binary);
                }
                module
            }
        };
        exit::add_handler();
        let took = began.elapsed();
        self.log(|| format!("{verb} `{name}` for {} in {took:.1?}", info.name));
        Ok(Compiled {
            usage: module.usage(),
            module,
            signature: Signature::of(&self.kernel, &program),
            shared_bytes: program.shared_bytes(),
            resident: Mutex::default(),
        })
    }
}

/// A variant that is ready to run.
pub(crate) struct Compiled {
    pub module: Box<dyn Module>,
    pub signature: Signature,
    pub usage: Usage,
    pub shared_bytes: u64,
    /// The occupancy query's answers so far.
    resident: Mutex<SmallVec<[(u32, u32); 8]>>,
}

impl Compiled {
    fn takes(&self, threads: [u32; 3]) -> bool {
        threads.into_iter().fold(1, u32::saturating_mul) <= self.usage.max_threads
    }

    /// How many groups of `threads` a multiprocessor holds. The driver is asked once for each size.
    pub fn resident_groups(&self, threads: u32) -> Result<u32> {
        if threads > self.usage.max_threads {
            return Ok(0);
        }
        let mut answers = unpoisoned(self.resident.lock());
        if let Some(&(_, groups)) = answers.iter().find(|answer| answer.0 == threads) {
            return Ok(groups);
        }
        let groups = self.module.resident_groups(threads)?;
        answers.push((threads, groups));
        Ok(groups)
    }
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
                target.log(|| format!("cannot compile a runner-up of `{name}`: {error}"));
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

/// Every build of one kernel.
#[derive(Default)]
pub(crate) struct Builds {
    by_layout: Map<Layout, Vec<Arc<Build>>>,
}

impl Builds {
    /// A build that drops no check but those in `proved`, and as many of those as may be.
    pub fn find(&self, target: &Target, layout: &Layout, proved: &SiteSet) -> Arc<Build> {
        let existing = |builds: &[Arc<Build>]| {
            let safe = builds.iter().filter(|b| b.variant.proved.is_subset(proved));
            let best = safe.max_by_key(|build| build.variant.proved.len())?;
            let exact = best.variant.proved.len() == proved.len();
            (exact || builds.len() >= TAILORED_BUILDS).then(|| best.clone())
        };
        if let Some(build) = self.by_layout.get(layout).and_then(|all| existing(&all)) {
            return build;
        }
        let mut builds = self.by_layout.entry(*layout).or_default();
        existing(&builds).unwrap_or_else(|| {
            let proved = match builds.len() {
                ..TAILORED_BUILDS => proved.clone(),
                _ => SiteSet::default(),
            };
            let build = Arc::new(Build {
                variant: target.variant(layout, proved),
                compiled: OnceCell::new(),
                background: Mutex::default(),
            });
            builds.push(build.clone());
            build
        })
    }
}
