//! What a loop carries from one round to the next, and which of that can be regrouped.
//!
//! ```text
//! '0: for t1: usize in 0..t0 {
//!     v1: f32 = 0.0            // not carried: each round sets it before reading it
//!     if t9 { v1: f32 = t8 }
//!     t2: f32 = v1
//!     t3: f32 = v0             // carried, and an exact fold: only `max` ever sees it
//!     t4: f32 = max(t3, t2)
//!     v0: f32 = t4
//! }
//! ```

use std::collections::{BTreeSet, HashSet};

use crate::visit::{count, each_use};
use crate::{BinaryOp, Body, Op, Stmt, Value, Var};

pub(crate) struct Carried {
    pub assigned: HashSet<Var>,
    /// Those whose value can outlive the round that sets it.
    pub carried: BTreeSet<Var>,
}

impl Carried {
    /// `round` is a loop's body, somewhere in `body`.
    pub fn of(body: &Body, round: &[Stmt]) -> Self {
        let (mut assigned, mut exposed) = (HashSet::new(), HashSet::new());
        for stmt in round {
            assigned.extend(crate::visit::assigned(stmt));
        }
        find_exposed(round, &mut HashSet::new(), &mut exposed);
        let is_carried = |var: &Var| {
            let reads = |stmt: &Stmt| matches!(stmt, Stmt::Let(_, Op::Read(it)) if it == var);
            exposed.contains(var) || count(&body.block, reads) > count(round, reads)
        };
        Self {
            carried: assigned.iter().copied().filter(is_carried).collect(),
            assigned,
        }
    }

    /// The registers that the carried ones take, in bytes.
    pub fn bytes(&self) -> u32 {
        self.carried.iter().map(|var| var.ty.size().max(4)).sum()
    }
}

/// Adds the variables that `block` may read before setting them. `set` has those that are surely set.
fn find_exposed(block: &[Stmt], set: &mut HashSet<Var>, exposed: &mut HashSet<Var>) {
    for stmt in block {
        match stmt {
            Stmt::Assign(var, _) => _ = set.insert(*var),
            Stmt::Let(_, Op::Read(var)) if !set.contains(var) => _ = exposed.insert(*var),
            Stmt::If {
                then, otherwise, ..
            } => {
                let mut first = set.clone();
                find_exposed(then, &mut first, exposed);
                find_exposed(otherwise, set, exposed);
                set.retain(|var| first.contains(var));
            }
            _ => (stmt.blocks()).for_each(|inner| find_exposed(inner, &mut set.clone(), exposed)),
        }
    }
}

/// The operation by which `round` combines values into `var`, if that is all that it does with
/// `var`, and any order and grouping gives the same bits.
pub(crate) fn exact_fold(round: &[Stmt], var: Var) -> Option<BinaryOp> {
    use BinaryOp::{Add, And, Max, Min, Mul, Or, Sub, Xor};
    // The values that are `var` combined with something that does not depend on it.
    let mut totals = HashSet::new();
    let (mut ops, mut is_fold) = (HashSet::new(), true);
    let mut visit = |stmt: &Stmt| {
        let has = |value: &Value| totals.contains(value);
        let is_total = match stmt {
            Stmt::Let(_, Op::Read(read)) => *read == var,
            Stmt::Let(_, Op::Binary(op, a, b)) if has(a) != has(b) && (*op != Sub || has(a)) => {
                ops.insert(if *op == Sub { Add } else { *op });
                true
            }
            Stmt::Let(_, Op::Select(condition, a, b)) if has(a) && has(b) && !has(condition) => {
                true
            }
            Stmt::Assign(assigned, value) if *assigned == var => {
                is_fold &= has(value);
                false
            }
            _ => {
                each_use(stmt, |value| is_fold &= !has(&value));
                false
            }
        };
        totals.extend(stmt.result().filter(|_| is_total).map(Value::Temp));
    };
    round.iter().for_each(|stmt| stmt.walk(&mut visit));
    let op = ops.iter().next().filter(|_| is_fold && ops.len() == 1)?;
    let is_exact = match op {
        Min | Max => !var.ty.is_half(),
        Add | Mul | And | Or | Xor => !var.ty.is_float(),
        _ => false,
    };
    is_exact.then_some(*op)
}
