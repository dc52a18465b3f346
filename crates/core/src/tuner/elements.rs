//! Between typed elements and the untyped [`Data`] that is verified.

use smallvec::SmallVec;
use wavelaunch_ir::Scalar;
use wavelaunch_lower::Type;
use wavelaunch_tune::{Data, ElementType};

use crate::Element;
use crate::lang::value::Words;

/// A type as the flat list of its scalars.
pub(super) fn flattened(ty: &Type) -> ElementType {
    fn flatten(ty: &Type, offset: usize, scalars: &mut SmallVec<[(usize, Scalar); 1]>) {
        match ty {
            Type::Scalar(scalar) => scalars.push((offset, *scalar)),
            Type::Struct { fields, .. } => fields
                .iter()
                .for_each(|field| flatten(&field.ty, offset + field.offset as usize, scalars)),
            Type::Array { element, len } => (0..*len)
                .for_each(|k| flatten(element, offset + k * element.size() as usize, scalars)),
            Type::Enum { repr, .. } => scalars.extend(repr.map(|repr| (offset, repr.tag))),
        }
    }
    let mut scalars = SmallVec::new();
    flatten(ty, 0, &mut scalars);
    ElementType {
        size: ty.size() as usize,
        scalars,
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
        words.extend(data.scalars(index).map(|scalar| scalar.bits));
        T::read(&mut Words::new(&words))
    };
    (0..data.len()).map(element).collect()
}
