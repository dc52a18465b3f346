//! Tuning `#[kernel]`s.

use wavelaunch::prelude::*;
use wavelaunch::{ErrorKind, FailureKind, Report, Result};
use wavelaunch_tests_allocator::{allocations, launch_allocations};
use wavelaunch_tests_harness::cases;

cases!("kernels": in_place, halves, earlier_result, loop_on_input, multiple_of_four, saved, faults, views, mistakes,
    shapes[Source], axis_order[Source], names_of_the_schedule[Source], winners_of_0_1[Source], large_output[Source], no_allocation[NativeDriver], energy);

/// A search whose winner is the greatest right value of a parameter, whatever the clock says.
pub fn greatest(name: &'static str) -> Tuner {
    let value = move |trial: &wavelaunch::Trial| trial.param(name).unwrap().as_float().unwrap();
    Tuner::new().metric("value", value).maximize("value")
}

pub fn failures(report: &Report) -> Vec<Option<FailureKind>> {
    let trials = report.trials().iter();
    trials.map(|trial| Some(trial.failure()?.kind)).collect()
}

pub fn is_tuned(plan: impl ToString) -> bool {
    plan.to_string().contains("This is tuned")
}

#[kernel]
pub fn double(item: Item<1>, x: &mut Array<u32>, #[tune(0, 1)] way: u32) {
    let i = item.index();
    x[i] = if way == 0 { x[i] * 2 } else { x[i] + x[i] };
}

#[kernel]
pub fn count(_item: Item<1>, total: &mut Array<u32>, #[tune(1, 2)] _unused: u32) {
    total.atomic_add(0, 1);
}

#[kernel]
fn mark(item: Item<1>, x: &mut Array<u32>, #[tune(1, 3)] threads_per_item: u32) {
    x[item.index()] = threads_per_item;
}

/// As a schedule's, a `threads_per_item` of 3 would be refused.
fn names_of_the_schedule(device: &Device) -> Result<()> {
    let mut x = Array::zeros(device, 32)?;
    let tuner = greatest("threads_per_item").check(0, |_: &[u32]| true);
    let report = tuner
        .require("items_per_thread_0 == 1")
        .run(mark(&mut x), ..)?;
    assert!(failures(&report).iter().all(Option::is_none), "{report:?}");
    assert!(is_tuned(mark(&mut x).plan(..)?));
    mark(&mut x).launch(..)?;
    assert_eq!(x.to_vec()?, [3; 32]);
    Ok(())
}

fn in_place(device: &Device) -> Result<()> {
    let (mut x, mut total) = (Array::full(device, 20, 1)?, Array::full(device, 1, 5)?);
    let report = double(&mut x).tune(..)?;
    assert!(report.trials().len() >= 2 && failures(&report).iter().all(Option::is_none));
    let report = Tuner::new()
        .answer(0, &[125u32])
        .max_trials(3)
        .run(count(&mut total), 120)?;
    assert!(failures(&report).iter().all(Option::is_none), "{report:?}");
    assert_eq!((x.to_vec()?, total.to_vec()?), (vec![1; 20], vec![5]));

    assert!(is_tuned(double(&mut x).plan(..)?));
    double(&mut x).launch(..)?;
    count(&mut total).launch(120)?;
    assert_eq!((x.to_vec()?, total.to_vec()?), (vec![2; 20], vec![125]));
    Ok(())
}

/// Writes the even elements, the odd ones, or with 2, all.
#[kernel(group_size = [8])]
pub fn part(item: Item<1>, value: f32, out: &mut Array<f32>, #[tune(2, 0, 1)] which: usize) {
    let [i] = item.index();
    if which == 2 || i % 2 == which {
        out[i] = value;
    }
}

const WRONG: Option<FailureKind> = Some(FailureKind::WrongResult);

