//! The kernel language as native Rust: the twins of everything built in.
//!
//! A primitive built-in has a second half in `wavelaunch_lower`, and a derived one is written here
//! alone. Memory safety never rests on the halves agreeing: every index is checked here too.

pub mod atomic;
pub mod borrow;
pub mod builtin;
pub mod clone;
pub mod constant;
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
pub mod iter;
pub mod lacking;
pub mod list;
pub mod method;
pub mod number;
pub mod numbers;
pub mod ops;
pub mod option;
pub mod ordering;
pub mod ranked;
pub mod result;
pub mod row;
pub mod standard;
pub mod subgroup;
pub mod value;
pub mod variants;
