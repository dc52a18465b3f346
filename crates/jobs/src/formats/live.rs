//! Keeps a page, and a Kernel Tuner cache, up with a running search.
//!
//! They are only views. What cannot be written is passed over, and shows when the search's last
//! files are written. A cache that was there before is [kept](files::keep_old) until the search has
//! come to its end.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use wavelaunch_tune::Params;
use wavelaunch_tune::files::is_stream;
use wavelaunch_tune::record::{ReportRecord, TrialRecord};

use super::kernel_tuner::{self, OpenCache};
use super::page;
use crate::files;

/// The page is written at most once in this long, and at most for this share of the time.
const REST: (Duration, u32) = (Duration::from_secs(1), 20);

/// A trial, and what is dropped once the files have it.
type News = (TrialRecord, Sender<()>);

/// The files show a search that has ended once this is dropped.
pub(crate) struct Live(Option<(Sender<News>, JoinHandle<Option<PathBuf>>)>);

impl Live {
    /// Neither file is touched before there is a new trial. `report` has those of earlier runs.
    pub fn new(report: &ReportRecord, page: Option<&Path>, cache: Option<&Path>) -> Live {
        let file = |path: Option<&Path>| path.filter(|path| !is_stream(path)).map(Path::to_owned);
        let (page, cache) = (file(page), file(cache));
        if page.is_none() && cache.is_none() {
            return Live(None);
        }
        let numbers = report
            .trials
            .iter()
            .map(|trial| trial.params.clone())
            .zip(0..);
        let follower = Follower {
            report: report.clone(),
            numbers: numbers.collect(),
            page,
            cache_path: cache,
            cache: None,
            old_cache: None,
        };
        let (sender, trials) = mpsc::channel();
        let thread = thread::Builder::new().spawn(move || follower.follow(&trials));
        Live(thread.ok().map(|thread| (sender, thread)))
    }

    /// A trial has ended or changed. This waits, so that drawing the page does not disturb the next.
    pub fn add(&self, trial: &TrialRecord) {
        if let Some((sender, _)) = &self.0 {
            let (done, waiting) = mpsc::channel();
            drop(sender.send((trial.clone(), done)));
            let _ = waiting.recv();
        }
    }

    /// The search has come to its end.
    pub fn finish(mut self) {
        drop(self.end().map(fs::remove_file));
    }

    fn end(&mut self) -> Option<PathBuf> {
        let (sender, thread) = self.0.take()?;
        drop(sender);
        thread.join().ok()?
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.end();
    }
}

struct Follower {
    report: ReportRecord,
    /// Where each configuration's trial is in it.
    numbers: HashMap<Params, usize>,
    page: Option<PathBuf>,
    cache_path: Option<PathBuf>,
    cache: Option<OpenCache>,
    old_cache: Option<PathBuf>,
}

impl Follower {
    /// Gives the copy of the old cache, if there is one.
    fn follow(mut self, trials: &Receiver<News>) -> Option<PathBuf> {
        let (mut has_begun, mut is_behind, mut rested) = (false, false, Instant::now());
        loop {
            // Only a long trial or compile is disturbed to bring the page up to date.
            let patience = match is_behind {
                true => rested.saturating_duration_since(Instant::now()).max(REST.0),
                false => Duration::MAX,
            };
            let _done = match trials.recv_timeout(patience) {
                Ok((trial, done)) => {
                    self.add(trial);
                    (has_begun, is_behind) = (true, true);
                    Some(done)
                }
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => break,
            };
            let began = Instant::now();
            if is_behind && began >= rested {
                self.draw(true);
                (is_behind, rested) =
                    (false, Instant::now() + REST.0.max(began.elapsed() * REST.1));
            }
        }
        if has_begun {
            self.draw(false);
        }
        let has_cache = self.cache.take().is_some();
        // A cache cannot say that the trials that passed are in doubt.
        if let Some(path) = self.cache_path.filter(|_| has_cache)
            && self.report.dispute().is_some()
        {
            let old = self.old_cache.as_ref().and_then(|old| fs::read(old).ok());
            match old {
                Some(old) => files::write(&path, &old).ok()?,
                None => drop(fs::remove_file(path)),
            }
        }
        self.old_cache
    }

    fn add(&mut self, trial: TrialRecord) {
        let trials = &mut self.report.trials;
        let number = *self
            .numbers
            .entry(trial.params.clone())
            .or_insert(trials.len());
        trials.splice(number..trials.len().min(number + 1), [trial]);
        let (report, trial) = (&self.report, &self.report.trials[number]);
        match (&mut self.cache, &self.cache_path) {
            (Some(cache), _) => {
                let entry = kernel_tuner::entry(trial, report.objectives.first());
                drop(cache.add(kernel_tuner::key(&trial.params), entry));
            }
            (None, Some(path)) => {
                let replace = |contents| {
                    OpenCache::replace(path, || {
                        if fs::metadata(path)?.len() > 0 {
                            self.old_cache = Some(files::keep_old(path)?);
                        }
                        Ok(contents)
                    })
                };
                self.cache = kernel_tuner::contents(report).and_then(replace).ok();
                self.cache_path.take_if(|_| self.cache.is_none());
            }
            (None, None) => {}
        }
    }

    fn draw(&self, is_running: bool) {
        if let Some(path) = &self.page {
            let page = page::write(&self.report, is_running);
            drop(page.and_then(|page| files::write(path, page.as_bytes())));
        }
    }
}
