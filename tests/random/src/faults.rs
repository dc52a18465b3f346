//! The panics of plain Rust, and whether a kernel's fault is one of them.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

thread_local! {
    static IN_PLAIN_RUST: Cell<bool> = const { Cell::new(false) };
    /// The line of the latest panic, if that was in the kernel's own file.
    static LINE: Cell<Option<u32>> = const { Cell::new(None) };
}

/// What stopped an item in plain Rust.
#[derive(Debug)]
pub(crate) struct Fault {
    item: Vec<usize>,
    /// Some of the standard library's panics do not give their caller's line.
    line: Option<u32>,
    /// `None` for an item that went on to wait for one that had faulted. What it gets from that one
    /// is unspecified, so it too may fault, anywhere.
    message: Option<String>,
}

/// Keeps the panics of plain Rust from being printed, and notes their lines.
pub(crate) fn catch_plain_panics() {
    let usual = panic::take_hook();
    panic::set_hook(Box::new(move |info| match IN_PLAIN_RUST.get() {
        true => LINE.set(
            info.location()
                .filter(|at| at.file().contains("plain_"))
                .map(|at| at.line()),
        ),
        false => usual(info),
    }));
}

pub(crate) fn catch<T>(item: &[usize], run: impl FnOnce() -> T) -> Result<T, Fault> {
    IN_PLAIN_RUST.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(run));
    IN_PLAIN_RUST.set(false);
    outcome.map_err(|payload| Fault {
        item: item.to_vec(),
        line: LINE.take(),
        message: (payload.downcast_ref::<String>().cloned())
            .or_else(|| payload.downcast_ref::<&str>().map(|text| text.to_string()))
            .or(Some(String::new())),
    })
}

impl Fault {
    pub fn tainted(item: &[usize]) -> Self {
        Self {
            item: item.to_vec(),
            line: None,
            message: None,
        }
    }

    pub fn is_of_the_item_in(&self, error: &str) -> bool {
        error.contains(&format!(", item {:?}: ", self.item))
    }

    /// Whether a kernel's error names this item, line and cause.
    pub fn is_reported_by(&self, error: &str) -> bool {
        let Some((place, message)) = error.split_once(&format!(", item {:?}: ", self.item)) else {
            return false;
        };
        let line = place
            .split(".rs:")
            .nth(1)
            .and_then(|rest| numbers(rest).first()?.parse().ok());
        (self.line.is_none() || self.line == line)
            && self
                .message
                .as_ref()
                .is_none_or(|own| cause(own) == cause(message))
    }
}

fn numbers(text: &str) -> Vec<&str> {
    text.split(|c: char| !c.is_ascii_digit())
        .filter(|part| !part.is_empty())
        .collect()
}

/// A message of Rust's or of Wavelaunch's, in a form that is the same for both.
fn cause(message: &str) -> String {
    const KINDS: [(&str, &[&str]); 8] = [
        (
            "slice",
            &[
                "range start index",
                "range end index",
                "slice index",
                "runs backwards",
            ],
        ),
        ("size", &["size must be non-zero", "size other than 0"]),
        ("division by zero", &["by zero", "divisor of zero"]),
        (
            "division with overflow",
            &["divide with overflow", "remainder with overflow"],
        ),
        ("unwrap", &["unwrap"]),
        ("logarithm", &["ilog2", "logarithm"]),
        ("step", &["step_by", "step != 0"]),
        ("clamp", &["clamp` was", "min <= max", "min > max"]),
    ];
    if let Some(rest) = message.strip_prefix("index out of bounds") {
        let mut numbers = numbers(rest);
        numbers.reverse();
        return format!("index {numbers:?}");
    }
    if let Some(rest) = message.strip_prefix("index ") {
        // The array's name stands between backquotes, and a wrapped index is repeated after `;`.
        let rest = rest.split_once(';').map_or(rest, |(rest, _)| rest);
        return format!(
            "index {:?}",
            Vec::from_iter(rest.split('`').step_by(2).flat_map(numbers))
        );
    }
    if message.starts_with("assertion `left") {
        return format!("assertion on {:?}", numbers(message));
    }
    if message.starts_with("assertion failed")
        && !message.contains("step != 0")
        && !message.contains("min <= max")
    {
        // The condition follows, spaced in one way or another.
        return "assertion".into();
    }
    let kind = KINDS
        .iter()
        .find(|(_, signs)| signs.iter().any(|sign| message.contains(sign)));
    kind.map_or(message, |(kind, _)| kind).into()
}
