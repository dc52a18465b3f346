//! Statements, branches and loops.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{
    Block, Expr, ExprBlock, ExprForLoop, ExprIf, ExprLet, ExprMatch, Item, Local, Pat, RangeLimits,
    Stmt,
};

use super::call::NO_ITERATORS;
use super::pattern::binds;
use super::{Code, Translator, bare, exit, line, optional};
use crate::{refuse, support};

/// Where a statement starts. `span` walks all of its tokens, which for nested blocks takes
/// quadratic time.
fn start_of(statement: &Stmt) -> Span {
    match statement {
        Stmt::Expr(Expr::If(branch), _) => branch.if_token.span,
        Stmt::Expr(Expr::Match(choice), _) => choice.match_token.span,
        Stmt::Expr(Expr::ForLoop(repeat), _) => repeat.for_token.span,
        Stmt::Expr(Expr::While(repeat), _) => repeat.while_token.span,
        _ => statement.span(),
    }
}

impl Translator<'_> {
    /// A block, in braces.
    pub(super) fn block(&mut self, block: &Block) -> syn::Result<Code> {
        let outer = self.slots.len();
        // Each statement, with how many bindings were visible before it.
        let mut statements = Vec::new();
        let (mut trees, mut tail) = (Vec::new(), None);
        for (index, statement) in block.stmts.iter().enumerate() {
            let depth = self.visible.len();
            let mut expression = |Code { native, tree }, semicolon: bool| {
                if semicolon || index + 1 < block.stmts.len() {
                    trees.push(quote!(Statement::Expr(#tree)));
                    return quote_spanned!(start_of(statement)=> (#native););
                }
                tail = Some(quote!(&#tree));
                quote_spanned!(start_of(statement)=> (#native))
            };
            let native = match statement {
                Stmt::Item(item) => self.item(item)?,
                Stmt::Local(local) => {
                    let Code { native, tree } = self.let_statement(local)?;
                    trees.push(tree);
                    native
                }
                Stmt::Expr(expr, semicolon) => expression(self.expr(expr)?, semicolon.is_some()),
                Stmt::Macro(call) => {
                    expression(self.macro_call(&call.mac)?, call.semi_token.is_some())
                }
            };
            statements.push((depth, (native, self.slots.split_off(outer))));
        }
        for (depth, (statement, slots)) in statements.iter_mut().rev() {
            statement.extend(self.close_scope(*depth));
            slots.extend(self.slots.drain(outer..));
        }
        let statements = self.declare_runs(statements.into_iter().map(|(_, statement)| statement));
        let tail = optional(tail);
        Ok(Code {
            native: quote_spanned!(block.brace_token.span.join()=> { #statements }),
            tree: quote!(Expr::Block(&[#(#trees),*], #tail)),
        })
    }

    fn item(&mut self, item: &Item) -> syn::Result<TokenStream> {
        match item {
            Item::Static(item) => refuse(
                item.static_token,
                "a kernel cannot have a `static`; make it a `const`",
            ),
            Item::Const(item) if !self.candidates(&item.ident).is_empty() => refuse(
                &item.ident,
                "a variable has this name too; rename one of them",
            ),
            _ => {
                self.stand_ins.is_barred |=
                    !matches!(item, Item::Const(_) | Item::Use(_) | Item::Type(_));
                Ok(item.to_token_stream())
            }
        }
    }

    /// The value that `pattern` takes apart. If that binds anything, it must be a `Value`.
    fn matched(&mut self, value: &Expr, binds: bool) -> syn::Result<Code> {
        let Code { native, tree } = if binds {
            self.value(value)?
        } else {
            self.expr(value)?
        };
        Ok(Code::new(quote_spanned!(value.span()=> (#native)), tree))
    }

    fn let_statement(&mut self, local: &Local) -> syn::Result<Code> {
        let outer = std::mem::take(&mut self.prelude);
        let (pattern, ty) = match &local.pat {
            Pat::Type(typed) => (&*typed.pat, Some(&typed.ty)),
            pattern => (pattern, None),
        };
        let (mut value, mut otherwise) = (None, None);
        if let Some(init) = &local.init {
            if let Pat::Ident(binding) = pattern {
                value = self.shared(&binding.ident, &init.expr)?;
            }
            if value.is_none() {
                value = Some(self.matched(&init.expr, binds(pattern, init.diverge.is_some()))?);
            }
            if let Some((_, diverge)) = &init.diverge {
                otherwise = Some(self.conditionally(|this| this.expr(diverge))?);
            }
        }
        let (pattern, tree) = self.pattern(pattern, otherwise.is_some())?.split();
        let prelude = std::mem::replace(&mut self.prelude, outer);
        let [value_tree, otherwise_tree] =
            [&value, &otherwise].map(|code| optional(code.as_ref().map(|code| code.tree.clone())));
        let (span, attributes) = (local.let_token.span, &local.attrs);
        let ty = ty.map(|ty| quote_spanned!(span=> : #ty));
        let value = value.map(|Code { native, .. }| quote_spanned!(span=> = #native));
        let otherwise = otherwise.map(|Code { native, .. }| quote_spanned!(span=> else #native));
        Ok(Code {
            native: quote_spanned!(span=> #(#prelude)* #(#attributes)* let #pattern #ty #value #otherwise;),
            tree: quote!(Statement::Let { pattern: #tree, value: #value_tree, otherwise: #otherwise_tree }),
        })
    }

    /// Translates code that may not run, or may run many times.
    fn conditionally<T>(&mut self, translate: impl FnOnce(&mut Self) -> T) -> T {
        self.branches += 1;
        let result = translate(self);
        self.branches -= 1;
        result
    }

    /// Translates a construct that has patterns, and puts their prelude before it.
    fn with_prelude(
        &mut self,
        translate: impl FnOnce(&mut Self) -> syn::Result<Code>,
    ) -> syn::Result<Code> {
        let outer = std::mem::take(&mut self.prelude);
        let Code { native, tree } = self.conditionally(translate)?;
        let prelude = std::mem::replace(&mut self.prelude, outer);
        let native = if prelude.is_empty() {
            native
        } else {
            quote!({ #(#prelude)* #native })
        };
        Ok(Code { native, tree })
    }

    pub(super) fn block_expr(&mut self, block: &ExprBlock) -> syn::Result<Code> {
        let Some(label) = &block.label else {
            return self.block(&block.block);
        };
        let (id, Code { native, tree }) =
            self.labelled(Some(label), false, |this| this.block(&block.block))?;
        Ok(Code::new(
            quote!(#label #native),
            quote!(Expr::Labelled(#id, &#tree)),
        ))
    }

    pub(super) fn let_condition(&mut self, condition: &ExprLet) -> syn::Result<Code> {
        let (value, value_tree) = self
            .matched(&condition.expr, binds(&condition.pat, true))?
            .split();
        let (pattern, tree) = self.pattern(&condition.pat, true)?.split();
        let (keyword, equals) = (condition.let_token, condition.eq_token);
        Ok(Code {
            native: quote!(#keyword #pattern #equals #value),
            tree: quote!(Expr::Matches(&#tree, &#value_tree)),
        })
    }

    /// The tree lists a chain of `else if`, as rustc takes cubic time over a deeply nested static.
    pub(super) fn branch(&mut self, branch: &ExprIf) -> syn::Result<Code> {
        let mut cases = Vec::new();
        let Code { native, tree } = self.cases(branch, &mut cases)?;
        Ok(Code {
            native,
            tree: quote!(Expr::If { cases: &[#(#cases),*], otherwise: #tree }),
        })
    }

    /// Adds the trees of a chain's cases to `cases`. Its own tree is that of the last `else`.
    fn cases(&mut self, branch: &ExprIf, cases: &mut Vec<TokenStream>) -> syn::Result<Code> {
        self.with_prelude(|this| {
            let (depth, span) = (this.visible.len(), branch.if_token.span);
            let (condition, condition_tree) = this.condition(&branch.cond)?.split();
            let (then, then_tree) = this.block(&branch.then_branch)?.split();
            let witnesses = this.close_scope(depth);
            cases.push(quote!((#condition_tree, #then_tree)));
            let head = quote_spanned!(span=> if #condition { #witnesses #then });

            let outer = this.slots.len();
            let Code { native, tree } = match branch.else_branch.as_ref().map(|(_, rest)| &**rest) {
                None => {
                    return Ok(Code::new(head, optional(None)));
                }
                Some(Expr::If(next)) => this.cases(next, cases)?,
                Some(last) => {
                    let Code { native, tree } = this.expr(last)?;
                    Code::new(native, optional(Some(quote!(&#tree))))
                }
            };
            // A chain can hold as many slots as a long block.
            let slots = this.slots.split_off(outer);
            let rest = this.declare_runs([(native, slots)]);
            Ok(Code::new(quote_spanned!(span=> #head else { #rest }), tree))
        })
    }

    pub(super) fn match_arms(&mut self, choice: &ExprMatch) -> syn::Result<Code> {
        self.with_prelude(|this| {
            let any_binds = choice.arms.iter().any(|arm| binds(&arm.pat, true));
            let (value, value_tree) = this.matched(&choice.expr, any_binds)?.split();
            let (mut arms, mut trees) = (Vec::new(), Vec::new());
            for arm in &choice.arms {
                let depth = this.visible.len();
                let (pattern, guard) = match &arm.pat {
                    Pat::Guard(guarded) => (&*guarded.pat, Some(&*guarded.guard)),
                    pattern => (pattern, None),
                };
                if guard.is_some() {
                    super::pattern::check_guarded(pattern)?;
                }
                let (pattern, tree) = this.pattern(pattern, true)?.split();
                let guard = guard.map(|guard| this.condition(guard)).transpose()?;
                let outer = this.slots.len();
                let (body, body_tree) = this.expr(&arm.body)?.split();
                let witnesses = this.close_scope(depth);
                let slots = this.declare_arm(outer, choice.arms.len());
                let guard_tree = optional(guard.as_ref().map(|guard| guard.tree.clone()));
                let span = arm.fat_arrow_token.span();
                let guard = guard.map(|Code { native, .. }| quote_spanned!(span=> if #native));
                arms.push(quote_spanned!(span=> #pattern #guard => { #slots #witnesses (#body) }));
                trees.push(quote!(Arm { pattern: #tree, guard: #guard_tree, body: #body_tree }));
            }
            Ok(Code {
                native: quote_spanned!(choice.match_token.span=> match #value { #(#arms)* }),
                tree: quote!(Expr::Match(&#value_tree, &[#(#trees),*])),
            })
        })
    }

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
            let mut adapters = Vec::new();
            let (range, bounds) = this.range(&repeat.expr, &mut adapters)?.split();
            let (depth, label) = (this.visible.len(), repeat.label.as_ref());
            let (pattern, pattern_tree) = this.pattern(&repeat.pat, false)?.split();
            let (id, Code { native, tree }) = this.labelled(label, true, |this| this.loop_body(&repeat.body, depth))?;
            let line = line(repeat.for_token.span);
            Ok(Code {
                native: quote_spanned!(repeat.for_token.span=> #label for #pattern in #range #native),
                tree: quote!(Expr::For {
                    label: #id,
                    pattern: &#pattern_tree,
                    range: &Range { #bounds, adapters: &[#(#adapters),*] },
                    body: &#tree,
                    line: #line,
                }),
            })
        })
    }

    /// What a `for` loops over. The tree is the fields of a `Range`, but for its adapters.
    fn range(&mut self, expr: &Expr, adapters: &mut Vec<TokenStream>) -> syn::Result<Code> {
        match bare(expr) {
            Expr::Range(range) => {
                let (Some(start), Some(end)) = (&range.start, &range.end) else {
                    return refuse(range, "give this range both ends, or use `loop`");
                };
                let (start, start_tree) = self.expr(start)?.split();
                let (end, end_tree) = self.expr(end)?.split();
                let (limits, inclusive) =
                    (range.limits, matches!(range.limits, RangeLimits::Closed(_)));
                Ok(Code {
                    native: quote_spanned!(limits.span()=> ((#start) #limits (#end))),
                    tree: quote!(start: #start_tree, end: #end_tree, inclusive: #inclusive),
                })
            }
            Expr::MethodCall(call) if call.method == "rev" && call.args.is_empty() => {
                let Code { native, tree } = self.range(&call.receiver, adapters)?;
                adapters.push(quote!(Adapter::Rev));
                Ok(Code {
                    native: quote_spanned!(call.method.span()=> ::core::iter::Iterator::rev(#native)),
                    tree,
                })
            }
            Expr::MethodCall(call) if call.method == "step_by" && call.args.len() == 1 => {
                let Code { native, tree } = self.range(&call.receiver, adapters)?;
                let (step, step_tree) = self.expr(&call.args[0])?.split();
                let span = call.method.span();
                let (line, support) = (line(span), support(span));
                adapters.push(quote!(Adapter::StepBy { step: #step_tree, line: #line }));
                let native = quote_spanned!(span=> ::core::iter::Iterator::step_by(#native, #support::step(#step)));
                Ok(Code { native, tree })
            }
            _ => refuse(expr, NO_ITERATORS),
        }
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
