//! What only whole processes show. Each test runs this program again, to play a part.

use std::env;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Barrier, Once};
use std::time::Duration;

use wavelaunch_launcher::cache::Cache;
use wavelaunch_tests_allocator::live_bytes;

use crate::cache::compiles;
use crate::kernels::{moved, scale};
use crate::refinement::ITEMS;
use crate::rig::{Rig, h100, over};

pub const PART: &str = "LAUNCHER_TEST_PART";

pub fn spawn(test: &str, part: impl AsRef<std::ffi::OsStr>) -> Child {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", test, "--nocapture"]);
    command.env(PART, part).stdout(Stdio::piped());
    command.spawn().unwrap()
}

#[test]
fn eight_processes_share_a_cache() {
    let launch_all = |cache: Cache| -> usize {
        let kernels = (0..20).map(|constant| moved(&[0], &[0], constant.into()));
        kernels.map(|kernel| compiles(h100(), kernel, &cache)).sum()
    };
    if let Some(folder) = env::var_os(PART) {
        launch_all(Cache::at(folder));
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let children =
        [(); 8].map(|()| spawn("processes::eight_processes_share_a_cache", folder.path()));
    for child in children {
        assert!(child.wait_with_output().unwrap().status.success());
    }
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 20);
    assert_eq!(launch_all(Cache::at(folder.path())), 0);
}

#[test]
#[cfg_attr(
    not(unix),
    ignore = "only Unix unloads libraries under running threads"
)]
fn an_exit_waits_for_a_running_compile() {
    if let Ok(exiting) = env::var(PART) {
        let rig = Rig::refining(scale(1));
        rig.script(|_| 1e-3);
        rig.launch(over(&[ITEMS])).unwrap();
        let is_exiting = Arc::new(Barrier::new(2));
        let (waiter, first) = (is_exiting.clone(), Once::new());
        *rig.state.on_compile.lock().unwrap() = Some(Arc::new(move |_| {
            first.call_once(|| {
                waiter.wait();
                // Long enough for an exit that did not wait to be over.
                std::thread::sleep(Duration::from_millis(300));
                println!("the compile ended");
            });
            Ok(())
        }));
        // The kernel gets hot, and asks for a rival.
        (0..200).for_each(|_| rig.launch(over(&[ITEMS])).unwrap());
        is_exiting.wait();
        if exiting == "another thread" {
            std::thread::spawn(|| std::process::exit(0)).join().unwrap();
        }
        std::process::exit(0);
    }
    for exiting in ["this thread", "another thread"] {
        let child = spawn("processes::an_exit_waits_for_a_running_compile", exiting);
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success());
        assert!(String::from_utf8_lossy(&output.stdout).contains("the compile ended"));
    }
}

#[test]
fn neither_size_classes_nor_planners_pile_up() {
    if env::var_os(PART).is_none() {
        let child = spawn("processes::neither_size_classes_nor_planners_pile_up", "");
        return assert!(child.wait_with_output().unwrap().status.success());
    }
    let rig = Rig::new(scale(4));
    let start = live_bytes();
    for n in 0..1 << 15 {
        let [i, j, k] = [0, 4, 8].map(|shift| 1 + (n >> shift) % 16);
        rig.dispatches(over(&[i, j, k, 1024 << (n >> 12)]));
    }
    assert!(live_bytes() < start + (4 << 20), "{}", live_bytes() - start);

    // The tuner makes planners at each search.
    let plan_and_drop = || drop(Rig::new(scale(1)).plan(over(&[100])));
    plan_and_drop();
    let start = live_bytes();
    (0..200).for_each(|_| plan_and_drop());
    assert!(live_bytes() < start + 1000, "{}", live_bytes() - start);
}
