//! Runs the suite in Oclgrind, an OpenCL simulator that reports races and stray accesses.
//!
//! The loader picks its driver once, so the cases run in a child process. Oclgrind's findings do not
//! change the exit code: they go to the standard error, which must stay empty.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use libtest_mimic::Arguments;
use wavelaunch_backend_tests::needing;

/// Set in the child.
const INSIDE: &str = "WAVELAUNCH_TEST_IN_OCLGRIND";

const DRIVERS: [&str; 2] = [
    "/usr/lib/oclgrind/liboclgrind-rt-icd.so",
    "/usr/lib64/liboclgrind-rt-icd.so",
];

const LEFT_OUT: &[&str] = &[
    // They race on purpose.
    "racy::",
    // Too slow for an interpreter.
    "large::",
    // So are these. The cases that remain, such as `sorting::narrow_values`, run each kernel.
    "sorting::any_",
    "sorting::indices",
    "sorting::keys_of_",
    "sorting::pairs_",
    "sorting::wide_",
    "selection::any_",
    "selection::wide_",
    "values::any_axes",
    "values::faults_name_",
    "values::items_run_",
    "values::items_with_loops",
    "values::strided_inputs",
    "values::the_bits_",
    // Oclgrind itself rounds twice in casting these to `f32`.
    "integers::of_i64",
    "integers::of_isize",
    // They print panics, and run no kernel.
    "views::slicing_out_of_range_panics",
    "strided::mistakes_panic",
    // Oclgrind runs one kernel at a time, and aborts if two threads start one.
    "devices::eight_threads_on_a_cold_kernel",
    "strided::interleaved_bytes",
    "threads::",
];

/// Runs the cases that `arguments` pick, and gives what Oclgrind reported.
fn findings(driver: &Path, name: &str, arguments: &[&str]) -> String {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::create_dir_all(&folder).unwrap();
    fs::write(
        folder.join("oclgrind.icd"),
        driver.as_os_str().as_encoded_bytes(),
    )
    .unwrap();
    let output = Command::new(env::current_exe().unwrap())
        .args(arguments)
        .arg("--test-threads=1")
        .envs([
            (INSIDE, "1"),
            ("WAVELAUNCH_DEVICE", "opencl"),
            ("WAVELAUNCH_TUNING", "model"),
            ("OCLGRIND_DATA_RACES", "1"),
            // It lacks some of the intrinsics that optimising brings in.
            ("OCLGRIND_BUILD_OPTIONS", "-cl-opt-disable"),
            ("OCLGRIND_MAX_ERRORS", "20"),
        ])
        .env("OCL_ICD_VENDORS", &folder)
        .env_remove("OCL_ICD_FILENAMES")
        .output()
        .unwrap();
    let [out, err] =
        [output.stdout, output.stderr].map(|x| String::from_utf8_lossy(&x).into_owned());
    assert!(output.status.success(), "{}\n{out}\n{err}", output.status);
    assert!(!out.contains(" 0 passed"), "{out}");
    err
}

fn race_free_cases_are_clean(driver: PathBuf) {
    let arguments: Vec<_> = LEFT_OUT.iter().flat_map(|name| ["--skip", name]).collect();
    let findings = findings(&driver, "oclgrind-clean", &arguments);
    assert!(findings.is_empty(), "{findings}");
}

/// This shows that Oclgrind is watching.
fn a_race_is_reported(driver: PathBuf) {
    let findings = findings(&driver, "oclgrind-racy", &["racy::"]);
    assert!(findings.contains("data race"), "{findings}");
}

fn main() -> ExitCode {
    if env::var_os(INSIDE).is_some() {
        // SAFETY: no other thread has started.
        return unsafe { wavelaunch_tests_harness::main(&wavelaunch_tests::cases()) };
    }
    let driver = (DRIVERS.map(PathBuf::from).into_iter())
        .find(|path| path.is_file())
        .ok_or("install oclgrind");
    let trials = vec![
        needing(
            "oclgrind",
            driver.clone(),
            "race_free_cases_are_clean",
            race_free_cases_are_clean,
        ),
        needing("oclgrind", driver, "a_race_is_reported", a_race_is_reported),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
