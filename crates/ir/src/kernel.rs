//! A kernel: what one item does.

use std::fmt;
use std::hash::{Hash, Hasher};

use crate::{Body, Label, Scalar};

/// What one item does, for one choice of generic types and tuned values.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    /// Its name in Rust. Not always ASCII.
    pub name: String,
    /// How many axes its range has.
    pub rank: usize,
    /// Whether it takes a `GroupItem`.
    pub grouped: bool,
    /// Whether multiplies and adds must stay apart.
    pub exact: bool,
    /// The scalars that are passed by value, with structs flattened.
    pub arguments: Vec<Scalar>,
    /// The arrays that are passed, with bundles flattened.
    pub arrays: Vec<ArrayParam>,
    /// Its shared arrays. Each starts zeroed.
    pub shared: Vec<SharedArray>,
    /// The places where it can fault or print.
    pub sites: Vec<Site>,
    /// Its code.
    pub body: Body,
}

/// How an array's element lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    /// Bytes from one element to the next: a multiple of the size of each scalar in it.
    pub size: u32,
    /// The element's type, if it is a single scalar.
    pub scalar: Option<Scalar>,
}

/// An array parameter. Its last axis is contiguous; the others may be strided.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ArrayParam {
    /// As the user would write it: `x`, or `matrix.values`.
    pub name: String,
    /// How many axes it has.
    pub rank: usize,
    /// Its elements.
    pub element: Layout,
    /// Whether it is borrowed mutably. If so, no other parameter has any of its elements, though
    /// one may lie in the same buffer.
    pub writable: bool,
}

/// A dense row-major array that a group shares. A [`Stmt::Shared`](crate::Stmt::Shared) shapes it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SharedArray {
    /// The variable that holds it.
    pub name: String,
    /// Its elements.
    pub element: Layout,
    /// Where it is made.
    pub location: Location,
}

/// A line of the user's source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// As `file!()` gives it.
    pub file: &'static str,
    /// From 1.
    pub line: u32,
}

impl Location {
    /// For code that the user did not write.
    pub const GENERATED: Self = Self {
        file: "<generated>",
        line: 0,
    };
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// A place in [`Kernel::sites`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SiteId(pub u32);

/// One check or print.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    /// Where the user wrote it.
    pub location: Location,
    /// What it reports.
    pub kind: SiteKind,
}

/// What a site reports, given the bits of its values, each extended with zeros.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SiteKind {
    /// An index out of range. Its values are the index and then the shape.
    Index {
        /// The array's name.
        array: String,
    },
    /// A fault with a fixed text and no values, such as a division by zero.
    Fixed(&'static str),
    /// The `loop` or `while` with this label in [`Kernel::body`] never ends. It has no values, and
    /// the passes add its check.
    Endless(Label),
    /// A failed assertion or a panic.
    Panic(Format),
    /// Text for the standard output, its line break included.
    Print(Format),
    /// Text for the standard error, likewise.
    PrintError(Format),
}

impl SiteKind {
    /// The text of a report from this site.
    pub fn text(&self, values: &[u64]) -> String {
        match self {
            Self::Index { array } => {
                let (index, shape) = values.split_at(values.len() / 2);
                let text =
                    format!("index {index:?} is out of range for `{array}`, of shape {shape:?}");
                let signed: Vec<_> = index.iter().map(|at| at.cast_signed()).collect();
                match signed.iter().any(|at| *at < 0) {
                    true => format!("{text}; it is {signed:?}, wrapped round in a `usize`"),
                    false => text,
                }
            }
            Self::Endless(_) => "this loop never ends".to_owned(),
            Self::Fixed(text) => (*text).to_owned(),
            Self::Panic(format) | Self::Print(format) | Self::PrintError(format) => {
                format.0(values)
            }
        }
    }
}

/// Formats values on the host, with the user's own format string.
///
/// All formats are equal: generated code does not depend on them, and a function's address would
/// make a kernel's hash differ from run to run.
#[derive(Clone, Copy)]
pub struct Format(pub fn(&[u64]) -> String);

impl PartialEq for Format {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Format {}

impl Hash for Format {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Format")
    }
}
