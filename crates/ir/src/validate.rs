//! Checks the rules of the [tree](crate::tree), in time that is linear in its size.
//!
//! A failure is a bug in whatever made the code, never a user's mistake. In debug builds,
//! [`compile`](crate::passes::compile) checks its kernel and its program in full. Of each stage
//! between them it checks scopes, types and marks to unroll, and names the stage at fault.

use std::collections::BTreeSet;

use crate::visit::{access_of, each_use, is_atomic};
use crate::{
    Access, BinaryOp, Body, BufferSource, Collective, CompareOp, Input, Kernel, Label, Memory, Op,
    Program, Scalar, Scope, SiteId, Stmt, Temp, UnaryOp, Unroll, Value, Var, WIDEST_ACCESS,
};

/// The rule that is broken, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(String);

type Result = std::result::Result<(), Invalid>;

fn require(holds: bool, rule: &str) -> Result {
    holds.then_some(()).ok_or_else(|| Invalid(rule.to_owned()))
}

fn require_at(stmt: &Stmt, holds: bool, rule: &str) -> Result {
    require(holds, rule).map_err(|_| Invalid(format!("{rule}, in `{stmt}`")))
}

fn require_everywhere(body: &Body, rule: &str, holds: impl Fn(&Stmt) -> bool) -> Result {
    let mut broken = None;
    body.walk(|stmt| broken = broken.or((!holds(stmt)).then_some(stmt)));
    broken.map_or(Ok(()), |stmt| require_at(stmt, false, rule))
}

/// Checks all that a pass may assume of a kernel.
pub fn kernel(kernel: &Kernel) -> Result {
    body(&kernel.body)?;
    let cooperates = kernel.cooperates;
    require(
        cooperates || !kernel.sees_group,
        "it sees a group that is not whole",
    )?;
    let has_site = |site: &SiteId| (site.0 as usize) < kernel.sites.len();
    let rank = |id: u32| kernel.arrays.get(id as usize).map(|array| array.rank);
    let has_input = |input, ty| match input {
        Input::Argument(id) => kernel.arguments.get(id as usize) == Some(&ty),
        Input::Shape { array, axis } => Some(axis.into()) < rank(array),
        Input::Start(axis) | Input::End(axis) | Input::Index(axis) => kernel.rank > axis.into(),
        Input::Local(axis)
        | Input::Group(axis)
        | Input::GroupSize(axis)
        | Input::GroupCount(axis) => cooperates && kernel.rank > axis.into(),
    };
    let has_memory = |access: &Access| match access.memory {
        Memory::Global(id) => rank(id) == Some(access.index.len()),
        Memory::Shared(id) => cooperates && (id as usize) < kernel.shared.len(),
        Memory::Private(_) | Memory::Table(_) => access.index.is_empty(),
    };
    require_everywhere(
        &kernel.body,
        "the kernel has no such thing",
        |stmt| match stmt {
            Stmt::Let(_, Op::Param(_) | Op::Thread(_) | Op::Shuffle { .. })
            | Stmt::WideLoad(..)
            | Stmt::WideStore(..) => false,
            Stmt::Let(temp, Op::Input(input)) => has_input(*input, temp.ty),
            Stmt::Let(_, Op::Check { site, .. }) | Stmt::Print { site, .. } => has_site(site),
            Stmt::Let(_, Op::Collective { .. }) | Stmt::Barrier(_) => cooperates,
            Stmt::Shared { id, .. } => cooperates && (*id as usize) < kernel.shared.len(),
            _ => access_of(stmt).is_none_or(has_memory),
        },
    )
}

