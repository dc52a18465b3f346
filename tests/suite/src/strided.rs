//! Views that reorder, thin or drop axes: on the host, and as arguments.

use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::check::*;

cases!("strided":
    random_chains,
    chains_outlive_their_links,
    mistakes_panic,
    empty_views,
    only_elements_in_order_are_reshaped,
    transfers,
    structs,
    interleaved_bytes,
    six_axes,
    rows_and_iterators,
    optional_and_captured_views,
    atomics,
    group_kernels,
    faults_show_the_views_own_index,
    a_shared_update_shows_the_views_own_index,
    algorithms_take_them,
    one_launch_in_many_arrangements,
    the_source_is_that_of_the_arrangement[Source],
);

/// How a view is made of its array.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cut {
    /// Whether its axes are reversed.
    reversed: bool,
    /// Along the array's last axis. It also skips `step - 1` elements at the start.
    step: usize,
}

pub(crate) const DENSE: Cut = Cut {
    reversed: false,
    step: 1,
};
pub(crate) const TRANSPOSED: Cut = Cut {
    reversed: true,
    step: 1,
};
pub(crate) const STEPPED: Cut = Cut {
    reversed: false,
    step: 3,
};
pub(crate) const BOTH: Cut = Cut {
    reversed: true,
    step: 2,
};

/// Every index of a shape, in row-major order.
pub(crate) fn indices<const N: usize>(shape: [usize; N]) -> impl Iterator<Item = [usize; N]> {
    (0..shape.iter().product()).map(move |mut rest: usize| {
        let mut index = [0; N];
        for axis in (0..N).rev() {
            (index[axis], rest) = (rest % shape[axis], rest / shape[axis]);
        }
        index
    })
}

fn flat<const N: usize>(index: [usize; N], shape: [usize; N]) -> usize {
    (0..N).fold(0, |place, axis| place * shape[axis] + index[axis])
}

/// An array of which a view has given elements. Plain Rust places them, and reads them back.
pub(crate) struct Held<T, const N: usize> {
    array: Array<T, N>,
    cut: Cut,
    /// Where each of the view's elements is in the array.
    places: Vec<usize>,
    /// What all the others hold.
    gap: T,
}

impl<T: Element + PartialEq + Debug, const N: usize> Held<T, N> {
    pub fn new(device: &Device, shape: [usize; N], cut: Cut, data: &[T], gap: T) -> Result<Self> {
        let turned = |mut sizes: [usize; N]| {
            if cut.reversed {
                sizes.reverse();
            }
            sizes
        };
        let mut outer = turned(shape);
        outer[N - 1] *= cut.step;
        let place = |index| {
            let mut index = turned(index);
            index[N - 1] = (index[N - 1] + 1) * cut.step - 1;
            flat(index, outer)
        };
        let places = Vec::from_iter(indices(shape).map(place));
        let mut all = vec![gap; outer.iter().product()];
        assert_eq!(places.len(), data.len());
        (places.iter().zip(data)).for_each(|(&place, value)| all[place] = *value);
        let array = Array::from_slice(device, outer, &all)?;
        Ok(Self {
            array,
            cut,
            places,
            gap,
        })
    }

    fn range(&self) -> [std::ops::RangeFrom<usize>; N] {
        std::array::from_fn(|axis| {
            if axis == N - 1 {
                self.cut.step - 1..
            } else {
                0..
            }
        })
    }

    pub fn view(&self) -> View<'_, T, N> {
        let view = self.array.slice(self.range()).step_by(N - 1, self.cut.step);
        if self.cut.reversed { view.t() } else { view }
    }

    pub fn change<R>(&mut self, change: impl FnOnce(&mut ArrayRef<T, N>) -> R) -> R {
        let range = self.range();
        let mut part = self.array.slice_mut(range);
        let mut view = part.step_by_mut(N - 1, self.cut.step);
        match self.cut.reversed {
            true => change(&mut view.t_mut()),
            false => change(&mut view),
        }
    }

    /// The view's elements. It asserts that the others are as they were.
    pub fn read(&self) -> Result<Vec<T>> {
        let mut all = self.array.to_vec()?;
        let take = |&place: &usize| std::mem::replace(&mut all[place], self.gap);
        let own = self.places.iter().map(take).collect();
        assert_same(&all, vec![self.gap; all.len()]);
        Ok(own)
    }
}

/// A view of 0, 1, 2 and so on.
fn counted<const N: usize>(device: &Device, shape: [usize; N], cut: Cut) -> Result<Held<u32, N>> {
    Held::new(device, shape, cut, &counting(shape.iter().product()), 9999)
}

