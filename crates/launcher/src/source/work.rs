//! The range of a source kernel.

use crate::{Error, Result, sides_text};

/// What is to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Work {
    /// The range's axes.
    pub rank: usize,
    /// Elements, or else groups.
    pub counts: [usize; 3],
    /// Whether they are groups.
    pub counts_groups: bool,
    /// The group size that the launch was given.
    pub threads: Option<[usize; 3]>,
}

impl Work {
    /// The elements of a range with these extents.
    #[inline]
    pub fn elements(range: &[usize]) -> Result<Self> {
        if !(1..=3).contains(&range.len()) {
            return Err(Error::Launch(format!(
                "its range has {} axes, and a source kernel's has from 1 to 3",
                range.len()
            )));
        }
        Ok(Self {
            rank: range.len(),
            counts: x_first(range),
            counts_groups: false,
            threads: None,
        })
    }

    /// The counts in the user's order.
    pub fn range(&self) -> Vec<usize> {
        self.counts[..self.rank].iter().rev().copied().collect()
    }

    /// Writes sizes in the user's order, as in `4 x 64`.
    pub fn text(&self, mut sizes: [usize; 3]) -> String {
        let last = sizes.iter().rposition(|&size| size != 1);
        let shown = &mut sizes[..last.map_or(0, |last| last + 1).max(self.rank)];
        shown.reverse();
        sides_text(shown)
    }
}

/// Turns sizes in the user's order round.
#[inline]
pub fn x_first(sizes: &[usize]) -> [usize; 3] {
    std::array::from_fn(|dimension| sizes.iter().rev().nth(dimension).copied().unwrap_or(1))
}
