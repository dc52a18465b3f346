//! Which way the accesses in a loop run through memory: from round to round, or from item to item.
//! Like the [strides](super::stride) that it is built on, this only guides a choice.

use super::stride::{Step, Strides};
use crate::visit::array_access;
use crate::{Body, Kernel, MAX_RANK, Stmt, Temp};

#[derive(Clone, Debug, Default)]
pub(crate) struct Reads {
    /// How many accesses, which differ from item to item, move to the next element in each round.
    along_rounds: usize,
    /// How many others move to it with the next item, along each axis.
    along_items: [usize; MAX_RANK],
    /// The arrays of the former, and the bytes of the largest of their elements.
    pub arrays: Vec<u32>,
    pub element: u32,
}

impl Reads {
    /// `block` is part of the loop in `body` that has this counter.
    pub fn of(kernel: &Kernel, body: &Body, counter: Temp, block: &[Stmt]) -> Self {
        let rounds = Strides::in_loop(body, counter);
        let items: Vec<_> = (0..kernel.rank as u8)
            .map(|axis| Strides::along(body, axis))
            .collect();
        let mut reads = Self {
            element: 1,
            ..Self::default()
        };
        let mut visit = |stmt: &Stmt| {
            let Some((array, access)) = array_access(stmt) else {
                return;
            };
            let steps = items.iter().map(|it| Step::of(access, it));
            if Step::of(access, &rounds) == Step::Adjacent {
                reads.along_rounds += usize::from(steps.max() != Some(Step::Same));
                reads.arrays.push(array);
                reads.element = reads
                    .element
                    .max(kernel.arrays[array as usize].element.size);
            } else {
                for (count, step) in reads.along_items.iter_mut().zip(steps) {
                    *count += usize::from(step == Step::Adjacent);
                }
            }
        };
        block.iter().for_each(|stmt| stmt.walk(&mut visit));
        reads
    }

    /// Whether neighbouring threads had better take neighbouring rounds than items along `axis`.
    pub fn are_along_rounds(&self, axis: usize) -> bool {
        self.along_rounds >= self.along_items[axis]
    }
}
