//! The passes that make a [`Program`](crate::Program) of a [`Kernel`](crate::Kernel).
//!
//! [`compile_observed`] is the list of stages, and `docs/contributing/compiler.md` says what each one does. The CPU
//! has a shorter list, in [`lockstep`].

mod collectives;
mod compile;
pub(crate) mod contract;
mod endless;
mod entry;
mod faults;
mod layout;
mod link;
mod locate;
pub mod lockstep;
mod narrow;
mod params;
mod races;
mod report;
mod subgroups;
mod turns;
mod variant;
mod words;

pub use compile::{compile, compile_observed};
pub use variant::Variant;
