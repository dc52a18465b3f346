//! What goes to standard error: notes, warnings and the progress bar.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::OnceLock;

use indicatif::{ProgressBar, ProgressStyle};
use log::{Level, LevelFilter, Log, Metadata, Record};
use wavelaunch_jobs::Result;
use wavelaunch_jobs::formats::{heading, rounded};
use wavelaunch_jobs::tune::Progress;

/// Set once a search has started, so that notes do not run into it.
static BAR: OnceLock<ProgressBar> = OnceLock::new();

/// Prints a line. Unlike `eprintln!`, it does not panic if standard error is closed or full.
pub fn note(line: impl Display) {
    let print = || drop(writeln!(io::stderr(), "{}", printable(&line, true)));
    BAR.get().map_or_else(print, |bar| bar.suspend(print));
}

/// From here on, prints what the `jobs` crate logs.
pub fn show_log() {
    if log::set_logger(&Logger).is_ok() {
        log::set_max_level(LevelFilter::Info);
    }
}

struct Logger;

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        // wgpu logs too.
        metadata.target().starts_with("wavelaunch_jobs")
    }

    fn log(&self, record: &Record<'_>) {
        match record.level() {
            _ if !self.enabled(record.metadata()) => {}
            Level::Warn => note(format_args!("warning: {}", record.args())),
            _ => note(record.args()),
        }
    }

    fn flush(&self) {}
}

/// Runs a search, giving it the function that shows its progress.
pub fn with_bar<T>(search: impl FnOnce(&dyn Fn(Progress<'_>)) -> Result<T>) -> Result<T> {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len}, {eta} left  {wide_msg}")?;
    let found = search(&|progress| match progress {
        Progress::Trials { done, most, best } => {
            // Trials of earlier runs took no time in this one, so they must not count in the estimate.
            let bar = BAR.get_or_init(|| {
                let bar = ProgressBar::new(most as u64).with_style(style.clone());
                bar.set_position(done as u64);
                bar.reset_eta();
                bar
            });
            if let Some((name, value)) = best {
                let (title, scale) = heading(name);
                let title = printable(title, false);
                bar.set_message(format!("best {title}: {}", rounded(value * scale)));
            }
            bar.set_position(done as u64);
        }
        Progress::Finalists => {
            BAR.get()
                .inspect(|bar| bar.set_message("timing the finalists again"));
        }
    });
    BAR.get().inspect(|bar| bar.finish_and_clear());
    found
}

/// Text that cannot steer a terminal.
pub fn printable(text: impl ToString, keep_lines: bool) -> String {
    let mut shown = String::new();
    for c in text.to_string().chars() {
        match c {
            '\n' | '\t' if keep_lines => shown.push(c),
            c if c.is_control() => shown.extend(c.escape_default()),
            c => shown.push(c),
        }
    }
    shown
}
