//! Runs one group of a kernel or a program, and panics at whatever a device would not define.

use std::collections::HashMap;

use wavelaunch_ir::visit::map_operands;
use wavelaunch_ir::*;

/// What differs between running a kernel and running a program.
pub trait World {
    /// The thread is about to run this statement.
    fn step(&mut self, _thread: usize, _stmt: &Stmt) {}
    /// An `Input`, `Param` or `Thread`.
    fn input(&self, thread: usize, ty: Scalar, op: &Op) -> Constant;
    /// The bytes of a global scalar.
    fn global(
        &mut self,
        id: u32,
        index: &[usize],
        offset: usize,
        size: usize,
        writes: bool,
    ) -> &mut [u8];
    fn fault(&mut self, thread: usize, site: SiteId, details: Vec<u64>);
    fn print(&mut self, thread: usize, site: SiteId, values: Vec<u64>);
    /// Whether the thread leaves a loop at the start of this round.
    fn gives_up(&mut self, thread: usize) -> bool;
}

/// The group ran for too long.
#[derive(Debug)]
pub struct Spins;

const MAX_STEPS: usize = 20_000_000;

enum Instruction<'a> {
    Run(&'a Stmt),
    Jump(usize),
    JumpUnless(Value, usize),
    /// The start of a round, with the counter and its end if the loop has one.
    Head(Label, Option<(Temp, Value)>),
    Set(Temp, Value),
    Increment(Temp),
}

/// A body as a list, so that a thread can be suspended.
pub struct Code<'a> {
    body: &'a Body,
    list: Vec<Instruction<'a>>,
    ends: Vec<usize>,
}

impl<'a> Code<'a> {
    pub fn new(body: &'a Body) -> Self {
        let mut code = Self {
            body,
            list: Vec::new(),
            ends: vec![0; body.labels as usize],
        };
        code.block(&body.block);
        code
    }

    fn block(&mut self, block: &'a [Stmt]) {
        for stmt in block {
            let here = self.list.len();
            match stmt {
                Stmt::If {
                    condition,
                    then,
                    otherwise,
                } => {
                    self.list.push(Instruction::Jump(0));
                    self.block(then);
                    let middle = self.list.len();
                    self.list.push(Instruction::Jump(0));
                    self.block(otherwise);
                    self.list[here] = Instruction::JumpUnless(*condition, middle + 1);
                    self.list[middle] = Instruction::Jump(self.list.len());
                }
                Stmt::Loop(Loop {
                    label,
                    counter: None,
                    body,
                    ..
                }) => {
                    self.list.push(Instruction::Head(*label, None));
                    self.block(body);
                    self.list.push(Instruction::Jump(here));
                }
                Stmt::Loop(Loop {
                    label,
                    counter: Some(counter),
                    body,
                    ..
                }) => {
                    self.list.extend([
                        Instruction::Set(counter.temp, counter.start),
                        Instruction::Head(*label, Some((counter.temp, counter.end))),
                    ]);
                    self.block(body);
                    self.list.extend([
                        Instruction::Increment(counter.temp),
                        Instruction::Jump(here + 1),
                    ]);
                }
                Stmt::Block { body, .. } => self.block(body),
                _ => self.list.push(Instruction::Run(stmt)),
            }
            if let Some(label) = stmt.label() {
                self.ends[label.0 as usize] = self.list.len();
            }
        }
    }
}

struct Thread {
    id: usize,
    next: usize,
    temps: Vec<u64>,
    vars: Vec<u64>,
    privates: Vec<Vec<Option<u64>>>,
}

impl Thread {
    fn get(&self, value: Value) -> Constant {
        match value {
            Value::Constant(constant) => constant,
            Value::Temp(temp) => Constant {
                ty: temp.ty,
                bits: self.temps[temp.id as usize],
            },
        }
    }

    fn bits(&self, values: &[Value]) -> Vec<u64> {
        values.iter().map(|value| self.get(*value).bits).collect()
    }

