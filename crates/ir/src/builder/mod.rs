//! Makes a [`Body`]. On the way it folds constants, and gives a pure operation that is already in scope
//! its earlier result (value numbering).

mod arithmetic;
mod emit;
mod fold;

use std::collections::HashMap;

use crate::{
    BinaryOp, Block, Body, CompareOp, Label, Loop, Memory, Op, Private, Scalar, Stmt, Table, Temp,
    UnaryOp, Value, Var,
};
pub use emit::flat;
pub(crate) use fold::fold;

/// A block that is being written.
#[derive(Default)]
struct Open {
    block: Block,
    /// The pure operations that it has computed.
    known: HashMap<(Scalar, Op), Temp>,
}

/// Appends statements to the innermost open block.
#[derive(Default)]
pub struct Builder {
    body: Body,
    current: Open,
    outer: Vec<Open>,
}

impl Builder {
    /// Starts an empty body.
    pub fn new() -> Self {
        Self::default()
    }

    /// Ends the body.
    pub fn finish(mut self) -> Body {
        debug_assert!(self.outer.is_empty(), "a block is still open");
        self.body.block = self.current.block;
        self.body
    }

    /// A new temporary, for a loop's counter.
    pub fn temp(&mut self, ty: Scalar) -> Temp {
        self.body.temps += 1;
        Temp {
            id: self.body.temps - 1,
            ty,
        }
    }

    /// A new variable.
    pub fn var(&mut self, ty: Scalar) -> Var {
        self.body.vars.push(ty);
        Var {
            id: self.body.vars.len() as u32 - 1,
            ty,
        }
    }

    /// A new label.
    pub fn label(&mut self) -> Label {
        self.body.labels += 1;
        Label(self.body.labels - 1)
    }

    /// A new private array.
    pub fn private(&mut self, private: Private) -> Memory {
        self.body.privates.push(private);
        Memory::Private(self.body.privates.len() as u32 - 1)
    }

    /// A constant array, which is shared with any equal one.
    pub fn table(&mut self, table: Table) -> Memory {
        Memory::Table(intern(&mut self.body.tables, table))
    }

    /// Appends a statement as it is.
    pub fn push(&mut self, stmt: Stmt) {
        self.current.block.push(stmt);
    }

    /// What the innermost open block holds so far.
    pub fn written(&self) -> &[Stmt] {
        &self.current.block
    }

    /// How many nested blocks are open.
    pub fn depth(&self) -> usize {
        self.outer.len()
    }

    /// Opens a nested block, for [`close`](Self::close) to end.
    pub fn open(&mut self) {
        self.outer.push(std::mem::take(&mut self.current));
    }

    /// Ends the innermost block. The caller puts it into a statement.
    pub fn close(&mut self) -> Block {
        let outer = self.outer.pop().expect("a block is open");
        std::mem::replace(&mut self.current, outer).block
    }

    /// The nested block that `write` makes.
    pub fn block(&mut self, write: impl FnOnce(&mut Self)) -> Block {
        self.open();
        write(self);
        self.close()
    }

    /// Runs what `write` makes only if `condition` holds.
    pub fn when(&mut self, condition: Value, write: impl FnOnce(&mut Self)) {
        match condition.as_int() {
            Some(0) => {}
            Some(_) => write(self),
            None => {
                let then = self.block(write);
                self.branch(condition, then, Vec::new());
            }
        }
    }

    /// Runs what `write` makes for each value in `start..end`.
    pub fn for_each(&mut self, start: Value, end: Value, write: impl FnOnce(&mut Self, Value)) {
        let (label, counter) = (self.label(), self.temp(start.ty()));
        let body = self.block(|builder| write(builder, Value::Temp(counter)));
        self.push(Stmt::Loop(Loop::counted(label, counter, start..end, body)));
    }

    /// The result of `op`, which has type `ty`.
    pub fn op(&mut self, ty: Scalar, op: Op) -> Value {
        if let Some(value) = fold(ty, &op) {
            return value;
        }
        let key = (ty, op);
        let mut scopes = self.outer.iter().chain(std::iter::once(&self.current));
        if let Some(temp) = scopes.find_map(|open| open.known.get(&key)) {
            return Value::Temp(*temp);
        }
        let temp = self.temp(ty);
        if key.1.is_pure() {
            self.current.known.insert(key.clone(), temp);
        }
        self.push(Stmt::Let(temp, key.1));
        Value::Temp(temp)
    }

    /// See [`Op::Unary`].
    pub fn unary(&mut self, op: UnaryOp, a: Value) -> Value {
        self.op(a.ty(), Op::Unary(op, a))
    }

    /// See [`Op::Binary`].
    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        debug_assert_eq!(a.ty(), b.ty(), "operands of {op:?}");
        self.op(a.ty(), Op::Binary(op, a, b))
    }

    /// See [`Op::Compare`].
    pub fn compare(&mut self, op: CompareOp, a: Value, b: Value) -> Value {
        debug_assert_eq!(a.ty(), b.ty(), "operands of {op:?}");
        self.op(Scalar::Bool, Op::Compare(op, a, b))
    }

    /// See [`Op::Select`].
    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        debug_assert_eq!(a.ty(), b.ty(), "arms of a select");
        self.op(a.ty(), Op::Select(condition, a, b))
    }

    /// Rust's `as`. To and from a half it goes through `F32`.
    pub fn cast(&mut self, mut a: Value, to: Scalar) -> Value {
        if a.ty() != to && (a.ty().is_half() || to.is_half()) {
            a = self.op(Scalar::F32, Op::Cast(a));
        }
        self.op(to, Op::Cast(a))
    }

    /// See [`Op::Bitcast`].
    pub fn bitcast(&mut self, a: Value, to: Scalar) -> Value {
        self.op(to, Op::Bitcast(a))
    }

    /// A variable's value now.
    pub fn read(&mut self, var: Var) -> Value {
        self.op(var.ty, Op::Read(var))
    }

    /// Sets a variable.
    pub fn assign(&mut self, var: Var, value: Value) {
        debug_assert_eq!(var.ty, value.ty(), "assignment");
        self.push(Stmt::Assign(var, value));
    }
}

/// The index of `item` in `list`, to which it is added if it is not there yet.
pub(crate) fn intern<T: PartialEq>(list: &mut Vec<T>, item: T) -> u32 {
    let index = list.iter().position(|other| *other == item);
    index.unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    }) as u32
}
