//! Which of a launch's numbers are worth making constants.

use crate::{Input, Kernel, ParamSource};

/// Each extent, stride and argument that is worth a compile of its own, with the greatest value at
/// which it is.
pub fn worth_knowing(kernel: &Kernel) -> Vec<(ParamSource, u64)> {
    let arrays = (0..).zip(&kernel.arrays).filter(|(_, it)| it.rank > 1);
    let last = arrays.map(|(array, it)| (array, it.rank as u8 - 1));
    last.flat_map(|(array, axis)| {
        let shape = ParamSource::Input(Input::Shape { array, axis });
        let axis = axis - 1;
        [(shape, 64), (ParamSource::Stride { array, axis }, 64)]
    })
    .collect()
}
