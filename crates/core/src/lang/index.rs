//! Indexing on the CPU.
//!
//! The macros keep Rust's index syntax and wrap only the index, with a [`Scratch`] cell, so that
//! rustc picks between reading and writing. Where items may race, the element is loaded into the
//! cell with relaxed atomics, and stored back when the statement ends. So a race gives some valid
//! value, and is never undefined behaviour.

use std::mem::MaybeUninit;
use std::ops::{Index, IndexMut};
use std::ptr;

use super::describe::{Twin, builtin};
use super::fault;
use super::value::{Value, zero};
use crate::{Array, Element};

/// Repeats a block for each axis. A real loop would be unswitched before it was unrolled, which
/// leaves conditions that keep the loop over items from being vectorised.
macro_rules! each_axis {
    ($axis:ident < $rank:ident, $body:block) => {
        each_axis!($axis < $rank, $body, 0 1 2 3 4 5)
    };
    ($axis:ident < $rank:ident, $body:block, $($number:literal)*) => {{$(
        if const { $number < $rank } {
            let $axis = const { if $number < $rank { $number } else { 0 } };
            $body
        }
    )*}};
}

pub(super) use each_axis;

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

/// What a fault calls an array.
#[derive(Clone, Copy)]
pub(crate) enum Name {
    /// The kernel's array at this place.
    Param(usize),
    Local(&'static str),
}

/// An array as an item sees it.
#[derive(Clone, Copy)]
pub struct Header<const N: usize> {
    pub(crate) first: *mut u8,
    pub(crate) shape: [usize; N],
    /// In elements. The last is taken to be 1.
    pub(crate) strides: [usize; N],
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
            own,
            mode: Mode::Host,
            name,
        }
    }

    /// The element at `index`, if this item may access it. Otherwise it faults.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn locate<T>(&self, index: [usize; N]) -> Option<*mut T> {
        assert!(
            self.mode != Mode::Host,
            "only a kernel can index an `Array`; on the host, copy it with `to_vec`"
        );
        if !fault::check_index(self.name, index, self.shape) {
            return None;
        }
        let (mut offset, mut own) = (0usize, true);
        each_axis!(axis < N, {
            let stride = if axis == N - 1 { 1 } else { self.strides[axis] };
            offset = offset.wrapping_add(index[axis].wrapping_mul(stride));
            own &= index[axis] == self.own[axis];
        });
        let allowed = self.mode != Mode::Own || own;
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

/// An index of `N` axes.
#[diagnostic::on_unimplemented(
    message = "an array of rank {N} cannot be indexed by `{Self}`",
    note = "an index is a `usize` for each axis, as in `x[i]` or `image[[i, j]]`; convert other integers with `as usize`"
)]
pub trait ArrayIndex<const N: usize> {
    fn axes(self) -> [usize; N];
}

impl ArrayIndex<1> for usize {
    #[inline(always)]
    fn axes(self) -> [usize; 1] {
        [self]
    }
}

impl<const N: usize> ArrayIndex<N> for [usize; N] {
    #[inline(always)]
    fn axes(self) -> [usize; N] {
        self
    }
}

/// Holds a copy of an element until the end of a statement.
pub struct Scratch<T: Value> {
    value: MaybeUninit<T>,
    /// What was loaded, unless the element is being overwritten.
    old: Option<T>,
    /// Where `value` goes back to; null if nowhere.
    home: *mut T,
}

impl<T: Value> Scratch<T> {
    #[inline(always)]
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        Self {
            value: MaybeUninit::uninit(),
            old: None,
            home: ptr::null_mut(),
        }
    }
}

impl<T: Value> Drop for Scratch<T> {
    #[inline(always)]
    fn drop(&mut self) {
        if !self.home.is_null() {
            // SAFETY: `home` is set only after `value`, and is an element of an array that outlives
            // the statement.
            unsafe { self.value.assume_init().store(self.old.as_ref(), self.home) }
        }
    }
}

pub type At<'cell, I, T> = KernelsIndexOnlyArraysSoUseAMethod<'cell, I, T>;

/// An index, with what indexing needs beside it. It is named for the error that a user's own
/// `Index` gets.
pub struct KernelsIndexOnlyArraysSoUseAMethod<'cell, I, T: Value> {
    index: I,
    name: &'static str,
    /// Whether the element is about to be overwritten.
    whole: bool,
    cell: &'cell mut Scratch<T>,
}

impl<'cell, I, T: Value> At<'cell, I, T> {
    /// Only the macros may call this: what indexing gives must not outlive `cell`. It is not marked
    /// `unsafe`, because only code that the macros wrote is handed an array that can be indexed.
    #[inline(always)]
    pub fn new(index: I, name: &'static str, whole: bool, cell: &'cell mut Scratch<T>) -> Self {
        Self {
            index,
            name,
            whole,
            cell,
        }
    }
}

