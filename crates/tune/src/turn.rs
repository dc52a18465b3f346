//! Lets programs take turns at one file, as the ranks of an MPI job must when they save winners.
//!
//! The file itself cannot be locked, since each turn replaces it. So the lock is on another file
//! beside it. The system ends the turn of a program that is killed.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// How long a turn is waited for where the system cannot tell that its holder was killed.
const PATIENCE: Duration = Duration::from_secs(10);

/// It ends when this is dropped.
pub(crate) enum Turn {
    Lock(PathBuf, File),
    /// Some cluster file systems have no locks. Only one program at a time can create a folder.
    Folder(PathBuf),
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
            match lock.lock() {
                Err(why) if why.kind() == ErrorKind::Interrupted => {}
                Err(_) => return Self::by_folder(path.with_extension("wavelaunch-turn"), PATIENCE),
                Ok(()) if is_at(&lock, &path)? => return Ok(Turn::Lock(path, lock)),
                Ok(()) => {}
            }
        }
    }

    fn by_folder(path: PathBuf, patience: Duration) -> io::Result<Turn> {
        let began = Instant::now();
        while let Err(why) = fs::create_dir(&path) {
            if why.kind() != ErrorKind::AlreadyExists {
                return Err(why);
            }
            if began.elapsed() > patience {
                let text = format!(
                    "if no other program is saving it, remove {}",
                    path.display()
                );
                return Err(io::Error::other(text));
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        Ok(Turn::Folder(path))
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        match self {
            Turn::Folder(path) => drop(fs::remove_dir(path)),
            Turn::Lock(path, lock) => {
                // Elsewhere it stays, since `is_at` could not tell that it had gone.
                if cfg!(unix) {
                    drop(fs::remove_file(path));
                }
                // Closing would not do if the process has forked meanwhile.
                drop(lock.unlock());
            }
        }
    }
}

/// Whether the file that we locked is still the one at `path`. The program before us removes it as it
/// ends its turn, and a third may have created and locked another by now.
#[cfg(unix)]
fn is_at(file: &File, path: &Path) -> io::Result<bool> {
    use std::os::unix::fs::MetadataExt;
    // Opening asks a file server, where looking at the path might be answered from a cache.
    let same = || io::Result::Ok(file.metadata()?.ino() == File::open(path)?.metadata()?.ino());
    same().or_else(|why| match why.kind() {
        ErrorKind::NotFound | ErrorKind::StaleNetworkFileHandle => Ok(false),
        _ => Err(why),
    })
}

#[cfg(not(unix))]
fn is_at(_: &File, _: &Path) -> io::Result<bool> {
    Ok(true)
}

#[test]
fn without_locks_a_second_turn_waits_for_the_first_or_names_its_folder() {
    let folder = tempfile::tempdir().unwrap();
    let take = |patience| Turn::by_folder(folder.path().join("held"), patience);
    let first = take(PATIENCE).unwrap();
    let error = take(Duration::ZERO).err().unwrap().to_string();
    assert!(
        error.contains("remove") && error.ends_with("held"),
        "{error}"
    );
    std::thread::scope(|scope| {
        scope.spawn(|| take(PATIENCE).unwrap());
        drop(first);
    });
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}
