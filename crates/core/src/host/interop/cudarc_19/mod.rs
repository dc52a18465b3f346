//! Sharing a stream and memory with cudarc 0.19, with no `unsafe` and no copies. It needs the feature
//! `cudarc`, and your own dependency on cudarc chooses the version of CUDA.
//!
//! [`device`] runs kernels on your stream. [`view`] and [`view_mut`] let them take your slices, and
//! [`lend`] and [`lend_mut`] let cudarc's copies, launches and cuBLAS take arrays. A fault still comes
//! only from [`Device::sync`](crate::Device::sync) or a read.
//!
//! ```
//! use cudarc::driver::CudaContext;
//! use wavelaunch::interop::cudarc_19::{device, lend, view_mut};
//! use wavelaunch::prelude::*;
//!
//! // cudarc panics where there is no driver.
//! let Ok(_) = Device::open("cuda") else { return Ok(()) };
//! let stream = CudaContext::new(0)?.new_stream()?;
//! let device = device(&stream)?;
//!
//! let mut slice = stream.clone_htod(&[1, 2, 3, 4])?;
//! view_mut(&device, slice.as_view_mut(), [2, 2])?.slice_mut((.., 1..)).fill(0)?;
//! assert_eq!(stream.clone_dtoh(&slice)?, [1, 0, 3, 0]);
//!
//! let array = Array::full(&device, 3, 7)?;
//! assert_eq!(stream.clone_dtoh(&lend(&array)?)?, [7, 7, 7]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod borrow;
mod lend;
mod stream;

pub use borrow::{Borrowed, BorrowedMut, view, view_mut};
pub use lend::{Lent, LentMut, lend, lend_mut};
pub use stream::device;
