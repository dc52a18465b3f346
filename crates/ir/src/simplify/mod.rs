//! Brings a body into the plain form that the analyses and passes expect.
//!
//! `simplify` repeats `structure`, `propagate` and `dead_code`. Passes can thus write simple,
//! wasteful code and leave the tidying to it. Every step keeps the meaning of a kernel or a program.

mod algebra;
pub(crate) mod dead_code;
mod propagate;
mod scalarize;
mod structure;

use crate::visit::count;
use crate::{ArrayParam, Body, SiteSet};
use dead_code::{Goal, remove_dead_code};
use propagate::propagate;
pub(crate) use scalarize::start_as_zeros;
pub use scalarize::{scalarize, zero_privates};
use structure::structure;

/// One step can open the way for another, but seldom more often than this.
const MAX_ROUNDS: usize = 3;

/// What is known beyond the code.
#[derive(Clone, Copy, Default)]
pub(crate) struct Given<'a> {
    /// The group's size.
    pub group: Option<&'a [usize]>,
    /// Checks that cannot fail.
    pub proved: Option<&'a SiteSet>,
    /// The arrays, if equal loads from the read-only ones are to be shared.
    pub arrays: &'a [ArrayParam],
}

impl<'a> Given<'a> {
    /// With no loads to share.
    pub fn new(group: Option<&'a [usize]>, proved: Option<&'a SiteSet>) -> Self {
        Self {
            group,
            proved,
            arrays: &[],
        }
    }
}

/// Propagates variables, folds branches and removes dead code, in a kernel or a program.
pub(crate) fn simplify(body: Body) -> Body {
    simplify_given(body, Given::default())
}

pub(crate) fn simplify_given(mut body: Body, given: Given<'_>) -> Body {
    for _ in 0..MAX_ROUNDS {
        let before = count(&body.block, |_| true);
        body = simplify_keeping_dead_code(body, given);
        remove_dead_code(&mut body, Goal::Effects);
        if count(&body.block, |_| true) == before {
            break;
        }
    }
    body
}

/// One round of [`simplify`], which removes no statement for being unused.
pub(crate) fn simplify_keeping_dead_code(mut body: Body, given: Given<'_>) -> Body {
    structure(&mut body.block);
    propagate(&body, given)
}

/// `body` simplified, as if no check could fail.
pub(crate) fn without_checks(body: Body) -> Body {
    let checks = SiteSet::checks_of(&body);
    simplify_given(body, Given::new(None, Some(&checks)))
}
