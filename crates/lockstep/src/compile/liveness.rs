//! Finds where each variable is *live*: where its value may still be read.

use std::collections::HashMap;

use wavelaunch_ir::{Body, Label, Op, Stmt, Var};

/// A set of variables.
#[derive(Clone, Default)]
pub(super) struct Vars(Vec<u64>);

impl Vars {
    pub fn contains(&self, id: u32) -> bool {
        (self.0.get(id as usize / 64)).is_some_and(|word| word >> (id % 64) & 1 == 1)
    }

    fn set(&mut self, var: Var, is_in: bool) {
        let (word, bit) = (var.id as usize / 64, var.id % 64);
        self.0.resize(self.0.len().max(word + 1), 0);
        self.0[word] = self.0[word] & !(1 << bit) | u64::from(is_in) << bit;
    }

    /// Adds those of `other`, and tells whether any was new.
    pub fn join(&mut self, other: &Self) -> bool {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        let pairs = self.0.iter_mut().zip(&other.0);
        pairs.fold(false, |grew, (own, other)| {
            grew | (std::mem::replace(own, *own | other) & other != *other)
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> {
        (0..self.0.len() as u32 * 64).filter(|id| self.contains(*id))
    }
}

#[derive(Default)]
pub(super) struct Liveness {
    pub at_start: Vars,
    /// At the start of a loop's round.
    pub heads: HashMap<Label, Vars>,
    /// After a loop or a block.
    pub ends: HashMap<Label, Vars>,
    /// By the address of an `If`: at the start of its second side, and after it.
    pub branches: HashMap<*const Stmt, [Vars; 2]>,
    changed: bool,
}

impl Liveness {
    pub fn of(body: &Body) -> Self {
        let mut liveness = Self::default();
        loop {
            liveness.at_start = liveness.before(&body.block, Vars::default());
            if !std::mem::take(&mut liveness.changed) {
                return liveness;
            }
        }
    }

    /// What is live before `block`, given what is after it.
    fn before(&mut self, block: &[Stmt], mut live: Vars) -> Vars {
        for stmt in block.iter().rev() {
            match stmt {
                Stmt::Let(_, Op::Read(var)) => live.set(*var, true),
                Stmt::Assign(var, _) => live.set(*var, false),
                Stmt::Break(label) => live.clone_from(&self.ends[label]),
                Stmt::If {
                    then, otherwise, ..
                } => {
                    let second = self.before(otherwise, live.clone());
                    let mut first = self.before(then, live.clone());
                    first.join(&second);
                    let after = std::mem::replace(&mut live, first);
                    self.branches.insert(stmt, [second, after]);
                }
                Stmt::Block { label, body } => {
                    self.ends.insert(*label, live.clone());
                    live = self.before(body, live);
                }
                Stmt::Loop(looped) => {
                    self.ends.insert(looped.label, live.clone());
                    let head = self.heads.entry(looped.label).or_default();
                    if looped.counter.is_some() {
                        head.join(&live);
                    }
                    let head = head.clone();
                    let start = self.before(&looped.body, head);
                    let head = self.heads.entry(looped.label).or_default();
                    self.changed |= head.join(&start);
                    live.clone_from(head);
                }
                _ => {}
            }
        }
        live
    }
}
