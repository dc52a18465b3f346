//! Calls of functions, which all go to twins.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, ExprCall, ExprPath, Ident};

use super::borrow::{is_indexed, is_slice};
use super::{Code, Translator, bare, each, line};
use crate::names::{HEAP_TYPES, is_primitive, lists};
use crate::signature::{ends_with, method_name};
use crate::{refuse, support};

pub const NO_HEAP: &str =
    "a kernel cannot allocate; use a fixed array such as `[0.0; 16]`, or pass in an `Array`";

pub const NO_WAITING: &str = "a closure cannot wait for the group; use a `for` loop, or a `#[device]` function that takes the `GroupItem`";

/// The most arguments that the support for a free function's call is written for.
const MOST_ARGUMENTS: usize = 12;

/// The free functions that `core` has a stand-in for.
const STANDARD: &str = "\
    swap replace min max from_fn vec2 vec3 vec3a vec4 dvec2 dvec3 dvec4 ivec2 ivec3 ivec4 uvec2 uvec3 uvec4";

/// Types, constants and variants start with a capital; modules, functions and variables do not.
pub fn is_capitalised(name: &Ident) -> bool {
    name.unraw().to_string().starts_with(char::is_uppercase)
}

/// The last but one of its names.
pub fn owner_of(path: &ExprPath) -> Option<&Ident> {
    path.path
        .segments
        .iter()
        .rev()
        .nth(1)
        .map(|segment| &segment.ident)
}

/// Whether this argument may point into a scratch cell.
pub fn lends_an_element(argument: &Expr) -> bool {
    matches!(bare(argument), Expr::Reference(it) if is_indexed(&it.expr) && !is_slice(&it.expr))
}

