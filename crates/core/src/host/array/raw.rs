//! What sorting and selection need beneath the public API: elements as integers, and in place.

use wavelaunch_launcher::ArrayArg;

use super::{ArrayRef, Storage, View, ViewMut};
use crate::host::range::padded;
use crate::{Element, Error, Int, Result};

/// The elements as integers of the same size.
///
/// # Safety
/// `T` is a number or a `bool`.
pub unsafe fn as_integers<U: Int, T: Element, const N: usize>(
    array: &ArrayRef<T, N>,
) -> &ArrayRef<U, N> {
    assert_eq!(size_of::<U>(), size_of::<T>());
    ArrayRef::new(&array.storage)
}

/// As [`as_integers`], for writing.
///
/// # Safety
/// `T` is a number.
pub unsafe fn as_integers_mut<U: Int, T: Element>(array: &mut ArrayRef<T>) -> &mut ArrayRef<U> {
    assert_eq!(size_of::<U>(), size_of::<T>());
    ArrayRef::new_mut(&mut array.storage)
}

fn in_words<W, T>(array: &ArrayRef<T>) -> Storage {
    assert!(align_of::<T>().is_multiple_of(size_of::<W>()));
    let (mut storage, width) = (array.storage.clone(), size_of::<T>() / size_of::<W>());
    storage.array.offset *= width;
    storage.array.parts = width;
    storage.array.shape = padded([array.len(), width]);
    storage.array.strides = padded([storage.array.strides[0] * width, 1]);
    storage
}

/// Each element as a row of words, which are no larger than its alignment.
///
/// # Safety
/// The array is not on the CPU, where an element's padding may not be read.
pub unsafe fn as_words<W: Int, T: Element>(array: &ArrayRef<T>) -> View<'_, W, 2> {
    View::of(in_words::<W, T>(array))
}

/// As [`as_words`], for writing.
///
/// # Safety
/// Likewise, and each row that is written gets all the words of one valid `T`.
pub unsafe fn as_words_mut<W: Int, T: Element>(array: &mut ArrayRef<T>) -> ViewMut<'_, W, 2> {
    ViewMut::of(in_words::<W, T>(array))
}

/// The elements in place, if the array is on the CPU and has no gaps.
pub fn host_elements<T: Element>(array: &ArrayRef<T>) -> Option<&[T]> {
    let ArrayArg { buffer, offset, .. } = &array.storage.array;
    let start = buffer.host_pointer().filter(|_| array.is_dense())?;
    // SAFETY: the elements lie side by side, and a buffer is aligned for any of them. The CPU's
    // launches are over when they return, so nothing writes them while they are borrowed.
    Some(unsafe { std::slice::from_raw_parts(start.cast::<T>().add(*offset), array.len()) })
}

/// As [`host_elements`], for writing.
pub fn host_elements_mut<T: Element>(array: &mut ArrayRef<T>) -> Option<&mut [T]> {
    let ArrayArg { buffer, offset, .. } = &array.storage.array;
    let start = buffer.host_pointer().filter(|_| array.is_dense())?;
    // SAFETY: the elements lie side by side, and a buffer is aligned for any of them. The CPU's
    // launches are over when they return, so the borrow has them to itself.
    Some(unsafe { std::slice::from_raw_parts_mut(start.cast::<T>().add(*offset), array.len()) })
}

/// Notes that the host computes `to` from `from`, so that a fault which has spoiled one spoils the
/// other, as it would through a launch.
pub fn note_flow<A, B>(from: &ArrayRef<A>, to: &ArrayRef<B>) -> Result<()> {
    let arrays = [(&from.storage.array, false), (&to.storage.array, true)];
    (to.device().stream().note(arrays)).map_err(Error::launcher)
}
