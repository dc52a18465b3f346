//! Kernels that are written straight in the IR, by hand or at random, with data and schedules for
//! them. They need no rustc, so thousands can run on the interpreter or on a device.

mod array;
mod random;
mod scale;
mod schedules;
#[allow(missing_docs)]
pub mod sketch;

pub use array::{Array, Element, Placement};
pub use random::{Case, Theme};
pub use scale::Scale;
pub use schedules::{Transform, schedule};
