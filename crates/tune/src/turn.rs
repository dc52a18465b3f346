//! Lets programs take turns at one file, as the ranks of an MPI job must when they save winners.
//!
//! The file itself cannot be locked, since each turn replaces it. So the lock is on another file
//! beside it. The system ends the turn of a program that is killed.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// It ends when this is dropped.
pub(crate) struct Turn {
    path: PathBuf,
    lock: File,
}

impl Turn {
    /// Waits until no other program has a turn at `file`.
    pub fn wait(file: &Path) -> io::Result<Turn> {
        // A plain `.lock` might be the user's own, and this one is removed.
        let path = file.with_added_extension("wavelaunch-lock");
        loop {
            let opened = File::options().append(true).create(true).open(&path);
            // Another user's can still be read, which is enough to lock it.
            let lock = opened.or_else(|why| File::open(&path).map_err(|_| why))?;
            // Some cluster file systems have no locks, which is no reason to lose a winner.
            if matches!(lock.lock(), Err(why) if why.kind() == ErrorKind::Interrupted) {
                continue;
            }
            // The program before us removes the file as it ends its turn, and a third may have
            // created and locked another by now.
            match is_at(&lock, &path) {
                Ok(true) => return Ok(Turn { path, lock }),
                Err(why)
                    if !matches!(
                        why.kind(),
                        ErrorKind::NotFound | ErrorKind::StaleNetworkFileHandle
                    ) =>
                {
                    return Err(why);
                }
                _ => {}
            }
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        // Elsewhere it stays, since `is_at` could not tell that it had gone.
        if cfg!(unix) {
            drop(fs::remove_file(&self.path));
        }
        // Closing would not do if the process has forked meanwhile.
        drop(self.lock.unlock());
    }
}

#[cfg(unix)]
fn is_at(file: &File, path: &Path) -> io::Result<bool> {
    use std::os::unix::fs::MetadataExt;
    // Opening asks a file server, where looking at the path might be answered from a cache.
    Ok(file.metadata()?.ino() == File::open(path)?.metadata()?.ino())
}

#[cfg(not(unix))]
fn is_at(_: &File, _: &Path) -> io::Result<bool> {
    Ok(true)
}