fn halves(device: &Device) -> Result<()> {
    let mut out = Array::zeros(device, 16)?;
    let tuner = Tuner::new().require("which < 2").answer(1, &[3.0f32; 16]);
    let report = tuner.run(part(3.0, &mut out), ..)?;
    assert_eq!((failures(&report), report.best()), (vec![WRONG; 2], None));
    let message = &report.trials()[0].failure().unwrap().message;
    assert_eq!(
        message,
        "argument 1 has 0.0 at element 1, where 3.0 is expected"
    );

    let tuner = Tuner::new().check(1, |out: &[f32]| out[0] == 3.0);
    assert_eq!(
        failures(&tuner.run(part(3.0, &mut out), ..)?),
        [None, None, WRONG]
    );
    let tuner = Tuner::new().answer(1, &[3.1f32; 16]).tolerance(0.2, 0.0);
    assert_eq!(
        failures(&tuner.run(part(3.0, &mut out), ..)?),
        [None, WRONG, WRONG]
    );
    Ok(())
}

/// The output holds the right result before the search, so writing nothing would look right.
fn earlier_result(device: &Device) -> Result<()> {
    let mut out = Array::zeros(device, 16)?;
    let mut kernel = part(3.0, &mut out);
    kernel.launch(12)?;
    assert_eq!(failures(&kernel.tune(12)?), [None, WRONG, WRONG]);
    Ok(())
}

/// It would never end on a zero, and leaves an odd number as it is.
#[kernel]
fn odd_part(item: Item<1>, x: &mut Array<u32>, #[tune(1, 2)] _unused: u32) {
    let i = item.index();
    while x[i] & 1 == 0 {
        x[i] /= 2;
    }
}

fn loop_on_input(device: &Device) -> Result<()> {
    let mut x = Array::from_slice(device, 4, &[3, 12, 5, 40])?;
    let mut kernel = odd_part(&mut x).group_size(4);
    assert_eq!(failures(&kernel.tune(..)?), [None, None]);
    kernel.launch(..)?;
    assert_eq!(x.to_vec()?, [3, 3, 5, 5]);
    Ok(())
}

/// Writes its tuned value in the last bits of a 1, and leaves out a last run that is not whole.
#[kernel(group_size = [8], per_item = [run])]
fn runs(item: Item<1>, out: &mut Array<f32>, #[tune(1, 2, 4)] run: usize) {
    let [i] = item.index();
    if (i + 1) * run <= out.len() {
        for k in 0..run {
            out[i * run + k] = 1.0 + run as f32 * f32::EPSILON;
        }
    }
}

fn tune_runs(device: &Device, len: usize, rule: &str) -> Result<Report> {
    let tuner = greatest("run").require(rule);
    tuner.run(runs(&mut Array::zeros(device, len)?), ..)
}

/// The value that a launch of this size takes.
fn run_at(device: &Device, len: usize) -> Result<u32> {
    let mut out = Array::zeros(device, len)?;
    runs(&mut out).launch(..)?;
    let out = out.to_vec()?;
    assert_eq!(out, vec![out[0]; len]);
    Ok(((out[0] - 1.0) / f32::EPSILON) as u32)
}

fn multiple_of_four(device: &Device) -> Result<()> {
    assert_eq!(run_at(device, 128)?, 1);
    tune_runs(device, 128, "True")?;
    assert_eq!(
        [
            run_at(device, 128)?,
            run_at(device, 126)?,
            run_at(device, 132)?
        ],
        [4, 1, 4]
    );
    let mut out = Array::zeros(device, 128)?;
    runs(&mut out).set("run", 2).launch(..)?;
    assert_eq!(out.to_vec()?, [1.0 + 2.0 * f32::EPSILON; 128]);
    Ok(())
}

mod edited {
    use wavelaunch::prelude::*;

    #[kernel(group_size = [8], per_item = [run])]
    pub fn runs(item: Item<1>, out: &mut Array<u32>, #[tune(1, 2, 4)] run: usize) {
        out[item.index()] = run as u32;
    }

