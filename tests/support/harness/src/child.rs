//! Cases that run in a process of their own, to have their output or environment to themselves.

use std::env;
use std::ffi::OsString;
use std::process::{Command, ExitCode};
use std::sync::LazyLock;

use wavelaunch::{Device, Result};

use crate::{Case, engines};

/// Holds the name of the case that a child is to run.
const VARIABLE: &str = "WAVELAUNCH_TEST_CHILD";

/// Holds the name of the device that it is to run on.
const DEVICE_NAME: &str = "WAVELAUNCH_TEST_DEVICE_NAME";

/// The environment for a child process: this one's as it was before any driver loaded, since
/// Khronos' OpenCL loader cuts `OCL_ICD_FILENAMES` short. `main` must force it first of all.
pub static ENVIRONMENT: LazyLock<Vec<(OsString, OsString)>> =
    LazyLock::new(|| env::vars_os().collect());

/// A process that runs the case of that name, and in which `Device::best()` is `device`.
pub fn child(device: &Device, case: &str) -> Command {
    let mut command = Command::new(env::current_exe().expect("the test binary has a path"));
    command
        .envs(ENVIRONMENT.iter().cloned())
        .env(VARIABLE, case)
        .env("WAVELAUNCH_DEVICE", &device.info().id)
        .env(DEVICE_NAME, &device.info().name)
        .env(engines::VARIABLE, engines::PINNED.get())
        .env_remove("WAVELAUNCH_LOG");
    command
}

/// What a child wrote.
pub struct Printed {
    /// Its standard output.
    pub out: String,
    /// Its standard error.
    pub err: String,
}

/// Runs `body` in a new process in which `Device::best()` is `device`, and hands what it printed
/// to `check`. The child finds its way here by running the calling case, whose name is `case`.
pub fn in_child(
    device: &Device,
    case: &str,
    body: impl FnOnce() -> Result<()>,
    check: impl FnOnce(Printed),
) -> Result<()> {
    if env::var_os(VARIABLE).is_some() {
        return body();
    }
    check(run(&mut child(device, case)));
    Ok(())
}

/// As [`in_child`], once for each value of a variable.
pub fn in_children<const N: usize>(
    device: &Device,
    case: &str,
    (variable, values): (&str, [&str; N]),
    body: impl FnOnce() -> Result<()>,
    check: impl FnOnce([Printed; N]),
) -> Result<()> {
    if env::var_os(VARIABLE).is_some() {
        return body();
    }
    check(values.map(|value| run(child(device, case).env(variable, value))));
    Ok(())
}

fn run(child: &mut Command) -> Printed {
    let output = child.output().expect("the test binary starts");
    let [out, err] = [output.stdout, output.stderr].map(|x| String::from_utf8_lossy(&x).into());
    assert!(output.status.success(), "{}\n{out}\n{err}", output.status);
    Printed { out, err }
}

/// If this process is a child, runs its case.
pub(crate) fn serve(cases: &[Case]) -> Option<ExitCode> {
    let name = env::var(VARIABLE).ok()?;
    let case = cases.iter().find(|case| case.name == name);
    let case = case.unwrap_or_else(|| panic!("no case is named {name}"));
    engines::pin(&env::var(engines::VARIABLE).unwrap_or_default());
    let run = |device: Device| {
        assert_eq!(env::var(DEVICE_NAME).as_ref(), Ok(&device.info().name));
        (case.run)(&device)
    };
    Some(match Device::best().and_then(run) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    })
}
