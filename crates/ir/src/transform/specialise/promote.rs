//! Scalar promotion: keeps an element that a loop updates in a variable, and stores it once.
//!
//! ```text
//! g1[t0]: f32 = 0.0             =>  v0: f32 = 0.0
//! '0: for t2: usize in 0..t1 {      '0: for t2: usize in 0..t1 {
//!     t3: f32 = g1[t0]                  t3: f32 = v0
//!     t4: f32 = t3 + t9                 t4: f32 = t3 + t9
//!     g1[t0]: f32 = t4                  v0: f32 = t4
//! }                                 }
//!                                   t5: f32 = v0
//!                                   g1[t0]: f32 = t5
//! ```
//!
//! Between two barriers, no other item may touch an element that this one writes, so none can tell. The
//! element is stored only if the item would have stored it, and loaded only if that cannot race with
//! another item.

use std::collections::HashSet;
use std::slice::from_ref;

use crate::analysis::formulas::Formulas;
use crate::analysis::polynomial::Polynomials;
use crate::rewrite::Rewriter;
use crate::visit::{array_access, breaks_out, contains, is_atomic, is_barrier, is_loop};
use crate::{Access, Body, Counter, Kernel, Op, Scalar, Stmt, Value, Var};

/// The elements of one array that are kept at a time.
const MOST_CELLS: usize = 64;

/// `None` if there is no such element.
pub(super) fn promote(kernel: &Kernel, body: &Body) -> Option<Body> {
    let mut promoted: Option<Body> = None;
    for (array, _) in (0..).zip(&kernel.arrays).filter(|it| it.1.writable) {
        let body = promoted.as_ref().unwrap_or(body);
        let formulas = Formulas::of(body);
        let mut pass = Promote {
            array,
            is_own: is_own(kernel, body, &formulas, array),
            formulas,
            polynomials: Polynomials::of(body),
            changed: false,
        };
        let mut r = Rewriter::new(body);
        pass.block(&mut r, &body.block, 0);
        let (changed, new) = (pass.changed, r.out.finish());
        promoted = changed.then_some(new).or(promoted);
    }
    promoted
}

/// Whether no two items can touch one element: each axis of the range is always the same one of the
/// array's, as in `force[[i, d]]`.
fn is_own(kernel: &Kernel, body: &Body, formulas: &Formulas<'_>, array: u32) -> bool {
    let is_along = |axis: usize, part: usize| {
        !contains(&body.block, &|stmt| {
            array_access(stmt).is_some_and(|(other, access)| {
                other == array && formulas.index_axis(access.index[part]) != Some(axis)
            })
        })
    };
    let parts = 0..kernel.arrays[array as usize].rank;
    (0..kernel.rank).all(|axis| parts.clone().any(|part| is_along(axis, part)))
}

/// When some statements are sure to make an access.
#[derive(Clone, Copy)]
enum Certainty {
    Always,
    /// If the loop with this counter has a round.
    IfRuns(Counter),
    Maybe,
}

/// One scalar that is kept.
struct Cell<'a> {
    access: &'a Access,
    var: Var,
    stored: Certainty,
    /// Whether it has been stored, where that is in doubt.
    dirty: Var,
}

struct Promote<'a> {
    array: u32,
    /// See [`is_own`].
    is_own: bool,
    formulas: Formulas<'a>,
    polynomials: Polynomials,
    changed: bool,
}

