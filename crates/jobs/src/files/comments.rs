//! Tells a source's comments from its code, since only in a comment may a byte be replaced.

use std::path::Path;

const BAD: char = char::REPLACEMENT_CHARACTER;

/// The offset of the first U+FFFD that is not in a comment. The file's ending gives the syntax.
pub fn first_malformed_in_code(path: &Path, text: &str) -> Option<usize> {
    let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
    let token = match ending.to_str() {
        Some("f" | "for" | "ftn" | "f77") => fixed_form_token,
        Some("f90" | "f95" | "f03" | "f08" | "f18") => free_form_token,
        _ => c_token,
    };
    let mut at = 0;
    while at < text.len() {
        at += match token(&text[..at], &text[at..]) {
            Token::Comment(len) => len,
            Token::Code(len) => match text[at..at + len].find(BAD) {
                Some(offset) => return Some(at + offset),
                None => len,
            },
        };
    }
    None
}

/// What comes next, and its length in bytes.
enum Token {
    Comment(usize),
    Code(usize),
}

/// The length up to the end of the first `end` after `start` bytes, or all of it.
fn through(text: &str, start: usize, end: &str) -> usize {
    (text[start..].find(end)).map_or(text.len(), |at| start + at + end.len())
}

fn first_char(text: &str) -> usize {
    text.chars().next().map_or(0, char::len_utf8)
}

fn c_token(_before: &str, rest: &str) -> Token {
    if rest.starts_with("//") {
        return Token::Comment(through(rest, 2, "\n"));
    }
    if rest.starts_with("/*") {
        return Token::Comment(through(rest, 2, "*/"));
    }
    if let Some(quote) = rest.chars().next().filter(|c| matches!(c, '"' | '\'')) {
        // A lone quote, as in `#error don't`, ends with its line.
        let mut is_escaped = false;
        let end = rest[1..].find(|c| {
            let ends = !is_escaped && (c == quote || c == '\n');
            is_escaped = (is_escaped && c == '\r') || (!is_escaped && c == '\\');
            ends
        });
        return Token::Code(end.map_or(rest.len(), |end| end + 2));
    }
    // The quote in `1'000` starts no literal.
    let is_number = rest.starts_with(|c: char| c.is_ascii_digit());
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || (is_number && c == '\'');
    let (word, after) = rest.split_at(rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()));
    if matches!(word, "R" | "LR" | "uR" | "UR" | "u8R")
        && let Some(raw) = after.strip_prefix('"')
        && let Some(open) = raw.bytes().take(17).position(|byte| byte == b'(')
    {
        return Token::Code(through(
            rest,
            word.len() + 1,
            &format!("){}\"", &raw[..open]),
        ));
    }
    Token::Code(word.len().max(first_char(rest)))
}

fn free_form_token(_before: &str, rest: &str) -> Token {
    match rest.as_bytes() {
        [b'!', ..] => Token::Comment(through(rest, 1, "\n")),
        [b'"' | b'\'', ..] => Token::Code(through(rest, 1, &rest[..1])),
        _ => Token::Code(first_char(rest)),
    }
}

fn fixed_form_token(before: &str, rest: &str) -> Token {
    match (before.is_empty() || before.ends_with('\n')) && rest.starts_with(['c', 'C', '*']) {
        true => Token::Comment(through(rest, 1, "\n")),
        false => free_form_token(before, rest),
    }
}
