//! Running totals.
//!
//! A scan cuts its input into parts, totals each part, and scans the totals in the same way. It then
//! goes over the parts once more, each starting from the total of those before it. So the order of the
//! operations follows from the shape and the device alone.

mod groups;
mod narrow;
mod runs;

use wavelaunch_core::__private::ProfiledCall;
use wavelaunch_core::__private::invalid;
use wavelaunch_core::{Array, ArrayRef, Combine, Element, Result};

use crate::host::is_host;
use crate::operands::check_devices;

/// Sets each element of `out` to those of `x` combined up to and including that index, in
/// row-major order. The shapes must be equal. Like a launch, it may return before the device has
/// finished. But a [`Sum`](wavelaunch_core::Sum) of 8- or 16-bit numbers waits, and is an error if one does not fit.
///
/// It reads its input twice, and first copies a view with gaps. It takes no enum with fields.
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
#[track_caller]
pub fn scan<T: Element, const N: usize>(
    x: &ArrayRef<T, N>,
    out: &mut ArrayRef<T, N>,
    op: impl Combine<T>,
) -> Result<()> {
    let _call = ProfiledCall::of_library("scan");
    scan_shaped(x, out, None, op, true)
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
#[track_caller]
pub fn scan_exclusive<T: Element, const N: usize>(
    x: &ArrayRef<T, N>,
    out: &mut ArrayRef<T, N>,
    op: impl Combine<T>,
) -> Result<()> {
    let _call = ProfiledCall::of_library("scan_exclusive");
    scan_shaped(x, out, None, op, false)
}

/// As [`scan`], but along one axis: each line along it starts afresh.
///
/// ```
/// use wavelaunch::algorithms::{Sum, scan_axis};
/// use wavelaunch::prelude::*;
///
/// let x = Array::from_slice(&Device::best()?, [2, 3], &[1, 2, 3, 4, 5, 6])?;
/// let mut out = Array::zeros(x.device(), [2, 3])?;
/// scan_axis(&x, &mut out, 1, Sum)?;
/// assert_eq!(out.to_vec()?, [1, 3, 6, 4, 9, 15]);
/// # Ok::<(), wavelaunch::Error>(())
/// ```
#[track_caller]
pub fn scan_axis<T: Element, const N: usize>(
    x: &ArrayRef<T, N>,
    out: &mut ArrayRef<T, N>,
    axis: usize,
    op: impl Combine<T>,
) -> Result<()> {
    let _call = ProfiledCall::of_library("scan_axis");
    if axis >= N {
        return Err(invalid(format!(
            "cannot scan along axis {axis} of an array of shape {:?}; its axes are 0 to {}",
            x.shape(),
            N - 1
        )));
    }
    scan_shaped(x, out, Some(axis), op, true)
}

/// Along an axis, or through all the elements.
fn scan_shaped<T: Element, const N: usize>(
    x: &ArrayRef<T, N>,
    out: &mut ArrayRef<T, N>,
    axis: Option<usize>,
    op: impl Combine<T>,
    inclusive: bool,
) -> Result<()> {
    let (shape, len) = (x.shape(), x.len());
    if shape != out.shape() {
        return Err(invalid(format!(
            "cannot scan an array of shape {shape:?} into one of {:?}; the shapes must be equal",
            out.shape()
        )));
    }
    check_devices("scan", [("x", x.device()), ("out", out.device())])?;
    if len == 0 {
        return Ok(());
    }
    let lines = axis.map_or([1, len, 1], |axis| {
        [&shape[..axis], &shape[axis..=axis], &shape[axis + 1..]].map(|it| it.iter().product())
    });
    let mut copy = None;
    let x = match x.reshape(lines) {
        Ok(x) => x,
        Err(_) => copy.insert(x.try_clone()?).reshape(lines)?,
    };
    let scan_into = |out: &mut ArrayRef<T, 3>| {
        scan_lines(&x, out, op, inclusive)?;
        narrow::check_scan(&x, out, op, inclusive)
    };
    if let Ok(mut out) = out.reshape_mut(lines) {
        return scan_into(&mut out);
    }
    let mut dense = Array::zeros(x.device(), lines)?;
    scan_into(&mut dense)?;
    out.copy_from(&*dense.reshape(shape)?)
}

/// Scans along the middle axis of a dense array, which is not empty.
fn scan_lines<T: Element>(
    x: &ArrayRef<T, 3>,
    out: &mut ArrayRef<T, 3>,
    op: impl Combine<T>,
    inclusive: bool,
) -> Result<()> {
    let ([outer, len, inner], device) = (x.shape(), x.device());
    let is_cpu = is_host(device);
    let size = groups::group_size::<T>(device, len);
    let by_groups = !is_cpu && inner == 1 && (outer == 1 || len > runs::SHORT);
    let part = match by_groups {
        true => groups::part_len::<T>(size),
        false => runs::part_len(is_cpu),
    };
    let parts = [outer, len.div_ceil(part), inner];

    if !by_groups && len <= part {
        return runs::scan_whole(op, inclusive, x, out).launch([outer, inner]);
    }

    // The first part starts from the identity, and never looks at its element of this.
    let mut starts = Array::zeros(device, parts)?;
    let (rows, groups) = ([outer, len], [outer, parts[1]]);
    if parts[1] > 1 {
        let mut totals = Array::zeros(device, parts)?;
        match by_groups {
            true => groups::total(op, &x.reshape(rows)?, &mut totals.reshape_mut(groups)?)
                .group_size([1, size])
                .launch_groups(groups)?,
            false => runs::total(op, part, x, &mut totals).launch(parts)?,
        }
        scan_lines(&totals, &mut starts, op, false)?;
    }
    if !by_groups {
        return runs::scan(op, inclusive, part, x, &starts, out).launch(parts);
    }
    let (x, starts) = (x.reshape(rows)?, starts.reshape(groups)?);
    groups::scan(op, inclusive, &x, &starts, &mut out.reshape_mut(rows)?)
        .group_size([1, size])
        .launch_groups(groups)
}