impl Promote<'_> {
    fn access<'s>(&self, stmt: &'s Stmt) -> Option<&'s Access> {
        array_access(stmt).and_then(|(array, access)| (array == self.array).then_some(access))
    }

    fn touches(&self, stmt: &Stmt) -> bool {
        contains(from_ref(stmt), &|inner| self.access(inner).is_some())
    }

    fn is_same(&self, a: &Access, b: &Access) -> bool {
        let mut pairs = a.index.iter().zip(&b.index);
        (a.ty, a.offset) == (b.ty, b.offset)
            && pairs.all(|(a, b)| self.polynomials.are_equal(*a, *b))
    }

    fn is_apart(&self, a: &Access, b: &Access) -> bool {
        let mut pairs = a.index.iter().zip(&b.index);
        let start = |it: &Access| Some(it.offset.as_int()? * i128::from(it.ty.size()));
        let ends_before = |a: &Access, b: &Access| {
            (start(a).zip(start(b)))
                .is_some_and(|(first, next)| first + i128::from(a.ty.size()) <= next)
        };
        pairs.any(|(a, b)| self.polynomials.distance(*a, *b).is_some_and(|by| by != 0))
            || ends_before(a, b)
            || ends_before(b, a)
    }

    /// Tries all the statements from the first access to the last, and then each loop by itself.
    fn block(&mut self, r: &mut Rewriter<'_>, block: &[Stmt], depth: u32) {
        let mut at = 0;
        let last = block.iter().rposition(|stmt| self.touches(stmt));
        while let Some(stmt) = block.get(at) {
            let spans = last.filter(|_| self.touches(stmt)).map(|last| [last, at]);
            let mut spans = spans.into_iter().flatten().map(|last| &block[at..=last]);
            if let Some(span) = spans.find(|span| self.promote(r, span, depth).is_some()) {
                at += span.len();
                continue;
            }
            let inner = depth + u32::from(is_loop(stmt));
            r.copy_with(stmt, |r, block| self.block(r, block, inner));
            at += 1;
        }
    }

    /// The distinct scalars that `span` touches, if it is known beforehand which those are.
    fn cells<'s>(&self, span: &'s [Stmt], depth: u32) -> Option<Vec<&'s Access>> {
        let (mut inside, mut stmts) = (HashSet::new(), Vec::new());
        for stmt in span {
            stmt.walk(&mut |stmt| {
                inside.extend(stmt.result().map(Value::Temp));
                stmts.extend(self.access(stmt).map(|access| (stmt, access)));
            });
        }
        let is_known = |value: &Value| {
            !inside.contains(value)
                || self
                    .formulas
                    .get(*value)
                    .is_some_and(|it| it.depth <= depth)
        };
        let mut cells: Vec<&Access> = Vec::new();
        for (stmt, access) in stmts {
            let is_usable = !is_atomic(stmt)
                && access.offset.as_int().is_some()
                && access.index.iter().all(is_known);
            if !cells.iter().any(|cell| self.is_same(cell, access)) {
                let is_apart = cells.iter().all(|cell| self.is_apart(cell, access));
                (is_apart && cells.len() < MOST_CELLS).then(|| cells.push(access))?;
            }
            is_usable.then_some(())?;
        }
        Some(cells)
    }

    fn certainty(&self, span: &[Stmt], test: impl Fn(&Stmt) -> bool) -> Certainty {
        let mut certainty = Certainty::Maybe;
        for stmt in span {
            if let Stmt::Loop(looped) = stmt
                && let Some(counter) = looped.counter
            {
                let mut reached = looped
                    .body
                    .iter()
                    .take_while(|it| !breaks_out(from_ref(it)));
                let tests = |stmt: &Stmt| contains(from_ref(stmt), &test);
                if reached.any(&test) && span.iter().filter(|it| tests(it)).count() == 1 {
                    certainty = Certainty::IfRuns(counter);
                }
            } else if test(stmt) {
                return Certainty::Always;
            }
        }
        certainty
    }

    fn promote(&mut self, r: &mut Rewriter<'_>, span: &[Stmt], depth: u32) -> Option<()> {
        let stores = |stmt: &Stmt| matches!(stmt, Stmt::Store(..)) && self.access(stmt).is_some();
        let gains = (span.iter()).any(|stmt| is_loop(stmt) && contains(from_ref(stmt), &stores));
        // Past a barrier, another item of the group may read the element or change it.
        let is_unseen = self.is_own || !contains(span, &is_barrier);
        let accesses =
            (gains && is_unseen && !breaks_out(span)).then(|| self.cells(span, depth))??;
        let is_of = |cell: &Access, stmt: &Stmt| {
            self.access(stmt)
                .is_some_and(|access| self.is_same(access, cell))
        };
        // A loop's bounds are at hand only if it comes first.
        let reached = |cell: &Access| match self.certainty(span, |stmt| is_of(cell, stmt)) {
            Certainty::Always => Some(Certainty::Always),
            Certainty::IfRuns(it) if span[0].counter() == Some(it) => Some(Certainty::IfRuns(it)),
            _ => self.is_own.then_some(Certainty::Maybe),
        };
        let reached: Vec<_> = accesses
            .iter()
            .map(|it| reached(it))
            .collect::<Option<_>>()?;

        let mut cells = Vec::new();
        for (access, reached) in accesses.into_iter().zip(reached) {
            let cell = Cell {
                access,
                var: r.out.var(access.ty),
                stored: self.certainty(span, |stmt| stores(stmt) && is_of(access, stmt)),
                dirty: r.out.var(Scalar::Bool),
            };
            r.out.assign(cell.dirty, Value::bool(false));
            let first =
                (span.iter()).find(|it| contains(from_ref(it), &|stmt| is_of(access, stmt)));
            if !first.is_some_and(stores) {
                let place = self.place(r, access);
                let inside = r.out.is_inside(&place);
                let condition = holds(r, reached).unwrap_or(inside);
                let value = r.out.or_zero(condition, access.ty, |out| out.load(place));
                r.out.assign(cell.var, value);
            }
            cells.push(cell);
        }
        self.rewrite(r, span, &cells);
        for cell in cells {
            let (place, value) = (self.place(r, cell.access), r.out.read(cell.var));
            let condition = holds(r, cell.stored).unwrap_or_else(|| r.out.read(cell.dirty));
            r.out.when(condition, |out| out.store(place, value));
        }
        self.changed = true;
        Some(())
    }

    fn place(&self, r: &mut Rewriter<'_>, access: &Access) -> Access {
        let index = access
            .index
            .iter()
            .map(|value| match self.formulas.get(*value) {
                Some(_) => self.formulas.write(r, *value),
                None => r.value(*value),
            });
        Access {
            index: index.collect(),
            ..*access
        }
    }

    fn rewrite(&self, r: &mut Rewriter<'_>, block: &[Stmt], cells: &[Cell<'_>]) {
        for stmt in block {
            let cell = (self.access(stmt))
                .and_then(|access| cells.iter().find(|it| self.is_same(it.access, access)));
            match (stmt, cell) {
                (Stmt::Let(temp, Op::Load(_)), Some(cell)) => {
                    let value = r.out.read(cell.var);
                    r.bind(*temp, value);
                }
                (Stmt::Store(_, value), Some(cell)) => {
                    r.out.assign(cell.var, r.value(*value));
                    r.out.assign(cell.dirty, Value::bool(true));
                }
                _ => r.copy_with(stmt, |r, inner| self.rewrite(r, inner, cells)),
            }
        }
    }
}

/// Whether the access is made, unless that is in doubt.
fn holds(r: &mut Rewriter<'_>, certainty: Certainty) -> Option<Value> {
    match certainty {
        Certainty::Always => Some(Value::bool(true)),
        Certainty::IfRuns(it) => Some(r.out.less(r.value(it.start), r.value(it.end))),
        Certainty::Maybe => None,
    }
}
