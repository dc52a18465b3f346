//! References, and the rules that keep the native code sound.
//!
//! On the CPU, `x[i]` may be a reference into a scratch cell that is stored back and dropped at the end
//! of its statement. `Index` cannot tell the borrow checker so, and `let r = &x[i];` would dangle. All
//! other references are ordinary ones. So a place with an index in it is borrowed in only three ways:
//!
//! | Written | Native code | Why it is sound |
//! | --- | --- | --- |
//! | `f(&x[i])`, `x[i].f()` | As written | The result must be a `Value`, and so must whatever is assigned |
//! | Any other `&x[i]`, and `x[i].iter()` | `&{ x[i] }` | It borrows a copy |
//! | Any other `&mut x[i]`, and `x[i].iter_mut()` | `Loan::new(&mut x[i]).get()` | It borrows from a `Loan` that lives as long as the cell |
//!
//! A `match` on such a place copies it first, and `ref` is allowed nowhere.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprReference, Stmt, UnOp};

use super::{Code, Translator, bare};
use crate::names::{ITERATES, LENDS, lists, passes_on};
use crate::support;

/// Whether a variable or expression may hold a reference, as far as its syntax shows. This decides only
/// how much rustc is asked to work out, and never soundness.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Borrows {
    Nothing,
    /// It is no reference to a number, but what a pattern finds in it may be.
    Parts,
    Perhaps,
}

impl Borrows {
    pub fn of_parts(self) -> Self {
        match self {
            Self::Nothing => self,
            _ => Self::Perhaps,
        }
    }
}

/// Whether `place` is, or is in, an element of something.
pub fn is_indexed(place: &Expr) -> bool {
    match bare(place) {
        Expr::Index(index) => !is_slice(place) || is_indexed(&index.expr),
        Expr::Field(field) => is_indexed(&field.base),
        Expr::Unary(unary) => matches!(unary.op, UnOp::Deref(_)) && is_indexed(&unary.expr),
        _ => false,
    }
}

/// Whether it is `a[start..end]`.
pub fn is_slice(place: &Expr) -> bool {
    matches!(bare(place), Expr::Index(index) if matches!(bare(&index.index), Expr::Range(_)))
}