    #[kernel]
    pub fn number(item: Item<2>, out: &mut Array<u32, 2>) {
        out[item.index()] = item.linear() as u32 + 1;
    }
}

fn saved(device: &Device) -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tuned é.json");
    tune_runs(device, 64, "run < 2")?.save(&path)?;
    tune_runs(device, 64, "run < 4")?.save(&path)?;
    tune_runs(device, 4096, "True")?.save(&path)?;
    let json = std::fs::read_to_string(&path).unwrap();
    assert_eq!(json.matches("\"kernel\"").count(), 2, "{json}");

    let fresh = Device::open(&device.info().id)?;
    fresh.load_tuning(&json.replace(&device.info().name, "another model"))?;
    assert_eq!(run_at(&fresh, 64)?, 1);
    fresh.load_tuning(&json)?;
    let sizes = [100, 2000, 2002, 2001].map(|len| run_at(&fresh, len));
    assert_eq!(sizes, [2, 4, 2, 1].map(Ok));
    assert!(!is_tuned(
        edited::runs(&mut Array::zeros(&fresh, 64)?).plan(..)?
    ));

    for cut in 0..json.trim_end().len() {
        assert!(
            json.get(..cut)
                .is_none_or(|part| fresh.load_tuning(part).is_err())
        );
    }
    let newer = fresh.load_tuning(&json.replace("\"version\": 2", "\"version\": 3"));
    assert!(newer.unwrap_err().to_string().contains("version 3"));
    std::fs::write(&path, "notes").unwrap();
    assert!(tune_runs(device, 64, "run < 2")?.save(&path).is_err());
    assert_eq!(std::fs::read(&path).unwrap(), b"notes");
    Ok(())
}

#[kernel(group_size = [8])]
fn shifted(item: Item<1>, out: &mut Array<u32>, #[tune(0, 1)] shift: usize) {
    out[item.index()[0] + shift] = 1;
}

fn faults(device: &Device) -> Result<()> {
    let mut out = Array::zeros(device, 8)?;
    // The user's own fault waits through the search, and the search's does not reach the user.
    shifted(&mut out).launch(20..21)?;
    let report = shifted(&mut out).tune(..)?;
    assert_eq!(failures(&report), [None, Some(FailureKind::Crashed)]);
    assert!(device.sync().unwrap_err().to_string().contains("[20]"));
    let error = shifted(&mut out).set("shift", 1).tune(..).unwrap_err();
    assert!(error.to_string().contains("out of range"), "{error}");
    Ok(())
}

#[kernel(group_size = [2, 2])]
fn bump(item: Item<2>, grid: &mut Array<(u16, f32), 2>) {
    grid[item.index()].1 += 1.0;
}

fn views(device: &Device) -> Result<()> {
    let cells: Vec<(u16, f32)> = (0..12).map(|k| (k, k.into())).collect();
    let mut grid = Array::from_slice(device, [3, 4], &cells)?;
    let tuner = Tuner::new().answer(0, &[(5u16, 6.0f32), (6, 7.0), (9, 10.0), (10, 11.0)]);
    let report = tuner.run(bump(&mut grid.slice_mut([1..3, 1..3])), ..)?;
    assert_eq!((failures(&report), grid.to_vec()?), (vec![None], cells));
    Ok(())
}

fn mistakes(device: &Device) -> Result<()> {
    let mut out = Array::zeros(device, 4)?;
    for (tuner, words) in [
        (Tuner::new().answer(0, &[1.0f32]), "arrays are at [1]"),
        (Tuner::new().answer(1, &[1.0f64; 4]), "holds `f32`"),
        (Tuner::new().answer(1, &[1.0f32]), "its answer has 1"),
        (Tuner::new().ignore(0), "holds no array"),
        (Tuner::new().maximize("speed"), "no metric \"speed\""),
        (Tuner::new().strategy("guess"), "simulated_annealing"),
        (Tuner::new().max_trials(0), "at least 1"),
        (Tuner::new().tolerance(f64::NAN, 0.0), "0 or more"),
        (Tuner::new().require("tile > 1"), "unknown name"),
        (Tuner::new().param("tile", [1]), "for closures"),
    ] {
        let error = tuner.run(part(1.0, &mut out), ..).unwrap_err().to_string();
        assert!(
            error.starts_with("kernel `part`: ") && error.contains(words),
            "{error}"
        );
    }
    assert!(
        part(1.0, &mut out)
            .tune(0)
            .unwrap_err()
            .to_string()
            .contains("empty")
    );
    Ok(())
}

