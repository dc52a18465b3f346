//! An array as an item on the CPU sees it, and the checks on each access.

use std::ptr;

use super::fault::{self, Name, each_axis};
use crate::lang::value::{Enums, Value};

/// How an item may access an array.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Not at all: this is the host's own array.
    Host,
    /// Nothing writes it during the launch.
    ReadOnly,
    /// Each item keeps to the element at its own index, so plain accesses do not race. That is
    /// tested at each access, which the optimiser folds away.
    Own,
    /// Items on other threads may be writing it.
    Racy,
    /// Other items write it, but on this thread.
    Shared,
}

/// Where an array's elements are, and how this item may access them.
#[derive(Clone, Copy)]
pub struct Header<const N: usize> {
    pub(crate) first: *mut u8,
    pub(crate) shape: [usize; N],
    /// In elements. The last is taken to be `step`.
    pub(crate) strides: [usize; N],
    /// It is apart, so that a loop can make it a constant. Changing `strides` for each item instead
    /// leaves a copy of the header in the loop, which then is not vectorised.
    pub(crate) step: usize,
    /// The item's index, for [`Mode::Own`].
    pub(crate) own: [usize; N],
    pub(crate) mode: Mode,
    pub(crate) name: Name,
}

impl<const N: usize> Header<N> {
    pub(crate) fn on_host(shape: [usize; N]) -> Self {
        let (strides, own, name) = ([0; N], [0; N], Name::Local(""));
        Self {
            first: ptr::null_mut(),
            shape,
            strides,
            step: 1,
            own,
            mode: Mode::Host,
            name,
        }
    }

    /// The element at `index`, if this item may access it. Otherwise it faults.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn locate<T: Value>(&self, index: [usize; N]) -> Option<*mut T> {
        assert!(
            self.mode != Mode::Host,
            "only a kernel can index an `Array`; on the host, copy it with `to_vec`"
        );
        if !fault::check_index(self.name, index, self.shape) {
            return None;
        }
        let (mut offset, mut own) = (0usize, true);
        each_axis!(axis < N, {
            let stride = if axis == N - 1 {
                self.step
            } else {
                self.strides[axis]
            };
            offset = offset.wrapping_add(index[axis].wrapping_mul(stride));
            own &= index[axis] == self.own[axis];
        });
        let cannot_race = self.mode == Mode::Racy && const { !matches!(T::ENUMS, Enums::None) };
        let allowed = own || !(self.mode == Mode::Own || cannot_race);
        if !fault::require(
            allowed,
            "a bug in Wavelaunch: it took this index for the item's own",
        ) {
            return None;
        }
        // SAFETY: the index is inside the shape, so the offset is inside the array's memory.
        Some(unsafe { self.first.cast::<T>().add(offset) })
    }
}
