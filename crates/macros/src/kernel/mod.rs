//! `#[kernel]`: the function that the host calls, which collects its arguments into a launch.

mod closures;
mod fit;
mod nested;
mod parse;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Ident, ItemFn, Type};

use crate::check::check;
use crate::closure_params::{callee_arguments, takes_closures};
use crate::names::is_primitive;
use crate::passing::{Borrow, Passing};
use crate::signature::{self, add_bound, last_segment};
use crate::{device, support, twin};
use parse::{Kernel, Options};

pub fn expand(options: TokenStream, function: ItemFn) -> syn::Result<TokenStream> {
    let (attrs, vis, block, mut signature) =
        (function.attrs, function.vis, function.block, function.sig);
    check(&signature)?;
    let bodies = match takes_closures(&signature) {
        true => closures::take_from_the_host(&mut signature)?,
        false => Vec::new(),
    };
    let kernel = Kernel::parse(signature, Options::parse(options)?)?;
    let support = support(Span::call_site());
    let (signature, rank) = (&kernel.signature, &kernel.rank);

    let twin = kernel.twin(&block);
    let (inherited, lints) = (device::inherited(&attrs), twin::allowed_lints());
    let (define, options, run) = (kernel.define(), kernel.options(), kernel.run(&block));

    let name = &signature.ident;
    let mut generics = signature.generics.clone();
    generics.params.insert(0, syn::parse_quote!('launch));
    let passed: Vec<_> = kernel
        .params
        .iter()
        .filter(|param| param.tuned.is_none())
        .collect();
    for param in &passed {
        let ty = signature::bare(&param.ty);
        if kernel.is_generic(ty) {
            add_bound(&mut generics, quote!(#ty: 'launch));
        }
    }
    for (body, _) in &bodies {
        add_bound(&mut generics, quote!(#body: 'launch));
    }
    let (turbofish, bounds) = (kernel.turbofish(), &generics.where_clause);
    let names: Vec<_> = passed.iter().map(|param| &param.name).collect();
    let types: Vec<_> = passed
        .iter()
        .map(|param| kernel.host_type(&param.ty))
        .collect();
    let targets = (passed.iter()).map(|p| Passing::of(&p.ty).lend(p.name.to_token_stream()));
    let same_types = passed.iter().filter_map(|param| {
        let passing = Passing::of(&param.ty);
        let target = passing.target;
        if passing.borrow == Borrow::None && is_spelled_as_number(target) {
            return Some(quote_spanned! {target.span()=>
                ::wavelaunch::__private::rename_your_own_number_type::<#target>();
            });
        }
        let (host, fitted) = (spelled_array(&passing)?, param.fitted(target));
        Some(quote_spanned! {target.span()=>
            ::wavelaunch::__private::rename_your_own_array_type::<#fitted, #host>();
        })
    });
    let fits = passed.iter().zip(&types).filter_map(|(param, ty)| {
        let (check, name) = (param.fit.as_ref()?.check(&param.ty), &param.name);
        let ty = param.fitted(&syn::parse_quote!(#ty));
        Some(quote!(#check let #name: #ty = #name;))
    });
    let launch = Ident::new("launch", Span::mixed_site());
    let (result, wrapped) = match &kernel.value {
        Some(ty) => (
            quote!(::wavelaunch::Values<'launch, #ty, #rank>),
            quote_spanned!(ty.span()=> #support::values::<#ty, #rank>(#launch)),
        ),
        None => (
            quote!(::wavelaunch::Launch<'launch, #rank>),
            quote!(#launch),
        ),
    };
    let mut function = quote! {
        fn #name #generics(#(#names: #types),*) -> #result #bounds {
            #inherited #twin
            #lints #define
            #lints #options
            #lints #run
            #(#fits)*
            #(#same_types)*

            // The arguments are collected in the order that the definition lists them, and their
            // types keep every array borrowed for `'launch`.
            unsafe {
                #[allow(unused_mut)]
                let mut #launch = #support::launch(__wavelaunch_define #turbofish);
                #(#support::Collect::collect(#targets, #support::arguments(&mut #launch));)*
                #wrapped
            }
        }
    };
    if !bodies.is_empty() {
        let head = syn::parse2(quote!(fn #name #generics(#(#names: #types),*) -> #result #bounds))?;
        function = closures::with_unnamed_bodies(head, &bodies, &function);
    }
    Ok(quote! {
        #(#attrs)*
        #[allow(clippy::too_many_arguments, clippy::multiple_bound_locations)]
        #[allow(clippy::undocumented_unsafe_blocks)]
        #vis #function
    })
}

/// What the host passes for a borrowed type that is spelled `Array`, in a form that reads well and
/// lets rustc infer the element's type.
fn spelled_array(passing: &Passing<'_>) -> Option<TokenStream> {
    let segment = last_segment(passing.target)?;
    let arguments = &segment.arguments;
    (segment.ident == "Array" && passing.borrow != Borrow::None)
        .then(|| quote!(::wavelaunch::ArrayRef #arguments))
}

fn is_spelled_as_number(ty: &Type) -> bool {
    last_segment(ty).is_some_and(|segment| is_primitive(&segment.ident))
}

impl Kernel {
    /// The type that callers pass, which borrows for as long as the launch lives.
    fn host_type(&self, ty: &Type) -> TokenStream {
        let passing = Passing::of(ty);
        let (target, support) = (passing.target, support(passing.target.span()));
        let host = spelled_array(&passing).unwrap_or_else(|| match passing.borrow {
            _ if is_spelled_as_number(target) || self.is_generic(target) => {
                target.to_token_stream()
            }
            Borrow::None if let Some(arguments) = callee_arguments(target) => {
                quote!(#support::DeviceFn #arguments)
            }
            Borrow::None => {
                quote_spanned!(target.span()=> <#target as #support::ByValue>::Lent<'launch>)
            }
            _ => {
                let arg = passing.as_arg();
                quote!(#arg::Host)
            }
        });
        match passing.borrow {
            Borrow::None => host,
            Borrow::Shared => quote!(&'launch #host),
            Borrow::Mutable => quote!(&'launch mut #host),
        }
    }
}
