//! One item of a group.

use wavelaunch_lower::faults;

use super::builtin::{Named, builtin, is, twins};
use super::describe::Slot;
use super::index::ArrayIndex;
use super::item::Item;
use crate::cpu::fault::{self, Name};
use crate::cpu::header::{Header, Mode};
use crate::cpu::sweep::{Group, Wait};
use crate::host::range::{dense_strides, flatten, leading};
use crate::{Array, Element, IntoShape, Number};

/// One item of a group whose items can share memory and wait for each other.
///
/// Groups are whole, so items past the end of the range run too, and must reach each barrier and
/// collective. Unless you give one, the group size is a power of two on each axis, and stays the
/// same for a kernel and a range.
///
/// ```
/// # use wavelaunch::prelude::*;
/// #[kernel]
/// fn row_sums(item: GroupItem<1>, matrix: &Array<f32, 2>, sums: &mut Array<f32>) {
///     let ([row], [me], [size]) = (item.group(), item.local(), item.group_size());
///     let mut part = 0.0;
///     for column in (me..matrix.shape()[1]).step_by(size) {
///         part += matrix[[row, column]];
///     }
///     let sum = item.group_sum(part);
///     if me == 0 {
///         sums[row] = sum;
///     }
/// }
///
/// let device = Device::best()?;
/// let matrix = Array::full(&device, [2, 1000], 0.5)?;
/// let mut sums = Array::zeros(&device, 2)?;
/// row_sums(&matrix, &mut sums).launch_groups(2)?;
/// assert_eq!(sums.to_vec()?, [500.0, 500.0]);
/// # Ok::<(), wavelaunch::Error>(())
/// ```
///
/// # Only in a kernel
///
/// | Method | Does |
/// | --- | --- |
/// | `shared::<T, M>(shape)` | Makes a zeroed `Array<T, M>` that the group shares. Bind it with `let`, outside loops and branches; its shape depends only on constants, tuned values and the group size |
/// | `barrier()` | Waits for the whole group, whose writes are then visible |
/// | `group_sum(x)`, `group_min(x)`, `group_max(x)` | Combines a number over the group |
/// | `group_prefix_sum(x)` | The sum over the items before this one, in row-major order |
/// | `group_any(b)`, `group_all(b)` | Combines a `bool` over the group |
/// | `group_broadcast(x, from)` | The `x` of the item whose local index is `from` |
/// | `subgroup_sum::<N>(x)`, `subgroup_min`, `subgroup_max`, `subgroup_prefix_sum` | Likewise over each `N` consecutive items, in row-major order. `N` is a power of two up to 64, and divides the group's size |
/// | `subgroup_shuffle::<N>(x, from)` | The `x` of the subgroup's item number `from`, which each item picks for itself |
/// | `subgroup_ballot::<N>(b)` | A `u64` whose bit `k` is the `b` of the subgroup's item number `k` |
///
/// The whole group must reach a subgroup's collective too, but that is not a barrier.
/// The automatic group size is a multiple of `N`. A subgroup's float sum adds neighbours, then
/// neighbouring pairs and so on, on every device. A `from` of `N` or more is a fault.
///
/// A helper that waits takes the `GroupItem` as a parameter, spelled so and not through a type alias.
#[derive(Clone, Copy, Debug)]
pub struct GroupItem<const N: usize> {
    pub(crate) item: Item<N>,
    pub(crate) local: [usize; N],
    /// `local`, flattened.
    pub(crate) flat: usize,
    /// It outlives the item, and stays on its thread.
    pub(crate) group: *const Group,
}

impl<const N: usize> GroupItem<N> {
    /// Its index on each axis. Past the end of the range, [`in_range`](Self::in_range) is false.
    #[inline(always)]
    pub fn index(self) -> [usize; N] {
        self.item.index()
    }

    /// Its position in the range, in row-major order, from 0. It means nothing past the range's end.
    #[inline(always)]
    pub fn linear(self) -> usize {
        self.item.linear()
    }

    /// How many items the range has on each axis.
    #[inline(always)]
    pub fn range(self) -> [usize; N] {
        self.item.range()
    }

    /// Its index within its group.
    #[inline(always)]
    pub fn local(self) -> [usize; N] {
        self.local
    }

    /// Its group's index, from 0.
    #[inline(always)]
    pub fn group(self) -> [usize; N] {
        leading(&self.state().id)
    }

    /// How many items a group has on each axis.
    #[inline(always)]
    pub fn group_size(self) -> [usize; N] {
        leading(&self.state().size)
    }

