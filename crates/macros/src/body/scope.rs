//! Which variable or label a name means.
//!
//! Under `macro_rules!` hygiene, two variables with one spelling can both be visible, and a macro
//! cannot tell which is meant. So each variable that is involved in shadowing gets a witness with
//! the same hygiene, whose type holds its number, and rustc resolves that.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Expr, ExprPath, Ident, Lifetime};

use super::borrow::Borrows;
use super::slots::Statement;
use super::{Translator, bare};
use crate::{refuse, support};

/// What a variable or expression is, as far as its syntax shows, from most certain to least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holds {
    /// A value that cannot be changed.
    FixedValue,
    SharedReference,
    Value,
    /// Perhaps a `&mut`.
    Anything,
}

impl Holds {
    pub fn either(self, other: Self) -> Self {
        let is_shared = self == Self::SharedReference || other == Self::SharedReference;
        match self.max(other) {
            Self::Value if is_shared => Self::Anything,
            vaguer => vaguer,
        }
    }
}

pub struct Binding {
    name: Ident,
    pub holds: Holds,
    pub borrows: Borrows,
    pub is_closure: bool,
    pub is_iterator: bool,
    /// Whether a closure with no `move` has named it.
    pub is_in_a_closure: bool,
    /// The name as text, which is far quicker to compare.
    spelling: String,
    /// Whether it shadows, or is shadowed by, one that is used.
    contested: bool,
    /// Statements that resolve the uses for which this is the innermost candidate.
    uses: Vec<Statement>,
}

pub struct Label {
    name: Option<Lifetime>,
    id: u32,
    is_loop: bool,
}

fn witness(name: &Ident) -> Ident {
    format_ident!("__which_{}", name.unraw(), span = name.span())
}

impl Translator<'_> {
    pub(super) fn declare(&mut self, name: &Ident, holds: Holds) -> u32 {
        self.visible.push(self.bindings.len());
        self.bindings.push(Binding {
            name: name.clone(),
            holds,
            borrows: Borrows::Nothing,
            is_closure: false,
            is_iterator: false,
            is_in_a_closure: false,
            spelling: name.unraw().to_string(),
            contested: false,
            uses: Vec::new(),
        });
        self.bindings.len() as u32 - 1
    }

    /// The visible bindings with this spelling, the innermost last.
    pub(super) fn candidates(&self, name: &Ident) -> Vec<usize> {
        let (visible, spelling) = (self.visible.iter().copied(), name.unraw().to_string());
        visible
            .filter(|id| self.bindings[*id].spelling == spelling)
            .collect()
    }

    /// The variables that `path` may mean.
    pub(super) fn variables(&self, path: &ExprPath) -> impl Iterator<Item = &Binding> {
        let name = path.path.get_ident().filter(|_| path.qself.is_none());
        let candidates = name.map(|name| self.candidates(name)).unwrap_or_default();
        candidates.into_iter().map(|id| &self.bindings[id])
    }

    /// What a variable of this name holds, if there is one.
    pub(super) fn variable_holds(&self, name: &Ident) -> Option<Holds> {
        let candidates = self.candidates(name).into_iter();
        candidates
            .map(|id| self.bindings[id].holds)
            .reduce(Holds::either)
    }

    /// The tree for a use of a variable, if `name` is one.
    ///
    /// `is_checked` has rustc confirm that, where hygiene could make the name mean a function.
    pub(super) fn local(&mut self, name: &Ident, is_checked: bool) -> Option<TokenStream> {
        let candidates = self.candidates(name);
        let innermost = *candidates.last()?;
        self.mentions.extend(&candidates);
        if candidates.len() == 1 && !is_checked {
            let id = innermost as u32;
            return Some(quote!(Expr::Local(#id)));
        }
        for id in candidates {
            self.bindings[id].contested = true;
        }
        let (slot, hole) = self.new_slot("local", name.span());
        let (witness, support) = (witness(name), support(name.span()));
        let slot_name = &slot.name;
        let resolve = quote_spanned!(name.span()=> #support::typed(#slot_name, #witness););
        self.bindings[innermost].uses.push((resolve, vec![slot]));
        Some(quote!(Expr::Shadowed(#hole)))
    }

    /// Whether `expr` is the `GroupItem` parameter, or a reference to it.
    pub(super) fn is_group_item(&self, expr: &Expr) -> bool {
        match bare(expr) {
            Expr::Reference(reference) => self.is_group_item(&reference.expr),
            Expr::Unary(unary) => self.is_group_item(&unary.expr),
            Expr::Path(path) => path.path.get_ident().is_some_and(|name| {
                self.group_item.is_some()
                    && self.candidates(name).last() == self.group_item.as_ref()
            }),
            _ => false,
        }
    }

    /// Ends the bindings made since `visible` had `depth` entries. Gives the statements that must
    /// stand right after them.
    pub(super) fn close_scope(&mut self, depth: usize) -> TokenStream {
        let mut statements = TokenStream::new();
        for id in self.visible.split_off(depth) {
            if !self.bindings[id].contested {
                continue;
            }
            let uses = std::mem::take(&mut self.bindings[id].uses);
            let (uses, name) = (self.declare_runs(uses), &self.bindings[id].name);
            let (witness, support, id) = (witness(name), support(name.span()), id as u32);
            statements.extend(
                quote!(#[allow(non_snake_case)] let #witness = #support::Which::<#id>; #uses),
            );
        }
        statements
    }

    /// Translates with a loop or labelled block in scope, and gives that one's number.
    pub(super) fn labelled<T>(
        &mut self,
        label: Option<&syn::Label>,
        is_loop: bool,
        translate: impl FnOnce(&mut Self) -> syn::Result<T>,
    ) -> syn::Result<(u32, T)> {
        let name = label.map(|label| label.name.clone());
        if name.is_some() && self.labels.iter().any(|outer| outer.name == name) {
            return refuse(
                name,
                "an enclosing loop or block has this label; rename one of them",
            );
        }
        let id = self.labels.len() as u32;
        self.labels.push(Label { name, id, is_loop });
        let result = translate(self)?;
        self.labels.pop();
        Ok((id, result))
    }

    /// What a `break` or `continue` leaves.
    pub(super) fn target(&self, name: Option<&Lifetime>, jump: &Expr) -> syn::Result<u32> {
        let meant = |label: &&Label| name.map_or(label.is_loop, |_| label.name.as_ref() == name);
        match self.labels.iter().rfind(meant) {
            Some(label) => Ok(label.id),
            None => refuse(jump, "there is no such loop around this"),
        }
    }
}
