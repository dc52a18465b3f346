//! Closures, and functions as values.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{
    Expr, ExprCall, ExprClosure, ExprPath, GenericArgument, Ident, Pat, PatType, ReturnType, Type,
};

use super::borrow::Borrows;
use super::call::{NO_WAITING, is_capitalised, lends_an_element, owner_and_twin, owner_of};
use super::{Code, Translator, bare, each, exit, line};
use crate::closure_params::callee_arguments;
use crate::names::{is_built_in, is_primitive, lists};
use crate::signature::generic_names;
use crate::{refuse, support};

/// The built-ins of numbers that take two. Those that take more are seldom passed on.
const BINARY: &str = "\
    min max powf powi pow hypot atan2 copysign cmp partial_cmp total_cmp abs_diff midpoint \
    rem_euclid div_euclid wrapping_add wrapping_sub wrapping_mul saturating_add saturating_sub \
    saturating_mul checked_add checked_sub checked_mul";

/// Makes a kernel's `device_fn!` parameter a real closure, which is how the body uses it.
pub fn from_callee(param: &PatType) -> Option<TokenStream> {
    let (Pat::Ident(name), GenericArgument::Type(Type::Tuple(inputs))) =
        (&*param.pat, callee_arguments(&param.ty)?.args.first()?)
    else {
        return None;
    };
    let (types, name) = (inputs.elems.iter(), &name.ident);
    let names: Vec<_> = (0..inputs.elems.len())
        .map(|index| format_ident!("__given{index}"))
        .collect();
    Some(
        quote!(let mut #name = { #[inline(always)] |#(#names: #types),*| #name.call((#(#names,)*)) };),
    )
}

impl Translator<'_> {
    /// Whether `expr` is a closure, or a reference to one.
    pub(super) fn is_closure(&self, expr: &Expr) -> bool {
        match bare(expr) {
            Expr::Closure(_) => true,
            Expr::Reference(reference) => self.is_closure(&reference.expr),
            Expr::Unary(unary) => self.is_closure(&unary.expr),
            Expr::Block(block) => {
                matches!(block.block.stmts.last(), Some(syn::Stmt::Expr(tail, None)) if self.is_closure(tail))
            }
            Expr::Path(path) => {
                self.variables(path)
                    .last()
                    .is_some_and(|variable| variable.is_closure)
                    || self.built_in_arity(path).is_some()
            }
            _ => false,
        }
    }

    /// A closure, whose native code can stand only as an argument or at the end of a block. Only as
    /// an argument are the types of its parameters known at once.
    pub(super) fn closure(
        &mut self,
        closure: &ExprClosure,
        is_argument: bool,
    ) -> syn::Result<Code> {
        if closure.asyncness.is_some() {
            return refuse(closure, "code that runs on a device cannot be `async`");
        }
        let (depth, first_own, first_mention) =
            (self.visible.len(), self.bindings.len(), self.mentions.len());
        let outer = (
            std::mem::take(&mut self.labels),
            std::mem::take(&mut self.returns),
        );
        self.closures += 1;
        let mut copies = TokenStream::new();
        let (params, param_trees) = each(&closure.inputs, |input| match input {
            Pat::Type(param) => {
                let (Code { native, tree }, ty) = (self.typed_pattern(param)?, &param.ty);
                Ok(Code::new(quote!(#native: #ty), tree))
            }
            pattern if is_argument => {
                let (code, own) = self.item_pattern(pattern, Borrows::Perhaps)?;
                copies.extend(own);
                Ok(code)
            }
            pattern => self.pattern(pattern, false, Borrows::Perhaps),
        })?;
        let (body, body_tree) = self.conditionally(|this| this.expr(&closure.body))?.split();
        let (witnesses, returns) = (self.close_scope(depth), self.returns);
        self.closures -= 1;
        (self.labels, self.returns) = outer;

        let mut moved = self.mentions[first_mention..].to_vec();
        moved.retain(|id| *id < first_own);
        if closure.capture.is_none() {
            for id in moved.drain(..) {
                self.bindings[id].is_in_a_closure = true;
            }
        }
        moved.sort_unstable();
        moved.dedup();
        let moved = moved.into_iter().map(|id| id as u32);

        let span = closure.inputs_begin.span;
        let (keyword, output, exit, line) = (&closure.capture, &closure.output, exit(), line(span));
        let ty = match output {
            ReturnType::Default => quote!(_),
            ReturnType::Type(_, ty) => quote!(#ty),
        };
        // With a statement of its own, the body's scratch cells end before its variables do.
        let result = Ident::new("__result", Span::mixed_site());
        Ok(Code {
            native: quote_spanned! {span=>
                #[inline(always)] #keyword |#(#params),*| #output {
                    #copies #witnesses let #result: #ty = #exit: { (#body) }; #result
                }
            },
            tree: quote!(Expr::Closure(&Closure {
                line: #line,
                params: &[#(#param_trees),*],
                moved: &[#(#moved),*],
                returns: #returns,
                body: #body_tree,
            })),
        })
    }

    /// `|a, b| path(a, b)`, with that many parameters.
    pub(super) fn forwarding(&mut self, path: &ExprPath, arity: usize) -> syn::Result<Code> {
        let names: Vec<_> = (0..arity).map(|_| self.temporary(path.span())).collect();
        self.closure(
            &syn::parse_quote_spanned!(path.span()=> |#(#names),*| #path(#(#names),*)),
            false,
        )
    }

    /// Whether `path` may name a function: it is in lower case, and no variable.
    pub(super) fn may_be_function(&self, path: &ExprPath) -> bool {
        let is_generic = |name: &Ident| path.path.is_ident(name);
        path.path
            .segments
            .last()
            .is_some_and(|last| !is_capitalised(&last.ident))
            && self.variables(path).next().is_none()
            && !generic_names(&self.generics).into_iter().any(is_generic)
    }

    /// How many arguments `path` takes, if it is a built-in such as `f32::max` or `T::sqrt`.
    pub(super) fn built_in_arity(&self, path: &ExprPath) -> Option<usize> {
        let (owner, name) = (
            owner_of(path)?,
            path.path.segments.last()?.ident.to_string(),
        );
        if owner == "cmp" && lists("min max", &name) {
            return Some(2);
        }
        let is_generic = generic_names(&self.generics).contains(&owner);
        (is_generic && (is_built_in(&name) || name == "rsqrt")
            || is_primitive(owner) && self.may_be_function(path))
        .then(|| 1 + usize::from(lists(BINARY, name)))
    }

    /// A function or a constant, whichever rustc finds that `path` is.
    pub(super) fn named(&mut self, path: &ExprPath) -> syn::Result<Code> {
        let ((slot, hole), span, support) = (
            self.slot("named", path.span()),
            path.span(),
            support(path.span()),
        );
        let (owner, twin) = match self.owned_twin(path)? {
            Some(twin) => (
                quote_spanned!(span=> ::core::marker::PhantomData::<#support::Method>),
                twin,
            ),
            None => owner_and_twin(path, &quote_spanned!(span=> #support::NoTwin), None),
        };
        let value = quote_spanned!(span=> const { #path });
        Ok(Code::new(
            quote_spanned!(span=> #support::named(#slot, || #value, #owner, #twin)),
            quote!(Expr::Named(#hole)),
        ))
    }

    /// A call of the closure in a variable.
    pub(super) fn invoke(&mut self, name: &Ident, call: &ExprCall) -> syn::Result<Code> {
        if let Some(item) = call
            .args
            .iter()
            .find(|argument| self.is_group_item(argument))
        {
            return refuse(item, NO_WAITING);
        }
        let (function, span, cells) = (self.local(name, true), name.span(), self.cells);
        let (arguments, trees) = each(&call.args, |argument| self.argument(argument))?;
        let (mut native, line, support) = (
            quote_spanned!(call.paren_token.span.join()=> #name(#(#arguments),*)),
            line(span),
            support(span),
        );
        if call.args.iter().any(lends_an_element) {
            native = quote_spanned!(span=> #support::value(#native));
        }
        Ok(Code {
            native: self.in_own_statement(native, span, cells),
            tree: quote!(Expr::Invoke { function: &#function, arguments: &[#(#trees),*], line: #line }),
        })
    }
}
