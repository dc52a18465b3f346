//! How the tuner, which is a crate above this one, reaches launches, and how its winners reach them.

mod argument;
#[cfg(feature = "tune")]
mod file;
mod reach;
mod site;
mod winners;

use std::any::Any;
use std::sync::Arc;

use wavelaunch_launcher::{self as launcher, ArrayArg, Stream};

pub use argument::{Argument, Borrower};
#[cfg(feature = "tune")]
pub use file::{read, write};
pub use reach::{Reach, Step, Stride};
pub(crate) use site::{Choice, Ready, Searched};
pub use site::{Search, Shape, Site};
pub(crate) use winners::Winners;
pub use winners::{Winner, distance, magnitudes, size_class};

pub use crate::host::range::Bounds;
use crate::lang::value::Words;
pub use crate::launch::instance::Instance;
pub use crate::launch::{Extent, site_of, source_launch, source_of};
use crate::{ArrayRef, Axes, Device, Element, Error, ErrorKind, Result};

/// A kernel in a vendor's language with its arguments, as a [`Launch`](crate::Launch) holds it.
pub trait SourceCall: Any + Send + Sync {
    fn name(&self) -> &str;
    fn set(&mut self, name: &str, value: Option<i64>);
    fn group_size(&mut self, sides: Axes);
    fn launch(&mut self, extent: Extent<'_>) -> Result<()>;
    fn plan(&mut self, extent: Extent<'_>) -> Result<launcher::Plan>;
    fn source(&mut self, extent: Extent<'_>) -> Result<String>;
}

pub fn error(kind: ErrorKind, message: impl Into<String>) -> Error {
    Error::new(kind, message)
}

pub fn about(error: Error, subject: impl std::fmt::Display) -> Error {
    error.about(subject)
}

pub fn launcher_error(error: impl Into<launcher::Error>) -> Error {
    Error::launcher(error.into())
}

pub fn stream(device: &Device) -> &Stream {
    device.stream()
}

/// A device that shares the queue of this one, and so its buffers, but not its faults or winners.
pub fn sibling(device: &Device) -> Device {
    device.sibling()
}

/// Has a device's later launches use a winner.
pub fn adopt(device: &Device, winner: Winner) {
    device.winners().add([winner]);
}

/// The winners that a device has for the kernels of one name.
pub fn winners(device: &Device, kernel: &str) -> Vec<Arc<Winner>> {
    device.winners().named(kernel)
}

pub fn storage<T, const N: usize>(array: &ArrayRef<T, N>) -> &ArrayArg {
    &array.storage().array
}

/// A valid element, from the bits of its scalars.
pub fn element<T: Element>(scalars: &[u64]) -> T {
    T::read(&mut Words::new(scalars))
}
