//! Runs a kernel's IR on the CPU's vector units, with no compiler at run time.
//!
//! It is an interpreter, but each *step* does one operation for a whole *batch* of items, in a short loop
//! that rustc has vectorised. An item is a *lane*. For a batch of 256, the round of a matrix product is:
//!
//! ```text
//! a = load(left, row + k)                          // a scalar, since the items share their row
//! b = load(right, k * width + column + 0..256)     // neighbours, so it only points at them
//! sum = multiply_add(a, b, sum)                    // 16 blocks of 16 lanes
//! ```
//!
//! Each item does its own operations in its own order, so the bits are those of native code. Lanes that
//! a branch leaves out are masked. A barrier costs nothing, since a group is all in one batch.
//!
//! `step` has the instruction set, `compile` makes a program of a kernel, `ops` has each step's
//! handler, and `run` cuts a launch into batches. The `check` device is the same, with `run/races.rs`.

mod compile;
mod engine;
mod isa;
mod lanes;
mod launch;
pub mod numbers;
mod ops;
mod program;
mod relaxed;
mod run;
mod step;
mod units;
mod variant;

pub use engine::{Lockstep, Options};
pub use isa::Isa;
pub use launch::{Fault, Launch, View};
pub use run::Job;
