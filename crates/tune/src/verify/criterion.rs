//! What an array is held to.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::compare::Tolerance;
use crate::Data;

/// What one array must hold after a launch.
#[derive(Clone)]
pub enum Expected<'a> {
    /// What it does after the first configuration to pass, which is the default.
    Reference,
    /// These elements.
    Answer(Cow<'a, Data>),
    /// The elements that have these bytes. They are compared a piece at a time, and get no marks.
    Bytes(Arc<dyn AsRef<[u8]>>),
    /// Nothing, but it gets a [remark](super::Passed::remark) if it is not what the first
    /// configuration left. This is its size in bytes.
    Alike(usize),
    /// Whatever the user's function accepts.
    Check(&'a dyn Fn(&Data) -> bool),
    /// What it held before, since it is an input.
    Unchanged,
}

/// What is compared of an array.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// Each element.
    #[default]
    Elements,
    /// The sum of its elements, as suits the partial sums of a reduction.
    Sum,
    /// The user has turned its verification off.
    Nothing,
}

/// How one array is verified.
pub struct Criterion<'a> {
    /// The argument that it is, or is part of.
    pub position: usize,
    /// What it must be.
    pub expected: Expected<'a>,
    /// What of it is compared.
    pub method: Method,
    /// How far its floats may be off.
    pub tolerance: Tolerance,
    /// What may be put in it to make a missing write show.
    pub leeway: Leeway,
}

impl<'a> Criterion<'a> {
    /// Each element must be as expected, within the usual tolerance.
    pub fn new(position: usize, expected: Expected<'a>) -> Self {
        Self {
            position,
            expected,
            method: Method::Elements,
            tolerance: Tolerance::default(),
            leeway: Leeway::Any,
        }
    }

    /// What a winner keeps of it, if it is not the usual.
    pub fn exception(&self) -> Option<Exception> {
        let is_usual = self.method == Method::Elements && self.tolerance == Tolerance::default();
        (!is_usual).then_some(Exception {
            argument: self.position,
            method: self.method,
            tolerance: self.tolerance,
        })
    }

    /// Whether it is the default configuration that says what is right.
    pub fn needs_reference(&self) -> bool {
        matches!(self.expected, Expected::Reference) && self.method != Method::Nothing
    }
}

/// How the user had one argument verified. Verifying the winner for another launch follows it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exception {
    /// Its position.
    pub argument: usize,
    /// What of it is compared.
    pub method: Method,
    /// How far it may be off.
    pub tolerance: Tolerance,
}

/// The marks that a kernel may be given. It might crash or never end on data that it was not written for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Leeway {
    /// None at all.
    None,
    /// Zero, which is valid for every element type: even an enum must have a variant that is 0.
    Zeros,
    /// For a float also another number.
    Floats,
    /// For an integer also a value from elsewhere in the array, which is valid even for an enum.
    Seen,
    /// For an integer also 1.
    Any,
}
