//! The primitive built-ins: those that have a native twin in `core`, and a lowering in
//! `primitive.rs`.
//!
//! The others are *derived*: `core` writes them once in the kernel language, and they are inlined
//! as a user's helper is.

use wavelaunch_ir::{AtomicOp, BinaryOp, CompareOp, UnaryOp};

/// A primitive built-in. Most are named as the method that they implement.
#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Builtin {
    Unary(UnaryOp),
    Binary(BinaryOp),
    /// `a += b` and its kin.
    Assign(BinaryOp),
    Compare(CompareOp),
    Cmp,
    PartialCmp,
    TotalCmp,
    /// `==`, on values of any type.
    Equal,
    /// Any conversion between numbers that keeps the value, as far as `as` does.
    Cast,
    Bitcast,
    Clone,
    /// `if condition { a } else { b }`, with both sides evaluated.
    Select,

    /// The quotient and the remainder, with one set of checks.
    DivRem,
    CheckedDiv,
    CheckedRem,
    OverflowingAdd,
    OverflowingSub,
    OverflowingMul,
    AbsDiff,
    Pow,
    CountOnes,
    LeadingZeros,
    TrailingZeros,
    ReverseBits,
    SwapBytes,
    RotateLeft,
    RotateRight,

    MulAdd,
    Powi,
    IsNan,
    IsFinite,
    IsInfinite,
    IsSignPositive,
    IsSignNegative,

    Shape,
    Len,
    IsEmpty,
    Atomic(AtomicOp),
    AtomicSub,
    CompareExchange,
    Get,
    Wrapped,
    Clamped,

    Index,
    Linear,
    Range,
    InRange,
    Local,
    Group,
    GroupSize,
    GroupCount,
    Shared,
    Barrier,
    Reduce(BinaryOp),
    PrefixSum,
    Broadcast,
    /// A collective of each so many items, as the user gave that number.
    Subgroup(SubgroupOp, usize),
}

/// The methods `subgroup_sum` and so on.
#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum SubgroupOp {
    Sum,
    Min,
    Max,
    PrefixSum,
    Shuffle,
    Ballot,
}

/// What an index fault calls the target of `subgroup_shuffle`.
pub const SUBGROUP: &str = "the subgroup";
