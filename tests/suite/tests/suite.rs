//! Every case on every device.

use std::process::ExitCode;

fn main() -> ExitCode {
    // SAFETY: no other thread has started.
    unsafe { wavelaunch_tests_harness::main(&wavelaunch_tests::cases()) }
}
