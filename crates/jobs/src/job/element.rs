//! The types that an argument's elements can have.

use std::fmt;

use serde::{Deserialize, Serialize};
use wavelaunch::{Value, bf16, f16};
use wavelaunch_tune::Scalar;

macro_rules! types {
    ($($variant:ident $rust:ident $c:literal $numpy:literal $alias:literal;)*) => {
        /// An element's type.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "lowercase")]
        pub enum Type {
            $(#[serde(alias = $alias)] $variant),*
        }

        impl Type {
            pub fn size(self) -> usize {
                match self { $(Type::$variant => size_of::<$rust>()),* }
            }

            pub fn c_name(self) -> &'static str {
                match self { $(Type::$variant => $c),* }
            }

            pub fn from_numpy(code: &str) -> Option<Type> {
                match code { $($numpy => Some(Type::$variant),)* _ => None }
            }

            pub fn scalar(self) -> Scalar {
                match self { $(Type::$variant => Scalar::$variant),* }
            }

            /// A value's bytes, unless it does not fit.
            pub fn encode(self, value: &Value) -> Option<Vec<u8>> {
                match self {
                    $(Type::$variant => $rust::narrow(value).map(|x| x.to_ne_bytes().to_vec())),*
                }
            }
        }

        impl fmt::Display for Type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self { $(Type::$variant => stringify!($rust)),* })
            }
        }
    };
}

types! {
    I8 i8 "int8_t" "i1" "int8";
    U8 u8 "uint8_t" "u1" "uint8";
    I16 i16 "int16_t" "i2" "int16";
    U16 u16 "uint16_t" "u2" "uint16";
    I32 i32 "int32_t" "i4" "int32";
    U32 u32 "uint32_t" "u4" "uint32";
    I64 i64 "int64_t" "i8" "int64";
    U64 u64 "uint64_t" "u8" "uint64";
    F16 f16 "_Float16" "f2" "float16";
    BF16 bf16 "__bf16" "bfloat16" "bfloat16";
    F32 f32 "float" "f4" "float32";
    F64 f64 "double" "f8" "float64";
}

impl Type {
    pub fn is_signed(self) -> bool {
        !matches!(self, Type::U8 | Type::U16 | Type::U32 | Type::U64)
    }

    /// Like `encode`, but an integer type drops a fraction, as a cast in C does.
    pub fn cast(self, value: &Value) -> Option<Vec<u8>> {
        match value {
            Value::Float(x) if !self.scalar().is_float() => self.encode(&Value::Float(x.trunc())),
            _ => self.encode(value),
        }
    }

    /// Adds a number's bytes as this type of float, in which it may be infinite.
    pub fn push_rounded(self, number: f64, bytes: &mut Vec<u8>) {
        match self {
            Type::BF16 => bytes.extend(bf16::from_f64(number).to_ne_bytes()),
            Type::F16 => bytes.extend(f16::from_f64(number).to_ne_bytes()),
            Type::F32 => bytes.extend((number as f32).to_ne_bytes()),
            _ => bytes.extend(number.to_ne_bytes()),
        }
    }

    /// The size of an array, or `u64::MAX` if it is more than that.
    pub fn bytes(self, shape: &[usize]) -> u64 {
        let sides = shape.iter().map(|&side| side as u64);
        sides.fold(self.size() as u64, u64::saturating_mul)
    }
}

trait Narrow: Sized {
    fn narrow(value: &Value) -> Option<Self>;
}

macro_rules! integers {
    ($($int:ty),*) => {$(
        impl Narrow for $int {
            fn narrow(value: &Value) -> Option<Self> {
                let whole = value.as_float().filter(|x| x.fract() == 0.0).map(|x| x as i128);
                value.as_int().map(i128::from).or(whole)?.try_into().ok()
            }
        }
    )*};
}

macro_rules! floats {
    ($($float:ty: $round:expr),*) => {$(
        impl Narrow for $float {
            fn narrow(value: &Value) -> Option<Self> {
                let wide = value.as_float()?;
                Some($round(wide)).filter(|x: &Self| x.is_finite() == wide.is_finite())
            }
        }
    )*};
}

integers!(i8, u8, i16, u16, i32, u32, i64, u64);
floats!(f16: f16::from_f64, bf16: bf16::from_f64, f32: |x| x as f32, f64: |x| x);
