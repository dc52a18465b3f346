//! Asserts all that a writer may assume of a program.

use std::collections::HashSet;

use wavelaunch_ir::visit::{access_of, each_use};
use wavelaunch_ir::*;

pub fn validate(program: &Program) {
    let mut end = 0;
    for param in &program.params {
        assert!(
            param.ty.size() >= 4 && param.offset >= end && param.offset % param.ty.size() == 0,
            "{param:?}"
        );
        end = param.offset + param.ty.size();
    }
    assert!(program.params_size >= end.max(1) && program.params_size.is_multiple_of(8));
    assert!(
        program
            .shared
            .iter()
            .all(|block| block.bytes > 0 && block.bytes % 8 == 0)
    );
    let mut validator = Validator {
        program,
        scope: Vec::new(),
        labels: Vec::new(),
        temps_seen: HashSet::new(),
        labels_seen: HashSet::new(),
    };
    validator.block(&program.body.block, None, None);
}

struct Validator<'a> {
    program: &'a Program,
    scope: Vec<Temp>,
    labels: Vec<Label>,
    temps_seen: HashSet<u32>,
    labels_seen: HashSet<Label>,
}

impl Validator<'_> {
    fn define(&mut self, temp: Temp) {
        assert!(
            temp.id < self.program.body.temps && self.temps_seen.insert(temp.id),
            "{temp:?}"
        );
        self.scope.push(temp);
    }

    fn block(&mut self, block: &[Stmt], label: Option<Label>, counter: Option<Temp>) {
        let (temps, labels) = (self.scope.len(), self.labels.len());
        if let Some(label) = label {
            assert!(
                label.0 < self.program.body.labels && self.labels_seen.insert(label),
                "{label:?}"
            );
            self.labels.push(label);
        }
        counter.into_iter().for_each(|counter| self.define(counter));
        block.iter().for_each(|stmt| self.stmt(stmt));
        self.scope.truncate(temps);
        self.labels.truncate(labels);
    }

    fn stmt(&mut self, stmt: &Stmt) {
        each_use(stmt, |value| {
            assert!(
                !matches!(value, Value::Temp(temp) if !self.scope.iter().rev().any(|other| *other == temp)),
                "out of scope in {stmt:?}"
            );
        });
        let is_valid = match stmt {
            Stmt::Let(temp, op) => {
                self.define(*temp);
                self.has_type(op, temp.ty)
            }
            Stmt::Assign(var, value) => {
                self.program.body.vars[var.id as usize] == var.ty && var.ty == value.ty()
            }
            Stmt::Store(access, value) => access.ty == value.ty(),
            Stmt::If {
                condition,
                then,
                otherwise,
            } => {
                self.block(then, None, None);
                self.block(otherwise, None, None);
                condition.ty() == Scalar::Bool
            }
            Stmt::Loop(looped) => {
                self.block(
                    &looped.body,
                    Some(looped.label),
                    looped.counter.map(|it| it.temp),
                );
                (looped.counter).is_none_or(|it| {
                    it.temp.ty.is_int() && [it.start.ty(), it.end.ty()] == [it.temp.ty; 2]
                })
            }
            Stmt::Block { label, body } => {
                self.block(body, Some(*label), None);
                true
            }
            Stmt::Break(label) => self.labels.contains(label),
            Stmt::Barrier(_) => true,
            Stmt::Print { .. } | Stmt::Shared { .. } => false,
        };
        assert!(
            is_valid && access_of(stmt).is_none_or(|access| self.is_valid(access)),
            "{stmt:?}"
        );
    }

    fn is_valid(&self, access: &Access) -> bool {
        let program = self.program;
        access.index.is_empty()
            && matches!(access.offset.ty(), Scalar::U32 | Scalar::Usize)
            && match access.memory {
                Memory::Global(id) => {
                    program.buffers[id as usize].source != BufferSource::Records
                        || access.ty == Scalar::U32
                }
                Memory::Shared(id) => (id as usize) < program.shared.len(),
                Memory::Private(id) => program.body.privates[id as usize].ty == access.ty,
                Memory::Table(id) => program.body.tables[id as usize].ty == access.ty,
            }
    }

    fn has_type(&self, op: &Op, ty: Scalar) -> bool {
        use BinaryOp::{And, Or, Xor};
        use Scalar::{Bool, F16, F32, U32};
        let all = |values: &[&Value]| values.iter().all(|value| value.ty() == ty);
        match op {
            Op::Unary(op, a) => all(&[a]) && ty != F16 && (ty != Bool || *op == UnaryOp::Not),
            Op::Binary(op, a, b) => {
                all(&[a, b]) && ty != F16 && (ty != Bool || matches!(op, And | Or | Xor))
            }
            Op::Compare(op, a, b) => {
                ty == Bool
                    && a.ty() == b.ty()
                    && (a.ty() != Bool || matches!(op, CompareOp::Eq | CompareOp::Ne))
            }
            Op::Fma(a, b, c) => all(&[a, b, c]) && ty.is_float() && ty != F16,
            Op::Select(condition, a, b) => all(&[a, b]) && condition.ty() == Bool,
            Op::Cast(a) => match (a.ty(), ty) {
                (F16, other) | (other, F16) => other == F32,
                (from, to) => to != Bool && (from != Bool || to.is_int()),
            },
            Op::Bitcast(a) => a.ty().size() == ty.size() && a.ty() != Bool && ty != Bool,
            Op::Read(var) => self.program.body.vars[var.id as usize] == ty && var.ty == ty,
            Op::Load(access) => access.ty == ty,
            Op::Atomic { access, value, .. } => access.ty == ty && all(&[value]),
            Op::CompareExchange {
                access,
                expected,
                new,
            } => access.ty == ty && all(&[expected, new]),
            Op::Param(id) => self.program.params[*id as usize].ty == ty,
            Op::Thread(_) => ty == U32,
            Op::Shuffle { value, lane, .. } => ty == U32 && all(&[value, lane]),
            Op::Input(_) | Op::Check { .. } | Op::Within { .. } | Op::Collective { .. } => false,
        }
    }
}
