//! Selection, or stream compaction.
//!
//! It counts the flags that are set in each part. Running totals of those counts say where each
//! part's elements go, so no part waits for another, and the last of them is known before anything
//! is written.

mod cpu;
mod gpu;

use wavelaunch_core::__private::{ProfiledCall, invalid, raw, wait_for};
use wavelaunch_core::{ArrayRef, Element, Result};

use crate::host::is_host;
use crate::operands::{check_devices, check_element};
use crate::order::with_unsigned;

/// What [`select`] takes as a flag: a `bool`, or an integer, which is set unless it is 0. It cannot be
/// implemented for other types.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a flag: use `bool` or an integer")]
pub trait Flag: Element + sealed::Sealed {}

mod sealed {
    pub trait Sealed {}
}

macro_rules! flags {
    ($($ty:ty)*) => {$(
        impl sealed::Sealed for $ty {}
        impl Flag for $ty {}
    )*};
}

flags!(bool u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

/// Copies the elements of `x` whose flag in `keep` is set to the front of `out`, in row-major order,
/// and gives their number. The shapes of `x` and `keep` must be equal. It waits for the device, as a
/// read does.
///
/// The rest of `out` is left as it was. If `out` is too short, nothing is written, and the error says
/// how long it must be.
///
/// An input that is a view with gaps is copied first.
///
/// ```
/// use wavelaunch::{algorithms, prelude::*};
///
/// let x = Array::from_slice(&Device::best()?, 5, &[3, -1, 4, -1, 5])?;
/// let mut keep = Array::<bool>::zeros(x.device(), 5)?;
/// each!(|[i]| keep[i] = x[i] > 0).launch(5)?;
/// let mut out = Array::zeros(x.device(), 5)?;
/// let count = algorithms::select(&x, &keep, &mut out)?;
/// assert_eq!(out.slice(..count).to_vec()?, [3, 4, 5]);
/// # Ok::<(), wavelaunch::Error>(())
/// ```
#[track_caller]
pub fn select<T: Element, F: Flag, const N: usize>(
    x: &ArrayRef<T, N>,
    keep: &ArrayRef<F, N>,
    out: &mut ArrayRef<T>,
) -> Result<usize> {
    let _call = ProfiledCall::of_library("select");
    if x.shape() != keep.shape() {
        return Err(invalid(format!(
            "cannot select from an array of shape {:?} with flags of shape {:?}; the shapes must be \
             equal",
            x.shape(),
            keep.shape()
        )));
    }
    check_devices("select", [("x", x.device()), ("keep", keep.device())])?;
    check_devices("select", [("x", x.device()), ("out", out.device())])?;
    check_element::<T>("select")?;
    if x.is_empty() {
        return wait_for(keep).map(|()| 0);
    }
    with_unsigned!(F, |U| {
        // SAFETY: a flag is an integer or a `bool`.
        let keep = unsafe { raw::as_integers::<U, F, N>(keep) };
        in_line(x, |x| {
            in_line(keep, |keep| match is_host(x.device()) {
                true => cpu::select(x, keep, out),
                false => gpu::select(x, keep, out),
            })
        })
    })
}

/// Gives `work` the elements along one axis, from a copy if they have gaps.
fn in_line<T: Element, const N: usize>(
    x: &ArrayRef<T, N>,
    work: impl FnOnce(&ArrayRef<T>) -> Result<usize>,
) -> Result<usize> {
    if let Ok(line) = x.reshape(x.len()) {
        return work(&line);
    }
    work(&*x.try_clone()?.reshape(x.len())?)
}

fn check_room(count: usize, room: usize) -> Result<()> {
    if count <= room {
        return Ok(());
    }
    Err(invalid(format!(
        "cannot select {count} elements into an array of {room}; nothing was written, so call it \
         again with a longer `out`"
    )))
}
