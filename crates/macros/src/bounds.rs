//! Adds to a `#[device]` function's bounds what its twin needs, so that they can be written as usual.
//!
//! `S: Copy + Add<Output = S>` gains the twin of `Add`, and `Value`. `impl Iterator` gains `Sequence`.

use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{ReturnType, Signature, Token, TypeParamBound, parse_quote};

use crate::names::{STANDARD_TRAITS, lists};
use crate::support;

type Bounds = Punctuated<TypeParamBound, Token![+]>;

pub fn complete(signature: &mut Signature) {
    struct Completer;

    impl VisitMut for Completer {
        fn visit_type_param_mut(&mut self, param: &mut syn::TypeParam) {
            add_twins(&mut param.bounds);
        }

        fn visit_predicate_type_mut(&mut self, predicate: &mut syn::PredicateType) {
            add_twins(&mut predicate.bounds);
        }

        fn visit_type_impl_trait_mut(&mut self, ty: &mut syn::TypeImplTrait) {
            add_twins(&mut ty.bounds);
            visit_mut::visit_type_impl_trait_mut(self, ty);
        }
    }

    Completer.visit_generics_mut(&mut signature.generics);
    signature
        .inputs
        .iter_mut()
        .for_each(|input| Completer.visit_fn_arg_mut(input));
}

fn add_twins(bounds: &mut Bounds) {
    let traits: Vec<_> = (bounds.iter())
        .filter_map(|bound| match bound {
            TypeParamBound::Trait(bound) => bound.path.segments.last().cloned(),
            _ => None,
        })
        .collect();
    // Numbers have their twins already.
    if traits
        .iter()
        .any(|last| lists("Number Int Float", &last.ident))
    {
        return;
    }
    for last in traits {
        let (name, arguments, support) = (&last.ident, &last.arguments, support(last.ident.span()));
        match name.to_string().as_str() {
            "IntoIterator" => bounds.push(parse_quote!(#support::IntoSequence #arguments)),
            "Iterator" | "DoubleEndedIterator" | "ExactSizeIterator" => {
                bounds.push(parse_quote!(#support::Sequence))
            }
            "Default" | "From" | "PartialEq" => {}
            _ if lists(STANDARD_TRAITS, name) => {
                bounds.extend::<[TypeParamBound; 2]>([
                    parse_quote!(#support::ops::#last),
                    parse_quote!(#support::Value),
                ]);
            }
            _ => {}
        }
    }
}

/// Whether it returns `Self`, which a kernel can then hold.
pub fn returns_self(signature: &Signature) -> bool {
    matches!(&signature.output, ReturnType::Type(_, ty) if ty.to_token_stream().to_string() == "Self")
}
