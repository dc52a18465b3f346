//! Groups on the CPU.
//!
//! A function that takes a `GroupItem` is a future, which yields at each barrier. One thread polls
//! a group's items in turn, in *sweeps*. A collective takes one sweep: each item adds its part as
//! it arrives, and reads the result when it is next polled.

use std::any::TypeId;
use std::cell::{Cell, RefCell};
use std::future::Future;
use std::pin::Pin;
use std::task::{Context, Poll};

use wavelaunch_ir::Scalar;
use wavelaunch_lower::faults;

use super::describe::{Builtin, Slot, Twin, builtin};
use super::fault;
use super::index::{ArrayIndex, Header, Mode, Name};
use super::item::{Item, getters};
use super::value::{Value, Words};
use crate::host::range::{dense_strides, flatten, leading};
use crate::{Array, Axes, Element, IntoShape, Number};

/// More shared memory than any device has. The launcher has checked the real limit already.
const MOST_SHARED_BYTES: usize = 1 << 24;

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
#[derive(Clone, Copy, Debug)]
pub struct GroupItem<const N: usize> {
    pub(crate) item: Item<N>,
    pub(crate) local: [usize; N],
    /// `local`, flattened.
    pub(crate) place: usize,
    /// It outlives the item, and stays on its thread.
    pub(crate) group: *const Group,
}

/// What the items of one group have in common.
#[derive(Default)]
pub(crate) struct Group {
    pub id: Axes,
    pub size: Axes,
    pub count: Axes,
    sweep: Cell<usize>,
    /// The results of this sweep's collective and the last one's, by the sweep's parity.
    gathered: [RefCell<Vec<u64>>; 2],
    /// Kept from group to group, so that a launch allocates nothing once warm.
    blocks: RefCell<Vec<SharedBlock>>,
    /// How many of the blocks this group has made.
    made: Cell<usize>,
    /// How many of them each item has asked for.
    asked: Vec<Cell<usize>>,
}

struct SharedBlock {
    /// The element type and count, which every item must agree on.
    holds: (TypeId, usize),
    words: Vec<u64>,
}

impl Group {
    pub fn begin(&mut self, id: Axes, items: usize) {
        (self.id, self.made) = (id, Cell::new(0));
        self.asked.clear();
        self.asked.resize(items, Cell::new(0));
    }

    pub fn end_sweep(&self) {
        self.sweep.set(self.sweep.get().wrapping_add(1));
    }

    /// The memory of the next shared array of the item at `place`.
    fn block<T: 'static>(&self, place: usize, len: usize) -> Option<*mut u8> {
        let (holds, number) = ((TypeId::of::<T>(), len), self.asked[place].get());
        self.asked[place].set(number + 1);
        let mut blocks = self.blocks.borrow_mut();
        if number == self.made.get() {
            let bytes = len
                .checked_mul(size_of::<T>())
                .filter(|bytes| *bytes <= MOST_SHARED_BYTES)?;
            if number == blocks.len() {
                blocks.push(SharedBlock {
                    holds,
                    words: Vec::new(),
                });
            }
            blocks[number].holds = holds;
            blocks[number].words.clear();
            blocks[number]
                .words
                .resize((bytes + align_of::<T>()).div_ceil(8), 0);
            self.made.set(number + 1);
        }
        let block = blocks
            .get_mut(number)
            .filter(|block| block.holds == holds)?;
        let start = block.words.as_mut_ptr().cast::<u8>();
        Some(start.map_addr(|address| address.next_multiple_of(align_of::<T>())))
    }
}

impl<const N: usize> GroupItem<N> {
    /// Its index on each axis. Past the end of the range, [`in_range`](Self::in_range) is false.
    #[inline(always)]
    pub fn index(self) -> [usize; N] {
        self.item.index()
    }

    /// Its place in the range, in row-major order, from 0. It means nothing past the range's end.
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
    fn state(&self) -> &Group {
        // SAFETY: the runner keeps the group alive, and unchanged but for its cells, while any of
        // its items runs; and a kernel cannot keep an item.
        unsafe { &*self.group }
    }

    /// Joins this sweep's collective. `add` is given the words so far, which are none for the first
    /// item, and may give this item's own result.
    #[inline(always)]
    fn gather<T: Value>(
        self,
        add: impl FnOnce(&mut Vec<u64>) -> Option<T>,
    ) -> (Wait<T>, Builtin<T>) {
        let group = self.state();
        let parity = group.sweep.get() % 2;
        let mut words = group.gathered[parity].borrow_mut();
        if self.place == 0 {
            words.clear();
        }
        let own = add(&mut words);
        (
            Wait {
                group: self.group,
                parity,
                own,
                waited: false,
            },
            Builtin::NEW,
        )
    }

    /// Folds a number over the group. A prefix gives each item the fold before its own.
    #[inline(always)]
    fn fold<T: Number>(
        self,
        value: T,
        prefix: bool,
        combine: impl Fn(T, T) -> T,
    ) -> (Wait<T>, Builtin<T>) {
        self.gather(|words| {
            let before = words.first().map(|word| T::from_word(*word));
            let after = before.map_or(value, |before| combine(before, value));
            words.clear();
            words.push(after.to_word());
            prefix.then(|| before.unwrap_or(T::ZERO))
        })
    }

