//! Holds each backend of the C family to the IR's meanings and the backend traits' promises, with
//! programs that are built by hand. They reach what a kernel's passes might fold away or never emit.

mod atomics;
mod case;
mod control;
mod operations;
mod queues;
mod wide;

use libtest_mimic::Arguments;
use wavelaunch_backend::{Hardware, Probe};
use wavelaunch_backend_tests::compilers::{TARGETS, assert_compile};
use wavelaunch_backend_tests::{hip_on_cuda, missing, needing, trial};
use wavelaunch_codegen::Needs;

use case::Case;

/// Each backend's name here, the tool that it needs, and how to find its devices.
const BACKENDS: [(&str, &str, Probe); 4] = [
    ("cuda", "cuda", wavelaunch_cuda::probe),
    ("hip_dialect", "cuda", hip_on_cuda::probe),
    ("hip", "hip", wavelaunch_hip::probe),
    ("opencl", "opencl", wavelaunch_opencl::probe),
];

fn cases() -> Vec<Case> {
    let groups = [
        operations::cases(),
        atomics::cases(),
        control::cases(),
        wide::cases(),
    ];
    groups.into_iter().flatten().collect()
}

/// What the case needs and the device lacks, if anything.
fn lack(hardware: &dyn Hardware, case: &Case) -> Option<&'static str> {
    let (info, needs) = (hardware.info(), Needs::of(&case.program));
    let f64 = (needs.f64 && !info.f64).then_some("f64");
    f64.or((needs.atomics64 && !info.atomics64).then_some("64-bit atomics"))
}

fn main() {
    let mut trials = Vec::new();
    for (backend, tool, probe) in BACKENDS {
        let hardware = match probe() {
            Ok(mut all) => all.remove(0),
            Err(reason) => {
                trials.push(missing(tool, reason, &format!("{backend}::every_case")));
                continue;
            }
        };
        for case in cases() {
            let (name, hardware) = (
                format!("{backend}::{}", case.program.name),
                hardware.clone(),
            );
            trials.push(match lack(&*hardware, &case) {
                Some(lack) => missing(lack, format!("needs {lack}"), &name),
                None => trial(&name, move || case.run(&*hardware)),
            });
        }
        for (name, test) in queues::TESTS {
            let hardware = hardware.clone();
            trials.push(trial(&format!("{backend}::{name}"), move || {
                test(&*hardware)
            }));
        }
    }
    for target in TARGETS {
        let name = format!("{}::compiles_for_{}", target.tool, target.architecture);
        trials.push(needing(
            target.tool,
            target.toolchain(),
            &name,
            |toolchain| {
                let programs: Vec<_> = cases().into_iter().map(|case| case.program).collect();
                assert_compile(&*toolchain, &programs);
            },
        ));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
