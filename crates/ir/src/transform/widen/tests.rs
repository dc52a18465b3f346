//! Random accesses, crowded onto a few bytes, must do the same before and after the pass.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::widen;
use crate::Scalar::{F32, I16, I32, U8, U32, U64, Usize};
use crate::builder::fold;
use crate::visit::{count, map_operands};
use crate::{
    Access, ArrayParam, BinaryOp, Body, Builder, CompareOp, Constant, Kernel, Known, Label, Layout,
    Location, Memory, Op, ParamSource, Scalar, Stmt, ThreadInput, Value, flat, validate,
};

const ARRAY: Memory = Memory::Global(0);
const SHARED: Memory = Memory::Shared(0);

/// `body` after the pass. Its one array is aligned, and the parameter 0 is that array's offset.
fn widened(body: &Body, element_size: u32, is_narrow: bool) -> Body {
    let array = ArrayParam {
        name: "x".to_owned(),
        rank: 1,
        element: Layout {
            size: element_size,
            scalar: None,
        },
        writable: true,
    };
    let kernel = Kernel {
        name: "k".to_owned(),
        rank: 1,
        sees_group: false,
        cooperates: false,
        names_items: false,
        exact: false,
        arguments: Vec::new(),
        arrays: vec![array],
        shared: Vec::new(),
        sites: Vec::new(),
        body: Body::default(),
    };
    let known = Known {
        aligned: vec![0],
        ..Known::default()
    };
    let params = [(ParamSource::Offset { array: 0 }, U32)];
    let body = widen(&kernel, &known, is_narrow, &params, body.clone());
    validate::body(&body).unwrap();
    body
}

fn wide_accesses(body: &Body) -> usize {
    count(&body.block, |stmt| stmt.wide_bytes() > 0)
}

struct Random(u64);

impl Random {
    fn below(&mut self, limit: u32) -> u32 {
        self.0 = self.0.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        (self.0 >> 33) as u32 % limit
    }

    fn pick<T: Copy>(&mut self, from: &[T]) -> T {
        from[self.below(from.len() as u32) as usize]
    }
}

/// Writes a random body.
struct Maker {
    random: Random,
    types: Vec<Scalar>,
    /// What offsets start from.
    bases: Vec<Value>,
    label: Label,
}

impl Maker {
    fn integer(&mut self, b: &mut Builder, ty: Scalar, depth: u32) -> Value {
        use BinaryOp::{Add, And, Div, Min, Mul, Or, Rem, Shl, Shr, Sub, Xor};
        let choice = self.random.below(if depth == 0 { 3 } else { 12 });
        let value = match choice {
            0 => b.op(U32, Op::Param(0)),
            1 | 2 => b.thread(ThreadInput::Local(choice as u8)),
            3 | 4 => {
                let from = self.random.pick(&[U8, I16, U32, I32, U32, Usize]);
                self.integer(b, from, depth - 1)
            }
            5 | 6 => {
                let [x, y] = [(); 2].map(|()| self.integer(b, ty, depth - 1));
                b.binary(self.random.pick(&[Add, Add, Sub, Mul, Or, Min]), x, y)
            }
            _ => {
                let (op, by) = self.random.pick(&[
                    (Mul, 4),
                    (Mul, 16),
                    (Mul, 6),
                    (And, -4),
                    (And, -16),
                    (Shl, 3),
                    (Shr, 1),
                    (Div, 2),
                    (Rem, 12),
                    (Or, 2),
                    (Xor, 4),
                    (Add, 5),
                    (Sub, 4),
                ]);
                let x = self.integer(b, ty, depth - 1);
                b.binary(op, x, Value::int(ty, by))
            }
        };
        b.cast(value, ty)
    }

