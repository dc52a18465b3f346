//! Starting a worker, asking it things, and ending it.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use wavelaunch_tune::FailureKind;
use wavelaunch_tune::json::FailureJson;

use super::{MARK, Place, program};
use crate::{Error, Result};

pub type Stop = wavelaunch_tune::Stop<Error>;

/// Called once a request is sent, and again after each time that it gives, until there is a reply.
/// Its error ends the search.
pub type Pulse = Arc<dyn Fn() -> Result<Duration> + Send + Sync>;

/// How many of the worker's last lines a crash's message shows.
const LAST_WORDS: usize = 5;

/// A worker process, which is killed when this is dropped.
pub struct Worker {
    child: Child,
    requests: ChildStdin,
    replies: Receiver<Vec<u8>>,
    last_words: Arc<Mutex<VecDeque<String>>>,
    listener: JoinHandle<()>,
    /// The time that a whole trial has.
    timeout: Duration,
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
    pub fn spawn(place: &Place) -> Result<Worker> {
        let mut command = program::command("worker")?;
        command
            .current_dir(&place.folder)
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
        // A reply starts a new line, in case the kernel has not ended its own. So an empty one waits.
        let (echoes, mut is_held) = (place.echoes, false);
        listen(stdout, 64 << 20, move |line| {
            if let Some(reply) = line.strip_prefix(MARK.as_bytes()) {
                is_held = false;
                drop(sender.send(reply.to_vec()));
            } else if echoes {
                let held = &b"\n"[..usize::from(std::mem::replace(&mut is_held, line == b"\n"))];
                drop(io::stdout().write_all(&[held, if is_held { b"" } else { line }].concat()));
            }
        });
        let last_words = Arc::new(Mutex::new(VecDeque::new()));
        let words = Arc::clone(&last_words);
        let shows_log = std::env::var_os("WAVELAUNCH_LOG").is_some_and(|value| value != "0");
        let listener = listen(stderr, 500, move |line| {
            let line = String::from_utf8_lossy(line).into_owned();
            if echoes {
                drop(io::stderr().write_all(line.as_bytes()));
            } else if shows_log {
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
            timeout: place.timeout,
        })
    }

    /// After a crash, a hang or a fatal error, the worker is of no further use.
    pub fn ask<T: DeserializeOwned>(
        &mut self,
        request: &impl Serialize,
        limit: Duration,
        pulse: Option<&Pulse>,
    ) -> Result<T, Stop> {
        let line = serde_json::to_string(request).map_err(Error::from)?;
        self.take_last_words();
        // A worker that has died shows as a closed pipe below.
        drop(self.requests.write_all((line + "\n").as_bytes()));
        let cause = match self.receive(limit, pulse)? {
            Ok(reply) => match serde_json::from_slice::<Result<T, FailureJson>>(&reply) {
                Ok(reply) => return reply.map_err(|failure| Stop::Failed(failure.0)),
                Err(error) => format!("the worker's reply was garbled: {error}"),
            },
            Err(RecvTimeoutError::Timeout) => {
                // The limit may have been only the rest of the trial's.
                let cause = format!("it did not end within {:?}", limit.max(self.timeout));
                return Err(Stop::failed(FailureKind::Hung, cause));
            }
            Err(RecvTimeoutError::Disconnected) => {
                wait_for(Duration::from_secs(1), || self.listener.is_finished());
                let status = self.end();
                if status.is_some_and(was_told_to_stop) {
                    return Err(Stop::Fatal("the worker was told to stop".into()));
                }
                let status = status.map_or("no status".to_owned(), |status| status.to_string());
                format!("the worker ended with {status}\n{}", self.take_last_words())
            }
        };
        Err(Stop::failed(FailureKind::Crashed, cause.trim_end()))
    }

    fn receive(
        &self,
        limit: Duration,
        pulse: Option<&Pulse>,
    ) -> Result<Result<Vec<u8>, RecvTimeoutError>> {
        let began = Instant::now();
        loop {
            let turn = pulse.map_or(Ok(limit), |pulse| pulse())?;
            let left = limit.saturating_sub(began.elapsed());
            match self.replies.recv_timeout(turn.min(left)) {
                Err(RecvTimeoutError::Timeout) if turn < left => {}
                received => return Ok(received),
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
