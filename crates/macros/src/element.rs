//! `#[derive(Element)]`.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DataEnum, DeriveInput, Fields, Generics, Type};

use crate::derives::derives_partial_eq;
use crate::signature::{add_bound, member_name};
use crate::{refuse, support, variants};

/// An `impl` that conflicts with any `Deref` of the type, which a device could not follow.
pub fn forbid_deref(input: &DeriveInput) -> TokenStream {
    let (name, support) = (&input.ident, support(input.ident.span()));
    let (generics, arguments, bounds) = input.generics.split_for_impl();
    quote_spanned! {name.span()=>
        impl #generics #support::KernelsCannotFollowDerefSoRemoveItFromThisType for #name #arguments #bounds {}
    }
}

pub fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    let support = support(Span::call_site());
    let ([describe, write, read, load, store], extra) = match &input.data {
        Data::Struct(data) => (struct_methods(input, &data.fields)?, quote!()),
        Data::Enum(data) if has_fields(data) => variants::methods(input, data)?,
        Data::Enum(data) => enum_methods(input, data),
        Data::Union(data) => return refuse(data.union_token, "a union cannot be an `Element`"),
    };
    let name = &input.ident;
    let mut generics = input.generics.clone();
    for param in generics.type_params_mut() {
        param.bounds.push(syn::parse_quote!(::wavelaunch::Element));
    }
    let (enums, equal) = (enums(input), equal(input, generics.clone()));
    let (generics, arguments, bounds) = generics.split_for_impl();
    let no_deref = forbid_deref(input);
    Ok(quote! {
        #[automatically_derived]
        #[allow(unused_variables, unused_unsafe, unreachable_patterns, irrefutable_let_patterns, clippy::all, clippy::undocumented_unsafe_blocks)]
        unsafe impl #generics #support::Value for #name #arguments #bounds {
            const ENUMS: #support::Enums = #enums;

            fn describe() -> #support::Type { #describe }
            #[inline(always)]
            fn write(self, out: &mut impl ::core::ops::FnMut(u64)) { #write }
            #[inline(always)]
            fn read(words: &mut #support::Words<'_>) -> Self { #read }
            #[inline(always)]
            unsafe fn load(from: *const Self) -> Self { unsafe { #load } }
            #[inline(always)]
            unsafe fn store(self, old: ::core::option::Option<&Self>, to: *mut Self) { unsafe { #store } }
        }
        #[automatically_derived]
        impl #generics ::wavelaunch::Element for #name #arguments #bounds {}
        #no_deref
        #equal
        #extra
    })
}

fn has_fields(data: &DataEnum) -> bool {
    data.variants
        .iter()
        .any(|variant| !matches!(variant.fields, Fields::Unit))
}

/// The types of all its fields. `None` for a fieldless enum.
fn field_types(input: &DeriveInput) -> Option<Vec<&Type>> {
    let fields: Vec<_> = match &input.data {
        Data::Struct(data) => data.fields.iter().collect(),
        Data::Enum(data) if has_fields(data) => data
            .variants
            .iter()
            .flat_map(|variant| &variant.fields)
            .collect(),
        _ => return None,
    };
    Some(fields.into_iter().map(|field| &field.ty).collect())
}

/// `Value::ENUMS`.
fn enums(input: &DeriveInput) -> TokenStream {
    let (support, types) = (support(Span::call_site()), field_types(input));
    let own = match &input.data {
        Data::Enum(_) if types.is_some() && variants::tag(input).is_some() => quote!(Tagged),
        Data::Enum(_) if types.is_some() => quote!(Opaque),
        _ => quote!(None),
    };
    let types = types.unwrap_or_default();
    quote!(#support::Enums::of(&[#support::Enums::#own, #(<#types as #support::Value>::ENUMS),*]))
}

/// Gives kernels a derived `==`, if the fields have one too.
fn equal(input: &DeriveInput, mut generics: Generics) -> TokenStream {
    let Some(types) = field_types(input).filter(|_| derives_partial_eq(&input.attrs)) else {
        return TokenStream::new();
    };
    let (name, support) = (&input.ident, support(Span::call_site()));
    // The binder defers each bound, so that the type compiles where one does not hold.
    for ty in &types {
        add_bound(&mut generics, quote!(for<'any> #ty: #support::Equal));
    }
    add_bound(
        &mut generics,
        quote!(for<'any> Self: ::core::cmp::PartialEq),
    );
    let (generics, arguments, bounds) = generics.split_for_impl();
    quote! {
        #[automatically_derived]
        impl #generics #support::Equal for #name #arguments #bounds {
            fn is_structural() -> bool {
                true #(&& <#types as #support::Equal>::is_structural())*
            }
        }
    }
}

/// The bodies of `Value`'s `describe`, `write`, `read`, `load` and `store`.
type Methods = [TokenStream; 5];

fn struct_methods(input: &DeriveInput, fields: &Fields) -> syn::Result<Methods> {
    for attribute in &input.attrs {
        if attribute.path().is_ident("repr")
            && (attribute.meta.require_list()?.tokens.to_string()).contains("packed")
        {
            return refuse(
                attribute,
                "a device cannot read unaligned fields; remove `packed`",
            );
        }
    }
    if let Some(field) = fields
        .iter()
        .find(|field| matches!(field.ty, Type::Reference(_)))
    {
        return refuse(
            &field.ty,
            "an `Element` holds no references; to bundle arrays, derive `Arg`",
        );
    }
    let members: Vec<_> = fields.members().collect();
    let described = fields.iter().zip(&members).map(|(field, member)| {
        let (ty, name, support) = (&field.ty, member_name(member), support(field.ty.span()));
        quote!(#support::field::<#ty>(#name, ::core::mem::offset_of!(Self, #member)))
    });
    let support = support(Span::call_site());
    let values: Vec<_> = fields
        .iter()
        .map(|syn::Field { ty, .. }| quote!(<#ty as #support::Value>))
        .collect();
    // Field by field, since padding is uninitialised.
    Ok([
        quote!(#support::struct_type::<Self>(::std::vec![#(#described),*])),
        quote!(#(#values::write(self.#members, out);)*),
        quote!(Self { #(#members: #values::read(words)),* }),
        quote!(Self { #(#members: #values::load(&raw const (*from).#members)),* }),
        quote!(#(#values::store(self.#members, old.map(|old| &old.#members), &raw mut (*to).#members);)*),
    ])
}

fn enum_methods(input: &DeriveInput, data: &DataEnum) -> (Methods, TokenStream) {
    let (name, support) = (&input.ident, support(Span::call_site()));
    let variants: Vec<_> = data.variants.iter().map(|variant| &variant.ident).collect();
    let listed = quote!([#((#name::#variants, #name::#variants as i128)),*]);
    let methods = [
        quote!(#support::enums::describe(&#listed)),
        quote!(out(#support::enums::bits(self))),
        quote!(#support::enums::read(words, &#listed)),
        quote!(#support::enums::load(from)),
        quote!(#support::enums::store(self, old, to)),
    ];
    let here = crate::support(name.span());
    let check = quote_spanned!(name.span()=> #here::enums::check(&#listed));
    let extra = quote! {
        const _: () = #check;
        // The binder defers the bound, so that an enum with no `==` still compiles.
        #[automatically_derived]
        impl #support::Equal for #name where for<'any> #name: ::core::cmp::PartialEq {
            fn is_structural() -> bool {
                #support::enums::compares_variants(&#listed)
            }
        }
        #[automatically_derived]
        impl #support::ops::Ordered<#name> for #name where for<'any> #name: ::core::cmp::PartialOrd {
            fn is_structural() -> bool {
                #support::enums::orders_variants(&#listed)
            }
        }
    };
    (methods, extra)
}
