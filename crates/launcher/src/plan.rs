//! What a launch would use, and why.

use std::fmt;

use wavelaunch_ir::MAX_RANK;

use crate::explain::Origin;
use crate::sides_text;

/// What a launch would use. Axes are in the user's order, and are 1 past the kernel's rank.
/// `Display` gives the reasons.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    /// Threads in a group along each axis.
    pub group_size: [usize; MAX_RANK],
    /// Groups along each axis.
    pub group_count: [usize; MAX_RANK],
    /// Items that one thread runs along each axis.
    pub items_per_thread: [usize; MAX_RANK],
    /// The share of a multiprocessor's threads that such groups can fill, from 0 to 1.
    pub occupancy: f64,
    /// Whether refinement is done with this launch, or does not apply to it.
    pub settled: bool,
    pub(crate) heading: String,
    pub(crate) reasons: Vec<String>,
    pub(crate) warnings: Vec<String>,
}

impl Plan {
    /// The plan of a launch that no planner made. Each thread runs one item.
    pub fn fixed(
        heading: String,
        group_size: [usize; MAX_RANK],
        group_count: [usize; MAX_RANK],
        occupancy: f64,
        reasons: Vec<String>,
    ) -> Self {
        Self {
            group_size,
            group_count,
            items_per_thread: [1; MAX_RANK],
            occupancy,
            settled: true,
            heading,
            reasons,
            warnings: Vec::new(),
        }
    }

    /// What to say in place of the occupancy, of a launch whose `threads` cannot reach that on a
    /// device with room for `capacity`.
    pub fn too_few_threads(threads: usize, capacity: usize) -> String {
        let verdict = match threads < capacity / 10 {
            true => "leaves the device nearly empty",
            false => "does not fill the device",
        };
        format!("The range {verdict}, with {threads} threads of the {capacity} that it could hold")
    }

    /// Says that it is what a search at these extents found.
    pub fn note_tuned(&mut self, extents: &[usize]) {
        self.reasons
            .retain(|reason| *reason != Origin::Explicit.text());
        let range = sides_text(extents);
        (self.reasons).insert(
            0,
            format!("This is tuned: it won a search at a range of {range}."),
        );
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.heading)?;
        for reason in &self.reasons {
            write!(f, "\n  - {reason}")?;
        }
        for warning in &self.warnings {
            write!(f, "\n  warning: {warning}")?;
        }
        Ok(())
    }
}
