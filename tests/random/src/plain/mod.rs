//! What stands in for Wavelaunch's prelude in plain Rust. It shares no code with the library.

mod array;
mod item;
mod numbers;
mod row;

pub use array::Array;
pub(crate) use item::Group;
pub use item::{GroupItem, Item};
pub use numbers::{Half, Int, Number, Rsqrt};
