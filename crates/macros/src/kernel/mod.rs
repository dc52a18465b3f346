//! `#[kernel]`.

mod closures;
mod fit;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{
    Expr, FnArg, Generics, Ident, ItemFn, PatType, PathArguments, ReturnType, Signature, Token,
    Type,
};

use crate::check::check;
use crate::closure_params::{callee_arguments, takes_closures};
use crate::names::is_primitive;
use crate::passing::{Borrow, Passing};
use crate::signature::{self, add_bound, generic_names, last_segment, param_name};
use crate::{accesses, body, device, refuse, support, twin};
use fit::Fit;

/// What stands in `#[kernel(..)]`.
#[derive(Default)]
struct Options {
    group_size: Option<Expr>,
    per_item: Option<Expr>,
    require: Vec<Expr>,
    exact: bool,
}

impl Options {
    fn parse(tokens: TokenStream) -> syn::Result<Self> {
        let mut options = Self::default();
        let parser = syn::meta::parser(|meta| {
            let name = meta
                .path
                .get_ident()
                .map(Ident::to_string)
                .unwrap_or_default();
            match name.as_str() {
                "group_size" if options.group_size.is_none() => {
                    options.group_size = Some(meta.value()?.parse()?);
                }
                "per_item" if options.per_item.is_none() => {
                    options.per_item = Some(meta.value()?.parse()?);
                }
                "group_size" | "per_item" => return Err(meta.error("this option is given twice")),
                "require" => options.require.push(meta.value()?.parse()?),
                "exact" => options.exact = true,
                _ => {
                    let known = "`group_size`, `per_item`, `require` and `exact`";
                    return Err(meta.error(format!("a kernel's options are {known}")));
                }
            }
            Ok(())
        });
        parser.parse2(tokens)?;
        Ok(options)
    }
}

/// A parameter after the item.
struct Param {
    name: Ident,
    ty: Type,
    /// The values of a `#[tune]` parameter.
    tuned: Option<Vec<Expr>>,
    fit: Option<Fit>,
}

