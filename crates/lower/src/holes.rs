//! What rustc found out about a function: its types, constants and callees.

use wavelaunch_ir::{Format, Layout, Scalar};

use crate::builtin::Builtin;
use crate::syntax::Function;

/// A function with its generic parameters known.
pub struct Instance {
    /// Its source.
    pub function: &'static Function,
    /// What the source's holes stand for.
    pub holes: Vec<Hole>,
}

/// One answer from rustc.
pub enum Hole {
    /// An expression's type. It stands for a constant that is too large, too.
    Type(Type),
    /// A constant, as the bits of its scalars in order.
    Constant(Type, Vec<u64>),
    /// Which variable a name means.
    Local(u32),
    /// A call of a `#[device]` function.
    Function(Instance),
    /// A call of a primitive built-in, with its result type (for `shared`, the element's).
    Builtin(Builtin, Type),
    /// A call of a built-in that is written in the kernel language, with its result type.
    Derived(Instance, Type),
    /// A format string.
    Format(Format),
    /// Something that kernels cannot do, and why.
    Refused(&'static str),
}

/// A type that a kernel can hold. A fieldless enum is its discriminant, and a tuple is a struct.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Type {
    Scalar(Scalar),
    Struct {
        size: u32,
        fields: Vec<Field>,
    },
    Array {
        element: Box<Type>,
        len: usize,
    },
    /// As scalars, a `Bool` and then the payload. It is never in memory.
    Option(Box<Type>),
}

/// One field of a struct.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// Its name, or its number.
    pub name: &'static str,
    /// Bytes from the struct's start, on the host and on the device alike.
    pub offset: u32,
    /// Its type.
    pub ty: Type,
}

impl Type {
    /// Bytes in memory.
    pub fn size(&self) -> u32 {
        match self {
            Self::Scalar(scalar) => scalar.size(),
            Self::Struct { size, .. } => *size,
            Self::Array { element, len } => element.size() * *len as u32,
            Self::Option(_) => 0,
        }
    }

    pub(crate) fn layout(&self) -> Layout {
        let scalar = match self {
            Self::Scalar(scalar) => Some(*scalar),
            _ => None,
        };
        Layout {
            size: self.size(),
            scalar,
        }
    }
}

/// A kernel's parameter. Its scalars and arrays are numbered in the order that they appear in.
#[allow(missing_docs)]
pub enum Param {
    Value(Type),
    /// The tuned value with this index.
    Tuned(usize, Scalar),
    Array {
        element: Type,
        rank: usize,
        writable: bool,
    },
    Bundle(Vec<(&'static str, Param)>),
    Reference(Box<Param>),
}
