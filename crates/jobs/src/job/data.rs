//! The numbers that a kernel is given, as bytes in the host's order.

use std::fmt;
use std::io::Read;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use wavelaunch::{Value, f16};
use wavelaunch_search::Rng;
use wavelaunch_tune::Scalar;

use super::npy;
use crate::Result;
use crate::files::{about, open};

/// The most bytes in one array.
pub const ARRAY_BYTES: u64 = 64 << 30;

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
    F32 f32 "float" "f4" "float32";
    F64 f64 "double" "f8" "float64";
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
floats!(f16: f16::from_f64, f32: |x| x as f32, f64: |x| x);

/// One of a kernel's arguments.
#[derive(Clone, Serialize, Deserialize)]
pub struct Arg {
    pub element: Type,
    /// The number of elements, or `None` for a scalar.
    pub len: Option<usize>,
    pub fill: Fill,
    pub answer: Option<Fill>,
    /// Whether its contents are verified.
    pub output: bool,
    /// The absolute and the relative tolerance, if it is not left to the type.
    pub tolerance: Option<(f64, f64)>,
    /// Whether the job promises that the kernel does not write it.
    pub read_only: bool,
    /// The constant-memory symbol that gets a copy.
    pub constant: Option<String>,
    /// Whether it is only that, and takes no place among the arguments.
    pub symbol_only: bool,
}

/// Where an argument's contents come from.
#[derive(Clone, Serialize, Deserialize)]
pub enum Fill {
    /// One element's bytes.
    Repeat(Vec<u8>),
    /// Floats from 0 to 1, or integers from 0 to 99, from a seed.
    Random(u64),
    Npy(PathBuf),
    /// Elements with no header.
    Raw(PathBuf),
}

impl Arg {
    /// Its contents or its answer.
    pub fn bytes(&self, fill: &Fill) -> Result<Vec<u8>> {
        let (element, len) = (self.element, self.len.unwrap_or(1));
        let size = len * element.size();
        let mut bytes = Vec::new();
        let no_room = |_| format!("this machine has no room for an array of {size} bytes");
        bytes.try_reserve_exact(size).map_err(no_room)?;
        match fill {
            Fill::Repeat(one) => {
                bytes.extend_from_slice(one);
                while bytes.len() < size {
                    bytes.extend_from_within(..bytes.len().min(size - bytes.len()));
                }
            }
            Fill::Random(seed) => {
                let mut rng = Rng::new(*seed);
                let mut draw = || match element.scalar().is_float() {
                    true => Value::Float(rng.unit()),
                    false => Value::Int(rng.below(100) as i64),
                };
                (0..len).for_each(|_| bytes.extend(element.encode(&draw()).unwrap_or_default()));
            }
            Fill::Npy(path) => npy::read(path, size, &mut bytes).map_err(about(path))?,
            Fill::Raw(path) => {
                let read = open(path)?.take(size as u64).read_to_end(&mut bytes);
                read.map_err(about(path))?;
            }
        }
        if bytes.len() != size {
            return Err("a data file changed during the run; start it again".into());
        }
        Ok(bytes)
    }
}