/// Expressions for the struct beside a free function, as a `PhantomData`, and for its twin. Where there
/// is no such struct, they mean `fallback`. Any `arguments` stand right after the twin's name: only
/// there does rustc take a closure's signature from the twin's bounds.
pub fn owner_and_twin(
    path: &ExprPath,
    fallback: &TokenStream,
    arguments: Option<&TokenStream>,
) -> (TokenStream, TokenStream) {
    let mut name = path.clone();
    let last = name.path.segments.last_mut();
    let (span, generics) = last.map_or((path.span(), Default::default()), |last| {
        (last.ident.span(), std::mem::take(&mut last.arguments))
    });
    let alias = Ident::new("__Callee", span);
    // The inner `use` shadows the outer only if the function has a struct of its name.
    let resolved = |expr: TokenStream| {
        quote_spanned!(span=> ({
            #[allow(unused_imports)]
            use #fallback as #alias;
            { #[allow(unused_imports)] use #name as #alias; #expr }
        }))
    };
    (
        resolved(quote_spanned!(span=> ::core::marker::PhantomData::<#alias>)),
        resolved(quote_spanned!(span=> <#alias>::device #generics #arguments)),
    )
}

impl Translator<'_> {
    /// A slot for a callee, and its node.
    pub(super) fn callee(&mut self, name: &str, span: Span) -> (Ident, TokenStream) {
        let ((slot, hole), line) = (self.slot("callee", span), line(span));
        (
            slot,
            quote!(Callee { hole: #hole, name: #name, line: #line }),
        )
    }

    pub(super) fn argument(&mut self, argument: &Expr) -> syn::Result<Code> {
        match bare(argument) {
            Expr::Reference(reference) if !matches!(bare(&reference.expr), Expr::Closure(_)) => {
                self.lent(reference)
            }
            // Bare, so that rustc checks it after the other arguments.
            Expr::Closure(closure) => self.closure(closure, true),
            Expr::Path(path) if self.is_group_item(argument) => Ok(self.path(path)),
            _ => self.passed(argument),
        }
    }

    /// If any element was indexed since there were `cells`, the call gets its own statement, at whose
    /// end what it wrote goes back to the array.
    pub(super) fn in_own_statement(
        &mut self,
        call: TokenStream,
        span: Span,
        cells: u32,
    ) -> TokenStream {
        if self.cells == cells {
            return call;
        }
        let name = self.temporary(span);
        quote_spanned!(span=> { let #name = #call; #name })
    }

    /// Takes the value of a twin's call, which must be a `Value`.
    pub(super) fn finish_call(
        &mut self,
        slot: &TokenStream,
        span: Span,
        twin: &TokenStream,
        waits: bool,
        cells: u32,
    ) -> syn::Result<TokenStream> {
        let support = support(span);
        let call = match waits {
            true if self.closures > 0 => return Err(syn::Error::new(span, NO_WAITING)),
            true => quote_spanned!(span=> #support::call_waiting(#slot, #twin).await),
            false => quote_spanned!(span=> #support::call(#slot, #twin)),
        };
        Ok(self.in_own_statement(call, span, cells))
    }

    pub(super) fn call(&mut self, call: &ExprCall) -> syn::Result<Code> {
        let Expr::Path(path) = bare(&call.func) else {
            return refuse(
                &call.func,
                "give this a name with `let`, and call it by that",
            );
        };
        let Some(last) = path.path.segments.last() else {
            return refuse(path, "expected a function");
        };
        if self.variables(path).next().is_some() {
            return self.invoke(&last.ident, call);
        }
        if is_capitalised(&last.ident) {
            return self.constructor(path, call);
        }
        let (name, span) = (last.ident.unraw().to_string(), last.ident.span());
        if let ("zip", Some(owner), [a, b]) =
            (&*name, owner_of(path), &Vec::from_iter(&call.args)[..])
            && owner == "iter"
        {
            return self.expr(&syn::parse_quote_spanned!(span=> (#a).into_iter().zip(#b)));
        }
        let owned_twin = self.owned_twin(path)?;
        if owned_twin.is_some() && name == "default" && call.args.is_empty() {
            return Ok(self.default(call));
        }
        let (cells, waits) = (
            self.cells,
            call.args.iter().any(|arg| self.is_group_item(arg)),
        );
        let (native, trees) = each(&call.args, |argument| self.argument(argument))?;
        let arguments = quote_spanned!(call.paren_token.span.join()=> (#(#native),*));
        let (slot, callee) = self.callee(&name, span);
        let (slot, twin) = match owned_twin {
            Some(twin) => (slot.into_token_stream(), quote!(#twin #arguments)),
            None => self.free_call(path, call, &slot, &arguments, waits),
        };
        Ok(Code {
            native: self.finish_call(&slot, span, &twin, waits, cells)?,
            tree: quote!(Expr::Call(#callee, &[#(#trees),*])),
        })
    }

    /// Expressions for the slot of a free function's twin, and for the call of that twin.
    fn free_call(
        &self,
        path: &ExprPath,
        call: &ExprCall,
        slot: &Ident,
        arguments: &TokenStream,
        waits: bool,
    ) -> (TokenStream, TokenStream) {
        let (span, support, count) = (slot.span(), support(slot.span()), call.args.len());
        let unmarked = Ident::new(&format!("With{}", count.min(MOST_ARGUMENTS)), span);
        let unmarked = quote_spanned!(span=> #support::unmarked::#unmarked);
        let standard = path
            .path
            .segments
            .last()
            .map(|last| &last.ident)
            .filter(|name| lists(STANDARD, name));
        let fallback = standard.map_or(
            unmarked.clone(),
            |name| quote_spanned!(span=> #support::standard::#name),
        );
        let has_closures = (call.args.iter())
            .any(|argument| self.is_closure(argument) || self.is_iterator(argument));
        let (owner, twin) = owner_and_twin(path, &fallback, has_closures.then_some(arguments));
        let tie = Ident::new(if waits { "tie_waiting" } else { "tie" }, span);
        let call = if has_closures {
            quote_spanned!(span=> #support::tie_result(#slot, #path, #owner, #twin))
        } else if count <= MOST_ARGUMENTS {
            quote_spanned!(span=> #unmarked::#tie(#slot, #path, #owner, #twin) #arguments)
        } else {
            return (slot.to_token_stream(), quote!(#twin #arguments));
        };
        (quote_spanned!(span=> #support::twin_slot(#slot)), call)
    }

    /// `Some(x)`, a tuple struct or a variant.
    fn constructor(&mut self, path: &ExprPath, call: &ExprCall) -> syn::Result<Code> {
        let is_some =
            ends_with(&path.path, "Some") && owner_of(path).is_none_or(|owner| owner == "Option");
        if let (true, 1, Some(payload)) = (is_some, call.args.len(), call.args.first()) {
            let Code { native, tree } = self.expr(payload)?;
            let native = quote_spanned!(path.span()=> ::core::option::Option::Some(#native));
            return Ok(Code::new(native, quote!(Expr::Some(&#tree))));
        }
        // In braces, rustc checks that this is a struct, and not a function with a capital.
        let (indices, values) = ((0..call.args.len()).map(syn::Index::from), call.args.iter());
        self.construct(&syn::parse_quote_spanned!(path.span()=> #path { #(#indices: #values),* }))
    }

    /// `T::default()`. It depends on nothing, so the host's own gives a constant.
    fn default(&mut self, call: &ExprCall) -> Code {
        let ((slot, hole), span, support) = (
            self.slot("default", call.span()),
            call.span(),
            support(call.span()),
        );
        let native = quote_spanned!(span=> #support::constant(#slot, #[inline(always)] || #call));
        Code::new(native, quote!(Expr::Constant(#hole)))
    }

    /// An expression for the twin of the function at `path`, if that is a type's or a trait's.
    pub(super) fn owned_twin(&mut self, path: &ExprPath) -> syn::Result<Option<TokenStream>> {
        let (mut twin, owner) = (path.clone(), owner_of(path));
        let Some(last) = twin.path.segments.last_mut() else {
            return refuse(path, "expected a function");
        };
        if owner.is_some_and(|owner| lists(HEAP_TYPES, owner)) {
            return refuse(path, NO_HEAP);
        }
        if path.qself.is_some()
            || owner.is_some_and(|owner| is_capitalised(owner) || is_primitive(owner))
        {
            self.note_path(&last.ident, path.qself.is_some());
            last.ident = method_name(&last.ident);
            return Ok(Some(twin.into_token_stream()));
        }
        if owner.is_none() && self.free_name == Some(&last.ident) {
            return refuse(
                path,
                "a device has no call stack, so this cannot call itself; use a loop",
            );
        }
        Ok(None)
    }
}
