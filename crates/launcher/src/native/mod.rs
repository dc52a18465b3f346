//! Chooses between the CPU's two engines: the kernel's own Rust in a loop over items, and its IR in
//! lockstep. The `model` picks one, and a `contest` on the launches themselves may change that.

mod choice;
mod contest;
mod model;
mod units;

use std::cell::Cell;
use std::hash::BuildHasher;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use foldhash::fast::FixedState;
use wavelaunch_backend::{NativeRunner, lock};
use wavelaunch_ir::{Kernel, MAX_RANK};
use wavelaunch_lockstep::{Job, Launch, Lockstep, Options, View};

use crate::class::SizeClass;
use crate::compile::Target;
use crate::model::Model;
use crate::workload::LazyGauge;
use crate::{Arrangement, Error, Map, Plan, Request, Result, Tuning};
pub use choice::Choice;
use choice::Timing;
use contest::{Contest, Verdict};
use model::Traits;
pub use units::Units;
pub use wavelaunch_lockstep::Isa;

/// A launch of fewer picoseconds than this runs natively, with no more thought.
const BRIEF: u64 = 20_000_000;
/// Roughly, those of one operation in native code.
const OPERATION: u64 = 250;
/// Code with no loops that took longer than this many times its operations was cold, or was interrupted.
const MOST_DELAY: u64 = 32;
/// A kernel with more classes of launches than this forgets their contests.
const MOST_CONTESTS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Native,
    Lockstep,
}

impl Kind {
    fn other(self) -> Self {
        match self {
            Self::Native => Self::Lockstep,
            Self::Lockstep => Self::Native,
        }
    }
}

/// An engine that a test or a benchmark wants for every launch that it can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pin {
    /// The native loop.
    Native,
    /// Lockstep, with at most these instructions.
    Lockstep(Isa),
}

thread_local! {
    static PINNED: Cell<Option<Pin>> = const { Cell::new(None) };
}

/// Sets the CPU's engine for this thread's launches, or with `None`, leaves it to the launcher again.
pub fn pin_engine(pin: Option<Pin>) {
    PINNED.set(pin);
}

/// The engines of one kernel.
pub(crate) struct Engines {
    traits: Traits,
    lockstep: Lockstep,
    /// By [`Kind`].
    costs: [AtomicU32; 2],
    /// By a hash of the launch's class. Two classes that shared one would only share a choice.
    contests: Map<u64, Arc<Mutex<Contest>>>,
}

/// One launch, and the planner's parts that have a say in it.
pub(crate) struct Question<'a, 'r> {
    pub target: &'a Target,
    pub model: &'a Model,
    pub gauge: &'a LazyGauge,
    pub runner: &'a dyn NativeRunner,
    pub request: &'r Request<'a>,
    pub units: &'r Units,
}

/// An engine, and why.
enum Decision {
    /// Nothing can change it.
    Forced(Kind, &'static str),
    Contested(Arc<Mutex<Contest>>, model::Rule),
}

impl Engines {
    pub fn new(kernel: &Arc<Kernel>, model: &Model, runner: &dyn NativeRunner) -> Self {
        let traits = Traits::of(kernel, &model.facts);
        let options = Options {
            finds_races: runner.checks(),
            is_serial: traits.serial.is_some(),
        };
        Self {
            lockstep: Lockstep::new(kernel.clone(), options),
            traits,
            costs: Default::default(),
            contests: Map::default(),
        }
    }

