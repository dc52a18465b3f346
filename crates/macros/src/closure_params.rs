//! Parameters that take a closure: `impl Fn(f32) -> f32`, a generic type with such a bound, or a
//! reference to either. One that takes an iterator is treated as they are.
//!
//! A closure's type may borrow from its caller's variables, so no describer may name it. The twin of
//! `fn twice(f: impl Fn(f32) -> f32)` therefore returns a *marker*, which has only the other generics.
//! The marker is described as the same body with `fn(f32) -> f32` in the closure's place. That loses
//! nothing: the closure's own code is recorded where it is written.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{
    AssocType, FnArg, GenericArgument, GenericParam, Generics, Ident, PathArguments, Signature,
    Token, Type, TypeParamBound, WherePredicate, parse_quote,
};

/// A function pointer that meets some bounds, or an empty iterator, if they are a closure's or an iterator's.
fn stand_in(bounds: &Punctuated<TypeParamBound, Token![+]>) -> Option<Type> {
    bounds.iter().find_map(|bound| {
        let TypeParamBound::Trait(bound) = bound else {
            return None;
        };
        let last = bound.path.segments.last()?;
        match &last.arguments {
            PathArguments::Parenthesized(call) => Some(parse_quote!(fn #call)),
            PathArguments::AngleBracketed(given)
                if last.ident.to_string().ends_with("Iterator") =>
            {
                match given.args.first()? {
                    GenericArgument::AssocType(AssocType { ty, .. }) => {
                        Some(parse_quote!(::core::array::IntoIter<#ty, 0>))
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    })
}

/// The generic parameters that are closures or iterators, each with a type that can stand for it.
pub fn closure_generics(generics: &Generics) -> Vec<(Ident, Type)> {
    let in_clause = |name: &Ident| {
        let mut predicates = generics
            .where_clause
            .iter()
            .flat_map(|clause| &clause.predicates);
        predicates.find_map(|predicate| match predicate {
            WherePredicate::Type(bound) if is_named(&bound.bounded_ty, name) => {
                stand_in(&bound.bounds)
            }
            _ => None,
        })
    };
    let found = generics.type_params().filter_map(|param| {
        let ty = stand_in(&param.bounds).or_else(|| in_clause(&param.ident))?;
        Some((param.ident.clone(), ty))
    });
    found.collect()
}

pub fn is_named(ty: &Type, name: &Ident) -> bool {
    matches!(crate::signature::bare(ty), Type::Path(path) if path.path.is_ident(name))
}

/// The type, or what it refers to.
fn target(ty: &Type) -> &Type {
    match crate::signature::bare(ty) {
        Type::Reference(reference) => target(&reference.elem),
        ty => ty,
    }
}

pub fn is_closure(ty: &Type, generics: &Generics) -> bool {
    match target(ty) {
        Type::ImplTrait(syn::TypeImplTrait { bounds, .. })
        | Type::TraitObject(syn::TypeTraitObject { bounds, .. }) => stand_in(bounds).is_some(),
        ty => closure_generics(generics)
            .iter()
            .any(|(name, _)| is_named(ty, name)),
    }
}

pub fn takes_closures(signature: &Signature) -> bool {
    let mut inputs = signature.inputs.iter();
    inputs.any(
        |input| matches!(input, FnArg::Typed(param) if is_closure(&param.ty, &signature.generics)),
    )
}

/// The same signature, with a generic parameter in place of each `impl Fn`.
pub fn with_names(signature: &Signature) -> Signature {
    struct Namer<'a>(&'a mut Generics);

    impl VisitMut for Namer<'_> {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            let Type::ImplTrait(syn::TypeImplTrait { bounds, .. }) = ty else {
                return visit_mut::visit_type_mut(self, ty);
            };
            let name = format_ident!("__Closure{}", self.0.params.len());
            self.0.params.push(parse_quote!(#name: #bounds));
            *ty = parse_quote!(#name);
        }
    }

    let mut named = signature.clone();
    for input in &mut named.inputs {
        Namer(&mut named.generics).visit_fn_arg_mut(input);
    }
    named
}

/// Takes the closures out of some generics, with their bounds.
pub fn remove_closures(generics: &mut Generics) {
    let closures = closure_generics(generics);
    let is_closure = |name: &Ident| closures.iter().any(|(closure, _)| closure == name);
    let params = std::mem::take(&mut generics.params).into_iter();
    generics.params = params
        .filter(|param| !matches!(param, GenericParam::Type(param) if is_closure(&param.ident)))
        .collect();
    if let Some(clause) = &mut generics.where_clause {
        let is_kept = |predicate: &WherePredicate| match predicate {
            WherePredicate::Type(bound) => !closures
                .iter()
                .any(|(name, _)| is_named(&bound.bounded_ty, name)),
            _ => true,
        };
        clause.predicates = std::mem::take(&mut clause.predicates)
            .into_iter()
            .filter(is_kept)
            .collect();
    }
}

/// Rewrites the types of a signature so that they can stand outside its function.
pub struct Outside<'a> {
    /// The function's own generics, with its closures named.
    pub generics: &'a Generics,
    pub this: &'a Type,
    /// What stands for its own lifetimes.
    pub lifetime: syn::Lifetime,
}

impl VisitMut for Outside<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        let closures = closure_generics(self.generics);
        if let Some((_, stand_in)) = closures.iter().find(|(name, _)| is_named(ty, name)) {
            ty.clone_from(stand_in);
        } else if let Type::Path(path) = ty
            && path.qself.is_none()
            && path
                .path
                .segments
                .first()
                .is_some_and(|first| first.ident == "Self")
        {
            let (this, rest) = (self.this, path.path.segments.iter().skip(1));
            *ty = match path.path.segments.len() {
                1 => this.clone(),
                _ => parse_quote!(#this #(::#rest)*),
            };
        }
        visit_mut::visit_type_mut(self, ty);
    }

    fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
        if self
            .generics
            .lifetimes()
            .any(|own| own.lifetime == *lifetime)
        {
            lifetime.clone_from(&self.lifetime);
        }
    }
}

/// A type that holds these generic parameters and nothing else.
pub fn phantom(generics: &Generics) -> TokenStream {
    let lifetimes = generics.lifetimes().map(|param| &param.lifetime);
    let types = generics.type_params().map(|param| &param.ident);
    quote!(::core::marker::PhantomData<fn() -> (#(&#lifetimes (),)* #(*const #types,)*)>)
}

/// The `<A, R, Body>` of a kernel's parameter that was an `impl Fn`. See `kernel/closures.rs`.
pub fn callee_arguments(ty: &Type) -> Option<&syn::AngleBracketedGenericArguments> {
    let Type::Path(path) = ty else { return None };
    let [_, module, last] = path.path.segments.iter().collect::<Vec<_>>()[..] else {
        return None;
    };
    match &last.arguments {
        PathArguments::AngleBracketed(arguments)
            if module.ident == "__private" && last.ident == "Callee" =>
        {
            Some(arguments)
        }
        _ => None,
    }
}
