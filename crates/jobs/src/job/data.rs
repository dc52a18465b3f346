//! The numbers that a kernel is given, as bytes in the host's order.

use std::io::Read;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use wavelaunch::Value;
use wavelaunch_search::Rng;

use super::element::Type;
use super::npy;
use crate::Result;
use crate::files::{about, open};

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
    /// Whether it is only that, and is not passed to the kernel.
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
