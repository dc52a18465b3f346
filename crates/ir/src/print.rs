//! The IR as text, for reading. Nothing parses it.
//!
//! | Text | Is |
//! | --- | --- |
//! | `t3`, `v0`, `'1`, `site2` | A temporary, a variable, a label and a site |
//! | `g0`, `s0`, `p0`, `c0` | Global, shared and private memory, and a constant table |
//! | `t5: f32 = t3 * 2.0` | A [`Stmt::Let`]. A constant's type follows from those around it |
//! | `g0[t1, t2]` | An element of an array, in a kernel |
//! | `g0[t1][2]` | That element's third scalar, counted in the type that is accessed |
//! | `g0[t7]` | In a program, or in private memory or a table, a scalar at an offset |
//! | `[t8: f32, t9: f32] = wide g0[t7]` | One access to the scalars that lie end to end from there |
//! | `check(site0, t2; t0, t1)` | A check that `t2` holds, and the values that a fault reports |
//!
//! Other operations are written as calls, such as `sqrt(t1)`, `index(0)` and `select(t0, t1, t2)`.

use std::fmt::{self, Debug, Display, Formatter};

use crate::{
    Access, Body, Collective, Constant, Counter, Input, Kernel, Label, Layout, Loop, Memory, Op,
    ParamSource, Program, Scalar, Scope, SiteId, SiteKind, Stmt, Temp, UnaryOp, Unroll, Value, Var,
};

/// Implements `Display` with one expression for each type.
macro_rules! display {
    ($($ty:ty: |$this:ident, $f:ident| $code:expr;)*) => {$(
        impl Display for $ty {
            fn fmt(&self, $f: &mut Formatter<'_>) -> fmt::Result {
                let $this = self;
                $code
            }
        }
    )*};
}

display! {
    Temp: |temp, f| write!(f, "t{}", temp.id);
    Var: |var, f| write!(f, "v{}", var.id);
    Label: |label, f| write!(f, "'{}", label.0);
    SiteId: |site, f| write!(f, "site{}", site.0);
    Value: |value, f| match value {
        Value::Constant(constant) => write!(f, "{constant}"),
        Value::Temp(temp) => write!(f, "{temp}"),
    };
    Constant: |constant, f| match constant.ty {
        Scalar::Bool => write!(f, "{}", constant.bits != 0),
        Scalar::F64 => write!(f, "{:?}", constant.as_float()),
        Scalar::F16 | Scalar::BF16 | Scalar::F32 => write!(f, "{:?}", constant.as_float() as f32),
        _ => write!(f, "{}", constant.as_int()),
    };
    Memory: |memory, f| match memory {
        Memory::Global(id) => write!(f, "g{id}"),
        Memory::Shared(id) => write!(f, "s{id}"),
        Memory::Private(id) => write!(f, "p{id}"),
        Memory::Table(id) => write!(f, "c{id}"),
    };
    Layout: |layout, f| match layout.scalar {
        Some(scalar) => write!(f, "{scalar}"),
        None => write!(f, "{} bytes", layout.size),
    };
    Access: |access, f| match (&access.index[..], access.offset) {
        ([], offset) => write!(f, "{}[{offset}]", access.memory),
        (index, offset) if offset.as_int() == Some(0) => {
            write!(f, "{}[{}]", access.memory, list(index))
        }
        (index, offset) => write!(f, "{}[{}][{offset}]", access.memory, list(index)),
    };
    Input: |input, f| match input {
        Input::Shape { array, axis } => write!(f, "shape(g{array}, {axis})"),
        other => f.write_str(&name(other)),
    };
    UnaryOp: |op, f| f.write_str(&name(op).replace("ln1p", "ln_1p"));
    Body: |body, f| write_body(f, body);
    Stmt: |stmt, f| write_stmt(f, stmt);
    Op: |op, f| write_op(f, op);
    Kernel: |kernel, f| write_kernel(f, kernel);
    Program: |program, f| write_program(f, program);
}

fn list(values: &[impl Display]) -> String {
    let texts: Vec<_> = values.iter().map(ToString::to_string).collect();
    texts.join(", ")
}

/// A variant in snake case: `GroupSize(0)` gives `group_size(0)`.
fn name(variant: &impl Debug) -> String {
    let mut text = String::new();
    for letter in format!("{variant:?}").chars() {
        if letter.is_uppercase() && text.ends_with(char::is_alphanumeric) {
            text.push('_');
        }
        text.push(letter.to_ascii_lowercase());
    }
    text
}

