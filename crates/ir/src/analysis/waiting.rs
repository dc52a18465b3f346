//! Finds the kernels in which an item may wait for another, as for a lock or a flag.
//!
//! One thread cannot run two such items statement by statement: the second would wait for a lock that
//! the first gives up only in a later statement.

use super::own_arrays;
use crate::passes::operands::{breaks_out, contains, each_use, is_atomic, is_loop};
use crate::passes::simplify;
use crate::{AtomicOp, Body, Kernel, Memory, Op, Stmt, Value};

/// Whether an item may wait on an atomic, or in a loop that watches an array which others write.
pub(super) fn may_wait(kernel: &Kernel) -> bool {
    if !contains(&kernel.body.block, &|stmt| is_loop(stmt) || is_atomic(stmt)) {
        return false;
    }
    let body = simplify(kernel.body.clone());
    let own = own_arrays(kernel, &body);
    let watches = |stmt: &Stmt| {
        matches!(stmt, Stmt::Let(_, Op::Load(access)) if matches!(access.memory, Memory::Global(id)
            if kernel.arrays[id as usize].writable && !own[id as usize]))
    };
    waits_on_an_atomic(&body)
        || contains(&body.block, &|stmt| {
            is_loop(stmt)
                && (stmt.blocks()).any(|body| breaks_out(body) && contains(body, &watches))
        })
}

/// Whether a simplified body looks at the old value of an exchange, or of any atomic in a loop.
pub(super) fn waits_on_an_atomic(body: &Body) -> bool {
    let mut used = vec![false; body.temps as usize];
    body.walk(|stmt| {
        each_use(stmt, |value| {
            if let Value::Temp(temp) = value {
                used[temp.id as usize] = true;
            }
        });
    });
    let polls = |stmt: &Stmt| matches!(stmt, Stmt::Let(temp, _) if is_atomic(stmt) && used[temp.id as usize]);
    contains(&body.block, &|stmt| match stmt {
        Stmt::Let(
            _,
            Op::CompareExchange { .. }
            | Op::Atomic {
                op: AtomicOp::Swap, ..
            },
        ) => polls(stmt),
        Stmt::Loop { body, .. } | Stmt::For { body, .. } => contains(body, &polls),
        _ => false,
    })
}
