//! Describes a space, and prepares its restrictions.

use super::batch::Formula;
use super::enumerate::{self, Listed, Predicate, Restriction};
use super::{Config, Parameter, Space, parameter};
use crate::expression::Interpreter;
use crate::expression::tree::Kind;
use crate::{Error, Expression, Names, Result, Value, limits};

/// A space's parameters and restrictions, from [`MakeSpace::builder`](super::MakeSpace::builder).
///
/// The order of restrictions does not matter. One that cannot be evaluated for some configuration,
/// by dividing by zero say, is an error only if no other rejects that configuration.
#[must_use]
pub struct SpaceBuilder<'a> {
    parameters: Vec<Parameter>,
    constants: Names,
    expressions: Vec<Result<Expression>>,
    /// The bytes of all the expressions given.
    length: usize,
    predicates: Vec<Predicate<'a>>,
    listed: Listed,
}

impl<'a> SpaceBuilder<'a> {
    pub(super) fn new(parameters: Vec<Parameter>) -> Self {
        SpaceBuilder {
            listed: Listed {
                first: parameters.len(),
                keys: vec![0],
            },
            parameters,
            constants: Names::new(),
            expressions: Vec::new(),
            length: 0,
            predicates: Vec::new(),
        }
    }

    /// Sets the names that restrictions can use besides those of the parameters.
    pub fn constants(mut self, constants: Names) -> Self {
        self.constants = constants;
        self
    }

    /// Keeps only the configurations for which an expression holds. `build` reports any mistake in it.
    pub fn require(mut self, expression: &str) -> Self {
        self.length = self.length.saturating_add(expression.len());
        if self.expressions.len() <= limits::RESTRICTIONS
            && self.length <= limits::RESTRICTIONS_LENGTH
        {
            self.expressions.push(Expression::parse(expression));
        }
        self
    }

    /// Keeps only the configurations that a closure accepts. It sees those that the expressions
    /// leave, whole, so it cannot prune as they do.
    pub fn require_with(mut self, predicate: impl Fn(Config<'_>) -> bool + 'a) -> Self {
        self.predicates.push(Box::new(predicate));
        self
    }

    /// Keeps only the configurations in which the parameters from number `first` on have the values
    /// of one of `rows`. Their other combinations are never visited.
    pub fn among<Row: IntoIterator<Item = impl Into<Value>>>(
        mut self,
        first: usize,
        rows: impl IntoIterator<Item = Row>,
    ) -> Self {
        // `build` reports it if this fails.
        if parameter::lay_out(&mut self.parameters).is_ok() {
            let key = |row: Row| {
                let mut pairs = self.parameters.iter().skip(first).zip(row);
                pairs.try_fold(0, |key, (parameter, value)| {
                    Some(parameter.write(key, parameter.position(&value.into())?))
                })
            };
            let mut keys: Vec<_> = rows.into_iter().filter_map(key).collect();
            keys.sort_unstable();
            keys.dedup();
            self.listed = Listed { first, keys };
        }
        self
    }

    /// Finds the valid configurations. It is an error if there are none.
    pub fn build(mut self) -> Result<Space> {
        parameter::lay_out(&mut self.parameters)?;
        let (length, limit) = (self.length, limits::RESTRICTIONS_LENGTH);
        if length > limit {
            return Err(Error::Invalid(format!(
                "the restrictions have {length} bytes in all, and the limit is {limit}; shorten them"
            )));
        }
        let expressions: Vec<Expression> = self.expressions.into_iter().collect::<Result<_>>()?;
        let restrictions = prepare(&expressions, &self.parameters, &self.constants)?;
        let keys = enumerate::valid_keys(
            &self.parameters,
            &restrictions,
            &self.predicates,
            self.listed,
        )?;
        Space::new(self.parameters, keys)
    }
}

fn prepare<'a>(
    expressions: &'a [Expression],
    parameters: &[Parameter],
    constants: &Names,
) -> Result<Vec<Restriction<'a>>> {
    let names: Vec<&str> = parameters.iter().map(Parameter::name).collect();
    let only_value = |index: usize| match parameters[index].values() {
        [only] => Some(only.clone()),
        _ => None,
    };
    // One budget for all, since what is folded stays in memory.
    let mut folder = Interpreter::new(&only_value);
    let mut restrictions = Vec::new();
    for expression in expressions {
        let mut root = expression.bind(constants, &names)?;
        folder.fold(&mut root);
        // Each side of an `and` can prune as soon as its own parameters have values.
        let parts = match root.kind {
            Kind::And => root.children,
            _ => vec![root],
        };
        for node in parts {
            let mut uses = Vec::new();
            node.walk(&mut |node| match node.kind {
                Kind::Parameter(index) if !uses.contains(&index) && only_value(index).is_none() => {
                    uses.push(index)
                }
                _ => {}
            });
            let formula = Formula::of(&node);
            restrictions.push(Restriction {
                expression,
                node,
                formula,
                uses,
            });
        }
        if restrictions.len() > limits::RESTRICTIONS {
            let limit = limits::RESTRICTIONS;
            return Err(Error::Invalid(format!(
                "there are more than the limit of {limit} restrictions; use fewer"
            )));
        }
    }
    Ok(restrictions)
}
