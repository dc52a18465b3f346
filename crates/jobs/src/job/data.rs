//! The numbers that a kernel is given, as bytes in the host's order.

use std::f64::consts::TAU;
use std::io::Read;
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};

use memmap2::{MmapMut, MmapOptions};
use serde::{Deserialize, Serialize};
use wavelaunch::Value;
use wavelaunch_search::{Expression, Names, Rng};
use wavelaunch_tune::{Data, ElementType, Method};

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
    /// Whether it is compared with its answer, or else with the default configuration's result.
    pub output: bool,
    /// The absolute and the relative tolerance, if both are not left to the type.
    pub tolerance: Option<(Option<f64>, Option<f64>)>,
    /// Whether the job promises that the kernel does not write it.
    pub read_only: bool,
    /// The constant-memory symbol that gets a copy.
    pub constant: Option<String>,
    /// Whether it is only that, and is not passed to the kernel.
    pub symbol_only: bool,
    /// Whether the kernel wants the elements of its `.npy` files with the first axis varying fastest.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub column_major: bool,
    /// What its key `verify` says.
    #[serde(default, skip_serializing_if = "is_usual")]
    pub method: Method,
    /// The parameter whose value is its type.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub precision: Option<String>,
    /// Once that has given `element`, the type of its `fill` and its `answer`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stored: Option<Type>,
    /// Whether it is no fault, but worth a warning, if configurations differ in it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub watched: bool,
    /// Whether host code that `nvcc` builds is to get it in page-locked memory.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pinned: bool,
}

fn is_usual(method: &Method) -> bool {
    *method == Method::Elements
}

/// Where an argument's contents come from.
#[derive(Clone, Serialize, Deserialize)]
pub enum Fill {
    /// One element's bytes.
    Repeat(Vec<u8>),
    /// Floats from 0 to 1, or integers from 0 to 99, from a seed.
    Random(u64),
    /// Standard normal floats, or integers from -99 to 99, from a seed.
    Normal(u64),
    /// From a seed, numbers from 0 to just short of a bound.
    Below(u64, f64),
    /// An expression for element `i`.
    Formula(String),
    Npy(PathBuf),
    /// Elements with no header.
    Raw(PathBuf),
    /// Likewise, in a file that the front end has made for its workers, which they need not copy.
    /// A scalar may be a struct of any size.
    Mapped(PathBuf),
}

/// An argument's contents. Changes to them reach no file.
pub enum Bytes {
    Owned(Vec<u8>),
    Mapped(MmapMut),
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Bytes::Owned(bytes) => bytes,
            Bytes::Mapped(bytes) => bytes,
        }
    }
}

impl DerefMut for Bytes {
    fn deref_mut(&mut self) -> &mut [u8] {
        match self {
            Bytes::Owned(bytes) => bytes,
            Bytes::Mapped(bytes) => bytes,
        }
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Arg {
    /// In bytes.
    pub fn size(&self) -> usize {
        self.len.unwrap_or(1) * self.element.size()
    }

    /// Its contents or its answer.
    pub fn bytes(&self, fill: &Fill) -> Result<Bytes> {
        if self.stored.is_some_and(|stored| stored != self.element) {
            let exact = self.as_stored().data(fill)?;
            let mut bytes = Vec::new();
            (exact.numbers()).for_each(|number| self.element.push_rounded(number, &mut bytes));
            return Ok(Bytes::Owned(bytes));
        }
        let size = self.size();
        let is_float = self.element.scalar().is_float();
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
            Fill::Random(seed) if is_float => self.draw(*seed, &mut bytes, Rng::unit)?,
            Fill::Random(seed) => self.draw(*seed, &mut bytes, |rng| rng.below(100) as f64)?,
            Fill::Normal(seed) if is_float => self.draw(*seed, &mut bytes, normal)?,
            Fill::Normal(seed) => {
                self.draw(*seed, &mut bytes, |rng| rng.below(199) as f64 - 99.0)?
            }
            Fill::Below(seed, bound) => self.draw(*seed, &mut bytes, |rng| rng.unit() * bound)?,
            Fill::Formula(text) => {
                let (formula, mut names) = (Expression::parse(text)?, Names::new());
                self.generate(&mut bytes, |i| Ok(formula.value(names.set("i", i as i64))?))?;
            }
            Fill::Npy(path) => {
                npy::read(path, size, self.column_major, &mut bytes).map_err(about(path))?;
            }
            Fill::Mapped(path) => return self.map(path),
            Fill::Raw(path) => {
                let read = open(path)?.take(size as u64).read_to_end(&mut bytes);
                read.map_err(about(path))?;
            }
        }
        if bytes.len() != size {
            return Err("a data file changed during the run; start it again".into());
        }
        Ok(Bytes::Owned(bytes))
    }

    /// Likewise, as elements.
    pub fn data(&self, fill: &Fill) -> Result<Data> {
        let element = ElementType::scalar(self.element.scalar());
        Ok(Data::from_bytes(element, &self.bytes(fill)?))
    }

    fn map(&self, path: &Path) -> Result<Bytes> {
        // SAFETY: the file is in the search's private folder, and nothing writes it again.
        let mapped = unsafe { MmapOptions::new().map_copy(&open(path)?) }.map_err(about(path))?;
        match self.len.is_none() || mapped.len() == self.size() {
            true => Ok(Bytes::Mapped(mapped)),
            false => Err(about(path)(format!(
                "it does not have {} bytes",
                self.size()
            ))),
        }
    }

    fn draw(&self, seed: u64, bytes: &mut Vec<u8>, one: impl Fn(&mut Rng) -> f64) -> Result<()> {
        let mut rng = Rng::new(seed);
        self.generate(bytes, |_| Ok(Value::Float(one(&mut rng))))
    }

    fn generate(
        &self,
        bytes: &mut Vec<u8>,
        mut value_at: impl FnMut(usize) -> Result<Value>,
    ) -> Result<()> {
        let element = self.element;
        for index in 0..self.len.unwrap_or(1) {
            let value = value_at(index)?;
            let unfit = || format!("element {index} is {value}, which is not of type {element}");
            bytes.extend(element.cast(&value).ok_or_else(unfit)?);
        }
        Ok(())
    }
}

/// The Box-Muller transform.
fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.unit()).ln()).sqrt() * (TAU * rng.unit()).cos()
}