/// What a view should hold, worked out element by element.
struct Model<const N: usize> {
    shape: [usize; N],
    values: Vec<u32>,
}

impl<const N: usize> Model<N> {
    fn pick<const M: usize>(
        &self,
        shape: [usize; M],
        from: impl Fn([usize; M]) -> [usize; N],
    ) -> Model<M> {
        let values = indices(shape).map(|index| self.values[flat(from(index), self.shape)]);
        Model {
            shape,
            values: values.collect(),
        }
    }

    fn check(&self, view: &ArrayRef<u32, N>) -> Result<()> {
        assert_eq!(view.shape(), self.shape);
        assert_same(&view.to_vec()?, self.values.iter().copied());
        Ok(())
    }
}

fn random_chains(device: &Device) -> Result<()> {
    let (shape, mut numbers) = ([7, 6, 9], noise(1000).into_iter());
    let mut below = |end: usize| (numbers.next().expect("enough") >> 8) as usize % end;
    let array = Array::from_slice(device, shape, &counting(378))?;
    for _ in 0..12 {
        let (mut view, mut model) = (
            array.slice(..),
            Model {
                shape,
                values: counting(378),
            },
        );
        for _ in 0..4 {
            let (axis, mut shape) = (below(3), model.shape);
            let along = |mut index: [usize; 3], start: usize, step: usize| {
                index[axis] = start + step * index[axis];
                index
            };
            (view, model) = match below(4) {
                0 => {
                    shape.reverse();
                    (view.t(), model.pick(shape, |[i, j, k]| [k, j, i]))
                }
                1 => {
                    let [a, b, c] = shape;
                    (
                        view.permuted([1, 2, 0]),
                        model.pick([b, c, a], |[j, k, i]| [i, j, k]),
                    )
                }
                2 => {
                    let step = 1 + below(3);
                    shape[axis] = shape[axis].div_ceil(step);
                    (
                        view.step_by(axis, step),
                        model.pick(shape, |at| along(at, 0, step)),
                    )
                }
                _ => {
                    let start = below(shape[axis].div_ceil(2));
                    shape[axis] -= start;
                    let range = along([0; 3], start, 0).map(|start| start..);
                    (
                        view.slice(range),
                        model.pick(shape, |at| along(at, start, 1)),
                    )
                }
            };
        }
        model.check(&view)?;
        let [a, b, c] = model.shape;
        let (j, k) = (below(b), below(c));
        let plane = view.index_axis(1, j);
        model.pick([a, c], |[i, k]| [i, j, k]).check(&plane)?;
        let line = plane.index_axis(1, k);
        model.pick([a], |[i]| [i, j, k]).check(&line)?;
    }
    Ok(())
}

fn chains_outlive_their_links(device: &Device) -> Result<()> {
    let a = Array::from_slice(device, [3, 4], &counting(12))?;
    let line = a
        .t()
        .slice((1.., ..))
        .step_by(0, 2)
        .permuted([1, 0])
        .index_axis(0, 2);
    let square = a.t().t().index_axis(0, 1).reshape([2, 2])?.t();
    assert_eq!(line.to_vec()?, [9, 11]);
    assert_eq!(square.to_vec()?, [4, 6, 5, 7]);
    Ok(())
}

fn mistakes_panic(device: &Device) -> Result<()> {
    #[track_caller]
    fn assert_panics(part: &str, attempt: impl FnOnce() -> usize) {
        let payload = catch_unwind(AssertUnwindSafe(attempt)).expect_err("it panics");
        let text = payload.downcast_ref::<String>().expect("it has a message");
        assert!(text.contains(part) && text.contains("[4, 5]"), "{text}");
    }

    let mut a = Array::<u32, 2>::zeros(device, [4, 5])?;
    assert_panics("[1, 1]", || a.permuted([1, 1]).len());
    assert_panics("[0, 2]", || a.permuted_mut([0, 2]).len());
    assert_panics("axis 2", || a.step_by(2, 1).len());
    assert_panics("by 0", || a.step_by_mut(1, 0).len());
    assert_panics("axis 2", || a.index_axis(2, 0).len());
    assert_panics("index 4", || a.index_axis_mut(0, 4).len());
    Ok(())
}

