//! Sums of 8- and 16-bit numbers, which overflow so soon that a wrapped total is surely a mistake.
//!
//! They are taken in `i64` or `f32`, and then checked. A total that is not finite in `f32` passes, as a
//! term may have been infinite. Only `bf16`s are large enough to overflow there from finite terms.

use std::any::type_name;

use wavelaunch_macros::kernel;

use super::fold::fold;
use super::job::Job;
use super::operators::Sum;
use crate::host::array::Scratch;
use crate::{Array, ArrayRef, Error, Item, Number, Result};

/// The size of the widest of them.
pub const BYTES: usize = 2;

/// Returns `$body` with `$narrow` as whichever of them `$ty` is, if the operator is [`Sum`].
#[doc(hidden)]
#[macro_export]
macro_rules! if_narrow_sum {
    ($ty:ty, $op:ty, |$narrow:ident| $body:expr) => {
        if const { size_of::<$ty>() <= $crate::__private::narrow::BYTES }
            && ::std::any::TypeId::of::<$op>() == ::std::any::TypeId::of::<$crate::Sum>()
        {
            $crate::if_narrow_sum!(@each $ty, $narrow, $body, u8 i8 u16 i16 $crate::f16 $crate::bf16);
        }
    };
    (@each $ty:ty, $narrow:ident, $body:expr, $($each:ty)*) => {$(
        if const { size_of::<$ty>() == size_of::<$each>() }
            && ::std::any::TypeId::of::<$ty>() == ::std::any::TypeId::of::<$each>()
        {
            type $narrow = $each;
            return $body;
        }
    )*};
}

pub fn is_float<T: Number>() -> bool {
    T::of(0.5) != T::ZERO
}

pub fn overflow<T>(what: &str) -> Error {
    Error::invalid(format!(
        "{what} does not fit in `{}`; cast the values to a wider type first",
        type_name::<T>().rsplit(':').next().unwrap_or_default()
    ))
}

/// A sum that was taken in a wider type, if it fits in `T`.
pub fn fit<T: Number>(total: f64) -> Result<T> {
    let narrow = T::of(total);
    let fits = match is_float::<T>() {
        true => narrow.cast::<f64>().is_finite() || !total.is_finite(),
        false => narrow.cast::<f64>() == total,
    };
    match fits {
        true => Ok(narrow),
        false => Err(overflow::<T>(&format!("the sum, {total},"))),
    }
}

/// Adds up in a wide type, so that the order cannot decide whether a total fits. If one does not,
/// `out` stays as it was.
pub(super) fn sum<T: Number, const N: usize>(
    job: &Job<'_, T, N>,
    out: &mut ArrayRef<T, N>,
) -> Result<()> {
    match const { T::SCALAR.is_half() } {
        true => sum_as::<T, f32, N>(job, out),
        false => sum_as::<T, i64, N>(job, out),
    }
}

/// Casts each total, and notes whether any did not fit.
#[kernel]
fn cast_totals<T: Number, A: Number>(
    item: Item<1>,
    rounds: bool,
    wide: &Array<A>,
    narrow: &mut Array<T>,
    found: &mut Array<u32>,
) {
    let [i] = item.index();
    narrow[i] = wide[i].cast::<T>();
    let fits = match rounds {
        true => narrow[i].cast::<f32>().is_finite() || !wide[i].cast::<f32>().is_finite(),
        false => narrow[i].cast::<A>() == wide[i],
    };
    if !fits {
        found[0] = 1;
    }
}

fn sum_as<T: Number, A: Number, const N: usize>(
    job: &Job<'_, T, N>,
    out: &mut ArrayRef<T, N>,
) -> Result<()> {
    let (device, len) = (job.device(), out.len());
    let mut wide = Scratch::<A, N>::new(device, out.shape())?;
    fold(job, Sum, |value: T| value.cast(), &mut wide)?;
    if len > 1 {
        let (mut narrow, mut found) = (Scratch::new(device, [len])?, Array::zeros(device, 1)?);
        cast_totals(
            is_float::<T>(),
            &wide.reshape(len)?,
            &mut narrow,
            &mut found,
        )
        .launch(len)?;
        if found.to_vec()?[0] == 0 {
            return out.reshape_mut(len)?.copy_from(&narrow);
        }
    }
    // One total is quicker to check here, and an error names the one that did not fit.
    let totals = wide.to_vec()?.into_iter().map(|total| fit(total.cast()));
    out.copy_from_slice(&totals.collect::<Result<Vec<T>>>()?)
}