impl Param {
    /// Also takes the `#[tune]` attribute off.
    fn take(param: &mut PatType, index: usize, generics: &Generics) -> syn::Result<Self> {
        if let ty @ Type::Slice(_) = Passing::of(&param.ty).target {
            return refuse(
                ty,
                "a device cannot see the host's slice; use an `Array<T>` or a fixed `[T; N]`",
            );
        }
        let mut tuned = None;
        if let Some(at) = param
            .attrs
            .iter()
            .position(|attr| attr.path().is_ident("tune"))
        {
            let attribute = param.attrs.remove(at);
            let values =
                attribute.parse_args_with(Punctuated::<Expr, Token![,]>::parse_terminated)?;
            if values.is_empty() {
                return refuse(
                    attribute,
                    "list the values to try, as in `#[tune(8, 16, 32)]`",
                );
            }
            tuned = Some(values.into_iter().collect());
            // It may be used by the kernel's options alone.
            param
                .attrs
                .push(syn::parse_quote!(#[allow(unused_variables)]));
        }
        let name = param_name(&param.pat, index);
        Ok(Self {
            fit: Fit::of(&name, &param.ty, generics).filter(|_| tuned.is_none()),
            name,
            ty: (*param.ty).clone(),
            tuned,
        })
    }

    /// `ty`, which is its own type or the host's, as generated code names it.
    fn fitted(&self, ty: &Type) -> Type {
        (self.fit.as_ref()).map_or_else(|| ty.clone(), |fit| fit.apply(ty))
    }
}

struct Kernel {
    /// The twin's signature.
    signature: Signature,
    rank: TokenStream,
    grouped: bool,
    /// What it returns, if anything.
    value: Option<Type>,
    params: Vec<Param>,
    options: Options,
}

pub fn expand(options: TokenStream, function: ItemFn) -> syn::Result<TokenStream> {
    let (attrs, vis, block, mut signature) =
        (function.attrs, function.vis, function.block, function.sig);
    check(&signature)?;
    let bodies = match takes_closures(&signature) {
        true => closures::take_from_the_host(&mut signature)?,
        false => Vec::new(),
    };
    let kernel = Kernel::parse(signature, Options::parse(options)?)?;
    let support = support(Span::call_site());
    let (signature, rank) = (&kernel.signature, &kernel.rank);

    let twin = kernel.twin(&block);
    let (inherited, lints) = (device::inherited(&attrs), twin::allowed_lints());
    let (define, options, run) = (kernel.define(), kernel.options(), kernel.run(&block));

    let name = &signature.ident;
    let mut generics = signature.generics.clone();
    generics.params.insert(0, syn::parse_quote!('launch));
    let passed: Vec<_> = kernel
        .params
        .iter()
        .filter(|param| param.tuned.is_none())
        .collect();
    for param in &passed {
        let ty = signature::bare(&param.ty);
        if kernel.is_generic(ty) {
            add_bound(&mut generics, quote!(#ty: 'launch));
        }
    }
    for (body, _) in &bodies {
        add_bound(&mut generics, quote!(#body: 'launch));
    }
    let (turbofish, bounds) = (kernel.turbofish(), &generics.where_clause);
    let names: Vec<_> = passed.iter().map(|param| &param.name).collect();
    let types: Vec<_> = passed
        .iter()
        .map(|param| kernel.host_type(&param.ty))
        .collect();
    let targets = (passed.iter()).map(|p| Passing::of(&p.ty).lend(p.name.to_token_stream()));
    let same_types = passed.iter().filter_map(|param| {
        let passing = Passing::of(&param.ty);
        let target = passing.target;
        if passing.borrow == Borrow::None && is_spelled_as_number(target) {
            return Some(quote_spanned! {target.span()=>
                ::wavelaunch::__private::rename_your_own_number_type::<#target>();
            });
        }
        let (host, fitted) = (spelled_array(&passing)?, param.fitted(target));
        Some(quote_spanned! {target.span()=>
            ::wavelaunch::__private::rename_your_own_array_type::<#fitted, #host>();
        })
    });
    let fits = passed.iter().zip(&types).filter_map(|(param, ty)| {
        let (check, name) = (param.fit.as_ref()?.check(&param.ty), &param.name);
        let ty = param.fitted(&syn::parse_quote!(#ty));
        Some(quote!(#check let #name: #ty = #name;))
    });
    let launch = Ident::new("launch", Span::mixed_site());
    let (result, wrapped) = match &kernel.value {
        Some(ty) => (
            quote!(::wavelaunch::Values<'launch, #ty, #rank>),
            quote_spanned!(ty.span()=> #support::values::<#ty, #rank>(#launch)),
        ),
        None => (
            quote!(::wavelaunch::Launch<'launch, #rank>),
            quote!(#launch),
        ),
    };
    let mut function = quote! {
        fn #name #generics(#(#names: #types),*) -> #result #bounds {
            #inherited #twin
            #lints #define
            #lints #options
            #lints #run
            #(#fits)*
            #(#same_types)*

            // The arguments are collected in the order that the definition lists them, and their
            // types keep every array borrowed for `'launch`.
            unsafe {
                #[allow(unused_mut)]
                let mut #launch = #support::launch(__wavelaunch_define #turbofish);
                #(#support::Collect::collect(#targets, #support::arguments(&mut #launch));)*
                #wrapped
            }
        }
    };
    if !bodies.is_empty() {
        let head = syn::parse2(quote!(fn #name #generics(#(#names: #types),*) -> #result #bounds))?;
        function = closures::with_unnamed_bodies(head, &bodies, &function);
    }
    Ok(quote! {
        #(#attrs)*
        #[allow(clippy::too_many_arguments, clippy::multiple_bound_locations)]
        #[allow(clippy::undocumented_unsafe_blocks)]
        #vis #function
    })
}

/// What the host passes for a borrowed type that is spelled `Array`, in a form that reads well and
/// lets rustc infer the element's type.
fn spelled_array(passing: &Passing<'_>) -> Option<TokenStream> {
    let segment = last_segment(passing.target)?;
    let arguments = &segment.arguments;
    (segment.ident == "Array" && passing.borrow != Borrow::None)
        .then(|| quote!(::wavelaunch::ArrayRef #arguments))
}

fn is_spelled_as_number(ty: &Type) -> bool {
    last_segment(ty).is_some_and(|segment| is_primitive(&segment.ident))
}

impl Kernel {
    fn parse(mut signature: Signature, options: Options) -> syn::Result<Self> {
        let needs_item = "a kernel's first parameter is its item, such as `item: Item<1>` or \
                          `item: GroupItem<2>`";
        let item = match signature.inputs.first() {
            Some(FnArg::Typed(first)) => last_segment(&first.ty).ok_or(first.to_token_stream()),
            Some(receiver) => Err(receiver.to_token_stream()),
            None => Err(signature.ident.to_token_stream()),
        };
        let item = item.or_else(|tokens| refuse(tokens, needs_item))?;
        let grouped = item.ident == "GroupItem";
        let rank = match &item.arguments {
            PathArguments::AngleBracketed(rank) if grouped || item.ident == "Item" => {
                rank.args.first().to_token_stream()
            }
            _ => return refuse(item, needs_item),
        };

        let value = match &signature.output {
            ReturnType::Type(_, ty) if !matches!(&**ty, Type::Tuple(it) if it.elems.is_empty()) => {
                Some((**ty).clone())
            }
            _ => None,
        };
        if let Some(ty) = value.as_ref().filter(|_| grouped) {
            return refuse(
                ty,
                "only an `Item` kernel can return a value; write a group's results to a `&mut Array`",
            );
        }

        if let Ok(literal) = syn::parse2::<syn::LitInt>(rank.clone())
            && !matches!(literal.base10_parse(), Ok(1..=6u8))
        {
            return refuse(
                &literal,
                format!(
                    "a range has from 1 to 6 axes, not {literal}; merge axes, and take the index \
                     apart with `/` and `%`"
                ),
            );
        }

        let mut params = Vec::new();
        for (index, input) in signature.inputs.iter_mut().enumerate().skip(1) {
            if let FnArg::Typed(param) = input {
                params.push(Param::take(param, index, &signature.generics)?);
            }
        }
        let mut kernel = Self {
            signature,
            rank,
            grouped,
            value,
            params,
            options,
        };
        kernel.bound_generic_params();
        Ok(kernel)
    }

    fn is_generic(&self, ty: &Type) -> bool {
        let Type::Path(path) = ty else { return false };
        self.signature
            .generics
            .type_params()
            .any(|param| path.path.is_ident(&param.ident))
    }

    /// Spares the user from saying that a parameter of generic type must be fit for a kernel.
    fn bound_generic_params(&mut self) {
        for param in &self.params {
            let Passing { borrow, target } = Passing::of(&param.ty);
            if self.is_generic(target) {
                let support = support(target.span());
                let bound = match borrow {
                    Borrow::None => quote!(ByValue),
                    Borrow::Shared => quote!(Arg),
                    Borrow::Mutable => quote!(Writable),
                };
                let generics = &mut self.signature.generics;
                add_bound(generics, quote!(#target: #support::#bound));
            }
        }
    }

    /// The type that callers pass, which borrows for as long as the launch lives.
    fn host_type(&self, ty: &Type) -> TokenStream {
        let passing = Passing::of(ty);
        let (target, support) = (passing.target, support(passing.target.span()));
        let host = spelled_array(&passing).unwrap_or_else(|| match passing.borrow {
            _ if is_spelled_as_number(target) || self.is_generic(target) => {
                target.to_token_stream()
            }
            Borrow::None if let Some(arguments) = callee_arguments(target) => {
                quote!(#support::DeviceFn #arguments)
            }
            Borrow::None => {
                quote_spanned!(target.span()=> <#target as #support::ByValue>::Lent<'launch>)
            }
            _ => {
                let arg = passing.as_arg();
                quote!(#arg::Host)
            }
        });
        match passing.borrow {
            Borrow::None => host,
            Borrow::Shared => quote!(&'launch #host),
            Borrow::Mutable => quote!(&'launch mut #host),
        }
    }

    /// The arguments that name a nested function, which has the kernel's generics.
    fn turbofish(&self) -> TokenStream {
        let names = generic_names(&self.signature.generics);
        quote!(::<#(#names),*>)
    }

    fn tuned(&self) -> impl Iterator<Item = (&Param, &Vec<Expr>)> {
        self.params
            .iter()
            .filter_map(|param| Some((param, param.tuned.as_ref()?)))
    }

    fn twin(&self, block: &syn::Block) -> TokenStream {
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
    fn define(&self) -> TokenStream {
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
    fn options(&self) -> TokenStream {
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
    fn run(&self, body: &syn::Block) -> TokenStream {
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
