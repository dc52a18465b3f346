//! `#[derive(Element)]` on an enum with fields. `lower/src/enums.rs` says what its scalars are.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{DataEnum, DeriveInput, Ident, Meta, Token, Type, Variant};

use crate::names::is_primitive;
use crate::signature::member_name;
use crate::{refuse, support};

/// The integer in its `repr`. With one, the discriminant comes first in memory.
pub fn tag(input: &DeriveInput) -> Option<Ident> {
    let reprs = input
        .attrs
        .iter()
        .filter(|attribute| attribute.path().is_ident("repr"));
    let hints = reprs.filter_map(|repr| {
        repr.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)
            .ok()
    });
    hints.flatten().find_map(|hint| {
        hint.path()
            .get_ident()
            .filter(|name| is_primitive(name))
            .cloned()
    })
}

/// A variant with a name for each field, which is both a pattern and an expression.
fn with_names(variant: &Variant) -> (TokenStream, Vec<Ident>) {
    let names: Vec<_> = (0..variant.fields.len())
        .map(|index| format_ident!("__field{index}"))
        .collect();
    let (name, members) = (&variant.ident, variant.fields.members());
    (quote!(Self::#name { #(#members: #names),* }), names)
}

/// The bodies of `Value`'s methods, and a check of the discriminants.
pub fn methods(
    input: &DeriveInput,
    data: &DataEnum,
) -> syn::Result<([TokenStream; 5], TokenStream)> {
    let (support, tag) = (support(Span::call_site()), tag(input));
    let (mut described, mut written, mut read, mut made) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let (mut discriminants, mut first, mut after) = (Vec::new(), quote!(0), 0i128);
    for (position, variant) in (0u64..).zip(&data.variants) {
        let types: Vec<_> = variant.fields.iter().map(|field| &field.ty).collect();
        if let Some(ty) = types.iter().find(|ty| matches!(ty, Type::Reference(_))) {
            return refuse(ty, "an `Element` holds no references");
        }
        if let Some((_, value)) = &variant.discriminant {
            (first, after) = (quote!(({ let value: #tag = #value; value }) as i128), 0);
        }
        let discriminant = quote!(#first + #after);
        after += 1;

        let ((whole, names), name) = (with_names(variant), variant.ident.unraw().to_string());
        let zeros = quote!(let (#(#names,)*): (#(#types,)*) = (#(#support::zero::<#types>(),)*););
        let fields =
            variant
                .fields
                .members()
                .zip(&names)
                .zip(&types)
                .map(|((member, name), ty)| {
                    let (member, support) = (member_name(&member), crate::support(ty.span()));
                    quote_spanned!(ty.span()=> #support::variants::field(#member, &__whole, #name))
                });
        described.push(quote!({
            #zeros
            let __whole = #whole;
            let #whole = &__whole else { #support::never() };
            #support::variants::variant(#name, #discriminant, ::std::vec![#(#fields),*])
        }));
        written.push(quote!({
            let (#(#names,)*) = match self { #whole => (#(#names,)*), _ => { #zeros (#(#names,)*) } };
            #(#support::Value::write(#names, out);)*
        }));
        let value = format_ident!("__variant{position}");
        read.push(quote!(let #value = { #(let #names = #support::Value::read(words);)* #whole };));
        made.push((position, variant.ident.to_token_stream(), value));
        discriminants.push(discriminant);
    }
    let positions = made
        .iter()
        .map(|(position, name, _)| quote!(Self::#name { .. } => #position));
    let chosen = made
        .iter()
        .skip(1)
        .map(|(position, _, value)| quote!(#position => #value));
    let tag = match tag {
        Some(tag) => quote!(::core::option::Option::Some(::core::mem::size_of::<#tag>())),
        None => quote!(::core::option::Option::None),
    };
    let methods = [
        quote!(#support::variants::describe::<Self>(#tag, ::std::vec![#(#described),*])),
        quote!(out(match self { #(#positions),* }); #(#written)*),
        quote! {
            let __position = #support::variants::position(words);
            #(#read)*
            match __position { #(#chosen,)* _ => __variant0 }
        },
        // No other item writes it.
        quote!(*from),
        quote!(*to = self),
    ];
    let (span, here) = (input.ident.span(), crate::support(input.ident.span()));
    let check = quote_spanned!(span=> #here::variants::check(&[#(#discriminants),*]));
    Ok((methods, quote!(#[allow(clippy::all)] const _: () = #check;)))
}
