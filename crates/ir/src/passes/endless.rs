//! Makes every loop finite, so that a vendor's compiler is right to assume *forward progress*.
//!
//! Compilers of C++ and of shaders take it that every loop ends. Given this, one drops the check of
//! `out[k]`, since the loop's exit implies it, and then drops the loop, since it does nothing:
//!
//! ```text
//! while k >= out.len() {}
//! out[k] = 7;
//! ```
//!
//! So a loop that is not sure to end counts its rounds in 64 bits, and faults if the count wraps:
//!
//! ```text
//! let mut rounds = 0u64;
//! loop {
//!     rounds += 1;
//!     if rounds == 0 || k < out.len() { break }
//! }
//! assert!(rounds != 0, "this loop never ends");
//! out[k] = 7;
//! ```
//!
//! No device gets that far by counting. But a compiler that sees through the loop has to keep the
//! way out that leads to the fault. Proofs still hold, as they let an item leave a loop at the start
//! of any round.

use std::collections::{HashMap, HashSet};

use crate::analysis::termination::always_ends;
use crate::rewrite::{Pass, Rewriter};
use crate::simplify::start_as_zeros;
use crate::visit::{Definitions, contains, is_loop};
use crate::{
    Body, CompareOp, Constant, Kernel, Label, Op, Scalar, SiteId, SiteKind, Stmt, Value, Var,
};

/// The kernel's body, with a placeholder for each loop's check just before that loop. Simplifying
/// renames loops but keeps checks, so this is how [`bound_loops`] still finds their sites.
pub(super) fn mark_loops(kernel: &Kernel) -> Body {
    struct Mark {
        sites: HashMap<Label, SiteId>,
        /// How many details of a check name its item, and those of the latest.
        named: usize,
        item: Vec<Value>,
    }

    impl Pass for Mark {
        fn stmt(&mut self, r: &mut Rewriter<'_>, stmt: &Stmt) {
            if let Stmt::Let(_, Op::Check { details, .. }) = stmt {
                self.item = r.values(&details[..self.named]);
            }
            if let Some(&site) = stmt.label().and_then(|label| self.sites.get(&label)) {
                r.out.check(site, Value::bool(false), self.item.clone());
            }
            // What a block defines is not seen after it.
            r.copy_with(stmt, |r, block| {
                let outer = self.item.clone();
                r.inline(self, block);
                self.item = outer;
            });
        }
    }

    let sites = (0..).zip(&kernel.sites);
    let loops = sites.filter_map(|(id, site)| match site.kind {
        SiteKind::Endless(label) => Some((label, SiteId(id))),
        _ => None,
    });
    let mut pass = Mark {
        sites: loops.collect(),
        named: if kernel.names_items { kernel.rank } else { 0 },
        item: Vec::new(),
    };
    match pass.sites.is_empty() {
        true => kernel.body.clone(),
        false => Rewriter::run(&kernel.body, &mut pass),
    }
}

/// Counts the rounds of each marked loop that may not end, and removes the marks.
pub(super) fn bound_loops(kernel: &Kernel, mut body: Body) -> Body {
    if !contains(&body.block, &is_open_loop) {
        return body;
    }
    clear_privates(&mut body);
    let mut pass = Bound {
        kernel,
        definitions: Definitions::of(&body),
        site: None,
        constants: HashMap::new(),
    };
    Rewriter::run(&body, &mut pass)
}

fn is_open_loop(stmt: &Stmt) -> bool {
    is_loop(stmt) && stmt.counter().is_none()
}

/// An item that faults leaves `let a = loop { .. break [x, y] }` without having written `a`. A
/// compiler may take an unwritten number to pass any check, so such arrays start as zeros.
fn clear_privates(body: &mut Body) {
    let mut written = HashSet::new();
    let has_no_loop = |stmt: &&Stmt| !contains(std::slice::from_ref(stmt), &is_open_loop);
    for stmt in body.block.iter().take_while(has_no_loop) {
        stmt.walk(&mut |stmt| {
            if let Stmt::Store(access, _) = stmt {
                written.insert(access.memory);
            }
        });
    }
    start_as_zeros(body, |memory| !written.contains(&memory));
}

struct Bound<'a> {
    kernel: &'a Kernel,
    definitions: Definitions<'a>,
    /// That of the loop which comes next, and the details of its check.
    site: Option<(SiteId, Vec<Value>)>,
    /// The variables that have been set to a constant since the last branch or loop.
    constants: HashMap<Var, Constant>,
}

impl Pass for Bound<'_> {
    fn stmt(&mut self, r: &mut Rewriter<'_>, stmt: &Stmt) {
        match stmt {
            Stmt::Let(_, Op::Check { site, details, .. })
                if let SiteKind::Endless(_) = self.kernel.sites[site.0 as usize].kind =>
            {
                self.site = Some((*site, r.values(details)));
                return;
            }
            Stmt::Assign(var, Value::Constant(value)) => drop(self.constants.insert(*var, *value)),
            Stmt::Assign(var, _) => drop(self.constants.remove(var)),
            Stmt::Loop(looped) if looped.counter.is_none() => {
                if let Some(site) = self.site.take()
                    && !always_ends(&looped.body, &self.definitions, &self.constants)
                {
                    return self.count_rounds(r, stmt, looped.label, site);
                }
            }
            _ => {}
        }
        r.copy_with(stmt, |r, block| self.nested(r, block));
    }
}

impl Bound<'_> {
    fn nested(&mut self, r: &mut Rewriter<'_>, block: &[Stmt]) {
        self.constants.clear();
        r.inline(self, block);
        self.constants.clear();
    }

    fn count_rounds(
        &mut self,
        r: &mut Rewriter<'_>,
        stmt: &Stmt,
        label: Label,
        (site, details): (SiteId, Vec<Value>),
    ) {
        let (rounds, zero) = (r.out.var(Scalar::U64), Value::zero(Scalar::U64));
        r.out.assign(rounds, zero);
        r.copy_with(stmt, |r, body| {
            let so_far = r.out.read(rounds);
            let count = r.out.add(so_far, Value::int(Scalar::U64, 1));
            r.out.assign(rounds, count);
            let (wrapped, label) = (r.out.equal(count, zero), r.label(label));
            r.out.when(wrapped, |out| out.push(Stmt::Break(label)));
            self.nested(r, body);
        });
        let count = r.out.read(rounds);
        let ended = r.out.compare(CompareOp::Ne, count, zero);
        r.out.check(site, ended, details);
    }
}
