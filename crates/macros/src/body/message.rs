//! The macros that a kernel may use: printing, asserting and panicking.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, Ident, Lit, LitStr, Macro, Pat, Token};

use super::call::NO_HEAP;
use super::{Code, Translator, bare, exit, line};
use crate::names::lists;
use crate::{refuse, support};

/// The names that a format string uses, as in `{name}` or `{:width$}`.
fn named_in(format: &str) -> Vec<String> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut names = Vec::new();
    for field in format.replace("{{", "").split('{').skip(1) {
        let field = field.split('}').next().unwrap_or_default();
        let (argument, style) = field.split_once(':').unwrap_or((field, ""));
        let counts = style
            .split('$')
            .rev()
            .skip(1)
            .filter_map(|before| before.rsplit(|c| !is_word(c)).next());
        // A count can follow the `0` flag directly.
        let words = counts
            .map(|count| count.trim_start_matches('0'))
            .chain([argument.trim()]);
        for word in words.filter(|word| syn::parse_str::<Ident>(word).is_ok() || *word == "self") {
            if !names.iter().any(|name| name == word) {
                names.push(word.to_owned());
            }
        }
    }
    names
}

impl Translator<'_> {
    pub(super) fn macro_call(&mut self, call: &Macro) -> syn::Result<Code> {
        let name = call
            .path
            .segments
            .last()
            .map(|last| last.ident.to_string())
            .unwrap_or_default();
        let span = call.path.span();
        let support = support(span);
        let arguments = || {
            let parsed = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated);
            parsed.map(|arguments| arguments.into_iter().collect::<Vec<_>>())
        };
        match name.as_str() {
            "print" | "println" | "eprint" | "eprintln" => {
                let to_error = name.starts_with('e');
                let end = if name.ends_with("ln") { "\n" } else { "" };
                let Code { native, tree } = self.message(&arguments()?, "", end, span)?;
                Ok(Code {
                    native: quote_spanned!(span=> #support::print(#native, #to_error)),
                    tree: quote!(Expr::Print { message: #tree, to_error: #to_error }),
                })
            }
            "panic" | "unreachable" | "todo" | "unimplemented" => {
                let default = match &*name {
                    "panic" => "explicit panic",
                    "unreachable" => "entered unreachable code",
                    _ => "not implemented",
                };
                let (Code { native, tree }, exit) =
                    (self.message(&arguments()?, default, "", span)?, exit());
                Ok(Code {
                    native: quote_spanned!(span=> { #support::fail(#native); #support::leave_after_fault!(#exit) }),
                    tree: quote!(Expr::Panic(#tree)),
                })
            }
            "assert" => {
                let arguments = arguments()?;
                let Some((condition, rest)) = arguments.split_first() else {
                    return refuse(call, "`assert!` needs a condition");
                };
                let default = format!("assertion failed: {}", condition.to_token_stream());
                let (holds, holds_tree) = self.expr(condition)?.split();
                let Code { native, tree } = self.message(rest, &default, "", span)?;
                Ok(Code {
                    native: quote_spanned!(span=> if (#holds) {} else { #support::fail(#native) }),
                    tree: quote!(Expr::Assert(&#holds_tree, #tree)),
                })
            }
            "assert_eq" | "assert_ne" => {
                self.assert_compared(call, name == "assert_eq", &arguments()?)
            }
            "debug_assert" | "debug_assert_eq" | "debug_assert_ne" => {
                let (plain, tokens) = (Ident::new(&name["debug_".len()..], span), &call.tokens);
                self.expr(&syn::parse_quote_spanned!(span=> if cfg!(debug_assertions) { #plain!(#tokens); }))
            }
            "matches" => {
                let (value, pattern, rest) = call.parse_body_with(|input: ParseStream<'_>| {
                    let (value, _) = (input.parse::<Expr>()?, input.parse::<Token![,]>()?);
                    let pattern = Pat::parse_multi_with_leading_vert(input)?;
                    let guard = input
                        .parse::<Option<Token![if]>>()?
                        .map(|_| input.parse::<Expr>());
                    let guard = guard.transpose()?.map(|guard| quote!(if #guard));
                    input.parse::<Option<Token![,]>>()?;
                    Ok((value, pattern, guard))
                })?;
                self.expr(&syn::parse_quote_spanned!(span=> match (#value) { #pattern #rest => true, _ => false }))
            }
            "dbg" => self.debug(&arguments()?, span),
            "cfg" | "line" => Ok(self.constant_code(&quote_spanned!(span=> const { #call }), call)),
            "vec" | "format" => refuse(call, NO_HEAP),
            _ => refuse(
                call,
                "a kernel can use only the printing, asserting and panicking macros, `dbg!`, `matches!` \
                 and `cfg!`; put shared code in a `#[device]` function",
            ),
        }
    }

    /// `dbg!`, which prints each value and gives them all.
    fn debug(&mut self, values: &[Expr], span: Span) -> syn::Result<Code> {
        let place = quote_spanned!(span=> file!(), line!(), column!());
        let shown: Vec<_> = (values.iter())
            .map(|value| {
                let name = self.temporary(span);
                quote_spanned!(span=> {
                    let #name = #value;
                    eprintln!("[{}:{}:{}] {} = {:#?}", #place, stringify!(#value), #name);
                    #name
                })
            })
            .collect();
        self.expr(&match &shown[..] {
            [] => syn::parse_quote_spanned!(span=> eprintln!("[{}:{}:{}]", #place)),
            _ => syn::parse_quote_spanned!(span=> (#(#shown),*)),
        })
    }

    fn assert_compared(
        &mut self,
        call: &Macro,
        equal: bool,
        arguments: &[Expr],
    ) -> syn::Result<Code> {
        let [left, right, rest @ ..] = arguments else {
            return refuse(call, "this needs two values");
        };
        let span = call.path.span();
        let (a, b) = (self.temporary(left.span()), self.temporary(right.span()));
        let op = if equal {
            quote_spanned!(span=> ==)
        } else {
            quote_spanned!(span=> !=)
        };
        let message = if rest.is_empty() {
            let text = format!("assertion `left {op} right` failed (left: {{:?}}, right: {{:?}})");
            quote_spanned!(span=> #text, #a, #b)
        } else {
            quote!(#(#rest),*)
        };
        self.expr(&syn::parse_quote_spanned!(span=> {
            let #a = #left;
            let #b = #right;
            assert!(#a #op #b, #message);
        }))
    }

    /// A format string and its arguments, or `default` if there are none, followed by `end`.
    ///
    /// The values are computed by the item, and the text by a closure over nothing else, so that
    /// the host can make the same text from what a GPU recorded.
    fn message(
        &mut self,
        arguments: &[Expr],
        default: &str,
        end: &str,
        span: Span,
    ) -> syn::Result<Code> {
        let mut values = Vec::new();
        let text = match arguments.split_first() {
            None => quote_spanned!(span=> ::std::string::ToString::to_string(#default)),
            Some((format, rest)) => {
                let Expr::Lit(syn::ExprLit {
                    lit: Lit::Str(format),
                    ..
                }) = bare(format)
                else {
                    return refuse(format, "expected a format string, such as `\"x = {}\"`");
                };
                let passed = self.format_arguments(format, rest, &mut values)?;
                quote_spanned!(span=> ::std::format!(#format, #(#passed),*))
            }
        };
        // Nested pairs, since a tuple's length is limited.
        let (mut names, mut natives) = (quote!(()), quote!(()));
        for (name, Code { native, .. }) in values.iter().rev() {
            (names, natives) = (
                quote!((#name, #names)),
                quote_spanned!(name.span()=> (#native, #natives)),
            );
        }
        let trees = values.iter().map(|(_, code)| &code.tree);
        let ((slot, hole), line, support) = (self.slot("format", span), line(span), support(span));
        Ok(Code {
            native: quote_spanned!(span=> #support::message(#slot, #natives, |#names| #text + #end)),
            tree: quote!(Message { format: #hole, values: &[#(#trees),*], line: #line }),
        })
    }

    /// The arguments to pass to `format!`. Each that an item computes is added to `values`.
    fn format_arguments(
        &mut self,
        format: &LitStr,
        given: &[Expr],
        values: &mut Vec<(Ident, Code)>,
    ) -> syn::Result<Vec<TokenStream>> {
        let mut arguments: Vec<(Option<Expr>, Expr)> = given
            .iter()
            .map(|argument| match argument {
                Expr::Assign(named) => (Some((*named.left).clone()), (*named.right).clone()),
                other => (None, other.clone()),
            })
            .collect();
        for name in named_in(&format.value()) {
            if !arguments
                .iter()
                .any(|(label, _)| label.to_token_stream().to_string() == name)
            {
                let name = Ident::new(&name, format.span());
                arguments.push((Some(syn::parse_quote!(#name)), syn::parse_quote!(#name)));
            }
        }
        let passed = arguments.into_iter().map(|(label, value)| {
            let label = label.map(|label| quote!(#label =));
            let is_text = |call: &Macro| {
                call.path
                    .get_ident()
                    .is_some_and(|name| lists("file line column stringify", name))
            };
            if matches!(bare(&value), Expr::Lit(_))
                || matches!(bare(&value), Expr::Macro(call) if is_text(&call.mac))
            {
                return Ok(quote!(#label #value));
            }
            let name = self.temporary(value.span());
            values.push((name.clone(), self.operand(&value)?));
            Ok(quote!(#label #name))
        });
        passed.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::named_in;

    #[test]
    fn finds_captured_names() {
        assert_eq!(
            named_in("{a} {{b}} {} {0} {c:?} {a:>w$.p$} {:0n$}"),
            ["a", "c", "p", "w", "n"]
        );
    }
}
