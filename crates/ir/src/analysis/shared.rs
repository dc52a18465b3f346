//! The shapes and sizes of shared arrays, by constant propagation. In a group of 64:
//!
//! ```text
//! t0: usize = group_size(0)  =>  shared(s0; 66)
//! t1: usize = t0 + 2
//! shared(s0; t1)
//! ```

use crate::simplify::{Given, simplify_given};
use crate::{Body, Error, Kernel, Stmt};

/// The bytes that the kernel's own shared arrays take in a group of that size, each aligned to 16.
/// Collectives may take more: see [`Program::shared_bytes`](crate::Program::shared_bytes).
pub fn shared_bytes(kernel: &Kernel, group: &[usize]) -> Result<u64, Error> {
    if kernel.shared.is_empty() {
        return Ok(0);
    }
    let given = Given::new(Some(group), None);
    let shapes = shapes(kernel, &simplify_given(kernel.body.clone(), given))?;
    let padded = shapes
        .iter()
        .map(|shape| shape.bytes.checked_next_multiple_of(16).unwrap_or(u64::MAX));
    Ok(padded.fold(0, u64::saturating_add))
}

/// A shared array at one group size.
#[derive(Clone, Default)]
pub struct Shape {
    /// Its sides.
    pub extents: Vec<u64>,
    /// Saturates. It is 0 for an array that is never made.
    pub bytes: u64,
}

/// The shape of each shared array, from a body that was simplified for a group size.
pub(crate) fn shapes(kernel: &Kernel, body: &Body) -> Result<Vec<Shape>, Error> {
    let mut shapes = vec![Ok(Shape::default()); kernel.shared.len()];
    body.walk(|stmt| {
        let Stmt::Shared { id, shape } = stmt else { return };
        let array = &kernel.shared[*id as usize];
        let extents: Option<Vec<_>> = shape.iter().map(|extent| Some(extent.as_int()? as u64)).collect();
        shapes[*id as usize] = match extents {
            Some(extents) => {
                let bytes = extents.iter().copied().fold(array.element.size.into(), u64::saturating_mul);
                Ok(Shape { extents, bytes })
            }
            None => Err(Error::at(
                array.location,
                format!(
                    "the shape of the shared array `{}` is not known before the launch; it can depend only on \
                     constants, `#[tune]` parameters and `item.group_size()`",
                    array.name
                ),
            )),
        };
    });
    shapes.into_iter().collect()
}

/// Refuses a shared array that is made in a loop or a branch, in a body as it was lowered.
pub(crate) fn check_places(kernel: &Kernel, block: &[Stmt], is_nested: bool) -> Result<(), Error> {
    block.iter().try_for_each(|stmt| {
        if let (Stmt::Shared { id, .. }, true) = (stmt, is_nested) {
            let array = &kernel.shared[*id as usize];
            let message = format!(
                "the shared array `{}` is made inside a loop or a branch; call `item.shared(..)` before it",
                array.name
            );
            return Err(Error::at(array.location, message));
        }
        let is_nested = is_nested || !matches!(stmt, Stmt::Block { .. });
        stmt.blocks().try_for_each(|inner| check_places(kernel, inner, is_nested))
    })
}