impl Translator<'_> {
    pub(super) fn borrows(&self, expr: &Expr) -> Borrows {
        let of_block = |block: &syn::Block| match block.stmts.last() {
            Some(Stmt::Expr(tail, None)) => self.borrows(tail),
            _ => Borrows::Nothing,
        };
        let most = |all: &mut dyn Iterator<Item = &Expr>| {
            all.map(|one| self.borrows(one))
                .max()
                .unwrap_or(Borrows::Nothing)
        };
        match bare(expr) {
            Expr::Reference(_) => Borrows::Perhaps,
            Expr::Path(path) => self
                .variables(path)
                .map(|variable| variable.borrows)
                .max()
                .unwrap_or(Borrows::Nothing),
            Expr::Field(syn::ExprField { base, .. }) => match self.borrows(base) {
                Borrows::Perhaps => Borrows::Perhaps,
                _ => Borrows::Nothing,
            },
            Expr::Unary(unary)
                if matches!(unary.op, UnOp::Deref(_))
                    && self.borrows(&unary.expr) == Borrows::Perhaps =>
            {
                Borrows::Perhaps
            }
            Expr::MethodCall(call)
                if lists(ITERATES, &call.method) || lists(LENDS, &call.method) =>
            {
                Borrows::Perhaps
            }
            Expr::MethodCall(call) if passes_on(&call.method) => {
                let given = call
                    .args
                    .iter()
                    .filter(|given| !matches!(bare(given), Expr::Closure(_)));
                most(&mut given.chain([&*call.receiver])).of_parts()
            }
            Expr::Call(call) if self.is_closure(&call.func) || is_some(&call.func) => {
                most(&mut call.args.iter()).of_parts()
            }
            Expr::Try(inner) => self.borrows(&inner.expr).of_parts(),
            Expr::Tuple(tuple) => most(&mut tuple.elems.iter()),
            Expr::Block(block) => of_block(&block.block),
            Expr::If(branch) => of_block(&branch.then_branch),
            _ => Borrows::Nothing,
        }
    }

    /// `expr`, or the value that it refers to.
    pub(super) fn operand(&mut self, expr: &Expr) -> syn::Result<Code> {
        let Code { native, tree } = self.expr(expr)?;
        if self.borrows(expr) != Borrows::Perhaps {
            return Ok(Code { native, tree });
        }
        let (span, support) = (expr.span(), support(expr.span()));
        Ok(Code::new(
            quote_spanned!(span=> #support::operand(#native)),
            quote!(Expr::Deref(&#tree)),
        ))
    }

    /// `&place` or `&mut place`, where the reference may be kept.
    pub(super) fn reference(&mut self, place: &Expr, mutable: bool) -> syn::Result<Code> {
        if is_slice(place) {
            let Code { native, tree } = self.slice(place, mutable)?;
            return Ok(Code::new(native, borrowed(&tree, mutable)));
        }
        let (span, is_indexed) = (place.span(), is_indexed(place));
        if !mutable {
            let Code { native, tree } = self.read_place(place)?;
            return Ok(match is_indexed {
                true => Code::new(
                    quote_spanned!(span=> &{ #native }),
                    borrowed(&quote!(Expr::Block(&[], Some(&#tree))), false),
                ),
                false => Code::new(quote_spanned!(span=> &#native), borrowed(&tree, false)),
            });
        }
        let (Code { native, tree }, support) = (self.written_place(place)?, support(span));
        let native = match is_indexed {
            true => quote_spanned!(span=> #support::Loan::new(&mut #native).get()),
            false => quote_spanned!(span=> &mut #native),
        };
        Ok(Code::new(native, borrowed(&tree, true)))
    }

    /// An argument of a call whose result must be a `Value` if this is indexed.
    pub(super) fn lent(&mut self, reference: &ExprReference) -> syn::Result<Code> {
        let (and, keyword, place) = (reference.and_token, reference.mutability, &*reference.expr);
        let Code { native, tree } = match keyword {
            _ if is_slice(place) => return self.reference(place, keyword.is_some()),
            Some(_) => self.written_place(place)?,
            None if let Expr::Path(_) = bare(place)
                && !self.is_group_item(place) =>
            {
                self.passed(place)?
            }
            None => self.place(place)?,
        };
        Ok(Code::new(
            quote!(#and #keyword #native),
            borrowed(&tree, keyword.is_some()),
        ))
    }

    /// The value of `let p = &mut x[i];`, if that is what `value` is. Its cells and its loan are
    /// declared in the prelude. Gives too the statement that ends them.
    pub(super) fn loan(&mut self, value: &Expr) -> syn::Result<Option<(Code, TokenStream)>> {
        let place = match bare(value) {
            Expr::Reference(it)
                if it.mutability.is_some() && is_indexed(&it.expr) && !is_slice(&it.expr) =>
            {
                &*it.expr
            }
            _ => return Ok(None),
        };
        let (span, support) = (value.span(), support(value.span()));
        let (indices, cells, Code { native, tree }) = self.lent_place(place)?;
        let loan = self.temporary(span);
        self.prelude.push(quote_spanned! {span=>
            #indices
            #(let mut #cells = #support::Scratch::new();)*
            let mut #loan = #support::Loan::new(&mut #native);
        });
        let end = quote_spanned!(span=> ::core::mem::drop(#loan); #(::core::mem::drop(#cells);)*);
        Ok(Some((
            Code::new(quote_spanned!(span=> #loan.get()), borrowed(&tree, true)),
            end,
        )))
    }
}

fn is_some(function: &Expr) -> bool {
    matches!(bare(function), Expr::Path(path) if path.path.is_ident("Some"))
}

fn borrowed(place: &TokenStream, mutable: bool) -> TokenStream {
    quote!(Expr::Borrow { place: &#place, mutable: #mutable })
}
