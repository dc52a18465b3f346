//! Specialisation: puts in the launch's small extents, and reshapes the loops around them.
//!
//! | Step | Does |
//! | --- | --- |
//! | `constants` | Makes constants of what is [`Known`] |
//! | `expand` | Writes short loops out, so that other transforms see each access |
//! | `exits` | Has a `return` in a loop leave only the loop |
//! | `promote` | Keeps an element that a loop updates in a variable |
//! | `forward` | Keeps in a variable what one round stores and the next loads |
//! | `hoist` | Loads before a loop what each round would load again |
//! | `remember` | Loads again only if the index has changed |
//! | `wrap` | Wraps an index round without dividing |

mod constants;
mod exits;
mod expand;
mod forward;
mod hoist;
mod promote;
mod remember;
mod wrap;

use crate::simplify::{Given, simplify_given};
use crate::{Body, Kernel, Known};

/// What specialising did to a kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Specialised {
    /// Whether it wrote out a short loop.
    pub expanded: bool,
    /// Whether it moved a load out of a loop.
    pub hoisted: bool,
    /// Whether it kept an array's element in a variable.
    pub promoted: bool,
    /// Whether it spared a division.
    pub wrapped: bool,
}

pub(crate) fn specialise(kernel: &Kernel, body: &Body, known: &Known) -> (Body, Specialised) {
    let given = Given {
        arrays: &kernel.arrays,
        ..Given::default()
    };
    let mut body = simplify_given(constants::put_in(body, known), given);
    let mut step = |change: &dyn Fn(&Body) -> Option<Body>| {
        let changed = change(&body).map(|new| body = simplify_given(new, given));
        changed.is_some()
    };
    let mut done = Specialised::default();
    // Each turn takes the innermost loops, whose size then decides for those around them.
    while step(&expand::expand) {
        done.expanded = true;
    }
    step(&exits::localise);
    done.promoted = step(&|body| promote::promote(kernel, body));
    done.promoted |= step(&forward::forward);
    done.hoisted = step(&|body| hoist::hoist(kernel, body));
    done.hoisted |= step(&|body| remember::remember(kernel, body));
    done.wrapped = step(&wrap::wrap);
    (body, done)
}

/// The steps that also pay where items run in lockstep, which are those that add no branch to a loop.
pub(crate) fn reshape_loops(kernel: &Kernel, mut body: Body, may_promote: bool) -> Body {
    let given = Given {
        arrays: &kernel.arrays,
        ..Given::default()
    };
    let mut step = |change: &dyn Fn(&Body) -> Option<Body>| {
        let changed = change(&body).map(|new| body = simplify_given(new, given));
        changed.is_some()
    };
    while step(&expand::expand) {}
    if may_promote {
        step(&|body| promote::promote(kernel, body));
    }
    step(&|body| hoist::hoist(kernel, body));
    body
}
