//! Copies a body through a [`Builder`], letting a pass replace any statement on the way.

use crate::visit::map_operands;
use crate::{
    Access, Block, Body, Builder, Counter, Label, Loop, Memory, Op, Stmt, Temp, Value, Var,
};

/// Decides what becomes of each statement.
pub trait Pass: Sized {
    /// Writes the replacement of `stmt`. [`Rewriter::copy`] keeps it as it is.
    fn stmt(&mut self, rewriter: &mut Rewriter<'_>, stmt: &Stmt);
}

/// What the names of the old body have become in one copy of it.
pub(crate) struct Names {
    temps: Vec<Option<Value>>,
    vars: Vec<Option<Var>>,
    labels: Vec<Option<Label>>,
    privates: Vec<Option<Memory>>,
}

impl Names {
    pub fn new(source: &Body) -> Self {
        Self {
            temps: vec![None; source.temps as usize],
            vars: vec![None; source.vars.len()],
            labels: vec![None; source.labels as usize],
            privates: vec![None; source.privates.len()],
        }
    }
}

/// Makes a new body from an old one. Its methods take old names and give new ones; names that are
/// never asked for are left behind.
pub struct Rewriter<'a> {
    /// The old body.
    pub source: &'a Body,
    /// The new body.
    pub out: Builder,
    pub(crate) names: Names,
}

impl<'a> Rewriter<'a> {
    /// Starts with nothing copied.
    pub fn new(source: &'a Body) -> Self {
        Self {
            source,
            out: Builder::new(),
            names: Names::new(source),
        }
    }

    /// Puts a whole body through `pass`.
    pub fn run(source: &'a Body, pass: &mut impl Pass) -> Body {
        let mut rewriter = Self::new(source);
        rewriter.inline(pass, &source.block);
        rewriter.out.finish()
    }

    /// Says what an old temporary has become.
    pub fn bind(&mut self, temp: Temp, value: Value) {
        self.names.temps[temp.id as usize] = Some(value);
    }

    /// An operand.
    pub fn value(&self, value: Value) -> Value {
        match value {
            Value::Constant(_) => value,
            Value::Temp(temp) => {
                self.names.temps[temp.id as usize].expect("a temporary is set before it is used")
            }
        }
    }

    /// Several operands.
    pub fn values(&self, values: &[Value]) -> Vec<Value> {
        values.iter().map(|value| self.value(*value)).collect()
    }

    /// A variable.
    pub fn var(&mut self, var: Var) -> Var {
        *self.names.vars[var.id as usize].get_or_insert_with(|| self.out.var(var.ty))
    }

    /// Sets every variable to zero, for a copy of the body that may run more than once.
    pub fn clear_vars(&mut self) {
        for (id, &ty) in (0..).zip(&self.source.vars) {
            let var = self.var(Var { id, ty });
            self.out.assign(var, Value::zero(ty));
        }
    }

    /// A label, where it is defined. Each call gives another, so that code can be copied twice.
    pub fn define(&mut self, label: Label) -> Label {
        *self.names.labels[label.0 as usize].insert(self.out.label())
    }

    /// A loop's counter, where it is defined.
    fn counter(&mut self, old: Counter) -> Counter {
        let (temp, start, end) = (
            self.out.temp(old.temp.ty),
            self.value(old.start),
            self.value(old.end),
        );
        self.bind(old.temp, Value::Temp(temp));
        Counter { temp, start, end }
    }

    /// A label, where it is broken to.
    pub fn label(&self, label: Label) -> Label {
        self.names.labels[label.0 as usize].expect("a break is inside its label")
    }

    /// Global and shared memory keep their numbers.
    pub fn memory(&mut self, memory: Memory) -> Memory {
        match memory {
            Memory::Global(_) | Memory::Shared(_) => memory,
            Memory::Private(id) => *self.names.privates[id as usize]
                .get_or_insert_with(|| self.out.private(self.source.privates[id as usize])),
            Memory::Table(id) => self.out.table(self.source.tables[id as usize].clone()),
        }
    }

    /// An access.
    pub fn access(&mut self, access: &Access) -> Access {
        Access {
            memory: self.memory(access.memory),
            index: self.values(&access.index),
            offset: self.value(access.offset),
            ..*access
        }
    }

    /// An operation, which is not yet written.
    pub fn op(&mut self, op: &Op) -> Op {
        let mut op = op.clone();
        map_operands(&mut op, |value| self.value(value));
        if let Op::Read(var) = &mut op {
            *var = self.var(*var);
        } else if let Some(access) = op.access_mut() {
            access.memory = self.memory(access.memory);
        }
        op
    }

    /// Puts statements through `pass`, into the open block.
    pub fn inline(&mut self, pass: &mut impl Pass, block: &[Stmt]) {
        for stmt in block {
            pass.stmt(self, stmt);
        }
    }

    /// The nested block that `write` makes.
    pub fn block(&mut self, write: impl FnOnce(&mut Self)) -> Block {
        self.out.open();
        write(self);
        self.out.close()
    }

    /// Writes `stmt` with new names, and puts the statements inside it through `pass`.
    pub fn copy(&mut self, pass: &mut impl Pass, stmt: &Stmt) {
        self.copy_with(stmt, |rewriter, block| rewriter.inline(pass, block));
    }

    /// Writes `stmt` with new names. `fill` writes the contents of each block inside it.
    pub fn copy_with(&mut self, stmt: &Stmt, mut fill: impl FnMut(&mut Self, &[Stmt])) {
        let stmt = match stmt {
            Stmt::Let(temp, op) => {
                let op = self.op(op);
                let value = self.out.op(temp.ty, op);
                return self.bind(*temp, value);
            }
            Stmt::Assign(var, value) => Stmt::Assign(self.var(*var), self.value(*value)),
            Stmt::Store(access, value) => Stmt::Store(self.access(access), self.value(*value)),
            Stmt::WideLoad(temps, access) => {
                let define = |old: &Temp| {
                    let temp = self.out.temp(old.ty);
                    self.bind(*old, Value::Temp(temp));
                    temp
                };
                Stmt::WideLoad(temps.iter().map(define).collect(), self.access(access))
            }
            Stmt::WideStore(access, values) => {
                Stmt::WideStore(self.access(access), self.values(values))
            }
            Stmt::If {
                condition,
                then,
                otherwise,
            } => Stmt::If {
                condition: self.value(*condition),
                then: self.block(|r| fill(r, then)),
                otherwise: self.block(|r| fill(r, otherwise)),
            },
            Stmt::Loop(looped) => Stmt::Loop(Loop {
                label: self.define(looped.label),
                counter: looped.counter.map(|counter| self.counter(counter)),
                unroll: looped.unroll,
                location: looped.location,
                body: self.block(|r| fill(r, &looped.body)),
            }),
            Stmt::Block { label, body } => Stmt::Block {
                label: self.define(*label),
                body: self.block(|r| fill(r, body)),
            },
            Stmt::Break(label) => Stmt::Break(self.label(*label)),
            Stmt::Barrier(location) => Stmt::Barrier(*location),
            Stmt::Print { site, values } => Stmt::Print {
                site: *site,
                values: self.values(values),
            },
            Stmt::Shared { id, shape } => Stmt::Shared {
                id: *id,
                shape: self.values(shape),
            },
        };
        self.out.push(stmt);
    }
}
