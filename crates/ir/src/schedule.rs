//! How a range's work is laid over a device.

use crate::MAX_RANK;

/// One way to run a kernel. All give the same results, apart from the order of atomics and what a
/// group kernel makes of its group's size.
///
/// An axis has `ceil(extent / (group * items))` groups. So `group = [2, 64]` with `items = [4, 1]`
/// cuts a range of 100 x 640 into 13 x 10 groups of 128 threads, and each thread runs four rows.
///
/// Each field is one *choice*. The launcher's `choices` module says how it is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Schedule {
    /// The range's axes, the fastest first, and then the unused ones. The first two lie along
    /// hardware dimensions 0 and 1, and all the rest along 2. A group kernel's last axis is first.
    pub order: [usize; MAX_RANK],
    /// Threads in a group along each axis, and 1 past the kernel's rank.
    pub group: [usize; MAX_RANK],
    /// Items a thread along each axis, and 1 past the kernel's rank. All are 1 unless
    /// [`can_coarsen`](crate::analysis::Facts::can_coarsen) holds.
    pub items: [usize; MAX_RANK],
}

impl Schedule {
    /// One item a thread in groups with these sides, of which the last is the fastest.
    pub fn plain(sides: &[usize]) -> Self {
        let mut order = std::array::from_fn(|axis| axis);
        order[..sides.len()].reverse();
        Self {
            order,
            group: std::array::from_fn(|axis| sides.get(axis).copied().unwrap_or(1)),
            items: [1; MAX_RANK],
        }
    }

    /// Threads in a group.
    #[inline]
    pub fn threads(&self) -> usize {
        self.group.into_iter().fold(1, usize::saturating_mul)
    }

    /// Items that one thread runs.
    #[inline]
    pub fn items_per_thread(&self) -> usize {
        self.items.into_iter().fold(1, usize::saturating_mul)
    }
}
