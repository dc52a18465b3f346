//! Mistakes in a kernel that rustc cannot see.

use crate::Location;

/// Why a kernel cannot run on any device, and how to mend it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{message}", location.map_or(String::new(), |line| format!("{line}: ")))]
pub struct Error {
    /// The line at fault, if there is one.
    pub location: Option<Location>,
    /// What is wrong, and what to do.
    pub message: String,
}

impl Error {
    /// A mistake that no one line is at fault for.
    pub fn new(message: String) -> Self {
        let location = None;
        Self { location, message }
    }

    /// A mistake on one line.
    pub fn at(location: Location, message: impl Into<String>) -> Self {
        Self {
            location: Some(location),
            message: message.into(),
        }
    }
}
