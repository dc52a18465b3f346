//! The process that runs a job's kernel, so that a crash or a hang costs only that process.
//!
//! It is this program again, started in the job's folder. Its standard input has a `Setup` and then
//! `Request`s, each a line of JSON. Each gets a line on its standard output, marked apart from what
//! kernels print, which holds a value or a failure. That for the `Setup` is a `Target`.

mod client;
mod criterion;
mod device;
mod host;
mod pool;
pub(crate) mod program;
mod sensors;
mod supervisor;
mod variant;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use wavelaunch_core::tuner::untyped::Meter;
use wavelaunch_tune::json::{self, FailureJson};
use wavelaunch_tune::record::ReportRecord;
use wavelaunch_tune::{FailureKind, Inspect, Params, Passed, failure};

pub(crate) use client::Pulse;
pub(crate) use pool::{Kernels, Pool, Resolved};
pub use program::set_program;
pub(crate) use sensors::Sensing;
pub use variant::Variant;

use crate::Result;
use crate::files::about;
use crate::job::Kernel;
use sensors::Sensors;

const MARK: &str = "wavelaunch-reply ";

/// The bytes of an output that are read at once, which is a whole number of any scalar.
const PIECE: usize = 16 << 20;

/// Runs a job's kernel in this process. Its fatal error means that the device may be lost.
type LocalRunner<'a> = dyn Inspect<Error = wavelaunch::Error> + 'a;

type Stop = wavelaunch_tune::Stop<wavelaunch::Error>;