fn empty_views(device: &Device) -> Result<()> {
    let mut a = Array::<u32, 3>::zeros(device, [0, 4, 5])?;
    assert_eq!(a.t().shape(), [5, 4, 0]);
    assert_eq!(a.step_by(0, 3).step_by(2, 2).shape(), [0, 4, 3]);
    assert_eq!(a.index_axis(2, 4).to_vec()?, [0; 0]);
    a.permuted_mut([0, 2, 1]).fill(1)?;
    let b = Array::from_slice(device, [2, 3], &counting(6))?;
    assert_eq!(
        b.step_by(0, usize::MAX).step_by(1, usize::MAX).to_vec()?,
        [0]
    );
    assert_eq!(b.t().slice((3.., ..)).to_vec()?, [0; 0]);
    device.sync()
}

fn only_elements_in_order_are_reshaped(device: &Device) -> Result<()> {
    use wavelaunch_core::__private::raw::host_elements;

    let a = Array::from_slice(device, [3, 4], &counting(12))?;
    assert_error(a.t().reshape(12), ErrorKind::Invalid, &["[4, 3]", "order"]);
    assert_error(a.step_by(1, 2).reshape(6), ErrorKind::Invalid, &["gaps"]);
    assert_eq!(a.slice((1..2, ..)).t().reshape(4)?.to_vec()?, [4, 5, 6, 7]);
    assert_eq!(host_elements(&a.index_axis(1, 1)), None);
    let row = (device.info().kind == wavelaunch::DeviceKind::Cpu).then_some(&[4, 5, 6, 7][..]);
    assert_eq!(host_elements(&a.index_axis(0, 1)), row);
    Ok(())
}

fn transfers(device: &Device) -> Result<()> {
    let (shape, data) = ([5, 7], noise(35));
    for (from, to) in [(TRANSPOSED, BOTH), (STEPPED, TRANSPOSED)] {
        let mut target = counted(device, shape, to)?;
        target.change(|view| view.copy_from_slice(&data))?;
        assert_eq!(target.read()?, data);
        target.change(|view| view.fill(7))?;
        assert_eq!(target.read()?, [7; 35]);
        for source in [device, &Device::cpu()] {
            let source = Held::new(source, shape, from, &data, 0)?;
            target.change(|view| view.fill(7).and_then(|()| view.copy_from(&source.view())))?;
            assert_eq!(target.read()?, data);
        }
    }
    #[cfg(feature = "ndarray")]
    {
        let a = Array::from_slice(device, shape, &data)?;
        assert_eq!(a.t().to_ndarray()?, a.to_ndarray()?.t());
    }
    Ok(())
}

fn structs(device: &Device) -> Result<()> {
    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    #[repr(C)]
    struct Cell {
        counts: [u16; 2],
        mark: u8,
    }
    #[kernel]
    fn age(item: Item<2>, old: &Array<Cell, 2>, new: &mut Array<Cell, 2>) {
        let [i, j] = item.index();
        new[[i, j]].counts[j % 2] = old[[i, j]].counts[0];
        new[[i, j]].mark += old[[i, j]].mark;
    }

    let cell = |k: usize| Cell {
        counts: [k as u16, 500],
        mark: k as u8,
    };
    let (shape, blank) = (
        [5, 6],
        Cell {
            counts: [1, 2],
            mark: 3,
        },
    );
    let old = Held::new(
        device,
        shape,
        STEPPED,
        &Vec::from_iter((0..30).map(cell)),
        blank,
    )?;
    let mut new = Held::new(device, shape, TRANSPOSED, &[blank; 30], blank)?;
    new.change(|new| age(&old.view(), new).launch(..))?;
    let want = (0..30).map(|k| Cell {
        counts: [[k as u16, 2], [1, k as u16]][k % 2],
        mark: 3 + k as u8,
    });
    assert_same(&new.read()?, want);
    Ok(())
}

/// Each word of the buffer holds bytes that are read, bytes of two views that are written, and one of none.
fn interleaved_bytes(device: &Device) -> Result<()> {
    #[kernel]
    fn mix(item: Item<1>, red: &Array<u8>, green: &mut Array<u8>, blue: &mut Array<u8>) {
        let [i] = item.index();
        green[i] ^= red[i];
        blue[i] = !red[i];
    }

    let data = Vec::from_iter(noise(4 * 301).into_iter().map(|bits| bits as u8));
    let mut pixels = Array::from_slice(device, [301, 4], &data)?;
    let mut planes = pixels.t_mut();
    let (red, mut rest) = planes.split_at_mut(0, 1);
    let (mut green, mut rest) = rest.split_at_mut(0, 1);
    let (mut green, mut blue) = (green.index_axis_mut(0, 0), rest.index_axis_mut(0, 0));
    mix(&red.index_axis(0, 0), &mut green, &mut blue).launch(..)?;
    let want = data
        .chunks(4)
        .flat_map(|p| [p[0], p[1] ^ p[0], !p[0], p[3]]);
    assert_same(&pixels.to_vec()?, want);

    // Two threads write the two halves of each word.
    let mut planes = pixels.t_mut();
    let (front, back) = planes.split_at_mut(0, 2);
    std::thread::scope(|scope| {
        let threads =
            [(front, 1), (back, 2)].map(|(mut half, value)| scope.spawn(move || half.fill(value)));
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().expect("it does not panic"))
    })?;
    assert_same(&pixels.to_vec()?, [1, 1, 2, 2].repeat(301));
    Ok(())
}

