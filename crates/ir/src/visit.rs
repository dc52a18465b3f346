//! Walks over statements and their operands, and the questions that many passes ask of them.
//!
//! The matches over operands name every operation and statement, so the compiler points here when
//! one is added.

use crate::{Access, Block, Body, Collective, Label, Memory, Op, Stmt, Value, Var};

/// Calls `$visit` on a reference to each operand. It serves `&Op` and `&mut Op` alike.
macro_rules! operands {
    ($op:expr, $visit:ident, $iter:ident) => {
        match $op {
            Op::Read(_) | Op::Input(_) | Op::Param(_) | Op::Thread(_) => {}
            Op::Unary(_, a) | Op::Cast(a) | Op::Bitcast(a) => $visit(a),
            Op::Binary(_, a, b)
            | Op::Compare(_, a, b)
            | Op::Shuffle {
                value: a, lane: b, ..
            }
            | Op::Collective {
                kind: Collective::Broadcast(a),
                value: b,
                ..
            } => {
                [a, b].into_iter().for_each($visit);
            }
            Op::Collective { value, .. } => $visit(value),
            Op::Fma(a, b, c)
            | Op::Select(a, b, c)
            | Op::Within {
                value: a,
                least: b,
                greatest: c,
            } => {
                [a, b, c].into_iter().for_each($visit);
            }
            Op::Load(Access { index, offset, .. }) => {
                index.$iter().chain([offset]).for_each($visit)
            }
            Op::Atomic {
                access: Access { index, offset, .. },
                value,
                ..
            } => {
                index.$iter().chain([offset, value]).for_each($visit);
            }
            Op::CompareExchange {
                access: Access { index, offset, .. },
                expected,
                new,
            } => {
                index
                    .$iter()
                    .chain([offset, expected, new])
                    .for_each($visit);
            }
            Op::Check { holds, details, .. } => details.$iter().chain([holds]).for_each($visit),
        }
    };
}

/// Calls `visit` on each operand of `op`.
pub fn each_operand(op: &Op, mut visit: impl FnMut(Value)) {
    let mut visit = |value: &Value| visit(*value);
    operands!(op, visit, iter);
}

/// Replaces each operand of `op`.
pub fn map_operands(op: &mut Op, mut map: impl FnMut(Value) -> Value) {
    let mut visit = |value: &mut Value| *value = map(*value);
    operands!(op, visit, iter_mut);
}

/// Calls `visit` on each value that `stmt` uses, leaving out the blocks inside it.
pub fn each_use(stmt: &Stmt, mut visit: impl FnMut(Value)) {
    match stmt {
        Stmt::Let(_, op) => each_operand(op, visit),
        Stmt::Assign(_, value)
        | Stmt::If {
            condition: value, ..
        } => visit(*value),
        Stmt::Store(access, value) => {
            access
                .index
                .iter()
                .chain([&access.offset, value])
                .copied()
                .for_each(visit);
        }
        Stmt::WideLoad(_, access) => visit(access.offset),
        Stmt::WideStore(access, values) => {
            (values.iter().copied().chain([access.offset])).for_each(visit);
        }
        Stmt::Loop(looped) => (looped.counter.iter())
            .flat_map(|it| [it.start, it.end])
            .for_each(visit),
        Stmt::Print { values, .. } | Stmt::Shared { shape: values, .. } => {
            values.iter().copied().for_each(visit);
        }
        Stmt::Block { .. } | Stmt::Break(_) | Stmt::Barrier(_) => {}
    }
}

/// The memory that `stmt` itself reads or writes.
pub fn access_of(stmt: &Stmt) -> Option<&Access> {
    match stmt {
        Stmt::Store(access, _)
        | Stmt::WideLoad(_, access)
        | Stmt::WideStore(access, _)
        | Stmt::Let(
            _,
            Op::Load(access) | Op::Atomic { access, .. } | Op::CompareExchange { access, .. },
        ) => Some(access),
        _ => None,
    }
}