    fn set(&mut self, temp: Temp, value: Constant) {
        assert_eq!(temp.ty, value.ty);
        self.temps[temp.id as usize] = value.bits;
    }
}

/// Who has used a shared scalar since the last barrier, whether they wrote it, and whether atomically.
type Users = Vec<(usize, bool, bool)>;

pub struct Group<'a, W> {
    pub code: &'a Code<'a>,
    pub world: &'a mut W,
    /// Bytes that were never written are `None`.
    pub shared: Vec<Vec<Option<u8>>>,
    /// In a kernel, the size of each shared array's element.
    pub element_sizes: Vec<usize>,
    pub lanes: usize,
}

#[derive(Default)]
struct State {
    shapes: HashMap<u32, Vec<u64>>,
    users: HashMap<(u32, usize), Users>,
    steps: usize,
    is_atomic: bool,
}

impl<'a, W: World> Group<'a, W> {
    pub fn run(mut self, threads: usize) -> Result<(), Spins> {
        let body = self.code.body;
        let thread = |id| Thread {
            id,
            next: 0,
            temps: vec![0; body.temps as usize],
            vars: vec![0; body.vars.len()],
            privates: body
                .privates
                .iter()
                .map(|private| vec![None; private.len as usize])
                .collect(),
        };
        let mut threads: Vec<_> = (0..threads).map(thread).collect();
        let mut state = State::default();
        loop {
            let mut meeting = None;
            for thread in &mut threads {
                meeting = self.advance(thread, &mut state)?;
            }
            assert!(
                threads.iter().all(|thread| thread.next == threads[0].next),
                "the group is split at a barrier"
            );
            let Some(stmt) = meeting else { return Ok(()) };
            if let Stmt::Let(temp, op) = stmt {
                let results: Vec<_> = threads
                    .iter()
                    .map(|thread| self.exchange(op, thread, &threads))
                    .collect();
                threads
                    .iter_mut()
                    .zip(results)
                    .for_each(|(thread, result)| thread.set(*temp, result));
            }
            if !matches!(
                stmt,
                Stmt::Let(
                    _,
                    Op::Shuffle { .. }
                        | Op::Collective {
                            scope: Scope::Subgroup(_),
                            ..
                        }
                )
            ) {
                state.users.clear();
            }
            threads.iter_mut().for_each(|thread| thread.next += 1);
        }
    }