#[kernel]
fn number(item: Item<2>, out: &mut Array<u32, 2>) {
    out[item.index()] = item.linear() as u32;
}

fn shapes(device: &Device) -> Result<()> {
    let mut out = Array::zeros(device, [40, 64])?;
    let tuner = greatest("items_per_thread_0").require("group_size_0 == 2 and group_size_1 == 32");
    let report = tuner
        .require("items_per_thread_0 in (1, 4) and items_per_thread_1 == 1")
        .run(number(&mut out), ..)?;
    assert_eq!(failures(&report), [None; 2]);
    let mut out = Array::zeros(device, [37, 61])?;
    let plan = number(&mut out).plan(..)?;
    assert_eq!(
        (plan.group_size(), plan.items_per_thread()),
        ([2, 32], [4, 1]),
        "{plan}"
    );
    number(&mut out).launch(..)?;
    assert!(out.to_vec()?.into_iter().eq(0..37 * 61));
    assert_eq!(
        number(&mut out).group_size([4, 4]).plan(..)?.group_size(),
        [4, 4]
    );
    Ok(())
}

#[kernel]
fn transpose(item: Item<2>, from: &Array<u32, 2>, to: &mut Array<u32, 2>) {
    let [i, j] = item.index();
    to[[i, j]] = from[[j, i]];
}

fn axis_order(device: &Device) -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let values = Vec::from_iter(0..64 * 40);
    for axis in 0..2 {
        let from = Array::from_slice(device, [64, 40], &values)?;
        let mut to = Array::zeros(device, [40, 64])?;
        let tuner = Tuner::new().require(&format!("fastest_axis == {axis}"));
        // NVIDIA's OpenCL refuses most kernels a larger group.
        let tuner = tuner.require("group_size_0 * group_size_1 <= 256");
        let file = folder.path().join(format!("{axis}.json"));
        (tuner.max_trials(2).run(transpose(&from, &mut to), ..)?).save(&file)?;

        let fresh = Device::open(&device.info().id)?;
        fresh.load_tuning(&std::fs::read_to_string(file).unwrap())?;
        let (from, mut to) = (
            Array::from_slice(&fresh, [64, 40], &values)?,
            Array::zeros(&fresh, [40, 64])?,
        );
        let plan = transpose(&from, &mut to).plan(..)?;
        assert_eq!(wavelaunch_core::testing::schedule_of(&plan).order[0], axis);
        assert!(is_tuned(plan));
        transpose(&from, &mut to).launch(..)?;
        let expected = (0..40 * 64).map(|n| n % 64 * 40 + n / 64);
        assert!(to.to_vec()?.into_iter().eq(expected));
    }
    Ok(())
}

/// As release 0.1 saved it.
const TUNED_BY_0_1: &str = r#"{"format": "wavelaunch-tuning", "version": 1, "winners": [
    {"kernel": "number", "backend": "BACKEND", "device": "DEVICE",
     "fingerprint": "5b1f0c7e9a3d48e6b2c4f8017d6e93aa-5b1f0c7e9a3d48e6b2c4f8017d6e93aa",
     "range": [40, 64], "arrays": [[40, 64]], "integers": [0, 0],
     "params": {"group_size_0": 2, "group_size_1": 32, "items_per_thread_0": 4, "items_per_thread_1": 1}},
    {"kernel": "double", "backend": "BACKEND", "device": "DEVICE",
     "fingerprint": "0e7d21c94f6ab3588c1d70e2a9b4f635-7d6e93aa5b1f0c7e9a3d48e6b2c4f801",
     "range": [64], "arrays": [[64]], "integers": [0],
     "params": {"group_size_0": 32, "items_per_thread_0": 2, "way": 1}}
]}"#;

