//! The passes that make a [`Program`](crate::Program) of a [`Kernel`](crate::Kernel).
//!
//! [`compile`] runs them in this order, and [`simplify`] between them:
//!
//! | Pass | Does |
//! | --- | --- |
//! | `fuse` | Fuses multiplies with adds, alike for every variant |
//! | `endless` | Counts the rounds of loops that may never end |
//! | `races` | Marks the loads that an index depends on |
//! | `entry`, `merge` | Find a thread's items, and run them together |
//! | `faults` | Turns the checks that were not proved, and prints, into records |
//! | `collectives` | Turns them into shuffles and shared memory |
//! | `layout` | Turns indices into offsets, and inputs into parameters |
//! | `shrink` | Counts and divides in 32 bits where that is enough |
//! | `link` | Keeps the buffers and parameters that are used |

mod algebra;
mod collectives;
mod compile;
mod emit;
mod endless;
mod entry;
mod faults;
pub(crate) mod forward;
mod fuse;
mod layout;
mod link;
mod merge;
pub(crate) mod operands;
mod params;
mod races;
mod report;
mod rewrite;
mod scalarize;
mod shrink;
mod simplify;
pub(crate) mod structure;
pub(crate) mod sweep;

pub use compile::{Variant, compile};
pub use operands::{access_of, breaks_out, each_operand, each_use, map_operands};
pub use rewrite::{Pass, Rewriter};
pub use scalarize::scalarize;
pub use simplify::simplify;
pub(crate) use simplify::{Given, simplify_given};