fn six_axes(device: &Device) -> Result<()> {
    #[kernel]
    fn add(item: Item<6>, x: &Array<u32, 6>, y: &mut Array<u32, 6>) {
        y[item.index()] += x[item.index()] * x.shape()[5] as u32;
    }

    let shape = [2, 3, 1, 2, 3, 4];
    for (from, to) in [(TRANSPOSED, STEPPED), (BOTH, TRANSPOSED)] {
        let (x, mut y) = (counted(device, shape, from)?, counted(device, shape, to)?);
        y.change(|y| add(&x.view(), y).launch(..))?;
        assert_same(&y.read()?, (0..144).map(|k| 5 * k));
    }
    Ok(())
}

fn rows_and_iterators(device: &Device) -> Result<()> {
    #[kernel]
    fn digest(item: Item<1>, a: &Array<u32, 2>, x: &Array<u32>, out: &mut Array<[u32; 5]>) {
        let [i] = item.index();
        out[i] = [
            a.row(i).iter().zip(x.iter()).map(|(a, x)| a * x).sum(),
            a.iter().skip(i).take(9).sum(),
            x[1..i + 1].iter().sum(),
            a.wrapped([i, 0], [1, -1]) + 100 * a.clamped([i, 5], [-1, 2]),
            a.get([i + 1, 6])
                .unwrap_or(a.len() as u32 + a.shape()[0] as u32),
        ];
    }

    let at = |i: u32, j: u32| 7 * i + j;
    let want = (0..4).map(|i| {
        [
            (0..7).map(|j| at(i, j) * j).sum(),
            (i..i + 9).sum(),
            (1..i + 1).sum(),
            at((i + 1) % 4, 6) + 100 * at(i.saturating_sub(1), 6),
            if i < 3 { at(i + 1, 6) } else { 32 },
        ]
    });
    let x = counted(device, [7], STEPPED)?;
    for cut in [TRANSPOSED, BOTH] {
        let (a, mut out) = (counted(device, [4, 7], cut)?, Array::zeros(device, 4)?);
        digest(&a.view(), &x.view(), &mut out).launch(..)?;
        assert_same(&out.to_vec()?, want.clone());
    }
    Ok(())
}

fn optional_and_captured_views(device: &Device) -> Result<()> {
    #[kernel]
    fn either(item: Item<1>, a: Option<&Array<u32>>, b: Option<&Array<u32>>, y: &mut Array<u32>) {
        let [i] = item.index();
        if let Some(a) = a {
            y[i] += a[i];
        }
        if let Some(b) = b {
            y[i] += b[i];
        }
    }

    let (a, mut y) = (
        Array::from_slice(device, [3, 2], &counting(6))?,
        Array::zeros(device, 3)?,
    );
    let column = a.index_axis(1, 1);
    either(None, Some(&column), &mut y).launch(..)?;
    assert_eq!(y.to_vec()?, [1, 3, 5]);
    let turned = a.t();
    each!(|[i]| y[i] += 10 * turned[[0, i]]).launch(3)?;
    assert_eq!(y.to_vec()?, [1, 23, 45]);
    Ok(())
}

fn atomics(device: &Device) -> Result<()> {
    #[kernel]
    fn count(item: Item<1>, keys: &Array<u32>, bins: &mut Array<u16, 2>) {
        let key = keys[item.index()] as usize;
        bins.atomic_add([key % 3, key / 3 % 5], 1);
    }

    let (keys, mut want) = (noise(500), [0u16; 15]);
    (keys.iter()).for_each(|&key| want[(key % 3 * 5 + key / 3 % 5) as usize] += 1);
    let keys = Held::new(device, [500], STEPPED, &keys, 0)?;
    for cut in [TRANSPOSED, STEPPED] {
        let mut bins = Held::new(device, [3, 5], cut, &[0; 15], 77)?;
        bins.change(|bins| count(&keys.view(), bins).launch(500))?;
        assert_eq!(bins.read()?, want);
    }
    Ok(())
}