/// Checks all that a writer may assume of a program.
pub fn program(program: &Program) -> Result {
    body(&program.body)?;
    let mut end = 0;
    for param in &program.params {
        let size = param.ty.size();
        let fits = size >= 4 && param.offset >= end && param.offset.is_multiple_of(size);
        require(fits, "a parameter is too small, unaligned or out of order")?;
        end = param.offset + size;
    }
    require(program.params_size >= end, "the parameters do not fit")?;
    let mut sizes = (program.shared.iter().map(|block| block.bytes)).chain([program.params_size]);
    let are_whole = sizes.all(|bytes| bytes > 0 && bytes.is_multiple_of(8));
    require(are_whole, "a size is 0, or no multiple of 8")?;

    let mut updated = BTreeSet::new();
    program.body.walk(|stmt| {
        updated.extend(
            access_of(stmt)
                .filter(|_| is_atomic(stmt))
                .map(|it| it.memory),
        );
    });
    let rule = "a wide access is to memory that is updated atomically";
    require_everywhere(&program.body, rule, |stmt| match stmt {
        Stmt::WideLoad(_, access) | Stmt::WideStore(access, _) => !updated.contains(&access.memory),
        _ => true,
    })?;

    let has_memory = |access: &Access| match access.memory {
        _ if !access.index.is_empty() => false,
        Memory::Global(id) => (program.buffers.get(id as usize))
            .is_some_and(|it| it.source != BufferSource::Records || access.ty == Scalar::U32),
        Memory::Shared(id) => (id as usize) < program.shared.len(),
        Memory::Private(_) | Memory::Table(_) => true,
    };
    let param = |id: u32| program.params.get(id as usize).map(|param| param.ty);
    require_everywhere(
        &program.body,
        "the program has no such thing",
        |stmt| match stmt {
            Stmt::Let(
                _,
                Op::Input(_) | Op::Check { .. } | Op::Within { .. } | Op::Collective { .. },
            )
            | Stmt::Print { .. }
            | Stmt::Shared { .. } => false,
            Stmt::Let(temp, Op::Param(id)) => param(*id) == Some(temp.ty),
            _ => access_of(stmt).is_none_or(has_memory),
        },
    )
}

