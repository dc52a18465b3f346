//! Compiles configurations on all cores, so that a slow one holds up no other.
//!
//! A compile would spoil the times of a kernel that runs on the host, so compiling and timing take
//! turns. Only a *slow* compile, one that has taken several times as long as the usual, runs on
//! through the timing of others.

use std::collections::HashMap;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::Params;

/// Past this many, compiled configurations are let go, and compiled again if they are needed.
const MOST_KEPT: usize = 1024;
/// A compile is slow once it has taken this long, and this many times the median.
const SLOW: (Duration, u32) = (Duration::from_secs(2), 3);
/// Likewise, how long compiles are started for in one turn. With less, more of the cores' time would
/// go in waiting for the last of them. With more, trials would be kept late.
const TURN: (Duration, u32) = (Duration::from_secs(1), 4);
/// Compilers recurse deeply.
const STACK: usize = 16 << 20;

/// How far a configuration's compile has come, with the seconds that it has taken.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Readiness {
    /// It has ended, well or not.
    Ready(f64),
    /// It is under way, and not worth waiting for.
    Slow(f64),
    /// It is under way.
    Running,
    /// It has not begun.
    Waiting,
}

type Ended<T> = (Params, thread::Result<T>, Duration);

/// The compiles of one search, each of which gives a `T`.
pub struct Compiles<'scope, 'env, T> {
    scope: &'scope Scope<'scope, 'env>,
    build: Arc<dyn Fn(&Params) -> T + Send + Sync + 'scope>,
    channel: (Sender<Ended<T>>, Receiver<Ended<T>>),
    /// When each began.
    running: HashMap<Params, Instant>,
    ended: HashMap<Params, (T, Duration)>,
    /// Of all that have ended, in order of length.
    times: Vec<Duration>,
    cores: usize,
}

impl<'scope, 'env, T: Send + 'scope> Compiles<'scope, 'env, T> {
    /// `build` is called on threads of the scope.
    pub fn new(
        scope: &'scope Scope<'scope, 'env>,
        build: impl Fn(&Params) -> T + Send + Sync + 'scope,
    ) -> Self {
        Self {
            scope,
            build: Arc::new(build),
            channel: mpsc::channel(),
            running: HashMap::new(),
            ended: HashMap::new(),
            times: Vec::new(),
            cores: thread::available_parallelism().map_or(1, usize::from),
        }
    }

    /// One turn of compiling, as [`Runner::compile`](crate::Runner::compile) describes it. It ends when
    /// only slow compiles are left running, and one of `configs` is ready or has turned out to be slow.
    pub fn advance(&mut self, configs: &[Params], patience: Duration) -> Vec<Readiness> {
        if self.ended.len() + configs.len() > MOST_KEPT {
            self.ended.retain(|params, _| configs.contains(params));
        }
        let began = Instant::now();
        let mut has_news = configs.iter().any(|params| self.ended.contains_key(params));
        let mut queue = configs.iter();
        let mut wait = Duration::ZERO;
        let slow = loop {
            while let Some(params) = self.receive(std::mem::take(&mut wait)) {
                has_news |= configs.contains(&params);
            }
            let [slow, turn] = [SLOW, TURN].map(|(least, times)| {
                let median = self.times.get(self.times.len() / 2);
                (least.min(patience / 2)).max(median.map_or(Duration::ZERO, |&time| time * times))
            });
            let (now, elapsed) = (Instant::now(), began.elapsed());
            let turning = self.running.values().map(|&start| start + slow);
            let brisk: Vec<Instant> = turning.clone().filter(|&when| when > now).collect();
            // The slow ones have no core of their own, but do take memory.
            let has_room = brisk.len() < self.cores && self.running.len() < 2 * self.cores + 2;
            if has_room
                && (!has_news || elapsed < turn.min(patience / 2))
                && let Some(next) = queue.find(|params| !self.has(params))
            {
                self.start(next);
                continue;
            }
            let has_turned = turning.clone().any(|when| when > began);
            let is_over = brisk.is_empty() && (has_news || has_turned || self.running.is_empty());
            if is_over || elapsed >= patience {
                break slow;
            }
            let next_turning = brisk.into_iter().min();
            wait = (patience - elapsed).min(next_turning.map_or(Duration::MAX, |when| when - now));
        };
        let readiness = |params| match (self.ended.get(params), self.running.get(params)) {
            (Some((_, time)), _) => Readiness::Ready(time.as_secs_f64()),
            (_, Some(start)) if start.elapsed() >= slow => {
                Readiness::Slow(start.elapsed().as_secs_f64())
            }
            (_, Some(_)) => Readiness::Running,
            (None, None) => Readiness::Waiting,
        };
        configs.iter().map(readiness).collect()
    }

    /// What a configuration compiles to, however long that takes.
    pub fn get(&mut self, params: &Params) -> &T {
        if !self.has(params) {
            self.start(params);
        }
        while !self.ended.contains_key(params) {
            self.receive(Duration::MAX);
        }
        &self.ended[params].0
    }

    /// How long a configuration took, if it is ready.
    pub fn seconds(&self, params: &Params) -> f64 {
        (self.ended.get(params)).map_or(0.0, |(_, time)| time.as_secs_f64())
    }

    /// How many compiles have ended so far.
    pub fn count(&self) -> usize {
        self.times.len()
    }

    fn has(&self, params: &Params) -> bool {
        self.ended.contains_key(params) || self.running.contains_key(params)
    }

    fn start(&mut self, params: &Params) {
        let began = Instant::now();
        let (build, sender, own) = (self.build.clone(), self.channel.0.clone(), params.clone());
        let work = move || {
            let built = panic::catch_unwind(AssertUnwindSafe(|| build(&own)));
            drop(sender.send((own, built, began.elapsed())));
        };
        self.running.insert(params.clone(), began);
        let builder = thread::Builder::new().stack_size(STACK);
        if builder.spawn_scoped(self.scope, work.clone()).is_err() {
            work();
        }
    }

    /// Takes in the next compile to end, if one does in time.
    fn receive(&mut self, patience: Duration) -> Option<Params> {
        let (params, built, time) = self.channel.1.recv_timeout(patience).ok()?;
        let built = built.unwrap_or_else(|panic| panic::resume_unwind(panic));
        self.running.remove(&params);
        self.ended.insert(params.clone(), (built, time));
        let at = self.times.partition_point(|&other| other < time);
        self.times.insert(at, time);
        Some(params)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    #[test]
    fn slow_compiles_on_every_core_hold_up_no_other() {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let configs = (0..cores + 5).map(|n| vec![("n".to_owned(), n.into())]);
        let configs: Vec<Params> = configs.collect();
        let gate = Mutex::new(());
        thread::scope(|scope| {
            let closed = gate.lock().unwrap();
            let mut compiles = Compiles::new(scope, |params: &Params| {
                configs[..cores].contains(params).then(|| drop(gate.lock()))
            });
            let is_ready = |state: &Readiness| matches!(state, Readiness::Ready(_));
            let mut states = vec![Readiness::Waiting; configs.len()];
            while !states[cores..].iter().all(is_ready) {
                states = compiles.advance(&configs, Duration::from_millis(100));
            }
            assert!(!states[..cores].iter().any(is_ready), "{states:?}");
            drop(closed);
            assert_eq!(compiles.get(&configs[0]), &Some(()));
        });
    }
}
