//! What the macros read off a function's signature.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote_spanned};
use syn::ext::IdentExt;
use syn::{
    FnArg, GenericParam, Generics, Ident, Member, Pat, PathSegment, ReturnType, Signature, Type,
};

/// The name of a method's twin.
pub fn method_name(name: &Ident) -> Ident {
    format_ident!("device_{}", name.unraw(), span = name.span())
}

/// A field's name, as the syntax tree spells it.
pub fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(position) => position.index.to_string(),
    }
}

/// A type without the brackets that `macro_rules!` or the user put around it.
pub fn bare(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => bare(&group.elem),
        Type::Paren(paren) => bare(&paren.elem),
        _ => ty,
    }
}

/// The last segment of a path type, such as `Array<T, 2>`.
pub fn last_segment(ty: &Type) -> Option<&PathSegment> {
    match bare(ty) {
        Type::Path(path) => path.path.segments.last(),
        _ => None,
    }
}

pub fn ends_with(path: &syn::Path, name: &str) -> bool {
    path.segments.last().is_some_and(|last| last.ident == name)
}

/// Whether a parameter of this type makes its function wait at barriers.
pub fn is_group_item(ty: &Type) -> bool {
    match bare(ty) {
        Type::Reference(reference) => is_group_item(&reference.elem),
        ty => last_segment(ty).is_some_and(|segment| segment.ident == "GroupItem"),
    }
}

/// Whether the function takes a `GroupItem`, which makes its twin a future.
pub fn waits(signature: &Signature) -> bool {
    let mut inputs = signature.inputs.iter();
    inputs.any(|input| matches!(input, FnArg::Typed(param) if is_group_item(&param.ty)))
}

/// The type that a function returns.
pub fn value_type(signature: &Signature) -> TokenStream {
    match &signature.output {
        ReturnType::Default => quote_spanned!(signature.ident.span()=> ()),
        ReturnType::Type(_, ty) => ty.to_token_stream(),
    }
}

/// The names of the type and const parameters.
pub fn generic_names(generics: &Generics) -> Vec<&Ident> {
    let names = generics.params.iter().filter_map(|param| match param {
        GenericParam::Type(param) => Some(&param.ident),
        GenericParam::Const(param) => Some(&param.ident),
        GenericParam::Lifetime(_) => None,
    });
    names.collect()
}

/// Adds to the `where` clause.
pub fn add_bound(generics: &mut Generics, bound: TokenStream) {
    let bounds = &mut generics.make_where_clause().predicates;
    bounds.push(syn::parse_quote!(#bound));
}

/// The name that a parameter has in a function that only passes it on.
pub fn param_name(pattern: &Pat, index: usize) -> Ident {
    match pattern {
        Pat::Ident(binding) => binding.ident.clone(),
        _ => format_ident!("argument_{index}", span = Span::mixed_site()),
    }
}
