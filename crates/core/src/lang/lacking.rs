//! The types on which the macros put stand-ins for missing methods, for the sake of the error.

use super::number::Primitive;
use super::value::Value;
use crate::{Array, GroupItem, Item};

/// No type implements it, so a stand-in with this bound is never chosen. If no twin is found either,
/// rustc reports the unmet bound, in these words.
#[diagnostic::on_unimplemented(
    message = "kernels do not have this method of `{Self}`",
    label = "not available in a kernel",
    note = "if the method is yours, put `#[device]` on its `impl`, and on its trait if it has one",
    note = "the manual's \"The kernel language\" lists the built-in methods; a generic type has those of its bound, such as `Int` or `Float`"
)]
pub trait DeviceMethod {}

pub trait NumberOrOption {}

impl<T: Primitive> NumberOrOption for T {}
impl<T> NumberOrOption for Option<T> {}
impl<T, E> NumberOrOption for Result<T, E> {}

/// Whatever a kernel calls methods on, but for an `Arg`.
pub trait Receiver {}

impl<T: Value> Receiver for T {}
impl<T, const N: usize> Receiver for Array<T, N> {}
impl<const N: usize> Receiver for Item<N> {}
impl<const N: usize> Receiver for GroupItem<N> {}
