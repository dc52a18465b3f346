//! What a profile counts, on every device. Times and findings are tested on a fake one.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::{self, ExitCode};
use std::thread;
use std::time::Duration;

use wavelaunch::prelude::*;
use wavelaunch::{ErrorKind, Profile, Result, algorithms};
use wavelaunch_tests_harness::{cases, child};

cases!("profile":
    launches_and_bytes,
    calls_count_once_under_their_names,
    transfers,
    small_reads_are_blamed,
    one_item_is_not_spread,
    nothing,
    nested,
    threads,
    failures_close_it,
    source_kernels[Source],
    a_search_is_one_row,
    printed_at_the_end,
);

fn main() -> ExitCode {
    // SAFETY: no other thread has started.
    unsafe { wavelaunch_tests_harness::main(CASES) }
}

#[kernel]
fn add(item: Item<1>, x: &Array<u32>, y: &mut Array<u32>) {
    y[item.index()] += x[item.index()];
}

#[kernel]
fn square(item: Item<1>, x: &Array<u32>) -> u32 {
    x[item.index()] * x[item.index()]
}

/// Each kernel's name and launches, in the order of the names.
fn counts(profile: &Profile) -> Vec<(&str, u64)> {
    let kernels = profile.kernels().iter();
    let mut counts: Vec<_> = kernels.map(|it| (&*it.name, it.launches)).collect();
    counts.sort_unstable();
    counts
}

fn arrays(device: &Device, len: usize) -> Result<(Array<u32>, Array<u32>)> {
    Ok((Array::full(device, len, 1)?, Array::zeros(device, len)?))
}

fn launches_and_bytes(device: &Device) -> Result<()> {
    #[kernel]
    fn smooth(item: Item<1>, x: &Array<u32>, y: &mut Array<u32>) {
        let [i] = item.index();
        y[i] = x[i - 1] + x[i] + x[i + 1];
    }

    let ((x, mut y), mut z) = (arrays(device, 1000)?, Array::zeros(device, 1000)?);
    let profile = device.profile(|| {
        (0..3000).try_for_each(|_| add(&x, &mut y).launch(..))?;
        add(&x, &mut y).launch(10)?;
        smooth(&y, &mut z).launch(1..999)
    })?;
    assert_eq!(counts(&profile), [("add", 3001), ("smooth", 1)]);
    let mut bytes: Vec<_> = profile.kernels().iter().map(|it| it.bytes).collect();
    bytes.sort_unstable();
    assert_eq!(bytes, [4 * (1000 + 998), 12 * (3000 * 1000 + 10)]);
    let busy: Duration = profile.kernels().iter().map(|it| it.time).sum();
    assert!(!busy.is_zero());
    assert_eq!(busy + profile.transfers() + profile.idle(), profile.total());
    assert!(profile.to_string().contains("copy speed is"), "{profile}");
    assert_eq!(z.slice(9..12).to_vec()?, [9002, 9001, 9000]);
    Ok(())
}

fn calls_count_once_under_their_names(device: &Device) -> Result<()> {
    let ((x, mut y), mut line) = (arrays(device, 100_000)?, 0);
    let profile = device.profile(|| {
        for _ in 0..2 {
            assert_eq!(square(&x).sum(x.len())?, 100_000);
        }
        line = line!() + 1;
        each!(|[i]| y[i] = 7 * x[i]).launch(x.len())?;
        assert_eq!(algorithms::sum(&y)?, 700_000);
        algorithms::scan(&x, &mut y, algorithms::Sum)?;
        algorithms::sort(&mut y)?;
        y.fill(3)
    })?;
    let each = format!("each! at {}:{line}", file!());
    let once = [&each, "fill", "scan", "sort", "sum"].map(|name| (name, 1));
    let mut want = [&once[..], &[("square", 2)]].concat();
    want.sort_unstable();
    assert_eq!(counts(&profile), want);
    let mut kernels = profile.kernels().iter();
    let bytes = kernels.find(|it| it.name == "square").unwrap().bytes;
    // On a GPU, the passes also store and load their totals.
    assert!((790_000..=2_500_000).contains(&bytes), "{bytes}");
    Ok(())
}

