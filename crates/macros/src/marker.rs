//! The outer twin of a function that takes closures, and its marker. `closure_params.rs` says why.

use std::sync::atomic::{AtomicUsize, Ordering};

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::visit_mut::VisitMut;
use syn::{
    FnArg, GenericParam, Generics, Ident, Signature, Type, Visibility, WherePredicate, parse_quote,
};

use crate::closure_params::{Outside, phantom, remove_closures, with_names};
use crate::signature::{generic_names, value_type};
use crate::support;
use crate::twin::{allowed_lints, head, passing_on};

/// What a function belongs to, as an item outside of that sees it.
pub struct Owner {
    /// Those of the `impl` or trait. A trait's have `__Self` too.
    pub generics: Generics,
    /// What `Self` means.
    pub this: Type,
    /// How a path to one of its functions starts, inside it and outside.
    pub paths: [TokenStream; 2],
    pub is_free: bool,
}

/// The name of the twin that has the body, given the name that callers use.
pub fn inner_name(name: &Ident) -> Ident {
    match name == "device" {
        true => Ident::new("generic", name.span()),
        false => format_ident!("{name}_generic"),
    }
}

/// The twin that callers use, and the items that must stand beside its `impl` or trait.
pub fn outer_twin(
    visibility: &Visibility,
    signature: &Signature,
    name: &Ident,
    owner: &Owner,
) -> (TokenStream, [TokenStream; 2]) {
    static MADE: AtomicUsize = AtomicUsize::new(0);

    let (support, named, inner) = (
        support(Span::call_site()),
        with_names(signature),
        inner_name(name),
    );
    let marker = format_ident!("__Marker{}", MADE.fetch_add(1, Ordering::Relaxed));
    let outside = |lifetime| Outside {
        generics: &named.generics,
        this: &owner.this,
        lifetime,
    };
    let mut generics = marker_generics(&named.generics, &owner.generics);
    outside(parse_quote!('static)).visit_generics_mut(&mut generics);
    let (declared, arguments, bounds) = generics.split_for_impl();
    let outside_type = |ty: TokenStream| {
        let mut ty: Type = parse_quote!(#ty);
        outside(parse_quote!('_)).visit_type_mut(&mut ty);
        ty
    };

    let [inside_path, outside_path] = &owner.paths;
    let (plain, passed) = passing_on(signature);
    let given = generic_names(&signature.generics);
    let inferred = generic_names(&named.generics)
        .into_iter()
        .skip(given.len())
        .map(|_| quote!(_));
    let lifetimes = generics
        .lifetimes()
        .map(|param| param.lifetime.to_token_stream());
    let own = generic_names(&generics)
        .into_iter()
        .map(|name| match name == "__Self" {
            true => quote!(Self),
            false => name.to_token_stream(),
        });
    let head = head(&plain, name, &quote!(#marker<#(#lifetimes,)* #(#own),*>));
    let twin = quote! {
        #[inline(always)] #visibility #head {
            (#inside_path::#inner::<#(#given,)* #(#inferred),*>(#(#passed),*).0, #marker(::core::marker::PhantomData))
        }
    };

    let stand_ins = named
        .generics
        .params
        .iter()
        .filter_map(|param| match param {
            GenericParam::Type(param) => {
                Some(outside_type(param.ident.to_token_stream()).into_token_stream())
            }
            GenericParam::Const(param) => Some(param.ident.to_token_stream()),
            GenericParam::Lifetime(_) => None,
        });
    let unused = signature.inputs.iter().map(|_| quote!(#support::never()));
    let plain = owner.is_free.then(|| {
        let types = named.inputs.iter().filter_map(|input| match input {
            FnArg::Typed(param) => Some(outside_type(param.ty.to_token_stream())),
            FnArg::Receiver(_) => None,
        });
        let (result, mut generics) = (outside_type(value_type(signature)), generics.clone());
        generics
            .params
            .push(parse_quote!(__Plain: ::core::ops::FnOnce(#(#types),*) -> #result));
        let (declared, _, _) = generics.split_for_impl();
        quote!(impl #declared #support::Plain<__Plain> for #marker #arguments #bounds {})
    });
    let (bare, holds, lints) = (
        without_bounds(&generics),
        phantom(&generics),
        allowed_lints(),
    );
    let (bare_declared, _, _) = bare.split_for_impl();
    let definition = quote! {
        #[doc(hidden)] #[allow(missing_debug_implementations, unreachable_pub)]
        pub struct #marker #bare(#holds);
    };
    let impls = quote! {
        #lints
        const _: () = {
            impl #bare_declared ::core::marker::Copy for #marker #arguments {}
            impl #bare_declared ::core::clone::Clone for #marker #arguments {
                fn clone(&self) -> Self { *self }
            }
            #[diagnostic::do_not_recommend]
            impl #declared #support::Describe for #marker #arguments #bounds {
                fn describe() -> #support::Hole {
                    #support::describer_of(|| #outside_path::#inner::<#(#stand_ins),*>(#(#unused),*))
                }
            }
            #plain
        };
    };
    (twin, [definition, impls])
}

/// The owner's generics and the function's, but for its closures and lifetimes.
fn marker_generics(own: &Generics, owner: &Generics) -> Generics {
    let (mut own, mut all) = (own.clone(), owner.clone());
    remove_closures(&mut own);
    all.params.extend(
        own.params
            .into_iter()
            .filter(|param| !matches!(param, GenericParam::Lifetime(_))),
    );
    let predicates = own
        .where_clause
        .into_iter()
        .flat_map(|clause| clause.predicates);
    all.make_where_clause()
        .predicates
        .extend(predicates.filter(|one| matches!(one, WherePredicate::Type(_))));
    all
}

fn without_bounds(generics: &Generics) -> Generics {
    let params = generics.params.iter().map(|param| match param {
        GenericParam::Lifetime(syn::LifetimeParam { lifetime, .. }) => quote!(#lifetime),
        GenericParam::Type(syn::TypeParam { ident, .. }) => quote!(#ident: ?::core::marker::Sized),
        GenericParam::Const(syn::ConstParam { ident, ty, .. }) => quote!(const #ident: #ty),
    });
    parse_quote!(<#(#params),*>)
}
