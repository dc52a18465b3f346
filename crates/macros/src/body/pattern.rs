//! Patterns.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Expr, Lit, Pat, PatIdent, PatType, RangeLimits, Type};

use super::borrow::Borrows;
use super::call::is_capitalised;
use super::expr::number_text;
use super::scope::Holds;
use super::{Code, Translator, each, optional};
use crate::closure_params::{callee_arguments, is_closure};
use crate::names::is_primitive;
use crate::signature::member_name;
use crate::signature::{ends_with, generic_names, last_segment};
use crate::{refuse, support};

/// Whether a lone name is a constant or a variant rather than a new variable.
fn is_constant(name: &PatIdent, refutable: bool) -> bool {
    refutable && is_capitalised(&name.ident) && name.mutability.is_none() && name.subpat.is_none()
}

/// Whether it is `Option::None`, in full.
fn is_options_none(path: &syn::Path) -> bool {
    ends_with(path, "None") && path.segments.iter().any(|part| part.ident == "Option")
}

/// The last part of `pattern`, or the whole of it, that is `wanted`.
fn find(pattern: &Pat, wanted: impl Fn(&Pat) -> bool) -> Option<&Pat> {
    struct Finder<'a, F>(F, Option<&'a Pat>);
    impl<'a, F: Fn(&Pat) -> bool> Visit<'a> for Finder<'a, F> {
        fn visit_pat(&mut self, pattern: &'a Pat) {
            self.1 = Some(pattern).filter(|part| self.0(part)).or(self.1);
            visit::visit_pat(self, pattern);
        }
        fn visit_expr(&mut self, _: &Expr) {}
    }
    let mut finder = Finder(wanted, None);
    finder.visit_pat(pattern);
    finder.1
}

fn has_reference(ty: &Type) -> bool {
    struct Finder(bool);
    impl Visit<'_> for Finder {
        fn visit_type_reference(&mut self, _: &syn::TypeReference) {
            self.0 = true;
        }
    }
    let mut finder = Finder(false);
    finder.visit_type(ty);
    finder.0
}

/// Whether the pattern makes any variable.
fn binds(pattern: &Pat, refutable: bool) -> bool {
    let is_new = |part: &Pat| matches!(part, Pat::Ident(name) if !is_constant(name, refutable));
    find(pattern, is_new).is_some()
}

/// Rust tries a guard again for each alternative that binds, which the IR does not.
pub fn check_guarded(pattern: &Pat) -> syn::Result<()> {
    let advice = "with a guard, give each of these alternatives its own arm";
    let is_retried = |part: &Pat| matches!(part, Pat::Or(_)) && binds(part, true);
    find(pattern, is_retried).map_or(Ok(()), |part| refuse(part, advice))
}

