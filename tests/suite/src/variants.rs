//! However items are grouped and merged, a kernel gives the same bits.

use wavelaunch_core::testing::{Schedule, wait_for_background, with_schedule};

use crate::check::*;

cases!("variants":
    in_place[Source],
    guarded_stencil[Source],
    shared_loop[Source],
    ragged_loop[Source],
    four_axes[Source],
    faults_are_kept[Source],
    items_that_wait_are_never_merged[Source],
    refinement_runs_each_item_once[Unchecked],
);

/// Floats from -1 to 1 whose sums and products all round.
fn floats<const N: usize>(device: &Device, shape: [usize; N]) -> Result<Array<f32, N>> {
    let bits = noise(shape.iter().product()).into_iter();
    let values: Vec<f32> = bits
        .map(|bits| bits as i32 as f32 / i32::MAX as f32)
        .collect();
    Array::from_slice(device, shape, &values)
}

/// A pinned schedule, or the automatic one.
type Variant = Option<Schedule>;

fn pinned<const N: usize>(group: [usize; N], items: [usize; N]) -> Schedule {
    let mut schedule = Schedule::plain(&group);
    schedule.items[..N].copy_from_slice(&items);
    schedule
}

fn apply<const N: usize>(launch: Launch<'_, N>, variant: Variant) -> Launch<'_, N> {
    match variant {
        Some(schedule) => with_schedule(launch, schedule),
        None => launch,
    }
}

/// Runs a kernel over a fresh output in every variant: automatic, and each group with 2, 4 and 8
/// items a thread along each axis, and 2 along all, with the last axis fastest and the first. Each must
/// match one item in a group of one.
fn assert_alike<const N: usize>(
    device: &Device,
    shape: [usize; N],
    groups: &[[usize; N]],
    launch: impl Fn(&mut Array<f32, N>, Variant) -> Result<()>,
) -> Result<()> {
    let run = |variant| -> Result<Vec<f32>> {
        let mut out = floats(device, shape)?;
        launch(&mut out, variant)?;
        out.to_vec()
    };
    let plain = run(Some(pinned([1; N], [1; N])))?;
    assert!(
        plain != floats(device, shape)?.to_vec()?,
        "it writes something"
    );
    let mut merges = vec![[1; N], [2; N]];
    for (axis, count) in (0..N).flat_map(|axis| [2, 4, 8].map(|count| (axis, count))) {
        merges.push(std::array::from_fn(
            |other| if other == axis { count } else { 1 },
        ));
    }
    let forced = groups
        .iter()
        .flat_map(|&group| merges.iter().map(move |&items| pinned(group, items)));
    let turned = groups.iter().filter(|_| N > 1).map(|&group| {
        let mut schedule = pinned(group, [2; N]);
        schedule.order[..N].reverse();
        schedule
    });
    // A wgpu driver may fuse multiplies and adds as it likes.
    let may_round = device.info().backend == "wgpu";
    for variant in forced.chain(turned).map(Some).chain([None]) {
        for (at, (got, want)) in run(variant)?.iter().zip(&plain).enumerate() {
            let agrees =
                got.to_bits() == want.to_bits() || (may_round && (got - want).abs() < 1e-4);
            assert!(agrees, "{variant:?}: element {at} is {got:e}, not {want:e}");
        }
    }
    Ok(())
}

fn in_place(device: &Device) -> Result<()> {
    #[kernel]
    fn blend(item: Item<1>, a: f32, x: &Array<f32>, y: &mut Array<f32>) {
        let [i] = item.index();
        y[i] = a * x[i] + y[i] * y[i] - x[x.len() - 1 - i] / 3.0;
    }

    let x = floats(device, [1031])?;
    [0..1, 0..1024, 3..1030].into_iter().try_for_each(|range| {
        assert_alike(device, [1031], &[[32], [7]], |y, variant| {
            apply(blend(0.3, &x, y), variant).launch(range.clone())
        })
    })
}

fn guarded_stencil(device: &Device) -> Result<()> {
    #[kernel]
    fn blur(item: Item<2>, src: &Array<f32, 2>, dst: &mut Array<f32, 2>) {
        let ([j, i], [h, w]) = (item.index(), src.shape());
        if i == 0 || j == 0 || i + 1 == h || j + 1 == w {
            return;
        }
        let around = src[[i - 1, j]] + src[[i + 1, j]] + src[[i, j - 1]] + src[[i, j + 1]];
        dst[[i, j]] += 0.15 * around + 0.4 * src[[i, j]];
    }

    // The range's first axis is the contiguous one.
    let src = floats(device, [37, 67])?;
    assert_alike(device, [37, 67], &[[8, 4], [3, 5]], |dst, variant| {
        apply(blur(&src, dst), variant).launch([67, 37])
    })
}

fn shared_loop(device: &Device) -> Result<()> {
    #[kernel]
    fn product(item: Item<2>, a: &Array<f32, 2>, b: &Array<f32, 2>, c: &mut Array<f32, 2>) {
        let ([i, j], [_, depth]) = (item.index(), a.shape());
        let mut sum = 0.0;
        for k in 0..depth {
            sum += a[[i, k]] * b[[k, j]];
        }
        c[[i, j]] = sum;
    }

    let (a, b) = (floats(device, [35, 19])?, floats(device, [19, 70])?);
    assert_alike(device, [35, 70], &[[4, 8], [1, 3]], |c, variant| {
        apply(product(&a, &b, c), variant).launch(..)
    })
}

fn ragged_loop(device: &Device) -> Result<()> {
    #[kernel]
    fn wander(item: Item<1>, x: &Array<f32>, out: &mut Array<f32>) {
        let [mut at] = item.index();
        let mut sums = [0.0; 4];
        while x[at] < 0.6 && at + 3 < x.len() {
            sums[at % 4] += x[at] * x[at + 1];
            at += 3;
        }
        out[item.index()] = sums[0] * sums[1] + sums[2] - sums[3];
    }

    let x = floats(device, [517])?;
    assert_alike(device, [517], &[[32], [5]], |out, variant| {
        apply(wander(&x, out), variant).launch(..)
    })
}

fn four_axes(device: &Device) -> Result<()> {
    #[kernel]
    fn shift(item: Item<4>, bias: &Array<f32>, x: &mut Array<f32, 4>) {
        let [_, channel, _, _] = item.index();
        x[item.index()] = x[item.index()] * bias[channel] + item.linear() as f32 / 4096.0;
    }

    let bias = floats(device, [9])?;
    assert_alike(device, [3, 9, 10, 19], &[[1, 2, 2, 2]], |x, variant| {
        apply(shift(&bias, x), variant).launch([0..3, 0..9, 1..10, 2..19])
    })?;
    // The hardware has no dimension for a fourth side.
    assert_alike(device, [5, 2, 3, 2], &[], |x, variant| {
        apply(
            shift(&bias, x),
            variant.map(|_| pinned([2, 1, 3, 2], [2, 1, 1, 1])),
        )
        .launch(..)
    })
}

fn faults_are_kept(device: &Device) -> Result<()> {
    #[kernel]
    fn pick(item: Item<1>, places: &Array<u32>, out: &mut Array<u32>) {
        out[item.index()] = places[places[item.index()] as usize];
    }

    for (items, bad) in [(2, 0), (4, 77), (8, 300)] {
        let mut places = counting(301);
        places[bad] = 301;
        let (places, mut out) = (upload(device, &places)?, Array::zeros(device, 301)?);
        apply(pick(&places, &mut out), Some(pinned([16], [items]))).launch(..)?;
        assert_error(
            device.sync(),
            ErrorKind::Fault,
            &[&format!("[{bad}]"), "[301]"],
        );
    }
    Ok(())
}

/// They are only planned, since no device promises that a wait for another item ends.
fn items_that_wait_are_never_merged(device: &Device) -> Result<()> {
    #[kernel]
    fn locked(_item: Item<1>, lock: &mut Array<u32>, count: &mut Array<u32>) {
        for _ in 0..1000 {
            if lock.atomic_compare_exchange(0, 0, 1) == 0 {
                count[0] += 1;
                lock.atomic_swap(0, 0);
                break;
            }
        }
    }
    #[kernel]
    fn tried_once(_item: Item<1>, lock: &mut Array<u32>, count: &mut Array<u32>) {
        if lock.atomic_swap(0, 1) == 0 {
            count.atomic_add(0, 1);
            lock.atomic_swap(0, 0);
        }
    }
    #[kernel]
    fn in_turn(item: Item<1>, done: &mut Array<u32>, count: &mut Array<u32>) {
        let [i] = item.index();
        for _ in 0..1000 {
            if done[i] != 0 {
                count[i] = 1;
                break;
            }
        }
        done[i + 1] = 1;
    }
    #[kernel]
    fn tally(item: Item<1>, _lock: &mut Array<u32>, count: &mut Array<u32>) {
        for k in 0..1000 {
            count.atomic_add((item.linear() + k) % 8, 1);
        }
    }

    let (mut a, mut b) = (Array::zeros(device, 65)?, Array::zeros(device, 65)?);
    let merged = |launch: Launch<'_, 1>| apply(launch, Some(pinned([16], [2]))).plan(64).map(drop);
    merged(tally(&mut a, &mut b))?;
    assert_refused(merged(locked(&mut a, &mut b)), &["`locked`"]);
    assert_refused(merged(tried_once(&mut a, &mut b)), &["`tried_once`"]);
    assert_refused(merged(in_turn(&mut a, &mut b)), &["`in_turn`"]);
    Ok(())
}

/// On a GPU, the launches are many and slow enough for runners-up to be tried.
fn refinement_runs_each_item_once(device: &Device) -> Result<()> {
    #[kernel]
    fn advance(item: Item<1>, steps: u32, x: &mut Array<u32>, total: &mut Array<u32>) {
        let mut value = x[item.index()];
        for _ in 0..steps {
            value = (value ^ (value >> 7)) * 31 + 1;
        }
        x[item.index()] = value;
        total.atomic_add(0, 1);
    }

    let is_gpu = crate::Need::Gpu.unmet(device).is_none();
    let (items, steps) = if is_gpu { (300_007, 2000) } else { (301, 20) };
    let (mut x, mut total) = (Array::full(device, items, 1)?, Array::full(device, 1, 5)?);
    for _ in 0..120 {
        (0..4).try_for_each(|_| advance(steps, &mut x, &mut total).launch(items))?;
        device.sync()?;
        wait_for_background();
    }
    let step = |value: u32, _| (value ^ (value >> 7)).wrapping_mul(31).wrapping_add(1);
    assert_same(&x.to_vec()?, vec![(0..480 * steps).fold(1, step); items]);
    assert_eq!(total.to_vec()?, [5 + 480 * items as u32]);
    Ok(())
}
