//! Reads a kernel's options and signature.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{
    Expr, FnArg, Generics, Ident, PatType, PathArguments, ReturnType, Signature, Token, Type,
};

use super::fit::Fit;
use crate::passing::{Borrow, Passing};
use crate::signature::{add_bound, last_segment, param_name};
use crate::{refuse, support};

/// What stands in `#[kernel(..)]`.
#[derive(Default)]
pub struct Options {
    pub group_size: Option<Expr>,
    pub per_item: Option<Expr>,
    pub require: Vec<Expr>,
    pub exact: bool,
}

impl Options {
    pub fn parse(tokens: TokenStream) -> syn::Result<Self> {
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
pub struct Param {
    pub name: Ident,
    pub ty: Type,
    /// The values of a `#[tune]` parameter.
    pub tuned: Option<Vec<Expr>>,
    pub fit: Option<Fit>,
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
    pub fn fitted(&self, ty: &Type) -> Type {
        (self.fit.as_ref()).map_or_else(|| ty.clone(), |fit| fit.apply(ty))
    }
}

pub struct Kernel {
    /// The twin's signature.
    pub signature: Signature,
    pub rank: TokenStream,
    pub grouped: bool,
    /// What it returns, if anything.
    pub value: Option<Type>,
    pub params: Vec<Param>,
    pub options: Options,
}

impl Kernel {
    pub fn parse(mut signature: Signature, options: Options) -> syn::Result<Self> {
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

    pub fn is_generic(&self, ty: &Type) -> bool {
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
}
