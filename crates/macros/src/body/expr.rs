//! Expressions, and the messages for those that are not allowed.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, ExprPath, ExprStruct, Lit, UnOp};

use super::borrow::{is_indexed, is_slice};
use super::{Code, Parts, Translator, bare, each, optional};
use crate::signature::member_name;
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
            // Under another name, it could be waited on with no `await`.
            Expr::Path(path) if self.is_group_item(expr) => Ok(self.path(path).as_value(span())),
            Expr::Path(path) => Ok(self.capture(expr, false).unwrap_or_else(|| self.path(path))),
            Expr::Closure(closure) => {
                let Code { native, tree } = self.closure(closure, false)?;
                Ok(Code::new(quote!({ #native }), tree))
            }
            Expr::Range(range) => self.range(range),
            Expr::Reference(_) if self.is_group_item(expr) => {
                refuse(expr, "pass the `GroupItem` on under its own name")
            }
            Expr::Reference(it) => self.reference(&it.expr, it.mutability.is_some()),
            Expr::Try(question) => {
                let spelled_out = self.question_mark(question);
                self.expr(&spelled_out)
            }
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

            Expr::Index(_) if is_slice(expr) => self.reference(expr, false),
            Expr::Unary(_) if self.is_group_item(expr) => Ok(self.place(expr)?.as_value(span())),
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

    /// `expr`, which must be a `Value` because it is about to be assigned.
    pub(super) fn value(&mut self, expr: &Expr) -> syn::Result<Code> {
        let checked_already = match bare(expr) {
            Expr::Unary(unary) => !matches!(unary.op, UnOp::Deref(_)),
            Expr::Lit(_) | Expr::Cast(_) | Expr::Struct(_) | Expr::Repeat(_) | Expr::Binary(_) => {
                true
            }
            _ => false,
        };
        let code = self.expr(expr)?;
        Ok(if checked_already {
            code
        } else {
            code.as_value(expr.span())
        })
    }

    /// `expr`, which a pattern may bind parts of. An element is copied out of its scratch cell.
    pub(super) fn kept(&mut self, expr: &Expr) -> syn::Result<Code> {
        match is_indexed(expr) && !is_slice(expr) {
            true => Ok(self.expr(expr)?.as_value(expr.span())),
            false => self.passed(expr),
        }
    }

    /// `expr`, where it may be a function.
    pub(super) fn passed(&mut self, expr: &Expr) -> syn::Result<Code> {
        match bare(expr) {
            Expr::Path(path) if let Some(arity) = self.built_in_arity(path) => {
                let Code { native, tree } = self.forwarding(path, arity)?;
                Ok(Code::new(quote!({ #native }), tree))
            }
            Expr::Path(path) if self.may_be_function(path) && !self.is_captured(expr) => {
                self.named(path)
            }
            _ => self.expr(expr),
        }
    }

    pub(super) fn constant_code(&mut self, value: &TokenStream, at: &impl Spanned) -> Code {
        let (native, hole) = self.constant(value, at.span());
        Code::new(native, quote!(Expr::Constant(#hole)))
    }

    pub(super) fn path(&mut self, path: &ExprPath) -> Code {
        let name = path.path.get_ident().filter(|_| path.qself.is_none());
        if let Some(tree) = name.and_then(|name| self.local(name, false)) {
            return Code::new(path.to_token_stream(), tree);
        }
        let value = quote_spanned!(path.span()=> const { #path });
        self.constant_code(&value, path)
    }

    /// `place`, which is about to be borrowed for reading. A constant is then not copied first.
    pub(super) fn read_place(&mut self, place: &Expr) -> syn::Result<Code> {
        let path = match bare(place) {
            Expr::Path(path)
                if self.variables(path).next().is_none() && !self.is_captured(place) =>
            {
                path
            }
            _ => return self.place(place),
        };
        let ((slot, hole), span, support) = (
            self.slot("constant", path.span()),
            path.span(),
            support(path.span()),
        );
        let value = quote_spanned!(span=> const { #path });
        let native =
            quote_spanned!(span=> (*#support::borrowed_constant(#slot, || #value, &#path)));
        Ok(Code::new(native, quote!(Expr::Constant(#hole))))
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
        let name = path
            .path
            .segments
            .last()
            .map(|last| last.ident.unraw().to_string());
        let tree = quote!(Expr::Struct { ty: #ty, name: #name, fields: &[#((#names, #trees)),*], rest: #rest_tree });
        Ok(Code { native, tree })
    }
}

fn why_not(expr: &Expr) -> &'static str {
    match expr {
        Expr::Lit(_) => {
            "a kernel has no strings or characters, but for the text of `println!` and `assert!`"
        }
        Expr::Unsafe(_) => "code that runs on a device is safe Rust; remove `unsafe`",
        Expr::Async(_) | Expr::Await(_) => "code that runs on a device cannot be `async`",
        _ => "a kernel cannot use this kind of expression",
    }
}
