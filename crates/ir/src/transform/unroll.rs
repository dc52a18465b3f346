//! Loop unrolling: marks the loops that the device's compiler is asked to unroll.
//!
//! ```text
//! '0: for t0: u32 in 0..24 {  =>  '0: for t0: u32 in 0..24 unroll {
//!     t1: f32 = p0[t0]                t1: f32 = p0[t0]
//! }                               }
//! ```
//!
//! A private array stays in registers only if every index into it is a constant, and compilers
//! give up on unrolling sooner than that pays. They also stop at four rounds of a loop over an array,
//! which keeps too few loads in flight, or too few threads resident if the loop gathers. All other
//! loops are left to their judgement.

use std::collections::HashSet;

use crate::analysis::facts::cost;
use crate::visit::{access_of, array_access, assigned, contains, each_use, is_loop};
use crate::{Block, Body, Loop, Memory, Op, Stmt, Unroll, Value};

/// A longer loop walks an array that would not fit in registers anyway.
const MOST_TRIPS: u64 = 128;
/// Keeps compile times and the instruction cache in bounds.
const MOST_STATEMENTS: u64 = 8192;
/// Compilers unroll a shorter body far enough, and a longer one has loads enough of its own.
const MIDDLING: std::ops::RangeInclusive<u64> = 20..=48;
/// The rounds of such a body whose loads are kept in flight together.
const OVERLAPPED_ROUNDS: u32 = 8;
/// Left alone, NVIDIA's assembler stays within 32 registers by putting loads off. This many still
/// rule out no group size.
const OVERLAPPING_REGISTERS: u32 = 64;

/// The rounds of a loop that [`gathers`]. With four, its checks take so many registers that fewer
/// threads are resident.
const GATHERED_ROUNDS: u32 = 2;

/// Marks the loops that gain from unrolling, among those that have no mark yet. Loops that gather count
/// only if `counts_gathers`.
pub(crate) fn unroll(mut body: Body, counts_gathers: bool) -> Body {
    mark(&mut body.block, counts_gathers);
    body
}

fn mark(block: &mut Block, counts_gathers: bool) {
    for stmt in block {
        // Inner loops go first, since their marks decide the outer one's size.
        stmt.blocks_mut()
            .for_each(|inner| mark(inner, counts_gathers));
        let fits_registers = is_short(stmt) && steps_through_private(stmt);
        let waits = counts_gathers && gathers(stmt);
        match stmt {
            Stmt::Loop(it) if it.unroll != Unroll::Auto => {}
            Stmt::Loop(it) if fits_registers => it.unroll = Unroll::Full,
            Stmt::Loop(it) if overlaps_loads(it) => it.unroll = Unroll::By(OVERLAPPED_ROUNDS),
            Stmt::Loop(it) if waits => it.unroll = Unroll::By(GATHERED_ROUNDS),
            _ => {}
        }
    }
}

/// The registers to allow a marked body that overlaps loads, and has little else to spend them on.
pub(crate) fn max_registers(body: &Body) -> Option<u32> {
    let overlaps =
        |stmt: &Stmt| matches!(stmt, Stmt::Loop(it) if it.unroll == Unroll::By(OVERLAPPED_ROUNDS));
    (contains(&body.block, &overlaps) && size(&body.block) <= 3 * MIDDLING.end())
        .then_some(OVERLAPPING_REGISTERS)
}

/// Whether this is a cheap loop that starts anywhere, in which one load gives the index of another, as
/// over a row of a sparse matrix. Only other threads can hide that wait.
fn gathers(stmt: &Stmt) -> bool {
    let Stmt::Loop(looped) = stmt else {
        return false;
    };
    let (mut loaded, mut vars) = (HashSet::new(), HashSet::new());
    let (mut found, mut is_cheap) = (false, true);
    stmt.walk(&mut |inner| {
        let mut follows = matches!(inner, Stmt::Let(_, Op::Read(var)) if vars.contains(var));
        each_use(inner, |value| follows |= loaded.contains(&value));
        let is_load = matches!(inner, Stmt::Let(_, Op::Load(_)));
        found |= is_load && follows;
        is_cheap &= cost(inner) <= 1;
        match inner {
            Stmt::Let(temp, _) if is_load || follows => _ = loaded.insert(Value::Temp(*temp)),
            Stmt::Assign(var, _) if follows => _ = vars.insert(*var),
            _ => {}
        }
    });
    let is_ragged = looped.counter.is_some_and(|it| it.start.as_int().is_none());
    is_ragged && found && is_cheap && !contains(&looped.body, &is_loop)
}

/// Whether this is a loop with constant bounds that is small enough to be written out in full.
fn is_short(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Loop(looped) if looped.trips().is_some_and(|trips| {
        trips <= MOST_TRIPS && trips * size(&looped.body) <= MOST_STATEMENTS
    }))
}

/// Whether this is a straight loop of middling size that reads an array, from a constant to a
/// bound that is known only at run time. A loop over one row of a sparse matrix, which is often
/// short, starts elsewhere.
fn overlaps_loads(looped: &Loop) -> bool {
    let is_straight = |stmt: &Stmt| match stmt {
        Stmt::Let(_, op) => !op.has_effect(),
        _ => matches!(stmt, Stmt::Assign(..) | Stmt::If { .. }),
    };
    (looped.counter).is_some_and(|it| it.start.as_int().is_some() && it.end.as_int().is_none())
        && !contains(&looped.body, &|stmt| !is_straight(stmt))
        && contains(&looped.body, &|stmt| array_access(stmt).is_some())
        && MIDDLING.contains(&(1 + size(&looped.body)))
}

/// The statements that `block` has once its loops that are marked `Full` are written out.
fn size(block: &[Stmt]) -> u64 {
    let of = |stmt: &Stmt| match stmt {
        Stmt::Loop(looped) if looped.unroll == Unroll::Full => {
            looped.trips().unwrap_or(1) * size(&looped.body)
        }
        _ => 1 + stmt.blocks().map(|inner| size(inner)).sum::<u64>(),
    };
    block.iter().map(of).sum()
}

/// Whether an index into a private array follows from the counter, or from a variable that the
/// loop assigns.
fn steps_through_private(stmt: &Stmt) -> bool {
    let assigned = assigned(stmt);
    let mut moving: HashSet<_> = (stmt.counter().iter())
        .map(|it| Value::Temp(it.temp))
        .collect();
    let mut found = false;
    stmt.walk(&mut |inner| {
        found |= access_of(inner).is_some_and(|access| {
            matches!(access.memory, Memory::Private(_)) && moving.contains(&access.offset)
        });
        let mut moves = false;
        each_use(inner, |value| moves |= moving.contains(&value));
        let (temp, moves) = match inner {
            Stmt::Let(temp, Op::Read(var)) => (*temp, assigned.binary_search(var).is_ok()),
            Stmt::Let(temp, op) if op.is_pure() => (*temp, moves),
            _ if let Some(counter) = inner.counter() => (counter.temp, moves),
            _ => return,
        };
        if moves {
            moving.insert(Value::Temp(temp));
        }
    });
    found
}
