//! Operators, which go to twins as calls do.

use proc_macro2::Span;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprBinary, ExprUnary, Ident, UnOp};

use super::{Code, Parts, Translator, bare, each};
use crate::support;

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

impl Translator<'_> {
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
        let operand = each([&*unary.expr], |operand| self.operand(operand))?;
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
            let (value, value_tree) = self.operand(&binary.right)?.split();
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
        let mut operands = each([&*binary.left, &*binary.right], |operand| {
            self.operand(operand)
        })?;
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
}
