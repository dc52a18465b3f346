//! The types on which the macros put stand-ins for missing methods, for the sake of the error.

use super::number::Primitive;
use super::value::Value;
use crate::{Array, GroupItem, Item};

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
