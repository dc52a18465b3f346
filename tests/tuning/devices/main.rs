//! The tuner and source kernels, on every device.

mod kernels;
mod search_mode;
mod serving;
mod sources;
mod verification;
mod views;

use std::process::ExitCode;

fn main() -> ExitCode {
    let cases = [
        kernels::CASES,
        search_mode::CASES,
        serving::CASES,
        sources::CASES,
        verification::CASES,
        views::CASES,
    ]
    .concat();
    // SAFETY: no other thread has started.
    unsafe { wavelaunch_tests_harness::main(&cases) }
}
