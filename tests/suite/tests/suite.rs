//! Every case on every device.

use std::process::ExitCode;

fn main() -> ExitCode {
    // SAFETY: no other thread has started.
    unsafe { wavelaunch_tests_harness::main_on_each_engine(&wavelaunch_tests::cases()) }
}