fn flag(is_set: bool, text: &str) -> &str {
    if is_set { text } else { "" }
}

fn write_kernel(f: &mut Formatter<'_>, kernel: &Kernel) -> fmt::Result {
    let group = match kernel.sees_group {
        true => ", sees its group",
        false => flag(kernel.cooperates, ", cooperates"),
    };
    let exact = flag(kernel.exact, ", exact");
    writeln!(
        f,
        "kernel {}, rank {}{group}{exact}",
        kernel.name, kernel.rank
    )?;
    for (id, ty) in kernel.arguments.iter().enumerate() {
        writeln!(f, "argument({id}): {ty}")?;
    }
    for (id, array) in kernel.arrays.iter().enumerate() {
        let (name, element, rank) = (&array.name, array.element, array.rank);
        let writable = flag(array.writable, ", writable");
        writeln!(f, "g{id}: {name}, of {element}, rank {rank}{writable}")?;
    }
    for (id, array) in kernel.shared.iter().enumerate() {
        writeln!(f, "s{id}: {}, of {}", array.name, array.element)?;
    }
    for (id, site) in kernel.sites.iter().enumerate() {
        let kind = match &site.kind {
            SiteKind::Index { array } => format!("index of {array}"),
            SiteKind::Fixed(text) => format!("{text:?}"),
            SiteKind::Endless(label) => format!("{label} never ends"),
            SiteKind::Panic(_) => "panic".to_owned(),
            SiteKind::Print(_) | SiteKind::PrintError(_) => "print".to_owned(),
        };
        writeln!(f, "site{id}: {kind}, line {}", site.location.line)?;
    }
    write_body(f, &kernel.body)
}

fn write_program(f: &mut Formatter<'_>, program: &Program) -> fmt::Result {
    writeln!(
        f,
        "program {}{}",
        program.name,
        flag(program.exact, ", exact")
    )?;
    if let Some(threads) = program.threads {
        writeln!(f, "threads: {threads}")?;
    }
    if let Some(registers) = program.max_registers {
        writeln!(f, "registers: at most {registers}")?;
    }
    for (id, param) in program.params.iter().enumerate() {
        let source = match param.source {
            ParamSource::Input(input) => input.to_string(),
            ParamSource::Offset { array } => format!("offset(g{array})"),
            ParamSource::Stride { array, axis } => format!("stride(g{array}, {axis})"),
            other => name(&other),
        };
        writeln!(f, "param({id}): {} = {source}", param.ty)?;
    }
    for (id, buffer) in program.buffers.iter().enumerate() {
        let writable = flag(buffer.writable, ", writable");
        writeln!(f, "g{id}: {}{writable}", buffer.name)?;
    }
    for (id, block) in program.shared.iter().enumerate() {
        writeln!(f, "s{id}: {} bytes", block.bytes)?;
    }
    write_body(f, &program.body)
}

fn write_body(f: &mut Formatter<'_>, body: &Body) -> fmt::Result {
    for (id, private) in body.privates.iter().enumerate() {
        writeln!(f, "p{id}: [{}; {}]", private.ty, private.len)?;
    }
    for (id, table) in body.tables.iter().enumerate() {
        writeln!(f, "c{id}: [{}] = [{}]", table.ty, list(&table.values))?;
    }
    writeln!(f, "{{")?;
    write_block(f, &body.block, 4)?;
    writeln!(f, "}}")
}

fn write_block(f: &mut Formatter<'_>, block: &[Stmt], indent: usize) -> fmt::Result {
    for stmt in block {
        write!(f, "{:indent$}{stmt}", "")?;
        for (index, inner) in stmt.blocks().enumerate() {
            if index == 0 || !inner.is_empty() {
                writeln!(f, "{} {{", flag(index > 0, " else"))?;
                write_block(f, inner, indent + 4)?;
                write!(f, "{:indent$}}}", "")?;
            }
        }
        writeln!(f)?;
    }
    Ok(())
}

