//! The process that restores a GPU's clocks if the search that changed them is killed.
//!
//! Its standard input has a line that names the GPU. It takes a lock for that, since a second search
//! would take this one's settings for the original ones, and answers with a line. The next line has
//! the original state. If its input then ends with nothing more in it, the search has gone without
//! restoring the GPU.
//!
//! It must outlive whatever ends the search. So it has a process group of its own, which Ctrl-C does
//! not reach, and ignores the signal that a batch system sends to all of a job's processes. It is
//! also no child of the search, since Ray kills the children of a process that it ends.

use std::fs::{File, TryLockError};
use std::io::{self, BufRead, BufReader, Write};
use std::process::{ChildStdin, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use super::Original;
use crate::Result;
use crate::files::about;
use crate::worker::program;

const SUBCOMMAND: &str = "guard-clocks";
const READY: &str = "ready";
/// How long the guard of a search that has just ended is given to go.
const PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct Guard(ChildStdin);

impl Guard {
    /// Returns once no other search can change the GPU that has this name.
    pub fn start(gpu: &str) -> Result<Guard> {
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
        writeln!(input, "{gpu}")?;
        let mut lines = BufReader::new(output).lines().map_while(Result::ok);
        match lines.next().as_deref() {
            Some(READY) => Ok(Guard(input)),
            Some(why) => Err(why.into()),
            None => Err("the process that would restore it did not start".into()),
        }
    }

    /// Tells it what to restore.
    pub fn protect(&mut self, original: &Original) -> Result<()> {
        Ok(writeln!(self.0, "{}", serde_json::to_string(original)?)?)
    }

    /// Tells it that the GPU is restored.
    pub fn release(mut self) {
        drop(writeln!(self.0, "restored"));
    }
}

/// Guards a GPU until the search has ended. A program that tunes must call this, with its standard
/// output, when its first argument is `guard-clocks`. Unless the second is `--detached`, this only
/// starts the guard.
pub fn serve(is_detached: bool, out: &mut dyn Write) -> Result<()> {
    if !is_detached {
        let guard = program::command(SUBCOMMAND)?.arg("--detached").spawn();
        return Ok(guard.map(drop)?);
    }
    ignore_signals();
    let mut lines = io::stdin().lines().map_while(Result::ok);
    let held = lock(
        &lines
            .next()
            .ok_or("a guard is started by `wavelaunch tune`")?,
    );
    let answer = held
        .as_ref()
        .map_or_else(ToString::to_string, |_| READY.to_owned());
    writeln!(out, "{answer}").and_then(|()| out.flush())?;
    let original = lines
        .next()
        .map(|line| serde_json::from_str::<Original>(&line));
    match (original.transpose()?, lines.next()) {
        (Some(original), None) => original.restore(),
        _ => Ok(()),
    }
}

fn lock(gpu: &str) -> Result<File> {
    let path = std::env::temp_dir().join(format!(".wavelaunch-{gpu}.lock"));
    let opened = File::options().append(true).create(true).open(&path);
    // Another user's can still be read, which is enough to lock it.
    let file = opened
        .or_else(|_| File::open(&path))
        .map_err(about(&path))?;
    let began = Instant::now();
    while let Err(TryLockError::WouldBlock) = file.try_lock() {
        if began.elapsed() > PATIENCE {
            return Err(
                "another search is setting its clocks or its power limit; wait for that".into(),
            );
        }
        thread::sleep(PATIENCE / 100);
    }
    Ok(file)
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
