//! Names and operands.

use crate::{Constant, Scalar};

/// A name that is set once. It can be used after its definition, in the same block and those
/// nested in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Temp {
    /// Less than [`Body::temps`](crate::Body::temps).
    pub id: u32,
    /// Its type.
    pub ty: Scalar,
}

/// A scalar that can be assigned. It is in scope in the whole body, and starts as zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Var {
    /// Its index in [`Body::vars`](crate::Body::vars).
    pub id: u32,
    /// Its type.
    pub ty: Scalar,
}

/// Names a loop or block for [`Stmt::Break`](crate::Stmt::Break). Each is defined once in a body.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub u32);

/// An operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// Known at compile time.
    Constant(Constant),
    /// Computed earlier.
    Temp(Temp),
}

impl Value {
    /// An integer constant, wrapped into `ty`.
    pub const fn int(ty: Scalar, value: i128) -> Self {
        Self::Constant(Constant::int(ty, value))
    }

    /// A float constant, rounded to `ty`.
    pub fn float(ty: Scalar, value: f64) -> Self {
        Self::Constant(Constant::float(ty, value))
    }

    /// A `Usize` constant.
    pub const fn usize(value: usize) -> Self {
        Self::int(Scalar::Usize, value as i128)
    }

    /// A `U32` constant.
    pub const fn u32(value: u32) -> Self {
        Self::int(Scalar::U32, value as i128)
    }

    /// A `Bool` constant.
    pub const fn bool(value: bool) -> Self {
        Self::int(Scalar::Bool, value as i128)
    }

    /// The constant of `ty` whose bits are all clear.
    pub const fn zero(ty: Scalar) -> Self {
        Self::int(ty, 0)
    }

    /// Its type.
    pub const fn ty(self) -> Scalar {
        match self {
            Self::Constant(constant) => constant.ty,
            Self::Temp(temp) => temp.ty,
        }
    }

    /// Its value, if it is a constant integer or `Bool`.
    pub const fn as_int(self) -> Option<i128> {
        match self {
            Self::Constant(constant) if !constant.ty.is_float() => Some(constant.as_int()),
            _ => None,
        }
    }
}
