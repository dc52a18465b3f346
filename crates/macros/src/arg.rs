//! `#[derive(Arg)]`.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Data, DeriveInput, GenericParam};

use crate::element::forbid_deref;
use crate::passing::{Borrow, Passing};
use crate::signature::{add_bound, member_name};
use crate::{refuse, support};

pub fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    let name = &input.ident;
    let Data::Struct(data) = &input.data else {
        return refuse(
            name,
            "only a struct can be an `Arg`; for an enum, derive `Element`",
        );
    };
    let support = support(Span::call_site());
    let members: Vec<_> = data.fields.members().collect();
    let fields: Vec<_> = data
        .fields
        .iter()
        .map(|field| Passing::of(&field.ty))
        .collect();

    let mut generics = input.generics.clone();
    if generics.type_params().next().is_some() {
        for Passing { borrow, target } in &fields {
            let bound = match borrow {
                Borrow::Mutable => quote!(Writable),
                _ => quote!(Arg),
            };
            add_bound(&mut generics, quote!(#target: #support::#bound));
        }
    }
    let mut owned = generics.clone();
    for param in owned.type_params_mut() {
        param.bounds.push(syn::parse_quote!('static));
    }
    // A struct that owns an array cannot be passed by value: it would be gone before the launch.
    for Passing { target, .. } in fields.iter().filter(|field| field.borrow == Borrow::None) {
        add_bound(&mut owned, quote!(for<'any> #target: #support::ByValue));
    }
    let lent = input.generics.params.iter().map(|param| match param {
        GenericParam::Lifetime(_) => quote!('lent),
        GenericParam::Type(param) => param.ident.to_token_stream(),
        GenericParam::Const(param) => param.ident.to_token_stream(),
    });
    let (owned, _, owned_bounds) = owned.split_for_impl();
    let (generics, arguments, bounds) = generics.split_for_impl();

    let labels = members.iter().map(member_name);
    let args: Vec<_> = fields.iter().map(Passing::as_arg).collect();
    let held = fields.iter().map(Passing::held);
    let params = fields.iter().map(|field| field.describe(&quote!(writable)));
    let targets = (fields.iter().zip(&members)).map(|(field, name)| field.lend(quote!(self.#name)));
    let built = fields.iter().enumerate().map(|(index, field)| {
        let index = syn::Index::from(index);
        let held = quote!(&raw mut (*held).#index);
        field.build(&quote!(raw.#index), &held, &quote!(context))
    });
    let marker = quote!(::core::marker::PhantomData<fn() -> #name #arguments>);
    let no_deref = forbid_deref(input);
    let no_drop = {
        let (generics, _, bounds) = input.generics.split_for_impl();
        let support = crate::support(name.span());
        quote_spanned!(name.span()=> impl #generics #support::AnArgCannotImplementDrop for #name #arguments #bounds {})
    };
    let (vis, lints) = (&input.vis, crate::twin::allowed_lints());
    Ok(quote! {
        #lints
        #[allow(unused_variables, unused_unsafe, private_bounds, missing_debug_implementations)]
        const _: () = {
            // Named types keep the private types of fields out of the trait's interface.
            #[doc(hidden)]
            #vis struct __Raw #generics(#(#args::Raw,)* #marker) #bounds;
            #[doc(hidden)]
            #vis struct __Held #generics(#(#held,)* #marker) #bounds;

            impl #generics ::core::marker::Copy for __Raw #arguments #bounds {}
            impl #generics ::core::clone::Clone for __Raw #arguments #bounds {
                fn clone(&self) -> Self { *self }
            }

            unsafe impl #generics #support::Collect for #name #arguments #bounds {
                #[inline]
                unsafe fn collect(&self, arguments: &mut #support::Arguments) {
                    unsafe { #(#support::Collect::collect(#targets, arguments);)* }
                }
            }

            unsafe impl #generics #support::Arg for #name #arguments #bounds {
                type Host = Self;
                type Raw = __Raw #arguments;
                type Held = __Held #arguments;

                fn param(writable: bool) -> #support::Param {
                    #support::Param::Bundle(::std::vec![#((#labels, #params)),*])
                }
                #[inline(always)]
                fn raw(reader: &mut #support::Reader<'_>) -> Self::Raw {
                    __Raw(#(#args::raw(reader),)* ::core::marker::PhantomData)
                }
                #[inline(always)]
                unsafe fn build(raw: Self::Raw, held: *mut Self::Held, context: #support::Context) -> Self {
                    unsafe { Self { #(#members: #built),* } }
                }
            }

            impl #generics #support::Writable for #name #arguments #bounds {}
            impl #generics #support::Bundle for #name #arguments #bounds {}

            unsafe impl #owned #support::ByValue for #name #arguments #owned_bounds {
                type Lent<'lent> = #name<#(#lent),*>;
            }

            #no_deref
            #no_drop
        };
    })
}
