//! However a kernel is specialised, staged, spread, widened or combined, it gives the same bits and
//! the same faults. Schedules are forced, at sizes that leave a part of a group and of a tile over.
//!
//! Most kernels are `exact`, so that they can be held to plain Rust too.

pub(crate) mod atomics;
pub(crate) mod faults;
pub(crate) mod loops;
pub(crate) mod neighbours;
pub(crate) mod tiles;
pub(crate) mod views;

use std::fmt::Debug;

use wavelaunch_core::testing::{Schedule, with_schedule};

use crate::check::*;

/// Numbers from -1 to 1 whose sums and products all round, so that their order shows.
fn reals<T: Float + Element, const N: usize>(
    device: &Device,
    shape: [usize; N],
) -> Result<Array<T, N>> {
    let bits = noise(shape.iter().product::<usize>() + N)
        .into_iter()
        .skip(N);
    let values =
        Vec::from_iter(bits.map(|bits| T::of(f64::from(bits as i32) / f64::from(i32::MAX))));
    Array::from_slice(device, shape, &values)
}

/// Numbers below `end`.
fn below(len: usize, end: u32) -> Vec<u32> {
    noise(len)
        .into_iter()
        .map(|bits| (bits >> 8) % end)
        .collect()
}

/// A schedule that is being put together, or with `PLAIN`, one plain item a thread.
#[derive(Clone, Copy, Debug)]
struct Forced(Option<Schedule>);

const PLAIN: Forced = Forced(None);

fn groups<const N: usize>(sides: [usize; N]) -> Forced {
    Forced(Some(Schedule::plain(&sides)))
}

impl Forced {
    fn change(mut self, change: impl FnOnce(&mut Schedule)) -> Self {
        if let Some(schedule) = &mut self.0 {
            change(schedule);
        }
        self
    }

    fn items<const N: usize>(self, items: [usize; N]) -> Self {
        self.change(|schedule| schedule.items[..N].copy_from_slice(&items))
    }

    fn specialised(self) -> Self {
        self.change(|schedule| schedule.specialise = true)
    }

    fn staged(self, rounds: u32) -> Self {
        self.change(|schedule| schedule.stage = rounds)
    }

    fn spread(self, threads: u32) -> Self {
        self.change(|schedule| schedule.spread = threads)
    }

    /// With at least that many items a thread along the last axis.
    fn widened(self, items: u32) -> Self {
        self.change(|schedule| {
            let own = &mut schedule.items[schedule.order[0]];
            (*own, schedule.widen) = ((*own).max(items as usize), items);
        })
    }

    fn combined(self, tiles: u32, bins: u32) -> Self {
        self.change(|schedule| (schedule.combine, schedule.bins) = (tiles, bins))
    }

    fn on<const N: usize>(self, launch: Launch<'_, N>) -> Launch<'_, N> {
        match self.0 {
            Some(schedule) => with_schedule(launch, schedule),
            None => launch.group_size([4; N]),
        }
    }
}

/// Asserts that `run` gives under each schedule what it gives with one plain item a thread, and
/// gives that. Elements are compared as text, which tells the zeros apart but not the NaNs.
fn assert_alike<T: Debug>(
    schedules: &[Forced],
    run: impl Fn(Forced) -> Result<Vec<T>>,
) -> Result<Vec<T>> {
    let text =
        |elements: &[T]| Vec::from_iter(elements.iter().map(|element| format!("{element:?}")));
    let plain = run(PLAIN)?;
    let wanted = text(&plain);
    for &schedule in schedules {
        for (at, (got, wanted)) in text(&run(schedule)?).iter().zip(&wanted).enumerate() {
            assert!(
                got == wanted,
                "element {at} is {got}, not {wanted}, with {schedule:?}"
            );
        }
    }
    Ok(plain)
}

/// As [`assert_alike`], for a launch that changes one array, which starts as [`reals`].
fn assert_writes_alike<T: Float + Element + Debug, const N: usize>(
    device: &Device,
    shape: [usize; N],
    schedules: &[Forced],
    launch: impl Fn(&mut Array<T, N>, Forced) -> Result<()>,
) -> Result<()> {
    let plain = assert_alike(schedules, |schedule| {
        let mut out = reals(device, shape)?;
        launch(&mut out, schedule)?;
        out.to_vec()
    })?;
    assert!(
        plain != reals(device, shape)?.to_vec()?,
        "it writes nothing"
    );
    Ok(())
}

/// Where each of 83 sparse rows starts. Many are empty, and two are longer than any tile.
fn row_starts() -> Vec<u32> {
    let mut lengths = below(83, 9);
    lengths[20..40].fill(0);
    (lengths[7], lengths[82]) = (301, 150);
    let ends = lengths.into_iter().scan(0, |end, length| {
        *end += length;
        Some(*end)
    });
    std::iter::once(0).chain(ends).collect()
}

#[kernel(exact)]
fn spmv(
    item: Item<1>,
    starts: &Array<u32>,
    cols: &Array<u32>,
    vals: &Array<f32>,
    x: &Array<f32>,
    y: &mut Array<f32>,
) {
    let [i] = item.index();
    let mut sum = 0.0;
    for k in starts[i] as usize..starts[i + 1] as usize {
        sum += vals[k] * x[cols[k] as usize];
    }
    y[i] = sum;
}
