//! Enums with fields in an array's memory.
//!
//! The variants' fields overlap there, with different types. So the whole enum is read and written as
//! unsigned words, which are taken apart with shifts, and no compiler sees one address as two types.
//!
//! ```text
//! #[repr(u8)] enum Cell { Empty, Ill { days: u16, load: f32 } }
//!
//! word 0: discriminant | days << 16        word 1: the bits of load
//! ```

use wavelaunch_ir::BinaryOp::{Or, Shl, Shr};
use wavelaunch_ir::{Access, CompareOp, Input, Memory, Op, Scalar, Stmt, Value};

use crate::enums::position_type;
use crate::tree::{ArrayHandle, Element, Storage, Tree};
use crate::{Field, Flow, Lowering, Repr, Type};

impl Storage {
    /// If it is an enum in an array, or inside one: that enum, and the way to this part of it.
    pub fn packed(&self) -> Option<(&Element, &[usize])> {
        match self {
            Self::Element(whole) if matches!(whole.ty, Type::Enum { .. }) => Some((whole, &[])),
            Self::Packed { whole, path, .. } => Some((whole, path)),
            _ => None,
        }
    }

    /// A value of its type, if it is packed.
    fn packed_model(&self) -> Tree {
        match self {
            Self::Packed { model, .. } => model.clone(),
            _ => (self.packed()).map_or(Tree::UNIT, |(whole, _)| Tree::constant(&whole.ty, &[])),
        }
    }

    pub fn packed_part(&self, index: usize) -> Self {
        self.packed()
            .map_or(self.clone(), |(whole, path)| Self::Packed {
                whole: Box::new(whole.clone()),
                path: [path, &[index]].concat(),
                model: self.packed_model().parts()[index].clone(),
            })
    }

    pub fn packed_fields(&self) -> Vec<(&'static str, Self)> {
        let Tree::Record(fields) = self.packed_model() else {
            return Vec::new();
        };
        let names = fields.into_iter().map(|field| field.0).enumerate();
        names
            .map(|(index, name)| (name, self.packed_part(index)))
            .collect()
    }
}

/// The type of an enum's discriminant in memory.
fn tag(repr: Option<Repr>) -> Scalar {
    repr.map_or(Scalar::U8, |repr| repr.tag)
}

