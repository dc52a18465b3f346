//! Fails each call that a scenario makes to its device, one run for each call and way of failing.
//!
//! The device is a real one behind a fake, so results are real. `injector` fails its calls, and
//! `sweep` holds what every run must show. Each test has a process of its own, since settings are
//! read once.

mod injector;
mod scenarios;
mod sweep;
#[cfg(feature = "wgpu")]
mod wgpu;

use std::env;
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Completion, Failed, Trial};
use wavelaunch::{ErrorKind, Result};

/// Holds the name of the test that a child is to run.
const CHILD: &str = "INJECTION_TEST";
/// How a child says that the machine lacks its device.
const UNAVAILABLE: u8 = 77;
/// How it says that the device lacks something that no run requires.
const UNSUITED: u8 = 78;

struct Test {
    name: String,
    backend: &'static str,
    /// `WAVELAUNCH_TUNING`.
    tuning: &'static str,
    has_cache: bool,
    run: Box<dyn Fn() -> Result<()> + Send>,
}

impl Test {
    fn in_child(&self) -> Result<Completion, Failed> {
        let cache = tempfile::tempdir()?;
        let output = Command::new(env::current_exe()?)
            .env(CHILD, &self.name)
            .env("WAVELAUNCH_TUNING", self.tuning)
            .env(
                "WAVELAUNCH_CACHE",
                match self.has_cache {
                    true => cache.path().as_os_str(),
                    false => "off".as_ref(),
                },
            )
            .env_remove("WAVELAUNCH_ITEMS")
            // Or else PoCL compiles again for each group size.
            .env("POCL_WORK_GROUP_SPECIALIZATION", "0")
            .output()?;
        let [out, err] = [&output.stdout, &output.stderr].map(|x| String::from_utf8_lossy(x));
        let is_required = wavelaunch_tests_harness::is_required(self.backend);
        let is_skip = |code| code == UNSUITED || (code == UNAVAILABLE && !is_required);
        match output.status.code() {
            // A thread in the background can panic and leave the status alone.
            Some(0) if !err.contains("panicked") => {
                print!("{out}");
                Ok(Completion::Completed)
            }
            Some(code) if u8::try_from(code).is_ok_and(is_skip) => {
                Ok(Completion::ignored_with(err.trim()))
            }
            _ => Err(format!("{}\n{out}\n{err}", output.status).into()),
        }
    }
}

fn tests() -> impl Iterator<Item = Test> {
    let sweeps = scenarios::ALL.iter().map(|scenario| Test {
        name: format!("sweep::{}", scenario.name),
        backend: "opencl",
        tuning: scenario.tuning,
        has_cache: scenario.has_cache,
        run: Box::new(|| sweep::sweep(scenario)),
    });
    #[cfg(feature = "wgpu")]
    let sweeps = sweeps.chain(wgpu::tests());
    sweeps
}

fn main() -> ExitCode {
    let Ok(name) = env::var(CHILD) else {
        let trial = |test: Test| Trial::ignorable_test(test.name.clone(), move || test.in_child());
        return libtest_mimic::run(&Arguments::from_args(), tests().map(trial).collect())
            .exit_code();
    };
    let test = tests().find(|test| test.name == name);
    let Err(error) = (test.expect("the parent named a test").run)() else {
        return ExitCode::SUCCESS;
    };
    eprintln!("{error}");
    match error.kind() {
        ErrorKind::Unavailable => UNAVAILABLE.into(),
        _ => ExitCode::FAILURE,
    }
}
