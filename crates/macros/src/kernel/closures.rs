//! A kernel's `impl Fn` parameters, which take a `device_fn!`.
//!
//! `f: impl Fn(A) -> R` becomes `f: Callee<(A,), R, Body>`, an ordinary argument that holds what the
//! closure captured. `Body` is a new generic parameter, which has the closure's code.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{FnArg, GenericParam, Ident, ReturnType, Signature, Type, WherePredicate, parse_quote};

use crate::closure_params::{closure_generics, is_closure, is_named, remove_closures, with_names};
use crate::signature::{bare, generic_names};
use crate::twin::passing_on;
use crate::{refuse, support};

/// Rewrites the signature. Gives each new generic parameter, with its bound.
pub fn take_from_the_host(signature: &mut Signature) -> syn::Result<Vec<(Ident, TokenStream)>> {
    *signature = with_names(signature);
    let (support, generics) = (support(Span::call_site()), signature.generics.clone());
    let (closures, mut bodies) = (closure_generics(&generics), Vec::new());
    remove_closures(&mut signature.generics);
    for input in &mut signature.inputs {
        let FnArg::Typed(param) = input else { continue };
        if !is_closure(&param.ty, &generics) {
            continue;
        }
        let Some((_, Type::FnPtr(call))) =
            closures.iter().find(|(name, _)| is_named(&param.ty, name))
        else {
            return refuse(
                &param.pat,
                "a kernel takes a closure by value, as an `impl Fn`, and no iterator",
            );
        };
        let inputs: Vec<_> = call.inputs.iter().map(|input| &input.ty).collect();
        if let Some(ty) = inputs
            .iter()
            .find(|ty| matches!(bare(ty), Type::Reference(_)))
        {
            return refuse(
                ty,
                "a closure from the host takes plain values; remove the `&`",
            );
        }
        let output = match &call.output {
            ReturnType::Default => quote!(()),
            ReturnType::Type(_, ty) => quote!(#ty),
        };
        let (body, types) = (
            format_ident!("__Body{}", bodies.len()),
            quote!((#(#inputs,)*), #output),
        );
        *param.ty = parse_quote!(#support::Callee<#types, #body>);
        let bound = quote!(#support::Body<#types>);
        signature.generics.params.push(parse_quote!(#body: #bound));
        bodies.push((body, bound));
    }
    Ok(bodies)
}

/// Wraps `function`, whose signature is `head`, in one that has an `impl Body` for each of `bodies`.
/// Callers can then name the kernel's own generics alone.
pub fn with_unnamed_bodies(
    head: Signature,
    bodies: &[(Ident, TokenStream)],
    function: &TokenStream,
) -> TokenStream {
    struct Unname<'a>(&'a [(Ident, TokenStream)]);

    impl VisitMut for Unname<'_> {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            match self.0.iter().find(|(body, _)| is_named(ty, body)) {
                Some((_, bound)) => *ty = parse_quote!(impl #bound + 'launch),
                None => visit_mut::visit_type_mut(self, ty),
            }
        }
    }

    let (mut outer, arguments) = passing_on(&head);
    let is_body = |name: &Ident| bodies.iter().any(|(body, _)| body == name);
    let params = std::mem::take(&mut outer.generics.params).into_iter();
    outer.generics.params = params
        .filter(|param| !matches!(param, GenericParam::Type(param) if is_body(&param.ident)))
        .collect();
    let clause = outer.generics.make_where_clause();
    let is_of_body = |predicate: &WherePredicate| matches!(predicate, WherePredicate::Type(bound) if bodies.iter().any(|(body, _)| is_named(&bound.bounded_ty, body)));
    clause.predicates = std::mem::take(&mut clause.predicates)
        .into_iter()
        .filter(|one| !is_of_body(one))
        .collect();
    outer
        .inputs
        .iter_mut()
        .for_each(|input| Unname(bodies).visit_fn_arg_mut(input));
    let (name, given, inferred) = (
        &head.ident,
        generic_names(&outer.generics),
        bodies.iter().map(|_| quote!(_)),
    );
    quote!(#outer { #function #name::<#(#given,)* #(#inferred),*>(#(#arguments),*) })
}