    /// As `fold` with addition, but `f16` is summed in `f32`, which the second word holds.
    #[inline(always)]
    fn sum<T: Number>(self, value: T, prefix: bool) -> (Wait<T>, Builtin<T>) {
        if T::SCALAR != Scalar::F16 {
            return self.fold(value, prefix, T::plus);
        }
        self.gather(|words| {
            let before = words
                .get(1)
                .map_or(0.0, |word| f32::from_bits(*word as u32));
            let after = before + value.cast::<f32>();
            words.clear();
            words.extend([after.cast::<T>().to_word(), after.to_bits().into()]);
            prefix.then(|| before.cast())
        })
    }

    #[inline(always)]
    fn vote(self, value: bool, combine: fn(bool, bool) -> bool) -> (Wait<bool>, Builtin<bool>) {
        self.gather(|words| {
            let after = words
                .pop()
                .map_or(value, |before| combine(before != 0, value));
            words.push(after.into());
            None
        })
    }
}

getters! {
    GroupItem:
    device_index index -> [usize; N];
    device_linear linear -> usize;
    device_range range -> [usize; N];
    device_local local -> [usize; N];
    device_group group -> [usize; N];
    device_group_size group_size -> [usize; N];
    device_group_count group_count -> [usize; N];
    device_in_range in_range -> bool;
}

#[doc(hidden)]
impl<const N: usize> GroupItem<N> {
    #[inline(always)]
    #[track_caller]
    pub fn device_shared<T: Element, const M: usize>(
        self,
        shape: impl IntoShape<M>,
    ) -> (Array<T, M>, Builtin<T>) {
        let shape = shape.extents();
        let made = dense_strides(shape).and_then(|strides| {
            Some((
                self.state()
                    .block::<T>(self.place, shape.iter().product())?,
                strides,
            ))
        });
        let mut header = Header {
            mode: Mode::Shared,
            ..Header::on_host([0; M])
        };
        fault::require(
            made.is_some(),
            "the items of a group must all make the same shared arrays",
        );
        if let Some((first, strides)) = made {
            header = Header {
                first,
                shape,
                strides,
                ..header
            };
        }
        // SAFETY: the block is zeroed and aligned room for that many `T`s, which lasts as long as
        // the group and which only this thread uses. Otherwise the shape is empty.
        (unsafe { Array::in_kernel(header) }, Builtin::NEW)
    }

    #[inline(always)]
    pub fn device_barrier(self) -> (Wait<()>, Builtin<()>) {
        (
            Wait {
                group: self.group,
                parity: 0,
                own: Some(()),
                waited: false,
            },
            Builtin::NEW,
        )
    }

    #[inline(always)]
    pub fn device_group_sum<T: Number>(self, value: T) -> (Wait<T>, Builtin<T>) {
        self.sum(value, false)
    }

    #[inline(always)]
    pub fn device_group_prefix_sum<T: Number>(self, value: T) -> (Wait<T>, Builtin<T>) {
        self.sum(value, true)
    }

    #[inline(always)]
    pub fn device_group_min<T: Number>(self, value: T) -> (Wait<T>, Builtin<T>) {
        self.fold(value, false, |a, b| a.device_min(b).0)
    }

    #[inline(always)]
    pub fn device_group_max<T: Number>(self, value: T) -> (Wait<T>, Builtin<T>) {
        self.fold(value, false, |a, b| a.device_max(b).0)
    }

    #[inline(always)]
    pub fn device_group_any(self, value: bool) -> (Wait<bool>, Builtin<bool>) {
        self.vote(value, |a, b| a | b)
    }

    #[inline(always)]
    pub fn device_group_all(self, value: bool) -> (Wait<bool>, Builtin<bool>) {
        self.vote(value, |a, b| a & b)
    }

    #[inline(always)]
    #[track_caller]
    pub fn device_group_broadcast<T: Element>(
        self,
        value: T,
        from: impl ArrayIndex<N>,
    ) -> (Wait<T>, Builtin<T>) {
        let (from, size) = (from.axes(), self.group_size());
        let inside = fault::check_index(Name::Local(faults::GROUP), from, size);
        self.gather(|words| {
            if inside && flatten(from, size) == self.place {
                value.write(&mut |word| words.push(word));
            }
            None
        })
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

/// Yields once, and then gives a collective's result.
pub struct Wait<T> {
    group: *const Group,
    parity: usize,
    /// The result, if it was known on arrival.
    own: Option<T>,
    waited: bool,
}

impl<T> Unpin for Wait<T> {}

impl<T: Value> Future for Wait<T> {
    type Output = T;

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<T> {
        if !std::mem::replace(&mut self.waited, true) {
            return Poll::Pending;
        }
        Poll::Ready(self.own.unwrap_or_else(|| {
            // SAFETY: as in `GroupItem::state`.
            let group = unsafe { &*self.group };
            T::read(&mut Words::new(&group.gathered[self.parity].borrow()))
        }))
    }
}
