//! Statements and branches.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{
    Block, Expr, ExprBlock, ExprIf, ExprLet, ExprMatch, Item, ItemConst, ItemStatic, Local, Pat,
    Stmt,
};

use super::borrow::{Borrows, is_slice};
use super::{Code, Translator, optional};
use crate::signature::ends_with;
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

fn is_ours(attribute: &syn::Attribute) -> bool {
    ends_with(attribute.path(), "device") || ends_with(attribute.path(), "kernel")
}

/// A `let p = &mut x[i];`. As in Rust, `x` is free again after the last use of `p`.
struct Loan {
    /// The variables that may hold the reference. If this misses one, the borrow checker says so.
    holders: Vec<usize>,
    last_use: usize,
    end: TokenStream,
}

impl Translator<'_> {
    /// A block, in braces.
    pub(super) fn block(&mut self, block: &Block) -> syn::Result<Code> {
        let outer = self.slots.len();
        // Each statement, with how many bindings were visible before it.
        let mut statements = Vec::new();
        let (mut trees, mut tail, mut loans) = (Vec::new(), None, Vec::<Loan>::new());
        for (index, statement) in block.stmts.iter().enumerate() {
            let (depth, first_mention) = (self.visible.len(), self.mentions.len());
            let mut end = None;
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
                    let Code { native, tree } = self.let_statement(local, &mut end)?;
                    trees.push(tree);
                    native
                }
                Stmt::Expr(expr, semicolon) => expression(self.expr(expr)?, semicolon.is_some()),
                Stmt::Macro(call) => {
                    expression(self.macro_call(&call.mac)?, call.semi_token.is_some())
                }
            };
            statements.push((depth, (native, self.slots.split_off(outer))));
            let (mentions, made) = (&self.mentions[first_mention..], &self.visible[depth..]);
            for loan in loans
                .iter_mut()
                .filter(|loan| mentions.iter().any(|id| loan.holders.contains(id)))
            {
                let may_hold = |id: &&usize| {
                    self.bindings[**id].borrows != Borrows::Nothing
                        || self.bindings[**id].is_closure
                };
                loan.holders.extend(made.iter().filter(may_hold));
                loan.last_use = index;
            }
            loans.extend(end.map(|end| Loan {
                holders: made.to_vec(),
                last_use: index,
                end,
            }));
        }
        // One that the block's value uses ends with the block.
        let is_ended = |loan: &&Loan| tail.is_none() || loan.last_use + 1 < statements.len();
        for loan in loans.iter().rev().filter(is_ended).collect::<Vec<_>>() {
            statements[loan.last_use].1.0.extend(loan.end.clone());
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
            Item::Const(ItemConst { ident, .. }) | Item::Static(ItemStatic { ident, .. })
                if !self.candidates(ident).is_empty() =>
            {
                refuse(ident, "a variable has this name too; rename one of them")
            }
            // A function in a body can only be there to be called by it.
            Item::Fn(function)
                if function.sig.constness.is_none() && !function.attrs.iter().any(is_ours) =>
            {
                self.stand_ins.is_barred = true;
                let (span, support) = (
                    function.sig.ident.span(),
                    support(function.sig.ident.span()),
                );
                Ok(quote_spanned!(span=> #[#support::device] #function))
            }
            _ => {
                self.stand_ins.is_barred |=
                    !matches!(item, Item::Const(_) | Item::Use(_) | Item::Type(_));
                Ok(item.to_token_stream())
            }
        }
    }

    /// The value that a pattern takes apart.
    fn matched(&mut self, value: &Expr, is_tested: bool) -> syn::Result<Code> {
        let Code { native, tree } = self.kept(value)?;
        // Its native code is a reference, through which a pattern would bind references.
        let star = (is_tested && is_slice(value)).then(|| quote!(*));
        Ok(Code::new(
            quote_spanned!(value.span()=> (#star #native)),
            tree,
        ))
    }

    /// If it borrows an element mutably, `end` gets the statement that ends that.
    fn let_statement(&mut self, local: &Local, end: &mut Option<TokenStream>) -> syn::Result<Code> {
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
                (value, *end) = self.loan(&init.expr)?.unzip();
            }
            if value.is_none() {
                value = Some(self.matched(&init.expr, init.diverge.is_some())?);
            }
            if let Some((_, diverge)) = &init.diverge {
                otherwise = Some(self.conditionally(|this| this.expr(diverge))?);
            }
        }
        let init = local.init.as_ref().map(|init| &*init.expr);
        let borrows = init.map_or(Borrows::Nothing, |init| self.borrows(init));
        let is_iterator = init.is_some_and(|init| self.is_iterator(init));
        let (is_closure, depth) = (
            init.is_some_and(|init| self.is_closure(init)),
            self.visible.len(),
        );
        let (pattern, tree) = self.pattern(pattern, otherwise.is_some(), borrows)?.split();
        for id in &self.visible[depth..] {
            (
                self.bindings[*id].is_closure,
                self.bindings[*id].is_iterator,
            ) = (is_closure, is_iterator);
        }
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
    pub(super) fn conditionally<T>(&mut self, translate: impl FnOnce(&mut Self) -> T) -> T {
        self.branches += 1;
        let result = translate(self);
        self.branches -= 1;
        result
    }

    /// Translates a construct that has patterns, and puts their prelude before it.
    pub(super) fn with_prelude(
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
        let (value, value_tree) = self.matched(&condition.expr, true)?.split();
        let borrows = self.borrows(&condition.expr);
        let (pattern, tree) = self.pattern(&condition.pat, true, borrows)?.split();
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
            let borrows = this.borrows(&choice.expr);
            let (value, value_tree) = this.matched(&choice.expr, true)?.split();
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
                let (pattern, tree) = this.pattern(pattern, true, borrows)?.split();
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
}
