//! The process that runs a job's kernel, so that a crash or a hang costs only that process.
//!
//! It is this program again, started in the job's folder. Its standard input has a `Setup` and then
//! `Request`s, each a line of JSON. Each gets a line on its standard output, marked apart from what
//! kernels print, which holds a value or a failure. That for the `Setup` is a `Target`.

mod client;
mod device;
mod host;
mod supervisor;

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, thread};

use serde::{Deserialize, Serialize};
use wavelaunch_tune::json::{self, FailureJson};
use wavelaunch_tune::record::ReportRecord;
use wavelaunch_tune::{
    Criterion, Data, ElementType, Expected, FailureKind, Leeway, Method, Params, Runner, Stop,
    Tolerance, failure,
};

pub(crate) use supervisor::Supervisor;

use crate::Result;
use crate::job::{Arg, Fill, Kernel};

const MARK: &str = "wavelaunch-reply ";

/// Runs a job's kernel in this process. Its fatal error means that the device may be lost.
type LocalRunner<'a> = dyn Runner<Error = wavelaunch::Error> + 'a;

/// Answers requests with a runner that has just been opened.
type Serve<'a> = &'a mut dyn FnMut(Target, &mut LocalRunner<'_>) -> Result<()>;

/// A configuration as a JSON object.
#[derive(Serialize, Deserialize)]
pub(crate) struct ParamsJson(#[serde(with = "json::AsParams")] pub Params);

#[derive(Serialize, Deserialize)]
pub(crate) struct Setup {
    pub kernel: Kernel,
    pub device: Option<String>,
    pub energy: bool,
    /// The arguments in which marks have crashed or hung the kernel.
    pub fragile: Vec<usize>,
    /// An empty folder, which the worker removes if the command dies.
    pub scratch: PathBuf,
}

/// What a worker has opened.
#[derive(Serialize, Deserialize)]
pub(crate) struct Target {
    /// Names the kernel, the device and the sizes.
    pub report: ReportRecord,
    pub driver: String,
}

/// Each is a method of [`Runner`], and gets its value.
#[derive(Serialize, Deserialize)]
enum Request {
    Compile(Vec<ParamsJson>, Duration),
    Verify(ParamsJson),
    Probe(ParamsJson, usize),
    Blank(ParamsJson),
    Sample(ParamsJson, usize),
    Power(ParamsJson, f64),
}

/// Answers requests until the parent has gone. A program that tunes must call this, with its
/// standard output, when its one argument is `worker`.
pub fn serve(out: &mut dyn Write) -> Result<()> {
    let first = io::stdin().lines().next().transpose()?.unwrap_or_default();
    let setup = serde_json::from_str(&first);
    let setup: Setup = setup.map_err(|_| "a worker is started by `wavelaunch tune`")?;
    let requests = listen(setup.scratch.clone());
    let mut answer = |target, runner: &mut LocalRunner<'_>| {
        reply(out, Ok(target))?;
        requests.iter().try_for_each(|request| match request {
            Request::Compile(batch, patience) => {
                let batch: Vec<Params> = batch.into_iter().map(|params| params.0).collect();
                reply(out, runner.compile(&batch, patience))
            }
            Request::Verify(params) => reply(out, runner.verify(&params.0)),
            Request::Probe(params, output) => reply(out, runner.probe(&params.0, output)),
            Request::Blank(params) => reply(out, runner.blank(&params.0)),
            Request::Sample(params, runs) => reply(out, runner.sample(&params.0, runs)),
            Request::Power(params, seconds) => reply(out, runner.power(&params.0, seconds)),
        })
    };
    let served = match setup.kernel.language.backend() {
        Some(backend) => device::open(setup, backend, &mut answer),
        None => host::open(setup, &mut answer),
    };
    served.or_else(|error| reply::<()>(out, Err(Stop::failed(FailureKind::DidNotLaunch, error))))
}

fn reply<T: Serialize>(
    out: &mut dyn Write,
    outcome: Result<T, Stop<wavelaunch::Error>>,
) -> Result<()> {
    let outcome = outcome.map_err(|stop| match stop {
        Stop::Failed(failure) => failure,
        Stop::Late => failure(FailureKind::Hung, "its time ran out"),
        // A lost device ends only this worker, so it is one configuration's crash.
        Stop::Fatal(lost) => failure(FailureKind::Crashed, lost),
    });
    let json = serde_json::to_string(&outcome.map_err(FailureJson))?;
    out.write_all(format!("\n{MARK}{json}\n").as_bytes())?;
    Ok(out.flush()?)
}

impl Setup {
    /// How the array at `position` is verified.
    fn criterion(&self, position: usize, arg: &Arg) -> Result<Criterion<'static>> {
        let expected = match &arg.answer {
            Some(fill) => {
                // One number is the answer for each element, or else for their sum.
                let is_total = arg.method == Method::Sum && matches!(fill, Fill::Repeat(_));
                let len = if is_total { None } else { arg.len };
                let bytes = Arg { len, ..arg.clone() }.bytes(fill)?;
                let element = ElementType::scalar(arg.element.scalar());
                Expected::Answer(Cow::Owned(Data::from_bytes(element, &bytes)))
            }
            None if arg.read_only => Expected::Unchanged,
            None => Expected::Reference,
        };
        let (absolute, relative) = arg.tolerance.filter(|_| arg.output).unwrap_or_default();
        let is_fragile = self.fragile.contains(&position);
        Ok(Criterion {
            position,
            expected,
            method: if arg.output || arg.read_only {
                arg.method
            } else {
                Method::Nothing
            },
            tolerance: Tolerance { absolute, relative },
            leeway: if is_fragile {
                Leeway::None
            } else {
                Leeway::Any
            },
        })
    }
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