impl Lowering<'_> {
    /// Refuses an access by which items could mix one variant's discriminant with another's fields.
    pub(crate) fn check_enum_access(&mut self, array: &ArrayHandle, index: &[Value]) -> Flow<()> {
        let is_safe = match array.memory {
            _ if !array.element.has_variants() => true,
            Memory::Global(id) if !self.arrays[id as usize].writable => true,
            Memory::Global(_) => !self.grouped && index == self.axes(Input::Index),
            _ => false,
        };
        if is_safe {
            return Ok(());
        }
        self.refuse(format!(
            "`{}` can be written and holds an enum with fields, which a race could make invalid, so \
             only an `Item` kernel can use it, and only at `item.index()`; read other elements from \
             an array that is passed with `&`, or use a struct with a fieldless enum in it",
            array.name
        ))
    }

    pub(crate) fn read_packed(&mut self, whole: &Element, path: &[usize]) -> Tree {
        let accesses = self.words(whole).into_iter();
        let load = |access: Access| self.code.op(access.ty, Op::Load(access));
        let words: Vec<_> = accesses.map(load).collect();
        self.unpack(&whole.ty, 0, &words).part_mut(path).clone()
    }

    pub(crate) fn write_packed(&mut self, whole: &Element, path: &[usize], part: &Tree) {
        let mut value = match path {
            [] => Tree::UNIT,
            _ => self.read_packed(whole, &[]),
        };
        *value.part_mut(path) = part.clone();
        let accesses = self.words(whole);
        let mut words: Vec<_> = accesses.iter().map(|word| Value::zero(word.ty)).collect();
        self.pack(&whole.ty, 0, &value, &mut words);
        for (access, word) in accesses.into_iter().zip(words) {
            self.code.push(Stmt::Store(access, word));
        }
    }

    fn words(&mut self, whole: &Element) -> Vec<Access> {
        let word = match whole.ty {
            Type::Enum {
                repr: Some(Repr { align: 4.., .. }),
                ..
            } => Scalar::U32,
            Type::Enum {
                repr: Some(Repr { align: 2, .. }),
                ..
            } => Scalar::U16,
            _ => Scalar::U8,
        };
        let offsets = (0..whole.ty.size()).step_by(word.size() as usize);
        let words = offsets.map(|offset| Element {
            ty: Type::Scalar(word),
            offset: whole.offset + offset,
            ..whole.clone()
        });
        words.filter_map(|word| self.access(&word)).collect()
    }

    /// The value of type `ty` that starts `at` that many bytes into `words`.
    fn unpack(&mut self, ty: &Type, at: u32, words: &[Value]) -> Tree {
        match ty {
            Type::Scalar(scalar) => self.extract(*scalar, at, words).into(),
            Type::Struct { fields, .. } => self.unpack_fields(fields, at, words),
            Type::Array { element, len } => {
                let offsets = (0..*len as u32).map(|index| at + index * element.size());
                Tree::List(offsets.map(|at| self.unpack(element, at, words)).collect())
            }
            Type::Enum { repr, variants, .. } => {
                let stored = self.extract(tag(*repr), at, words);
                let ty = position_type(variants.len());
                let (mut position, mut all) = (Value::zero(ty), Vec::new());
                for (index, variant) in (0..).zip(variants) {
                    let discriminant = Value::int(stored.ty(), variant.discriminant);
                    let is_it = self.code.compare(CompareOp::Eq, stored, discriminant);
                    position = self.code.select(is_it, Value::int(ty, index), position);
                    let fields = self.unpack_fields(&variant.fields, at, words);
                    all.push((variant.name, self.select(is_it, &fields, &fields.zeroed())));
                }
                Tree::of_enum(position, all)
            }
        }
    }

    fn unpack_fields(&mut self, fields: &[Field], at: u32, words: &[Value]) -> Tree {
        let unpack = |field: &Field| (field.name, self.unpack(&field.ty, at + field.offset, words));
        Tree::Record(fields.iter().map(unpack).collect())
    }

    fn extract(&mut self, ty: Scalar, at: u32, words: &[Value]) -> Value {
        let (word, unsigned) = (words[0].ty(), bits_type(ty));
        let mut bits = Value::zero(unsigned);
        for byte in (0..ty.size()).step_by(word.size() as usize) {
            let (index, skipped) = ((at + byte) / word.size(), at % word.size());
            let part = (self.code).binary(Shr, words[index as usize], shift(word, skipped));
            let part = self.code.cast(part, unsigned);
            let part = self.code.binary(Shl, part, shift(unsigned, byte));
            bits = self.code.binary(Or, bits, part);
        }
        match ty {
            Scalar::Bool => self
                .code
                .compare(CompareOp::Ne, bits, Value::zero(unsigned)),
            _ => self.code.bitcast(bits, ty),
        }
    }

    /// Undoes [`unpack`](Self::unpack), into words that are zero where the value goes.
    fn pack(&mut self, ty: &Type, at: u32, value: &Tree, words: &mut [Value]) {
        let parts = value.parts();
        match ty {
            Type::Scalar(_) => self.insert(value.scalars()[0], at, words),
            Type::Struct { fields, .. } => self.pack_fields(fields, at, value, words),
            Type::Array { element, .. } => {
                for (index, part) in (0..).zip(parts) {
                    self.pack(element, at + index * element.size(), part, words);
                }
            }
            Type::Enum { repr, variants, .. } => {
                let before = words.to_vec();
                for (index, (variant, fields)) in variants.iter().zip(&parts[1..]).enumerate() {
                    let mut own = before.clone();
                    self.insert(Value::int(tag(*repr), variant.discriminant), at, &mut own);
                    self.pack_fields(&variant.fields, at, fields, &mut own);
                    let is_it = self.is_at(value.scalars()[0], index);
                    for (word, own) in words.iter_mut().zip(own) {
                        *word = self.code.select(is_it, own, *word);
                    }
                }
            }
        }
    }

    fn pack_fields(&mut self, fields: &[Field], at: u32, value: &Tree, words: &mut [Value]) {
        for (field, part) in fields.iter().zip(value.parts()) {
            self.pack(&field.ty, at + field.offset, part, words);
        }
    }

    fn insert(&mut self, value: Value, at: u32, words: &mut [Value]) {
        let (word, unsigned) = (words[0].ty(), bits_type(value.ty()));
        let bits = match value.ty() {
            Scalar::Bool => self.code.cast(value, unsigned),
            _ => self.code.bitcast(value, unsigned),
        };
        for byte in (0..unsigned.size()).step_by(word.size() as usize) {
            let (index, skipped) = (((at + byte) / word.size()) as usize, at % word.size());
            let part = self.code.binary(Shr, bits, shift(unsigned, byte));
            let part = self.code.cast(part, word);
            let part = self.code.binary(Shl, part, shift(word, skipped));
            words[index] = self.code.binary(Or, words[index], part);
        }
    }
}

fn bits_type(ty: Scalar) -> Scalar {
    match ty {
        Scalar::Bool => Scalar::U8,
        _ => ty.unsigned(),
    }
}

/// The amount by which a `ty` is shifted to move it that many bytes.
fn shift(ty: Scalar, bytes: u32) -> Value {
    Value::int(ty, (8 * bytes).into())
}
