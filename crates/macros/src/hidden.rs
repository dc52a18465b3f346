//! Asks whether a type's own unmarked method hides one of a marked trait that it implements.
//!
//! Rust would call the type's, and a kernel the trait's. `refuse_hidden_methods!` has the check.

use std::sync::atomic::{AtomicUsize, Ordering};

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{
    GenericParam, Ident, ImplItem, ItemImpl, ItemTrait, Path, PathArguments, TraitItem, Type,
    Visibility, WherePredicate, parse_quote,
};

use crate::names::{DERIVES, is_built_in, lists};
use crate::signature::{bare, last_segment};
use crate::support;

/// What a type parameter is guessed to be.
const GUESSED_TYPES: [&str; 11] = [
    "f32", "f64", "u8", "u16", "u32", "u64", "usize", "i8", "i16", "i32", "i64",
];

/// The constant that a marked `impl` of a type's own methods has for each.
pub fn marker(method: &Ident) -> Ident {
    format_ident!("DEVICE_HAS_{}", method.unraw(), span = Span::call_site())
}

/// One method, as the check takes it.
fn entry(method: &Ident) -> TokenStream {
    let (name, marker) = (method.unraw().to_string(), marker(method));
    let message = format!(
        "this type has a method `{name}` of its own, which Rust would call in place of the trait's; \
         put `#[device]` on the `impl` that has it, or rename one of the two"
    );
    let is_built_in = is_built_in(&name);
    quote!((#method #marker #is_built_in #message))
}

/// A macro with the trait's name, so that it follows `use`. It adds the provided methods, which an
/// `impl` does not show, to the check.
pub fn provided_methods(definition: &ItemTrait) -> TokenStream {
    /// Exported macros share the crate's root, so each needs a name of its own.
    static MADE: AtomicUsize = AtomicUsize::new(0);

    let provided = definition.items.iter().filter_map(|item| match item {
        TraitItem::Fn(method) if method.default.is_some() => Some(entry(&method.sig.ident)),
        _ => None,
    });
    let (provided, name): (Vec<_>, _) = (provided.collect(), &definition.ident);
    if provided.is_empty() || lists(DERIVES, name) {
        return TokenStream::new();
    }
    let unique = format_ident!(
        "__provided_methods_{}",
        MADE.fetch_add(1, Ordering::Relaxed)
    );
    let (visibility, support) = (&definition.vis, support(Span::call_site()));
    let export = matches!(visibility, Visibility::Public(_)).then(|| quote!(#[macro_export]));
    quote! {
        #[doc(hidden)] #[allow(unused_macros, non_local_definitions)] #export
        macro_rules! #unique {
            ($($given:tt)*) => { #support::refuse_hidden_methods! { $($given)* #(#provided)* } };
        }
        #[doc(hidden)] #[allow(unused_imports)] #visibility use #unique as #name;
    }
}

/// The check of `block`, an `impl` of the trait at `path`.
pub fn check(block: &ItemImpl, path: &Path) -> TokenStream {
    let Some(head) = head(block) else {
        return TokenStream::new();
    };
    let methods = block.items.iter().filter_map(|item| match item {
        ImplItem::Fn(method) => Some(entry(&method.sig.ident)),
        _ => None,
    });
    let mut path = path.clone();
    let import = path.segments.last_mut().is_some_and(|last| {
        last.arguments = PathArguments::None;
        !lists(DERIVES, &last.ident)
    });
    let import = import.then(|| quote!(#[allow(unused_imports)] use #path as __check;));
    let support = support(Span::call_site());
    // The inner `use` shadows the outer only if the trait has a macro of its name.
    quote! {
        const _: () = {
            #[allow(unused_imports)]
            use #support::refuse_hidden_methods as __check;
            { #import { __check! { #head #(#methods)* } } }
        };
    }
}

/// The generics and type of `block`, and guesses at the generics, since rustc looks up a type's own
/// methods only once it knows the type. `None` if no guess can be made.
fn head(block: &ItemImpl) -> Option<TokenStream> {
    let mut mentions_self = MentionsSelf(false);
    mentions_self.visit_generics(&block.generics);
    if mentions_self.0 {
        return None;
    }
    let support = support(Span::call_site());
    let clause = block.generics.where_clause.iter();
    let mut bounds: Vec<WherePredicate> = clause.flat_map(|c| c.predicates.clone()).collect();
    for param in &block.generics.params {
        match param {
            GenericParam::Lifetime(syn::LifetimeParam { lifetime, .. }) => {
                bounds.push(parse_quote!(#lifetime: 'static));
            }
            GenericParam::Type(syn::TypeParam { ident, .. }) => {
                bounds.push(parse_quote!(#ident: 'static));
            }
            GenericParam::Const(syn::ConstParam { ty, .. }) => {
                last_segment(ty).filter(|last| last.ident == "usize")?;
            }
        }
    }
    // The parameters as one type, or else a guess at them.
    let tuple = |guess: Option<(&str, usize)>| {
        let each = (block.generics.params.iter()).map(|param| match (param, guess) {
            (GenericParam::Lifetime(syn::LifetimeParam { lifetime, .. }), None) => {
                quote!(&#lifetime ())
            }
            (GenericParam::Lifetime(_), Some(_)) => quote!(&'static ()),
            (GenericParam::Type(syn::TypeParam { ident, .. }), guess) => {
                let ty = guess.map_or(ident.clone(), |(ty, _)| format_ident!("{ty}"));
                quote!(::core::marker::PhantomData<#ty>)
            }
            (GenericParam::Const(syn::ConstParam { ident, .. }), guess) => {
                let length = guess.map_or(quote!(#ident), |(_, length)| quote!(#length));
                quote!(#support::hidden::Count<#length>)
            }
        });
        quote!((#(#each,)*))
    };
    let some = |is_used: bool| if is_used { usize::MAX } else { 1 };
    let types = some(block.generics.type_params().next().is_some());
    let lengths = (1..=4).take(some(block.generics.const_params().next().is_some()));
    let guesses = (GUESSED_TYPES.into_iter().take(types))
        .flat_map(|ty| lengths.clone().map(move |length| Some((ty, length))))
        .map(tuple);
    let params = tuple(None);

    let mut ty = bare(&block.self_ty);
    while let Type::Reference(reference) = ty {
        ty = bare(&reference.elem);
    }
    let (mut ty, generics) = (ty.clone(), &block.generics.params);
    StaticReferences.visit_type_mut(&mut ty);
    Some(quote!(impl[#generics] #params => #ty where [#(#bounds),*]; [#(#guesses),*]))
}

struct MentionsSelf(bool);

impl Visit<'_> for MentionsSelf {
    fn visit_path(&mut self, path: &Path) {
        self.0 |= path.segments.iter().any(|segment| segment.ident == "Self");
        visit::visit_path(self, path);
    }
}

/// Writes `'static` where a reference leaves its lifetime out.
struct StaticReferences;

impl VisitMut for StaticReferences {
    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        if reference
            .lifetime
            .as_ref()
            .is_none_or(|lifetime| lifetime.ident == "_")
        {
            reference.lifetime = Some(parse_quote!('static));
        }
        visit_mut::visit_type_reference_mut(self, reference);
    }
}
