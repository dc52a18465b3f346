//! A kernel's outline: its loops, branches and stores.

use wavelaunch_ir::{BinaryOp, Label, Private, Stmt, UnaryOp, Value, flat};

use super::arrays::Role;
use super::axes::Axis;
use super::folds::Fold;
use super::{Theme, Writer};
use crate::sketch::Sketch;

impl Writer {
    pub(super) fn body(&mut self, s: &mut Sketch) {
        let parts = self.pick(match self.theme {
            Theme::Rows => &[1, 1, 2, 3],
            Theme::Mixed => &[2, 2, 3],
            _ => &[1, 1, 1, 2],
        });
        for _ in 0..parts {
            if self.is_odd() {
                self.leave(s, s.end);
            }
            self.perhaps_guarded(s, Self::part);
        }
        self.flush(s);
    }

    fn part(&mut self, s: &mut Sketch) {
        let mood = self.mood();
        if self.is_odd() {
            self.fill_private(s);
        }
        let levels = match mood {
            Theme::Window => self.rng.u32(1..=self.rank as u32).max(self.pick(&[1, 2])),
            Theme::Stencil | Theme::Strided | Theme::Atomics => self.pick(&[0, 0, 0, 1]),
            _ => self.pick(&[1, 1, 1, 2]),
        };
        match (mood, levels) {
            (Theme::Atomics, 0) => (0..self.pick(&[1, 1, 2])).for_each(|_| self.atomic(s)),
            (Theme::Stencil, 0) => self.put(s, 3),
            (_, 0) => self.put(s, 1),
            _ => self.nest(s, mood, levels),
        }
    }

    /// Writes a block's statements, and stores the results that they leave unused.
    fn scoped(&mut self, s: &mut Sketch, write: impl FnOnce(&mut Self, &mut Sketch)) {
        let (values, privates) = (self.values.len(), self.privates.len());
        let unused = std::mem::take(&mut self.unused);
        write(self, s);
        self.flush(s);
        self.unused = unused;
        self.values.truncate(values);
        self.privates.truncate(privates);
    }

    fn flush(&mut self, s: &mut Sketch) {
        if !self.unused.is_empty() {
            self.put(s, 0);
        }
    }

    pub(super) fn perhaps_guarded(
        &mut self,
        s: &mut Sketch,
        write: impl FnOnce(&mut Self, &mut Sketch),
    ) {
        if !self.is_odd() {
            return write(self, s);
        }
        let condition = self.condition(s);
        let then = s.nested(|s| self.scoped(s, write));
        let otherwise = match self.chance(30) {
            true => s.nested(|s| self.scoped(s, |writer, s| writer.put(s, 0))),
            false => Vec::new(),
        };
        s.branch(condition, then, otherwise);
    }

    /// Puts a loop under at most `depth` branches. The accumulators of an item that skips it must
    /// keep their values.
    fn perhaps_skipped(
        &mut self,
        s: &mut Sketch,
        depth: u32,
        write: impl FnOnce(&mut Self, &mut Sketch),
    ) {
        if depth == 0 || !self.chance(20) {
            return write(self, s);
        }
        let condition = self.condition(s);
        s.when(condition, |s| self.perhaps_skipped(s, depth - 1, write));
    }

    fn leave(&mut self, s: &mut Sketch, label: Label) {
        let stays = match self.running.last() {
            Some(&var) if self.rng.bool() => {
                let so_far = s.read(var);
                s.lt(so_far, 3)
            }
            _ => self.condition(s),
        };
        let leaves = s.unary(UnaryOp::Not, stays);
        s.break_if(leaves, label);
    }

    /// Stores to an output.
    fn put(&mut self, s: &mut Sketch, depth: u32) {
        let array = self.output(s);
        let mut value = self.term(s, depth);
        if self.chance(20) {
            // In a loop along a shifted axis, this is a recurrence through memory.
            let other = self.load(s, array);
            value = s.add(other, value);
        }
        let update = self
            .chance(20)
            .then(|| self.pick(&[BinaryOp::Add, BinaryOp::Mul]));
        let places = self.places(s, array, true);
        let condition = self.is_odd().then(|| self.condition(s));
        let store = |s: &mut Sketch| {
            for place in places {
                self.store(s, &place, value, update);
                value = s.add(value, 1);
            }
        };
        match condition {
            Some(condition) => s.when(condition, store),
            None => store(s),
        }
    }

