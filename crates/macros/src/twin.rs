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

/// The type of a twin's describer. It captures the function's type and const parameters and `outer`;
/// or with no `outer`, everything.
///
/// Callers keep a describer's type in a slot, so what it captures stays borrowed to the end of the
/// caller. That must not be the lifetime of a `&mut` argument.
fn describer(signature: &Signature, outer: Option<&[TokenStream]>) -> TokenStream {
    let (support, own) = (
        support(Span::call_site()),
        generic_names(&signature.generics),
    );
    let captures = outer.map(|outer| quote!(+ use<#(#outer,)* #(#own,)*>));
    quote!(impl #support::Describe #captures)
}

/// The signature of a twin.
pub fn head(signature: &Signature, name: &Ident, describer: &TokenStream) -> TokenStream {
    let value = value_type(signature);
    let (generics, inputs) = (&signature.generics, &signature.inputs);
    let bounds = &generics.where_clause;
    let first = match waits(signature) {
        true => quote!(impl ::core::future::Future<Output = #value>),
        false => value,
    };
    quote!(fn #name #generics(#inputs) -> (#first, #describer) #bounds)
}

/// The twin of a function. `outer` is the generic parameters of its `impl` or trait.
pub fn twin(
    visibility: &Visibility,
    signature: &Signature,
    block: Option<&Block>,
    name: &Ident,
    outer: Option<&[TokenStream]>,
) -> TokenStream {
    let Some(block) = block else {
        let head = head(signature, name, &describer(signature, outer));
        return quote!(#head;);
    };
    let is_free = !name.to_string().starts_with("device_");
    let is_generic = !generic_names(&signature.generics).is_empty()
        || outer.is_some_and(|outer| !outer.is_empty());
    let body = body::translate(signature, block, is_free, is_generic);
    with_body(visibility, signature, name, outer, &body)
}

/// The same, for a body that has been translated.
pub fn with_body(
    visibility: &Visibility,
    signature: &Signature,
    name: &Ident,
    outer: Option<&[TokenStream]>,
    body: &TokenStream,
) -> TokenStream {
    let head = head(signature, name, &describer(signature, outer));
    // Without `always`, the CPU's loop over items is not vectorised and is tens of times slower.
    quote!(#[inline(always)] #visibility #head { #body })
}

/// The twin of a derived built-in.
pub fn derived(signature: &Signature, block: Option<&Block>, outer: &[TokenStream]) -> TokenStream {
    let head = head(
        signature,
        &method_name(&signature.ident),
        &describer(signature, Some(outer)),
    );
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
            unused_mut,
            non_shorthand_field_patterns, refining_impl_trait,
            clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction
        )]
    }
}

/// The signature for a function that only passes its arguments on, and those arguments.
pub fn passing_on(signature: &Signature) -> (Signature, Vec<TokenStream>) {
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
    (plain, arguments)
}

/// The user's own signature, with a body that calls `twin`.
pub fn forwarder(signature: &Signature, block: &Block, twin: &TokenStream) -> TokenStream {
    // A twin cannot be `const`.
    if signature.constness.is_some() {
        return quote!(#signature #block);
    }
    let (plain, arguments) = passing_on(signature);
    if waits(signature) {
        return quote!(#plain {
            let _ = (#(#arguments,)*);
            ::core::unreachable!("only a kernel has a `GroupItem`")
        });
    }
    let generics = generic_names(&signature.generics);
    // `bounds.rs` adds a bound that implies the user's own.
    quote!(#plain {
        #![allow(clippy::implied_bounds_in_impls)]
        #twin::<#(#generics),*>(#(#arguments),*).0
    })
}
