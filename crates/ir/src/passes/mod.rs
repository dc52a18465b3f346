//! The passes that make a [`Program`](crate::Program) of a [`Kernel`](crate::Kernel).
//!
//! [`compile`] runs these stages in order, and [`compile_observed`] shows the result of each.
//!
//! | Stage | Does |
//! | --- | --- |
//! | `simplify` | Brings the kernel into a plain form |
//! | `contract` | Fuses multiplies with adds, alike for every variant |
//! | `drop_proved` | Simplifies again, knowing the proved checks and any constant group size |
//! | `endless` | Counts the rounds of loops that may never end |
//! | `races` | Marks the loads that an index depends on |
//! | `entry` | Finds a thread's items, and has `coarsen` run them together |
//! | `share_loads` | Simplifies again, so that those items share what they load |
//! | `faults` | Turns the checks that were not proved, and prints, into records |
//! | `collectives` | Turns them into shuffles and shared memory |
//! | `layout` | Turns indices into offsets, and inputs into parameters |
//! | `narrow` | Counts and divides in 32 bits where that is enough, and simplifies |
//! | `unroll` | Marks the loops to unroll |
//! | `program` | Has `link` keep the buffers and parameters that are used |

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

pub use compile::{compile, compile_observed};
pub use variant::Variant;
