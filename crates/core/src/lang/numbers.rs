//! The traits whose twin methods numbers, arrays and items have in every body.

pub use super::edges::EdgeTwins as _;
pub use super::float::FloatTwins as _;
pub use super::float::derived::DerivedFloat as _;
pub use super::int::IntTwins as _;
pub use super::int::bytes::{DerivedAscii as _, DerivedBytes as _};
pub use super::int::derived::DerivedInt as _;
pub use super::int::mixed::MixedSigns as _;
pub use super::int::powers::Powers as _;
pub use super::number::{DerivedNumber as _, NumberTwins as _};
pub use super::ordering::{
    DerivedOrdering as _, OrdTwins as _, PartialOrdTwins as _, TotalOrdTwins as _,
};
pub use super::result::TryConvert as _;
pub use super::subgroup::{SubgroupElements as _, SubgroupNumbers as _};
