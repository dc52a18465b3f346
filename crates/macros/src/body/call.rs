//! Calls and operators, which all go to twins.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprBinary, ExprCall, ExprMethodCall, ExprPath, ExprUnary, Ident, UnOp};

use super::{Code, Parts, Translator, bare, each, line, standard};
use crate::names::{HEAP_TYPES, WAITING, is_primitive, lists};
use crate::signature::{ends_with, method_name};
use crate::{refuse, support};

pub const NO_HEAP: &str =
    "a kernel cannot allocate; use a fixed array such as `[0.0; 16]`, or pass in an `Array`";

pub const NO_ITERATORS: &str = "a kernel can loop only over a range, with `rev` or `step_by`; write \
                                `for k in 0..x.len()` and index with `k`";

/// Types, constants and variants start with a capital; modules, functions and variables do not.
pub fn is_capitalised(name: &Ident) -> bool {
    name.unraw().to_string().starts_with(char::is_uppercase)
}

/// The operator's trait, without any `Assign`.
fn operator(op: BinOp) -> Option<&'static str> {
    Some(match op {
        BinOp::Add(_) | BinOp::AddAssign(_) => "Add",
        BinOp::Sub(_) | BinOp::SubAssign(_) => "Sub",
        BinOp::Mul(_) | BinOp::MulAssign(_) => "Mul",
        BinOp::Div(_) | BinOp::DivAssign(_) => "Div",
        BinOp::Rem(_) | BinOp::RemAssign(_) => "Rem",
        BinOp::BitXor(_) | BinOp::BitXorAssign(_) => "BitXor",
        BinOp::BitAnd(_) | BinOp::BitAndAssign(_) => "BitAnd",
        BinOp::BitOr(_) | BinOp::BitOrAssign(_) => "BitOr",
        BinOp::Shl(_) | BinOp::ShlAssign(_) => "Shl",
        BinOp::Shr(_) | BinOp::ShrAssign(_) => "Shr",
        BinOp::Eq(_) | BinOp::Ne(_) => "Eq",
        BinOp::Lt(_) => "Lt",
        BinOp::Le(_) => "Le",
        BinOp::Ge(_) => "Ge",
        BinOp::Gt(_) => "Gt",
        _ => return None,
    })
}

pub fn assigns(op: BinOp) -> bool {
    let compares = matches!(operator(op), Some("Eq" | "Lt" | "Le" | "Ge" | "Gt"));
    !compares && op.to_token_stream().to_string().ends_with('=')
}

/// The most arguments that the support for a free function's call is written for.
const MOST_ARGUMENTS: usize = 12;

