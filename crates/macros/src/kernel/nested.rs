//! The functions that are nested in the one that the host calls.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Expr, FnArg, Ident};

use super::parse::{Kernel, Options, Param};
use crate::passing::Passing;
use crate::signature::generic_names;
use crate::{accesses, body, support, twin};

impl Kernel {
    /// The arguments that name a nested function, which has the kernel's generics.
    pub fn turbofish(&self) -> TokenStream {
        let names = generic_names(&self.signature.generics);
        quote!(::<#(#names),*>)
    }

    fn tuned(&self) -> impl Iterator<Item = (&Param, &Vec<Expr>)> {
        self.params
            .iter()
            .filter_map(|param| Some((param, param.tuned.as_ref()?)))
    }

    pub fn twin(&self, block: &syn::Block) -> TokenStream {
        let mut fitted = self.signature.clone();
        for (input, param) in fitted.inputs.iter_mut().skip(1).zip(&self.params) {
            if let FnArg::Typed(input) = input {
                *input.ty = param.fitted(&param.ty);
            }
        }
        let is_generic = !generic_names(&fitted.generics).is_empty();
        let body = body::translate(&self.signature, block, true, is_generic);
        twin::with_body(
            &syn::Visibility::Inherited,
            &fitted,
            &format_ident!("__wavelaunch_twin"),
            None,
            &body,
        )
    }

    /// The function that tells the library all about the kernel. Its address names the kernel.
    pub fn define(&self) -> TokenStream {
        let support = support(Span::call_site());
        let (generics, turbofish) = (&self.signature.generics, self.turbofish());
        let bounds = &generics.where_clause;
        let mut tuned = 0..;
        let params = self.params.iter().map(|param| {
            let (name, ty) = (param.name.unraw().to_string(), &param.fitted(&param.ty));
            let described = match param.tuned.as_ref().and_then(|_| tuned.next()) {
                Some::<usize>(index) => quote!(#support::tuned_param::<#ty>(#index)),
                None => Passing::of(ty).describe(&quote!(true)),
            };
            quote!((#name, #described))
        });
        let params: Vec<_> = params.collect();
        let tunes = self.tuned().map(|(Param { name, ty, .. }, values)| {
            let name = name.unraw().to_string();
            quote!(#support::Tune::new::<#ty>(#name, &[#(#values),*]))
        });
        let unused = (self.signature.inputs.iter()).map(|_| quote!(#support::never()));
        let (rank, grouped) = (&self.rank, self.grouped);
        let Options { exact, require, .. } = &self.options;
        quote! {
            fn __wavelaunch_define #generics() -> #support::Definition #bounds {
                #support::Definition {
                    source: #support::Source {
                        instance: #support::instance(|| __wavelaunch_twin #turbofish(#(#unused),*).1),
                        params: ::std::vec![#(#params),*],
                        rank: #rank,
                        grouped: #grouped,
                        exact: #exact,
                    },
                    tunes: ::std::vec![#(#tunes),*],
                    options: __wavelaunch_options #turbofish,
                    requirement: ::core::stringify!(#(#require)&&*),
                    run: __wavelaunch_run #turbofish,
                    is_searched: #support::IS_SEARCHED,
                }
            }
        }
    }

    /// The function that evaluates the options for one choice of tuned values.
    pub fn options(&self) -> TokenStream {
        let support = support(Span::call_site());
        let values = Ident::new("tuned", Span::mixed_site());
        let generics = &self.signature.generics;
        let bounds = &generics.where_clause;
        let bindings = self.tuned().enumerate().map(|(index, (Param { name, ty, .. }, _))| {
            quote!(let #name: #ty = #support::Tunable::from_tuned(#values[#index]);)
        });
        let (rank, require) = (&self.rank, &self.options.require);
        let [group_size, per_item] =
            [&self.options.group_size, &self.options.per_item].map(|shape| match shape {
                Some(shape) => quote!(#support::option_shape::<#rank>(#shape)),
                None => quote!(::core::option::Option::None),
            });
        quote! {
            #[allow(unused_variables, non_snake_case)]
            fn __wavelaunch_options #generics(#values: &[i64]) -> ::core::option::Option<#support::Options> #bounds {
                #(#bindings)*
                (true #(&& (#require))*)
                    .then(|| #support::Options { group_size: #group_size, per_item: #per_item })
            }
        }
    }

    /// The function that runs some items on the CPU.
    pub fn run(&self, body: &syn::Block) -> TokenStream {
        let support = support(Span::call_site());
        let [chunk, reader, item, raw, context] = ["chunk", "reader", "item", "raw", "context"]
            .map(|n| Ident::new(n, Span::mixed_site()));
        let (generics, turbofish) = (&self.signature.generics, self.turbofish());
        let bounds = &generics.where_clause;
        let (mut reads, mut rooms, mut arguments) = (Vec::new(), Vec::new(), Vec::new());
        for (index, param) in self.params.iter().enumerate() {
            let (field, ty) = (syn::Index::from(index), &param.fitted(&param.ty));
            if param.tuned.is_some() {
                reads.push(quote!(<#ty as #support::Tunable>::from_tuned(#reader.tuned())));
                arguments.push(quote!(#raw.#field));
                continue;
            }
            let passing = Passing::of(ty);
            let room = format_ident!("held_{index}", span = Span::mixed_site());
            let (arg, held) = (passing.as_arg(), passing.held());
            reads.push(quote!(#arg::raw(&mut #reader)));
            rooms.push(quote!(let mut #room = ::core::mem::MaybeUninit::<#held>::uninit();));
            let pointer = quote!(#room.as_mut_ptr());
            arguments.push(passing.build(&quote!(#raw.#field), &pointer, &quote!(#context)));
        }
        let call = quote!(#(#rooms)* __wavelaunch_twin #turbofish(#item, #(#arguments),*).0);
        // The launch has the rank that the item seems to have, so its type must have it too.
        let rank = &self.rank;
        let run = match self.grouped {
            true => quote! {
                #support::run_groups::<_, _, #rank>(#chunk, &(#(#reads,)*), #[inline(always)] |#item, #raw| async move {
                    let #context = #support::Context::GROUP;
                    #call.await
                })
            },
            false => {
                let names: Vec<_> = self.params.iter().map(|param| &param.name).collect();
                let hide = accesses::are_many(body, &names).then(
                    || quote!(let (#item, #context) = #support::hide_index(#item, #context);),
                );
                quote! {
                    #support::run_items::<_, _, #rank>(#chunk, (#(#reads,)*), #[inline(always)] |#item, #raw, #context| { #hide #call })
                }
            }
        };
        quote! {
            #[allow(unused_variables, unused_mut)]
            unsafe fn __wavelaunch_run #generics(#chunk: &#support::Chunk<'_>) #bounds {
                // The chunk's arguments were collected from these very types.
                unsafe {
                    let mut #reader = #chunk.reader();
                    #run
                }
            }
        }
    }
}
