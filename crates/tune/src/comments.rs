//! Tells a source's comments and strings from its code.

use std::ops::Range;
use std::path::Path;

/// How a source marks its comments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// That of C++, OpenCL C, CUDA and HIP too.
    C,
    /// Its comments nest, and it has no strings.
    Wgsl,
    /// A directive such as `!$omp` is code, and so is all that is for the preprocessor.
    Fortran(Form),
}

/// How the lines of Fortran are laid out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// Statements start anywhere.
    Free,
    /// Statements are in columns 7 to this one, and what follows is a comment.
    Fixed(usize),
}

impl Form {
    /// The usual fixed form.
    pub const FIXED: Self = Self::Fixed(72);

    /// The one that a file's ending stands for, unless that is not Fortran's.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "f" | "for" | "ftn" | "fpp" | "f77" => Some(Self::FIXED),
            "f90" | "f95" | "f03" | "f08" | "f18" => Some(Self::Free),
            _ => None,
        }
    }
}

/// Where a line of fixed form has its statement, up to the column `width`, and whether that
/// continues the one before. A tab among the first six columns stands for the rest of them.
pub fn statement_field(line: &str, width: usize) -> (Range<usize>, bool) {
    let after = |start: usize, count| {
        let next = line[start..].char_indices().nth(count);
        next.map_or(line.len(), |(at, _)| start + at)
    };
    let (start, continues) = match line[..after(0, 6)].find('\t') {
        Some(tab) if line[tab + 1..].starts_with(|c| matches!(c, '1'..='9')) => (tab + 2, true),
        Some(tab) => (tab + 1, false),
        None => {
            let mark = line.chars().nth(5);
            (after(0, 6), mark.is_some_and(|c| c != ' ' && c != '0'))
        }
    };
    (start..after(start, width.saturating_sub(6)), continues)
}

impl Syntax {
    /// The text with spaces for its comments, and every other byte in its place.
    pub fn without_comments(self, text: &str) -> String {
        blank(text, self.scan(text).comments)
    }

    /// The same, with spaces for its strings too.
    pub fn without_comments_or_strings(self, text: &str) -> String {
        let Spans { comments, strings } = self.scan(text);
        blank(&blank(text, comments), strings)
    }

    /// The text with one space for each comment, even one of several lines.
    pub fn with_comments_closed_up(self, text: &str) -> String {
        replace(text, self.scan(text).comments, |_| " ".to_owned())
    }

    fn scan(self, text: &str) -> Spans {
        let token = match self {
            Self::C => c_token,
            Self::Wgsl => wgsl_token,
            Self::Fortran(form) => return scan_fortran(text, form),
        };
        let (mut spans, mut at) = (Spans::default(), 0);
        while at < text.len() {
            let (kind, len) = token(&text[at..]);
            match kind {
                Kind::Comment => spans.comments.push(at..at + len),
                Kind::String => spans.strings.push(at..at + len),
                Kind::Code => {}
            }
            at += len;
        }
        spans
    }
}

/// Each list is in order.
#[derive(Default)]
struct Spans {
    comments: Vec<Range<usize>>,
    strings: Vec<Range<usize>>,
}

enum Kind {
    Comment,
    String,
    Code,
}

fn replace(text: &str, spans: Vec<Range<usize>>, by: impl Fn(&str) -> String) -> String {
    let (mut new, mut done) = (String::with_capacity(text.len()), 0);
    for Range { start, end } in spans {
        new.extend([&text[done..start], &by(&text[start..end])]);
        done = end;
    }
    new + &text[done..]
}

fn blank(text: &str, spans: Vec<Range<usize>>) -> String {
    let space = |byte| if byte == b'\n' { '\n' } else { ' ' };
    replace(text, spans, |part| part.bytes().map(space).collect())
}

/// The length up to the end of the first `end` after `start` bytes, or all of it.
fn through(text: &str, start: usize, end: &str) -> usize {
    (text[start..].find(end)).map_or(text.len(), |at| start + at + end.len())
}

fn first_char(text: &str) -> usize {
    text.chars().next().map_or(0, char::len_utf8)
}

/// What comes next, and its length in bytes.
fn c_token(rest: &str) -> (Kind, usize) {
    if rest.starts_with("//") {
        return (Kind::Comment, rest.find('\n').unwrap_or(rest.len()));
    }
    if rest.starts_with("/*") {
        return (Kind::Comment, through(rest, 2, "*/"));
    }
    if let Some(quote) = rest.chars().next().filter(|c| matches!(c, '"' | '\'')) {
        // A lone quote, as in `#error don't`, ends with its line.
        let mut is_escaped = false;
        let end = rest[1..].find(|c| {
            let ends = !is_escaped && (c == quote || c == '\n');
            is_escaped = (is_escaped && c == '\r') || (!is_escaped && c == '\\');
            ends
        });
        let len = |end: usize| end + 1 + usize::from(rest[end + 1..].starts_with(quote));
        return (Kind::String, end.map_or(rest.len(), len));
    }
    // The quote in `1'000` starts no literal.
    let is_number = rest.starts_with(|c: char| c.is_ascii_digit());
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || (is_number && c == '\'');
    let (word, after) = rest.split_at(rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()));
    if matches!(word, "R" | "LR" | "uR" | "UR" | "u8R")
        && let Some(raw) = after.strip_prefix('"')
        && let Some(open) = raw.bytes().take(17).position(|byte| byte == b'(')
    {
        let end = format!("){}\"", &raw[..open]);
        return (Kind::String, through(rest, word.len() + 1, &end));
    }
    (Kind::Code, word.len().max(first_char(rest)))
}

