//! Scalar types and their constants.

use std::fmt;

use half::{bf16, f16};

/// The type of every value in the IR. `Usize` and `Isize` are 64 bits wide on every device: one with
/// no 64-bit integers emulates them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Scalar {
    Bool,
    U8,
    U16,
    U32,
    U64,
    Usize,
    I8,
    I16,
    I32,
    I64,
    Isize,
    F16,
    F32,
    F64,
    /// The upper half of an `F32`.
    BF16,
}

impl Scalar {
    /// Bytes in memory. A `Bool` is one byte that holds 0 or 1.
    pub const fn size(self) -> u32 {
        match self {
            Self::Bool | Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 | Self::BF16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::Usize | Self::Isize | Self::F64 => 8,
        }
    }

    /// Bits in memory.
    pub const fn bits(self) -> u32 {
        self.size() * 8
    }

    /// Whether this is a half, `F32` or `F64`.
    pub const fn is_float(self) -> bool {
        self.is_half() || matches!(self, Self::F32 | Self::F64)
    }

    /// Whether this is `F16` or `BF16`, whose arithmetic is done in `F32`.
    pub const fn is_half(self) -> bool {
        matches!(self, Self::F16 | Self::BF16)
    }

    /// Whether this is an integer, which `Bool` is not.
    pub const fn is_int(self) -> bool {
        !self.is_float() && !matches!(self, Self::Bool)
    }

    /// Whether this is a signed integer.
    pub const fn is_signed(self) -> bool {
        matches!(
            self,
            Self::I8 | Self::I16 | Self::I32 | Self::I64 | Self::Isize
        )
    }

    /// The unsigned integer of the same size.
    pub const fn unsigned(self) -> Self {
        match self {
            Self::Bool | Self::U8 | Self::I8 => Self::U8,
            Self::U16 | Self::I16 | Self::F16 | Self::BF16 => Self::U16,
            Self::U32 | Self::I32 | Self::F32 => Self::U32,
            Self::U64 | Self::I64 | Self::F64 => Self::U64,
            Self::Usize | Self::Isize => Self::Usize,
        }
    }

    /// The least and greatest value of an integer type or `Bool`.
    pub const fn int_range(self) -> (i128, i128) {
        if matches!(self, Self::Bool) {
            (0, 1)
        } else if self.is_signed() {
            (-(1 << (self.bits() - 1)), (1 << (self.bits() - 1)) - 1)
        } else {
            (0, (1 << self.bits()) - 1)
        }
    }
}

/// Prints the type's name in Rust.
impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A scalar that is known at compile time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    /// Its type.
    pub ty: Scalar,
    /// Its bits, extended with zeros.
    pub bits: u64,
}

impl Constant {
    /// Keeps as many low bits as the type has.
    pub const fn from_bits(ty: Scalar, bits: u64) -> Self {
        let width = if matches!(ty, Scalar::Bool) {
            1
        } else {
            ty.bits()
        };
        Self {
            ty,
            bits: bits & (u64::MAX >> (64 - width)),
        }
    }

    /// An integer, wrapped into `ty`.
    pub const fn int(ty: Scalar, value: i128) -> Self {
        Self::from_bits(ty, value as u64)
    }

    /// A float, rounded to `ty`. A half is reached through `F32`, as in every cast.
    pub fn float(ty: Scalar, value: f64) -> Self {
        let bits = match ty {
            Scalar::F16 => f16::from_f32(value as f32).to_bits().into(),
            Scalar::BF16 => bf16::from_f32(value as f32).to_bits().into(),
            Scalar::F32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        };
        Self { ty, bits }
    }

    /// The value of an integer or `Bool`.
    pub const fn as_int(self) -> i128 {
        if self.ty.is_signed() {
            let spare = 64 - self.ty.bits();
            (((self.bits << spare) as i64) >> spare) as i128
        } else {
            self.bits as i128
        }
    }

    /// The value of a float.
    pub fn as_float(self) -> f64 {
        match self.ty {
            Scalar::F16 => f16::from_bits(self.bits as u16).to_f64(),
            Scalar::BF16 => bf16::from_bits(self.bits as u16).to_f64(),
            Scalar::F32 => f32::from_bits(self.bits as u32).into(),
            _ => f64::from_bits(self.bits),
        }
    }
}