    /// `y[i, k + 2] = y[i, k + 1] * c + y[i, k] * c + x`, or some of that, or the same backwards.
    fn recurrence(&mut self, s: &mut Sketch) {
        let (counter, ty) = (self.counters[self.counters.len() - 1], self.ty);
        let mut axes = Vec::from_iter((0..self.rank).map(|axis| Axis::Own { axis, step: 1 }));
        let along = if self.chance(75) { self.rank } else { 0 };
        axes.insert(along, Axis::Shifted(counter.dimension));
        let array = self.declare(s, Role::Output, &[ty], axes);
        let memory = self.arrays[array].memory;
        let (items, is_backwards) = (self.counters[..self.rank].to_vec(), self.chance(25));
        let index = |s: &mut Sketch, shift: i32| {
            let mut place = s.add(counter.value, shift);
            if is_backwards {
                let extent = s.shape(memory)[along];
                let last = s.sub(extent, 1);
                place = s.sub(last, place);
            }
            let mut index = Vec::from_iter(items.iter().map(|item| item.value));
            index.insert(along, place);
            index
        };
        let mut value = self.term(s, 0);
        let distances: &[i32] = self.pick(&[&[1][..], &[1], &[2], &[1, 2], &[0, 1]]);
        for distance in distances {
            s.line += 1;
            let index = index(s, 2 - distance);
            let earlier = s.load(memory, &index);
            let scaled = s.mul(earlier, Value::Constant(self.constant()));
            value = s.add(scaled, value);
        }
        s.line += 1;
        let index = index(s, 2);
        s.store(memory, &index, value);
    }

    fn fill_private(&mut self, s: &mut Sketch) {
        let (ty, len) = (self.ty, self.rng.usize(2..=5));
        let memory = s.private(Private {
            ty,
            len: len as u32,
        });
        for at in 0..len {
            let value = self.expression(s, 0, at == 0);
            s.push(Stmt::Store(flat(memory, ty, Value::usize(at)), value));
        }
        self.privates.push((memory, len));
    }

    /// Loops inside each other, with the accumulators of the outermost.
    fn nest(&mut self, s: &mut Sketch, mood: Theme, levels: u32) {
        let count = self.pick(match mood {
            Theme::Atomics | Theme::Strided => &[0, 0, 1],
            Theme::Rows if self.values.is_empty() => &[0, 1, 1, 1, 1, 2, 3],
            Theme::Rows => &[0, 0, 1, 2],
            _ => &[1, 1, 1, 1, 2],
        });
        let folds: Vec<_> = (0..count).map(|_| self.start_fold(s)).collect();
        let running = self.running.len();
        self.running.extend(folds.iter().filter_map(Fold::running));
        self.perhaps_skipped(s, 2, |writer, s| writer.level(s, mood, levels, &folds));
        self.running.truncate(running);
        for fold in folds {
            self.end_fold(s, fold);
        }
    }

    fn level(&mut self, s: &mut Sketch, mood: Theme, levels: u32, folds: &[Fold]) {
        let bounds = self.bounds(s, mood, levels);
        self.repeat(s, bounds, |writer, s, exit| {
            if !writer.is_odd() {
                return writer.scoped(s, |writer, s| writer.round(s, mood, levels, folds));
            }
            let next = s.label();
            let target = writer.pick(&[exit, exit, next, next, s.end]);
            let is_early = target == next || writer.chance(50);
            let body = s.nested(|s| {
                if is_early {
                    writer.leave(s, target);
                }
                writer.scoped(s, |writer, s| writer.round(s, mood, levels, folds));
                if !is_early {
                    writer.leave(s, target);
                }
            });
            s.push(Stmt::Block { label: next, body });
        });
    }

    fn round(&mut self, s: &mut Sketch, mood: Theme, levels: u32, folds: &[Fold]) {
        if levels > 1 {
            if self.chance(if mood == Theme::Window { 85 } else { 30 }) {
                return self
                    .perhaps_skipped(s, 1, |writer, s| writer.level(s, mood, levels - 1, folds));
            }
            self.nest(s, mood, levels - 1);
        }
        for fold in folds {
            let depth = self.pick(if mood == Theme::Stencil {
                &[2, 3]
            } else {
                &[0, 1, 1, 1, 2]
            });
            match self.unused.is_empty() {
                true => self.perhaps_guarded(s, |writer, s| {
                    let value = writer.term(s, depth);
                    writer.fold(s, fold, value);
                }),
                false => {
                    let value = self.term(s, depth);
                    self.fold(s, fold, value);
                }
            }
        }
        if mood == Theme::Atomics || self.chance(self.noise / 2) {
            self.atomic(s);
        } else if mood == Theme::Rows && self.chance(if folds.is_empty() { 40 } else { 8 }) {
            self.recurrence(s);
        } else if folds.is_empty() {
            self.put(s, 1);
        } else if mood != Theme::Product && self.chance(12) {
            // A running sum.
            let so_far = folds[0].running().map(|var| s.read(var));
            self.unused.extend(so_far);
            self.put(s, 0);
        }
        if let Some(&(memory, len)) = self.privates.last()
            && self.chance(40)
        {
            let counter = self.counters[self.counters.len() - 1].value;
            let offset = s.divide(BinaryOp::Rem, counter, len as i32);
            let value = self.expression(s, 1, false);
            s.push(Stmt::Store(flat(memory, self.ty, offset), value));
        }
        if self.chance(self.noise / 4) {
            let holds = self.condition(s);
            s.line += 1;
            s.check(holds, &[]);
        }
    }
}
