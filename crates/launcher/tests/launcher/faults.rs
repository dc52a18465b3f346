//! Collecting what kernels report.

use std::sync::mpsc;
use std::time::Duration;

use wavelaunch_launcher::{Concern, Error};
use wavelaunch_tests_fake::Call;

use crate::kernels::scale;
use crate::rig::{Rig, over};

#[test]
fn the_records_are_read_only_after_a_launch_that_can_fault() {
    let rig = Rig::new(scale(1));
    rig.launch(over(&[100])).unwrap();
    assert_eq!(
        (rig.stream.collect(Concern::All), rig.calls(Call::Read)),
        (Ok(()), 0)
    );
    rig.launch(over(&[100]).shape(&[99])).unwrap();
    assert!(matches!(
        rig.stream.collect(Concern::All),
        Err(Error::Fault(_))
    ));
    let reads = rig.calls(Call::Read);
    assert_eq!(
        (rig.stream.collect(Concern::All), rig.calls(Call::Read)),
        (Ok(()), reads)
    );
}

#[test]
fn a_launch_during_a_collect_keeps_its_fault() {
    let rig = Rig::new(scale(1));
    let faulty = over(&[100]).shape(&[99]);
    rig.launch(faulty).unwrap();
    let (reading, is_reading) = mpsc::channel();
    *rig.state.after_read.lock().unwrap() = Some(Box::new(move || {
        reading.send(()).unwrap();
        std::thread::sleep(Duration::from_millis(50));
    }));
    std::thread::scope(|scope| {
        let collector = scope.spawn(|| rig.stream.collect(Concern::All));
        is_reading.recv().unwrap();
        rig.launch(faulty).unwrap();
        assert!(matches!(collector.join().unwrap(), Err(Error::Fault(_))));
    });
    assert!(matches!(
        rig.stream.collect(Concern::All),
        Err(Error::Fault(_))
    ));
}