/// Answers requests with a runner that has just been opened.
type Serve<'a> = &'a mut dyn FnMut(Target, &mut LocalRunner<'_>) -> Result<()>;

/// A configuration as a JSON object.
#[derive(Serialize, Deserialize)]
pub(crate) struct ParamsJson(#[serde(with = "json::AsParams")] pub Params);

/// What all of a search's workers have in common.
#[derive(Clone)]
pub(crate) struct Place {
    pub device: Option<String>,
    pub platform: Option<[usize; 2]>,
    pub sensing: Sensing,
    /// Where they run.
    pub folder: PathBuf,
    /// See [`Setup::scratch`].
    pub scratch: PathBuf,
    pub timeout: Duration,
    /// Whether what kernels print is printed here too.
    pub echoes: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Setup {
    pub kernel: Kernel,
    pub device: Option<String>,
    /// In place of that, an OpenCL platform's number and that of a device in it.
    pub platform: Option<[usize; 2]>,
    pub sensing: Sensing,
    /// The arguments in which marks have crashed or hung the kernel.
    pub fragile: Vec<usize>,
    /// A private folder, which the worker removes if the command dies.
    pub scratch: PathBuf,
}

/// What a worker has opened.
#[derive(Serialize, Deserialize)]
pub(crate) struct Target {
    /// Names the kernel, the device and the sizes.
    pub report: ReportRecord,
    pub driver: String,
    /// The most items in a group. Host code has none.
    pub max_threads: Option<u32>,
    /// The GPU's number in NVML, if that is needed.
    pub gpu: Option<u32>,
}

/// Each is a method of the supervisor, and gets its value.
#[derive(Serialize, Deserialize)]
enum Request {
    Compile(Vec<ParamsJson>, Duration),
    Verify(ParamsJson),
    Probe(ParamsJson, usize),
    Blank(ParamsJson),
    Sample(ParamsJson, usize),
    Power(ParamsJson, f64),
    Observe(ParamsJson, f64),
    Save(ParamsJson, Vec<(usize, PathBuf)>),
}

/// Answers requests until the parent has gone. A program that tunes must call this, with its
/// standard output, when its one argument is `worker`.
pub fn serve(out: &mut dyn Write) -> Result<()> {
    let first = io::stdin().lines().next().transpose()?.unwrap_or_default();
    let setup = serde_json::from_str(&first);
    let setup: Setup = setup.map_err(|_| "a worker is started by `wavelaunch tune`")?;
    let requests = listen(setup.scratch.clone());
    let mut answer = |target: Target, runner: &mut LocalRunner<'_>| {
        let sensors = Sensors {
            sensing: &setup.sensing,
            kernel: &setup.kernel,
            meter: target.gpu.map(Meter::at).transpose()?,
        };
        let overflow = setup.kernel.overflow()?;
        reply(out, Ok(target))?;
        requests.iter().try_for_each(|request| match request {
            Request::Compile(batch, patience) => {
                let batch: Vec<Params> = batch.into_iter().map(|params| params.0).collect();
                reply(out, runner.compile(&batch, patience))
            }
            Request::Verify(params) => match &overflow {
                Some(why) => reply::<()>(out, Err(Stop::failed(FailureKind::WrongResult, why))),
                None => reply(out, runner.verify(&params.0)),
            },
            Request::Probe(params, output) => reply(out, runner.probe(&params.0, output)),
            Request::Blank(params) => reply(out, runner.blank(&params.0)),
            Request::Sample(params, runs) => reply(out, runner.sample(&params.0, runs)),
            Request::Power(params, seconds) => {
                reply(out, sensors.power(runner, &params.0, seconds))
            }
            Request::Observe(params, seconds) => {
                reply(out, sensors.observe(runner, &params.0, seconds))
            }
            Request::Save(params, files) => {
                reply(out, save(runner, &setup.kernel, &params.0, &files))
            }
        })
    };
    let served = match setup.kernel.language.backend() {
        Some(backend) => device::open(&setup, backend, &mut answer),
        None => host::open(&setup, &mut answer),
    };
    served.or_else(|error| reply::<()>(out, Err(Stop::failed(FailureKind::DidNotLaunch, error))))
}

fn reply<T: Serialize>(out: &mut dyn Write, outcome: Result<T, Stop>) -> Result<()> {
    let outcome = outcome.map_err(|stop| match stop {
        Stop::Failed(failure) => failure,
        Stop::Late => failure(FailureKind::Hung, "its time ran out"),
        // A lost device ends only this worker, so it is one configuration's crash.
        Stop::Fatal(lost) => failure(FailureKind::Crashed, lost),
    });
    let json = serde_json::to_string(&outcome.map_err(FailureJson))?;
    // SAFETY: a null stream stands for all of them. What a kernel has printed may be waiting in one.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    out.write_all(format!("\n{MARK}{json}\n").as_bytes())?;
    Ok(out.flush()?)
}

/// A failure of the worker's own files.
fn lost(error: crate::Error) -> Stop {
    Stop::failed(FailureKind::Crashed, error)
}

/// See [`Supervisor::save`](supervisor::Supervisor::save).
fn save(
    runner: &mut LocalRunner<'_>,
    kernel: &Kernel,
    params: &Params,
    files: &[(usize, PathBuf)],
) -> Result<(Passed, Vec<bool>), Stop> {
    let passed = runner.verify(params)?;
    let save_one = |(position, path): &(usize, PathBuf)| {
        let size = kernel
            .passed_args()
            .nth(*position)
            .map_or(0, |arg| arg.size());
        let mut file = File::create(path).map_err(about(path)).map_err(lost)?;
        for start in (0..size).step_by(PIECE) {
            let Some(piece) = runner.read(params, *position, start..size.min(start + PIECE))?
            else {
                return Ok(false);
            };
            (file.write_all(&piece.to_bytes()).map_err(about(path))).map_err(lost)?;
        }
        Ok(true)
    };
    Ok((
        passed,
        files.iter().map(save_one).collect::<Result<_, Stop>>()?,
    ))
}

/// Reads requests on a thread of its own, which ends the process when the command has gone, even
/// if a kernel is hanging.
fn listen(scratch: PathBuf) -> mpsc::Receiver<Request> {
    unsafe extern "C" {
        /// Unlike `exit` it runs no handlers, which would wait for the kernel.
        safe fn _exit(status: std::ffi::c_int) -> !;
    }
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || {
        let lines = io::stdin().lines().map_while(|line| line.ok());
        for request in lines.map_while(|line| serde_json::from_str(&line).ok()) {
            drop(sender.send(request));
        }
        drop(fs::remove_dir_all(scratch));
        _exit(1)
    });
    requests
}
