//! Expressions, and the messages for those that are not allowed.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprPath, ExprStruct, Lit, UnOp};

use super::{Code, Parts, Translator, bare, each, optional};
use crate::element::member_name;
use crate::{refuse, support};

/// The longest tuple that is a `Value`.
const LONGEST_TUPLE: usize = 12;

/// The decimal text of a number, which may be negated.
pub fn number_text(expr: &Expr) -> Option<String> {
    match bare(expr) {
        Expr::Lit(literal) => match &literal.lit {
            Lit::Int(number) => Some(number.base10_digits().to_owned()),
            Lit::Float(number) => Some(number.base10_digits().to_owned()),
            Lit::Byte(byte) => Some(byte.value().to_string()),
            _ => None,
        },
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => {
            let text = number_text(&unary.expr).filter(|text| !text.starts_with('-'))?;
            Some(format!("-{text}"))
        }
        _ => None,
    }
}

/// Whether a cast would tell this operand its type, which a slot around the literal would stop.
fn is_literal(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Lit(_) => true,
        Expr::Unary(unary) => is_literal(&unary.expr),
        _ => false,
    }
}

impl Translator<'_> {
    pub(super) fn expr(&mut self, expr: &Expr) -> syn::Result<Code> {
        let expr = bare(expr);
        // `span` walks the whole expression, so it is called only where that is small.
        let span = || expr.span();
        if let Some(text) = number_text(expr) {
            let (native, hole) = self.typed(&expr.to_token_stream(), span());
            return Ok(Code::new(native, quote!(Expr::Number(#text, #hole))));
        }
        match expr {
            Expr::Lit(syn::ExprLit {
                lit: Lit::Bool(value),
                ..
            }) => Ok(Code::new(quote!(#value), quote!(Expr::Bool(#value)))),
            Expr::Path(path) => Ok(self.path(path)),
            Expr::Const(_) => Ok(self.constant_code(&expr.to_token_stream(), expr)),
            Expr::Cast(cast) if is_literal(&cast.expr) => {
                Ok(self.constant_code(&expr.to_token_stream(), expr))
            }
            Expr::Cast(cast) => {
                let Code { native, tree } = self.expr(&cast.expr)?;
                let (keyword, ty) = (cast.as_token, &cast.ty);
                let (native, hole) =
                    self.typed(&quote_spanned!(span()=> (#native) #keyword #ty), ty.span());
                Ok(Code::new(native, quote!(Expr::Cast(&#tree, #hole))))
            }

            Expr::Tuple(tuple) if tuple.elems.len() > LONGEST_TUPLE => refuse(
                tuple,
                format!("a tuple has at most {LONGEST_TUPLE} parts here; use a struct"),
            ),
            Expr::Tuple(tuple) => {
                let (native, trees) = self.exprs(&tuple.elems)?;
                let native = quote_spanned!(span()=> (#(#native,)*));
                Ok(Code::new(native, quote!(Expr::Tuple(&[#(#trees),*]))))
            }
            Expr::Array(array) => {
                let (native, trees) = self.exprs(&array.elems)?;
                let native = quote_spanned!(span()=> [#(#native),*]);
                Ok(Code::new(native, quote!(Expr::Array(&[#(#trees),*]))))
            }
            Expr::Repeat(repeat) => {
                let (Code { native, tree }, len) = (self.expr(&repeat.expr)?, &repeat.len);
                let (native, hole) = self.typed(&quote_spanned!(span()=> [#native; #len]), span());
                Ok(Code::new(native, quote!(Expr::Repeat(&#tree, #hole))))
            }
            Expr::Struct(literal) => self.construct(literal),

            Expr::Field(_) | Expr::Index(_) => self.place(expr),
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => self.place(expr),
            Expr::Assign(assign) => self.assign(assign),
            Expr::Unary(unary) => self.unary(unary),
            Expr::Binary(binary) => self.binary(binary),
            Expr::Call(call) => self.call(call),
            Expr::MethodCall(call) => self.method(call),
            Expr::Macro(call) => self.macro_call(&call.mac),

            Expr::Block(block) => self.block_expr(block),
            Expr::If(branch) => self.branch(branch),
            Expr::Let(condition) => self.let_condition(condition),
            Expr::Match(choice) => self.match_arms(choice),
            Expr::Loop(repeat) => self.repeat(
                repeat.label.as_ref(),
                None,
                &repeat.body,
                repeat.loop_token.span,
            ),
            Expr::While(repeat) => self.repeat(
                repeat.label.as_ref(),
                Some(&repeat.cond),
                &repeat.body,
                repeat.while_token.span,
            ),
            Expr::ForLoop(repeat) => self.for_loop(repeat),
            Expr::Break(_) | Expr::Continue(_) | Expr::Return(_) => self.jump(expr),
            _ => refuse(expr, why_not(expr)),
        }
    }

    pub(super) fn exprs<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
    ) -> syn::Result<Parts> {
        each(exprs, |expr| self.expr(expr))
    }

    /// `expr`, which must be a `Value` because it is about to be kept.
    pub(super) fn value(&mut self, expr: &Expr) -> syn::Result<Code> {
        let Code { native, tree } = self.expr(expr)?;
        let checked_already = match bare(expr) {
            Expr::Unary(unary) => !matches!(unary.op, UnOp::Deref(_)),
            Expr::Lit(_) | Expr::Cast(_) | Expr::Struct(_) | Expr::Repeat(_) | Expr::Index(_) => {
                true
            }
            Expr::Binary(_) | Expr::Call(_) | Expr::MethodCall(_) => true,
            _ => false,
        };
        if checked_already {
            return Ok(Code { native, tree });
        }
        let span = expr.span();
        let support = support(span);
        let native = quote_spanned!(span=> #support::value(#native));
        Ok(Code { native, tree })
    }

    pub(super) fn constant_code(&mut self, value: &TokenStream, at: &impl Spanned) -> Code {
        let (native, hole) = self.constant(value, at.span());
        Code::new(native, quote!(Expr::Constant(#hole)))
    }

    fn path(&mut self, path: &ExprPath) -> Code {
        let name = path.path.get_ident().filter(|_| path.qself.is_none());
        if let Some(tree) = name.and_then(|name| self.local(name)) {
            return Code::new(path.to_token_stream(), tree);
        }
        let support = support(path.span());
        let value = quote_spanned!(path.span()=> #support::kernels_cannot_read_a_static_so_make_it_a_const!(#path));
        self.constant_code(&value, path)
    }

    pub(super) fn construct(&mut self, literal: &ExprStruct) -> syn::Result<Code> {
        let members: Vec<_> = literal.fields.iter().map(|field| &field.member).collect();
        let names = members.iter().map(|member| member_name(member));
        let (values, trees) = self.exprs(literal.fields.iter().map(|field| &field.expr))?;
        let rest = literal.rest.as_ref().map(|rest| self.expr(rest));
        let (rest, rest_tree) = rest.transpose()?.map(Code::split).unzip();
        let rest_tree = optional(rest_tree.map(|tree| quote!(&#tree)));
        let rest = rest.map(|rest| quote!(..#rest));
        let path = ExprPath {
            attrs: Vec::new(),
            qself: literal.qself.clone(),
            path: literal.path.clone(),
        };
        let native = quote_spanned!(path.span()=> #path { #(#members: #values,)* #rest });
        let (native, ty) = self.typed(&native, path.span());
        let tree =
            quote!(Expr::Struct { ty: #ty, fields: &[#((#names, #trees)),*], rest: #rest_tree });
        Ok(Code { native, tree })
    }
}

fn why_not(expr: &Expr) -> &'static str {
    match expr {
        Expr::Closure(_) => {
            "a kernel cannot hold a closure; write a `#[device]` function and call that"
        }
        Expr::Reference(_) | Expr::RawAddr(_) => {
            "in a kernel, `&` can stand only on an argument of a call; copy the value instead, or \
             index the array where you need it"
        }
        Expr::Range(_) => {
            "in a kernel, a range can stand only in a `for` loop or a pattern; compare with `<` \
             and `<=` instead"
        }
        Expr::Lit(_) => {
            "a kernel has no strings or characters, but for the text of `println!` and `assert!`"
        }
        Expr::Try(_) => "a kernel cannot use `?`; use `let Some(x) = .. else { return .. }`",
        Expr::Unsafe(_) => "code that runs on a device is safe Rust; remove `unsafe`",
        Expr::Async(_) | Expr::Await(_) => "code that runs on a device cannot be `async`",
        _ => "a kernel cannot use this kind of expression",
    }
}
