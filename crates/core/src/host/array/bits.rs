//! Elements as plain bits, so that moving them needs no arithmetic of the device.

use wavelaunch_lower::Type;

use super::ArrayRef;
use crate::Element;
use crate::lang::value::{Enums, Value, Words};

/// A `T` whose floats a kernel sees as integers of their size.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Bits<T>(pub T);

fn replace_floats(ty: &mut Type) {
    match ty {
        Type::Scalar(scalar) if scalar.is_float() => *scalar = scalar.unsigned(),
        Type::Scalar(_) => {}
        Type::Struct { fields, .. } => {
            (fields.iter_mut()).for_each(|field| replace_floats(&mut field.ty));
        }
        Type::Array { element, .. } => replace_floats(element),
        Type::Enum { variants, .. } => {
            (variants.iter_mut().flat_map(|variant| &mut variant.fields))
                .for_each(|field| replace_floats(&mut field.ty))
        }
    }
}

// SAFETY: it has the layout and the scalars of `T`, and any bits are a float.
unsafe impl<T: Element> Value for Bits<T> {
    const ENUMS: Enums = T::ENUMS;

    fn describe() -> Type {
        let mut ty = T::describe();
        replace_floats(&mut ty);
        ty
    }

    #[inline(always)]
    fn write(self, out: &mut impl FnMut(u64)) {
        self.0.write(out);
    }

    #[inline(always)]
    fn read(words: &mut Words<'_>) -> Self {
        Self(T::read(words))
    }

    #[inline(always)]
    unsafe fn load(from: *const Self) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { T::load(from.cast()) })
    }

    #[inline(always)]
    unsafe fn store(self, old: Option<&Self>, to: *mut Self) {
        // SAFETY: the caller's promise.
        unsafe { self.0.store(old.map(|old| &old.0), to.cast()) }
    }
}

impl<T: Element> Element for Bits<T> {}

impl<T, const N: usize> ArrayRef<T, N> {
    pub(super) fn bits(&self) -> &ArrayRef<Bits<T>, N> {
        ArrayRef::new(&self.storage)
    }

    pub(super) fn bits_mut(&mut self) -> &mut ArrayRef<Bits<T>, N> {
        ArrayRef::new_mut(&mut self.storage)
    }
}