fn transfers(device: &Device) -> Result<()> {
    let data = vec![5u32; 1 << 18];
    let profile = device.profile(|| {
        let x = Array::from_slice(device, data.len(), &data)?;
        let y = x.try_clone()?;
        assert_eq!((y.to_vec()?, y.read(7)?, x.read(0)?), (data.clone(), 5, 5));
        Ok(())
    })?;
    let text = profile.to_string();
    let count = |name| {
        let rest = text.lines().find_map(|it| it.trim().strip_prefix(name));
        rest.and_then(|rest| rest.split_whitespace().next())
    };
    let names = [
        "to the device",
        "to the host",
        "within the device",
        "clearing new arrays",
    ];
    assert_eq!(names.map(count), ["1", "3", "1", "2"].map(Some), "{text}");
    assert!(profile.kernels().is_empty() && !profile.transfers().is_zero());
    let has_speed = |line: &str| line.contains(names[3]) && line.contains("/s");
    assert!(!text.lines().any(has_speed), "{text}");
    Ok(())
}

fn small_reads_are_blamed(device: &Device) -> Result<()> {
    let x = Array::<u32>::zeros(device, 500)?;
    let profile = device.profile(|| (0..500).try_for_each(|i| x.read(i).map(drop)))?;
    // On a busy machine, the time may have gone elsewhere.
    if profile.transfers() > profile.total() / 5 {
        let text = profile.to_string();
        let findings = text.lines().filter(|it| it.starts_with("- "));
        assert!(text.contains("- Small transfers take"), "{text}");
        let after_debug = findings.skip_while(|it| !it.contains("debug build"));
        assert!(after_debug.count() <= 1, "{text}");
    }
    Ok(())
}

fn one_item_is_not_spread(device: &Device) -> Result<()> {
    let (x, mut y) = arrays(device, 100)?;
    let plan = add(&x, &mut y).plan(1)?.to_string();
    assert!(!plan.contains("spread over"), "{plan}");
    Ok(())
}

fn nothing(device: &Device) -> Result<()> {
    let profile = device.profile(|| Ok(()))?;
    assert_eq!(
        (counts(&profile), profile.idle()),
        (vec![], profile.total())
    );
    assert!(!profile.to_string().contains("NaN"), "{profile}");
    Ok(())
}

fn nested(device: &Device) -> Result<()> {
    let ((x, mut y), mut inner) = (arrays(device, 100)?, None);
    let mut run = |times| (0..times).try_for_each(|_| add(&x, &mut y).launch(..));
    let outer = device.profile(|| {
        run(10)?;
        inner = Some(device.profile(|| run(20))?);
        run(40)
    })?;
    let inner = inner.unwrap();
    assert_eq!(counts(&inner), [("add", 20)]);
    assert_eq!(counts(&outer), [("add", 70)]);
    assert!(inner.total() <= outer.total());
    Ok(())
}

fn threads(device: &Device) -> Result<()> {
    let work = || {
        let (x, mut y) = arrays(device, 5000)?;
        for _ in 0..5 {
            let own = device.profile(|| (0..20).try_for_each(|_| add(&x, &mut y).launch(..)))?;
            assert!(
                counts(&own)[0].0 == "add" && counts(&own)[0].1 >= 20,
                "{own}"
            );
        }
        assert_eq!(y.to_vec()?, [100; 5000]);
        Ok(())
    };
    let all = device.profile(|| {
        thread::scope(|scope| {
            let threads = [(); 4].map(|()| scope.spawn(work));
            threads.into_iter().try_for_each(|it| it.join().unwrap())
        })
    })?;
    assert_eq!(counts(&all), [("add", 400), ("fill", 4)]);
    Ok(())
}

