//! The twins of other crates' types.

/// The traits whose twin methods those types have in every body.
pub mod methods {}
