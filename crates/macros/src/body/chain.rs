//! Cuts a long chain of operators, such as `a + b + c + ..`, into statements.
//!
//! Each operator becomes a call around all that came before it. Hundreds deep, that would take
//! rustc quadratic time, and lowering more stack than a thread has.

use syn::spanned::Spanned;
use syn::{Expr, ExprBinary, Local, Stmt};

use super::operator::assigns;
use super::{Code, Translator, bare};

/// The most operators in one statement.
const LONGEST: usize = 24;

/// The operators of the chain that `last` ends, from the first. It is empty if there is a `let`
/// among them, which must stay in its condition.
fn links(last: &ExprBinary) -> Vec<&ExprBinary> {
    let mut links: Vec<_> = std::iter::successors(Some(last), |link| match bare(&link.left) {
        Expr::Binary(earlier) => Some(earlier),
        _ => None,
    })
    .collect();
    let is_let = |operand: &Expr| matches!(bare(operand), Expr::Let(_));
    if (links.iter()).any(|link| assigns(link.op) || is_let(&link.left) || is_let(&link.right)) {
        links.clear();
    }
    links.reverse();
    links
}

impl Translator<'_> {
    /// The code for the chain that `last` ends, if that is long.
    pub(super) fn long_chain(&mut self, last: &ExprBinary) -> syn::Result<Option<Code>> {
        let links = links(last);
        if links.len() <= LONGEST {
            return Ok(None);
        }
        let mut block: syn::Block = syn::parse_quote!({});
        let mut value = (*links[0].left).clone();
        for part in links.chunks(LONGEST) {
            for link in part {
                value = Expr::Binary(ExprBinary {
                    attrs: Vec::new(),
                    left: Box::new(value),
                    op: link.op,
                    right: link.right.clone(),
                });
            }
            let name = self.temporary(part[0].op.span());
            let mut statement = syn::parse_quote_spanned!(name.span()=> let #name = #name;);
            // Swapped in and not parsed, since the tree has no parentheses to show its shape.
            if let Stmt::Local(Local {
                init: Some(init), ..
            }) = &mut statement
            {
                std::mem::swap(&mut *init.expr, &mut value);
            }
            block.stmts.push(statement);
        }
        block.stmts.push(Stmt::Expr(value, None));
        let Code { native, tree } = self.block(&block)?;
        let native = quote::quote!((#native));
        Ok(Some(Code { native, tree }))
    }
}
