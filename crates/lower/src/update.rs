//! `place += value` and its kin.
//!
//! Rust evaluates the value first if both sides are primitives, and otherwise the place. A twin
//! cannot know the types in time and always takes the value first, so where Rust might not, code
//! that could tell the difference is refused.

use std::collections::HashSet;

use wavelaunch_ir::visit::{access_of, breaks_out};
use wavelaunch_ir::{Memory, Op, Stmt, Var};

use crate::syntax::{Callee, Expr};
use crate::tree::Tree;
use crate::{Flow, Hole, Lowering};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum State {
    Var(Var),
    Memory(Memory),
    Printed,
}

/// What some code reads and changes.
#[derive(Default)]
struct Footprint {
    /// All that it reads or changes.
    used: HashSet<State>,
    changed: HashSet<State>,
    /// Whether it may jump past what follows it.
    leaves: bool,
}

impl Footprint {
    fn of(code: &[Stmt]) -> Self {
        let mut footprint = Self {
            leaves: breaks_out(code),
            ..Self::default()
        };
        let mut note = |stmt: &Stmt| {
            let (state, changes) = match stmt {
                Stmt::Let(_, Op::Read(var)) => (State::Var(*var), false),
                Stmt::Let(_, Op::Load(access)) => (State::Memory(access.memory), false),
                Stmt::Assign(var, _) => (State::Var(*var), true),
                _ if let Some(access) = access_of(stmt) => (State::Memory(access.memory), true),
                Stmt::Print { .. } => (State::Printed, true),
                _ => return,
            };
            footprint.used.insert(state);
            footprint.changed.extend(changes.then_some(state));
        };
        code.iter().for_each(|stmt| stmt.walk(&mut note));
        footprint
    }

    /// Whether this code does anything to `other` by running before it.
    fn affects(&self, other: &Self, other_has_effects: bool) -> bool {
        !self.changed.is_disjoint(&other.used) || self.leaves && (other_has_effects || other.leaves)
    }
}

impl Lowering<'_> {
    pub(crate) fn update(&mut self, callee: &Callee, place: &Expr, value: &Expr) -> Flow<Tree> {
        let before_value = (self.code.written().len(), self.effects);
        let value = self.eval(value)?;
        let before_place = (self.code.written().len(), self.effects);
        let place = Tree::reference(self.place(place, true)?, true);

        let is_primitive = matches!(self.hole(callee.hole), Hole::Builtin(..))
            && !matches!(value, Tree::Scalar(value) if value.ty().is_half())
            && !self.frame().instance.function.generic;
        if !is_primitive {
            let (first, second) =
                self.code.written()[before_value.0..].split_at(before_place.0 - before_value.0);
            let (first, second) = (Footprint::of(first), Footprint::of(second));
            if first.affects(&second, self.effects != before_place.1)
                || second.affects(&first, before_place.1 != before_value.1)
            {
                self.frame().line = callee.line;
                return self.refuse(
                    "one side of this assignment changes what the other uses, and which Rust runs \
                     first depends on the types; give the index a `let` of its own",
                );
            }
        }
        self.call(callee, vec![place, value])
    }
}
