//! NumPy's `.npy` files.

mod element;
pub mod header;
mod load;
mod save;

pub use element::NpyElement;
