//! The tree of an expression.

use std::ops::Range;

use super::object::SequenceKind;
use super::{Comparison, Function, Mistake, Object, Operator};

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub kind: Kind,
    pub children: Vec<Node>,
    pub span: Range<usize>,
    /// How deeply evaluation recurses. The parser limits it, so that every walk may recurse.
    pub depth: usize,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Constant(Object),
    /// Only before binding.
    Name(String),
    Parameter(usize),
    /// A comprehension's variable, numbered from the outermost.
    Local(usize),
    Not,
    Negate,
    Plus,
    Invert,
    Binary(Operator),
    /// A chain, with one child more than it has comparisons.
    Compare(Vec<Comparison>),
    And,
    Or,
    /// The children are as written: `a if condition else b`.
    If,
    Sequence(SequenceKind),
    Index,
    /// The children are the sequence and those of start, stop and step that are present.
    Slice([bool; 3]),
    Call(Function),
    /// The children are the element and then one for each clause.
    Comprehension {
        clauses: Vec<Clause>,
        lazy: bool,
    },
}

#[derive(Clone, Debug)]
pub(crate) enum Clause {
    For(String),
    If,
}

impl Node {
    pub fn mistake(&self, message: impl Into<String>) -> Mistake {
        Mistake::new(self.span.clone(), message)
    }

    /// Replaces every name, as a comprehension's variable if it is one and by `look_up` if not.
    pub fn bind(
        &mut self,
        locals: &mut Vec<String>,
        look_up: &dyn Fn(&str) -> Result<Kind, String>,
    ) -> Result<(), Mistake> {
        match &self.kind {
            Kind::Name(name) => {
                self.kind = match locals.iter().rposition(|local| local == name) {
                    Some(index) => Kind::Local(index),
                    None => look_up(name).map_err(|message| self.mistake(message))?,
                };
            }
            Kind::Comprehension { clauses, .. } => {
                let outer = locals.len();
                for (clause, child) in clauses.iter().zip(&mut self.children[1..]) {
                    child.bind(locals, look_up)?;
                    if let Clause::For(name) = clause {
                        locals.push(name.clone());
                    }
                }
                self.children[0].bind(locals, look_up)?;
                locals.truncate(outer);
            }
            _ => {
                for child in &mut self.children {
                    child.bind(locals, look_up)?;
                }
            }
        }
        Ok(())
    }

    /// Calls `visit` on this node and all below it.
    pub fn walk(&self, visit: &mut impl FnMut(&Node)) {
        visit(self);
        for child in &self.children {
            child.walk(visit);
        }
    }
}
