//! Atomic updates, whose outcome is the same in any order.

use wavelaunch_ir::Scalar::{self, *};
use wavelaunch_ir::{AtomicOp, BinaryOp, Value};

use super::Writer;
use super::accesses::convert;
use super::arrays::{NUMBERS, Role};
use super::axes::Axis;
use crate::sketch::Sketch;

/// An `F16` counts exactly up to here.
const MOST_HALF: usize = 2048;
/// And a `BF16` up to here.
const MOST_BFLOAT: usize = 256;

impl Writer {
    pub(super) fn atomic(&mut self, s: &mut Sketch) {
        match self.rng.u8(..12) {
            0 => self.own_atomic(s),
            1 if self.loops().is_empty() => self.ticket(s),
            _ => self.perhaps_guarded(s, Self::tally),
        }
    }

    fn operator(&mut self, ty: Scalar) -> AtomicOp {
        use AtomicOp::*;
        match ty.is_float() {
            true => self.pick(&[Add, Add, Add, Min, Max]),
            false => self.pick(&[Add, Add, Add, Add, Min, Max, And, Or, Xor, Swap]),
        }
    }

    /// Updates an element that other items update too.
    fn tally(&mut self, s: &mut Sketch) {
        let array = self.new_tally(s);
        let declared = self.arrays[array].clone();
        let (Role::Tally(ops), ty) = (declared.role, declared.element.fields[0].0) else {
            unreachable!()
        };
        for _ in 0..self.pick(&[1, 1, 2]) {
            let mut index = self.place(s, array, true).index;
            let column = self.rng.usize(..ops.len());
            if ops.len() > 1 {
                *index.last_mut().unwrap() = Value::usize(column);
            }
            let value = self.contribution(s, ops[column], ty);
            s.line += 1;
            s.atomic(ops[column], declared.memory, &index, value, |_, _| {});
        }
        if let [Axis::Fixed { len }] = declared.axes[..]
            && ops.len() == 1
            && self.chance(20)
        {
            // Past the tallies, each item of a row has an element that it loads and stores.
            let item = self.counters[0];
            let index = [s.add(item.value, len as i32)];
            let mut is_first = Value::bool(true);
            for other in &self.counters[1..self.rank] {
                let holds = s.eq(other.value, other.least as i32);
                is_first = s.binary(BinaryOp::And, is_first, holds);
            }
            self.arrays[array].axes[0] = Axis::Fixed {
                len: len + self.len(item.dimension),
            };
            s.when(is_first, |s| {
                let old = s.load(declared.memory, &index);
                let old = convert(s, old, self.ty);
                let new = s.add(old, 1);
                let new = convert(s, new, ty);
                s.store(declared.memory, &index, new);
            });
        }
    }

    fn new_tally(&mut self, s: &mut Sketch) -> usize {
        let dimensions: Vec<_> = self.counters.iter().map(|it| it.dimension).collect();
        let updates: usize = dimensions.iter().map(|it| self.len(*it) + 3).product();
        let ty = match self.chance(50) {
            true => self.pick(&[U32, F32]),
            false => self.pick(&NUMBERS),
        };
        let most = if ty == BF16 { MOST_BFLOAT } else { MOST_HALF };
        let ty = if ty.is_half() && 4 * updates > most {
            F32
        } else {
            ty
        };
        let along: Vec<_> = dimensions.iter().map(|it| Axis::Along(*it)).collect();
        let (few, bins) = (
            self.rng.usize(1..=3),
            self.length(1, 3 * self.scale.stage as usize / 2),
        );
        let mut axes = match self.rng.u8(..10) {
            // The totals of rows or of columns.
            _ if along.len() > 1 && self.chance(35) => vec![self.pick(&along)],
            0..=2 => vec![Axis::Fixed { len: few }],
            3 => vec![self.pick(&along)],
            4 => vec![Axis::Halved(self.pick(&dimensions))],
            5 => vec![
                self.gathered(s, along.clone(), few),
                self.gathered(s, along, bins.div_ceil(2)),
            ],
            _ => vec![self.gathered(s, along, bins)],
        };
        let mut ops = vec![self.operator(ty)];
        if self.chance(12) {
            ops.push(self.operator(ty));
            match &mut axes[..] {
                [Axis::Fixed { len }] => *len = 2,
                _ => axes.push(Axis::Fixed { len: 2 }),
            }
        }
        self.declare(s, Role::Tally(ops), &[ty], axes)
    }

    /// Floats are small whole numbers, so that their sums are exact.
    fn contribution(&mut self, s: &mut Sketch, op: AtomicOp, ty: Scalar) -> Value {
        if op == AtomicOp::Swap || (self.unused.is_empty() && self.chance(25)) {
            return s.cast(Value::u32(1), ty);
        }
        let value = self.term(s, 1);
        let value = s.mul(value, 37);
        let whole = s.cast(value, I32);
        if !ty.is_float() {
            return s.cast(whole, ty);
        }
        let mask = if ty.is_half() && op == AtomicOp::Add {
            1
        } else {
            15
        };
        let small = s.binary(BinaryOp::And, whole, Value::int(I32, mask));
        let small = s.sub(small, mask as i32 / 2);
        let small = s.cast(small, ty);
        if op == AtomicOp::Add || self.chance(60) {
            return small;
        }
        let is_number = s.gt(whole, 0);
        s.select(is_number, small, Value::float(ty, f64::NAN))
    }

    /// Updates an element of the item's own, which it may also load and store, and whose old value
    /// it may use.
    fn own_atomic(&mut self, s: &mut Sketch) {
        let array = self.output(s);
        let declared = self.arrays[array].clone();
        // Atomics of floats may be regrouped, and those that are here would round.
        let Some(ty) = declared.element.layout().scalar.filter(|ty| ty.is_int()) else {
            return self.tally(s);
        };
        let (op, index) = (self.operator(ty), self.place(s, array, true).index);
        let (value, old) = (self.contribution(s, op, ty), s.local(Value::zero(ty)));
        s.line += 1;
        s.atomic(op, declared.memory, &index, value, |s, value| {
            s.assign(old, value)
        });
        let seen = match self.rng.u8(..3) {
            0 => return,
            1 => s.read(old),
            _ => s.load(declared.memory, &index),
        };
        self.unused.push(convert(s, seen, self.ty));
    }

    /// Takes the next place in a list, and marks it.
    fn ticket(&mut self, s: &mut Sketch) {
        let items = self
            .counters
            .iter()
            .map(|it| self.len(it.dimension))
            .product();
        let [next, list] = [1, items].map(|len| {
            let array = self.declare(s, Role::Tickets, &[U32], vec![Axis::Fixed { len }]);
            self.arrays[array].memory
        });
        let condition = self.condition(s);
        s.when(condition, |s| {
            s.fetch_add(next, &[Value::usize(0)], Value::u32(1), |s, old| {
                let (place, mark) = (s.cast(old, Usize), s.add(old, 1));
                s.store(list, &[place], mark);
            });
        });
    }
}
