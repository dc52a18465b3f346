//! The twin of `clone`.

use super::builtin::{is, twins};
use super::number::Primitive;
use super::value::Value;

/// Only for primitives: a user's type may have a `clone` that does more than copy.
pub trait CloneTwin: Value {
    twins! { fn device_clone(&self) -> Self as is::Clone = *self; }
}

impl<T: Primitive> CloneTwin for T {}