    fn block(&mut self, b: &mut Builder, depth: u32) {
        let mut last = b.thread(ThreadInput::Local(1));
        for _ in 0..2 + self.random.below(5) {
            let memory = self.random.pick(&[ARRAY, ARRAY, SHARED]);
            let (base, ty) = (self.random.pick(&self.bases), self.random.pick(&self.types));
            let (start, mix) = (self.random.below(3) * 2, self.random.below(4));
            let pattern = self.random.below(4);
            for place in 0..2 + self.random.below(16 / ty.size() + 2) {
                let by = Value::int(base.ty(), i128::from((start + place) ^ mix) - 2);
                let offset = b.add(base, by);
                let offset = b.cast(offset, if memory == ARRAY { Usize } else { U32 });
                let access = flat(memory, ty, offset);
                if pattern != 0 {
                    let value = b.load(access.clone());
                    let value = b.cast(value, U32);
                    let mixed = b.mul(last, Value::u32(0x9e37_79b9));
                    last = b.add(mixed, value);
                }
                if pattern < 2 {
                    let value = b.cast(last, ty);
                    b.store(access, value);
                }
                self.interrupt(b, last, depth);
            }
        }
        b.store(flat(Memory::Global(1), U32, Value::u32(depth)), last);
    }

    /// Now and then, writes something that an access may be unable to pass.
    fn interrupt(&mut self, b: &mut Builder, last: Value, depth: u32) {
        let holds = b.compare(CompareOp::Lt, last, Value::u32(1 << 31));
        let (base, ty) = (self.random.pick(&self.bases), self.random.pick(&self.types));
        let offset = b.add(base, Value::int(base.ty(), self.random.below(4).into()));
        let access = flat(ARRAY, ty, b.cast(offset, Usize));
        match self.random.below(40) {
            0 if depth > 0 => b.when(holds, |b| self.block(b, depth - 1)),
            1 => b.when(holds, |b| b.push(Stmt::Break(self.label))),
            2 => b.barrier(Location::GENERATED),
            3..6 => b.store(access, Value::zero(ty)),
            6..9 => {
                let (value, slot) = (b.load(access), Value::u32(8 + self.random.below(99)));
                b.store(flat(Memory::Global(1), ty, slot), value);
            }
            _ => {}
        }
    }
}

type Byte = (Memory, u128);

/// All that can be seen of a thread up to a barrier: the memory, and the bytes that it read or wrote.
#[derive(Clone, Debug, Default, PartialEq)]
struct Seen {
    memory: BTreeMap<Byte, u8>,
    touched: BTreeSet<(Byte, bool)>,
}

#[derive(Default)]
struct Thread {
    inputs: [u32; 3],
    temps: HashMap<Value, Constant>,
    seen: Seen,
    at_barriers: Vec<Seen>,
}

impl Thread {
    fn run(body: &Body, inputs: [u32; 3]) -> Vec<Seen> {
        let mut thread = Self {
            inputs,
            ..Self::default()
        };
        thread.block(&body.block);
        thread.at_barriers.push(thread.seen);
        thread.at_barriers
    }

    fn get(&self, value: Value) -> Constant {
        match value {
            Value::Constant(constant) => constant,
            Value::Temp(_) => self.temps[&value],
        }
    }

    /// Gives nothing at a break.
    fn block(&mut self, block: &[Stmt]) -> Option<()> {
        for stmt in block {
            match stmt {
                Stmt::Let(temp, Op::Load(at)) => self.access(at, &[(0, Value::Temp(*temp))], false),
                Stmt::Store(at, value) => self.access(at, &[(0, *value)], true),
                Stmt::WideLoad(_, at) => self.access(at, &stmt.wide_parts(), false),
                Stmt::WideStore(at, _) => self.access(at, &stmt.wide_parts(), true),
                Stmt::Let(temp, op) => {
                    let mut op = op.clone();
                    map_operands(&mut op, |value| Value::Constant(self.get(value)));
                    let value = match op {
                        Op::Param(_) => Value::u32(self.inputs[0]),
                        Op::Thread(ThreadInput::Local(at)) => Value::u32(self.inputs[at as usize]),
                        _ => fold(temp.ty, &op).unwrap(),
                    };
                    self.temps.insert(Value::Temp(*temp), self.get(value));
                }
                Stmt::If {
                    condition, then, ..
                } if self.get(*condition).bits != 0 => self.block(then)?,
                Stmt::Block { body, .. } => self.block(body)?,
                Stmt::Break(_) => return None,
                Stmt::Barrier(_) => self.at_barriers.push(self.seen.clone()),
                _ => {}
            }
        }
        Some(())
    }