    #[inline]
    pub fn choose<'a>(&'a self, question: &Question<'a, '_>) -> Result<Choice<'a>> {
        let native = || Ok(Choice::native(&self.costs[Kind::Native as usize]));
        let (engine, contest) = match self.decide(question) {
            Decision::Forced(Kind::Native, _) => return native(),
            Decision::Forced(engine, _) => (engine, None),
            Decision::Contested(contest, _) => (Kind::Native, Some(contest)),
        };
        let items = question.units.all;
        let (leader, patience) = contest.as_ref().map_or((engine, None), |contest| {
            let mut contest = lock(contest);
            (contest.leader, contest.trial(items))
        });
        let engine = if patience.is_some() {
            leader.other()
        } else {
            leader
        };
        let job = match (leader, patience) {
            (Kind::Native, None) => None,
            _ => match self.job(question) {
                Ok(job) => Some(Box::new(job)),
                Err(error) if question.runner.checks() => return Err(error),
                Err(_) => return native(),
            },
        };
        let began = Instant::now();
        let timing = contest.map(|contest| Timing {
            contest,
            items,
            began,
            deadline: patience.and_then(|patience| began.checked_add(patience)),
            was_cut_short: AtomicBool::new(false),
        });
        Ok(Choice {
            engine,
            cost: &self.costs[engine as usize],
            job,
            timing,
        })
    }

    #[inline]
    fn decide(&self, question: &Question<'_, '_>) -> Decision {
        use Kind::{Lockstep, Native};
        match (self.traits.serial, PINNED.get()) {
            _ if question.runner.checks() => Decision::Forced(Lockstep, "it is being checked"),
            (Some(why), _) => Decision::Forced(Native, why),
            (_, Some(Pin::Native)) => Decision::Forced(Native, "it is pinned"),
            (_, Some(Pin::Lockstep(_))) => Decision::Forced(Lockstep, "it is pinned"),
            _ => match question.work() {
                work if self.is_brief(question, work) => {
                    Decision::Forced(Native, "the launch is brief")
                }
                work => self.weigh(question, work),
            },
        }
    }

    #[inline]
    fn is_brief(&self, question: &Question<'_, '_>, work: u64) -> bool {
        let measured = u64::from(self.costs[Kind::Native as usize].load(Relaxed));
        let counted = (work * question.unit_size() as u64).saturating_mul(OPERATION);
        // With loops, the last launch may have had other bounds; but only it tells of a `while`.
        let each = match measured > 0 && !question.model.facts.has_long_loop {
            true => measured.min(counted.saturating_mul(MOST_DELAY)),
            false => measured.max(counted),
        };
        each.saturating_mul(question.units.all as u64) < BRIEF
    }

    #[inline(never)]
    fn weigh(&self, question: &Question<'_, '_>, work: u64) -> Decision {
        let Question { target, units, .. } = *question;
        let has_rows = Arrangement::is_usual_in(&target.kernel, question.request.arrays);
        let threads = question.runner.threads();
        let rule @ (engine, why) = self.traits.pick(&target.kernel, units, has_rows, threads);
        if target.settings.tuning == Tuning::Model {
            return Decision::Forced(engine, why);
        }
        let class = (
            SizeClass::of(&units.extents),
            units.group,
            work.ilog2(),
            has_rows,
            threads,
        );
        let contest = || Arc::new(Mutex::new(Contest::new(engine)));
        let key = FixedState::default().hash_one(class);
        Decision::Contested(self.contests.get_or_make(key, MOST_CONTESTS, contest), rule)
    }

    fn job<'a>(&'a self, question: &Question<'a, '_>) -> Result<Job<'a>> {
        let Question { request, units, .. } = *question;
        let kernel = &question.target.kernel;
        let views = request
            .arrays
            .iter()
            .zip(&kernel.arrays)
            .map(|(array, param)| {
                let start = array.buffer.host_pointer();
                let start = start
                    .ok_or_else(|| Error::Launch("an array is not in the host's memory".into()))?;
                Ok(View {
                    first: start.wrapping_add(array.offset * param.element.size as usize),
                    shape: array.shape,
                    strides: array.strides,
                })
            });
        let launch = Launch {
            start: units.start,
            end: std::array::from_fn(|axis| units.start[axis] + units.extents[axis]),
            group: if kernel.sees_group {
                units.group
            } else {
                [1; MAX_RANK]
            },
            counts: units.counts,
            arrays: views.collect::<Result<_>>()?,
            arguments: request.arguments,
            updates: question.updates(),
            threads: question.runner.threads(),
            isa: match PINNED.get() {
                Some(Pin::Lockstep(isa)) => isa,
                _ => Isa::best(),
            },
        };
        Ok(self.lockstep.prepare(launch)?)
    }

    /// Puts the engine of the next launch, and why, at the head of a plan's reasons. It tells whether
    /// that is lockstep.
    pub fn explain(&self, question: &Question<'_, '_>, plan: &mut Plan) -> Result<bool> {
        let (engine, mut why, timed) = match self.decide(question) {
            Decision::Forced(engine, why) => (engine, why.to_owned(), None),
            Decision::Contested(contest, (picked, why)) => {
                let contest = lock(&contest);
                let why = if contest.leader == picked {
                    why
                } else {
                    "that was quicker"
                };
                plan.settled = contest.verdict.is_some();
                (contest.leader, why.to_owned(), Some(contest.verdict))
            }
        };
        let job = match (engine == Kind::Lockstep).then(|| self.job(question)) {
            Some(Err(error)) if question.runner.checks() => return Err(error),
            Some(Err(error)) => {
                (why, plan.settled) = (error.to_string(), true);
                None
            }
            job => job.transpose()?,
        };
        let mut reasons = vec![match &job {
            Some(job) => format!(
                "It runs in lockstep, each operation over a batch of up to {} items with {}, since {why}.",
                job.batch_items(),
                job.isa()
            ),
            None => format!("It runs as a native loop, one item after another, since {why}."),
        }];
        let other = if job.is_some() {
            "the native loop"
        } else {
            "lockstep"
        };
        reasons.extend(timed.filter(|_| job.is_some() == (engine == Kind::Lockstep)).map(|verdict| match verdict {
            None => format!("If the kernel gets hot, {other} is timed on its own launches, and the quicker is kept."),
            Some(Verdict::Took(ratio)) => format!("When it was timed, {other} took {ratio:.2} times as long."),
            Some(Verdict::CutShort) => format!("When it was timed, {other} fell behind and was cut short."),
        }));
        reasons.extend(job.iter().flat_map(Job::binned).map(|array| {
            let name = &question.target.kernel.arrays[array].name;
            format!("Each thread collects its updates of `{name}` in bins of its own, and then merges those.")
        }));
        plan.reasons.splice(..0, reasons);
        Ok(job.is_some())
    }
}

impl Question<'_, '_> {
    /// Roughly, the operations of one item.
    #[inline]
    fn work(&self) -> u64 {
        match self.model.facts.has_long_loop {
            true => (self.gauge.get(&self.target.kernel, self.model))
                .work(self.request)
                .min(1 << 40),
            false => self.model.facts.work.max(1),
        }
    }

    #[inline]
    fn unit_size(&self) -> usize {
        match self.target.kernel.sees_group {
            true => self.units.group.iter().product(),
            false => 1,
        }
    }

    /// Roughly, the atomic updates of one item: as many as its loops' rounds, if they are in those.
    fn updates(&self) -> usize {
        /// The operations of a typical round.
        const ROUND: u64 = 16;
        let facts = &self.model.facts;
        let atomics = facts
            .accesses
            .iter()
            .filter(|it| facts.atomic[it.array as usize]);
        match atomics.clone().any(|access| access.loop_depth > 0) {
            true => (self.work() / ROUND) as usize,
            false => atomics.count(),
        }
    }
}