/// Expressions for the slot of a free function's twin, and for that twin.
fn free_twin(
    path: &ExprPath,
    slot: &Ident,
    arguments: usize,
    waits: bool,
) -> (TokenStream, TokenStream) {
    let (mut name, span, support) = (path.clone(), slot.span(), support(slot.span()));
    let generics = name
        .path
        .segments
        .last_mut()
        .map(|last| std::mem::take(&mut last.arguments));
    let alias = Ident::new("__Callee", span);
    let fallback = Ident::new(&format!("With{}", arguments.min(MOST_ARGUMENTS)), span);
    let mut twin = quote_spanned!(span=> <#alias>::device #generics);
    let mut twin_slot = slot.to_token_stream();
    if arguments <= MOST_ARGUMENTS {
        let tie = Ident::new(if waits { "tie_waiting" } else { "tie" }, span);
        twin = quote_spanned! {span=>
            #support::unmarked::#fallback::#tie(#slot, #path, ::core::marker::PhantomData::<#alias>, #twin)
        };
        twin_slot = quote_spanned!(span=> #support::twin_slot(#slot));
    }
    // The inner `use` shadows the outer only if the function has a struct of its name.
    let twin = quote_spanned!(span=> ({
        #[allow(unused_imports)]
        use #support::unmarked::#fallback as #alias;
        { #[allow(unused_imports)] use #name as #alias; #twin }
    }));
    (twin_slot, twin)
}

impl Translator<'_> {
    /// A slot for a callee, and its node.
    fn callee(&mut self, name: &str, span: Span) -> (Ident, TokenStream) {
        let ((slot, hole), line) = (self.slot("callee", span), line(span));
        (
            slot,
            quote!(Callee { hole: #hole, name: #name, line: #line }),
        )
    }

    fn apply(&mut self, operator: &str, span: Span, (native, trees): Parts) -> Code {
        let (slot, callee) = self.callee(&operator.to_lowercase(), span);
        let (operator, support) = (Ident::new(operator, span), support(span));
        let function = match native.len() {
            1 => Ident::new("unary", span),
            _ => Ident::new("binary", span),
        };
        Code {
            native: quote_spanned!(span=> #support::#function(#slot, #support::op::#operator, #(#native),*)),
            tree: quote!(Expr::Call(#callee, &[#(#trees),*])),
        }
    }

    pub(super) fn unary(&mut self, unary: &ExprUnary) -> syn::Result<Code> {
        let operand = self.exprs([&*unary.expr])?;
        let operator = match unary.op {
            UnOp::Neg(_) => "Neg",
            _ => "Not",
        };
        Ok(self.apply(operator, unary.op.span(), operand))
    }

    pub(super) fn binary(&mut self, binary: &ExprBinary) -> syn::Result<Code> {
        if let Some(code) = self.long_chain(binary)? {
            return Ok(code);
        }
        let (op, span) = (binary.op, binary.op.span());
        let Some(operator) = operator(op) else {
            return self.logical(binary);
        };
        if assigns(op) {
            let (value, value_tree) = self.expr(&binary.right)?.split();
            let (indices, place) = self.target_place(&binary.left, false)?;
            let (place, place_tree) = place.split();
            let (slot, callee) = self.callee(&format!("{}_assign", operator.to_lowercase()), span);
            let operator = Ident::new(&format!("{operator}Assign"), span);
            let (name, support) = (self.temporary(binary.right.span()), support(span));
            return Ok(Code {
                native: quote_spanned!(span=> {
                    let #name = #value;
                    #indices
                    #support::update(#slot, #support::op::#operator, &mut #place, #name);
                }),
                tree: quote!(Expr::Update { callee: #callee, place: &#place_tree, value: &#value_tree }),
            });
        }
        let mut operands = self.exprs([&*binary.left, &*binary.right])?;
        if operator == "Eq" {
            // `PartialEq` takes references. The block copies the operand first, as native code does.
            for tree in &mut operands.1 {
                *tree =
                    quote!(Expr::Borrow { place: &Expr::Block(&[], Some(&#tree)), mutable: false });
            }
        }
        let Code { native, tree } = self.apply(operator, span, operands);
        Ok(match op {
            BinOp::Ne(_) => Code::new(quote_spanned!(span=> !#native), quote!(Expr::Not(&#tree))),
            _ => Code { native, tree },
        })
    }

    fn logical(&mut self, binary: &ExprBinary) -> syn::Result<Code> {
        let op = binary.op;
        let node = match op {
            BinOp::And(_) => quote!(And),
            _ => quote!(Or),
        };
        let (left, left_tree) = self.condition(&binary.left)?.split();
        let (right, right_tree) = self.condition(&binary.right)?.split();
        Ok(Code {
            native: quote!(#left #op #right),
            tree: quote!(Expr::#node(&#left_tree, &#right_tree)),
        })
    }

    /// `expr` in parentheses, unless it is a chain of `&&`, which may hold a `let`.
    pub(super) fn condition(&mut self, expr: &Expr) -> syn::Result<Code> {
        let Code { native, tree } = self.expr(expr)?;
        let native = match bare(expr) {
            Expr::Let(_)
            | Expr::Binary(ExprBinary {
                op: BinOp::And(_), ..
            }) => native,
            _ => quote_spanned!(expr.span()=> (#native)),
        };
        Ok(Code { native, tree })
    }

    fn argument(&mut self, argument: &Expr) -> syn::Result<Code> {
        let Expr::Reference(reference) = bare(argument) else {
            return self.expr(argument);
        };
        let Code { native, tree } = self.place(&reference.expr)?;
        let (and, keyword) = (reference.and_token, reference.mutability);
        let mutable = keyword.is_some();
        Ok(Code {
            native: quote!(#and #keyword #native),
            tree: quote!(Expr::Borrow { place: &#tree, mutable: #mutable }),
        })
    }

    /// Takes the value of a twin's call. If any element was indexed since there were `cells`, the
    /// call gets its own statement, at whose end what it wrote goes back to the array.
    fn finish_call(
        &mut self,
        slot: &TokenStream,
        span: Span,
        twin: &TokenStream,
        waits: bool,
        cells: u32,
    ) -> TokenStream {
        let support = support(span);
        let call = match waits {
            true => quote_spanned!(span=> #support::call_waiting(#slot, #twin).await),
            false => quote_spanned!(span=> #support::call(#slot, #twin)),
        };
        if self.cells == cells {
            return call;
        }
        let name = self.temporary(span);
        quote_spanned!(span=> { let #name = #call; #name })
    }

    pub(super) fn call(&mut self, call: &ExprCall) -> syn::Result<Code> {
        let Expr::Path(path) = bare(&call.func) else {
            return refuse(
                &call.func,
                "a kernel can call only a `#[device]` function, by its name",
            );
        };
        let Some(last) = path.path.segments.last() else {
            return refuse(path, "expected a function");
        };
        if is_capitalised(&last.ident) {
            return self.constructor(path, call);
        }
        if let Some(spelled_out) = standard::function(path, call) {
            return self.expr(&spelled_out);
        }
        let (name, span) = (last.ident.unraw().to_string(), last.ident.span());
        let cells = self.cells;
        let owned_twin = self.owned_twin(path)?;
        let waits = call.args.iter().any(|arg| self.is_group_item(arg));
        let (native, trees) = each(&call.args, |argument| self.argument(argument))?;
        let (slot, callee) = self.callee(&name, span);
        let (slot, twin) = match owned_twin {
            Some(twin) => (slot.into_token_stream(), twin),
            None => free_twin(path, &slot, native.len(), waits),
        };
        let twin = quote_spanned!(call.paren_token.span.join()=> #twin(#(#native),*));
        Ok(Code {
            native: self.finish_call(&slot, span, &twin, waits, cells),
            tree: quote!(Expr::Call(#callee, &[#(#trees),*])),
        })
    }

    /// `Some(x)` or a tuple struct.
    fn constructor(&mut self, path: &ExprPath, call: &ExprCall) -> syn::Result<Code> {
        let is_some = ends_with(&path.path, "Some");
        if let (true, 1, Some(payload)) = (is_some, call.args.len(), call.args.first()) {
            let Code { native, tree } = self.value(payload)?;
            let native = quote_spanned!(path.span()=> ::core::option::Option::Some(#native));
            return Ok(Code::new(native, quote!(Expr::Some(&#tree))));
        }
        // In braces, rustc checks that this is a struct, and not a function with a capital.
        let (indices, values) = ((0..call.args.len()).map(syn::Index::from), call.args.iter());
        self.construct(&syn::parse_quote_spanned!(path.span()=> #path { #(#indices: #values),* }))
    }

    /// An expression for the twin of the function at `path`, if that is a type's or a trait's.
    fn owned_twin(&self, path: &ExprPath) -> syn::Result<Option<TokenStream>> {
        let mut twin = path.clone();
        let owner = path.path.segments.iter().rev().nth(1);
        let owner = owner.map(|segment| &segment.ident);
        let Some(last) = twin.path.segments.last_mut() else {
            return refuse(path, "expected a function");
        };
        let (span, support) = (last.ident.span(), support(last.ident.span()));
        if owner.is_some_and(|owner| lists(HEAP_TYPES, owner)) {
            return refuse(path, NO_HEAP);
        }
        if owner.is_some_and(|owner| owner == "Default") && path.qself.is_none() {
            return Ok(Some(
                quote_spanned!(span=> #support::ops::Default::device_default),
            ));
        }
        if path.qself.is_some()
            || owner.is_some_and(|owner| is_capitalised(owner) || is_primitive(owner))
        {
            last.ident = method_name(&last.ident);
            return Ok(Some(twin.into_token_stream()));
        }
        if owner.is_none() && !self.candidates(&last.ident).is_empty() {
            return refuse(
                path,
                "a kernel cannot call a variable; call a `#[device]` function by its name",
            );
        }
        if owner.is_none() && self.free_name == Some(&last.ident) {
            return refuse(
                path,
                "a device has no call stack, so this cannot call itself; use a loop",
            );
        }
        Ok(None)
    }

    pub(super) fn method(&mut self, call: &ExprMethodCall) -> syn::Result<Code> {
        let (name, span) = (call.method.unraw().to_string(), call.method.span());
        let (cells, on_group) = (self.cells, self.is_group_item(&call.receiver));
        match name.as_str() {
            "iter" | "iter_mut" | "into_iter" => return refuse(&call.method, NO_ITERATORS),
            "to_vec" => return refuse(&call.method, NO_HEAP),
            "shared" if on_group => {
                return refuse(
                    call,
                    "give a shared array a name: `let mut tile = item.shared(..);`",
                );
            }
            _ if matches!(bare(&call.receiver), Expr::Range(_)) => {
                let name = self.temporary(span);
                return match standard::contains(call, &name) {
                    Some(spelled_out) => self.expr(&spelled_out),
                    None => refuse(call, NO_ITERATORS),
                };
            }
            _ => {}
        }
        let waits = on_group && lists(WAITING, &name)
            || call.args.iter().any(|arg| self.is_group_item(arg));
        self.note_method(call);
        let (receiver, receiver_tree) = self.place(&call.receiver)?.split();
        let (native, trees) = each(&call.args, |argument| self.argument(argument))?;
        let (slot, callee) = self.callee(&name, span);
        let (twin, generics) = (method_name(&call.method), &call.turbofish);
        let twin = quote_spanned!(span=> #receiver.#twin #generics(#(#native),*));
        Ok(Code {
            native: self.finish_call(&slot.into_token_stream(), span, &twin, waits, cells),
            tree: quote!(Expr::Method(#callee, &[#receiver_tree, #(#trees),*])),
        })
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