/// Leaves out the blocks inside.
fn write_stmt(f: &mut Formatter<'_>, stmt: &Stmt) -> fmt::Result {
    match stmt {
        Stmt::Let(temp, op) => write!(f, "{temp}: {} = {op}", temp.ty),
        Stmt::Assign(var, value) => write!(f, "{var}: {} = {value}", var.ty),
        Stmt::Store(access, value) => write!(f, "{access}: {} = {value}", access.ty),
        Stmt::WideLoad(_, access) => write!(f, "[{}] = wide {access}", typed_parts(stmt)),
        Stmt::WideStore(access, _) => write!(f, "wide {access} = [{}]", typed_parts(stmt)),
        Stmt::If { condition, .. } => write!(f, "if {condition}"),
        Stmt::Loop(looped) => write_loop_head(f, looped),
        Stmt::Block { label, .. } => write!(f, "{label}:"),
        Stmt::Break(label) => write!(f, "break {label}"),
        Stmt::Barrier(_) => write!(f, "barrier"),
        Stmt::Print { site, values } => write!(f, "print({site}; {})", list(values)),
        Stmt::Shared { id, shape } => write!(f, "shared(s{id}; {})", list(shape)),
    }
}

fn typed_parts(stmt: &Stmt) -> String {
    let typed = |(_, value): (u32, Value)| format!("{value}: {}", value.ty());
    list(&Vec::from_iter(stmt.wide_parts().into_iter().map(typed)))
}

fn write_loop_head(f: &mut Formatter<'_>, looped: &Loop) -> fmt::Result {
    write!(f, "{}: ", looped.label)?;
    match looped.counter {
        Some(Counter { temp, start, end }) => {
            write!(f, "for {temp}: {} in {start}..{end}", temp.ty)
        }
        None => write!(f, "loop"),
    }?;
    match looped.unroll {
        Unroll::Auto => Ok(()),
        Unroll::Full => write!(f, " unroll"),
        Unroll::By(rounds) => write!(f, " unroll({rounds})"),
    }
}

fn write_op(f: &mut Formatter<'_>, op: &Op) -> fmt::Result {
    match op {
        Op::Unary(UnaryOp::Neg, a) => write!(f, "-{a}"),
        Op::Unary(UnaryOp::Not, a) => write!(f, "!{a}"),
        Op::Unary(op, a) => write!(f, "{op}({a})"),
        Op::Binary(op, a, b) => match op.symbol() {
            Some(symbol) => write!(f, "{a} {symbol} {b}"),
            None => write!(f, "{}({a}, {b})", name(op)),
        },
        Op::Compare(op, a, b) => write!(f, "{a} {} {b}", op.symbol()),
        Op::Fma(a, b, c) => write!(f, "fma({a}, {b}, {c})"),
        Op::Select(condition, a, b) => write!(f, "select({condition}, {a}, {b})"),
        Op::Cast(a) => write!(f, "cast({a})"),
        Op::Bitcast(a) => write!(f, "bitcast({a})"),
        Op::Read(var) => write!(f, "{var}"),
        Op::Load(access) => write!(f, "{}{access}", flag(access.once, "once ")),
        Op::Atomic { op, access, value } => write!(f, "atomic_{}({access}, {value})", name(op)),
        Op::CompareExchange {
            access,
            expected,
            new,
        } => {
            write!(f, "compare_exchange({access}, {expected}, {new})")
        }
        Op::Input(input) => write!(f, "{input}"),
        Op::Check {
            site,
            holds,
            details,
        } => {
            let separator = flag(!details.is_empty(), "; ");
            write!(f, "check({site}, {holds}{separator}{})", list(details))
        }
        Op::Within {
            value,
            least,
            greatest,
        } => write!(f, "within({value}, {least}..={greatest})"),
        Op::Collective {
            kind, scope, value, ..
        } => {
            match scope {
                Scope::Group => write!(f, "group_")?,
                Scope::Subgroup(size) => write!(f, "subgroup{size}_")?,
            }
            match kind {
                Collective::Reduce(op) => write!(f, "{}({value})", name(op)),
                Collective::PrefixSum => write!(f, "prefix_sum({value})"),
                Collective::Broadcast(from) => write!(f, "broadcast({value}, {from})"),
                Collective::Ballot => write!(f, "ballot({value})"),
            }
        }
        Op::Param(id) => write!(f, "param({id})"),
        Op::Thread(input) => write!(f, "thread.{}", name(input)),
        Op::Shuffle { kind, value, lane } => write!(f, "shuffle_{}({value}, {lane})", name(kind)),
    }
}
