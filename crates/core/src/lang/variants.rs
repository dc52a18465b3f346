//! What `#[derive(Element)]` needs for an enum with fields, and `Option`, which is one too.

use wavelaunch_ir::Scalar;
use wavelaunch_lower::{Field, Repr, Type, Variant};

use super::value::{self, Element, Equal, Value, Words, zero};

/// Fails the build unless zeroed memory holds a variant.
pub const fn check(mut discriminants: &[i128]) {
    while let [first, rest @ ..] = discriminants {
        if *first == 0 {
            return;
        }
        discriminants = rest;
    }
    panic!("this enum needs a variant whose discriminant is 0, which fresh memory holds");
}

/// `tag` is the size of the discriminant, if the enum has a primitive `repr`.
pub fn describe<E>(tag: Option<usize>, variants: Vec<Variant>) -> Type {
    let repr = tag.map(|size| Repr {
        tag: match size {
            1 => Scalar::U8,
            2 => Scalar::U16,
            4 => Scalar::U32,
            _ => Scalar::U64,
        },
        align: align_of::<E>() as u32,
    });
    let size = size_of::<E>() as u32;
    Type::Enum {
        size,
        repr,
        variants,
    }
}

pub fn variant(name: &'static str, discriminant: i128, fields: Vec<Field>) -> Variant {
    Variant {
        name,
        discriminant,
        fields,
    }
}

/// Describes the `field` of the variant that `whole` is.
pub fn field<E, T: Element>(name: &'static str, whole: &E, field: &T) -> Field {
    let offset = std::ptr::from_ref(field).addr() - std::ptr::from_ref(whole).addr();
    value::field::<T>(name, offset)
}

/// The position of the variant that the next words hold.
#[inline(always)]
pub fn position(words: &mut Words<'_>) -> u64 {
    words.next()
}

// SAFETY: the position and then the payload, as described. It is no `Element`, so it is never in
// memory that threads share, and plain accesses will do.
unsafe impl<T: Value> Value for Option<T> {
    fn describe() -> Type {
        let (name, offset, ty) = ("0", 0, T::describe());
        let some = variant("Some", 1, vec![Field { name, offset, ty }]);
        describe::<Self>(None, vec![variant("None", 0, Vec::new()), some])
    }

    #[inline(always)]
    fn write(self, out: &mut impl FnMut(u64)) {
        out(self.is_some().into());
        self.unwrap_or_else(zero).write(out);
    }

    #[inline(always)]
    fn read(words: &mut Words<'_>) -> Self {
        let is_some = bool::read(words);
        is_some.then_some(T::read(words))
    }

    unsafe fn load(from: *const Self) -> Self {
        // SAFETY: it is valid, and no other thread has it.
        unsafe { *from }
    }

    unsafe fn store(self, _: Option<&Self>, to: *mut Self) {
        // SAFETY: it is valid, and no other thread has it.
        unsafe { *to = self }
    }
}

impl<T: Equal> Equal for Option<T> {
    fn is_structural() -> bool {
        T::is_structural()
    }
}
