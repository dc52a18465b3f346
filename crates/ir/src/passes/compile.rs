//! Runs the passes in order.

use std::fmt::Display;

use super::collectives::collectives;
use super::contract::contract;
use super::endless::{bound_loops, mark_loops};
use super::entry::entry;
use super::faults::faults;
use super::layout::layout;
use super::link::link;
use super::narrow::narrow;
use super::params::ParamTable;
use super::races::mark_once;
use super::variant::{Variant, check_variant};
use crate::analysis::shared::{Shape, shapes};
use crate::analysis::uniformity::Uniformity;
use crate::records::MAX_VALUES;
use crate::simplify::{Given, simplify, simplify_given};
use crate::transform::combine::combine;
use crate::transform::cooperate::cooperate;
use crate::transform::offsets::share_offsets;
use crate::transform::predicate::predicate;
use crate::transform::rebase::rebase;
use crate::transform::scratch::Scratch;
use crate::transform::specialise::specialise;
use crate::transform::unroll::{max_registers, unroll};
use crate::transform::widen::widen;
use crate::validate::{self, Invalid};
use crate::{Body, Error, Kernel, Op, Program, Stmt};

/// Far beyond every device, and small enough that sums of them cannot overflow.
const MAX_SHARED_BYTES: u64 = 1 << 30;

/// Makes one variant of a kernel, as it was lowered, into a program.
pub fn compile(kernel: &Kernel, variant: &Variant) -> Result<Program, Error> {
    compile_observed(kernel, variant, &mut |_, _| {})
}

/// As [`compile`], and shows `observe` the name and the result of each stage.
pub fn compile_observed(
    kernel: &Kernel,
    variant: &Variant,
    observe: &mut dyn FnMut(&str, &dyn Display),
) -> Result<Program, Error> {
    let threads = check_variant(kernel, variant)?;
    check_sites(kernel)?;
    let of_arrays = Given {
        arrays: &kernel.arrays,
        ..Given::default()
    };
    let of_variant = Given {
        group: (variant.constant_group).then(|| &variant.schedule.group[..kernel.rank]),
        proved: Some(&variant.proved),
        ..of_arrays
    };
    let (schedule, known) = (&variant.schedule, &variant.known);
    let mut params = ParamTable::new(variant.wide);

    observe("kernel", kernel);
    debug_check("kernel", kernel, validate::kernel);
    let mut stage = |name: &str, body: Body| {
        observe(name, &body);
        debug_check(name, &body, validate::body);
        body
    };

    let mut body = stage("simplify", simplify(mark_loops(kernel)));
    if kernel.cooperates {
        Uniformity::of(kernel, &body).error.map_or(Ok(()), Err)?;
    }
    if !kernel.exact {
        body = stage("contract", contract(&body));
    }
    body = stage("drop_proved", simplify_given(body, of_variant));
    body = stage("endless", bound_loops(kernel, body));
    let shapes = shapes(kernel, &body)?;
    check_shapes(kernel, &shapes)?;
    if schedule.specialise {
        body = stage("specialise", specialise(kernel, &body, known).0);
    }
    body = stage("races", mark_once(kernel, body));

    let size = threads.unwrap_or(1);
    let mut scratch = Scratch::new(shapes.len(), variant.shared_bytes, size as usize);
    let launch = (schedule, known, variant.wide);
    let (mut once, mut registers) = (None, None);
    if schedule.stage > 0
        && let Some(together) = cooperate(kernel, &body, launch, &mut scratch)
    {
        body = stage("cooperate", together.body);
        (once, registers) = (Some(together.once), together.registers);
    }
    body = stage(
        "entry",
        entry(kernel, variant, (&body, once.as_deref()), &mut params),
    );
    body = stage("share_loads", simplify_given(body, of_arrays));
    if once.is_some() {
        body = stage("share_offsets", share_offsets(&body));
    }
    if schedule.combine > 0 {
        let launch = (schedule, params.size_type);
        body = stage("combine", combine(kernel, &body, launch, &mut scratch));
    }

    let cooperates = kernel.cooperates || schedule.cooperates();
    body = stage("faults", faults(kernel, cooperates, body, &mut params));
    let shared = shapes.iter().map(|shape| shape.bytes);
    let mut shared: Vec<_> = shared.chain(scratch.sizes()).collect();
    if cooperates {
        let lanes = variant.subgroup;
        body = stage("collectives", collectives(&body, size, lanes, &mut shared));
    }
    body = stage(
        "layout",
        layout(kernel, known, &body, &shapes, size, &mut params),
    );
    if schedule.specialise && !variant.wide {
        body = stage(
            "rebase",
            rebase(
                kernel,
                if schedule.widen > 1 {
                    &known.aligned
                } else {
                    &[]
                },
                &body,
            ),
        );
    }
    body = stage("narrow", simplify(narrow(&body)));
    if once.is_some() {
        body = stage("predicate", predicate(&body));
    }
    // Long rows lose by it, so it is left to a choice that refinement can take back.
    let counts_gathers = schedule.specialise && !cooperates;
    body = stage("unroll", unroll(body, counts_gathers));
    // A constant group size already tells the device's compiler how many it can spend.
    let registers = registers.or(max_registers(&body).filter(|_| threads.is_none()));
    if schedule.specialise || schedule.stage > 0 || schedule.widen > 1 {
        let is_narrow = !variant.wide;
        body = stage("widen", widen(kernel, known, is_narrow, &params.list, body));
    }

    let program = link(kernel, body, threads, registers, &params, &shared);
    observe("program", &program);
    debug_check("program", &program, validate::program);
    Ok(program)
}

fn debug_check<T: Display>(stage: &str, code: &T, validate: fn(&T) -> Result<(), Invalid>) {
    if cfg!(debug_assertions)
        && let Err(invalid) = validate(code)
    {
        panic!("invalid IR at the stage `{stage}`: {invalid}\n{code}");
    }
}

fn check_sites(kernel: &Kernel) -> Result<(), Error> {
    let mut result = Ok(());
    kernel.body.walk(|stmt| {
        if let Stmt::Print { site, values } | Stmt::Let(_, Op::Check { site, details: values, .. }) = stmt
            && values.len() > MAX_VALUES
        {
            let message = format!(
                "this message shows {} numbers, and a kernel can report {MAX_VALUES} at once; show fewer",
                values.len()
            );
            result = Err(Error::at(kernel.sites[site.0 as usize].location, message));
        }
    });
    result
}

fn check_shapes(kernel: &Kernel, shapes: &[Shape]) -> Result<(), Error> {
    for (array, shape) in kernel.shared.iter().zip(shapes) {
        if shape.bytes > MAX_SHARED_BYTES {
            let message = format!(
                "the shared array `{}`, of shape {:?}, takes {} bytes, which is more than any device has; make it smaller",
                array.name, shape.extents, shape.bytes
            );
            return Err(Error::at(array.location, message));
        }
    }
    Ok(())
}
