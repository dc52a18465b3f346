//! A cache that a running search adds to.
//!
//! As Kernel Tuner leaves it, the file then ends in a comma after its last entry. Its dashboard keeps
//! the file open and reads on, so entries are only ever appended. One that is timed again is appended
//! again, and a reader takes the later. When the search ends, a closed file with no repeats takes its place.

use std::collections::HashMap;
use std::fmt::Write as _;
use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::json;
use serde_json::value::RawValue;
use wavelaunch_tune::json::Ordered;

use super::{CLOSING, mend_with, parsed};
use crate::Result;
use crate::files::{self, Limit, Text, about};

/// What a cache holds, as the text that it was written in. Another tool's entries stay just as they were.
#[derive(Default)]
pub struct Contents {
    /// Each key but `cache`, with its value.
    head: Vec<(String, String)>,
    entries: Vec<(String, String)>,
    indices: HashMap<String, usize>,
}

impl Contents {
    /// Takes a JSON object that has the keys of the head.
    pub fn new(head: &str) -> Result<Contents> {
        let Ordered::<&RawValue>(head) = serde_json::from_str(head)?;
        let head = head
            .into_iter()
            .map(|(key, raw)| (key, raw.get().to_owned()));
        Ok(Contents {
            head: head.collect(),
            ..Contents::default()
        })
    }

    /// Gives `None` if there is no such file, or it is empty.
    pub fn read(path: &Path) -> Result<Option<Contents>> {
        if !path.try_exists().map_err(about(path))? {
            return Ok(None);
        }
        let original = Text::read(path, Limit::Results)?.text;
        if original.trim().is_empty() {
            return Ok(None);
        }
        // Each stand-in for a `NaN` is as long as it, so a value's place is the same in the original.
        let text = mend_with(&original, |word| format!("{:1$}", "[]", word.len())).0;
        let file = Text {
            path: path.to_owned(),
            text,
        };
        let own_text =
            |raw: &RawValue| original[file.offset_of(raw.get())..][..raw.get().len()].to_owned();
        let (mut contents, mut has_entries) = (Contents::default(), false);
        for (key, raw) in file.json::<Ordered<&RawValue>>()?.0 {
            if key != "cache" {
                contents.head.push((key, own_text(raw)));
            } else if let Ok(Ordered::<&RawValue>(entries)) = serde_json::from_str(raw.get()) {
                (entries.into_iter()).for_each(|(key, raw)| contents.set(key, own_text(raw)));
                has_entries = true;
            }
        }
        match has_entries {
            true => Ok(Some(contents)),
            false => Err(about(path)(
                "it is not a Kernel Tuner cache; name another file",
            )),
        }
    }

    /// The head, as a JSON object in which Python may have written `NaN`.
    pub fn head(&self) -> String {
        let pairs = self
            .head
            .iter()
            .map(|(key, text)| format!("{}: {text}", json!(key)));
        format!("{{{}}}", Vec::from_iter(pairs).join(", "))
    }

    pub fn keys(&self) -> Vec<String> {
        self.entries.iter().map(|(key, _)| key.clone()).collect()
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        Some(&self.entries[*self.indices.get(key)?].1)
    }

    pub fn set(&mut self, key: String, entry: String) {
        match *self
            .indices
            .entry(key.clone())
            .or_insert(self.entries.len())
        {
            index if index < self.entries.len() => self.entries[index].1 = entry,
            _ => self.entries.push((key, entry)),
        }
    }

    fn open_text(&self) -> String {
        let mut text = "{\n".to_owned();
        for (key, value) in &self.head {
            let _ = writeln!(text, "{}: {value},", json!(key));
        }
        text += "\"cache\": {";
        text.extend(self.entries.iter().map(|(key, entry)| line(key, entry)));
        text
    }

    pub fn closed_text(&self) -> String {
        self.open_text().trim_end_matches(',').to_owned() + CLOSING
    }
}

fn line(key: &str, entry: &str) -> String {
    format!("\n{}: {entry},", json!(key))
}

/// The file, which is closed when this is dropped.
pub struct OpenCache {
    path: PathBuf,
    file: Option<File>,
    /// The keys of the last entry that passed.
    columns: Vec<String>,
    contents: Contents,
}

impl OpenCache {
    /// Goes on from what the file holds, or else makes it with `head`.
    pub fn resume(path: &Path, head: &str) -> Result<OpenCache> {
        Self::replace(path, || {
            Contents::read(path)?.map_or_else(|| Contents::new(head), Ok)
        })
    }

    /// Replaces the file, unless another search is using it.
    pub fn replace(path: &Path, contents: impl FnOnce() -> Result<Contents>) -> Result<OpenCache> {
        fs::create_dir_all(files::folder_of(path)).map_err(about(path))?;
        // Windows lets nothing else read or replace a locked file.
        let _old = Some(lock(path)?).filter(|_| cfg!(unix));
        let contents = contents()?;
        files::write(path, contents.open_text().as_bytes())?;
        Ok(OpenCache {
            path: path.to_owned(),
            file: Some(lock(path)?),
            columns: Vec::new(),
            contents,
        })
    }

    pub fn contents(&self) -> &Contents {
        &self.contents
    }

    /// The dashboard stops at an entry that lacks a key of the others, as a failure lacks the metrics.
    fn padded(&mut self, entry: &str) -> String {
        let own = parsed(entry);
        if own.get("__error__").is_none() {
            self.columns = own
                .as_object()
                .into_iter()
                .flatten()
                .map(|(key, _)| key.clone())
                .collect();
        }
        let missing = self.columns.iter().filter(|key| own.get(key).is_none());
        let missing: String = missing
            .map(|key| format!(", {}: null", json!(key)))
            .collect();
        entry
            .strip_suffix('}')
            .map_or_else(|| entry.to_owned(), |start| format!("{start}{missing}}}"))
    }

    pub fn add(&mut self, key: String, entry: String) -> Result<()> {
        let line = line(&key, &self.padded(&entry));
        self.contents.set(key, entry);
        let written = (self.file.as_mut()).map_or(Ok(()), |file| file.write_all(line.as_bytes()));
        let advise =
            |error| format!("{error}; the same search goes on from the trials that it holds");
        written.map_err(advise).map_err(about(&self.path))
    }
}

fn lock(path: &Path) -> Result<File> {
    let file = File::options()
        .read(true)
        .append(true)
        .create(true)
        .open(path);
    let file = file.map_err(about(path))?;
    // Some cluster file systems have no locks, which is no reason to stop.
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(about(path)(
            "another search is using it; wait for that, or name another cache",
        )),
        _ => Ok(file),
    }
}

impl Drop for OpenCache {
    fn drop(&mut self) {
        self.file = None;
        // Kernel Tuner cannot open a closed file again if it has no entries. And where the disk is
        // full, the open file is as good.
        if !self.contents.entries.is_empty() {
            drop(files::write(
                &self.path,
                self.contents.closed_text().as_bytes(),
            ));
        }
    }
}
