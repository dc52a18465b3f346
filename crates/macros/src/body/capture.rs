//! What a closure on the host takes from the code around it.
//!
//! That is each name in lower case that it has not bound, with the fields that follow: `self.grid.dx`
//! is one capture, so neither `self` nor its `grid` need be fit for a kernel.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{Expr, Ident};

use super::call::is_capitalised;
use super::scope::Holds;
use super::{Code, Translator, bare};
use crate::signature::member_name;

pub struct Captured {
    /// The host's expression for it.
    pub place: TokenStream,
    /// That, as errors show it.
    pub text: String,
    /// Its name in the twin.
    pub name: Ident,
    pub is_written: bool,
    pub(super) id: u32,
}

impl Translator<'_> {
    /// The variable that `expr` starts with, and the text of the whole, if the host has that.
    fn outer_place<'e>(&self, expr: &'e Expr) -> Option<(&'e Ident, String)> {
        match bare(expr) {
            Expr::Field(field) => {
                let (root, text) = self.outer_place(&field.base)?;
                Some((root, format!("{text}.{}", member_name(&field.member))))
            }
            Expr::Path(path) if path.qself.is_none() => {
                let name = path.path.get_ident()?;
                let is_outer = !is_capitalised(name) && self.candidates(name).is_empty();
                is_outer.then(|| (name, name.unraw().to_string()))
            }
            _ => None,
        }
    }

    pub(super) fn is_captured(&self, expr: &Expr) -> bool {
        self.captures.is_some() && self.outer_place(expr).is_some()
    }

    /// The code for `expr`, if it is a capture.
    pub(super) fn capture(&mut self, expr: &Expr, is_written: bool) -> Option<Code> {
        let (root, text) = self.captures.as_ref().and(self.outer_place(expr))?;
        let known = self
            .captures
            .iter()
            .flatten()
            .position(|capture| capture.text == text);
        let index = known.unwrap_or(self.captures.iter().flatten().count());
        // With the hygiene of this use, so that another variable of the same spelling fails to compile.
        let name = format_ident!("__captured{index}", span = root.span());
        if known.is_none() {
            let id = self.declare(&name, Holds::Anything);
            self.visible.pop();
            let (place, name) = (expr.to_token_stream(), name.clone());
            self.captures.as_mut()?.push(Captured {
                place,
                text,
                name,
                is_written,
                id,
            });
        }
        let capture = &mut self.captures.as_mut()?[index];
        capture.is_written |= is_written;
        let id = capture.id;
        Some(Code::new(
            name.into_token_stream(),
            quote!(Expr::Local(#id)),
        ))
    }
}
