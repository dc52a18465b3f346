//! Fields, indexing and assignment.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprAssign, UnOp};

use super::{Code, Translator, bare, line};
use crate::element::member_name;
use crate::{refuse, support};

/// How the user would refer to the array that `expr` is, or is in.
fn array_name(expr: &Expr) -> String {
    match bare(expr) {
        Expr::Index(index) => format!("{}[..]", array_name(&index.expr)),
        Expr::Field(field) => format!("{}.{}", array_name(&field.base), member_name(&field.member)),
        Expr::Unary(unary) => array_name(&unary.expr),
        Expr::Path(path) => path.to_token_stream().to_string().replace(' ', ""),
        _ => "(..)".to_owned(),
    }
}

impl Translator<'_> {
    /// `expr`, in a form that `.field`, `[index]` or `.method()` can follow.
    pub(super) fn place(&mut self, expr: &Expr) -> syn::Result<Code> {
        self.place_with(expr, &mut None, false)
    }

    /// A place to assign to. Its indices are evaluated by the returned statements, before the
    /// array is borrowed, so that they may read that same array.
    pub(super) fn target_place(
        &mut self,
        expr: &Expr,
        whole: bool,
    ) -> syn::Result<(TokenStream, Code)> {
        let mut indices = Some(TokenStream::new());
        let place = self.place_with(expr, &mut indices, whole)?;
        Ok((indices.unwrap_or_default(), place))
    }

    /// `whole` says that the element is about to be overwritten, and need not be loaded.
    fn place_with(
        &mut self,
        expr: &Expr,
        indices: &mut Option<TokenStream>,
        whole: bool,
    ) -> syn::Result<Code> {
        match bare(expr) {
            Expr::Field(field) => {
                let Code { native, tree } = self.place_with(&field.base, indices, false)?;
                let (dot, member, name) =
                    (field.dot_token, &field.member, member_name(&field.member));
                Ok(Code {
                    native: quote!(#native #dot #member),
                    tree: quote!(Expr::Field(&#tree, #name)),
                })
            }
            Expr::Index(indexing) => {
                if let Expr::Range(range) = bare(&indexing.index) {
                    return refuse(
                        range,
                        "a kernel cannot slice; index one element at a time, or pass a view",
                    );
                }
                let (base, base_tree) = self.place_with(&indexing.expr, indices, false)?.split();
                let (mut index, index_tree) = self.expr(&indexing.index)?.split();
                if let Some(statements) = indices {
                    let name = self.temporary(indexing.index.span());
                    statements.extend(quote!(let #name = #index;));
                    index = name.into_token_stream();
                }
                self.cells += 1;
                let span = indexing.bracket_token.span.join();
                let (name, line, support) = (array_name(&indexing.expr), line(span), support(span));
                let native = quote_spanned! {span=>
                    #base[#support::At::new(#index, #name, #whole, &mut #support::Scratch::new())]
                };
                let tree = quote! {
                    Expr::Index { base: &#base_tree, index: &#index_tree, name: #name, line: #line }
                };
                Ok(Code { native, tree })
            }
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => {
                let (star, Code { native, tree }) = (unary.op, self.place(&unary.expr)?);
                let native = quote_spanned!(star.span()=> (#star #native));
                Ok(Code::new(native, quote!(Expr::Deref(&#tree))))
            }
            path @ Expr::Path(_) => self.expr(path),
            other => {
                let Code { native, tree } = self.expr(other)?;
                Ok(Code::new(quote_spanned!(other.span()=> (#native)), tree))
            }
        }
    }

    pub(super) fn assign(&mut self, assign: &ExprAssign) -> syn::Result<Code> {
        let span = assign.eq_token.span;
        let right = &assign.right;
        let parts = match bare(&assign.left) {
            Expr::Infer(_) => {
                return self.expr(&syn::parse_quote_spanned!(span=> { let _ = #right; }));
            }
            Expr::Tuple(tuple) => Some(&tuple.elems),
            Expr::Array(array) => Some(&array.elems),
            Expr::Struct(_) | Expr::Call(_) => {
                return refuse(
                    &assign.left,
                    "take this apart with `let`, then assign each field",
                );
            }
            _ => None,
        };
        if let Some(parts) = parts {
            let names: Vec<_> = parts
                .iter()
                .map(|part| self.temporary(part.span()))
                .collect();
            let pattern = match bare(&assign.left) {
                Expr::Tuple(_) => quote_spanned!(span=> (#(#names,)*)),
                _ => quote_spanned!(span=> [#(#names),*]),
            };
            let parts = parts.iter();
            return self.expr(
                &syn::parse_quote_spanned!(span=> { let #pattern = #right; #(#parts = #names;)* }),
            );
        }

        let (value, value_tree) = self.value(right)?.split();
        let (indices, place) = self.target_place(&assign.left, true)?;
        let (place, place_tree) = place.split();
        let (name, line) = (self.temporary(right.span()), line(span));
        Ok(Code {
            native: quote_spanned!(span=> { let #name = #value; #indices #place = #name; }),
            tree: quote!(Expr::Assign { place: &#place_tree, value: &#value_tree, line: #line }),
        })
    }
}
