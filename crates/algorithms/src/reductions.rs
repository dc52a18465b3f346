//! Reductions of arrays, each of which is a kernel that returns a value.

use wavelaunch_core::__private::{ProfiledCall, invalid, narrow, unflatten, values_of};
use wavelaunch_core::{Array, ArrayRef, Combine, Element, Item, Number, Result};
use wavelaunch_macros::{Element, device, kernel};

/// The sum of the elements, or 0 if there are none. It waits for the device, as a read does.
///
/// For a type of 8 or 16 bits, a sum that does not fit is an error. Wider integers wrap. Floats are
/// added in a tree, so that rounding errors stay small, and give the same bits each time on one device.
///
/// Types of 8 and 16 bits are added up in a wider one, so only the final total must fit. For `bf16`
/// that is `f32`, whose range is hardly greater: a sum that overflows there is infinite, with no error.
/// Floats are added in short runs at the foot of the tree; past 2^29 values, those runs grow with the
/// length.
///
/// ```
/// use wavelaunch::{algorithms, prelude::*};
///
/// let grid = Array::from_slice(&Device::best()?, [2, 3], &[1, 2, 3, 4, 5, 6])?;
/// assert_eq!(algorithms::sum(&grid)?, 21);
/// assert_eq!(algorithms::sum(&grid.slice((.., 1..)))?, 16);
/// # Ok::<(), wavelaunch::Error>(())
/// ```
#[track_caller]
pub fn sum<T: Number, const N: usize>(x: &ArrayRef<T, N>) -> Result<T> {
    let _call = ProfiledCall::of_library("sum");
    values_of(x).sum(x.shape())
}

/// The least element, if there are any. As with [`f32::min`], it is NaN only if they all are.
///
/// ```
/// use wavelaunch::{algorithms, prelude::*};
///
/// let x = Array::from_slice(&Device::best()?, 3, &[2.0, f32::NAN, -1.0])?;
/// assert_eq!(algorithms::min(&x)?, Some(-1.0));
/// assert_eq!(algorithms::min(&x.slice(0..0))?, None);
/// # Ok::<(), wavelaunch::Error>(())
/// ```
#[track_caller]
pub fn min<T: Number, const N: usize>(x: &ArrayRef<T, N>) -> Result<Option<T>> {
    let _call = ProfiledCall::of_library("min");
    values_of(x).min(x.shape())
}

/// The greatest element, if there are any. As with [`f32::max`], it is NaN only if they all are.
///
/// ```
/// use wavelaunch::{algorithms, prelude::*};
///
/// let x = Array::from_slice(&Device::best()?, 3, &[-4, -2, -3])?;
/// assert_eq!(algorithms::max(&x)?, Some(-2));
/// # Ok::<(), wavelaunch::Error>(())
/// ```
#[track_caller]
pub fn max<T: Number, const N: usize>(x: &ArrayRef<T, N>) -> Result<Option<T>> {
    let _call = ProfiledCall::of_library("max");
    values_of(x).max(x.shape())
}

/// All the elements combined in row-major order, or the identity if there are none. It waits for
/// the device, as a read does. [`Combine`] has an example.
#[track_caller]
pub fn reduce<T: Element, const N: usize>(x: &ArrayRef<T, N>, op: impl Combine<T>) -> Result<T> {
    let _call = ProfiledCall::of_library("reduce");
    values_of(x).reduce(x.shape(), op)
}

/// The sums along one axis, which the result keeps with an extent of 1. It is queued, as a launch is,
/// but a sum of 8- or 16-bit numbers waits, and is an error if one does not fit.
///
/// ```
/// use wavelaunch::{algorithms, prelude::*};
///
/// let grid = Array::from_slice(&Device::best()?, [2, 3], &[1, 2, 3, 4, 5, 6])?;
/// let columns = algorithms::sum_axis(&grid, 0)?;
/// assert_eq!((columns.shape(), columns.to_vec()?), ([1, 3], vec![5, 7, 9]));
/// # Ok::<(), wavelaunch::Error>(())
/// ```
#[track_caller]
pub fn sum_axis<T: Number, const N: usize>(x: &ArrayRef<T, N>, axis: usize) -> Result<Array<T, N>> {
    let _call = ProfiledCall::of_library("sum_axis");
    let mut shape = x.shape();
    let no_axis = || {
        invalid(format!(
            "cannot sum along axis {axis} of an array of shape {:?}; its axes are 0 to {}",
            x.shape(),
            N - 1
        ))
    };
    *shape.get_mut(axis).ok_or_else(no_axis)? = 1;
    let mut sums = Array::zeros(x.device(), shape)?;
    values_of(x).sum_into(x.shape(), &mut sums)?;
    Ok(sums)
}

