//! Which way the accesses in a loop run through memory: from round to round, or from item to item.
//! Like the [strides](super::stride) that it is built on, this only guides a choice.

use super::stride::{Step, Strides};
use crate::visit::array_access;
use crate::{Body, Kernel, MAX_RANK, Stmt, Temp};

#[derive(Clone, Debug, Default)]
pub(crate) struct Reads {
    /// For each axis, how many accesses that differ along it move to the next element in each round.
    along_rounds: [usize; MAX_RANK],
    /// How many others move to it with the next item along that axis.
    along_items: [usize; MAX_RANK],
    /// The arrays that the rounds run along, and the bytes of the largest of their elements.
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
                for (count, step) in reads.along_rounds.iter_mut().zip(steps) {
                    *count += usize::from(step != Step::Same);
                }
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

    /// Whether the items along `axis` mostly walk along rows of their own.
    pub fn are_in_rows(&self, axis: usize) -> bool {
        self.along_rounds[axis] >= self.along_items[axis].max(1)
    }

    /// Whether neighbouring threads had better take neighbouring rounds than items along `axis`.
    pub fn are_along_rounds(&self, axis: usize) -> bool {
        self.along_rounds[axis] >= self.along_items[axis]
    }
}