fn failures_close_it(device: &Device) -> Result<()> {
    let (x, mut y) = arrays(device, 100)?;
    let refused = device.profile(|| x.read(100).map(drop));
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::Invalid);
    let faulted = device.profile(|| add(&x, &mut y).launch(101));
    assert_eq!(faulted.unwrap_err().kind(), ErrorKind::Fault);
    let panicked = catch_unwind(AssertUnwindSafe(|| {
        device.profile(|| std::panic::resume_unwind(Box::new(add(&x, &mut y).launch(..))))
    }));
    assert!(panicked.is_err());
    let profile = device.profile(|| add(&x, &mut y).launch(..))?;
    assert_eq!(counts(&profile), [("add", 1)]);
    Ok(())
}

fn source_kernels(device: &Device) -> Result<()> {
    let cpp = "__global__ void mark(unsigned* x) { x[threadIdx.x] = 9; }";
    let opencl = "__kernel void mark(__global uint* x) { x[get_local_id(0)] = 9; }";
    let wgsl = "@group(0) @binding(0) var<storage, read_write> x: array<u32>;
    @compute @workgroup_size(32)
    fn mark(@builtin(local_invocation_id) id: vec3u) { x[id.x] = 9; }";
    let source = match device.info().backend {
        "cuda" => Source::cuda(cpp, "mark"),
        "hip" => Source::hip(cpp, "mark"),
        "opencl" => Source::opencl(opencl, "mark"),
        _ => Source::wgsl(wgsl, "mark"),
    };
    let mut x = Array::<u32>::zeros(device, 32)?;
    // SAFETY: each of a group's 32 threads writes an element of its own.
    let mut kernel = unsafe { source.bind((&mut x,)) }.group_size(32);
    let profile = device.profile(|| (0..5).try_for_each(|_| kernel.launch(32)))?;
    assert_eq!(counts(&profile), [("mark", 5)]);
    assert_eq!(x.to_vec()?, [9; 32]);
    Ok(())
}

fn a_search_is_one_row(device: &Device) -> Result<()> {
    #[kernel]
    fn tuned(item: Item<1>, x: &Array<u32>, y: &mut Array<u32>, #[tune(1, 2)] spare: u32) {
        y[item.index()] = x[item.index()] + spare / 4;
    }

    let x = Array::from_fn(device, 1000, |[i]| i as u32)?;
    let (mut y, tuner) = (Array::zeros(device, 1000)?, Tuner::new().max_trials(2));
    let profile = device.profile(|| tuner.run(tuned(&x, &mut y), 1000).map(drop))?;
    assert_eq!(counts(&profile), [("(the tuner)", 1)]);
    Ok(())
}

fn printed_at_the_end(device: &Device) -> Result<()> {
    const ENDING: &str = "PROFILE_TEST_ENDING";
    if let Ok(ending) = std::env::var(ENDING) {
        let (x, mut y) = arrays(device, 100)?;
        (0..17).try_for_each(|_| add(&x, &mut y).launch(..))?;
        match &*ending {
            "leak" => std::mem::forget(x),
            "exit" => process::exit(0),
            "exit_on_a_thread" => drop(thread::spawn(|| process::exit(0)).join()),
            _ => {}
        }
        return Ok(());
    }
    let endings = ["drop", "leak", "exit", "exit_on_a_thread"];
    // Windows gives an exit no chance to ask the device.
    for ending in &endings[..if cfg!(unix) { 4 } else { 1 }] {
        let mut command = child(device, "profile::printed_at_the_end");
        let command = command.env(ENDING, ending).env("WAVELAUNCH_PROFILE", "1");
        let output = command.output().unwrap();
        let text = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{ending}: {text}");
        assert_eq!(text.matches("Profile of ").count(), 1, "{ending}: {text}");
        let is_row = |line: &str| line.split_whitespace().take(2).eq(["add", "17"]);
        assert!(text.lines().any(is_row), "{ending}: {text}");
    }
    Ok(())
}
