//! Slots, and where they are declared.
//!
//! rustc looks again at every slot whose type is still unknown each time that it infers anything,
//! so declaring all at the top takes quadratic time. Instead, a run of them is declared just before
//! its code, with a closure that reads it. Only a slot for that closure stands at the top.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::Ident;

use super::Translator;
use crate::support;

/// The fewest slots that are worth a closure of their own.
const RUN: usize = 48;

/// One slot of the twin.
pub struct SlotSpec {
    pub name: Ident,
    /// A statement that puts what the slot learnt among the holes.
    read: TokenStream,
}

/// A statement, with the slots in it that are not yet declared.
pub type Statement = (TokenStream, Vec<SlotSpec>);

fn holes() -> Ident {
    Ident::new("__holes", Span::mixed_site())
}

/// The declarations of `slots`, and a closure that reads them and then gives `result`.
pub fn declared(slots: &[SlotSpec], result: &TokenStream) -> (TokenStream, TokenStream) {
    let (support, holes) = (support(Span::call_site()), holes());
    let declarations = slots.chunks(RUN).map(|slots| {
        let names = slots.iter().map(|slot| &slot.name);
        if slots.len() < RUN {
            return quote!(#(let #names = #support::Slot::NEW;)*);
        }
        // Each `let` nests a scope in the debug information, and thousands overflow LLVM's stack.
        let values = slots.iter().map(|_| quote!(#support::Slot::NEW));
        quote!(let (#(#names),*) = (#(#values),*);)
    });
    let reads = slots.iter().map(|slot| &slot.read);
    (
        quote!(#(#declarations)*),
        quote!(move |#holes: &mut #support::Holes| { #(#reads)* #result }),
    )
}

impl Translator<'_> {
    /// A new slot and its number. `reader` names the function that makes a hole of it.
    pub(super) fn new_slot(&mut self, reader: &str, span: Span) -> (SlotSpec, u32) {
        let number = self.holes;
        self.holes += 1;
        let name = format_ident!("__slot{number}", span = span);
        let (reader, support, holes) = (Ident::new(reader, span), support(span), holes());
        let read = quote_spanned!(span=> #holes.put(#number, #support::holes::#reader(#name)););
        (SlotSpec { name, read }, number)
    }

    /// A new slot, for the code that is being translated.
    pub(super) fn slot(&mut self, reader: &str, span: Span) -> (Ident, u32) {
        let (slot, number) = self.new_slot(reader, span);
        let name = slot.name.clone();
        self.slots.push(slot);
        (name, number)
    }

    /// `native`, with a slot that learns its type.
    pub(super) fn typed(&mut self, native: &TokenStream, span: Span) -> (TokenStream, u32) {
        let ((slot, hole), support) = (self.slot("of_type", span), support(span));
        (quote_spanned!(span=> #support::typed(#slot, #native)), hole)
    }

    /// A constant expression, which the describer evaluates too.
    pub(super) fn constant(&mut self, value: &TokenStream, span: Span) -> (TokenStream, u32) {
        let ((slot, hole), support) = (self.slot("constant", span), support(span));
        (
            quote_spanned!(span=> #support::constant(#slot, #[inline(always)] || #value)),
            hole,
        )
    }

    /// The statements in order, each long run after its slots. The other slots stay undeclared.
    pub(super) fn declare_runs(
        &mut self,
        statements: impl IntoIterator<Item = Statement>,
    ) -> TokenStream {
        let (mut done, mut run, mut slots) = (Vec::new(), Vec::new(), Vec::new());
        for (statement, own) in statements {
            run.push(statement);
            slots.extend(own);
            if slots.len() >= RUN {
                done.push(self.declare_run(&std::mem::take(&mut slots)));
                done.append(&mut run);
            }
        }
        self.slots.extend(slots);
        quote!(#(#done)* #(#run)*)
    }

    /// Declares the slots since `start`, which are in one of a `match`'s `arms`, if it has many. No
    /// statement can stand between arms, so each is a run.
    pub(super) fn declare_arm(&mut self, start: usize, arms: usize) -> TokenStream {
        if arms < RUN || self.slots.len() <= start + 1 {
            return TokenStream::new();
        }
        let slots = self.slots.split_off(start);
        self.declare_run(&slots)
    }

    fn declare_run(&mut self, slots: &[SlotSpec]) -> TokenStream {
        let (support, holes) = (support(Span::call_site()), holes());
        let name = format_ident!("__run{}", self.runs.len(), span = Span::mixed_site());
        let (declarations, reader) = declared(slots, &TokenStream::new());
        let statements = quote!(#declarations let _ = #support::typed(#name, #reader););
        let read = quote!(#holes.put_all(#name););
        self.runs.push(SlotSpec { name, read });
        statements
    }
}