fn wgsl_token(rest: &str) -> (Kind, usize) {
    if rest.starts_with("//") {
        return c_token(rest);
    }
    let (mut len, mut depth) = (0, 0);
    while len < rest.len() && (len == 0 || depth > 0) {
        (len, depth) = match rest.as_bytes()[len..] {
            [b'/', b'*', ..] => (len + 2, depth + 1),
            _ if len == 0 => return (Kind::Code, first_char(rest)),
            [b'*', b'/', ..] => (len + 2, depth - 1),
            _ => (len + 1, depth),
        };
    }
    (Kind::Comment, len)
}

/// The length of the preprocessor's directive that starts a text.
fn directive_len(text: &str) -> usize {
    let mut len = 0;
    while len < text.len()
        && (!text[len..].starts_with('\n') || text[..len].trim_end_matches('\r').ends_with('\\'))
    {
        len += c_token(&text[len..]).1;
    }
    len
}

/// Whether what follows the mark of a comment makes it a directive, or code for OpenMP alone.
fn is_sentinel(rest: &str) -> bool {
    let starts =
        |word: &str| (rest.get(..word.len())).is_some_and(|s| s.eq_ignore_ascii_case(word));
    let words = ["$omp", "$acc", "$cuf", "gcc$", "dir$", "dec$", "pgi$"];
    let is_conditional =
        |code: &str| code.starts_with(|c| matches!(c, ' ' | '\t' | '&' | '0'..='9'));
    words.into_iter().any(starts) || rest.strip_prefix('$').is_some_and(is_conditional)
}

fn scan_fortran(text: &str, form: Form) -> Spans {
    // `passed` is the end of the last thing that is the preprocessor's: a directive or a comment.
    let (mut spans, mut quote, mut next, mut passed) = (Spans::default(), None, 0, 0);
    for line in text.split_inclusive('\n') {
        let start = next;
        next += line.len();
        let line = line.trim_end_matches(['\r', '\n']);
        let (end, indent) = (start + line.len(), line.len() - line.trim_start().len());
        if passed <= start && line.starts_with('#') {
            passed = start + directive_len(&text[start..]);
        }
        if passed >= end {
            continue;
        }
        let (mut field, continues) = match form {
            Form::Free => (0..line.len(), true),
            Form::Fixed(width) => statement_field(line, width),
        };
        let is_fixed = form != Form::Free;
        let is_marked = (is_fixed && line.starts_with(['c', 'C', '*']))
            || (line[indent..].starts_with('!') && !(is_fixed && line.starts_with("     !")));
        if is_marked && passed <= start {
            if !is_sentinel(&line[indent + 1..]) {
                spans.comments.push(start..end);
                continue;
            }
            field.start = indent + 1;
        } else if line[..field.start].contains("/*") {
            field.start = 0;
        }
        quote = quote.filter(|_| continues);
        // In free form, an `&` at either end of a line is no part of a string.
        let last = line.trim_end().len().saturating_sub(1);
        let mut comment = start + field.end;
        for (offset, c) in line[..field.end].char_indices() {
            let at = start + offset;
            match (quote, c) {
                _ if offset < field.start || at < passed => {}
                (_, '&') if !is_fixed && (offset == indent || offset == last) => {}
                (Some(mark), _) => {
                    spans.strings.push(at..at + c.len_utf8());
                    quote = (c != mark).then_some(mark);
                }
                (None, '\'' | '"') => {
                    spans.strings.push(at..at + 1);
                    quote = Some(c);
                }
                (None, '/') if text[at..].starts_with("/*") => passed = through(text, at + 2, "*/"),
                (None, '!') => {
                    comment = at;
                    break;
                }
                _ => {}
            }
        }
        spans.comments.push(comment.max(passed).min(end)..end);
        quote = quote.filter(|_| is_fixed || line.trim_end().ends_with('&'));
    }
    spans
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_comments_are_blanked() {
        let (free, fixed) = (
            Syntax::Fortran(Form::Free),
            Syntax::Fortran(Form::Fixed(12)),
        );
        // A comment is between « and ».
        for (syntax, text) in [
            (Syntax::C, "a «/* /* é\n*/» b */ \"//\" «// c»\n'\n«/**/»"),
            (Syntax::Wgsl, "a «/* /* é\n*/ b */» ' «// /*»\nc «/* open»"),
            (
                free,
                "a = '!' «! it's \\»\r\n« ! /*»\nb = 'c &\n«! d»\n& !' «! e»",
            ),
            (free, "#if !A \\\n || !B /* c\n! */\n/* ! \n ! */ a «! b»"),
            (free, " !$OMP do «! a»\n!$ a = 1\n!GCC$ unroll 2\n«!$Id$»"),
            (
                fixed,
                "«C it's»\n     !a = 1 «0010»\n«c$$$ a»\nc$omp do\n\t1a = 10«20»",
            ),
            (
                fixed,
                "/* a comment of C!\n*/\n#define LONGER_THAN_A_LINE\n      a «! b»",
            ),
        ] {
            let parts = text.split(['«', '»']).enumerate();
            let blanked = parts.map(|(index, part)| match index % 2 {
                0 => part.to_owned(),
                _ => blank(part, Vec::from_iter(Some(0..part.len()))),
            });
            let found = syntax.without_comments(&text.replace(['«', '»'], ""));
            assert_eq!(found, blanked.collect::<String>());
        }
    }
}
