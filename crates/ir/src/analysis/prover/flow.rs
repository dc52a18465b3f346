//! Follows branches and loops, with an interval for each variable.

use super::values::Values;
use super::{Bounds, Interval, Prover, Scratch};
use crate::{Counter, Label, Loop, Op, Scalar, SiteSet, Stmt, Value};

/// After this many passes over loops, the rest are taken in one pass each, knowing nothing of the
/// variables. Otherwise a deep nest would take exponential time.
const MAX_PASSES: u32 = 500;

/// What is known of a variable.
#[derive(Clone, Copy)]
struct Known {
    interval: Interval,
    /// A value that it equals, which conditions may have narrowed since.
    equals: Option<Value>,
}

/// Where a copy of all the variables starts in [`Store::vars`]. The present state is at 0.
type Frame = usize;

#[derive(Default)]
pub(super) struct Store {
    vars: Vec<Known>,
    /// By label: the state at its end, and whether any break has got there.
    exits: Vec<(Frame, bool)>,
}

/// Removes from `proved` each check that may fail.
pub(super) fn run(
    prover: &Prover,
    bounds: &Bounds<'_>,
    scratch: Scratch,
    proved: &mut SiteSet,
) -> Scratch {
    let mut store = scratch.flow;
    let vars = &prover.body.vars;
    store.vars.clear();
    store.vars.resize(
        vars.len(),
        Known {
            interval: Interval::exactly(0),
            equals: None,
        },
    );
    store.exits.resize(prover.carries.len(), (0, false));
    let mut flow = Flow {
        vars,
        carries: &prover.carries,
        values: Values::new(prover, bounds, scratch.values),
        store,
        proved,
        is_final: true,
        passes: 0,
    };
    flow.block(&prover.body.block);
    Scratch {
        values: flow.values.store,
        flow: flow.store,
    }
}

struct Flow<'a> {
    vars: &'a [Scalar],
    carries: &'a [bool],
    values: Values<'a>,
    store: Store,
    proved: &'a mut SiteSet,
    /// False while looking for a loop's invariant. One more pass then judges the checks.
    is_final: bool,
    passes: u32,
}

