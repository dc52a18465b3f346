//! The twins of `Option`'s methods, and of those of `bool` and `Ordering` that take a closure.

use std::cmp::Ordering;

use wavelaunch_lower::{Hole, faults};
use wavelaunch_macros::{derived, device};

use super::borrow::Operand;
use super::builtin::{self, Derived};
use super::describe::{Describe, describer_of, never};
use super::method::{methods, option as is};
use super::number::Primitive;
use super::value::{Value, zero};
use crate::cpu::fault::require;

pub trait OptionTwins<T>: Sized {
    fn option(self) -> Option<T>;

    methods! {
        // What the macros take apart for `?` and `expect`.
        fn device_into_option[](self) -> Option<T> as is::Copied = self.option();
        fn device_is_some[](self) -> bool as is::IsSome = self.option().is_some();
        fn device_is_none[](self) -> bool as is::IsNone = self.option().is_none();
        fn device_is_some_and[](self, test: impl FnOnce(T) -> bool) -> bool as is::IsSomeAnd = self.option().is_some_and(test);
        fn device_is_none_or[](self, test: impl FnOnce(T) -> bool) -> bool as is::IsNoneOr = self.option().is_none_or(test);
        fn device_copied[U](self) -> Option<U> as is::Copied where [T: Operand<U>] = self.option().map(T::value);
        fn device_cloned[U: Primitive](self) -> Option<U> as is::Copied where [T: Operand<U>] = self.option().map(T::value);

        // The macros spell it as a `match` where the payload may be a reference, which has no zero.
        #[track_caller]
        fn device_unwrap[](self) -> T as is::Unwrap where [T: Value] = {
            let option = self.option();
            require(option.is_some(), faults::UNWRAP);
            option.unwrap_or_else(zero)
        };
        fn device_unwrap_or[](self, other: T) -> T as is::UnwrapOr = self.option().unwrap_or(other);
        fn device_unwrap_or_else[](self, other: impl FnOnce() -> T) -> T as is::UnwrapOrElse = self.option().unwrap_or_else(other);

        fn device_map[U, F: FnOnce(T) -> U](self, change: F) -> Option<U> as is::Map = self.option().map(change);
        fn device_map_or[U, F: FnOnce(T) -> U](self, other: U, change: F) -> U as is::MapOr = self.option().map_or(other, change);
        fn device_map_or_else[U](self, other: impl FnOnce() -> U, change: impl FnOnce(T) -> U) -> U as is::MapOrElse =
            self.option().map_or_else(other, change);
        fn device_and_then[U](self, next: impl FnOnce(T) -> Option<U>) -> Option<U> as is::AndThen = self.option().and_then(next);
        fn device_filter[](self, test: impl FnOnce(&T) -> bool) -> Option<T> as is::Filter = self.option().filter(test);
        fn device_or[](self, other: Option<T>) -> Option<T> as is::Or = self.option().or(other);
        fn device_or_else[](self, other: impl FnOnce() -> Option<T>) -> Option<T> as is::OrElse = self.option().or_else(other);
        fn device_zip[U](self, other: Option<U>) -> Option<(T, U)> as is::Zip = self.option().zip(other);
    }
}

impl<T> OptionTwins<T> for Option<T> {
    #[inline(always)]
    fn option(self) -> Self {
        self
    }
}

pub trait InsertTwins<T> {
    fn device_get_or_insert(&mut self, value: T) -> (&mut T, is::GetOrInsert);
    fn device_get_or_insert_with(
        &mut self,
        value: impl FnOnce() -> T,
    ) -> (&mut T, is::GetOrInsertWith);
}

impl<T: Value> InsertTwins<T> for Option<T> {
    methods! {
        fn device_get_or_insert[](&mut self, value: T) -> &mut T as is::GetOrInsert = self.get_or_insert(value);
        fn device_get_or_insert_with[](&mut self, value: impl FnOnce() -> T) -> &mut T as is::GetOrInsertWith =
            self.get_or_insert_with(value);
    }
}

#[derived]
pub trait DerivedOption<T: Value> {
    fn take(&mut self) -> Option<T>;
    fn replace(&mut self, value: T) -> Option<T>;
    fn ok_or<E: Value>(self, error: E) -> Result<T, E>;
}

#[derived]
impl<T: Value> DerivedOption<T> for Option<T> {
    fn take(&mut self) -> Option<T> {
        std::mem::replace(self, None)
    }

    fn replace(&mut self, value: T) -> Option<T> {
        std::mem::replace(self, Some(value))
    }

    fn ok_or<E: Value>(self, error: E) -> Result<T, E> {
        self.map_or(Err(error), |value| Ok(value))
    }
}

pub trait BoolTwins {
    fn device_then<T>(self, value: impl FnOnce() -> T) -> (Option<T>, is::Then);
    fn device_then_some<T>(self, value: T) -> (Option<T>, is::ThenSome);
}

impl BoolTwins for bool {
    methods! {
        fn device_then[T](self, value: impl FnOnce() -> T) -> Option<T> as is::Then = self.then(value);
        fn device_then_some[T](self, value: T) -> Option<T> as is::ThenSome = self.then_some(value);
    }
}

#[device]
fn then_with(first: Ordering, next: impl FnOnce() -> Ordering) -> Ordering {
    if first == Ordering::Equal {
        next()
    } else {
        first
    }
}

/// Describes `then_with` for any closure.
#[derive(Clone, Copy)]
pub struct ThenWith;

#[diagnostic::do_not_recommend]
impl Describe for ThenWith {
    fn describe() -> Hole {
        describer_of(|| then_with::device(never(), never::<fn() -> Ordering>()))
    }
}

pub trait ThenWithTwin {
    fn device_then_with(
        self,
        next: impl FnOnce() -> Ordering,
    ) -> (Ordering, Derived<Ordering, ThenWith>);
}

impl ThenWithTwin for Ordering {
    #[inline(always)]
    fn device_then_with(
        self,
        next: impl FnOnce() -> Ordering,
    ) -> (Ordering, Derived<Ordering, ThenWith>) {
        builtin::derived((then_with(self, next), ThenWith))
    }
}
