//! Makes a function's twin, and the plain function that forwards to it.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, FnArg, GenericArgument, Generics, Ident, Signature, Visibility};

use crate::signature::{generic_names, method_name, param_name, value_type, waits};
use crate::{body, support};

/// Names the lifetimes inside types, such as the `'_` of `Csr<'_>`, and lists them.
pub struct InnerLifetimes<'a> {
    /// Where new names are declared.
    generics: &'a mut Generics,
    pub found: Vec<TokenStream>,
}

impl<'a> InnerLifetimes<'a> {
    pub fn new(generics: &'a mut Generics) -> Self {
        let found = Vec::new();
        Self { generics, found }
    }
}

impl VisitMut for InnerLifetimes<'_> {
    fn visit_generic_argument_mut(&mut self, argument: &mut GenericArgument) {
        let GenericArgument::Lifetime(lifetime) = argument else {
            return visit_mut::visit_generic_argument_mut(self, argument);
        };
        if lifetime.ident == "_" {
            lifetime.ident = format_ident!("inner{}", self.generics.params.len());
            self.generics.params.insert(0, syn::parse_quote!(#lifetime));
        }
        let is_seen = |seen: &TokenStream| seen.to_string() == lifetime.to_string();
        if lifetime.ident != "static" && !self.found.iter().any(is_seen) {
            self.found.push(lifetime.to_token_stream());
        }
    }
}

/// The signature of a twin. Its describer captures the function's type and const parameters and
/// `outer`; or with no `outer`, everything.
///
/// Callers keep a describer's type in a slot, so what it captures stays borrowed to the end of the
/// caller. That must not be the lifetime of a `&mut` argument.
fn head(signature: &Signature, name: &Ident, outer: Option<&[TokenStream]>) -> TokenStream {
    let (support, value) = (support(Span::call_site()), value_type(signature));
    let (generics, inputs) = (&signature.generics, &signature.inputs);
    let (own, bounds) = (generic_names(generics), &generics.where_clause);
    let first = match waits(signature) {
        true => quote!(impl ::core::future::Future<Output = #value>),
        false => value,
    };
    let captures = outer.map(|outer| quote!(+ use<#(#outer,)* #(#own,)*>));
    quote!(fn #name #generics(#inputs) -> (#first, impl #support::Describe #captures) #bounds)
}

/// The twin of a function. `outer` is the generic parameters of its `impl` or trait.
pub fn twin(
    visibility: &Visibility,
    signature: &Signature,
    block: Option<&Block>,
    name: &Ident,
    outer: Option<&[TokenStream]>,
) -> TokenStream {
    let head = head(signature, name, outer);
    let Some(block) = block else {
        return quote!(#head;);
    };
    let is_free = *name != method_name(&signature.ident);
    let is_generic = !generic_names(&signature.generics).is_empty()
        || outer.is_some_and(|outer| !outer.is_empty());
    let body = body::translate(signature, block, is_free, is_generic);
    // Without `always`, the CPU's loop over items is not vectorised and is tens of times slower.
    quote!(#[inline(always)] #visibility #head { #body })
}

/// The twin of a derived built-in.
pub fn derived(signature: &Signature, block: Option<&Block>) -> TokenStream {
    let head = head(signature, &method_name(&signature.ident), None);
    let Some(block) = block else {
        return quote!(#head;);
    };
    let body = body::translate(signature, block, false, true);
    let (support, lints) = (support(Span::call_site()), allowed_lints());
    quote!(#[inline(always)] #[track_caller] #lints #head { #support::derived({ #body }) })
}

/// The lints that rewritten code trips, since it carries the spans of the user's tokens.
pub fn allowed_lints() -> TokenStream {
    quote! {
        #[allow(
            unused_braces, unused_parens, unused_labels, unused_qualifications, unreachable_code,
            non_shorthand_field_patterns, refining_impl_trait,
            clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction
        )]
    }
}

/// The user's own signature, with a body that calls `twin`.
pub fn forwarder(signature: &Signature, block: &Block, twin: &TokenStream) -> TokenStream {
    // A twin cannot be `const`.
    if signature.constness.is_some() {
        return quote!(#signature #block);
    }
    let mut plain = signature.clone();
    let mut arguments = Vec::new();
    for (index, input) in plain.inputs.iter_mut().enumerate() {
        arguments.push(match input {
            FnArg::Receiver(receiver) => {
                receiver.mutability = None;
                receiver.self_token.to_token_stream()
            }
            FnArg::Typed(param) => {
                let name = param_name(&param.pat, index);
                *param.pat = syn::parse_quote_spanned!(param.pat.span()=> #name);
                name.to_token_stream()
            }
        });
    }
    if waits(signature) {
        return quote!(#plain {
            let _ = (#(#arguments,)*);
            ::core::unreachable!("only a kernel has a `GroupItem`")
        });
    }
    let generics = generic_names(&signature.generics);
    quote!(#plain { #twin::<#(#generics),*>(#(#arguments),*).0 })
}
