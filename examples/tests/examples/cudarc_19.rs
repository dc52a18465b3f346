//! Sharing streams and memory with cudarc, through its own types.
//!
//! The tests of order put slow work on one stream, so that the other would overtake it if it could.

use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaFunction, CudaStream, LaunchConfig, PushKernelArg, sys};
use cudarc::nvrtc::Ptx;
use wavelaunch::interop::cudarc_19::{device, lend, lend_mut, view, view_mut};
use wavelaunch::prelude::*;
use wavelaunch::{ErrorKind, Result};
use wavelaunch_tests_harness::{cases, in_child};

#[path = "../../with_cudarc.rs"]
mod with_cudarc;

cases!("cudarc":
    example[Backend("cuda")],
    borrows_slices[Backend("cuda")],
    lends_arrays[Backend("cuda")],
    keeps_the_stream[Backend("cuda")],
    orders_views[Backend("cuda")],
    orders_copies[Backend("cuda")],
    orders_launches[Backend("cuda")],
    waits_for_every_reader[Backend("cuda")],
    refuses_mistakes[Backend("cuda")],
    refuses_a_capture[Backend("cuda")],
    refuses_other_devices,
);

/// `to[0] = from[0] + 1`, after that many cycles.
const LATE: &str = "
.version 6.0
.target sm_50
.address_size 64
.visible .entry late(.param .u64 cycles, .param .u64 from, .param .u64 to) {
    .reg .u64 %end, %now, %at;
    .reg .u32 %value;
    .reg .pred %early;
    ld.param.u64 %end, [cycles];
    mov.u64 %now, %clock64;
    add.u64 %end, %end, %now;
WAIT:
    mov.u64 %now, %clock64;
    setp.lt.u64 %early, %now, %end;
    @%early bra WAIT;
    ld.param.u64 %at, [from];
    ld.volatile.u32 %value, [%at];
    add.u32 %value, %value, 1;
    ld.param.u64 %at, [to];
    st.u32 [%at], %value;
    ret;
}";

/// Tens of milliseconds.
const SLOW: u64 = 100_000_000;

/// Launches `late` on a stream, with anything that cudarc takes for a slice.
macro_rules! late {
    ($two:expr, $stream:expr, $cycles:expr, $from:expr, $to:expr) => {{
        let (cycles, one): (u64, _) = ($cycles, (1, 1, 1));
        let config = LaunchConfig {
            grid_dim: one,
            block_dim: one,
            shared_mem_bytes: 0,
        };
        let (from, to) = ($from, $to);
        let mut launch = $stream.launch_builder(&$two.late);
        launch.arg(&cycles).arg(from).arg(to);
        // SAFETY: the kernel takes these, and uses one `u32` of each slice.
        unsafe { launch.launch(config) }.unwrap();
    }};
}

/// A device on one stream, and another stream.
struct Two {
    device: Device,
    ours: Arc<CudaStream>,
    other: Arc<CudaStream>,
    late: CudaFunction,
}

impl Two {
    fn new() -> Result<Self> {
        let context = CudaContext::new(0).unwrap();
        let [ours, other] = [(); 2].map(|()| context.new_stream().unwrap());
        let module = context.load_module(Ptx::from_src(LATE)).unwrap();
        let late = module.load_function("late").unwrap();
        let device = device(&ours)?;
        Ok(Self {
            device,
            ours,
            other,
            late,
        })
    }

    /// Keeps a stream busy for a while.
    fn delay(&self, stream: &Arc<CudaStream>) {
        let [from, mut to] = [(); 2].map(|()| stream.alloc_zeros::<u32>(1).unwrap());
        late!(self, stream, SLOW, &from, &mut to);
    }
}

/// Runs a test of order a few times, since compiling a kernel in the first may hide a race.
fn with_two_streams(test: impl Fn(&Two) -> Result<()>) -> Result<()> {
    let two = Two::new()?;
    (0..3).try_for_each(|_| test(&two))
}

#[kernel]
fn double(item: Item<1>, x: &mut Array<u32>) {
    x[item.index()] *= 2;
}

fn example(_: &Device) -> Result<()> {
    with_cudarc::main().expect("the example runs");
    Ok(())
}

