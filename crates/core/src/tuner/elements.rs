//! Between typed elements and the untyped [`Data`] that is verified.

use smallvec::SmallVec;
use wavelaunch_ir::{Constant, Scalar};
use wavelaunch_lower::{Field, Type};
use wavelaunch_tune::{Data, ElementType, Variant};

use crate::Element;
use crate::lang::value::Words;

/// A type as the flat list of its scalars.
pub(super) fn flattened(ty: &Type) -> ElementType {
    let mut flat = ElementType {
        size: ty.size() as usize,
        scalars: SmallVec::new(),
        variants: Vec::new(),
    };
    flatten(ty, 0, &mut flat);
    flat
}

fn flatten(ty: &Type, offset: usize, flat: &mut ElementType) {
    let all = |fields: &[Field], flat: &mut ElementType| {
        for field in fields {
            flatten(&field.ty, offset + field.offset as usize, flat);
        }
    };
    match ty {
        Type::Scalar(scalar) => flat.scalars.push((offset, *scalar)),
        Type::Struct { fields, .. } => all(fields, flat),
        Type::Array { element, len } => {
            (0..*len).for_each(|k| flatten(element, offset + k * element.size() as usize, flat))
        }
        Type::Enum {
            repr: Some(repr),
            variants,
            size,
        } => {
            let tag = flat.scalars.len();
            flat.scalars.push((offset, repr.tag));
            for variant in variants {
                let (own, first) = (flat.variants.len(), flat.scalars.len());
                all(&variant.fields, flat);
                let variant = Variant {
                    tag,
                    discriminant: Constant::int(repr.tag, variant.discriminant).bits,
                    scalars: first..flat.scalars.len(),
                    size: *size as usize,
                };
                flat.variants.insert(own, variant);
            }
        }
        // It is never in memory.
        Type::Enum { repr: None, .. } => {}
    }
}

/// The type of `T`, if that is one scalar. It folds to a constant then, which counts in each launch of a
/// source kernel.
#[inline(always)]
pub(super) fn scalar_of<T: Element>() -> Option<Scalar> {
    let ty = T::describe();
    let Type::Scalar(scalar) = ty else {
        return None;
    };
    // It owns nothing, and dropping a recursive type is a call that is not inlined.
    std::mem::forget(ty);
    Some(scalar)
}

#[inline(always)]
pub(super) fn element_of<T: Element>() -> ElementType {
    scalar_of::<T>().map_or_else(|| flattened(&T::describe()), ElementType::scalar)
}

pub(super) fn to_data<T: Element>(values: &[T]) -> Data {
    // SAFETY: any memory can be seen as bytes that may be uninitialised, and in values of the type
    // only the padding is.
    unsafe {
        let bytes = std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values));
        Data::from_raw(element_of::<T>(), bytes.to_vec())
    }
}

/// `data` must have the scalars of a `T`.
pub(super) fn from_data<T: Element>(data: &Data) -> Vec<T> {
    let mut words = Vec::new();
    let element = |index| {
        words.clear();
        words.extend(data.scalars(index).enumerate().map(|(k, scalar)| {
            // `read` takes a variant's position, and not its discriminant.
            let mut variants = data.element.variants.iter().filter(|it| it.tag == k);
            let position = variants.position(|it| it.discriminant == scalar.bits);
            position.map_or(scalar.bits, |position| position as u64)
        }));
        T::read(&mut Words::new(&words))
    };
    (0..data.len()).map(element).collect()
}
