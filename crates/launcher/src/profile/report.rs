//! A finished profile.

use std::time::Duration;

use wavelaunch_backend::Info;

use super::advice::{WORTH_TELLING, advice};
use super::causes::causes;
use super::limits::Timed;
use super::operation::{Activity, Example};
use super::tally::{Entry, Tally};
use super::traffic::Traffic;
use super::units::percent;
use crate::compile_times::Compiles;

/// What the macro names the kernel of an `each!`.
const NAMELESS: &str = "each";

/// One kernel, or one kind of transfer.
#[derive(Clone, Debug, Default)]
pub struct Row {
    /// What it is called.
    pub name: String,
    /// How many launches or transfers there were.
    pub count: u64,
    /// What they took in all.
    pub time: Duration,
    /// What they moved in all, or 0 if that is not known.
    pub bytes: u64,
}

/// Where a device's time went. Its rows and its idle time add up to its total.
#[derive(Clone, Debug)]
pub struct Report {
    /// The kernels, the costliest first.
    pub kernels: Vec<Row>,
    /// Each kind of transfer that there was.
    pub transfers: Vec<Row>,
    /// For how long the device had nothing to do.
    pub idle: Duration,
    pub(super) device: String,
    pub(super) compiles: Compiles,
    pub(super) copy_speed: Option<f64>,
    /// What limits the program, the costliest first.
    pub(super) findings: Vec<String>,
}

fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}

impl Row {
    fn of<'a>(name: &str, entries: impl IntoIterator<Item = &'a Entry>) -> Self {
        let (mut count, mut seconds, mut bytes) = (0, 0.0, 0.0);
        for entry in entries {
            count += entry.count * u64::from(!entry.key.caller.is_later_pass);
            seconds += entry.seconds;
            bytes += moved(entry);
        }
        Self {
            name: name.to_owned(),
            count,
            time: duration(seconds),
            bytes: bytes.round() as u64,
        }
    }
}

/// The bytes that all of an entry's operations read and write.
fn moved(entry: &Entry) -> f64 {
    match &*entry.example {
        Example::Kernel(launched) => {
            let traffic = Traffic::of(launched);
            traffic.bytes() * entry.size / traffic.items().max(1.0)
        }
        Example::Source { .. } => 0.0,
        Example::Other if entry.key.activity == Activity::Copy => 2.0 * entry.size,
        // A system may clear a page only when it is first used, so the time says nothing of a speed.
        Example::Other if entry.key.activity == Activity::Clear => 0.0,
        Example::Other => entry.size,
    }
}

/// The row of kernels that an entry belongs to, if it does.
fn kernel_name(entry: &Entry) -> Option<String> {
    let caller = entry.key.caller;
    let name = match &*entry.example {
        _ if entry.key.activity == Activity::Search => "(the tuner)",
        _ if entry.key.activity != Activity::Launch => return None,
        _ if let Some(name) = caller.name => name,
        Example::Kernel(launched) => &launched.kernel.name,
        Example::Source { name, .. } => name,
        Example::Other => "(the library)",
    };
    Some(match name {
        NAMELESS => format!("each! at {}", caller.location()),
        name => name.to_owned(),
    })
}

/// What limits the launches of one entry.
fn limits(entry: &Entry, info: &Info, copy_speed: Option<f64>) -> Vec<String> {
    let count = entry.count.max(1) as f64;
    let timed = Timed {
        info,
        copy_speed,
        seconds: entry.seconds / count,
        line: entry.key.caller.location(),
    };
    match &*entry.example {
        Example::Kernel(launched) if entry.key.caller.is_library => {
            let grid = launched.code.as_ref().map(|code| code.grid());
            vec![timed.limit(moved(entry) / count, grid)]
        }
        Example::Kernel(launched) => {
            // The example may be a little larger or smaller than the rest.
            let traffic = Traffic::of(launched);
            let seconds = entry.seconds * traffic.items() / entry.size.max(traffic.items());
            causes(&Timed { seconds, ..timed }, &traffic)
        }
        Example::Source { grid, .. } => vec![timed.limit(0.0, Some(*grid))],
        Example::Other if entry.key.activity == Activity::Search => Vec::new(),
        Example::Other => vec![timed.limit(0.0, None)],
    }
}