/// The sum of the products of two arrays' elements, as [`sum`] would give it. The shapes must be equal.
/// Numbers of 8 and 16 bits are multiplied in a wider type.
///
/// ```
/// use wavelaunch::{algorithms, prelude::*};
///
/// let x = Array::from_slice(&Device::best()?, 3, &[1.0f32, 2.0, 3.0])?;
/// assert_eq!(algorithms::dot(&x, &x)?, 14.0);
/// # Ok::<(), wavelaunch::Error>(())
/// ```
#[track_caller]
pub fn dot<T: Number, const N: usize>(x: &ArrayRef<T, N>, y: &ArrayRef<T, N>) -> Result<T> {
    let _call = ProfiledCall::of_library("dot");
    #[kernel]
    fn dot<T: Number, A: Number, const N: usize>(
        item: Item<N>,
        x: &Array<T, N>,
        y: &Array<T, N>,
    ) -> A {
        (x[item.index()].cast::<A>()).wrapping_times(y[item.index()].cast::<A>())
    }

    let shape = x.shape();
    if shape != y.shape() {
        return Err(invalid(format!(
            "cannot take the dot product of arrays of shapes {shape:?} and {:?}; they must be equal",
            y.shape()
        )));
    }
    if const { size_of::<T>() > narrow::BYTES } {
        dot::<T, T, N>(x, y).sum(shape)
    } else if narrow::is_float::<T>() {
        narrow::fit(dot::<T, f32, N>(x, y).sum(shape)?.into())
    } else {
        narrow::fit(dot::<T, i64, N>(x, y).sum(shape)? as f64)
    }
}

/// The index of the first least element in row-major order, if there are any. As [`min`] does, it
/// passes over NaNs, unless there is nothing else.
///
/// ```
/// use wavelaunch::{algorithms, prelude::*};
///
/// let x = Array::from_slice(&Device::best()?, [2, 2], &[3, 1, 4, 1])?;
/// assert_eq!(algorithms::argmin(&x)?, Some([0, 1]));
/// assert_eq!(algorithms::argmax(&x)?, Some([1, 0]));
/// # Ok::<(), wavelaunch::Error>(())
/// ```
#[track_caller]
pub fn argmin<T: Number, const N: usize>(x: &ArrayRef<T, N>) -> Result<Option<[usize; N]>> {
    let _call = ProfiledCall::of_library("argmin");
    first_extreme(x, true)
}

/// As [`argmin`], for the first greatest element.
#[track_caller]
pub fn argmax<T: Number, const N: usize>(x: &ArrayRef<T, N>) -> Result<Option<[usize; N]>> {
    let _call = ProfiledCall::of_library("argmax");
    first_extreme(x, false)
}

/// Keeps the better of two elements, each with its position, or the first of equals.
#[derive(Clone, Copy, Element)]
struct FirstExtreme {
    is_least: bool,
}

#[device]
impl<T: Number> Combine<(T, usize)> for FirstExtreme {
    const COMMUTES: bool = true;

    fn identity(&self) -> (T, usize) {
        (T::ZERO, usize::MAX)
    }

    #[allow(clippy::eq_op, reason = "it finds a NaN in any type of number")]
    fn combine(&self, a: (T, usize), b: (T, usize)) -> (T, usize) {
        let beats = |(x, at): (T, usize), (y, other): (T, usize)| {
            let is_better = if self.is_least { x < y } else { x > y };
            at != usize::MAX && (other == usize::MAX || is_better || (x == x && y != y))
        };
        if beats(a, b) || (!beats(b, a) && a.1 < b.1) {
            a
        } else {
            b
        }
    }
}

fn first_extreme<T: Number, const N: usize>(
    x: &ArrayRef<T, N>,
    is_least: bool,
) -> Result<Option<[usize; N]>> {
    #[kernel]
    fn numbered<T: Number, const N: usize>(item: Item<N>, x: &Array<T, N>) -> (T, usize) {
        (x[item.index()], item.linear())
    }

    let (_, position) = numbered(x).reduce(x.shape(), FirstExtreme { is_least })?;
    Ok((!x.is_empty()).then(|| unflatten(position, x.shape())))
}