/// Checks the rules that hold at both levels, and so at each stage from a kernel to a program.
pub(crate) fn body(body: &Body) -> Result {
    let mut scopes = Scopes {
        temps: vec![Name::Unseen; body.temps as usize],
        labels: vec![Name::Unseen; body.labels as usize],
    };
    scopes.block(&body.block)?;
    require_everywhere(body, "a type is wrong", |stmt| is_well_typed(body, stmt))?;
    require_everywhere(body, "the loop cannot be unrolled so", |stmt| match stmt {
        Stmt::Loop(it) if it.unroll == Unroll::Full => it.trips().is_some(),
        Stmt::Loop(it) => it.unroll == Unroll::Auto || it.counter.is_some(),
        _ => true,
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Name<T> {
    Unseen,
    InScope(T),
    Ended,
}

struct Scopes {
    temps: Vec<Name<Temp>>,
    labels: Vec<Name<Label>>,
}

impl Scopes {
    fn block(&mut self, block: &[Stmt]) -> Result {
        for stmt in block {
            let mut in_scope = match stmt {
                Stmt::Break(label) => {
                    self.labels.get(label.0 as usize) == Some(&Name::InScope(*label))
                }
                _ => true,
            };
            each_use(stmt, |value| {
                if let Value::Temp(temp) = value {
                    in_scope &= self.temps.get(temp.id as usize) == Some(&Name::InScope(temp));
                }
            });
            require_at(stmt, in_scope, "a name is not in scope")?;

            let (temp, label) = (stmt.result(), stmt.label());
            let is_new = results(stmt).all(|temp| define(&mut self.temps, temp.id, temp))
                && label.is_none_or(|label| define(&mut self.labels, label.0, label));
            require_at(
                stmt,
                is_new,
                "a name is defined twice, or was never handed out",
            )?;
            stmt.blocks().try_for_each(|inner| self.block(inner))?;
            if let Some(label) = label {
                self.labels[label.0 as usize] = Name::Ended;
                temp.inspect(|counter| self.temps[counter.id as usize] = Name::Ended);
            }
        }
        for temp in block.iter().flat_map(results) {
            self.temps[temp.id as usize] = Name::Ended;
        }
        Ok(())
    }
}

/// All the temporaries that `stmt` defines.
fn results(stmt: &Stmt) -> impl Iterator<Item = Temp> {
    let wide = match stmt {
        Stmt::WideLoad(temps, _) => &temps[..],
        _ => &[],
    };
    wide.iter().copied().chain(stmt.result())
}

/// Brings a name into scope, and tells whether that is for the first time.
fn define<T: PartialEq>(names: &mut [Name<T>], id: u32, name: T) -> bool {
    (names.get_mut(id as usize))
        .is_some_and(|old| std::mem::replace(old, Name::InScope(name)) == Name::Unseen)
}

fn is_well_typed(body: &Body, stmt: &Stmt) -> bool {
    let has_var = |var: &Var| body.vars.get(var.id as usize) == Some(&var.ty);
    let is_sound = |access: &Access| {
        let element = match access.memory {
            Memory::Global(_) | Memory::Shared(_) => Some(access.ty),
            Memory::Private(id) => body.privates.get(id as usize).map(|private| private.ty),
            Memory::Table(id) => body.tables.get(id as usize).map(|table| table.ty),
        };
        element == Some(access.ty)
            && matches!(access.offset.ty(), Scalar::U32 | Scalar::Usize)
            && access.index.iter().all(|index| index.ty() == Scalar::Usize)
    };
    access_of(stmt).is_none_or(is_sound)
        && match stmt {
            Stmt::Let(_, Op::Read(var)) if !has_var(var) => false,
            Stmt::Let(temp, op) => gives(op, temp.ty),
            Stmt::Assign(var, value) => has_var(var) && var.ty == value.ty(),
            Stmt::Store(access, value) => access.ty == value.ty(),
            Stmt::WideLoad(_, access) | Stmt::WideStore(access, _) => is_wide(stmt, access),
            Stmt::If { condition, .. } => condition.ty() == Scalar::Bool,
            Stmt::Loop(looped) => (looped.counter).is_none_or(|it| {
                it.temp.ty.is_int() && [it.start.ty(), it.end.ty()] == [it.temp.ty; 2]
            }),
            Stmt::Shared { shape, .. } => shape.iter().all(|extent| extent.ty() == Scalar::Usize),
            Stmt::Block { .. } | Stmt::Break(_) | Stmt::Barrier(_) | Stmt::Print { .. } => true,
        }
}

/// Whether the scalars of `stmt` can make one access.
fn is_wide(stmt: &Stmt, access: &Access) -> bool {
    let (parts, bytes) = (stmt.wide_parts(), stmt.wide_bytes());
    matches!(access.memory, Memory::Global(_) | Memory::Shared(_))
        && !access.once
        && parts.len() > 1
        && bytes.is_power_of_two()
        && (4..=WIDEST_ACCESS).contains(&(bytes as usize))
        && parts.iter().any(|(_, value)| value.ty() == access.ty)
        && (parts.iter()).all(|(at, value)| at.is_multiple_of(value.ty().size()))
}

/// Whether `op` suits its operands, and can give a `ty`.
fn gives(op: &Op, ty: Scalar) -> bool {
    use BinaryOp::{And, Or, Xor};
    use Scalar::{BF16, Bool, F16, F32, U32};
    let all = |values: &[&Value]| values.iter().all(|value| value.ty() == ty);
    match op {
        Op::Unary(op, a) => all(&[a]) && !ty.is_half() && (ty != Bool || *op == UnaryOp::Not),
        Op::Binary(op, a, b) => {
            all(&[a, b]) && !ty.is_half() && (ty != Bool || matches!(op, And | Or | Xor))
        }
        Op::Compare(op, a, b) => {
            ty == Bool
                && a.ty() == b.ty()
                && (a.ty() != Bool || matches!(op, CompareOp::Eq | CompareOp::Ne))
        }
        Op::Fma(a, b, c) => all(&[a, b, c]) && ty.is_float() && !ty.is_half(),
        Op::Select(condition, a, b) => all(&[a, b]) && condition.ty() == Bool,
        Op::Cast(a) => match (a.ty(), ty) {
            (F16 | BF16, other) | (other, F16 | BF16) => other == F32,
            (from, to) => to != Bool && (from != Bool || to.is_int()),
        },
        Op::Bitcast(a) => a.ty().size() == ty.size() && a.ty() != Bool && ty != Bool,
        Op::Read(var) => var.ty == ty,
        Op::Load(access) => access.ty == ty,
        Op::Atomic { access, value, .. } => access.ty == ty && all(&[value]),
        Op::CompareExchange {
            access,
            expected,
            new,
        } => access.ty == ty && all(&[expected, new]),
        Op::Input(input) => matches!(input, Input::Argument(_)) || ty == Scalar::Usize,
        Op::Check { holds, .. } => ty == Bool && all(&[holds]),
        Op::Within {
            value,
            least,
            greatest,
        } => ty.is_int() && all(&[value, least, greatest]),
        Op::Collective {
            kind: Collective::Broadcast(from),
            ..
        } if from.ty() != Scalar::Usize => false,
        Op::Collective {
            scope: Scope::Subgroup(size),
            ..
        } if !size.is_power_of_two() || *size > Scope::WIDEST_SUBGROUP => false,
        Op::Collective {
            kind: Collective::Ballot,
            scope,
            value,
            ..
        } => *scope != Scope::Group && value.ty() == Bool && ty == Scalar::U64,
        Op::Collective { value, .. } => !ty.is_half() && all(&[value]),
        Op::Param(_) => ty.size() >= 4,
        Op::Thread(_) => ty == U32,
        Op::Shuffle { value, lane, .. } => ty == U32 && all(&[value, lane]),
    }
}
