//! From a kernel to a [`Program`].
//!
//! | File | Does |
//! | --- | --- |
//! | `liveness`, `divergence` | Find what differs from lane to lane |
//! | `translate`, with `flow` and `accesses` | Turn each statement into steps |
//! | `values`, `code` | Keep shared parts scalar, and move steps out of loops |
//! | `tidy` | Fuses steps, and drops copies |
//! | `assemble` | Finds room for the registers |

mod accesses;
mod assemble;
mod code;
mod divergence;
mod flow;
mod liveness;
mod tidy;
mod translate;
mod values;

use wavelaunch_ir::passes::lockstep::{Needs, unguard};
use wavelaunch_ir::{Error, Kernel};

use crate::program::Program;
use crate::run::Compiled;
use crate::step::{Kind, Step};
use crate::variant::Variant;
pub(crate) use code::Form;
use translate::Translator;
pub(crate) use values::Sum;

/// `kernel` is in the form for the variant's group.
pub(crate) fn compile(kernel: &Kernel, variant: Variant) -> Result<Compiled, Error> {
    let needs = Needs {
        proved: &variant.proved,
        keeps_accesses: variant.finds_races,
        turns: variant.takes_turns.then(|| &variant.group[..kernel.rank]),
    };
    let mut source = unguard(kernel, needs)?;
    divergence::flatten_exits(&mut source.body.block);
    let Translator {
        mut code,
        slots,
        mut regions,
        mut reports,
        ..
    } = Translator::run(kernel, &source, &variant);

    let end = || vec![Step::new(Kind::End, None, &[])];
    let [prologue, batch] = code.finish();
    let mut steps = [prologue, end(), batch, end()].concat();
    let merged = tidy::tidy(&mut steps, &code.registers);
    let has_barriers = steps.iter().any(|step| step.kind == Kind::BARRIER);
    // Lanes run each step together, so a wait matters only to faults.
    if !(variant.finds_races || steps.iter().any(|it| matches!(it.kind, Kind::Check(_)))) {
        steps.retain(|step| !matches!(step.kind, Kind::Wait { .. }));
    }
    for detail in reports.iter_mut().flat_map(|report| &mut report.details) {
        for reg in detail.base.iter_mut().chain(&mut detail.lanes) {
            *reg = merged.get(*reg);
        }
    }
    let batch = 1 + steps.iter().take_while(|it| it.kind != Kind::End).count();
    let layout = assemble::allocate(&steps, batch, &code.registers);
    let (instructions, batch) = assemble::assemble(&steps, batch, &code.registers, variant.isa);
    (regions.iter_mut()).for_each(|region| region.describe(&source));
    let streamed = steps
        .iter()
        .filter_map(|step| match (step.kind, &step.operands[..]) {
            (Kind::Load { memory, size, .. }, [_, _, _])
                if regions[memory as usize].is_global() =>
            {
                Some(size as usize)
            }
            _ => None,
        });
    let streamed: usize = streamed.sum();
    // Where branch after branch leaves the same lanes idle, as in a tree, those touch little.
    let is_fixed = |step: &&Step| matches!(step.kind, Kind::Branch(branch) if branch.is_fixed);
    let is_sparse = steps.iter().filter(is_fixed).count() > 2;
    let program = Program {
        variant,
        batch,
        rooms: layout.rooms,
        buffers: layout.buffers,
        splats: layout.splats,
        busy_bytes: layout.busy_bytes + streamed,
        is_sparse,
        has_barriers,
        slots,
        regions,
        reports,
    };
    Ok(Compiled {
        program: program.into(),
        instructions: instructions.into(),
    })
}
