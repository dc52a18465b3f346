//! Printing arrays, in ndarray's format.
//!
//! A large array is shown by its corners: each long axis keeps its two ends, with `...` between them.
//! The corners are first copied side by side into a small array on the device, and only that is read.
//! For a shape of `[1000, 1000]`, four blocks of `[5, 5]` make one array of `[10, 10]`.

use std::array::from_fn;
use std::fmt::{self, Display, Formatter};

use super::{Array, ArrayRef, View, ViewMut};
use crate::host::range::indices;
use crate::{Element, Result};

/// An array with fewer elements than this is shown whole.
const LARGE: usize = 500;

/// Shows the elements as ndarray does, after waiting for earlier launches.
///
/// Flags such as the width and the precision apply to each element. From 500 elements on, long axes
/// are cut short with `...`, and only what is shown is copied to the host. `{:#}` shows everything.
///
/// If the elements cannot be read, or a read would report a fault, the error is shown in their place,
/// as `<error: ...>`. A fault is not used up by that: the next read or `sync` still returns it.
///
/// ```
/// # use wavelaunch::prelude::*;
/// let device = Device::best()?;
/// let grid = Array::from_slice(&device, [2, 2], &[1.0f32, 0.5, -0.25, 10.0])?;
/// assert_eq!(format!("{grid:5.2}"), "[[ 1.00,  0.50],\n [-0.25, 10.00]]");
///
/// let long = Array::from_fn(&device, 1000, |[i]| i)?;
/// assert_eq!(long.to_string(), "[0, 1, 2, 3, 4, ..., 995, 996, 997, 998, 999]");
/// # Ok::<(), wavelaunch::Error>(())
/// ```
impl<T: Element + Display, const N: usize> Display for ArrayRef<T, N> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let is_whole = f.alternate() || self.len() < LARGE;
        let shown = if is_whole {
            self.shape()
        } else {
            shortened(self.shape())
        };
        match self.corners(shown) {
            // A `fmt::Error` would make `println!` and `to_string` panic.
            Err(error) => write!(f, "<error: {error}>"),
            Ok(elements) if elements.is_empty() => write!(f, "{:[<N$}{:]<N$}", "", ""),
            Ok(elements) => write_block(f, &elements, &self.shape(), &shown, 0),
        }
    }
}

macro_rules! as_their_elements {
    ($($ty:ty),*) => {$(
        /// As for [`ArrayRef`].
        impl<T: Element + Display, const N: usize> Display for $ty {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                Display::fmt(&**self, f)
            }
        }
    )*};
}

as_their_elements!(Array<T, N>, View<'_, T, N>, ViewMut<'_, T, N>);

/// How many indices of each axis of a large array are shown, half of them from either end.
fn shortened<const N: usize>(shape: [usize; N]) -> [usize; N] {
    from_fn(|axis| match (N - axis, shape[axis]) {
        // In the rows and the columns, `...` never stands for a single index.
        (1 | 2, 12..) => 10,
        (3.., 7..) => 6,
        (_, extent) => extent,
    })
}

impl<T: Element, const N: usize> ArrayRef<T, N> {
    /// The elements that are shown, in row-major order.
    fn corners(&self, shown: [usize; N]) -> Result<Vec<T>> {
        let shape = self.shape();
        let elements = if shown == shape {
            self.fetch_vec()?
        } else {
            let mut joined = Array::zeros(self.device(), shown)?;
            let ends: [usize; N] = from_fn(|axis| if shown[axis] < shape[axis] { 2 } else { 1 });
            for corner in indices(ends) {
                let block_of = |whole: [usize; N]| -> [_; N] {
                    from_fn(|axis| match (corner[axis], shown[axis] / ends[axis]) {
                        (0, side) => 0..side,
                        (_, side) => whole[axis] - side..whole[axis],
                    })
                };
                let block = self.slice(block_of(shape));
                joined.slice_mut(block_of(shown)).copy_from(&block)?;
            }
            joined.fetch_vec()?
        };
        // Text may go to a log that nobody reads, so the program must still get the fault.
        self.device().peek(self.concern())?;
        Ok(elements)
    }
}

/// Writes the `elements` of one block, inside `depth` brackets. `shape` and `shown` are of its own axes.
fn write_block<T: Display>(
    f: &mut Formatter<'_>,
    elements: &[T],
    shape: &[usize],
    shown: &[usize],
    depth: usize,
) -> fmt::Result {
    let Some((&count, inner)) = shown.split_first() else {
        return elements[0].fmt(f);
    };
    // Rows get a line each, matrices a blank line between them, and so on.
    let separate = |f: &mut Formatter<'_>| match inner.len() {
        0 => f.write_str(", "),
        lines => write!(f, ",{:\n<lines$}{:indent$}", "", "", indent = depth + 1),
    };
    f.write_str("[")?;
    for (at, part) in elements.chunks(elements.len() / count).enumerate() {
        if at > 0 {
            separate(f)?;
        }
        if count < shape[0] && at == count / 2 {
            f.write_str("...")?;
            separate(f)?;
        }
        write_block(f, part, &shape[1..], inner, depth + 1)?;
    }
    f.write_str("]")
}
