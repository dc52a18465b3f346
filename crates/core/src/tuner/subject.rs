//! A kernel with its arguments and range, as a search sees it.

use wavelaunch_launcher::ArrayArg;
use wavelaunch_search::{Config, Space, SpaceBuilder};
use wavelaunch_tune::record::ReportRecord;
use wavelaunch_tune::{Criterion, ElementType, Expected, FailureKind, Leeway, Params};

use crate::{Device, Error, Result};

/// Why one configuration cannot be made ready.
#[derive(Clone, Debug)]
pub(crate) struct Refusal {
    pub kind: FailureKind,
    pub error: Error,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let kind = FailureKind::DidNotLaunch;
        Self { kind, error }
    }
}

impl From<wavelaunch_launcher::Error> for Refusal {
    fn from(error: wavelaunch_launcher::Error) -> Self {
        Error::launcher(error).into()
    }
}

/// What a kernel does with one of its arrays.
#[derive(Clone, Debug)]
pub(crate) struct ArrayFacts {
    /// The argument that it is, or is part of.
    pub position: usize,
    pub element: ElementType,
    pub rank: usize,
    pub writable: bool,
}

impl ArrayFacts {
    #[inline]
    pub fn bytes(&self, array: &ArrayArg) -> usize {
        array.shape[..self.rank].iter().product::<usize>() * self.element.size
    }

    /// How many of its first axes have gaps. The rest make runs of elements that lie side by side.
    #[inline]
    pub fn gapped_axes(&self, array: &ArrayArg) -> usize {
        let mut run = 1;
        for axis in (0..self.rank).rev() {
            if array.shape[axis] != 1 && array.strides[axis] != run {
                return axis + 1;
            }
            run *= array.shape[axis];
        }
        0
    }

    #[inline]
    pub fn is_dense(&self, array: &ArrayArg) -> bool {
        self.bytes(array) == 0 || self.gapped_axes(array) == 0
    }
}

/// A kernel's arrays, which stay borrowed as it needs them for `'a`.
pub(crate) struct Arrays<'a> {
    pub device: &'a Device,
    pub all: Vec<(ArrayArg, ArrayFacts)>,
    /// Whether the kernel is in a vendor's language, where nothing keeps it inside its arrays or out
    /// of its inputs.
    pub is_source: bool,
    /// The marks that any of them may be given.
    pub leeway: Leeway,
}

impl Arrays<'_> {
    /// For each array, how it is verified if the user says nothing.
    pub fn criteria<'c>(&self) -> Vec<Criterion<'c>> {
        let criterion = |(_, facts): &(_, ArrayFacts)| {
            let expected = match facts.writable {
                true => Expected::Reference,
                false => Expected::Unchanged,
            };
            Criterion {
                leeway: self.leeway,
                ..Criterion::new(facts.position, expected)
            }
        };
        self.all.iter().map(criterion).collect()
    }
}

/// Whether the values that a launch has `set` count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pins {
    Kept,
    Ignored,
}

/// A kernel with its arguments and its range.
pub(crate) trait Subject: Sync {
    fn arrays(&self) -> Arrays<'_>;

    /// A report that names it, and has no trials.
    fn report(&self) -> ReportRecord;

    /// Its configurations.
    fn space(&self, pins: Pins) -> Result<SpaceBuilder<'_>>;

    /// The configuration of an untuned launch, if that may not be the first.
    fn default(&self, _pins: Pins) -> Option<Params> {
        None
    }

    /// Whether all these configurations are bound to give the results of `default`.
    fn are_alike(&self, _space: &Space, _default: &Params) -> bool {
        false
    }

    /// The items in a configuration's group, where that is known without compiling.
    fn group_items(&self, config: Config<'_>) -> Option<u64>;

    /// Compiles a configuration. Several threads may do so at once.
    fn build(&self, params: &Params) -> Result<Box<dyn Candidate + '_>, Refusal>;

    /// What ties a winner to the kernel as it now is.
    fn fingerprint(&self, params: &Params) -> String;
}

/// A compiled configuration.
pub(crate) trait Candidate: Send + Sync {
    /// Queues one launch.
    ///
    /// # Safety
    /// `arrays` are the subject's or copies of them, on the queue of `device`, and those that it
    /// writes are in no other use.
    unsafe fn launch(&self, device: &Device, arrays: &[&ArrayArg]) -> Result<()>;

    /// Whether it may read one of its arrays.
    fn reads(&self, array: usize) -> bool;

    /// The registers that each item has, if it is a source kernel and the driver tells.
    fn registers(&self) -> Option<u32> {
        None
    }

    /// The marks that it can be given in an array without the risk that it never ends.
    fn leeway(&self, _array: usize) -> Leeway {
        Leeway::Any
    }
}
