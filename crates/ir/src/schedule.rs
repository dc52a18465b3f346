//! How a range's work is laid over a device.

use crate::MAX_RANK;

/// A thread's own part of a tile is a loop, which the `faults` pass must never cut short.
const MOST_STAGED: u32 = 256;
const MOST_BINS: u32 = 1 << 16;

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
    /// Whether small extents and strides become constants, and loops are reshaped around them.
    pub specialise: bool,
    /// How many rounds of an item's loop pass through shared memory at a time. If it is not 0,
    /// strided accesses outside loops pass through it too.
    pub stage: u32,
    /// Threads for each item, of which all but one only help with its loops. They multiply the
    /// group's threads. More than 1 needs one item a thread, and `stage` to be a multiple of it.
    pub spread: u32,
    /// How many of a thread's items along the fastest axis are neighbours, and so share wide
    /// accesses. It is a power of two that divides their number.
    pub widen: u32,
    /// If not 0, a group combines the atomic updates of this many tiles of items, which it runs one
    /// after another along the slowest axis.
    pub combine: u32,
    /// How many elements of each array that is updated so are counted in shared memory first.
    pub bins: u32,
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
            specialise: false,
            stage: 0,
            spread: 1,
            widen: 1,
            combine: 0,
            bins: 0,
        }
    }

    /// What is wrong with its transforms, for a kernel that [may have
    /// some](crate::analysis::Facts::can_coarsen) or not.
    pub fn flaw(&self, may_transform: bool) -> Option<&'static str> {
        let fastest = self.items.get(self.order[0]).copied().unwrap_or(1);
        let is_shared_out = self.stage > 0 && self.stage.is_multiple_of(self.spread);
        Some(
            if !self.widen.is_power_of_two() || !fastest.is_multiple_of(self.widen as usize) {
                "a thread's neighbouring items must be a power of two that divides its items"
            } else if self.spread != 1 && !(is_shared_out && self.items_per_thread() == 1) {
                "an item's threads must divide its staged rounds, and run no other item"
            } else if self.stage / self.spread > MOST_STAGED || self.bins > MOST_BINS {
                "a thread can stage 256 rounds at most, and a group can have 65,536 bins"
            } else if (self.specialise || self.cooperates()) && !may_transform {
                "this kernel's items must run as they are written"
            } else {
                return None;
            },
        )
    }

    /// Threads in a group.
    #[inline]
    pub fn threads(&self) -> usize {
        (self.group.into_iter()).fold(self.spread as usize, usize::saturating_mul)
    }

    /// Items that one thread runs at a time.
    #[inline]
    pub fn items_per_thread(&self) -> usize {
        self.items.into_iter().fold(1, usize::saturating_mul)
    }

    /// Whether a group's threads work together, so that its size must be a constant.
    #[inline]
    pub fn cooperates(&self) -> bool {
        self.stage > 0 || self.combine > 0
    }

    /// The tiles that a group runs along an axis of a range of this rank.
    #[inline]
    pub fn turns(&self, axis: usize, rank: usize) -> usize {
        match axis == self.order[rank - 1] {
            true => self.combine.max(1) as usize,
            false => 1,
        }
    }

    /// Where the first tile begins along an axis whose items begin at `start`. Wide accesses need
    /// that to be a multiple of their width, so it may be a few items early.
    #[inline]
    pub fn origin(&self, axis: usize, start: usize) -> usize {
        match axis == self.order[0] {
            true => start & !(self.widen.max(1) as usize - 1),
            false => start,
        }
    }
}
