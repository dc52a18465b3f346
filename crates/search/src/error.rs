//! What can go wrong with an expression, a space or a search.

use std::fmt;
use std::ops::Range;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A mistake in the caller's input, or an input beyond the [limits](crate::limits).
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An expression that cannot be read or evaluated.
    #[error(transparent)]
    Expression(#[from] ExpressionError),
    /// Anything else, in words for the user.
    #[error("{0}")]
    Invalid(String),
}

/// A mistake in an expression. It displays as the message, the text, and a marker under the cause.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub struct ExpressionError {
    /// What is wrong.
    pub message: String,
    /// The expression.
    pub text: String,
    /// The bytes of `text` that are the cause.
    pub span: Range<usize>,
}

impl fmt::Display for ExpressionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// Characters shown on each side of the cause's start.
        const REACH: usize = 80;
        let halves = self.text.split_at_checked(self.span.start);
        let (before, rest) = halves.unwrap_or_default();
        let cause = rest.get(..self.span.len()).unwrap_or_default();
        let column = before.chars().count();
        let indent = column.min(REACH);
        let shown = self.text.chars().skip(column - indent).take(indent + REACH);
        let line = shown.collect::<String>().replace(char::is_control, " ");
        let marker = "^".repeat(cause.chars().count().clamp(1, REACH));
        write!(
            f,
            "{}\n    {line}\n    {:indent$}{marker}",
            self.message, ""
        )
    }
}
