//! Writes kernels in the form that lowering gives them.

use std::ops::{Deref, DerefMut};

use wavelaunch_ir::*;

pub struct Sketch {
    kernel: Kernel,
    code: Builder,
    shared_shapes: Vec<Vec<Value>>,
    /// Breaking to it returns.
    pub end: Label,
    /// Where the next barrier or site is said to be.
    pub line: u32,
}

impl Deref for Sketch {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.code
    }
}

impl DerefMut for Sketch {
    fn deref_mut(&mut self) -> &mut Builder {
        &mut self.code
    }
}

pub fn item_kernel(rank: usize, write: impl FnOnce(&mut Sketch)) -> Kernel {
    sketch(rank, false, write)
}

pub fn group_kernel(rank: usize, write: impl FnOnce(&mut Sketch)) -> Kernel {
    sketch(rank, true, write)
}

pub fn sketch(rank: usize, grouped: bool, write: impl FnOnce(&mut Sketch)) -> Kernel {
    let mut code = Builder::new();
    let end = code.label();
    let kernel = Kernel {
        name: "sketch".to_owned(),
        rank,
        sees_group: grouped,
        cooperates: grouped,
        names_items: false,
        exact: false,
        arguments: Vec::new(),
        arrays: Vec::new(),
        shared: Vec::new(),
        sites: Vec::new(),
        body: Body::default(),
    };
    let mut sketch = Sketch {
        kernel,
        code,
        shared_shapes: Vec::new(),
        end,
        line: 1,
    };
    let body = sketch.nested(write);
    sketch.push(Stmt::Block { label: end, body });
    Kernel {
        body: sketch.code.finish(),
        ..sketch.kernel
    }
}

fn layout(ty: Scalar) -> Layout {
    Layout {
        size: ty.size(),
        scalar: Some(ty),
    }
}

fn field(memory: Memory, index: &[Value], ty: Scalar, start: usize) -> Access {
    Access {
        index: index.to_vec(),
        ..flat(memory, ty, Value::usize(start / ty.size() as usize))
    }
}

/// An operand, or a number that takes the type of the other operand.
pub trait Operand {
    fn value(self, ty: Scalar) -> Value;
}

impl Operand for Value {
    fn value(self, _: Scalar) -> Value {
        self
    }
}

impl Operand for i32 {
    fn value(self, ty: Scalar) -> Value {
        if ty.is_float() {
            Value::float(ty, self.into())
        } else {
            Value::int(ty, self.into())
        }
    }
}

macro_rules! operators {
    ($method:ident, $kind:ident: $($name:ident $op:ident),*) => {
        $(pub fn $name(&mut self, a: Value, b: impl Operand) -> Value {
            self.$method($kind::$op, a, b.value(a.ty()))
        })*
    };
}

impl Sketch {
    operators!(binary, BinaryOp: add Add, sub Sub, mul Mul, min Min, shr Shr);
    operators!(compare, CompareOp: lt Lt, gt Gt, ge Ge, eq Eq, ne Ne);

    pub fn location(&self) -> Location {
        Location {
            file: "sketch.rs",
            line: self.line,
        }
    }

    pub fn array(&mut self, ty: Scalar, rank: usize, writable: bool) -> Memory {
        self.array_of(layout(ty), rank, writable)
    }

    pub fn array_of(&mut self, element: Layout, rank: usize, writable: bool) -> Memory {
        let id = self.kernel.arrays.len() as u32;
        self.kernel.arrays.push(ArrayParam {
            name: format!("a{id}"),
            rank,
            element,
            writable,
        });
        Memory::Global(id)
    }

    pub fn shared(&mut self, ty: Scalar, shape: &[Value]) -> Memory {
        let (id, location) = (self.kernel.shared.len() as u32, self.location());
        self.kernel.shared.push(SharedArray {
            name: "tile".to_owned(),
            element: layout(ty),
            location,
        });
        self.shared_shapes.push(shape.to_vec());
        self.push(Stmt::Shared {
            id,
            shape: shape.to_vec(),
        });
        Memory::Shared(id)
    }

    pub fn argument(&mut self, ty: Scalar) -> Value {
        self.kernel.arguments.push(ty);
        let place = self.kernel.arguments.len() as u32 - 1;
        self.op(ty, Op::Input(Input::Argument(place)))
    }

