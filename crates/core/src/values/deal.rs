//! Deals a range's items to the lanes of a GPU's first pass. Only the range and the device decide.

use std::cmp::Reverse;

use smallvec::SmallVec;
use wavelaunch_ir::MAX_RANK;
use wavelaunch_lower::Walk;

/// A few times the threads that a multiprocessor holds, so that the last wave matters little.
const LANES_A_MULTIPROCESSOR: usize = 8192;
/// The values that a lane should combine at most, since floats lose accuracy one by one.
const USUAL_SHARE: usize = 128;
/// Beyond this many lanes, their totals would take memory that the caller has not reckoned with.
const MOST_LANES: usize = 1 << 22;
/// A lane takes this many times its share if that finishes an axis.
const STRETCH: usize = 4;
/// Along the fastest axis, this many lanes read neighbouring elements.
const NEIGHBOURS: usize = 32;

pub(super) struct Deal<const N: usize> {
    pub walks: [Walk; MAX_RANK],
    /// Along each axis. The items after the last whole run have a lane each.
    pub lanes: [usize; N],
    /// Along the axis that is a run or interleaved.
    pub rounds: usize,
}

impl<const N: usize> Deal<N> {
    /// For a range of `shape`, which is not empty, on its way to `goal`.
    pub fn of(shape: [usize; N], goal: [usize; N], commutes: bool, multiprocessors: usize) -> Self {
        let items: usize = shape.iter().product();
        let wanted = 1 << (multiprocessors.max(1) * LANES_A_MULTIPROCESSOR).ilog2();
        let mut share = (items / wanted)
            .clamp(1, USUAL_SHARE)
            .max(items / MOST_LANES);

        let fastest = (0..N).rfind(|&axis| shape[axis] > 1);
        let side = |axis: usize| if Some(axis) == fastest { NEIGHBOURS } else { 1 };
        // In order, an axis can be cut only once those after it are finished.
        let mut axes: SmallVec<[usize; MAX_RANK]> = (0..N)
            .rev()
            .filter(|&axis| shape[axis] != goal[axis])
            .collect();
        if commutes {
            axes.sort_by_key(|&axis| Reverse(shape[axis] / side(axis)));
        }

        let mut deal = Self {
            walks: [Walk::One; MAX_RANK],
            lanes: shape,
            rounds: 0,
        };
        for &axis in &axes {
            let extent = shape[axis];
            if extent <= STRETCH * share && (share > 1 || axes.len() == 1) {
                (deal.walks[axis], deal.lanes[axis]) = (Walk::All, 1);
                share /= extent;
                continue;
            }
            if share > 1 {
                deal.cut(axis, share, commutes.then(|| side(axis)));
            }
            break;
        }
        deal
    }

    /// Gives each lane about `share` items along an axis: a run, or if the lanes are to come in
    /// multiples of `side`, interleaved ones.
    fn cut(&mut self, axis: usize, share: usize, side: Option<usize>) {
        let extent = self.lanes[axis];
        let lanes = extent.div_ceil(share).next_multiple_of(side.unwrap_or(1));
        let rounds = extent / lanes;
        if rounds < 2 {
            return;
        }
        (self.walks[axis], self.lanes[axis]) = match side {
            Some(_) => (Walk::Interleaved, lanes),
            None => (Walk::Run, extent / rounds + extent % rounds),
        };
        self.rounds = rounds;
    }

    /// Whether each lane has just one item.
    pub fn is_plain(&self) -> bool {
        self.walks == [Walk::One; MAX_RANK]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lanes_cover_each_axis_and_leave_few_totals() {
        let extents = [1, 2, 3, 31, 33, 200, 513, 11_003, 1 << 22];
        let sides = extents.iter().flat_map(|&a| extents.map(|b| (a, b)));
        for shape in sides.flat_map(|(a, b)| extents.map(|c| [a, b, c])) {
            let items = shape.iter().fold(1usize, |all, n| all.saturating_mul(*n));
            for choice in (0..16).filter(|_| items <= 1 << 48) {
                let goal = [0, 1, 2].map(|axis| [shape[axis], 1][choice >> axis & 1]);
                let deal = Deal::of(shape, goal, choice >= 8, 132);
                for (axis, extent) in shape.into_iter().enumerate() {
                    let (lanes, rounds) = (deal.lanes[axis], deal.rounds);
                    let covers = match deal.walks[axis] {
                        Walk::One => lanes == extent,
                        _ if goal[axis] != 1 => false,
                        Walk::All => lanes == 1,
                        Walk::Run => extent / rounds + extent % rounds == lanes,
                        Walk::Interleaved => extent / lanes == rounds,
                    };
                    assert!(covers, "axis {axis} of {shape:?} to {goal:?}");
                }
                let [left, kept] = [deal.lanes, goal].map(|it| it.iter().product::<usize>());
                let most = (8 * MOST_LANES).max(2 * NEIGHBOURS * kept);
                assert!(left <= most, "{left} of {shape:?} to {goal:?}");
            }
        }
    }
}
