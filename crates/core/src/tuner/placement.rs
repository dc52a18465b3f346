//! Where the elements of a scratch copy lie, if its array's last axis is not contiguous.
//!
//! Such an array gets code of its own, and that is what a search must run and time. So the copy has
//! the same contiguous axis, or else none: then every other element is left unused.

use wavelaunch_ir::Contiguous;
use wavelaunch_launcher::ArrayArg;

use super::subject::ArrayFacts;
use crate::Axes;

/// The layout of a scratch copy. Sizes are in elements, but for `element`.
pub(super) struct Placement {
    shape: Axes,
    pub strides: Axes,
    rank: usize,
    /// The bytes of an element.
    element: usize,
    /// The room that it takes.
    slots: usize,
    /// Whether its elements lie side by side, in row-major order.
    pub is_dense: bool,
}

impl Placement {
    pub fn like(array: &ArrayArg, facts: &ArrayFacts) -> Self {
        let (rank, contiguous) = (facts.rank, array.contiguous(facts.rank));
        let mut order: Axes = std::array::from_fn(|axis| axis);
        if let Contiguous::Axis(axis) = contiguous {
            order.swap(axis.into(), rank - 1);
        }
        let step = if contiguous == Contiguous::None { 2 } else { 1 };
        let (mut strides, mut stride) = (Axes::default(), step);
        for &axis in order[..rank].iter().rev() {
            strides[axis] = stride;
            stride *= array.shape[axis].max(1);
        }
        Self {
            shape: array.shape,
            strides,
            rank,
            element: facts.element.size,
            slots: step * array.shape[..rank].iter().product::<usize>(),
            is_dense: contiguous == Contiguous::Last,
        }
    }

    /// The room that it takes.
    pub fn bytes(&self) -> usize {
        self.slots * self.element
    }

    /// For each element in row-major order, its bytes in a dense array, and its bytes here.
    pub fn spans(&self) -> impl Iterator<Item = [std::ops::Range<usize>; 2]> {
        let len = self.shape[..self.rank].iter().product();
        (0..len).map(|position| {
            let (mut rest, mut slot) = (position, 0);
            for axis in (0..self.rank).rev() {
                slot += rest % self.shape[axis] * self.strides[axis];
                rest /= self.shape[axis];
            }
            [position, slot].map(|at| at * self.element..(at + 1) * self.element)
        })
    }
}
