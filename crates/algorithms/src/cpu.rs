//! On the CPU, one thread goes through a whole part.
//!
//! A user's operator runs inside a kernel, so that a failed check in it is a fault, as on a GPU.

use std::sync::OnceLock;

use wavelaunch_core::{__private, Array, Element, Item, Number};
use wavelaunch_macros::kernel;

use crate::Combine;

/// Elements in a part. More would add to a float's rounding errors.
pub(crate) const PART: usize = 1024;

/// Totals that are kept side by side: enough to fill several vector registers.
const LANES: usize = 32;
/// The most elements that go into one set of lanes.
const LEAF: usize = 128 * LANES;
/// The most elements that one thread adds up by itself.
const TASK: usize = 1 << 16;

/// Combines by halves, as `A`s, in an order that does not depend on the number of threads.
pub(crate) fn total<T: Number, A: Number>(x: &[T], op: impl Combine<A>) -> A {
    let alone = |x: &[T]| by_halves(x, LEAF, op, &mut |leaf| leaf_total(leaf, op));
    if x.len() < 2 * TASK {
        return alone(x);
    }
    let mut tasks = Vec::new();
    by_halves(x, TASK, op, &mut |task| {
        tasks.push((task, OnceLock::new()));
        op.identity()
    });
    __private::share(tasks.len(), &|number| {
        let (task, total) = &tasks[number];
        total.set(alone(task)).is_ok()
    });
    let mut totals = tasks.iter().filter_map(|(_, total)| total.get());
    by_halves(x, TASK, op, &mut |_| {
        totals.next().map_or(op.identity(), |total| *total)
    })
}

/// Halves `x` until the parts have at most `most` elements, and combines what `total` gives for those.
fn by_halves<'a, T, A: Number>(
    x: &'a [T],
    most: usize,
    op: impl Combine<A>,
    total: &mut impl FnMut(&'a [T]) -> A,
) -> A {
    if x.len() <= most {
        return total(x);
    }
    let (front, back) = x.split_at((x.len() / 2).next_multiple_of(LEAF));
    let front = by_halves(front, most, op, total);
    op.combine(front, by_halves(back, most, op, total))
}

fn leaf_total<T: Number, A: Number>(x: &[T], op: impl Combine<A>) -> A {
    let (rows, rest) = x.as_chunks::<LANES>();
    let mut lanes = [op.identity(); LANES];
    for row in rows {
        for (lane, element) in lanes.iter_mut().zip(row) {
            *lane = op.combine(*lane, element.cast());
        }
    }
    let lanes = lanes
        .into_iter()
        .fold(op.identity(), |a, b| op.combine(a, b));
    let rest = rest
        .iter()
        .fold(op.identity(), |a, b| op.combine(a, b.cast()));
    op.combine(lanes, rest)
}

#[kernel]
pub(crate) fn reduce_runs<T: Element, C: Combine<T>>(
    item: Item<1>,
    op: C,
    x: &Array<T>,
    totals: &mut Array<T>,
) {
    let [part] = item.index();
    let mut total = op.identity();
    for i in part * PART..x.len().min((part + 1) * PART) {
        total = op.combine(total, x[i]);
    }
    totals[part] = total;
}

#[kernel]
pub(crate) fn scan_runs<T: Element, C: Combine<T>>(
    item: Item<1>,
    op: C,
    inclusive: bool,
    x: &Array<T>,
    starts: &Array<T>,
    out: &mut Array<T>,
) {
    let [part] = item.index();
    let start = if part == 0 {
        op.identity()
    } else {
        starts[part]
    };
    // Apart from `start`, in which small floats would be lost one by one.
    let mut before = op.identity();
    for i in part * PART..x.len().min((part + 1) * PART) {
        let through = op.combine(before, x[i]);
        out[i] = op.combine(start, if inclusive { through } else { before });
        before = through;
    }
}
