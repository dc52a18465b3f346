//! Verifies an array with no copy of the whole of it on the host. A script's arrays may take most of
//! the machine's memory.

use std::ops::Range;

use super::compare::{Comparison, Mismatch};
use super::{Execution, Output, Tolerance};
use crate::{Data, FailureKind, Stop};

/// The bytes that are read at once, which is a whole number of any scalar.
const PIECE: usize = 1 << 20;
/// Of a larger array, only this many pieces are kept to compare others with.
const MOST_KEPT: usize = 64;

/// Compares an output with the bytes of its answer, and gives the largest difference.
pub(super) fn difference<X: Execution>(
    execution: &X,
    number: usize,
    output: &Output<'_>,
    answer: &[u8],
) -> Result<f64, Stop<X::Error>> {
    let mut largest = 0.0f64;
    for (start, expected) in (0..).step_by(PIECE).zip(answer.chunks(PIECE)) {
        let found = execution.read_part(number, start..start + expected.len())?;
        let expected = Data::from_bytes(found.element.clone(), expected);
        let difference = compare(&found, &expected, start, output.criterion.tolerance);
        largest = largest.max(difference.map_err(|why| {
            let position = output.criterion.position;
            let message = format!("argument {position} {why} is expected");
            Stop::failed(FailureKind::WrongResult, message)
        })?);
    }
    Ok(largest)
}

/// Says how an output of `bytes` is unlike the first configuration's, if it is.
pub(super) fn unlikeness<X: Execution>(
    execution: &X,
    number: usize,
    output: &mut Output<'_>,
    bytes: usize,
) -> Result<Option<String>, X::Error> {
    let read = |range| execution.read_part(number, range);
    let position = output.criterion.position;
    let Some(first) = &output.excerpt else {
        let ranges = excerpt(bytes).filter(|_| !execution.is_unchanged(number));
        output.excerpt = Some(ranges.map(read).collect::<Result<_, _>>()?);
        return Ok(None);
    };
    if first.is_empty() {
        let why = format!("it changes argument {position}, which the first one left as it was");
        return Ok((!execution.is_unchanged(number)).then_some(why));
    }
    for (range, expected) in excerpt(bytes).zip(first) {
        let (start, tolerance) = (range.start, output.criterion.tolerance);
        if let Err(why) = compare(&read(range)?, expected, start, tolerance) {
            return Ok(Some(format!("argument {position} {why} came first")));
        }
    }
    Ok(None)
}

/// All the pieces of an array, or else some that are spread from its first to its last.
fn excerpt(bytes: usize) -> impl Iterator<Item = Range<usize>> {
    let count = bytes.div_ceil(PIECE);
    let kept = count.min(MOST_KEPT);
    let start = move |piece: usize| piece * (count - 1) / (kept - 1).max(1) * PIECE;
    (0..kept).map(move |piece| start(piece)..bytes.min(start(piece) + PIECE))
}

/// The error, for pieces from byte `start` on, is such as `has 1.0 at element 7, where 2.0`.
fn compare(
    found: &Data,
    expected: &Data,
    start: usize,
    tolerance: Tolerance,
) -> Result<f64, String> {
    let describe = |wrong: Mismatch| {
        let index = start / found.element.size + wrong.index;
        let (has, wanted) = (wrong.found, wrong.expected);
        format!("has {has} at element {index}, where {wanted}")
    };
    (Comparison::new(expected, tolerance).difference(found)).map_err(describe)
}

#[test]
fn an_excerpt_is_all_of_a_small_array_and_has_both_ends_of_a_large_one() {
    let ends = |bytes| Vec::from_iter(excerpt(bytes).map(|range| (range.start, range.end)));
    assert_eq!(ends(8), [(0, 8)]);
    assert_eq!(ends(PIECE + 8), [(0, PIECE), (PIECE, PIECE + 8)]);
    let large = ends(1000 * PIECE + 8);
    assert_eq!(large.len(), MOST_KEPT);
    assert_eq!((large[0].0, large[MOST_KEPT - 1].1), (0, 1000 * PIECE + 8));
}
