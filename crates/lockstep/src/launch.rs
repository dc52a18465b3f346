//! What a launch is given, and the fault that it may give back.

use smallvec::SmallVec;
use wavelaunch_ir::{Location, MAX_RANK};

use crate::Isa;

/// An array in the host's memory. Sizes are in elements.
#[derive(Clone, Copy, Debug)]
pub struct View {
    /// Its first element.
    pub first: *mut u8,
    /// Its extents.
    pub shape: [usize; MAX_RANK],
    /// The distance from one index to the next along each axis.
    pub strides: [usize; MAX_RANK],
}

// SAFETY: it is only an address. `Job::run` is where its use is vouched for.
unsafe impl Sync for View {}

impl View {
    /// The elements from its first to its last, those in any gaps included.
    pub(crate) fn reach(&self, rank: usize) -> usize {
        let mut axes = self.shape[..rank].iter().zip(&self.strides);
        let last = axes.try_fold(0, |last, (side, stride)| {
            Some(last + side.checked_sub(1)? * stride)
        });
        last.map_or(0, |last| last + 1)
    }
}

/// What a launch runs on. Axes past the kernel's rank have one unit.
pub struct Launch<'a> {
    /// Where the range starts.
    pub start: [usize; MAX_RANK],
    /// Where it ends.
    pub end: [usize; MAX_RANK],
    /// The sides of a group, or all 1 if the kernel cannot see those.
    pub group: [usize; MAX_RANK],
    /// The *units* along each axis: groups of that size. None is 0, and a `usize` can count them all.
    pub counts: [usize; MAX_RANK],
    /// The kernel's arrays. If the last is left out, it stands for the items' values: see [`Job::run`](crate::Job::run).
    pub arrays: SmallVec<[View; 4]>,
    /// The bits of the kernel's arguments.
    pub arguments: &'a [u64],
    /// Roughly, how many atomic updates an item makes.
    pub updates: usize,
    /// How many threads may share it.
    pub threads: usize,
    /// The widest instructions to use, if the processor has them.
    pub isa: Isa,
}

/// A failed check, or a race.
#[derive(Clone, Debug)]
pub struct Fault {
    /// Its line.
    pub location: Location,
    /// The index of its item.
    pub item: Vec<usize>,
    /// What was wrong.
    pub message: String,
}
