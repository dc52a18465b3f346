//! `#[device]` on functions, `impl` blocks and traits.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{
    Attribute, Block, Generics, Ident, ImplItem, Item, ItemFn, ItemImpl, ItemTrait, Path,
    Signature, TraitItem, Visibility,
};

use crate::bounds::{complete, returns_self};
use crate::check::check;
use crate::closure_params::{takes_closures, with_names};
use crate::marker::{Owner, inner_name, outer_twin};
use crate::names::{STANDARD_TRAITS, lists};
use crate::signature::{self, ends_with, method_name};
use crate::twin::{self, InnerLifetimes, allowed_lints, forwarder, twin};
use crate::{hidden, refuse, support};

pub fn expand(options: TokenStream, item: Item) -> syn::Result<TokenStream> {
    if !options.is_empty() {
        return refuse(options, "`#[device]` takes no options");
    }
    match item {
        Item::Fn(mut function) => {
            complete(&mut function.sig);
            free_function(&function)
        }
        Item::Impl(block) => impl_block(block),
        Item::Trait(definition) => trait_definition(definition),
        _ => Err(syn::Error::new(
            Span::call_site(),
            "`#[device]` goes on a function, an `impl` block or a trait; for a struct or enum, \
             use `#[derive(Element)]` or `#[derive(Arg)]`",
        )),
    }
}

/// `#[derived]`.
pub fn derived(bounds: Option<syn::WhereClause>, mut item: Item) -> syn::Result<TokenStream> {
    match &mut item {
        Item::Impl(block) => {
            let outer = captures(&block.generics, None);
            for item in &mut block.items {
                if let ImplItem::Fn(method) = item {
                    *item =
                        ImplItem::Verbatim(twin::derived(&method.sig, Some(&method.block), &outer));
                }
            }
        }
        Item::Trait(definition) => {
            let outer = captures(&definition.generics, Some(quote!(Self)));
            for item in &mut definition.items {
                if let TraitItem::Fn(method) = item {
                    method.sig.generics.where_clause.clone_from(&bounds);
                    *item = TraitItem::Verbatim(twin::derived(
                        &method.sig,
                        method.default.as_ref(),
                        &outer,
                    ));
                }
            }
        }
        _ => return refuse(item, "`#[derived]` goes on an `impl` block or a trait"),
    }
    Ok(item.into_token_stream())
}

