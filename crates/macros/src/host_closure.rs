//! `each!` and `device_fn!`. `core/src/launch/closure.rs` says what they make.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprClosure, Ident, Pat, ReturnType, Signature, parse_quote, parse_quote_spanned};

use crate::body::{Captured, translate_closure};
use crate::twin::allowed_lints;
use crate::{refuse, support};

fn closure<'e>(given: &'e Expr, example: &str) -> syn::Result<&'e ExprClosure> {
    match given {
        Expr::Group(group) => closure(&group.expr, example),
        Expr::Closure(closure) if closure.asyncness.is_none() => Ok(closure),
        _ => refuse(given, format!("write a closure here, as in `{example}`")),
    }
}

fn output(closure: &ExprClosure) -> TokenStream {
    match &closure.output {
        ReturnType::Default => quote!(_),
        ReturnType::Type(_, ty) => quote!(#ty),
    }
}

pub fn each(given: &Expr) -> syn::Result<TokenStream> {
    let example = "each!(|[i]| y[i] += a * x[i])";
    let closure = closure(given, example)?;
    let [index] = closure.inputs.iter().collect::<Vec<_>>()[..] else {
        return refuse(
            &closure.inputs,
            format!("this takes the item's index alone, as in `{example}`"),
        );
    };
    let rank = match index {
        Pat::Slice(axes) if !(1..=6).contains(&axes.elems.len()) => {
            return refuse(axes, "a range has from 1 to 6 axes");
        }
        Pat::Slice(axes) if !axes.elems.iter().any(|axis| matches!(axis, Pat::Rest(_))) => {
            let rank = axes.elems.len();
            quote!(#rank)
        }
        _ => quote!(_),
    };
    let (item, body, span) = (
        Ident::new("__item", Span::mixed_site()),
        &closure.body,
        index.span(),
    );
    let (name, support) = (Ident::new("each", span), support(Span::call_site()));
    let output = output(closure);
    let signature: Signature = parse_quote!(fn #name(#item: Item<#rank>) -> #output);
    let block = parse_quote_spanned!(span=> { let #index = #item.index(); #body });
    let (captures, twin) = translate_closure(&signature, &block, true)?;
    let parts = parts(&captures, &quote!(#item: ::wavelaunch::Item<#rank>), &twin);
    let each = Ident::new("each", Span::mixed_site());
    Ok(quote! {
        match #support::each::<#rank, { #support::IS_SEARCHED }, _, _, _, _, _>(#parts) {
            #each => {
                use #support::Valued as _;
                #each.finish()
            }
        }
    })
}

pub fn device_fn(given: &Expr) -> syn::Result<TokenStream> {
    let closure = closure(given, "device_fn!(|x: f32| a * x)")?;
    let (patterns, types): (Vec<_>, Vec<_>) = (closure.inputs.iter())
        .map(|input| match input {
            Pat::Type(syn::PatType { pat, ty, .. }) => (quote!(#pat), quote!(#ty)),
            pattern => (quote!(#pattern), quote!(_)),
        })
        .unzip();
    let output = output(closure);
    let (body, span) = (&closure.body, closure.span());
    let name = Ident::new("device_fn", span);
    let signature: Signature = parse_quote!(fn #name(#(#patterns: #types),*) -> #output);
    let (captures, twin) =
        translate_closure(&signature, &parse_quote_spanned!(span=> { #body }), false)?;
    let parts = parts(&captures, &quote!((#(#patterns,)*): (#(#types,)*)), &twin);
    let support = support(Span::call_site());
    Ok(quote!(#support::device_fn(::core::marker::PhantomData, #parts)))
}

/// The captures, a closure that gives their names, and the twin.
fn parts(captures: &[Captured], params: &TokenStream, twin: &TokenStream) -> TokenStream {
    let (mut held, mut seen) = (quote!(()), quote!(()));
    for Captured {
        place,
        name,
        is_written,
        ..
    } in captures.iter().rev()
    {
        let (span, support) = (name.span(), support(name.span()));
        let capture = match is_written {
            true => {
                quote_spanned!(span=> #support::capture_mut({ use #support::Reborrow as _; #place.borrow_for_a_kernel() }))
            }
            false => quote_spanned!(span=> #support::capture(&#place)),
        };
        (held, seen) = (quote!((#capture, #held)), quote!((mut #name, #seen)));
    }
    let texts = captures.iter().map(|capture| &capture.text);
    let lints = allowed_lints();
    quote!(#held, || &[#(#texts),*], #lints #[inline(always)] |#seen, #params| { #twin })
}
