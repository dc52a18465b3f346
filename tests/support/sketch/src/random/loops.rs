//! The bounds of loops, and the ways to count between them.

use wavelaunch_ir::Scalar::{I16, I32, Isize, U16, U32, Usize};
use wavelaunch_ir::{BinaryOp, Label, Value};

use super::arrays::Role;
use super::axes::Axis;
use super::{Counter, Theme, Writer};
use crate::sketch::Sketch;

/// A loop's `start..end`, as `Usize`s.
pub(super) struct Bounds {
    dimension: usize,
    start: Value,
    end: Value,
}

impl Writer {
    /// `levels` counts this loop and those that will be inside it.
    pub(super) fn bounds(&mut self, s: &mut Sketch, mood: Theme, levels: u32) -> Bounds {
        let room = (self.scale.rounds / self.rounds()).max(3);
        if mood == Theme::Ragged && room > 3 && self.chance(65) {
            return self.sparse_bounds(s, room);
        }
        let item = self.counters[self.rng.usize(..self.rank)];
        let is_free = |it: &usize| {
            let dimension = self.dimensions[*it];
            !dimension.is_sparse
                && dimension.len <= 2 * room
                && self.counters.iter().all(|counter| counter.dimension != *it)
        };
        let free: Vec<_> = (0..self.dimensions.len()).filter(is_free).collect();
        let dimension = if !free.is_empty() && self.chance(75) {
            self.pick(&free)
        } else if levels == 1 && self.len(item.dimension) <= 2 * room && self.chance(12) {
            item.dimension
        } else {
            let is_short = matches!(mood, Theme::Stencil | Theme::Strided)
                || (mood == Theme::Window && self.rank > 1)
                || self.chance(if levels > 1 { 50 } else { 10 });
            let len = match self.chance(3) {
                true => 0,
                false if is_short => self.length(1, room.min(5)),
                false => self.length(1, room),
            };
            self.dimension(len, false)
        };
        let (mut start, mut end) = (Value::usize(0), self.end_of(s, dimension));
        if mood == Theme::Ragged {
            let own = s.add(item.value, self.rng.i32(0..2));
            match self.rng.u8(..3) {
                0 => start = own,
                1 if dimension == item.dimension => end = own,
                1 => end = s.min(own, end),
                _ => {
                    let len = self.len(dimension) + 1;
                    let from = self.declare(
                        s,
                        Role::Indices(len),
                        &[U32],
                        vec![Axis::Along(item.dimension)],
                    );
                    let length = s.load(self.arrays[from].memory, &[item.value]);
                    let length = s.cast(length, Usize);
                    end = s.min(length, end);
                }
            }
        } else if mood == Theme::Product && self.chance(35) {
            (start, end) = self.triangle(s, end);
        } else if self.chance(12) {
            start = Value::usize(self.rng.usize(1..=2));
        }
        Bounds {
            dimension,
            start,
            end,
        }
    }

    /// The part of `0..end` from one of the item's indices, up to one, or between two.
    fn triangle(&mut self, s: &mut Sketch, end: Value) -> (Value, Value) {
        let [from, to] = [0..2, 0..4].map(|shifts| {
            let item = self.counters[self.rng.usize(..self.rank)];
            s.add(item.value, self.rng.i32(shifts))
        });
        match self.rng.u8(..5) {
            0 | 1 => (from, end),
            2 | 3 => (Value::usize(0), s.min(to, end)),
            _ => (from, s.min(to, end)),
        }
    }

    /// A dimension's length, mostly as the shape of an array that the loop can then read.
    fn end_of(&mut self, s: &mut Sketch, dimension: usize) -> Value {
        let find = |writer: &Self| {
            writer.arrays.iter().find_map(|array| {
                let axis = array
                    .axes
                    .iter()
                    .position(|it| *it == Axis::Along(dimension))?;
                Some((array.memory, axis))
            })
        };
        if self.chance(25) {
            return self.number(s, self.len(dimension));
        }
        for _ in 0..2 {
            if find(self).is_none() {
                self.counters.push(Counter {
                    dimension,
                    value: Value::usize(0),
                    least: 0,
                });
                self.new_input(s);
                self.counters.pop();
            }
        }
        match find(self) {
            Some((memory, axis)) => s.shape(memory)[axis],
            None => self.number(s, self.len(dimension)),
        }
    }

