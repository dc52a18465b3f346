//! Python's expressions, evaluated with Python's meanings and never executed.
//!
//! Text is parsed into a tree once. Binding replaces each name in it with a constant, a parameter or
//! a comprehension's variable, and the interpreter walks the bound tree under a budget of steps.

mod functions;
mod interpreter;
mod lexer;
mod object;
mod operators;
mod parser;
pub(crate) mod tree;

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

pub(crate) use functions::Function;
pub(crate) use interpreter::Interpreter;
pub(crate) use object::{Object, Steps};
pub(crate) use operators::{Comparison, Operator, float_div_mod};

use crate::{Error, ExpressionError, Result, Value};
use object::SequenceKind;
use tree::{Kind, Node};

/// A parsed expression: a restriction, a list of values, a size or a metric.
///
/// ```
/// use wavelaunch_search::{Expression, Names, Value};
///
/// let mut names = Names::new();
/// names.set("tile", 3).set_list("ProblemSize", [4096, 2048])?;
/// assert_eq!(Expression::parse("ProblemSize[1] // tile")?.value(&names)?, Value::Int(682));
/// assert_eq!(Expression::parse("[2**i for i in range(tile)]")?.values(&names)?.len(), 3);
/// # Ok::<(), wavelaunch_search::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Expression {
    text: String,
    root: Node,
}

impl Expression {
    /// Reads an expression. Names are looked up only when it is evaluated.
    pub fn parse(text: &str) -> Result<Expression> {
        let root = parser::parse(text).map_err(|mistake| mistake.within(text))?;
        let text = text.to_owned();
        Ok(Expression { text, root })
    }

    /// Checks, without evaluating anything, that every name that it uses has a value.
    pub fn check(&self, names: &Names) -> Result<()> {
        self.bind(names, &[]).map(drop)
    }

    /// Evaluates to one value.
    pub fn value(&self, names: &Names) -> Result<Value> {
        self.single(&self.evaluate(names)?)
    }

    /// Evaluates to a number.
    pub fn number(&self, names: &Names) -> Result<f64> {
        let number = self.evaluate(names)?.float();
        number.map_err(|message| self.error(self.root.mistake(message)))
    }

    /// Evaluates to what Python's `bool` makes of the result.
    pub fn holds(&self, names: &Names) -> Result<bool> {
        Ok(self.evaluate(names)?.is_true())
    }

    /// Evaluates to a list of values. A single value gives a list of one.
    pub fn values(&self, names: &Names) -> Result<Vec<Value>> {
        match self.evaluate(names)? {
            Object::Value(value) => Ok(vec![value]),
            Object::Sequence(list) => list.elements.iter().map(|e| self.single(e)).collect(),
        }
    }

    fn single(&self, object: &Object) -> Result<Value> {
        let wrong = || object.expected("a number, a bool or a string");
        let value = object.as_value().cloned();
        value.ok_or_else(|| self.error(self.root.mistake(wrong())))
    }

    fn evaluate(&self, names: &Names) -> Result<Object> {
        let root = self.bind(names, &[])?;
        Interpreter::new(&|_| None)
            .evaluate(&root)
            .map_err(|mistake| self.error(mistake))
    }

    /// The tree with no name left in it. A parameter hides a constant of the same name.
    pub(crate) fn bind(&self, names: &Names, parameters: &[&str]) -> Result<Node> {
        let mut root = self.root.clone();
        let look_up = |name: &str| {
            if let Some(index) = parameters.iter().position(|&parameter| parameter == name) {
                return Ok(Kind::Parameter(index));
            }
            if let Some(object) = names.objects.get(name) {
                return Ok(Kind::Constant(object.clone()));
            }
            let constants = names.objects.keys().map(String::as_str);
            let known: Vec<&str> = parameters.iter().copied().chain(constants).collect();
            Err(match known.as_slice() {
                [] => format!("unknown name {name:?}; no names are defined here"),
                known => format!("unknown name {name:?}; the names are {}", known.join(", ")),
            })
        };
        root.bind(&mut Vec::new(), &look_up)
            .map_err(|mistake| self.error(mistake))?;
        Ok(root)
    }

    pub(crate) fn error(&self, mistake: Mistake) -> Error {
        mistake.within(&self.text)
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

/// The values of the names in an expression.
#[derive(Clone, Debug, Default)]
pub struct Names {
    objects: BTreeMap<String, Object>,
}

impl Names {
    /// No names.
    pub fn new() -> Names {
        Names::default()
    }

    /// Gives a name a value. One that is not an identifier is written `p["GFLOP/s"]`.
    pub fn set(&mut self, name: &str, value: impl Into<Value>) -> &mut Names {
        self.objects
            .insert(name.to_owned(), Object::Value(value.into()));
        self
    }

    /// Makes a name stand for a list, as `ProblemSize` does.
    pub fn set_list(
        &mut self,
        name: &str,
        values: impl IntoIterator<Item = impl Into<Value>>,
    ) -> Result<&mut Names> {
        let elements = values.into_iter().map(|value| Object::Value(value.into()));
        let list = Object::sequence(SequenceKind::List, elements, &mut Steps::default())
            .map_err(|message| Error::Invalid(format!("`{name}`: {message}")))?;
        self.objects.insert(name.to_owned(), list);
        Ok(self)
    }

    /// Gives several names their values, such as those of a configuration's parameters.
    pub fn set_all<'a>(&mut self, pairs: impl Iterator<Item = (&'a str, &'a Value)>) -> &mut Names {
        for (name, value) in pairs {
            self.set(name, value.clone());
        }
        self
    }
}

/// An error that has yet to be joined with its expression's text.
#[derive(Debug)]
pub(crate) struct Mistake {
    pub message: String,
    span: Range<usize>,
}

impl Mistake {
    fn new(span: Range<usize>, message: impl Into<String>) -> Mistake {
        let message = message.into();
        Mistake { message, span }
    }

    fn within(self, text: &str) -> Error {
        Error::Expression(ExpressionError {
            message: self.message,
            text: text.to_owned(),
            span: self.span,
        })
    }
}
