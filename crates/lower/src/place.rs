//! Places, and the way from one to its fields and elements.

use wavelaunch_ir::{Access, BinaryOp, CompareOp, Memory, SiteKind, Value, Var};

use crate::tree::{ArrayHandle, Tree};
use crate::{Flow, Lowering, Stop, Type};

/// An unchanging fixed array up to this long is indexed with selects, and stays out of memory.
pub(crate) const LONGEST_SELECTED: usize = 8;

/// Something that can be read, and perhaps written.
#[derive(Clone)]
pub(crate) struct Place {
    pub slot: Slot,
    /// Whether every index on the way here was in range.
    pub guard: Value,
}

#[derive(Clone)]
pub(crate) enum Slot {
    /// A value that never changes.
    Fixed(Tree),
    Var(Var),
    Record(Vec<(&'static str, Slot)>),
    /// A fixed array, with one private array or table for each scalar of its element. Indexing it
    /// appends a digit, in base `len`, to the offset of each.
    List {
        len: usize,
        element: Box<Slot>,
    },
    Cell(Access),
    Element(Element),
}

/// An element of a global or shared array, or a part of one.
#[derive(Clone)]
pub(crate) struct Element {
    memory: Memory,
    index: Vec<Value>,
    ty: Type,
    /// Bytes from the start of the element, for its fields.
    offset: u32,
    /// The indices of fixed arrays within the element, each with its stride in bytes.
    steps: Vec<(Value, u32)>,
}

impl From<Slot> for Place {
    fn from(slot: Slot) -> Self {
        Self {
            slot,
            guard: Value::bool(true),
        }
    }
}

impl Lowering<'_> {
    /// Follows references, as Rust does before a field, an index or a method.
    pub(crate) fn follow(&mut self, mut place: Place) -> Place {
        while let Slot::Fixed(Tree::Reference(target)) = place.slot {
            place = *target;
        }
        place
    }

    /// Ends the loans that `evaluate` makes.
    pub(crate) fn lending<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.lent;
        let result = evaluate(self);
        self.lent = outer;
        result
    }

    /// Notes that `place` is borrowed, if another item could write it.
    pub(crate) fn lend(&mut self, place: &Place) {
        if let Slot::Element(element) = &place.slot {
            self.lent += u32::from(match element.memory {
                Memory::Global(array) => self.arrays[array as usize].writable,
                _ => true,
            });
        }
    }

    pub(crate) fn lend_argument(&mut self, argument: &Tree) {
        if let Tree::Reference(place) = argument {
            self.lend(place);
        }
    }

    pub(crate) fn field(&mut self, base: Place, name: &str) -> Flow<Place> {
        let Place { slot, guard } = self.follow(base);
        let slot = match slot {
            Slot::Fixed(Tree::Record(fields)) => fields
                .into_iter()
                .find(|field| field.0 == name)
                .map(|field| Slot::Fixed(field.1)),
            Slot::Record(fields) => fields
                .into_iter()
                .find(|field| field.0 == name)
                .map(|field| field.1),
            Slot::Element(element) => element
                .fields()
                .into_iter()
                .find(|field| field.0 == name)
                .map(|field| field.1),
            _ => None,
        };
        match slot {
            Some(slot) => Ok(Place { slot, guard }),
            None => self.unsupported(&format!("reach the field `{name}` through `Deref`")),
        }
    }

    /// Checks `index` against `shape`.
    pub(crate) fn check_index(&mut self, name: &str, index: &[Value], shape: &[Value]) -> Value {
        let axes = index.iter().zip(shape);
        let inside: Vec<_> = axes
            .map(|(i, n)| self.code.compare(CompareOp::Lt, *i, *n))
            .collect();
        let holds = self.all(inside);
        self.check(
            holds,
            SiteKind::Index {
                array: name.to_owned(),
            },
            [index, shape].concat(),
        )
    }

    /// A checked element of a global or shared array, and whether the check held.
    pub(crate) fn element(&mut self, array: &ArrayHandle, index: &Tree) -> (Element, Value) {
        let index = index.scalars();
        let guard = self.check_index(&array.name, &index, &array.shape);
        let ty = array.element.clone();
        (
            Element {
                memory: array.memory,
                index,
                ty,
                offset: 0,
                steps: Vec::new(),
            },
            guard,
        )
    }

