//! Folds a block of values into one, with several totals under way at once.

use crate::{Combine, Element};

/// Totals that are kept side by side: enough to fill several vector registers.
const LANES: usize = 32;
/// Likewise for an operator that does not commute, each for a run of values.
const RUNS: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Reducer<A, C> {
    pub(super) op: C,
    pub(super) identity: A,
}

impl<A: Element, C: Combine<A>> Reducer<A, C> {
    /// With a kernel's meanings, so that a failed check in it is a fault.
    #[inline(always)]
    pub(super) fn combine(&self, earlier: A, later: A) -> A {
        self.op.device_combine(earlier, later).0
    }
}

/// Inlined, its lanes would be kept in memory for the code that joins them.
#[inline(never)]
fn fold_lanes<T: Copy, A: Element, C: Combine<A>>(
    rows: &[[T; LANES]],
    reducer: Reducer<A, C>,
    cast: &impl Fn(T) -> A,
) -> [A; LANES] {
    let mut lanes = [reducer.identity; LANES];
    for row in rows {
        for (lane, value) in lanes.iter_mut().zip(row) {
            *lane = reducer.combine(*lane, cast(*value));
        }
    }
    lanes
}

#[inline]
pub(super) fn fold_block<T: Copy, A: Element, C: Combine<A>>(
    values: &[T],
    reducer: Reducer<A, C>,
    cast: &impl Fn(T) -> A,
) -> A {
    let add = |total, value: &T| reducer.combine(total, cast(*value));
    let join =
        |lanes: &[A]| (lanes.iter()).fold(reducer.identity, |all, it| reducer.combine(all, *it));
    let (total, rest) = if values.len() < 2 * LANES {
        (reducer.identity, values)
    } else if C::COMMUTES {
        let (rows, rest) = values.as_chunks::<LANES>();
        let mut lanes = fold_lanes(rows, reducer, cast);
        // By halves, which are whole vectors.
        for half in [LANES / 2, LANES / 4, LANES / 8] {
            (0..half).for_each(|k| lanes[k] = reducer.combine(lanes[k], lanes[k + half]));
        }
        (join(&lanes[..LANES / 8]), rest)
    } else {
        let (len, mut lanes) = (values.len() / RUNS, [reducer.identity; RUNS]);
        let runs: [&[T]; RUNS] = std::array::from_fn(|k| &values[k * len..][..len]);
        for at in 0..len {
            (lanes.iter_mut().zip(runs)).for_each(|(lane, run)| *lane = add(*lane, &run[at]));
        }
        (join(&lanes), &values[RUNS * len..])
    };
    rest.iter().fold(total, add)
}
