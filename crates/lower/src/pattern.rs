//! Patterns.

use wavelaunch_ir::{BinaryOp, CompareOp, Value};

use crate::syntax::{Bound, Expr, Pattern};
use crate::tree::{Place, Storage, Tree};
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
        Pattern::Bind { inner, .. } | Pattern::Named(_, inner) | Pattern::Deref(inner) => {
            may_match_twice(inner)
        }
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

    /// The condition of an `if` or a `while`.
    pub(crate) fn condition(&mut self, condition: &Expr) -> Flow<Value> {
        let outer = std::mem::replace(&mut self.condition_depth, self.code.depth());
        let holds = self.eval_scalar(condition);
        self.condition_depth = outer;
        holds
    }

    /// What is matched. It is read at once, unless its parts are to be borrowed mutably. Those
    /// are lent until the whole `match`, `if` or `while` ends.
    pub(crate) fn scrutinee(&mut self, expr: &Expr) -> Flow<Tree> {
        let value = match self.eval(expr)? {
            value @ Tree::Reference { mutable: true, .. } => value,
            value => self.target(value)?,
        };
        self.lend_argument(&value);
        Ok(value)
    }

    /// `let pattern = value` in a condition. After a `&&` it stands in a nested block, so its
    /// bindings are kept in variables, where only data and what the host passed can be.
    pub(crate) fn matches(&mut self, pattern: &Pattern, expr: &Expr) -> Flow<Value> {
        let mut value = self.scrutinee(expr)?;
        let is_named = matches!(expr, Expr::Local(_) | Expr::Shadowed(_) | Expr::Field(..));
        let is_lent = matches!(value, Tree::Reference { .. });
        if self.code.depth() != self.condition_depth && (is_lent || !is_named) {
            value = self.data(value)?;
        }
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
                // In `f @ g`, each gets its own copy of a closure's state.
                let own = match inner {
                    Pattern::Any => value.clone(),
                    _ => self.copied(value.clone())?,
                };
                out.push(Binding {
                    id: *id,
                    mutable: *mutable,
                    value: own,
                });
                return self.destructure(inner, value, out);
            }
            Pattern::NamedNone(hole) => {
                let meant = match self.constant(*hole)?.scalars()[..] {
                    [] => Pattern::Named("None", &Pattern::Any),
                    _ => Pattern::Equal(Bound::Constant(*hole)),
                };
                return self.destructure(&meant, value, out);
            }
            Pattern::Deref(inner) => {
                let value = self.target(value)?;
                return self.destructure(inner, value, out);
            }
            Pattern::Named(name, inner) => {
                let parts = self.parts_to_match(value.clone())?;
                let is_scalar =
                    parts.is_empty() && matches!(self.target(value.clone())?, Tree::Scalar(_));
                let (is_it, fields) = self.variant(name, &parts, is_scalar)?.unzip();
                let matched = self.destructure(inner, fields.unwrap_or(value), out)?;
                return Ok(self.all(is_it.into_iter().chain([matched])));
            }
            _ => value,
        };
        let mut conditions = Vec::new();
        // Before edition 2024, `mut a` copies a part that a plain `a` would borrow.
        let is_lent = matches!(value, Tree::Reference { mutable: true, .. });
        let mut take = |this: &mut Self, pattern: &Pattern, part: Tree| {
            let copies = is_lent && matches!(pattern, Pattern::Bind { mutable: true, .. });
            let part = if copies { this.target(part)? } else { part };
            this.destructure(pattern, part, out)
        };
        match pattern {
            Pattern::Any
            | Pattern::Rest
            | Pattern::Bind { .. }
            | Pattern::NamedNone(_)
            | Pattern::Deref(_)
            | Pattern::Named(..) => {}
            Pattern::Sequence(patterns) => {
                let rest = patterns
                    .iter()
                    .position(|pattern| matches!(pattern, Pattern::Rest));
                let (head, tail) = patterns.split_at(rest.unwrap_or(patterns.len()));
                let parts = match Place::from(Storage::Fixed(value.clone())).followed() {
                    list if list.storage.len().is_some()
                        || matches!(list.storage, Storage::Slice { .. }) =>
                    {
                        let (fits, ends) =
                            self.outer_elements(list, head.len(), tail.len().checked_sub(1))?;
                        conditions.push(fits);
                        self.lend_or_load(ends.into_iter().map(|end| ("", end)), &value)?
                    }
                    _ => self.parts_to_match(value)?,
                };
                let tail = tail.iter().skip(1).rev().zip(parts.iter().rev());
                for (pattern, (_, part)) in head.iter().zip(&parts).chain(tail) {
                    conditions.push(take(self, pattern, part.clone())?);
                }
            }
            Pattern::Fields(patterns) => {
                let record = Storage::Fixed(Tree::Record(self.parts_to_match(value)?));
                for (name, pattern) in *patterns {
                    let field = self.field(record.clone().into(), name)?;
                    let field = self.load(&field)?;
                    conditions.push(take(self, pattern, field)?);
                }
            }
            Pattern::Or(choices) => conditions.push(self.first_choice(choices, &value, out)?),
            Pattern::Equal(bound) => {
                let value = self.target(value)?;
                if !value.is_data() {
                    return self.unsupported("match a slice with a constant");
                }
                let bound = self.bound(bound, &value)?;
                conditions.push(self.equals_constant(&value, &bound));
            }
            Pattern::Range {
                start,
                end,
                inclusive,
            } => {
                let value = self.target(value)?;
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

    /// The fields or elements of `value`. Through a `&mut`, as in Rust, they are references too.
    fn parts_to_match(&mut self, value: Tree) -> Flow<Vec<(&'static str, Tree)>> {
        let Place { storage, guard } = Place::from(Storage::Fixed(value.clone())).followed();
        let fields = storage.fields().into_iter();
        self.lend_or_load(
            fields.map(|(name, storage)| (name, Place { storage, guard })),
            &value,
        )
    }

    /// What a pattern binds for these parts of `whole`.
    fn lend_or_load(
        &mut self,
        parts: impl Iterator<Item = (&'static str, Place)>,
        whole: &Tree,
    ) -> Flow<Vec<(&'static str, Tree)>> {
        let mutable = matches!(whole, Tree::Reference { mutable: true, .. });
        let parts = parts.map(|(name, place)| {
            let is_lent = mutable && !matches!(place.storage, Storage::Fixed(_));
            match is_lent {
                true => Ok((name, Tree::reference(place, true))),
                false => Ok((name, self.load(&place)?)),
            }
        });
        parts.collect()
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
                    let (here, there) = (binding.value.clone(), later.value.clone());
                    binding.value = self.choose(matched, here, there)?;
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
