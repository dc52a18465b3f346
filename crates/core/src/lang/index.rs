//! Indexing on the CPU.
//!
//! The macros keep Rust's index syntax and wrap only the index, with a [`Scratch`] cell, so that
//! rustc picks between reading and writing. Where items may race, the element is loaded into the
//! cell with relaxed atomics, and stored back when the statement ends. So a race gives some valid
//! value, and is never undefined behaviour.

use std::mem::MaybeUninit;
use std::ops::{Index, IndexMut};
use std::ptr;

use super::builtin::{is, twins};
use super::value::{Element, Value, zero};
use crate::Array;
use crate::cpu::fault::{self, Name};
use crate::cpu::header::Mode;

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
    pub(super) index: I,
    pub(super) name: &'static str,
    /// Whether the element is about to be overwritten.
    whole: bool,
    pub(super) cell: &'cell mut Scratch<T>,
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
/// to that, by the rules in `macros/src/body/borrow.rs`.
#[inline(always)]
pub(super) unsafe fn lend<'any, T: Value>(cell: &mut Scratch<T>, value: T) -> &'any mut T {
    // SAFETY: it has just been written, and the caller bounds its use.
    unsafe { &mut *ptr::from_mut(cell.value.write(value)) }
}

/// What indexes an [`Array`]. Only an [`At`] does, and this trait is here to say so.
#[diagnostic::on_unimplemented(
    message = "only a kernel can index an `Array`, since its elements are on the device",
    label = "this is not in a `#[kernel]` or `#[device]` function",
    note = "to read one element, use `x.read(index)?`; for more, `to_vec` on the array or on its `slice`",
    note = "to write one, use `x.write(index, value)?`; for more, `copy_from_slice` on the array or on its `slice_mut`"
)]
pub trait KernelIndex<T, const N: usize> {
    fn read(self, array: &Array<T, N>) -> &T;
    fn write(self, array: &mut Array<T, N>) -> &mut T;
}

impl<T: Element, I: ArrayIndex<N>, const N: usize> KernelIndex<T, N> for At<'_, I, T> {
    #[inline(always)]
    #[track_caller]
    fn read(self, array: &Array<T, N>) -> &T {
        // In a debug build, `&*element` would test the pointer, and so keep a loop from being vectorised.
        let element = array.header.locate::<T>(self.index.axes());
        // SAFETY: `locate` gives a valid element. It is borrowed directly only if nothing else
        // writes it, and otherwise all access is atomic. Only the macros make an `At`.
        unsafe {
            match (element, array.header.mode) {
                (Some(element), Mode::ReadOnly | Mode::Own) => element.as_ref_unchecked(),
                (Some(element), _) => lend(self.cell, T::load(element)),
                (None, _) => lend(self.cell, zero()),
            }
        }
    }

    #[inline(always)]
    #[track_caller]
    fn write(self, array: &mut Array<T, N>) -> &mut T {
        let element = array.header.locate::<T>(self.index.axes());
        // SAFETY: as in `read`. A read-only array is only ever behind a shared reference.
        unsafe {
            match (element, array.header.mode) {
                (Some(element), Mode::Own) => element.as_mut_unchecked(),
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
    twins! {
        pub fn device_shape(&self) -> [usize; N] as is::Shape = self.header.shape;
        pub fn device_len(&self) -> usize as is::Len =
            self.header.shape.iter().fold(1, |len: usize, side| len.wrapping_mul(*side));
        pub fn device_is_empty(&self) -> bool as is::IsEmpty = self.device_len().0 == 0;
    }
}
