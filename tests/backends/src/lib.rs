//! What the tests of the CUDA, HIP and OpenCL backends share.

pub mod compilers;
pub mod hip_on_cuda;

use libtest_mimic::{Completion, Trial};

/// A test that needs `tool`, which is `found` or else missing for a reason. Without it the test is
/// skipped, or fails if `WAVELAUNCH_REQUIRE` lists the tool.
pub fn needing<T: Send + 'static>(
    tool: &str,
    found: Result<T, impl ToString>,
    name: &str,
    test: impl FnOnce(T) + Send + 'static,
) -> Trial {
    match found {
        Ok(found) => trial(name, || test(found)),
        Err(reason) => missing(tool, reason, name),
    }
}

/// Stands for a test that cannot run for want of `tool`.
pub fn missing(tool: &str, reason: impl ToString, name: &str) -> Trial {
    let required = wavelaunch_tests_harness::is_required(tool);
    let reason = reason.to_string();
    Trial::ignorable_test(name, move || {
        if required {
            Err(reason.into())
        } else {
            Ok(Completion::ignored_with(reason))
        }
    })
}

/// A test that fails by panicking.
pub fn trial(name: &str, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        test();
        Ok(())
    })
}
