//! Items that would overwrite each other's updates of one element are refused, and no others.

use crate::check::*;

cases!("updates":
    one_total,
    one_total_a_row,
    only_some_items,
    by_groups,
    in_shared_memory,
    depending_on_the_launch,
    those_that_do_not_meet,
);

#[track_caller]
fn assert_racing(result: Result<()>, mark: &str, array: &str) {
    let (line, remedy) = (marked!("updates.rs", mark), format!("{array}.atomic_add"));
    assert_error(
        result,
        ErrorKind::Invalid,
        &[&line, "both update", &remedy, "atomic_max"],
    );
}

fn one_total(device: &Device) -> Result<()> {
    #[kernel]
    fn norm(item: Item<1>, x: &Array<f32>, out: &mut Array<f32>) {
        let [i] = item.index();
        out[0] += x[i] * x[i]; // norm
    }
    #[kernel]
    fn greatest(item: Item<1>, x: &Array<f32>, out: &mut Array<f32>) {
        let so_far = out[0];
        out[0] = so_far.max(x[item.index()]); // greatest
    }

    let (x, mut out) = (Array::full(device, 100, 1.0)?, Array::zeros(device, 1)?);
    assert_racing(norm(&x, &mut out).launch(100), "norm", "out");
    assert_racing(greatest(&x, &mut out).launch(100), "greatest", "out");
    assert_eq!(out.to_vec()?, [0.0]);
    norm(&x, &mut out).launch(1)?;
    assert_eq!(out.to_vec()?, [1.0]);
    Ok(())
}

fn one_total_a_row(device: &Device) -> Result<()> {
    #[kernel]
    fn rows(item: Item<2>, a: &Array<u32, 2>, y: &mut Array<u32>) {
        let [i, j] = item.index();
        y[i] += a[[i, j]]; // rows
    }

    let (a, mut y) = (Array::full(device, [3, 5], 2)?, Array::zeros(device, 3)?);
    assert_racing(rows(&a, &mut y).launch([3, 5]), "rows", "y");
    for j in 0..5 {
        rows(&a, &mut y).launch([0..3, j..j + 1])?;
    }
    assert_eq!(y.to_vec()?, [10; 3]);
    Ok(())
}

fn only_some_items(device: &Device) -> Result<()> {
    #[kernel]
    fn lower(item: Item<2>, y: &mut Array<u32>) {
        let [i, j] = item.index();
        if j <= i {
            y[i] += 1; // lower
        }
    }
    #[kernel]
    fn ends(item: Item<1>, n: usize, y: &mut Array<u32>) {
        let [i] = item.index();
        if i == 0 || i == n - 1 {
            y[0] += 1; // ends
        }
    }

    let mut y = Array::zeros(device, 64)?;
    assert_racing(lower(&mut y).launch([64, 64]), "lower", "y");
    assert_racing(ends(1000, &mut y).launch(1000), "ends", "y");
    Ok(())
}

fn by_groups(device: &Device) -> Result<()> {
    #[kernel]
    fn total(item: GroupItem<1>, out: &mut Array<u32>) {
        let sum = item.group_sum(1);
        if item.local()[0] == 0 {
            out[0] += sum; // leaders
        }
    }

    let mut out = Array::zeros(device, 1)?;
    assert_racing(total(&mut out).group_size(8).launch(16), "leaders", "out");
    total(&mut out).group_size(8).launch(8)?;
    assert_eq!(out.to_vec()?, [8]);
    Ok(())
}

fn in_shared_memory(device: &Device) -> Result<()> {
    #[kernel]
    fn count(item: GroupItem<1>, out: &mut Array<u32>) {
        let mut tally = item.shared::<u32, 1>([1]); // shared
        tally[0] += 1;
        item.barrier();
        out[item.index()] = tally[0];
    }

    let mut out = Array::zeros(device, 8)?;
    assert_racing(count(&mut out).group_size(4).launch(8), "shared", "tally");
    count(&mut out).group_size(1).launch(8)?;
    assert_eq!(out.to_vec()?, [1; 8]);
    Ok(())
}

fn depending_on_the_launch(device: &Device) -> Result<()> {
    #[kernel]
    fn fold(item: Item<1>, stride: usize, y: &mut Array<u32>) {
        let [i] = item.index();
        y[i * stride % y.len()] += 1; // fold
    }

    let mut y = Array::zeros(device, 7)?;
    fold(1, &mut y).launch(7)?;
    assert_racing(fold(1, &mut y).launch(8), "fold", "y");
    assert_racing(fold(0, &mut y).launch(7), "fold", "y");
    fold(3, &mut y).launch(7)?;
    assert_eq!(y.to_vec()?, [2; 7]);
    Ok(())
}

fn those_that_do_not_meet(device: &Device) -> Result<()> {
    #[kernel]
    fn apart(item: Item<1>, order: &Array<u32>, y: &mut Array<u32, 2>, flag: &mut Array<u32>) {
        let [i] = item.index();
        y[[0, order[i] as usize]] += 1;
        y[[1, 3 - i]] += 2;
        if i == 2 {
            y[[2, 0]] += 3;
        }
        if order[i] == 0 {
            y[[2, 1]] += 4;
        }
        flag[0] = 9;
    }

    let order = upload(device, &[2, 0, 3, 1])?;
    let (mut y, mut flag) = (Array::zeros(device, [3, 4])?, Array::zeros(device, 1)?);
    apart(&order, &mut y, &mut flag).launch(4)?;
    assert_eq!(y.to_vec()?, [1, 1, 1, 1, 2, 2, 2, 2, 3, 4, 0, 0]);
    assert_eq!(flag.to_vec()?, [9]);
    Ok(())
}
