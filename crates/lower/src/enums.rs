//! Enums with fields, of which `Option` is one.
//!
//! Such a value is a record: the variant's position, and then a record of fields for each variant.
//! Those of the other variants are zero, so that values can be compared and chosen scalar by scalar.
//!
//! ```text
//! Shape::Ring(2.0, 3.0)  =>  { the variant: 2, Point: {}, Disc: { 0: 0.0 }, Ring: { 0: 2.0, 1: 3.0 } }
//! ```

use wavelaunch_ir::{CompareOp, Scalar, UnaryOp, Value};

use crate::tree::Tree;
use crate::{Flow, Lowering, Variant};

/// The name of the position, which no struct's field can have.
const POSITION: &str = "the variant";

pub(crate) const UNIT_VARIANT: &str =
    "write a variant that has no fields plainly, as in `Kind::A`, with no braces";

/// The type of the position among that many variants.
pub(crate) fn position_type(variants: usize) -> Scalar {
    match variants {
        ..=2 => Scalar::Bool,
        _ => Scalar::U32,
    }
}

impl Tree {
    pub fn of_enum(
        position: Value,
        variants: impl IntoIterator<Item = (&'static str, Self)>,
    ) -> Self {
        let position = (POSITION, position.into());
        Self::Record([position].into_iter().chain(variants).collect())
    }

    pub fn of_variants(variants: &[Variant], next: &mut dyn FnMut(Scalar) -> Value) -> Self {
        let position = next(position_type(variants.len()));
        let variants = variants.iter();
        Self::of_enum(
            position,
            variants.map(|one| (one.name, Self::of_fields(&one.fields, next))),
        )
    }

    /// The variant at `position`, with these fields.
    pub fn variant(variants: &[Variant], position: usize, fields: Self) -> Self {
        let zeros = |one: &Variant| (one.name, Self::of_fields(&one.fields, &mut Value::zero));
        let mut all: Vec<_> = variants.iter().map(zeros).collect();
        all[position].1 = fields;
        Self::of_enum(Value::int(position_type(all.len()), position as i128), all)
    }

    pub fn is_enum(&self) -> bool {
        matches!(self, Self::Record(parts) if matches!(parts[..], [(POSITION, _), ..]))
    }

    pub fn some(payload: Self) -> Self {
        Self::option(Value::bool(true), payload)
    }

    /// The payload must be zero unless `is_some`.
    pub fn option(is_some: Value, payload: Self) -> Self {
        Self::of_enum(
            is_some,
            [("None", Self::UNIT), ("Some", Self::tuple([payload]))],
        )
    }
}

impl Lowering<'_> {
    /// Undoes [`Tree::option`].
    pub(crate) fn as_option(&mut self, value: &Tree) -> Flow<(Value, Tree)> {
        match self.target(value.clone())?.parts()[..] {
            [Tree::Scalar(is_some), _, some] if let [payload] = some.parts()[..] => {
                Ok((*is_some, payload.clone()))
            }
            _ => self.unsupported("use this as an `Option`"),
        }
    }

    /// A variant is known by its name, so one that was imported under another is refused.
    pub(crate) fn position_of<'n>(
        &mut self,
        name: &str,
        names: impl ExactSizeIterator<Item = &'n str>,
    ) -> Flow<usize> {
        let is_alone = names.len() == 1;
        match { names }.position(|other| is_alone || other == name) {
            Some(position) => Ok(position),
            None => self.refuse(format!(
                "a kernel must call a variant by its own name, and `{name}` near here is another"
            )),
        }
    }

    pub(crate) fn is_at(&mut self, position: Value, wanted: usize) -> Value {
        match (position.ty(), wanted) {
            (Scalar::Bool, 0) => self.code.unary(UnaryOp::Not, position),
            (Scalar::Bool, _) => position,
            (ty, _) => (self.code).compare(CompareOp::Eq, position, Value::int(ty, wanted as i128)),
        }
    }

    /// If these are the parts of an enum, whether it is the variant `name`, and that one's fields.
    pub(crate) fn variant(
        &mut self,
        name: &str,
        parts: &[(&'static str, Tree)],
        is_scalar: bool,
    ) -> Flow<Option<(Value, Tree)>> {
        match parts {
            [(POSITION, position), variants @ ..] => {
                let wanted = self.position_of(name, variants.iter().map(|variant| variant.0))?;
                let position = self.target(position.clone())?;
                let position = self.scalar(&position)?;
                Ok(Some((
                    self.is_at(position, wanted),
                    variants[wanted].1.clone(),
                )))
            }
            _ if is_scalar => self.refuse(UNIT_VARIANT),
            _ => Ok(None),
        }
    }

    /// Whether `value` equals `constant`. For a variant with no fields, the position decides that.
    pub(crate) fn equals_constant(&mut self, value: &Tree, constant: &Tree) -> Value {
        if let Tree::Record(parts) = constant
            && let [(POSITION, Tree::Scalar(wanted)), variants @ ..] = &parts[..]
            && let Some(wanted) = wanted.as_int().map(|wanted| wanted as usize)
            && variants[wanted].1.scalars().is_empty()
        {
            return self.is_at(value.scalars()[0], wanted);
        }
        self.equal(value, constant)
    }
}
