//! The disk cache. A new rig stands for a new process.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use wavelaunch_backend::Info;
use wavelaunch_ir::Kernel;
use wavelaunch_launcher::Tuning;
use wavelaunch_launcher::cache::{Cache, Key, Kind};
use wavelaunch_tests_fake::{Call, Fake};

use crate::kernels::{moved, scale};
use crate::refinement::{ITEMS, valley};
use crate::rig::{Rig, h100, over};

/// The compiles that a first launch takes.
pub fn compiles(fake: Fake, kernel: Kernel, cache: &Cache) -> usize {
    let rig = Rig::on(fake, kernel, Tuning::Refine, Some(cache.clone()));
    assert_eq!(rig.dispatches(over(&[ITEMS])).len(), 1);
    rig.compiles()
}

pub fn files(folder: &Path) -> Vec<PathBuf> {
    let listing = fs::read_dir(folder).unwrap();
    listing.map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn a_second_run_compiles_nothing_and_starts_from_the_settled_choice() {
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::at(folder.path());
    let open = |fake: Fake, kernel, tuning| Rig::on(fake, kernel, tuning, Some(cache.clone()));
    let first = open(h100(), scale(1), Tuning::Refine);
    let modelled = first.dispatches(over(&[ITEMS]));
    first.script(|seen| 1e-3 * valley(seen, 128.0, 8.0, 0.1));
    first.settle(|_| over(&[ITEMS]));
    let settled = first.dispatches(over(&[ITEMS]));
    assert_ne!(settled, modelled);
    assert!(cache.list().unwrap().iter().any(|e| e.kind == Kind::Choice));

    let second = open(h100(), scale(1), Tuning::Refine);
    for _ in 0..100 {
        assert_eq!(second.dispatches(over(&[ITEMS])), settled);
    }
    assert!(second.compiles() == 0 && second.plan(over(&[ITEMS])).settled);
    assert!(second.calls(Call::Event) <= 2 * 100 / 16);

    let mut newer = h100();
    newer.info.driver = "2".into();
    for other in [
        open(h100(), scale(1), Tuning::Model),
        open(h100(), moved(&[0], &[0], 2.0), Tuning::Refine),
        open(newer, scale(1), Tuning::Refine),
    ] {
        assert_eq!(other.dispatches(over(&[ITEMS])), modelled);
    }
}

#[test]
fn code_is_not_reused_for_another_kernel_driver_or_device() {
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::at(folder.path());
    for expected in [1, 0] {
        let (mut newer, mut other) = (h100(), h100());
        newer.info.driver = "2".into();
        other.info.name = "Other".into();
        assert_eq!(compiles(h100(), scale(1), &cache), expected);
        assert_eq!(compiles(h100(), moved(&[0], &[0], 2.0), &cache), expected);
        assert_eq!(compiles(newer, scale(1), &cache), expected);
        assert_eq!(compiles(other, scale(1), &cache), expected);
    }
}

#[test]
fn a_file_that_is_cut_changed_or_swapped_is_a_miss_and_is_mended() {
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::at(folder.path());
    compiles(h100(), scale(1), &cache);
    let path = files(folder.path()).remove(0);
    compiles(h100(), moved(&[0], &[0], 2.0), &cache);
    let other = files(folder.path())
        .into_iter()
        .find(|other| *other != path);
    let whole = fs::read(&path).unwrap();
    let mut damaged = vec![fs::read(other.unwrap()).unwrap()];
    for at in 0..whole.len() {
        let mut flipped = whole.clone();
        flipped[at] ^= 1;
        damaged.extend([whole[..at].to_vec(), flipped]);
    }
    for bytes in damaged {
        fs::write(&path, bytes).unwrap();
        assert_eq!(
            cache
                .list()
                .unwrap()
                .iter()
                .filter(|e| e.owner.is_none())
                .count(),
            1
        );
        assert_eq!(compiles(h100(), scale(1), &cache), 1);
        assert_eq!(fs::read(&path).unwrap(), whole);
    }
    assert_eq!(compiles(h100(), moved(&[0], &[0], 2.0), &cache), 0);
}

#[test]
fn a_folder_that_cannot_be_written_costs_only_compiles() {
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::at(folder.path());
    compiles(h100(), scale(1), &cache);
    let under_a_file = Cache::at(files(folder.path())[0].join("cache"));
    for _ in 0..2 {
        assert_eq!(compiles(h100(), scale(1), &under_a_file), 1);
    }

    let writable = fs::metadata(folder.path()).unwrap().permissions();
    let mut read_only = writable.clone();
    read_only.set_readonly(true);
    fs::set_permissions(folder.path(), read_only).unwrap();
    assert_eq!(compiles(h100(), scale(1), &cache), 0);
    assert_eq!(compiles(h100(), moved(&[0], &[0], 2.0), &cache), 1);
    fs::set_permissions(folder.path(), writable).unwrap();
}

#[test]
fn it_keeps_to_its_bound_and_to_its_own_files() {
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::at(folder.path()).with_limit(8 * 4096);
    let notes = folder.path().join("notes.code");
    fs::write(&notes, [0; 100_000]).unwrap();
    compiles(h100(), scale(1), &cache);
    for constant in 2..30 {
        compiles(h100(), moved(&[0], &[0], constant.into()), &cache);
        assert!(cache.list().unwrap().len() <= 8);
        // What is in use stays.
        assert_eq!(compiles(h100(), scale(1), &cache), 0);
        std::thread::sleep(Duration::from_millis(2));
    }
    let entries = cache.list().unwrap();
    assert_eq!(
        entries[0].owner,
        Some(("moved".into(), "Fake (fake)".into()))
    );
    assert_eq!(cache.clear().unwrap(), entries.len());
    assert_eq!(files(folder.path()), [notes]);
}

#[test]
fn a_key_changes_with_all_that_an_entry_depends_on() {
    let key = |version, change: fn(&mut Info)| {
        let mut info = h100().info;
        change(&mut info);
        Key::in_version(version, Kind::Code, &info, &"source")
    };
    let now = env!("CARGO_PKG_VERSION");
    let usual = Key::new(Kind::Code, &h100().info, &"source");
    assert_eq!(key(now, |_| {}), usual);
    for other in [
        key("0.0.9", |_| {}),
        key(now, |info| info.backend = "other"),
        key(now, |info| info.name += " Ti"),
        key(now, |info| info.driver += ", NVRTC 13.1"),
        key(now, |info| info.limits.multiprocessors /= 2),
    ] {
        assert_ne!(other, usual);
    }
}

/// Every later version must pass this.
#[test]
fn the_entries_of_version_0_1_are_listed_and_cleared() {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/formats/0.1/cache");
    let folder = tempfile::tempdir().unwrap();
    for sample in files(&samples) {
        fs::copy(&sample, folder.path().join(sample.file_name().unwrap())).unwrap();
    }
    let cache = Cache::at(folder.path());
    let entries = cache.list().unwrap().into_iter();
    let mut entries: Vec<_> = entries.map(|entry| (entry.kind, entry.owner)).collect();
    entries.sort();
    let owner = || Some(("moved".into(), "Fake (fake)".into()));
    assert_eq!(entries, [(Kind::Code, owner()), (Kind::Choice, owner())]);
    assert_eq!(cache.clear().unwrap(), 2);
    assert!(files(folder.path()).is_empty());
}