    fn access(&mut self, access: &Access, parts: &[(u32, Value)], writes: bool) {
        let start = u128::from(self.get(access.offset).bits) * u128::from(access.ty.size());
        let bytes: u32 = parts.iter().map(|(_, value)| value.ty().size()).sum();
        assert!(start.is_multiple_of(bytes.into()), "it is unaligned");
        for &(at, value) in parts {
            let mut bits = 0;
            for place in 0..value.ty().size() {
                let byte = (access.memory, start + u128::from(at + place));
                self.seen.touched.insert((byte, writes));
                if writes {
                    let new = self.get(value).bits >> (8 * place);
                    self.seen.memory.insert(byte, new as u8);
                }
                let held = self.seen.memory.get(&byte).copied();
                bits |= u64::from(held.unwrap_or((byte.1 % 251) as u8)) << (8 * place);
            }
            if !writes {
                (self.temps).insert(value, Constant::from_bits(value.ty(), bits));
            }
        }
    }
}

#[test]
fn random_accesses_keep_their_meaning() {
    let (mut random, mut compared) = (Random(1), 0);
    for round in 0..600 {
        let types = [U8, I16, U32, I32, U64];
        let types: Vec<_> = (0..=round % 2).map(|_| random.pick(&types)).collect();
        let (size, is_narrow) = (types[0].size() * random.pick(&[1, 1, 3]), round % 3 > 0);
        let mut b = Builder::new();
        let mut maker = Maker {
            random: Random(round),
            types,
            bases: Vec::new(),
            label: b.label(),
        };
        for _ in 0..2 {
            let base = maker.integer(&mut b, random.pick(&[U32, U32, Usize, U8]), 2);
            let factor = Value::int(base.ty(), random.pick(&[1, 2, 4, 16]));
            maker.bases.push(b.mul(base, factor));
        }
        let (label, body) = (maker.label, b.block(|b| maker.block(b, 1)));
        b.push(Stmt::Block { label, body });
        let before = b.finish();
        let after = widened(&before, size, is_narrow);

        let step = 16 >> size.trailing_zeros();
        let array_bytes = u128::from(size) << if is_narrow { 31 } else { 56 };
        for _ in 0..4 {
            let edges = [1, 2, 3, 4, 5, 8, 63, 127, 255, 1 << 30, u32::MAX];
            let mut inputs = [(); 3].map(|()| random.pick(&edges));
            inputs[0] = inputs[0].wrapping_mul(step);
            let wanted = Thread::run(&before, inputs);
            let mut touched = wanted.iter().flat_map(|seen| &seen.touched);
            let is_inside = |&((memory, byte), _): &(Byte, bool)| {
                byte < if memory == ARRAY {
                    array_bytes
                } else {
                    1 << 30
                }
            };
            if touched.all(is_inside) {
                let is_same = Thread::run(&after, inputs) == wanted;
                assert!(is_same, "given {inputs:?}:\n{before}\n{after}");
                compared += wide_accesses(&after);
            }
        }
    }
    assert!(compared > 2000, "only {compared} wide accesses");
}

/// A body that copies the `f32` at each offset that `offsets` gives, to where it is not merged.
fn loading(memory: Memory, offsets: impl FnOnce(&mut Builder, Value) -> Vec<Value>) -> Body {
    let mut b = Builder::new();
    let thread = b.thread(ThreadInput::Local(0));
    let first = b.mul(thread, Value::u32(4));
    for offset in offsets(&mut b, first) {
        let value = b.load(flat(memory, F32, offset));
        b.store(flat(Memory::Global(1), F32, offset), value);
    }
    b.finish()
}

#[test]
fn steps_in_32_and_64_bits_meet_only_where_neither_can_have_wrapped() {
    let body = loading(ARRAY, |b, first| {
        let offset = b.op(U32, Op::Param(0));
        let short = b.add(offset, first);
        let [short, offset, first] = [short, offset, first].map(|it| b.cast(it, Usize));
        let long = b.add(offset, first);
        vec![short, b.add(long, Value::usize(1))]
    });
    assert_eq!(wide_accesses(&widened(&body, 4, true)), 1);
    assert_eq!(wide_accesses(&widened(&body, 4, false)), 0);
}

#[test]
fn a_long_unrolled_tile_is_read_16_bytes_at_a_time() {
    let body = loading(SHARED, |b, first| {
        let offset = |place: u32| b.add(first, Value::u32(place / 4 * 132 + place % 4));
        (0..4000).map(offset).collect()
    });
    let after = widened(&body, 4, true);
    assert_eq!(count(&after.block, |stmt| stmt.wide_bytes() == 16), 1000);
}
