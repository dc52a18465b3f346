//! What a kernel is compiled for.

use wavelaunch_ir::{MAX_RANK, SiteSet};

use crate::Isa;

/// All that sets one program of a kernel apart from another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Variant {
    pub isa: Isa,
    pub rank: usize,
    /// The sides of a unit: of a group, or all 1.
    pub group: [usize; MAX_RANK],
    /// The first axis along which a batch has several units. It has all those of the later axes.
    pub first_spanned: usize,
    /// Whether the last axis of every array is contiguous.
    pub has_rows: bool,
    /// Whether the last array stands for the values of a batch's items, one after another.
    pub stores_values: bool,
    pub finds_races: bool,
    /// Whether a group's items run one at a time, from barrier to barrier.
    pub takes_turns: bool,
    /// The checks to drop.
    pub proved: SiteSet,
}

impl Variant {
    /// The lanes of a unit.
    pub fn unit_size(&self) -> usize {
        self.group.iter().product()
    }

    pub fn has_one_unit(&self) -> bool {
        self.first_spanned == self.rank
    }
}
