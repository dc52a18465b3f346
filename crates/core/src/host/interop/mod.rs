//! Sharing a queue and memory with other code that uses the same GPU, with no copies.

#[cfg(feature = "cuda")]
pub mod cuda;
#[cfg(feature = "cudarc")]
pub mod cudarc_19;
#[cfg(feature = "wgpu")]
pub mod wgpu_31;

// The versions of these crates whose types kernels can hold.
#[cfg(feature = "glam")]
pub use glam;
#[cfg(feature = "num-complex")]
pub use num_complex;

#[cfg(any(feature = "cuda", feature = "wgpu"))]
mod sharing;
