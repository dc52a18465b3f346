//! Patterns.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Expr, Lit, Pat, PatIdent, PatType, RangeLimits, Type};

use super::call::is_capitalised;
use super::expr::number_text;
use super::scope::Holds;
use super::{Code, Translator, optional, unzip};
use crate::element::member_name;
use crate::names::is_primitive;
use crate::signature::last_segment;
use crate::{refuse, support};

/// Whether a lone name is a constant or a variant rather than a new variable.
fn is_constant(name: &PatIdent, refutable: bool) -> bool {
    refutable && is_capitalised(&name.ident) && name.mutability.is_none() && name.subpat.is_none()
}

/// Whether it is `Option::None`, in full.
fn is_options_none(path: &syn::Path) -> bool {
    path.segments
        .last()
        .is_some_and(|last| last.ident == "None")
        && path.segments.iter().any(|part| part.ident == "Option")
}

/// Whether the pattern makes any variable.
pub fn binds(pattern: &Pat, refutable: bool) -> bool {
    struct Finder {
        refutable: bool,
        found: bool,
    }
    impl Visit<'_> for Finder {
        fn visit_pat_ident(&mut self, name: &PatIdent) {
            self.found |= !is_constant(name, self.refutable);
        }
        fn visit_expr(&mut self, _: &Expr) {}
    }
    let mut finder = Finder {
        refutable,
        found: false,
    };
    finder.visit_pat(pattern);
    finder.found
}

/// Rust tries a guard again for each alternative that binds, which the IR does not.
pub fn check_guarded(pattern: &Pat) -> syn::Result<()> {
    struct Finder(syn::Result<()>);
    impl Visit<'_> for Finder {
        fn visit_pat(&mut self, pattern: &Pat) {
            if matches!(pattern, Pat::Or(_)) && binds(pattern, true) {
                self.0 = refuse(
                    pattern,
                    "with a guard, give each of these alternatives its own arm",
                );
            }
            visit::visit_pat(self, pattern);
        }
    }
    let mut finder = Finder(Ok(()));
    finder.visit_pat(pattern);
    finder.0
}

impl Translator<'_> {
    /// The tree of a parameter's pattern.
    pub(super) fn param(&mut self, param: &PatType) -> syn::Result<TokenStream> {
        let is_reference = matches!(crate::signature::bare(&param.ty), Type::Reference(_));
        if is_reference && !matches!(*param.pat, Pat::Ident(_) | Pat::Wild(_)) {
            return refuse(
                &param.pat,
                "give this reference a plain name, and take it apart with `let .. = *name`",
            );
        }
        let first = self.bindings.len();
        let tree = self.pattern(&param.pat, false)?.tree;
        // Any other name could be an alias of a reference.
        let is_value = last_segment(&param.ty).is_some_and(|last| {
            is_primitive(&last.ident)
                || last.ident == "Item"
                || self.generics.contains(&&last.ident)
        });
        let holds = match crate::signature::bare(&param.ty) {
            Type::Reference(reference) if reference.mutability.is_none() => Holds::SharedReference,
            _ if is_value => Holds::FixedValue,
            _ => Holds::Anything,
        };
        for binding in &mut self.bindings[first..] {
            binding.holds = binding.holds.either(holds);
        }
        Ok(tree)
    }

    pub(super) fn pattern(&mut self, pattern: &Pat, refutable: bool) -> syn::Result<Code> {
        let start = self.visible.len();
        self.subpattern(pattern, refutable, start)
    }

    fn subpatterns<'p>(
        &mut self,
        patterns: impl IntoIterator<Item = &'p Pat>,
        refutable: bool,
        start: usize,
    ) -> syn::Result<(Vec<TokenStream>, Vec<TokenStream>)> {
        let parts = patterns
            .into_iter()
            .map(|pattern| self.subpattern(pattern, refutable, start));
        parts.collect::<syn::Result<_>>().map(unzip)
    }

    /// `start` is where the whole pattern's bindings begin among the visible ones.
    fn subpattern(&mut self, pattern: &Pat, refutable: bool, start: usize) -> syn::Result<Code> {
        let span = pattern.span();
        let unchanged = |tree| Ok(Code::new(pattern.to_token_stream(), tree));
        let sequence = |trees: Vec<TokenStream>| quote!(Pattern::Sequence(&[#(#trees),*]));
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
            Pat::Path(path) if is_options_none(&path.path) => unchanged(quote!(Pattern::None)),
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
                let (native, trees) = self.subpatterns(&choices.cases, refutable, start)?;
                self.alternatives -= 1;
                Ok(Code {
                    native: quote_spanned!(span=> (#(#native)|*)),
                    tree: quote!(Pattern::Or(&[#(#trees),*])),
                })
            }
            Pat::Tuple(tuple) => {
                let (native, trees) = self.subpatterns(&tuple.elems, refutable, start)?;
                Ok(Code::new(
                    quote_spanned!(span=> (#(#native,)*)),
                    sequence(trees),
                ))
            }
            Pat::Slice(slice) => {
                let (native, trees) = self.subpatterns(&slice.elems, refutable, start)?;
                Ok(Code::new(
                    quote_spanned!(span=> [#(#native),*]),
                    sequence(trees),
                ))
            }
            Pat::TupleStruct(tuple) => {
                let (native, trees) = self.subpatterns(&tuple.elems, refutable, start)?;
                let path = &tuple.path;
                let tree = match (path.segments.last(), &trees[..]) {
                    (Some(last), [inner]) if last.ident == "Some" => quote!(Pattern::Some(&#inner)),
                    _ => sequence(trees),
                };
                Ok(Code::new(quote_spanned!(span=> #path(#(#native),*)), tree))
            }
            Pat::Struct(record) => {
                let fields = record.fields.iter();
                let (native, trees) =
                    self.subpatterns(fields.map(|field| &*field.pat), refutable, start)?;
                let members: Vec<_> = record.fields.iter().map(|field| &field.member).collect();
                let names = members.iter().map(|member| member_name(member));
                let (path, rest) = (&record.path, &record.rest);
                Ok(Code {
                    native: quote_spanned!(span=> #path { #(#members: #native,)* #rest }),
                    tree: quote!(Pattern::Fields(&[#((#names, #trees)),*])),
                })
            }
            Pat::Reference(_) => refuse(
                pattern,
                "a kernel has no `&` patterns; put `*` on the value instead",
            ),
            _ => refuse(pattern, "a kernel cannot use this kind of pattern"),
        }
    }

    fn binding(&mut self, binding: &PatIdent, refutable: bool, start: usize) -> syn::Result<Code> {
        if let Some(keyword) = binding.by_ref {
            return refuse(
                keyword,
                "a kernel's variables hold values, not references; remove `ref`",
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