/// Puts `value` in the cell.
///
/// # Safety
/// The result is not used after the cell's statement, which `Index` cannot express. The macros see
/// to that: they let no reference be kept.
#[inline(always)]
unsafe fn lend<'any, T: Value>(cell: &mut Scratch<T>, value: T) -> &'any mut T {
    // SAFETY: it has just been written, and the caller bounds its use.
    unsafe { &mut *ptr::from_mut(cell.value.write(value)) }
}

/// What indexes an [`Array`]. Only an [`At`] does, and this trait is here to say so.
#[diagnostic::on_unimplemented(
    message = "only a kernel can index an `Array`, since its elements are on the device",
    label = "this is not in a `#[kernel]` or `#[device]` function",
    note = "to read elements, copy them first: `x.to_vec()?[0]`, or for a few, `x.slice(0..1)?.to_vec()?`",
    note = "to write them, use `copy_from_slice` on the array or on its `slice_mut`"
)]
pub trait KernelIndex<T, const N: usize> {
    fn read(self, array: &Array<T, N>) -> &T;
    fn write(self, array: &mut Array<T, N>) -> &mut T;
}

impl<T: Element, I: ArrayIndex<N>, const N: usize> KernelIndex<T, N> for At<'_, I, T> {
    #[inline(always)]
    #[track_caller]
    fn read(self, array: &Array<T, N>) -> &T {
        // SAFETY: `locate` gives a valid element. It is borrowed directly only if nothing else
        // writes it, and otherwise all access is atomic. Only the macros make an `At`.
        unsafe {
            match (
                array.header.locate::<T>(self.index.axes()),
                array.header.mode,
            ) {
                (Some(element), Mode::ReadOnly | Mode::Own) => &*element,
                (Some(element), _) => lend(self.cell, T::load(element)),
                (None, _) => lend(self.cell, zero()),
            }
        }
    }

    #[inline(always)]
    #[track_caller]
    fn write(self, array: &mut Array<T, N>) -> &mut T {
        // SAFETY: as in `read`. A read-only array is only ever behind a shared reference.
        unsafe {
            match (
                array.header.locate::<T>(self.index.axes()),
                array.header.mode,
            ) {
                (Some(element), Mode::Own) => &mut *element,
                (Some(element), _) => {
                    let value = if self.whole { zero() } else { T::load(element) };
                    (self.cell.old, self.cell.home) = ((!self.whole).then_some(value), element);
                    lend(self.cell, value)
                }
                (None, _) => lend(self.cell, zero()),
            }
        }
    }
}

impl<T, I: KernelIndex<T, N>, const N: usize> Index<I> for Array<T, N> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, index: I) -> &T {
        index.read(self)
    }
}

impl<T, I: KernelIndex<T, N>, const N: usize> IndexMut<I> for Array<T, N> {
    #[inline(always)]
    #[track_caller]
    fn index_mut(&mut self, index: I) -> &mut T {
        index.write(self)
    }
}

/// The index of a fixed array.
#[diagnostic::on_unimplemented(message = "a fixed array is indexed by a `usize`, not by `{Self}`")]
pub trait ListIndex: ArrayIndex<1> {}

impl ListIndex for usize {}

impl<T: Value, I: ListIndex> Index<At<'_, I, T>> for [T] {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, at: At<'_, I, T>) -> &T {
        let index = at.index.axes();
        match fault::check_index(Name::Local(at.name), index, [self.len()]) {
            true => &self[index[0]],
            // SAFETY: only the macros make an `At`.
            false => unsafe { lend(at.cell, zero()) },
        }
    }
}

impl<T: Value, I: ListIndex> IndexMut<At<'_, I, T>> for [T] {
    #[inline(always)]
    #[track_caller]
    fn index_mut(&mut self, at: At<'_, I, T>) -> &mut T {
        let index = at.index.axes();
        match fault::check_index(Name::Local(at.name), index, [self.len()]) {
            true => &mut self[index[0]],
            // SAFETY: only the macros make an `At`.
            false => unsafe { lend(at.cell, zero()) },
        }
    }
}

#[doc(hidden)]
impl<T, const N: usize> Array<T, N> {
    #[inline(always)]
    pub fn device_shape(&self) -> Twin<[usize; N]> {
        builtin(self.header.shape)
    }

    #[inline(always)]
    pub fn device_len(&self) -> Twin<usize> {
        builtin(
            self.header
                .shape
                .iter()
                .fold(1, |len, side| len.wrapping_mul(*side)),
        )
    }

    #[inline(always)]
    pub fn device_is_empty(&self) -> Twin<bool> {
        builtin(self.device_len().0 == 0)
    }
}