    pub fn input(&mut self, input: Input) -> Value {
        self.op(Scalar::Usize, Op::Input(input))
    }

    pub fn inputs<const N: usize>(&mut self, input: fn(u8) -> Input) -> [Value; N] {
        std::array::from_fn(|axis| self.input(input(axis as u8)))
    }

    pub fn shape(&mut self, memory: Memory) -> Vec<Value> {
        match memory {
            Memory::Global(array) => {
                let axes = 0..self.kernel.arrays[array as usize].rank as u8;
                axes.map(|axis| self.input(Input::Shape { array, axis }))
                    .collect()
            }
            Memory::Shared(id) => self.shared_shapes[id as usize].clone(),
            _ => unreachable!(),
        }
    }

    pub fn in_range(&mut self) -> Value {
        (0..self.kernel.rank as u8).fold(Value::bool(true), |all, axis| {
            let (index, end) = (self.input(Input::Index(axis)), self.input(Input::End(axis)));
            let inside = self.lt(index, end);
            self.binary(BinaryOp::And, all, inside)
        })
    }

    fn site(&mut self, kind: SiteKind) -> SiteId {
        let location = self.location();
        self.kernel.sites.push(Site { location, kind });
        SiteId(self.kernel.sites.len() as u32 - 1)
    }

    pub fn check(&mut self, holds: Value, details: &[Value]) -> Value {
        let site = self.site(SiteKind::Fixed("failed"));
        self.code.check(site, holds, details.to_vec())
    }

    pub fn print(&mut self, values: &[Value]) {
        let site = self.site(SiteKind::Fixed("printed"));
        self.push(Stmt::Print {
            site,
            values: values.to_vec(),
        });
    }

    fn check_index(&mut self, memory: Memory, index: &[Value]) -> Value {
        let shape = self.shape(memory);
        let holds = index
            .iter()
            .zip(&shape)
            .fold(Value::bool(true), |all, (index, extent)| {
                let inside = self.lt(*index, *extent);
                self.binary(BinaryOp::And, all, inside)
            });
        let array = format!("{memory:?}");
        let site = self.site(SiteKind::Index { array });
        self.code.check(site, holds, [index, &shape].concat())
    }

    pub fn load(&mut self, memory: Memory, index: &[Value]) -> Value {
        let element = match memory {
            Memory::Global(id) => self.kernel.arrays[id as usize].element,
            Memory::Shared(id) => self.kernel.shared[id as usize].element,
            _ => unreachable!(),
        };
        self.load_fields(memory, index, &[(element.scalar.unwrap(), 0)])[0]
    }

    /// Each field is given by its type and its first byte.
    pub fn load_fields(
        &mut self,
        memory: Memory,
        index: &[Value],
        fields: &[(Scalar, usize)],
    ) -> Vec<Value> {
        let ok = self.check_index(memory, index);
        let vars: Vec<_> = fields
            .iter()
            .map(|(ty, _)| self.local(Value::zero(*ty)))
            .collect();
        self.when(ok, |s| {
            for (var, &(ty, start)) in vars.iter().zip(fields) {
                let value = s.op(ty, Op::Load(field(memory, index, ty, start)));
                s.assign(*var, value);
            }
        });
        vars.into_iter().map(|var| self.read(var)).collect()
    }

    pub fn store(&mut self, memory: Memory, index: &[Value], value: Value) {
        self.store_fields(memory, index, &[(value, 0)]);
    }

    /// Each value comes with the first byte of its field.
    pub fn store_fields(&mut self, memory: Memory, index: &[Value], values: &[(Value, usize)]) {
        let ok = self.check_index(memory, index);
        self.when(ok, |s| {
            for &(value, start) in values {
                s.push(Stmt::Store(field(memory, index, value.ty(), start), value));
            }
        });
    }

    pub fn atomic_add(&mut self, memory: Memory, index: &[Value], value: Value) {
        self.fetch_add(memory, index, value, |_, _| {});
    }