fn winners_of_0_1(device: &Device) -> Result<()> {
    let info = device.info();
    let json = TUNED_BY_0_1.replace("BACKEND", info.backend);
    let json = json.replace("DEVICE", &info.name);
    device.load_tuning(&json)?;
    let mut out = Array::zeros(device, [40, 64])?;
    let plan = number(&mut out).plan(..)?;
    let schedule = (plan.group_size(), plan.items_per_thread());
    assert_eq!(schedule, ([2, 32], [4, 1]), "{plan}");
    number(&mut out).launch(..)?;
    assert!(out.to_vec()?.into_iter().eq(0..40 * 64));
    assert!(is_tuned(double(&mut Array::full(device, 64, 3)?).plan(..)?));

    let folder = tempfile::tempdir().unwrap();
    let [old, new] = ["old.json", "new.json"].map(|name| folder.path().join(name));
    std::fs::write(&old, &json).unwrap();
    let report = Tuner::new().max_trials(1).run(number(&mut out), ..)?;
    report.save(&old)?;
    let saved = std::fs::read_to_string(&old).unwrap();
    assert_eq!(saved.matches("\"kernel\"").count(), 3, "{saved}");

    // An edit still retires a winner that this release saved.
    report.save(&new)?;
    let fresh = Device::open(&info.id)?;
    fresh.load_tuning(&std::fs::read_to_string(&new).unwrap())?;
    let mut out = Array::zeros(&fresh, [40, 64])?;
    assert!(is_tuned(number(&mut out).plan(..)?));
    assert!(!is_tuned(edited::number(&mut out).plan(..)?));
    Ok(())
}

#[kernel(group_size = [64])]
fn last(item: Item<1>, out: &mut Array<u32>, #[tune(0, 2, 1, 4, 3)] way: u32) {
    let [i] = item.index();
    out[i] = if i + 1 == out.len() { 7 + way % 2 } else { 7 };
}

/// Such outputs are compared on the device.
fn large_output(device: &Device) -> Result<()> {
    let report = last(&mut Array::zeros(device, 300_000)?).tune(..)?;
    assert_eq!(failures(&report), [None, None, WRONG, None, WRONG]);
    Ok(())
}

fn no_allocation(device: &Device) -> Result<()> {
    tune_runs(device, 128, "True")?;
    let mut out = Array::zeros(device, 132)?;
    let mut launches = || (0..50).try_for_each(|_| runs(&mut out).launch(..));
    launches()?;
    assert!(allocations() > 0, "the allocator counts");
    assert_eq!(launch_allocations(device.info().backend, launches)?, 0);
    assert_eq!(out.to_vec()?, [1.0 + 4.0 * f32::EPSILON; 132]);
    Ok(())
}

/// It is measured on an NVIDIA GPU, and refused elsewhere.
fn energy(device: &Device) -> Result<()> {
    let tuner = Tuner::new()
        .minimize("energy")
        .minimize("seconds")
        .max_trials(1);
    match tuner.run(part(1.0, &mut Array::zeros(device, 1 << 20)?), ..) {
        Err(error) if !device.info().name.contains("NVIDIA") => {
            assert!(error.kind() == ErrorKind::Unsupported && error.to_string().contains("NVML"));
        }
        report => {
            let report = report?;
            let trial = report.pareto_front()[0];
            assert!((1.0..2000.0).contains(&trial.power().unwrap()), "{trial:?}");
            assert_eq!(
                trial.energy(),
                Some(trial.power().unwrap() * trial.seconds())
            );
        }
    }
    Ok(())
}