impl Flow<'_> {
    /// Tells whether the end of `block` can be reached. What was assumed on the way stays assumed.
    fn block(&mut self, block: &[Stmt]) -> bool {
        block.iter().all(|stmt| self.stmt(stmt))
    }

    fn stmt(&mut self, stmt: &Stmt) -> bool {
        let top = self.store.vars.len();
        let mut ends = true;
        match stmt {
            Stmt::Let(temp, Op::Read(var)) => {
                let interval = self.var(var.id as usize);
                self.values.set(*temp, interval);
                self.store.vars[var.id as usize] = Known {
                    interval,
                    equals: Some(Value::Temp(*temp)),
                };
            }
            Stmt::Let(temp, op) => {
                self.values.define(*temp);
                if let Op::Check { site, holds, .. } = op
                    && self.is_final
                    && self.values.refresh(*holds) != Interval::exactly(1)
                {
                    self.proved.remove(*site);
                }
            }
            Stmt::Assign(var, value) => {
                self.store.vars[var.id as usize] = Known {
                    interval: self.values.get(*value),
                    equals: Some(*value),
                };
            }
            Stmt::If {
                condition,
                then,
                otherwise,
            } => ends = self.branch(*condition, then, otherwise),
            Stmt::Loop(looped) => match looped.counter {
                Some(counter) => self.count(looped, counter),
                None => self.repeat(looped),
            },
            Stmt::Block { label, body } => {
                let exit = self.open(*label);
                ends = self.pass(body, exit) || self.store.exits[label.0 as usize].1;
                self.restore(exit);
            }
            Stmt::Break(label) => {
                let (exit, reached) = &mut self.store.exits[label.0 as usize];
                *reached = true;
                let exit = *exit;
                self.join_into(exit);
                ends = false;
            }
            Stmt::WideLoad(..) | Stmt::WideStore(..) => unreachable!("not in a kernel"),
            Stmt::Store(..) | Stmt::Barrier(_) | Stmt::Print { .. } | Stmt::Shared { .. } => {}
        }
        self.store.vars.truncate(top);
        ends
    }

    fn branch(&mut self, condition: Value, then: &[Stmt], otherwise: &[Stmt]) -> bool {
        let before = self.store.vars.len();
        self.store.vars.extend_from_within(..self.vars.len());
        let (after, mark) = (self.frame(), self.values.mark());
        let first = self.values.assume(condition, true) && self.pass(then, after);
        self.values.undo(mark);
        self.restore(before);
        let second = self.values.assume(condition, false) && self.block(otherwise);
        if !first {
            return second;
        }
        if second {
            self.join_into(after);
        }
        self.values.undo(mark);
        self.restore(after);
        second || self.values.assume(condition, true)
    }

    fn count(&mut self, looped: &Loop, Counter { temp, start, end }: Counter) {
        let (least, limit) = (self.values.refresh(start), self.values.refresh(end));
        let (counts, mark) = (Interval::new(least.low, limit.high - 1), self.values.mark());
        if counts.low <= counts.high && self.values.assume_less(start, end) {
            self.values.set(temp, counts);
            self.values.note_gap(start, Value::Temp(temp), 0);
            self.values.note_gap(Value::Temp(temp), end, 1);
            self.repeat(looped);
        }
        self.values.undo(mark);
    }

    /// A loop can be left from the start of any round, so each such state reaches its end.
    fn repeat(&mut self, looped: &Loop) {
        let (label, body) = (looped.label, &looped.body);
        let exit = self.open(label);
        let head = self.frame();
        self.join_into(exit);
        self.join_into(head);
        if self.carries[label.0 as usize] {
            self.find_invariant(body, head);
        }
        self.restore(head);
        self.pass(body, exit);
        self.restore(exit);
    }

    /// Grows `head`, the state on entry, until it covers the start of every round.
    fn find_invariant(&mut self, body: &[Stmt], head: Frame) {
        let was_final = std::mem::replace(&mut self.is_final, false);
        // All that has been seen to arrive, which is often much less than `head` was widened to.
        let seen = self.frame();
        self.join_into(seen);
        loop {
            if self.passes >= MAX_PASSES {
                for (id, ty) in self.vars.iter().enumerate() {
                    self.store.vars[head + id].interval = Interval::of(*ty);
                }
                break;
            }
            self.passes += 1;
            self.restore(head);
            self.pass(body, seen);
            let mut grew = false;
            for (id, ty) in self.vars.iter().enumerate() {
                let new = self.store.vars[seen + id].interval;
                let old = &mut self.store.vars[head + id].interval;
                grew |= !old.covers(new);
                *old = widen(*old, new, *ty);
            }
            if !grew {
                self.store
                    .vars
                    .copy_within(seen..seen + self.vars.len(), head);
                break;
            }
        }
        self.is_final = was_final;
    }

    /// Runs `block`, adds the state at its end to `end`, and forgets what it assumed.
    fn pass(&mut self, block: &[Stmt], end: Frame) -> bool {
        let mark = self.values.mark();
        let ends = self.block(block);
        if ends {
            self.join_into(end);
        }
        self.values.undo(mark);
        ends
    }

    fn var(&self, id: usize) -> Interval {
        let Known { interval, equals } = self.store.vars[id];
        equals
            .and_then(|value| self.values.get(value).meet(interval))
            .unwrap_or(interval)
    }

    /// A state that nothing has reached yet.
    fn frame(&mut self) -> Frame {
        let frame = self.store.vars.len();
        self.store.vars.resize(
            frame + self.vars.len(),
            Known {
                interval: Interval::EMPTY,
                equals: None,
            },
        );
        frame
    }

    fn open(&mut self, label: Label) -> Frame {
        let exit = self.frame();
        self.store.exits[label.0 as usize] = (exit, false);
        exit
    }

    fn join_into(&mut self, frame: Frame) {
        for id in 0..self.vars.len() {
            let interval = self.var(id).join(self.store.vars[frame + id].interval);
            self.store.vars[frame + id].interval = interval;
        }
    }

    fn restore(&mut self, frame: Frame) {
        self.store
            .vars
            .copy_within(frame..frame + self.vars.len(), 0);
    }
}

/// Moves each end of `old` that `new` passes far enough that it can only move once more.
fn widen(old: Interval, new: Interval, ty: Scalar) -> Interval {
    let all = Interval::of(ty);
    let low = match new.low {
        low if low >= old.low => old.low,
        0.. => 0,
        _ => all.low,
    };
    Interval::new(
        low,
        if new.high > old.high {
            all.high
        } else {
            old.high
        },
    )
}
