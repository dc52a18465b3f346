//! Rewrites a function's body into native code with slots, and records its syntax.
//!
//! The two must mean the same, and the native code must be sound even where they do not. `borrow.rs`
//! has the rules for that.

mod borrow;
mod call;
mod capture;
mod chain;
mod closure;
mod control;
mod expr;
mod lacking;
mod loops;
mod message;
mod method;
mod operator;
mod pattern;
mod place;
mod scope;
mod slots;
mod standard;

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::visit::Visit;
use syn::{Attribute, Block, Expr, FnArg, Ident, Lifetime, ReceiverKind, Signature};

use crate::signature::{is_group_item, value_type, waits};
use crate::{refuse, support};
use borrow::Borrows;
pub use capture::Captured;
use lacking::StandIns;
use scope::{Binding, Holds, Label};
use slots::SlotSpec;

/// One construct, in both forms.
struct Code {
    /// What the CPU runs.
    native: TokenStream,
    /// An expression that builds its node of the static syntax tree.
    tree: TokenStream,
}

impl Code {
    fn new(native: TokenStream, tree: TokenStream) -> Self {
        Self { native, tree }
    }

    /// The same, where rustc checks that it is a `Value`.
    fn as_value(&self, span: Span) -> Self {
        let (support, native) = (support(span), &self.native);
        Self::new(
            quote_spanned!(span=> #support::value(#native)),
            self.tree.clone(),
        )
    }

    fn split(self) -> (TokenStream, TokenStream) {
        (self.native, self.tree)
    }
}

#[derive(Default)]
struct Translator<'a> {
    /// The function's name, if that alone would call it, as it would not a method.
    free_name: Option<&'a Ident>,
    /// Its own generic parameters.
    generics: syn::Generics,
    /// Whether the function, its `impl` or its trait has generic parameters.
    is_generic: bool,
    /// Whether it is an `each!`.
    is_kernel: bool,
    /// How many holes there have been.
    holes: u32,
    /// The slots that are not yet declared.
    slots: Vec<SlotSpec>,
    /// A slot for the reader of each run of slots that is declared.
    runs: Vec<SlotSpec>,
    /// Every binding so far, by number.
    bindings: Vec<Binding>,
    /// The numbers of those in scope, the innermost last.
    visible: Vec<usize>,
    labels: Vec<Label>,
    /// How many temporaries there have been.
    fresh: u32,
    /// How many index expressions there have been. Each has a cell.
    cells: u32,
    /// The variables that have been named, by number, in order.
    mentions: Vec<usize>,
    /// How many closures enclose the code being translated.
    closures: u32,
    /// What a closure on the host has captured so far. Anything else has `None`.
    captures: Option<Vec<Captured>>,
    /// How many branches and loops enclose the code being translated.
    branches: u32,
    /// How many `a | b` patterns enclose the pattern being translated.
    alternatives: u32,
    /// If the pattern being translated may have a `&` on a value: the statements that take those off.
    copies: Option<TokenStream>,
    /// The binding of the `GroupItem` parameter.
    group_item: Option<usize>,
    /// Statements that fill the slots of patterns' constants, to go before the patterns.
    prelude: Vec<TokenStream>,
    /// Whether there has been a `return`.
    returns: bool,
    stand_ins: StandIns,
}

