//! Marks the loads that must happen exactly once, as C's `volatile` does.
//!
//! A vendor's compiler assumes that there are no races, so it may load a value again instead of
//! keeping it. If another item has changed it meanwhile, an index that was checked is not the one
//! that is used.
//!
//! ```text
//! t1: usize = g0[t0]  =>  t1: usize = once g0[t0]
//! t2: f32 = g1[t1]        t2: f32 = g1[t1]
//! ```
//!
//! A value that safety depends on in this way is *vital*. Its load is marked if another item could
//! write that memory.

use crate::analysis::own_arrays;
use crate::visit::{access_of, access_of_mut, contains, each_operand, each_use, walk_mut};
use crate::{BinaryOp, Body, Collective, Kernel, Memory, Op, Stmt, Value};

pub(super) fn mark_once(kernel: &Kernel, mut body: Body) -> Body {
    let (mut vital, mut related) = (Marks::new(&body), Marks::new(&body));
    let mut stmts = Vec::new();
    body.walk(|stmt| stmts.push(stmt));
    loop {
        stmts
            .iter()
            .rev()
            .for_each(|stmt| mark_sources(stmt, &mut vital));
        stmts
            .iter()
            .for_each(|stmt| mark_compared(stmt, &mut vital, &mut related));
        if !(std::mem::take(&mut vital.changed) | std::mem::take(&mut related.changed)) {
            break;
        }
    }
    let own = own_arrays(kernel, &body);
    walk_mut(&mut body.block, &mut |stmt| {
        if matches!(stmt, Stmt::Let(temp, Op::Load(_)) if vital.has(Value::Temp(*temp)))
            && let Some(access) = access_of_mut(stmt)
        {
            access.once = match access.memory {
                Memory::Global(id) => kernel.arrays[id as usize].writable && !own[id as usize],
                Memory::Shared(_) => true,
                Memory::Private(_) | Memory::Table(_) => false,
            };
        }
    });
    body
}

/// Marks indices, divisors and the amounts of shifts as vital, and all that they are computed from.
fn mark_sources(stmt: &Stmt, vital: &mut Marks) {
    if let Some(access) = access_of(stmt) {
        access
            .index
            .iter()
            .chain([&access.offset])
            .for_each(|value| vital.add(*value));
    }
    match *stmt {
        Stmt::Let(
            temp,
            Op::Binary(op @ (BinaryOp::Div | BinaryOp::Rem | BinaryOp::Shl | BinaryOp::Shr), a, b),
        ) if temp.ty.is_int() => {
            vital.add(b);
            // Only a signed division can overflow, and only by -1.
            if temp.ty.is_signed()
                && matches!(op, BinaryOp::Div | BinaryOp::Rem)
                && b.as_int().is_none_or(|b| b == -1)
            {
                vital.add(a);
            }
        }
        // It will be an index into shared memory.
        Stmt::Let(
            _,
            Op::Collective {
                kind: Collective::Broadcast(from),
                ..
            },
        ) => vital.add(from),
        // A compiler can turn this into a select.
        Stmt::If { condition, .. }
            if stmt.blocks().any(|side| {
                contains(side, &|stmt| {
                    matches!(stmt, Stmt::Assign(..) | Stmt::Store(..)) && vital.has_result(stmt)
                })
            }) =>
        {
            vital.add(condition);
        }
        _ => {}
    }
    if vital.has_result(stmt) {
        each_use(stmt, |value| vital.add(value));
        if let Some(index) = vital.source(stmt) {
            vital.set(index);
        }
    }
}

/// Marks the limits that a vital value is compared with, directly or through a *related* value, which
/// is one that is computed from it.
///
/// In `if i + 1 < n { x[i] }`, the check of `x[i]` may have been dropped because of the comparison.
/// If `n` were loaded again and had changed, `i` would no longer be bounded. So `n` is vital too.
fn mark_compared(stmt: &Stmt, vital: &mut Marks, related: &mut Marks) {
    let mut is_related = related
        .source(stmt)
        .is_some_and(|index| related.marks[index]);
    // What is loaded says nothing of where it was loaded from.
    if !matches!(stmt, Stmt::Let(..)) || access_of(stmt).is_none() {
        each_use(stmt, |value| {
            is_related |= vital.has(value) || related.has(value)
        });
    }
    if is_related && let Some(index) = related.result(stmt) {
        related.set(index);
    }
    // Proofs never reason about floats.
    if is_related
        && let Stmt::Let(_, op @ Op::Compare(_, a, _)) = stmt
        && !a.ty().is_float()
    {
        each_operand(op, |value| vital.add(value));
    }
}

/// A flag for each temporary, variable and private array.
struct Marks {
    marks: Vec<bool>,
    first_var: usize,
    first_private: usize,
    changed: bool,
}

impl Marks {
    fn new(body: &Body) -> Self {
        let first_var = body.temps as usize;
        let first_private = first_var + body.vars.len();
        Self {
            marks: vec![false; first_private + body.privates.len()],
            first_var,
            first_private,
            changed: false,
        }
    }

    fn set(&mut self, index: usize) {
        self.changed |= !std::mem::replace(&mut self.marks[index], true);
    }

    fn add(&mut self, value: Value) {
        if let Value::Temp(temp) = value {
            self.set(temp.id as usize);
        }
    }

    fn has(&self, value: Value) -> bool {
        matches!(value, Value::Temp(temp) if self.marks[temp.id as usize])
    }

    fn has_result(&self, stmt: &Stmt) -> bool {
        self.result(stmt).is_some_and(|index| self.marks[index])
    }

    /// The index of what `stmt` sets.
    fn result(&self, stmt: &Stmt) -> Option<usize> {
        match stmt {
            Stmt::Assign(var, _) => Some(self.first_var + var.id as usize),
            Stmt::Store(access, _) => self.private(access.memory),
            _ => Some(stmt.result()?.id as usize),
        }
    }

    /// The index of the variable or private array that `stmt` reads.
    fn source(&self, stmt: &Stmt) -> Option<usize> {
        match stmt {
            Stmt::Let(_, Op::Read(var)) => Some(self.first_var + var.id as usize),
            Stmt::Let(_, Op::Load(access)) => self.private(access.memory),
            _ => None,
        }
    }

    fn private(&self, memory: Memory) -> Option<usize> {
        match memory {
            Memory::Private(id) => Some(self.first_private + id as usize),
            _ => None,
        }
    }
}
