//! Finds the arrays whose atomic updates may be combined: nothing can see those one by one.
//!
//! ```text
//! t1: u32 = atomic_add(g0[t0], 1)    // combinable, if nothing uses `t1` or else touches `g0`
//! ```

use std::collections::BTreeMap;

use super::loops::Obstacle;
use crate::visit::{array_access, contains, each_use, is_atomic};
use crate::{AtomicOp, Body, Op, Stmt, Value};

/// Each array that is updated atomically, with the operation by which that can be combined.
pub(crate) fn updated_arrays(body: &Body) -> Vec<(u32, Result<AtomicOp, Obstacle>)> {
    let mut by_array = BTreeMap::<u32, Vec<&Stmt>>::new();
    body.walk(|stmt| {
        if let Some((array, _)) = array_access(stmt) {
            by_array.entry(array).or_default().push(stmt);
        }
    });
    by_array.retain(|_, stmts| stmts.iter().any(|stmt| is_atomic(stmt)));
    let judge = |(array, stmts): (u32, Vec<&Stmt>)| (array, combines_by(body, stmts.into_iter()));
    by_array.into_iter().map(judge).collect()
}

/// The one operation of these accesses, if all are updates of one type whose old value `body` ignores.
pub(crate) fn combines_by<'a>(
    body: &Body,
    accesses: impl Iterator<Item = &'a Stmt>,
) -> Result<AtomicOp, Obstacle> {
    let mut common = None;
    for stmt in accesses {
        let (temp, op) = match stmt {
            Stmt::Let(temp, Op::Atomic { op, .. }) if *op != AtomicOp::Swap => (*temp, *op),
            _ if is_atomic(stmt) => return Err(Obstacle::Swap),
            _ => return Err(Obstacle::OtherAccesses),
        };
        let uses_it = |stmt: &Stmt| {
            let mut found = false;
            each_use(stmt, |value| found |= value == Value::Temp(temp));
            found
        };
        if contains(&body.block, &uses_it) {
            return Err(Obstacle::OldValueUsed);
        }
        if *common.get_or_insert((op, temp.ty)) != (op, temp.ty) {
            return Err(Obstacle::OtherAccesses);
        }
    }
    common.map(|(op, _)| op).ok_or(Obstacle::OtherAccesses)
}
