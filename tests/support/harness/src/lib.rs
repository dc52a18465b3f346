//! Runs a list of cases on every device, as tests with names like `cuda:0::groups::tree_sum`.
//!
//! `WAVELAUNCH_DEVICE` narrows a run to one device. A backend with no device shows as skipped,
//! unless `WAVELAUNCH_REQUIRE`, a list with commas, names it.
//!
//! PoCL and lavapipe take minutes to compile a whole suite. So an emulated device, and the CPU when it
//! is pinned to an engine, run only a sample of the cases, unless one of those variables names the
//! device or the run has a filter.

mod child;
mod engines;
mod need;

use std::process::ExitCode;
use std::sync::LazyLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, panic, thread};

use libtest_mimic::{Arguments, Completion, Failed, Trial};
use wavelaunch::{Device, DeviceKind, ErrorKind};

pub use child::{ENVIRONMENT, Printed, child, in_child, in_children};
pub use need::Need;

const BACKENDS: [&str; 4] = ["cuda", "hip", "opencl", "wgpu"];

/// After this long a case counts as hung.
const PATIENCE: Duration = Duration::from_secs(600);

/// A sample has one case in this many.
const SAMPLE: usize = 8;

/// One test, for any device. It fails by an error or a panic.
#[derive(Clone, Copy)]
pub struct Case {
    /// Such as `groups::tree_sum`.
    pub name: &'static str,
    /// What a device must have to run it.
    pub needs: &'static [Need],
    /// The test, on a device that nothing else uses.
    pub run: fn(&Device) -> wavelaunch::Result<()>,
}

/// Defines `CASES` from functions and their needs: `cases!("groups": sums, tree[Group(256)])`.
#[macro_export]
macro_rules! cases {
    ($prefix:literal: $($run:ident $([$($need:ident $(($amount:expr))?),*])?),* $(,)?) => {
        pub(crate) const CASES: &[$crate::Case] = &[$($crate::Case {
            name: concat!($prefix, "::", stringify!($run)),
            needs: &[$($($crate::Need::$need $(($amount))?),*)?],
            run: $run,
        }),*];
    };
}

/// The whole of a test binary's `main`.
///
/// # Safety
/// No other thread is running: this sets `WAVELAUNCH_CACHE`, to keep off the user's disk cache.
pub unsafe fn main(cases: &[Case]) -> ExitCode {
    // SAFETY: the caller's promise.
    unsafe { main_with(cases, false) }
}

/// As [`main`], and also with the CPU pinned to each of its engines, as in `cpu-avx2::groups::tree_sum`,
/// and on the `check` device.
///
/// # Safety
/// As for [`main`].
pub unsafe fn main_on_each_engine(cases: &[Case]) -> ExitCode {
    // SAFETY: the caller's promise.
    unsafe { main_with(cases, true) }
}

unsafe fn main_with(cases: &[Case], on_each_engine: bool) -> ExitCode {
    // SAFETY: the caller promises that no other thread can be reading the environment.
    unsafe { env::set_var("WAVELAUNCH_CACHE", "off") };
    LazyLock::force(&ENVIRONMENT);
    if let Some(code) = child::serve(cases) {
        return code;
    }
    let arguments = Arguments::from_args();
    let trials = trials(cases, on_each_engine, arguments.filter.is_some());
    libtest_mimic::run(&arguments, trials).exit_code()
}

/// Whether `WAVELAUNCH_REQUIRE` names this backend or tool, so that its tests may not be skipped.
pub fn is_required(name: &str) -> bool {
    let required = env::var("WAVELAUNCH_REQUIRE").unwrap_or_default();
    required.split(',').any(|listed| listed.trim() == name)
}

fn trials(cases: &[Case], on_each_engine: bool, is_filtered: bool) -> Vec<Trial> {
    let mut trials = Vec::new();
    let named = (env::var("WAVELAUNCH_DEVICE").ok()).filter(|name| !name.is_empty());
    let devices = match &named {
        Some(name) => match Device::open(name) {
            Ok(device) => vec![device],
            Err(error) => return vec![missing(name, error.to_string(), true)],
        },
        None => {
            for backend in BACKENDS {
                if let Err(error) = Device::open(backend) {
                    trials.push(missing(backend, error.to_string(), is_required(backend)));
                }
            }
            let check = Device::open("check").ok().filter(|_| on_each_engine);
            Device::all().into_iter().chain(check).collect()
        }
    };
    for device in devices {
        let info = device.info();
        let id = &info.id;
        let is_asked_for = is_filtered || named.is_some() || is_required(info.backend);
        let pinned = engines::ENGINES
            .iter()
            .filter(|_| on_each_engine && id == "cpu");
        let labels = pinned.map(|(engine, _)| format!("{id}-{engine}"));
        for label in [id.clone()].into_iter().chain(labels) {
            let is_extra = info.kind == DeviceKind::Emulated || label != *id;
            let mut step = 1;
            if is_extra && !is_asked_for && cases.len() > SAMPLE {
                step = SAMPLE;
                let reason = format!("to save time; WAVELAUNCH_DEVICE={id} runs them all");
                let skip = move || Ok(Completion::ignored_with(reason));
                trials.push(Trial::ignorable_test(format!("{label}::other_cases"), skip));
            }
            for &case in cases.iter().step_by(step) {
                let (name, label) = (format!("{label}::{}", case.name), label.clone());
                trials.push(Trial::ignorable_test(name, move || watch(label, case)));
            }
        }
    }
    trials
}

/// Stands for all the cases of a backend that has no device.
fn missing(backend: &str, reason: String, required: bool) -> Trial {
    Trial::ignorable_test(format!("{backend}::every_case"), move || {
        if required {
            Err(reason.into())
        } else {
            Ok(Completion::ignored_with(reason))
        }
    })
}

/// Runs a case on a thread of its own, so that a hang fails one test and the rest still run.
fn watch(label: String, case: Case) -> Result<Completion, Failed> {
    let (sender, receiver) = mpsc::channel::<()>();
    let worker = thread::Builder::new()
        .name(format!("{label}::{}", case.name))
        .spawn(move || {
            let _hangs_up_when_done = sender;
            run(&label, case)
        })?;
    if receiver.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
        return Err(format!("still running after {PATIENCE:?}").into());
    }
    worker
        .join()
        .unwrap_or_else(|payload| panic::resume_unwind(payload))
}

fn run(label: &str, case: Case) -> Result<Completion, Failed> {
    let (id, engine) = label.split_once('-').unwrap_or((label, ""));
    let device = Device::open(id)?;
    let unmet = || case.needs.iter().find_map(|need| need.unmet(&device));
    if let Some(reason) = engines::pin(engine).or_else(unmet) {
        return Ok(Completion::ignored_with(reason));
    }
    // The last sync brings out any fault that the case did not expect.
    match (case.run)(&device).and_then(|()| device.sync()) {
        Ok(()) => Ok(Completion::Completed),
        Err(error)
            if error.kind() == ErrorKind::Unsupported && case.needs.contains(&Need::Optional) =>
        {
            Ok(Completion::ignored_with(error))
        }
        Err(error) => Err(error.into()),
    }
}
