//! One item goes through a whole part. That suits the CPU, and a GPU where there are many lines.
//!
//! A user's operator runs inside a kernel, so that a failed check in it is a fault on every device.

use wavelaunch_core::{Array, Combine, Element, Item};
use wavelaunch_macros::kernel;

/// The launcher can write out a loop of this many rounds, and so stage the rows that it goes along.
pub(super) const SHORT: usize = 64;

/// Elements in a part. More would add to a float's rounding errors, and leave a GPU too few items.
pub(super) fn part_len(is_cpu: bool) -> usize {
    if is_cpu { 1024 } else { 256 }
}

#[kernel]
pub(super) fn total<T: Element, C: Combine<T>>(
    item: Item<3>,
    op: C,
    len: usize,
    x: &Array<T, 3>,
    totals: &mut Array<T, 3>,
) {
    let [a, part, b] = item.index();
    let mut total = op.identity();
    for i in part * len..x.shape()[1].min((part + 1) * len) {
        total = op.combine(total, x[[a, i, b]]);
    }
    totals[item.index()] = total;
}

#[kernel]
pub(super) fn scan<T: Element, C: Combine<T>>(
    item: Item<3>,
    op: C,
    inclusive: bool,
    len: usize,
    x: &Array<T, 3>,
    starts: &Array<T, 3>,
    out: &mut Array<T, 3>,
) {
    let [a, part, b] = item.index();
    let start = if part == 0 {
        op.identity()
    } else {
        starts[item.index()]
    };
    // Apart from `start`, in which small floats would be lost one by one.
    let mut before = op.identity();
    for i in part * len..x.shape()[1].min((part + 1) * len) {
        let through = op.combine(before, x[[a, i, b]]);
        out[[a, i, b]] = op.combine(start, if inclusive { through } else { before });
        before = through;
    }
}

/// For lines of one part.
#[kernel]
pub(super) fn scan_whole<T: Element, C: Combine<T>>(
    item: Item<2>,
    op: C,
    inclusive: bool,
    x: &Array<T, 3>,
    out: &mut Array<T, 3>,
) {
    let [a, b] = item.index();
    let mut before = op.identity();
    for i in 0..x.shape()[1] {
        let through = op.combine(before, x[[a, i, b]]);
        out[[a, i, b]] = if inclusive { through } else { before };
        before = through;
    }
}
