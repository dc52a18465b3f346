//! Refuses programs that are too large for a driver, which would not say so itself.

use wavelaunch_backend::{DeviceKind, Error, Info, Result};
use wavelaunch_ir::visit::breaks_out;
use wavelaunch_ir::{BufferSource, Program, Scalar, Stmt, Unroll};

use crate::fxc;
use crate::info::Facts;

/// The bytes that WGSL promises for a function's variables, and again for a module's. With 32 KiB,
/// NVIDIA's driver fails to make the pipeline, and wgpu then gives the device up as lost.
const MAX_ARRAY_BYTES: u64 = 8192;

/// Lavapipe keeps track of 80 nested branches, and silently takes every one that is deeper. This
/// leaves room for those in maths functions.
const DEEPEST: usize = 64;

/// A driver may nest all that follows an early exit.
fn depth(block: &[Stmt]) -> usize {
    let (mut exits, mut deepest) = (0, 0);
    for stmt in block {
        if let Some(inner) = stmt.blocks().map(|block| depth(block)).max() {
            // A loop that is partly unrolled has a branch around its rounds.
            let is_split = matches!(stmt, Stmt::Loop(it) if matches!(it.unroll, Unroll::By(_)));
            deepest = deepest.max(exits + 1 + usize::from(is_split) + inner);
            exits += usize::from(breaks_out(std::slice::from_ref(stmt)));
        }
    }
    deepest
}

pub(crate) fn check(program: &Program, facts: &Facts) -> Result<()> {
    check_bindings(program, facts)?;
    let info = &facts.info;
    let bytes = |len: u64, ty: Scalar| len * u64::from(ty.size().max(4));
    let body = &program.body;
    let privates = (body.privates.iter()).map(|private| bytes(private.len.into(), private.ty));
    let tables = (body.tables.iter()).map(|table| bytes(table.values.len() as u64, table.ty));
    check_arrays("fixed", privates.sum(), info)?;
    check_arrays("constant", tables.sum(), info)?;
    if facts.uses_fxc {
        fxc::check(program)?;
    }
    check_depth(program, info)
}

fn check_bindings(program: &Program, facts: &Facts) -> Result<()> {
    let limits = &facts.limits;
    let bindings = limits.max_storage_buffers_per_shader_stage.min(
        // Parameters may need one, and Metal counts all kinds of buffer together.
        (limits.max_buffers_and_acceleration_structures_per_shader_stage).saturating_sub(1),
    ) as usize;
    if program.buffers.len() <= bindings {
        return Ok(());
    }
    let sources = program.buffers.iter().map(|buffer| buffer.source);
    let own = sources.filter(|&one| one == BufferSource::Records).count();
    Err(Error::Unsupported(format!(
        "{} arrays are more than the {} that {} can bind to it through wgpu; merge arrays, \
             or split the kernel",
        program.buffers.len() - own,
        bindings.saturating_sub(own),
        facts.info.name,
    )))
}

fn check_arrays(kind: &str, bytes: u64, info: &Info) -> Result<()> {
    match bytes {
        ..=MAX_ARRAY_BYTES => Ok(()),
        _ => Err(Error::Unsupported(format!(
            "its {kind} arrays take {bytes} bytes together, at 4 or more a number, which is more \
             than the {MAX_ARRAY_BYTES} that {} allows through wgpu; keep them in an `Array`, or \
             use another backend",
            info.name
        ))),
    }
}

fn check_depth(program: &Program, info: &Info) -> Result<()> {
    if info.kind != DeviceKind::Emulated {
        return Ok(());
    }
    match depth(&program.body.block) {
        ..=DEEPEST => Ok(()),
        depth => Err(Error::Unsupported(format!(
            "its branches, loops and early exits come to {depth} levels, more than the {DEEPEST} \
             that {} can follow; join some exits with `||`, or use another device",
            info.name
        ))),
    }
}
