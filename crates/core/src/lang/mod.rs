//! The kernel language as native Rust: the twins of everything built in.
//!
//! A primitive built-in has a second half in `wavelaunch_lower`, and a derived one is written here
//! alone. Memory safety never rests on the halves agreeing: every index is checked here too.

pub mod atomic;
pub mod builtin;
pub mod describe;
pub mod edges;
pub mod enums;
pub mod float;
pub mod foreign;
pub mod free;
pub mod group;
pub mod hidden;
pub mod index;
pub mod int;
pub mod item;
pub mod lacking;
pub mod number;
pub mod numbers;
pub mod ops;
pub mod ordering;
pub mod plain;
pub mod subgroup;
pub mod value;

/// Stands in for [`std::mem::swap`].
#[wavelaunch_macros::device]
pub fn swap<T: value::Value>(a: &mut T, b: &mut T) {
    (*a, *b) = (*b, *a);
}

/// Stands in for [`std::cmp::min`]. A struct's own `min` method need not agree with its `Ord`.
#[wavelaunch_macros::device]
pub fn min<T: int::Int>(a: T, b: T) -> T {
    a.min(b)
}

/// Stands in for [`std::cmp::max`].
#[wavelaunch_macros::device]
pub fn max<T: int::Int>(a: T, b: T) -> T {
    a.max(b)
}
