//! A function's source as the macros record it: a static tree with no types in it.
//!
//! What only rustc knows, such as a literal's type or what a call resolves to, is a numbered
//! [`Hole`](crate::Hole). Variables and labels are numbered within their function.

#![allow(missing_docs)]

use wavelaunch_ir::{Constant, Scalar};

/// An index into the function's list of holes.
pub type HoleId = u32;

pub struct Function {
    pub name: &'static str,
    pub file: &'static str,
    pub line: u32,
    /// How a method call passes the first parameter.
    pub receiver: Receiver,
    pub params: &'static [Pattern],
    /// Whether the body holds a `return`.
    pub returns: bool,
    /// Whether it, its `impl` or its trait has generic parameters.
    pub generic: bool,
    pub body: Expr,
}

/// A closure. Its holes and variables are those of the function around it.
pub struct Closure {
    pub line: u32,
    pub params: &'static [Pattern],
    /// For a `move` closure, the outer variables that it may mean.
    pub moved: &'static [u32],
    /// Whether the body holds a `return`.
    pub returns: bool,
    pub body: Expr,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Receiver {
    Value,
    Shared,
    Mutable,
}

pub enum Statement {
    Let {
        pattern: Pattern,
        value: Option<Expr>,
        otherwise: Option<Expr>,
    },
    Expr(Expr),
}

/// What is called, and where. Operators are named as their traits' methods are.
pub struct Callee {
    pub hole: HoleId,
    pub name: &'static str,
    pub line: u32,
}

pub enum Expr {
    /// Decimal text, with a hole for its type.
    Number(&'static str, HoleId),
    Bool(bool),
    Constant(HoleId),
    Local(u32),
    /// One of several variables with the same spelling, which macro hygiene may tell apart.
    Shadowed(HoleId),

    Tuple(&'static [Expr]),
    Array(&'static [Expr]),
    /// `[value; len]`, with a hole for its type.
    Repeat(&'static Expr, HoleId),
    /// A struct, or the variant of an enum that has this name.
    Struct {
        ty: HoleId,
        name: &'static str,
        fields: &'static [(&'static str, Expr)],
        rest: Option<&'static Expr>,
    },
    Some(&'static Expr),
    Range(Range),
    Closure(&'static Closure),
    /// A name in lower case, which is a function's or a constant's.
    Named(HoleId),

    Field(&'static Expr, &'static str),
    Index {
        base: &'static Expr,
        index: &'static Expr,
        name: &'static str,
        line: u32,
    },
    /// `base[range]`.
    Slice {
        base: &'static Expr,
        range: Range,
        line: u32,
    },
    Deref(&'static Expr),
    Borrow {
        place: &'static Expr,
        mutable: bool,
    },
    Assign {
        place: &'static Expr,
        value: &'static Expr,
        line: u32,
    },
    /// `place += value` and its kin.
    Update {
        callee: Callee,
        place: &'static Expr,
        value: &'static Expr,
    },

    Not(&'static Expr),
    And(&'static Expr, &'static Expr),
    Or(&'static Expr, &'static Expr),
    Cast(&'static Expr, HoleId),
    Call(Callee, &'static [Expr]),
    /// The first argument is the receiver.
    Method(Callee, &'static [Expr]),
    /// A call of the closure in a variable.
    Invoke {
        function: &'static Expr,
        arguments: &'static [Expr],
        line: u32,
    },
    /// `item.shared(shape)`, which is bound to `name`.
    Shared {
        callee: Callee,
        name: &'static str,
        shape: &'static Expr,
    },

    Block(&'static [Statement], Option<&'static Expr>),
    Labelled(u32, &'static Expr),
    /// A chain of `else if`, as each condition and its block.
    If {
        cases: &'static [(Expr, Expr)],
        otherwise: Option<&'static Expr>,
    },
    /// `let pattern = value`, as a condition.
    Matches(&'static Pattern, &'static Expr),
    Match(&'static Expr, &'static [Arm]),
    Loop {
        label: u32,
        condition: Option<&'static Expr>,
        body: &'static Expr,
        line: u32,
    },
    For {
        label: u32,
        pattern: &'static Pattern,
        iterator: &'static Expr,
        body: &'static Expr,
        line: u32,
    },
    Break(u32, Option<&'static Expr>),
    Continue(u32),
    Return(Option<&'static Expr>),

    Assert(&'static Expr, Message),
    Panic(Message),
    Print {
        message: Message,
        to_error: bool,
    },
}

/// A format string, which lives in its hole, and its arguments.
pub struct Message {
    pub format: HoleId,
    pub values: &'static [Expr],
    pub line: u32,
}

pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub body: Expr,
}

#[derive(Clone, Copy)]
pub struct Range {
    pub start: Option<&'static Expr>,
    pub end: Option<&'static Expr>,
    pub inclusive: bool,
}

pub enum Pattern {
    Any,
    /// `..` in a [`Pattern::Sequence`].
    Rest,
    Bind {
        id: u32,
        mutable: bool,
        inner: &'static Pattern,
    },
    /// A tuple, tuple struct or array.
    Sequence(&'static [Pattern]),
    Fields(&'static [(&'static str, Pattern)]),
    /// A struct, or the variant that has this name, and then a pattern for its fields. The name is
    /// empty where the pattern cannot fail.
    Named(&'static str, &'static Pattern),
    /// `&pattern`.
    Deref(&'static Pattern),
    /// A bare `None`, which may be a variant of the user's. For `Option`'s, the constant is `()`.
    NamedNone(HoleId),
    Or(&'static [Pattern]),
    Equal(Bound),
    Range {
        start: Option<Bound>,
        end: Option<Bound>,
        inclusive: bool,
    },
}

/// A constant in a pattern.
pub enum Bound {
    /// Decimal text, of the matched value's type. A `bool` is 0 or 1.
    Number(&'static str),
    Constant(HoleId),
}

/// The value of a `Number`. It is parsed straight to `ty`, as rustc does, so that a float is
/// rounded once.
pub(crate) fn parse_number(text: &str, ty: Scalar) -> Option<Constant> {
    Some(match ty {
        Scalar::F32 => Constant::float(ty, text.parse::<f32>().ok()?.into()),
        Scalar::F64 => Constant::float(ty, text.parse().ok()?),
        _ => Constant::int(ty, text.parse().ok()?),
    })
}
