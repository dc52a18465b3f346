//! What a launch's items have to do, which decides its schedule as much as their number does.
//!
//! Row sums of 256 x 16 and of 256 x 2^20 have the same range, but the second has 65,536 times the
//! rounds. So a choice is kept for a size class and a *work class* together.

use std::sync::{Arc, OnceLock};

use wavelaunch_ir::analysis::{Lengths, Rounds};
use wavelaunch_ir::{Kernel, Location, ParamSource};

use crate::Request;
use crate::class::SizeClass;
use crate::knowledge::{ArraySet, Constants, Knowledge};
use crate::model::{LIGHT_WORK, Model};

/// Loops of up to this many rounds are told apart exactly.
const EXACT: u8 = 16;
/// The arrays with atomic updates whose lengths are told apart.
const MOST_ATOMIC: usize = 8;
/// The atomic updates that one cache line takes, one after another, in the time of a brief launch.
const BRIEF_UPDATES: usize = 1 << 13;
/// The elements of a cache line, for that purpose.
const LINE: usize = 32;

/// A [`Workload`], rounded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct WorkClass {
    aligned: ArraySet,
    /// As [`code`] gives them.
    rounds: [u8; 16],
    /// The base-2 logarithms of the lengths of [`Gauge::atomic`].
    lengths: [u8; MOST_ATOMIC],
}

/// A count up to [`EXACT`] as it is, and a greater one as the power of two that it rounds up to.
fn code(count: u64) -> u8 {
    match u8::try_from(count) {
        Ok(count @ ..=EXACT) => count,
        _ => EXACT + logarithm(count),
    }
}

/// The greatest count that has this code.
fn greatest(code: u8) -> u64 {
    match code {
        ..=EXACT => code.into(),
        _ => 1 << (code - EXACT),
    }
}

/// Rounded up, and small enough to shift a `usize` by.
fn logarithm(count: u64) -> u8 {
    let most = 1 << (usize::BITS - 1);
    count.min(most).next_power_of_two().ilog2() as u8
}

/// Measures the launches of one kernel.
pub(crate) struct Gauge {
    pub knowledge: Knowledge,
    pub lengths: Lengths,
    /// The arrays that are updated atomically, with their ranks.
    atomic: Vec<(u32, usize)>,
}

/// A [`Gauge`] that is made when it is first needed.
#[derive(Default)]
pub(crate) struct LazyGauge(OnceLock<Gauge>);

impl LazyGauge {
    pub fn get(&self, kernel: &Arc<Kernel>, model: &Model) -> &Gauge {
        self.0.get_or_init(|| Gauge::new(kernel, model))
    }
}

impl Gauge {
    fn new(kernel: &Arc<Kernel>, model: &Model) -> Self {
        let arrays = (0..).zip(&kernel.arrays);
        let atomic = arrays.filter(|(array, _)| model.facts.atomic[*array as usize]);
        let atomic = atomic.map(|(array, param)| (array, param.rank));
        Self {
            knowledge: Knowledge::new(kernel),
            lengths: Lengths::of(kernel),
            atomic: atomic.take(MOST_ATOMIC).collect(),
        }
    }

    /// Roughly, the operations of one item of a launch.
    pub fn work(&self, request: &Request<'_>) -> u64 {
        self.lengths.work(&self.rounds(request)).max(1)
    }

    fn rounds(&self, request: &Request<'_>) -> Rounds {
        (self.lengths).measure(|input| request.number(ParamSource::Input(input)).unwrap_or(0))
    }

    /// The workload of no launch in particular.
    pub fn blank(&self) -> Workload<'_> {
        Workload {
            gauge: self,
            constants: self.knowledge.no_constants(),
            class: WorkClass::default(),
            is_brief: false,
        }
    }

    /// The workload of a launch whose range is in `size`.
    pub fn measure(&self, model: &Model, size: &SizeClass, request: &Request<'_>) -> Workload<'_> {
        let mut workload = self.blank();
        workload.class.rounds = self.rounds(request).map(code);
        for (length, &(array, rank)) in workload.class.lengths.iter_mut().zip(&self.atomic) {
            let shape = request.arrays[array as usize].shape.iter().take(rank);
            *length = logarithm(shape.fold(1, |all, &n| all.saturating_mul(n as u64)));
        }
        workload.is_brief = workload.is_over_at_once(model, size);
        // A brief launch gains nothing by these, and would use up the few sets that there may be.
        if !workload.is_brief {
            workload.constants = self.knowledge.constants(request);
            workload.class.aligned = self.knowledge.aligned(request, workload.constants);
        }
        workload
    }
}

/// What one launch has to do. All that it tells holds for its whole class.
#[derive(Clone, Copy)]
pub(crate) struct Workload<'a> {
    pub gauge: &'a Gauge,
    pub constants: &'a Constants,
    pub class: WorkClass,
    /// Whether the launch is surely over in about the time that it takes to start.
    pub is_brief: bool,
}

impl Workload<'_> {
    pub fn is_aligned(&self, array: u32) -> bool {
        self.class.aligned.contains(array)
    }

    pub fn rounds(&self, location: Location) -> usize {
        let rounds = self.class.rounds.map(greatest);
        let rounds = self.gauge.lengths.rounds_at(location, &rounds);
        rounds.try_into().unwrap_or(usize::MAX)
    }

    pub fn len(&self, array: u32) -> usize {
        let index = self.gauge.atomic.iter().position(|it| it.0 == array);
        index.map_or(usize::MAX, |index| 1 << self.class.lengths[index])
    }

    pub fn work(&self) -> u64 {
        self.gauge.lengths.work(&self.class.rounds.map(greatest))
    }

    fn is_over_at_once(&self, model: &Model, size: &SizeClass) -> bool {
        let is_contended = |&(array, _): &(u32, usize)| {
            size.items / self.len(array).div_ceil(LINE) > BRIEF_UPDATES
        };
        if size.items > model.capacity()
            || !self.gauge.lengths.are_certain()
            || self.gauge.atomic.iter().any(is_contended)
        {
            return false;
        }
        // A loop's work is mostly loads, each of which costs several operations.
        let weight = if model.facts.has_long_loop { 8 } else { 1 };
        let work = self.work();
        work <= LIGHT_WORK
            && work * weight * size.items as u64 <= LIGHT_WORK * model.capacity() as u64
    }
}
