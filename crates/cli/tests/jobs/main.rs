//! `wavelaunch tune`, `merge` and `report`, as a user runs them.

mod compilers;
#[cfg(target_os = "linux")]
mod durability;
mod files;
mod folder;
mod gpu;
mod host;
mod library;
mod mistakes;
mod opencl;
#[cfg(unix)]
mod patience;
mod planted;
mod results;
mod samples;
mod verification;

use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Trial};
use wavelaunch_tests_harness::{ENVIRONMENT, is_required};

type Case = (&'static str, fn());

/// Defines `CASES` from functions.
#[macro_export]
macro_rules! cases {
    ($($name:ident),* $(,)?) => {
        pub const CASES: &[$crate::Case] = &[$((stringify!($name), $name)),*];
    };
}

fn main() -> ExitCode {
    std::sync::LazyLock::force(&ENVIRONMENT);
    let has = |backend| is_required(backend) || wavelaunch::Device::open(backend).is_ok();
    let has_opencl = has("opencl");
    let has_cc = cfg!(unix) && Command::new("cc").arg("--version").output().is_ok();
    let groups = [
        ("opencl", opencl::CASES, has_opencl),
        ("opencl", opencl::ON_THE_CPU, opencl::is_on_the_cpu()),
        ("host", host::CASES, is_required("cc") || has_cc),
        #[cfg(target_os = "linux")]
        ("durability", durability::CASES, is_required("cc") || has_cc),
        ("library", library::CASES, is_required("cc") || has_cc),
        ("library", library::ON_OPENCL, has_opencl),
        ("compilers", compilers::CASES, is_required("cc") || has_cc),
        ("compilers", compilers::ON_OPENCL, has_opencl),
        ("fortran", compilers::IN_FORTRAN, compilers::has_fortran()),
        #[cfg(unix)]
        ("patience", patience::CASES, is_required("cc") || has_cc),
        ("planted", planted::CASES, is_required("cc") || has_cc),
        ("planted", planted::ON_OPENCL, has_opencl),
        (
            "verification",
            verification::CASES,
            is_required("cc") || has_cc,
        ),
        ("verification", verification::ON_OPENCL, has_opencl),
        ("cuda", gpu::ON_CUDA, has("cuda")),
        ("wgpu", gpu::ON_WGPU, has("wgpu")),
        ("samples", samples::CASES, true),
        ("samples", samples::ON_OPENCL, has_opencl),
        ("files", files::CASES, true),
        ("files", files::ON_THE_HOST, is_required("cc") || has_cc),
        ("mistakes", mistakes::CASES, true),
        ("results", results::CASES, true),
    ];
    let mut trials = Vec::new();
    for (group, cases, can_run) in groups {
        for &(name, case) in cases {
            let run = move || {
                case();
                Ok(())
            };
            trials.push(Trial::test(format!("{group}::{name}"), run).with_ignored_flag(!can_run));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
