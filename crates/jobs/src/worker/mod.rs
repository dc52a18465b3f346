//! The process that runs a job's kernel, so that a crash or a hang costs only that process.
//!
//! It is this program again, started in the job's folder. Each `Request` is a line of JSON on its
//! standard input, and gets a line on its standard output, marked apart from what kernels print.

mod client;
mod device;
mod host;
mod supervisor;

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::mpsc;
use std::{fs, thread};

use serde::{Deserialize, Serialize};
use wavelaunch::{FailureKind, Value};
use wavelaunch_tune::record::{Report, Trial};

pub(crate) use supervisor::Supervisor;

use crate::Result;
use crate::job::Kernel;

const MARK: &str = "wavelaunch-reply ";

type Config = Vec<(String, Value)>;

/// A configuration, as it is sent.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Params(#[serde(with = "wavelaunch_tune::json::pairs")] pub Config);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Setup {
    pub kernel: Kernel,
    pub device: Option<String>,
    pub energy: bool,
    /// An empty folder, which the worker removes if the command dies.
    pub scratch: PathBuf,
}

/// What a worker has opened.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Target {
    /// Names the kernel, the device and the sizes.
    pub report: Report,
    pub driver: String,
}

#[derive(Serialize, Deserialize)]
enum Request {
    /// Comes first, and gets a [`Target`].
    Start(Box<Setup>),
    Compile(Vec<Params>),
    Measure {
        params: Params,
        best_seconds: Option<f64>,
    },
    Retime(Vec<Trial>),
}

/// Runs one kernel's configurations. An error means that the device may be lost.
trait Bench {
    /// Compiles these on all cores, ready to be measured.
    fn compile(&mut self, configs: &[Config]);

    /// Verifies and times a configuration, briefly if it is far from the best time so far. The first
    /// that succeeds gives the answers that the job does not.
    fn measure(&mut self, config: &Config, best_seconds: Option<f64>) -> wavelaunch::Result<Trial>;

    /// Times the finalists again, taking turns.
    fn retime(&mut self, finalists: &mut [Trial]) -> wavelaunch::Result<()>;
}

/// Answers requests until the parent has gone. A program that tunes must call this, with its
/// standard output, when its one argument is `worker`.
pub fn serve(out: &mut dyn Write) -> Result<()> {
    let requests = listen();
    let Request::Start(setup) = requests.recv()? else {
        return Err("a worker is started by `wavelaunch tune`".into());
    };
    let opened = match setup.kernel.language.backend() {
        Some(backend) => device::open(*setup, backend),
        None => host::open(*setup),
    };
    let mut bench = match opened {
        Ok((target, bench)) => reply(out, Ok(target)).map(|()| bench)?,
        Err(error) => return reply::<()>(out, Err(error)),
    };
    for request in requests {
        match request {
            Request::Start(_) => reply::<()>(out, Err("the worker has started".into())),
            Request::Compile(batch) => {
                bench.compile(&batch.into_iter().map(|params| params.0).collect::<Vec<_>>());
                reply(out, Ok(()))
            }
            Request::Measure {
                params: Params(config),
                best_seconds,
            } => {
                let trial = bench.measure(&config, best_seconds);
                let crashed = |lost| Trial::failed(config, FailureKind::Crashed, format!("{lost}"));
                reply(out, Ok(trial.unwrap_or_else(crashed)))
            }
            Request::Retime(mut finalists) => {
                let retimed = bench.retime(&mut finalists);
                reply(out, retimed.map(|()| finalists).map_err(Into::into))
            }
        }?;
    }
    Ok(())
}

fn reply<T: Serialize>(out: &mut dyn Write, reply: Result<T>) -> Result<()> {
    let json = serde_json::to_string(&reply.map_err(|error| error.to_string()))?;
    out.write_all(format!("\n{MARK}{json}\n").as_bytes())?;
    Ok(out.flush()?)
}

/// Reads requests on a thread of its own, which ends the process when the command has gone, even
/// if a kernel is hanging.
fn listen() -> mpsc::Receiver<Request> {
    unsafe extern "C" {
        /// Unlike `exit` it runs no handlers, which would wait for the kernel.
        safe fn _exit(status: std::ffi::c_int) -> !;
    }
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || {
        let mut scratch = None;
        let lines = io::stdin().lines().map_while(|line| line.ok());
        for request in lines.map_while(|line| serde_json::from_str(&line).ok()) {
            if let Request::Start(setup) = &request {
                scratch = Some(setup.scratch.clone());
            }
            drop(sender.send(request));
        }
        drop(scratch.map(fs::remove_dir_all));
        _exit(1)
    });
    requests
}
