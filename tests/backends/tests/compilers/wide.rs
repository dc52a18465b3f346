//! Which accesses of whole kernels are merged, and that NVIDIA's compiler keeps them so.

use std::ffi::OsString;

use wavelaunch::prelude::*;
use wavelaunch::{IntoRange, Launch, Result};
use wavelaunch_codegen::c::{self, Dialect};
use wavelaunch_core::testing::{Schedule, compiler_input, with_schedule};
use wavelaunch_cuda::Nvrtc;
use wavelaunch_ir::passes::{Variant, compile};
use wavelaunch_ir::visit::access_of;
use wavelaunch_ir::{Kernel, Op, Program, Stmt};

use crate::machine_code::disassemble;
use crate::samples::{saxpy, slopes, smooth};
use crate::shaders::Platform;

const N: usize = 1 << 12;

#[kernel]
fn scale<T: Number>(item: Item<1>, a: T, x: &mut Array<T>) {
    x[item.index()] *= a;
}

#[kernel]
fn negate(item: Item<1>, x: &Array<bool>, out: &mut Array<bool>) {
    out[item.index()] = !x[item.index()];
}

#[kernel]
fn far_apart(item: Item<1>, u: &Array<f32>, out: &mut Array<f32>) {
    let [k] = item.index();
    out[k] = u[k - 4] + u[k] + u[k + 4];
}

#[derive(Clone, Copy, Element)]
struct Body {
    position: [f32; 2],
    steps: u32,
}

#[kernel]
fn advance(item: Item<1>, bodies: &mut Array<Body>) {
    let [i] = item.index();
    bodies[i].position[0] += 1.0;
    bodies[i].position[1] += 2.0;
    bodies[i].steps += 1;
}

#[kernel]
fn counted(item: Item<1>, x: &mut Array<u32>) {
    let [i] = item.index();
    x.atomic_add(0, x[i]);
}

/// What a launch compiles if each thread has `widen` neighbouring items.
pub fn widened<const RANK: usize>(
    launch: Launch<'_, RANK>,
    range: impl IntoRange<RANK>,
    widen: u32,
) -> Result<(Kernel, Variant)> {
    let mut schedule = Schedule::plain(&[1, 64][2 - RANK..]);
    (schedule.items[RANK - 1], schedule.widen) = (widen as usize, widen);
    compiler_input(with_schedule(launch, schedule), range)
}

/// The bytes of each load and of each store, largest first.
type Sizes = [Vec<u32>; 2];

/// Programs, with the accesses of a thread whose items are all in range.
fn programs() -> Result<Vec<(Program, Sizes)>> {
    let device = Device::open("cuda:0")?;
    let (x, mut y) = (Array::zeros(&device, N)?, Array::zeros(&device, N)?);
    let (flags, mut flags_out) = (Array::zeros(&device, N)?, Array::zeros(&device, N)?);
    let (plane, mut plane_out) = (
        Array::zeros(&device, [N, N])?,
        Array::zeros(&device, [N, N])?,
    );
    let (mut bytes, mut halves) = (Array::zeros(&device, N)?, Array::zeros(&device, N)?);
    let (mut doubles, mut bodies) = (Array::zeros(&device, N)?, Array::zeros(&device, N)?);
    let inner = [1..N - 1, 1..N - 1];
    let cases: [(_, &[u32], &[u32]); _] = [
        (widened(saxpy(2.0, &x, &mut y), N, 4)?, &[16; 2], &[16]),
        (widened(saxpy(2.0, &x, &mut y), 3..N, 2)?, &[8; 2], &[8]),
        (widened(scale(3u8, &mut bytes), N, 16)?, &[16], &[16]),
        (widened(scale(3u8, &mut bytes), N, 4)?, &[4], &[4]),
        (widened(scale(f16::ONE, &mut halves), N, 8)?, &[16], &[16]),
        (
            widened(scale(3f64, &mut doubles), N, 4)?,
            &[16; 2],
            &[16; 2],
        ),
        (
            widened(negate(&flags, &mut flags_out), N, 16)?,
            &[16],
            &[16],
        ),
        (
            widened(far_apart(&x, &mut y), 4..N - 4, 4)?,
            &[16; 3],
            &[16],
        ),
        (
            widened(slopes(&x, &mut halves), 1..N - 1, 4)?,
            &[16, 4, 4],
            &[8],
        ),
        (
            widened(smooth(&plane, &mut plane_out), inner, 4)?,
            &[16, 16, 16, 4, 4],
            &[16],
        ),
        (widened(advance(&mut bodies), N, 4)?, &[16; 3], &[16; 3]),
    ];
    let case = |((kernel, variant), loads, stores): ((_, _), &[u32], &[u32])| {
        let program = compile(&kernel, &variant).unwrap();
        (program, [loads.to_vec(), stores.to_vec()])
    };
    Ok(cases.map(case).into())
}

