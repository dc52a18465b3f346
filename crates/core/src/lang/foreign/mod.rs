//! The twins of other crates' types.
//!
//! Those crates' own code cannot run on a device, so each operation is written again here, as a
//! derived built-in that rounds in the same order. A method's twin is in a trait, since only a
//! type's own crate can give it methods.

#[cfg(feature = "num-complex")]
mod assign;
#[cfg(feature = "num-complex")]
mod complex;

/// The traits whose twin methods those types have in every body.
pub mod methods {
    #[cfg(feature = "num-complex")]
    pub use super::complex::functions::ComplexFunctions as _;
    #[cfg(feature = "num-complex")]
    pub use super::complex::{ComplexTwins as _, SignedComplexTwins as _};
}
