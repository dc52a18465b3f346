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

mod collectives;
mod compile;
mod contract;
mod endless;
mod entry;
mod faults;
mod layout;
mod link;
mod narrow;
mod params;
mod races;
mod report;
mod variant;

pub use compile::compile;
pub use variant::Variant;
