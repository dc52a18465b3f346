//! The disk cache, when its writer is killed, its disk is full, or its folder has other files.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, fs};

use wavelaunch_launcher::cache::{Cache, Key, Kind};

use crate::cache::{compiles, files};
use crate::kernels::scale;
use crate::processes::{PART, spawn};
use crate::rig::h100;

const PAYLOAD: usize = 1 << 18;

fn key(number: u8) -> Key {
    Key::new(Kind::Code, &h100().info, &number)
}

fn store(cache: &Cache, number: u8) {
    cache.store(&key(number), "k", &h100().info, &vec![number; PAYLOAD]);
}

/// Whether an entry is there. If so, it must be right.
fn holds(cache: &Cache, number: u8) -> bool {
    let found = cache.load(&key(number));
    assert!(found.iter().all(|bytes| *bytes == vec![number; PAYLOAD]));
    found.is_some()
}

fn unfinished(folder: &Path) -> Vec<PathBuf> {
    let is_part = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "part");
    files(folder).into_iter().filter(is_part).collect()
}

#[test]
fn a_writer_that_is_killed_spoils_nothing_and_its_file_is_removed() {
    let began = Instant::now();
    let has_time = || began.elapsed() < Duration::from_secs(120);
    if let Some(folder) = env::var_os(PART) {
        let cache = Cache::at(folder);
        let numbers = (0..4).cycle().take_while(|_| has_time());
        return numbers.for_each(|number| store(&cache, number));
    }
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let mut cut_short = 0;
    while cut_short < 5 {
        assert!(has_time(), "no kill came in the middle of a write");
        let name = "disk::a_writer_that_is_killed_spoils_nothing_and_its_file_is_removed";
        let (before, mut child) = (unfinished(folder), spawn(name, folder));
        while unfinished(folder).iter().all(|part| before.contains(part)) && has_time() {}
        child.kill().unwrap();
        child.wait().unwrap();
        let left = unfinished(folder).len();
        assert!(left <= 1, "{left} unfinished files");
        cut_short += left;
        let cache = Cache::at(folder);
        let whole = (0..4).filter(|&number| holds(&cache, number)).count();
        assert_eq!(cache.list().unwrap().len(), whole);
    }
    for expected in [1, 0] {
        assert_eq!(compiles(h100(), scale(1), &Cache::at(folder)), expected);
    }
    assert!(unfinished(folder).is_empty());
}

#[test]
fn a_file_that_is_being_written_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let part = (folder.path()).join(format!("{}.code.1-0.part", "0".repeat(64)));
    let file = fs::File::create(&part).unwrap();
    file.lock().unwrap();
    store(&Cache::at(folder.path()), 0);
    assert!(part.exists());
    file.unlock().unwrap();
    store(&Cache::at(folder.path()), 0);
    assert!(!part.exists());
}

#[test]
fn a_full_disk_costs_only_the_entries_that_do_not_fit() {
    let Some(folder) = env::var_os(PART) else {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::at(folder.path());
        store(&cache, 0);
        let name = "disk::a_full_disk_costs_only_the_entries_that_do_not_fit";
        let status = spawn(name, folder.path())
            .wait_with_output()
            .unwrap()
            .status;
        assert!(status.success(), "{status}");
        assert!(holds(&cache, 0) && !holds(&cache, 1) && unfinished(folder.path()).is_empty());
        return assert_eq!(compiles(h100(), scale(1), &cache), 0);
    };
    let unwarned = Cache::at(&folder);
    let limit = libc::rlimit {
        rlim_cur: 1000,
        rlim_max: 1000,
    };
    // SAFETY: the call only reads `limit`.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &limit) }, 0);
    // A write past the limit would end the process.
    store(&Cache::at(&folder), 1);
    // With no signal, it fails part of the way through, as on a full disk.
    // SAFETY: no handler is installed.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
    (0..2).for_each(|number| store(&unwarned, number));
    assert_eq!(compiles(h100(), scale(1), &unwarned), 1);
}

#[test]
fn clearing_and_trimming_remove_nothing_that_only_looks_like_an_entry() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, hash) = (folder.path(), "ab".repeat(32));
    for name in [
        hash.clone(),
        format!("{hash}.txt"),
        format!("{hash}.code.bak"),
        format!("{hash}.code.mine.part"),
        format!("{hash}00.code"),
        format!("{}.code", &hash[2..]),
        format!("{}.code", "CD".repeat(32)),
    ] {
        fs::write(folder.join(name), [0; 10_000]).unwrap();
    }
    symlink(folder.join(&hash), folder.join(format!("{hash}.code"))).unwrap();
    let inner = folder.join(format!("{hash}.choice"));
    fs::create_dir(&inner).unwrap();
    fs::write(inner.join(format!("{hash}.code")), []).unwrap();

    let cache = Cache::at(folder).with_limit(2 * PAYLOAD as u64);
    (0..3).for_each(|number| store(&cache, number));
    assert_eq!(cache.clear().unwrap(), 1);
    assert_eq!((files(folder).len(), files(&inner).len()), (9, 1));
}
