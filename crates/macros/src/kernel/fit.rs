//! Gives one error, and not a dozen, for a parameter whose type no kernel can take.
//!
//! A constant checks the type, and all other generated code names it through that constant:
//!
//! ```text
//! const __FIT_time: usize = { let _: <Duration as ByValue>::Lent<'static>; 0 };
//! fn __wavelaunch_twin(item: Item<1>, time: Fitted<Duration, __FIT_time>) ..
//! ```

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Generics, Ident, Type, parse_quote};

use crate::names::is_primitive;
use crate::passing::{Borrow, Passing};
use crate::signature::generic_names;
use crate::support;

pub struct Fit {
    constant: Ident,
}

fn words(tokens: TokenStream) -> Vec<Ident> {
    let of_one = |token| match token {
        TokenTree::Ident(word) => vec![word],
        TokenTree::Group(group) => words(group.stream()),
        _ => Vec::new(),
    };
    tokens.into_iter().flat_map(of_one).collect()
}

impl Fit {
    /// `None` if the type is plainly fit, or is generic, which a constant cannot be.
    pub fn of(name: &Ident, ty: &Type, generics: &Generics) -> Option<Self> {
        let words = words(Passing::of(ty).target.to_token_stream());
        let lifetimes = generics.lifetimes().map(|param| &param.lifetime.ident);
        let is_generic = (generic_names(generics).into_iter().chain(lifetimes))
            .any(|generic| words.contains(generic));
        let is_plain = words
            .iter()
            .all(|word| is_primitive(word) || word == "Array");
        let constant = format_ident!(
            "__FIT_{}",
            name.unraw(),
            span = proc_macro2::Span::call_site()
        );
        (!is_generic && !is_plain).then_some(Self { constant })
    }

    /// The constant. Its error is the same as that of the host's signature, so rustc shows only one.
    pub fn check(&self, ty: &Type) -> TokenStream {
        let passing = Passing::of(ty);
        let (target, support, arg) = (
            passing.target,
            support(passing.target.span()),
            passing.as_arg(),
        );
        let named = match passing.borrow {
            Borrow::None => {
                quote_spanned!(target.span()=> <#target as #support::ByValue>::Lent<'static>)
            }
            _ => quote!(#arg::Host),
        };
        let constant = &self.constant;
        quote!(#[allow(non_upper_case_globals)] const #constant: usize = { let _: #named; 0 };)
    }

    /// `ty`, with what it refers to named through the constant.
    pub fn apply(&self, ty: &Type) -> Type {
        let mut fitted = ty.clone();
        let mut target = &mut fitted;
        while let Type::Group(syn::TypeGroup { elem, .. })
        | Type::Paren(syn::TypeParen { elem, .. })
        | Type::Reference(syn::TypeReference { elem, .. }) = target
        {
            target = elem;
        }
        let (support, constant) = (support(target.span()), &self.constant);
        *target = parse_quote!(#support::Fitted<#target, #constant>);
        fitted
    }
}
