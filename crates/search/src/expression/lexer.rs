//! Splits an expression into tokens.

use std::ops::Range;

use super::Mistake;
use crate::Value;

#[derive(Debug)]
pub(super) struct Token<'a> {
    /// Empty for the end of the expression.
    pub text: &'a str,
    pub literal: Option<Value>,
    pub span: Range<usize>,
}

const PAIRS: [&str; 10] = ["**", "//", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"];

/// The tokens of `text`, and then an empty one.
pub(super) fn tokens(text: &str) -> Result<Vec<Token<'_>>, Mistake> {
    let mut tokens = Vec::new();
    let mut start = 0;
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        if first.is_whitespace() {
            start += first.len_utf8();
            continue;
        }
        if first == '#' {
            start += rest.find('\n').unwrap_or(rest.len());
            continue;
        }
        let digits = rest.strip_prefix('.').unwrap_or(rest);
        let (length, literal) = if digits.starts_with(|c: char| c.is_ascii_digit()) {
            let length = number_length(rest);
            (length, number(&rest[..length]).map(Some))
        } else if first == '"' || first == '\'' {
            let (length, value) = string(rest, first);
            (length, value.map(Some))
        } else if is_word(first) {
            (rest.find(|c| !is_word(c)).unwrap_or(rest.len()), Ok(None))
        } else if PAIRS.iter().any(|pair| rest.starts_with(pair)) {
            (2, Ok(None))
        } else {
            (first.len_utf8(), Ok(None))
        };
        let span = start..start + length;
        let literal = literal.map_err(|message| Mistake::new(span.clone(), message))?;
        tokens.push(Token {
            text: &rest[..length],
            literal,
            span,
        });
        start += length;
    }
    tokens.push(Token {
        text: "",
        literal: None,
        span: start..start,
    });
    Ok(tokens)
}

pub(super) fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn number_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let is_hex = matches!(bytes, [b'0', b'x' | b'X', ..]);
    let continues = |at: usize| match bytes[at] {
        b'+' | b'-' => !is_hex && matches!(bytes[at - 1], b'e' | b'E'),
        byte => byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'.',
    };
    (1..bytes.len())
        .find(|&at| !continues(at))
        .unwrap_or(bytes.len())
}

fn number(text: &str) -> Result<Value, &'static str> {
    const MALFORMED: &str = "this is not a number";
    let text = text.replace('_', "").to_ascii_lowercase();
    let (radix, digits) = match text.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0o", digits)) => (8, digits),
        Some(("0b", digits)) => (2, digits),
        _ if text.contains(['.', 'e']) => {
            return text.parse().map(Value::Float).map_err(|_| MALFORMED);
        }
        _ if text.starts_with('0') && text.contains(|c| matches!(c, '1'..='9')) => {
            return Err("an integer cannot start with 0; octal is written 0o17");
        }
        _ => (10, text.as_str()),
    };
    if digits.is_empty() || !digits.chars().all(|c| c.is_digit(radix)) {
        return Err(MALFORMED);
    }
    i64::from_str_radix(digits, radix)
        .map(Value::Int)
        .map_err(|_| super::object::OVERFLOW)
}

/// The length and value of the string that `text` starts with.
fn string(text: &str, quote: char) -> (usize, Result<Value, &'static str>) {
    const ESCAPES: &str = r#"the escapes in a string are \n, \t, \\, \' and \""#;
    let mut value = String::new();
    let mut characters = text.char_indices().skip(1);
    while let Some((at, c)) = characters.next() {
        value.push(match c {
            _ if c == quote => return (at + 1, Ok(value.into())),
            '\\' => match characters.next() {
                Some((_, 'n')) => '\n',
                Some((_, 't')) => '\t',
                Some((_, c @ ('\\' | '\'' | '"'))) => c,
                _ => return (at + 1, Err(ESCAPES)),
            },
            _ => c,
        });
    }
    (text.len(), Err("this string has no closing quote"))
}