fn group_kernels(device: &Device) -> Result<()> {
    #[kernel(group_size = [2, 4])]
    fn mirror(item: GroupItem<2>, x: &Array<u32, 2>, y: &mut Array<u32, 2>) {
        let mut tile = item.shared::<u32, 2>([2, 4]);
        let [i, j] = item.local();
        tile[[i, j]] = x[item.index()];
        item.barrier();
        y[item.index()] = tile[[i, 3 - j]];
    }

    for (from, to) in [(TRANSPOSED, STEPPED), (BOTH, TRANSPOSED)] {
        let (x, mut y) = (counted(device, [6, 8], from)?, counted(device, [6, 8], to)?);
        y.change(|y| mirror(&x.view(), y).launch(..))?;
        assert_same(&y.read()?, (0..48).map(|k| k ^ 3));
    }
    Ok(())
}

#[kernel]
fn double(item: Item<2>, x: &Array<u32, 2>, y: &mut Array<u32, 2>) {
    y[item.index()] = 2 * x[item.index()];
}

fn faults_show_the_views_own_index(device: &Device) -> Result<()> {
    for cut in [TRANSPOSED, STEPPED] {
        let (small, mut large) = (counted(device, [5, 3], cut)?, counted(device, [5, 5], cut)?);
        // The array has an element at [1, 3] if it is transposed, and the view has not.
        large.change(|y| double(&small.view(), y).launch([1..2, 0..4]))?;
        let parts = ["item [1, 3]", "index [1, 3]", "`x`", "shape [5, 3]"];
        assert_error(large.view().to_vec(), ErrorKind::Fault, &parts);

        let mut small = small;
        small.change(|y| double(&large.view(), y).launch([4..5, 3..4]))?;
        assert_error(
            device.sync(),
            ErrorKind::Fault,
            &["index [4, 3]", "`y`", "shape [5, 3]"],
        );
        assert_eq!(small.read()?, counting(15));
    }
    Ok(())
}

fn a_shared_update_shows_the_views_own_index(device: &Device) -> Result<()> {
    #[kernel]
    fn corner(item: Item<1>, total: &mut Array<u32, 2>) {
        let [rows, columns] = total.shape();
        total[[rows - 1, columns - 1]] += item.index()[0] as u32;
    }

    for cut in [TRANSPOSED, STEPPED] {
        let launched = counted(device, [2, 5], cut)?.change(|total| corner(total).launch(9));
        assert_error(launched, ErrorKind::Invalid, &["element [1, 4] of `total`"]);
    }
    Ok(())
}

fn algorithms_take_them(device: &Device) -> Result<()> {
    let a = Array::from_slice(device, [40, 3], &counting(120))?;
    let sum = wavelaunch::algorithms::sum(&a.index_axis(1, 2))?;
    assert_eq!(sum, (0..40).map(|i| 3 * i + 2).sum::<u32>());
    Ok(())
}

/// The views are square, so nothing but their strides tells a launch from the one before it.
fn one_launch_in_many_arrangements(device: &Device) -> Result<()> {
    let cuts = [DENSE, TRANSPOSED, STEPPED];
    for (from, to) in cuts
        .into_iter()
        .zip(cuts)
        .chain([(DENSE, TRANSPOSED), (DENSE, DENSE)])
    {
        let (x, mut y) = (counted(device, [6, 6], from)?, counted(device, [6, 6], to)?);
        let plan = y.change(|y| {
            let x = x.view();
            let mut kernel = double(&x, y);
            kernel.launch(..)?;
            kernel.launch(..)?;
            kernel.plan(..)
        })?;
        assert_same(&y.read()?, (0..36).map(|k| 2 * k));
        let told = plan
            .to_string()
            .contains("`y` is a view whose contiguous axis is axis 0");
        assert_eq!(told, to.reversed, "{plan}");
    }
    Ok(())
}

fn the_source_is_that_of_the_arrangement(device: &Device) -> Result<()> {
    let (x, mut y) = (Array::zeros(device, [6, 6])?, Array::zeros(device, [6, 6])?);
    let mut source = |x| double(x, &mut y).group_size([2, 2]).source(..);
    let (turned, back) = (x.t(), x.t().t());
    assert_ne!(source(&turned)?, source(&x)?);
    assert_eq!(source(&back)?, source(&x)?);
    Ok(())
}