    /// Runs a thread to its end, or to a statement that needs the whole group.
    fn advance(
        &mut self,
        thread: &mut Thread,
        state: &mut State,
    ) -> Result<Option<&'a Stmt>, Spins> {
        while let Some(instruction) = self.code.list.get(thread.next) {
            state.steps += 1;
            if state.steps > MAX_STEPS {
                return Err(Spins);
            }
            if let Instruction::Run(stmt) = instruction {
                self.world.step(thread.id, stmt);
            }
            let mut next = thread.next + 1;
            match *instruction {
                Instruction::Run(
                    stmt @ (Stmt::Barrier(_)
                    | Stmt::Let(_, Op::Collective { .. } | Op::Shuffle { .. })),
                ) => {
                    return Ok(Some(stmt));
                }
                Instruction::Run(Stmt::Break(label)) => next = self.code.ends[label.0 as usize],
                Instruction::Run(stmt) => self.stmt(stmt, thread, state),
                Instruction::Jump(to) => next = to,
                Instruction::JumpUnless(condition, to) => {
                    next = if thread.get(condition).bits == 0 {
                        to
                    } else {
                        next
                    }
                }
                Instruction::Head(label, bound) => {
                    let is_done = bound.is_some_and(|(counter, end)| {
                        thread.get(Value::Temp(counter)).as_int() >= thread.get(end).as_int()
                    });
                    if is_done
                        || (bound.is_none_or(|(_, end)| end.as_int().is_none())
                            && self.world.gives_up(thread.id))
                    {
                        next = self.code.ends[label.0 as usize];
                    }
                }
                Instruction::Set(temp, value) => thread.set(temp, thread.get(value)),
                Instruction::Increment(temp) => thread.set(
                    temp,
                    Constant::int(temp.ty, thread.get(Value::Temp(temp)).as_int() + 1),
                ),
            }
            thread.next = next;
        }
        Ok(None)
    }

    fn exchange(&self, op: &Op, me: &Thread, all: &[Thread]) -> Constant {
        match *op {
            Op::Collective {
                kind, scope, value, ..
            } => {
                let size = match scope {
                    Scope::Group => all.len(),
                    Scope::Subgroup(size) => size as usize,
                };
                let (own, ty) = (me.id % size, value.ty());
                let values = all[me.id - own..][..size]
                    .iter()
                    .map(|thread| thread.get(value));
                let values: Vec<_> = values.collect();
                let add = |a, b| binary(BinaryOp::Add, a, b);
                match (kind, scope) {
                    (Collective::Reduce(op), Scope::Group) => {
                        values.into_iter().reduce(|a, b| binary(op, a, b)).unwrap()
                    }
                    (Collective::Reduce(op), _) => in_pairs(op, &values),
                    (Collective::PrefixSum, Scope::Group) => values[..own]
                        .iter()
                        .copied()
                        .fold(Constant::int(ty, 0), add),
                    (Collective::PrefixSum, _) => (0..size.ilog2())
                        .map(|bit| 1 << bit)
                        .filter(|width| own & width != 0)
                        .map(|width| {
                            in_pairs(BinaryOp::Add, &values[own - own % (2 * width)..][..width])
                        })
                        .fold(Constant::int(ty, 0), add),
                    (Collective::Broadcast(from), _) => {
                        assert!(scope != Scope::Group || me.get(from) == all[0].get(from));
                        values[me.get(from).bits as usize]
                    }
                    (Collective::Ballot, _) => ballot(Scalar::U64, values),
                }
            }
            Op::Shuffle { kind, value, lane } => {
                assert_eq!(all.len() % self.lanes, 0);
                let (own, lane) = (me.id % self.lanes, me.get(lane).bits as usize);
                let lanes = &all[me.id - own..][..self.lanes];
                match kind {
                    Shuffle::Xor => lanes[own ^ lane].get(value),
                    Shuffle::Up if lane > own => Constant::int(Scalar::U32, 0xdead),
                    Shuffle::Up => lanes[own - lane].get(value),
                    Shuffle::Index => lanes[lane].get(value),
                    Shuffle::Ballot => {
                        let voters = lanes.chunks(32).nth(lane).unwrap();
                        ballot(Scalar::U32, voters.iter().map(|thread| thread.get(value)))
                    }
                }
            }
            _ => unreachable!(),
        }
    }

    fn stmt(&mut self, stmt: &Stmt, thread: &mut Thread, state: &mut State) {
        match stmt {
            Stmt::Let(temp, op) => {
                let value = self.op(temp.ty, op, thread, state);
                thread.set(*temp, value);
            }
            Stmt::Assign(var, value) => thread.vars[var.id as usize] = thread.get(*value).bits,
            Stmt::Store(access, value) => self.store(access, thread.get(*value), thread, state),
            Stmt::WideLoad(temps, access) => {
                for (temp, access) in temps.iter().zip(scalar_accesses(stmt, access, thread)) {
                    let value = self.load(&access, thread, state);
                    thread.set(*temp, value);
                }
            }
            Stmt::WideStore(access, values) => {
                for (value, access) in values.iter().zip(scalar_accesses(stmt, access, thread)) {
                    self.store(&access, thread.get(*value), thread, state);
                }
            }
            Stmt::Print { site, values } => self.world.print(thread.id, *site, thread.bits(values)),
            Stmt::Shared { id, shape } => {
                let shape = thread.bits(shape);
                let bytes =
                    shape.iter().product::<u64>() as usize * self.element_sizes[*id as usize];
                self.shared[*id as usize].resize(bytes, Some(0));
                state.shapes.insert(*id, shape);
            }
            _ => unreachable!(),
        }
    }

    fn op(&mut self, ty: Scalar, op: &Op, thread: &mut Thread, state: &mut State) -> Constant {
        match op {
            Op::Read(var) => Constant {
                ty,
                bits: thread.vars[var.id as usize],
            },
            Op::Input(_) | Op::Param(_) | Op::Thread(_) => self.world.input(thread.id, ty, op),
            Op::Load(access) => self.load(access, thread, state),
            Op::Atomic { op, access, value } => {
                state.is_atomic = true;
                let (old, value) = (self.load(access, thread, state), thread.get(*value));
                let new = match op {
                    AtomicOp::Add => binary(BinaryOp::Add, old, value),
                    AtomicOp::Min => binary(BinaryOp::Min, old, value),
                    AtomicOp::Max => binary(BinaryOp::Max, old, value),
                    AtomicOp::And => binary(BinaryOp::And, old, value),
                    AtomicOp::Or => binary(BinaryOp::Or, old, value),
                    AtomicOp::Xor => binary(BinaryOp::Xor, old, value),
                    AtomicOp::Swap => value,
                };
                self.store(access, new, thread, state);
                state.is_atomic = false;
                old
            }
            Op::Check {
                site,
                holds,
                details,
            } => {
                if thread.get(*holds).bits == 0 {
                    self.world.fault(thread.id, *site, thread.bits(details));
                }
                thread.get(*holds)
            }
            Op::Within {
                value,
                least,
                greatest,
            } => {
                let [number, least, greatest] =
                    [value, least, greatest].map(|value| thread.get(*value).as_int());
                assert!((least..=greatest).contains(&number));
                thread.get(*value)
            }
            Op::Binary(op, a, b) => binary(*op, thread.get(*a), thread.get(*b)),
            Op::Fma(a, b, c) => {
                let [a, b, c] = [a, b, c].map(|value| thread.get(*value).as_float());
                let result = if ty == Scalar::F32 {
                    (a as f32).mul_add(b as f32, c as f32).into()
                } else {
                    a.mul_add(b, c)
                };
                Constant::float(ty, result)
            }
            _ => {
                let mut op = op.clone();
                map_operands(&mut op, |value| Value::Constant(thread.get(value)));
                fold(ty, op)
            }
        }
    }

    fn shared(
        &mut self,
        id: u32,
        access: &Access,
        thread: &Thread,
        state: &mut State,
        writes: bool,
    ) -> &mut [Option<u8>] {
        let mut start = 0;
        if !access.index.is_empty() {
            for (index, extent) in thread
                .bits(&access.index)
                .into_iter()
                .zip(&state.shapes[&id])
            {
                assert!(index < *extent);
                start = start * *extent as usize + index as usize;
            }
            start *= self.element_sizes[id as usize];
        }
        let size = access.ty.size() as usize;
        start += thread.get(access.offset).bits as usize * size;
        let users = state.users.entry((id, start)).or_default();
        let is_safe = |&(other, wrote, was_atomic): &(usize, bool, bool)| {
            other == thread.id || !(wrote || writes) || (was_atomic && state.is_atomic)
        };
        assert!(users.iter().all(is_safe), "a race in shared memory");
        users.push((thread.id, writes, state.is_atomic));
        &mut self.shared[id as usize][start..][..size]
    }

    fn global(&mut self, id: u32, access: &Access, thread: &Thread, writes: bool) -> &mut [u8] {
        let index: Vec<_> = access
            .index
            .iter()
            .map(|value| thread.get(*value).bits as usize)
            .collect();
        self.world.global(
            id,
            &index,
            thread.get(access.offset).bits as usize,
            access.ty.size() as usize,
            writes,
        )
    }

    fn load(&mut self, access: &Access, thread: &Thread, state: &mut State) -> Constant {
        let offset = thread.get(access.offset).bits as usize;
        let push = |bits: u64, byte: u8| bits << 8 | u64::from(byte);
        let bits = match access.memory {
            Memory::Global(id) => self
                .global(id, access, thread, false)
                .iter()
                .copied()
                .rfold(0, push),
            Memory::Shared(id) => {
                let bytes = self.shared(id, access, thread, state, false).iter();
                bytes
                    .map(|byte| byte.expect("shared memory is written first"))
                    .rfold(0, push)
            }
            Memory::Private(id) => {
                thread.privates[id as usize][offset].expect("private memory is written first")
            }
            Memory::Table(id) => self.code.body.tables[id as usize].values[offset].bits,
        };
        Constant {
            ty: access.ty,
            bits,
        }
    }

    fn store(&mut self, access: &Access, value: Constant, thread: &mut Thread, state: &mut State) {
        let (offset, size) = (
            thread.get(access.offset).bits as usize,
            access.ty.size() as usize,
        );
        let bytes = value.bits.to_le_bytes();
        match access.memory {
            Memory::Global(id) => self
                .global(id, access, thread, true)
                .copy_from_slice(&bytes[..size]),
            Memory::Shared(id) => self
                .shared(id, access, thread, state, true)
                .copy_from_slice(&bytes.map(Some)[..size]),
            Memory::Private(id) => thread.privates[id as usize][offset] = Some(value.bits),
            Memory::Table(_) => unreachable!(),
        }
    }
}

