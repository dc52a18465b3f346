//! A job as its TOML file has it. A T1 file is turned into the same, so one set of checks serves both.

use std::fmt;
use std::marker::PhantomData;

use serde::Deserialize;
use serde::de::{Deserializer, IntoDeserializer, SeqAccess, Visitor};
use toml::Spanned;
use wavelaunch_tune::json::{Ordered, Plain};

use super::element::Type;
use super::{Language, Quantity};
use crate::Result;
use crate::files::Text;

/// A number, or an expression in a string.
pub type Term = Spanned<Plain>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spec {
    pub version: Option<u64>,
    pub kernel: Spanned<KernelSpec>,
    #[serde(default)]
    pub params: Ordered<Spanned<List<Plain>>>,
    #[serde(default)]
    pub tuner: TunerSpec,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct KernelSpec {
    pub file: Spanned<String>,
    pub name: Spanned<String>,
    pub language: Option<Language>,
    pub range: Option<Spanned<List<Plain>>>,
    pub group_size: Option<Spanned<List<Plain>>>,
    pub per_item: Option<Spanned<List<Plain>>>,
    pub per_group: Option<Spanned<List<Plain>>>,
    /// What a T1 job has in place of a range, if it has no `ProblemSize`.
    #[serde(skip)]
    pub group_count: Option<Spanned<List<Plain>>>,
    pub shared_bytes: Option<Term>,
    #[serde(default)]
    pub require: Vec<Spanned<String>>,
    #[serde(default)]
    pub options: Vec<String>,
    pub compiler: Option<Spanned<String>>,
    pub returns_time: Option<Spanned<bool>>,
    #[serde(default)]
    pub args: Vec<Spanned<ArgSpec>>,
    /// Why a T1 job's kernel cannot be run here. Its space can still be counted and replayed.
    #[serde(skip)]
    pub refusal: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a table such as { type = \"f32\", shape = [1024] }"
)]
pub struct ArgSpec {
    #[serde(rename = "type")]
    pub element: Option<Type>,
    pub precision: Option<String>,
    pub shape: Option<List<Plain>>,
    pub value: Option<Plain>,
    pub fill: Option<Plain>,
    pub seed: Option<u64>,
    pub file: Option<String>,
    /// How the kernel lays out the elements of `file` and `answer`.
    pub order: Option<Order>,
    /// A file, or one number for every element.
    pub answer: Option<Plain>,
    pub output: Option<bool>,
    /// A bool, or `"sum"`.
    pub verify: Option<Plain>,
    #[serde(default)]
    pub read_only: bool,
    pub constant: Option<String>,
    /// Whether its files have no header, as T1's `BinaryRaw` ones do.
    #[serde(skip)]
    pub raw: bool,
    /// What `fill = "random"` stays below, as a T1 `FillValue` can say.
    #[serde(skip)]
    pub bound: Option<f64>,
    /// An expression for element `i`, as a T1 `Generator` has.
    #[serde(skip)]
    pub formula: Option<String>,
    /// Whether `answer` is such an expression, and not a file.
    #[serde(skip)]
    pub answer_is_formula: bool,
    /// Whether it is only a constant, and not an argument too, as T1's `Symbol` is.
    #[serde(skip)]
    pub symbol_only: bool,
    /// An absolute and a relative tolerance of its own, as a T1 reference gives.
    #[serde(skip)]
    pub tolerance: Option<(f64, f64)>,
}

/// The orders of an array's elements, by NumPy's names.
#[derive(Clone, Copy, PartialEq, Deserialize)]
pub enum Order {
    /// Row-major: the last axis varies fastest.
    #[serde(alias = "c")]
    C,
    /// Column-major, as in Fortran and BLAS.
    #[serde(alias = "f")]
    F,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct TunerSpec {
    pub device: Option<String>,
    pub strategy: Option<Spanned<String>>,
    pub max_trials: Option<Spanned<usize>>,
    pub max_seconds: Option<Spanned<f64>>,
    pub timeout: Option<Spanned<f64>>,
    pub seed: Option<u64>,
    #[serde(default)]
    pub metrics: Ordered<Spanned<String>>,
    pub observe: Option<Spanned<List<Quantity>>>,
    pub nvml_device: Option<u32>,
    #[serde(default)]
    pub locked_clocks: bool,
    pub minimize: Option<Spanned<List<String>>>,
    pub maximize: Option<Spanned<List<String>>>,
    pub verify: Option<bool>,
    pub atol: Option<Spanned<f64>>,
    pub rtol: Option<Spanned<f64>>,
    #[serde(default)]
    pub default: Ordered<Term>,
    /// Whether the default need not be in the space, which in real T1 files it often is not.
    #[serde(skip)]
    pub default_is_a_hint: bool,
    /// T1's budget as a fraction of the space.
    #[serde(skip)]
    pub max_fraction: Option<f64>,
}

/// The latest version of the format, which a job has if it names none.
const VERSION: u64 = 2;

impl Spec {
    /// In version 1, `atol` or `rtol` alone makes the other 0, and parameters such as `nvml_gr_clock`
    /// are only macros.
    pub fn is_version_1(&self) -> bool {
        self.version == Some(1)
    }
}

/// Comes before all else, since a later version's keys would seem to be mistakes.
fn check_version(file: &Text) -> Result<()> {
    #[derive(Deserialize)]
    struct Head {
        version: Spanned<u64>,
    }

    match toml::from_str(&file.text) {
        Ok(Head { version }) if !(1..=VERSION).contains(version.get_ref()) => {
            Err(super::at(file, &version)(format!(
                "the job has version {}, and this Wavelaunch reads up to version {VERSION}; use a newer one",
                version.get_ref()
            )))
        }
        _ => Ok(()),
    }
}

pub fn parse(file: &Text) -> Result<Spec> {
    check_version(file)?;
    toml::from_str(&file.text).map_err(|error| {
        if file.path.extension().is_some_and(|ending| ending == "json") {
            return file.error_on(1, "a T1 job starts with `{`, and has no comments");
        }
        let offset = error.span().map_or(0, |span| span.start);
        let line = file.text.get(offset..).and_then(|rest| rest.lines().next());
        let near: String = line.unwrap_or_default().chars().take(40).collect();
        let cause = error.message().replacen(" field `", " key `", 1);
        match near.trim() {
            "" => file.error_at(offset, cause),
            near => file.error_at(offset, format!("{cause}\n    at: {near}")),
        }
    })
}

/// A list, for which one value may stand.
pub enum List<T> {
    One(T),
    Many(Vec<T>),
}

impl<T> List<T> {
    pub fn as_slice(&self) -> &[T] {
        match self {
            List::One(value) => std::slice::from_ref(value),
            List::Many(values) => values,
        }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ListVisitor(PhantomData))
    }
}

struct ListVisitor<T>(PhantomData<T>);

macro_rules! visit_one {
    ($($visit:ident $type:ty),*) => {$(
        fn $visit<E: serde::de::Error>(self, value: $type) -> Result<List<T>, E> {
            T::deserialize(value.into_deserializer()).map(List::One)
        }
    )*};
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for ListVisitor<T> {
    type Value = List<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list or one value")
    }

    visit_one!(visit_bool bool, visit_i64 i64, visit_u64 u64, visit_f64 f64, visit_str &str);

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<List<T>, A::Error> {
        let values = std::iter::from_fn(|| seq.next_element().transpose());
        values.collect::<Result<_, _>>().map(List::Many)
    }
}
