//! Finds the running totals of 8- and 16-bit numbers that did not fit.

use wavelaunch_core::__private::narrow::{is_float, overflow};
use wavelaunch_core::__private::{if_narrow_sum, with_type};
use wavelaunch_core::{Array, ArrayRef, Combine, Element, Item, Number, Result};
use wavelaunch_macros::kernel;

/// Notes whether some running total is not the one before it plus a term. `f32` holds both exactly.
#[kernel]
fn find_overflow<T: Number>(
    item: Item<3>,
    rounds: bool,
    terms: &Array<T, 3>,
    totals: &Array<T, 3>,
    found: &mut Array<u32>,
) {
    let [a, i, b] = item.index();
    let exact = totals[[a, i, b]].cast::<f32>() + terms[[a, i, b]].cast::<f32>();
    let stored = totals[[a, i + 1, b]].cast::<f32>();
    if exact.is_finite() && (!stored.is_finite() || (!rounds && stored != exact)) {
        found[0] = 1;
    }
}

/// An error if this scan along the middle axis is a narrow sum, and a total in `out` did not fit. The
/// arrays are dense, and not empty.
pub(super) fn check_scan<T: Element, C: Combine<T>>(
    x: &ArrayRef<T, 3>,
    out: &ArrayRef<T, 3>,
    _: C,
    inclusive: bool,
) -> Result<()> {
    if_narrow_sum!(T, C, |U| {
        let (shape, x, out) = (x.shape(), x.reshape(x.len())?, out.reshape(x.len())?);
        match with_type::<U, T>(&x).zip(with_type(&out)) {
            Some((x, out)) => check_totals(&*x.reshape(shape)?, &*out.reshape(shape)?, inclusive),
            None => Ok(()),
        }
    });
    Ok(())
}

fn check_totals<T: Number>(
    x: &ArrayRef<T, 3>,
    out: &ArrayRef<T, 3>,
    inclusive: bool,
) -> Result<()> {
    let [outer, len, inner] = x.shape();
    let terms = x.slice((.., usize::from(inclusive).., ..));
    let mut found = Array::zeros(x.device(), 1)?;
    find_overflow(is_float::<T>(), &terms, out, &mut found).launch([outer, len - 1, inner])?;
    match found.to_vec()?[0] {
        0 => Ok(()),
        _ => Err(overflow::<T>("a running total of the scan")),
    }
}
