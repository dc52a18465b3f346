//! The process that restores a GPU's clocks if the search that changed them is killed.
//!
//! Its standard input has a line with the original state. It answers with a line, and waits. If its
//! input then ends with nothing more in it, the search has gone without restoring the GPU.
//!
//! It must outlive whatever ends the search. So it has a process group of its own, which Ctrl-C does
//! not reach, and ignores the signal that a batch system sends to all of a job's processes. It is
//! also no child of the search, since Ray kills the children of a process that it ends.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{ChildStdin, Stdio};

use super::Original;
use crate::Result;
use crate::worker::program;

const SUBCOMMAND: &str = "guard-clocks";
/// Set for the guard itself, and not for the process that only starts it.
const IS_DETACHED: &str = "WAVELAUNCH_GUARD_IS_DETACHED";
const READY: &str = "ready";

pub(super) struct Guard(ChildStdin);

impl Guard {
    pub fn start(original: &Original) -> Result<Guard> {
        let mut command = program::command(SUBCOMMAND)?;
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut starter = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let pipes = starter.stdin.take().zip(starter.stdout.take());
        starter.wait()?;
        let (mut input, output) = pipes.ok_or("the guard has no pipes")?;
        writeln!(input, "{}", serde_json::to_string(original)?)?;
        let mut lines = BufReader::new(output).lines().map_while(Result::ok);
        match lines.any(|line| line == READY) {
            true => Ok(Guard(input)),
            false => Err("the process that would restore it did not start".into()),
        }
    }

    /// Tells it that the GPU is restored.
    pub fn release(mut self) {
        drop(writeln!(self.0, "restored"));
    }
}

/// Guards a GPU until the search has ended. A program that tunes must call this, with its standard
/// output, when its one argument is `guard-clocks`.
pub fn serve(out: &mut dyn Write) -> Result<()> {
    if std::env::var_os(IS_DETACHED).is_none() {
        let guard = program::command(SUBCOMMAND)?.env(IS_DETACHED, "1").spawn();
        return Ok(guard.map(drop)?);
    }
    ignore_signals();
    let mut lines = io::stdin().lines().map_while(Result::ok);
    let original = serde_json::from_str(&lines.next().unwrap_or_default());
    let original: Original = original.map_err(|_| "a guard is started by `wavelaunch tune`")?;
    writeln!(out, "{READY}").and_then(|()| out.flush())?;
    match lines.next() {
        Some(_) => Ok(()),
        None => original.restore(),
    }
}

#[cfg(unix)]
fn ignore_signals() {
    for signal in [
        libc::SIGHUP,
        libc::SIGINT,
        libc::SIGQUIT,
        libc::SIGTERM,
        libc::SIGUSR1,
        libc::SIGUSR2,
    ] {
        // SAFETY: to ignore a signal installs no handler.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
}

#[cfg(not(unix))]
fn ignore_signals() {}
