//! Integers as bytes, and bytes as ASCII.

use std::array::from_fn;

use wavelaunch_macros::derived;

use crate::lang::builtin::Select as _;
use crate::lang::value::Value;

#[derived]
pub trait DerivedBytes<const N: usize>: Value {
    fn to_le_bytes(self) -> [u8; N];
    fn to_be_bytes(self) -> [u8; N];
    fn from_le_bytes(bytes: [u8; N]) -> Self;
    fn from_be_bytes(bytes: [u8; N]) -> Self;
}

macro_rules! bytes {
    ($($ty:ident $size:literal)*) => {$(
        #[derived]
        impl DerivedBytes<$size> for $ty {
            fn to_le_bytes(self) -> [u8; $size] {
                from_fn(|k| (self >> (8 * k)) as u8)
            }

            fn to_be_bytes(self) -> [u8; $size] {
                self.swap_bytes().to_le_bytes()
            }

            fn from_le_bytes(bytes: [u8; $size]) -> Self {
                (0..$size).fold(0, |all, k| all | (bytes[k] as Self) << (8 * k))
            }

            fn from_be_bytes(bytes: [u8; $size]) -> Self {
                Self::from_le_bytes(bytes).swap_bytes()
            }
        }
    )*};
}

bytes!(u16 2 i16 2 u32 4 i32 4 u64 8 i64 8);

macro_rules! ascii {
    ($(fn $name:ident(&$this:ident $(, $other:ident)?) -> $result:ty = $body:expr;)*) => {
        #[derived]
        pub trait DerivedAscii {
            $(fn $name(&$this $(, $other: &u8)?) -> $result;)*
        }

        #[derived]
        impl DerivedAscii for u8 {
            $(fn $name(&$this $(, $other: &u8)?) -> $result { $body })*
        }
    };
}

ascii! {
    fn is_ascii_digit(&self) -> bool = matches!(*self, b'0'..=b'9');
    fn is_ascii_lowercase(&self) -> bool = matches!(*self, b'a'..=b'z');
    fn is_ascii_uppercase(&self) -> bool = matches!(*self, b'A'..=b'Z');
    fn is_ascii_alphabetic(&self) -> bool = self.is_ascii_lowercase() | self.is_ascii_uppercase();
    fn is_ascii_alphanumeric(&self) -> bool = self.is_ascii_alphabetic() | self.is_ascii_digit();
    fn is_ascii_whitespace(&self) -> bool = matches!(*self, b'\t' | b'\n' | 0x0c | b'\r' | b' ');
    fn eq_ignore_ascii_case(&self, other) -> bool = self.to_ascii_lowercase() == other.to_ascii_lowercase();
    fn to_ascii_lowercase(&self) -> u8 = *self + self.is_ascii_uppercase().select(32, 0);
    fn to_ascii_uppercase(&self) -> u8 = *self - self.is_ascii_lowercase().select(32, 0);
}
