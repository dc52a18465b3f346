//! What a launch would use, and why.

use std::fmt;

use wavelaunch_ir::passes::Variant;
use wavelaunch_ir::{MAX_RANK, Schedule};

use crate::refine::Outcome;
use crate::{Arrangement, sides_text};

pub(crate) const GIVEN: &str = "The group size was given, so it is used as it is.";

/// Where a schedule came from.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Origin {
    /// The user or the kernel gave the group size.
    Explicit,
    /// The model gave a size that the kernel can see.
    Visible,
    /// Many small ranges share it.
    Common,
    /// The model, with refinement turned off.
    Model,
    /// The model, for a launch that is not worth timing.
    Brief,
    /// The model, or a runner-up that has beaten it so far.
    Refining,
    Refined(Outcome),
    /// The disk cache.
    Saved,
}

impl Origin {
    pub(crate) fn text(self) -> String {
        match self {
            Self::Explicit => GIVEN.into(),
            Self::Visible => "The launch depends on its group size, so that is a power of two on \
                            each axis and stays the same for this range."
                .into(),
            Self::Common => "Each group size is a compile here, and the kernel has met several \
                             ranges, so the small ones all share this size."
                .into(),
            Self::Model => "Refinement is turned off, so this choice stays.".into(),
            Self::Refining => "If the kernel gets hot, close alternatives are timed on its own \
                               launches and the fastest is kept."
                .into(),
            Self::Brief | Self::Refined(Outcome { tried: 0, .. }) => {
                "The model's choice stands: these launches cannot be timed closely enough to \
                 find a better one."
                    .into()
            }
            Self::Refined(outcome) if !outcome.is_complete => {
                "Some alternatives could not be compiled or timed. This was the fastest of the \
                 rest, and the next run tries again."
                    .into()
            }
            Self::Refined(Outcome { tried, ratio, .. }) if ratio >= 1.0 => {
                format!("Of {tried} choices that were timed, none beat the model's.")
            }
            Self::Refined(Outcome { tried, ratio, .. }) => format!(
                "Of {tried} choices that were timed, this was the fastest, at {:.0}% of the time \
                 of the model's.",
                100.0 * ratio
            ),
            Self::Saved => "An earlier run timed the alternatives and settled on this.".into(),
        }
    }
}

/// What a launch's code takes of a multiprocessor.
#[derive(Clone, Copy, Debug, Default)]
pub struct Resources {
    /// Registers a thread, where the driver tells.
    pub registers: Option<u32>,
    /// Bytes a thread that did not fit in registers, where the driver tells.
    pub spilled_bytes: Option<u32>,
    /// Shared memory for each group.
    pub shared_bytes: u64,
}

/// What a launch would use. Axes are in the user's order, and are 1 past the kernel's rank.
/// `Display` gives the reasons.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    /// How items are laid over threads.
    pub schedule: Schedule,
    /// Groups along each axis.
    pub group_count: [usize; MAX_RANK],
    /// The share of a multiprocessor's threads that such groups can fill, from 0 to 1.
    pub occupancy: f64,
    /// What its code takes, if it is compiled from a kernel's IR.
    pub resources: Resources,
    /// Whether refinement is done with this launch, or does not apply to it.
    pub settled: bool,
    /// What the compiler is given, unless the kernel is native Rust or a user's own source.
    pub variant: Option<Variant>,
    /// With the kernel, it decides the code that `variant` is of.
    pub(crate) arrangement: Arrangement,
    pub(crate) heading: String,
    pub(crate) reasons: Vec<String>,
    pub(crate) warnings: Vec<String>,
}

impl Plan {
    /// Says that it is what a search at these extents found.
    pub fn note_tuned(&mut self, extents: &[usize]) {
        self.reasons.retain(|reason| reason != GIVEN);
        let range = sides_text(extents);
        let reason = format!("This is tuned: it won a search at a range of {range}.");
        self.reasons.insert(0, reason);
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
