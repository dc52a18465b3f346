//! What the launcher's model needs to know of a kernel once it is specialised.

use crate::{Kernel, ParamSource};

/// What holds for a kernel in every launch that has certain constants.
#[derive(Debug)]
pub struct Outline;

impl Outline {
    /// Studies a kernel as it was lowered.
    pub fn of(_kernel: &Kernel, _constants: &[(ParamSource, u64)]) -> Self {
        Self
    }
}