/// What limits a row, whose entries come the costliest first. That of a kernel that returns a value
/// also has the library's passes, which combine the values.
fn limits_of_row(entries: &[&Entry], info: &Info, copy_speed: Option<f64>) -> Vec<String> {
    let Some(own) = entries.iter().find(|it| !it.key.caller.is_library) else {
        return limits(entries[0], info, copy_speed);
    };
    let passes = entries.iter().filter(|it| it.key.caller.is_later_pass);
    let all: f64 = entries.iter().map(|it| it.seconds).sum();
    let part = passes.map(|it| it.seconds).sum::<f64>() / all;
    if part > 0.5 {
        return vec![format!(
            "combining its values, at {}. That takes further launches, which are {} of its time. \
             Try doing it less often, or for many problems at once with `reduce_into`.",
            own.key.caller.location(),
            percent(part)
        )];
    }
    limits(own, info, copy_speed)
}

impl Report {
    pub(super) fn new(
        info: &Info,
        tally: Tally,
        compiles: Compiles,
        copy_speed: Option<f64>,
    ) -> Self {
        let entries: Vec<Entry> = tally.entries.into_iter().flatten().collect();
        let of = |activity| entries.iter().filter(move |it| it.key.activity == activity);
        let total = tally.idle + entries.iter().map(|it| it.seconds).sum::<f64>();
        let idle = tally.idle + of(Activity::Wait).map(|it| it.seconds).sum::<f64>();
        let mut findings = advice(info, &entries, compiles, [idle, total]);

        let named = entries.iter().filter_map(|it| Some((kernel_name(it)?, it)));
        let mut named: Vec<_> = named.collect();
        named.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.seconds.total_cmp(&a.1.seconds)));
        let mut kernels = Vec::new();
        for group in named.chunk_by(|a, b| a.0 == b.0) {
            let (name, entries) = (&group[0].0, Vec::from_iter(group.iter().map(|it| it.1)));
            let row = kernels.push_mut(Row::of(name, entries.iter().copied()));
            let seconds = row.time.as_secs_f64();
            // Against the time that the device was at work, or a slow host would hide every kernel.
            if seconds > WORTH_TELLING * (total - idle) {
                let subject = format!("`{name}` takes {}", percent(seconds / total));
                let limits = limits_of_row(&entries, info, copy_speed).into_iter();
                findings.extend(limits.map(|it| (seconds, format!("{subject}. Limited by {it}"))));
            }
        }
        kernels.sort_by_key(|row| std::cmp::Reverse(row.time));
        findings.sort_by(|a, b| b.0.total_cmp(&a.0));

        let transfers = [
            ("to the device", Activity::Upload),
            ("to the host", Activity::Download),
            ("within the device", Activity::Copy),
            ("clearing new arrays", Activity::Clear),
        ];
        let transfers = transfers.map(|(name, activity)| Row::of(name, of(activity)));
        let is_there = |row: &Row| row.count > 0 || !row.time.is_zero();
        Self {
            kernels,
            transfers: transfers.into_iter().filter(is_there).collect(),
            idle: duration(idle),
            device: info.name.clone(),
            compiles,
            copy_speed,
            findings: findings.into_iter().map(|it| it.1).collect(),
        }
    }

    /// From its start to its end, on the device's clock.
    pub fn total(&self) -> Duration {
        let rows = self.kernels.iter().chain(&self.transfers);
        rows.map(|row| row.time).sum::<Duration>() + self.idle
    }

    /// Whether the device was given nothing to do.
    pub(crate) fn is_empty(&self) -> bool {
        self.kernels.is_empty() && self.transfers.is_empty()
    }
}