    /// As `atomic_add`, and has `then` use the old value.
    pub fn fetch_add(
        &mut self,
        memory: Memory,
        index: &[Value],
        value: Value,
        then: impl FnOnce(&mut Self, Value),
    ) {
        self.atomic(AtomicOp::Add, memory, index, value, then);
    }

    /// As `fetch_add`, with any operator.
    pub fn atomic(
        &mut self,
        op: AtomicOp,
        memory: Memory,
        index: &[Value],
        value: Value,
        then: impl FnOnce(&mut Self, Value),
    ) {
        let (ok, access) = (
            self.check_index(memory, index),
            field(memory, index, value.ty(), 0),
        );
        self.when(ok, |s| {
            let old = s.op(access.ty, Op::Atomic { op, access, value });
            then(s, old);
        });
    }

    /// `Div` or `Rem`.
    pub fn divide(&mut self, op: BinaryOp, a: Value, b: impl Operand) -> Value {
        let (ty, b) = (a.ty(), b.value(a.ty()));
        let mut holds = self.ne(b, 0);
        if ty.is_signed() {
            let (not_least, not_minus_one) =
                (self.ne(a, Value::int(ty, ty.int_range().0)), self.ne(b, -1));
            let fits = self.binary(BinaryOp::Or, not_least, not_minus_one);
            holds = self.binary(BinaryOp::And, holds, fits);
        }
        let ok = self.check(holds, &[]);
        let b = self.select(ok, b, Value::int(ty, 1));
        self.binary(op, a, b)
    }

    pub fn barrier(&mut self) {
        let location = self.location();
        self.push(Stmt::Barrier(location));
    }

    pub fn collective(&mut self, kind: Collective, value: Value) -> Value {
        let location = self.location();
        self.collective_in(Scope::Group, kind, value, location)
    }

    pub fn subgroup(&mut self, size: u32, kind: Collective, value: Value) -> Value {
        let location = self.location();
        self.collective_in(Scope::Subgroup(size), kind, value, location)
    }

    pub fn local(&mut self, value: Value) -> Var {
        let var = self.var(value.ty());
        self.assign(var, value);
        var
    }

    pub fn update(&mut self, var: Var, update: impl FnOnce(&mut Self, Value) -> Value) {
        let old = self.read(var);
        let new = update(self, old);
        self.assign(var, new);
    }

    pub fn nested(&mut self, write: impl FnOnce(&mut Self)) -> Block {
        self.open();
        write(self);
        self.close()
    }

    pub fn when(&mut self, condition: Value, write: impl FnOnce(&mut Self)) {
        let then = self.nested(write);
        self.push(Stmt::If {
            condition,
            then,
            otherwise: Vec::new(),
        });
    }

    pub fn break_if(&mut self, condition: Value, label: Label) {
        self.when(condition, |s| s.push(Stmt::Break(label)));
    }

    /// `a && b`.
    pub fn and(&mut self, a: Value, b: impl FnOnce(&mut Self) -> Value) -> Value {
        let var = self.local(a);
        self.when(a, |s| s.update(var, |s, _| b(s)));
        self.read(var)
    }

    pub fn for_range(
        &mut self,
        start: impl Operand,
        end: Value,
        write: impl FnOnce(&mut Self, Value, Label),
    ) {
        let (label, counter) = (self.label(), self.temp(end.ty()));
        let body = self.nested(|s| write(s, Value::Temp(counter), label));
        self.push(Stmt::Loop(Loop::counted(
            label,
            counter,
            start.value(end.ty())..end,
            body,
        )));
    }

    pub fn repeat(&mut self, write: impl FnOnce(&mut Self, Label)) {
        let label = self.label();
        let body = self.nested(|s| write(s, label));
        self.push(Stmt::Loop(Loop::open(label, body)));
    }

    /// `while test(var) { write(var) }`, where `write` gives the variable's next value.
    pub fn while_var(
        &mut self,
        var: Var,
        test: impl FnOnce(&mut Self, Value) -> Value,
        write: impl FnOnce(&mut Self, Value) -> Value,
    ) {
        self.repeat(|s, label| {
            let value = s.read(var);
            let goes_on = test(s, value);
            let stops = s.unary(UnaryOp::Not, goes_on);
            s.break_if(stops, label);
            s.update(var, write);
        });
    }
}
