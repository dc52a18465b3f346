//! What expressions evaluate to: trees of scalars, and the places that references point to.

pub(crate) mod iter;

use std::rc::Rc;

use wavelaunch_ir::{Access, BinaryOp, CompareOp, Constant, Memory, Scalar, Value, Var};

use crate::{Field, Flow, Lowering, Type};
use iter::Iter;

/// The names of a tuple's fields.
const POSITIONS: [&str; 12] = ["0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11"];

pub(crate) const CHOICE: &str = "\
    a kernel cannot choose at run time between arrays, slices, `&mut` references to elements, closures \
    or iterators; choose an index or a value instead, or use each in its own branch";

/// What an expression evaluates to.
#[derive(Clone)]
pub(crate) enum Tree {
    Scalar(Value),
    /// A struct or tuple, with its fields in the order of their declaration. So are a range and an
    /// enum with fields, by the rules of `iter/range.rs` and `enums.rs`.
    Record(Vec<(&'static str, Tree)>),
    /// A fixed array.
    List(Vec<Tree>),
    Reference {
        place: Box<Place>,
        mutable: bool,
    },
    Array(Rc<ArrayHandle>),
    Item,
    /// A closure or function, by its index among the callables.
    Callable(usize),
    Iter(Rc<Iter>),
}

/// A global or shared array.
pub(crate) struct ArrayHandle {
    pub memory: Memory,
    pub name: String,
    pub shape: Vec<Value>,
    pub element: Type,
}

/// Fields with the same names, and what `change` makes of each.
pub(crate) fn map_fields<T, U>(
    fields: &[(&'static str, T)],
    mut change: impl FnMut(&T) -> U,
) -> Vec<(&'static str, U)> {
    let changed = fields.iter().map(|(name, part)| (*name, change(part)));
    changed.collect()
}

impl From<Value> for Tree {
    fn from(value: Value) -> Self {
        Self::Scalar(value)
    }
}

impl Tree {
    pub const UNIT: Self = Self::Record(Vec::new());

    /// The macros refuse tuples longer than there are positions.
    pub fn tuple(parts: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        let parts = parts.into_iter().map(Into::into);
        Self::Record(POSITIONS.into_iter().zip(parts).collect())
    }

    pub fn reference(place: Place, mutable: bool) -> Self {
        let place = Box::new(place);
        Self::Reference { place, mutable }
    }

    pub fn list(values: impl IntoIterator<Item = Value>) -> Self {
        Self::List(values.into_iter().map(Self::Scalar).collect())
    }

    /// A value of type `ty` whose scalars `next` gives in order.
    pub fn of_type(ty: &Type, next: &mut dyn FnMut(Scalar) -> Value) -> Self {
        match ty {
            Type::Scalar(scalar) => next(*scalar).into(),
            Type::Struct { fields, .. } => Self::of_fields(fields, next),
            Type::Array { element, len } => {
                Self::List((0..*len).map(|_| Self::of_type(element, next)).collect())
            }
            Type::Enum { variants, .. } => Self::of_variants(variants, next),
        }
    }

    pub fn of_fields(fields: &[Field], next: &mut dyn FnMut(Scalar) -> Value) -> Self {
        let fields = fields.iter();
        let parts = fields.map(|field| (field.name, Self::of_type(&field.ty, next)));
        Self::Record(parts.collect())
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

    /// What taking these parts in turn leads to.
    pub fn part_mut(&mut self, path: &[usize]) -> &mut Self {
        path.iter().fold(self, |tree, index| match tree {
            Self::Record(fields) => &mut fields[*index].1,
            Self::List(elements) => &mut elements[*index],
            other => other,
        })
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
        match self {
            Self::Scalar(_) => true,
            Self::Record(fields) => fields.iter().all(|(_, field)| field.is_data()),
            Self::List(all) => all.iter().all(|one| one.is_data() && one.is_like(&all[0])),
            _ => false,
        }
    }

    /// Whether the lists in two values of one type are as long. A `&[T]` can be a list of any length.
    pub fn is_like(&self, other: &Self) -> bool {
        let (own, others) = (self.parts(), other.parts());
        own.len() == others.len() && own.iter().zip(others).all(|(a, b)| a.is_like(b))
    }

    pub fn is_constant(&self) -> bool {
        self.is_data()
            && self
                .scalars()
                .iter()
                .all(|value| matches!(value, Value::Constant(_)))
    }

    /// The same tree, with a zero for each scalar.
    pub fn zeroed(&self) -> Self {
        self.map(&mut |value| Value::zero(value.ty()))
    }

    /// The same tree, with each scalar replaced.
    pub fn map(&self, change: &mut dyn FnMut(Value) -> Value) -> Self {
        match self {
            Self::Scalar(value) => change(*value).into(),
            Self::Record(fields) => Self::Record(map_fields(fields, |part| part.map(change))),
            Self::List(elements) => {
                Self::List(elements.iter().map(|element| element.map(change)).collect())
            }
            other => other.clone(),
        }
    }
}

/// Something that can be read, and perhaps written.
#[derive(Clone)]
pub(crate) struct Place {
    pub storage: Storage,
    /// Whether every index on the way here was in range.
    pub guard: Value,
}

/// Where a value is kept.
#[derive(Clone)]
pub(crate) enum Storage {
    /// A value that never changes.
    Fixed(Tree),
    Var(Var),
    Record(Vec<(&'static str, Storage)>),
    /// A fixed array, with one private array or table for each scalar of its element. Indexing it
    /// appends a digit, in base `len`, to the offset of each.
    List {
        len: usize,
        element: Box<Storage>,
    },
    /// The lane of a vector, or the variable, that an index picks at run time.
    Chosen {
        index: Value,
        lanes: Vec<Storage>,
    },
    Cell(Access),
    Element(Element),
    /// A part of an enum with fields that is in an array, found by taking these parts in turn.
    Packed {
        whole: Box<Element>,
        path: Vec<usize>,
        /// A value of its type.
        model: Tree,
    },
    /// The elements of an array along the axes that follow `outer`, in row-major order.
    Row {
        array: Rc<ArrayHandle>,
        outer: Vec<Value>,
    },
    /// The elements `start..end` of a fixed array or a row.
    Slice {
        whole: Box<Storage>,
        start: Value,
        end: Value,
    },
}

/// An element of a global or shared array, or a part of one.
#[derive(Clone)]
pub(crate) struct Element {
    pub memory: Memory,
    pub index: Vec<Value>,
    pub ty: Type,
    /// Bytes from the start of the element, for its fields.
    pub offset: u32,
    /// The indices of fixed arrays within the element, each with its stride in bytes.
    pub steps: Vec<(Value, u32)>,
}

/// Any list, as some elements of a whole that can be indexed.
#[derive(Clone)]
pub(crate) struct Span {
    pub whole: Place,
    pub start: Value,
    pub end: Value,
}

impl Span {
    pub fn into_place(self) -> Place {
        let (start, end, guard) = (self.start, self.end, self.whole.guard);
        let whole = Box::new(self.whole.storage);
        let storage = Storage::Slice { whole, start, end };
        Place { storage, guard }
    }
}

impl From<Storage> for Place {
    fn from(storage: Storage) -> Self {
        Self {
            storage,
            guard: Value::bool(true),
        }
    }
}

impl Place {
    /// Follows references, as Rust does before a field, an index or a method.
    pub fn followed(mut self) -> Self {
        while let Storage::Fixed(Tree::Reference { place, .. }) = self.storage {
            self = *place;
        }
        self
    }
}

impl Storage {
    /// Its length, if it is a fixed array.
    pub fn len(&self) -> Option<usize> {
        match self {
            Self::Fixed(Tree::List(elements))
            | Self::Packed {
                model: Tree::List(elements),
                ..
            } => Some(elements.len()),
            Self::List { len, .. }
            | Self::Element(Element {
                ty: Type::Array { len, .. },
                ..
            }) => Some(*len),
            _ => None,
        }
    }

    /// Its fields, if it is a struct or tuple.
    pub fn fields(&self) -> Vec<(&'static str, Self)> {
        match self {
            Self::Fixed(Tree::Record(fields)) => map_fields(fields, |it| Self::Fixed(it.clone())),
            Self::Record(fields) => fields.clone(),
            Self::Element(whole) if let Type::Struct { fields, .. } = &whole.ty => {
                let part = |field: &Field| Element {
                    ty: field.ty.clone(),
                    offset: whole.offset + field.offset,
                    ..whole.clone()
                };
                let parts = fields.iter();
                parts
                    .map(|field| (field.name, Self::Element(part(field))))
                    .collect()
            }
            Self::Chosen { index, lanes } => Self::chosen_fields(*index, lanes),
            _ => self.packed_fields(),
        }
    }
}

impl ArrayHandle {
    /// The element at an index, unchecked.
    pub fn at(&self, index: Vec<Value>) -> Element {
        Element {
            memory: self.memory,
            index,
            ty: self.element.clone(),
            offset: 0,
            steps: Vec::new(),
        }
    }
}

impl Element {
    pub fn nth(&self, index: Value) -> Self {
        let mut part = self.clone();
        if let Type::Array { element, .. } = &self.ty {
            part.ty = (**element).clone();
            part.steps.push((index, element.size()));
        }
        part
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

    /// `value`, with what each shared reference points to in its place. That cannot change while
    /// the reference lives, and unlike a reference, it can be kept in a variable.
    pub(crate) fn settled(&mut self, value: Tree) -> Flow<Tree> {
        Ok(match value {
            Tree::Reference {
                place,
                mutable: false,
            } => self.load(&place.followed())?,
            Tree::Record(fields) => {
                let fields = fields.into_iter();
                let fields = fields.map(|(name, part)| Ok((name, self.settled(part)?)));
                Tree::Record(fields.collect::<Flow<_>>()?)
            }
            other => other,
        })
    }

    /// As [`settled`](Self::settled), for a value that is chosen at run time.
    pub(crate) fn data(&mut self, value: Tree) -> Flow<Tree> {
        let value = self.settled(value)?;
        if value.is_data() {
            return Ok(value);
        }
        self.refuse(CHOICE)
    }

    /// `if condition { a } else { b }`, if that can be chosen at run time.
    pub(crate) fn choose(&mut self, condition: Value, a: Tree, b: Tree) -> Flow<Tree> {
        let (a, b) = (self.data(a)?, self.data(b)?);
        match a.is_like(&b) {
            true => Ok(self.select(condition, &a, &b)),
            false => self.refuse(CHOICE),
        }
    }

    /// The same, for data that are alike.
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

    /// Whether data of one type is equal, scalar by scalar. Unused variants are always zero.
    pub(crate) fn equal(&mut self, a: &Tree, b: &Tree) -> Value {
        if !a.is_like(b) {
            return Value::bool(false);
        }
        let pairs = a.scalars().into_iter().zip(b.scalars());
        let equal: Vec<_> = pairs
            .map(|(a, b)| self.compare(CompareOp::Eq, a, b))
            .collect();
        self.all(equal)
    }

    /// `a < b` and its kin, on numbers, or on tuples and arrays by their first scalars that differ.
    pub(crate) fn compare_in_order(&mut self, op: CompareOp, a: &Tree, b: &Tree) -> Value {
        let pairs = a.scalars().into_iter().zip(b.scalars()).rev();
        let decided = pairs.fold(None, |if_equal, (a, b)| {
            let holds = self.compare(op, a, b);
            Some(if_equal.map_or(holds, |if_equal| {
                let is_equal = self.compare(CompareOp::Eq, a, b);
                self.code.select(is_equal, if_equal, holds)
            }))
        });
        decided.unwrap_or(Value::bool(matches!(op, CompareOp::Le | CompareOp::Ge)))
    }

    /// Compares scalars of any type, `F16` and `Bool` too.
    pub(crate) fn compare(&mut self, op: CompareOp, a: Value, b: Value) -> Value {
        let ty = match a.ty() {
            Scalar::F16 | Scalar::BF16 => Scalar::F32,
            Scalar::Bool if !matches!(op, CompareOp::Eq | CompareOp::Ne) => Scalar::U32,
            ty => ty,
        };
        let (a, b) = (self.code.cast(a, ty), self.code.cast(b, ty));
        self.code.compare(op, a, b)
    }
}
