//! How one axis of an array is indexed.

use wavelaunch_ir::Scalar::{I32, Isize, Usize};
use wavelaunch_ir::{BinaryOp, Value};

use super::{Counter, Writer};
use crate::sketch::Sketch;

/// Unnamed numbers are dimensions. In the examples `i` and `k` run along those, and `c` is a small
/// constant that differs from access to access.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Axis {
    /// `k`
    Along(usize),
    /// `n - 1 - k`
    Reversed(usize),
    /// `k / 2`
    Halved(usize),
    /// `k + c` or `k - c`
    Shifted(usize),
    /// `(k + c) % n` or `(k - c).rem_euclid(n)`
    Wrapped(usize),
    /// `(k + c).min(n - 1)`
    Clamped(usize),
    /// `i * step + k`
    Window(usize, usize, usize),
    /// `i + k - 1`, which the access tests first
    Padded(usize, usize),
    /// `i`, `i + k` or `i - k`
    Star(usize, usize),
    /// `i * n + k`
    Flat(usize, usize),
    /// `c`
    Fixed { len: usize },
    /// An element of another array
    Gathered { from: usize, len: usize },
    /// The item's index times `step`. Loads may also take the elements between, which none writes.
    Own { axis: usize, step: usize },
    /// The item's index times `n`, plus `k`
    OwnFlat { axis: usize, inner: usize },
}

/// The greatest `c`.
const REACH: usize = 2;

impl Axis {
    /// Those for which an access needs a counter.
    pub fn dimensions(self) -> Vec<usize> {
        use Axis::*;
        match self {
            Along(it) | Reversed(it) | Halved(it) | Shifted(it) | Wrapped(it) | Clamped(it) => {
                vec![it]
            }
            Window(a, b, _) | Padded(a, b) | Star(a, b) | Flat(a, b) => vec![a, b],
            OwnFlat { inner, .. } => vec![inner],
            Fixed { .. } | Gathered { .. } | Own { .. } => Vec::new(),
        }
    }
}

impl Writer {
    /// The least extent that holds every index.
    pub(super) fn extent(&self, axis: Axis) -> usize {
        use Axis::*;
        let items = |axis: usize| self.len(self.counters[axis].dimension);
        match axis {
            Along(it) | Reversed(it) | Wrapped(it) | Clamped(it) | Padded(it, _) => self.len(it),
            Halved(it) => self.len(it).div_ceil(2),
            Shifted(it) => self.len(it) + REACH,
            Window(a, b, step) => self.len(a).saturating_sub(1) * step + self.len(b),
            Star(a, b) => self.len(a) + self.len(b).saturating_sub(1),
            Flat(a, b) => self.len(a) * self.len(b),
            Fixed { len } | Gathered { len, .. } => len,
            Own { axis, step: 1 } => items(axis),
            Own { axis, step } => (items(axis) + 1) * step,
            OwnFlat { axis, inner } => items(axis) * self.len(inner),
        }
    }

    /// Where several run along the dimension, this gives both `a[i, k]` and `a[j, k]`.
    fn counter(&mut self, dimension: usize) -> Counter {
        let mut counters = self.counters.clone();
        counters.retain(|counter| counter.dimension == dimension);
        self.pick(&counters)
    }

    /// An index along an axis of this extent, for any but a gathered one.
    pub(super) fn subscript(
        &mut self,
        s: &mut Sketch,
        axis: Axis,
        extent: Value,
        writes: bool,
    ) -> Value {
        use Axis::*;
        let counters: Vec<_> = (axis.dimensions().into_iter())
            .map(|it| self.counter(it))
            .collect();
        let value = |place: usize| counters[place].value;
        let shift = self.rng.usize(..=REACH) as i32;
        match axis {
            Along(_) => value(0),
            Reversed(_) => {
                let last = s.sub(extent, 1);
                s.sub(last, value(0))
            }
            Halved(_) => s.divide(BinaryOp::Div, value(0), 2),
            Shifted(_) if shift as usize <= counters[0].least && self.chance(50) => {
                s.sub(value(0), shift)
            }
            Shifted(_) => s.add(value(0), shift),
            Wrapped(_) => self.wrapped(s, value(0), shift, extent),
            Clamped(_) => {
                let (moved, last) = (s.add(value(0), shift), s.sub(extent, 1));
                s.min(moved, last)
            }
            Window(_, _, step) => {
                let first = s.mul(value(0), step as i32);
                s.add(first, value(1))
            }
            Padded(..) => {
                let sum = s.add(value(0), value(1));
                s.sub(sum, 1)
            }
            Star(_, inner) => match shift {
                0 => value(0),
                1 if self.len(inner) <= counters[0].least + 1 => s.sub(value(0), value(1)),
                _ => s.add(value(0), value(1)),
            },
            Flat(_, inner) => self.flat(s, value(0), inner, value(1)),
            OwnFlat { axis, inner } => self.flat(s, self.counters[axis].value, inner, value(0)),
            Fixed { len } => Value::usize(self.rng.usize(..len)),
            Own { axis, step } => {
                let own = s.mul(self.counters[axis].value, step as i32);
                let between = [0, 1, step as i32 + 1][shift as usize];
                s.add(own, if writes || step == 1 { 0 } else { between })
            }
            Gathered { .. } => unreachable!(),
        }
    }

    fn flat(&mut self, s: &mut Sketch, row: Value, inner: usize, column: Value) -> Value {
        let width = self.number(s, self.len(inner));
        let first = s.mul(row, width);
        s.add(first, column)
    }

    fn wrapped(&mut self, s: &mut Sketch, index: Value, shift: i32, extent: Value) -> Value {
        let ty = self.pick(&[Usize, Usize, Isize, I32]);
        let (index, extent) = (s.cast(index, ty), s.cast(extent, ty));
        let moved = match ty.is_signed() {
            true => s.sub(index, shift * 2 - 2),
            false if self.chance(50) => s.add(index, shift),
            false => {
                let ahead = s.add(index, extent);
                s.sub(ahead, 1)
            }
        };
        let mut rest = s.divide(BinaryOp::Rem, moved, extent);
        if ty.is_signed() {
            let (is_negative, raised) = (s.lt(rest, 0), s.add(rest, extent));
            rest = s.select(is_negative, raised, rest);
        }
        s.cast(rest, Usize)
    }

    /// A `Usize` that is a constant or an argument.
    pub(super) fn number(&mut self, s: &mut Sketch, number: usize) -> Value {
        if self.chance(50) {
            return Value::usize(number);
        }
        self.arguments.push(number as u64);
        s.argument(Usize)
    }
}
