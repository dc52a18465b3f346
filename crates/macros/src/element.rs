//! `#[derive(Element)]`.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DataEnum, DeriveInput, Fields, Member, Type};

use crate::{refuse, support};

/// A field's name, as the syntax tree spells it.
pub fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(position) => position.index.to_string(),
    }
}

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
        Data::Enum(data) => enum_methods(input, data)?,
        Data::Union(data) => return refuse(data.union_token, "a union cannot be an `Element`"),
    };
    let name = &input.ident;
    let mut generics = input.generics.clone();
    for param in generics.type_params_mut() {
        param.bounds.push(syn::parse_quote!(::wavelaunch::Element));
    }
    let (generics, arguments, bounds) = generics.split_for_impl();
    let no_deref = forbid_deref(input);
    Ok(quote! {
        #[automatically_derived]
        #[allow(unused_variables, unused_unsafe, clippy::all, clippy::undocumented_unsafe_blocks)]
        unsafe impl #generics #support::Value for #name #arguments #bounds {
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
        #extra
    })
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

fn enum_methods(input: &DeriveInput, data: &DataEnum) -> syn::Result<(Methods, TokenStream)> {
    if let Some(variant) = data
        .variants
        .iter()
        .find(|v| !matches!(v.fields, Fields::Unit))
    {
        return refuse(
            &variant.fields,
            "an enum in a kernel cannot have fields; use a struct that holds a fieldless enum \
             beside the data",
        );
    }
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
    };
    Ok((methods, extra))
}
