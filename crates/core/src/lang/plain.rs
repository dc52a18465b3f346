//! The twins of the methods that values, fixed arrays and options have.

use wavelaunch_lower::faults;

use super::builtin::{Twin, is, twins};
use super::number::Primitive;
use super::value::{Value, zero};
use crate::cpu::fault::require;

/// Only for primitives: a user's type may have a `clone` that does more than copy.
pub trait ValueTwins: Value {
    twins! { fn device_clone(&self) -> Self as is::Clone = *self; }
}

impl<T: Primitive> ValueTwins for T {}

pub trait ListTwins {
    fn device_len(&self) -> Twin<usize, is::FixedLen>;
}

impl<T, const N: usize> ListTwins for [T; N] {
    twins! { fn device_len(&self) -> usize as is::FixedLen = N; }
}

pub trait OptionTwins<T> {
    fn device_is_some(self) -> Twin<bool, is::IsSome>;
    fn device_is_none(self) -> Twin<bool, is::IsNone>;
    fn device_unwrap(self) -> Twin<T, is::Unwrap>;
    fn device_unwrap_or(self, other: T) -> Twin<T, is::UnwrapOr>;
}

impl<T: Value> OptionTwins<T> for Option<T> {
    twins! {
        fn device_is_some(self) -> bool as is::IsSome = self.is_some();
        fn device_is_none(self) -> bool as is::IsNone = self.is_none();
        fn device_unwrap_or(self, other: T) -> T as is::UnwrapOr = self.unwrap_or(other);
        #[track_caller]
        fn device_unwrap(self) -> T as is::Unwrap = {
            require(self.is_some(), faults::UNWRAP);
            self.unwrap_or_else(zero)
        };
    }
}
