//! `wavelaunch tune`, `merge` and `report`, as a user runs them.

mod accuracy;
mod compilers;
#[cfg(target_os = "linux")]
mod durability;
mod files;
mod folder;
mod gpu;
mod host;
mod library;
#[cfg(unix)]
mod live;
mod mistakes;
mod opencl;
#[cfg(unix)]
mod patience;
mod planted;
mod results;
mod samples;
mod samples_0_2;
mod verification;

use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Trial};
use wavelaunch_tests_harness::{ENVIRONMENT, is_required};

use compilers::{calls, fortran, options};

type Case = (&'static str, fn());

/// Defines a list of cases from functions. Unless it is named, it is `CASES`.
#[macro_export]
macro_rules! cases {
    ($list:ident: $($name:ident),* $(,)?) => {
        pub const $list: &[$crate::Case] = &[$((stringify!($name), $name)),*];
    };
    ($($name:ident),* $(,)?) => {
        $crate::cases!(CASES: $($name),*);
    };
}

fn main() -> ExitCode {
    std::sync::LazyLock::force(&ENVIRONMENT);
    let has = |backend| is_required(backend) || wavelaunch::Device::open(backend).is_ok();
    let has_opencl = has("opencl");
    let has_cc =
        is_required("cc") || (cfg!(unix) && Command::new("cc").arg("--version").output().is_ok());
    let groups = [
        ("opencl", opencl::CASES, has_opencl),
        ("opencl", opencl::ON_THE_CPU, opencl::is_on_the_cpu()),
        ("host", host::CASES, has_cc),
        #[cfg(target_os = "linux")]
        ("durability", durability::CASES, has_cc),
        ("library", library::CASES, has_cc),
        ("library", library::ON_OPENCL, has_opencl),
        ("options", options::CASES, has_cc),
        ("options", options::ON_OPENCL, has_opencl),
        ("calls", calls::CASES, has_cc),
        ("calls", calls::ON_OPENCL, has_opencl),
        ("fortran", fortran::CASES, fortran::has_fortran()),
        #[cfg(unix)]
        ("patience", patience::CASES, has_cc),
        ("accuracy", accuracy::CASES, has_cc),
        #[cfg(unix)]
        ("live", live::CASES, has_cc),
        ("planted", planted::CASES, has_cc),
        ("planted", planted::ON_OPENCL, has_opencl),
        ("verification", verification::CASES, has_cc),
        ("verification", verification::ON_OPENCL, has_opencl),
        ("cuda", gpu::ON_CUDA, has("cuda")),
        ("wgpu", gpu::ON_WGPU, has("wgpu")),
        ("samples", samples::CASES, true),
        ("samples", samples::ON_OPENCL, has_opencl),
        ("samples_0_2", samples_0_2::CASES, true),
        ("samples_0_2", samples_0_2::ON_OPENCL, has_opencl),
        ("files", files::CASES, true),
        ("files", files::ON_THE_HOST, has_cc),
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
