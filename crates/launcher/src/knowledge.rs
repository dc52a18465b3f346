//! Decides what a build may assume of a launch, and keeps the different answers few.
//!
//! Each answer is a compile. A kernel's first few sets of constants are known exactly. A launch with
//! yet another gets the most that is true of it among those sets and what they all agree on. So after
//! filters of 3 x 3, 5 x 3, 7 x 3 and 9 x 3, one of 11 x 3 has a constant width, and one of 4 x 4
//! has no constant. Sets of aligned arrays are kept few in the same way.

use std::sync::{Arc, OnceLock};

use wavelaunch_ir::analysis::worth_knowing;
use wavelaunch_ir::outline::Outline;
use wavelaunch_ir::{Kernel, Known, ParamSource, Schedule, WIDEST_ACCESS};

use crate::Request;

/// The sets of constants, and of aligned arrays, that are known exactly.
const TAILORED: usize = 4;

/// One set of constants.
pub(crate) struct Constants {
    /// Tells it from the kernel's other sets. The empty one has 0.
    pub id: u8,
    pub values: Vec<(ParamSource, u64)>,
    outline: OnceLock<Outline>,
}

impl Constants {
    const fn new(id: usize, values: Vec<(ParamSource, u64)>) -> Self {
        Self {
            id: id as u8,
            values,
            outline: OnceLock::new(),
        }
    }
}

/// Some of a kernel's arrays. Those past the 64th are in no set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ArraySet(u64);

impl ArraySet {
    pub fn contains(self, array: u32) -> bool {
        self.0.checked_shr(array).is_some_and(|bits| bits & 1 == 1)
    }
}

/// A [`Known`] that takes no allocation to make.
#[derive(Clone, Copy, Default)]
pub(crate) struct Assumed<'a> {
    constants: Option<&'a Constants>,
    aligned: ArraySet,
}

impl Assumed<'_> {
    /// Equal keys of one kernel stand for equal [`Known`]s.
    pub fn key(&self) -> (u8, ArraySet) {
        (self.constants.map_or(0, |set| set.id), self.aligned)
    }

    pub fn known(&self) -> Known {
        Known {
            constants: (self.constants).map_or_else(Vec::new, |set| set.values.clone()),
            aligned: (0..u64::BITS)
                .filter(|&n| self.aligned.contains(n))
                .collect(),
        }
    }
}

/// All that builds of one kernel assume. A launch gets the same answer each time that it asks.
pub(crate) struct Knowledge {
    kernel: Arc<Kernel>,
    worth: Vec<(ParamSource, u64)>,
    none: Constants,
    tailored: [OnceLock<Constants>; TAILORED],
    /// What all of those agree on.
    agreed: OnceLock<Constants>,
    /// Besides these, all arrays and none are always sets.
    alignments: [OnceLock<ArraySet>; TAILORED],
}

impl Knowledge {
    pub fn new(kernel: &Arc<Kernel>) -> Self {
        Self {
            kernel: kernel.clone(),
            worth: worth_knowing(kernel),
            none: Constants::new(0, Vec::new()),
            tailored: Default::default(),
            agreed: OnceLock::new(),
            alignments: Default::default(),
        }
    }

    /// Whether the build of a schedule assumes anything.
    pub fn matters_to(schedule: &Schedule) -> bool {
        schedule.specialise || schedule.stage > 0 || schedule.widen > 1
    }

    /// What the build of such a schedule assumes of a launch.
    pub fn assumed(&self, request: &Request<'_>, schedule: &Schedule) -> Assumed<'_> {
        let constants = match schedule.specialise {
            true => self.constants(request),
            false => &self.none,
        };
        Assumed {
            constants: Some(constants),
            aligned: self.aligned(request, constants),
        }
    }

    /// The empty set.
    pub fn no_constants(&self) -> &Constants {
        &self.none
    }

    pub fn constants(&self, request: &Request<'_>) -> &Constants {
        let small = || {
            self.worth.iter().filter_map(|&(source, most)| {
                Some((source, request.number(source).filter(|&n| n <= most)?))
            })
        };
        if small().next().is_none() {
            return &self.none;
        }
        for (index, slot) in self.tailored.iter().enumerate() {
            let set = slot.get_or_init(|| Constants::new(index + 1, small().collect()));
            if small().eq(set.values.iter().copied()) {
                return set;
            }
        }
        let tailored = || self.tailored.iter().filter_map(OnceLock::get);
        let agreed = self.agreed.get_or_init(|| {
            let mut values = tailored().next().unwrap_or(&self.none).values.clone();
            values.retain(|value| tailored().all(|set| set.values.contains(value)));
            Constants::new(TAILORED + 1, values)
        });
        // The last of equals wins, so that no set is compiled twice under two names.
        let sets = [agreed].into_iter().chain(tailored()).chain([&self.none]);
        let right = sets.filter(|set| are_right(&set.values, request));
        (right.max_by_key(|set| set.values.len())).unwrap_or(&self.none)
    }

    /// Arrays that are aligned, given that some strides are constants.
    pub fn aligned(&self, request: &Request<'_>, constants: &Constants) -> ArraySet {
        let count = (request.arrays.len() as u32).min(u64::BITS);
        let aligned = (0..count).filter(|&n| self.is_aligned(request, n, &constants.values));
        let truth = ArraySet(aligned.fold(0, |bits, array| bits | 1 << array));
        let mut slots = self.alignments.iter();
        if [0, count].contains(&truth.0.count_ones())
            || slots.any(|slot| *slot.get_or_init(|| truth) == truth)
        {
            return truth;
        }
        let sets = self.alignments.iter().filter_map(OnceLock::get).copied();
        let right = sets.filter(|set| set.0 & !truth.0 == 0);
        (right.max_by_key(|set| set.0.count_ones())).unwrap_or_default()
    }

    fn is_aligned(&self, request: &Request<'_>, array: u32, known: &[(ParamSource, u64)]) -> bool {
        let param = &self.kernel.arrays[array as usize];
        let arg = request.arrays[array as usize];
        let is_whole = |elements: usize| {
            (elements.wrapping_mul(param.element.size as usize)).is_multiple_of(WIDEST_ACCESS)
        };
        let is_constant =
            |axis| (known.iter()).any(|it| it.0 == ParamSource::Stride { array, axis });
        let mut strides = (0..).zip(&arg.strides[..param.rank.saturating_sub(1)]);
        is_whole(arg.offset)
            && strides.all(|(axis, &stride)| is_whole(stride) || is_constant(axis))
            && arg.buffer.is_aligned()
    }

    /// Whether a program that was compiled with `known` may run in a launch.
    pub fn holds(&self, known: &Known, request: &Request<'_>) -> bool {
        are_right(&known.constants, request)
            && (known.aligned.iter()).all(|&n| self.is_aligned(request, n, &known.constants))
    }

    /// The kernel as it is with one of its sets of constants.
    pub fn outline<'a>(&self, constants: &'a Constants) -> &'a Outline {
        (constants.outline).get_or_init(|| Outline::of(&self.kernel, &constants.values))
    }
}

fn are_right(constants: &[(ParamSource, u64)], request: &Request<'_>) -> bool {
    (constants.iter()).all(|&(source, value)| request.number(source) == Some(value))
}