impl Translator<'_> {
    /// The tree of a parameter's pattern, which the twin's signature has as it is.
    pub(super) fn param(&mut self, param: &PatType) -> syn::Result<TokenStream> {
        Ok(self.typed_pattern(param)?.tree)
    }

    pub(super) fn typed_pattern(&mut self, param: &PatType) -> syn::Result<Code> {
        let is_number = |ty: &Type| {
            let name = last_segment(ty).map(|last| &last.ident);
            name.is_some_and(|name| {
                is_primitive(name) || generic_names(&self.generics).contains(&name)
            })
        };
        let is_closure =
            is_closure(&param.ty, &self.generics) || callee_arguments(&param.ty).is_some();
        let ty = crate::signature::bare(&param.ty);
        // Any other name could be an alias of a reference.
        let is_value = is_number(ty) || last_segment(ty).is_some_and(|last| last.ident == "Item");
        let holds = match ty {
            Type::Reference(reference) if reference.mutability.is_none() => Holds::SharedReference,
            _ if is_value => Holds::FixedValue,
            _ => Holds::Anything,
        };
        let borrows = match ty {
            Type::Reference(reference) if is_number(&reference.elem) => Borrows::Perhaps,
            Type::ImplTrait(_) | Type::Path(_) if is_closure => Borrows::Perhaps,
            Type::Infer(_) if self.closures > 0 => Borrows::Perhaps,
            _ if has_reference(ty) => Borrows::Parts,
            _ => Borrows::Nothing,
        };
        let first = self.bindings.len();
        let mut code = self.pattern(&param.pat, false, borrows)?;
        // A reference cannot be assigned. If lowering has a copy in its place, that must not be written.
        if let (Type::Reference(_), Pat::Ident(PatIdent { subpat: None, .. })) = (ty, &*param.pat) {
            let id = first as u32;
            code.tree = quote!(Pattern::Bind { id: #id, mutable: false, inner: &Pattern::Any });
        }
        for binding in &mut self.bindings[first..] {
            binding.is_closure = is_closure;
            binding.holds = match (&*param.pat, holds) {
                (Pat::Ident(name), Holds::SharedReference) if name.mutability.is_none() => holds,
                _ => binding.holds.either(holds),
            };
        }
        Ok(code)
    }

    /// `borrows` is what is known of the value that it takes apart.
    pub(super) fn pattern(
        &mut self,
        pattern: &Pat,
        refutable: bool,
        mut borrows: Borrows,
    ) -> syn::Result<Code> {
        let start = self.visible.len();
        let code = self.subpattern(pattern, refutable, start)?;
        if !matches!(pattern, Pat::Ident(_)) {
            borrows = borrows.of_parts();
        }
        for id in &self.visible[start..] {
            let binding = &mut self.bindings[*id];
            binding.borrows = borrows;
            if borrows != Borrows::Nothing {
                binding.holds = Holds::Anything;
            }
        }
        Ok(code)
    }

    /// The pattern of an iterator's item, and the statements that must follow it. An `Array`'s items are
    /// values and a slice's are references, so a `&` in it takes either.
    pub(super) fn item_pattern(
        &mut self,
        pattern: &Pat,
        borrows: Borrows,
    ) -> syn::Result<(Code, TokenStream)> {
        self.copies = Some(TokenStream::new());
        let code = self.pattern(pattern, false, borrows);
        let copies = self.copies.take().unwrap_or_default();
        Ok((code?, copies))
    }

    /// A struct's or variant's pattern. One that cannot fail needs no name, and so has none to change.
    fn with_name(path: &syn::Path, fields: &TokenStream, refutable: bool) -> TokenStream {
        let last = path.segments.last().filter(|_| refutable);
        let name = last
            .map(|last| last.ident.unraw().to_string())
            .unwrap_or_default();
        quote!(Pattern::Named(#name, &#fields))
    }

    /// `start` is where the whole pattern's bindings begin among the visible ones.
    fn subpattern(&mut self, pattern: &Pat, refutable: bool, start: usize) -> syn::Result<Code> {
        let span = pattern.span();
        let unchanged = |tree| Ok(Code::new(pattern.to_token_stream(), tree));
        match pattern {
            Pat::Wild(_) => unchanged(quote!(Pattern::Any)),
            Pat::Rest(_) => unchanged(quote!(Pattern::Rest)),
            Pat::Ident(name) if is_constant(name, refutable) && name.ident == "None" => {
                let (name, support) = (&name.ident, support(span));
                let variant = quote_spanned!(span=> {
                    #[allow(unused_imports)]
                    use #support::enums::{OptionsNone as _, UsersNone as _};
                    #name.named_none()
                });
                let (native, hole) = self.constant(&variant, span);
                self.prelude.push(quote!(let _ = #native;));
                unchanged(quote!(Pattern::NamedNone(#hole)))
            }
            Pat::Ident(name) if !is_constant(name, refutable) => {
                self.binding(name, refutable, start)
            }
            Pat::Path(path) if is_options_none(&path.path) => {
                unchanged(quote!(Pattern::Named("None", &Pattern::Any)))
            }
            Pat::Ident(_) | Pat::Path(_) | Pat::Lit(_) => {
                let bound = self.bound(&syn::parse2(pattern.to_token_stream())?)?;
                unchanged(quote!(Pattern::Equal(#bound)))
            }
            Pat::Range(range) => {
                let mut bound = |end: Option<&Expr>| end.map(|end| self.bound(end)).transpose();
                let first = optional(bound(range.start.as_deref())?);
                let last = optional(bound(range.end.as_deref())?);
                let inclusive = matches!(range.limits, RangeLimits::Closed(_));
                unchanged(
                    quote!(Pattern::Range { start: #first, end: #last, inclusive: #inclusive }),
                )
            }
            Pat::Paren(inner) => {
                let Code { native, tree } = self.subpattern(&inner.pat, refutable, start)?;
                Ok(Code::new(quote_spanned!(span=> (#native)), tree))
            }
            Pat::Or(choices) => {
                self.alternatives += 1;
                // Each may fail, even where the whole cannot.
                let (native, trees) =
                    each(&choices.cases, |part| self.subpattern(part, true, start))?;
                self.alternatives -= 1;
                Ok(Code {
                    native: quote_spanned!(span=> (#(#native)|*)),
                    tree: quote!(Pattern::Or(&[#(#trees),*])),
                })
            }
            Pat::Tuple(syn::PatTuple { elems, .. })
            | Pat::Slice(syn::PatSlice { elems, .. })
            | Pat::TupleStruct(syn::PatTupleStruct { elems, .. }) => {
                let (parts, trees) = each(elems, |part| self.subpattern(part, refutable, start))?;
                let mut tree = quote!(Pattern::Sequence(&[#(#trees),*]));
                let native = match pattern {
                    Pat::TupleStruct(syn::PatTupleStruct { path, .. }) => {
                        tree = Self::with_name(path, &tree, refutable);
                        quote_spanned!(span=> #path(#(#parts),*))
                    }
                    Pat::Slice(_) => quote_spanned!(span=> [#(#parts),*]),
                    _ => quote_spanned!(span=> (#(#parts,)*)),
                };
                Ok(Code { native, tree })
            }
            Pat::Struct(record) => {
                let parts = record.fields.iter().map(|field| &*field.pat);
                let (native, trees) = each(parts, |part| self.subpattern(part, refutable, start))?;
                let members: Vec<_> = record.fields.iter().map(|field| &field.member).collect();
                let names = members.iter().map(|member| member_name(member));
                let (path, rest) = (&record.path, &record.rest);
                Ok(Code {
                    native: quote_spanned!(span=> #path { #(#members: #native,)* #rest }),
                    tree: Self::with_name(
                        path,
                        &quote!(Pattern::Fields(&[#((#names, #trees)),*])),
                        refutable,
                    ),
                })
            }
            Pat::Reference(reference)
                if reference.mutability.is_none()
                    && self.alternatives == 0
                    && let Some(before) = self.copies.as_mut().map(std::mem::take) =>
            {
                let Code { native, tree } = self.subpattern(&reference.pat, refutable, start)?;
                let (name, support, inner) = (self.temporary(span), support(span), &self.copies);
                self.copies = Some(quote_spanned! {span=>
                    #before let #native = { use #support::Referent as _; #name.referent() }; #inner
                });
                Ok(Code::new(quote!(#name), quote!(Pattern::Deref(&#tree))))
            }
            Pat::Reference(reference) => {
                let Code { native, tree } = self.subpattern(&reference.pat, refutable, start)?;
                let (and, keyword) = (reference.and_token, reference.mutability);
                Ok(Code::new(
                    quote_spanned!(span=> #and #keyword (#native)),
                    quote!(Pattern::Deref(&#tree)),
                ))
            }
            _ => refuse(pattern, "a kernel cannot use this kind of pattern"),
        }
    }

    fn binding(&mut self, binding: &PatIdent, refutable: bool, start: usize) -> syn::Result<Code> {
        if let Some(keyword) = binding.by_ref {
            return refuse(
                keyword,
                "a kernel has no `ref`; remove it, and put `&` or `&mut` on the value",
            );
        }
        let (name, keyword, span) = (&binding.ident, binding.mutability, binding.ident.span());
        // The alternatives of `a | b` bind the same variables.
        let earlier = self
            .candidates(name)
            .into_iter()
            .rfind(|id| self.visible[start..].contains(id));
        let id = match earlier {
            Some(id) if self.alternatives > 0 => id as u32,
            _ if keyword.is_some() => self.declare(name, Holds::Value),
            _ => self.declare(name, Holds::FixedValue),
        };
        let (native, inner) = match &binding.subpat {
            Some((_, inner)) if matches!(**inner, Pat::Rest(_)) => {
                return refuse(
                    binding,
                    "a kernel cannot name the rest of an array; index it instead",
                );
            }
            Some((_, inner)) => {
                let Code { native, tree } = self.subpattern(inner, refutable, start)?;
                (quote_spanned!(span=> @ #native), tree)
            }
            // With `@`, rustc refuses a name that is in fact a constant in lower case.
            None if refutable => (quote_spanned!(span=> @ _), quote!(Pattern::Any)),
            None => (quote!(), quote!(Pattern::Any)),
        };
        let mutable = keyword.is_some();
        Ok(Code {
            native: quote!(#keyword #name #native),
            tree: quote!(Pattern::Bind { id: #id, mutable: #mutable, inner: &#inner }),
        })
    }

    fn bound(&mut self, bound: &Expr) -> syn::Result<TokenStream> {
        let text = match super::bare(bound) {
            Expr::Lit(syn::ExprLit {
                lit: Lit::Bool(value),
                ..
            }) => Some(u8::from(value.value).to_string()),
            Expr::Path(path) => {
                let (native, hole) =
                    self.constant(&quote_spanned!(path.span()=> const { #path }), path.span());
                self.prelude.push(quote!(let _ = #native;));
                return Ok(quote!(Bound::Constant(#hole)));
            }
            other => number_text(other),
        };
        match text {
            Some(text) => Ok(quote!(Bound::Number(#text))),
            None => refuse(
                bound,
                "a kernel can match only numbers, `bool`s and constants",
            ),
        }
    }
}
