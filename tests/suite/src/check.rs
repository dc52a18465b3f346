//! What the cases share: their imports, inputs and assertions.

use std::fmt::Debug;

pub(crate) use wavelaunch::prelude::*;
pub(crate) use wavelaunch::{ErrorKind, Result};
pub(crate) use wavelaunch_tests_harness::cases;

/// An array of rank 1 that holds `data`.
pub(crate) fn upload<T: Element>(device: &Device, data: &[T]) -> Result<Array<T>> {
    Array::from_slice(device, data.len(), data)
}

/// 0, 1, 2 and so on.
pub(crate) fn counting(len: usize) -> Vec<u32> {
    (0..len as u32).collect()
}

/// Numbers with no pattern, the same on every run.
pub(crate) fn noise(len: usize) -> Vec<u32> {
    let mut state = 0x2545_f491_4f6c_dd1d_u64;
    let next = || {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (state >> 32) as u32
    };
    std::iter::repeat_with(next).take(len).collect()
}

/// Like `assert_eq!`, but shows only the first difference.
#[track_caller]
pub(crate) fn assert_same<T: PartialEq + Debug>(got: &[T], want: impl IntoIterator<Item = T>) {
    let want: Vec<T> = want.into_iter().collect();
    assert_eq!(got.len(), want.len(), "the lengths differ");
    for (i, (got, want)) in got.iter().zip(&want).enumerate() {
        assert!(got == want, "element {i} is {got:?}, not {want:?}");
    }
}

/// Asserts a failure of this kind whose message has all of `parts`, and gives the message.
#[track_caller]
pub(crate) fn assert_error<T>(result: Result<T>, kind: ErrorKind, parts: &[&str]) -> String {
    assert_error_of(result, &[kind], parts)
}

/// Like [`assert_error`], for a request that passes a limit: the device's, or one of ours.
#[track_caller]
pub(crate) fn assert_refused<T>(result: Result<T>, parts: &[&str]) -> String {
    use ErrorKind::{Invalid, OutOfMemory, Unsupported};
    assert_error_of(result, &[Invalid, Unsupported, OutOfMemory], parts)
}

#[track_caller]
fn assert_error_of<T>(result: Result<T>, kinds: &[ErrorKind], parts: &[&str]) -> String {
    let Err(error) = result else {
        panic!("no error, where one of {kinds:?} with {parts:?} is due");
    };
    let (kind, text) = (error.kind(), error.to_string());
    assert!(kinds.contains(&kind), "{kind:?}, not {kinds:?}: {text}");
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in: {text}");
    }
    text
}

/// `file:line` of the calling file's line that ends in the comment `mark`.
macro_rules! marked {
    ($file:literal, $mark:expr) => {{
        let comment = format!("// {}", $mark);
        let mut lines = include_str!($file).lines();
        let line = lines.position(|line| line.ends_with(&comment));
        format!("{}:{}", file!(), line.expect("a line has the mark") + 1)
    }};
}
pub(crate) use marked;
