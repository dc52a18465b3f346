//! How one parameter of a kernel, or one field of an `Arg`, reaches an item.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::Type;
use syn::spanned::Spanned;

use crate::signature::bare;
use crate::support;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Borrow {
    None,
    Shared,
    Mutable,
}

pub struct Passing<'a> {
    pub borrow: Borrow,
    /// The type without its `&` or `&mut`.
    pub target: &'a Type,
}

impl<'a> Passing<'a> {
    pub fn of(ty: &'a Type) -> Self {
        let (borrow, target) = match bare(ty) {
            Type::Reference(to) if to.mutability.is_some() => (Borrow::Mutable, bare(&to.elem)),
            Type::Reference(to) => (Borrow::Shared, bare(&to.elem)),
            target => (Borrow::None, target),
        };
        Self { borrow, target }
    }

    /// A shared reference to the target, given the host's `value`.
    pub fn lend(&self, value: TokenStream) -> TokenStream {
        match self.borrow {
            Borrow::None => quote!(&#value),
            _ => quote!(&*#value),
        }
    }

    /// `<Target as Arg>`.
    pub fn as_arg(&self) -> TokenStream {
        let (target, support) = (self.target, support(self.target.span()));
        quote_spanned!(target.span()=> <#target as #support::Arg>)
    }

    /// Its `Param`, given whether whatever holds it may be written through.
    pub fn describe(&self, writable: &TokenStream) -> TokenStream {
        let (arg, support) = (self.as_arg(), support(self.target.span()));
        let target = self.target;
        match self.borrow {
            Borrow::None => quote!(#arg::param(#writable)),
            Borrow::Shared => quote!(#support::shared_param::<#target>()),
            Borrow::Mutable => quote!(#support::mutable_param::<#target>(#writable)),
        }
    }

    /// The type of the room that an item needs for it.
    pub fn held(&self) -> TokenStream {
        let (arg, target, support) = (self.as_arg(), self.target, support(Span::call_site()));
        match self.borrow {
            Borrow::None => quote!(#arg::Held),
            _ => quote!(#support::Pointee<#target>),
        }
    }

    /// An unsafe call that makes an item's own copy. `held` is a pointer to its room.
    pub fn build(
        &self,
        raw: &TokenStream,
        held: &TokenStream,
        context: &TokenStream,
    ) -> TokenStream {
        let (arg, target, support) = (self.as_arg(), self.target, support(Span::call_site()));
        match self.borrow {
            Borrow::None => quote!(#arg::build(#raw, #held, #context)),
            Borrow::Shared => {
                quote!(&*#support::Pointee::<#target>::build(#raw, #held, #context.read_only()))
            }
            Borrow::Mutable => quote!(#support::Pointee::<#target>::build(#raw, #held, #context)),
        }
    }
}