    /// How many groups there are on each axis.
    #[inline(always)]
    pub fn group_count(self) -> [usize; N] {
        leading(&self.state().count)
    }

    /// Whether it is in the range, and does not merely fill up its group.
    #[inline(always)]
    pub fn in_range(self) -> bool {
        let Item {
            index,
            start,
            extents,
        } = self.item;
        (0..N).all(|axis| index[axis].wrapping_sub(start[axis]) < extents[axis])
    }

    #[inline(always)]
    pub(super) fn state(&self) -> &Group {
        // SAFETY: the runner keeps the group alive, and unchanged but for its cells, while any of
        // its items runs; and a kernel cannot keep an item.
        unsafe { &*self.group }
    }
}

/// What the twin of a barrier or collective returns.
type Waiting<T, M> = (Wait<T>, Named<T, M>);

macro_rules! reduction {
    ($name:ident $(<$t:ident: $bound:ident>)? ($ty:ty) as $op:ident = $combine:expr) => {
        #[inline(always)]
        pub fn $name$(<$t: $bound>)?(self, value: $ty) -> Waiting<$ty, is::reduce::$op> {
            builtin(self.state().fold(self.flat, value, $combine))
        }
    };
}

#[doc(hidden)]
impl<const N: usize> GroupItem<N> {
    twins! {
        pub fn device_index(self) -> [usize; N] as is::Index = self.index();
        pub fn device_linear(self) -> usize as is::Linear = self.linear();
        pub fn device_range(self) -> [usize; N] as is::Range = self.range();
        pub fn device_local(self) -> [usize; N] as is::Local = self.local();
        pub fn device_group(self) -> [usize; N] as is::Group = self.group();
        pub fn device_group_size(self) -> [usize; N] as is::GroupSize = self.group_size();
        pub fn device_group_count(self) -> [usize; N] as is::GroupCount = self.group_count();
        pub fn device_in_range(self) -> bool as is::InRange = self.in_range();
    }

    #[inline(always)]
    #[track_caller]
    pub fn device_shared<T: Element, const M: usize>(
        self,
        shape: impl IntoShape<M>,
    ) -> (Array<T, M>, Named<T, is::Shared>) {
        let (shape, mut header) = (shape.extents(), Header::on_host([0; M]));
        header.mode = Mode::Shared;
        if let Some(strides) = dense_strides(shape)
            && let Some(first) = self.state().block::<T>(self.flat, shape.iter().product())
        {
            (header.first, header.shape, header.strides) = (first, shape, strides);
        } else {
            fault::require(
                false,
                "the items of a group must all make the same shared arrays",
            );
        }
        // SAFETY: the block is zeroed and aligned room for that many `T`s, which lasts as long as
        // the group and which only this thread uses. Otherwise the shape is empty.
        builtin(unsafe { Array::in_kernel(header) })
    }

    #[inline(always)]
    pub fn device_barrier(self) -> Waiting<(), is::Barrier> {
        builtin(self.state().barrier())
    }

    #[inline(always)]
    pub fn device_group_sum<T: Number>(self, value: T) -> Waiting<T, is::reduce::Add> {
        builtin(self.state().sum(self.flat, value, false))
    }

    #[inline(always)]
    pub fn device_group_prefix_sum<T: Number>(self, value: T) -> Waiting<T, is::PrefixSum> {
        builtin(self.state().sum(self.flat, value, true))
    }

    reduction!(device_group_min<T: Number>(T) as Min = |a, b| a.device_min(b).0);
    reduction!(device_group_max<T: Number>(T) as Max = |a, b| a.device_max(b).0);
    reduction!(device_group_any(bool) as Or = |a, b| a | b);
    reduction!(device_group_all(bool) as And = |a, b| a & b);

    #[inline(always)]
    #[track_caller]
    pub fn device_group_broadcast<T: Element>(
        self,
        value: T,
        from: impl ArrayIndex<N>,
    ) -> Waiting<T, is::Broadcast> {
        let (from, size) = (from.axes(), self.group_size());
        let inside = fault::check_index(Name::Local(faults::GROUP), from, size);
        builtin(self.state().gather(self.flat, |words| {
            if inside && flatten(from, size) == self.flat {
                value.write(&mut |word| words.push(word));
            }
            None
        }))
    }
}

/// Names a shared array, for faults.
#[inline(always)]
pub fn shared<T, const M: usize, D>(
    _: Slot<D>,
    name: &'static str,
    twin: (Array<T, M>, D),
) -> Array<T, M> {
    let mut array = twin.0;
    array.header.name = Name::Local(name);
    array
}
