//! Text as editors and shells save it.

use std::borrow::Cow;

/// Decodes UTF-8, or UTF-16 with a byte-order mark, which is what PowerShell writes.
///
/// The mark is removed. What is malformed becomes U+FFFD, and the flag is then true.
pub fn decode(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    (text, is_malformed)
}
