//! What the accesses to one array show of its layout, beyond their strides.

use std::collections::BTreeSet;

use wavelaunch_ir::visit::{access_of, each_operand};
use wavelaunch_ir::{Access, Body, Input, Memory, Op, Stmt, Temp, Value};

use super::live::Live;

/// All that the body does to one of the kernel's arrays.
pub(crate) fn accesses(body: &Body, array: usize) -> Vec<&Access> {
    let (mut found, live) = (Vec::new(), Live::of(body));
    let is_of_array = |it: &&Access| it.memory == Memory::Global(array as u32);
    body.walk(|stmt| found.extend(access_of(stmt).filter(|it| is_of_array(it) && live.has(stmt))));
    found
}

/// How many bytes of an element the accesses use, unless a field is picked at run time.
pub(super) fn bytes_used(accesses: &[&Access]) -> Option<u32> {
    let field = |it: &&Access| Some((it.offset.as_int()?, it.ty.size()));
    let fields: BTreeSet<_> = accesses.iter().map(field).collect::<Option<_>>()?;
    Some(fields.iter().map(|it| it.1).sum())
}

/// Whether an access moves along several of its array's axes at once, as `h[[i, d - i]]` does. No
/// order of the axes makes that contiguous. It is from item to item along `axis` of the range, or with
/// none, from round to round of some loop.
pub(crate) fn is_diagonal(body: &Body, accesses: &[&Access], axis: Option<usize>) -> bool {
    let mut sources = Vec::new();
    body.walk(|stmt| match (stmt, axis) {
        (Stmt::Let(temp, Op::Input(Input::Index(it))), Some(axis)) if usize::from(*it) == axis => {
            sources.push(*temp);
        }
        (_, None) => sources.extend(stmt.counter().map(|it| it.temp)),
        _ => {}
    });
    let is_in_several = |sources: &[Temp]| {
        let moving = computed_from(body, sources);
        let count = |it: &Access| it.index.iter().filter(|it| has(&moving, **it)).count();
        accesses.iter().any(|it| count(it) > 1)
    };
    match axis {
        Some(_) => is_in_several(&sources),
        None => sources.chunks(1).any(is_in_several),
    }
}

fn has(temps: &[bool], value: Value) -> bool {
    matches!(value, Value::Temp(temp) if temps[temp.id as usize])
}

/// For each temporary, whether it is computed from the sources. Conditions do not count, since a
/// bounds check would tie all of an access's indices together.
fn computed_from(body: &Body, sources: &[Temp]) -> Vec<bool> {
    let (mut temps, mut vars) = (
        vec![false; body.temps as usize],
        vec![false; body.vars.len()],
    );
    sources.iter().for_each(|it| temps[it.id as usize] = true);
    body.walk(|stmt| match stmt {
        Stmt::Assign(var, value) => vars[var.id as usize] |= has(&temps, *value),
        Stmt::Let(temp, op) => {
            let mut is_moving = false;
            match *op {
                Op::Read(var) => is_moving = vars[var.id as usize],
                Op::Within { value, .. } => is_moving = has(&temps, value),
                _ => each_operand(op, |value| is_moving |= has(&temps, value)),
            }
            temps[temp.id as usize] |= is_moving && temp.ty.is_int();
        }
        _ if let Some(it) = stmt.counter() => temps[it.temp.id as usize] |= has(&temps, it.start),
        _ => {}
    });
    temps
}
