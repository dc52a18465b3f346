//! Calls of methods.

use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Expr, ExprMethodCall, Ident};

use super::borrow::{is_indexed, is_slice};
use super::call::{NO_HEAP, lends_an_element};
use super::{Code, Translator, bare, each};
use crate::names::{WAITING, lists};
use crate::signature::method_name;
use crate::{refuse, support};

/// The built-ins that borrow what they are called on, and give an iterator over it.
const ITERATES: &str = "iter iter_mut windows chunks_exact";

/// Those of iterators and options whose result may hold what their receiver or arguments did.
pub const PASSES_ON: &str = "\
    into_iter map filter filter_map flat_map take_while skip_while enumerate zip chain rev skip take \
    step_by fold find find_map last reduce min max min_by max_by min_by_key max_by_key unwrap expect \
    unwrap_or unwrap_or_else map_or map_or_else and_then or or_else then then_some";

/// The others whose result may be no `Value`.
const BORROWS: &str = "copied cloned clone row get first";

/// Those that change a list.
pub const CHANGES_A_LIST: &str =
    "iter_mut swap fill reverse copy_from_slice sort sort_by sort_unstable sort_unstable_by";

/// Those of lists that do not.
pub const READS_A_LIST: &str = "iter windows chunks_exact len is_empty get first last contains";

/// Those that end with a closure, by how many parameters that has.
const TAKES_A_CLOSURE: [&str; 3] = [
    "then unwrap_or_else or_else then_with",
    "map filter filter_map flat_map take_while skip_while for_each any all find find_map position \
     min_by_key max_by_key is_some_and is_none_or map_or map_or_else and_then",
    "fold reduce min_by max_by sort_by sort_unstable_by",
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
            _ if let Some(spelled_out) = self.unwrapping(call) => return self.expr(&spelled_out),
            _ => {}
        }
        let waits = on_group && lists(WAITING, &name)
            || call.args.iter().any(|arg| self.is_group_item(arg));
        self.note_method(call);
        let (receiver, receiver_tree) = self.receiver(&call.receiver, &name)?.split();
        let takes_iterator = name == "zip" || name == "chain";
        let (native, trees) = each(call.args.iter().enumerate(), |(index, argument)| {
            let arity = TAKES_A_CLOSURE.iter().position(|names| lists(names, &name));
            match (bare(argument), arity) {
                (Expr::Path(path), Some(arity))
                    if index + 1 == call.args.len() && self.names_a_function(path, &name) =>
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
        let may_borrow = [ITERATES, PASSES_ON, BORROWS]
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

    /// Whether `path`, as the last argument of `method`, is a function.
    fn names_a_function(&self, path: &syn::ExprPath, method: &str) -> bool {
        // `Ordering::then` takes a value.
        let may_be_value = method == "then" && self.captures.is_some();
        self.may_be_function(path) && !may_be_value || path.path.is_ident("Some")
    }

    fn receiver(&mut self, receiver: &Expr, method: &str) -> syn::Result<Code> {
        let changes = lists(CHANGES_A_LIST, method);
        let Code { native, tree } = match method {
            _ if is_slice(receiver) => self.reference(receiver, changes)?,
            _ if is_indexed(receiver) && lists(ITERATES, method) => {
                self.reference(receiver, changes)?
            }
            "into_iter" if is_indexed(receiver) => self.kept(receiver)?,
            _ if changes
                || method.starts_with("atomic_")
                || lists("next_u32 next_u64 uniform normal", method) =>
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
