//! Finds the axes of arrays whose index follows the item's, so that their extents say how many items
//! there should be.
//!
//! `x[i]`, `x[n - 1 - i]` and `x[4 * i + k]` follow `i`. `x[0]`, `x[i / 2]`, `x[i % 16]` and
//! `x[bin[i]]` do not. This is a forward dataflow analysis from the item's index.
//!
//! Sometimes no index follows, as in a transpose by `i / w` and `i % w`. Then any index that is
//! computed from `i` stands in. That is weak evidence, so it counts only if two arrays have one.

use crate::simplify::without_checks;
use crate::visit::{array_access, each_operand, is_atomic};
use crate::{BinaryOp, Body, Input, Kernel, Op, Stmt, Value};

/// An axis of an array, on which the index follows the item's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Follower {
    /// Its index in [`Kernel::arrays`].
    pub array: usize,
    /// The array's own axis.
    pub axis: usize,
    /// Whether it is written there, at an index that is no stand-in.
    pub is_written: bool,
}

/// The followers of each axis of the range.
pub fn followers(kernel: &Kernel) -> Vec<Vec<Follower>> {
    let body = without_checks(kernel.body.clone());
    let find = |axis: u8, loosely: bool| {
        let (follows, mut found) = (following(&body, axis, loosely), Vec::new());
        body.walk(|stmt| {
            let Some((array, access)) = array_access(stmt) else {
                return;
            };
            for (axis, value) in access.index.iter().enumerate() {
                if matches!(value, Value::Temp(temp) if follows[temp.id as usize]) {
                    found.push(Follower {
                        array: array as usize,
                        axis,
                        is_written: !loosely
                            && (matches!(stmt, Stmt::Store(..)) || is_atomic(stmt)),
                    });
                }
            }
        });
        found.sort_unstable();
        found.dedup();
        found
    };
    let along = |axis: u8| match find(axis, false) {
        found if found.is_empty() => {
            let found = find(axis, true);
            let is_alone = found.iter().all(|one| one.array == found[0].array);
            if is_alone { Vec::new() } else { found }
        }
        found => found,
    };
    (0..kernel.rank as u8).map(along).collect()
}

/// For each temporary, whether it follows the item's index along `axis`.
fn following(body: &Body, axis: u8, loosely: bool) -> Vec<bool> {
    use BinaryOp::{Add, Mul, Shl, Sub};
    let carries = |op: &Op| match op {
        Op::Binary(Add | Sub | Mul, ..) | Op::Cast(_) | Op::Select(..) => true,
        _ => loosely && op.is_pure(),
    };
    let (mut temps, mut vars) = (
        vec![false; body.temps as usize],
        vec![false; body.vars.len()],
    );
    let mut changed = true;
    while std::mem::take(&mut changed) {
        body.walk(|stmt| {
            let has = |value: Value| matches!(value, Value::Temp(temp) if temps[temp.id as usize]);
            let (temp, follows) = match *stmt {
                Stmt::Assign(var, value) if has(value) => {
                    return changed |= !std::mem::replace(&mut vars[var.id as usize], true);
                }
                _ if let Some(counter) = stmt.counter() => (counter.temp, has(counter.start)),
                Stmt::Let(temp, Op::Input(Input::Index(along) | Input::Local(along))) => {
                    (temp, along == axis)
                }
                Stmt::Let(temp, Op::Read(var)) => (temp, vars[var.id as usize]),
                Stmt::Let(temp, Op::Within { value, .. } | Op::Binary(Shl, value, _)) => {
                    (temp, has(value))
                }
                Stmt::Let(temp, ref op) if temp.ty.is_int() && carries(op) => {
                    let mut any = false;
                    each_operand(op, |value| any |= has(value));
                    (temp, any)
                }
                _ => return,
            };
            temps[temp.id as usize] = follows;
        });
    }
    temps
}
