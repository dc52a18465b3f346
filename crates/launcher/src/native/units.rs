//! A launch on the CPU as numbered units of work.

use wavelaunch_ir::{Kernel, MAX_RANK};

use crate::{Axes, Error, Result, Span};

/// The items of a launch, or for a group kernel, its groups. Axes past the rank have one.
pub struct Units {
    /// Where the range starts.
    pub start: Axes,
    /// Its items along each axis.
    pub extents: Axes,
    /// The group's size.
    pub group: Axes,
    /// Units along each axis.
    pub counts: Axes,
    /// How many there are.
    pub all: usize,
}

impl Units {
    #[inline]
    pub(crate) fn new(kernel: &Kernel, span: &Span, group: Axes) -> Result<Self> {
        let too_many = || Error::Launch("the range has more items than a `usize` can count".into());
        let mut units = Self {
            start: [0; MAX_RANK],
            extents: [0; MAX_RANK],
            group,
            counts: [1; MAX_RANK],
            all: 1,
        };
        for axis in 0..kernel.rank {
            (units.start[axis], units.extents[axis]) = match span {
                Span::Items { start, end } => (start[axis], end[axis] - start[axis]),
                Span::Groups(count) => (
                    0,
                    count[axis].checked_mul(group[axis]).ok_or_else(too_many)?,
                ),
            };
            units.counts[axis] = match kernel.sees_group {
                true => units.extents[axis].div_ceil(group[axis]),
                false => units.extents[axis],
            };
        }
        units.all = match units.counts.contains(&0) {
            true => 0,
            false => (units.counts.iter())
                .try_fold(1usize, |all, count| all.checked_mul(*count))
                .ok_or_else(too_many)?,
        };
        Ok(units)
    }
}
