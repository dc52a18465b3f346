//! Holds random kernels to the same code as plain Rust. The build script writes the kernels, and
//! this crate gives them data, runs them both ways, and compares.

mod arguments;
mod check;
mod data;
mod faults;
mod oracle;
pub mod plain;
mod rng;
pub mod settings;
mod tally;
mod variants;

use std::process::ExitCode;

use wavelaunch_tests_harness::Case;

pub use arguments::{Argument, Param, Role};
pub use check::Kernel;
pub use data::{Data, Scalar};
pub use rng::Rng;
pub use variants::Launcher;

/// The whole of the test binary's `main`.
///
/// # Safety
/// No other thread is running.
pub unsafe fn main(batch: &[(&Kernel, Case)]) -> ExitCode {
    let (shard, shards) = settings::shard();
    let mine = batch.iter().skip(shard).step_by(shards);
    let (kernels, cases): (Vec<_>, Vec<_>) = mine.copied().unzip();
    faults::catch_plain_panics();
    // SAFETY: the caller's promise.
    let code = unsafe { wavelaunch_tests_harness::main_on_each_engine(&cases) };
    match tally::report(&kernels) {
        true => code,
        false => ExitCode::FAILURE,
    }
}
