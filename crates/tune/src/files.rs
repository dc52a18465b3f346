//! Replaces a file at one stroke, so that no reader, kill or full disk leaves half of it.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::turn::Turn;

/// The file keeps its permissions, and symbolic links to it. One that is write-protected is refused.
pub fn replace_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace_file_with(path, &[bytes])
}

/// As [`replace_file`], with bytes that come in several parts.
pub fn replace_file_with(path: &Path, parts: &[&[u8]]) -> io::Result<()> {
    let write = |file: &mut File| parts.iter().try_for_each(|part| file.write_all(part));
    if is_stream(path) {
        return write(&mut File::options().append(true).open(path)?);
    }
    let target = follow_links(path);
    // Renaming over it would ask only for leave to write its folder.
    if let Err(error) = File::options().write(true).open(&target)
        && error.kind() == ErrorKind::PermissionDenied
    {
        return Err(error);
    }
    // The crate's own way to create a file would make it private to its owner.
    let mut draft = tempfile::Builder::new()
        .suffix(".part")
        .make_in(folder_of(&target), |path| File::create_new(path))?;
    let file = draft.as_file_mut();
    if let Ok(old) = fs::metadata(&target) {
        // Some file systems have none.
        drop(file.set_permissions(old.permissions()));
    }
    write(file)?;
    // A network file system may tell of a full disk only now.
    file.sync_all()?;
    Ok(draft.into_temp_path().persist(target)?)
}

/// Replaces a file's text with what `change` makes of it, in turn with other programs that do so.
/// A missing file or a stream has no text.
pub(crate) fn update_file(
    path: &Path,
    change: impl FnOnce(&str) -> io::Result<String>,
) -> io::Result<()> {
    if is_stream(path) {
        return replace_file(path, change("")?.as_bytes());
    }
    let target = follow_links(path);
    let _turn = Turn::wait(&target)?;
    let earlier = match fs::read_to_string(&target) {
        Err(why) if why.kind() == ErrorKind::NotFound => String::new(),
        read => read?,
    };
    replace_file(&target, change(&earlier)?.as_bytes())
}

/// The folder that a file is in, which is never the empty path.
pub fn folder_of(path: &Path) -> &Path {
    let parent = path.parent().filter(|parent| *parent != Path::new(""));
    parent.unwrap_or(Path::new("."))
}

/// Whether it is a pipe, a device or a descriptor, which can be written to but not replaced.
pub fn is_stream(path: &Path) -> bool {
    // These may lead to an ordinary file, which the shell has opened.
    const DESCRIPTORS: [&str; 4] = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];
    let is_descriptor = DESCRIPTORS.iter().any(|start| path.starts_with(start));
    is_descriptor || fs::metadata(path).is_ok_and(|found| !found.is_file())
}

/// The file that `path` leads to, which need not exist yet.
fn follow_links(path: &Path) -> PathBuf {
    /// As many as Linux follows.
    const MOST_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let Ok(target) = fs::read_link(&path) else {
            break;
        };
        path = folder_of(&path).join(target);
    }
    path
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    fn append(file: &Path, text: &str) {
        update_file(file, |earlier| Ok(format!("{earlier}{text}"))).unwrap();
    }

    fn count(folder: &tempfile::TempDir) -> usize {
        fs::read_dir(folder).unwrap().count()
    }

    #[test]
    fn updates_at_once_lose_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("tuned.json");
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| (0..20).for_each(|_| append(&file, "a")));
            }
        });
        assert_eq!((fs::read(&file).unwrap().len(), count(&folder)), (160, 1));
    }

    #[test]
    fn a_killed_programs_lock_is_taken_over() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("tuned.json");
        let lock = folder.path().join("tuned.json.wavelaunch-lock");
        fs::write(&lock, "").unwrap();
        append(&file, "a");
        // That of release 0.1 is a folder.
        fs::create_dir(&lock).unwrap();
        append(&file, "b");
        assert_eq!(fs::read_to_string(file).unwrap(), "ab");
    }

    #[test]
    fn a_refused_change_leaves_the_file_and_no_lock() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("tuned.json");
        append(&file, "a");
        let error = update_file(&file, |_| Err(io::Error::other("no"))).unwrap_err();
        assert_eq!(error.to_string(), "no");
        assert_eq!((fs::read(&file).unwrap().len(), count(&folder)), (1, 1));
    }

    #[test]
    fn a_new_file_has_the_usual_permissions() {
        let folder = tempfile::tempdir().unwrap();
        let [ours, usual] = ["ours", "usual"].map(|name| folder.path().join(name));
        replace_file(&ours, b"").unwrap();
        fs::write(&usual, "").unwrap();
        let permissions = |path| fs::metadata(path).unwrap().permissions();
        assert_eq!(permissions(ours), permissions(usual));
    }

    #[test]
    fn a_link_in_shared_memory_is_no_descriptor() {
        let folder = tempfile::tempdir_in("/dev/shm").unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        fs::write(&file, "old").unwrap();
        std::os::unix::fs::symlink(&file, &link).unwrap();
        replace_file(&link, b"new").unwrap();
        assert_eq!(fs::read_to_string(file).unwrap(), "new");
    }
}
