//! Sums of 8- and 16-bit numbers, which overflow so soon that a wrapped total is surely a mistake.

use std::any::{Any, TypeId, type_name};

use wavelaunch_core::__private::{invalid, with_type};
use wavelaunch_core::{Array, ArrayRef, Element, Error, Item, Number, Result, bf16, f16};
use wavelaunch_macros::kernel;

use crate::{Combine, Sum, reduce_in_any_order};

/// The size of the widest of them.
pub(crate) const BYTES: usize = 2;

/// Returns `$body` with `$narrow` as whichever of them `$ty` is, if the operator is [`Sum`].
macro_rules! if_narrow_sum {
    ($ty:ty, $op:ty, |$narrow:ident| $body:expr) => {
        if const { size_of::<$ty>() <= BYTES } && TypeId::of::<$op>() == TypeId::of::<Sum>() {
            if_narrow_sum!(@each $ty, $narrow, $body, u8 i8 u16 i16 f16 bf16);
        }
    };
    (@each $ty:ty, $narrow:ident, $body:expr, $($each:ty)*) => {$(
        if TypeId::of::<$ty>() == TypeId::of::<$each>() {
            type $narrow = $each;
            return $body;
        }
    )*};
}

fn is_float<T: Number>() -> bool {
    T::of(0.5) != T::ZERO
}

fn overflow<T>(what: &str) -> Error {
    invalid(format!(
        "{what} does not fit in `{}`; cast the elements into an array of a wider type first",
        type_name::<T>().rsplit(':').next().unwrap_or_default()
    ))
}

/// Adds up in a wide type, so that the order cannot decide whether it fits.
pub(crate) fn sum<T: Number, const N: usize>(x: &ArrayRef<T, N>) -> Result<T> {
    let (total, fits) = if is_float::<T>() {
        let total: f32 = reduce_in_any_order(x, Sum)?;
        let fits = total.cast::<T>().cast::<f32>().is_finite() || !total.is_finite();
        (f64::from(total), fits)
    } else {
        let total: i64 = reduce_in_any_order(x, Sum)?;
        (total as f64, total.cast::<T>().cast::<i64>() == total)
    };
    match fits {
        true => Ok(T::of(total)),
        false => Err(overflow::<T>(&format!("the sum, {total},"))),
    }
}

/// The same as [`sum`], if that is what this reduction is.
pub(crate) fn reduce<T: Element, C: Combine<T>>(x: &ArrayRef<T>, _: C) -> Option<Result<T>> {
    if_narrow_sum!(T, C, |U| {
        let total = sum(with_type::<U, T>(x)?);
        (&total as &dyn Any).downcast_ref().cloned()
    });
    None
}

/// Notes whether some running total is not the one before it plus a term. `f32` holds both exactly.
#[kernel]
fn find_overflow<T: Number>(
    item: Item<1>,
    rounds: bool,
    terms: &Array<T>,
    totals: &Array<T>,
    found: &mut Array<u32>,
) {
    let [i] = item.index();
    let exact = totals[i].cast::<f32>() + terms[i].cast::<f32>();
    let stored = totals[i + 1].cast::<f32>();
    if exact.is_finite() && (!stored.is_finite() || (!rounds && stored != exact)) {
        found[0] = 1;
    }
}

/// An error if this scan is a narrow sum and a total in `out` did not fit. It is not empty.
pub(crate) fn check_scan<T: Element, C: Combine<T>>(
    x: &ArrayRef<T>,
    out: &ArrayRef<T>,
    _: C,
    inclusive: bool,
) -> Result<()> {
    if_narrow_sum!(T, C, |U| {
        let both = with_type::<U, T>(x).zip(with_type(out));
        both.map_or(Ok(()), |(x, out)| check_totals(x, out, inclusive))
    });
    Ok(())
}

fn check_totals<T: Number>(x: &ArrayRef<T>, out: &ArrayRef<T>, inclusive: bool) -> Result<()> {
    let (terms, mut found) = (
        x.slice(usize::from(inclusive)..),
        Array::zeros(x.device(), 1)?,
    );
    find_overflow(is_float::<T>(), &terms, out, &mut found).launch(out.len() - 1)?;
    match found.to_vec()?[0] {
        0 => Ok(()),
        _ => Err(overflow::<T>("a running total of the scan")),
    }
}
