//! What rustc found out about a function: its types, constants and callees.

use wavelaunch_ir::{Format, Layout, Scalar};

use crate::builtin::Builtin;
use crate::method::Method;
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
    /// A call of a method that takes or gives more than plain values, with what it needs to know.
    Method(Method, Vec<Hole>),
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
    /// An enum with fields, or an `Option`. As scalars it is the variant's position, and then the
    /// fields of every variant. Those of the other variants are zero.
    Enum {
        size: u32,
        /// `None` if it has no primitive `repr`, and so is never in memory.
        repr: Option<Repr>,
        variants: Vec<Variant>,
    },
}

/// How an enum with fields lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Repr {
    /// The unsigned type of the discriminant, which comes first.
    pub tag: Scalar,
    /// The enum's alignment in bytes.
    pub align: u32,
}

/// One variant of an enum with fields.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variant {
    /// Its name.
    pub name: &'static str,
    /// What stands for it in memory.
    pub discriminant: i128,
    /// Its fields, with offsets from the enum's start.
    pub fields: Vec<Field>,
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
            Self::Struct { size, .. } | Self::Enum { size, .. } => *size,
            Self::Array { element, len } => element.size() * *len as u32,
        }
    }

    /// Whether it is an enum with fields, or holds one.
    pub fn has_variants(&self) -> bool {
        match self {
            Self::Scalar(_) => false,
            Self::Struct { fields, .. } => fields.iter().any(|field| field.ty.has_variants()),
            Self::Array { element, .. } => element.has_variants(),
            Self::Enum { .. } => true,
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
    /// An `Option` of a reference: a `Bool`, and then this, which is empty if that is false.
    Optional(Box<Param>),
    /// A closure from the host. Its function takes what it captured, and then its own parameters.
    Closure(Vec<(&'static str, Param)>, Instance),
}
