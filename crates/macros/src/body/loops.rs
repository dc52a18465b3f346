//! Loops, ranges and jumps.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Block, Expr, ExprForLoop, ExprRange, RangeLimits};

use super::{Code, Translator, bare, exit, line, optional};
use crate::{refuse, support};

impl Translator<'_> {
    /// A loop's body, which ends the bindings made since `depth`.
    fn loop_body(&mut self, body: &Block, depth: usize) -> syn::Result<Code> {
        let Code { native, tree } = self.block(body)?;
        let (witnesses, exit) = (self.close_scope(depth), exit());
        let support = support(Span::call_site());
        Ok(Code {
            native: quote!({ #support::leave_if_faulted!(#exit); #witnesses #native }),
            tree,
        })
    }

    /// `while`, or with no condition, `loop`.
    pub(super) fn repeat(
        &mut self,
        label: Option<&syn::Label>,
        condition: Option<&Expr>,
        body: &Block,
        span: Span,
    ) -> syn::Result<Code> {
        self.with_prelude(|this| {
            let depth = this.visible.len();
            let (id, (condition, Code { native, tree })) = this.labelled(label, true, |this| {
                let condition = condition
                    .map(|condition| this.condition(condition))
                    .transpose()?;
                Ok((condition, this.loop_body(body, depth)?))
            })?;
            let condition_tree =
                optional(condition.as_ref().map(|Code { tree, .. }| quote!(&#tree)));
            let head = match condition {
                Some(Code { native, .. }) => quote_spanned!(span=> while #native),
                None => quote_spanned!(span=> loop),
            };
            let line = super::line(span);
            Ok(Code {
                native: quote!(#label #head #native),
                tree: quote! {
                    Expr::Loop { label: #id, condition: #condition_tree, body: &#tree, line: #line }
                },
            })
        })
    }

    pub(super) fn for_loop(&mut self, repeat: &ExprForLoop) -> syn::Result<Code> {
        self.with_prelude(|this| {
            let (span, borrows) = (repeat.for_token.span, this.borrows(&repeat.expr).of_parts());
            let (mut iterator, iterator_tree) = this.kept(&repeat.expr)?.split();
            if !matches!(bare(&repeat.expr), Expr::Range(_)) {
                let support = support(repeat.expr.span());
                iterator = quote_spanned!(repeat.expr.span()=> #support::sequence(#iterator));
            }
            let (depth, label, line) = (this.visible.len(), repeat.label.as_ref(), line(span));
            let (pattern, copies) = this.item_pattern(&repeat.pat, borrows)?;
            let (pattern, pattern_tree) = pattern.split();
            let (id, Code { native, tree }) =
                this.labelled(label, true, |this| this.loop_body(&repeat.body, depth))?;
            Ok(Code {
                native: quote_spanned!(span=> #label for #pattern in #iterator { #copies #native }),
                tree: quote!(Expr::For {
                    label: #id,
                    pattern: &#pattern_tree,
                    iterator: &#iterator_tree,
                    body: &#tree,
                    line: #line,
                }),
            })
        })
    }

    pub(super) fn range(&mut self, range: &ExprRange) -> syn::Result<Code> {
        let (ends, _, tree) = self.range_parts(range)?;
        let (limits, span) = (range.limits, range.limits.span());
        let native = match ends {
            [Some(start), Some(end)] => quote_spanned!(span=> ((#start) #limits (#end))),
            [Some(start), None] => {
                let support = support(span);
                quote_spanned!(span=> #support::open_range(#start))
            }
            [None, _] => return refuse(range, "give this range a start"),
        };
        Ok(Code::new(native, quote!(Expr::Range(#tree))))
    }

    /// The native code of a range's ends, whether it is inclusive, and its tree.
    pub(super) fn range_parts(
        &mut self,
        range: &ExprRange,
    ) -> syn::Result<([Option<TokenStream>; 2], bool, TokenStream)> {
        let mut end = |given: Option<&Expr>| {
            let (native, tree) = given
                .map(|end| self.expr(end))
                .transpose()?
                .map(Code::split)
                .unzip();
            syn::Result::Ok((native, optional(tree.map(|tree| quote!(&#tree)))))
        };
        let ((start, start_tree), (end, end_tree)) =
            (end(range.start.as_deref())?, end(range.end.as_deref())?);
        let inclusive = matches!(range.limits, RangeLimits::Closed(_));
        Ok((
            [start, end],
            inclusive,
            quote!(Range { start: #start_tree, end: #end_tree, inclusive: #inclusive }),
        ))
    }

    /// `break`, `continue` and `return`.
    pub(super) fn jump(&mut self, jump: &Expr) -> syn::Result<Code> {
        let (label, value) = match jump {
            Expr::Break(jump) => (jump.label.as_ref(), jump.expr.as_deref()),
            Expr::Continue(jump) => (jump.label.as_ref(), None),
            Expr::Return(jump) => (None, jump.expr.as_deref()),
            _ => (None, None),
        };
        let value = value.map(|value| self.expr(value)).transpose()?;
        let tree = optional(value.as_ref().map(|Code { tree, .. }| quote!(&#tree)));
        let span = jump.span();
        let value = value.map(|Code { native, .. }| quote_spanned!(span=> (#native)));
        if let Expr::Return(_) = jump {
            self.returns = true;
            let exit = exit();
            return Ok(Code {
                native: quote_spanned!(span=> break #exit #value),
                tree: quote!(Expr::Return(#tree)),
            });
        }
        let id = self.target(label, jump)?;
        Ok(match jump {
            Expr::Continue(_) => Code::new(jump.to_token_stream(), quote!(Expr::Continue(#id))),
            _ => Code {
                native: quote_spanned!(span=> break #label #value),
                tree: quote!(Expr::Break(#id, #tree)),
            },
        })
    }
}
