//! Size classes: ranges that are alike enough to share a schedule.

use crate::Axes;

/// Extents up to this are told apart exactly, since they decide a group's shape.
const EXACT: usize = 16;

/// The ranges whose extents, and whose numbers of items, round up to the same powers of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SizeClass {
    /// The greatest extents in the class.
    pub extents: Axes,
    /// The greatest number of items in the class.
    pub items: usize,
}

impl SizeClass {
    /// The class of a range. An empty axis counts as one item long.
    pub fn of(extents: &Axes) -> Self {
        let round_up = |n: usize| n.checked_next_power_of_two().unwrap_or(usize::MAX);
        let extents = extents.map(|n| n.max(1));
        Self {
            extents: extents.map(|n| if n <= EXACT { n } else { round_up(n) }),
            items: round_up(extents.into_iter().fold(1, usize::saturating_mul)),
        }
    }

    /// The class of a launch of whole groups: no group size pads it.
    pub fn unbounded(rank: usize) -> Self {
        Self {
            extents: std::array::from_fn(|axis| if axis < rank { usize::MAX } else { 1 }),
            items: usize::MAX,
        }
    }

    /// The least extent along an axis.
    pub fn least(&self, axis: usize) -> usize {
        match self.extents[axis] {
            n if n <= EXACT => n,
            n => n / 2 + 1,
        }
    }
}