/// The accesses in the side of the program's last branch that full threads take.
fn sizes(program: &Program) -> Sizes {
    let Some(Stmt::If { then, .. }) = program.body.block.last() else {
        panic!("it has no guard:\n{program}");
    };
    let mut sizes = Sizes::default();
    for stmt in then {
        let bytes = access_of(stmt).map(|access| stmt.wide_bytes().max(access.ty.size()));
        match stmt {
            Stmt::Let(_, Op::Load(_)) | Stmt::WideLoad(..) => sizes[0].extend(bytes),
            Stmt::Store(..) | Stmt::WideStore(..) => sizes[1].extend(bytes),
            _ => {}
        }
    }
    sizes
        .iter_mut()
        .for_each(|all| all.sort_by(|a, b| b.cmp(a)));
    sizes
}

pub fn merges() {
    for (program, wanted) in programs().unwrap() {
        assert_eq!(sizes(&program), wanted, "{program}");
    }

    let device = Device::open("cuda:0").unwrap();
    let (x, mut y) = (
        Array::zeros(&device, N).unwrap(),
        Array::zeros(&device, N).unwrap(),
    );
    let (kernel, mut variant) = widened(saxpy(2.0, &x, &mut y), N, 4).unwrap();
    variant.known.aligned = vec![1];
    let program = compile(&kernel, &variant).unwrap();
    assert_eq!(sizes(&program), [vec![16, 4, 4, 4, 4], vec![16]]);

    let mut words = Array::zeros(&device, N).unwrap();
    let (kernel, variant) = widened(counted(&mut words), N, 4).unwrap();
    assert_eq!(sizes(&compile(&kernel, &variant).unwrap())[0], [4; 4]);
}

pub fn stay_wide(nvrtc: &Nvrtc, nvdisasm: &OsString) {
    for (program, wanted) in programs().unwrap() {
        let code = disassemble(nvrtc, nvdisasm, &c::write(&program, Dialect::Cuda), "sm_90");
        for (instruction, sizes) in ["LDG.E.128", "STG.E.128"].into_iter().zip(wanted) {
            let wanted = sizes.iter().filter(|bytes| **bytes == 16).count();
            assert_eq!(code.matches(instruction).count(), wanted, "{code}");
        }
    }
}

pub fn translate() {
    let programs = programs().unwrap().into_iter().map(|(program, _)| program);
    let programs: Vec<_> = programs.collect();
    for platform in Platform::ALL {
        platform.assert_translates(&programs);
    }
}

pub fn limits_registers() {
    let (mut program, _) = programs().unwrap().remove(0);
    for (threads, registers, groups, option) in
        [(256, 128, 2, 128), (100, 64, 8, 64), (800, 128, 1, 72)]
    {
        (program.threads, program.max_registers) = (Some(threads), Some(registers));
        let bounds = format!("__launch_bounds__({threads}, {groups})");
        assert!(c::write(&program, Dialect::Cuda).contains(&bounds));
        let options = [true, false].map(|ptx| Dialect::OpenCl { ptx }.register_option(&program));
        assert_eq!(options, [Some(option), None]);
    }
}