/// The global array that `stmt` itself reads or writes, and the access.
pub(crate) fn array_access(stmt: &Stmt) -> Option<(u32, &Access)> {
    let access = access_of(stmt)?;
    match access.memory {
        Memory::Global(array) => Some((array, access)),
        _ => None,
    }
}

/// See [`access_of`].
pub(crate) fn access_of_mut(stmt: &mut Stmt) -> Option<&mut Access> {
    match stmt {
        Stmt::Store(access, _) | Stmt::WideLoad(_, access) | Stmt::WideStore(access, _) => {
            Some(access)
        }
        Stmt::Let(_, op) => op.access_mut(),
        _ => None,
    }
}

/// Calls `visit` on every statement, in order, outer ones first.
pub(crate) fn walk_mut(block: &mut Block, visit: &mut impl FnMut(&mut Stmt)) {
    for stmt in block {
        visit(stmt);
        stmt.blocks_mut().for_each(|inner| walk_mut(inner, visit));
    }
}

/// Whether a statement at any depth passes `test`.
pub(crate) fn contains(block: &[Stmt], test: &impl Fn(&Stmt) -> bool) -> bool {
    block
        .iter()
        .any(|stmt| test(stmt) || stmt.blocks().any(|inner| contains(inner, test)))
}

/// How many statements at any depth pass `test`.
pub fn count(block: &[Stmt], test: impl Fn(&Stmt) -> bool) -> usize {
    let mut count = 0;
    for stmt in block {
        stmt.walk(&mut |stmt| count += usize::from(test(stmt)));
    }
    count
}

/// Whether `block` can break to one of `labels`.
pub fn breaks_to(block: &[Stmt], labels: &[Label]) -> bool {
    contains(
        block,
        &|stmt| matches!(stmt, Stmt::Break(label) if labels.contains(label)),
    )
}

/// Whether `block` can break to a label that is not inside it.
pub fn breaks_out(block: &[Stmt]) -> bool {
    let (mut inside, mut found) = (Vec::new(), false);
    for stmt in block {
        stmt.walk(&mut |stmt| match stmt {
            Stmt::Break(label) => found |= !inside.contains(label),
            _ => inside.extend(stmt.label()),
        });
    }
    found
}

/// The variables that are assigned anywhere in `stmt`, in rising order.
pub(crate) fn assigned(stmt: &Stmt) -> Vec<Var> {
    let mut vars = Vec::new();
    stmt.walk(&mut |stmt| {
        if let Stmt::Assign(var, _) = stmt {
            vars.push(*var);
        }
    });
    vars.sort_unstable();
    vars.dedup();
    vars
}

pub(crate) fn is_loop(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Loop(_))
}

pub(crate) fn is_check(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Let(_, Op::Check { .. }))
}

/// Whether it updates memory atomically.
pub fn is_atomic(stmt: &Stmt) -> bool {
    matches!(
        stmt,
        Stmt::Let(_, Op::Atomic { .. } | Op::CompareExchange { .. })
    )
}

/// Whether the whole group must reach it, and may wait there.
pub(crate) fn is_barrier(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Barrier(_) | Stmt::Let(_, Op::Collective { .. }))
}

/// The operation behind each temporary. A loop's counter has none.
pub(crate) struct Definitions<'a>(Vec<Option<&'a Op>>);

impl<'a> Definitions<'a> {
    pub fn of(body: &'a Body) -> Self {
        let mut ops = vec![None; body.temps as usize];
        body.walk(|stmt| {
            if let Stmt::Let(temp, op) = stmt {
                ops[temp.id as usize] = Some(op);
            }
        });
        Self(ops)
    }

    pub fn get(&self, value: Value) -> Option<&'a Op> {
        match value {
            Value::Temp(temp) => self.0[temp.id as usize],
            Value::Constant(_) => None,
        }
    }
}
