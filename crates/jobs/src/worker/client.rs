//! Starting a worker, asking it things, and ending it.

use std::collections::VecDeque;
use std::fmt;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use wavelaunch_tune::{FailureKind, Stop};

use super::{MARK, Request};
use crate::{Error, Result};

/// How many of the worker's last lines a crash's message shows.
const LAST_WORDS: usize = 5;

/// A worker process, which is killed when this is dropped.
pub struct Worker {
    child: Child,
    requests: ChildStdin,
    replies: Receiver<Vec<u8>>,
    last_words: Arc<Mutex<VecDeque<String>>>,
    listener: JoinHandle<()>,
}

/// Why a request got no answer.
pub enum Lost {
    /// The job cannot be run at all.
    Refused(String),
    Crashed(String),
    Hung(Duration),
}

impl Lost {
    /// What it means for the configuration that was running.
    pub fn into_stop(self) -> Stop<Error> {
        match self {
            Lost::Refused(message) => Stop::Fatal(message.into()),
            Lost::Crashed(_) => Stop::failed(FailureKind::Crashed, self),
            Lost::Hung(_) => Stop::failed(FailureKind::Hung, self),
        }
    }
}

impl fmt::Display for Lost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Lost::Refused(message) | Lost::Crashed(message) => f.write_str(message),
            Lost::Hung(limit) => write!(f, "it did not end within {limit:?}"),
        }
    }
}

/// Calls `each` on every line of a stream, in pieces of at most `most` bytes.
fn listen(
    stream: impl Read + Send + 'static,
    most: u64,
    mut each: impl FnMut(&[u8]) + Send + 'static,
) -> JoinHandle<()> {
    thread::spawn(move || {
        let (mut stream, mut line) = (BufReader::new(stream), Vec::new());
        while let Ok(1..) = (&mut stream).take(most).read_until(b'\n', &mut line) {
            each(&line);
            line.clear();
        }
    })
}

impl Worker {
    pub fn spawn(folder: &Path) -> Result<Worker> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("worker").current_dir(folder);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command
            .spawn()
            .map_err(|error| format!("cannot start a worker: {error}"))?;
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(requests), Some(stdout), Some(stderr)) = pipes else {
            return Err("the worker has no pipes".into());
        };
        let (sender, replies) = mpsc::channel();
        listen(stdout, 64 << 20, move |line| {
            if let Some(reply) = line.strip_prefix(MARK.as_bytes()) {
                drop(sender.send(reply.to_vec()));
            }
        });
        let last_words = Arc::new(Mutex::new(VecDeque::new()));
        let words = Arc::clone(&last_words);
        let shows_log = std::env::var_os("WAVELAUNCH_LOG").is_some_and(|value| value != "0");
        let listener = listen(stderr, 500, move |line| {
            let line = String::from_utf8_lossy(line).into_owned();
            if shows_log {
                log::info!("{}", line.trim_end());
            }
            let mut words = words.lock().unwrap_or_else(PoisonError::into_inner);
            if words.len() == LAST_WORDS {
                words.pop_front();
            }
            words.push_back(line);
        });
        Ok(Worker {
            child,
            requests,
            replies,
            last_words,
            listener,
        })
    }

    /// After an error the worker is of no further use.
    pub fn ask<T: DeserializeOwned>(
        &mut self,
        request: &Request,
        limit: Duration,
    ) -> Result<T, Lost> {
        let line = serde_json::to_string(request).map_err(|e| Lost::Refused(e.to_string()))?;
        self.take_last_words();
        // A worker that has died shows as a closed pipe below.
        drop(self.requests.write_all((line + "\n").as_bytes()));
        match self.replies.recv_timeout(limit) {
            Ok(reply) => match serde_json::from_slice::<Result<T, String>>(&reply) {
                Ok(reply) => reply.map_err(Lost::Refused),
                Err(error) => Err(Lost::Crashed(format!(
                    "the worker's reply was garbled: {error}"
                ))),
            },
            Err(RecvTimeoutError::Timeout) => Err(Lost::Hung(limit)),
            Err(RecvTimeoutError::Disconnected) => {
                wait_for(Duration::from_secs(1), || self.listener.is_finished());
                let status = self.end();
                if status.is_some_and(was_told_to_stop) {
                    return Err(Lost::Refused("the worker was told to stop".to_owned()));
                }
                let status = status.map_or("no status".to_owned(), |status| status.to_string());
                let message = format!("the worker ended with {status}\n{}", self.take_last_words());
                Err(Lost::Crashed(message.trim_end().to_owned()))
            }
        }
    }

    fn take_last_words(&self) -> String {
        let mut words = self
            .last_words
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        words.drain(..).collect()
    }

    /// A process that is stuck in a driver cannot be killed at once, so this does not wait for ever.
    fn end(&mut self) -> Option<ExitStatus> {
        drop(self.child.kill());
        wait_for(Duration::from_secs(30), || {
            !matches!(self.child.try_wait(), Ok(None))
        });
        self.child.try_wait().ok()?
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.end();
    }
}

/// By SIGHUP, SIGINT or SIGTERM, as at a batch job's time limit. No configuration is to blame for that.
#[cfg(unix)]
fn was_told_to_stop(status: ExitStatus) -> bool {
    use std::os::unix::process::ExitStatusExt;
    matches!(status.signal(), Some(1 | 2 | 15))
}

#[cfg(not(unix))]
fn was_told_to_stop(_: ExitStatus) -> bool {
    false
}

fn wait_for(limit: Duration, mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() && start.elapsed() < limit {
        thread::sleep(Duration::from_millis(2));
    }
}