/// The body of the twin.
pub fn translate(
    signature: &Signature,
    block: &Block,
    is_free: bool,
    is_generic: bool,
) -> TokenStream {
    let mut translator = Translator {
        free_name: is_free.then_some(&signature.ident),
        generics: signature.generics.clone(),
        is_generic,
        ..Translator::default()
    };
    let translated = translator.function(signature, block);
    translated.unwrap_or_else(|error| {
        // A stub keeps callers from adding errors of their own.
        let (error, support) = (error.into_compile_error(), support(Span::call_site()));
        let stub = match waits(signature) {
            true => quote!(async { #support::never() }),
            false => quote!(#support::never()),
        };
        quote!(#error (#stub, #support::Stub))
    })
}

/// What a closure on the host captures, and the body of its twin, which takes those first. A kernel's
/// first parameter comes before them.
pub fn translate_closure(
    signature: &Signature,
    block: &Block,
    is_kernel: bool,
) -> syn::Result<(Vec<Captured>, TokenStream)> {
    let mut translator = Translator {
        captures: Some(Vec::new()),
        is_kernel,
        ..Translator::default()
    };
    let twin = translator.function(signature, block)?;
    let captures = translator.captures.unwrap_or_default();
    match captures
        .iter()
        .find(|capture| capture.is_written && !is_kernel)
    {
        Some(capture) => refuse(
            &capture.place,
            "a `device_fn!` cannot change what it captures; return a value, and have the kernel store it",
        ),
        None => Ok((captures, twin)),
    }
}

/// The label that `return` breaks to, so that the describer is made after the whole body.
fn exit() -> Lifetime {
    Lifetime::new("'__body", Span::mixed_site())
}

impl Translator<'_> {
    fn function(&mut self, signature: &Signature, block: &Block) -> syn::Result<TokenStream> {
        let mut conditional = Conditional(None);
        conditional.visit_signature(signature);
        conditional.visit_block(block);
        if let Some(attribute) = conditional.0 {
            return refuse(
                attribute,
                "`#[cfg]` cannot stand inside code for a device; put it on the whole function, or \
                 use `if cfg!(..)`",
            );
        }

        let mut receiver = quote!(Value);
        let (mut params, mut prologue) = (Vec::new(), TokenStream::new());
        for input in &signature.inputs {
            if matches!(input, FnArg::Typed(param) if is_group_item(&param.ty)) {
                self.group_item = Some(self.bindings.len());
            }
            params.push(match input {
                FnArg::Typed(param) => {
                    prologue.extend(closure::from_callee(param));
                    self.param(param)?
                }
                FnArg::Receiver(this) => {
                    receiver = match &this.kind {
                        ReceiverKind::Value => quote!(Value),
                        ReceiverKind::Reference(_, _, None) => quote!(Shared),
                        ReceiverKind::Reference(..) => quote!(Mutable),
                        _ => return refuse(this, "write this as `self`, `&self` or `&mut self`"),
                    };
                    let name = Ident::new("self", this.self_token.span);
                    let mutable = this.mutability.is_some();
                    let holds = match this.kind {
                        ReceiverKind::Reference(_, _, None) => Holds::SharedReference,
                        _ => Holds::Anything,
                    };
                    let id = self.declare(&name, holds);
                    self.bindings[id as usize].borrows = match this.kind {
                        ReceiverKind::Value => Borrows::Nothing,
                        _ => Borrows::Parts,
                    };
                    quote!(Pattern::Bind { id: #id, mutable: #mutable, inner: &Pattern::Any })
                }
            });
        }
        let Code { native, tree } = self.block(block)?;
        let witnesses = self.close_scope(0);
        let captured = self.captures.iter().flatten().map(|Captured { id, .. }| {
            quote!(Pattern::Bind { id: #id, mutable: false, inner: &Pattern::Any })
        });
        let first = usize::from(self.is_kernel);
        params.splice(first..first, captured);

        let (support, exit, returns) = (support(Span::call_site()), exit(), self.returns);
        let [result, function] =
            ["__result", "__function"].map(|n| Ident::new(n, Span::mixed_site()));
        let value = value_type(signature);
        let mut run =
            quote!({ #prologue #witnesses let #result: #value = #exit: #native; #result });
        if self.group_item.is_some() {
            run = quote!(async move #run);
        }
        self.slots.append(&mut self.runs);
        let (slots, describer) = slots::declared(&self.slots, &quote!(#function()));
        let (is_generic, stand_ins) = (self.is_generic, self.stand_ins.declarations());
        let (name, span) = (signature.ident.unraw().to_string(), signature.ident.span());
        let (file, line) = (quote_spanned!(span=> ::core::file!()), line(span));
        Ok(quote! {
            #[allow(unused_imports)]
            use #support::methods::*;
            #stand_ins
            #slots
            let #result = #run;
            let #function = {
                use #support::syntax::*;
                static FUNCTION: Function = Function {
                    name: #name,
                    file: #file,
                    line: #line,
                    receiver: Receiver::#receiver,
                    params: &[#(#params),*],
                    returns: #returns,
                    generic: #is_generic,
                    body: #tree,
                };
                || &FUNCTION
            };
            (#result, #support::describer(#describer))
        })
    }

    fn temporary(&mut self, span: Span) -> Ident {
        self.fresh += 1;
        format_ident!("__value{}", self.fresh, span = span)
    }
}

/// The line of `span`, as `#[track_caller]` would report it.
fn line(span: Span) -> TokenStream {
    quote_spanned!(span=> ::core::line!())
}

/// An expression without its parentheses, or the invisible ones of `macro_rules!`.
fn bare(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(paren) => bare(&paren.expr),
        Expr::Group(group) => bare(&group.expr),
        _ => expr,
    }
}

fn optional(tree: Option<TokenStream>) -> TokenStream {
    tree.map_or(quote!(None), |tree| quote!(Some(#tree)))
}

/// The native code and the trees of several constructs.
type Parts = (Vec<TokenStream>, Vec<TokenStream>);

fn each<T>(
    all: impl IntoIterator<Item = T>,
    translate: impl FnMut(T) -> syn::Result<Code>,
) -> syn::Result<Parts> {
    let codes = all.into_iter().map(translate);
    codes.map(|code| code.map(Code::split)).collect()
}

/// Finds a `#[cfg]`, which would remove native code that the syntax tree still has.
struct Conditional<'a>(Option<&'a Attribute>);

impl<'a> Visit<'a> for Conditional<'a> {
    fn visit_attribute(&mut self, attribute: &'a Attribute) {
        if attribute.path().is_ident("cfg") || attribute.path().is_ident("cfg_attr") {
            self.0.get_or_insert(attribute);
        }
    }

    fn visit_item(&mut self, _: &'a syn::Item) {}
}
