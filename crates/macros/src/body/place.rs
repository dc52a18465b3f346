//! Fields, indexing and assignment.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprAssign, Ident, UnOp};

use super::borrow::{is_indexed, is_slice};
use super::{Code, Translator, bare, line};
use crate::signature::member_name;
use crate::{refuse, support};

/// What is about to be done with a place.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    Read,
    Change,
    /// So an element need not be loaded.
    Overwrite,
}

/// What stands before the statement that uses a place.
#[derive(Default)]
struct Before {
    /// A `let` for each index.
    indices: TokenStream,
    /// The names of the scratch cells, if they are not to be temporaries.
    cells: Option<Vec<Ident>>,
}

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

fn is_in_a_slice(place: &Expr) -> bool {
    match bare(place) {
        Expr::Index(index) => is_slice(place) || is_in_a_slice(&index.expr),
        Expr::Field(field) => is_in_a_slice(&field.base),
        Expr::Unary(unary) => is_in_a_slice(&unary.expr),
        _ => false,
    }
}

impl Translator<'_> {
    /// `expr`, in a form that `.field`, `[index]` or `.method()` can follow.
    pub(super) fn place(&mut self, expr: &Expr) -> syn::Result<Code> {
        self.place_with(expr, &mut None, Use::Read)
    }

    /// The same, where it is borrowed mutably.
    pub(super) fn written_place(&mut self, expr: &Expr) -> syn::Result<Code> {
        self.place_with(expr, &mut None, Use::Change)
    }

    /// `&base[range]` or `&mut base[range]`. The tree is of the place.
    pub(super) fn slice(&mut self, place: &Expr, mutable: bool) -> syn::Result<Code> {
        let Expr::Index(indexing) = bare(place) else {
            return refuse(place, "expected a slice");
        };
        let Expr::Range(range) = bare(&indexing.index) else {
            return refuse(place, "expected a range");
        };
        let (base, base_tree) = match &*indexing.expr {
            base if is_indexed(base) || is_slice(base) => self.reference(base, mutable)?,
            base if mutable => self.written_place(base)?,
            base => self.read_place(base)?,
        }
        .split();
        let ([start, end], inclusive, range_tree) = self.range_parts(range)?;
        let span = indexing.bracket_token.span.join();
        let (line, support) = (line(span), support(span));
        let start = start.unwrap_or(quote!(0));
        let end = end.map_or(
            quote!(::core::option::Option::None),
            |end| quote!(::core::option::Option::Some(#end)),
        );
        let method = match mutable {
            true => quote_spanned!(span=> kernels_change_slices_only_of_fixed_arrays),
            false => quote_spanned!(span=> kernels_slice_only_lists),
        };
        Ok(Code {
            native: quote_spanned!(span=> (#base).#method(#support::Bounds { start: #start, end: #end, inclusive: #inclusive })),
            tree: quote!(Expr::Slice { base: &#base_tree, range: #range_tree, line: #line }),
        })
    }

    /// A place to assign to. Its indices are evaluated by the returned statements, before the
    /// array is borrowed, so that they may read that same array.
    pub(super) fn target_place(
        &mut self,
        expr: &Expr,
        whole: bool,
    ) -> syn::Result<(TokenStream, Code)> {
        let mut before = Some(Before::default());
        let place = self.place_with(
            expr,
            &mut before,
            if whole { Use::Overwrite } else { Use::Change },
        )?;
        Ok((before.unwrap_or_default().indices, place))
    }

    /// As [`target_place`](Self::target_place), with cells that the caller must declare.
    pub(super) fn lent_place(
        &mut self,
        expr: &Expr,
    ) -> syn::Result<(TokenStream, Vec<Ident>, Code)> {
        let mut before = Some(Before {
            indices: TokenStream::new(),
            cells: Some(Vec::new()),
        });
        let place = self.place_with(expr, &mut before, Use::Change)?;
        let Before { indices, cells } = before.unwrap_or_default();
        Ok((indices, cells.unwrap_or_default(), place))
    }

    fn place_with(
        &mut self,
        expr: &Expr,
        before: &mut Option<Before>,
        purpose: Use,
    ) -> syn::Result<Code> {
        if let Some(code) = self.capture(expr, purpose != Use::Read) {
            return Ok(code);
        }
        let (whole, of_base) = (purpose == Use::Overwrite, purpose.min(Use::Change));
        match bare(expr) {
            Expr::Field(field) => {
                let Code { native, tree } = self.place_with(&field.base, before, of_base)?;
                let (dot, member, name) =
                    (field.dot_token, &field.member, member_name(&field.member));
                Ok(Code {
                    native: quote!(#native #dot #member),
                    tree: quote!(Expr::Field(&#tree, #name)),
                })
            }
            Expr::Index(_) if is_slice(expr) => self.slice(expr, purpose != Use::Read),
            Expr::Index(indexing) => {
                let (base, base_tree) = self.place_with(&indexing.expr, before, of_base)?.split();
                let (mut index, index_tree) = self.expr(&indexing.index)?.split();
                // A slice's bounds are not moved, and must come first.
                if let Some(Before { indices, .. }) = before
                    && !is_in_a_slice(&indexing.expr)
                {
                    let name = self.temporary(indexing.index.span());
                    indices.extend(quote!(let #name = #index;));
                    index = name.into_token_stream();
                }
                self.cells += 1;
                let span = indexing.bracket_token.span.join();
                let (name, line, support) = (array_name(&indexing.expr), line(span), support(span));
                let mut cell = quote_spanned!(span=> #support::Scratch::new());
                if let Some(Before {
                    cells: Some(cells), ..
                }) = before
                {
                    let name = self.temporary(span);
                    cell = name.to_token_stream();
                    cells.push(name);
                }
                let native = quote_spanned! {span=>
                    #base[#support::At::new(#index, #name, #whole, &mut #cell)]
                };
                let tree = quote! {
                    Expr::Index { base: &#base_tree, index: &#index_tree, name: #name, line: #line }
                };
                Ok(Code { native, tree })
            }
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => {
                let (star, Code { native, tree }) =
                    (unary.op, self.place_with(&unary.expr, before, of_base)?);
                let native = quote_spanned!(star.span()=> (#star #native));
                Ok(Code::new(native, quote!(Expr::Deref(&#tree))))
            }
            Expr::Path(path) => Ok(self.path(path)),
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

        let (mut value, value_tree) = self.value(right)?.split();
        if matches!(bare(&assign.left), Expr::Path(path) if self.variables(path).any(|it| it.is_in_a_closure))
        {
            let support = support(span);
            value = quote_spanned!(span=> #support::after_a_closure(#value));
        }
        let (indices, place) = self.target_place(&assign.left, true)?;
        let (place, place_tree) = place.split();
        let (name, line) = (self.temporary(right.span()), line(span));
        Ok(Code {
            native: quote_spanned!(span=> { let #name = #value; #indices #place = #name; }),
            tree: quote!(Expr::Assign { place: &#place_tree, value: &#value_tree, line: #line }),
        })
    }
}
