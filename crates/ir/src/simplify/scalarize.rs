//! Scalar replacement of aggregates: a private array that is only indexed by constants becomes
//! variables, which analyses can follow.
//!
//! ```text
//! p0[1]: f32 = t0  =>  v0: f32 = t0
//! t1: f32 = p0[1]      t1: f32 = v0
//! ```

use std::collections::{HashMap, HashSet};

use crate::builder::flat;
use crate::visit::{access_of, walk_mut};
use crate::{Access, Body, Label, Loop, Memory, Op, Private, Scalar, Stmt, Temp, Value, Var};

/// Replaces each element of such an array with a variable of its own.
pub fn scalarize(body: &mut Body) {
    let mut dynamic = HashSet::new();
    body.walk(|stmt| {
        let access = access_of(stmt).filter(|access| access.offset.as_int().is_none());
        dynamic.extend(access.map(|access| access.memory));
    });
    let mut vars = HashMap::new();
    walk_mut(&mut body.block, &mut |stmt| {
        let Some(&Access {
            memory, offset, ty, ..
        }) = access_of(stmt)
        else {
            return;
        };
        if !matches!(memory, Memory::Private(_)) || dynamic.contains(&memory) {
            return;
        }
        let var = *vars.entry((memory, offset.as_int())).or_insert_with(|| {
            body.vars.push(ty);
            let id = body.vars.len() as u32 - 1;
            Var { id, ty }
        });
        match *stmt {
            Stmt::Let(temp, Op::Load(_)) => *stmt = Stmt::Let(temp, Op::Read(var)),
            Stmt::Store(_, value) => *stmt = Stmt::Assign(var, value),
            _ => unreachable!("private memory has no atomics"),
        }
    });
}

/// Makes the private arrays that are in use start as zeros. An item that falls through a `panic!`
/// may read one that nothing wrote.
pub fn zero_privates(body: &mut Body) {
    let mut used = HashSet::new();
    body.walk(|stmt| used.extend(access_of(stmt).map(|access| access.memory)));
    start_as_zeros(body, |memory| used.contains(&memory));
}

/// Starts `body` with a loop that clears each private array that passes `test`.
pub(crate) fn start_as_zeros(body: &mut Body, test: impl Fn(Memory) -> bool) {
    let mut fills = Vec::new();
    for (id, &Private { ty, len }) in (0..).zip(&body.privates) {
        let memory = Memory::Private(id);
        if test(memory) {
            let label = Label(body.labels);
            let counter = Temp {
                id: body.temps,
                ty: Scalar::Usize,
            };
            (body.labels, body.temps) = (body.labels + 1, body.temps + 1);
            let store = Stmt::Store(flat(memory, ty, Value::Temp(counter)), Value::zero(ty));
            let all = Value::usize(0)..Value::usize(len as usize);
            fills.push(Stmt::Loop(Loop::counted(label, counter, all, vec![store])));
        }
    }
    body.block.splice(..0, fills);
}
