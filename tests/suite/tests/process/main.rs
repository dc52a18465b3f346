//! What only a whole process shows: how it ends, a fork, and its memory.

#[cfg(unix)]
mod cases;

use std::process::ExitCode;

#[cfg(unix)]
use cases::CASES;

#[cfg(not(unix))]
const CASES: &[wavelaunch_tests_harness::Case] = &[];

fn main() -> ExitCode {
    // SAFETY: no other thread has started.
    unsafe {
        // Drivers then compile in every child.
        std::env::set_var("MESA_SHADER_CACHE_DISABLE", "true");
        wavelaunch_tests_harness::main(CASES)
    }
}
