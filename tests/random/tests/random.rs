//! The kernels that the build script wrote, on every device.

use std::process::ExitCode;

// Random code is full of what lints are for.
#[allow(warnings, clippy::all, arithmetic_overflow, unconditional_panic)]
mod generated {
    use wavelaunch::f16;
    use wavelaunch_random_tests::{
        Data, Kernel, Param, Rng, Role, Scalar, random_enum, random_struct,
    };
    use wavelaunch_tests_harness::{Case, Need};
    use wavelaunch_tests_sketch::Transform::*;

    include!(concat!(env!("OUT_DIR"), "/batch.rs"));
}

fn main() -> ExitCode {
    // SAFETY: no other thread has started.
    unsafe { wavelaunch_random_tests::main(generated::BATCH) }
}
