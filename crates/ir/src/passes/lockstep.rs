//! The stages for the CPU's lockstep engine, which runs a kernel as it is and needs no program.
//!
//! There a failed check stops its item at once. So, unlike in any other body, the guards are dropped:
//!
//! ```text
//! t3: bool = check(site0, t2)  =>  t3: bool = check(site0, t2)
//! if t3 { g0[t0]: f32 = t1 }       g0[t0]: f32 = t1
//! ```

use super::turns::take_turns;
use crate::analysis::Facts;
use crate::analysis::apart::apart_arrays;
use crate::analysis::combinable::updated_arrays;
use crate::analysis::shared::{Shape, shapes};
use crate::rewrite::{Pass, Rewriter};
use crate::simplify::{Given, simplify_given, without_checks};
use crate::transform::peel::peel;
use crate::transform::specialise::reshape_loops;
use crate::{AtomicOp, Body, Error, Kernel, Op, SiteSet, Stmt, Value};

/// The kernel for groups with these sides, in the form in which most of its checks can be proved.
pub fn for_group(kernel: &Kernel, group: &[usize]) -> Kernel {
    let given = Given::new(Some(group), None);
    let body = simplify_given(kernel.body.clone(), given);
    Kernel {
        body: peel(&body).map_or(body, |peeled| simplify_given(peeled, given)),
        ..kernel.clone()
    }
}

/// The facts of a kernel once its short loops are written out, and its loads have left the others.
pub fn reshaped_facts(kernel: &Kernel) -> Facts {
    Facts::of(&Kernel {
        body: reshape_loops(kernel, without_checks(kernel.body.clone()), true),
        ..kernel.clone()
    })
}

/// What sets one [`Unguarded`] form of a kernel apart from another.
#[derive(Clone, Copy)]
pub struct Needs<'a> {
    /// The checks to drop.
    pub proved: &'a SiteSet,
    /// Whether each access to a writable array must stay where it was written.
    pub keeps_accesses: bool,
    /// The group's sides, if its items must take turns.
    pub turns: Option<&'a [usize]>,
}

/// A kernel's code for items that stop at a failed check.
pub struct Unguarded {
    /// Nothing uses the result of its checks.
    pub body: Body,
    /// The shape of each shared array.
    pub shared: Vec<Shape>,
    /// For each array, the operation of its atomic updates, if nothing can see those one by one.
    pub combined: Vec<Option<AtomicOp>>,
    /// For each array, whether no two items can touch one of its elements.
    pub apart: Vec<bool>,
}

/// Takes a kernel that [`for_group`] gave.
pub fn unguard(kernel: &Kernel, needs: Needs<'_>) -> Result<Unguarded, Error> {
    let given = Given {
        proved: Some(needs.proved),
        arrays: &kernel.arrays,
        ..Given::default()
    };
    let body = simplify_given(kernel.body.clone(), given);
    let shared = shapes(kernel, &body)?;
    let body = reshape_loops(kernel, body, !needs.keeps_accesses);
    let body = simplify_given(Rewriter::run(&body, &mut DropGuards), given);

    let mut combined = vec![None; kernel.arrays.len()];
    for (array, op) in updated_arrays(&body) {
        combined[array as usize] = op.ok();
    }
    let apart = apart_arrays(kernel, &body);
    Ok(Unguarded {
        body: match needs.turns {
            Some(group) => simplify_given(take_turns(&body, group), given),
            None => body,
        },
        shared,
        combined,
        apart,
    })
}

struct DropGuards;

impl Pass for DropGuards {
    fn stmt(&mut self, r: &mut Rewriter<'_>, stmt: &Stmt) {
        r.copy(self, stmt);
        if let Stmt::Let(temp, Op::Check { .. }) = stmt {
            r.bind(*temp, Value::bool(true));
        }
    }
}
