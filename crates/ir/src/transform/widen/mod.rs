//! Load and store vectorisation: merges accesses to neighbouring scalars into one of 16, 8 or 4 bytes.
//! Where `t0` is known to be a multiple of 2:
//!
//! ```text
//! t1: f32 = g0[t0]    =>  [t1: f32, t4: f32] = wide g0[t0]
//! t2: f32 = -t1           t2: f32 = -t1
//! g0[t0]: f32 = t2        t5: f32 = -t4
//! t3: usize = t0 + 1      wide g0[t0] = [t2: f32, t5: f32]
//! t4: f32 = g0[t3]
//! t5: f32 = -t4
//! g0[t3]: f32 = t5
//! ```
//!
//! It works on shared memory and on [aligned](crate::Known::aligned) arrays, unless they are updated
//! atomically. A wide access touches just what its scalars did. It takes the place of the first of its
//! loads or the last of its stores, which all lie in one block, and it runs if and only if they did.
//!
//! `linear` and `address` tell which accesses are neighbours, and `motion` which can be brought together.

mod address;
mod linear;
mod motion;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::rewrite::{Pass, Rewriter};
use crate::simplify::dead_code::{Goal, remove_dead_code};
use crate::visit::{access_of, is_barrier};
use crate::{
    Access, BinaryOp, Body, Kernel, Known, Label, Memory, Op, ParamSource, Scalar, Stmt, Value,
};
use address::Addresses;
use motion::{Event, Merge, Touch, merges};

/// `body` has been laid out, with `params`. `is_narrow` tells that sizes are passed in 32 bits.
pub(crate) fn widen(
    kernel: &Kernel,
    known: &Known,
    is_narrow: bool,
    params: &[(ParamSource, Scalar)],
    body: Body,
) -> Body {
    let mut finder = Finder {
        addresses: Addresses::of(kernel, known, is_narrow, params, &body),
        merges: Vec::new(),
        next: 0,
    };
    finder.block(&body.block, &mut Effects::default());
    if finder.merges.is_empty() {
        return body;
    }
    let mut changes = HashMap::new();
    for merge in &finder.merges {
        changes.extend(merge.parts.iter().flatten().map(|it| (it.number, None)));
        changes.insert(merge.anchor.number, Some(merge));
    }
    let mut body = Rewriter::run(&body, &mut Widen { changes, next: 0 });
    remove_dead_code(&mut body, Goal::Effects);
    body
}

/// What a statement does, with all inside it, that limits moving an access past it.
#[derive(Default)]
struct Effects {
    /// Each memory that is touched, with whether that is to write it.
    touches: BTreeSet<(Memory, bool)>,
    /// The labels outside it that it can break to.
    exits: HashSet<Label>,
    /// Whether it has a barrier, or a loop that may not end.
    waits: bool,
}

/// Numbers the statements in the order of the text, and finds the merges among them.
struct Finder<'a> {
    addresses: Addresses,
    merges: Vec<Merge<'a>>,
    next: usize,
}

impl<'a> Finder<'a> {
    /// Adds the block's effects to `all`.
    fn block(&mut self, block: &'a [Stmt], all: &mut Effects) {
        let mut events = Vec::new();
        for stmt in block {
            let number = self.next;
            self.next += 1;
            if let Some(touch) = self.touch(number, stmt) {
                all.touches.insert((touch.access.memory, touch.writes));
                events.push((number, Event::At(touch)));
            } else if access_of(stmt).is_none() && !matches!(stmt, Stmt::Let(_, op) if op.is_pure())
            {
                let own = self.effects(stmt);
                if own.waits || !own.exits.is_empty() {
                    events.push((number, Event::Fence));
                }
                for &(memory, writes) in &own.touches {
                    events.push((number, Event::Anywhere { memory, writes }));
                }
                all.touches.extend(own.touches);
                all.exits.extend(own.exits);
                all.waits |= own.waits;
            }
        }
        self.merge(events);
    }

    /// Loads move first. A store must then stop at where they have come to.
    fn merge(&mut self, mut events: Vec<(usize, Event<'a>)>) {
        let loads = merges(events.iter().map(|(_, event)| *event), false);
        let mut moved = HashMap::new();
        for Merge { anchor, parts } in &loads {
            moved.extend(parts.iter().flatten().map(|it| (it.number, anchor.number)));
        }
        events.sort_by_key(|(number, _)| *moved.get(number).unwrap_or(number));
        let stores = merges(events.iter().rev().map(|(_, event)| *event), true);
        self.merges.extend(loads.into_iter().chain(stores));
    }

    /// Gives nothing for a memory that takes no wide accesses, in which nothing moves.
    fn touch(&mut self, number: usize, stmt: &'a Stmt) -> Option<Touch<'a>> {
        let (access, value, writes) = match stmt {
            Stmt::Let(temp, Op::Load(access)) => (access, Value::Temp(*temp), false),
            Stmt::Store(access, value) => (access, *value, true),
            _ => return None,
        };
        Some(Touch {
            number,
            access,
            address: self.addresses.get(access)?,
            value,
            writes,
        })
    }

    fn effects(&mut self, stmt: &'a Stmt) -> Effects {
        let mut effects = Effects::default();
        for inner in stmt.blocks() {
            self.block(inner, &mut effects);
        }
        effects.waits |= is_barrier(stmt) || matches!(stmt, Stmt::Loop(it) if it.counter.is_none());
        if let Stmt::Break(label) = stmt {
            effects.exits.insert(*label);
        } else if let Some(label) = stmt.label() {
            effects.exits.remove(&label);
        }
        effects
    }
}

struct Widen<'a> {
    /// By their numbers, the statements that are merged, with what takes their place if anything does.
    changes: HashMap<usize, Option<&'a Merge<'a>>>,
    next: usize,
}

impl Pass for Widen<'_> {
    fn stmt(&mut self, r: &mut Rewriter<'_>, stmt: &Stmt) {
        let change = self.changes.remove(&self.next);
        self.next += 1;
        match change {
            None => r.copy(self, stmt),
            Some(None) => {}
            Some(Some(merge)) if merge.anchor.writes => {
                let access = r.access(merge.parts[0][0].access);
                let values = merge.parts.iter().map(|part| r.value(part[0].value));
                r.out.push(Stmt::WideStore(access, values.collect()));
            }
            Some(Some(merge)) => {
                let (access, mut temps) = (start_of_load(r, merge), Vec::new());
                for part in &merge.parts {
                    let temp = r.out.temp(part[0].access.ty);
                    for load in part {
                        if let Value::Temp(old) = load.value {
                            r.bind(old, Value::Temp(temp));
                        }
                    }
                    temps.push(temp);
                }
                r.out.push(Stmt::WideLoad(temps, access));
            }
        }
    }
}

/// The offset of the lowest scalar may not have been computed yet, so this counts back from the anchor.
fn start_of_load(r: &mut Rewriter<'_>, Merge { anchor, parts }: &Merge<'_>) -> Access {
    let mut access = r.access(anchor.access);
    let bytes = anchor.address.constant - parts[0][0].address.constant;
    let back = bytes / u64::from(access.ty.size());
    let back = Value::int(access.offset.ty(), back.into());
    access.offset = r.out.binary(BinaryOp::Sub, access.offset, back);
    access
}
