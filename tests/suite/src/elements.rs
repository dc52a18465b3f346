//! Arrays from closures and from other arrays, and single elements.

use std::thread;

use crate::check::*;

cases!("elements":
    from_a_closure,
    closure_never_runs,
    zeros_of_a_shape,
    clones,
    one_at_a_time,
    narrow_and_wide,
    bad_indices,
    faults,
    faults_of_another_thread,
);

fn from_a_closure(device: &Device) -> Result<()> {
    let cube = Array::from_fn(device, [2, 3, 4], |[i, j, k]| (12 * i + 4 * j + k) as u32)?;
    assert_eq!((cube.shape(), cube.to_vec()?), ([2, 3, 4], counting(24)));
    let mut next = 0..;
    let order = Array::from_fn(device, (3, 1, 2), |_| next.next().unwrap_or(0u32))?;
    assert_eq!((order.to_vec()?, next.start), (counting(6), 6));
    Ok(())
}

fn closure_never_runs(device: &Device) -> Result<()> {
    let never = |index: [usize; 2]| -> u32 { panic!("called with {index:?}") };
    for shape in [[0, 3], [3, 0]] {
        assert_eq!(Array::from_fn(device, shape, never)?.shape(), shape);
    }
    assert_refused(
        Array::from_fn(device, [1 << 30, 1 << 20], never),
        &["1073741824"],
    );
    Ok(())
}

fn zeros_of_a_shape(device: &Device) -> Result<()> {
    let grid = Array::full(device, [3, 4], 7i16)?;
    let zeros = Array::zeros_like(&grid.slice((1.., 1..)))?;
    assert_eq!((zeros.shape(), zeros.device()), ([2, 3], device));
    assert_eq!(zeros.to_vec()?, [0; 6]);
    Ok(())
}

fn clones(device: &Device) -> Result<()> {
    let mut grid = Array::from_slice(device, [3, 4], &counting(12))?;
    let (whole, part) = (grid.try_clone()?, grid.slice((1.., 2..)).try_clone()?);
    grid.fill(0)?;
    assert_eq!((whole.shape(), whole.to_vec()?), ([3, 4], counting(12)));
    assert_eq!(part.reshape(4)?.to_vec()?, [6, 7, 10, 11]);
    assert_eq!(grid.slice((.., 2..2)).try_clone()?.shape(), [3, 0]);
    Ok(())
}

fn one_at_a_time(device: &Device) -> Result<()> {
    let mut line = upload(device, &counting(24))?;
    line.write(23, 99)?;
    assert_eq!(
        [line.read(0)?, line.read([22])?, line.read(23)?],
        [0, 22, 99]
    );
    let mut cube = line.reshape_mut([2, 3, 4])?;
    let mut part = cube.slice_mut((1.., 1.., 1..3));
    assert_eq!((part.read([0, 0, 0])?, part.read((0, 1, 1))?), (17, 22));
    part.write([0, 1, 0], 77)?;
    each!(|[i]| line[i] += 100).launch(..)?;
    assert_eq!(line.read(21)?, 177);
    assert_same(&line.to_vec()?, (100..121).chain([177, 122, 199]));
    Ok(())
}

/// An element's neighbours may share its word.
fn narrow_and_wide(device: &Device) -> Result<()> {
    fn check<T: Element + PartialEq + std::fmt::Debug>(
        device: &Device,
        old: T,
        new: T,
    ) -> Result<()> {
        for at in 0..5 {
            let mut x = upload(device, &[old; 5])?;
            x.write(at, new)?;
            assert_eq!((x.read(at)?, x.read((at + 1) % 5)?), (new, old));
            assert_same(
                &x.to_vec()?,
                (0..5).map(|i| if i == at { new } else { old }),
            );
        }
        Ok(())
    }
    check(device, true, false)?;
    check(device, [1u8, 2, 3], [7, 8, 9])?;
    check(device, f16::ONE, f16::MAX)?;
    check(device, (1u8, 0.1f64), (2, -0.3))
}

fn bad_indices(device: &Device) -> Result<()> {
    let mut grid = Array::from_slice(device, [3, 4], &counting(12))?;
    for index in [[3, 0], [0, 4], [usize::MAX; 2]] {
        let parts = [&*format!("index {index:?}"), "shape [3, 4]"];
        assert_error(grid.read(index), ErrorKind::Invalid, &parts);
        assert_error(grid.write(index, 50), ErrorKind::Invalid, &parts);
    }
    let outside = grid.slice_mut((..2, ..2)).write([0, 2], 50);
    assert_error(outside, ErrorKind::Invalid, &["[0, 2]", "[2, 2]"]);
    assert_eq!(grid.to_vec()?, counting(12));
    assert_error(
        upload::<u8>(device, &[])?.read(0),
        ErrorKind::Invalid,
        &["shape [0]"],
    );
    Ok(())
}

#[kernel]
fn poke(_item: Item<1>, k: usize, x: &mut Array<u32>) {
    x[k] += 1;
}

fn faults(device: &Device) -> Result<()> {
    let (mut x, mut other) = (Array::zeros(device, 2)?, upload(device, &[5u32])?);
    poke(2, &mut x).launch(1)?;
    assert_error(other.read(0), ErrorKind::Fault, &["`poke`"]);
    assert_eq!(other.read(0)?, 5);
    poke(2, &mut x).launch(1)?;
    assert_error(other.write(0, 6), ErrorKind::Fault, &["`poke`"]);
    assert_eq!(other.read(0)?, 6);
    Ok(())
}

fn faults_of_another_thread(device: &Device) -> Result<()> {
    let (mut x, other) = (Array::zeros(device, 2)?, upload(device, &[5u32])?);
    thread::scope(|scope| scope.spawn(|| poke(2, &mut x).launch(1)).join()).expect("no panic")?;
    assert_eq!(other.read(0)?, 5);
    assert_error(x.try_clone()?.read(1), ErrorKind::Fault, &["`poke`"]);
    Ok(())
}
