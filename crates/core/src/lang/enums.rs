//! What `#[derive(Element)]` needs for a fieldless enum, which a kernel sees as its discriminant.
//!
//! Each function is given every variant with its discriminant.

use std::mem::transmute_copy;

use wavelaunch_ir::Scalar;
use wavelaunch_lower::Type;

use super::value::{Value, Words};

/// Runs `$body` with `$int` as the unsigned integer of the enum's size.
macro_rules! as_integer {
    ($enum:ty, $int:ident => $body:expr) => {
        as_integer!($enum, $int => $body, 1 u8 2 u16 4 u32 8 u64)
    };
    ($enum:ty, $int:ident => $body:expr, $($size:literal $unsigned:ident)*) => {
        match size_of::<$enum>() {
            $($size => {
                type $int = $unsigned;
                $body
            })*
            _ => panic!("give this enum a size of 1 to 8 bytes, with `#[repr(u8)]` for example"),
        }
    };
}

#[inline(always)]
pub const fn bits<E: Copy>(value: E) -> u64 {
    // SAFETY: the sizes are equal, and `check` has seen at compile time that no byte is padding.
    as_integer!(E, Bits => unsafe { transmute_copy::<E, Bits>(&value) as u64 })
}

/// Fails the build unless the enum is stored as its discriminant, and stays valid in zeroed memory and
/// in a race.
pub const fn check<E: Copy>(variants: &[(E, i128)]) {
    let (mut index, mut has_zero) = (0, false);
    while index < variants.len() {
        let (variant, discriminant) = variants[index];
        let stored = bits(variant);
        let mask = u64::MAX >> (64 - 8 * size_of::<E>());
        assert!(
            stored == discriminant as u64 & mask,
            "give this enum a `#[repr(u32)]` or the like"
        );
        // WGSL can store 8 bytes as two halves, which a race could take from different variants.
        assert!(
            stored >> 32 == 0,
            "give this enum a `#[repr(i32)]`, or discriminants from 0 to `u32::MAX`"
        );
        has_zero |= discriminant == 0;
        index += 1;
    }
    assert!(
        has_zero,
        "this enum needs a variant whose discriminant is 0, which fresh memory holds"
    );
}

pub fn describe<E>(variants: &[(E, i128)]) -> Type {
    let signed = variants.iter().any(|(_, discriminant)| *discriminant < 0);
    let [unsigned_type, signed_type] = match size_of::<E>() {
        1 => [Scalar::U8, Scalar::I8],
        2 => [Scalar::U16, Scalar::I16],
        4 => [Scalar::U32, Scalar::I32],
        _ => [Scalar::U64, Scalar::I64],
    };
    Type::Scalar(if signed { signed_type } else { unsigned_type })
}

#[inline(always)]
pub fn read<E: Copy>(words: &mut Words<'_>, variants: &[(E, i128)]) -> E {
    let word = words.next();
    variants
        .iter()
        .find(|(variant, _)| bits(*variant) == word)
        .unwrap_or(&variants[0])
        .0
}

/// # Safety
/// As for [`Value::load`].
#[inline(always)]
pub unsafe fn load<E: Copy>(from: *const E) -> E {
    // SAFETY: the enum is stored as this integer, and only whole valid values are ever stored.
    as_integer!(E, Bits => unsafe { transmute_copy(&Bits::load(from.cast())) })
}

/// # Safety
/// As for [`Value::store`].
#[inline(always)]
pub unsafe fn store<E: Copy>(value: E, old: Option<&E>, to: *mut E) {
    if old.is_none_or(|old| bits(*old) != bits(value)) {
        // SAFETY: the enum is stored as this integer.
        as_integer!(E, Bits => unsafe { (bits(value) as Bits).store(None, to.cast()) });
    }
}

/// Whether the enum's `==` is the derived one, which a device can do by comparing discriminants.
pub fn compares_variants<E: PartialEq>(variants: &[(E, i128)]) -> bool {
    variants
        .iter()
        .all(|(a, x)| variants.iter().all(|(b, y)| (a == b) == (x == y)))
}

/// Whether the enum's order is the derived one, which is that of its discriminants.
pub fn orders_variants<E: PartialOrd>(variants: &[(E, i128)]) -> bool {
    let agree = |(a, x): &(E, i128), (b, y): &(E, i128)| {
        [a < b, a <= b, a > b, a >= b] == [x < y, x <= y, x > y, x >= y]
    };
    variants
        .iter()
        .all(|a| variants.iter().all(|b| agree(a, b)))
}

/// What the pattern `None` means where it is `Option`'s. rustc tries this before [`UsersNone`],
/// which takes a reference.
pub trait OptionsNone: Sized {
    fn named_none(self) {}
}

impl OptionsNone for Option<()> {}

/// What the pattern `None` means where the user has imported a variant of that name.
pub trait UsersNone: Copy {
    fn named_none(&self) -> Self {
        *self
    }
}

impl<E: Value> UsersNone for E {}
