//! Reductions and scans. Use them through `wavelaunch::algorithms`.
//!
//! Each cuts its input into parts, totals each part, and then treats the totals in the same way. A
//! scan goes over the parts once more, each starting from the total of those before it. No part
//! waits for another within a launch, so nothing rests on how a device schedules groups, and the
//! order of the operations follows from the length and the device alone.

// The macros name the facade, which this crate is below.
extern crate self as wavelaunch;

mod cpu;
mod gpu;
mod host;
mod narrow;
mod operands;
mod operators;
mod order;
mod search;
mod select;
mod sort;
mod tiles;

#[doc(hidden)]
pub use wavelaunch_core::{__private, Launch};
use wavelaunch_core::{Array, ArrayRef, DeviceKind, Element, Number, Result};

pub use operators::{Combine, Sum};
use operators::{Greatest, Least};
pub use search::search_sorted;
pub use select::{Flag, select};
pub use sort::{argsort, sort, sort_by_key};

/// The sum of the elements, or 0 if there are none. It waits for the device, as a read does.
///
/// For a type of 8 or 16 bits, a sum that does not fit is an error. Wider integers wrap. Floats are
/// added in a tree, so that rounding errors stay small, and give the same bits each time on one device.
///
/// ```
/// use wavelaunch::{algorithms, prelude::*};
///
/// let grid = Array::from_slice(&Device::best()?, [2, 3], &[1, 2, 3, 4, 5, 6])?;
/// assert_eq!(algorithms::sum(&grid)?, 21);
/// assert_eq!(algorithms::sum(&grid.slice((.., 1..)))?, 16);
/// # Ok::<(), wavelaunch::Error>(())
/// ```
pub fn sum<T: Number, const N: usize>(x: &ArrayRef<T, N>) -> Result<T> {
    match const { size_of::<T>() <= narrow::BYTES } {
        true => narrow::sum(x),
        false => reduce_in_any_order(x, Sum),
    }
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
pub fn min<T: Number, const N: usize>(x: &ArrayRef<T, N>) -> Result<Option<T>> {
    let least: T = reduce_in_any_order(x, Least::new())?;
    Ok((!x.is_empty()).then_some(least))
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
pub fn max<T: Number, const N: usize>(x: &ArrayRef<T, N>) -> Result<Option<T>> {
    let greatest: T = reduce_in_any_order(x, Greatest::new())?;
    Ok((!x.is_empty()).then_some(greatest))
}

/// All the elements combined in row-major order, or the identity if there are none. It waits for
/// the device, as a read does. [`Combine`] has an example.
pub fn reduce<T: Element, const N: usize>(x: &ArrayRef<T, N>, op: impl Combine<T>) -> Result<T> {
    flat(x, |x| {
        let shorten = |x: &ArrayRef<T>| part_totals(x, op);
        narrow::reduce(x, op).unwrap_or_else(|| total(x, op, shorten, shorten))
    })
}

/// Sets each element of `out` to those of `x` combined up to and including that index, in
/// row-major order. The shapes must be equal. Like a launch, it may return before the device has
/// finished. But a [`Sum`] of 8- or 16-bit numbers waits, and is an error if one does not fit.
///
/// ```
/// use wavelaunch::algorithms::{Sum, scan};
/// use wavelaunch::prelude::*;
///
/// let x = Array::from_slice(&Device::best()?, 4, &[3, 1, 4, 1])?;
/// let mut out = Array::zeros(x.device(), 4)?;
/// scan(&x, &mut out, Sum)?;
/// assert_eq!(out.to_vec()?, [3, 4, 8, 9]);
/// # Ok::<(), wavelaunch::Error>(())
/// ```
pub fn scan<T: Element, const N: usize>(
    x: &ArrayRef<T, N>,
    out: &mut ArrayRef<T, N>,
    op: impl Combine<T>,
) -> Result<()> {
    scan_shaped(x, out, op, true)
}

/// As [`scan`], but each index leaves out its own element, so the first has the identity.
///
/// ```
/// use wavelaunch::algorithms::{Sum, scan_exclusive};
/// use wavelaunch::prelude::*;
///
/// let lengths = Array::from_slice(&Device::best()?, 4, &[3, 1, 4, 1])?;
/// let mut starts = Array::zeros(lengths.device(), 4)?;
/// scan_exclusive(&lengths, &mut starts, Sum)?;
/// assert_eq!(starts.to_vec()?, [0, 3, 4, 8]);
/// # Ok::<(), wavelaunch::Error>(())
/// ```
pub fn scan_exclusive<T: Element, const N: usize>(
    x: &ArrayRef<T, N>,
    out: &mut ArrayRef<T, N>,
    op: impl Combine<T>,
) -> Result<()> {
    scan_shaped(x, out, op, false)
}

/// Gives `work` the elements along one axis, from a copy if they have gaps.
fn flat<T: Element, R, const N: usize>(
    x: &ArrayRef<T, N>,
    work: impl FnOnce(&ArrayRef<T>) -> Result<R>,
) -> Result<R> {
    if let Ok(line) = x.reshape(x.len()) {
        return work(&line);
    }
    let mut line = Array::zeros(x.device(), x.len())?;
    line.reshape_mut(x.shape())?.copy_from(x)?;
    work(&line)
}

fn is_on_cpu<T>(x: &ArrayRef<T>) -> bool {
    x.device().info().kind == DeviceKind::Cpu
}

/// For our own operators, which commute and never fault. The elements are combined as `A`s.
fn reduce_in_any_order<T: Number, A: Number, const N: usize>(
    x: &ArrayRef<T, N>,
    op: impl Combine<A>,
) -> Result<A> {
    flat(x, |x| match __private::host_elements(x) {
        Some(elements) => __private::wait_for(x).map(|()| cpu::total(elements, op)),
        None => total(
            x,
            op,
            |x| gpu::totals_in_any_order(x, op),
            |totals| gpu::totals_in_any_order(totals, op),
        ),
    })
}

/// Takes the `first` totals, and then totals of totals until one is left.
fn total<T: Element, A: Element>(
    x: &ArrayRef<T>,
    op: impl Combine<A>,
    first: impl Fn(&ArrayRef<T>) -> Result<Array<A>>,
    shorten: impl Fn(&ArrayRef<A>) -> Result<Array<A>>,
) -> Result<A> {
    if x.is_empty() {
        return __private::wait_for(x).map(|()| op.identity());
    }
    let mut totals = first(x)?;
    while totals.len() > 1 {
        totals = shorten(&totals)?;
    }
    Ok(totals.to_vec()?[0])
}

/// An array with an element for each part of `x`.
fn one_for_each_part<T: Element>(x: &ArrayRef<T>) -> Result<Array<T>> {
    let part = match is_on_cpu(x) {
        true => cpu::PART,
        false => gpu::part_len(x),
    };
    Array::zeros(x.device(), x.len().div_ceil(part))
}

/// The total of each part of `x`, which is not empty.
fn part_totals<T: Element>(x: &ArrayRef<T>, op: impl Combine<T>) -> Result<Array<T>> {
    let mut totals = one_for_each_part(x)?;
    let parts = totals.len();
    match is_on_cpu(x) {
        true => cpu::reduce_runs(op, x, &mut totals).launch(parts)?,
        false => gpu::reduce(op, x, &mut totals)
            .group_size(gpu::group_size::<T>(x.device()))
            .launch_groups(parts)?,
    }
    Ok(totals)
}

fn scan_shaped<T: Element, const N: usize>(
    x: &ArrayRef<T, N>,
    out: &mut ArrayRef<T, N>,
    op: impl Combine<T>,
    inclusive: bool,
) -> Result<()> {
    let (shape, len) = (x.shape(), x.len());
    if shape != out.shape() {
        return Err(__private::invalid(format!(
            "cannot scan an array of shape {shape:?} into one of {:?}; the shapes must be equal",
            out.shape()
        )));
    }
    if x.device() != out.device() {
        return Err(__private::invalid(format!(
            "cannot scan an array on {} into one on another device, {}; make the output on the \
             input's `device()`",
            x.device(),
            out.device()
        )));
    }
    if len == 0 {
        return Ok(());
    }
    flat(x, |x| {
        let scan_into = |line: &mut ArrayRef<T>| {
            scan_line(x, line, op, inclusive)?;
            narrow::check_scan(x, line, op, inclusive)
        };
        if let Ok(mut line) = out.reshape_mut(len) {
            return scan_into(&mut line);
        }
        let mut line = Array::zeros(x.device(), len)?;
        scan_into(&mut line)?;
        out.copy_from(&*line.reshape(shape)?)
    })
}

fn scan_line<T: Element>(
    x: &ArrayRef<T>,
    out: &mut ArrayRef<T>,
    op: impl Combine<T>,
    inclusive: bool,
) -> Result<()> {
    // The first part starts from the identity, and never looks at its element of this.
    let mut starts = one_for_each_part(x)?;
    if starts.len() > 1 {
        scan_line(&part_totals(x, op)?, &mut starts, op, false)?;
    }
    match is_on_cpu(x) {
        true => cpu::scan_runs(op, inclusive, x, &starts, out).launch(starts.len()),
        false => gpu::scan(op, inclusive, x, &starts, out)
            .group_size(gpu::group_size::<T>(x.device()))
            .launch_groups(starts.len()),
    }
}
