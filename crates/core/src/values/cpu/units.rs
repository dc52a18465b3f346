//! Cuts a pass into units, which threads fold in any order with the same results.

use std::ops::Range;

use super::Target;
use super::blocks::{Reducer, fold_block};
use super::reader::{BLOCK, Reader};
use crate::values::passes::Pass;
use crate::{Combine, Element};

/// Totals of more bytes than this gain nothing side by side, and could overflow a thread's stack.
const LARGE: usize = 256;
/// The fewest and the most rows that are added up one by one, since floats lose accuracy that way.
const ROWS: [usize; 2] = [8, 128];
/// A pass leaves about this many totals at most, unless the result has more.
const MOST_TOTALS: usize = 1 << 22;
/// The pieces that a pass should have, for the threads to share.
const PIECES: usize = 64;

/// How a pass is cut into units, each of which makes one total for each of some columns.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    pub(super) pass: Pass,
    /// The rows of a unit.
    rows: usize,
    pub(super) pieces: usize,
    /// The units side by side, each with a block's columns at most.
    pub(super) strips: usize,
}

impl Cut {
    pub(super) fn of(pass: Pass) -> Self {
        let len = pass.outer * pass.along * pass.inner;
        let rows = match pass.inner {
            1 => (len / PIECES).next_power_of_two().clamp(BLOCK / 4, BLOCK),
            inner => (len / PIECES / inner.min(BLOCK)).clamp(ROWS[0], ROWS[1]),
        };
        let rows = rows * (len / rows).div_ceil(MOST_TOTALS).max(1);
        Self {
            pass,
            rows: rows.min(pass.along),
            pieces: pass.along.div_ceil(rows),
            strips: pass.inner.div_ceil(BLOCK),
        }
    }

    /// The rows of a unit, counted through all of the outer axis.
    fn rows_of(&self, unit: usize) -> Range<usize> {
        let (along, piece) = (self.pass.along, unit / self.strips);
        let (outer, first) = match self.pieces {
            1 => (piece, 0),
            pieces => (piece / pieces, piece % pieces * self.rows),
        };
        outer * along + first..outer * along + along.min(first + self.rows)
    }
}

/// `None` after a fault.
///
/// # Safety
/// The units are this call's alone, and `target` holds the valid totals of the whole pass.
pub(super) unsafe fn fold_units<T: Element, A: Element, C: Combine<A>>(
    mut reader: Reader<'_, T>,
    (cut, units): (&Cut, Range<usize>),
    (reducer, cast): (Reducer<A, C>, &impl Fn(T) -> A),
    target: &Target<A>,
) -> Option<()> {
    let inner = cut.pass.inner;
    // With one strip, the units' items follow one another.
    let end = (cut.strips == 1).then(|| cut.rows_of(units.end - 1).end * inner);
    for unit in units {
        let (rows, column) = (cut.rows_of(unit), unit % cut.strips * BLOCK);
        let (first, width) = (
            unit / cut.strips * inner + column,
            BLOCK.min(inner - column),
        );
        // SAFETY: no other unit has these totals.
        let totals = unsafe { std::slice::from_raw_parts_mut(target.at(first), width) };
        totals.fill(reducer.identity);
        let at_once = end.map_or(1, |_| BLOCK / inner);
        for row in rows.clone().step_by(at_once) {
            let (start, count) = (row * inner + column, at_once.min(rows.end - row));
            let wanted = start..start + count * width;
            // SAFETY: those are this unit's items, and up to `end`, the next units'.
            let values = unsafe { reader.read(wanted.clone(), end.unwrap_or(wanted.end)) }?;
            if const { size_of::<A>() <= LARGE } && inner == 1 {
                totals[0] = reducer.combine(totals[0], fold_block(values, reducer, cast));
                continue;
            }
            for row in values.chunks_exact(width) {
                for (total, value) in totals.iter_mut().zip(row) {
                    *total = reducer.combine(*total, cast(*value));
                }
            }
        }
    }
    Some(())
}
