//! Finds the arrays in which no two items can touch one element, by their indices alone.
//!
//! ```text
//! dst[[q, y, x + 1]]    // apart: with `[y, x]` as the item, two axes tell which that is
//! dst[[y, x + k]]       // not, since `k` counts a loop
//! ```

use super::formulas::Formulas;
use super::polynomial::Polynomials;
use crate::visit::array_access;
use crate::{Body, Kernel, Value};

/// An index spans under 2^48, so a multiple of it up to this one does not wrap onto another.
const MOST_FACTOR: u64 = 1 << 15;

/// For each array, whether every axis of the range has one of the array's that always follows it.
pub(crate) fn apart_arrays(kernel: &Kernel, body: &Body) -> Vec<bool> {
    let (formulas, polynomials) = (Formulas::of(body), Polynomials::of(body));
    let follows = |index: Value, axis: usize| {
        let index = polynomials.get(index);
        // What is uniform can still differ from group to group.
        let is_fixed = |temp| !kernel.sees_group && formulas.is_uniform(Value::Temp(temp), 0);
        let terms = index.terms.iter();
        let moving = terms.filter(|(factors, _)| !factors.iter().copied().all(is_fixed));
        matches!(Vec::from_iter(moving)[..], [(factors, by)]
            if matches!(factors[..], [it] if formulas.index_axis(Value::Temp(it)) == Some(axis))
                && (1..=MOST_FACTOR).contains(&by.unsigned_abs())
                && !index.is_narrow)
    };
    let mut indices = vec![Vec::new(); kernel.arrays.len()];
    body.walk(|stmt| {
        if let Some((array, access)) = array_access(stmt) {
            indices[array as usize].push(&access.index);
        }
    });
    let is_apart = |all: &Vec<&Vec<Value>>| {
        let Some(first) = all.first() else {
            return true;
        };
        let is_common = |part: usize| {
            all.iter()
                .all(|it| polynomials.are_equal(it[part], first[part]))
        };
        (0..kernel.rank)
            .all(|axis| (0..first.len()).any(|part| follows(first[part], axis) && is_common(part)))
    };
    indices.iter().map(is_apart).collect()
}
