//! Calls of methods.

use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Expr, ExprMethodCall, Ident};

use super::borrow::{is_indexed, is_slice};
use super::call::{NO_HEAP, is_capitalised, lends_an_element};
use super::{Code, Translator, bare, each};
use crate::names::{ADAPTS, CHANGES, FINDS, ITERATES, LENDS, ONLY_ADAPTS, WAITING, lists};
use crate::signature::method_name;
use crate::{refuse, support};

/// Those that end with a closure, by how many parameters that has.
const TAKES_A_CLOSURE: [&str; 3] = [
    "then unwrap_or_else or_else then_with get_or_insert_with",
    "map filter filter_map flat_map take_while skip_while map_while partition_point sort_by_key \
     for_each any all find find_map position \
     min_by_key max_by_key is_some_and is_none_or map_or map_or_else and_then",
    "fold scan reduce min_by max_by sort_by sort_unstable_by",
];

impl Translator<'_> {
    pub(super) fn method(&mut self, call: &ExprMethodCall) -> syn::Result<Code> {
        let (name, span) = (call.method.unraw().to_string(), call.method.span());
        let (cells, on_group) = (self.cells, self.is_group_item(&call.receiver));
        match name.as_str() {
            "to_vec" | "collect" => {
                return refuse(
                    &call.method,
                    format!("{NO_HEAP}; `std::array::from_fn` fills one"),
                );
            }
            "shared" if on_group => {
                return refuse(
                    call,
                    "give a shared array a name: `let mut tile = item.shared(..);`",
                );
            }
            "peekable" | "by_ref" => {
                return refuse(
                    &call.method,
                    "a kernel runs an iterator once, from its start; keep an index in a variable instead",
                );
            }
            _ if let Some(spelled_out) = self.unwrapping(call) => return self.expr(&spelled_out),
            _ => {}
        }
        let waits = on_group && lists(WAITING, &name)
            || call.args.iter().any(|arg| self.is_group_item(arg));
        self.note_method(call);
        let (receiver, receiver_tree) = self.receiver(call, &name)?.split();
        let takes_iterator = name == "zip" || name == "chain";
        let (native, trees) = each(call.args.iter().enumerate(), |(index, argument)| {
            let arity = TAKES_A_CLOSURE.iter().position(|names| lists(names, &name));
            match (bare(argument), arity) {
                (Expr::Path(path), Some(arity))
                    if index + 1 == call.args.len() && self.names_a_function(path, call) =>
                {
                    self.forwarding(path, arity)
                }
                (Expr::Reference(_), _) if takes_iterator => self.expr(argument),
                _ => self.argument(argument),
            }
        })?;
        let (slot, callee) = self.callee(&name, span);
        let (twin, generics) = (method_name(&call.method), &call.turbofish);
        let twin = quote_spanned!(span=> #receiver.#twin #generics(#(#native),*));

        let lends = is_indexed(&call.receiver)
            && !is_slice(&call.receiver)
            && !lists(ITERATES, &name)
            && name != "into_iter"
            || !takes_iterator && call.args.iter().any(lends_an_element);
        let may_borrow = [ITERATES, LENDS, ADAPTS, FINDS, "row"]
            .iter()
            .any(|names| lists(names, &name));
        let native = if may_borrow && !lends && !waits {
            let support = support(span);
            quote_spanned!(span=> #support::call_borrowing(#slot, #twin))
        } else {
            self.finish_call(&slot.into_token_stream(), span, &twin, waits, cells)?
        };
        let tree = quote!(Expr::Method(#callee, &[#receiver_tree, #(#trees),*]));
        Ok(Code { native, tree })
    }

    /// Whether `path`, as the last argument of `call`, is a function.
    fn names_a_function(&self, path: &syn::ExprPath, call: &ExprMethodCall) -> bool {
        // `Ordering::then` takes a value.
        // So may a user's `position`, and a host closure's lone name may be what it captures.
        let is_on_a_place = !matches!(bare(&call.receiver), Expr::MethodCall(_) | Expr::Range(_))
            && !self.is_iterator(&call.receiver);
        let may_be_value = self.captures.is_some()
            && (call.method == "then"
                || is_on_a_place && lists("position find filter any all", &call.method));
        // A user's own `map` could take a variant that has no fields, but seldom of a call's result.
        let is_constructor = path.path.segments.last().is_some_and(|last| {
            let is_camel_case =
                is_capitalised(&last.ident) && last.ident.to_string().contains(char::is_lowercase);
            let is_ours = call.method != "map"
                || matches!(bare(&call.receiver), Expr::MethodCall(_) | Expr::Range(_));
            last.ident == "Some"
                || is_camel_case && is_ours && lists("map map_or map_or_else", &call.method)
        });
        self.may_be_function(path) && !may_be_value || is_constructor
    }

    /// Whether `expr` is surely an iterator, other than a plain range.
    pub(super) fn is_iterator(&self, expr: &Expr) -> bool {
        match bare(expr) {
            Expr::Path(path) => self
                .variables(path)
                .last()
                .is_some_and(|variable| variable.is_iterator),
            Expr::MethodCall(call) if lists(ADAPTS, &call.method) => {
                // One such name alone could be a user's method.
                matches!(bare(&call.receiver), Expr::MethodCall(it) if lists(ONLY_ADAPTS, &it.method))
                    || self.is_iterator(&call.receiver)
                    || call.method != "clone" && matches!(bare(&call.receiver), Expr::Range(_))
            }
            Expr::MethodCall(call) => lists(ITERATES, &call.method) || call.method == "into_iter",
            _ => false,
        }
    }

    fn receiver(&mut self, call: &ExprMethodCall, method: &str) -> syn::Result<Code> {
        let (receiver, changes) = (&*call.receiver, lists(CHANGES, method));
        // A shape's `normal` has no type to name.
        let draws = lists("next_u32 next_u64", method)
            || lists("uniform normal", method) && call.turbofish.is_some();
        let Code { native, tree } = match method {
            _ if is_slice(receiver) => self.reference(receiver, changes)?,
            _ if is_indexed(receiver) && lists(ITERATES, method) => {
                self.reference(receiver, changes)?
            }
            "into_iter" if is_indexed(receiver) => self.kept(receiver)?,
            _ if changes && !lists("rotate_left rotate_right reverse", method)
                || method.starts_with("atomic_")
                || draws =>
            {
                return self.written_place(receiver);
            }
            _ if lists(ITERATES, method) || lists("get first last", method) => {
                return self.read_place(receiver);
            }
            _ => return self.place(receiver),
        };
        Ok(Code::new(quote!((#native)), tree))
    }

    /// `item.shared(shape)` as the value of `let name`, if that is what `value` is.
    pub(super) fn shared(&mut self, name: &Ident, value: &Expr) -> syn::Result<Option<Code>> {
        let Expr::MethodCall(call) = bare(value) else {
            return Ok(None);
        };
        let (true, 1, Some(shape)) = (call.method == "shared", call.args.len(), call.args.first())
        else {
            return Ok(None);
        };
        if !self.is_group_item(&call.receiver) {
            return Ok(None);
        }
        if self.branches > 0 {
            return refuse(
                call,
                "make a shared array at the top of the kernel, outside loops and branches",
            );
        }
        let (span, name) = (call.method.span(), name.unraw().to_string());
        let (shape, tree) = self.expr(shape)?.split();
        let (slot, callee) = self.callee("shared", span);
        let (item, generics, support) = (&call.receiver, &call.turbofish, support(span));
        Ok(Some(Code {
            native: quote_spanned!(span=> #support::shared(#slot, #name, #item.device_shared #generics(#shape))),
            tree: quote!(Expr::Shared { callee: #callee, name: #name, shape: &#tree }),
        }))
    }
}