fn borrows_slices(_: &Device) -> Result<()> {
    let context = CudaContext::new(0).unwrap();
    let streams = [
        CudaContext::new(0).unwrap().default_stream(),
        context.new_stream().unwrap(),
    ];
    for stream in streams {
        let device = device(&stream)?;
        let mut slice = stream.clone_htod(&[1u32, 2, 3, 4, 5, 6]).unwrap();
        let grid = view(&device, slice.as_view(), [2, 3])?;
        assert_eq!(grid.to_string(), "[[1, 2, 3],\n [4, 5, 6]]");
        drop(grid);

        let (front, back) = slice.split_at_mut(3);
        let (mut front, back) = (
            view_mut(&device, front, 3)?,
            view(&device, back.into_view(), 3)?,
        );
        each!(|[i]| front[i] += back[i]).launch(..)?;
        double(&mut front).launch(1..)?;
        drop((front, back));
        assert_eq!(stream.clone_dtoh(&slice).unwrap(), [5, 14, 18, 4, 5, 6]);

        let none = stream.null::<u32>().unwrap();
        assert!(view(&device, none.as_view(), [0, 4])?.to_vec()?.is_empty());
        double(&mut view_mut(&device, slice.slice_mut(1..3), 2)?).launch(3)?;
        assert_eq!(device.sync().unwrap_err().kind(), ErrorKind::Fault);
    }
    Ok(())
}

fn lends_arrays(_: &Device) -> Result<()> {
    let two = Two::new()?;
    let mut grid = Array::from_slice(&two.device, [3, 2], &[1u32, 2, 3, 4, 5, 6])?;
    let (top, mut rest) = grid.split_at_mut(0, 1);
    late!(two, two.ours, 0, &lend(&top)?, &mut lend_mut(&mut rest)?);
    (two.ours
        .memset_zeros(&mut lend_mut(&mut grid.slice_mut((2.., ..)))?))
    .unwrap();
    assert_eq!(
        two.ours.clone_dtoh(&lend(&grid)?).unwrap(),
        [1, 2, 2, 4, 0, 0]
    );
    // The loans have freed nothing that a new array could take.
    let _other = Array::full(&two.device, 6, 9u32)?;
    assert_eq!(grid.to_vec()?, [1, 2, 2, 4, 0, 0]);
    let none = Array::<u32>::zeros(&two.device, 0)?;
    assert!(two.ours.clone_dtoh(&lend(&none)?).unwrap().is_empty());
    Ok(())
}

fn keeps_the_stream(_: &Device) -> Result<()> {
    let stream = CudaContext::new(0).unwrap().new_stream().unwrap();
    let (mut x, watch) = (
        Array::full(&device(&stream)?, 2, 4)?,
        Arc::downgrade(&stream),
    );
    drop(stream);
    double(&mut x).launch(..)?;
    assert_eq!((x.to_vec()?, watch.strong_count()), (vec![8, 8], 1));
    drop(x);
    assert_eq!(watch.strong_count(), 0);
    Ok(())
}

fn orders_views(_: &Device) -> Result<()> {
    with_two_streams(|two| {
        let [mut x, mut y] = [10u32, 20].map(|n| two.ours.clone_htod(&[n]).unwrap());
        // Our read follows their write, and our write follows their read.
        late!(two, two.other, SLOW, &x, &mut y);
        assert_eq!(view(&two.device, y.as_view(), 1)?.read(0)?, 11);
        late!(two, two.other, SLOW, &x, &mut y);
        view_mut(&two.device, x.as_view_mut(), 1)?.fill(30)?;
        assert_eq!(two.other.clone_dtoh(&y).unwrap(), [11]);

        // Their read follows our write, and their write follows our read.
        two.delay(&two.ours);
        view_mut(&two.device, x.as_view_mut(), 1)?.fill(40)?;
        assert_eq!(two.other.clone_dtoh(&x).unwrap(), [40]);
        two.delay(&two.ours);
        let copy = view(&two.device, x.as_view(), 1)?.try_clone()?;
        two.other.memset_zeros(&mut x).unwrap();
        assert_eq!(copy.read(0)?, 40);
        Ok(())
    })
}

