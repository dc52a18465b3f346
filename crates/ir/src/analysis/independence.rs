//! Dependence between items: whether each keeps to its own elements, and whether one may wait for
//! another, as for a lock or a flag.
//!
//! ```text
//! '0: loop {
//!     t0: u32 = atomic_swap(g0[0], 1)    // its old value is used, so this may be a lock
//!     t1: bool = t0 == 0
//!     if t1 { break '0 }
//! }
//! ```
//!
//! One thread cannot run two such items statement by statement: the second would wait for a lock that
//! the first gives up only in a later statement.

use std::collections::HashSet;

use crate::simplify::simplify;
use crate::visit::{
    Definitions, array_access, breaks_out, contains, each_use, is_atomic, is_barrier, is_loop,
};
use crate::{Access, AtomicOp, Body, Input, Kernel, Memory, Op, Private, Stmt, Value};

/// Whether a thread may run several items.
///
/// Items that wait for each other need their own threads, and prints should not interleave. Each of
/// a thread's items has its own private arrays, which must not add up to more than a device has.
/// Coarsening may write a branch or loop once for each item, which would split a barrier in it.
pub(crate) fn can_coarsen(kernel: &Kernel) -> bool {
    const MOST_PRIVATE_WORDS: u32 = 128;
    let words = |private: Private| {
        private
            .len
            .saturating_mul(1 + u32::from(private.ty.size() > 4))
    };
    let privates = kernel.body.privates_in_use().map(words);
    !kernel.sees_group
        && privates.fold(0, u32::saturating_add) <= MOST_PRIVATE_WORDS
        && !contains(&kernel.body.block, &|stmt| {
            is_barrier(stmt) || matches!(stmt, Stmt::Print { .. })
        })
        && !may_wait(kernel)
}

/// For each array, whether `body` accesses it only at the item's own index, and never atomically.
pub(crate) fn own_arrays(kernel: &Kernel, body: &Body) -> Vec<bool> {
    let definitions = Definitions::of(body);
    let mut own = vec![true; kernel.arrays.len()];
    body.walk(|stmt| {
        if let Some((array, Access { index, .. })) = array_access(stmt) {
            let is_own = |(axis, value): (u8, &Value)| {
                definitions.get(*value) == Some(&Op::Input(Input::Index(axis)))
            };
            own[array as usize] &=
                !is_atomic(stmt) && index.len() == kernel.rank && (0..).zip(index).all(is_own);
        }
    });
    own
}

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
    let mut used = HashSet::new();
    body.walk(|stmt| each_use(stmt, |value| _ = used.insert(value)));
    let is_used = |temp| used.contains(&Value::Temp(temp));
    let polls = |stmt: &Stmt| is_atomic(stmt) && stmt.result().is_some_and(is_used);
    contains(&body.block, &|stmt| match stmt {
        Stmt::Let(
            _,
            Op::CompareExchange { .. }
            | Op::Atomic {
                op: AtomicOp::Swap, ..
            },
        ) => polls(stmt),
        Stmt::Loop(looped) => contains(&looped.body, &polls),
        _ => false,
    })
}
