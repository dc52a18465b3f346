//! The bytes that one launch has to move: each element that it reads once, and each that it writes once.
//!
//! `y[i] += a * x[i]` moves 12 bytes an item. A stencil that reads five neighbours moves 8, since no
//! more can be read of an array than it has.

use wavelaunch_ir::analysis::{Lengths, Rounds, Step, Touch, Touches};
use wavelaunch_ir::{Input, Kernel, Loop, arrange};

use super::operation::{Launched, product};

/// A launch, with what its code shows.
pub(super) struct Traffic<'a> {
    pub launched: &'a Launched,
    /// Its kernel, arranged for its arrays.
    pub kernel: Kernel,
    pub touches: Touches,
    lengths: Lengths,
    rounds: Rounds,
}

impl<'a> Traffic<'a> {
    pub fn of(launched: &'a Launched) -> Self {
        let kernel = match launched.arrangement.is_usual() {
            true => Kernel::clone(&launched.kernel),
            false => arrange(&launched.kernel, launched.arrangement.axes()),
        };
        let (start, extents) = (launched.start, launched.extents);
        let input = |input| match input {
            Input::Argument(index) => launched.arguments[index as usize],
            Input::Shape { array, axis } => {
                let extent = launched.shapes[array as usize].get(axis as usize);
                extent.map_or(1, |&extent| extent as u64)
            }
            Input::Start(axis) => start[axis as usize] as u64,
            Input::End(axis) => start[axis as usize].saturating_add(extents[axis as usize]) as u64,
            _ => 0,
        };
        let lengths = Lengths::of(&kernel);
        Self {
            launched,
            touches: Touches::of(&kernel, input),
            rounds: lengths.measure(input),
            lengths,
            kernel,
        }
    }

    /// Whether its items are the *lanes* of a reduction, each of which runs many of the user's items.
    pub fn has_lanes(&self) -> bool {
        self.kernel.names_items
    }

    /// Roughly, the rounds of one of the kernel's loops.
    pub fn rounds(&self, looped: &Loop) -> u64 {
        let measured = || self.lengths.rounds_at(looped.location, &self.rounds);
        looped.trips().unwrap_or_else(measured)
    }

    pub fn items(&self) -> f64 {
        product(self.launched.extents.into_iter().take(self.kernel.rank)) as f64
    }

    /// How often the whole launch makes an access.
    pub fn times(&self, touch: &Touch) -> f64 {
        self.items() * touch.times
    }

    /// The elements of an array.
    pub fn len(&self, array: usize) -> f64 {
        let shape = self.launched.shapes[array].into_iter();
        product(shape.take(self.kernel.arrays[array].rank)) as f64
    }

    /// At how many different places the whole launch makes an access.
    pub fn places(&self, touch: &Touch) -> f64 {
        let moves = |axis: &usize| match self.kernel.sees_group {
            // An index that is made from the group's number seems not to move.
            true => touch.steps.iter().any(|step| *step != Step::Same),
            false => touch.steps[*axis] != Step::Same,
        };
        let axes = (0..self.kernel.rank).filter(moves);
        let places = product(axes.map(|axis| self.launched.extents[axis])) as f64 * touch.places;
        let scalars = self.kernel.arrays[touch.array].element.size / touch.size;
        places.min(self.len(touch.array) * f64::from(scalars))
    }

    pub fn bytes(&self) -> f64 {
        let mut moved = vec![[0.0; 2]; self.kernel.arrays.len()];
        for touch in &self.touches.all {
            let bytes = self.places(touch) * f64::from(touch.size);
            let [read, written] = &mut moved[touch.array];
            *read += bytes * f64::from(!touch.is_store || touch.is_atomic);
            *written += bytes * f64::from(touch.is_store);
        }
        let each = moved.iter().enumerate().map(|(array, [read, written])| {
            let all = self.len(array) * f64::from(self.kernel.arrays[array].element.size);
            read.min(all) + written.min(all)
        });
        each.sum()
    }
}