/// What a wide access is made of. Each memory is taken to start at an aligned address.
fn scalar_accesses(stmt: &Stmt, access: &Access, thread: &Thread) -> Vec<Access> {
    let start = thread.get(access.offset).bits as usize * access.ty.size() as usize;
    assert!(
        start.is_multiple_of(stmt.wide_bytes() as usize),
        "`{stmt}` is unaligned, at byte {start}"
    );
    let scalar = |(at, value): (u32, Value)| {
        let offset = (start + at as usize) / value.ty().size() as usize;
        flat(access.memory, value.ty(), Value::usize(offset))
    };
    stmt.wide_parts().into_iter().map(scalar).collect()
}

fn binary(op: BinaryOp, a: Constant, b: Constant) -> Constant {
    let are_equal = a.ty.is_float() && a.as_float() == b.as_float();
    match op {
        // They can differ only in the sign of a zero.
        BinaryOp::Min if are_equal => return Constant::from_bits(a.ty, a.bits | b.bits),
        BinaryOp::Max if are_equal => return Constant::from_bits(a.ty, a.bits & b.bits),
        BinaryOp::Min if a.ty.is_float() => {
            return Constant::float(a.ty, a.as_float().min(b.as_float()));
        }
        BinaryOp::Max if a.ty.is_float() => {
            return Constant::float(a.ty, a.as_float().max(b.as_float()));
        }
        BinaryOp::Shl | BinaryOp::Shr => assert!(b.bits < a.ty.bits().into()),
        BinaryOp::Div | BinaryOp::Rem if a.ty.is_signed() => {
            assert!((a.as_int(), b.as_int()) != (a.ty.int_range().0, -1))
        }
        _ => {}
    }
    fold(a.ty, Op::Binary(op, Value::Constant(a), Value::Constant(b)))
}

fn fold(ty: Scalar, op: Op) -> Constant {
    match Builder::new().op(ty, op.clone()) {
        Value::Constant(constant) => constant,
        Value::Temp(_) => panic!("{op:?} has no value"),
    }
}

/// Combines neighbours, then neighbouring pairs, and so on.
fn in_pairs(op: BinaryOp, values: &[Constant]) -> Constant {
    match values.split_at(values.len() / 2) {
        ([], [only]) => *only,
        (left, right) => binary(op, in_pairs(op, left), in_pairs(op, right)),
    }
}

fn ballot(ty: Scalar, votes: impl IntoIterator<Item = Constant>) -> Constant {
    let bits = (0..)
        .zip(votes)
        .map(|(place, vote)| u64::from(vote.bits != 0) << place);
    Constant::from_bits(ty, bits.sum())
}
