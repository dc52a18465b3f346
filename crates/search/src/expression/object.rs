//! What an expression evaluates to: a value, or a sequence of objects.

use std::cmp::Ordering;
use std::sync::Arc;

use crate::{Value, limits};

/// A result whose error the interpreter has yet to tie to a span of the text.
pub(super) type Outcome<T = Object> = Result<T, String>;

pub(super) const OVERFLOW: &str = "this integer needs more than 64 bits; use a float, such as 1e20";

#[derive(Clone, Debug)]
pub(crate) enum Object {
    Value(Value),
    Sequence(Arc<Sequence>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum SequenceKind {
    List,
    Tuple,
    Range,
}

#[derive(Debug)]
pub(crate) struct Sequence {
    pub kind: SequenceKind,
    pub elements: Vec<Object>,
    /// Shared elements count each time that they appear, so this bounds the cost of any walk.
    size: usize,
    depth: usize,
}

/// The steps that an evaluation has taken. Whatever takes time or memory pays here.
#[derive(Debug, Default)]
pub(crate) struct Steps(pub u64);

impl Steps {
    pub fn take(&mut self, steps: usize) -> Outcome<()> {
        self.0 = self.0.saturating_add(steps as u64);
        if self.0 > limits::EVALUATION_STEPS {
            let limit = limits::EVALUATION_STEPS;
            return Err(format!(
                "this takes more than {limit} steps to evaluate; use shorter lists"
            ));
        }
        Ok(())
    }
}

pub(super) fn check_size(size: u128) -> Outcome<usize> {
    let limit = limits::LIST_SIZE;
    if size > limit as u128 {
        return Err(format!(
            "this has more than the limit of {limit} elements; use fewer"
        ));
    }
    Ok(size as usize)
}

impl<T: Into<Value>> From<T> for Object {
    fn from(value: T) -> Object {
        Object::Value(value.into())
    }
}

impl Object {
    pub fn sequence(
        kind: SequenceKind,
        source: impl IntoIterator<Item = Object>,
        steps: &mut Steps,
    ) -> Outcome {
        // The sequence itself takes about as much memory as four elements.
        steps.take(16)?;
        let (mut elements, mut size, mut depth) = (Vec::new(), 0, 1);
        for element in source {
            steps.take(4)?;
            size = check_size(size as u128 + 1 + element.size() as u128)?;
            if let Object::Sequence(inner) = &element {
                depth = depth.max(inner.depth + 1);
            }
            elements.push(element);
        }
        if depth > limits::DEPTH {
            return Err(format!("these lists nest more than {} deep", limits::DEPTH));
        }
        elements.shrink_to_fit();
        Ok(Object::Sequence(Arc::new(Sequence {
            kind,
            elements,
            size,
            depth,
        })))
    }

    /// The elements and bytes that it holds, at any depth.
    pub fn size(&self) -> usize {
        match self {
            Object::Value(value) => value.as_str().map_or(0, str::len),
            Object::Sequence(sequence) => sequence.size,
        }
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Object::Value(Value::Int(_)) => "an integer",
            Object::Value(Value::Float(_)) => "a float",
            Object::Value(Value::Bool(_)) => "a bool",
            Object::Value(Value::Str(_)) => "a string",
            Object::Sequence(sequence) => match sequence.kind {
                SequenceKind::List => "a list",
                SequenceKind::Tuple => "a tuple",
                SequenceKind::Range => "a range",
            },
        }
    }

    pub fn is_true(&self) -> bool {
        match self {
            Object::Value(Value::Str(text)) => !text.is_empty(),
            Object::Value(number) => number.as_float() != Some(0.0),
            Object::Sequence(sequence) => !sequence.elements.is_empty(),
        }
    }

    pub fn as_value(&self) -> Option<&Value> {
        match self {
            Object::Value(value) => Some(value),
            Object::Sequence(_) => None,
        }
    }

    pub fn as_int(&self) -> Option<i64> {
        self.as_value()?.as_int()
    }

    pub fn as_float(&self) -> Option<f64> {
        self.as_value()?.as_float()
    }

    pub fn as_str(&self) -> Option<&str> {
        self.as_value()?.as_str()
    }

    pub fn expected(&self, wanted: &str) -> String {
        format!("expected {wanted}, but found {}", self.type_name())
    }

    pub fn int(&self) -> Outcome<i64> {
        self.as_int().ok_or_else(|| self.expected("an integer"))
    }

    pub fn float(&self) -> Outcome<f64> {
        self.as_float().ok_or_else(|| self.expected("a number"))
    }

    /// What iterating over it gives: a sequence's elements, or a string's characters.
    pub fn iterate(&self, steps: &mut Steps) -> Outcome<Arc<Sequence>> {
        match self {
            Object::Sequence(sequence) => Ok(sequence.clone()),
            Object::Value(Value::Str(text)) => {
                steps.take(text.len().saturating_mul(8))?;
                let characters = text.chars().map(|c| c.to_string().into());
                Object::sequence(SequenceKind::List, characters, steps)?.iterate(steps)
            }
            Object::Value(_) => Err(self.expected("a list")),
        }
    }

    /// Python's `==`.
    pub fn equals(&self, other: &Object) -> bool {
        match (self, other) {
            (Object::Sequence(a), Object::Sequence(b)) => {
                (a.kind, a.elements.len()) == (b.kind, b.elements.len())
                    && a.elements.iter().zip(&b.elements).all(|(a, b)| a.equals(b))
            }
            (Object::Value(a), Object::Value(b)) => order(a, b) == Some(Some(Ordering::Equal)),
            _ => false,
        }
    }

    /// Python's order, which is `None` for a NaN.
    pub fn order(&self, other: &Object) -> Outcome<Option<Ordering>> {
        let found = match (self, other) {
            (Object::Value(a), Object::Value(b)) => order(a, b),
            (Object::Sequence(a), Object::Sequence(b))
                if a.kind == b.kind && a.kind != SequenceKind::Range =>
            {
                for (a, b) in a.elements.iter().zip(&b.elements) {
                    match a.order(b)? {
                        Some(Ordering::Equal) => {}
                        unequal => return Ok(unequal),
                    }
                }
                Some(Some(a.elements.len().cmp(&b.elements.len())))
            }
            _ => None,
        };
        let (a, b) = (self.type_name(), other.type_name());
        found.ok_or_else(|| format!("cannot order {a} and {b}"))
    }
}

/// `None` for a string and a number.
fn order(a: &Value, b: &Value) -> Option<Option<Ordering>> {
    if let (Value::Str(a), Value::Str(b)) = (a, b) {
        return Some(Some(a.cmp(b)));
    }
    // Large integers that round to the same float still differ.
    let whole = |value: &Value, rounded: f64| value.as_int().map_or(rounded as i128, i128::from);
    let (x, y) = (a.as_float()?, b.as_float()?);
    let exact = |order: Ordering| order.then_with(|| whole(a, x).cmp(&whole(b, y)));
    Some(x.partial_cmp(&y).map(exact))
}
