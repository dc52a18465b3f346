//! Stand-ins for the methods that a body calls, so that a missing one gives an error in the user's
//! terms, and not one about a twin.
//!
//! For `x.sqr()`, the body gets a local trait with a `device_sqr`. Its `impl` has a bound that no
//! type meets, so it never hides a real twin. If there is none, rustc gives that bound's message.
//!
//! rustc does so only if no other bound is unmet, and the twins of numbers and iterators have
//! theirs. So for such a name as `abs`, the stand-in does apply, and its result is no describer. It
//! takes `&mut self`, which rustc tries last on a value, so a real twin usually wins. But it would
//! be ambiguous with a twin that takes `&mut self` too, and on a `&mut` it would win. So it is
//! implemented only for the types where neither can happen.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Expr, ExprMethodCall, GenericArgument, Ident};

use super::borrow::Borrows;
use super::scope::Holds;
use super::{Translator, bare};
use crate::names::{CHANGES, READS_A_LIST, is_built_in, is_lacking, lists};
use crate::signature::method_name;
use crate::support;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    NoTypes,
    Iterators,
    NumbersAndOptions,
    AllTypes,
}

struct StandIn {
    twin: Ident,
    arguments: usize,
    generics: usize,
    reach: Reach,
}

/// The stand-ins of one body, by name.
#[derive(Default)]
pub struct StandIns {
    methods: BTreeMap<String, StandIn>,
    /// The twins that even a stand-in for no types would make ambiguous, as in `<_>::from(x)`.
    without: BTreeSet<String>,
    /// A function in the body would see them too, beside its own.
    pub is_barred: bool,
}

impl Translator<'_> {
    /// `name` is that of a function of a type or trait, as in `Metres::new`.
    pub(super) fn note_path(&mut self, name: &Ident, is_qualified: bool) {
        if is_qualified {
            self.stand_ins.without.insert(method_name(name).to_string());
        } else {
            self.stand_ins.add(name, 0, 0, Reach::NoTypes);
        }
    }

    pub(super) fn note_method(&mut self, call: &ExprMethodCall) {
        let name = call.method.unraw().to_string();
        // Whether a built-in twin of this name may have a bound of its own to report.
        let has_bounds = is_built_in(&name) && name != "shape"
            || is_lacking(&name)
            || lists("clone into_iter", &name);
        let reach = match self.holds(&call.receiver) {
            _ if self.is_iterator(&call.receiver) && !lists("len is_empty", &name) => {
                Reach::Iterators
            }
            // It would hide the real twin from a slice, or clash with it.
            _ if lists(CHANGES, &name) || lists(READS_A_LIST, &name) || name == "take" => {
                Reach::NoTypes
            }
            _ if !has_bounds => Reach::NoTypes,
            Holds::FixedValue | Holds::SharedReference => Reach::AllTypes,
            Holds::Value if is_built_in(&name) => Reach::NumbersAndOptions,
            _ if is_lacking(&name) => Reach::NumbersAndOptions,
            _ => Reach::NoTypes,
        };
        let generics = call.turbofish.iter().flat_map(|generics| &generics.args);
        let types = generics.filter(|generic| matches!(generic, GenericArgument::Type(_)));
        self.stand_ins
            .add(&call.method, call.args.len(), types.count(), reach);
    }

    pub(super) fn holds(&self, expr: &Expr) -> Holds {
        match bare(expr) {
            _ if self.is_captured(expr)
                || self.borrows(expr) == Borrows::Perhaps
                    && !matches!(bare(expr), Expr::MethodCall(_)) =>
            {
                Holds::Anything
            }
            Expr::Path(path) => {
                let variable = path
                    .path
                    .get_ident()
                    .and_then(|name| self.variable_holds(name));
                variable.unwrap_or(Holds::Value)
            }
            // An `Arg` can have a `&mut` in it.
            Expr::Field(field) => match self.holds(&field.base) {
                Holds::SharedReference => Holds::Anything,
                other => other,
            },
            Expr::Index(index) => match self.holds(&index.expr) {
                Holds::FixedValue | Holds::SharedReference => Holds::FixedValue,
                _ => Holds::Value,
            },
            Expr::Binary(_)
            | Expr::Call(_)
            | Expr::Cast(_)
            | Expr::Lit(_)
            | Expr::MethodCall(_) => Holds::Value,
            _ => Holds::Anything,
        }
    }
}

impl StandIns {
    fn add(&mut self, name: &Ident, arguments: usize, generics: usize, reach: Reach) {
        let stand_in = self
            .methods
            .entry(name.unraw().to_string())
            .or_insert(StandIn {
                twin: Ident::new(&method_name(name).to_string(), Span::call_site()),
                arguments,
                generics,
                reach,
            });
        stand_in.reach = stand_in.reach.min(reach);
    }

    pub fn declarations(&self) -> TokenStream {
        let support = support(Span::call_site());
        let reaches: BTreeSet<_> = self.methods.values().map(|method| method.reach).collect();
        let traits = reaches
            .into_iter()
            .filter(|_| !self.is_barred)
            .map(|reach| {
                let methods = self.methods.values().filter(|method| method.reach == reach);
                let methods =
                    methods.filter(|method| !self.without.contains(&method.twin.to_string()));
                let methods = methods.map(StandIn::declaration);
                let (name, bound) = match reach {
                    Reach::NoTypes => (
                        "MarkedWithDevice",
                        quote!(?::core::marker::Sized + #support::lacking::DeviceMethod),
                    ),
                    Reach::Iterators => ("BuiltInForIterators", quote!(#support::Sequence)),
                    Reach::NumbersAndOptions => (
                        "BuiltInOrMarkedWithDevice",
                        quote!(#support::lacking::NumberOrOption),
                    ),
                    Reach::AllTypes => (
                        "MarkedWithDeviceOrBuiltIn",
                        quote!(#support::lacking::Receiver),
                    ),
                };
                let name = format_ident!("__{name}");
                let shown = match reach {
                    Reach::NoTypes => quote!(()),
                    _ => quote!(__T),
                };
                quote! {
                    #[allow(dead_code, non_snake_case)]
                    trait #name { type Shown; #(#methods)* }
                    impl<__T: #bound> #name for __T { type Shown = #shown; }
                }
            });
        traits.collect()
    }
}

impl StandIn {
    fn declaration(&self) -> TokenStream {
        let (support, twin) = (support(Span::call_site()), &self.twin);
        if self.reach == Reach::NoTypes {
            // Only with `&mut self` does rustc use the bound's message for a reference too.
            return quote!(fn #twin(&mut self) {});
        }
        // The first is the result too, which rustc then infers.
        let generics = (0..self.generics.max(1)).map(|index| format_ident!("__G{index}"));
        let arguments = (0..self.arguments).map(|_| quote!(_: impl ::core::marker::Sized));
        quote! {
            fn #twin<#(#generics),*>(&mut self, #(#arguments),*) -> (__G0, Self::Shown) {
                #support::never()
            }
        }
    }
}
