//! Patterns.

use wavelaunch_ir::{BinaryOp, CompareOp, UnaryOp, Value};

use crate::syntax::{Bound, Expr, Pattern};
use crate::tree::{Storage, Tree};
use crate::{Flow, Lowering};

/// A variable that a pattern binds.
struct Binding {
    id: u32,
    mutable: bool,
    value: Tree,
}

/// Whether a value could match it in two ways, for each of which Rust tries a guard.
pub(crate) fn may_match_twice(pattern: &Pattern) -> bool {
    match pattern {
        Pattern::Or(choices) => !choices
            .iter()
            .all(|choice| matches!(choice, Pattern::Equal(_))),
        Pattern::Bind { inner, .. } | Pattern::Some(inner) => may_match_twice(inner),
        Pattern::Sequence(parts) => parts.iter().any(may_match_twice),
        Pattern::Fields(fields) => fields.iter().any(|(_, field)| may_match_twice(field)),
        _ => false,
    }
}

impl Lowering<'_> {
    /// Binds a pattern that always matches.
    pub(crate) fn bind(&mut self, pattern: &Pattern, value: Tree) -> Flow<()> {
        self.test(pattern, value, false).map(drop)
    }

    /// `let pattern = value` in a condition. In a chain of `&&` it stands in a nested block, so
    /// its bindings are kept in variables.
    pub(crate) fn matches(&mut self, pattern: &Pattern, value: &Expr) -> Flow<Value> {
        let value = self.eval_target(value)?;
        self.test(pattern, value, true)
    }

    /// Binds the pattern's variables, and gives whether it matched.
    pub(crate) fn test(&mut self, pattern: &Pattern, value: Tree, keep: bool) -> Flow<Value> {
        let mut bindings = Vec::new();
        let matched = self.destructure(pattern, value, &mut bindings)?;
        for Binding { id, mutable, value } in bindings {
            let place = self.hold(value, mutable || keep)?;
            self.frame().locals.insert(id, place);
        }
        Ok(matched)
    }

    fn destructure(
        &mut self,
        pattern: &Pattern,
        value: Tree,
        out: &mut Vec<Binding>,
    ) -> Flow<Value> {
        let value = match pattern {
            Pattern::Any | Pattern::Rest => return Ok(Value::bool(true)),
            Pattern::Bind { id, mutable, inner } => {
                out.push(Binding {
                    id: *id,
                    mutable: *mutable,
                    value: value.clone(),
                });
                return self.destructure(inner, value, out);
            }
            Pattern::NamedNone(hole) => {
                let meant = match self.constant(*hole)?.scalars()[..] {
                    [] => Pattern::None,
                    _ => Pattern::Equal(Bound::Constant(*hole)),
                };
                return self.destructure(&meant, value, out);
            }
            _ => self.target(value)?,
        };
        let parts = value.parts();
        let mut conditions = Vec::new();
        match pattern {
            Pattern::Any | Pattern::Rest | Pattern::Bind { .. } | Pattern::NamedNone(_) => {}
            // These do not say which variant they mean.
            Pattern::Sequence(_) | Pattern::Fields(_) if value.has_variants() => {
                return self.refuse(
                    "a pattern near here must name its variant plainly, as in `Kind::A`, \
                     `None` or `Some(x)`, with no braces, `..` or other name for `Some`",
                );
            }
            Pattern::Sequence(patterns) => {
                let rest = patterns
                    .iter()
                    .position(|pattern| matches!(pattern, Pattern::Rest));
                let (head, tail) = patterns.split_at(rest.unwrap_or(patterns.len()));
                let tail = tail.iter().skip(1).rev().zip(parts.iter().rev());
                for (pattern, part) in head.iter().zip(&parts).chain(tail) {
                    conditions.push(self.destructure(pattern, (*part).clone(), out)?);
                }
            }
            Pattern::Fields(patterns) => {
                for (name, pattern) in *patterns {
                    let field = self.field(Storage::Fixed(value.clone()).into(), name)?;
                    let field = self.load(&field)?;
                    conditions.push(self.destructure(pattern, field, out)?);
                }
            }
            Pattern::Some(_) | Pattern::None => {
                let [Tree::Scalar(is_some), payload] = parts[..] else {
                    return self.unsupported("match a `Some` or `None` that is not an `Option`");
                };
                conditions.push(*is_some);
                match pattern {
                    Pattern::Some(inner) => {
                        conditions.push(self.destructure(inner, payload.clone(), out)?);
                    }
                    _ => conditions[0] = self.code.unary(UnaryOp::Not, *is_some),
                }
            }
            Pattern::Or(choices) => conditions.push(self.first_choice(choices, &value, out)?),
            Pattern::Equal(bound) => {
                let bound = self.bound(bound, &value)?;
                conditions.push(self.equal(&value, &bound));
            }
            Pattern::Range {
                start,
                end,
                inclusive,
            } => {
                let below = if *inclusive {
                    CompareOp::Le
                } else {
                    CompareOp::Lt
                };
                for (bound, op) in [(start, CompareOp::Ge), (end, below)] {
                    let Some(bound) = bound else { continue };
                    let bound = self.bound(bound, &value)?;
                    let (value, bound) = (self.scalar(&value)?, self.scalar(&bound)?);
                    conditions.push(self.compare(op, value, bound));
                }
            }
        }
        Ok(self.all(conditions))
    }

    /// `a | b`: the variables come from the first choice that matches.
    fn first_choice(
        &mut self,
        choices: &[Pattern],
        value: &Tree,
        out: &mut Vec<Binding>,
    ) -> Flow<Value> {
        let mut any = Value::bool(false);
        let mut chosen: Vec<Binding> = Vec::new();
        for choice in choices.iter().rev() {
            let mut bindings = Vec::new();
            let matched = self.destructure(choice, value.clone(), &mut bindings)?;
            any = self.code.binary(BinaryOp::Or, matched, any);
            for binding in &mut bindings {
                if let Some(later) = chosen.iter().find(|later| later.id == binding.id) {
                    binding.value = self.select(matched, &binding.value, &later.value);
                }
            }
            chosen = bindings;
        }
        out.extend(chosen);
        Ok(any)
    }

    fn bound(&mut self, bound: &Bound, like: &Tree) -> Flow<Tree> {
        match bound {
            Bound::Number(text) => {
                let ty = self.scalar(like)?.ty();
                self.number(text, ty).map(Tree::Scalar)
            }
            Bound::Constant(hole) => self.constant(*hole),
        }
    }
}
