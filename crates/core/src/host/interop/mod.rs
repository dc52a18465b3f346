//! Sharing a queue and memory with other code that uses the same GPU, with no copies.

#[cfg(feature = "cuda")]
pub mod cuda;
#[cfg(feature = "wgpu")]
pub mod wgpu_31;

#[cfg(any(feature = "cuda", feature = "wgpu"))]
mod sharing;
