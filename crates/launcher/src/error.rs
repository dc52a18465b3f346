//! What can go wrong in a launch.

use std::fmt;

use wavelaunch_ir::Location;

/// Why a launch failed. The layer above adds the kernel's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The device or its driver failed.
    #[error(transparent)]
    Backend(#[from] wavelaunch_backend::Error),
    /// The kernel cannot run on any device.
    #[error(transparent)]
    Kernel(#[from] wavelaunch_ir::Error),
    /// The range, the group size or a setting is not valid.
    #[error("{0}")]
    Launch(String),
    /// An item faulted in an earlier launch.
    #[error("{0}")]
    Fault(Fault),
}

impl Error {
    /// Whether the same call may work another time: it met trouble, and not a limit or a mistake.
    pub fn may_pass(&self) -> bool {
        use wavelaunch_backend::Error::Unsupported;
        matches!(self, Self::Backend(error) if !matches!(error, Unsupported(_)))
    }
}

/// The result of the launcher's calls.
pub type Result<T> = std::result::Result<T, Error>;

/// A failed check in a running kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The kernel's name.
    pub kernel: String,
    /// The line of the check.
    pub location: Location,
    /// The index of the item that failed it. It is empty if the check was in no item.
    pub item: Vec<usize>,
    /// What was wrong.
    pub message: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            kernel,
            location,
            item,
            message,
        } = self;
        match item[..] {
            [] => write!(f, "kernel `{kernel}`, {location}: {message}"),
            _ => write!(f, "kernel `{kernel}`, {location}, item {item:?}: {message}"),
        }
    }
}
