//! `Result`, which is an enum with fields like any other, and the conversions that give one.

use wavelaunch_lower::{Field, Type};
use wavelaunch_macros::derived;

use super::builtin::Select as _;
use super::int::Int;
use super::value::{Equal, Value, Words, zero};
use super::variants::{describe, variant};

// SAFETY: the position and then both payloads, as described. It is no `Element`, so it is never in
// memory that threads share, and plain accesses will do.
unsafe impl<T: Value, E: Value> Value for Result<T, E> {
    fn describe() -> Type {
        let one = |name, discriminant, ty| {
            variant(
                name,
                discriminant,
                vec![Field {
                    name: "0",
                    offset: 0,
                    ty,
                }],
            )
        };
        describe::<Self>(
            None,
            vec![one("Ok", 0, T::describe()), one("Err", 1, E::describe())],
        )
    }

    #[inline(always)]
    fn write(self, out: &mut impl FnMut(u64)) {
        (
            self.is_err(),
            self.unwrap_or(zero()),
            self.err().unwrap_or(zero()),
        )
            .write(out);
    }

    #[inline(always)]
    fn read(words: &mut Words<'_>) -> Self {
        let (is_err, value, error) = Value::read(words);
        if is_err { Err(error) } else { Ok(value) }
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

impl<T: Equal, E: Equal> Equal for Result<T, E> {
    fn is_structural() -> bool {
        T::is_structural() && E::is_structural()
    }
}

#[derived]
pub trait DerivedResult<T: Value>: Sized {
    fn ok(self) -> Option<T>;
    fn into_option(self) -> Option<T>;
    fn is_ok(self) -> bool;
    fn is_err(self) -> bool;
    fn unwrap(self) -> T;
    fn unwrap_or(self, other: T) -> T;
}

#[derived]
impl<T: Value, E: Value> DerivedResult<T> for Result<T, E> {
    fn ok(self) -> Option<T> {
        if let Ok(value) = self {
            Some(value)
        } else {
            None
        }
    }

    fn into_option(self) -> Option<T> {
        self.ok()
    }

    fn is_ok(self) -> bool {
        self.ok().is_some()
    }

    fn is_err(self) -> bool {
        self.ok().is_none()
    }

    fn unwrap(self) -> T {
        self.expect("called `unwrap` on an `Err`")
    }

    fn unwrap_or(self, other: T) -> T {
        self.ok().unwrap_or(other)
    }
}

/// Their error is `()`, since a kernel cannot make the standard library's.
#[derived(where Self: Int)]
pub trait TryConvert: Sized {
    fn try_from<U: Int>(value: U) -> Result<Self, ()> {
        let converted = value.cast::<Self>();
        let fits =
            (converted.cast::<U>() == value) & (converted.is_negative() == value.is_negative());
        fits.select(Ok(converted), Err(()))
    }

    fn try_into<U: Int>(self) -> Result<U, ()> {
        U::try_from(self)
    }
}

impl<T: Int> TryConvert for T {}
