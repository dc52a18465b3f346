//! What a program may assume of the launches that run it.

use crate::ParamSource;

/// The bytes of the widest access, and so the alignment that counts.
pub const WIDEST_ACCESS: usize = 16;

/// Facts about a launch's arrays and arguments. A program that is compiled with them may only run
/// in launches of which they hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Known {
    /// Extents, strides and the bits of arguments, from among those that are
    /// [worth knowing](crate::analysis::worth_knowing). Only a schedule that specialises has any.
    pub constants: Vec<(ParamSource, u64)>,
    /// The arrays whose buffer's address, offset, and strides other than those in `constants` and
    /// the last, are all multiples of [`WIDEST_ACCESS`] bytes. Only a schedule that widens has any.
    pub aligned: Vec<u32>,
}

impl Known {
    /// The value of `source`, if it is a constant.
    pub fn constant(&self, source: ParamSource) -> Option<u64> {
        let mut constants = self.constants.iter();
        constants.find_map(|&(other, value)| (other == source).then_some(value))
    }
}
