//! Threads that share a device: who is told of a fault, and rayon's jobs.

use std::cell::RefCell;
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::thread;

use rayon::prelude::*;

use crate::check::*;

cases!("threads":
    a_fault_stays_with_its_thread,
    readers_of_what_it_spoiled_are_told,
    a_fault_follows_sorted_values,
    a_fault_outlives_its_thread,
    each_new_fault_is_told,
    two_thousand_jobs,
    a_job_within_a_job,
    a_launch_under_a_lock,
    a_launch_under_a_borrow,
);

#[kernel]
fn gather(item: Item<1>, shift: usize, x: &Array<u32>, out: &mut Array<u32>) {
    let [i] = item.index();
    out[i] = x[i + shift];
}

fn on_another_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| scope.spawn(work).join().expect("no panic"))
}

fn a_fault_stays_with_its_thread(device: &Device) -> Result<()> {
    let (x, mut out) = (Array::full(device, 8, 5)?, Array::zeros(device, 8)?);
    gather(1, &x, &mut out).launch(8)?;
    on_another_thread(|| {
        let mut own = Array::zeros(device, 8)?;
        gather(0, &x, &mut own).launch(8)?;
        assert_eq!((x.to_vec()?, own.to_vec()?), (vec![5; 8], vec![5; 8]));
        Ok::<(), wavelaunch::Error>(())
    })?;
    assert_error(out.to_vec(), ErrorKind::Fault, &["`gather`", "index [8]"]);

    gather(2, &x, &mut out).launch(7)?;
    assert_error(on_another_thread(|| device.sync()), ErrorKind::Fault, &[]);
    assert_error(x.to_vec(), ErrorKind::Fault, &["item [6]"]);
    Ok(())
}

fn readers_of_what_it_spoiled_are_told(device: &Device) -> Result<()> {
    let (x, mut halves) = (Array::full(device, 8, 5)?, Array::zeros(device, 16)?);
    gather(1, &x, &mut halves.slice_mut(0..8)).launch(8)?;
    let (spoiled, sound) = (halves.slice(0..8), halves.slice(8..16));
    let computed = || {
        let (mut first, mut second) = (Array::zeros(device, 8)?, Array::zeros(device, 8)?);
        gather(0, &spoiled, &mut first).launch(8)?;
        second.copy_from(&first)?;
        second.to_vec()
    };
    let fault = ErrorKind::Fault;
    assert_eq!(on_another_thread(|| sound.to_vec())?, [0; 8]);
    assert_error(
        on_another_thread(|| spoiled.to_vec()),
        fault,
        &["index [8]"],
    );
    assert_error(on_another_thread(computed), fault, &["index [8]"]);
    let summed = on_another_thread(|| wavelaunch::algorithms::sum(&spoiled));
    assert_error(summed, fault, &["index [8]"]);
    assert_error(device.sync(), fault, &["index [8]"]);
    on_another_thread(computed).map(drop)
}

/// A GPU moves them as words, which must not shift what the fault spoils.
fn a_fault_follows_sorted_values(device: &Device) -> Result<()> {
    let (x, mut keys) = (Array::full(device, 8, 5)?, Array::zeros(device, 8)?);
    let mut values = Array::<[u32; 2]>::zeros(device, 32)?;
    gather(1, &x, &mut keys).launch(8)?;
    wavelaunch::algorithms::sort_by_key(&mut keys, &mut values.slice_mut(8..16))?;
    on_another_thread(|| {
        assert_eq!(values.slice(16..).to_vec()?, [[0; 2]; 16]);
        assert_error(values.slice(8..16).to_vec(), ErrorKind::Fault, &["gather"]);
        Ok::<(), wavelaunch::Error>(())
    })?;
    assert_error(device.sync(), ErrorKind::Fault, &["gather"]);
    Ok(())
}

fn a_fault_outlives_its_thread(device: &Device) -> Result<()> {
    let (sender, receiver) = mpsc::channel();
    let clone = device.clone();
    let launcher = thread::spawn(move || {
        let (x, mut out) = (Array::zeros(&clone, 8)?, Array::zeros(&clone, 8)?);
        let launched = gather(1, &x, &mut out).launch(8);
        sender.send(out).expect("the case waits");
        launched
    });
    launcher.join().expect("no panic")?;
    let out = receiver.recv().expect("it was sent");
    assert_error(out.to_vec(), ErrorKind::Fault, &["index [8]"]);
    Ok(())
}

/// The thread that launches never asks.
fn each_new_fault_is_told(device: &Device) -> Result<()> {
    let worker = threads(1);
    let (x, mut out) = (Array::zeros(device, 8)?, Array::zeros(device, 8)?);
    for shift in 10..16 {
        worker.install(|| gather(shift, &x, &mut out).launch(1))?;
        let ask = || match shift < 13 {
            true => out.to_vec().map(drop),
            false => device.sync(),
        };
        assert_error(ask(), ErrorKind::Fault, &[&format!("[{shift}]")]);
        ask()?;
    }
    let first = worker.install(|| device.sync());
    assert_error(first, ErrorKind::Fault, &["[10]"]);
    Ok(())
}

