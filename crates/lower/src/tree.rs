//! Compound values, as trees of scalars.

use std::rc::Rc;

use wavelaunch_ir::{BinaryOp, CompareOp, Constant, Memory, Scalar, Value};

use crate::place::Place;
use crate::{Flow, Lowering, Type};

/// The names of a tuple's fields.
const POSITIONS: [&str; 12] = ["0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11"];

/// The name of an `Option`'s flag, which no struct's field can have.
const IS_SOME: &str = "is some";

/// What an expression evaluates to.
#[derive(Clone)]
pub(crate) enum Tree {
    Scalar(Value),
    /// A struct, tuple or option, with its fields in the order of their declaration.
    Record(Vec<(&'static str, Tree)>),
    /// A fixed array.
    List(Vec<Tree>),
    Reference(Box<Place>),
    Array(Rc<ArrayHandle>),
    Item,
}

/// A global or shared array.
pub(crate) struct ArrayHandle {
    pub memory: Memory,
    pub name: String,
    pub shape: Vec<Value>,
    pub element: Type,
}

impl From<Value> for Tree {
    fn from(value: Value) -> Self {
        Self::Scalar(value)
    }
}

impl Tree {
    pub const UNIT: Self = Self::Record(Vec::new());

    /// The macros refuse tuples longer than there are positions.
    pub fn tuple(parts: Vec<Self>) -> Self {
        Self::Record(POSITIONS.into_iter().zip(parts).collect())
    }

    pub fn option(is_some: Value, payload: Self) -> Self {
        Self::Record(vec![(IS_SOME, is_some.into()), ("payload", payload)])
    }

    /// Whether it is an enum or an `Option`, if it is something that has variants or fields.
    pub fn has_variants(&self) -> bool {
        match self {
            Self::Record(fields) => matches!(fields[..], [(IS_SOME, _), _]),
            other => matches!(other, Self::Scalar(_)),
        }
    }

    pub fn list(values: impl IntoIterator<Item = Value>) -> Self {
        Self::List(values.into_iter().map(Self::Scalar).collect())
    }

    /// A value of type `ty` whose scalars `next` gives in order.
    pub fn of_type(ty: &Type, next: &mut dyn FnMut(Scalar) -> Value) -> Self {
        match ty {
            Type::Scalar(scalar) => next(*scalar).into(),
            Type::Struct { fields, .. } => Self::Record(
                fields
                    .iter()
                    .map(|field| (field.name, Self::of_type(&field.ty, next)))
                    .collect(),
            ),
            Type::Array { element, len } => {
                Self::List((0..*len).map(|_| Self::of_type(element, next)).collect())
            }
            Type::Option(payload) => Self::option(next(Scalar::Bool), Self::of_type(payload, next)),
        }
    }

    pub fn constant(ty: &Type, bits: &[u64]) -> Self {
        let mut bits = bits.iter().copied();
        Self::of_type(ty, &mut |scalar| {
            Value::Constant(Constant::from_bits(scalar, bits.next().unwrap_or(0)))
        })
    }

    /// The fields or elements.
    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Record(fields) => fields.iter().map(|(_, field)| field).collect(),
            Self::List(elements) => elements.iter().collect(),
            _ => Vec::new(),
        }
    }

    /// Every scalar, in order.
    pub fn scalars(&self) -> Vec<Value> {
        match self {
            Self::Scalar(value) => vec![*value],
            _ => self.parts().into_iter().flat_map(Self::scalars).collect(),
        }
    }

    /// Whether it is scalars all through, with no array, item or reference.
    pub fn is_data(&self) -> bool {
        matches!(self, Self::Scalar(_) | Self::Record(_) | Self::List(_))
            && self.parts().into_iter().all(Self::is_data)
    }

    pub fn is_constant(&self) -> bool {
        self.is_data()
            && self
                .scalars()
                .iter()
                .all(|value| matches!(value, Value::Constant(_)))
    }

    /// The same tree, with each scalar replaced.
    pub fn map(&self, change: &mut dyn FnMut(Value) -> Value) -> Self {
        match self {
            Self::Scalar(value) => change(*value).into(),
            Self::Record(fields) => Self::Record(
                fields
                    .iter()
                    .map(|(name, field)| (*name, field.map(change)))
                    .collect(),
            ),
            Self::List(elements) => {
                Self::List(elements.iter().map(|element| element.map(change)).collect())
            }
            other => other.clone(),
        }
    }
}

impl Lowering<'_> {
    /// The one scalar that a number, `bool` or enum is.
    pub(crate) fn scalar(&mut self, tree: &Tree) -> Flow<Value> {
        match tree {
            Tree::Scalar(value) => Ok(*value),
            _ => self.unsupported("use a compound value as a number"),
        }
    }

    /// `if condition { a } else { b }` for data of one type.
    pub(crate) fn select(&mut self, condition: Value, a: &Tree, b: &Tree) -> Tree {
        let mut others = b.scalars().into_iter();
        a.map(&mut |value| {
            self.code
                .select(condition, value, others.next().unwrap_or(value))
        })
    }

    pub(crate) fn all(&mut self, conditions: impl IntoIterator<Item = Value>) -> Value {
        let and = |all, next| self.code.binary(BinaryOp::And, all, next);
        conditions.into_iter().fold(Value::bool(true), and)
    }

    /// Whether data of one type is equal, scalar by scalar. A `None`'s payload is always zero.
    pub(crate) fn equal(&mut self, a: &Tree, b: &Tree) -> Value {
        let pairs = a.scalars().into_iter().zip(b.scalars());
        let equal: Vec<_> = pairs
            .map(|(a, b)| self.compare(CompareOp::Eq, a, b))
            .collect();
        self.all(equal)
    }

    /// Compares scalars of any type, `F16` and `Bool` too.
    pub(crate) fn compare(&mut self, op: CompareOp, a: Value, b: Value) -> Value {
        let ty = match a.ty() {
            Scalar::F16 => Scalar::F32,
            Scalar::Bool if !matches!(op, CompareOp::Eq | CompareOp::Ne) => Scalar::U32,
            ty => ty,
        };
        let (a, b) = (self.code.cast(a, ty), self.code.cast(b, ty));
        self.code.compare(op, a, b)
    }
}