    /// `base[index]`, where the user spells `base` as `name`.
    pub(crate) fn index(&mut self, base: Place, index: &Tree, name: &str) -> Flow<Place> {
        let Place { slot, guard } = self.follow(base);
        if let Slot::Fixed(Tree::Array(array)) = &slot {
            let (element, guard) = self.element(array, index);
            return Ok(Place {
                slot: Slot::Element(element),
                guard,
            });
        }
        let Some(len) = slot.len() else {
            return self.unsupported(&format!("index `{name}` through `Index`"));
        };
        let index = self.scalar(index)?;
        let inside = self.check_index(name, &[index], &[Value::usize(len)]);
        if len == 0 {
            // It has no element to stand in, so this is as a `panic!`.
            self.panics = true;
            return Err(Stop::Diverged);
        }
        // Behind a failed constant check the access is dead code, but it should still be in range.
        let index = if index.as_int() >= Some(len as i128) {
            Value::usize(0)
        } else {
            index
        };
        let slot = self.nth(&slot, index)?;
        Ok(Place {
            slot,
            guard: self.all([guard, inside]),
        })
    }

    /// An element of a fixed array, unchecked.
    pub(crate) fn nth(&mut self, list: &Slot, index: Value) -> Flow<Slot> {
        Ok(match list {
            Slot::List { len, element } => self.advance(element, *len, index),
            Slot::Element(element) => Slot::Element(element.nth(index)),
            Slot::Fixed(tree @ Tree::List(elements)) => match index.as_int() {
                Some(place) => Slot::Fixed(elements[place as usize].clone()),
                None if !tree.is_data() => {
                    return self.unsupported("choose between arrays at run time");
                }
                None if tree.is_constant() && tree.scalars().len() > LONGEST_SELECTED => {
                    let tables = self.tabulate(&[tree]);
                    self.nth(&tables, index)?
                }
                None => {
                    let mut chosen = elements[0].clone();
                    for (place, element) in elements.iter().enumerate().skip(1) {
                        let here = self.code.compare(CompareOp::Eq, index, Value::usize(place));
                        chosen = self.select(here, element, &chosen);
                    }
                    Slot::Fixed(chosen)
                }
            },
            _ => return self.unsupported("index something that is not an array"),
        })
    }

    fn advance(&mut self, slot: &Slot, len: usize, index: Value) -> Slot {
        match slot {
            Slot::Cell(access) => {
                let scaled = self
                    .code
                    .binary(BinaryOp::Mul, access.offset, Value::usize(len));
                let offset = self.code.binary(BinaryOp::Add, scaled, index);
                Slot::Cell(Access {
                    offset,
                    ..access.clone()
                })
            }
            Slot::Record(fields) => Slot::Record(
                fields
                    .iter()
                    .map(|(name, part)| (*name, self.advance(part, len, index)))
                    .collect(),
            ),
            Slot::List {
                len: inner,
                element,
            } => Slot::List {
                len: *inner,
                element: Box::new(self.advance(element, len, index)),
            },
            other => other.clone(),
        }
    }

    /// The access to an element that is one scalar.
    pub(crate) fn access(&mut self, element: &Element) -> Option<Access> {
        let Type::Scalar(ty) = element.ty else {
            return None;
        };
        let mut offset = Value::usize((element.offset / ty.size()) as usize);
        for (index, stride) in &element.steps {
            let stride = Value::usize((stride / ty.size()) as usize);
            let step = self.code.binary(BinaryOp::Mul, *index, stride);
            offset = self.code.binary(BinaryOp::Add, offset, step);
        }
        let index = element.index.clone();
        Some(Access {
            memory: element.memory,
            index,
            offset,
            ty,
            once: false,
        })
    }
}

impl Slot {
    /// Its length, if it is a fixed array.
    pub fn len(&self) -> Option<usize> {
        match self {
            Self::Fixed(Tree::List(elements)) => Some(elements.len()),
            Self::List { len, .. }
            | Self::Element(Element {
                ty: Type::Array { len, .. },
                ..
            }) => Some(*len),
            _ => None,
        }
    }

    pub fn fields(&self) -> Vec<(&'static str, Self)> {
        match self {
            Self::Record(fields) => fields.clone(),
            Self::Element(element) => element.fields(),
            _ => Vec::new(),
        }
    }
}

impl Element {
    fn fields(&self) -> Vec<(&'static str, Slot)> {
        let Type::Struct { fields, .. } = &self.ty else {
            return Vec::new();
        };
        let part = |field: &crate::Field| {
            let (ty, offset) = (field.ty.clone(), self.offset + field.offset);
            (
                field.name,
                Slot::Element(Self {
                    ty,
                    offset,
                    ..self.clone()
                }),
            )
        };
        fields.iter().map(part).collect()
    }

    fn nth(&self, index: Value) -> Self {
        let mut part = self.clone();
        if let Type::Array { element, .. } = &self.ty {
            part.ty = (**element).clone();
            part.steps.push((index, element.size()));
        }
        part
    }
}
