//! What a program uses, found before any of it is written.

use std::collections::{BTreeMap, BTreeSet};

use wavelaunch_ir::visit::{access_of, each_operand, is_atomic};
use wavelaunch_ir::{Memory, Op, Program, Scalar, Stmt, Var};

/// What a program needs that a device may lack, or get wrong.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    /// Whether it has an `f64`.
    pub f64: bool,
    /// Whether it updates a 64-bit number atomically.
    pub atomics64: bool,
    /// Whether it has a barrier.
    pub barriers: bool,
    /// Whether it has a shuffle.
    pub shuffles: bool,
}

impl Needs {
    /// Those of `program`.
    pub fn of(program: &Program) -> Self {
        Survey::of(program).needs
    }
}

#[derive(Default)]
pub(crate) struct Survey {
    pub needs: Needs,
    /// Memories in which a number narrower than a word is updated atomically.
    pub narrow_atomics: BTreeSet<Memory>,
    pub vars: BTreeSet<Var>,
    /// Each memory that is accessed, with the type of its accesses if they all have one.
    pub memories: BTreeMap<Memory, Option<Scalar>>,
}

impl Survey {
    pub fn of(program: &Program) -> Self {
        let mut survey = Self::default();
        survey.needs.f64 = (program.params.iter()).any(|param| param.ty == Scalar::F64);
        program.body.walk(|stmt| survey.note(stmt));
        survey
    }

    fn note(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::Let(temp, op) => {
                self.needs.f64 |= temp.ty == Scalar::F64;
                each_operand(op, |value| self.needs.f64 |= value.ty() == Scalar::F64);
                self.needs.atomics64 |= is_atomic(stmt) && temp.ty.size() == 8;
                self.needs.shuffles |= matches!(op, Op::Shuffle { .. });
                if let Op::Read(var) = op {
                    self.vars.insert(*var);
                }
            }
            Stmt::Assign(var, _) => {
                self.needs.f64 |= var.ty == Scalar::F64;
                self.vars.insert(*var);
            }
            Stmt::Barrier(_) => self.needs.barriers = true,
            _ => {}
        }
        if let Some(access) = access_of(stmt) {
            if access.ty.size() < 4 && is_atomic(stmt) {
                self.narrow_atomics.insert(access.memory);
            }
            for ty in accessed_types(stmt) {
                self.needs.f64 |= ty == Scalar::F64;
                let known = self.memories.entry(access.memory).or_insert(Some(ty));
                known.take_if(|known| *known != ty);
            }
        }
    }
}

/// The types of the scalars that `stmt` itself reads or writes.
pub(crate) fn accessed_types(stmt: &Stmt) -> impl Iterator<Item = Scalar> {
    let parts = stmt.wide_parts().into_iter().map(|(_, value)| value.ty());
    access_of(stmt).map(|it| it.ty).into_iter().chain(parts)
}