fn threads(count: usize) -> rayon::ThreadPool {
    let builder = rayon::ThreadPoolBuilder::new().num_threads(count);
    builder.build().expect("threads start")
}

fn two_thousand_jobs(device: &Device) -> Result<()> {
    let x = upload(device, &counting(2100))?;
    let job = |number: usize| {
        let (faults, mut out) = (number % 10 == 3, Array::zeros(device, 64)?);
        let shift = if faults { 5000 + number } else { number };
        gather(shift, &x, &mut out).launch(if faults { 1 } else { 64 })?;
        let read = match number % 3 {
            0 => device.sync().and_then(|()| out.to_vec()),
            _ => out.to_vec(),
        };
        match faults {
            true => drop(assert_error(
                read,
                ErrorKind::Fault,
                &[&format!("[{shift}]")],
            )),
            false => assert_same(&read?, (0..64).map(|i| i + number as u32)),
        }
        Ok(())
    };
    threads(16).install(|| (0..2000).into_par_iter().try_for_each(job))
}

/// A thread whose job waits for others runs those meanwhile.
fn a_job_within_a_job(device: &Device) -> Result<()> {
    #[kernel]
    fn check(item: Item<1>, x: &Array<u32>) {
        assert!(x[item.index()] == 0);
    }

    let x = Array::full(device, 8, 5)?;
    let job = |shift: usize, meanwhile: &dyn Fn()| {
        let mut out = Array::zeros(device, 1)?;
        gather(shift, &x, &mut out).launch(1)?;
        gather(shift, &x, &mut out).launch(1)?;
        meanwhile();
        out.to_vec()
    };
    let others = || {
        assert_eq!(job(0, &|| ()).expect("it is sound"), [5]);
        assert_error(job(20, &|| ()), ErrorKind::Fault, &["[20]"]);
        // No array would show a fault that spoils nothing.
        let checked = check(&x).launch(1).and_then(|()| x.to_vec());
        assert_error(checked, ErrorKind::Fault, &["`check`"]);
    };
    threads(1).install(|| {
        assert_error(job(10, &others), ErrorKind::Fault, &["[10]"]);
        device.sync()?;

        // A job that never reads its output leaves its fault to a sync.
        gather(30, &x, &mut Array::zeros(device, 1)?).launch(1)?;
        others();
        assert_error(device.sync(), ErrorKind::Fault, &["[30]"]);

        let mut empty = Array::zeros(device, 0)?;
        gather(0, &x, &mut empty).launch(1)?;
        assert_error(empty.to_vec(), ErrorKind::Fault, &["shape [0]"]);
        Ok(())
    })
}

/// Large enough for the CPU to share it out. A thread that ran another job meanwhile would come back
/// to the lock that it holds.
const SHARED_OUT: usize = 1 << 22;

fn a_launch_under_a_lock(device: &Device) -> Result<()> {
    let pool = threads(16);
    for _ in 0..10 {
        let table = OnceLock::new();
        let job = |_| {
            table
                .get_or_init(|| Array::full(device, SHARED_OUT, 1u8))
                .as_ref()
                .map_or(0, |table| table.len())
        };
        let lens: Vec<usize> = pool.install(|| (0..256).into_par_iter().map(job).collect());
        assert_same(&lens, [SHARED_OUT; 256]);
    }

    // All of rayon's threads wait for the lock, so none will help.
    let lock = Arc::new(Mutex::new(()));
    let (held, wanted) = (lock.lock(), lock.clone());
    rayon::spawn_broadcast(move |_| drop(wanted.lock()));
    let table = Array::full(device, SHARED_OUT, 1u8)?;
    drop(held);
    assert_eq!(table.slice(SHARED_OUT - 1..).to_vec()?, [1]);
    Ok(())
}

fn a_launch_under_a_borrow(device: &Device) -> Result<()> {
    thread_local!(static JOBS: RefCell<usize> = const { RefCell::new(0) });
    let x = Array::full(device, SHARED_OUT / 16, 1)?;
    let job = |_| {
        JOBS.with_borrow_mut(|jobs| {
            *jobs += 1;
            let mut out = Array::zeros(device, x.len())?;
            gather(0, &x, &mut out).launch(..)?;
            wavelaunch::algorithms::sum(&out)
        })
    };
    let sums: Result<Vec<u32>> =
        threads(16).install(|| (0..128).into_par_iter().map(job).collect());
    assert_same(&sums?, [x.len() as u32; 128]);
    Ok(())
}
