//! The disk cache of compiled code and settled schedules.
//!
//! Each entry is one file, named by a hash of all that it depends on. A file is written under
//! another name and then renamed, so no process waits for another. It carries a checksum, so a
//! damaged one is a miss. No failure to read or write is an error to a launch.

mod entry;
mod key;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};
use std::{env, fs, io, process};

use entry::Contents;
pub use key::{Key, Kind, fingerprint};
use wavelaunch_backend::Info;

/// The cache's bound, unless [`Cache::with_limit`] gives another.
const DEFAULT_LIMIT: u64 = 256 << 20;
/// Files count as whole blocks, which also bounds their number.
const BLOCK: u64 = 4096;
/// An unfinished file this old has lost its writer, even where files cannot be locked.
const ABANDONED: Duration = Duration::from_secs(3600);

/// One file, as [`Cache::list`] shows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// What it holds.
    pub kind: Kind,
    /// The names of its kernel and its device; `None` if it is damaged or of another format.
    pub owner: Option<(String, String)>,
    /// Its size.
    pub bytes: u64,
}

/// A file of ours. Others in the folder are never touched.
struct File {
    path: PathBuf,
    key: Key,
    unfinished: bool,
    bytes: u64,
    used: SystemTime,
}

impl File {
    /// Whether an unfinished file has lost its writer, whose lock ends with its process.
    fn is_abandoned(&self) -> bool {
        self.used.elapsed().is_ok_and(|age| age > ABANDONED)
            || fs::File::open(&self.path).is_ok_and(|file| file.try_lock_shared().is_ok())
    }
}

/// A folder of entries.
#[derive(Clone, Debug)]
pub struct Cache {
    folder: PathBuf,
    limit: u64,
    /// The most bytes that this process may write to one file.
    largest_file: u64,
    /// Bytes that this process may write before it looks at the folder's size again.
    allowance: Arc<AtomicU64>,
}

