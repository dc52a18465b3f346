//! One item of a range.

use super::builtin::{is, twins};
use crate::host::range::flatten;

/// One item of a range of `N` axes: the first parameter of most kernels.
///
/// Items are independent, so the launcher may group, reorder and merge them freely. For items that
/// work together, see [`GroupItem`](crate::GroupItem).
///
/// ```
/// # use wavelaunch::prelude::*;
/// #[kernel]
/// fn number(item: Item<2>, out: &mut Array<usize, 2>) {
///     out[item.index()] = item.linear();
/// }
///
/// let mut out = Array::zeros(&Device::best()?, [2, 3])?;
/// number(&mut out).launch([0..2, 1..3])?;
/// assert_eq!(out.to_vec()?, [0, 0, 1, 0, 2, 3]);
/// # Ok::<(), wavelaunch::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Item<const N: usize> {
    pub(crate) index: [usize; N],
    pub(crate) start: [usize; N],
    pub(crate) extents: [usize; N],
}

impl<const N: usize> Item<N> {
    /// Its index on each axis, which starts where the range does.
    #[inline(always)]
    pub fn index(self) -> [usize; N] {
        self.index
    }

    /// Its position in the range, in row-major order, from 0.
    #[inline(always)]
    pub fn linear(self) -> usize {
        let past_start =
            std::array::from_fn(|axis| self.index[axis].wrapping_sub(self.start[axis]));
        flatten(past_start, self.extents)
    }

    /// How many items the range has on each axis.
    #[inline(always)]
    pub fn range(self) -> [usize; N] {
        self.extents
    }
}

#[doc(hidden)]
impl<const N: usize> Item<N> {
    twins! {
        pub fn device_index(self) -> [usize; N] as is::Index = self.index();
        pub fn device_linear(self) -> usize as is::Linear = self.linear();
        pub fn device_range(self) -> [usize; N] as is::Range = self.range();
    }
}
