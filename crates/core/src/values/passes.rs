//! The order in which the axes of a dense array of values are reduced.

/// An array seen as `[outer, along, inner]`, of which the middle axis is to be shortened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Pass {
    pub outer: usize,
    pub along: usize,
    pub inner: usize,
    /// The first and the last of the axes that `along` stands for.
    axes: [usize; 2],
}

impl Pass {
    /// The next on the way from `shape` to `goal`, whose extents are each 1 or the same. Later axes go
    /// first, so that values are combined in row-major order.
    pub fn next(shape: &[usize], goal: &[usize]) -> Option<Self> {
        let last = (0..shape.len()).rfind(|&axis| shape[axis] != goal[axis])?;
        let first = (0..last)
            .rfind(|&axis| goal[axis] != 1)
            .map_or(0, |kept| kept + 1);
        Some(Self {
            outer: shape[..first].iter().product(),
            along: shape[first..=last].iter().product(),
            inner: shape[last + 1..].iter().product(),
            axes: [first, last],
        })
    }

    /// One that leaves an array of this many values as long as it is.
    pub fn over(len: usize) -> Self {
        Self {
            outer: 1,
            along: 1,
            inner: len,
            axes: [1, 0],
        }
    }

    /// What becomes of `shape` when `along` is cut to this many totals.
    pub fn leaves<const N: usize>(&self, shape: [usize; N], totals: usize) -> [usize; N] {
        let [first, last] = self.axes;
        std::array::from_fn(|axis| match axis {
            _ if !(first..=last).contains(&axis) => shape[axis],
            _ if axis == last => totals,
            _ => 1,
        })
    }
}
