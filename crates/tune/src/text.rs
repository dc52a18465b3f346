//! Reading the text of sources and other files.

use std::borrow::Cow;
use std::ops::Range;

/// Decodes UTF-8, or UTF-16 with a byte-order mark, which is what PowerShell writes.
///
/// The mark is removed. What is malformed becomes U+FFFD, and the flag is then true.
pub fn decode(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    (text, is_malformed)
}

/// What follows `#word` on each line of C source that starts so.
pub fn directives<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines().filter_map(move |line| {
        let directive = line.trim_start().strip_prefix('#')?.trim_start();
        Some(directive.strip_prefix(word)?.trim())
    })
}

/// Each run of letters, digits and `_`, with its place.
pub fn words(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    let parts = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    parts.filter(|word| !word.is_empty()).map(|word| {
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        (start..start + word.len(), word)
    })
}
