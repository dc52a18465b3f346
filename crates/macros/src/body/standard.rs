//! Spells out the ways to take an `Option` apart that leave the code around them.

use quote::quote;
use syn::spanned::Spanned;
use syn::{Expr, ExprMethodCall, ExprTry, Lit, parse_quote_spanned};

use super::borrow::Borrows;
use super::scope::Holds;
use super::{Translator, bare};

impl Translator<'_> {
    /// `option?`.
    pub(super) fn question_mark(&mut self, question: &ExprTry) -> Expr {
        let span = question.question_token.span;
        self.or_else(
            &question.expr,
            &parse_quote_spanned!(span=> return ::core::option::Option::None),
        )
    }

    /// `expect`, `unwrap_or_default`, and an `unwrap` whose payload may be a reference. The twin of
    /// that would need a zero to go on with after a fault.
    pub(super) fn unwrapping(&mut self, call: &ExprMethodCall) -> Option<Expr> {
        let (span, receiver) = (call.method.span(), &call.receiver);
        let text = match (
            call.method.to_string().as_str(),
            call.args.first().map(bare),
        ) {
            (
                "expect",
                Some(Expr::Lit(syn::ExprLit {
                    lit: Lit::Str(text),
                    ..
                })),
            ) => text.value(),
            // That of a `&S` is a user's own.
            ("unwrap", None)
                if self.borrows(receiver) != Borrows::Nothing
                    && self.holds(receiver) != Holds::SharedReference =>
            {
                "called `unwrap` on a `None`".to_owned()
            }
            ("unwrap_or_default", None) => {
                return Some(
                    parse_quote_spanned!(span=> (#receiver).unwrap_or(::core::default::Default::default())),
                );
            }
            _ => return None,
        };
        Some(self.or_else(receiver, &parse_quote_spanned!(span=> panic!("{}", #text))))
    }

    fn or_else(&mut self, option: &Expr, otherwise: &Expr) -> Expr {
        let (name, ty) = (
            self.temporary(otherwise.span()),
            quote!(::core::option::Option),
        );
        parse_quote_spanned!(otherwise.span()=> match (#option).into_option() { #ty::Some(#name) => #name, #ty::None => #otherwise })
    }
}
