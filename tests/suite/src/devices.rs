//! Devices: opening them, order, threads, and several at once.

use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use wavelaunch::{DeviceKind, Error, Launch, Plan, View, ViewMut};

use crate::check::*;

cases!("devices":
    facts,
    unknown_names,
    program_order[Unchecked],
    arrays_dropped_in_flight,
    three_threads,
    eight_threads_on_a_cold_kernel,
    two_in_turn,
    kernel_needs_one_device,
    timing,
    source[Source],
);

const _: () = {
    const fn send<T: Send>() {}
    const fn send_and_sync<T: Send + Sync>() {}
    send_and_sync::<(Device, Array<f32, 2>, View<f32, 2>, ViewMut<f32, 2>, Error)>();
    send::<(Launch<2>, Plan<2>)>();
};

#[kernel]
fn advance(item: Item<1>, factor: u32, term: u32, x: &mut Array<u32>) {
    x[item.index()] = x[item.index()] * factor + term;
}

#[kernel]
fn accumulate(item: Item<1>, x: &Array<u32>, sum: &mut Array<u32>) {
    sum[item.index()] += x[item.index()];
}

fn facts(device: &Device) -> Result<()> {
    let info = device.info();
    assert!(info.id.starts_with(info.backend), "{info:?}");
    assert!(!info.name.is_empty(), "{info:?}");
    assert!(
        info.multiprocessors > 0 && info.subgroup_size > 0,
        "{info:?}"
    );
    assert!(info.max_group_size >= info.subgroup_size, "{info:?}");
    assert_eq!(
        info.kind == DeviceKind::Cpu,
        matches!(info.backend, "cpu" | "check")
    );
    assert_eq!(Device::open(info.backend)?.info().backend, info.backend);

    let all = Device::all();
    let listed = all.iter().filter(|other| other.info().id == info.id);
    assert_eq!(listed.count(), usize::from(info.id != "check"));
    for gpu in Device::gpus() {
        assert!(all.iter().any(|other| other.info().id == gpu.info().id));
        assert_ne!(gpu.info().kind, DeviceKind::Cpu);
    }
    Ok(())
}

fn unknown_names(device: &Device) -> Result<()> {
    let backend = device.info().backend;
    for name in ["abacus", &format!("{backend}:99"), &format!("{backend}:x")] {
        let error = Device::open(name).expect_err(name).to_string();
        assert!(error.contains(name), "{name} is not in: {error}");
    }
    Ok(())
}

/// Steps that do not commute, with writes and copies between the launches.
fn program_order(device: &Device) -> Result<()> {
    let mut x = Array::zeros(device, 70)?;
    let mut history = Array::zeros(device, 3 * 70)?;
    let (mut value, mut want) = (0u32, Vec::new());
    for round in 0..3 {
        for term in 0..400 {
            advance(3, term, &mut x).launch(70)?;
            value = value.wrapping_mul(3).wrapping_add(term);
        }
        history
            .slice_mut(round * 70..(round + 1) * 70)
            .copy_from(&x)?;
        want.extend([value; 70]);
        value = round as u32 + 5;
        if round == 0 {
            x.fill(value)?;
        } else {
            x.copy_from_slice(&[value; 70])?;
            device.flush()?;
        }
    }
    assert_same(&history.to_vec()?, want);
    Ok(())
}

fn arrays_dropped_in_flight(device: &Device) -> Result<()> {
    let mut sum = Array::zeros(device, 1000)?;
    for term in 1..=30 {
        let x = Array::full(device, 1000, term)?;
        accumulate(&x, &mut sum).launch(..)?;
    }
    assert_same(&sum.to_vec()?, [465; 1000]);

    // An array keeps its device open.
    let mut orphan = Array::full(&Device::open(&device.info().id)?, 1000, 1)?;
    advance(2, 1, &mut orphan).launch(..)?;
    assert_same(&orphan.to_vec()?, [3; 1000]);
    advance(2, 1, &mut orphan).launch(..)
}

fn three_threads(device: &Device) -> Result<()> {
    let clone = device.clone();
    let first = thread::spawn(move || Array::full(&clone, 70, 20));
    let mut x = first.join().expect("no panic")?;
    let second = thread::spawn(move || advance(2, 2, &mut x).launch(70).map(|()| x));
    let x = second.join().expect("no panic")?;
    let third = thread::spawn(move || x.to_vec());
    assert_same(&third.join().expect("no panic")?, [42; 70]);
    Ok(())
}

fn eight_threads_on_a_cold_kernel(device: &Device) -> Result<()> {
    #[kernel]
    fn cold(item: Item<1>, x: &Array<u32>, factor: u32, y: &mut Array<u32>) {
        y[item.index()] += factor * x[item.index()];
    }

    let x = upload(device, &counting(500))?;
    let start = Barrier::new(8);
    let work = |factor: u32| -> Result<()> {
        start.wait();
        let mut y = Array::zeros(device, 500)?;
        for _ in 0..10 {
            cold(&x, factor, &mut y).launch(500)?;
        }
        assert_same(&y.to_vec()?, (0..500).map(|i| 10 * factor * i));
        Ok(())
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..8).map(|k| scope.spawn(move || work(k))).collect();
        let mut threads = threads.into_iter();
        threads.try_for_each(|thread| thread.join().expect("no panic"))
    })
}

fn two_in_turn(device: &Device) -> Result<()> {
    for other in [Device::cpu(), Device::open(&device.info().id)?] {
        let mut here = Array::zeros(device, 70)?;
        let mut there = Array::zeros(&other, 70)?;
        for _ in 0..10 {
            advance(1, 1, &mut here).launch(70)?;
            advance(1, 1, &mut there).launch(70)?;
        }
        assert_same(&here.to_vec()?, [10; 70]);
        assert_same(&there.to_vec()?, [10; 70]);
    }
    Ok(())
}

fn kernel_needs_one_device(device: &Device) -> Result<()> {
    #[kernel]
    fn homeless(item: Item<1>, limit: usize) {
        assert!(item.linear() < limit);
    }

    assert_error(homeless(4).launch(4), ErrorKind::Invalid, &["`homeless`"]);
    let mut sum = Array::zeros(device, 70)?;
    for other in [Device::cpu(), Device::open(&device.info().id)?] {
        let x = Array::full(&other, 70, 1)?;
        let result = accumulate(&x, &mut sum).launch(70);
        assert_error(result, ErrorKind::Invalid, &["`accumulate`", "device"]);
    }
    // A clone is the same device.
    let x = Array::full(&device.clone(), 70, 1)?;
    accumulate(&x, &mut sum).launch(70)?;
    assert_same(&sum.to_vec()?, [1; 70]);
    Ok(())
}

fn timing(device: &Device) -> Result<()> {
    let mut x = Array::zeros(device, 10_000)?;
    let start = Instant::now();
    let time = device.time(|| (0..5).try_for_each(|_| advance(1, 1, &mut x).launch(..)))?;
    let wall = start.elapsed();
    assert!(
        time > Duration::ZERO && time <= 2 * wall,
        "{time:?} of {wall:?}"
    );
    assert_same(&x.to_vec()?, [5; 10_000]);

    let failed = device.time(|| advance(1, 1, &mut x).group_size(0).launch(..));
    assert_refused(failed, &["`advance`"]);
    Ok(())
}

fn source(device: &Device) -> Result<()> {
    let mut x = Array::zeros(device, 70)?;
    let source = advance(1, 1, &mut x).source(70)?;
    assert!(source.contains("advance"), "{source}");
    assert_same(&x.to_vec()?, [0; 70]);
    Ok(())
}