fn orders_copies(_: &Device) -> Result<()> {
    with_two_streams(|two| {
        let mut x = Array::full(&two.device, 1, 3u32)?;
        two.delay(&two.ours);
        double(&mut x).launch(..)?;
        assert_eq!(two.other.clone_dtoh(&lend(&x)?).unwrap(), [6]);

        two.delay(&two.other);
        let mut lent = lend_mut(&mut x)?;
        two.other.memset_zeros(&mut lent).unwrap();
        // Safe code may do this.
        std::mem::forget(lent);
        assert_eq!(x.read(0)?, 0);
        Ok(())
    })
}

fn orders_launches(_: &Device) -> Result<()> {
    with_two_streams(|two| {
        let mut x = Array::full(&two.device, 1, 3u32)?;
        // It is the other stream's own, so that only `x` orders the two.
        let mut y = two.other.alloc_zeros::<u32>(1).unwrap();
        two.delay(&two.ours);
        double(&mut x).launch(..)?;
        late!(two, two.other, 0, &lend(&x)?, &mut y);
        assert_eq!(two.other.clone_dtoh(&y).unwrap(), [7]);

        late!(two, two.other, SLOW, &y, &mut lend_mut(&mut x)?);
        double(&mut x).launch(..)?;
        assert_eq!(x.read(0)?, 16);
        Ok(())
    })
}

/// A quick reader must not hide a slow one that came before it.
fn waits_for_every_reader(_: &Device) -> Result<()> {
    with_two_streams(|two| {
        let mut x = Array::full(&two.device, 1, 3u32)?;
        let third = two.ours.context().new_stream().unwrap();
        let mut slow = two.other.alloc_zeros::<u32>(1).unwrap();
        let mut quick = third.alloc_zeros::<u32>(1).unwrap();
        let lent = lend(&x)?;
        late!(two, two.other, SLOW, &lent, &mut slow);
        late!(two, third, 0, &lent, &mut quick);
        drop(lent);
        x.fill(50)?;
        assert_eq!(two.other.clone_dtoh(&slow).unwrap(), [4]);
        assert_eq!(third.clone_dtoh(&quick).unwrap(), [4]);
        Ok(())
    })
}

#[track_caller]
fn assert_says<T>(result: Result<T>, part: &str) {
    let text = result.err().expect("it is refused").to_string();
    assert!(text.contains(part), "{text}");
}

fn refuses_mistakes(opened: &Device) -> Result<()> {
    let two = Two::new()?;
    let [ours, mut theirs] = [&two.ours, &two.other].map(|s| s.alloc_zeros::<u32>(6).unwrap());
    assert_says(
        view(&two.device, ours.as_view(), [2, 4]),
        "8 elements, but the slice has 6",
    );
    assert_says(
        view(&two.device, ours.as_view(), [2, 2]),
        "4 elements, but the slice has 6",
    );
    assert_says(view(&two.device, theirs.as_view(), 6), "another stream");
    assert_says(
        view_mut(&two.device, theirs.as_view_mut(), 6),
        "another stream",
    );
    assert_says(view(opened, ours.as_view(), 6), "opened another way");
    let grid = Array::<u32, 2>::zeros(&two.device, [2, 2])?;
    assert_says(lend(&grid.slice((.., 1..))), "gaps");

    let [first, second] = [(); 2].map(|()| CudaContext::new(0).unwrap().default_stream());
    let slice = second.alloc_zeros::<u32>(1).unwrap();
    assert_says(view(&device(&first)?, slice.as_view(), 1), "`CudaContext`");
    assert_says(
        device(&two.ours.context().per_thread_stream()),
        "per-thread",
    );

    let private = CudaContext::new_non_primary(0, 0).unwrap();
    assert_says(device(&private.default_stream()), "primary context");
    Ok(())
}

/// In a process of its own, since another test that waits for the whole GPU would end the capture.
fn refuses_a_capture(opened: &Device) -> Result<()> {
    let body = || {
        let two = Two::new()?;
        let x = Array::<u32>::zeros(&two.device, 1)?;
        let mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        two.ours.begin_capture(mode).unwrap();
        assert_says(device(&two.ours), "captured");
        assert_says(lend(&x), "captured");
        let flags = sys::CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
        two.ours.end_capture(flags).unwrap();
        lend(&x).map(drop)
    };
    in_child(opened, "cudarc::refuses_a_capture", body, drop)
}

fn refuses_other_devices(device: &Device) -> Result<()> {
    assert_says(
        lend(&Array::<u8>::zeros(device, 1)?),
        "cudarc_19::device(&stream)",
    );
    Ok(())
}