impl Cache {
    /// The cache in `folder`, which is made when the first entry is written.
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            limit: DEFAULT_LIMIT,
            largest_file: largest_file(),
            allowance: Arc::default(),
        }
    }

    /// The cache that `WAVELAUNCH_CACHE` names, or else the one in the user's cache folder. `None`
    /// if the variable is `off`, or the user has no such folder.
    pub fn from_env() -> Option<Self> {
        let folder = match env::var_os("WAVELAUNCH_CACHE").filter(|value| !value.is_empty()) {
            Some(value) if value == "off" => return None,
            Some(value) => std::path::absolute(value).ok()?,
            None => user_cache_folder()?.join("wavelaunch"),
        };
        Some(Self::at(folder))
    }

    /// Changes the bound, past which the entries that were used longest ago are removed.
    #[must_use]
    pub fn with_limit(self, bytes: u64) -> Self {
        Self {
            limit: bytes,
            ..self
        }
    }

    /// Where it is.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Its bound in bytes.
    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// Its entries, in no order.
    pub fn list(&self) -> io::Result<Vec<Entry>> {
        let finished = self.files()?.into_iter().filter(|file| !file.unfinished);
        let entries = finished.map(|file| {
            let bytes = self.read(&file.path).unwrap_or_default();
            let contents = Contents::decode(&file.key, &bytes);
            Entry {
                kind: file.key.kind,
                owner: contents.map(|c| (c.kernel.to_owned(), c.device.to_owned())),
                bytes: file.bytes,
            }
        });
        Ok(entries.collect())
    }

    /// Removes every entry, and gives their number. Other files in the folder stay.
    pub fn clear(&self) -> io::Result<usize> {
        let mut removed = 0;
        for file in self.files()? {
            match fs::remove_file(&file.path) {
                Ok(()) => removed += usize::from(!file.unfinished),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(error),
            }
        }
        Ok(removed)
    }

    /// The payload under `key`, if it is there and whole.
    pub fn load(&self, key: &Key) -> Option<Vec<u8>> {
        let path = self.folder.join(key.file_name());
        let bytes = self.read(&path)?;
        let payload = Contents::decode(key, &bytes)?.payload.to_vec();
        // The time tells `trim` what is in use. A read-only cache is not trimmed either.
        let _ = fs::File::options()
            .write(true)
            .open(&path)
            .and_then(|file| file.set_modified(SystemTime::now()));
        Some(payload)
    }

    /// Keeps `payload` under `key`, if the folder allows.
    pub fn store(&self, key: &Key, kernel: &str, device: &Info, payload: &[u8]) {
        let contents = Contents {
            kernel,
            device: &format!("{} ({})", device.name, device.backend),
            payload,
        };
        if let Err(error) = self.write(key, &contents.encode(key)) {
            tracing::debug!(folder = %self.folder.display(), %error, "cannot write to the cache");
        }
    }

    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        let facts = fs::metadata(path).ok()?;
        (facts.is_file() && facts.len() <= self.limit).then(|| fs::read(path).ok())?
    }

    fn write(&self, key: &Key, bytes: &[u8]) -> io::Result<()> {
        if bytes.len() as u64 > self.largest_file.min(self.limit) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        // This comes first, since on a full disk it may be what makes room.
        let size = (bytes.len() as u64).next_multiple_of(BLOCK);
        let spend = |left: u64| left.checked_sub(size);
        let spent = (self.allowance).fetch_update(Ordering::Relaxed, Ordering::Relaxed, spend);
        if spent.is_err() {
            self.trim(size)?;
        }
        match self.write_and_rename(key, bytes) {
            // Another process took the file for abandoned, in the moment before it was locked.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                self.write_and_rename(key, bytes)
            }
            outcome => outcome,
        }
    }

    fn write_and_rename(&self, key: &Key, bytes: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let name = key.file_name();
        // Unlike the usual temporary file, it gets the permissions that a shared cache needs.
        let mut part = tempfile::Builder::new()
            .prefix(&format!("{name}.{}-", process::id()))
            .suffix(".part")
            .make_in(&self.folder, |path| fs::File::create_new(path))?;
        let _ = part.as_file().try_lock();
        io::Write::write_all(&mut part, bytes)?;
        part.persist(self.folder.join(name))?;
        Ok(())
    }

    /// Removes abandoned files, and then the entries that were used longest ago until there is room
    /// for `size` bytes and a new allowance.
    fn trim(&self, size: u64) -> io::Result<()> {
        let allowance = self.limit / 16;
        let room = self.limit.saturating_sub(size + allowance);
        let mut files = self.files()?;
        files.sort_by_key(|file| std::cmp::Reverse(file.used));
        let mut total = 0u64;
        for file in files {
            let remove = if file.unfinished {
                file.is_abandoned()
            } else {
                total = total.saturating_add(file.bytes.next_multiple_of(BLOCK));
                total > room
            };
            if remove {
                // Another process may have been quicker.
                let _ = fs::remove_file(&file.path);
            }
        }
        self.allowance.store(allowance, Ordering::Relaxed);
        Ok(())
    }

    fn files(&self) -> io::Result<Vec<File>> {
        let listing = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            listing => listing?,
        };
        let files = listing.flatten().filter_map(|found| {
            let (key, unfinished) = Key::parse(found.file_name().to_str()?)?;
            let facts = found.metadata().ok().filter(fs::Metadata::is_file)?;
            Some(File {
                path: found.path(),
                key,
                unfinished,
                bytes: facts.len(),
                used: facts.modified().ok()?,
            })
        });
        Ok(files.collect())
    }
}

/// What `ulimit -f` allows. A write past that is no error: a signal ends the process.
fn largest_file() -> u64 {
    cfg_select! {
        unix => rustix::process::getrlimit(rustix::process::Resource::Fsize).current.unwrap_or(u64::MAX),
        _ => u64::MAX,
    }
}

/// Where the platform keeps a user's caches.
fn user_cache_folder() -> Option<PathBuf> {
    let absolute = |name| Some(PathBuf::from(env::var_os(name)?)).filter(|p| p.is_absolute());
    if cfg!(windows) {
        absolute("LOCALAPPDATA")
    } else if cfg!(target_os = "macos") {
        Some(absolute("HOME")?.join("Library/Caches"))
    } else {
        absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))
    }
}