    /// `starts[i]..starts[i + 1]`, as for the rows of a sparse matrix, or `starts[i]..ends[i]`.
    fn sparse_bounds(&mut self, s: &mut Sketch, room: usize) -> Bounds {
        let item = self.counters[self.rng.usize(..self.rank)];
        let rows = self.len(item.dimension);
        let mut starts = vec![self.pick(&[0, 0, 3])];
        for row in 0..rows {
            let len = match self.rng.u8(..16) {
                0..=3 => 0,
                4 => self.rng.usize(..=2 * room),
                _ => self.rng.usize(..=room / 4 + 1),
            };
            starts.push(starts[row] + len);
        }
        let dimension = self.dimension(starts[rows], true);
        // Rows that descend are empty, and make their neighbours overlap.
        for _ in 0..self.pick(&[0, 0, 0, 1, 3]) {
            let (a, b) = (self.rng.usize(..=rows), self.rng.usize(..=rows));
            starts.swap(a, b.clamp(a.saturating_sub(6), a + 6));
        }
        if self.chance(8) {
            starts[self.pick(&[rows, rows, rows / 2])] = self.len(dimension) + self.rng.usize(1..4);
        }
        let ty = self.pick(&[U32, U32, I32, Usize]);
        let array = |writer: &mut Self, s: &mut Sketch, numbers: Vec<usize>| {
            let axes = vec![Axis::Fixed { len: numbers.len() }];
            let array = writer.declare(s, Role::Bounds(numbers), &[ty], axes);
            writer.arrays[array].memory
        };
        let first = array(self, s, starts.clone());
        let (second, next) = match self.chance(15) {
            true => {
                let ends = starts[1..]
                    .iter()
                    .map(|end| end.saturating_sub(self.rng.usize(..2)));
                let ends = ends.collect();
                (array(self, s, ends), item.value)
            }
            false => (first, s.add(item.value, 1)),
        };
        let [start, end] = [(first, item.value), (second, next)].map(|(memory, index)| {
            s.line += 1;
            let bound = s.load(memory, &[index]);
            s.cast(bound, Usize)
        });
        Bounds {
            dimension,
            start,
            end,
        }
    }

    /// Writes a loop, whose counter is the last of `counters` while `round` writes its body.
    pub(super) fn repeat(
        &mut self,
        s: &mut Sketch,
        bounds: Bounds,
        round: impl FnOnce(&mut Self, &mut Sketch, Label),
    ) {
        let Bounds {
            dimension,
            start,
            end,
        } = bounds;
        let form = if self.chance(12 + self.noise) {
            self.rng.u8(..7)
        } else {
            7
        };
        let (ty, step) = (
            self.pick(&[U32, U32, I32, I32, Isize, U16, I16]),
            self.rng.i32(2..4),
        );
        let body = |s: &mut Sketch, value, label| {
            let least = start.as_int().unwrap_or(0) as usize;
            self.counters.push(Counter {
                dimension,
                value,
                least,
            });
            round(self, s, label);
            self.counters.pop();
        };
        s.line += 1;
        match form {
            // `for k in start as u32..end as u32`, or from below zero.
            0..=2 => {
                let back = i32::from(form == 0 && ty.is_signed()) * step;
                let [start, end] = [start, end].map(|bound| {
                    let bound = s.cast(bound, ty);
                    s.sub(bound, back)
                });
                s.for_range(start, end, |s, counter, label| {
                    let counter = s.add(counter, back);
                    let counter = s.cast(counter, Usize);
                    body(s, counter, label);
                });
            }
            // `.rev()` and `.step_by(step)`, as they are lowered.
            3..=5 => {
                let (is_reversed, has_any) = (form < 5, s.lt(start, end));
                let past = s.binary(BinaryOp::Max, end, Value::usize(1));
                let (last, step) = (s.sub(past, 1), if is_reversed { 1 } else { step });
                let span = s.sub(last, start);
                let steps = s.divide(BinaryOp::Div, span, step);
                let trips = s.add(steps, 1);
                let trips = s.select(has_any, trips, Value::usize(0));
                s.for_range(0, trips, |s, counter, label| {
                    let distance = s.mul(counter, step);
                    let value = if is_reversed {
                        s.sub(last, distance)
                    } else {
                        s.add(start, distance)
                    };
                    let value = s.within(value, start, last);
                    body(s, value, label);
                });
            }
            // `while k < end`
            6 => {
                let var = s.local(start);
                s.repeat(|s, label| {
                    let value = s.read(var);
                    let is_done = s.ge(value, end);
                    s.break_if(is_done, label);
                    body(s, value, label);
                    s.update(var, |s, value| s.add(value, 1));
                });
            }
            _ => s.for_range(start, end, body),
        }
    }
}