/// The attributes that a twin shares with its function.
pub fn inherited(attributes: &[Attribute]) -> TokenStream {
    let names = ["cfg", "allow", "warn", "deny"];
    let shared = attributes
        .iter()
        .filter(|a| names.iter().any(|name| a.path().is_ident(name)));
    let lints = allowed_lints();
    quote!(#(#shared)* #lints)
}

/// A function's twins, with their attributes. One that takes closures has two, and its `owner` gets
/// the marker's items in `beside`. An `impl` of a trait is no owner: the trait has the outer twin.
fn twins(
    (attributes, visibility, signature): (&[Attribute], &Visibility, &Signature),
    block: Option<&Block>,
    name: &Ident,
    outer: &[TokenStream],
    owner: Option<(&Owner, &mut TokenStream)>,
) -> Vec<TokenStream> {
    let mut twins = Vec::new();
    if !takes_closures(signature) {
        twins.push(twin(visibility, signature, block, name, Some(outer)));
    } else {
        twins.push(twin(
            visibility,
            &with_names(signature),
            block,
            &inner_name(name),
            Some(outer),
        ));
        if let Some((owner, beside)) = owner {
            let (twin, items) = outer_twin(visibility, signature, name, owner);
            let conditions = attributes
                .iter()
                .filter(|attribute| attribute.path().is_ident("cfg"));
            let conditions = quote!(#(#conditions)*);
            beside.extend(items.map(|item| quote!(#conditions #item)));
            twins.push(twin);
        }
    }
    let inherited = inherited(attributes);
    let marked = twins
        .into_iter()
        .map(|twin| quote!(#[doc(hidden)] #inherited #[allow(dead_code)] #twin));
    marked.collect()
}

fn free_function(function: &ItemFn) -> syn::Result<TokenStream> {
    let (attrs, vis, sig) = (&function.attrs, &function.vis, &function.sig);
    if let Some(receiver) = sig.receiver() {
        return refuse(
            receiver,
            "put `#[device]` on the whole `impl` block, not on one method",
        );
    }
    check(sig)?;
    let name = &sig.ident;
    let plain = forwarder(sig, &function.block, &quote!(#name::device));
    // A trait's method on an `Arg` is described by a type that names the `Arg`'s lifetimes.
    let mut named = sig.clone();
    let mut lifetimes = InnerLifetimes::new(&mut named.generics);
    for input in &mut named.inputs {
        lifetimes.visit_fn_arg_mut(input);
    }
    let (lifetimes, device) = (lifetimes.found, Ident::new("device", name.span()));
    let (generics, this) = (Generics::default(), syn::parse_quote!(#name));
    let (paths, mut beside) = ([quote!(Self), quote!(#name)], TokenStream::new());
    let owner = Owner {
        generics,
        this,
        paths,
        is_free: true,
    };
    let twins = twins(
        (attrs, vis, &named),
        Some(&function.block),
        &device,
        &lifetimes,
        Some((&owner, &mut beside)),
    );
    Ok(quote! {
        #(#attrs)* #[allow(dead_code)] #vis #plain

        #[doc(hidden)]
        #[allow(non_camel_case_types, dead_code, missing_debug_implementations)]
        #vis struct #name {}

        impl #name { #(#twins)* }
        #beside
    })
}

/// Every generic parameter of an `impl` or trait, as `use<..>` lists them.
fn captures(generics: &Generics, this: Option<TokenStream>) -> Vec<TokenStream> {
    let lifetimes = generics
        .lifetimes()
        .map(|param| param.lifetime.to_token_stream());
    let others = signature::generic_names(generics)
        .into_iter()
        .map(ToTokens::to_token_stream);
    lifetimes.chain(this).chain(others).collect()
}

/// The twin of a standard trait, if `path` is one.
fn standard_twin(path: &Path) -> syn::Result<Option<TokenStream>> {
    let Some(last) = path.segments.last() else {
        return Ok(None);
    };
    let support = support(last.span());
    match last.ident.to_string().as_str() {
        "Deref" | "DerefMut" | "Index" | "IndexMut" => refuse(
            path,
            format!(
                "kernels cannot use your own `{}`; write a method such as `get` instead",
                last.ident
            ),
        ),
        "PartialOrd" | "Ord" | "Iterator" | "Drop" => refuse(
            path,
            format!(
                "kernels cannot use `{}` on your own types; write a plain method instead",
                last.ident
            ),
        ),
        name => Ok(lists(STANDARD_TRAITS, name).then(|| quote!(#support::ops::#last))),
    }
}

fn impl_block(mut block: ItemImpl) -> syn::Result<TokenStream> {
    let path = block.trait_.as_ref().map(|(path, _)| path);
    let standard = path.map(standard_twin).transpose()?.flatten();
    let callee = match (&standard, path) {
        (Some(path), _) => quote!(<Self as #path>),
        (None, Some(path)) => quote!(<Self as #path>),
        (None, None) => quote!(Self),
    };
    InnerLifetimes::new(&mut block.generics).visit_type_mut(&mut block.self_ty);
    let outer = captures(&block.generics, None);
    // An operator always means its trait's method.
    let by_name =
        |path: &&Path| standard.is_none() || ends_with(path, "Default") || ends_with(path, "From");
    let not_hidden = path.filter(by_name).map(|path| hidden::check(&block, path));
    let is_inherent = block.trait_.is_none();
    let (generics, this) = (block.generics.clone(), (*block.self_ty).clone());
    let paths = [quote!(Self), quote!(<#this>)];
    let owner = Owner {
        generics,
        this,
        paths,
        is_free: false,
    };
    let (mut all, mut beside) = (Vec::new(), TokenStream::new());
    for item in &mut block.items {
        match item {
            ImplItem::Fn(function) => {
                complete(&mut function.sig);
                let (attrs, vis, sig) = (&function.attrs, &function.vis, &function.sig);
                check(sig)?;
                let name = method_name(&sig.ident);
                let owner = is_inherent.then_some((&owner, &mut beside));
                all.extend(twins(
                    (attrs, vis, sig),
                    Some(&function.block),
                    &name,
                    &outer,
                    owner,
                ));
                let inherited = inherited(attrs);
                if is_inherent {
                    let marker = hidden::marker(&sig.ident);
                    all.push(quote! {
                        #[doc(hidden)] #inherited #[allow(dead_code, non_upper_case_globals)]
                        #vis const #marker: bool = true;
                    });
                }
                let plain = forwarder(sig, &function.block, &quote!(#callee::#name));
                *item = ImplItem::Verbatim(quote!(#(#attrs)* #[allow(dead_code)] #vis #plain));
            }
            // It could override a provided method on the host alone.
            ImplItem::Macro(call) if block.trait_.is_some() => {
                return refuse(
                    call,
                    "`#[device]` cannot see what this macro writes; have it write the whole `impl`",
                );
            }
            ImplItem::Type(output) if standard.is_some() => all.push(output.to_token_stream()),
            _ => {}
        }
    }
    if let Some(path) = standard {
        let (generics, _, bounds) = block.generics.split_for_impl();
        let ty = &block.self_ty;
        return Ok(quote!(#block impl #generics #path for #ty #bounds { #(#all)* } #not_hidden));
    }
    if let Some((path, _)) = &block.trait_ {
        let marker = marker(path.span());
        all.push(quote!(fn #marker() {}));
    }
    block.items.extend(all.into_iter().map(ImplItem::Verbatim));
    Ok(quote!(#block #beside #not_hidden))
}

/// A required method that only `#[device]` supplies. Without it, an unmarked `impl` could override
/// a provided method on the host while kernels went on using the trait's.
fn marker(span: Span) -> Ident {
    Ident::new("mark_the_trait_and_its_impls_with_device", span)
}

fn trait_definition(mut definition: ItemTrait) -> syn::Result<TokenStream> {
    let provided = hidden::provided_methods(&definition);
    let (name, marker) = (&definition.ident, marker(definition.ident.span()));
    let (_, arguments, _) = definition.generics.split_for_impl();
    let callee = quote!(<Self as #name #arguments>);
    let (mut generics, mut beside) = (definition.generics.clone(), TokenStream::new());
    generics
        .params
        .push(syn::parse_quote!(__Self: #name #arguments));
    let paths = [callee.clone(), quote!(<__Self as #name #arguments>)];
    let owner = Owner {
        generics,
        this: syn::parse_quote!(__Self),
        paths,
        is_free: false,
    };
    let outer = captures(&definition.generics, Some(quote!(Self)));
    let mut gives_self = false;
    let mut all = vec![quote!(#[doc(hidden)] #[allow(dead_code)] fn #marker();)];
    for item in &mut definition.items {
        let TraitItem::Fn(method) = item else {
            continue;
        };
        complete(&mut method.sig);
        gives_self |= returns_self(&method.sig);
        let (attrs, sig, default) = (&method.attrs, &method.sig, method.default.as_ref());
        check(sig)?;
        let name = method_name(&sig.ident);
        let function = (&attrs[..], &Visibility::Inherited, sig);
        all.extend(twins(
            function,
            default,
            &name,
            &outer,
            Some((&owner, &mut beside)),
        ));
        let plain = match default {
            Some(block) => forwarder(sig, block, &quote!(#callee::#name)),
            None => quote!(#sig;),
        };
        *item = TraitItem::Verbatim(quote!(#(#attrs)* #[allow(dead_code)] #plain));
    }
    definition
        .items
        .extend(all.into_iter().map(TraitItem::Verbatim));
    // A twin returns its value in a tuple.
    definition
        .supertraits
        .push(syn::parse_quote!(::core::marker::Sized));
    let is_copy = |bound: &syn::TypeParamBound| bound.to_token_stream().to_string() == "Copy";
    if gives_self && definition.supertraits.iter().any(is_copy) {
        let support = support(Span::call_site());
        definition
            .supertraits
            .push(syn::parse_quote!(#support::Value));
    }
    Ok(quote!(#definition #beside #provided))
}
